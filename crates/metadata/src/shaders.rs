//! Graphics shaders, which have register values and PAL metadata in place of a descriptor.

use std::collections::BTreeMap;

use gfxasm_codeobj::Elf;
use gfxasm_codeobj::consts::{NT_AMD_PAL_METADATA, NT_AMDGPU_METADATA};
use gfxasm_isa::code::EXEC;
use gfxasm_isa::{Isa, RegisterFile};
use gfxasm_target::{Processor, Wave};

use crate::entries::{Functions, KernelEntry, KernelHeader};
use crate::kernels::Figures;
use crate::{Document, DocumentValue, pal};

/// What the hardware runs the code as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShaderStage {
    Local,
    Hull,
    Export,
    Geometry,
    Vertex,
    Pixel,
    Compute,
    Kernel,
}

// Registers by PAL's numbers, which count words. Mesa's count bytes.
const DISPATCH_INITIATOR: u32 = 0x2e00;
const NUM_THREADS_X: u32 = 0x2e07;
const COMPUTE_SCRATCH: u32 = 0x2e18;
const PIXEL_INPUT_CONTROL: u32 = 0xa1b6;
const GRAPHICS_SCRATCH: u32 = 0xa1ba;
const STAGES_ENABLE: u32 = 0xa2d5;
const MESA_SPILLED_SGPRS: u32 = 1;
const MESA_SPILLED_VGPRS: u32 = 2;
// The older PAL form has these for each stage, in the order of `ShaderStage`.
const USED_VGPRS: u32 = 0x1000_0021;
const USED_SGPRS: u32 = 0x1000_0028;
const SCRATCH_SIZE: u32 = 0x1000_0044;

/// Stage, name, first resource register, and the register and bit that choose wave32.
const STAGES: [(ShaderStage, &str, u32, u32, u32); 7] = [
    (ShaderStage::Local, "ls", 0x2d4a, STAGES_ENABLE, 21),
    (ShaderStage::Hull, "hs", 0x2d0a, STAGES_ENABLE, 21),
    (ShaderStage::Export, "es", 0x2cca, STAGES_ENABLE, 22),
    (ShaderStage::Geometry, "gs", 0x2c8a, STAGES_ENABLE, 22),
    (ShaderStage::Vertex, "vs", 0x2c4a, STAGES_ENABLE, 23),
    (ShaderStage::Pixel, "ps", 0x2c0a, PIXEL_INPUT_CONTROL, 15),
    (ShaderStage::Compute, "cs", 0x2e12, DISPATCH_INITIATOR, 15),
];

impl ShaderStage {
    pub fn name(self) -> &'static str {
        STAGES.get(self as usize).map_or("kernel", |row| row.1)
    }
}

struct PalRegisters {
    values: BTreeMap<u32, u32>,
    stage: ShaderStage,
    processor: Processor,
}

impl PalRegisters {
    fn get(&self, register: u32) -> Option<u64> {
        self.values.get(&register).map(|&value| value.into())
    }

    fn resource(&self, index: u32) -> Option<u64> {
        self.get(STAGES[self.stage as usize].2 + index)
    }

    fn wave(&self) -> Option<Wave> {
        let (.., register, bit) = STAGES[self.stage as usize];
        self.get(register).map(|value| if value >> bit & 1 == 1 { Wave::Wave32 } else { Wave::Wave64 })
    }

    fn vgprs(&self, wave: Wave) -> u64 {
        self.resource(0).map_or(0, |word| ((word & 63) + 1) * self.processor.vgpr_encoding_granule(wave))
    }

