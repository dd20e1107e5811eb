//! Prints a plan.

mod code;
mod data;
mod frame;
mod marks;
mod pieces;
mod remarks;

use std::io;
use std::ops::Range;

use gfxasm_descriptor::kernel_code::KernelCode;
use gfxasm_descriptor::{BlockStyle, EntryPoint};
use gfxasm_parallel::{self as parallel, Spares};
use gfxasm_syntax::{LineCache, Text};

use pieces::SourcePiece;
pub use remarks::{Annotator, Remark};

use crate::names::push_label;
use crate::notes::{EarlyNotes, Keeps, Notes};
use crate::plan::{Contents, DescriptorUnit, Mark, Plan, SourceUnit, Substitute, UnitStep};
use crate::stream::Stream;
use crate::{Error, SourceReport};

/// Fewer pieces than this are not worth a second thread.
const THREADED_PIECES: usize = 6;

/// Prints pieces. That of the calling thread writes through to the output, and the others gather their text.
struct SourceWriter<'p, 'a> {
    plan: &'p Plan<'a>,
    /// Notes that another thread may have printed.
    notes: Option<&'p EarlyNotes<'a>>,
    stream: Stream<'p>,
    scratch: Text,
    /// None until there is code to print.
    lines: Option<LineCache>,
    /// The section of the unit in hand, and what is still to be written of its marks and operands.
    section: usize,
    marks: &'p [(u64, Mark)],
    operands: &'p [Substitute],
    code_bytes: u64,
    unspelled_bytes: u64,
}

impl<'a> Plan<'a> {
    pub fn write(
        self,
        notes: Option<&EarlyNotes<'a>>,
        threads: usize,
        out: &mut dyn io::Write,
    ) -> Result<SourceReport, Error> {
        let pieces = self.pieces();
        let threads = if pieces.len() < THREADED_PIECES || self.annotator.is_some() { 1 } else { threads.max(1) };
        let mut main = SourceWriter::new(&self, notes, None, Stream::new(Text::new(), Some(out)));
        main.opening();
        let (texts, caches) = (Spares::default(), Spares::default());
        let gather = |piece: SourcePiece| {
            if threads == 1 || matches!(piece, SourcePiece::Streamed(_)) {
                return Err(piece);
            }
            let (mut text, mut lines) = (texts.take(Text::new), caches.take(|| None));
            let stream = Stream::new(std::mem::take(&mut text.value), None);
            let mut writer = SourceWriter::new(&self, notes, lines.value.take(), stream);
            writer.piece(piece);
            (text.value, lines.value) = (writer.stream.text, writer.lines);
            caches.give_back(lines);
            Ok((text, writer.code_bytes, writer.unspelled_bytes))
        };
        parallel::in_order(pieces, threads, gather, |gathered| {
            match gathered {
                Ok((mut text, code_bytes, unspelled_bytes)) => {
                    main.stream.append(text.value.as_bytes());
                    main.code_bytes += code_bytes;
                    main.unspelled_bytes += unspelled_bytes;
                    text.value.clear();
                    texts.give_back(text);
                }
                Err(piece) => main.piece(piece),
            }
            main.stream.status()
        })?;
        let SourceWriter { stream, code_bytes, unspelled_bytes, .. } = main;
        stream.finish()?;
        let is_unusual = self.is_unusual() || unspelled_bytes != 0;
        Ok(SourceReport {
            is_unusual,
            warnings: self.warnings,
            code_bytes,
            spelled_bytes: code_bytes - unspelled_bytes,
        })
    }
}

impl<'p, 'a> SourceWriter<'p, 'a> {
    fn new(
        plan: &'p Plan<'a>,
        notes: Option<&'p EarlyNotes<'a>>,
        lines: Option<LineCache>,
        stream: Stream<'p>,
    ) -> Self {
        SourceWriter {
            plan,
            notes,
            stream,
            scratch: Text::new(),
            lines,
            section: 0,
            marks: &[],
            operands: &[],
            code_bytes: 0,
            unspelled_bytes: 0,
        }
    }

    fn piece(&mut self, piece: SourcePiece) {
        match piece {
            SourcePiece::Steps(steps) => steps.for_each(|step| self.step(step, None)),
            SourcePiece::Part(step, part) => self.step(step, Some(part)),
            SourcePiece::Streamed(step) => self.step(step, None),
            SourcePiece::Closing => self.closing(),
            SourcePiece::Origins(indexes) => self.origins(indexes),
        }
    }

