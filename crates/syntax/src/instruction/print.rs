//! An instruction as text.

use std::ops::Range;

use gfxasm_isa::schema::{Kind, NAME_LIMIT, Name, Slot, flag};
use gfxasm_isa::{Instruction, Isa, Spelled, slot};

use super::{Conventions, ImageDim, Parsed};
use crate::{Line, Text};

/// Prints instructions, without indentation or line end.
#[derive(Clone, Debug)]
pub struct Printer {
    pub isa: Isa,
    /// Before gfx10, the kind of image whose address length is shown; otherwise the shortest.
    pub image_dim: Option<ImageDim>,
    /// The operand of the `s_set_vgpr_msb` in force.
    pub vgpr_msb: u8,
    /// For [`Printer::exact`] alone.
    pub conventions: Conventions,
}

/// Whose text is wanted. The three differ only where LLVM's own is ambiguous or inconsistent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// LLVM's disassembler.
    Listing,
    /// LLVM's assembler, printing what it has read.
    Echo,
    /// Text that reads back as the same bits.
    Exact,
}

/// An instruction that has no text: an operand stands for nothing.
pub(super) struct Unprintable;
pub(super) type Printed<T = ()> = Result<T, Unprintable>;

/// Enough for the name of any common register and its separator.
const NAME_ROOM: usize = 16;

pub(super) struct SlotWriter<'a, 'line> {
    pub line: Line<'line>,
    pub instruction: &'a Instruction,
    pub style: Style,
    pub vgpr_msb: u8,
    /// Where the branch target or the literal is, for a symbol to take its place.
    pub replaceable: &'a mut Range<usize>,
}

impl Printer {
    /// A branch's operand without a symbol, from the bits of its field.
    #[inline]
    pub(super) fn unnamed_label(line: &mut Line, steps: u32) {
        line.unsigned(steps.into());
    }

    pub fn new(isa: Isa) -> Printer {
        Printer { isa, image_dim: None, vgpr_msb: 0, conventions: Conventions::default() }
    }

    /// LLVM's text. `symbol` stands in place of the branch target or the literal. Prints nothing and returns
    /// `false` where LLVM's disassembler refuses these bits.
    pub fn llvm(&self, instruction: &Instruction, symbol: Option<&[u8]>, out: &mut Text) -> bool {
        self.print(instruction, Style::Listing, out).map(|place| replace(out, place, symbol)).is_ok()
    }

    /// What llvm-mc prints for a line that it has read. `symbol` is the text of the fixup's expression.
    pub fn echo(&self, parsed: &Parsed, symbol: Option<&[u8]>, out: &mut Text) {
        if let Ok(place) = self.print(&parsed.instruction, Style::Echo, out) {
            replace(out, place, symbol);
        }
    }

    /// Appends the text, and gives the place in `out` that a symbol could take.
    pub(super) fn print(&self, instruction: &Instruction, style: Style, out: &mut Text) -> Printed<Range<usize>> {
        let with_dim = self.image_dim.map(|dim| instruction.with_image_dim(dim.code()));
        let (start, instruction) = (out.len(), with_dim.as_ref().unwrap_or(instruction));
        out.line(|line| self.print_in(instruction, style, line)).map(|place| start + place.start..start + place.end)
    }

    #[inline(always)]
    fn print_in(&self, instruction: &Instruction, style: Style, line: &mut Line<'_>) -> Printed<Range<usize>> {
        let start = line.len();
        self.walk_slots(instruction, style, line).inspect_err(|_| line.truncate(start))
    }

