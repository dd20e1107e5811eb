//! `as`, `mc` and `clang`.

use crate::support::{Sandbox, assert_has};

const KERNEL: &str = ".globl k\n.protected k\nk: s_mov_b32 s0, N\ns_endpgm\n";
const HSA: &str = "-triple=amdgcn-amd-amdhsa -mcpu=gfx900";

#[test]
fn as_mc_and_clang_agree() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", KERNEL);
    sandbox.write("flags", "-x assembler --target=amdgcn-amd-amdhsa -mcpu=gfx900 -Wa,-defsym,N=0x10");
    sandbox.ok("as k.s -c --mcpu gfx900 -D N=16 -o as.o");
    sandbox.ok(&format!("mc {HSA} --defsym N=16 -filetype=obj k.s -o mc.o"));
    sandbox.ok("clang @flags -c k.s");
    assert_eq!(sandbox.read("as.o"), sandbox.read("mc.o"));
    assert_eq!(sandbox.read("as.o"), sandbox.read("k.o"));

    sandbox.ok("as k.s --mcpu gfx900 -D N=16 -o as.co");
    sandbox.ok("link k.o -o link.co");
    sandbox.ok("clang @flags k.s -o clang.co");
    sandbox.ok("clang -target amdgcn-amd-amdhsa k.o -Xlinker --build-id -o id.co");
    assert_eq!(sandbox.read("as.co"), sandbox.read("link.co"));
    assert_eq!(sandbox.read("as.co"), sandbox.read("clang.co"));
    assert!(sandbox.read("id.co").len() > sandbox.read("as.co").len());
}

#[test]
fn included_files_are_found_and_named_in_errors() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("lib")).unwrap();
    sandbox.write("lib/a.inc", ".include \"b.inc\"\n.incbin \"data\", 1, 2");
    sandbox.write("lib/b.inc", ".byte N");
    sandbox.write("data", [1, 2, 3, 4]);
    sandbox.write("in.s", "\n.include \"a.inc\"");
    sandbox.ok("as in.s --raw -I lib -D N -o out");
    assert_eq!(sandbox.read("out"), [1, 2, 3]);
    let message = sandbox.fails(1, "as in.s --raw -I lib -D N=300 -o out");
    assert_has(&message, "b.inc:1:7: error:");
    assert_has(&message, "in.s:2:1: note: in the file included here");
    assert_has(&sandbox.fails(1, "as in.s --raw -o out"), "-I");
    assert_eq!(sandbox.read("out"), [1, 2, 3]);

    sandbox.write("self.s", ".include \"self.s\"\n.include \"self.s\"");
    assert_has(&sandbox.fails(1, "as self.s --raw -o out"), "nested more than");
}

#[test]
fn a_wrong_call_is_status_2() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", KERNEL);
    for line in [
        "as k.s -o out --mcpu gfx999",
        "as k.s -o out --mcpu gfx900 --wave 32",
        "as k.s -o out --relax-branches s[1:2]",
        "as k.s -o out -D N=x",
        "mc -triple=x86_64 k.s",
        "mc -show-inst k.s",
        "clang -flto k.s",
        "clang -Wa,--unknown k.s",
        "clang -x c k.s",
    ] {
        sandbox.fails(2, line);
    }
    assert_eq!(sandbox.list("."), ["k.s"]);
}

#[test]
fn mc_prints_the_right_lines_beside_the_errors() {
    let run = Sandbox::new().pipe(&format!("mc {HSA} -show-encoding"), "nonsense\ns_endpgm\n");
    assert_eq!(run.status, 1);
    assert_has(&run.stdout, "\ts_endpgm                                ; encoding: [0x00,0x00,0x81,0xbf]\n");
    assert_has(&run.stderr, "<stdin>:1:1: error:");
}

#[test]
fn mc_disassembles_bytes() {
    let sandbox = Sandbox::new();
    let run = sandbox.pipe(&format!("mc {HSA} -disassemble"), "0xff,0xff,0xff,0xff # none\n0 0\n0x81 0xbf");
    assert_eq!((run.status, &*run.stdout), (0, "\ts_endpgm\n"));
    assert_has(&run.stderr, "<stdin>:1:1: warning: invalid instruction encoding");
    assert_eq!(sandbox.pipe(&format!("mc {HSA} -disassemble -hex"), "000081bf").stdout, "\ts_endpgm\n");
    assert_eq!(sandbox.pipe(&format!("mc {HSA} -disassemble"), "[0 0]").status, 1);
    assert_eq!(sandbox.pipe(&format!("mc {HSA} -disassemble"), "256").status, 1);
}
