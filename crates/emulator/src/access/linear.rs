//! The short cut for an access whose lanes all go to one buffer, to LDS or to scratch: one window, and 32-bit offsets.

use std::sync::atomic::AtomicUsize;

use super::address::{Address, Apertures, Route, lds_bound};
use super::places::grow_scratch;
use super::resource::Plain;
use crate::group::Group;
use crate::memory::window::{Checked, Window, highest};
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::observer::Space;
use crate::simd::Simd;
use crate::wave::{Lanes, Wave};

#[cfg(test)]
thread_local! {
    /// Lets a test hold the short cut to the meaning lane by lane.
    pub static DECLINES: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// What a step knows of its access before it runs.
pub struct Linear {
    pub address: Address,
    pub size: u32,
    last_buffer: AtomicUsize,
}

pub enum Found<'a> {
    /// With the address that the window starts at.
    Global(Window<'a>, u64),
    Lds {
        bound: usize,
    },
    /// A lane's dwords lie a row apart.
    Scratch,
}

/// What the lanes' offsets count from.
enum Origin {
    /// With the first offset that the hardware would not take as it is.
    Global {
        base: u64,
        end: u64,
    },
    Lds {
        bound: usize,
    },
    Scratch,
}

/// The lanes whose value passes the test.
#[inline(always)]
pub fn lanes_where<S: Simd>(halves: &[Lanes], test: impl Fn(u32) -> bool) -> u64 {
    let mut lanes = 0;
    for (half, values) in halves.iter().enumerate() {
        let mut passed = Lanes::ZERO;
        for lane in 0..32 {
            passed.0[lane] = u32::from(test(values.0[lane])).wrapping_neg();
        }
        lanes |= u64::from(S::collect(&passed)) << (32 * half);
    }
    lanes
}

#[inline(always)]
pub fn of_lane(halves: &[Lanes], lane: u32) -> u32 {
    halves[lane as usize / 32].0[lane as usize % 32]
}

#[inline(always)]
fn change(halves: &mut [Lanes], function: impl Fn(u32, u32) -> u32) {
    for (half, values) in halves.iter_mut().enumerate() {
        for lane in 0..32 {
            values.0[lane] = function(values.0[lane], (32 * half + lane) as u32);
        }
    }
}

impl Linear {
    pub fn new(address: Address, size: u32) -> Linear {
        Linear { address, size, last_buffer: AtomicUsize::new(0) }
    }

    /// Fills in the offsets, and gives the lanes that pass a buffer's range check. All others get the offset of one of
    /// those. `active` is not zero.
    #[inline(always)]
    pub fn find<'a, S: Simd>(
        &self,
        wave: &mut Wave,
        group: &Group<'a>,
        active: u64,
        writes: bool,
        offsets: &mut [Lanes],
    ) -> Option<(Found<'a>, u64)> {
        #[cfg(test)]
        if DECLINES.get() {
            return None;
        }
        let Address { ref route, row, scale, offset, .. } = self.address;
        let halves = offsets.len();
        let own = match row {
            Some(row) => &wave.file[usize::from(row.0) * halves..][..halves],
            None => &[Lanes::ZERO; 2][..halves],
        };
        let (origin, added, room) = match *route {
            Route::Lds { bound } => (Origin::Lds { bound: lds_bound(wave, bound) }, offset as u32, u64::MAX),
            Route::Scratch { base } => (Origin::Scratch, base.word(wave).wrapping_add(offset as u32), u64::MAX),
            Route::Based { base, is_signed, .. } => {
                let base = base.double(wave).wrapping_add_signed(offset.into());
                (Origin::Global { base, end: 1 << (32 - u32::from(is_signed)) }, 0, u64::MAX)
            }
            Route::Pointer(apertures) => {
                let high = &wave.file[usize::from(row?.0 + 1) * halves..][..halves];
                let first = of_lane(high, active.trailing_zeros());
                if active & !lanes_where::<S>(high, |high| high == first) != 0 {
                    return None;
                }
                match (u64::from(first) << 32, apertures) {
                    (SHARED_APERTURE, Apertures::ByBase | Apertures::WithLane) => {
                        (Origin::Lds { bound: usize::MAX }, offset as u32, u64::MAX)
                    }
                    (PRIVATE_APERTURE, Apertures::ByBase) => (Origin::Scratch, offset as u32, u64::MAX),
                    (base, _) => {
                        (Origin::Global { base: base.wrapping_add_signed(offset.into()), end: 1 << 32 }, 0, u64::MAX)
                    }
                }
            }
            Route::Buffer(ref buffered) => {
                let (narrow, wide) = buffered.split(offset);
                match buffered.plain(wave, wide)? {
                    Plain::Global { base, room } => (Origin::Global { base, end: 1 << 32 }, narrow, room),
                    Plain::Scratch { base } => (Origin::Scratch, base.wrapping_add(narrow), u64::MAX),
                }
            }
        };
        for (half, offsets) in offsets.iter_mut().enumerate() {
            // In a copy, since the compiler cannot tell that the two do not overlap.
            let mut values = own[half];
            for lane in 0..32 {
                values.0[lane] = values.0[lane].wrapping_add(added);
            }
            *offsets = values;
        }
        if scale != 1 {
            if active & lanes_where::<S>(own, |own| own >> 27 != 0) != 0 {
                return None;
            }
            change(offsets, |offset, _| offset.wrapping_sub(added).wrapping_mul(scale).wrapping_add(added));
        }
        let lanes = if room == u64::MAX { active } else { self.in_range::<S>(offsets, active, room)? };
        let first = of_lane(offsets, lanes.trailing_zeros());
        if lanes != wave.every_lane() {
            for (half, offsets) in offsets.iter_mut().enumerate() {
                S::blend(offsets, &Lanes([first; 32]), !(lanes >> (32 * half)) as u32);
            }
        }
        let found = match origin {
            Origin::Lds { bound } => Found::Lds { bound },
            Origin::Scratch => self.swizzle::<S>(wave, group.scratch_bytes, offsets)?,
            Origin::Global { base, end } => {
                let buffer = group.memory.find_near(base.checked_add(first.into())?, &self.last_buffer)?;
                // An offset before the buffer wraps around, and so lands beyond the window.
                let before = buffer.address().saturating_sub(base);
                if before != 0 {
                    change(offsets, |offset, _| offset.wrapping_sub(before as u32));
                }
                Found::Global(buffer.window(base + before, end.saturating_sub(before), writes)?, base + before)
            }
        };
        Some((found, lanes))
    }

    /// None if no lane is in range, or one is only in part.
    #[inline(always)]
    fn in_range<S: Simd>(&self, offsets: &[Lanes], active: u64, room: u64) -> Option<u64> {
        let last = room.checked_sub(self.size.into())?.min(u32::MAX.into()) as u32;
        if highest(offsets) <= last {
            return Some(active);
        }
        let inside = active & lanes_where::<S>(offsets, |offset| offset <= last);
        let touching = last.saturating_add(self.size - 1);
        (inside != 0 && inside == active & lanes_where::<S>(offsets, |offset| offset <= touching)).then_some(inside)
    }

    /// Turns offsets in each lane's scratch into offsets in the wave's.
    #[inline(always)]
    fn swizzle<S: Simd>(&self, wave: &mut Wave, allowed: u32, offsets: &mut [Lanes]) -> Option<Found<'static>> {
        let (end, odd) = (u64::from(highest(offsets)) + u64::from(self.size), self.size.min(4) - 1);
        if end > u64::from(allowed) || lanes_where::<S>(offsets, |offset| offset & odd != 0) != 0 {
            return None;
        }
        grow_scratch(wave, end);
        let shift = 4 + wave.halves;
        change(offsets, |offset, lane| (offset & !3) << shift | lane << 2 | offset & 3);
        Some(Found::Scratch)
    }
}

impl<'a> Found<'a> {
    /// The space and the address that offsets count from, unless they are swizzled.
    pub fn origin(&self) -> Option<(Space, u64)> {
        match *self {
            Found::Global(_, address) => Some((Space::Global, address)),
            Found::Lds { .. } => Some((Space::Lds, 0)),
            Found::Scratch => None,
        }
    }

    /// With the distance between a lane's dwords if they do not lie side by side.
    #[inline(always)]
    pub fn check(
        self,
        lds: &'a mut [u8],
        scratch: &'a mut [Lanes],
        offsets: &'a [Lanes],
        size: usize,
    ) -> Option<(Checked<'a>, Option<usize>)> {
        let (window, reach, apart) = match self {
            Found::Global(window, _) => (window, size, None),
            Found::Lds { bound } => {
                let end = bound.min(lds.len());
                (Window::of(&mut lds[..end]), size, None)
            }
            Found::Scratch => {
                let row = size_of_val(offsets);
                (Window::of(bytemuck::cast_slice_mut(scratch)), (size - 1) / 4 * row + size.min(4), Some(row))
            }
        };
        Some((window.check(offsets, reach)?, apart))
    }
}
