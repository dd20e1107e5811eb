//! A buffer's descriptor: its layouts, its range checks and its swizzling.

use gfxasm_isa::{Operand, OperandRole, Operation, Value};
use gfxasm_target::Processor;

use super::address::{Address, scalar_of};
use super::places::Places;
use crate::emit::{Emitter, Translated};
use crate::memory::SCRATCH_BASE;
use crate::observer::Space;
use crate::wave::{Scalar, Sgpr, Wave, each_lane};

/// A run of SGPRs, or `null`, which reads as zeros.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Sgprs(pub Option<Sgpr>);

impl Sgprs {
    pub fn of(emit: &Emitter<'_>, operand: &Operand) -> Translated<Sgprs> {
        let first = emit.scalar_target(operand)?;
        Ok(Sgprs(matches!(operand.value, Value::Registers(_)).then_some(first)))
    }

    /// The four from the `skip`th on.
    #[inline(always)]
    pub fn bits(self, wave: &Wave, skip: Sgpr) -> Bits {
        let four = |first: Sgpr| u128::from(wave.pair(first + skip)) | u128::from(wave.pair(first + skip + 2)) << 64;
        Bits(self.0.map_or(0, four))
    }
}

#[derive(Clone, Copy)]
pub struct Bits(pub u128);

impl Bits {
    #[inline(always)]
    pub fn get(self, at: u32, width: u32) -> u64 {
        (self.0 >> at) as u64 & u64::MAX >> (64 - width)
    }

    #[inline(always)]
    pub fn has(self, at: u32) -> bool {
        self.get(at, 1) != 0
    }
}

/// The generations in which the descriptor or its meaning changed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layout {
    Gfx6,
    Gfx8,
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
    Gfx12_5,
}

impl Layout {
    pub fn of(processor: Processor) -> Layout {
        match processor.version().major {
            _ if processor.is_gfx12_5() => Layout::Gfx12_5,
            ..=7 => Layout::Gfx6,
            8 => Layout::Gfx8,
            9 => Layout::Gfx9,
            10 => Layout::Gfx10,
            11 => Layout::Gfx11,
            _ => Layout::Gfx12,
        }
    }

    /// The base, the stride as it is stored, and the number of records.
    #[inline(always)]
    fn extent(self, bits: Bits) -> (u64, u64, u64) {
        match self {
            Layout::Gfx12_5 => (bits.get(0, 57), bits.get(108, 14), bits.get(57, 45)),
            _ => (bits.get(0, 48), bits.get(48, 14), bits.get(64, 32)),
        }
    }

    /// The base and the size in bytes, as a scalar access sees them.
    pub fn scalar_extent(self, bits: Bits) -> (u64, u64) {
        let (base, stride, records) = self.extent(bits);
        (base, if self == Layout::Gfx12_5 { records } else { stride.max(1) * records })
    }

    /// As a typed instruction would give it.
    #[inline(always)]
    pub fn format(self, bits: Bits) -> u64 {
        match self {
            Layout::Gfx6 | Layout::Gfx8 | Layout::Gfx9 => bits.get(111, 4) | bits.get(108, 3) << 4,
            Layout::Gfx10 => bits.get(108, 7),
            _ => bits.get(108, 6),
        }
    }

    #[inline(always)]
    pub fn has_format(self, bits: Bits) -> bool {
        if self < Layout::Gfx10 { bits.get(111, 4) != 0 } else { self == Layout::Gfx12_5 || self.format(bits) != 0 }
    }
}

/// What the number of records bounds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bound {
    Nothing,
    /// The whole offset from the base.
    Bytes,
    /// The same without the index.
    Offset,
    Index,
}

/// A descriptor as one instruction sees it.
pub struct Resource {
    base: u64,
    stride: u64,
    records: u64,
    bound: Bound,
    /// Whether an access must also end within its record.
    within_stride: bool,
    /// The size of the elements that are interleaved, or zero, and of how many records.
    swizzle: (u64, u64),
    adds_lane: bool,
}

