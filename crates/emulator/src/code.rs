//! A kernel's translated code, and the loop that runs it.
//!
//! A region is all that direct branches reach from one address and that no earlier region has. It is made when a wave
//! first jumps there, and never changes, so all threads share it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use gfxasm_isa::{Instruction, Isa, Trait};

use crate::emit::{Emitted, Emitter};
use crate::fault::Cause;
use crate::group::Group;
use crate::limits;
use crate::memory::{Memory, Permission};
use crate::mode::Mode;
use crate::observer::Site;
use crate::simd::Level;
use crate::translate::translate;
use crate::wave::{Row, Wave};

/// Why the next step does not follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// To a label of the region.
    Jump(u32),
    /// To the wave's `destination`, which is only known as it runs.
    Leave,
    /// Others run first, and then the next step.
    Yield,
    /// Others run first, and then this step again.
    Wait,
    /// The same, for another work-group. Each try counts as an instruction, so that a wait without end has a limit.
    Poll,
    End,
    /// The wave's `fault` says why.
    Fault,
}

pub type Outcome = Result<(), Stop>;
pub type Step = Box<dyn Fn(&mut Wave, &mut Group<'_>) -> Outcome + Send + Sync>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    region: u32,
    step: u32,
    /// The first instruction of the region that is not counted yet. Those that do nothing have no step.
    instruction: u32,
}

/// Where a jump leads, or why it leads nowhere.
type Landing = Result<Position, Box<Cause>>;

struct Region {
    /// Padded to whole chunks.
    steps: Vec<Step>,
    /// For each step, its instruction.
    owners: Vec<u32>,
    instructions: Vec<(u64, Mode)>,
    labels: Vec<Landing>,
    rows: Row,
}

pub struct Code {
    isa: Isa,
    level: Level,
    is_observed: bool,
    regions: boxcar::Vec<Region>,
    /// Each instruction that is translated, with its size.
    known: Mutex<BTreeMap<(u64, Mode), (Position, u8)>>,
}

/// The last few destinations of indirect jumps, which spare calls and returns the lock.
pub struct RecentJumps([((u64, Mode), Position); 64]);

impl Default for RecentJumps {
    fn default() -> RecentJumps {
        // Each slot starts with an address that belongs in another, so none can match.
        RecentJumps(std::array::from_fn(|slot| ((4 * (slot as u64 ^ 1), Mode::default()), Position::default())))
    }
}

/// Why a wave's turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// It has used up its turn.
    Busy,
    /// It seems to wait for another wave, through memory.
    Polling,
    AtBarrier,
    Ended,
    Failed,
}

/// After this many looks at memory in one turn, a wave is taken to be waiting for another.
const POLLS: u32 = 64;

impl Code {
    pub fn new(isa: Isa, level: Level, is_observed: bool) -> Code {
        Code { isa, level, is_observed, regions: boxcar::Vec::new(), known: Mutex::default() }
    }

    pub fn decode(&self, memory: &Memory<'_>, address: u64) -> Result<Instruction, Cause> {
        let code = memory.find(address).filter(|buffer| buffer.permission == Permission::Execute);
        let (code, mut bytes) = (code.ok_or(Cause::PastTheEnd)?, [0; 32]);
        let bytes = &mut bytes[..(code.address() + code.size() - address).min(32) as usize];
        code.read(address, bytes).then(|| self.isa.decode(bytes).ok()).flatten().ok_or(Cause::Undecodable)
    }

    /// The address and the mode of the instruction that a step belongs to.
    pub fn instruction_at(&self, position: Position) -> (u64, Mode) {
        let region = &self.regions[position.region as usize];
        region.instructions[region.owners[position.step as usize] as usize]
    }

    /// Where a wave goes on from, if it jumps here.
    pub fn enter(&self, memory: &Memory<'_>, place: (u64, Mode)) -> Landing {
        let mut known = self.known.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if let Some(landing) = landing(&known, memory, place) {
            return landing;
        }
        let mut builder = Builder {
            code: self,
            memory,
            known: &mut known,
            number: self.regions.count() as u32,
            emitted: Emitted::default(),
            owners: Vec::new(),
            instructions: Vec::new(),
        };
        let region = builder.build(place);
        self.regions.push(region);
        Ok(known[&place].0)
    }

