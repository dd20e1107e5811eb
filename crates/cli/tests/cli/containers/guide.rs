//! Runs the commands of docs/patching.md.

use std::process::Command;

use super::objects_in;
use crate::common::sandbox::{Run, Sandbox, assert_has, program};
use crate::fixtures::{ET_DYN, bundle, host};

fn kernel(sandbox: &Sandbox, processor: &str, symbol: &str) -> Vec<u8> {
    let source = format!(
        ".globl {symbol}\n.p2align 8\n.type {symbol}, @function\n{symbol}:
            s_load_dwordx2 s[0:1], s[0:1], 0
            v_lshlrev_b32 v0, 2, v0
            s_waitcnt lgkmcnt(0)
            global_load_dword v1, v0, s[0:1]
            s_waitcnt vmcnt(0)
            v_mul_f32 v1, 2.0, v1
            global_store_dword v0, v1, s[0:1]
            s_endpgm
        .size {symbol}, . - {symbol}
        .rodata
        .p2align 6
        .amdhsa_kernel {symbol}
            .amdhsa_user_sgpr_kernarg_segment_ptr 1
            .amdhsa_next_free_vgpr 2
            .amdhsa_next_free_sgpr 2
            .amdhsa_accum_offset 4
        .end_amdhsa_kernel"
    );
    sandbox.write("part.s", source);
    sandbox.ok(&format!("as part.s --mcpu {processor} -o part.co"));
    sandbox.read("part.co")
}

#[test]
fn the_guide_patches_one_kernel() {
    let sandbox = Sandbox::new();
    let parts = [("gfx90a", "_Z5scalePf"), ("gfx942", "_Z5scalePf"), ("gfx90a", "twice"), ("gfx942", "twice")];
    let mut objects = parts.map(|(processor, symbol)| kernel(&sandbox, processor, symbol));
    let bundles = [0, 2].map(|first| bundle(&[("gfx90a", &objects[first]), ("gfx942", &objects[first + 1])]));
    sandbox.write("libscale.so", host(ET_DYN, &[&bundles[0], &bundles[1]]));

    let guide = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/patching.md")).unwrap();
    let script: String = guide.split("```sh\n").skip(1).filter_map(|block| block.split("```").next()).collect();
    let path = format!("{}:{}", program().parent().unwrap().display(), std::env::var("PATH").unwrap());
    let run = Run::of(Command::new("sh").args(["-ec", &script]).env("PATH", path).current_dir(sandbox.path(".")), &[]);
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);

    objects[1] = sandbox.read("new.co");
    assert!(objects_in(&sandbox.read("patched/libscale.so")) == objects);
    assert_has(&sandbox.ok("objdump -d patched/libscale.so --object 2"), "v_add_f32_e32 v1, v2, v1");
}
