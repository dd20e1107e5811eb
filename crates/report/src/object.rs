//! The functions of one code object that a report shows.

use std::sync::Mutex;

use foldhash::HashMap;
use gfxasm_analysis::bounds::Costs;
use gfxasm_analysis::{Checker, Context, Finding, Located, Onlooker, Options};
use gfxasm_codeobj::{Elf, Printable};
use gfxasm_demangle::{KernelPattern, demangle};
use gfxasm_flow::{Decoded, Function, Liveness, Pressure, RegisterSet};
use gfxasm_inspect::code::{NamedCode, Referent};
use gfxasm_inspect::{Column, Summary};
use gfxasm_isa::{Access, RegisterFile};
use gfxasm_objdump::SourceLines;
use gfxasm_parallel::{self as parallel, Spares};
use gfxasm_render::json::Members;
use gfxasm_render::object;
use gfxasm_target::Processor;

use crate::graph::ShownGraph;
use crate::html::push_data;
use crate::listing::{ShownFunction, ShownLine};
use crate::measurements::{Measure, Placed};
use crate::packing::Packing;
use crate::{Contribution, Fit, IndexEntry, Measurements, SourceFiles, body, dot, registers};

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
    /// Those that fit it are shown.
    pub measurements: &'s [&'s Measurements],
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

/// The most vector registers that are live at once, counted as a kernel's VGPRs are: with the AGPRs where the two share
/// a file.
fn peak(liveness: &Liveness, processor: Processor) -> Option<u64> {
    let taken =
        |it: &Pressure| if processor.has_unified_vgprs() { it.vgprs + it.agprs } else { it.vgprs.max(it.agprs) };
    liveness.pressures.iter().map(taken).max().map(u64::from)
}

/// Metadata that is written by hand often leaves a count out. Where the code uses more than it says, the descriptor's
/// count is shown.
fn credible(stated: u64, allocated: u64, used: u64) -> u64 {
    if used > stated { allocated.max(stated) } else { stated }
}

fn count_of(set: &RegisterSet, file: RegisterFile) -> u64 {
    set.count(Access::numbers_of(file)).into()
}

/// In a profile of this code, all instructions of a block have run equally often.
fn is_uneven(listing: &ShownFunction, placed: &Placed) -> bool {
    let differ =
        |pair: &[ShownLine]| placed.at(pair[0].address, Measure::Count) != placed.at(pair[1].address, Measure::Count);
    listing.graph.blocks.iter().any(|block| listing.lines[listing.lines_of(block)].windows(2).any(differ))
}