    /// Runs a wave until it has to pause or has done about `budget` instructions. Gives how many it did.
    pub fn run(&self, wave: &mut Wave, group: &mut Group<'_>, budget: u64) -> (u64, Pause) {
        let (mut at, mut count) = (wave.position, 0);
        wave.polls = 0;
        let pause = 'turn: loop {
            let (number, region) = (at.region, &self.regions[at.region as usize]);
            wave.reserve(region.rows);
            while at.region == number {
                let (step, stop) = run_steps(&region.steps, at.step as usize, wave, group);
                let instruction = region.owners[step] + u32::from(!matches!(stop, Stop::Wait | Stop::Poll));
                count += u64::from(instruction - at.instruction);
                at = Position { region: number, step: step as u32, instruction };
                let landing = match stop {
                    Stop::Jump(label) => match region.labels[label as usize] {
                        Ok(position) if count < budget && wave.polls < POLLS => {
                            at = position;
                            continue;
                        }
                        ref landing => landing.clone(),
                    },
                    Stop::Leave => self.leave(wave.destination, group),
                    Stop::Yield => {
                        at.step += 1;
                        break 'turn Pause::Polling;
                    }
                    Stop::Poll => {
                        count += 1;
                        break 'turn Pause::Polling;
                    }
                    Stop::Wait => break 'turn Pause::AtBarrier,
                    Stop::End => break 'turn Pause::Ended,
                    Stop::Fault => break 'turn Pause::Failed,
                };
                match landing {
                    Ok(position) => at = position,
                    Err(cause) => {
                        wave.fault = Some(cause);
                        break 'turn Pause::Failed;
                    }
                }
                if count >= budget || wave.polls >= POLLS {
                    break 'turn if wave.polls >= POLLS { Pause::Polling } else { Pause::Busy };
                }
            }
        };
        wave.position = at;
        wave.clock += count;
        (count, pause)
    }

    #[inline(never)]
    fn leave(&self, place: (u64, Mode), group: &mut Group<'_>) -> Landing {
        let recent = &mut group.recent_jumps.0[(place.0 / 4 % 64) as usize];
        if recent.0 != place {
            *recent = (place, self.enter(group.memory, place)?);
        }
        Ok(recent.1)
    }
}

const CHUNK: usize = 32;

/// Runs steps until one stops, as the last of every stretch does, and gives its number.
///
/// Each step of a chunk is called from a place of its own, which the host predicts twice as fast as one call in a loop.
#[inline(always)]
fn run_steps(steps: &[Step], first: usize, wave: &mut Wave, group: &mut Group<'_>) -> (usize, Stop) {
    let (mut number, mut skipped) = (first / CHUNK, first % CHUNK);
    loop {
        let chunk: &[Step; CHUNK] = &steps.as_chunks().0[number];
        // Nested blocks, each followed by its step. The innermost jumps out to the first step that is to run.
        macro_rules! blocks {
            ([$($label:lifetime $index:literal)*]) => {
                match skipped {
                    $($index => break $label,)*
                    _ => unreachable!(),
                }
            };
            ([$($outer:tt)*] $last:literal $($earlier:literal)*) => {{
                'before: {
                    blocks!([$($outer)* 'before $last] $($earlier)*)
                }
                if let Err(stop) = (*chunk[$last])(wave, group) {
                    return (number * CHUNK + $last, stop);
                }
            }};
        }
        blocks!([] 31 30 29 28 27 26 25 24 23 22 21 20 19 18 17 16 15 14 13 12 11 10 9 8 7 6 5 4 3 2 1 0);
        (number, skipped) = (number + 1, 0);
    }
}

/// What a jump to this place meets, unless it is code that is yet to be translated.
fn landing(known: &BTreeMap<(u64, Mode), (Position, u8)>, memory: &Memory<'_>, place: (u64, Mode)) -> Option<Landing> {
    if let Some(&(position, _)) = known.get(&place) {
        return Some(Ok(position));
    }
    let (address, buffer) = (place.0, memory.find(place.0));
    let code = buffer.filter(|buffer| buffer.permission == Permission::Execute);
    let before = known.range(..(address, Mode::default())).next_back();
    let reason = match before {
        _ if code.is_none() && buffer.is_some() => "is data, not code",
        _ if code.is_none() => "is outside all code",
        _ if address % 4 != 0 => "is not a multiple of 4",
        Some((&(start, _), &(_, size))) if address < start + u64::from(size) => "is in the middle of an instruction",
        _ if known.len() >= limits::TRANSLATED_INSTRUCTIONS => return Some(Err(Box::new(Cause::TooMuchCode))),
        _ => return None,
    };
    let target = address.wrapping_sub(code.map_or(0, |code| code.origin));
    Some(Err(Box::new(Cause::MisplacedJump { target, reason })))
}

struct Builder<'a> {
    code: &'a Code,
    memory: &'a Memory<'a>,
    known: &'a mut BTreeMap<(u64, Mode), (Position, u8)>,
    number: u32,
    emitted: Emitted,
    owners: Vec<u32>,
    instructions: Vec<(u64, Mode)>,
}

