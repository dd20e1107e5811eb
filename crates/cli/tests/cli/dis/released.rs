//! Sources are kept for years. Those in `format-1/` are as release 0.1.0 wrote them, and must never be changed.

use crate::common::sandbox::{Sandbox, assert_has};

/// Each source with the flags of `as`, and the size and the FNV-1a hash of the file that it was made from.
const SOURCES: [(&str, &str, usize, u64); 5] = [
    (include_str!("format-1/linked.s"), "", 4048, 0x788d_88ed_89fd_98bd),
    (include_str!("format-1/ordered.s"), "", 1832, 0xe71f_b3e2_f7fe_e422),
    (include_str!("format-1/patched.s"), "", 1816, 0x24a0_673c_611c_6b54),
    (include_str!("format-1/relocatable.s"), "-c", 1480, 0xd78d_7305_ade2_714a),
    (include_str!("format-1/stripped.s"), "", 1496, 0xcf6d_df0d_3615_9c95),
];

fn fnv_1a(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

#[test]
fn sources_in_format_1_give_the_files_that_they_were_made_from() {
    let sandbox = Sandbox::new();
    for (source, flags, size, hash) in SOURCES {
        sandbox.write("in.s", source);
        assert_eq!(sandbox.run(&format!("as in.s {flags} -o out.co")).stderr, "");
        let file = sandbox.read("out.co");
        assert_eq!((file.len(), fnv_1a(&file)), (size, hash), "{source}");
    }
}

#[test]
fn the_sources_use_every_directive_that_is_documented() {
    let manual = include_str!("../../../../../docs/source-format.md");
    let rows = manual.lines().filter_map(|line| line.strip_prefix("| `.gfxasm_")?.split([' ', '`']).next());
    let names: Vec<&str> = rows.collect();
    assert_eq!(names.len(), 15);
    for name in names {
        assert!(SOURCES.iter().any(|(source, ..)| source.contains(&format!("\t.gfxasm_{name}"))), "{name}");
    }
}

#[test]
fn their_pins_still_hold() {
    let sandbox = Sandbox::new();
    sandbox.write("in.s", SOURCES[0].0.replace("\ts_getpc_b64 s[0:1]", "\tv_nop\n\ts_getpc_b64 s[0:1]"));
    assert_has(&sandbox.fails(1, "as in.s -o out.co"), "inside the pinned function `wide`");
}
