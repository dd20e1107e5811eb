//! How values that were never written pass through the ALUs.
//!
//! Compilers leave values undefined on purpose where the result does not depend on them: the other half of a pair, the
//! side of a choice that is not taken, the inactive lanes of a mask. Each rule here errs toward calling a result good.

use gfxasm_emulator::{Site, Wave};
use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::{Access, MatrixKind, OperandRole, RegisterFile, SCC, Trait, Unit, Value, code};

use crate::plan::{Plan, Use};
use crate::shadow::{SCALAR_BITS, Shadow, Taint};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// The result depends on all of every source.
    Any,
    /// It puts parts of its sources together, so it holds nothing only if none of them does.
    Merge,
    /// Each word of the result depends on the sources' words up to its own.
    Upward,
    Copy,
    /// Either half of a pair may be the one that is used.
    Pairs,
    Choice,
    AcrossLanes,
    Matrix,
    ReadLane,
    WriteLane,
    Swap,
    /// M0 says which registers it uses.
    Indexed,
    /// Bit by bit. A source with this value decides the result, whatever the other is. EXEC may be the second.
    Logic([Option<bool>; 2]),
}

impl Spread {
    pub fn of(site: &Site) -> Vec<Spread> {
        let form = site.instruction.form();
        [Some(form.operation()), form.partner_operation()]
            .into_iter()
            .flatten()
            .map(|it| Spread::of_one(site, it))
            .collect()
    }

    fn of_one(site: &Site, operation: Operation) -> Spread {
        let (instruction, form) = (&site.instruction, site.instruction.form());
        let is_vector = instruction.unit() == Unit::Valu;
        let elements = || instruction.operands().filter_map(|operand| form.element_of(operand.slot));
        let (no, yes) = (Some(false), Some(true));
        match operation {
            _ if is_vector && site.mode.indexes_vgprs(instruction.isa().processor()) => Spread::Indexed,
            VMovrels | VMovreld | VMovrelsd | VMovrelsd2 | VSwaprel | SMovrels | SMovreld | SMovrelsd2 => {
                Spread::Indexed
            }
            _ if instruction.matrix() != MatrixKind::None => Spread::Matrix,
            _ if instruction.has(Trait::Dpp) => Spread::AcrossLanes,
            VPermlane16 | VPermlanex16 | VPermlane16Var | VPermlanex16Var | VPermlane64 | VPermlane16Swap
            | VPermlane32Swap | VPermlaneBcast | VPermlaneUp | VPermlaneDown | VPermlaneXor | Bpermute | BpermuteFi
            | Permute | Swizzle => Spread::AcrossLanes,
            VReadlane | VReadfirstlane => Spread::ReadLane,
            VWritelane => Spread::WriteLane,
            VSwap => Spread::Swap,
            VCndmask | SCselect | SCmov | SCmovk => Spread::Choice,
            VMov | SMov => Spread::Copy,
            SAnd | SNand | SAndSaveexec | SNandSaveexec => Spread::Logic([no, no]),
            SOr | SNor | SOrSaveexec | SNorSaveexec => Spread::Logic([yes, yes]),
            SAndNot1 | SAndNot1Saveexec | SAndNot1Wrexec => Spread::Logic([no, yes]),
            SOrNot1 | SOrNot1Saveexec => Spread::Logic([yes, no]),
            SAndNot0Saveexec | SAndNot0Wrexec => Spread::Logic([yes, no]),
            SOrNot0Saveexec => Spread::Logic([no, yes]),
            SXor | SXnor | SNot | SXorSaveexec | SXnorSaveexec => Spread::Logic([None, None]),
            VAnd | VOr | VOr3 | VAndOr | VLshlOr | VBfi | VBitop2 | VBitop3 | VPerm | VAlignbit | VAlignbyte
            | VPkMov | VLshrrev | VLshr | VAshrrev | VAshr | SLshr | SAshr | SBfe | SBitset0 | SBitset1 => {
                Spread::Merge
            }
            _ if form.element().is_some_and(|result| result.count > 1) && elements().any(|it| it.count == 1) => {
                Spread::Merge
            }
            _ if elements().any(|element| element.count > 1) => Spread::Pairs,
            VAdd | VSub | VMul | VMad | VMadCo | VLshl | VLshlrev | VLshlAdd | SAdd | SSub | SMul | SLshl
                if form.element().is_some_and(|it| it.format != gfxasm_isa::NumberFormat::Float) =>
            {
                Spread::Upward
            }
            _ => Spread::Any,
        }
    }
}

/// Applies one instruction to a wave's shadow, before it runs.
pub struct Spreading<'a> {
    pub plan: &'a Plan,
    pub wave: &'a Wave,
    pub shadow: &'a mut Shadow,
}

const EXEC: usize = code::EXEC as usize;

