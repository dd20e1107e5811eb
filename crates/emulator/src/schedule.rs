//! Gives work-groups to threads, and turns to their waves.
//!
//! Work-groups start in order, and a thread runs one to its end if it can. One that takes long or seems to wait for
//! another is parked, and more are started, so that kernels whose work-groups spin on each other finish.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};

use gfxasm_descriptor::Field;

use crate::access::grid::GridBarrier;
use crate::barriers::{Barriers, GROUP};
use crate::code::{Code, Pause, Position};
use crate::fault::{Cause, Error, Fault};
use crate::group::Group;
use crate::launch::{Launch, Progress, Summary};
use crate::limits;
use crate::memory::Memory;
use crate::module::Kernel;
use crate::observer::{BarrierEvent, GroupShape};
use crate::start::Start;
use crate::wave::{Wave, each_lane};

/// In instructions: a wave's turn, a work-group's, and the work that is done before threads are worth starting.
const WAVE_TURN: u64 = 1 << 14;
const GROUP_TURN: u64 = 1 << 20;
const ALONE: u64 = 1 << 15;
/// How long a work-group may go on after a later one has failed, in case it fails too and is the one to report.
const GRACE: u64 = 1 << 24;

/// A work-group that has started.
struct Resident<'a> {
    shape: GroupShape,
    group: Group<'a>,
    waves: Vec<Wave>,
    /// The waves that have not ended, and the one that ran last.
    live: u64,
    last: usize,
    /// For how many rounds no wave has got on.
    idle_rounds: u8,
}

enum Turn {
    Done,
    Parked,
    Failed(Cause),
}

struct Queue<'a> {
    parked: VecDeque<Box<Resident<'a>>>,
    started: u64,
    /// Parked work-groups and new ones take turns.
    prefers_new: bool,
    /// That of the first work-group that has one, with its index, and the count of steps when the first fault came.
    fault: Option<(u64, Fault, u64)>,
}

struct Schedule<'a> {
    launch: &'a Launch<'a>,
    kernel: &'a Kernel,
    memory: &'a Memory<'a>,
    start: &'a Start,
    code: &'a Code,
    grid_barrier: &'a GridBarrier,
    entry: Position,
    groups: u64,
    most_parked: usize,
    queue: Mutex<Queue<'a>>,
    steps: AtomicU64,
    done: AtomicU64,
}

pub fn run(launch: &Launch<'_>, kernel: &Kernel, memory: &Memory<'_>, start: &Start) -> Result<Summary, Error> {
    let code = &kernel.code[usize::from(launch.observer.is_some())];
    let entry = code.enter(memory, start.entry);
    let entry = entry.map_err(|cause| Error::Load(format!("the kernel cannot start: its descriptor {cause}")))?;
    let waves = launch.threads.iter().product::<u32>().div_ceil(kernel.wave.lanes());
    let grid_barrier = GridBarrier { groups: launch.groups().iter().product(), arrivals: AtomicU64::new(0) };
    let schedule = Schedule {
        launch,
        kernel,
        memory,
        start,
        code,
        grid_barrier: &grid_barrier,
        entry,
        groups: grid_barrier.groups,
        most_parked: limits::RESIDENT_WAVES / waves as usize,
        queue: Mutex::new(Queue { parked: VecDeque::new(), started: 0, prefers_new: true, fault: None }),
        steps: AtomicU64::new(0),
        done: AtomicU64::new(0),
    };
    schedule.work(if launch.jobs > 1 { ALONE } else { u64::MAX });
    let left = (schedule.groups - schedule.done.load(Relaxed)).min(launch.jobs as u64) as usize;
    let finished = gfxasm_parallel::in_order(0..left, left, |_| schedule.work(u64::MAX), Ok::<(), Error>);
    match schedule.queue().fault.take() {
        Some((_, fault, _)) => Err(Error::Fault(Box::new(fault))),
        None => finished.map(|()| Summary { groups: schedule.groups, steps: schedule.steps.load(Relaxed) }),
    }
}

