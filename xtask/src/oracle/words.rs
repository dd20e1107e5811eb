//! Instruction words to ask both tools about.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::LazyLock;

use fastrand::Rng;
use gfxasm_isa::schema::{Bits, Field, HINTS, Kind, Slot, class};
use gfxasm_isa::{Builder, Form, Isa, Mnemonic, Spelled, code};
use gfxasm_syntax::{Printer, Text};
use gfxasm_target::Processor;

pub type Words = Vec<u32>;

/// Every value of so many leading bits is tried, in search of formats that the description lacks.
const LEADING_BITS: u32 = 11;

pub struct Generator {
    pub isa: Isa,
    pub random: Rng,
}

fn forms(isa: Isa) -> Vec<Form> {
    let mut seen = HashSet::new();
    let all = Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic));
    all.filter(|form| seen.insert((form.name(), form.bits(), form.shape_number()))).collect()
}

impl Generator {
    /// `count` instances of each form, of each opcode that the description lacks, and of each start of a word.
    pub fn words(&mut self, count: usize) -> BTreeSet<Words> {
        let (mut found, mut formats) = (Vec::new(), BTreeMap::<_, Vec<Form>>::new());
        for form in forms(self.isa) {
            found.extend((0..count).map(|_| self.instance(form)));
            formats.entry(form.shape().layout).or_default().push(form);
        }
        for forms in formats.values() {
            self.sweep(forms, count, &mut found);
        }
        for leading in 0..1 << LEADING_BITS {
            for _ in 0..count.div_ceil(4) {
                let rest = self.sparse() & !(u128::from(u32::MAX >> (32 - LEADING_BITS)) << (32 - LEADING_BITS));
                found.push(Bits::from_head(leading << (32 - LEADING_BITS) | rest));
            }
        }
        found.iter().map(|bits| self.cut(bits)).collect()
    }

    /// Each special register and each kind of constant, in each operand that is not only for vector registers.
    pub fn each_operand(&mut self) -> Vec<Words> {
        let (first_float, inverse_tau) = (code::FIRST_FLOAT, code::FIRST_FLOAT + 8);
        let constants = [code::ZERO + 1, code::MINUS_ONE, first_float, inverse_tau, code::LITERAL64, code::LITERAL];
        let specials = self.isa.specials().iter().map(|special| u16::from(special.code));
        let codes: BTreeSet<u16> = specials.chain(constants).chain([self.isa.ttmps().start]).collect();
        let mut found = Vec::new();
        for form in forms(self.isa) {
            let takes_scalars = |slot: &&Slot| slot.accepts & !(class::VECTOR | class::ACCUMULATOR) != 0;
            for slot in form.operands().filter(|slot| slot.kind == Kind::Register).filter(takes_scalars) {
                // LLVM crashes on many a literal where there is no room for one.
                for &code in codes.iter().filter(|&&code| code != code::LITERAL || slot.accepts & class::LITERAL != 0) {
                    let mut builder = Builder::new(self.isa, form);
                    if builder.put_code(slot, code, false).is_ok() {
                        let bits = self.completed(builder);
                        found.push(self.cut(&bits));
                    }
                }
            }
        }
        found
    }

    /// The unassigned opcodes of one format, with operands borrowed from the forms that it has.
    fn sweep(&mut self, forms: &[Form], count: usize, found: &mut Vec<Bits>) {
        let fields = forms[0].layout().1;
        let named = |name: &str| fields.iter().rfind(|field| field.0.text() == name).map(|field| field.1);
        let (low, high) = (named("op").unwrap_or_default(), named("op_high").unwrap_or_default());
        for opcode in 0..1 << (low.width + high.width) {
            for round in 0..count {
                let form = forms[self.random.u32(..forms.len() as u32) as usize];
                // LLVM insists that the operands which an instruction lacks are zero.
                let mut bits = if round % 2 == 0 { Bits::from_head(form.bits()) } else { self.instance(form) };
                bits.set(low, opcode);
                bits.set(high, opcode >> low.width);
                if self.isa.decode(&bytes(&bits)).is_err() {
                    found.push(bits);
                }
            }
        }
    }

