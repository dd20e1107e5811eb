//! Runs every check on a code object or on bare code.

use std::sync::Mutex;

use gfxasm_codeobj::Printable;
use gfxasm_descriptor::Field;
use gfxasm_flow::{Decoded, Graph, InstructionPool, Program, TooLarge};
use gfxasm_inspect::Summary;
use gfxasm_isa::Isa;
use gfxasm_metadata::{Kernel, KernelHeader};
use gfxasm_parallel as parallel;
use gfxasm_target::{Processor, TargetId, Wave};

use crate::bounds::Costs;
use crate::findings::{Findings, Quota};
use crate::hazards::Catalogue;
use crate::limits::{NAME_BYTES_PER_FINDING, SHORT_CALLEE_BYTES};
use crate::report::EnclosingCode;
use crate::structure::{self, Surroundings};
use crate::usage::RegisterUsage;
use crate::waits::{self, Conditions};
use crate::workspace::Workspace;
use crate::{Baseline, Finding, Report, Rule, agreement, callees, hazards, loading, slips};

/// About this many bytes of code go to a thread at a time.
const BATCH_SIZE: usize = 1 << 15;
/// About how much memory a function's analysis takes for each byte of its code.
const HEAP_PER_BYTE: usize = 64;

type NameFilter<'a> = &'a (dyn Fn(&[u8]) -> bool + Sync);

#[derive(Clone, Default)]
pub struct Options<'a> {
    /// The rules to leave out.
    pub allowed: Vec<&'static Rule>,
    /// Whether to apply the advisory rules.
    pub advice: bool,
    /// Whether to apply the cautions.
    pub strict: bool,
    /// The findings to leave out as old, and the name of the file that is being checked.
    pub baseline: Option<(&'a Baseline, &'a str)>,
    /// Stands in for the file's own processor.
    pub processor: Option<Processor>,
    /// For code whose file states no wave size.
    pub wave: Option<Wave>,
    /// Chooses functions by their symbols. What they call is checked with them.
    pub kernels: Option<NameFilter<'a>>,
    /// Zero counts as one.
    pub threads: usize,
}

impl Options<'_> {
    fn no_findings(&self) -> Findings<'_> {
        Findings { allowed: &self.allowed, is_strict: self.strict, ..Findings::default() }
    }

    /// Leaves the findings that are wanted, once each and in order.
    fn sift(&self, findings: &mut Vec<Finding>) {
        findings.retain(|finding| self.no_findings().wants(finding.rule));
        findings.sort_by_key(|finding| (finding.address, finding.rule.name, finding.related));
        findings.dedup();
    }
}

/// `splice` puts into the function the callees that are followed, and those of up to so many bytes besides. If there
/// were any, it gives the graph as it was.
fn check_code<'a>(
    function: &mut Decoded,
    mut splice: impl FnMut(&mut Decoded, usize) -> Option<Graph>,
    kernel: Option<&Kernel>,
    conditions: Conditions,
    surroundings: &Surroundings,
    catalogue: &mut Catalogue,
    options: &'a Options,
) -> (Findings<'a>, RegisterUsage) {
    let mut findings = options.no_findings();
    let mut own = splice(function, 0);
    waits::check(function, conditions, &mut findings);
    own.as_ref().inspect(|own| callees::settle_findings(own, function, &mut findings.kept));
    let of_waits = std::mem::take(&mut findings.kept);
    // From gfx10 on the hardware counts wait states itself, and compilers take a call to end the other hazards.
    if !function.isa.processor().is_at_least(10, 0) {
        own.into_iter().for_each(|own| function.unsplice(own));
        own = splice(function, SHORT_CALLEE_BYTES);
    }
    hazards::check(function, kernel, catalogue, &mut findings);
    if let Some(own) = own {
        callees::settle_findings(&own, function, &mut findings.kept);
        function.unsplice(own);
    }
    findings.kept.splice(..0, of_waits);
    structure::check(function, surroundings, &mut findings);
    let usage = RegisterUsage::of(function);
    slips::check(function, kernel, &usage, &mut findings);
    (findings, usage)
}

fn checked_in(function: &Decoded) -> usize {
    function.order.iter().map(|&block| function.blocks[block].nodes.len()).sum()
}

fn unchecked_in(function: &Decoded) -> usize {
    structure::unreached(function).map(<[_]>::len).sum()
}

/// Checks a code object. The error says why it cannot be read or is too large.
pub fn check(bytes: &[u8], options: &Options) -> Result<Report, String> {
    let checker = Checker::new(bytes, options)?;
    checker.report().map(|report| checker.without_baseline(report))
}

