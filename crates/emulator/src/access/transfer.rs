//! The steps that load and store 1 to 16 bytes for each lane.

use std::sync::atomic::{Ordering, fence};

use gfxasm_isa::{Half, NumberFormat};

use super::address::Address;
use super::linear::{Found, Linear, lanes_where, of_lane};
use super::places::Effect;
use crate::code::{Outcome, Stop};
use crate::emit::{Emitter, Translated};
use crate::group::Group;
use crate::observer::MemoryAccess;
use crate::simd::{Portable, Simd, Work};
use crate::wave::{Lanes, Row, Wave, each_lane};

/// How loaded values get into registers.
#[derive(Clone, Copy)]
pub struct Destination {
    row: Row,
    /// Four temporaries, where the values wait unless they can go straight to the registers.
    pub spare: Row,
    /// How many bits lie above a signed value.
    extension: u32,
    half: Half,
}

impl Destination {
    pub fn of(emit: &mut Emitter<'_>, row: Row) -> Translated<Destination> {
        let element = super::element(emit)?;
        let extension = if element.format == NumberFormat::Signed { 32 - u32::from(element.bits.min(32)) } else { 0 };
        Ok(Destination { row, spare: emit.temporary(4), extension, half: emit.instruction.form().half() })
    }

    pub fn at(self, row: Row) -> Destination {
        Destination { row, ..self }
    }

    /// Moves the values from the spare rows. Active lanes that have loaded nothing get zero.
    #[inline(always)]
    fn fill<S: Simd>(&self, wave: &mut Wave, group: &Group<'_>, words: u16, active: u64, loaded: u64) {
        for word in 0..words {
            for half in 0..wave.halves {
                let (active, loaded) = ((active >> (32 * half)) as u32, (loaded >> (32 * half)) as u32);
                let mut values = *wave.half(self.spare + word, half);
                let into = wave.half_mut(self.row + word, half);
                if loaded != active {
                    S::blend(&mut values, &Lanes::ZERO, !loaded);
                }
                if self.extension != 0 {
                    for value in &mut values.0 {
                        *value = ((*value << self.extension) as i32 >> self.extension) as u32;
                    }
                }
                if self.half != Half::Both {
                    let shift = if self.half == Half::High { 16 } else { 0 };
                    let kept = if group.clears_other_half { 0 } else { 0xffff_0000 >> shift };
                    for lane in 0..32 {
                        values.0[lane] = (values.0[lane] & 0xffff) << shift | into.0[lane] & kept;
                    }
                }
                if active == u32::MAX { *into = values } else { S::blend(into, &values, active) }
            }
        }
    }

    #[inline(never)]
    pub fn fill_slowly(&self, wave: &mut Wave, group: &Group<'_>, words: u16, active: u64) {
        self.fill::<Portable>(wave, group, words, active, active);
    }
}

#[cold]
#[inline(never)]
fn announce(access: &Linear, wave: &mut Wave, group: &mut Group<'_>, effect: Effect) -> Outcome {
    let (writes, active, mut addresses) = (effect == Effect::Store, wave.mask(access.address.mask), [0; 64]);
    let offsets = &mut [Lanes::ZERO; 2][..wave.halves.clamp(1, 2)];
    if let Some((found, lanes)) = access.find::<Portable>(wave, group, active, writes, offsets)
        && let Some((space, base)) = found.origin()
        && found.check(&mut group.lds, &mut wave.scratch, offsets, access.size as usize).is_some()
    {
        let offsets: &[u32] = bytemuck::cast_slice(offsets);
        addresses.iter_mut().zip(offsets).for_each(|(address, &offset)| *address = base + u64::from(offset));
        let (addresses, size, first_word) = (&addresses[..offsets.len()], access.size, access.address.first_word);
        let access = MemoryAccess { space, reads: !writes, writes, lanes, addresses, size, first_word };
        return group.observe(|watcher, _| watcher.access(wave, &access));
    }
    access.address.for_each_piece(wave, access.size, |wave, places| places.announce(wave, group, effect))
}

pub struct Load {
    access: Linear,
    destination: Destination,
    polls: u32,
}

impl Load {
    pub fn new(address: Address, size: u32, destination: Destination, is_coherent: bool) -> Load {
        Load { access: Linear::new(address, size), destination, polls: is_coherent.into() }
    }

    #[inline(always)]
    fn quickly<S: Simd>(&self, wave: &mut Wave, group: &mut Group<'_>, active: u64) -> Option<Outcome> {
        let (size, destination, halves) = (self.access.size as usize, &self.destination, wave.halves.clamp(1, 2));
        let offsets = &mut [Lanes::ZERO; 2][..halves];
        let (found, lanes) = self.access.find::<S>(wave, group, active, false, offsets)?;
        let is_direct = lanes == wave.every_lane() && destination.extension == 0 && destination.half == Half::Both;
        let may_pause = matches!(found, Found::Global(..)) && self.polls == 0 && group.watcher.is_none();
        let (checked, apart) = found.check(&mut group.lds, &mut wave.scratch, offsets, size)?;
        // As on a GPU, the other waves run while the bytes of a gather are on their way.
        if may_pause && checked.is_scattered() {
            wave.has_prefetched = !wave.has_prefetched;
            if wave.has_prefetched {
                checked.prefetch::<S>();
                return Some(Err(Stop::Wait));
            }
        }
        let (row, words) = (if is_direct { destination.row } else { destination.spare }, size.div_ceil(4));
        let rows = &mut wave.file[usize::from(row.0) * halves..][..words * halves];
        match (size, apart) {
            (8, None) => checked.gather_wide::<S, 2>(rows),
            (12, None) => checked.gather_wide::<S, 3>(rows),
            (16, None) => checked.gather_wide::<S, 4>(rows),
            _ => {
                for (index, into) in rows.iter_mut().enumerate() {
                    let (half, skip) = (index & (halves - 1), (index >> (halves - 1)) * apart.unwrap_or(0));
                    match size {
                        1 => checked.gather::<S, u8>(half, 0, into),
                        2 => checked.gather::<S, u16>(half, 0, into),
                        _ => checked.gather::<S, u32>(half, skip, into),
                    }
                }
            }
        }
        if !is_direct {
            destination.fill::<S>(wave, group, words as u16, active, lanes);
        }
        Some(Ok(()))
    }