impl Builder<'_> {
    fn build(&mut self, entry: (u64, Mode)) -> Region {
        // Lowest address first, so that an instruction is known before a jump into its middle is looked at.
        let mut pending = BTreeSet::from([entry]);
        while let Some(place) = pending.pop_first() {
            if landing(self.known, self.memory, place).is_none() {
                let labels = self.emitted.labels.len();
                self.follow(place);
                pending.extend(&self.emitted.labels[labels..]);
            }
        }
        let Emitted { mut steps, labels, rows } = std::mem::take(&mut self.emitted);
        steps.resize_with(steps.len().next_multiple_of(CHUNK), || Box::new(|_, _| Err(Stop::End)));
        let settled = |place| landing(self.known, self.memory, place).expect("every label was followed");
        Region {
            steps,
            labels: labels.into_iter().map(settled).collect(),
            owners: std::mem::take(&mut self.owners),
            instructions: std::mem::take(&mut self.instructions),
            rows: Row(rows),
        }
    }

    /// Translates one instruction after the other, as long as they run that way.
    fn follow(&mut self, (mut address, mut mode): (u64, Mode)) {
        let start = address;
        loop {
            let decoded = self.code.decode(self.memory, address);
            let is_known = self.known.contains_key(&(address, mode));
            let ends_here = is_known || self.known.len() >= limits::TRANSLATED_INSTRUCTIONS;
            // These steps count as the last instruction's, which is the one to blame.
            if address != start && (ends_here || decoded == Err(Cause::PastTheEnd)) {
                let jump = Stop::Jump(self.emitted.labels.len() as u32);
                self.emitted.labels.extend(ends_here.then_some((address, mode)));
                let step = move |wave: &mut Wave| if ends_here { jump } else { wave.fail(Cause::PastTheEnd) };
                self.emitted.steps.push(Box::new(move |wave, _| Err(step(wave))));
                return self.own_new_steps();
            }
            let (step, instruction) = (self.emitted.steps.len() as u32, self.instructions.len() as u32);
            let (id, size) = (self.known.len() as u32, decoded.as_ref().map_or(4, Instruction::size));
            self.known.insert((address, mode), (Position { region: self.number, step, instruction }, size as u8));
            self.instructions.push((address, mode));
            let goes_on = match decoded {
                Ok(instruction) => self.add(instruction, id, address, &mut mode),
                Err(cause) => {
                    self.emitted.steps.push(Box::new(move |wave, _| Err(wave.fail(cause.clone()))));
                    false
                }
            };
            self.own_new_steps();
            if !goes_on {
                return;
            }
            address += size as u64;
        }
    }

    fn own_new_steps(&mut self) {
        self.owners.resize(self.emitted.steps.len(), self.instructions.len() as u32 - 1);
    }

    fn add(&mut self, instruction: Instruction, id: u32, address: u64, mode: &mut Mode) -> bool {
        let origin = self.memory.find(address).map_or(0, |code| code.origin);
        let site = Site { id, address: address - origin, instruction, mode: *mode };
        let mut emit = Emitter::new(instruction, address, *mode, self.code.level, &mut self.emitted);
        if instruction.has(Trait::ToLds) {
            // The other waves get a turn first: shipped kernels count on such a load being slow, in place of a barrier.
            emit.step(|wave, _| {
                wave.has_given_way = !wave.has_given_way;
                if wave.has_given_way { Err(Stop::Wait) } else { Ok(()) }
            });
        }
        if self.code.is_observed {
            emit.step(move |wave, group| group.observe(|watcher, lds| watcher.before(&site, wave, lds)));
        }
        translate(&mut emit);
        if self.code.is_observed && emit.goes_on {
            emit.step(move |wave, group| group.observe(|watcher, lds| watcher.after(&site, wave, lds)));
        }
        *mode = emit.mode;
        emit.goes_on
    }
}
