//! Whether an instruction that can be encoded is also allowed.
//!
//! Each rule has a name, by which a source can waive it: shipped code breaks some of them.

use gfxasm_isa_schema::{Constant, Kind, RuleTest, Slot, class, flag, scalar_alignment};

use crate::instruction::Instruction;
use crate::isa::Isa;
use crate::operand::code;
use crate::tables::{RULES, Spelled, Trait, look_up};

/// What can be wrong with one operand by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objection {
    /// This kind of register or constant is not allowed in this place.
    Class,
    /// The first register's number must be a multiple of this.
    Alignment(u8),
    /// Only v0 to v127 are allowed.
    High,
    /// The range runs past the last register.
    Overrun,
}

impl Objection {
    pub fn rule(self) -> &'static str {
        match self {
            Objection::Alignment(_) => "alignment",
            Objection::Overrun => "overrun",
            _ => "operand",
        }
    }

    pub fn message(self) -> &'static str {
        match self {
            Objection::Class => "this kind of operand is not allowed here",
            Objection::Alignment(_) => "the registers are not aligned",
            Objection::Overrun => "the range runs past the last register, which is number 255",
            Objection::High => "a 16-bit operand in this encoding must be one of v0 to v127",
        }
    }
}

/// A broken rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Violation {
    pub rule: &'static str,
    pub message: &'static str,
    /// The position of the operand at fault, if one is.
    pub operand: Option<u8>,
}

impl Isa {
    #[inline(always)]
    pub fn objection(&self, slot: &Slot, code: u16, count: u8) -> Option<Objection> {
        let kind = self.class_of(code);
        if code >= code::VECTOR {
            return match () {
                () if slot.accepts & kind == 0 => Some(Objection::Class),
                () if count > 1 && code & u16::from(slot.align - 1) != 0 => Some(Objection::Alignment(slot.align)),
                () if slot.has(flag::LOW) && code & 0x80 != 0 => Some(Objection::High),
                () if (code & 0xff) + u16::from(count) > 256 && !self.variant.vector_banks => Some(Objection::Overrun),
                () => None,
            };
        }
        // Values that the hardware supplies go wherever an inline constant does.
        let as_constant = kind & (class::APERTURE | class::STATUS) != 0 && slot.accepts & class::INLINE_FLOAT != 0;
        if !as_constant && (slot.accepts & kind == 0 || kind == class::STATUS && slot.constant == Constant::Int64) {
            return Some(Objection::Class);
        }
        let align = scalar_alignment(count);
        (kind == class::SCALAR && code & u16::from(align - 1) != 0).then_some(Objection::Alignment(align))
    }
}