impl Spreading<'_> {
    fn words(&self, it: &Use) -> impl Iterator<Item = Taint> {
        it.numbers.clone().map(|number| self.shadow.lanes(number, self.plan.site.id))
    }

    fn any(&self, it: &Use) -> Taint {
        self.words(it).fold(Taint::default(), Taint::or)
    }

    fn all(&self, it: &Use) -> Taint {
        self.words(it).reduce(Taint::and).unwrap_or_default()
    }

    fn bits(&self, it: &Use) -> Taint {
        self.shadow.scalar(&it.numbers, self.plan.site.id)
    }

    /// The value of a scalar operand.
    fn value(&self, role: OperandRole) -> u64 {
        match self.plan.site.instruction.operands().find(|operand| operand.slot.role == role).map(|it| it.value) {
            Some(Value::Registers(registers)) => self.wave.pair(registers.first as u8),
            Some(Value::Constant(bits)) => bits as u64,
            _ => 0,
        }
    }

    pub fn apply(&mut self) {
        let plan = self.plan;
        match plan.spreads[0] {
            Spread::Indexed => {
                let file = if plan.site.instruction.unit() == Unit::Valu {
                    RegisterFile::Vector
                } else {
                    RegisterFile::Scalar
                };
                self.shadow.trust(Access::numbers_of(file));
                plan.uses.iter().filter(|it| it.written).for_each(|it| self.shadow.trust(it.numbers.clone()));
            }
            _ if plan.site.instruction.unit() == Unit::Salu => self.scalar(plan.spreads[0]),
            Spread::ReadLane | Spread::WriteLane | Spread::Swap => self.lane_moves(plan.spreads[0]),
            first => {
                // Both halves of a dual instruction read before either writes.
                let results = [Some(first), plan.spreads.get(1).copied()].into_iter().zip([false, true]);
                let results =
                    results.filter_map(|(spread, of_partner)| Some((self.vector(spread?, of_partner), of_partner)));
                let results: [_; 2] = {
                    let mut results = results;
                    [results.next(), results.next()]
                };
                results.into_iter().flatten().for_each(|(words, of_partner)| self.write_vector(words, of_partner));
            }
        }
    }

    /// The taint of the result's first word, and that of its others.
    fn vector(&self, spread: Spread, of_partner: bool) -> [Taint; 2] {
        let (plan, exec, good) = (self.plan, self.wave.exec(), Taint::default());
        let is_mask = |it: &Use| matches!(it.role, OperandRole::LaneMask | OperandRole::None);
        let own = || {
            plan.uses.iter().filter(move |it| it.read && (it.of_partner == of_partner || it.role == OperandRole::None))
        };
        // A destination that is only partly replaced is read too, but adds nothing.
        let accumulates = matches!(plan.site.instruction.operation(), VFmac | VMac | VDotc) && !of_partner;
        let sources = || own().filter(|it| !is_mask(it) && (!it.written || accumulates));
        let mask = own().find(|it| is_mask(it) && it.numbers.start != EXEC);
        let carry = mask.map_or(good, |mask| self.bits(mask));
        let with = |role| own().find(|it| it.role == role);
        let first_word = |it: &Use| self.words(it).next().unwrap_or_default();
        match spread {
            Spread::Merge => [sources().map(|it| self.all(it)).reduce(Taint::and).unwrap_or_default(); 2],
            Spread::Pairs => [sources().map(|it| self.all(it)).fold(good, Taint::or); 2],
            Spread::Copy => {
                let word = |index| with(OperandRole::A).and_then(|a| self.words(a).nth(index)).unwrap_or_default();
                [word(0), word(1)]
            }
            Spread::Choice => {
                let chosen = mask.map_or(0, |mask| self.wave.pair(mask.numbers.start as u8));
                let side = |role| with(role).map_or(good, first_word);
                [side(OperandRole::A).only(!chosen).or(side(OperandRole::B).only(chosen)).or(carry); 2]
            }
            Spread::AcrossLanes => {
                let moved = with(OperandRole::Data).or(with(OperandRole::A)).or(with(OperandRole::Address));
                let moved = moved.map_or(good, |it| self.all(it));
                [moved.all_if(moved.bits == self.wave.every_lane()); 2]
            }
            Spread::Matrix => {
                let factors =
                    [OperandRole::FactorA, OperandRole::FactorB].into_iter().filter_map(with).map(|it| self.all(it));
                let factors = factors.map(|it| it.all_if(it.bits == self.wave.every_lane())).fold(good, Taint::or);
                let addend = with(OperandRole::Addend).or(with(OperandRole::Result));
                [factors.or(addend.map_or(good, |it| self.all(it))); 2]
            }
            _ => {
                let whole = sources().map(|it| self.any(it)).fold(carry, Taint::or).only(exec);
                [if spread == Spread::Upward { sources().map(first_word).fold(carry, Taint::or) } else { whole }, whole]
            }
        }
    }

    fn write_vector(&mut self, [first, others]: [Taint; 2], of_partner: bool) {
        let (plan, exec) = (self.plan, self.wave.exec());
        let (instruction, spread) = (&plan.site.instruction, plan.spreads[0]);
        let is_narrow = instruction.form().element().is_some_and(|it| it.bits * u16::from(it.count) < 32);
        let is_partial = is_narrow || instruction.shifts_result() || spread == Spread::AcrossLanes;
        for it in plan.uses.iter().filter(|it| it.written && it.of_partner == of_partner) {
            if it.is_scalar() && it.role == OperandRole::Result {
                self.shadow.set_scalar(&it.numbers, first.all_if(first.bits != 0));
            } else if it.is_scalar() {
                self.shadow.set_scalar(&it.numbers, first.or(others).only(exec));
            }
            for number in it.numbers.clone().filter(|_| !it.is_scalar()) {
                let taint = if number == it.numbers.start { first } else { others };
                let taint = if is_partial { taint.and(self.shadow.get(number, plan.site.id)) } else { taint };
                self.shadow.set(number, taint, if spread == Spread::Matrix { u64::MAX } else { exec });
            }
        }
    }

    fn lane_moves(&mut self, spread: Spread) {
        let (plan, exec) = (self.plan, self.wave.exec());
        let Some(result) = plan.with_role(OperandRole::Result) else { return };
        let source = plan.with_role(OperandRole::A);
        let taint = source.map_or(Taint::default(), |it| self.any(it));
        let chosen = match plan.site.instruction.operation() {
            VReadfirstlane => exec.trailing_zeros(),
            _ => self.value(OperandRole::LaneSelect) as u32,
        };
        let lane = 1 << (chosen % self.wave.lanes() as u32);
        match (spread, source) {
            (Spread::ReadLane, _) => self.shadow.set_scalar(&result.numbers, taint.all_if(taint.bits & lane != 0)),
            (Spread::Swap, Some(source)) if result.halves == 3 => {
                let other = self.any(result);
                self.shadow.set(result.numbers.start, taint, exec);
                self.shadow.set(source.numbers.start, other, exec);
            }
            (Spread::Swap, _) => {
                plan.uses.iter().for_each(|it| self.shadow.set(it.numbers.start, Taint::default(), exec))
            }
            _ => self.shadow.set(result.numbers.start, taint, lane),
        }
    }

    fn scalar(&mut self, spread: Spread) {
        let (plan, good, site) = (self.plan, Taint::default(), self.plan.site.id);
        let is_scc = |it: &&Use| it.numbers.start == usize::from(SCC.first);
        let sources = || plan.uses.iter().filter(|it| it.read && it.numbers.start != EXEC);
        let bits_of = |role| plan.with_role(role).map_or(good, |it| self.bits(it));
        let (a, b) = (bits_of(OperandRole::A), bits_of(OperandRole::B));
        let writes_exec = plan.site.instruction.has(Trait::WritesExec);
        let result = match spread {
            Spread::Copy => a,
            Spread::Choice => {
                let (scc, other) = (self.shadow.get(SCC.first.into(), site), plan.with_role(OperandRole::B));
                let unchosen = if plan.site.instruction.operation() == SCselect {
                    other
                } else {
                    plan.with_role(OperandRole::Result)
                };
                let chosen =
                    if self.wave.scalar(SCC.first as u8) != 0 { a } else { unchosen.map_or(good, |it| self.bits(it)) };
                chosen.or(scc.all_if(scc.bits & 1 != 0))
            }
            Spread::Logic(deciders) => {
                let second = if writes_exec { self.wave.pair(EXEC as u8) } else { self.value(OperandRole::B) };
                let deciding = |decider: Option<bool>, value: u64, taint: Taint| {
                    decider.map_or(0, |decider| (if decider { value } else { !value }) & !taint.bits)
                };
                a.or(b).only(!(deciding(deciders[0], self.value(OperandRole::A), a) | deciding(deciders[1], second, b)))
            }
            Spread::Merge | Spread::Pairs => sources().map(|it| self.all(it)).reduce(Taint::and).unwrap_or_default(),
            _ => {
                let whole = sources().map(|it| self.any(it)).fold(good, Taint::or);
                let first = sources().filter_map(|it| self.words(it).next()).fold(good, Taint::or);
                if spread == Spread::Upward { first.or(whole.only(!SCALAR_BITS)) } else { whole }
            }
        };
        let width = plan.with_role(OperandRole::Result).map_or(1, |it| it.numbers.len());
        let whole = if width > 1 { u64::MAX } else { SCALAR_BITS };
        for it in plan.uses.iter().filter(|it| it.written) {
            let taint = match it.role {
                _ if is_scc(&it) => result.all_if(result.bits & whole == whole),
                // What it saves is the old EXEC.
                OperandRole::Result if writes_exec => good,
                _ => result.only(whole),
            };
            self.shadow.set_scalar(&it.numbers, taint);
        }
    }
}