    fn figures(&self, wave: Wave) -> Figures {
        let processor = self.processor;
        let is_compute = self.stage == ShaderStage::Compute;
        let lds_granule = match processor.lds_bytes() / 1024 {
            ..=32 => 256,
            33..=64 => 512,
            65..=160 => 1280,
            _ => 2048,
        };
        let scratch_granule = if processor.is_at_least(11, 0) { 256 } else { 1024 };
        let scratch = self.get(if is_compute { COMPUTE_SCRATCH } else { GRAPHICS_SCRATCH }).unwrap_or(0) >> 12;
        let threads = [0, 1, 2].map(|axis| self.get(NUM_THREADS_X + axis).map(|count| count & 0xffff));
        let threads = threads.into_iter().product::<Option<u64>>().filter(|_| is_compute);
        Figures {
            vgprs: self.get(USED_VGPRS + self.stage as u32).unwrap_or(self.vgprs(wave)),
            sgprs: self.get(USED_SGPRS + self.stage as u32).or_else(|| {
                self.resource(0).filter(|_| !processor.is_at_least(10, 0)).map(|word| ((word >> 6 & 15) + 1) * 8)
            }),
            lds_bytes: self.resource(1).filter(|_| is_compute).map_or(0, |word| (word >> 15 & 511) * lds_granule),
            scratch_bytes: self
                .get(SCRATCH_SIZE + self.stage as u32)
                .unwrap_or(scratch * scratch_granule / u64::from(wave.lanes())),
            cu_mode: is_compute && self.resource(0).is_some_and(|word| word >> 29 & 1 == 0),
            max_workgroup_size: threads.or((!is_compute).then_some(wave.lanes().into())),
            required_workgroup_size: threads,
            ..Figures::default()
        }
    }
}

pub(crate) fn shaders<'a>(elf: &Elf<'a>, functions: &Functions<'_, 'a>, processor: Processor) -> Vec<KernelEntry<'a>> {
    let found = match elf.section_named(".AMDGPU.config") {
        Some(config) => mesa_shaders(config.data, elf.bytes.len(), functions, processor),
        None => pal_shaders(elf, functions, processor),
    };
    let entry = |(function, stage, wave, figures): Shader| {
        let (section, symbol) = functions.symbols[function];
        let (header, code) = (KernelHeader::Registers(Box::new(figures)), functions.code_at(section, symbol.value));
        KernelEntry { name: symbol.name, stage, header, wave, section: Some(section), address: symbol.value, code }
    };
    found.into_iter().map(entry).collect()
}

/// With the index of its function.
type Shader = (usize, ShaderStage, Wave, Figures);

fn pal_shaders(elf: &Elf<'_>, functions: &Functions<'_, '_>, processor: Processor) -> Vec<Shader> {
    let document = elf.note("AMDGPU", NT_AMDGPU_METADATA).and_then(|data| Document::from_msgpack(data).ok());
    let document = document.map(|(document, _)| document);
    let mut values = document.as_ref().map(pal::registers_of).unwrap_or_default();
    values.extend(pal::pairs(elf.note("AMD", NT_AMD_PAL_METADATA).unwrap_or_default()));
    let described = document.as_ref().and_then(pal::pipeline).and_then(|pipeline| pipeline.get(".hardware_stages"));
    let shader = |&(stage, name, ..): &(ShaderStage, &str, u32, u32, u32)| {
        let registers = PalRegisters { values: values.clone(), stage, processor };
        let keys = described.and_then(|stages| stages.get(&format!(".{name}")));
        if keys.is_none() && registers.resource(0).is_none() {
            return None;
        }
        let key = |key: &str| keys.and_then(|keys| keys.get(key));
        let number = |name: &str| key(name).and_then(DocumentValue::unsigned);
        let usual_name = format!("_amdgpu_{name}_main");
        let names = [
            key(".entry_point_symbol").and_then(DocumentValue::text),
            key(".entry_point").and_then(DocumentValue::text),
            Some(usual_name.as_bytes()),
        ];
        let named = |name: &[u8]| functions.symbols.iter().position(|(_, symbol)| symbol.name == name);
        let function = names.into_iter().flatten().find_map(named).or((functions.symbols.len() == 1).then_some(0))?;
        let wave = number(".wavefront_size").and_then(Wave::with_lanes).or(registers.wave());
        let wave = wave.filter(|&wave| processor.has_wave(wave));
        let wave = wave.unwrap_or(if processor.has_wave(Wave::Wave64) { Wave::Wave64 } else { Wave::Wave32 });
        let known = registers.figures(wave);
        let threads = key(".threadgroup_dimensions").and_then(crate::kernels::product);
        let figures = Figures {
            vgprs: number(".vgpr_count").unwrap_or(known.vgprs),
            agprs: number(".agpr_count").unwrap_or(0),
            sgprs: number(".sgpr_count").or(known.sgprs),
            lds_bytes: number(".lds_size").unwrap_or(known.lds_bytes),
            scratch_bytes: number(".scratch_memory_size").unwrap_or(known.scratch_bytes),
            cu_mode: key(".wgp_mode").and_then(DocumentValue::boolean).map_or(known.cu_mode, |wgp| !wgp),
            max_workgroup_size: threads.or(known.max_workgroup_size),
            required_workgroup_size: threads.or(known.required_workgroup_size),
            ..known
        };
        Some((function, stage, wave, figures))
    };
    STAGES.iter().filter_map(shader).collect()
}

