//! Prints a plan.

mod code;
mod data;
mod frame;
mod marks;
mod recent;

use std::io;
use std::ops::Range;
use std::sync::Mutex;

use gfxasm_codeobj::notes_in;
use gfxasm_container::parallel;
use gfxasm_descriptor::kernel_code::KernelCode;
use gfxasm_descriptor::{Entry, Style};
use gfxasm_metadata::NoteOptions;
use gfxasm_syntax::Text;

use recent::Recent;

use crate::Report;
use crate::names::push_label;
use crate::plan::{Contents, Descriptor, Mark, Operand, Plan, Step, Unit};

/// About this many bytes of the file go to a thread at a time.
const BATCH_SIZE: u64 = 1 << 16;
/// A single thread passes its text on at this size, while it is still in the cache.
const FLUSH_SIZE: usize = 1 << 16;

/// Prints units. One thread writes through to the output, and each of several gathers a batch.
struct Writer<'p, 'a> {
    plan: &'p Plan<'a>,
    out: Text,
    sink: Option<&'p mut dyn io::Write>,
    failure: Option<io::Error>,
    scratch: Text,
    recent: Recent,
    /// The section of the unit in hand, and what is still to be written of its marks and operands.
    section: usize,
    marks: &'p [(u64, Mark)],
    operands: &'p [Operand],
    code_bytes: u64,
    spelled_bytes: u64,
}

impl Plan<'_> {
    /// Runs of steps that are worth a thread's while.
    fn batches(&self) -> Vec<Range<usize>> {
        let (mut batches, mut start, mut size) = (Vec::new(), 0, 0);
        for (index, step) in self.steps.iter().enumerate() {
            let range = &self.units[step.unit].range;
            size += (range.end - range.start).min(BATCH_SIZE);
            if size >= BATCH_SIZE || index + 1 == self.steps.len() {
                batches.push(start..index + 1);
                (start, size) = (index + 1, 0);
            }
        }
        batches
    }

    pub fn write(&self, out: &mut dyn io::Write) -> io::Result<Report> {
        let code_size = self.functions.iter().map(|(_, function)| function.code.len()).sum();
        let mut main = Writer::new(self, Some(out), Recent::for_code(code_size));
        main.opening();
        let batches = self.batches();
        if self.threads == 1 || batches.len() < 4 {
            main.steps(&self.steps);
        } else {
            // Opaque data is quicker to print than to hand over, so the thread that writes prints it too.
            let is_bulk = |batch: &Range<usize>| {
                self.steps[batch.clone()].iter().any(|step| data::is_bulk(self, &self.units[step.unit]))
            };
            let idle = Mutex::new(Vec::new());
            let work = |batch: Range<usize>| {
                let recent =
                    idle.lock().ok().and_then(|mut idle| idle.pop()).unwrap_or_else(|| Recent::for_code(code_size));
                let mut writer = Writer::new(self, None, recent);
                let (own, left) = if is_bulk(&batch) { (0..0, batch) } else { (batch, 0..0) };
                writer.steps(&self.steps[own]);
                if let Ok(mut idle) = idle.lock() {
                    idle.push(writer.recent);
                }
                (left, writer.out, writer.code_bytes, writer.spelled_bytes)
            };
            parallel::in_order(batches, self.threads, work, |(left, text, code_bytes, spelled_bytes)| {
                main.flush();
                main.send(text.as_bytes());
                main.steps(&self.steps[left]);
                main.code_bytes += code_bytes;
                main.spelled_bytes += spelled_bytes;
                main.failure.take().map_or(Ok(()), Err)
            })?;
        }
        main.closing();
        main.flush();
        let Writer { failure, code_bytes, spelled_bytes, .. } = main;
        failure.map_or(Ok(Report { warnings: self.warnings.clone(), code_bytes, spelled_bytes }), Err)
    }
}

impl<'p, 'a> Writer<'p, 'a> {
    fn new(plan: &'p Plan<'a>, sink: Option<&'p mut dyn io::Write>, recent: Recent) -> Self {
        let (out, scratch) = (Text::new(), Text::new());
        Writer {
            plan,
            out,
            sink,
            failure: None,
            scratch,
            recent,
            section: 0,
            marks: &[],
            operands: &[],
            code_bytes: 0,
            spelled_bytes: 0,
        }
    }

