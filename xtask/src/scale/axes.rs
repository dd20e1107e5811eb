//! Sources that are large in one way each.

use crate::program::{self, Chip, Kernel};

const CHIP: Chip = Chip::GFX908;

pub struct Axis {
    pub name: &'static str,
    /// The smaller size, at which the quicker commands still take longer than a process takes to start.
    pub size: usize,
    /// The source of a size. The second argument is 0 or 1, and the two variants differ throughout.
    pub source: fn(usize, usize) -> String,
}

/// The axis whose sources do not assemble.
pub const ERRORS: &str = "errors";

pub const AXES: &[Axis] = &[
    Axis { name: "instructions", size: 20_000, source: instructions },
    Axis { name: "symbols", size: 8_000, source: symbols },
    Axis { name: "relocations", size: 4_000, source: relocations },
    Axis { name: "sections", size: 2_000, source: sections },
    Axis { name: "kernels", size: 300, source: kernels },
    Axis { name: "functions", size: 2_000, source: functions },
    Axis { name: "macro-calls", size: 8_000, source: macro_calls },
    Axis { name: ERRORS, size: 5_000, source: errors },
    Axis { name: "findings", size: 2_000, source: findings },
    Axis { name: "blocks", size: 5_000, source: blocks },
    Axis { name: "loops", size: 3_000, source: loops },
    Axis { name: "nested-loops", size: 600, source: nested_loops },
    Axis { name: "realistic", size: 20_000, source: realistic },
];

pub fn each(count: usize, lines: impl Fn(usize) -> String) -> String {
    (0..count).map(lines).collect()
}

/// A source with one kernel.
pub fn kernel(body: String) -> String {
    program::source(CHIP, &[Kernel { name: "large".into(), body, vgprs: 128, arguments: 4 }])
}

fn arithmetic(index: usize, variant: usize) -> String {
    format!("v_fma_f32 v{}, v{}, v{}, v{}\n", index % 61, index % 59, index % 53, index % (47 - 4 * variant))
}

/// In one basic block.
fn instructions(count: usize, variant: usize) -> String {
    kernel(each(count, |index| arithmetic(index, variant)))
}

fn symbols(count: usize, variant: usize) -> String {
    let datum = |index| {
        let name = format!("datum_{index}");
        format!(".globl {name}\n.type {name},@object\n{name}: .long {}\n.size {name}, 4\n", index + variant)
    };
    kernel(arithmetic(50, variant)) + ".data\n" + &each(count, datum)
}

fn relocations(count: usize, variant: usize) -> String {
    let address = |index| {
        let name = format!("pointer_{}", (index + variant) % count);
        format!("s_getpc_b64 s[8:9]\ns_add_u32 s8, s8, {name}@rel32@lo+4\ns_addc_u32 s9, s9, {name}@rel32@hi+12\n")
    };
    let pointer = |index| format!("pointer_{index}: .quad pointer_{}\n", index * 7 % count);
    kernel(each(count, address)) + ".data\n" + &each(count, pointer)
}

fn function(index: usize, variant: usize) -> String {
    let (name, work) = (format!("function_{index}"), arithmetic(index, variant));
    format!(".type {name},@function\n{name}:\ns_waitcnt 0\n{work}s_setpc_b64 s[30:31]\n.size {name}, .-{name}\n")
}

/// Named so that the linker keeps them apart.
fn sections(count: usize, variant: usize) -> String {
    let section = |index| format!(".section .code_{index},\"ax\",@progbits\n.p2align 2\n{}", function(index, variant));
    kernel(String::new()) + &each(count, section)
}

fn kernels(count: usize, variant: usize) -> String {
    program::source(CHIP, &program::kernels(CHIP, count, 10, variant as u64))
}

/// The kernel calls each of them.
fn functions(count: usize, variant: usize) -> String {
    let call = |index| {
        let name = format!("function_{index}");
        let add = format!("s_add_u32 s8, s8, {name}@rel32@lo+4\ns_addc_u32 s9, s9, {name}@rel32@hi+12");
        format!("s_getpc_b64 s[8:9]\n{add}\ns_swappc_b64 s[30:31], s[8:9]\n")
    };
    kernel(each(count, call)) + ".text\n" + &each(count, |index| function(index, variant))
}

fn macro_calls(count: usize, variant: usize) -> String {
    let inner = ".macro inner to, from\n.Lcall\\@: v_add_f32 v[\\to % 64], v[\\from % 64], v0\n.endm\n";
    let outer =
        ".macro outer first, second\n.if \\first & 1\ninner \\first, \\second\n.else\ninner 1, 2\n.endif\n.endm\n";
    [inner, outer, &kernel(each(count, |index| format!("outer {index}, {}\n", index / 3 + variant)))].concat()
}

fn errors(count: usize, _variant: usize) -> String {
    kernel(each(count, |index| match index % 5 {
        0 => format!("v_mvo_b{index} v0, v1\n"),
        1 => format!("v_add_f32 v0, v{}, v1\n", 300 + index),
        2 => format!("s_branch .Lmissing_{index}\n"),
        3 => format!(".Ltwice_{index}:\n.Ltwice_{index}:\n"),
        _ => format!(".unknown_{index} 1\n"),
    }))
}

/// Each lacks a wait and a wait state.
fn findings(count: usize, variant: usize) -> String {
    kernel(each(count, |index| {
        let data = 2 + (index + variant) % 60;
        let use_at_once = format!("v_mov_b32 v1, v{data}\nv_mov_b32_dpp v1, v1 row_shr:1 row_mask:0xf bank_mask:0xf");
        format!("global_load_dword v{data}, v0, s[0:1]\n{use_at_once}\n")
    }))
}

/// Branches that skip one or several blocks, while a load is in flight.
fn blocks(count: usize, variant: usize) -> String {
    let block = |index: usize| {
        let target = (index + 1 + index % 3).min(count);
        format!(".Lblock_{index}:\n{}s_cbranch_scc1 .Lblock_{target}\n", arithmetic(index, variant))
    };
    kernel(format!("global_load_dword v100, v0, s[0:1]\n{}.Lblock_{count}:\n", each(count, block)))
}

fn fetch(index: usize) -> String {
    format!("s_waitcnt vmcnt(3)\nglobal_load_dword v{}, v0, s[0:1]\n", 64 + index % 64)
}

/// One after another.
fn loops(count: usize, variant: usize) -> String {
    kernel(each(count, |index| {
        format!(".Lloop_{index}:\n{}{}s_cbranch_scc1 .Lloop_{index}\n", fetch(index), arithmetic(index, variant))
    }))
}

/// Each inside the one before, as far as a branch reaches.
fn nested_loops(count: usize, variant: usize) -> String {
    let starts = each(count, |index| format!(".Lloop_{index}:\n{}", arithmetic(index, variant)));
    kernel(starts + &fetch(0) + &each(count, |index| format!("s_cbranch_scc1 .Lloop_{}\n", count - 1 - index)))
}

/// One kernel with the benchmark's mix of instructions.
fn realistic(count: usize, variant: usize) -> String {
    program::source(CHIP, &program::kernels(CHIP, 1, 4 * count, variant as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_axis_assembles_to_two_different_objects() {
        for axis in AXES {
            let [one, other] = [0, 1].map(|variant| gfxasm::assemble((axis.source)(60, variant)));
            match axis.name {
                ERRORS => assert!(one.is_err()),
                name => assert!(one.unwrap() != other.unwrap(), "{name}"),
            }
        }
    }
}
