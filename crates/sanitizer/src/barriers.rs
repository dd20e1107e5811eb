//! What barriers and atomics tell each wave about the others, and whether the waves agree about their barriers.

use std::collections::BTreeMap;

use gfxasm_analysis::Finding;
use gfxasm_analysis::running::BARRIER_MISMATCH;
use gfxasm_emulator::BarrierEvent;

use crate::findings::Reporter;
use crate::memory::GlobalRace;
use crate::order::{Clock, Progress};

const GROUP: i32 = -1;

#[derive(Clone, Default)]
struct Barrier {
    /// What the waves that have signalled knew, and the same for the last round that is complete.
    gathering: Clock,
    complete: Clock,
}

#[derive(Clone, Default)]
pub struct Member {
    pub knows: Clock,
    /// How often it has signalled the work-group's barrier, and how often passed it.
    pub signals: u32,
    pub passes: u32,
    pub has_stored: bool,
    /// The races of what it read before it had stored anything. They do no harm if it ends that way, as spare waves do.
    pub doubtful: BTreeMap<[u32; 2], GlobalRace>,
    pub has_ended: bool,
}

#[derive(Default)]
pub struct Meetings {
    pub members: Vec<Member>,
    barriers: Vec<Barrier>,
    /// What each wave had issued when it last signalled, and the same for the last round that is complete.
    issuing: Clock,
    pub issued_before_barrier: Clock,
    /// What the waves have passed on through atomics in LDS.
    through_atomics: Clock,
    pub has_named_barriers: bool,
    /// The waves that have signalled in this round, and the first one with its instruction.
    arrived: u32,
    first: Option<(u32, u32)>,
    /// A wave that has done work and ended without signalling in this round, with its instruction.
    absent: Option<(u32, u32)>,
}

impl Meetings {
    pub fn reset(&mut self, waves: u32) {
        let (mut members, mut barriers) = (std::mem::take(&mut self.members), std::mem::take(&mut self.barriers));
        members.clear();
        members.resize(waves as usize, Member::default());
        barriers.clear();
        *self = Meetings { members, barriers, ..Meetings::default() };
    }

    fn waves(&self) -> u32 {
        self.members.len() as u32
    }

    fn barrier(barriers: &mut Vec<Barrier>, number: i32) -> &mut Barrier {
        let index = number.max(0) as usize;
        if barriers.len() <= index {
            barriers.resize(index + 1, Barrier::default());
        }
        &mut barriers[index]
    }

    /// An atomic passes on what its wave has completed.
    pub fn release(&mut self, wave: u32, complete: &[u64; 8]) {
        let (waves, knows) = (self.waves(), &mut self.members[wave as usize].knows);
        knows.set(wave, complete);
        self.through_atomics.join(knows, waves);
    }

    pub fn acquire(&mut self, wave: u32) {
        let waves = self.waves();
        self.members[wave as usize].knows.join(&self.through_atomics, waves);
    }

    /// `state` gives a wave's counters and the instruction that it is at.
    pub fn hear(&mut self, event: BarrierEvent, state: impl Fn(u32) -> (Progress, u32), reporter: &mut Reporter<'_>) {
        let waves = self.waves();
        match event {
            BarrierEvent::Signalled { wave, barrier } => {
                let ((progress, site), member) = (state(wave), &mut self.members[wave as usize]);
                member.knows.set(wave, &progress.retired);
                self.issuing.set(wave, &progress.issued);
                Meetings::barrier(&mut self.barriers, barrier).gathering.join(&member.knows, waves);
                self.has_named_barriers |= barrier != GROUP;
                if barrier == GROUP {
                    member.signals += 1;
                    self.arrive(wave, site, reporter);
                }
            }
            BarrierEvent::Completed { barrier } => {
                let Barrier { gathering, complete } = Meetings::barrier(&mut self.barriers, barrier);
                complete.join(gathering, waves);
                self.issued_before_barrier.join(&self.issuing, waves);
                if barrier == GROUP {
                    self.complete(reporter);
                }
            }
            BarrierEvent::Passed { wave, barrier } => {
                let member = &mut self.members[wave as usize];
                member.knows.join(&Meetings::barrier(&mut self.barriers, barrier).complete, waves);
                member.passes += u32::from(barrier == GROUP);
            }
            BarrierEvent::Ended { wave } => {
                // A wave ends only when all that it has issued is complete.
                let ((progress, site), member) = (state(wave), &mut self.members[wave as usize]);
                member.has_ended = true;
                member.knows.set(wave, &progress.issued);
                Meetings::barrier(&mut self.barriers, GROUP).gathering.join(&member.knows, waves);
                // Leaving before any work is how kernels pass over threads that they do not need.
                if self.arrived >> wave & 1 == 0 && (member.has_stored || member.signals > 0) {
                    self.absent = self.absent.or(Some((wave, site)));
                }
            }
        }
    }

    fn arrive(&mut self, wave: u32, site: u32, reporter: &mut Reporter<'_>) {
        let (first, first_site) = *self.first.get_or_insert((wave, site));
        let is_again = self.arrived >> wave & 1 != 0;
        self.arrived |= 1 << wave;
        if is_again || site != first_site {
            let who = reporter.who(wave, None);
            let message = match is_again {
                true => format!("{who} signals the barrier again before it is complete: wait for it in between"),
                false => format!(
                    "{who} is at this barrier while wave {first} is at another: let all waves run the same ones"
                ),
            };
            reporter.report(&BARRIER_MISMATCH, [site, first_site], |finding, _| Finding { message, ..finding });
        }
    }

    fn complete(&mut self, reporter: &mut Reporter<'_>) {
        self.arrived = 0;
        if let (Some((wave, site)), Some((absent, end))) = (self.first.take(), self.absent.take()) {
            let who = reporter.who(wave, None);
            let message =
                format!("{who} comes to this barrier, and wave {absent} has ended without it: let all waves run it");
            reporter.report(&BARRIER_MISMATCH, [site, end], |finding, _| Finding { message, ..finding });
        }
    }
}