impl ReportedObject<'_> {
    /// For each file of measurements, how each of its kernels fits. The error says why the object cannot be read.
    pub fn fits(&self) -> Result<Vec<Vec<Fit>>, String> {
        self.with_checker(|checker| {
            let chosen = self.chosen(checker);
            Ok(self.measurements.iter().map(|file| file.fits(checker, &chosen)).collect())
        })
    }

    /// A graph for each function, in Graphviz's language. The error says why the object cannot be read.
    pub fn graphs(&self) -> Result<Contribution, String> {
        self.with_checker(|checker| {
            let (warnings, code) = (checker.summary.warnings.clone(), code_of(checker)?);
            let chosen = self.chosen(checker);
            let measured = Placed::all(self.measurements, checker, &chosen);
            let draw = |index: usize| {
                let mut text = String::new();
                let (function, decoded) = (&checker.program.functions[index], checker.decoded(index)?);
                code.count_names(function).map_err(|error| error.to_string())?;
                let listing = ShownFunction::of(&code, function, &decoded, ShownGraph::of(&decoded, &decoded.loops()));
                let name = format!("{}  {}", shown_name(function), self.name);
                dot::write(&mut text, name.trim_end(), &listing, measured.get(&index));
                Ok(Contribution { texts: vec![text], ..Contribution::default() })
            };
            self.gather(checker, chosen.iter().map(|&index| (index, None)).collect(), warnings, draw)
        })
    }

    /// Its part of a page of `code_size` bytes of code in all. The error says why the object cannot be read.
    pub fn page(&self, files: &SourceFiles, code_size: usize) -> Result<Contribution, String> {
        self.with_checker(|checker| self.describe(checker, files, code_size > PLAIN_CODE_SIZE))
    }

    fn with_checker<T>(&self, work: impl FnOnce(&Checker<'_>) -> Result<T, String>) -> Result<T, String> {
        let matches = |name: &[u8]| self.kernels.is_none_or(|pattern| pattern.matches(name));
        let options =
            Options { processor: self.read_as, kernels: Some(&matches), threads: self.threads, ..Options::default() };
        work(&Checker::new(self.bytes, &options)?)
    }

    /// Joins the parts of functions, which come with their indexes. `show` makes those that are missing, on all threads.
    fn gather(
        &self,
        checker: &Checker<'_>,
        mut parts: Vec<(usize, Option<Contribution>)>,
        warnings: Vec<String>,
        show: impl Fn(usize) -> Result<Contribution, String> + Sync,
    ) -> Result<Contribution, String> {
        let missing = parts.iter_mut().filter(|(_, part)| part.is_none());
        let jobs =
            missing.map(|(index, part)| ((*index, part), HEAP_PER_BYTE * checker.program.functions[*index].code.len()));
        let work = |(index, part): (usize, &mut Option<Contribution>)| show(index).map(|shown| *part = Some(shown));
        parallel::in_order_by_weight(jobs, self.threads, work, |result| result)?;
        let mut whole = Contribution { warnings, ..Contribution::default() };
        for part in parts.into_iter().filter_map(|(_, part)| part) {
            whole.texts.extend(part.texts);
            whole.entries.extend(part.entries);
            whole.warnings.extend(part.warnings);
        }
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
        let (chosen, functions) = (self.chosen(checker), &checker.program.functions);
        let key = |index: usize| format!("{}-{index}", self.number);
        let by_name: HashMap<String, usize> =
            chosen.iter().map(|&index| (Printable(functions[index].name).to_string(), index)).collect();
        let callee = |referent: &Referent| match referent {
            // A relocation's name may have an addend.
            Referent::Named(name) => by_name.get(name.split(['+', '@']).next()?).map(|&index| key(index)),
            Referent::Inside(_) => None,
        };
        let by_place: HashMap<_, _> = kernels.iter().map(|it| ((it.entry.section, it.entry.address), it)).collect();
        let measured = Placed::all(self.measurements, checker, &chosen);

        let packings = Spares::<Packing>::default();
        let show = |index: usize, decoded: &Decoded, context: &Context, findings: &[Finding], costs: &mut Costs| {
            let (function, placed) = (&functions[index], measured.get(&index));
            code.count_names(function).map_err(|error| error.to_string())?;
            let (loops, liveness, waits) = (decoded.loops(), context.liveness(decoded), context.waits(decoded));
            let listing = ShownFunction::of(&code, function, decoded, ShownGraph::of(decoded, &loops));
            let doubts = [
                (!liveness.is_complete, "is too intricate: its counts of live registers may be too low"),
                (!waits.is_complete, "is too intricate: its waits may wait for more than is listed"),
                (
                    placed.is_some_and(|placed| is_uneven(&listing, placed)),
                    "has a block whose instructions ran unequally often: the profile may be of an earlier version",
                ),
            ];
            let name = Printable(function.name);
            let warnings =
                Vec::from_iter(doubts.iter().filter(|it| it.0).map(|(_, doubt)| format!("`{name}` {doubt}")));
            let (section, (live, ever_live)) = (
                elf.section(function.section).filter(|_| !source_lines.is_empty()),
                registers::describe(&listing, decoded, &liveness, is_packed),
            );
            let mut place_of = section.map(|section| source_lines.follower(section));
            let data = object! {
                #[serde(flatten)] code: body::code(&listing, callee, is_packed),
                labels: body::labels(&listing, &code, function),
                loops: body::loops(&listing, decoded, &loops, &liveness, &waits, costs),
                registers: live,
                waits: body::waits(&listing, &waits),
                findings: body::findings(&listing, findings),
                measured: body::measured(&listing, placed),
                #[serde(flatten)] sources: body::sources(&listing, |address| place_of.as_mut()?(address), files),
            };
            let (mut text, mut packing) = (String::new(), packings.take(Packing::default));
            push_data(&mut text, &format!("body-{}", key(index)), &data, is_packed.then_some(&mut packing.value));
            packings.give_back(packing);

            let kernel = by_place.get(&(Some(function.section), function.address));
            let peak = peak(&liveness, function.isa.processor());
            let declared = Column::ALL.map(|column| {
                let stated = kernel.and_then(|kernel| Some((kernel, column.of(kernel, processor)?)));
                let value = match column {
                    Column::Size => Some(function.code.len() as u64),
                    Column::Wave => Some(function.isa.wave().lanes().into()),
                    Column::Vgprs => stated.map(|(it, stated)| credible(stated, it.allocated.vgprs, peak.unwrap_or(0))),
                    Column::Agprs => stated.map(|(_, stated)| {
                        let [allocated, used] =
                            [&liveness.available, &ever_live].map(|it| count_of(it, RegisterFile::Accumulator));
                        credible(stated, allocated, used)
                    }),
                    _ => stated.map(|it| it.1),
                };
                (column.name(), value)
            });
            let counted = [
                ("instructions", Some(listing.lines.len() as u64)),
                ("peak", peak),
                ("loops", Some(listing.graph.loops.len() as u64)),
                ("findings", Some(findings.len() as u64)),
                ("executed", placed.filter(|it| it.has_profile).map(|it| it.total(Measure::Count))),
                ("cycles", placed.filter(|it| it.has_trace).map(|it| it.total(Measure::Latency))),
            ];
            let entry = IndexEntry {
                key: key(index),
                name: shown_name(function),
                symbol: String::from_utf8_lossy(function.name).into(),
                target: identity.target.map(|target| target.to_string()),
                object: self.name.into(),
                is_kernel: function.entry.is_some(),
                limit: kernel.map(|kernel| kernel.occupancy(processor).limit.name()),
                figures: Members([&declared[..], &counted].concat()),
            };
            Ok::<_, String>(Contribution { texts: vec![text], entries: vec![entry], warnings })
        };

        // A function is shown while the checker has it decoded. The few that turn out to have findings come afterwards.
        let early = Mutex::new(HashMap::default());
        let look = |index: usize, decoded: &Decoded, context: &Context, costs: &mut Costs| {
            if let Some(Ok(part)) =
                chosen.binary_search(&index).is_ok().then(|| show(index, decoded, context, &[], costs))
            {
                early.lock().expect("nothing panics while it holds the lock").insert(index, part);
            }
        };
        let report = checker.report_with(Some(&Onlooker { look: &look, heap_per_byte: HEAP_PER_BYTE }))?;
        let mut early = early.into_inner().expect("nothing panics while it holds the lock");
        let (mut warnings, mut findings) =
            (Vec::from_iter(source_lines.problem.clone()), vec![Vec::new(); functions.len()]);
        for Located { finding, section, at, .. } in report.findings {
            match checker.program.function_at(section, at.address.wrapping_sub(at.offset)) {
                Some(index) => findings[index].push(finding),
                None => warnings.push(finding.message),
            }
        }
        let parts = chosen.iter().map(|&index| (index, early.remove(&index).filter(|_| findings[index].is_empty())));
        let show_late = |index| {
            let decoded = checker.decoded(index)?;
            show(index, &decoded, &checker.context(index, &decoded), &findings[index], &mut Costs::default())
        };
        self.gather(checker, parts.collect(), warnings, show_late)
    }
}
