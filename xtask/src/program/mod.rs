//! Sources with the shape of a compiler's output, the same on every run.

mod code;

use fastrand::Rng;

/// Libraries instantiate each template several times, and the instances have much of their code in common.
const INSTANCES: usize = 4;

/// A processor that code can be generated for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Chip {
    pub name: &'static str,
    lanes: u32,
}

impl Chip {
    pub const GFX908: Chip = Chip { name: "gfx908", lanes: 64 };
    pub const GFX1030: Chip = Chip { name: "gfx1030", lanes: 32 };
    pub const GFX1100: Chip = Chip { name: "gfx1100", lanes: 32 };
}

pub struct Kernel {
    pub name: String,
    /// Labels and instructions, without the final `s_endpgm`. The arguments are at `s[4:5]`.
    pub body: String,
    pub vgprs: u32,
    pub arguments: u32,
}

const SGPRS: u32 = 48;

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
    let target = format!("amdgcn-amd-amdhsa--{}", chip.name);
    let mut text = format!("\t.amdgcn_target \"{target}\"\n");
    text.extend(kernels.iter().enumerate().map(|(number, kernel)| kernel.definition(chip, number)));
    text += "\t.amdgpu_metadata\n---\namdhsa.kernels:\n";
    text.extend(kernels.iter().map(|kernel| kernel.metadata(chip)));
    text + &format!("amdhsa.target:   {target}\namdhsa.version:\n  - 1\n  - 2\n...\n\t.end_amdgpu_metadata\n")
}

impl Kernel {
    fn definition(&self, chip: Chip, number: usize) -> String {
        let Kernel { name, body, vgprs, arguments } = self;
        let inputs = match chip {
            Chip::GFX1100 => "dispatch_ptr 1\n\t\t.amdhsa_user_sgpr_queue_ptr 1",
            _ => "private_segment_buffer 1",
        };
        let wave = if chip.lanes == 32 { "\t\t.amdhsa_wavefront_size32 1\n" } else { "" };
        format!(
            include_str!("kernel.s.in"),
            name = name,
            number = number,
            body = body,
            argument_bytes = 8 * arguments,
            inputs = inputs,
            wave = wave,
            vgprs = vgprs,
            sgprs = SGPRS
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
        format!(
            include_str!("kernel.yaml.in"),
            name = name,
            list = list,
            argument_bytes = 8 * arguments,
            vgprs = vgprs,
            all_sgprs = SGPRS + 6,
            lanes = chip.lanes
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_kernels_assemble_and_pass_the_checks() {
        for chip in [Chip::GFX908, Chip::GFX1030, Chip::GFX1100] {
            let findings = gfxasm::Assembler::new().check(source(chip, &kernels(chip, 8, 600, 0))).unwrap();
            assert!(findings.is_empty(), "{}: {:#?}", chip.name, findings[0]);
        }
    }
}