/// The section has a run of registers for each shader, in the order of the code, and each starts with its stage's.
/// Functions may overlap, so no more than `budget` bytes of their code are read.
fn mesa_shaders(config: &[u8], mut budget: usize, functions: &Functions<'_, '_>, processor: Processor) -> Vec<Shader> {
    let mut runs: Vec<PalRegisters> = Vec::new();
    for (register, value) in pal::pairs(config).map(|(offset, value)| (offset / 4, value)) {
        if let Some(&(stage, ..)) = STAGES.iter().find(|row| row.2 == register) {
            if runs.len() == functions.symbols.len() {
                break;
            }
            runs.push(PalRegisters { values: BTreeMap::new(), stage, processor });
        }
        runs.last_mut().map(|run| run.values.insert(register, value));
    }
    let shader = |(function, registers): (usize, PalRegisters)| {
        let (section, symbol) = functions.symbols[function];
        let wave = match processor.default_wave() {
            only if !processor.has_wave(Wave::Wave32) || !processor.has_wave(Wave::Wave64) => only,
            usual => registers
                .wave()
                .or_else(|| {
                    let code = functions.code_at(section, symbol.value);
                    budget = budget.checked_sub(code.len())?;
                    wave_of_code(code, &registers)
                })
                .unwrap_or(usual),
        };
        let spills = |register| registers.get(register).unwrap_or(0);
        let figures = Figures {
            sgpr_spills: spills(MESA_SPILLED_SGPRS),
            vgpr_spills: spills(MESA_SPILLED_VGPRS),
            ..registers.figures(wave)
        };
        (function, registers.stage, wave, figures)
    };
    runs.into_iter().enumerate().map(shader).collect()
}

/// LLVM leaves the wave size out of the section. The code shows it by the width with which it names EXEC, or by using
/// as many VGPRs as the section gives to only one size.
fn wave_of_code(mut code: &[u8], registers: &PalRegisters) -> Option<Wave> {
    let (isa, mut vgprs, mut writes_half_of_exec) = (Isa::new(registers.processor), 1, false);
    while !code.is_empty() {
        let decoded = isa.decode(code);
        for operand in decoded.iter().flat_map(|instruction| instruction.operands()) {
            let gfxasm_isa::Value::Registers(named) = operand.value else { continue };
            match (named.file, named.first, named.count) {
                (RegisterFile::Scalar, EXEC, 2) => return Some(Wave::Wave64),
                (RegisterFile::Scalar, EXEC, _) => writes_half_of_exec |= operand.written,
                (RegisterFile::Vector, first, count) => vgprs = vgprs.max(u64::from(first + count)),
                _ => {}
            }
        }
        code = &code[decoded.map_or_else(|unknown| unknown.len, |instruction| instruction.size())..];
    }
    let agrees =
        |&wave: &Wave| vgprs.next_multiple_of(registers.processor.vgpr_encoding_granule(wave)) == registers.vgprs(wave);
    writes_half_of_exec.then_some(Wave::Wave32).or_else(|| [Wave::Wave32, Wave::Wave64].into_iter().find(agrees))
}
