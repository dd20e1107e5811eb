//! An access lane by lane, in any mix of spaces. This is where it faults, and where a watcher hears of it.

use std::sync::atomic::AtomicUsize;

use crate::code::{Outcome, Stop};
use crate::fault::Cause;
use crate::group::Group;
use crate::limits;
use crate::memory::{Buffer, Permission};
use crate::observer::{MemoryAccess, Space};
use crate::wave::{Lanes, Wave, each_lane};

const SPACES: [Space; 3] = [Space::Global, Space::Lds, Space::Scratch];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Load,
    Store,
    Atomic,
}

pub struct Places {
    pub size: u32,
    pub first_word: u32,
    /// Whether the dwords of a wider access must be placed one by one.
    pub comes_apart: bool,
    /// Whether no lane is to blame for a fault.
    pub is_scalar: bool,
    pub lds_bound: usize,
    /// Whose scratch each lane reaches.
    pub owners: [u8; 64],
    /// For each of the spaces.
    lanes: [u64; 3],
    addresses: [u64; 64],
    last_buffer: AtomicUsize,
}

/// Bytes that a lane may access.
enum Spot<'a> {
    Global(&'a Buffer, u64),
    Lds(usize),
    Scratch { owner: usize, offset: usize },
}

/// Makes sure that each lane has the first `bytes` of its scratch.
#[inline(always)]
pub fn grow_scratch(wave: &mut Wave, bytes: u64) {
    let wanted = bytes.div_ceil(4) as usize * wave.halves;
    if wave.scratch.len() < wanted {
        wave.scratch.resize(wanted, Lanes::ZERO);
    }
}

fn scratch_byte(wave: &mut Wave, owner: usize, offset: usize) -> &mut u8 {
    let at = 4 * (offset / 4 * wave.lanes() + owner) + offset % 4;
    &mut bytemuck::cast_slice_mut(&mut wave.scratch)[at]
}

/// As many of the `size` bytes at `offset` as lie within LDS and the bound.
pub fn in_lds(lds: &mut [u8], bound: usize, offset: usize, size: usize) -> &mut [u8] {
    let end = lds.len().min(bound).min(offset + size);
    &mut lds[offset.min(end)..end]
}

impl Spot<'_> {
    fn read(&self, wave: &mut Wave, lds: &mut [u8], bound: usize, into: &mut [u8]) {
        match *self {
            Spot::Global(buffer, address) => assert!(buffer.read(address, into)),
            Spot::Lds(offset) => {
                let bytes = in_lds(lds, bound, offset, into.len());
                into[..bytes.len()].copy_from_slice(bytes);
            }
            Spot::Scratch { owner, offset } => {
                into.iter_mut().zip(offset..).for_each(|(byte, at)| *byte = *scratch_byte(wave, owner, at))
            }
        }
    }

    fn write(&self, wave: &mut Wave, lds: &mut [u8], bound: usize, from: &[u8]) {
        match *self {
            Spot::Global(buffer, address) => assert!(buffer.write(address, from)),
            Spot::Lds(offset) => {
                let bytes = in_lds(lds, bound, offset, from.len());
                bytes.copy_from_slice(&from[..bytes.len()]);
            }
            Spot::Scratch { owner, offset } => {
                from.iter().zip(offset..).for_each(|(byte, at)| *scratch_byte(wave, owner, at) = *byte)
            }
        }
    }
}

impl Places {
    pub fn new(size: u32, first_word: u32) -> Places {
        Places {
            size,
            first_word,
            comes_apart: false,
            is_scalar: false,
            lds_bound: usize::MAX,
            owners: const {
                let (mut lanes, mut lane) = ([0; 64], 0);
                while lane < 64 {
                    lanes[lane] = lane as u8;
                    lane += 1;
                }
                lanes
            },
            lanes: [0; 3],
            addresses: [0; 64],
            last_buffer: AtomicUsize::new(0),
        }
    }

    /// An access that the wave makes as a whole. It counts as lane 0's.
    pub fn single(space: Space, address: u64, size: u32) -> Places {
        let mut places = Places { is_scalar: true, ..Places::new(size, 0) };
        places.put(0, space, address);
        places
    }

    pub fn put(&mut self, lane: usize, space: Space, address: u64) {
        self.lanes[space as usize] |= 1 << lane;
        self.addresses[lane] = address;
    }

    pub fn lanes(&self) -> u64 {
        self.lanes[0] | self.lanes[1] | self.lanes[2]
    }

    pub fn space(&self, lane: usize) -> Space {
        SPACES[self.lanes.iter().position(|lanes| lanes >> lane & 1 != 0).unwrap_or(0)]
    }

    /// The lanes without those whose store the next one overwrites. On hardware that is a single store, and here another
    /// thread could come between them.
    pub fn last_writers(&self) -> u64 {
        let global = self.lanes[Space::Global as usize];
        let pairs = each_lane(global).zip(each_lane(global).skip(1));
        let overwritten = pairs.filter(|&(lane, next)| self.addresses[lane] == self.addresses[next]);
        overwritten.fold(self.lanes(), |lanes, (lane, _)| lanes & !(1 << lane))
    }