    #[inline(always)]
    fn walk_slots(&self, instruction: &Instruction, style: Style, line: &mut Line<'_>) -> Printed<Range<usize>> {
        let (form, shape) = (instruction.form(), instruction.form().shape());
        let unusual = instruction.bits().head() ^ form.bits();
        if style == Style::Listing && unusual & shape.insisted != 0 {
            return Err(Unprintable);
        }
        let is_bare = self.vgpr_msb == 0 && instruction.bits().head() & shape.sign_bits == 0;
        let is_modified = shape.always_modified | (unusual & shape.modifier_bits != 0);
        let (operands, names) = (form.listed_operands(), instruction.isa().register_names());
        let (mnemonic, len) = form.name().padded::<NAME_LIMIT>();
        line.padded(mnemonic, len);
        // Each word is followed by a separator, and the last one's is taken back.
        let (mut end, mut replaceable) = (line.len(), 0..0);
        line.byte(b' ');
        for operand in operands {
            let name = names.of(operand, instruction.bits());
            if (1..=NAME_ROOM - 2).contains(&name.len()) && (is_bare || self.is_bare(instruction, slot(operand.slot))) {
                let (name_and_comma, len) = name.padded::<NAME_ROOM>();
                end = line.len() + len;
                line.padded(name_and_comma, len + 2);
            } else {
                let slot = slot(operand.slot);
                end = self.write(instruction, style, line, &mut replaceable, |writer| writer.in_turn(slot, end))?;
            }
        }
        line.truncate(end);
        if is_modified {
            self.write(instruction, style, line, &mut replaceable, |writer| writer.modifiers())?;
        }
        Ok(replaceable)
    }

    /// Whether an operand has neither a sign nor a bank to show.
    #[inline(always)]
    fn is_bare(&self, instruction: &Instruction, slot: &Slot) -> bool {
        let bits = instruction.bits();
        !(bits.bit(slot.neg) | bits.bit(slot.abs) | bits.bit(slot.sext) | (self.vgpr_msb != 0))
    }

    #[inline(always)]
    fn write<T>(
        &self,
        instruction: &Instruction,
        style: Style,
        line: &mut Line<'_>,
        replaceable: &mut Range<usize>,
        write: impl FnOnce(&mut SlotWriter<'_, '_>) -> T,
    ) -> T {
        line.lend(|line| {
            let mut writer = SlotWriter { line, instruction, style, vgpr_msb: self.vgpr_msb, replaceable };
            let result = write(&mut writer);
            (writer.line.len(), result)
        })
    }
}

#[inline(always)]
pub(super) fn replace(out: &mut Text, place: Range<usize>, symbol: Option<&[u8]>) {
    if let Some(symbol) = symbol.filter(|_| !place.is_empty()) {
        out.replace(place, symbol);
    }
}

impl SlotWriter<'_, '_> {
    /// Prints an operand and its separator. `end` is where the text before it ends; the new end is returned.
    #[inline(never)]
    fn in_turn(&mut self, slot: &Slot, end: usize) -> Printed<usize> {
        let separator = self.line.len() - end;
        if slot.has(flag::SPACED) || slot.kind == Kind::Partner {
            self.line.truncate(end);
            self.line.byte(b' ');
        }
        let start = self.line.len();
        self.operand(slot)?;
        let (end, separator) = match self.line.len() {
            len if len == start => (end, separator),
            len => (len, if slot.kind == Kind::Partner { 1 } else { 2 }),
        };
        self.line.truncate(end);
        self.line.padded(if separator == 1 { b"  " } else { b", " }, separator);
        Ok(end)
    }

    #[inline(never)]
    fn modifiers(&mut self) -> Printed {
        let instruction = self.instruction;
        for slot in instruction.form().modifiers() {
            let value = instruction.value_of(slot);
            if slot.has(flag::ALWAYS | flag::REQUIRED) || value != slot.default.into() && !slot.has(flag::EXTENSION) {
                self.line.byte(b' ');
                self.modifier(slot, value)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn name(&mut self, name: Name) {
        let (bytes, len) = name.padded::<NAME_LIMIT>();
        self.line.padded(bytes, len);
    }

    /// Prints something that a symbol can stand for.
    #[inline]
    pub fn replaceably(&mut self, write: impl FnOnce(&mut Self)) {
        let start = self.line.len();
        write(self);
        *self.replaceable = start..self.line.len();
    }

    /// Prints items with a separator between them.
    pub fn separated<T>(&mut self, separator: &str, items: impl IntoIterator<Item = T>, write: impl Fn(&mut Self, T)) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.line.text(separator);
            }
            write(self, item);
        }
    }
}
