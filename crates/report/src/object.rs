//! The functions of one code object that a report shows.

use std::collections::HashMap;

use gfxasm_analysis::{Checker, Located, Options};
use gfxasm_codeobj::{Elf, Printable};
use gfxasm_demangle::{KernelPattern, demangle};
use gfxasm_flow::Function;
use gfxasm_inspect::code::{NamedCode, Referent};
use gfxasm_inspect::{Column, Summary};
use gfxasm_objdump::SourceLines;
use gfxasm_parallel as parallel;
use gfxasm_render::json::Members;
use gfxasm_render::object;
use gfxasm_target::Processor;

use crate::graph::ShownGraph;
use crate::html::push_data;
use crate::listing::{ShownFunction, ShownLine};
use crate::{Contribution, IndexEntry, SourceFiles, body, dot};

/// A page of more code than this has its data compressed. A smaller one can be searched as a file.
const PLAIN_CODE_SIZE: usize = 64 << 10;

/// The heap that the graph, the listing and the page's data take, for each byte of a function.
const HEAP_PER_BYTE: usize = 256;

/// A code object to report on.
pub struct ReportedObject<'s> {
    pub bytes: &'s [u8],
    /// Replaces the processor that the file names.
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

/// The code divided into the same functions as for `check`, so that findings and lines agree.
fn code_of<'s, 'a>(checker: &'s Checker<'a>) -> Result<NamedCode<'s, 'a>, String> {
    NamedCode::with_program(&checker.summary, checker.program.clone()).map_err(|error| error.to_string())
}

impl ReportedObject<'_> {
    /// A graph for each function, in Graphviz's language. The error says why the object cannot be read.
    pub fn graphs(&self) -> Result<Contribution, String> {
        self.with_checker(|checker| {
            let (warnings, code) = (checker.summary.warnings.clone(), code_of(checker)?);
            self.gather(checker, &self.chosen(checker), warnings, |index, part| {
                let function = &code.program.functions[index];
                let listing = ShownFunction::of(&code, function, ShownGraph::of(&checker.decoded(index)?.graph));
                dot::write(&mut part.text, format!("{}  {}", shown_name(function), self.name).trim_end(), &listing);
                Ok(())
            })
        })
    }

    /// Its part of a page of `code_size` bytes of code in all. The error says why the object cannot be read.
    pub fn page(&self, files: &SourceFiles, code_size: usize) -> Result<Contribution, String> {
        self.with_checker(|checker| self.describe(checker, files, code_size > PLAIN_CODE_SIZE))
    }

    fn with_checker(
        &self,
        work: impl FnOnce(&Checker<'_>) -> Result<Contribution, String>,
    ) -> Result<Contribution, String> {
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
        show: impl Fn(usize, &mut Contribution) -> Result<(), String> + Sync,
    ) -> Result<Contribution, String> {
        let weighed = |index: usize| (index, HEAP_PER_BYTE * checker.program.functions[index].code.len());
        let work = |index| {
            let mut part = Contribution::default();
            show(index, &mut part).map(|()| part)
        };
        let mut whole = Contribution { warnings, ..Contribution::default() };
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

    fn describe(&self, checker: &Checker<'_>, files: &SourceFiles, is_packed: bool) -> Result<Contribution, String> {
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
        let callee = |line: &ShownLine| match &line.target {
            // A relocation's name may have an addend.
            Some(Referent::Named(name)) => by_name.get(name.split(['+', '@']).next()?).map(|&index| key(index)),
            _ => None,
        };
        let by_place: HashMap<_, _> = kernels.iter().map(|it| ((it.entry.section, it.entry.address), it)).collect();

        self.gather(checker, &chosen, warnings, |index, part| {
            let function = &functions[index];
            let analysed = checker.decoded(index)?;
            let (liveness, findings) = (checker.context(index, &analysed).liveness(&analysed), &findings[index]);
            if !liveness.is_complete {
                let name = Printable(function.name);
                part.warnings.push(format!("`{name}` is too intricate: its counts of live registers may be too low"));
            }
            let pressure = liveness.pressures;
            let listing = ShownFunction::of(&code, function, ShownGraph::of(&analysed));
            let place_of = |address| source_lines.at(elf.section(function.section)?, address);
            let data = object! {
                #[serde(flatten)] code: body::code(&listing, callee),
                #[serde(flatten)] analysis: body::analysis(&listing, &analysed, &pressure, findings),
                #[serde(flatten)] sources: body::sources(&listing, place_of, files),
            };
            push_data(&mut part.text, &format!("body-{}", key(index)), &data, is_packed);

            let kernel = by_place.get(&(Some(function.section), function.address));
            let declared = Column::ALL.map(|column| match column {
                Column::Size => (column.name(), Some(function.code.len() as u64)),
                Column::Wave => (column.name(), Some(function.isa.wave().lanes().into())),
                _ => (column.name(), kernel.and_then(|kernel| column.of(kernel, processor))),
            });
            let measured = [
                ("instructions", Some(listing.lines.len() as u64)),
                ("peak", pressure.iter().map(|it| u64::from(it.vgprs)).max()),
                ("loops", Some(listing.graph.loops.len() as u64)),
                ("findings", Some(findings.len() as u64)),
            ];
            part.entries.push(IndexEntry {
                key: key(index),
                name: shown_name(function),
                symbol: String::from_utf8_lossy(function.name).into(),
                target: identity.target.map(|target| target.to_string()),
                object: self.name.into(),
                is_kernel: function.entry.is_some(),
                limit: kernel.map(|kernel| kernel.occupancy(processor).limit.name()),
                figures: Members([&declared[..], &measured].concat()),
            });
            Ok(())
        })
    }
}
