//! Scalar memory, and the clocks that it reads.

use std::sync::atomic::AtomicUsize;

use gfxasm_isa::{OperandRole, Operation};

use super::address::{immediate, scalar_of};
use super::places::{Effect, Places};
use super::resource::{Layout, Sgprs};
use super::{is_coherent, size, update};
use crate::code::Outcome;
use crate::emit::{Emitter, Translated};
use crate::group::Group;
use crate::memory::SCRATCH_BASE;
use crate::observer::Space;
use crate::wave::{Scalar, Wave};

#[derive(Clone, Copy)]
enum Base {
    Pointer(Scalar),
    Buffer(Sgprs, Layout),
}

#[derive(Clone, Copy)]
struct Address {
    base: Base,
    offset: Scalar,
    scale: u64,
    immediate: i64,
    size: u32,
}

impl Address {
    fn of(emit: &mut Emitter<'_>) -> Translated<Address> {
        let base = match emit.operand(OperandRole::Resource) {
            Some(descriptor) => Base::Buffer(Sgprs::of(emit, &descriptor)?, Layout::of(emit.processor)),
            None => Base::Pointer(scalar_of(emit, OperandRole::Base)?),
        };
        let size = size(emit)?;
        let scale = match emit.operation() {
            Operation::SScratchLoad | Operation::SScratchStore => 64,
            _ if emit.modifier("scale_offset") != 0 => size.into(),
            _ => 1,
        };
        // Before gfx8 it counts dwords.
        let immediate = if emit.processor.is_at_least(8, 0) {
            immediate(emit).into()
        } else {
            4 * i64::from(immediate(emit) as u32)
        };
        Ok(Address { base, offset: scalar_of(emit, OperandRole::Offset)?, scale, immediate, size })
    }

    /// The address, and how many of the bytes there pass the range check. Each term is aligned by itself.
    #[inline(always)]
    fn resolve(&self, wave: &Wave) -> (u64, u32) {
        let aligned = |value: u64| value & !u64::from(self.size.min(4) - 1);
        let offset =
            aligned(u64::from(self.offset.word(wave)) * self.scale).wrapping_add(aligned(self.immediate as u64));
        let (base, room) = match self.base {
            Base::Pointer(base) => (base.double(wave), u64::MAX),
            Base::Buffer(descriptor, layout) => {
                let (base, size) = layout.scalar_extent(descriptor.bits(wave, 0));
                (base, aligned(size).saturating_sub(offset))
            }
        };
        (aligned(base).wrapping_add(offset), room.min(self.size.into()) as u32)
    }
}

/// Visits the bytes as a whole. In scratch, which is seen with the lanes interleaved, each dword is another lane's.
fn for_each_piece(
    wave: &mut Wave,
    (address, size): (u64, u32),
    mut visit: impl FnMut(&mut Wave, usize, &Places) -> Outcome,
) -> Outcome {
    let Ok(start) = u32::try_from(address.wrapping_sub(SCRATCH_BASE)) else {
        return if size == 0 { Ok(()) } else { visit(wave, 0, &Places::single(Space::Global, address, size)) };
    };
    (0..size.div_ceil(4)).try_for_each(|word| {
        let (dword, mut places) = ((start / 4 + word) as usize, Places::new(size.min(4), word));
        let (owner, offset) = (dword % wave.lanes(), 4 * (dword / wave.lanes()) as u64 + u64::from(start % 4));
        places.is_scalar = true;
        places.put(owner, Space::Scratch, offset);
        visit(wave, owner, &places)
    })
}

#[cold]
#[inline(never)]
fn announce_load(wave: &mut Wave, group: &mut Group<'_>, address: u64, size: u32) -> Outcome {
    Places::single(Space::Global, address, size).announce(wave, group, Effect::Load)
}

#[inline(never)]
fn read_slowly(wave: &mut Wave, group: &mut Group<'_>, (address, size): (u64, u32), into: &mut [u32; 16]) -> Outcome {
    // Compilers widen a load past the end of what it is meant for.
    let size = group.memory.find(address).map_or(size, |buffer| buffer.bytes_from(address).min(size.into()) as u32);
    for_each_piece(wave, (address, size), |wave, lane, places| {
        places.announce(wave, group, Effect::Load)?;
        places.read(lane, wave, group, bytemuck::cast_slice_mut(&mut into[places.first_word as usize..]))
    })
}

