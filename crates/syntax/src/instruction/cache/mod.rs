//! The one cache of lines, for listings and for exact text.
//!
//! Code has few patterns: instructions that are equal but for the numbers of their registers. A pattern is kept as
//! text with holes, and the names that fill them are kept apart. The cache writes nothing of its own:
//!
//! - A pattern is the printer's line for a probe, which has another small number in each hole. It is kept only if it
//!   also gives the printer's line for the instruction in hand, whose numbers all differ from the probe's.
//! - A name is kept only once the printer has shown it in a hole of the same size and alignment.
//! - Only forms whose numbers are free have holes, and only if all forms of their mnemonic are so. Then no rule and no
//!   choice of form depends on which names come together.
//!
//! So in exact text each pattern and each name has been read back. A line that has no pattern is kept whole.

mod branches;
mod guesses;
mod keys;
mod learn;
mod patterns;

use std::ops::Range;

use gfxasm_isa::schema::Kind;
use gfxasm_isa::{Form, Instruction, Isa};

use self::branches::Branches;
pub use self::branches::OpenBranch;
use self::guesses::Guesses;
use self::keys::{Head, Key, Mode, NumberBits, head_in, head_of};
use self::patterns::{Filler, LONGEST, Pattern, Patterns, ROOM};
use super::Printer;
use crate::Text;

/// About the most text that is appended at a time.
const RUN: usize = 16 << 10;

/// The room for what ends a line.
pub type LineEnd = [u8; 128];

/// An instruction whose text has been written.
#[derive(Clone, Copy)]
pub struct Written<'c> {
    /// Its offset in the code.
    pub start: usize,
    pub size: usize,
    /// Its bytes, and whatever follows them.
    pub head: &'c [u8; 16],
    /// The length of its text.
    pub width: usize,
}

/// Where a part of some code starts.
#[inline(always)]
fn offset_in(code: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr().wrapping_sub(code.as_ptr().addr())
}

fn zeroed<T: Copy + Default, const N: usize>() -> Box<[T; N]> {
    vec![T::default(); N].into_boxed_slice().try_into().ok().expect("it has this length")
}

/// A printer of lines, from their tab up to their line end, that remembers what it has printed.
pub struct LineCache {
    printer: Printer,
    is_exact: bool,
    /// By shape: none until it has occurred, and then what [`NumberBits::of`] gives.
    numbers: Vec<Option<Option<NumberBits>>>,
    guesses: Guesses,
    patterns: Patterns,
    branches: Branches,
    scratch: Text,
}

impl LineCache {
    /// What a line has in place of a symbol, which the caller then puts there.
    pub const GAP: u8 = 0;

    /// For the lines of [`Printer::llvm`].
    pub fn listing(printer: Printer) -> LineCache {
        LineCache {
            is_exact: false,
            numbers: Vec::new(),
            guesses: Guesses::new(),
            patterns: Patterns::new(),
            branches: Branches::new(),
            scratch: Text::new(),
            printer,
        }
    }

    /// For the lines of [`Printer::exact`].
    pub fn exact(printer: Printer) -> LineCache {
        LineCache { is_exact: true, ..LineCache::listing(printer) }
    }

    pub fn printer(&self) -> &Printer {
        &self.printer
    }

    /// `isa` may differ from the first only in its wave size.
    pub fn set_mode(&mut self, isa: Isa, vgpr_msb: u8) {
        (self.printer.isa, self.printer.vgpr_msb) = (isa, vgpr_msb);
    }

    /// Appends the lines of the instructions that start at `offsets` of some code, and moves their start past them.
    /// `finish` ends each line, and gives the length of what it adds.
    ///
    /// It stops before two words of zeros, and before whatever it does not know at a glance, which is for
    /// [`LineCache::append`].
    #[inline(always)]
    pub fn append_known(
        &mut self,
        code: &[u8],
        offsets: &mut Range<usize>,
        out: &mut Text,
        finish: impl Fn(Written, &mut LineEnd) -> usize,
    ) {
        let (filler, mode) = (self.patterns.filler(), Mode::of(&self.printer, false));
        let end = code.len().min(offsets.end.saturating_add(size_of::<Head>() - 1));
        let Some(mut rest) = code.get(offsets.start..end) else { return };
        let room: &mut [u8; RUN + ROOM] = out.spare(RUN + ROOM).first_chunk_mut().expect("it has this size");
        let mut filled = 0;
        let mut write = std::convert::identity(
            #[inline(always)]
            |(pattern, head): (&Pattern, &[u8; 16])| {
                let line = room.get_mut(filled..)?.first_chunk_mut()?;
                let width = filler.fill(pattern, head_in(head)[0], line)?;
                let written = Written { start: offset_in(code, head), size: pattern.size.into(), head, width };
                filled += width + finish(written, line[width..].first_chunk_mut().expect("there is room for it"));
                Some(())
            },
        );
        // Each instruction is looked up before the line of the one before it is written, which hides the wait.
        let Some(mut known) = self.glance(filler, &mut rest, mode) else { return };
        let is_written = loop {
            let Some(next) = self.glance(filler, &mut rest, mode) else { break write(known) };
            if write(known).is_none() {
                break None;
            }
            known = next;
        };
        offsets.start = offset_in(code, is_written.map_or(known.1, |()| rest));
        out.commit(filled);
    }

