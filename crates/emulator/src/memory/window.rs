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

/// Whether in each eight lanes, each offset is `step` beyond the one before.
#[inline(always)]
fn is_in_runs(offsets: &Lanes, step: u32) -> bool {
    if offsets.0[1].wrapping_sub(offsets.0[0]) != step {
        return false;
    }
    let mut differences = [0; 8];
    for run in offsets.0.as_chunks::<8>().0 {
        for lane in 0..8 {
            differences[lane] |= run[lane] ^ run[0].wrapping_add(step * lane as u32);
        }
    }
    differences == [0; 8]
}

impl Checked<'_> {
    /// Loads a `T` for each lane of a half, from `skip` bytes beyond its offset.
    #[inline(always)]
    pub fn gather<T: Narrow>(&self, half: usize, skip: usize, into: &mut Lanes) {
        assert!(skip + size_of::<T>() <= self.reach);
        let (offsets, host) = (&self.offsets[half], self.host.wrapping_add(skip));
        let runs = into.0.as_chunks_mut::<8>().0;
        // SAFETY: every lane's bytes are inside the window, and a run is just the bytes of its eight lanes.
        unsafe {
            if is_in_runs(offsets, size_of::<T>() as u32) {
                for (run, into) in runs.iter_mut().enumerate() {
                    let values = host.add(offsets.0[8 * run] as usize).cast::<[T; 8]>().read_unaligned();
                    *into = std::array::from_fn(|lane| values[lane].into());
                }
            } else if is_in_runs(offsets, 0) {
                for (run, into) in runs.iter_mut().enumerate() {
                    *into = [host.add(offsets.0[8 * run] as usize).cast::<T>().read_unaligned().into(); 8];
                }
            } else {
                for (into, &offset) in into.0.iter_mut().zip(&offsets.0) {
                    *into = host.add(offset as usize).cast::<T>().read_unaligned().into();
                }
            }
        }
    }

    /// The opposite, for the active lanes. Of several with one offset, the last wins.
    #[inline(always)]
    pub fn scatter<T: Narrow>(&self, half: usize, skip: usize, from: &Lanes, active: u32) {
        assert!(skip + size_of::<T>() <= self.reach);
        let (offsets, host) = (&self.offsets[half], self.host.wrapping_add(skip));
        // SAFETY: as for `gather`.
        unsafe {
            if active != u32::MAX {
                for lane in each_lane(active.into()) {
                    host.add(offsets.0[lane % 32] as usize).cast::<T>().write_unaligned(T::cut(from.0[lane % 32]));
                }
            } else if is_in_runs(offsets, size_of::<T>() as u32) {
                for (run, from) in from.0.as_chunks::<8>().0.iter().enumerate() {
                    let values = std::array::from_fn(|lane| T::cut(from[lane]));
                    host.add(offsets.0[8 * run] as usize).cast::<[T; 8]>().write_unaligned(values);
                }
            } else {
                for (&value, &offset) in from.0.iter().zip(&offsets.0) {
                    host.add(offset as usize).cast::<T>().write_unaligned(T::cut(value));
                }
            }
        }
    }

    /// Loads `WORDS` dwords for each lane of the wave, into as many rows.
    #[inline(always)]
    pub fn gather_wide<S: Simd, const WORDS: usize>(&self, rows: &mut [Lanes]) {
        let halves = self.offsets.len();
        assert!(4 * WORDS <= self.reach && rows.len() == WORDS * halves);
        for (half, offsets) in self.offsets.iter().enumerate() {
            for (run, offsets) in offsets.0.as_chunks::<8>().0.iter().enumerate() {
                let mut items = [[0; 4]; 8];
                for (item, &offset) in items.iter_mut().zip(offsets) {
                    // SAFETY: every lane's bytes are inside the window.
                    let words = unsafe { self.host.add(offset as usize).cast::<[u32; WORDS]>().read_unaligned() };
                    item[..WORDS].copy_from_slice(&words);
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
        for (half, offsets) in self.offsets.iter().enumerate() {
            for (run, offsets) in offsets.0.as_chunks::<8>().0.iter().enumerate() {
                let (mut words, active) = ([[0; 8]; 4], (active >> (32 * half + 8 * run)) as u8);
                for word in 0..WORDS {
                    words[word] = rows[word * halves + half].0.as_chunks().0[run];
                }
                for (lane, item) in S::to_items(words).iter().enumerate() {
                    if active >> lane & 1 != 0 {
                        // SAFETY: every lane's bytes are inside the window, which `item` is not.
                        unsafe {
                            self.host
                                .add(offsets[lane] as usize)
                                .copy_from_nonoverlapping(item.as_ptr().cast(), 4 * WORDS)
                        };
                    }
                }
            }
        }
    }
}
