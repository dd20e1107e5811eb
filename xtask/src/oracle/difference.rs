//! A case that the two tools answer differently, and what can be asked of it.

use gfxasm_isa::schema::{self, Constant, Slot, class};
use gfxasm_isa::{Instruction, Isa, Value, code};

use super::mc::{Answer, hex};
use super::words::{SPECIAL_NAMES, Words};

pub struct Difference {
    pub isa: Isa,
    /// Words in hexadecimal, or a line.
    pub case: String,
    /// Those of the case, or gfxasm's code for the line.
    pub words: Words,
    pub theirs: Answer,
    pub ours: Answer,
    /// Words that neither tool would write, and whose text in LLVM does not assemble.
    pub is_malformed: bool,
    /// Words of which LLVM's text, assembled again, gives other bits. gfxasm's text loses none that LLVM's keeps.
    pub is_misprinted: bool,
    /// For a line that LLVM assembles, what gfxasm reads in that code.
    pub meaning: Option<Answer>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    WeCrash,
    LlvmCrashes,
    Printed,
    OnlyLlvmDecodes,
    OnlyWeDecode,
    Encoded,
    OnlyLlvmAssembles,
    OnlyWeAssemble,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::WeCrash => "gfxasm crashes",
            Kind::LlvmCrashes => "LLVM crashes",
            Kind::Printed => "the words are printed differently",
            Kind::OnlyLlvmDecodes => "only LLVM decodes the words",
            Kind::OnlyWeDecode => "only gfxasm decodes the words",
            Kind::Encoded => "the line is encoded differently",
            Kind::OnlyLlvmAssembles => "only LLVM assembles the line",
            Kind::OnlyWeAssemble => "only gfxasm assembles the line",
        }
    }
}

impl Difference {
    pub fn of_line(isa: Isa, line: &str, theirs: Answer, ours: Answer) -> Difference {
        let (case, words) = (line.into(), ours.code().cloned().unwrap_or_default());
        Difference { isa, case, words, theirs, ours, is_malformed: false, is_misprinted: false, meaning: None }
    }

    pub fn of_words(isa: Isa, words: &Words, theirs: Answer, ours: Answer) -> Difference {
        Difference { words: words.clone(), ..Difference::of_line(isa, &hex(words), theirs, ours) }
    }

    pub fn kind(&self) -> Kind {
        match (&self.theirs, &self.ours) {
            (_, Answer::Crashed) => Kind::WeCrash,
            (Answer::Crashed, _) => Kind::LlvmCrashes,
            (Answer::Text(..), Answer::Text(..)) => Kind::Printed,
            (Answer::Text(..), _) => Kind::OnlyLlvmDecodes,
            (_, Answer::Text(..)) => Kind::OnlyWeDecode,
            (Answer::Code(_), Answer::Code(_)) => Kind::Encoded,
            (Answer::Code(_), _) => Kind::OnlyLlvmAssembles,
            _ => Kind::OnlyWeAssemble,
        }
    }

    pub fn text(&self) -> &str {
        self.theirs.text().or(self.ours.text()).unwrap_or(&self.case)
    }

    pub fn mnemonic(&self) -> &str {
        self.text().split_whitespace().next().unwrap_or_default()
    }

    /// Whether the line, or gfxasm's text for the words, has one of these parts.
    pub fn ours_has(&self, parts: &[&str]) -> bool {
        parts.iter().any(|part| self.ours.text().unwrap_or(&self.case).contains(part))
    }

    /// The special registers that the line names.
    pub fn specials(&self) -> impl Iterator<Item = &str> {
        let words = self.text().split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.filter(|word| SPECIAL_NAMES.binary_search(word).is_ok())
    }

    pub fn llvm_says(&self, words: &str) -> bool {
        matches!(&self.theirs, Answer::Refused(message) if message.contains(words))
    }

    pub fn we_say(&self, words: &str) -> bool {
        matches!(&self.ours, Answer::Refused(message) if message.contains(words))
    }

    /// Whether the two texts are the same after this change.
    pub fn texts_agree(&self, change: impl Fn(&str) -> String) -> bool {
        self.theirs.text().zip(self.ours.text()).is_some_and(|(theirs, ours)| change(theirs) == change(ours))
    }

    /// Whether the two texts differ only where gfxasm's has a word that passes the test.
    pub fn differs_in_words(&self, test: impl Fn(&str) -> bool) -> bool {
        let [theirs, ours] = [&self.theirs, &self.ours].map(|it| Vec::from_iter(it.text().unwrap_or("").split(' ')));
        theirs.len() == ours.len() && theirs.iter().zip(ours).all(|(theirs, ours)| *theirs == ours || test(ours))
    }

    /// Zeros follow the words, in case they call for more.
    fn decode(&self, words: &[u32]) -> Option<Instruction> {
        let bytes: Vec<u8> = words.iter().chain(&[0; 2]).flat_map(|word| word.to_le_bytes()).collect();
        self.isa.decode(&bytes).ok().filter(|_| !words.is_empty())
    }