    /// Takes the instruction at the start of `code` if the guess at its pattern is right, and gives that and its head.
    #[inline(always)]
    fn glance<'p>(&self, filler: Filler<'p>, code: &mut &'p [u8], mode: Mode) -> Option<(&'p Pattern, &'p [u8; 16])> {
        let bytes = code.first_chunk()?;
        let head = Some(head_in(bytes)).filter(|head| head[0] != 0)?;
        let (index, mut size) = self.guesses.for_head(head);
        let pattern = filler.get(index).filter(|pattern| pattern.key.matches(head, mode))?;
        if size != pattern.size.into() {
            // Hidden from the compiler, which would otherwise have every step wait for the pattern.
            std::hint::cold_path();
            size = std::hint::black_box(usize::from(pattern.size)) & 12;
        }
        *code = &code[size..];
        Some((pattern, bytes))
    }

    /// If the code starts with a branch whose like [`LineCache::append`] has had with a symbol, appends its line up to
    /// the label.
    #[inline]
    pub fn open_branch(&self, code: &[u8], out: &mut Text) -> Option<OpenBranch> {
        self.branches.open(code, Mode::of(&self.printer, true), out)
    }

    /// Appends the line for an instruction, or nothing if the printer has none. With `has_symbol`, it has a
    /// [`LineCache::GAP`] for the branch target or the literal.
    #[inline(never)]
    pub fn append(&mut self, instruction: &Instruction, has_symbol: bool, out: &mut Text) -> bool {
        if instruction.size() > Key::SIZE {
            return self.print(instruction, has_symbol, out);
        }
        let (head, numbers) = (head_of(instruction), self.number_bits(instruction.form()).unwrap_or_default());
        let (holes, mode) = (numbers.holes_in(head[0]), Mode::of(&self.printer, has_symbol));
        // A label takes the place of the distance, so all distances have one line.
        let label = has_symbol.then(|| instruction.form().operands().find(|slot| slot.kind == Kind::Branch)).flatten();
        let distance = label.map_or(0, |slot| slot.field.mask() as u64);
        let [key, whole] = [holes | distance, distance].map(|holes| Key::new(instruction, holes, mode));
        let start = out.len();
        let mut recall =
            |key| self.patterns.find(key).filter(|&it| self.patterns.append(self.patterns.get(it), head[0], out));
        let mut index = recall(&key).or_else(|| (holes != 0).then(|| recall(&whole))?);
        if index.is_none() {
            if !self.print(instruction, has_symbol, out) {
                return false;
            }
            let line = &out.as_bytes()[start..];
            if line.len() <= LONGEST && instruction.keeps_form_without(distance.into()) {
                self.patterns.make_room();
                let has_holes = holes != 0 && instruction.keeps_form_without(holes.into());
                let learnt = has_holes.then(|| self.learn(key, instruction, has_symbol, line)).flatten();
                index = Some(learnt.unwrap_or_else(|| self.patterns.keep_whole(whole, instruction, line)));
            }
        }
        if let Some(index) = index.filter(|_| !has_symbol) {
            self.guesses.learn(head, instruction.size(), numbers, index);
        } else if let (Some(_), [opening @ .., LineCache::GAP]) = (index.and(label), &out.as_bytes()[start..]) {
            self.branches.learn(instruction, mode, opening);
        }
        true
    }

    fn print(&self, instruction: &Instruction, has_symbol: bool, out: &mut Text) -> bool {
        let (start, symbol) = (out.len(), has_symbol.then_some(&[LineCache::GAP][..]));
        out.push(b"\t");
        let print = if self.is_exact { Printer::exact } else { Printer::llvm };
        let is_printed = print(&self.printer, instruction, symbol, out);
        if !is_printed {
            out.truncate(start);
        }
        is_printed
    }

    #[inline]
    fn number_bits(&mut self, form: Form) -> Option<NumberBits> {
        let (shape, is_exact) = (form.shape_number(), self.is_exact);
        if self.numbers.len() <= shape {
            self.numbers.resize(shape + 1, None);
        }
        *self.numbers[shape].get_or_insert_with(|| NumberBits::of(form, is_exact))
    }
}
