use gfxasm_asm::limits;

use super::*;

#[track_caller]
fn refuses(source: &str, reason: &str) {
    let errors = errors(source);
    assert!(errors.len() == 1 && errors[0].contains(reason), "{errors:?}");
}

#[track_caller]
fn refuses_within(limit: &str, source: &str, reason: &str) {
    let mut options = options();
    options.limits.apply(limit).unwrap();
    let messages = rendered(&assemble(source.as_bytes(), &options));
    assert!(messages.contains(reason) && messages.matches("error:").count() == 1, "{messages}");
}

#[test]
fn endless_recursion_stops_with_a_short_chain() {
    let source = ".macro m\nm\nm\n.endm\nm";
    refuses(source, "nested more than 256 deep");
    assert!(assemble(source.as_bytes(), &options()).diagnostics[0].notes.len() < 15);
    refuses(&format!("{}{}", ".rept 1\n".repeat(300), ".endr\n".repeat(300)), "nested more than 256 deep");
}

#[test]
fn huge_repetitions_are_refused_before_they_start() {
    refuses(".rept 4000000000\n.endr", "limit of 8388608 macro calls and repetitions");
    refuses(&format!(".rept 1000000\n;{}\n.endr", "x".repeat(1000)), "more than the limit of 512 MiB");
}

#[test]
fn a_source_that_does_its_work_early_is_not_refused() {
    let mut options = options();
    options.limits.apply("expansions=40K").unwrap();
    assert_eq!(
        words_with(".rept 1000\n.if \\+ < 10\n.rept 3000\ns_nop 0\n.endr\n.endif\n.endr", &options).len(),
        30000
    );
}

#[test]
fn each_counter_names_the_flag_that_raises_it() {
    let source = ".macro m n\nl\\@: .zero 900\n.if \\n\nm \\n-1\nm \\n-1\n.endif\n.endm\nm 8";
    for name in gfxasm_asm::Limit::ALL.map(|limit| limit.name()) {
        let mut options = options();
        options.limits.apply(&format!("{name}=100")).unwrap();
        let refusal = rendered(&assemble(source.as_bytes(), &options));
        assert!(refusal.contains(&format!("`--limit {name}=N` raises it")), "{name}: {refusal}");
        options.limits.apply(&format!("{name}=1M")).unwrap();
        succeed(source, &options);
    }
    for wrong in ["expansions", "rounds=1", "statements=", "statements=-1", "statements=1T"] {
        assert!(options().limits.apply(wrong).is_err(), "{wrong}");
    }
}

#[test]
fn an_argument_that_doubles_stops() {
    refuses(".macro m a:vararg\nm \\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\n.endm\nm 12345", "64 MiB at once");
}

#[test]
fn sections_have_a_limit() {
    refuses(".zero 1 << 40", "limit of 256 MiB");
    refuses(".fill n, 8, 0\nn = 1 << 30", "limit of 256 MiB");
    refuses(".org 1 << 32", "limit of 256 MiB");
    refuses(".dcb.l 1 << 30, u", "limit of 256 MiB");
}

#[test]
fn open_expansions_share_one_limit() {
    refuses_within(
        "open-bytes=1M",
        &format!(".macro m a\nm \\a\n.endm\nm \"{}\"", "x".repeat(1 << 14)),
        "1 MiB at once",
    );
    refuses(&format!(".irpc c, {}\n.endr", "x".repeat(3 << 20)), "64 MiB at once");
}

#[test]
fn statements_have_a_limit() {
    refuses_within(
        "statements=64K",
        &format!(".rept 1000\n{}.endr", "/**/\n".repeat(200)),
        "limit of 65536 statements",
    );
}

#[test]
fn late_values_have_a_limit() {
    refuses_within(
        "kept-bytes=1M",
        &format!(".rept 100000\n.long {}u\n.endr", "~".repeat(200)),
        "symbols and late values",
    );
}

