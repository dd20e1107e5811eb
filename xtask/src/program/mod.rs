//! Sources with the shape of a compiler's output, the same on every run.

mod code;

use fastrand::Rng;

/// Libraries instantiate each template several times, and the instances have much of their code in common.
const INSTANCES: usize = 4;

/// A processor that code can be generated for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Chip {
    Gfx908,
    Gfx1030,
    Gfx1100,
}

impl Chip {
    pub fn name(self) -> &'static str {
        match self {
            Chip::Gfx908 => "gfx908",
            Chip::Gfx1030 => "gfx1030",
            Chip::Gfx1100 => "gfx1100",
        }
    }

    fn lanes(self) -> u32 {
        if self == Chip::Gfx908 { 64 } else { 32 }
    }
}

pub struct Kernel {
    pub name: String,
    /// Labels and instructions, without the final `s_endpgm`. The arguments are at `s[4:5]`.
    pub body: String,
    pub vgprs: u32,
    pub arguments: u32,
}

const SGPRS: u32 = 48;
const LDS_BYTES: u32 = 4096;

/// Kernels of about `instructions` each, on average. Another seed gives the same names with other code.
pub fn kernels(chip: Chip, count: usize, instructions: usize, seed: u64) -> Vec<Kernel> {
    let kernel = |number: usize| {
        let (template, instance) = (number / INSTANCES, number % INSTANCES);
        let mut random = Rng::with_seed(seed << 32 | template as u64);
        let (vgprs, arguments) = (4 * random.u32(6..20), random.u32(4..20));
        let length = instructions * (2 * instance + 1) / INSTANCES;
        let (body, stem) = (code::body(chip, number, length, vgprs, random), format!("tile_update_{template}"));
        let name = format!("_Z{}{stem}ILj{}EifEvT0_S0_PKT1_S3_PKS0_S5_PS1_", stem.len(), 64 << instance);
        Kernel { name, body, vgprs, arguments }
    };
    (0..count).map(kernel).collect()
}

/// A whole source: each kernel with its descriptor and the compiler's remarks, and then the metadata.
pub fn source(chip: Chip, kernels: &[Kernel]) -> String {
    let target = format!("amdgcn-amd-amdhsa--{}", chip.name());
    let mut text = format!("\t.amdgcn_target \"{target}\"\n");
    text.extend(kernels.iter().enumerate().map(|(number, kernel)| kernel.definition(chip, number)));
    text += "\t.amdgpu_metadata\n---\namdhsa.kernels:\n";
    text.extend(kernels.iter().map(|kernel| kernel.metadata(chip)));
    text + &format!("amdhsa.target:   {target}\namdhsa.version:\n  - 1\n  - 2\n...\n\t.end_amdgpu_metadata\n")
}