/// Checks bare instruction bytes, which start at their first.
pub fn check_raw(code: &[u8], target: TargetId, options: &Options) -> Result<Report, TooLarge> {
    let isa = Isa::new(target.processor).with_wave(options.wave.unwrap_or(target.processor.default_wave()));
    let mut function = Decoded::of_code(isa, 0, code, false)?;
    function.xnack = target.xnack;
    let conditions = Conditions { wants_advice: options.advice, ..Conditions::usual(&function) };
    let surroundings = Surroundings { must_end: false, is_code: &|_| true };
    let mut catalogue = Catalogue::new(isa, &options.no_findings());
    let (Findings { kept: mut findings, quota, .. }, _) =
        check_code(&mut function, |_, _| None, None, conditions, &surroundings, &mut catalogue, options);
    findings.extend(quota.notice());
    options.sift(&mut findings);
    let home = EnclosingCode { name: &[], section: 0, address: 0, code, isa: function.isa };
    let findings = findings.into_iter().map(|finding| home.locate(finding)).collect();
    let (instructions, unchecked) = (checked_in(&function), unchecked_in(&function));
    let processor = Some(target.processor);
    let mut report = Report { findings, functions: 1, instructions, unchecked, in_baseline: 0, processor };
    options.baseline.inspect(|(baseline, file)| baseline.subtract(&mut report, file, std::iter::empty()));
    Ok(report)
}

/// A code object, cut into functions.
pub struct Checker<'a> {
    pub summary: Summary<'a>,
    pub program: Program<'a>,
    pub(crate) target: TargetId,
    isa: Isa,
    options: &'a Options<'a>,
    pub(crate) call_graph: std::sync::OnceLock<crate::context::CallGraph>,
}

/// More work on a function, while the checker has it decoded.
pub struct Onlooker<'a> {
    /// Gets the index of each function in whose own code nothing is found, on any thread and in any order.
    pub look: &'a (dyn Fn(usize, &Decoded, &crate::Context, &mut Costs) + Sync),
    /// About how much memory that takes for each byte of code.
    pub heap_per_byte: usize,
}

/// What is kept of a function once its graph is gone.
struct Checked {
    findings: Vec<Finding>,
    has_more_findings: bool,
    usage: RegisterUsage,
    /// The address of each call, and the function that it goes to.
    calls: Vec<(u64, usize)>,
    instructions: usize,
    unchecked: usize,
}

impl<'a> Checker<'a> {
    pub fn new(bytes: &'a [u8], options: &'a Options<'a>) -> Result<Checker<'a>, String> {
        let summary = Summary::read(bytes, options.processor).map_err(|error| error.to_string())?;
        let target = summary.identity.target.filter(|target| !target.processor.is_placeholder());
        let target = target.ok_or("the file names no processor that is known; --mcpu says which it is for")?;
        let isa = Isa::new(target.processor).with_wave(options.wave.unwrap_or(target.processor.default_wave()));
        let mut program = Program::of(&summary.elf, &summary.symbols, isa, options.threads.max(1));
        program.join_labelled(&summary.elf, &summary.symbols);
        Ok(Checker { summary, program, target, isa, options, call_graph: Default::default() })
    }

    /// Decodes one of the program's functions. The error names one that is too large.
    pub fn decoded(&self, index: usize) -> Result<Decoded, String> {
        self.decoded_with(index, InstructionPool::for_code(self.program.functions[index].code.len()))
    }

    fn decoded_with(&self, index: usize, pool: InstructionPool) -> Result<Decoded, String> {
        let piece = &self.program.functions[index];
        let mut function = Decoded::with_pool(piece, pool).map_err(|why| match piece.name {
            [] => format!("the code at {:#x} is too large: {why}", piece.address),
            name => format!("`{}` is too large: {why}", Printable(name)),
        })?;
        function.xnack = self.target.xnack;
        Ok(function)
    }

    pub(crate) fn kernel(&self, index: usize) -> Option<&Kernel<'a>> {
        self.summary.kernels.get(self.program.functions[index].entry?)
    }

