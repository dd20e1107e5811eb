//! An instruction as text.

use std::ops::Range;

use gfxasm_isa::schema::{Kind, NAME_LIMIT, Name, flag};
use gfxasm_isa::{Instruction, Isa, Spelled};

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
pub(super) type Printed = Result<(), Unprintable>;

pub(super) struct Writer<'a, 'line> {
    pub line: &'a mut Line<'line>,
    pub instruction: &'a Instruction,
    pub style: Style,
    pub vgpr_msb: u8,
    /// Where the branch target or the literal is, for a symbol to take its place.
    pub replaceable: Range<usize>,
}

impl Printer {
    pub fn new(isa: Isa) -> Printer {
        Printer { isa, image_dim: None, vgpr_msb: 0, conventions: Conventions::default() }
    }

    /// LLVM's text. `symbol` stands in place of the branch target or the literal. Prints nothing and returns
    /// `false` where LLVM's disassembler refuses these bits.
    #[inline(always)]
    pub fn llvm(&self, instruction: &Instruction, symbol: Option<&[u8]>, out: &mut Text) -> bool {
        let form = instruction.form();
        if (instruction.bits().head() ^ form.bits()) & form.shape().insisted != 0 {
            return false;
        }
        self.print(instruction, Style::Listing, out).map(|place| replace(out, place, symbol)).is_ok()
    }

    /// What llvm-mc prints for a line that it has read. `symbol` is the text of the fixup's expression.
    pub fn echo(&self, parsed: &Parsed, symbol: Option<&[u8]>, out: &mut Text) {
        if let Ok(place) = self.print(&parsed.instruction, Style::Echo, out) {
            replace(out, place, symbol);
        }
    }

    /// Appends the text, and gives the place in `out` that a symbol could take.
    #[inline(always)]
    pub(super) fn print(
        &self,
        instruction: &Instruction,
        style: Style,
        out: &mut Text,
    ) -> Result<Range<usize>, Unprintable> {
        let with_dim;
        let instruction = match self.image_dim {
            Some(dim) => {
                with_dim = instruction.with_image_dim(dim.code());
                &with_dim
            }
            None => instruction,
        };
        let start = out.len();
        out.line(|line| {
            let mut writer = Writer { line, instruction, style, vgpr_msb: self.vgpr_msb, replaceable: 0..0 };
            let printed = writer.instruction();
            if printed.is_err() {
                writer.line.truncate(0);
            }
            printed.map(|()| start + writer.replaceable.start..start + writer.replaceable.end)
        })
    }
}

#[inline(always)]
pub(super) fn replace(out: &mut Text, place: Range<usize>, symbol: Option<&[u8]>) {
    if let Some(symbol) = symbol.filter(|_| !place.is_empty()) {
        out.replace(place, symbol);
    }
}

impl Writer<'_, '_> {
    #[inline(always)]
    fn instruction(&mut self) -> Printed {
        let instruction = self.instruction;
        let (form, shape) = (instruction.form(), instruction.form().shape());
        let (name, len) = form.name().padded::<NAME_LIMIT>();
        self.line.padded(name, len);
        let is_bare = self.vgpr_msb == 0 && instruction.bits().head() & shape.sign_bits == 0;
        let mut separator = (b"  ", 1);
        for slot in form.operands() {
            if slot.has(flag::PLAIN) & is_bare {
                let (name, len) = instruction.isa().register_name(instruction.code_of(slot), slot.count).padded::<32>();
                if len != 0 {
                    self.line.padded_pair(separator, (name, len));
                    separator = (b", ", 2);
                    continue;
                }
            }
            let before = self.line.len();
            let spaced = slot.has(flag::SPACED) || slot.kind == Kind::Partner;
            self.line.padded(if spaced { b"  " } else { separator.0 }, if spaced { 1 } else { separator.1 });
            let start = self.line.len();
            self.operand(slot)?;
            if self.line.len() == start {
                self.line.truncate(before);
            } else {
                separator = if slot.kind == Kind::Partner { (b"  ", 1) } else { (b", ", 2) };
            }
        }
        if shape.always_modified || (instruction.bits().head() ^ form.bits()) & shape.modifier_bits != 0 {
            for slot in form.modifiers() {
                let value = instruction.value_of(slot);
                if slot.has(flag::ALWAYS | flag::REQUIRED) || value != slot.default.into() && !slot.has(flag::EXTENSION)
                {
                    self.line.byte(b' ');
                    self.modifier(slot, value)?;
                }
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
        self.replaceable = start..self.line.len();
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
