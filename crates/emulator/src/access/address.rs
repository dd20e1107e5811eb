//! Where each lane of a vector instruction goes.

use gfxasm_isa::schema::{Kind, flag};
use gfxasm_isa::{OperandRole, Operation, Spelled, Unit};

use super::places::Places;
use super::resource::Buffered;
use crate::code::Outcome;
use crate::emit::{Emitter, THIS_INSTRUCTION, Translated};
use crate::map::{Input, Target};
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::observer::Space;
use crate::wave::{EXEC, Row, Scalar, Sgpr, Wave, each_lane};

#[derive(Clone, Copy)]
pub struct Address {
    pub route: Route,
    /// Each lane's offset, or the first of the two rows of its address.
    pub row: Option<Row>,
    /// What that offset is multiplied by.
    pub scale: u32,
    /// The instruction's own.
    pub offset: i32,
    /// The lanes that take part.
    pub mask: Sgpr,
    /// Which dword of the instruction's data lies there.
    pub first_word: u32,
}

#[derive(Clone, Copy)]
pub enum Route {
    /// Before gfx9, M0 holds a bound.
    Lds {
        bound: Option<Sgpr>,
    },
    Scratch {
        base: Scalar,
    },
    /// Each lane has a whole address.
    Pointer(Apertures),
    /// Each lane has an offset from a base.
    Based {
        base: Scalar,
        is_signed: bool,
        apertures: Apertures,
    },
    Buffer(Buffered),
}

/// Which addresses mean LDS or scratch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Apertures {
    None,
    /// The upper half of the address decides, before the instruction's offset is added.
    ByBase,
    /// On gfx12.5 the sum decides, and an address in scratch has the number of its lane.
    WithLane,
}

/// The immediate offset, with its sign where it has one.
pub fn immediate(emit: &Emitter<'_>) -> i32 {
    let form = emit.instruction.form();
    let number = form.operands().find(|slot| slot.kind == Kind::Number);
    number.or(form.modifiers().find(|slot| slot.name.bytes() == b"offset")).map_or(0, |slot| {
        match slot.has(flag::SIGNED) {
            true => emit.instruction.bits().get_signed(slot.field) as i32,
            false => emit.instruction.value_of(slot) as i32,
        }
    })
}

/// Zero if the instruction has no such operand.
pub fn scalar_of(emit: &mut Emitter<'_>, role: OperandRole) -> Translated<Scalar> {
    emit.operand(role).map_or(Ok(Scalar::constant(0)), |operand| emit.scalar(&operand))
}

/// A row in which each lane is `stride` beyond the one before, starting at the given bits of M0.
fn by_lane(emit: &mut Emitter<'_>, m0_bits: u32, stride: u32) -> Row {
    let (row, m0) = (emit.temporary(1), emit.m0());
    emit.run(move |wave| {
        let start = wave.scalar(m0) & m0_bits;
        wave.rows_mut(row, 1).iter_mut().zip(0..).for_each(|(offset, lane)| *offset = start + stride * lane);
    });
    row
}

/// The bits of M0 that are an address in LDS.
fn lds_bits(emit: &Emitter<'_>) -> u32 {
    match emit.processor.is_gfx12_5() {
        true => 0xf_ffff,
        false => emit.processor.lds_bytes().next_power_of_two().max(1 << 16) - 1,
    }
}

impl Address {
    pub fn of(emit: &mut Emitter<'_>) -> Translated<Address> {
        let (unit, is_gfx12_5) = (emit.instruction.unit(), emit.processor.is_gfx12_5());
        let adds_lane = matches!(emit.operation(), Operation::LoadAddtid | Operation::StoreAddtid);
        let row = match emit.operand(OperandRole::Address) {
            _ if adds_lane => Some(by_lane(emit, if unit == Unit::Lds { lds_bits(emit) } else { 0 }, 4)),
            operand => operand.map(|operand| emit.row(&operand)).transpose()?,
        };
        let apertures = match unit {
            Unit::Flat if is_gfx12_5 => Apertures::WithLane,
            Unit::Flat => Apertures::ByBase,
            _ => Apertures::None,
        };
        let route = match unit {
            Unit::Lds => Route::Lds { bound: (!emit.processor.is_at_least(9, 0)).then(|| emit.m0()) },
            Unit::Scratch => Route::Scratch { base: scalar_of(emit, OperandRole::Base)? },
            Unit::Flat | Unit::Global if adds_lane || emit.operand(OperandRole::Base).is_some() => {
                Route::Based { base: scalar_of(emit, OperandRole::Base)?, is_signed: is_gfx12_5, apertures }
            }
            Unit::Flat | Unit::Global => Route::Pointer(apertures),
            Unit::Buffer => Route::Buffer(Buffered::of(emit)?),
            _ => return Err(THIS_INSTRUCTION),
        };
        let scale = match emit.modifier("scale_offset") {
            0 => 1,
            _ if emit.operation() == Operation::LoadTr => {
                4 * u32::from(emit.words(&emit.required(OperandRole::Result)?))
            }
            _ => super::size(emit)?,
        };
        Ok(Address { route, row, scale, offset: immediate(emit), mask: EXEC, first_word: 0 })
    }

