//! Runs a few lines as a kernel, and shows the registers and buffers that they leave.

#![allow(dead_code, reason = "each test program uses a part")]

use std::sync::Mutex;

use gfxasm_emulator::{Cause, Error, Fault, GroupShape, Launch, Memory, Module, Observer, Row, Site, Watcher, Wave};
use gfxasm_isa::{Flow, RegisterFile};
use gfxasm_target::Processor;

/// The kernel starts with the address of its arguments in s[0:1] and its work item in v0. The arguments are the
/// addresses of the buffers.
#[derive(Clone)]
pub struct Trial {
    pub processor: Processor,
    /// What follows the processor in the target ID, such as `:sramecc-`.
    pub features: &'static str,
    pub lanes: u32,
    pub groups: [u32; 3],
    pub threads: [u32; 3],
    pub jobs: usize,
    pub max_steps: u64,
    pub exact_matrices: bool,
    directives: Vec<String>,
    buffers: Vec<Vec<u8>>,
}

/// A wave as it ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Registers {
    /// By operand code: VCC is 106, EXEC 126 and SCC 253.
    pub s: Vec<u32>,
    /// By register, and then by lane.
    pub v: Vec<Vec<u32>>,
    pub a: Vec<Vec<u32>>,
}

/// It dereferences to the first wave's registers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// Those of the first work-group.
    pub waves: Vec<Registers>,
    pub lds: Vec<u8>,
    pub buffers: Vec<Vec<u8>>,
    pub steps: u64,
}

impl std::ops::Deref for Outcome {
    type Target = Registers;

    fn deref(&self) -> &Registers {
        &self.waves[0]
    }
}

impl Outcome {
    pub fn words(&self, buffer: usize) -> Vec<u32> {
        self.buffers[buffer].as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
    }
}

struct Ending<'a>(&'a Mutex<Outcome>, bool);

impl Observer for Ending<'_> {
    fn watch(&self, group: &GroupShape) -> Box<dyn Watcher + '_> {
        Box::new(Ending(self.0, group.index == 0))
    }
}

impl Watcher for Ending<'_> {
    fn before(&mut self, site: &Site, wave: &Wave, lds: &[u8]) {
        if self.1 && site.instruction.flow() == Flow::End {
            let rows =
                |file, count| (0..count).map(|number| wave.row_or_zeros(Row::of(file, number)).to_vec()).collect();
            let vgprs = if site.instruction.isa().processor().is_gfx12_5() { 1024 } else { 256 };
            let (mut outcome, index) = (self.0.lock().unwrap(), wave.index as usize);
            let count = outcome.waves.len().max(index + 1);
            outcome.waves.resize(count, Registers::default());
            outcome.waves[index] = Registers {
                s: (0..=255).map(|register| wave.scalar(register)).collect(),
                v: rows(RegisterFile::Vector, vgprs),
                a: rows(RegisterFile::Accumulator, 256),
            };
            outcome.lds = lds.to_vec();
        }
    }
}

impl Trial {
    /// One wave on `gfx942`, `gfx1100` or `gfx1100 wave64`. Denormals are kept.
    pub fn on(target: &str) -> Trial {
        let processor = Processor::named(target.split(' ').next().unwrap()).unwrap();
        let lanes = if target.ends_with(" wave64") { 64 } else { processor.default_wave().lanes() };
        let (groups, threads, max_steps) = ([1; 3], [lanes, 1, 1], 1 << 22);
        let (directives, buffers) = Default::default();
        Trial {
            processor,
            features: "",
            lanes,
            groups,
            threads,
            jobs: 1,
            max_steps,
            exact_matrices: false,
            directives,
            buffers,
        }
    }

    /// A line of the descriptor without `.amdhsa_`, such as `group_segment_fixed_size 1024`.
    pub fn directive(mut self, line: &str) -> Trial {
        self.directives.push(line.into());
        self
    }

    pub fn lds(self, bytes: u32) -> Trial {
        self.directive(&format!("group_segment_fixed_size {bytes}"))
    }

    pub fn grid(self, groups: u32, threads: u32) -> Trial {
        Trial { groups: [groups, 1, 1], threads: [threads, 1, 1], ..self }
    }

