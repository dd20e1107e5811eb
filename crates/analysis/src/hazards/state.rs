//! The hazards that are open at a point in the code, and what one instruction does to them.

use std::ops::Range;

use gfxasm_flow::Lattice;
use gfxasm_isa::{Instruction, OperandRole};

use super::catalogue::RowSet;
use super::class::{LDS_DIRECT, MFMA, NOTHING, Properties, WAIT, XDL};
use super::code::Classified;
use super::forwarding;
use super::part::{Span, WRITES_ANY, WRITES_SGPR_OR_VCC};
use super::row::{Cure, Distance, Gap, Primer, Relation, Row};
use crate::Level;
use crate::limits::OPEN_HAZARDS;

/// A hazard that a producer has opened and nothing has closed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Open {
    /// An index of [`Catalogue::rows`](super::catalogue::Catalogue::rows).
    pub row: u8,
    pub producer: u32,
    pub registers: Span,
    /// The whole operand, of which `registers` is what has not been written again.
    operand: Span,
    /// The half of the register that a 16-bit operand leaves alone.
    spared: u16,
    /// What remains of each of the row's gaps.
    pub left: [u8; 2],
    /// The row's `via` has yet to come.
    is_dormant: bool,
    /// Hazards of different producers differ even on the same registers.
    is_personal: bool,
}

/// A consumer that meets an open hazard.
pub(super) struct Clash {
    pub open: Open,
    pub consumer: usize,
    /// The consumer's operand.
    pub registers: Span,
}

#[derive(Default)]
pub(super) struct HazardState {
    open: Vec<Open>,
    /// The rows of `open`, and perhaps more. Most instructions have nothing to do with any of them.
    rows: RowSet,
    /// The scalar registers that the primer has read.
    primed: u128,
    matrix_unit: MatrixUnit,
}

/// An MFMA occupies its unit for its passes, each as long as a wait state, and the next one waits for that.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct MatrixUnit {
    /// For how many more wait states it is surely busy.
    busy: u8,
    /// Whether that is the XDL unit. The other kinds of MFMA run elsewhere.
    is_xdl: bool,
}

impl MatrixUnit {
    /// Lets an instruction pass, and returns how many wait states go by.
    #[inline]
    fn pass(&mut self, code: &Classified, node: usize) -> u8 {
        let properties = code.properties(node);
        if properties.is(MFMA) && code.is_lenient {
            let is_xdl = properties.is(XDL);
            let stall = if is_xdl == self.is_xdl { self.busy } else { 0 };
            *self = MatrixUnit { busy: (code.function.nodes[node].passes() as u8).saturating_sub(1), is_xdl };
            return 1 + stall;
        }
        let wait_states = code.wait_states(node);
        self.busy = self.busy.saturating_sub(wait_states);
        wait_states
    }

    fn join(self, other: MatrixUnit) -> MatrixUnit {
        MatrixUnit { busy: if self.is_xdl == other.is_xdl { self.busy.min(other.busy) } else { 0 }, ..self }
    }
}

impl Clone for HazardState {
    fn clone(&self) -> HazardState {
        HazardState { open: self.open.clone(), ..*self }
    }

    fn clone_from(&mut self, other: &HazardState) {
        self.open.clone_from(&other.open);
        (self.rows, self.primed, self.matrix_unit) = (other.rows, other.primed, other.matrix_unit);
    }
}

impl PartialEq for HazardState {
    fn eq(&self, other: &HazardState) -> bool {
        (self.primed, self.matrix_unit, &self.open) == (other.primed, other.matrix_unit, &other.open)
    }
}

impl Open {
    /// Whether every consumer that meets `other` meets this too.
    #[inline]
    fn covers(&self, other: &Open) -> bool {
        (self.row, self.registers, self.operand) == (other.row, other.registers, other.operand)
            && (self.is_dormant, self.spared) == (other.is_dormant, other.spared)
            && self.left[0] >= other.left[0]
            && self.left[1] >= other.left[1]
            && (!self.is_personal || self.producer == other.producer)
    }

    /// The highest count that a wait may name and still close it.
    pub fn safe_count(&self, row: &Row) -> u8 {
        match row.gaps[0] {
            Gap::Instructions(Distance::Fixed(depth), _) if row.in_order => depth - self.left[0],
            _ => row.allowed_count,
        }
    }