/// What a buffer instruction has beside its VGPRs.
#[derive(Clone, Copy)]
pub struct Buffered {
    pub descriptor: Sgprs,
    pub layout: Layout,
    pub offset: Scalar,
    has_index: bool,
    has_offset: bool,
    has_pointer: bool,
    is_formatted: bool,
}

/// A buffer in which the lanes' offsets alone say where they go.
pub enum Plain {
    /// With the bytes from this base on that are in range.
    Global {
        base: u64,
        room: u64,
    },
    Scratch {
        base: u32,
    },
}

impl Buffered {
    pub fn of(emit: &mut Emitter<'_>) -> Translated<Buffered> {
        use Operation::*;
        let formatted = [LoadFormat, LoadD16Format, LoadD16HiFormat, StoreFormat, StoreD16Format, StoreD16HiFormat];
        Ok(Buffered {
            descriptor: Sgprs::of(emit, &emit.required(OperandRole::Resource)?)?,
            layout: Layout::of(emit.processor),
            offset: scalar_of(emit, OperandRole::Offset)?,
            has_index: emit.modifier("idxen") != 0,
            has_offset: emit.modifier("offen") != 0,
            has_pointer: emit.modifier("addr64") != 0,
            is_formatted: formatted.contains(&emit.operation()),
        })
    }

    #[inline(always)]
    fn resource(&self, wave: &Wave) -> Resource {
        use Layout::*;
        let (layout, bits) = (self.layout, self.descriptor.bits(wave, 0));
        let (base, mut stride, records) = layout.extent(bits);
        let adds_lane = layout != Gfx12_5 && bits.has(119);
        match layout {
            Gfx8 | Gfx9 if adds_lane && !self.is_formatted => stride |= bits.get(111, 4) << 14,
            Gfx12 => stride <<= [0, 2, 3, 5][bits.get(114, 2) as usize],
            Gfx12_5 => stride <<= [0, 2, 3, 5][bits.get(122, 2) as usize],
            _ => {}
        }
        let swizzle = match layout {
            Gfx6 | Gfx8 => (bits.get(63, 1) << (1 + bits.get(115, 2)), 8 << bits.get(117, 2)),
            Gfx9 | Gfx10 => (4 * bits.get(63, 1), 8 << bits.get(117, 2)),
            Gfx11 | Gfx12 => ([0, 4, 8, 16][bits.get(62, 2) as usize], 8 << bits.get(117, 2)),
            Gfx12_5 => (16 * bits.get(124, 1), 32),
        };
        let is_swizzled = swizzle.0 != 0;
        let (bound, within_stride) = match layout {
            Gfx6 | Gfx8 | Gfx9 if self.has_pointer || adds_lane => (Bound::Nothing, false),
            Gfx6 if stride != 0 => (Bound::Index, self.has_index),
            Gfx8 if stride != 0 && is_swizzled => (Bound::Index, false),
            Gfx9 if stride != 0 && self.has_index => (Bound::Index, false),
            Gfx6 | Gfx8 | Gfx9 => (Bound::Bytes, false),
            Gfx12_5 if is_swizzled => (Bound::Nothing, false),
            Gfx12_5 => (Bound::Bytes, bits.has(125)),
            _ => match bits.get(124, 2) {
                0 => (Bound::Index, true),
                1 => (Bound::Index, false),
                2 if records != 0 => (Bound::Nothing, false),
                _ if is_swizzled && stride != 0 => (Bound::Index, true),
                _ => (Bound::Offset, false),
            },
        };
        // Without a format, or with an image's type, nothing is bound, and so nothing is in range.
        let is_bound = (layout.has_format(bits) || adds_lane) && bits.get(126, 2) == 0;
        let (bound, records) = if is_bound { (bound, records) } else { (Bound::Offset, 0) };
        Resource { base, stride, records, bound, within_stride, swizzle, adds_lane }
    }

    /// Where in each lane's scratch the offsets start, if the descriptor is that of scratch.
    #[inline(always)]
    fn in_scratch(&self, resource: &Resource, wave: &Wave) -> Option<u32> {
        let start = u32::try_from(resource.base.wrapping_sub(SCRATCH_BASE)).ok()?;
        Some(start.wrapping_add(self.offset.word(wave)) >> (4 + wave.halves))
    }

