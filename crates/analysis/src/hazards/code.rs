//! A function as the rules see it.

use std::cell::Cell;

use gfxasm_flow::Decoded;
use gfxasm_isa::{HazardClass, Instruction, Operation, Table, Value};
use gfxasm_target::{Setting, Wave};

use super::class::{Properties, SETREG};
use super::part::{Touch, WRITES_HARDWARE, push_touches};
use super::row::{Mode, Primer, Row, generation};
use super::table::TABLES;
use crate::Rule;
use crate::described::value_of;

pub(super) struct Classified<'a> {
    pub function: &'a Decoded,
    /// The most wait states that one `s_nop` gives.
    pub longest_nop: u8,
    /// The rows that can apply here: those of the processor whose instructions all occur.
    pub rows: Vec<(&'static Row, &'static Rule)>,
    /// The rows of one generation share their primer.
    pub primer: Option<&'static Primer>,
    pub properties: Vec<Properties>,
    touches: Vec<Touch>,
    /// Where each node's touches start, and where the last one's end.
    starts: Vec<u32>,
    /// The first node at which a limit kept some hazard from being followed.
    pub given_up_at: Cell<Option<usize>>,
}

impl<'a> Classified<'a> {
    pub fn new(function: &'a Decoded) -> Classified<'a> {
        let count = function.nodes.len();
        let mut touches = Vec::with_capacity(5 * count);
        let (mut properties, mut starts) = (Vec::with_capacity(count), Vec::with_capacity(count + 1));
        for (index, node) in function.nodes.iter().enumerate() {
            starts.push(touches.len() as u32);
            push_touches(function, index, &mut touches);
            properties.push(Properties::of(node, &touches[starts[index] as usize..]));
        }
        starts.push(touches.len() as u32);

        let present = properties.iter().copied().fold(Properties::default(), Properties::union);
        let chip = generation(function.isa.processor());
        let is_ever_expert = present.may_hold(&(SETREG, WRITES_HARDWARE))
            && function.nodes.iter().any(|node| sets_expert_mode(node) == Some(true));
        let applies = |row: &Row| {
            let has_mode = match row.mode {
                Mode::Always => true,
                Mode::Wave64 => function.isa.wave() == Wave::Wave64,
                Mode::Xnack => matches!(function.xnack, Setting::On | Setting::Any),
                Mode::Expert => is_ever_expert,
            };
            let sides = [&row.consumer, &row.producer];
            row.chips & chip != 0
                && has_mode
                && sides.iter().all(|side| present.may_hold(side))
                && sides.iter().all(|side| properties.iter().any(|it| it.fits(side)))
        };
        let hazards = TABLES.iter().flat_map(|(_, hazards)| *hazards);
        let rows = hazards.flat_map(|hazard| hazard.rows.iter().map(|row| (row, &hazard.rule)));
        let rows: Vec<_> = rows.filter(|(row, _)| applies(row)).collect();
        let primer = rows.iter().find_map(|(row, _)| row.primer);
        let longest_nop = value_of(&function.isa, Table::WaitStates, "longest_nop").unwrap_or(1) as u8;
        Classified { function, longest_nop, rows, primer, properties, touches, starts, given_up_at: Cell::new(None) }
    }

    pub fn give_up(&self, node: usize) {
        self.given_up_at.set(Some(self.given_up_at.get().map_or(node, |first| first.min(node))));
    }

    #[inline(always)]
    pub fn touches(&self, node: usize) -> &[Touch] {
        &self.touches[self.starts[node] as usize..self.starts[node + 1] as usize]
    }

    /// Whether a hazard that a node opens for so many wait states is sure to close before any consumer comes.
    #[inline]
    pub fn closes_unmet(&self, node: usize, row: &Row, wait_states: u8) -> bool {
        let next = node + 1..node + 1 + usize::from(wait_states);
        next.end <= self.function.block_of(node).nodes.end
            && !self.properties[next].iter().any(|it| it.fits(&row.consumer))
    }

    #[inline]
    pub fn wait_states(&self, node: usize) -> u8 {
        let node = &self.function.nodes[node];
        if node.operation() == Operation::SNop { node.immediate().unwrap_or(0) as u8 % self.longest_nop + 1 } else { 1 }
    }
}

/// For an instruction that sets the scheduling mode: whether it is known to choose mode 2.
#[inline]
pub(super) fn sets_expert_mode(instruction: &Instruction) -> Option<bool> {
    if instruction.hazard() != HazardClass::SetRegister {
        return None;
    }
    let field = instruction.field_of("HW_REG_WAVE_SCHED_MODE").filter(|field| field.bits().contains(&1))?;
    // The form with a constant has it as its second word.
    let is_constant = !instruction.operands().any(|operand| matches!(operand.value, Value::Registers(_)));
    let value = instruction.words().get(1).filter(|_| is_constant);
    Some(value.is_some_and(|value| value << field.offset & 3 == 2))
}