    fn send(&mut self, bytes: &[u8]) {
        match &mut self.sink {
            Some(sink) if self.failure.is_none() => self.failure = sink.write_all(bytes).err(),
            Some(_) => {}
            None => self.out.push(bytes),
        }
    }

    fn flush(&mut self) {
        if self.sink.is_some() {
            let mut text = std::mem::take(&mut self.out);
            self.send(text.as_bytes());
            text.clear();
            self.out = text;
        }
    }

    #[inline]
    fn flush_if_full(&mut self) {
        if self.out.len() >= FLUSH_SIZE && self.sink.is_some() {
            self.flush();
        }
    }

    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            if self.failure.is_some() {
                return;
            }
            let (plan, unit) = (self.plan, &self.plan.units[step.unit]);
            let additions = &plan.additions[unit.section];
            self.section = unit.section;
            self.marks = &additions.marks[unit.marks.clone()];
            self.operands =
                &additions.operands[additions.operands.partition_point(|operand| operand.offset < unit.range.start)..];
            self.unit_heading(step, unit);
            match &unit.contents {
                Contents::Function(function) => self.function(&plan.functions[*function].1, unit.range.start),
                Contents::Data => self.data(unit),
                Contents::Notes => self.notes(unit),
                Contents::Descriptor(descriptor) => self.descriptor(step, descriptor),
                Contents::KernelCode => self.kernel_code(unit),
            }
            self.marks_before(unit.range.end, u64::MAX);
            self.flush_if_full();
        }
    }

    fn bytes_of(&self, range: &Range<u64>) -> &'p [u8] {
        &self.plan.section(self.section).data[range.start as usize..range.end as usize]
    }

    fn descriptor(&mut self, step: &Step, descriptor: &Descriptor) {
        let (plan, range) = (self.plan, &self.plan.units[step.unit].range);
        self.marks_before(range.start, range.end);
        // The block takes the kernel's binding and visibility as they are at this point.
        if !step.follows_kernel {
            self.attributes(descriptor.kernel, false);
        }
        let (mut name, mut label, mut block) = (Text::new(), Text::new(), Vec::new());
        push_label(&mut name, &plan.file.labels.symbols[descriptor.kernel as usize]);
        let entry = match descriptor.entry {
            _ if plan.starts_at_kernel(step.unit) => Entry::Kernel,
            Some((section, offset)) => {
                plan.push_place(&mut label, section, offset);
                Entry::Label(label.as_bytes())
            }
            None => Entry::Offset,
        };
        let fields = gfxasm_descriptor::Descriptor::at(0, self.bytes_of(range)).expect("the plan has read it");
        let settings = plan.settings.as_ref().expect("the plan has read it");
        fields.write(&mut block, name.as_bytes(), entry, settings, Style::Source);
        self.out.push(block);
    }

    fn kernel_code(&mut self, unit: &Unit) {
        self.marks_before(unit.range.start, unit.range.end);
        let header = KernelCode::read(self.bytes_of(&unit.range)).expect("the plan has read it");
        let mut block = Vec::new();
        header.write(&mut block, self.plan.settings.as_ref().expect("the plan has read it").processor());
        self.out.push(block);
    }

    fn notes(&mut self, unit: &Unit) {
        let plan = self.plan;
        let kept: foldhash::HashSet<&[u8]> = plan.kernels.map(|_| plan.kept_functions().collect()).unwrap_or_default();
        let keeps = |name: &[u8]| kept.contains(name);
        let keeps = plan.kernels.map(|_| &keeps as &dyn Fn(&[u8]) -> bool);
        let (mut at, mut block) = (unit.range.start, Vec::new());
        for note in notes_in(self.bytes_of(&unit.range)) {
            let end = at + note.record.len() as u64;
            let options = NoteOptions { is_last: end == unit.range.end, keeps };
            block.clear();
            if plan
                .settings
                .as_ref()
                .is_some_and(|settings| gfxasm_metadata::write_note(&mut block, &note, settings, options))
            {
                self.flush();
                self.send(&block);
            } else {
                self.words(note.record, at);
            }
            at = end;
        }
        self.words(self.bytes_of(&(at..unit.range.end)), at);
    }
}