    #[inline(never)]
    fn slowly(&self, wave: &mut Wave, group: &mut Group<'_>, active: u64) -> Outcome {
        let (Linear { address, size, .. }, spare) = (&self.access, self.destination.spare);
        wave.rows_mut(spare, size.div_ceil(4) as usize).fill(0);
        address.for_each_piece(wave, *size, |wave, places| {
            let first = spare + (places.first_word - address.first_word) as u16;
            for lane in each_lane(places.lanes()) {
                let mut words = [0u32; 4];
                places.read(lane, wave, group, bytemuck::bytes_of_mut(&mut words))?;
                for word in 0..places.size.div_ceil(4) as u16 {
                    wave.rows_mut(first + word, 1)[lane] = words[usize::from(word)];
                }
            }
            Ok(())
        })?;
        self.destination.fill_slowly(wave, group, size.div_ceil(4) as u16, active);
        Ok(())
    }
}

impl Work for Load {
    #[inline(always)]
    fn run<S: Simd>(&self, wave: &mut Wave, group: &mut Group<'_>) -> Outcome {
        let active = wave.mask(self.access.address.mask);
        if active == 0 {
            return Ok(());
        }
        if group.watcher.is_some() {
            announce(&self.access, wave, group, Effect::Load)?;
        }
        wave.polls += self.polls;
        match self.quickly::<S>(wave, group, active) {
            Some(outcome) => outcome,
            None => self.slowly(wave, group, active),
        }
    }
}

pub struct Store {
    access: Linear,
    row: Row,
    /// Where in its register a narrow value is.
    shift: u32,
}

impl Store {
    pub fn new(address: Address, size: u32, row: Row, half: Half) -> Store {
        Store { access: Linear::new(address, size), row, shift: if half == Half::High { 16 } else { 0 } }
    }

    #[inline(always)]
    fn quickly<S: Simd>(&self, wave: &mut Wave, group: &mut Group<'_>, active: u64) -> Option<()> {
        let (size, halves) = (self.access.size as usize, wave.halves.clamp(1, 2));
        let offsets = &mut [Lanes::ZERO; 2][..halves];
        let (found, mut lanes) = self.access.find::<S>(wave, group, active, true, offsets)?;
        if let Found::Global(..) = found {
            // A GPU orders its stores by waiting, which does nothing here.
            fence(Ordering::Release);
            // Lanes that all store to one place do so once, or another thread could come between them.
            let last = of_lane(offsets, lanes.ilog2());
            if last == of_lane(offsets, lanes.trailing_zeros()) {
                lanes = lanes & lanes_where::<S>(offsets, |offset| offset != last) | 1 << lanes.ilog2();
            }
        }
        let (checked, apart) = found.check(&mut group.lds, &mut wave.scratch, offsets, size)?;
        let rows = &wave.file[usize::from(self.row.0) * halves..][..size.div_ceil(4) * halves];
        match (size, apart) {
            (8, None) => checked.scatter_wide::<S, 2>(rows, lanes),
            (12, None) => checked.scatter_wide::<S, 3>(rows, lanes),
            (16, None) => checked.scatter_wide::<S, 4>(rows, lanes),
            _ => {
                for (index, from) in rows.iter().enumerate() {
                    let (half, skip) = (index & (halves - 1), (index >> (halves - 1)) * apart.unwrap_or(0));
                    let (mut values, active) = (*from, (lanes >> (32 * half)) as u32);
                    for value in &mut values.0 {
                        *value >>= self.shift;
                    }
                    match size {
                        1 => checked.scatter::<S, u8>(half, 0, &values, active),
                        2 => checked.scatter::<S, u16>(half, 0, &values, active),
                        _ => checked.scatter::<S, u32>(half, skip, from, active),
                    }
                }
            }
        }
        Some(())
    }

    #[inline(never)]
    fn slowly(&self, wave: &mut Wave, group: &mut Group<'_>) -> Outcome {
        let Linear { address, size, .. } = &self.access;
        fence(Ordering::Release);
        address.for_each_piece(wave, *size, |wave, places| {
            let first = self.row + (places.first_word - address.first_word) as u16;
            each_lane(places.last_writers()).try_for_each(|lane| {
                let mut words = [0u32; 4];
                for word in 0..places.size.div_ceil(4) as u16 {
                    words[usize::from(word)] = wave.row(first + word)[lane] >> self.shift;
                }
                places.write(lane, wave, group, bytemuck::bytes_of(&words))
            })
        })
    }
}

impl Work for Store {
    #[inline(always)]
    fn run<S: Simd>(&self, wave: &mut Wave, group: &mut Group<'_>) -> Outcome {
        let active = wave.mask(self.access.address.mask);
        if active == 0 {
            return Ok(());
        }
        if group.watcher.is_some() {
            announce(&self.access, wave, group, Effect::Store)?;
        }
        match self.quickly::<S>(wave, group, active) {
            Some(()) => Ok(()),
            None => self.slowly(wave, group),
        }
    }
}