    /// Prints a step's unit, or the `part` of it with these offsets.
    fn step(&mut self, step: usize, part: Option<Range<u64>>) {
        let (plan, step) = (self.plan, &self.plan.steps[step]);
        let unit = &plan.units[step.unit];
        let part = part.unwrap_or(unit.range.clone());
        self.section = unit.section;
        self.marks = &plan.additions[unit.section].marks[unit.marks.clone()];
        self.operands = plan.operands_from(unit.section, part.start);
        if part.start == unit.range.start {
            self.unit_heading(step, unit);
        } else {
            self.marks = &self.marks[self.marks.partition_point(|mark| mark.0 < part.start)..];
        }
        match &unit.contents {
            Contents::Function(function) => self.entries(&plan.functions[*function].1, unit.range.start, part.clone()),
            Contents::Data if part != unit.range => self.base64(self.bytes_of(&part)),
            Contents::Data => self.data(unit),
            Contents::Notes => self.notes(unit),
            Contents::Descriptor(descriptor) => self.descriptor(step, descriptor),
            Contents::KernelCode => self.kernel_code(unit),
        }
        if part.end == unit.range.end {
            self.marks_before(unit.range.end, u64::MAX);
        }
        self.stream.drain();
    }

    /// Takes the next operand if it is for this offset.
    fn operand_at(&mut self, offset: u64) -> Option<&'p Substitute> {
        let (operand, rest) = self.operands.split_first().filter(|(operand, _)| operand.offset == offset)?;
        self.operands = rest;
        Some(operand)
    }

    fn bytes_of(&self, range: &Range<u64>) -> &'p [u8] {
        &self.plan.section(self.section).data[range.start as usize..range.end as usize]
    }

    fn descriptor(&mut self, step: &UnitStep, descriptor: &DescriptorUnit) {
        let (plan, range) = (self.plan, &self.plan.units[step.unit].range);
        self.marks_before(range.start, range.end);
        // The block takes the kernel's binding and visibility as they are at this point.
        if !step.follows_kernel {
            self.attributes(descriptor.kernel, false);
        }
        let (mut name, mut label, mut block) = (Text::new(), Text::new(), Vec::new());
        push_label(&mut name, &plan.file.labels.symbols[descriptor.kernel as usize]);
        let entry = match descriptor.entry {
            _ if plan.starts_at_kernel(step.unit) => EntryPoint::Kernel,
            Some((section, offset)) => {
                plan.push_place(&mut label, section, offset);
                EntryPoint::Label(label.as_bytes())
            }
            None => EntryPoint::Offset,
        };
        let fields = gfxasm_descriptor::Descriptor::at(0, self.bytes_of(range)).expect("the plan has read it");
        let settings = plan.settings.as_ref().expect("the plan has read it");
        fields.write(&mut block, name.as_bytes(), entry, settings, BlockStyle::Source);
        self.stream.text.push(block);
    }

    fn kernel_code(&mut self, unit: &SourceUnit) {
        self.marks_before(unit.range.start, unit.range.end);
        let header = KernelCode::read(self.bytes_of(&unit.range)).expect("the plan has read it");
        let mut block = Vec::new();
        header.write(&mut block, self.plan.settings.as_ref().expect("the plan has read it").processor());
        self.stream.text.push(block);
    }

    fn notes(&mut self, unit: &SourceUnit) {
        let (plan, bytes) = (self.plan, self.bytes_of(&unit.range));
        let fresh;
        let notes = match self.notes.filter(|notes| std::ptr::eq(notes.bytes, bytes)) {
            Some(notes) => notes.printed(),
            None => {
                let kept: Option<foldhash::HashSet<&[u8]>> = plan.kernels.map(|_| plan.kept_functions().collect());
                let keeps = kept.as_ref().map(|kept| |name: &[u8]| kept.contains(name));
                fresh = Notes::of(bytes, plan.settings.as_ref(), keeps.as_ref().map(|keeps| keeps as Keeps));
                &fresh
            }
        };
        let mut at = unit.range.start;
        for (note, directive) in &notes.all {
            match directive {
                Some(text) => self.stream.append(text),
                None => self.words(note.record, at),
            }
            at += note.record.len() as u64;
        }
        self.words(self.bytes_of(&(at..unit.range.end)), at);
    }
}