    /// The side in LDS of a transfer between memory and LDS. The instruction's offset counts on both sides.
    pub fn in_lds(emit: &mut Emitter<'_>, size: u32) -> Translated<Address> {
        let row = match emit.operand(OperandRole::LdsAddress) {
            Some(operand) => emit.row(&operand)?,
            None => by_lane(emit, lds_bits(emit) & !3, size.next_power_of_two()),
        };
        let route = Route::Lds { bound: None };
        Ok(Address { route, row: Some(row), scale: 1, offset: immediate(emit), mask: EXEC, first_word: 0 })
    }

    /// The same, in rows that no result can overwrite. Not for a buffer.
    pub fn saved(self, emit: &mut Emitter<'_>) -> Address {
        let Some(row) = self.row else { return self };
        let count = if matches!(self.route, Route::Pointer(_)) { 2 } else { 1 };
        let copy = emit.temporary(count);
        emit.copy(Input::Rows(row), count, Target::whole(copy));
        Address { row: Some(copy), ..self }
    }

    pub fn further(self, bytes: i32, first_word: u32) -> Address {
        Address { offset: self.offset + bytes, first_word, ..self }
    }

    /// Where the `size` bytes lie that come `skip` bytes into each lane's access.
    pub fn places(&self, wave: &Wave, skip: u32, size: u32) -> Places {
        let mut places = Places::new(size, self.first_word + skip / 4);
        let lanes = each_lane(wave.mask(self.mask));
        let own = self.row.map_or(&[0; 64][..], |row| wave.row(row));
        let offset = i64::from(self.offset) + i64::from(skip);
        let within = |lane: usize| own[lane].wrapping_mul(self.scale).wrapping_add(offset as u32);
        match self.route {
            Route::Lds { bound } => {
                places.lds_bound = lds_bound(wave, bound);
                lanes.for_each(|lane| places.put(lane, Space::Lds, within(lane).into()));
            }
            Route::Scratch { base } => lanes
                .for_each(|lane| places.put(lane, Space::Scratch, within(lane).wrapping_add(base.word(wave)).into())),
            Route::Pointer(apertures) => {
                let high = self.row.map_or(own, |row| wave.row(row + 1));
                for lane in lanes {
                    let pointer = u64::from(own[lane]) | u64::from(high[lane]) << 32;
                    apertures.put(&mut places, wave, lane, pointer, offset);
                }
            }
            Route::Based { base, is_signed, apertures } => {
                for lane in lanes {
                    let own = if is_signed { i64::from(own[lane] as i32) } else { own[lane].into() };
                    apertures.put(&mut places, wave, lane, base.double(wave), own * i64::from(self.scale) + offset);
                }
            }
            Route::Buffer(buffered) => buffered.place(self, wave, skip, &mut places),
        }
        places
    }

    /// Visits an access as a whole, or dword by dword where a buffer checks or swizzles those apart.
    pub fn for_each_piece(
        &self,
        wave: &mut Wave,
        size: u32,
        mut visit: impl FnMut(&mut Wave, &Places) -> Outcome,
    ) -> Outcome {
        let whole = self.places(wave, 0, size);
        if !whole.comes_apart || size <= 4 {
            return visit(wave, &whole);
        }
        (0..size).step_by(4).try_for_each(|skip| {
            let piece = self.places(wave, skip, 4);
            visit(wave, &piece)
        })
    }
}

#[inline(always)]
pub fn lds_bound(wave: &Wave, m0: Option<Sgpr>) -> usize {
    m0.map_or(usize::MAX, |m0| (wave.scalar(m0) & 0x1_ffff) as usize)
}

impl Apertures {
    fn put(self, places: &mut Places, wave: &Wave, lane: usize, base: u64, offset: i64) {
        let address = base.wrapping_add_signed(offset);
        let decisive = if self == Apertures::WithLane { address } else { base };
        match self {
            Apertures::None => places.put(lane, Space::Global, address),
            _ if decisive >> 32 == SHARED_APERTURE >> 32 => places.put(lane, Space::Lds, address & 0xffff_ffff),
            Apertures::ByBase if base >> 32 == PRIVATE_APERTURE >> 32 => {
                places.put(lane, Space::Scratch, address & 0xffff_ffff)
            }
            Apertures::WithLane if address >> 58 == PRIVATE_APERTURE >> 58 => {
                let owner_at = 57 - wave.lanes().ilog2();
                places.put(lane, Space::Scratch, address & ((1 << owner_at) - 1));
                places.owners[lane] = ((address >> owner_at) % wave.lanes() as u64) as u8;
            }
            _ => places.put(lane, Space::Global, address),
        }
    }
}
