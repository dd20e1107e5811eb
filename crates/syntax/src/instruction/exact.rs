//! Text that is known to give the same bits, because it has been read back.

use std::fmt::Write;

use gfxasm_isa::schema::{Bits, Constant};
use gfxasm_isa::{Instruction, Mnemonic, Spelled};

use super::note::{LineNote, fields};
use super::operands::widens;
use super::parse::{InstructionText, Modes, Parsed};
use super::print::{Style, replace};
use super::{Dialect, Printer};
use crate::expr::NoSymbols;
use crate::{Cursor, Text};

/// How often a line is read back: a note may first have to choose the encoding, then fill it, and is then checked.
const NOTE_TRIES: usize = 4;

impl Printer {
    /// Text that [`Dialect::Gfxasm`] assembles to the same bits, given the same conventions. It may end in a note,
    /// `;! ...`; a further `; comment` may follow that. Prints nothing and returns `false` where no text does.
    pub fn exact(&self, instruction: &Instruction, symbol: Option<&[u8]>, out: &mut Text) -> bool {
        let start = out.len();
        let Ok(place) = self.print(instruction, Style::Exact, out) else { return false };
        let text = &out.as_bytes()[start..];
        let is_exact = self.read_back(instruction, text, None).map(|again| again.same_bytes(instruction));
        if is_exact != Some(true) {
            let Some(note) = self.note_for(instruction, text) else {
                out.truncate(start);
                return false;
            };
            _ = write!(out, " {note}");
        }
        match symbol {
            Some(symbol)
                if is_short_of_its_operand(instruction) && !out.as_bytes()[..place.start].ends_with(b"lit(") =>
            {
                replace(out, place, Some(&[b"lit(", symbol, b")"].concat()));
            }
            _ => replace(out, place, symbol),
        }
        true
    }

    /// The bits that `llvm-mc -disassemble -show-encoding` shows: those of what it has understood, which has no
    /// filler, and each constant in the size that its text would get.
    pub fn llvm_encoding(&self, instruction: &Instruction) -> Instruction {
        let mut text = Text::new();
        let again = self
            .print(instruction, Style::Listing, &mut text)
            .ok()
            .and_then(|_| self.read_back(instruction, text.as_bytes(), None));
        let is_resized = |again: &Instruction| again.form() == instruction.form() && again.size() != instruction.size();
        again.filter(is_resized).unwrap_or_else(|| instruction.normalised())
    }

    #[inline(always)]
    fn read_back(&self, original: &Instruction, text: &[u8], note: Option<&LineNote>) -> Option<Instruction> {
        let name = original.form().name().bytes();
        let mut cursor = Cursor::new(text);
        cursor.advance(name.len());
        let statement =
            InstructionText { mnemonic: Mnemonic::find(name)?, cursor, conventions: &self.conventions, note };
        let modes = Modes::only(*original.isa(), Dialect::Gfxasm);
        let mut parsed = Parsed::of(*original);
        modes.read(&statement, &mut NoSymbols, None, &mut parsed).map(|_| parsed.instruction)
    }

    #[inline(never)]
    fn note_for(&self, instruction: &Instruction, text: &[u8]) -> Option<LineNote> {
        let mut note = LineNote::default();
        for broken in instruction.violations() {
            if !note.waives(broken.rule) {
                note.waived.push(broken.rule.into());
            }
        }
        let used = Bits::from_head(instruction.form().shape().used);
        for _ in 0..NOTE_TRIES {
            let again = self.read_back(instruction, text, Some(&note))?;
            if again.same_bytes(instruction) {
                return Some(note);
            }
            let format = instruction.form().layout().0;
            if again.form().layout().0 != format {
                note.format = Some(format.into());
                continue;
            }
            let same_form = again.form() == instruction.form();
            for (name, field) in fields(instruction) {
                let (wanted, fixed) = (instruction.bits().get(field), used.get(field));
                let differs = wanted != again.bits().get(field) && note.fields.iter().all(|(known, _)| known != name);
                // The text was read as another form, so the note names only the fields that tell the two apart.
                if differs && (same_form || field.width == 1 && fixed == 1) {
                    note.fields.push((name.into(), if fixed == field.max() { wanted } else { wanted & !fixed }));
                }
            }
        }
        None
    }
}

/// Whether the literal has 32 bits where a symbol would be given 64.
fn is_short_of_its_operand(instruction: &Instruction) -> bool {
    let widens = |slot: &gfxasm_isa::schema::Slot| {
        slot.constant == Constant::Int64
            && widens(instruction, slot)
            && instruction.code_of(slot) == gfxasm_isa::code::LITERAL
    };
    instruction.form().operands().any(widens)
}