    /// Lets an instruction pass. Returns whether the hazard is still open.
    #[inline]
    fn outlives(&mut self, code: &Classified, node: usize, properties: &Properties, wait_states: u8) -> bool {
        let row = code.rows[usize::from(self.row)].0;
        for (left, gap) in self.left.iter_mut().zip(&row.gaps) {
            *left = left.saturating_sub(match gap {
                Gap::None => 0,
                Gap::WaitStates(_) => wait_states,
                Gap::Instructions(_, class) => properties.is(*class).into(),
            });
        }
        let is_closed = properties.is(row.closer) && !(row.is_staged && self.is_dormant)
            || properties.is(row.slow_closer) && code.is_lenient;
        if self.left[0] == 0 || self.left[1] == 0 || is_closed {
            return false;
        }
        self.is_dormant &= !properties.is(row.via);
        if properties.is(row.overwriter) || properties.is(row.replacer) && code.is_lenient {
            let rest = WRITES_ANY.spans(code.touches(node)).try_fold(self.registers, Span::without);
            let Some(rest) = rest else { return false };
            self.registers = rest;
        }
        true
    }

    /// The consumer's operand that this hazard is on, if any.
    #[inline(always)]
    fn meets(&self, code: &Classified, node: usize) -> Option<Span> {
        if self.is_dormant || code.profile(node).consumes >> self.row & 1 == 0 {
            return None;
        }
        self.operand_of(code, code.rows[usize::from(self.row)].0, node)
    }

    #[inline(never)]
    fn operand_of(&self, code: &Classified, row: &Row, node: usize) -> Option<Span> {
        let nodes = &code.function.nodes;
        let (first, second) = (&nodes[self.producer as usize], &nodes[node]);
        let is_same_opcode = || opcode(first) == opcode(second);
        let is_one_sum =
            |span| span == self.operand && (first.hazard(), first.passes()) == (second.hazard(), second.passes());
        let operands = row.consumer.1.spans(code.touches(node));
        let shares_a_half =
            || (self.spared | row.consumer.1.spared_halves(code.touches(node), self.registers)).count_ones() < 2;
        let is_shared = |&span: &Span| !row.needs_same_registers() || span.meets(self.registers) && shares_a_half();
        operands.filter(is_shared).find(|&span| match row.relation {
            Relation::Overlap => true,
            Relation::Same => is_one_sum(span),
            Relation::Shifted => !is_one_sum(span),
            Relation::Partial => span != self.operand,
            Relation::OtherOpcode => !is_same_opcode(),
            Relation::SameOpcodeFactor => is_same_opcode() && is_factor(code, node, span),
            Relation::AcrossExec => forwarding::follows_change_of_exec(code, self.producer as usize, node),
        })
    }
}

/// What an instruction computes, in whichever encoding: its operation, and the types of its result and first source.
fn opcode(instruction: &Instruction) -> impl Eq + use<> {
    let form = instruction.form();
    let source = form.operands().find(|slot| slot.role == OperandRole::A).and_then(|slot| form.element_of(slot));
    (form.operation(), form.element(), source)
}

fn is_factor(code: &Classified, node: usize, span: Span) -> bool {
    code.function.reads(node).any(|access| {
        access.numbers().start == usize::from(span.start)
            && !access.written
            && access.slot.is_some_and(|slot| matches!(slot.role, OperandRole::A | OperandRole::B))
    })
}

/// The bits of scalar registers.
fn bits(span: Span) -> u128 {
    ((1 << span.len().min(64)) - 1) << (span.start % 128)
}

impl Lattice for HazardState {
    fn records(&self) -> usize {
        self.open.len()
    }

    fn join(&mut self, other: &HazardState) -> bool {
        let joined = (self.primed | other.primed, self.matrix_unit.join(other.matrix_unit));
        let mut has_changed = joined != (self.primed, self.matrix_unit);
        (self.primed, self.matrix_unit) = joined;
        if self.open.is_empty() {
            self.open.clone_from(&other.open);
            self.rows = other.rows;
            return has_changed || !other.open.is_empty();
        }
        for (index, open) in other.open.iter().enumerate() {
            // Paths that parted a moment ago have the same hazards in the same places, which spares the search.
            let is_known = self.open.get(index).is_some_and(|known| known.covers(open));
            has_changed |= !is_known && !self.is_full() && self.insert(*open);
        }
        has_changed
    }
}

