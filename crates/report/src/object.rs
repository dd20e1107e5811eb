//! The functions of one code object that a report shows.

use std::collections::HashMap;

use gfxasm_analysis::{Checker, Located, Options};
use gfxasm_codeobj::{Elf, Printable};
use gfxasm_demangle::{KernelPattern, demangle};
use gfxasm_flow::Function;
use gfxasm_inspect::code::{Code, Target};
use gfxasm_inspect::json::Json;
use gfxasm_inspect::{Column, Summary, json};
use gfxasm_isa::Isa;
use gfxasm_objdump::SourceLines;
use gfxasm_parallel as parallel;
use gfxasm_target::Processor;

use crate::graph::Graph;
use crate::html::push_data;
use crate::listing::{Line, Listing};
use crate::{Part, SourceFiles, body, dot};

/// A page of more code than this has its data compressed. A smaller one can be searched as a file.
const PLAIN_CODE_SIZE: usize = 64 << 10;

/// The graph, the listing and the page's data, for each byte of a function.
const HEAP_PER_BYTE: usize = 256;

/// A code object to report on.
pub struct Subject<'s> {
    pub bytes: &'s [u8],
    /// Stands in for the file's own processor.
    pub read_as: Option<Processor>,
    /// Tells it from the other objects in the report.
    pub number: usize,
    /// Empty if there are no others.
    pub name: &'s str,
    /// Chooses functions by name. What they call is shown too.
    pub kernels: Option<&'s KernelPattern>,
    /// Zero counts as one.
    pub threads: usize,
}

/// About how many bytes of a code object a report would show; none if it cannot be read.
pub fn code_size(bytes: &[u8], kernels: Option<&KernelPattern>) -> usize {
    let Ok(elf) = Elf::parse(bytes) else { return 0 };
    let all = gfxasm_flow::Code::all(&elf).iter().map(|code| code.bytes.len()).sum();
    let (Some(pattern), Ok(symbols)) = (kernels, elf.symbols()) else { return all };
    let sizes = symbols.iter().filter(|symbol| pattern.matches(symbol.name)).map(|symbol| symbol.size);
    usize::try_from(sizes.fold(0, u64::saturating_add)).map_or(all, |chosen| chosen.min(all))
}

fn shown_name(function: &Function<'_>) -> String {
    match function.name {
        [] => format!("(code at {:#x})", function.address),
        name => Printable(demangle(name).as_bytes()).to_string(),
    }
}

/// Names for the addresses in the functions as `check` cuts them.
fn code_of<'s, 'a>(checker: &'s Checker<'a>) -> Result<Code<'s, 'a>, String> {
    let isa = Isa::new(checker.summary.processor()).with_halves(true);
    Code::with_program(&checker.summary, checker.program.clone(), isa).map_err(|error| error.to_string())
}

