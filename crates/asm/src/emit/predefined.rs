//! The symbols that no source defines: those of `-D`, and those that describe the target and count its registers.

use gfxasm_isa::{Spelled, Table};
use gfxasm_syntax::expr::SymbolId;
use gfxasm_target::Os;

use super::module::{Definition, Module, SectionPoint};
use crate::environment::SourceSpan;
use crate::scan::Excerpt;
use crate::statement::{AssignmentForm, Statement, goes_beyond, higher_counts, isa_of};

/// Each has the names of code object v2 and graphics, and then those of HSA from v3 on.
const VERSION_SYMBOLS: [[&str; 3]; 2] = [
    [".option.machine_version_major", ".option.machine_version_minor", ".option.machine_version_stepping"],
    [".amdgcn.gfx_generation_number", ".amdgcn.gfx_generation_minor", ".amdgcn.gfx_generation_stepping"],
];
const COUNTER_SYMBOLS: [&[&str]; 2] = [
    &[".kernel.sgpr_count", ".kernel.vgpr_count", ".kernel.agpr_count"],
    &[".amdgcn.next_free_sgpr", ".amdgcn.next_free_vgpr"],
];

/// An instruction that names a higher register than any since the last named label.
#[derive(Clone, Copy, Debug)]
pub struct RegisterPeak {
    pub position: SectionPoint,
    /// One more than the highest SGPR, VGPR and accumulator register that it names.
    pub next_free: [u16; 3],
    pub location: SourceSpan,
}

/// Each array is for SGPRs, VGPRs and accumulator registers.
#[derive(Default)]
pub struct RegisterCounters {
    /// Registers below these need no counting.
    counted: [u16; 3],
    symbols: [Option<SymbolId>; 3],
    /// The VGPRs named in this kernel, where their symbol also counts accumulator registers.
    plain_vgprs: Option<u16>,
    pub peaks: Vec<RegisterPeak>,
}

/// Defines a symbol that the file does not list, unless the source has defined it.
fn predefine(module: &mut Module<'_>, name: &str, value: i64) {
    let id = module.symbols.named(name.as_bytes());
    if module.symbols[id].order == 0 || module.symbols[id].definition == Definition::Undefined {
        module.symbols[id].definition = Definition::Constant(value);
    }
}

/// Runs before the first statement.
pub fn begin(module: &mut Module<'_>) -> RegisterCounters {
    for version in isa_of(&module.settings).names(Table::Versions) {
        predefine(module, version.name.text(), version.value.into());
    }
    if module.env.rules.extensions {
        predefine(module, ".gfxasm", 1);
    }
    let mut counters = RegisterCounters::default();
    counters.retarget(module);
    for &(ref name, value) in &module.env.options.definitions {
        let (symbol, form) = (module.symbols.named(name.as_bytes()), AssignmentForm::Equals);
        (module.symbols[symbol].definition, module.symbols[symbol].redefinable) = (Definition::Constant(value), true);
        module.symbols.enlist(symbol);
        module.tell_of(&Statement::Assignment(symbol, &value.into(), None, form));
    }
    counters
}

impl RegisterCounters {
    /// Brings the symbols in line with the module's target.
    pub fn retarget(&mut self, module: &mut Module<'_>) {
        let (has_processor, processor, abi) =
            (module.settings.has_processor, module.settings.processor(), module.settings.abi());
        if !has_processor && module.env.rules.source_states_target {
            return;
        }
        let (style, version) = (usize::from(abi.os == Os::Hsa && has_processor && !abi.is_v2()), processor.version());
        for (name, number) in VERSION_SYMBOLS[style].into_iter().zip([version.major, version.minor, version.stepping]) {
            predefine(module, name, if has_processor { number.into() } else { 0 });
        }
        let wanted = COUNTER_SYMBOLS[style].len().min(2 + usize::from(processor.has_agprs()));
        self.plain_vgprs = (wanted == 3).then_some(0);
        for (counter, name) in self.symbols.iter_mut().zip(&COUNTER_SYMBOLS[style][..wanted]) {
            let id = *counter.insert(module.symbols.named(name.as_bytes()));
            let symbol = &mut module.symbols[id];
            if symbol.definition == Definition::Undefined {
                (symbol.definition, symbol.redefinable, symbol.counts_registers) =
                    (Definition::Constant(0), true, true);
            }
        }
    }

    /// Makes the next instructions count again, even if their registers were seen before.
    pub fn start_anew(&mut self) {
        self.counted = [0; 3];
    }

    /// Starts the `.kernel.*_count` symbols at zero again, as `.amdgpu_hsa_kernel` does.
    pub fn start_kernel(&mut self, module: &mut Module<'_>) {
        self.plain_vgprs = self.plain_vgprs.map(|_| 0);
        self.start_anew();
        for name in COUNTER_SYMBOLS[0] {
            if let Some(id) = module.symbols.find(name.as_bytes()).filter(|&id| module.symbols[id].counts_registers) {
                module.symbols[id].definition = Definition::Constant(0);
            }
        }
    }

    #[inline(always)]
    pub fn is_news(&self, next_free: &[u16; 3]) -> bool {
        goes_beyond(next_free, &self.counted)
    }

    /// Counts the registers of the instruction that is about to be appended.
    #[inline(always)]
    pub fn count(&mut self, module: &mut Module<'_>, next_free: &[u16; 3], at: Excerpt<'_>) {
        if self.is_news(next_free) {
            self.count_new(module, *next_free, at);
        }
    }

    #[cold]
    #[inline(never)]
    fn count_new(&mut self, module: &mut Module<'_>, next_free: [u16; 3], at: Excerpt<'_>) {
        self.counted = higher_counts(self.counted, next_free);
        self.raise(module, 0, next_free[0].into());
        let agprs = self.raise(module, 2, next_free[2].into());
        self.plain_vgprs = self.plain_vgprs.map(|plain| plain.max(next_free[1]));
        let total = self.plain_vgprs.map(|plain| module.settings.processor().total_vgprs(agprs, plain.into()));
        self.raise(module, 1, total.unwrap_or(next_free[1].into()));
        if module.env.rules.checks_kernels {
            module.env.keep(1);
            self.peaks.push(RegisterPeak {
                position: module.sections.position(),
                next_free,
                location: module.env.location(at),
            });
        }
    }

    /// Makes sure that a file's symbol is at least `least`, and gives its value.
    fn raise(&mut self, module: &mut Module<'_>, file: usize, least: u64) -> u64 {
        let Some(id) = &mut self.symbols[file] else { return 0 };
        // Setting a symbol that a late expression holds has made a new one of its name.
        if module.symbols[*id].temporary {
            *id = module.symbols.named(module.symbols[*id].name);
        }
        let Definition::Constant(count) = &mut module.symbols[*id].definition else { return 0 };
        *count = (*count).max(least as i64);
        *count as u64
    }
}
