//! Moves all lanes' values between rows and one stretch of bytes, after one check of the bounds.
//!
//! A check for each lane would double the time of a gather, and keep the transposes from being vectorised.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::{Buffer, Permission};
use crate::simd::Simd;
use crate::wave::{Lanes, each_lane};

/// Bytes that lanes reach by 32-bit offsets. One of a buffer may only be written if [`Buffer::window`] was told so.
pub struct Window<'a> {
    host: *mut u8,
    size: u64,
    bytes: PhantomData<&'a mut [u8]>,
}

/// A window with an offset for each lane, at which at least `reach` bytes lie inside it.
pub struct Checked<'a> {
    host: *mut u8,
    offsets: &'a [Lanes],
    reach: usize,
}

/// What a lane loads into one register.
pub trait Narrow: Pod + Into<u32> {
    fn cut(word: u32) -> Self;
}

macro_rules! narrow {
    ($($type:ty)*) => {$(
        impl Narrow for $type {
            #[inline(always)]
            fn cut(word: u32) -> $type {
                word as $type
            }
        }
    )*};
}

narrow!(u8 u16 u32);

impl Buffer {
    /// At most `most` bytes from `address` on.
    #[inline(always)]
    pub(crate) fn window(&self, address: u64, most: u64, writes: bool) -> Option<Window<'_>> {
        let host = self.locate(address, 0).filter(|_| !writes || self.permission == Permission::Write)?;
        if writes {
            self.note_write();
        }
        Some(Window { host, size: most.min(self.bytes_from(address)), bytes: PhantomData })
    }
}