    /// How much of the instruction's offset is added in 32 bits, and how much in 64.
    #[inline(always)]
    pub fn split(&self, offset: i32) -> (u32, u64) {
        if self.layout == Layout::Gfx12_5 { (0, (offset as u32).into()) } else { (offset as u32, 0) }
    }

    #[inline(always)]
    pub fn plain(&self, wave: &Wave, wide_offset: u64) -> Option<Plain> {
        if self.has_index || self.has_pointer {
            return None;
        }
        let resource = self.resource(wave);
        if let Some(base) = self.in_scratch(&resource, wave) {
            return Some(Plain::Scratch { base: base.wrapping_add(wide_offset as u32) });
        }
        let offset = u64::from(self.offset.word(wave)) + wide_offset;
        let room = match resource.bound {
            Bound::Nothing => u64::MAX,
            Bound::Bytes | Bound::Offset => resource.records.saturating_sub(offset),
            Bound::Index => return None,
        };
        let is_plain = resource.swizzle.0 == 0 && !resource.adds_lane && !resource.within_stride;
        is_plain.then_some(Plain::Global { base: resource.base + offset, room })
    }

    /// Adds the lanes whose bytes are all in range.
    pub fn place(&self, address: &Address, wave: &Wave, skip: u32, places: &mut Places) {
        let (resource, size) = (self.resource(wave), u64::from(places.size));
        let (scalar, scratch) = (u64::from(self.offset.word(wave)), self.in_scratch(&resource, wave));
        let row = |is_there: bool, number: bool| match address.row {
            Some(first) if is_there => wave.row(first + u16::from(number)),
            _ => &[0; 64][..],
        };
        let indices = row(self.has_index && !self.has_pointer, false);
        let offsets = row(self.has_offset && !self.has_pointer, self.has_index);
        let (low, high) = (row(self.has_pointer, false), row(self.has_pointer, true));
        let (narrow, wide) = self.split(address.offset);
        places.comes_apart = scratch.is_none() && (1..size).contains(&resource.swizzle.0);
        for lane in each_lane(wave.mask(address.mask)) {
            let offset = u64::from(offsets[lane].wrapping_add(narrow)) + wide + u64::from(skip);
            if let Some(base) = scratch {
                places.put(lane, Space::Scratch, base.wrapping_add(offset as u32).into());
                continue;
            }
            let index = u64::from(indices[lane]) + if resource.adds_lane { lane as u64 } else { 0 };
            let room = resource.room(self.layout, index, offset, scalar);
            places.comes_apart |= (1..size).contains(&room);
            if room >= size {
                let pointer = u64::from(low[lane]) | u64::from(high[lane]) << 32;
                let at = resource.base + resource.distance(self.layout, index, offset, scalar);
                places.put(lane, Space::Global, at.wrapping_add(pointer));
            }
        }
    }
}

impl Resource {
    /// How many bytes from this place on are in range.
    fn room(&self, layout: Layout, index: u64, offset: u64, scalar: u64) -> u64 {
        let room = match self.bound {
            Bound::Bytes => self.records.saturating_sub(index * self.stride + offset + scalar),
            Bound::Offset => self.records.saturating_sub(offset + scalar),
            Bound::Index if index >= self.records => 0,
            Bound::Index | Bound::Nothing => u64::MAX,
        };
        let in_record = if layout == Layout::Gfx12_5 { offset + scalar } else { offset };
        if self.within_stride { room.min(self.stride.saturating_sub(in_record)) } else { room }
    }

    /// From the base.
    fn distance(&self, layout: Layout, index: u64, offset: u64, scalar: u64) -> u64 {
        let (element, records) = self.swizzle;
        if element == 0 {
            return index * self.stride + offset + scalar;
        }
        // From gfx12 on, the scalar offset is swizzled too.
        let (offset, scalar) = if layout >= Layout::Gfx12 { (offset + scalar, 0) } else { (offset, scalar) };
        let block = index / records * self.stride + offset / element * element;
        scalar + block * records + index % records * element + offset % element
    }
}
