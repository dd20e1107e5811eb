use super::*;

/// What `m ARGUMENTS` gives for the parameters `a, b=7, c:vararg`.
fn split(arguments: &str) -> String {
    String::from_utf8(bytes(&format!(".macro m a, b=7, c:vararg\n.ascii \"\\a|\\b|\\c\"\n.endm\nm {arguments}")))
        .unwrap()
}

#[test]
fn arguments_end_at_commas_and_at_blanks_away_from_operators() {
    for (arguments, expected) in [
        ("", "|7|"),
        ("1 2 3, 4", "1|2|3, 4"),
        ("1 + 2 3", "1+2|3|"),
        ("(1, 2) -3, x", "(1, 2)-3|x|"),
        ("b=3, a=4", "4|3|"),
        (",,5", "|7|5"),
        ("\"a b\", \"\"", "a b||"),
        ("v[1 + 2], x == y ; comment", "v[1+2]|x==y|"),
        ("1 /* c */, 2", "1|2|"),
    ] {
        assert_eq!(split(arguments), expected, "{arguments}");
    }
}

#[test]
fn wrong_calls_name_the_macro() {
    let source = ".macro m a:req, b\n.endm\nm\nm 1, 2, 3\nm c=1\nm a=1, 2";
    let expected = [
        "3: the macro `m` needs a value for `a`",
        "4: too many arguments: the macro `m` takes 2",
        "5: the macro `m` has no parameter `c`",
        "6: an argument without a name cannot follow one with a name",
    ];
    assert_eq!(errors(source), expected);
}

#[test]
fn counters_and_joins() {
    let source =
        ".macro .a\n.endm\n.macro b n\n.byte \\@, \\+, \\n\\()1\n.endm\n.a\nb 1\n.a\nb 2\n.rept 2\n.byte \\+\n.endr";
    assert_eq!(bytes(source), [1, 0, 11, 3, 1, 21, 0, 1]);
}

#[test]
fn recursion_ends_at_exitm() {
    assert_eq!(bytes(".macro r n\n.if \\n == 0\n.exitm\n.endif\n.byte \\n\nr \\n-1\n.endm\nr 3"), [3, 2, 1]);
    assert_eq!(bytes(".rept 5\n.byte 1\n.exitm\n.endr\n.byte 2"), [1, 2]);
}

#[test]
fn macros_define_and_purge_macros() {
    let source = ".macro outer n\n.macro inner\n.byte \\n\n.endm\ninner\n.purgem inner\n.endm\nouter 1\nouter 2";
    assert_eq!(bytes(source), [1, 2]);
}

#[test]
fn repetitions_nest() {
    assert_eq!(
        bytes(".irp a, 1, 2\n.irpc b, 34\n.rept \\a\n.byte \\a\\b\n.endr\n.endr\n.endr"),
        [13, 14, 23, 23, 24, 24]
    );
    assert_eq!(bytes(".rept 0\nnonsense\n.endr\n.irp a,\nnonsense\n.endr"), b"");
}

#[test]
fn a_repetition_that_comes_again_follows_its_own_header() {
    let twice = |first: &str, second: &str| bytes(&format!("a = 7\n{first}\n.byte a\n.endr\n{second}\n.byte a\n.endr"));
    assert_eq!(twice(".altmacro\n.irp a, 1", ".irp b, 2"), [1, 7]);
    assert_eq!(twice(".irp a, 1", ".altmacro\n.irp a, 2"), [7, 2]);
}

#[test]
fn the_alternate_syntax() {
    let source = ".altmacro\n.macro m a, b\n.ascii \"a&x b\"\n.endm\nn = 3\nm %n*2, <1, !> 2>\n.noaltmacro\nm 1, 2";
    assert_eq!(bytes(source), b"6x 1, > 2a&x b");
}

#[test]
fn as_reads_a_source_for_the_older_alternate_syntax_by_that_rule_throughout() {
    let source = "n = 2\n.altmacro\n.macro l n\n.long n\n.endm\nl 9\n.macro m max\n.long max(1, \\max)\n.endm\nm 5";
    assert_eq!(words(source), [2, 5]);
    assert!(assemble(source.as_bytes(), &llvm_options()).failed);
}

#[test]
fn every_test_of_if() {
    let holding = [
        ".if 2",
        ".ifne -1",
        ".ifeq 0",
        ".ifge 0",
        ".ifgt 1",
        ".ifle 0",
        ".iflt -1",
        ".ifb",
        ".ifnb x",
        ".ifc a b , a b",
        ".ifnc a, b",
        ".ifeqs \"a\", \"a\"",
        ".ifnes \"a\", \"b\"",
        ".ifdef here",
        ".ifndef later",
        ".ifdef .gfxasm",
        ".IF 1",
    ];
    let failing = [".if 0", ".ifgt 0", ".iflt 0", ".ifb x", ".ifc a, b", ".ifdef later", ".ifnotdef here"];
    for (tests, expected) in [(&holding[..], 1), (&failing, 2)] {
        for test in tests {
            assert_eq!(bytes(&format!("here:\n{test}\n.byte 1\n.else\n.byte 2\n.endif\nlater:")), [expected], "{test}");
        }
    }
    assert_eq!(words_with(".ifdef .gfxasm\n.long 1\n.endif", &llvm_options()), [0; 0]);
}

#[test]
fn skipped_text_is_only_scanned() {
    let source = ".if 0\n.if nonsense\n.else\n.endif\n/* .endif\n*/ don't\n.ascii \".endif\"\n.elseif 1\n.byte 1\n\
                  .elseif == 2\n.byte 2\n.else\n.byte 3\n.endif\n.end\nnonsense";
    assert_eq!(bytes(source), [1]);
}

#[test]
fn blocks_must_be_closed() {
    assert_eq!(errors("\n.if 1\n"), ["2: this has no `.endif`"]);
    assert_eq!(errors(".if 0\n"), ["1: this has no `.endif`"]);
    assert_eq!(errors(".macro m\n.if 1\n.endm\nm"), ["4: this has no `.endif`"]);
    assert_eq!(errors(".macro m\n"), ["1: this macro has no `.endm`"]);
    assert_eq!(errors(".rept 1\n"), ["1: this has no `.endr`"]);
    assert_eq!(errors(".endif\n.endr").len(), 2);
}

#[test]
fn a_bad_opening_line_is_one_error() {
    assert_eq!(errors(".if unknown\nnonsense\n.else\nnonsense\n.endif").len(), 1);
    assert_eq!(errors(".rept -1\nnonsense\n.endr"), ["1: the count is negative"]);
    assert_eq!(errors(".macro m a, a\nnonsense\n.endm").len(), 1);
}

#[test]
fn reading_as_llvm_15_is_a_flag_that_the_warning_and_the_error_name() {
    let source = ".altmacro\n.macro wait vmcnt\ns_waitcnt vmcnt(\\vmcnt)\n.endm\nwait 3\n";
    let with_flag = succeed(source, &Options { llvm15_macros: true, ..options() });
    assert_eq!((with_flag.diagnostics.len(), words(source)), (0, words("s_waitcnt vmcnt(3)")));
    let without = succeed(source, &options());
    assert!(without.output == with_flag.output && rendered(&without).contains("say so with `--llvm15-macros`"));
    let wrong = assemble(format!("{source}.err").as_bytes(), &options());
    assert!(wrong.failed && rendered(&wrong).contains("`gfxasm as --llvm15-macros`"));
}
