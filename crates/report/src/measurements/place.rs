//! Finds the instructions that were measured, and tells measurements of other code.

use std::collections::{BTreeMap, HashMap};

use gfxasm_analysis::Checker;
use gfxasm_codeobj::{Place, Printable};
use gfxasm_flow::Function;
use gfxasm_isa::{Instruction, Mnemonic, Unit};

use super::{Measure, Measurements, Measures, Origin, Run, Sample};

/// How one kernel's measurements fit a code object, from worst to best.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// It has no such kernel.
    Absent,
    /// Its kernel of that name differs, as this says.
    Wrong(String),
    Whole,
}

/// What was measured in one function.
#[derive(Default)]
pub(crate) struct Placed {
    pub has_profile: bool,
    pub has_trace: bool,
    /// Summed over all runs.
    pub by_address: BTreeMap<u64, Measures>,
}

/// The kernel's function if the run names one, and each sample with its function and address.
type Found<'r> = (Option<usize>, Vec<(usize, u64, &'r Sample)>);

/// Why a sample cannot be of this instruction.
fn objection(function: &Function<'_>, instruction: &Instruction, sample: &Sample) -> Option<String> {
    let name = instruction.name();
    if let Some(mnemonic) = &sample.mnemonic {
        // Releases of LLVM spell some instructions differently, so only a name that is known can differ.
        let stem =
            ["_e64_dpp", "_e32", "_e64", "_dpp", "_sdwa"].iter().find_map(|suffix| mnemonic.strip_suffix(suffix));
        let known = Mnemonic::find(stem.unwrap_or(mnemonic).as_bytes())?;
        let is_same = function.isa.forms(known).any(|form| form.operation() == instruction.operation());
        return (!is_same).then(|| format!("it has {} where the code has {name}", Printable(mnemonic.as_bytes())));
    }
    let accesses =
        sample.measures[Measure::BankConflicts as usize] | sample.measures[Measure::CacheLines as usize] != 0;
    let only_computes = matches!(instruction.unit(), Unit::Salu | Unit::Valu);
    (accesses && only_computes).then(|| format!("it has an access to memory where the code has {name}"))
}

fn find<'r>(run: &'r Run, checker: &Checker<'_>, symbol: Option<(u32, u64)>) -> Result<Found<'r>, String> {
    let (program, elf) = (&checker.program, &checker.summary.elf);
    let kernel = symbol.and_then(|(section, address)| program.function_at(section, address));
    let shift = match (&run.origin, kernel.map(|index| program.functions[index].isa)) {
        (Origin::Emulator { processor, lanes }, Some(isa)) => {
            let (own, named) = (isa.processor(), processor.split(':').next().unwrap_or_default());
            let family = gfxasm_target::Processor::named(named).and_then(|it| it.family());
            if own.name() != named && family != Some(own) {
                return Err(format!("it is for {}, and the code for {}", Printable(named.as_bytes()), own.name()));
            } else if *lanes != isa.wave().lanes() {
                return Err(format!("its waves have {lanes} lanes, and the kernel's {}", isa.wave().lanes()));
            }
            0
        }
        (Origin::Hardware { start }, _) => symbol.map_or(0, |symbol| symbol.1.wrapping_sub(*start)),
        _ => 0,
    };
    let place = |sample: &'r Sample| {
        let address = sample.address.wrapping_add(shift);
        let section =
            if elf.is_relocatable() { symbol.map(|it| it.0) } else { elf.section_at(address).map(|it| it.index) };
        let found = section.and_then(|section| program.function_at(section, address)).and_then(|index| {
            let function = &program.functions[index];
            let offset = (address - function.address) as usize;
            let is_start = offset.is_multiple_of(4) && function.facts().starts.from(offset).next() == Some(offset);
            Some((index, function.instruction_at(address).filter(|_| is_start)?))
        });
        let (index, instruction) = found.ok_or_else(|| format!("no instruction starts at {address:#x}"))?;
        match objection(&program.functions[index], &instruction, sample) {
            Some(why) => Err(format!("at {address:#x} {why}")),
            None => Ok((index, address, sample)),
        }
    };
    Ok((kernel, run.samples.iter().map(place).collect::<Result<_, _>>()?))
}

/// The instructions of each run, or how it fails to fit.
pub(super) fn each<'r>(
    runs: &'r [Run],
    checker: &Checker<'_>,
    chosen: &[usize],
) -> impl Iterator<Item = Result<Found<'r>, Fit>> {
    let is_chosen = |index: usize| chosen.binary_search(&index).is_ok();
    let functions = chosen.iter().map(|&index| &checker.program.functions[index]);
    let labels = checker.summary.symbols.iter().filter_map(|symbol| match symbol.place {
        Place::Section(section) if checker.program.function_at(section, symbol.value).is_some_and(is_chosen) => {
            Some((symbol.name, (section, symbol.value)))
        }
        _ => None,
    });
    let symbols: HashMap<&[u8], (u32, u64)> =
        labels.chain(functions.map(|function| (function.name, (function.section, function.address)))).collect();
    runs.iter().map(move |run| {
        let Some(kernel) = &run.kernel else { return find(run, checker, None).map_err(Fit::Wrong) };
        let symbol = symbols.get(kernel.strip_suffix(".kd").unwrap_or(kernel).as_bytes()).ok_or(Fit::Absent)?;
        find(run, checker, Some(*symbol)).map_err(Fit::Wrong)
    })
}

impl Placed {
    /// All that fits a code object, by function.
    pub fn all(files: &[&Measurements], checker: &Checker<'_>, chosen: &[usize]) -> HashMap<usize, Placed> {
        let (mut all, mut profiled) = (HashMap::<usize, Placed>::new(), Vec::new());
        let found = files.iter().flat_map(|file| file.runs.iter().zip(each(&file.runs, checker, chosen)));
        for (run, (kernel, samples)) in found.filter_map(|(run, found)| Some((run, found.ok()?))) {
            let is_profile = matches!(run.origin, Origin::Emulator { .. });
            profiled.extend(kernel.filter(|_| is_profile));
            for (index, address, sample) in samples {
                let placed = all.entry(index).or_default();
                *if is_profile { &mut placed.has_profile } else { &mut placed.has_trace } = true;
                let sums = placed.by_address.entry(address).or_default();
                sums.iter_mut().zip(sample.measures).for_each(|(sum, more)| *sum = sum.saturating_add(more));
            }
        }
        // A profile also says which of its kernel's callees never ran.
        if !profiled.is_empty() {
            let mut callees = checker.program.callees(&checker.summary.elf, &checker.summary.symbols);
            while let Some(index) = profiled.pop() {
                all.entry(index).or_default().has_profile = true;
                profiled.append(&mut callees[index]);
            }
        }
        all
    }

    pub fn at(&self, address: u64, measure: Measure) -> u64 {
        self.by_address.get(&address).map_or(0, |measures| measures[measure as usize])
    }

    /// How often waves ran an instruction: by the profile, or else by the trace.
    pub fn runs_at(&self, address: u64) -> u64 {
        self.at(address, if self.has_profile { Measure::Count } else { Measure::Hits })
    }

    pub fn total(&self, measure: Measure) -> u64 {
        self.by_address.values().fold(0, |sum, measures| sum.saturating_add(measures[measure as usize]))
    }
}