    fn check_function(
        &self,
        index: usize,
        workspace: &mut Workspace,
        onlooker: Option<&Onlooker>,
    ) -> Result<Checked, String> {
        let mut decoded = self.decoded_with(index, std::mem::take(&mut workspace.pool))?;
        let function = &mut decoded;
        let (piece, kernel) = (&self.program.functions[index], self.kernel(index));
        let elf = &self.summary.elf;
        let is_code = |address| match elf.is_relocatable() {
            true => elf.section(piece.section).is_some_and(|section| address < section.data.len() as u64),
            false => elf.section_at(address).is_some_and(|section| section.is_code()),
        };
        let is_shader = kernel.is_some_and(|kernel| matches!(kernel.entry.header, KernelHeader::Registers(_)));
        let surroundings = Surroundings { must_end: !piece.name.is_empty() && !is_shader, is_code: &is_code };
        let mut conditions = Conditions { wants_advice: self.options.advice, ..Conditions::usual(function) };
        let is_split = |kernel| agreement::field_of(kernel, self.target.processor, Field::TgSplit) == 1;
        conditions.flat_reaches_lds &= !kernel.is_some_and(is_split);

        if let Some(figures) = kernel.filter(|_| !is_shader).map(Kernel::figures) {
            let most = figures.required_workgroup_size.or(figures.max_workgroup_size);
            conditions.has_several_waves = most.is_none_or(|most| most > function.isa.wave().lanes().into());
            conditions.has_scratch = figures.scratch_bytes != 0 || figures.has_dynamic_stack;
        }

        let calls = self.calls(index, function);
        let Workspace { catalogue, callees, .. } = workspace;
        let splice = |function: &mut Decoded, short| self.splice_callees(function, &calls, short, callees);
        let (Findings { kept: mut findings, quota, .. }, usage) =
            check_code(function, splice, kernel, conditions, &surroundings, catalogue, self.options);
        kernel.inspect(|kernel| agreement::check_code(kernel, function, &mut findings));
        let calls = calls.into_iter().map(|(node, callee)| (function.nodes[node].address, callee)).collect();
        let (instructions, unchecked) = (checked_in(function), unchecked_in(function));
        if let Some(onlooker) = onlooker.filter(|_| findings.is_empty()) {
            (onlooker.look)(index, function, &self.context_with(index, function, Some(&usage)), &mut workspace.costs);
        }
        workspace.put_back(decoded.into_pool());
        Ok(Checked { findings, has_more_findings: quota.is_exceeded, usage, calls, instructions, unchecked })
    }

    fn finish(&self, index: usize, usage: &RegisterUsage, findings: &mut Vec<Finding>) {
        if let Some(kernel) = self.kernel(index) {
            agreement::check_header(kernel, self.target.processor, !self.summary.identity.is_relocatable, findings);
            agreement::check_registers(kernel, self.target, usage, findings);
        }
        self.options.sift(findings);
    }

    fn is_chosen(&self, name: &[u8]) -> bool {
        self.options.kernels.is_none_or(|matches| matches(name))
    }

    /// Checks the chosen functions, then what they call, and so on.
    fn check_functions(&self, quota: &mut Quota, onlooker: Option<&Onlooker>) -> Result<Vec<Option<Checked>>, String> {
        let functions = &self.program.functions;
        let mut is_taken: Vec<bool> = functions.iter().map(|function| self.is_chosen(function.name)).collect();
        let mut round: Vec<usize> = (0..functions.len()).filter(|&index| is_taken[index]).collect();
        let mut checked: Vec<Option<Checked>> = functions.iter().map(|_| None).collect();
        let idle = Mutex::new(Vec::new());
        let idle = || idle.lock().expect("nothing panics while it holds the lock");
        let code_size = functions.iter().map(|function| function.code.len()).sum();
        let new_workspace = || Workspace::new(Catalogue::new(self.isa, &self.options.no_findings()), code_size);
        let heap_per_byte = onlooker.map_or(HEAP_PER_BYTE, |onlooker| onlooker.heap_per_byte);
        while !round.is_empty() {
            let (indexes, mut room) = (std::mem::take(&mut round), BATCH_SIZE);
            let batches = indexes.split_inclusive(move |&index| {
                room = room.checked_sub(functions[index].code.len() + 1).unwrap_or(BATCH_SIZE);
                room == BATCH_SIZE
            });
            let heap = |batch: &[usize]| batch.iter().map(|&index| heap_per_byte * functions[index].code.len()).sum();
            let work = |batch: &[usize]| -> Result<Vec<_>, String> {
                let taken = idle().pop();
                let mut workspace = taken.unwrap_or_else(new_workspace);
                let checked =
                    batch.iter().map(|&index| Ok((index, self.check_function(index, &mut workspace, onlooker)?)));
                checked.collect::<Result<_, String>>().inspect(|_| idle().push(workspace))
            };
            let jobs = batches.map(|batch| (batch, heap(batch)));
            parallel::in_order_by_weight(jobs, self.options.threads, work, |results| {
                for (index, mut result) in results? {
                    let callees = result.calls.iter().map(|call| call.1);
                    round.extend(callees.filter(|&callee| !std::mem::replace(&mut is_taken[callee], true)));
                    let weight = 1 + functions[index].name.len() / NAME_BYTES_PER_FINDING;
                    result.findings.retain(|finding| quota.admits(finding, weight));
                    result.findings.shrink_to_fit();
                    quota.is_exceeded |= result.has_more_findings;
                    checked[index] = Some(result);
                }
                Ok::<(), String>(())
            })?;
        }
        Ok(checked)
    }