    pub fn instruction(&self) -> Option<Instruction> {
        self.decode(&self.words)
    }

    pub fn their_instruction(&self) -> Option<Instruction> {
        self.decode(self.theirs.code()?)
    }

    /// Each register or constant, with its code.
    pub fn registers(instruction: &Instruction) -> impl Iterator<Item = (&'static Slot, u16)> {
        let slots = instruction.form().operands().filter(|slot| slot.kind == schema::Kind::Register);
        slots.map(|slot| (slot, instruction.code_of(slot)))
    }

    /// The fields of gfxasm's operands that pass a test of their slot and class.
    fn fields(&self, test: impl Fn(&Slot, u16) -> bool) -> u128 {
        let Some(ours) = self.instruction() else { return 0 };
        let chosen = Difference::registers(&ours).filter(|&(slot, code)| test(slot, self.isa.class_of(code)));
        chosen.fold(0, |fields, (slot, _)| fields | slot.field.mask())
    }

    pub fn has_operand(&self, test: impl Fn(&Slot, u16) -> bool) -> bool {
        self.fields(test) != 0
    }

    /// The bits in which the two codes differ, apart from their literals.
    fn changed_bits(&self) -> Option<u128> {
        let fixed = usize::from(self.instruction()?.form().shape().word_count);
        let pairs = self.words.get(..fixed)?.iter().zip(self.theirs.code()?.get(..fixed)?);
        Some(pairs.take(4).rev().fold(0, |bits, (ours, theirs)| bits << 32 | u128::from(ours ^ theirs)))
    }

    pub fn differs_in_operands(&self, test: impl Fn(&Slot, u16) -> bool) -> bool {
        self.changed_bits().is_some_and(|bits| bits != 0 && bits & !self.fields(test) == 0)
    }

    /// Whether only these operands differ, and gfxasm gives them a literal of the line's value and size.
    pub fn keeps_literal_of(&self, test: impl Fn(&Slot) -> bool) -> bool {
        let Some(literal) = self.instruction().and_then(|ours| ours.literal()) else { return false };
        let wrapper = if literal.size == 8 { "lit64" } else { "lit" };
        self.case.contains(&format!("{wrapper}({:#x})", literal.value))
            && self.differs_in_operands(|slot, kind| kind & (class::LITERAL | class::LITERAL64) != 0 && test(slot))
    }

    /// Whether gfxasm's code has these items of a modifier, and LLVM's, if it has any, is the same without them.
    pub fn drops(&self, name: &str, items: u32) -> bool {
        let Some(ours) = self.instruction() else { return false };
        let set = ours.modifier(name).unwrap_or(0);
        let is_the_rest = |theirs: Instruction| {
            theirs.modifier(name) == Some(set & !items)
                && self.changed_bits().map(u128::count_ones) == Some((set & items).count_ones())
        };
        set & items != 0 && (self.theirs.code().is_none() || self.their_instruction().is_some_and(is_the_rest))
    }

    /// Whether the two codes have the same operations and operands, with `neg` bits worked into constants.
    pub fn means_the_same(&self) -> bool {
        let meaning = |instruction: Instruction| {
            let values =
                instruction.operands().map(|operand| match (operand.value, instruction.bits().bit(operand.slot.neg)) {
                    (Value::Constant(bits), neg) if operand.slot.count == 1 => {
                        let sign = if operand.slot.constant == Constant::Bits32 { 31 } else { 15 };
                        (Value::Constant((bits as u32 ^ u32::from(neg) << sign).into()), false)
                    }
                    other => other,
                });
            // The short encoding does not name its lane mask.
            let named = values
                .zip(Difference::registers(&instruction))
                .filter(|(_, (slot, code))| slot.role != gfxasm_isa::OperandRole::LaneMask || *code != code::VCC);
            let form = instruction.form();
            (form.operation(), form.partner_operation(), Vec::from_iter(named.map(|(value, _)| value)))
        };
        self.instruction().zip(self.their_instruction()).is_some_and(|(ours, theirs)| meaning(ours) == meaning(theirs))
    }
}

/// Whether LLVM's text for `words` gives other ones, and gfxasm's no worse. `theirs` is None if it does not assemble.
pub fn is_misprinted(words: &[u32], theirs: Option<&[u32]>, ours: &[u32]) -> bool {
    match theirs {
        Some(theirs) if theirs.len() == words.len() && ours.len() == words.len() => {
            theirs != words && (0..words.len()).all(|at| (ours[at] ^ words[at]) & !(theirs[at] ^ words[at]) == 0)
        }
        _ => ours == words,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misprint_of_llvms_excuses_none_of_ours() {
        let excuses = |theirs: u32, ours: u32| is_misprinted(&[0b111], Some(&[theirs]), &[ours]);
        assert!(excuses(0b100, 0b111) && excuses(0b100, 0b110));
        assert!(!excuses(0b111, 0b110) && !excuses(0b110, 0b011));
        assert!(is_misprinted(&[1], None, &[1]) && !is_misprinted(&[1], None, &[2]));
    }
}
