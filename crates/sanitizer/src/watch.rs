//! Follows one work-group, instruction by instruction.

use std::collections::HashSet;

use gfxasm_analysis::Finding;
use gfxasm_analysis::running::{REGISTER_BOUNDS, UNWRITTEN_VALUE, Wait, name_of};
use gfxasm_emulator::{BarrierEvent, GroupShape, MemoryAccess, Site, Space, Watcher, Wave};
use gfxasm_isa::{Flow, OperandRole, Operation, RegisterFile, SCC, Trait, Unit, code};

use crate::barriers::Meetings;
use crate::findings::Reporter;
use crate::lds::LdsShadow;
use crate::loads::{OpenLoad, OpenLoads};
use crate::memory::Touch;
use crate::order::{Progress, Track};
use crate::plan::Plan;
use crate::shadow::{Shadow, Taint, Unwritten};
use crate::spread::Spreading;
use crate::{Sanitizer, locked};

#[derive(Default)]
pub struct WaveState {
    pub shadow: Shadow,
    pub progress: Progress,
    loads: OpenLoads,
    /// The last instruction that was not plain.
    site: u32,
    /// Whether that has reached LDS, and whether other memory.
    reached: [bool; 2],
    /// For each word that it loads, the lanes that get nothing.
    pub loaded: [Taint; 32],
    pub loads_nothing: bool,
}

/// What is worth keeping from one work-group to the next.
#[derive(Default)]
pub struct State {
    plans: Vec<Option<Box<Plan>>>,
    waves: Vec<WaveState>,
    lds: LdsShadow,
    meetings: Meetings,
}

pub struct GroupWatch<'a> {
    sanitizer: &'a Sanitizer<'a>,
    reporter: Reporter<'a>,
    state: State,
    /// Whether the instruction that is running needs work when it is done.
    is_pending: bool,
    has_acquired: bool,
}

fn plan_of(plans: &[Option<Box<Plan>>], site: u32) -> &Plan {
    plans[site as usize].as_ref().expect("an instruction has a plan once it has run")
}