    /// The registers that each chosen function names, with those of the functions that it calls.
    pub(crate) fn usages(&self) -> Result<Vec<RegisterUsage>, String> {
        let mut checked = self.check_functions(&mut Quota::default(), None)?;
        pass_usage_to_callers(&mut checked);
        Ok(checked.into_iter().map(|checked| checked.map(|it| it.usage).unwrap_or_default()).collect())
    }

    fn check_loading(&self, quota: &mut Quota, report: &mut Report) {
        loading::check(&self.summary, &mut |name, kernel, finding| {
            let mut findings = vec![finding];
            self.options.sift(&mut findings);
            findings.retain(|it| self.is_chosen(name) && quota.admits(it, 1 + name.len() / NAME_BYTES_PER_FINDING));
            let entry = kernel.map(|kernel| &kernel.entry);
            let (section, address, code) =
                entry.map_or((0, 0, &[][..]), |it| (it.section.unwrap_or(0), it.address, it.code));
            let home = EnclosingCode { name, section, address, code, isa: self.isa };
            report.findings.extend(findings.into_iter().map(|finding| home.locate(finding)));
        });
    }

    /// Takes the baseline's findings out of this code's report. It is the last step, as it was for the baseline.
    pub(crate) fn without_baseline(&self, mut report: Report) -> Report {
        let names = self.program.functions.iter().map(|function| function.name);
        self.options.baseline.inspect(|(baseline, file)| baseline.subtract(&mut report, file, names));
        report
    }

    /// All findings, whatever the baseline has. The error names a function that is too large.
    pub fn report(&self) -> Result<Report, String> {
        self.report_with(None)
    }

    /// The same, with an onlooker.
    pub fn report_with(&self, onlooker: Option<&Onlooker>) -> Result<Report, String> {
        let mut quota = Quota::default();
        let mut checked = self.check_functions(&mut quota, onlooker)?;
        pass_usage_to_callers(&mut checked);
        let mut report = Report { processor: Some(self.target.processor), ..Report::default() };
        let mut has_code = vec![false; self.summary.kernels.len()];
        for (index, (function, checked)) in self.program.functions.iter().zip(checked).enumerate() {
            function.entry.and_then(|entry| has_code.get_mut(entry)).into_iter().for_each(|has| *has = true);
            let Some(Checked { mut findings, usage, instructions, unchecked, .. }) = checked else { continue };
            self.finish(index, &usage, &mut findings);
            let gfxasm_flow::Function { name, section, address, code, isa, .. } = *function;
            let home = EnclosingCode { name, section, address, code, isa };
            report.findings.extend(findings.into_iter().map(|finding| home.locate(finding)));
            report.functions += 1;
            report.instructions += instructions;
            report.unchecked += unchecked;
        }
        for (kernel, _) in
            self.summary.kernels.iter().zip(has_code).filter(|it| !it.1 && self.is_chosen(it.0.entry.name))
        {
            let (entry, mut findings) = (&kernel.entry, Vec::new());
            agreement::check_header(
                kernel,
                self.target.processor,
                !self.summary.identity.is_relocatable,
                &mut findings,
            );
            self.options.sift(&mut findings);
            let section = entry.section.unwrap_or(0);
            let home =
                EnclosingCode { name: entry.name, section, address: entry.address, code: entry.code, isa: self.isa };
            report.findings.extend(findings.into_iter().map(|finding| home.locate(finding)));
        }
        self.check_loading(&mut quota, &mut report);
        let mut unread: Vec<Finding> =
            self.summary.warnings.iter().map(|why| Finding::new(&structure::NOT_CHECKED, 0, why.clone())).collect();
        unread.extend(quota.notice());
        self.options.sift(&mut unread);
        let nowhere = EnclosingCode { name: &[], section: 0, address: 0, code: &[], isa: self.isa };
        report.findings.extend(unread.into_iter().map(|finding| nowhere.locate(finding)));
        Ok(report)
    }
}

/// A function's usage can grow only as often as there are registers, so this is linear in the calls.
fn pass_usage_to_callers(checked: &mut [Option<Checked>]) {
    let mut callers = vec![Vec::new(); checked.len()];
    for (index, function) in checked.iter().enumerate() {
        function.iter().flat_map(|it| &it.calls).for_each(|&(address, callee)| callers[callee].push((index, address)));
    }
    let mut work: Vec<usize> = (0..checked.len()).collect();
    while let Some(callee) = work.pop() {
        let Some(usage) = checked[callee].as_ref().map(|callee| callee.usage) else { continue };
        for &(caller, address) in &callers[callee] {
            if checked[caller].as_mut().is_some_and(|caller| caller.usage.add_callee(&usage, address)) {
                work.push(caller);
            }
        }
    }
}
