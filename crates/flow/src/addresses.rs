//! Follows the program counter from the instruction that reads it to the additions that make an address of it.

use gfxasm_isa::{Flow, Instruction, Operand, RegisterFile, Registers, Trait, Value};

/// How many instructions a value is followed for.
const REACH: u32 = 64;

/// An address that is the program counter plus a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    /// The value of the program counter: the address after the instruction that reads it.
    pub anchor: u64,
    pub target: u64,
    /// The low half of the constant, or all of it.
    pub low: Constant,
    pub high: Option<Constant>,
    /// The constant is subtracted.
    pub is_negated: bool,
    /// The instruction that jumps to the address or calls it, if that is the first use made of it.
    pub jump: Option<u64>,
}

/// An operand of the instruction at `address`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constant {
    pub address: u64,
    /// False for an inline constant, which has no room for another value.
    pub is_literal: bool,
}

#[derive(Clone, Copy)]
enum Stage {
    /// The registers hold the program counter.
    Read,
    /// The low half has been added to, into the register `sum`.
    HalfAdded { low: Constant, value: u32, is_negated: bool, sum: u16 },
    /// The registers hold the address of this reference.
    Added(usize),
}

#[derive(Clone, Copy)]
struct Held {
    /// The first of two scalar registers.
    register: u16,
    anchor: u64,
    stage: Stage,
    age: u32,
}

#[derive(Default)]
pub(crate) struct Tracker {
    held: Vec<Held>,
    pub references: Vec<Reference>,
    /// Whether the program counter goes somewhere that is not followed.
    pub has_lost_track: bool,
}

fn scalars(operand: &Operand) -> Option<Registers> {
    match operand.value {
        Value::Registers(registers) if registers.file == RegisterFile::Scalar => Some(registers),
        _ => None,
    }
}

fn covers(operand: &Operand, register: u16) -> bool {
    scalars(operand).is_some_and(|Registers { first, count, .. }| (first..first + count).contains(&register))
}

/// For `destination = source op constant`: the destination and the constant. Only an addition may have them swapped.
fn with_constant(instruction: &Instruction, source: u16, commutes: bool) -> Option<(Registers, i64)> {
    let mut operands = instruction.operands();
    let (destination, mut first, mut second) = (operands.next()?, operands.next()?, operands.next()?);
    if commutes && scalars(&first).is_none() {
        (first, second) = (second, first);
    }
    let Value::Constant(constant) = second.value else { return None };
    Some((scalars(&destination)?, constant)).filter(|_| scalars(&first).is_some_and(|found| found.first == source))
}

impl Tracker {
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.held.is_empty()
    }

    /// Starts to follow the result of an instruction that reads the program counter.
    pub fn start(&mut self, instruction: &Instruction, address: u64) {
        let anchor = address.wrapping_add(instruction.size() as u64);
        let destination = instruction.operands().next().as_ref().and_then(scalars);
        self.held.extend(destination.map(|found| Held { register: found.first, anchor, stage: Stage::Read, age: 0 }));
    }

    /// Takes in an instruction that adds its operand to the program counter.
    pub fn jump_by(&mut self, instruction: &Instruction, address: u64) {
        let Some(Value::Constant(distance)) = instruction.operands().next().map(|operand| operand.value) else {
            self.has_lost_track = true;
            return;
        };
        let distance = if instruction.literal().is_some_and(|literal| literal.size == 4) {
            (distance as i32).into()
        } else {
            distance
        };
        let anchor = address.wrapping_add(instruction.size() as u64);
        let (target, low) =
            (anchor.wrapping_add_signed(distance), Constant { address, is_literal: instruction.literal().is_some() });
        self.references.push(Reference { anchor, target, low, high: None, is_negated: false, jump: Some(address) });
    }

    /// Ends the following of every value.
    pub fn stop(&mut self) {
        self.has_lost_track |= self.held.drain(..).any(|held| !matches!(held.stage, Stage::Added(_)));
    }

    pub fn step(&mut self, instruction: &Instruction, address: u64) {
        for held in std::mem::take(&mut self.held) {
            let next = self.advance(Held { age: held.age + 1, ..held }, instruction, address);
            match next {
                Some(held) if held.age > REACH => self.has_lost_track |= !matches!(held.stage, Stage::Added(_)),
                _ => self.held.extend(next),
            }
        }
        if instruction.flow() != Flow::Next {
            self.stop();
        }
    }

    fn found(
        &mut self,
        held: Held,
        sum: u16,
        constants: (Constant, Option<Constant>),
        value: u64,
        is_negated: bool,
    ) -> Option<Held> {
        let target = if is_negated { held.anchor.wrapping_sub(value) } else { held.anchor.wrapping_add(value) };
        let (low, high) = constants;
        self.references.push(Reference { anchor: held.anchor, target, low, high, is_negated, jump: None });
        // A sum in other registers leaves the program counter itself for later uses.
        self.has_lost_track |= sum != held.register;
        Some(Held { register: sum, stage: Stage::Added(self.references.len() - 1), ..held })
    }

    /// What is held after the instruction, if it is still worth following.
    fn advance(&mut self, held: Held, instruction: &Instruction, address: u64) -> Option<Held> {
        let reads = |register| instruction.operands().any(|operand| operand.read && covers(&operand, register));
        let writes = |register| instruction.operands().any(|operand| operand.written && covers(&operand, register));
        let constant = Constant { address, is_literal: instruction.literal().is_some() };
        match held.stage {
            Stage::Read if reads(held.register) => {
                let (adds, is_negated) = (instruction.has(Trait::Add), instruction.has(Trait::Subtract));
                match with_constant(instruction, held.register, adds).filter(|_| adds || is_negated) {
                    Some((sum, value)) if sum.count == 2 => {
                        self.found(held, sum.first, (constant, None), value as u64, is_negated)
                    }
                    Some((sum, value)) => Some(Held {
                        stage: Stage::HalfAdded { low: constant, value: value as u32, is_negated, sum: sum.first },
                        ..held
                    }),
                    // Fetching the wrong code ahead of time costs only time.
                    None if instruction.has(Trait::PrefetchInstructions) => None,
                    None => {
                        self.has_lost_track = true;
                        None
                    }
                }
            }
            // The high half alone is the same wherever the code lies.
            Stage::Read => (!writes(held.register)).then_some(held),
            Stage::HalfAdded { low, value, is_negated, sum } => {
                let carries = instruction.has(if is_negated { Trait::SubtractBorrow } else { Trait::AddCarry });
                if let Some((_, high)) = with_constant(instruction, held.register + 1, !is_negated).filter(|_| carries)
                {
                    return self.found(
                        held,
                        sum,
                        (low, Some(constant)),
                        (high as u64) << 32 | u64::from(value),
                        is_negated,
                    );
                }
                let is_disturbed = reads(sum) || (writes(held.register + 1) && !instruction.has(Trait::SignExtend16));
                self.has_lost_track |= is_disturbed;
                (!is_disturbed).then_some(held)
            }
            Stage::Added(reference) if reads(held.register) => {
                if matches!(instruction.flow(), Flow::IndirectBranch | Flow::IndirectCall) {
                    self.references[reference].jump = Some(address);
                }
                None
            }
            Stage::Added(_) => (!writes(held.register)).then_some(held),
        }
    }
}