#[test]
fn all_that_is_kept_shares_one_limit() {
    let name = "x".repeat(1 << 16);
    refuses_within("kept-bytes=16M", &format!(".zero 15 << 20\n.rept 200\n{name}\\+:\n.endr"), "limit of 16 MiB");
    refuses_within(
        "kept-bytes=16M",
        &format!(".zero 15 << 20\n.rept 200\n.print \"{name}\"\n.endr"),
        "limit of 16 MiB",
    );
}

#[test]
fn an_expression_has_limits() {
    refuses(&format!(".long {}u", "u+".repeat(limits::EXPRESSION_TERMS / 2 + 1)), "limit of 4194304 terms");
    let nested = |depth: u32| format!(".long {}7{}", "(".repeat(depth as usize), ")".repeat(depth as usize));
    assert_eq!(words(&nested(limits::EXPRESSION_NESTING)), [7]);
    refuses(&nested(limits::EXPRESSION_NESTING + 1), "nested more than 256 deep");
}

#[test]
fn errors_stop_but_warnings_are_only_left_out() {
    let errors = errors(&"?\n".repeat(limits::DIAGNOSTICS + 9));
    assert_eq!(errors[limits::DIAGNOSTICS..], ["0: in.s: stopping after 250000 errors and warnings"]);
    let warnings = succeed(&".p2align\n".repeat(limits::DIAGNOSTICS + 9), &options()).diagnostics;
    assert!(warnings.len() == limits::DIAGNOSTICS + 1 && warnings.last().unwrap().message.contains("left out"));
}

#[test]
fn the_text_of_messages_has_a_limit() {
    let errors = errors(&format!("# 1 \"{}\"\n{}", "x".repeat(1 << 20), ".err\n".repeat(1000)));
    assert_eq!(errors[128..], ["0: in.s: stopping after 128 errors and warnings"]);
}

#[test]
fn errors_in_a_loop_stop() {
    let errors = errors(".rept 1000000\n.byte 256 + \\+\n.endr");
    assert!(errors.len() <= limits::EXPANDED_DIAGNOSTICS + 1 && errors.iter().any(|error| error.contains("stopping")));
}

#[test]
fn a_layout_that_never_settles_is_an_error() {
    let unsettled = |count: u64, line: &str| format!("a: .zero b - a + 1\nb:\n.rept {count}\n.byte 0\n{line}\n.endr");
    refuses(&unsettled(0, ""), "did not settle in 100 rounds");
    // The more there is to do in a round, the fewer rounds there are.
    refuses(&unsettled(limits::LAYOUT_STEPS / 10, ".p2align 1"), "did not settle in 12 rounds");
    refuses(&unsettled(limits::LATE_SIZES / 50 - 1, ".org . + b - b"), "did not settle in 50 rounds");
}

fn suggestions(source: &str) -> usize {
    rendered(&assemble(source.as_bytes(), &options())).matches("did you mean").count()
}

#[test]
fn the_first_misspellings_get_suggestions() {
    assert_eq!(suggestions(&".lomg 0\n".repeat(limits::SUGGESTIONS + 9)), limits::SUGGESTIONS);
}

#[test]
fn a_suggestion_is_one_of_the_first_names() {
    let after = |others: usize| {
        suggestions(
            &((0..others).map(|at| format!("x{at:011}:\n")).collect::<String>()
                + "loop_of_rows: s_branch loop_of_rosw"),
        )
    };
    assert_eq!((after(limits::SUGGESTION_CANDIDATES - 100), after(limits::SUGGESTION_CANDIDATES)), (1, 0));
}

#[test]
fn file_numbers_have_a_limit() {
    refuses(".file 99999999999 \"a\"", "at most 1048576");
}

#[test]
fn a_source_has_a_limit() {
    assert!(rendered(&assemble(&vec![0; limits::FILE_BYTES + 1], &options())).contains("a source may have"));
}