    /// Mostly legal operands and default modifiers, so that the rest is seen one thing at a time.
    pub fn instance(&mut self, form: Form) -> Bits {
        self.completed(Builder::new(self.isa, form))
    }

    fn completed(&mut self, mut builder: Builder) -> Bits {
        let form = builder.instruction().form();
        // Modifiers come first, since they decide how many registers an operand has.
        for slot in form.modifiers().chain(form.operands()) {
            // A value that conflicts with an earlier one leaves the field as it is, which is as good a case.
            _ = match slot.kind {
                Kind::Register => {
                    let code = self.operand_code(slot, builder.instruction().count_of(slot));
                    builder.put_code(slot, code, slot.half.exists() && self.random.bool())
                }
                _ if slot.is_modifier() && self.random.u32(..4) != 0 => continue,
                // LLVM crashes on some values that have no name, and each crash costs many runs.
                Kind::Choice => match self.random.choice(self.isa.numbered_names(slot.table)) {
                    Some(named) => builder.put_value(slot, named.value),
                    None => continue,
                },
                _ => builder.put_value(slot, self.value(slot.field.width.max(slot.count))),
            };
        }
        let mut head = builder.instruction().bits().head() ^ self.sparse() & form.shape().sign_bits;
        let fixed = usize::from(form.shape().word_count);
        if self.random.u32(..8) == 0 {
            let choices = form.modifiers().filter(|slot| slot.kind == Kind::Choice);
            head ^=
                choices.fold(1 << self.random.u32(..32 * fixed.min(4) as u32), |bit, slot| bit & !slot.field.mask());
        }
        let mut bits = Bits::from_head(head);
        bits.0[4..HINTS].copy_from_slice(&builder.instruction().bits().0[4..HINTS]);
        bits.0[fixed..HINTS].fill_with(|| self.value(32));
        bits
    }

    fn operand_code(&mut self, slot: &Slot, count: u8) -> u16 {
        let tries = if self.random.u32(..16) == 0 { 1 } else { 64 };
        let mut chosen = code::VECTOR;
        for _ in 0..tries {
            chosen = match self.random.u32(..10) {
                0..4 => code::VECTOR + self.random.u16(..256),
                4 if slot.accepts & class::ACCUMULATOR != 0 => code::ACCUMULATOR + self.random.u16(..256),
                4..7 => self.random.u16(..128),
                7 => self.random.u16(code::ZERO..=code::LITERAL),
                8 => self.random.u16(code::FIRST_FLOAT..=code::LITERAL),
                _ => code::LITERAL,
            };
            if self.isa.objection(slot, chosen, count).is_none() {
                break;
            }
        }
        chosen
    }

    /// As often small or at an edge as not.
    fn value(&mut self, width: u8) -> u32 {
        let max = Field { at: 0, width: width.min(32) }.max();
        max & match self.random.u32(..6) {
            0 => self.random.u32(..80),
            1 => !self.random.u32(..20),
            2 => self.random.u32(..) >> self.random.u32(..32),
            _ => self.random.u32(..),
        }
    }

    /// Bits that are each set one time in eight.
    fn sparse(&mut self) -> u128 {
        self.random.u128(..) & self.random.u128(..) & self.random.u128(..)
    }

    /// As many words as the description takes the instruction to have.
    fn cut(&self, bits: &Bits) -> Words {
        let size = self.isa.decode(&bytes(bits)).map_or_else(|unknown| unknown.len, |known| known.size());
        bits.0[..size / 4].to_vec()
    }

