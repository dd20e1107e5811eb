//! What an instruction means: in words, and as the same instruction under another generation's name.

use gfxasm_isa_schema::{Element, Kind, OperandRole, class};
use gfxasm_target::{Processor, Wave};

use crate::tables::{Counter, MatrixKind, Operation, Spelled, Trait, Unit};
use crate::{Builder, Form, Isa, Mnemonic};

/// The suffixes that choose an encoding, the longest first.
const SUFFIXES: [&str; 5] = ["_e64_dpp", "_e32", "_e64", "_dpp", "_sdwa"];

/// A mnemonic without the suffix that chooses an encoding.
pub fn without_suffix(name: &str) -> &str {
    SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

/// All that tells apart two instructions of one operation, but for their encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Meaning {
    operation: Operation,
    unit: Unit,
    /// Of the result and of the first two sources.
    elements: [Option<Element>; 3],
    awaits: [Counter; 2],
    traits: [bool; 3],
    /// Whether the result can be a VGPR, if there is one.
    has_vector_result: Option<bool>,
    literal: Option<OperandRole>,
    is_typed: bool,
    has_descriptor: bool,
    /// M, N and K, and for an MFMA the registers of the result, which tell how many blocks it has.
    matrix: [u32; 4],
}

impl Form {
    /// What it does, in a line.
    pub fn summary(self) -> String {
        let is_descriptor = self.operands().any(|slot| slot.role == OperandRole::Resource);
        let memory = match self.unit() {
            Unit::Smem if is_descriptor => "a buffer, through the scalar cache",
            Unit::Smem => "global memory, through the scalar cache",
            Unit::Buffer => "a buffer",
            Unit::Image => "an image",
            Unit::Flat => "a flat address (global memory, LDS or scratch)",
            Unit::Scratch => "the lane's scratch",
            Unit::Lds => "LDS",
            _ => "global memory",
        };
        let mut text = self.operation().meaning().replace("{memory}", memory);
        if self.has(Trait::ToLds) {
            text = text.replace("Loads d", "Loads straight into LDS");
        }
        if self.has(Trait::Compare) && self.has(Trait::WritesExec) {
            text = text.replace("the mask", "EXEC");
        }
        let first = self.operands().find(|slot| slot.role == OperandRole::A).and_then(|slot| self.element_of(slot));
        let count = first.zip(self.element()).filter(|(a, d)| a.count == d.count).map_or(1, |(a, _)| a.count);
        if count > 1 && self.unit() == Unit::Valu {
            text += &format!(" (for each of {count} packed values)");
        }
        text + "."
    }
}

impl Isa {
    /// This processor in each of its modes, this one first, with halves spelled where it has them.
    pub fn modes(self) -> impl Iterator<Item = Isa> {
        let other = if self.wave() == Wave::Wave32 { Wave::Wave64 } else { Wave::Wave32 };
        let other = self.processor().has_wave(other).then(|| self.with_wave(other));
        [Some(self), other].into_iter().flatten().map(|isa| isa.with_halves(true))
    }

    /// One processor for each instruction set.
    pub fn of_each_set() -> impl Iterator<Item = Isa> {
        let is_first = |one: &Processor| {
            Processor::all().find(|other| other.instruction_set() == one.instruction_set()) == Some(*one)
        };
        Processor::all().filter(is_first).map(Isa::new)
    }

    /// What a mnemonic means here, in any mode.
    pub fn meaning_of(self, mnemonic: Mnemonic) -> Option<Meaning> {
        self.modes().find_map(|isa| Some(isa.meaning(isa.forms(mnemonic).next()?)))
    }

    fn meaning(self, form: Form) -> Meaning {
        let instruction = *Builder::new(self, form).instruction();
        let with_role = |roles: [OperandRole; 2]| form.operands().find(|slot| roles.contains(&slot.role));
        let result = with_role([OperandRole::Result; 2]);
        let element = |roles| with_role(roles).and_then(|slot| form.element_of(slot));
        let blocks = result.filter(|_| form.matrix() == MatrixKind::Mfma).map_or(0, |slot| slot.count.into());
        Meaning {
            operation: form.operation(),
            unit: form.unit(),
            elements: [
                form.element(),
                element([OperandRole::A, OperandRole::FactorA]),
                element([OperandRole::B, OperandRole::FactorB]),
            ],
            awaits: [form.awaits(), form.awaits_too()],
            traits: [Trait::Dual, Trait::ToLds, Trait::WritesExec].map(|wanted| form.has(wanted)),
            has_vector_result: result.map(|slot| slot.accepts & (class::VECTOR | class::ACCUMULATOR) != 0),
            literal: form.operands().find(|slot| slot.kind == Kind::Literal).map(|slot| slot.role),
            is_typed: form.modifiers().any(|slot| slot.kind == Kind::BufferFormat),
            has_descriptor: form.operands().any(|slot| slot.role == OperandRole::Resource),
            matrix: [instruction.m(), instruction.n(), instruction.k(), blocks],
        }
    }

    /// The names that this processor prints for these meanings, without suffixes. It looks at every mnemonic.
    pub fn names_for(self, meanings: &[Meaning]) -> Vec<&'static str> {
        let isa = self.with_halves(true);
        let name = |mnemonic: Mnemonic| {
            let form = isa.forms(mnemonic).next()?;
            let is_near = meanings.iter().any(|meaning| meaning.operation == form.operation());
            let is_same = is_near && meanings.contains(&isa.meaning(form));
            is_same.then(|| without_suffix(form.name().text())).filter(|name| mnemonic.name().is(name.as_bytes()))
        };
        Mnemonic::all().filter_map(name).collect()
    }

    /// What to write here for a mnemonic of other processors.
    pub fn counterparts(self, mnemonic: Mnemonic) -> Vec<&'static str> {
        let meanings: Vec<Meaning> = Isa::of_each_set().filter_map(|isa| isa.meaning_of(mnemonic)).collect();
        let names = self.names_for(&meanings);
        let waits = |it: &Meaning| matches!(it.operation, Operation::SWaitCounter | Operation::SWaitTwoCounters);
        if !names.is_empty() || !meanings.iter().any(waits) {
            return names;
        }
        // Where a counter has no wait of its own, one instruction names them all.
        let mut forms = Mnemonic::all().filter_map(|mnemonic| self.forms(mnemonic).next());
        Vec::from_iter(forms.find(|form| form.operation() == Operation::SWaitcnt).map(|form| form.name().text()))
    }
}