    fn spot<'a>(&self, lane: usize, wave: &mut Wave, group: &Group<'a>, effect: Effect) -> Result<Spot<'a>, Stop> {
        let (address, size, writes) = (self.addresses[lane], u64::from(self.size), effect != Effect::Load);
        let blamed = (!self.is_scalar).then_some(lane as u8);
        let spot = match self.space(lane) {
            Space::Global => {
                let buffer = group.memory.find_near(address, &self.last_buffer).filter(|buffer| {
                    buffer.bytes_from(address) >= size && (!writes || buffer.permission == Permission::Write)
                });
                let refuse = || wave.fail(group.memory.refusal(blamed, address, size, writes));
                Spot::Global(buffer.ok_or_else(refuse)?, address)
            }
            Space::Lds if address >= group.lds.len() as u64 => return Ok(Spot::Lds(address as usize)),
            Space::Lds => Spot::Lds(address as usize),
            Space::Scratch if address + size > u64::from(group.scratch_bytes) => {
                let reason = beyond_scratch(address, size, writes, group.scratch_bytes.into());
                return Err(wave.fail(Cause::Access { lane: blamed, reason }));
            }
            Space::Scratch => {
                grow_scratch(wave, address + size);
                Spot::Scratch { owner: self.owners[lane].into(), offset: address as usize }
            }
        };
        if effect == Effect::Atomic && !address.is_multiple_of(size) {
            let reason = format!("an atomic on {size} bytes is at {address:#x}, which is no multiple of {size}");
            return Err(wave.fail(Cause::Access { lane: blamed, reason }));
        }
        Ok(spot)
    }

    /// The lanes that may fault.
    fn suspects(&self, group: &Group<'_>, effect: Effect) -> u64 {
        let [global, _, scratch] = self.lanes;
        let addresses = each_lane(global).map(|lane| self.addresses[lane]);
        let (low, high) = addresses.fold((u64::MAX, 0), |(low, high), it| (low.min(it), high.max(it)));
        let holds_all = |buffer: &Buffer| {
            buffer.bytes_from(low) >= (high - low).saturating_add(self.size.into())
                && (effect == Effect::Load || buffer.permission == Permission::Write)
        };
        match effect {
            Effect::Atomic => self.lanes(),
            _ if global == 0 || group.memory.find_near(low, &self.last_buffer).is_some_and(holds_all) => scratch,
            _ => global | scratch,
        }
    }

    /// Tells the watcher, if there is one, or faults as the access would.
    pub fn announce(&self, wave: &mut Wave, group: &mut Group<'_>, effect: Effect) -> Outcome {
        if group.watcher.is_none() {
            return Ok(());
        }
        each_lane(self.suspects(group, effect)).try_for_each(|lane| self.spot(lane, wave, group, effect).map(drop))?;
        let (reads, writes, addresses) =
            (effect != Effect::Store, effect != Effect::Load, &self.addresses[..wave.lanes()]);
        for (space, lanes) in SPACES.into_iter().zip(self.lanes).filter(|(_, lanes)| *lanes != 0) {
            let access =
                MemoryAccess { space, reads, writes, lanes, addresses, size: self.size, first_word: self.first_word };
            group.observe(|watcher, _| watcher.access(wave, &access))?;
        }
        Ok(())
    }

    /// Fills the first `size` bytes, but for those beyond LDS.
    pub fn read(&self, lane: usize, wave: &mut Wave, group: &mut Group<'_>, into: &mut [u8]) -> Outcome {
        let spot = self.spot(lane, wave, group, Effect::Load)?;
        spot.read(wave, &mut group.lds, self.lds_bound, &mut into[..self.size as usize]);
        Ok(())
    }

    pub fn write(&self, lane: usize, wave: &mut Wave, group: &mut Group<'_>, from: &[u8]) -> Outcome {
        let spot = self.spot(lane, wave, group, Effect::Store)?;
        spot.write(wave, &mut group.lds, self.lds_bound, &from[..self.size as usize]);
        Ok(())
    }

    /// Changes 4 or 8 bytes in one step, and gives what they were.
    pub fn update(
        &self,
        lane: usize,
        wave: &mut Wave,
        group: &mut Group<'_>,
        change: impl Fn(u64) -> u64,
    ) -> Result<u64, Stop> {
        let (spot, size, mut old) = (self.spot(lane, wave, group, Effect::Atomic)?, self.size as usize, [0; 8]);
        if let Spot::Global(buffer, address) = spot {
            return Ok(buffer.update(address, size, change).expect("the buffer holds the bytes"));
        }
        spot.read(wave, &mut group.lds, self.lds_bound, &mut old[..size]);
        let old = u64::from_le_bytes(old);
        spot.write(wave, &mut group.lds, self.lds_bound, &change(old).to_le_bytes()[..size]);
        Ok(old)
    }
}

#[cold]
fn beyond_scratch(offset: u64, size: u64, writes: bool, allowed: u64) -> String {
    let verb = if writes { "writes" } else { "reads" };
    let advice = match offset {
        0x8000_0000..=0xffff_ffff => "is the offset negative?",
        _ if allowed >= limits::SCRATCH_BYTES => "that is the most that a stack may have",
        _ => "raise `.amdhsa_private_segment_fixed_size`, or set `.amdhsa_uses_dynamic_stack`",
    };
    format!("{verb} {size} bytes at offset {offset} of its scratch, which has only {allowed} bytes: {advice}")
}