impl<'a> GroupWatch<'a> {
    pub fn new(sanitizer: &'a Sanitizer<'a>, group: GroupShape, mut state: State) -> GroupWatch<'a> {
        state.waves.resize_with(group.waves as usize, WaveState::default);
        for wave in &mut state.waves {
            wave.shadow.reset(&sanitizer.at_launch, sanitizer.kernel.wave.lanes());
            wave.loads.clear();
            wave.progress = Progress::default();
        }
        state.lds.reset(group.lds_bytes);
        state.meetings.reset(group.waves);
        let reporter = Reporter { all: &sanitizer.findings, group, seen: HashSet::new() };
        GroupWatch { sanitizer, reporter, state, is_pending: false, has_acquired: false }
    }

    #[cold]
    fn meet(&mut self, site: &Site) {
        let (kernel, plans) = (self.sanitizer.kernel, &mut self.state.plans);
        plans.resize_with(plans.len().max(site.id as usize + 1), || None);
        plans[site.id as usize] = Some(Box::new(Plan::new(site, &self.sanitizer.counters)));
        self.sanitizer.findings.meet(site);
        let vgprs = kernel.descriptor.accum_offset(kernel.processor).unwrap_or(kernel.allocated.vgprs);
        let accumulators = if kernel.processor.has_unified_vgprs() { kernel.allocated.agprs } else { vgprs };
        for access in site.instruction.accesses(site.mode.bank) {
            let registers = access.registers;
            let (given, directive) = match registers.file {
                RegisterFile::Scalar if !self.sanitizer.isa.sgprs().contains(&registers.first) => continue,
                RegisterFile::Scalar => (kernel.allocated.sgprs.unwrap_or(u64::MAX), "next_free_sgpr"),
                RegisterFile::Vector if kernel.processor.has_unified_vgprs() => (vgprs, "accum_offset"),
                RegisterFile::Vector => (vgprs, "next_free_vgpr"),
                RegisterFile::Accumulator => (accumulators, "next_free_vgpr"),
            };
            if u64::from(registers.first + registers.count) > given && !site.instruction.has(Trait::MaskedBlock) {
                let name = name_of(&self.sanitizer.isa, access.numbers());
                let message = format!("{name} is beyond the {given} that a wave is given: raise `.amdhsa_{directive}`");
                self.reporter.report(&REGISTER_BOUNDS, [site.id; 2], |finding, _| Finding { message, ..finding });
            }
        }
    }

    /// For an instruction that waits, is counted, or touches a register that is not settled.
    #[inline(never)]
    fn examine(&mut self, site: u32, wave: &Wave) {
        let (plans, state) = (&self.state.plans, &mut self.state.waves[wave.index as usize]);
        let plan = plan_of(plans, site);
        // A grid's barrier signals to all work-groups, and takes their signals.
        if plan.site.instruction.form().operation() == Operation::GwsBarrier {
            self.sanitizer.global.release(self.reporter.group.index as u32);
            self.has_acquired = true;
        }
        let wait_for = |state: &mut WaveState, wait: &Wait| {
            state.progress.wait(wait);
            state.loads.retire(&state.progress);
        };
        plan.wait.iter().for_each(|wait| wait_for(state, wait));
        if state.loads.busy.meets(&plan.touched) {
            let instruction_of = |site| &plan_of(plans, site).site.instruction;
            let missing =
                state.loads.check((plan, wave, &state.progress), instruction_of, self.sanitizer, &mut self.reporter);
            // A full counter may have retired some too.
            wait_for(state, &missing.unwrap_or_default());
        }
        (state.site, state.reached, self.is_pending) = (site, [false; 2], plan.is_counted);
        if !state.shadow.tainted.meets(&plan.touched) && plan.spreads[0] != crate::spread::Spread::Indexed {
            return;
        }
        let mut sink = Sink { plan, wave, sanitizer: self.sanitizer, reporter: &mut self.reporter };
        if plan.accesses_memory {
            return sink.addresses(&mut state.shadow);
        }
        if plan.site.instruction.flow() != Flow::Next {
            sink.branch(&mut state.shadow);
        }
        Spreading { plan, wave, shadow: &mut state.shadow }.apply();
        let exec = usize::from(code::EXEC)..usize::from(code::EXEC) + 2;
        sink.reach(state.shadow.scalar(&exec, site).only(wave.every_lane()), true, "decides which lanes run", true);
        state.shadow.trust(exec);
    }

    /// Counts an instruction that has run, and opens its results.
    #[inline(never)]
    fn issue(&mut self, wave: &Wave) {
        let (counters, state) = (&self.sanitizer.counters, &mut self.state.waves[wave.index as usize]);
        let plan = plan_of(&self.state.plans, state.site);
        let [reached_lds, reached_memory] = state.reached;
        // A flat access that stays out of LDS is an ordinary one, though from gfx10 on it keeps its place there.
        let tickets =
            counters.tickets(&plan.site.instruction, reached_lds || self.sanitizer.kernel.processor.is_at_least(10, 0));
        let needed = if tickets[1].is_some() { [reached_memory || !reached_lds, reached_lds] } else { [true, false] };
        let mut turns = [None; 2];
        for (index, track) in tickets.iter().enumerate().filter_map(|(index, it)| Some((index, Track::of((*it)?)?))) {
            turns[index] = needed[index].then(|| state.progress.next(track));
            state.progress.issue(track, counters);
        }
        for it in plan.uses.iter().filter(|it| it.written) {
            let lanes = if it.is_scalar() { u64::MAX } else { wave.exec() };
            if let Some(ticket) = tickets[0] {
                let load =
                    OpenLoad { numbers: it.numbers.clone(), lanes, halves: it.halves, turns, ticket, site: state.site };
                state.loads.add(load, &state.progress);
            }
            if plan.accesses_memory && (state.loads_nothing || state.shadow.tainted.meets(&plan.touched)) {
                for (number, &taint) in it.numbers.clone().zip(&state.loaded) {
                    let taint = if it.halves == 3 { taint } else { taint.and(state.shadow.get(number, state.site)) };
                    state.shadow.set(number, taint, lanes);
                }
            }
        }
        if std::mem::take(&mut state.loads_nothing) {
            state.loaded.fill(Taint::default());
        }
    }
}

/// Where a value that was never written does harm.
struct Sink<'a, 'r> {
    plan: &'a Plan,
    wave: &'a Wave,
    sanitizer: &'a Sanitizer<'a>,
    reporter: &'a mut Reporter<'r>,
}

impl Sink<'_, '_> {
    #[inline]
    fn reach(&mut self, taint: Taint, has_lanes: bool, effect: &str, is_sure: bool) {
        let site = self.plan.site.id;
        if taint.bits == 0 || self.reporter.seen.contains(&(site, taint.site, UNWRITTEN_VALUE.name)) {
            return;
        }
        let who = self.reporter.who(self.wave.index, has_lanes.then_some(taint.bits.trailing_zeros()));
        self.reporter.report(&UNWRITTEN_VALUE, [site, taint.site], |finding, reader| {
            let what = match taint.what {
                Unwritten::Register(number) => name_of(&self.sanitizer.isa, number.into()..usize::from(number) + 1),
                Unwritten::Lds => "LDS".into(),
                Unwritten::Scratch => "scratch".into(),
            };
            let reader = reader.instruction.name();
            let message = format!(
                "{reader} reads {what} where nothing has written it, and that {effect} in {who}: write it first"
            );
            Finding { message, ..finding }.unproven_if(!is_sure)
        });
    }