impl HazardState {
    /// Whether a hazard may have been forgotten.
    pub fn is_full(&self) -> bool {
        self.open.len() == OPEN_HAZARDS
    }

    /// Whether one of these hazards, which are open at the start of a block, meets its consumer in the block.
    pub fn clashes_on_entry(&self, code: &Classified, block: usize) -> bool {
        let (nodes, mut state, mut has_clash) = (&code.function.blocks[block].nodes, self.clone(), false);
        let mut take =
            |clash: Clash| has_clash |= !(nodes.start..clash.consumer).contains(&(clash.open.producer as usize));
        state.cross(code, nodes.clone(), Some(&mut take));
        has_clash
    }

    pub fn close_all(&mut self) {
        self.open.clear();
        self.rows = 0;
    }

    fn insert(&mut self, new: Open) -> bool {
        let mut is_replacement = false;
        for open in self.open.iter().filter(|open| open.row == new.row && open.registers == new.registers) {
            if open.covers(&new) {
                return false;
            }
            is_replacement = true;
        }
        if is_replacement {
            self.open.retain(|open| !new.covers(open));
        }
        if self.is_full() {
            self.open.remove(0);
        }
        self.open.push(new);
        self.rows |= 1 << new.row;
        true
    }

    /// Runs these instructions, and gives `take` what they run into. Without `take`, says whether there is any such.
    pub fn cross(&mut self, code: &Classified, nodes: Range<usize>, mut take: Option<&mut dyn FnMut(Clash)>) -> bool {
        let mut has_clash = false;
        let is_idle_at_rest = code.primer.is_none() && !code.present.may_include(MFMA);
        for node in nodes {
            if is_idle_at_rest & (self.rows | code.openings[node] == 0) {
                continue;
            }
            let (profile, properties) = (code.profile(node), code.properties(node));
            let is_advanced = self.rows & profile.advances != 0;
            if is_advanced && (properties.is(WAIT) || properties.is(LDS_DIRECT)) {
                self.wait(code, &code.function.nodes[node]);
            }
            if self.rows & profile.consumes != 0 {
                match &mut take {
                    Some(take) => self.find_clashes(code, node, *take),
                    None => has_clash = has_clash || self.open.iter().any(|open| open.meets(code, node).is_some()),
                }
            }
            if is_advanced || self.matrix_unit.busy > 0 || properties.is(MFMA) {
                let wait_states = self.matrix_unit.pass(code, node);
                if is_advanced {
                    self.advance(code, node, wait_states);
                }
            }
            let lasting = code.primer.filter(|primer| primer.lasts);
            lasting.inspect(|primer| self.prime(code, node, primer));
            if code.openings[node] != 0 {
                self.open_hazards(code, node);
            }
            if let Some(primer) = code.primer.filter(|primer| !primer.lasts) {
                if self.primed != 0 && properties.has(WRITES_SGPR_OR_VCC) {
                    WRITES_SGPR_OR_VCC.spans(code.touches(node)).for_each(|span| self.primed &= !bits(span));
                }
                self.prime(code, node, primer);
            }
        }
        has_clash
    }

    fn advance(&mut self, code: &Classified, node: usize, wait_states: u8) {
        let (profile, mut rows) = (code.profile(node), 0);
        self.open.retain_mut(|open| {
            let row: RowSet = 1 << open.row;
            let stays = profile.advances & row == 0 || open.outlives(code, node, &profile.properties, wait_states);
            rows |= if stays { row } else { 0 };
            stays
        });
        self.rows = rows;
    }

    fn wait(&mut self, code: &Classified, instruction: &Instruction) {
        // Reading a wait is slow, and many hazards share a row.
        let mut counts = [None; u128::BITS as usize];
        self.open.retain(|open| {
            let row = code.rows[usize::from(open.row)].0;
            let lowest = || row.counters.iter().filter_map(|counter| counter.awaited_by(instruction)).min();
            let count = counts[usize::from(open.row)].get_or_insert_with(|| lowest().map_or(u8::MAX, |n| n as u8));
            *count > open.safe_count(row) || row.is_staged && !open.is_dormant
        });
    }