fn load<const WORDS: usize>(emit: &mut Emitter<'_>, address: Address) -> Translated {
    let first = usize::from(emit.scalar_target(&emit.required(OperandRole::Result)?)?);
    let is_signed = super::element(emit)?.format == gfxasm_isa::NumberFormat::Signed;
    let extension = if is_signed { 32 - 8 * address.size.min(4) } else { 0 };
    let (polls, last_buffer) = (u32::from(is_coherent(emit)), AtomicUsize::new(0));
    emit.step(move |wave, group| {
        let ((at, size), mut words) = (address.resolve(wave), [0u32; WORDS]);
        let buffer = group.memory.find_near(at, &last_buffer).filter(|_| size as usize == 4 * WORDS);
        if buffer.is_some_and(|buffer| buffer.read(at, bytemuck::cast_slice_mut(&mut words))) {
            if group.watcher.is_some() {
                announce_load(wave, group, at, size)?;
            }
        } else {
            let mut all = [0; 16];
            read_slowly(wave, group, (at, size), &mut all)?;
            all[0] = ((all[0] << extension) as i32 >> extension) as u32;
            words.copy_from_slice(&all[..WORDS]);
        }
        wave.scalars[first..].as_chunks_mut().0[0] = words;
        wave.polls += polls;
        Ok(())
    });
    Ok(())
}

fn store(emit: &mut Emitter<'_>, address: Address) -> Translated {
    let data = Sgprs::of(emit, &emit.required(OperandRole::Data)?)?;
    emit.step(move |wave, group| {
        let (bytes, place) = (data.bits(wave, 0).0.to_le_bytes(), address.resolve(wave));
        for_each_piece(wave, place, |wave, lane, places| {
            places.announce(wave, group, Effect::Store)?;
            places.write(lane, wave, group, &bytes[4 * places.first_word as usize..])
        })
    });
    Ok(())
}

fn atomic(emit: &mut Emitter<'_>, address: Address) -> Translated {
    let (operand, update) = (emit.required(OperandRole::Data)?, update::of(emit, emit.operation(), false)?);
    let (data, size) = (Sgprs::of(emit, &operand)?, address.size);
    let result = data.0.filter(|_| operand.written);
    emit.step(move |wave, group| {
        let ((at, room), bits, mut old) = (address.resolve(wave), data.bits(wave, 0), 0);
        if room == size {
            let (places, [first, second]) =
                (Places::single(Space::Global, at, size), [0, 8 * size].map(|at| bits.get(at, 8 * size)));
            places.announce(wave, group, Effect::Atomic)?;
            old = places.update(0, wave, group, |old| update(old, first, second))?;
        }
        if let Some(first) = result {
            (0..size as u8 / 4).for_each(|word| wave.set_scalar(first + word, (old >> (32 * word)) as u32));
            wave.polls += 1;
        }
        Ok(())
    });
    Ok(())
}

pub fn translate(emit: &mut Emitter<'_>) -> Translated {
    use Operation::*;
    let operation = emit.operation();
    if matches!(operation, SMemtime | SMemrealtime | SGetWaveidInWorkgroup) {
        let result = emit.scalar_target(&emit.required(OperandRole::Result)?)?;
        if operation == SGetWaveidInWorkgroup {
            emit.run(move |wave| wave.set_scalar(result, wave.index));
        } else {
            emit.approximate();
            emit.run(move |wave| {
                wave.clock += 1;
                wave.set_pair(result, wave.clock);
            });
        }
        return Ok(());
    }
    let address = Address::of(emit)?;
    match (operation, address.size) {
        (Load | SScratchLoad, ..=4) => load::<1>(emit, address),
        (Load | SScratchLoad, 8) => load::<2>(emit, address),
        (Load, 12) => load::<3>(emit, address),
        (Load | SScratchLoad, 16) => load::<4>(emit, address),
        (Load, 32) => load::<8>(emit, address),
        (Load, 64) => load::<16>(emit, address),
        (Store | SScratchStore, _) => store(emit, address),
        _ => atomic(emit, address),
    }
}
