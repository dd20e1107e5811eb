use super::*;

#[test]
fn an_error_shows_its_line_and_the_calls_that_led_there() {
    let source = ".macro inner v\n\t.byte \\v, 300\n.endm\n.macro outer\n  inner 1000-999\n.endm\nouter\n";
    let expected = "in.s:2:12: error: the value 300 does not fit in 8 bits\n\t.byte \\v, 300\n\t          ^~~\n\
                    note: the line expands to `.byte 1000-999, 300`\n\
                    in.s:5:3: note: in the macro `inner`, called here\n  inner 1000-999\n  ^~~~~\n\
                    in.s:7:1: note: in the macro `outer`, called here\nouter\n^~~~~\n";
    assert_eq!(rendered(&assemble(source.as_bytes(), &options())), expected);
}

#[test]
fn a_late_error_still_knows_its_macro_call() {
    let assembly = assemble(b".macro m\n.byte x\n.endm\n\nm\nx = 300", &options());
    let lines =
        [&assembly.diagnostics[0].place, &assembly.diagnostics[0].notes[0].place].map(|it| it.as_ref().unwrap().line);
    assert_eq!(lines, [2, 5]);
}

#[test]
fn all_errors_are_reported_but_a_loop_says_each_once() {
    assert_eq!(errors(".lung 1\n/*\n*/ .byte 1 2\n.rept 9\n.error \"no\"\n.endr\n.err").len(), 4);
    let assembly = assemble(b".lung 1", &options());
    assert_eq!(assembly.diagnostics[0].help.as_deref(), Some("did you mean `.long`?"));
}

#[test]
fn warnings_and_printing() {
    let source = ".warning \"careful\"\n.print \"hello\"";
    let assembly = succeed(source, &options());
    assert_eq!((assembly.diagnostics[0].severity, &assembly.printed[..]), (Severity::Warning, &b"hello\n"[..]));
    assert!(assemble(source.as_bytes(), &Options { warnings_are_errors: true, ..options() }).failed);
}

#[test]
fn a_preprocessors_markers_rename_lines() {
    let assembly = assemble(b"# 40 \"kernel.S\" 2\n\n.err", &options());
    assert!(rendered(&assembly).starts_with("kernel.S:41:1: error"));
}

#[test]
fn an_open_comment_hides_nothing() {
    assert_eq!(errors(".long 1\n/* .long 2\n.long 3"), ["2: this comment has no closing `*/`"]);
}

#[test]
fn a_message_cannot_drive_the_terminal() {
    assert!(!rendered(&assemble(b".error \"\x1b[2J\" ; \x07", &options())).contains(['\x1b', '\x07']));
}

#[test]
fn sources_as_people_save_them() {
    let plain = ".macro m a\n.if \\a\n.long \\a ; gr\u{f6}\u{df}e\n.endif\n.endm\nm 0\nm 5\n.LONG 6\n";
    let utf16: Vec<u8> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1: Vec<u8> = plain.chars().map(|character| character as u8).collect();
    let (returns, mixed) = (plain.replace('\n', "\r"), format!("\n\n{}", plain.replace('\n', "\r")));
    let texts = [plain.replace('\n', "\r\n"), returns, mixed, format!("\u{feff}{plain}"), plain.trim_end().into()];
    let expected = succeed(".long 5, 6", &options()).output;
    for source in texts.map(String::into_bytes).into_iter().chain([utf16, latin1]) {
        assert_eq!(assemble(&source, &options()).output, expected, "{}", source.escape_ascii());
    }
}

#[test]
fn a_carriage_return_in_a_string_stays() {
    assert_eq!(bytes(".ascii \"a\rb\""), b"a\rb");
}