impl Instruction {
    /// Every rule that this instruction breaks.
    pub fn violations(&self) -> impl Iterator<Item = Violation> + '_ {
        let of_operands = self.registers().filter_map(|(index, slot, code, count)| {
            let objection = self.isa.objection(slot, code, count)?;
            Some(Violation { rule: objection.rule(), message: objection.message(), operand: Some(index) })
        });
        of_operands.chain(self.bus_violation()).chain(self.rule_violations())
    }

    /// Each register or constant that is there, with its position, code and count.
    fn registers(&self) -> impl Iterator<Item = (u8, &'static Slot, u16, u8)> + '_ {
        let slots = self.form.operands().zip(0..).filter(|(slot, _)| slot.kind == Kind::Register);
        slots.map(|(slot, index)| (index, slot, self.code_of(slot), self.count_of(slot))).filter(|found| found.3 > 0)
    }

    /// How many scalar values the instruction reads that no operand shows.
    #[inline]
    pub fn hidden_bus_uses(&self) -> u8 {
        u8::from(self.form.has_any(&[Trait::ReadsVcc, Trait::ReadsM0])) + u8::from(self.form.shape().literal_words > 0)
    }

    /// A vector instruction reads only so many different scalar registers and literals.
    pub fn bus_violation(&self) -> Option<Violation> {
        const FREE: u16 = class::NULL | class::INLINE_INTEGER | class::INLINE_FLOAT | class::LDS_DIRECT;
        let shape = self.form.shape();
        if shape.bus_limit == 0 {
            return None;
        }
        let (mut seen, mut uses) = ([(0, 0); 8], 0);
        let mut note = |value: (u16, u8)| {
            if !seen[..uses].contains(&value) && uses < seen.len() {
                seen[uses] = value;
                uses += 1;
            }
            uses > shape.bus_limit.into()
        };
        let m0 = self.isa.m0();
        let hidden = [
            (self.has(Trait::ReadsVcc), (code::VCC, 2)),
            (self.has(Trait::ReadsM0), (m0, 1)),
            (shape.literal_words > 0, (code::LITERAL, shape.literal_words)),
        ];
        for (_, value) in hidden.into_iter().filter(|(present, _)| *present) {
            note(value);
        }
        let over = self.registers().find(|&(index, slot, code, count)| {
            let is_free_m0 = code == m0 && index + 1 == shape.operand_count && self.has(Trait::FreeM0);
            let free = code >= code::VECTOR || self.isa.class_of(code) & FREE != 0 || is_free_m0;
            let code = if code == code::LITERAL64 { code::LITERAL } else { code };
            let count = match self.isa.class_of(code) {
                class::STATUS | class::APERTURE => 1,
                // A literal for a pair of 32-bit values is one such value.
                class::LITERAL if slot.constant == Constant::Bits32 => 1,
                _ => count,
            };
            slot.has(flag::BUS) && !free && note((code, count))
        });
        let message = match shape.bus_limit {
            1 => "this instruction can read only one scalar register or literal (the constant bus)",
            _ => "this instruction can read only two scalar registers or literals (the constant bus)",
        };
        over.map(|(index, ..)| Violation { rule: "constant_bus", message, operand: Some(index) })
    }

    /// The broken rules among those that the description gives this form.
    #[inline]
    pub fn rule_violations(&self) -> impl Iterator<Item = Violation> + '_ {
        self.form.shape().rules.of(&RULES).iter().filter_map(|rule| {
            let (holds, operand) = match rule.test {
                RuleTest::Holds(lookup) => (look_up(lookup, &self.bits) != 0, None),
                RuleTest::Apart(first, second) => (self.pair_is(first, second, apart), Some(second)),
                RuleTest::SameOrApart(first, second) => {
                    (self.pair_is(first, second, |one, other| one == other || apart(one, other)), Some(second))
                }
                RuleTest::Banks { first, second, mask, same_allowed } => {
                    let banks =
                        |code: u16, count: u8| (code..code + u16::from(count)).map(move |code| code & u16::from(mask));
                    let allowed = |one: (u16, u8), other: (u16, u8)| {
                        same_allowed && one == other
                            || banks(one.0, one.1).all(|bank| banks(other.0, other.1).all(|theirs| theirs != bank))
                    };
                    (self.pair_is(first, second, allowed), Some(second))
                }
            };
            (!holds).then(|| Violation { rule: rule.name.text(), message: rule.message.text(), operand })
        })
    }

    /// Whether two operands pass a test, which applies only if both are vector registers.
    fn pair_is(&self, first: u8, second: u8, test: impl Fn((u16, u8), (u16, u8)) -> bool) -> bool {
        let registers = |index: u8| {
            let slot = self.form.operands().nth(index.into())?;
            Some((self.code_of(slot), self.count_of(slot))).filter(|(code, _)| *code >= code::VECTOR)
        };
        registers(first).zip(registers(second)).is_none_or(|(one, other)| test(one, other))
    }
}

fn apart(one: (u16, u8), other: (u16, u8)) -> bool {
    one.0 + u16::from(one.1) <= other.0 || other.0 + u16::from(other.1) <= one.0
}