    fn addresses(&mut self, shadow: &mut Shadow) {
        let plan = self.plan;
        let lanes = if plan.site.instruction.unit() == Unit::Smem { 1 } else { self.wave.exec() };
        let is_place = |role| !matches!(role, OperandRole::Data | OperandRole::SecondData | OperandRole::Result);
        for it in plan.uses.iter().filter(|it| it.read && is_place(it.role)) {
            // A tensor's descriptor has words that most kinds of transfer leave unused.
            let used = it.numbers.clone().filter(|_| plan.site.instruction.unit() != Unit::Tensor);
            let taint = used.map(|number| shadow.lanes(number, plan.site.id)).fold(Taint::default(), Taint::or);
            self.reach(taint.only(lanes), !it.is_scalar(), "becomes an address", true);
        }
    }

    fn branch(&mut self, shadow: &mut Shadow) {
        let plan = self.plan;
        for it in plan.uses.iter().filter(|it| it.read) {
            let taint = shadow.scalar(&it.numbers, plan.site.id);
            // One bit that is known to be set decides a test for zero.
            let is_mask = it.numbers.start == usize::from(code::VCC) && it.role == OperandRole::None;
            let is_decided = is_mask && self.wave.mask(code::VCC as u8) & !taint.bits != 0;
            self.reach(taint.all_if(taint.bits != 0 && !is_decided), false, "decides a branch", true);
        }
    }

    /// A store of several words may have padding among them.
    fn store(&mut self, shadow: &Shadow, access: &MemoryAccess<'_>) {
        let data = self.plan.data.iter().skip(access.first_word as usize).take(access.size.div_ceil(4) as usize);
        let words = data.map(|&number| shadow.lanes(number, self.plan.site.id).only(access.lanes));
        let is_whole =
            self.plan.data.iter().all(|&number| shadow.lanes(number, self.plan.site.id).bits & access.lanes != 0);
        self.reach(words.fold(Taint::default(), Taint::or), true, "is stored to memory", is_whole);
    }
}

impl Watcher for GroupWatch<'_> {
    #[inline]
    fn before(&mut self, site: &Site, wave: &Wave, _: &[u8]) {
        let Some(Some(plan)) = self.state.plans.get(site.id as usize) else {
            self.meet(site);
            return self.examine(site.id, wave);
        };
        let state = &self.state.waves[wave.index as usize];
        if !plan.is_plain || state.shadow.tainted.meets(&plan.touched) | state.loads.busy.meets(&plan.touched) {
            self.examine(site.id, wave);
        }
    }

    #[inline]
    fn after(&mut self, _: &Site, wave: &Wave, _: &[u8]) {
        if std::mem::take(&mut self.is_pending) {
            self.issue(wave);
        }
    }

    fn access(&mut self, wave: &Wave, access: &MemoryAccess<'_>) {
        let State { plans, waves, lds, meetings } = &mut self.state;
        let (state, sanitizer) = (&mut waves[wave.index as usize], self.sanitizer);
        let plan = plan_of(plans, state.site);
        if access.lanes == 0 {
            return;
        }
        state.reached[usize::from(access.space != Space::Lds)] = true;
        meetings.members[wave.index as usize].has_stored |= access.writes && access.space != Space::Scratch;
        if access.writes && access.space == Space::Global && state.shadow.tainted.meets(&plan.touched) {
            Sink { plan, wave, sanitizer, reporter: &mut self.reporter }.store(&state.shadow, access);
        }
        let mut touch = Touch { access, plan, wave, state, meetings, sanitizer, reporter: &mut self.reporter };
        match access.space {
            Space::Global => touch.global(&mut self.has_acquired),
            Space::Lds => touch.lds(lds),
            Space::Scratch => touch.scratch(),
        }
    }

    fn barrier(&mut self, event: BarrierEvent) {
        let State { waves, meetings, .. } = &mut self.state;
        if let BarrierEvent::Passed { wave, .. } = event {
            // A barrier completes only after the signal's answer has come in SCC.
            waves[wave as usize].loads.retain(|load| load.numbers.start != usize::from(SCC.first));
        }
        meetings.hear(event, |wave| (waves[wave as usize].progress, waves[wave as usize].site), &mut self.reporter);
    }
}

impl Drop for GroupWatch<'_> {
    fn drop(&mut self) {
        for member in self.state.meetings.members.iter_mut().filter(|it| it.has_stored || !it.has_ended) {
            std::mem::take(&mut member.doubtful).into_values().for_each(|race| race.report(&mut self.reporter));
        }
        locked(&self.sanitizer.spare).push(std::mem::take(&mut self.state));
    }
}