    #[inline]
    fn prime(&mut self, code: &Classified, node: usize, primer: &Primer) {
        if code.properties(node).is(primer.closer) {
            self.primed = 0;
        }
        if code.properties(node).fits(&primer.reader) {
            for span in primer.reader.1.spans(code.touches(node)) {
                self.primed |= if primer.lasts { 3 << (span.start & !1) } else { bits(span) };
            }
        }
    }

    fn open_hazards(&mut self, code: &Classified, node: usize) {
        let mut rows = code.openings[node];
        while rows != 0 {
            let index = rows.trailing_zeros() as usize;
            rows &= rows - 1;
            let row = code.rows[index].0;
            let producer = &code.function.nodes[node];
            let left = [row.gaps[0].length(producer), row.gaps[1].length(producer)];
            if left[0] == 0 {
                continue;
            }
            for registers in row.producer.1.spans(code.touches(node)) {
                if row.primer.is_some() && self.primed & bits(registers) == 0 {
                    continue;
                }
                self.insert(Open {
                    row: index as u8,
                    producer: node as u32,
                    registers,
                    operand: registers,
                    spared: row.producer.1.spared_halves(code.touches(node), registers),
                    left,
                    is_dormant: row.via != NOTHING,
                    is_personal: !matches!(row.relation, Relation::Overlap | Relation::Partial),
                });
                if self.is_full() {
                    code.give_up(node);
                }
            }
        }
    }

    /// Takes the worst clash, goes on as if it were cured, and repeats. So each missing line is reported once.
    fn find_clashes(&mut self, code: &Classified, consumer: usize, take: &mut dyn FnMut(Clash)) {
        loop {
            let met = self.open.iter().filter_map(|open| Some((*open, open.meets(code, consumer)?)));
            let Some((open, registers)) = met.max_by_key(|(open, _)| urgency(code, open)) else { return };
            take(Clash { open, consumer, registers });
            self.cure(code, &open);
        }
    }

    fn cure(&mut self, code: &Classified, cured: &Open) {
        let cure = code.rows[usize::from(cured.row)].0;
        if cure.cure == Cure::Padding {
            self.matrix_unit.busy = self.matrix_unit.busy.saturating_sub(cured.left[0]);
        }
        self.open.retain_mut(|open| {
            let row = code.rows[usize::from(open.row)].0;
            if is_warning(code, cured) && !is_warning(code, open) {
                return true;
            }
            match (cure.cure, cure.gaps[0], row.gaps[0]) {
                (Cure::Padding, Gap::WaitStates(_), Gap::WaitStates(_))
                | (Cure::Padding, Gap::Instructions(..), Gap::Instructions(..))
                    if row.cure == Cure::Padding =>
                {
                    open.left[0] = open.left[0].saturating_sub(cured.left[0]);
                    open.left[0] > 0
                }
                (Cure::Padding, Gap::WaitStates(_), _) => row.cure != Cure::OneNop,
                (Cure::Padding, ..) => true,
                (Cure::Wait, ..) => {
                    row.cure != Cure::Wait
                        || !row.counters.contains(&cure.counters[0])
                        || open.safe_count(row) < cured.safe_count(cure)
                }
                _ => row.cure != cure.cure,
            }
        });
    }
}

/// `--fix` leaves a warning, so its cure is not taken to close any error.
fn is_warning(code: &Classified, open: &Open) -> bool {
    let (row, rule) = code.rows[usize::from(open.row)];
    code.doubts(row) || rule.level == Level::Warning
}

/// An error comes before a warning. Then longer padding and stricter waits come first, since they
/// cure the lesser ones too. Of two equal ones, that with the better evidence is named.
fn urgency(code: &Classified, open: &Open) -> impl Ord + use<> {
    let (row, rule) = code.rows[usize::from(open.row)];
    let length = match row.cure {
        Cure::Padding => (1, open.left[0]),
        _ => (0, u8::MAX - open.safe_count(row)),
    };
    (!is_warning(code, open), length, rule.level != Level::Caution)
}
