//! Registers that a load may yet write.

use std::ops::Range;

use gfxasm_analysis::running::{MISSING_WAIT, Ticket, Wait, name_of};
use gfxasm_emulator::Wave;
use gfxasm_isa::{Instruction, OperandRole, Operation, Trait};

use crate::Sanitizer;
use crate::findings::Reporter;
use crate::order::{Progress, Turn};
use crate::plan::{Plan, Use};
use crate::shadow::Bits;

pub struct OpenLoad {
    pub numbers: Range<usize>,
    pub lanes: u64,
    pub halves: u8,
    /// A flat load that reaches both LDS and memory has two.
    pub turns: [Option<Turn>; 2],
    pub ticket: Ticket,
    pub site: u32,
}

#[derive(Default)]
pub struct OpenLoads {
    loads: Vec<OpenLoad>,
    /// Their registers.
    pub busy: Bits,
}

/// Loads that keep no order can pile up without a wait. Beyond this many, the oldest are forgotten.
const MOST: usize = 512;

impl OpenLoads {
    pub fn clear(&mut self) {
        self.retain(|_| false);
    }

    pub fn add(&mut self, load: OpenLoad, progress: &Progress) {
        if self.loads.len() >= MOST {
            self.loads.drain(..MOST / 2);
            self.retire(progress);
        }
        load.numbers.clone().for_each(|number| self.busy.set(number, true));
        self.loads.push(load);
    }

    pub fn retain(&mut self, keeps: impl Fn(&OpenLoad) -> bool) {
        let before = self.loads.len();
        self.loads.retain(keeps);
        if self.loads.len() != before {
            self.busy = Bits::default();
            self.loads.iter().flat_map(|load| load.numbers.clone()).for_each(|number| self.busy.set(number, true));
        }
    }

    pub fn retire(&mut self, progress: &Progress) {
        self.retain(|load| load.turns.iter().flatten().any(|&turn| progress.is_open(turn)));
    }

    /// Reports what the instruction uses too soon. Gives the wait that is missing, so that it is missed only once.
    pub fn check<'p>(
        &self,
        (plan, wave, progress): (&Plan, &Wave, &Progress),
        instruction_of: impl Fn(u32) -> &'p Instruction,
        sanitizer: &Sanitizer<'_>,
        reporter: &mut Reporter<'_>,
    ) -> Option<Wait> {
        let (instruction, counters) = (&plan.site.instruction, &sanitizer.counters);
        let lanes_of = |it: &Use| match instruction.operation() {
            _ if it.is_scalar() => u64::MAX,
            Operation::VReadlane | Operation::VWritelane => {
                let mut operands = instruction.operands().filter(|it| it.slot.role == OperandRole::LaneSelect);
                let lane = operands.next().map_or(0, |it| match it.value {
                    gfxasm_isa::Value::Registers(registers) => wave.scalar(registers.first as u8),
                    gfxasm_isa::Value::Constant(lane) => lane as u32,
                    gfxasm_isa::Value::Special(_) => 0,
                });
                1 << (lane % wave.lanes() as u32)
            }
            _ if plan.crosses_lanes && it.read => wave.every_lane(),
            _ => wave.exec(),
        };
        let (mut wait, mut worst) = (Wait::default(), None);
        for load in &self.loads {
            let open = || load.turns.into_iter().flatten().filter(|&turn| progress.is_open(turn));
            for it in
                plan.uses.iter().filter(|it| it.numbers.start < load.numbers.end && load.numbers.start < it.numbers.end)
            {
                let (lanes, earlier) = (lanes_of(it) & load.lanes, instruction_of(load.site));
                let lands_later =
                    || counters.lands_after(instruction, counters.tickets(instruction, false), earlier, load.ticket);
                let is_unsure = instruction.has(Trait::MaskedBlock) || earlier.has(Trait::MaskedBlock);
                if lanes == 0
                    || it.halves & load.halves == 0
                    || open().next().is_none()
                    || is_unsure
                    || !it.read && lands_later()
                {
                    continue;
                }
                open().for_each(|turn| progress.require(turn, &mut wait));
                worst = Some((load, it, lanes));
            }
        }
        let (load, it, lanes) = worst?;
        let who = reporter.who(wave.index, (!it.is_scalar()).then_some(lanes.trailing_zeros()));
        reporter.report(&MISSING_WAIT, [plan.site.id, load.site], |finding, earlier| {
            let shared = it.numbers.start.max(load.numbers.start)..it.numbers.end.min(load.numbers.end);
            let (registers, used) = (name_of(&sanitizer.isa, shared), if it.read { "read" } else { "overwritten" });
            let names: Vec<&str> = wait.counts().map(|(counter, _)| counters.name(counter)).collect();
            let (earlier, names) = (earlier.instruction.name(), names.join(" and "));
            let message = format!("{registers} is {used} while {earlier} may still be loading it ({names}), in {who}");
            gfxasm_analysis::Finding { message, fix: counters.spell(wait), ..finding }
        });
        Some(wait)
    }
}