#[test]
fn what_a_word_processor_or_a_terminal_put_in_is_named() {
    for (source, cause) in [
        (".ascii \u{201c}a\u{201d}", "U+201C is a typographic quote"),
        ("s_nop\u{a0}0", "U+00A0 is a special blank"),
        ("s_mov_b32 s0, \u{2212}1", "U+2212 is a typographic dash"),
        ("s_end\u{200b}pgm", "U+200B is invisible"),
        ("\x1b[32ms_nop\x1b[0m 0", "a terminal's code"),
        ("s_nop\x1b[0m 0", "a terminal's code"),
        ("s_mov_b32 s0, \x1b[1m1", "a terminal's code"),
        (".if 1\u{a0}\n.endif", "U+00A0"),
        (".\0l\0o\0n\0g\0", "UTF-16 without a byte order mark"),
    ] {
        let messages = rendered(&assemble(source.as_bytes(), &options()));
        assert!(messages.contains(cause), "{messages}");
    }
}

#[test]
fn a_name_is_never_read_as_source_nor_shown_raw() {
    let (quoted, name) = (r#""a\"\n.incbin \"x\"\\\033[2J\377""#, b"a\"\n.incbin \"x\"\\\x1b[2J\xff");
    let source = format!(".section {quoted}, \"ax\"\n.text\n.globl {quoted}\n{quoted}: s_branch {quoted}");
    let first = object(&source);
    assert!(first.sections[1].name[..] == *name && first.symbols.iter().any(|symbol| symbol.name[..] == *name));
    let listing = succeed(&source, &Options { listing: true, ..options() }).listing;
    assert!(!listing.contains(&0x1b) && listing.iter().filter(|&&byte| byte == b'\n').count() == 2);
    let text = succeed(&source, &Options { product: Product::Text { encodings: false }, ..options() }).output;
    assert_eq!(assemble(&text, &options()).output, succeed(&source, &options()).output);
    let messages = rendered(&assemble(format!("{source}\n{quoted}:").as_bytes(), &options()));
    assert!(!messages.contains('\x1b') && messages.lines().count() == 3, "{messages}");
}

/// Statements are cut, mixed and damaged at random.
#[test]
fn no_source_makes_it_panic() {
    let text = include_str!("medley.s");
    succeed(text, &options());
    let (lines, tokens): (Vec<&str>, Vec<&str>) = (text.lines().collect(), text.split([' ', '\n', ',']).collect());
    let mut random = fastrand::Rng::with_seed(4);
    let rounds = std::env::var("GFXASM_ROUNDS").map_or(4000, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        let mut source = Vec::new();
        let first = random.usize(..lines.len());
        for line in &lines[first..lines.len().min(first + 14)] {
            let cut = random.usize(..=line.len());
            let extreme =
                ["-1", "0x7fffffffffffffff", "(1<<63)", "0", ".", "\"", "/*", "\\", "'", "\r"][random.usize(..10)];
            match random.u8(..16) {
                0 => source.extend(line[..cut].bytes()),
                1 => source.extend([&line[..cut], tokens[random.usize(..tokens.len())], &line[cut..]].concat().bytes()),
                2 => source.extend([&line[..cut], extreme].concat().bytes()),
                3 => source.extend(lines[random.usize(..lines.len())].bytes()),
                4 => source.extend(line.replace(|it: char| it.is_ascii_digit() && random.bool(), extreme).bytes()),
                _ => source.extend(line.bytes()),
            }
            source.push(b'\n');
        }
        source.truncate(source.len() - random.usize(..3).min(source.len()));
        let mut options = if round % 2 == 0 { options_for("gfx1010") } else { llvm_options() };
        options.product = [Product::Loadable, Product::Raw, Product::Text { encodings: true }][round % 3];
        (options.debug.generate, options.listing, options.file_access) = (round % 5 == 0, round % 7 == 0, false);
        let assembly = std::panic::catch_unwind(|| assemble(&source, &options));
        let assembly = assembly.unwrap_or_else(|_| panic!("{}", source.escape_ascii()));
        assert_eq!(assembly.failed, rendered(&assembly).contains("error: "), "{}", source.escape_ascii());
    }
}