impl Subject<'_> {
    /// A graph for each function, in Graphviz's language. The error says why the object cannot be read.
    pub fn graphs(&self) -> Result<Part, String> {
        self.with_checker(|checker| {
            let (warnings, code) = (checker.summary.warnings.clone(), code_of(checker)?);
            self.gather(checker, &self.chosen(checker), warnings, |index, part| {
                let function = &code.program.functions[index];
                let listing = Listing::of(&code, function, Graph::of(&checker.graph(index)?));
                dot::write(&mut part.text, format!("{}  {}", shown_name(function), self.name).trim_end(), &listing);
                Ok(())
            })
        })
    }

    /// Its part of a page of `code_size` bytes of code in all. The error says why the object cannot be read.
    pub fn page(&self, files: &SourceFiles, code_size: usize) -> Result<Part, String> {
        self.with_checker(|checker| self.describe(checker, files, code_size > PLAIN_CODE_SIZE))
    }

    fn with_checker(&self, work: impl FnOnce(&Checker<'_>) -> Result<Part, String>) -> Result<Part, String> {
        let matches = |name: &[u8]| self.kernels.is_none_or(|pattern| pattern.matches(name));
        let options =
            Options { processor: self.read_as, kernels: Some(&matches), threads: self.threads, ..Options::default() };
        work(&Checker::new(self.bytes, &options)?)
    }

    /// Joins what `show` makes of each chosen function, on all threads.
    fn gather(
        &self,
        checker: &Checker<'_>,
        chosen: &[usize],
        warnings: Vec<String>,
        show: impl Fn(usize, &mut Part) -> Result<(), String> + Sync,
    ) -> Result<Part, String> {
        let weighed = |index: usize| (index, HEAP_PER_BYTE * checker.program.functions[index].code.len());
        let work = |index| {
            let mut part = Part::default();
            show(index, &mut part).map(|()| part)
        };
        let mut whole = Part { warnings, ..Part::default() };
        parallel::in_order_by_weight(chosen.iter().copied().map(weighed), self.threads, work, |part| {
            part.map(|part| {
                whole.text += &part.text;
                whole.entries.extend(part.entries);
                whole.warnings.extend(part.warnings);
            })
        })?;
        Ok(whole)
    }

    /// The indexes of the functions that are shown.
    fn chosen(&self, Checker { summary, program, .. }: &Checker<'_>) -> Vec<usize> {
        let functions = &program.functions;
        let Some(pattern) = self.kernels else { return (0..functions.len()).collect() };
        let callees = program.callees(&summary.elf, &summary.symbols);
        let mut work: Vec<usize> = (0..functions.len()).filter(|&it| pattern.matches(functions[it].name)).collect();
        let mut is_chosen = vec![false; functions.len()];
        while let Some(index) = work.pop() {
            if !std::mem::replace(&mut is_chosen[index], true) {
                work.extend(&callees[index]);
            }
        }
        (0..functions.len()).filter(|&index| is_chosen[index]).collect()
    }

    fn describe(&self, checker: &Checker<'_>, files: &SourceFiles, is_packed: bool) -> Result<Part, String> {
        let (Summary { elf, kernels, identity, .. }, processor) = (&checker.summary, checker.summary.processor());
        let (code, source_lines) = (code_of(checker)?, SourceLines::of(elf));
        let (chosen, functions) = (self.chosen(checker), &code.program.functions);
        let mut warnings = Vec::from_iter(source_lines.problem.clone());
        let mut findings = vec![Vec::new(); functions.len()];
        for Located { finding, section, at, .. } in checker.report()?.findings {
            match code.program.function_at(section, at.address.wrapping_sub(at.offset)) {
                Some(index) => findings[index].push(finding),
                None => warnings.push(finding.message),
            }
        }
        let key = |index: usize| format!("{}-{index}", self.number);
        let by_name: HashMap<String, usize> =
            chosen.iter().map(|&index| (Printable(functions[index].name).to_string(), index)).collect();
        let callee = |line: &Line| match &line.target {
            // A relocation's name may have an addend.
            Some(Target::Named(name)) => by_name.get(name.split(['+', '@']).next()?).map(|&index| key(index)),
            _ => None,
        };
        let by_place: HashMap<_, _> = kernels.iter().map(|it| ((it.entry.section, it.entry.address), it)).collect();

        self.gather(checker, &chosen, warnings, |index, part| {
            let function = &functions[index];
            let analysed = checker.graph(index)?;
            let (liveness, findings) = (analysed.liveness(), &findings[index]);
            if !liveness.is_complete {
                let name = Printable(function.name);
                part.warnings.push(format!("`{name}` is too intricate: its counts of live registers may be too low"));
            }
            let pressure = liveness.pressures;
            let listing = Listing::of(&code, function, Graph::of(&analysed));
            let place_of = |address| source_lines.at(elf.section(function.section)?, address);
            let data = body::code(&listing, callee)
                .and(body::analysis(&listing, &analysed, &pressure, findings))
                .and(body::sources(&listing, place_of, files));
            push_data(&mut part.text, &format!("body-{}", key(index)), &data, is_packed);

            let kernel = by_place.get(&(Some(function.section), function.address));
            let declared = Column::ALL.map(|column| match (column, kernel) {
                (Column::Size, _) => (column.name(), function.code.len().into()),
                (Column::Wave, _) => (column.name(), function.wave.lanes().into()),
                _ => (column.name(), kernel.and_then(|kernel| column.of(kernel, processor)).into()),
            });
            let measured = json! {
                "instructions": listing.lines.len(),
                "peak": pressure.iter().map(|it| u64::from(it.vgprs)).max(),
                "loops": listing.graph.loops.len(),
                "findings": findings.len(),
            };
            part.entries.push(json! {
                "key": key(index),
                "name": shown_name(function),
                "symbol": function.name,
                "target": identity.target.map(|target| target.to_string()),
                "object": self.name,
                "isKernel": function.entry.is_some(),
                "limit": kernel.map(|kernel| kernel.occupancy(processor).limit.name()),
                "figures": Json::Object(declared.into()).and(measured),
            });
            Ok(())
        })
    }
}