    pub fn buffer(mut self, bytes: impl Into<Vec<u8>>) -> Trial {
        self.buffers.push(bytes.into());
        self
    }

    pub fn words(self, words: impl IntoIterator<Item = u32>) -> Trial {
        self.buffer(words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>())
    }

    /// The code object. Lines may also be separated by ` | `, and `s_endpgm` is added.
    pub fn assemble(&self, code: &str) -> Vec<u8> {
        let (processor, target) = (self.processor, format!("{}{}", self.processor, self.features));
        let mut usual = vec!["user_sgpr_kernarg_segment_ptr 1", "next_free_vgpr 256", "next_free_sgpr 80"];
        usual.push("float_denorm_mode_32 3");
        usual.extend(processor.has_unified_vgprs().then_some("accum_offset 256"));
        let size = if self.lanes == 32 { "wavefront_size32 1" } else { "wavefront_size32 0" };
        usual.extend((processor.is_at_least(10, 0) && !processor.is_gfx12_5()).then_some(size));
        usual.retain(|line| !self.directives.iter().any(|own| own.split(' ').next() == line.split(' ').next()));
        let lines = usual.into_iter().chain(self.directives.iter().map(String::as_str));
        let descriptor: String = lines.map(|line| format!(".amdhsa_{line}\n")).collect();
        let source = format!(
            ".amdgcn_target \"amdgcn-amd-amdhsa--{target}\"\n.globl k\n.protected k\n.p2align 8\n.type k,@function\nk:\n\
             {}\ns_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k\n{descriptor}.end_amdhsa_kernel\n",
            code.replace(" | ", "\n")
        );
        let mut options = gfxasm_asm::Options::new("trial.s");
        options.product = gfxasm_asm::Product::Loadable;
        options.settings = gfxasm_target::Settings::hsa(target.parse().unwrap());
        options.settings.set_wave(gfxasm_target::Wave::with_lanes(self.lanes.into()).unwrap());
        let assembly = gfxasm_asm::assemble(source.as_bytes(), &options);
        assert!(!assembly.failed, "{processor}: {code}\n{:#?}", assembly.diagnostics);
        assembly.output
    }

    pub fn launch(&self, object: &[u8], is_portable: bool, is_observed: bool) -> Result<Outcome, Error> {
        let (mut buffers, outcome) = (self.buffers.clone(), Mutex::default());
        let mut memory = Memory::new();
        let module = if is_portable { Module::load_portable } else { Module::load }(object, None, &mut memory)?;
        let mut arguments = Vec::new();
        for (index, bytes) in buffers.iter_mut().enumerate() {
            arguments.extend(memory.lend(format!("buffer {index}"), bytes)?.to_le_bytes());
        }
        let observer = Ending(&outcome, false);
        let launch = Launch {
            jobs: self.jobs,
            max_steps: self.max_steps,
            exact_matrices: self.exact_matrices,
            observer: is_observed.then_some(&observer),
            ..Launch::new(self.groups, self.threads, &arguments)
        };
        let steps = launch.run(&module.kernels[0], &memory)?.steps;
        drop(memory);
        Ok(Outcome { buffers, steps, ..outcome.into_inner().unwrap() })
    }

    /// Runs it with and without the host's vector instructions, which must give the same bits.
    pub fn run(&self, code: &str) -> Outcome {
        let object = self.assemble(code);
        let [fast, portable] = [false, true].map(|is_portable| {
            self.launch(&object, is_portable, true)
                .unwrap_or_else(|error| panic!("{}: {code}\n{error:?}", self.processor))
        });
        assert!(fast == portable || self.jobs > 1, "{}: the portable code differs on {code}", self.processor);
        fast
    }

    pub fn fault(&self, code: &str) -> Fault {
        match self.launch(&self.assemble(code), false, false) {
            Err(Error::Fault(fault)) => *fault,
            other => panic!("{code} gave {:?}", other.map(|outcome| outcome.steps)),
        }
    }

    pub fn cause(&self, code: &str) -> Cause {
        self.fault(code).cause
    }
}
