//! Names from a file stay names in all that `check`, `info`, `diff` and `report` write.

use crate::common::sandbox::{Sandbox, assert_has};
use crate::fixtures::kernel_source;

/// Each stands for the hostile name of the same length, which is put into the assembled file.
const PLAIN: [&str; 4] =
    ["KernelKernelKernelKernel", "CalleeCalleeCalleeCallee", "ArgumentArgumentArgument", "SectionSectionSectionSec"];
const HOSTILE: &[u8; 24] = b"_\x1b[2J\n\"\\\xc2\x9b<b>[a](x){0}\r\x07";

fn hostile_object(sandbox: &Sandbox, file: &str, instruction: &str) {
    let [kernel, callee, argument, section] = PLAIN;
    let code = format!(
        "ds_read_b32 v1, v0\n{instruction}\ns_getpc_b64 s[4:5]\ns_add_u32 s4, s4, {callee}@rel32@lo+4\n\
         s_addc_u32 s5, s5, {callee}@rel32@hi+12\ns_swappc_b64 s[30:31], s[4:5]\ns_endpgm"
    );
    let text = kernel_source("gfx900", kernel, &code)
        .replace(r#""out\e[2J", .offset: 0"#, &format!("{argument}, .offset: {}", 8 + instruction.len()));
    let other =
        format!(".section {section},\"ax\"\n{instruction}\n.type {callee},@function\n{callee}: s_setpc_b64 s[30:31]\n");
    sandbox.write("in.s", text + &other);
    sandbox.ok(&format!("as in.s -o {file}"));
    let mut bytes = sandbox.read(file);
    for at in 0..bytes.len() {
        // The first letter stays, and keeps the names apart.
        if PLAIN.iter().any(|name| bytes[at..].starts_with(name.as_bytes())) {
            bytes[at + 1..][..HOSTILE.len() - 1].copy_from_slice(&HOSTILE[1..]);
        }
    }
    sandbox.write(file, bytes);
}

#[test]
fn no_output_has_a_control_character_or_markup_from_a_name() {
    let sandbox = Sandbox::new();
    hostile_object(&sandbox, "old.co", "s_nop 0");
    hostile_object(&sandbox, "new.co", "v_mov_b32 v2, v1");
    let (shown, json) = (r#"\u{1b}[2J\n"\\u{9b}<b>[a](x){0}\r\u{7}"#, r#"\u001b[2J\n\"\\\u009b<b>[a](x){0}\r\u0007"#);
    for (line, name) in [
        ("info new.co --kernel *", format!("A{shown}")),
        ("info new.co --listing", format!("C{shown}")),
        ("info new.co --json", format!("\"K{json}\"")),
        ("diff old.co new.co", format!("S{shown}")),
        ("diff old.co new.co --json", format!("\"K{json}\"")),
        ("check new.co", format!("K{shown}+0x8")),
        ("check new.co --json", format!("\"K{json}\"")),
        ("check new.co --sarif", r"<b>[a\\](x){{0}}".into()),
        ("report new.co --dot", r#"digraph "K\\u{1b}[2J\\n\"\\\\u{9b}<b>"#.into()),
        ("report new.co -o -", format!("\"K{}\"", json.replace('<', r"\u003c"))),
    ] {
        let run = sandbox.run(line);
        assert_has(&run.stdout, &name);
        let all = run.stdout + &run.stderr;
        assert!(!all.contains(|it: char| it.is_control() && !"\n\t".contains(it)), "{line}: {all:?}");
        assert!(!all.contains("[2J\n") && (!line.ends_with("-o -") || !all.contains("<b>")), "{line}");
    }
}