impl<'a> Window<'a> {
    #[inline(always)]
    pub fn of(bytes: &'a mut [u8]) -> Window<'a> {
        Window { host: bytes.as_mut_ptr(), size: bytes.len() as u64, bytes: PhantomData }
    }

    #[inline(always)]
    pub fn check(self, offsets: &'a [Lanes], reach: usize) -> Option<Checked<'a>> {
        // The margin keeps a run of eight offsets from wrapping around.
        let last = self.size.min(0xffff_ff00).checked_sub(reach as u64)? as u32;
        (highest(offsets) <= last).then_some(Checked { host: self.host, offsets, reach })
    }
}

/// Of the lanes of a wave32 or a wave64.
#[inline(always)]
pub fn highest(halves: &[Lanes]) -> u32 {
    let (low, high, mut highest) = (&halves[0].0, &halves[halves.len() - 1].0, 0);
    for lane in 0..32 {
        highest = highest.max(low[lane].max(high[lane]));
    }
    highest
}

/// Looks at two lanes first, which settles it for most gathers.
#[inline(always)]
fn is_in_runs<S: Simd>(offsets: &Lanes, step: usize) -> bool {
    offsets.0[1].wrapping_sub(offsets.0[0]) == step as u32 && S::is_in_runs(offsets, step as u32)
}

#[allow(clippy::needless_range_loop, reason = "adapters of iterators are not always inlined, and then not vectorised")]
impl Checked<'_> {
    /// Whether, to judge by three lanes, they lie far apart and at no stride that the host could foresee.
    #[inline(always)]
    pub fn is_scattered(&self) -> bool {
        let [first, second, third, ..] = self.offsets[0].0;
        first.abs_diff(second).max(second.abs_diff(third)) > 1 << 18
            && third.wrapping_sub(second) != second.wrapping_sub(first)
    }

    #[inline(always)]
    pub fn prefetch<S: Simd>(&self) {
        for offsets in self.offsets {
            for lane in 0..32 {
                S::prefetch(self.host.wrapping_add(offsets.0[lane] as usize));
            }
        }
    }

    /// Loads a `T` for each lane of a half, from `skip` bytes beyond its offset.
    #[inline(always)]
    pub fn gather<S: Simd, T: Narrow>(&self, half: usize, skip: usize, into: &mut Lanes) {
        assert!(skip + size_of::<T>() <= self.reach);
        let (offsets, host) = (&self.offsets[half], self.host.wrapping_add(skip));
        // SAFETY: every lane's bytes are inside the window, and a run is just the bytes of its eight lanes.
        unsafe {
            if is_in_runs::<S>(offsets, size_of::<T>()) {
                for run in 0..4 {
                    let values = host.add(offsets.0[8 * run] as usize).cast::<[T; 8]>().read_unaligned();
                    for lane in 0..8 {
                        into.0[8 * run + lane] = values[lane].into();
                    }
                }
            } else if is_in_runs::<S>(offsets, 0) {
                for run in 0..4 {
                    let value = host.add(offsets.0[8 * run] as usize).cast::<T>().read_unaligned().into();
                    into.0.as_chunks_mut().0[run] = [value; 8];
                }
            } else {
                for lane in 0..32 {
                    into.0[lane] = host.add(offsets.0[lane] as usize).cast::<T>().read_unaligned().into();
                }
            }
        }
    }

    /// The opposite, for the active lanes. Of several with one offset, the last wins.
    #[inline(always)]
    pub fn scatter<S: Simd, T: Narrow>(&self, half: usize, skip: usize, from: &Lanes, active: u32) {
        assert!(skip + size_of::<T>() <= self.reach);
        let (offsets, host) = (&self.offsets[half], self.host.wrapping_add(skip));
        // SAFETY: as for `gather`.
        unsafe {
            if active != u32::MAX {
                for lane in each_lane(active.into()) {
                    host.add(offsets.0[lane % 32] as usize).cast::<T>().write_unaligned(T::cut(from.0[lane % 32]));
                }
            } else if is_in_runs::<S>(offsets, size_of::<T>()) {
                for run in 0..4 {
                    let mut values = [T::cut(0); 8];
                    for lane in 0..8 {
                        values[lane] = T::cut(from.0[8 * run + lane]);
                    }
                    host.add(offsets.0[8 * run] as usize).cast::<[T; 8]>().write_unaligned(values);
                }
            } else {
                for lane in 0..32 {
                    host.add(offsets.0[lane] as usize).cast::<T>().write_unaligned(T::cut(from.0[lane]));
                }
            }
        }
    }

    /// Loads `WORDS` dwords for each lane of the wave, into as many rows.
    #[inline(always)]
    pub fn gather_wide<S: Simd, const WORDS: usize>(&self, rows: &mut [Lanes]) {
        let halves = self.offsets.len();
        assert!(4 * WORDS <= self.reach && rows.len() == WORDS * halves);
        for half in 0..halves {
            for run in 0..4 {
                let mut items = [[0u32; 4]; 8];
                for lane in 0..8 {
                    let offset = self.offsets[half].0[8 * run + lane] as usize;
                    // SAFETY: every lane's bytes are inside the window, which the item is not.
                    unsafe { self.host.add(offset).copy_to_nonoverlapping(items[lane].as_mut_ptr().cast(), 4 * WORDS) };
                }
                let words = S::to_rows(items);
                for word in 0..WORDS {
                    rows[word * halves + half].0.as_chunks_mut().0[run] = words[word];
                }
            }
        }
    }

    /// The opposite, for the active lanes.
    #[inline(always)]
    pub fn scatter_wide<S: Simd, const WORDS: usize>(&self, rows: &[Lanes], active: u64) {
        let halves = self.offsets.len();
        assert!(4 * WORDS <= self.reach && rows.len() == WORDS * halves);
        for half in 0..halves {
            for run in 0..4 {
                let (mut words, active) = ([[0; 8]; 4], (active >> (32 * half + 8 * run)) as u8);
                for word in 0..WORDS {
                    words[word] = rows[word * halves + half].0.as_chunks().0[run];
                }
                let items = S::to_items(words);
                for lane in 0..8 {
                    if active >> lane & 1 != 0 {
                        let (offset, item) = (self.offsets[half].0[8 * run + lane] as usize, items[lane].as_ptr());
                        // SAFETY: as for `gather_wide`.
                        unsafe { self.host.add(offset).copy_from_nonoverlapping(item.cast(), 4 * WORDS) };
                    }
                }
            }
        }
    }
}
