//! A large file is cut into pieces for the threads, and its source does not show where.

use gfxasm_disasm::{Options, disassemble};

fn assemble(source: &[u8]) -> Vec<u8> {
    let mut options = gfxasm_asm::Options::new("test.s");
    options.settings = gfxasm_target::Settings::hsa("gfx942".parse().unwrap());
    let assembly = gfxasm_asm::assemble(source, &options);
    assert!(!assembly.failed, "{}", assembly.diagnostics[0]);
    assembly.output
}

fn source_of(file: &[u8], threads: usize) -> String {
    let mut text = Vec::new();
    disassemble(file, &Options { threads, ..Options::default() }, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

const LARGE: &str = r#"
.macro function size
  .type f\@,@function
  f\@: .rept \size
    s_add_u32 s0, s0, \@ + 100
  .endr
  s_endpgm
  .size f\@, . - f\@
.endm
.macro noise count
  .rept \count
    .set state, state * 6364136223846793005 + 1
    .quad state
  .endr
.endm
.set state, 1
.rept 150
  function 300
.endr
function 30000
.section .unbroken
noise 24000
.byte 1
.section .labelled
noise 13000
middle: noise 1001
.section .prose
.fill 200000, 1, 'a'
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels: []
.end_amdgpu_metadata
"#;

#[test]
fn the_source_is_the_same_on_any_number_of_threads() {
    let file = assemble(LARGE.as_bytes());
    let alone = source_of(&file, 1);
    assert!(assemble(alone.as_bytes()) == file);
    assert!(alone.contains("\nmiddle:\n") && alone.contains(".ascii \"aaaa") && alone.contains(".amdgpu_metadata"));
    // Only the last line of each of the three runs is short.
    let lines = alone.lines().filter_map(|line| line.strip_prefix("\t.base64 "));
    assert_eq!(lines.filter(|digits| digits.len() != 256 + 2).count(), 3);
    for threads in [2, 3, 16] {
        assert!(source_of(&file, threads) == alone, "{threads}");
    }
}