impl Kernel {
    fn definition(&self, chip: Chip, number: usize) -> String {
        let Kernel { name, body, vgprs, arguments } = self;
        let argument_bytes = 8 * arguments;
        let inputs = match chip {
            Chip::Gfx1100 => "dispatch_ptr 1\n\t\t.amdhsa_user_sgpr_queue_ptr 1",
            _ => "private_segment_buffer 1",
        };
        let wave = if chip.lanes() == 32 { "\t\t.amdhsa_wavefront_size32 1\n" } else { "" };
        format!(
            "\t.text
\t.protected\t{name} ; -- Begin function {name}
\t.globl\t{name}
\t.p2align\t8
\t.type\t{name},@function
{name}: ; @{name}
; %bb.0:
{body}\ts_endpgm
\t.section\t.rodata,\"a\",@progbits
\t.p2align\t6, 0x0
\t.amdhsa_kernel {name}
\t\t.amdhsa_group_segment_fixed_size {LDS_BYTES}
\t\t.amdhsa_private_segment_fixed_size 0
\t\t.amdhsa_kernarg_size {argument_bytes}
\t\t.amdhsa_user_sgpr_{inputs}
\t\t.amdhsa_user_sgpr_kernarg_segment_ptr 1
\t\t.amdhsa_user_sgpr_dispatch_id 0
\t\t.amdhsa_user_sgpr_private_segment_size 0
{wave}\t\t.amdhsa_system_sgpr_workgroup_id_x 1
\t\t.amdhsa_system_sgpr_workgroup_id_y 0
\t\t.amdhsa_system_sgpr_workgroup_id_z 0
\t\t.amdhsa_system_sgpr_workgroup_info 0
\t\t.amdhsa_system_vgpr_workitem_id 0
\t\t.amdhsa_next_free_vgpr {vgprs}
\t\t.amdhsa_next_free_sgpr {SGPRS}
\t\t.amdhsa_reserve_vcc 1
\t\t.amdhsa_float_round_mode_32 0
\t\t.amdhsa_float_round_mode_16_64 0
\t\t.amdhsa_float_denorm_mode_32 3
\t\t.amdhsa_float_denorm_mode_16_64 3
\t\t.amdhsa_dx10_clamp 1
\t\t.amdhsa_ieee_mode 1
\t\t.amdhsa_fp16_overflow 0
\t\t.amdhsa_exception_fp_ieee_invalid_op 0
\t\t.amdhsa_exception_fp_denorm_src 0
\t\t.amdhsa_exception_fp_ieee_div_zero 0
\t\t.amdhsa_exception_fp_ieee_overflow 0
\t\t.amdhsa_exception_fp_ieee_underflow 0
\t\t.amdhsa_exception_fp_ieee_inexact 0
\t\t.amdhsa_exception_int_div_zero 0
\t.end_amdhsa_kernel
\t.text
.Lfunc_end{number}:
\t.size\t{name}, .Lfunc_end{number}-{name}
                                        ; -- End function
\t.set {name}.num_vgpr, {vgprs}
\t.set {name}.num_agpr, 0
\t.set {name}.numbered_sgpr, {SGPRS}
\t.set {name}.private_seg_size, 0
\t.set {name}.uses_vcc, 1
\t.set {name}.has_recursion, 0
\t.section\t.AMDGPU.csdata,\"\",@progbits
; Kernel info:
; NumSgprs: {SGPRS}
; NumVgprs: {vgprs}
; ScratchSize: 0
; LDSByteSize: {LDS_BYTES} bytes/workgroup (compile time only)
"
        )
    }

    fn metadata(&self, chip: Chip) -> String {
        let Kernel { name, vgprs, arguments, .. } = self;
        let argument = |index: u32| {
            let (start, kind) = match index % 2 {
                0 => (".address_space:  global\n        ", "global_buffer"),
                _ => ("", "by_value"),
            };
            let offset = 8 * index;
            format!(
                "      - {start}.offset:         {offset}\n        .size:           8\n        .value_kind:     {kind}\n"
            )
        };
        let list: String = (0..*arguments).map(argument).collect();
        let (argument_bytes, sgprs, lanes) = (8 * arguments, SGPRS + 6, chip.lanes());
        format!(
            "  - .args:
{list}    .group_segment_fixed_size: {LDS_BYTES}
    .kernarg_segment_align: 8
    .kernarg_segment_size: {argument_bytes}
    .language:       OpenCL C
    .max_flat_workgroup_size: 256
    .name:           {name}
    .private_segment_fixed_size: 0
    .sgpr_count:     {sgprs}
    .sgpr_spill_count: 0
    .symbol:         {name}.kd
    .vgpr_count:     {vgprs}
    .vgpr_spill_count: 0
    .wavefront_size: {lanes}
"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_kernels_assemble_and_pass_the_checks() {
        for chip in [Chip::Gfx908, Chip::Gfx1030, Chip::Gfx1100] {
            let findings = gfxasm::Assembler::new().check(source(chip, &kernels(chip, 8, 600, 0))).unwrap();
            assert!(findings.is_empty(), "{}: {:#?}", chip.name(), findings[0]);
        }
    }
}
