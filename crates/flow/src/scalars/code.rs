//! The instructions of a function that can bear on its scalar registers, each taken apart once.

use std::ops::Range;

use foldhash::HashMap;
use gfxasm_isa::{Flow, Instruction, NumberFormat, Operation, RegisterFile, Registers, SCC, Unit, Value};

use super::ScalarState;
use crate::Function;
use crate::addresses::Trace;
use crate::limits::INSTRUCTIONS;

/// One bit for each scalar register. SCC has none.
pub(super) type ScalarSet = u128;

#[inline]
pub(super) fn set_of(first: u16, count: u16) -> ScalarSet {
    ((1u128 << count.min(127)) - 1).checked_shl(first.into()).unwrap_or(0)
}

#[inline]
pub(super) fn members(mut set: ScalarSet) -> impl Iterator<Item = u16> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as u16)?;
        set &= set - 1;
        Some(lowest)
    })
}

pub(super) fn scalars_of(value: Value) -> Option<Registers> {
    match value {
        Value::Registers(registers) if registers.file == RegisterFile::Scalar => Some(registers),
        _ => None,
    }
}

/// An instruction, and what it does with scalar registers.
pub(crate) struct ScalarInstruction {
    pub(super) instruction: Instruction,
    /// For the scalar ALU: the first two values that it reads. An immediate comes last.
    pub(super) sources: [Option<Value>; 2],
    /// What its operands name. Every vector instruction reads EXEC, which says nothing about what that holds.
    pub(super) read: ScalarSet,
    pub(super) operands_read: u8,
    /// The first one or two registers of its first scalar destination.
    pub(super) result: Option<Registers>,
    /// All else that it writes.
    pub(super) clobbered: ScalarSet,
    pub(super) writes_scc: bool,
    pub(super) is_salu: bool,
}

impl ScalarInstruction {
    /// None if it cannot bear on scalar registers.
    pub fn of(instruction: &Instruction) -> Option<ScalarInstruction> {
        let (mut read, mut operands_read, mut result, mut clobbered, mut writes_scc) = (0, 0, None, 0, false);
        instruction.accesses(0).for_each(
            #[inline(always)]
            |access| {
                let Registers { first, count, .. } = access.registers;
                if !access.is_scalar() || access.registers == SCC {
                    writes_scc |= access.is_scalar() && access.written;
                    return;
                }
                if access.read && access.slot.is_some() {
                    (read, operands_read) = (read | set_of(first, count), operands_read + 1);
                }
                if access.written && access.slot.is_some() && result.is_none() {
                    result = Some(Registers { count: count.min(2), ..access.registers });
                    clobbered |= set_of(first + 2, count.saturating_sub(2));
                } else if access.written {
                    clobbered |= set_of(first, count);
                }
            },
        );
        if read | clobbered == 0 && result.is_none() && !writes_scc && instruction.flow() == Flow::Next {
            return None;
        }
        let is_salu = instruction.unit() == Unit::Salu;
        let (instruction, sources) = (*instruction, if is_salu { sources_of(instruction) } else { [None; 2] });
        Some(ScalarInstruction { instruction, sources, read, operands_read, result, clobbered, writes_scc, is_salu })
    }
}

fn sources_of(instruction: &Instruction) -> [Option<Value>; 2] {
    let is_signed = instruction.form().element().is_some_and(|element| element.format == NumberFormat::Signed);
    let names_hardware = matches!(instruction.operation(), Operation::SSetreg | Operation::SGetreg);
    let number = instruction.immediate().filter(|_| !names_hardware);
    let number = number.map(|bits| Value::Constant(if is_signed { (bits as i16).into() } else { bits.into() }));
    let mut sources = instruction.operands().filter(|operand| operand.read).map(|operand| operand.value).chain(number);
    [sources.next(), sources.next()]
}

#[derive(Default)]
pub(crate) struct ScalarCode {
    /// The address of each, and its index in `distinct`.
    places: Vec<(u64, u32)>,
    distinct: Vec<ScalarInstruction>,
    /// It has more distinct instructions than are kept, and so holds none.
    pub(super) is_too_large: bool,
}

impl ScalarCode {
    pub fn of(function: &Function) -> ScalarCode {
        let (mut code, mut known) = (ScalarCode::default(), HashMap::<(u64, u8), Option<u32>>::default());
        for range in function.facts().starts.ranges(0..function.code.len()) {
            let address = function.address + range.start as u64;
            let key = match function.code[range] {
                [a, b, c, d] => Some((u32::from_le_bytes([a, b, c, d]).into(), 4)),
                ref bytes => bytes.try_into().ok().map(|bytes| (u64::from_le_bytes(bytes), 8)),
            };
            let index = key.and_then(|key| known.get(&key).copied()).unwrap_or_else(|| {
                let found = function.instruction_at(address).and_then(|it| ScalarInstruction::of(&it));
                let index = found.is_some().then_some(code.distinct.len() as u32);
                code.distinct.extend(found);
                key.filter(|_| known.len() < INSTRUCTIONS).inspect(|&key| _ = known.insert(key, index));
                index
            });
            if let Some(index) = index {
                if index as usize == INSTRUCTIONS {
                    return ScalarCode { is_too_large: true, ..ScalarCode::default() };
                }
                code.places.push((address, index));
            }
        }
        code
    }

    pub(super) fn run(&self, function: &Function, state: &mut ScalarState, addresses: Range<u64>, trace: &mut Trace) {
        let from = &self.places[self.places.partition_point(|place| place.0 < addresses.start)..];
        for &(address, index) in from.iter().take_while(|place| place.0 < addresses.end) {
            state.step(function, address, &self.distinct[index as usize], trace);
        }
    }
}