    /// Lines that no disassembler prints. For each mnemonic one of `lines` loses its last operand, and `count` have a
    /// register replaced by a special one, which this processor may lack.
    pub fn altered(&mut self, lines: Vec<&str>, count: usize) -> BTreeSet<String> {
        let (mut by_mnemonic, mut altered) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        let is_register = |word: &str| {
            let number = word.trim_end_matches(',').strip_prefix(['s', 'v']).unwrap_or("?");
            number.bytes().all(|byte| b"0123456789[:]".contains(&byte))
        };
        lines.into_iter().for_each(|line| by_mnemonic.entry(line.split(' ').next()).or_default().push(line));
        for (lines, round) in by_mnemonic.values().flat_map(|lines| (0..count).map(move |round| (lines, round))) {
            let words: Vec<&str> = lines[self.random.usize(..lines.len())].split(' ').collect();
            let last = words.len() - 1;
            if round == 0 && last > 1 && is_register(words[last - 1]) && words[last - 1].ends_with(',') {
                altered.insert(words[..last].join(" ").trim_end_matches(',').into());
            }
            let places: Vec<_> = (1..=last).filter(|&at| is_register(words[at])).collect();
            if let Some((at, name)) = self.random.choice(places).zip(self.random.choice(&*SPECIAL_NAMES)) {
                let sign = if self.random.u32(..4) == 0 { "-" } else { "" };
                let special = format!("{sign}{name}{}", if words[at].ends_with(',') { "," } else { "" });
                altered.insert([&words[..at], &[special.as_str()], &words[at + 1..]].concat().join(" "));
            }
        }
        altered
    }

    /// Lines for the instructions that only other processors have. Where LLVM has no disassembler, these alone can
    /// show that it knows one which the description lacks.
    pub fn foreign_lines(&mut self) -> Vec<String> {
        let mut seen: HashSet<_> = forms(self.isa).iter().map(|form| form.name()).collect();
        let mut others: Vec<_> = Processor::all().collect();
        // The nearest generation's syntax is the likeliest to be taken.
        others.sort_by_key(|other| other.version().major.abs_diff(self.isa.processor().version().major));
        let mut sets = HashSet::new();
        others.retain(|other| sets.insert(other.instruction_set()));
        let mut lines = Vec::new();
        for isa in others.into_iter().map(|other| Isa::new(other).with_wave(self.isa.wave())) {
            let mut other = Generator { isa, random: self.random.fork() };
            for form in forms(isa).into_iter().filter(|form| seen.insert(form.name())) {
                lines.extend((0..16).find_map(|_| legal_line(isa, &other.instance(form))));
            }
        }
        lines
    }
}

/// The name of every special register of any processor.
pub static SPECIAL_NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let specials = Processor::all().flat_map(|processor| Isa::new(processor).specials());
    specials.map(|special| special.name.text()).collect::<BTreeSet<_>>().into_iter().collect()
});

/// The text of these bits, if they are an instruction that breaks no rule.
pub fn legal_line(isa: Isa, bits: &Bits) -> Option<String> {
    let (instruction, mut text) = (isa.decode(&bytes(bits)).ok()?, Text::new());
    let is_printed = instruction.violations().next().is_none() && Printer::new(isa).llvm(&instruction, None, &mut text);
    is_printed.then(|| String::from_utf8_lossy(text.as_bytes()).into_owned())
}

fn bytes(bits: &Bits) -> Vec<u8> {
    bits.0[..HINTS].iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_cover_the_description_and_go_beyond_it() {
        let isa = Isa::new(Processor::named("gfx900").unwrap());
        let words = Generator { isa, random: Rng::with_seed(1) }.words(2);
        let code = |words: &Words| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
        let names: HashSet<_> = words.iter().filter_map(|words| Some(isa.decode(&code(words)).ok()?.name())).collect();
        let all: HashSet<_> = forms(isa).iter().map(|form| form.name().text()).collect();
        assert!(100 * names.len() > 98 * all.len(), "{} of {}", names.len(), all.len());
        // SOPP opcode 0x7f is unassigned.
        assert!(words.iter().any(|words| words[0] >> 16 == 0xbfff));
    }
}