impl<'a> Schedule<'a> {
    fn queue(&self) -> MutexGuard<'_, Queue<'a>> {
        self.queue.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Runs work-groups until none is left for this thread, or it has done about `most` instructions.
    fn work(&self, most: u64) {
        let (mut spare, mut steps, mut reported) = (None, 0, 0);
        while steps < most
            && let Some(mut resident) = self.next(&mut spare)
        {
            let allowed = self.launch.max_steps.saturating_sub(self.steps.load(Relaxed));
            let (count, mut turn) = self.turn(&mut resident, GROUP_TURN.min(most).min(allowed.saturating_add(1)));
            let total = self.steps.fetch_add(count, Relaxed) + count;
            steps += count;
            if !matches!(turn, Turn::Failed(_)) {
                // Setting a work-group up takes time too, even if it does nothing.
                reported += count + 1024;
                if total > self.launch.max_steps {
                    turn = Turn::Failed(Cause::TooManySteps(self.launch.max_steps));
                } else if reported >= GROUP_TURN {
                    reported = 0;
                    let progress = Progress { groups_done: self.done.load(Relaxed), groups: self.groups, steps: total };
                    if self.launch.proceed.is_some_and(|proceed| !proceed(progress)) {
                        turn = Turn::Failed(Cause::Interrupted);
                    }
                }
            }
            match turn {
                Turn::Done => {
                    self.done.fetch_add(1, Relaxed);
                    resident.group.watcher = None;
                    spare = Some(resident);
                }
                Turn::Parked => {
                    self.launch.runtime.inspect(|runtime| (runtime.serve)());
                    self.queue().parked.push_back(resident);
                }
                Turn::Failed(cause) => self.fail(&resident, cause),
            }
        }
    }

    fn next(&self, spare: &mut Option<Box<Resident<'a>>>) -> Option<Box<Resident<'a>>> {
        let mut queue = self.queue();
        if let Some((index, ref fault, since)) = queue.fault {
            let is_over = matches!(fault.cause, Cause::Interrupted | Cause::TooManySteps(_))
                || self.steps.load(Relaxed) - since > GRACE;
            queue.parked.retain(|resident| resident.shape.index < index && !is_over);
            return queue.parked.pop_front();
        }
        let can_start = queue.started < self.groups && queue.parked.len() < self.most_parked;
        let starts = can_start && (queue.prefers_new || queue.parked.is_empty());
        queue.prefers_new = !starts;
        if !starts {
            return queue.parked.pop_front();
        }
        let index = queue.started;
        queue.started += 1;
        drop(queue);
        Some(self.set_up(index, spare.take()))
    }

    fn set_up(&self, index: u64, spare: Option<Box<Resident<'a>>>) -> Box<Resident<'a>> {
        let (launch, kernel, [across, down, _]) = (self.launch, self.kernel, self.launch.groups());
        let id = [index % across, index / across % down, index / across / down];
        let threads = std::array::from_fn(|axis| {
            let size = u64::from(launch.threads[axis]);
            size.min(launch.grid[axis] - id[axis] * size) as u32
        });
        let lanes = kernel.wave.lanes();
        let (waves, lds_bytes) = (threads.iter().product::<u32>().div_ceil(lanes), launch.lds_bytes(kernel));
        let shape = GroupShape { id: id.map(|id| id as u32), index, threads, waves, lds_bytes: lds_bytes as u32 };
        let mut resident = spare.unwrap_or_else(|| {
            let lds = lds_bytes.next_multiple_of(kernel.processor.lds_granule()) as usize;
            let group = Group {
                clears_other_half: kernel.has_ecc,
                grid_barrier: self.grid_barrier,
                matrices: crate::matrix::Workspace::new(launch.exact_matrices),
                ..Group::new(self.memory, lds, self.start.scratch_bytes)
            };
            Box::new(Resident { shape, group, waves: Vec::new(), live: 0, last: 0, idle_rounds: 0 })
        });
        (resident.shape, resident.live) = (shape, (1 << waves) - 1);
        resident.group.lds.fill(0);
        resident.group.scratch_bytes = self.start.scratch_bytes;
        resident.group.barriers = Barriers::new(waves, 4 * kernel.field(Field::NamedBarrierCount) as u32);
        resident.group.watcher = launch.observer.map(|observer| observer.watch(&shape));
        resident.waves.resize_with(waves as usize, || Wave::new(lanes as usize));
        for (index, wave) in (0..).zip(&mut resident.waves) {
            self.start.set_up(wave, &shape, index);
            wave.position = self.entry;
        }
        resident
    }

    /// Gives the waves turns in a round. Returns how many instructions they ran.
    fn turn(&self, resident: &mut Resident<'_>, budget: u64) -> (u64, Turn) {
        let mut steps = 0;
        loop {
            let (before, mut polls) = (steps, false);
            for index in each_lane(resident.live) {
                let wave = &mut resident.waves[index];
                let (count, pause) = self.code.run(wave, &mut resident.group, WAVE_TURN.min(budget));
                steps += count;
                resident.last = index;
                match pause {
                    Pause::Busy | Pause::AtBarrier => {}
                    Pause::Polling => polls = true,
                    Pause::Ended => {
                        resident.live &= !(1 << index);
                        resident.group.tell(BarrierEvent::Ended { wave: index as u32 });
                        if resident.group.barriers.end(index as u32) {
                            resident.group.tell(BarrierEvent::Completed { barrier: GROUP });
                        }
                    }
                    Pause::Failed => return (steps, Turn::Failed(wave.fault.take().map_or(Cause::Trap, |it| *it))),
                }
            }
            // A wave that signals and then waits has run no whole instruction, nor has one that pauses twice at a load.
            resident.idle_rounds = if steps == before { resident.idle_rounds + 1 } else { 0 };
            match () {
                () if resident.live == 0 => return (steps, Turn::Done),
                () if resident.idle_rounds > 2 => return (steps, Turn::Failed(Cause::Deadlock)),
                () if polls || steps >= budget => return (steps, Turn::Parked),
                () => {}
            }
        }
    }

    fn fail(&self, resident: &Resident<'_>, cause: Cause) {
        let (address, mode) = self.code.instruction_at(resident.waves[resident.last].position);
        let fault = Fault {
            cause,
            address: address.wrapping_sub(self.memory.find(address).map_or(self.kernel.origin, |code| code.origin)),
            instruction: self.code.decode(self.memory, address).ok(),
            bank: mode.bank,
            group: resident.shape.id,
            wave: resident.last as u32,
        };
        // Running out of steps while waiting for a work-group that has failed is not the cause.
        let is_secondary = matches!(fault.cause, Cause::Interrupted | Cause::TooManySteps(_));
        let mut queue = self.queue();
        if queue.fault.as_ref().is_none_or(|(first, ..)| resident.shape.index < *first && !is_secondary) {
            queue.fault = Some((resident.shape.index, fault, self.steps.load(Relaxed)));
        }
    }
}
