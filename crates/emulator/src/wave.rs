//! The registers of one wave.

use std::ops::Add;

use bytemuck::{Pod, Zeroable};
use gfxasm_isa::{RegisterFile, code};

use crate::code::{Position, Stop};
use crate::fault::Cause;
use crate::mode::Mode;

/// One register in 32 lanes. A VGPR of a wave64 is two of these.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [u32; 32]);

impl Lanes {
    pub const ZERO: Lanes = Lanes([0; 32]);
}

/// A VGPR, an accumulator or a temporary. Adding one gives the next register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row(pub u16);

impl Row {
    /// Where a step spreads its scalar source over the lanes.
    pub(crate) const UNIFORM: Row = Row(0);
    /// Temporaries last for one instruction.
    pub(crate) const TEMPORARIES: Row = Row(1);
    pub const VGPRS: Row = Row(64);

    /// Only processors with 256 VGPRs have accumulators, so these come next.
    pub fn of(file: RegisterFile, number: u16) -> Row {
        Row::VGPRS + number + if file == RegisterFile::Accumulator { 256 } else { 0 }
    }
}

impl Add<u16> for Row {
    type Output = Row;

    #[inline(always)]
    fn add(self, count: u16) -> Row {
        Row(self.0 + count)
    }
}

/// The number of a scalar register: its operand code, or one of those below.
pub type Sgpr = u8;

pub const VCC: Sgpr = code::VCC as Sgpr;
pub const EXEC: Sgpr = code::EXEC as Sgpr;
pub const SCC: Sgpr = code::SCC as Sgpr;
/// Takes what is written to `null`, and what a long write spills past EXEC.
pub const DISCARDED: Sgpr = 128;
/// Temporaries last for one instruction.
pub const SCALAR_TEMPORARIES: Sgpr = 160;
/// Two registers each, which are never written.
pub const ZERO: Sgpr = 240;
pub const ALL_LANES: Sgpr = 242;

/// A scalar source. It is a register or a constant, and the other is zero, so reading one takes no branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub register: Sgpr,
    pub constant: u64,
}

impl Scalar {
    pub const fn register(register: Sgpr) -> Scalar {
        Scalar { register, constant: 0 }
    }

    pub const fn constant(constant: u64) -> Scalar {
        Scalar { register: ZERO, constant }
    }

    /// The upper half of a 64-bit source.
    pub fn high(self) -> Scalar {
        Scalar { register: if self.register == ZERO { ZERO } else { self.register + 1 }, constant: self.constant >> 32 }
    }

    #[inline(always)]
    pub fn word(self, wave: &Wave) -> u32 {
        wave.scalar(self.register) | self.constant as u32
    }

    #[inline(always)]
    pub fn double(self, wave: &Wave) -> u64 {
        wave.pair(self.register) | self.constant
    }
}

#[derive(Debug)]
pub struct Wave {
    pub(crate) scalars: [u32; 256],
    /// Row after row.
    pub(crate) file: Vec<Lanes>,
    /// How many [`Lanes`] a row has: one in wave32, two in wave64.
    pub(crate) halves: usize,
    /// Its number in the work-group.
    pub index: u32,
    /// The VGPRs that the descriptor gives it. An indexed access beyond them reads v0 and writes nothing.
    pub(crate) vgprs: u32,
    /// One row for each dword of a lane's scratch, as far as it has been touched.
    pub(crate) scratch: Vec<Lanes>,
    /// The hardware registers other than MODE, by their IDs.
    pub(crate) hardware: [u32; 64],
    /// Stands in for time. It never goes back, and is the same in every run.
    pub(crate) clock: u64,
    /// How often in this turn it has looked at memory as a loop that waits for another wave does.
    pub(crate) polls: u32,
    /// Whether it has paused at a load, and asked the host for the bytes.
    pub(crate) has_prefetched: bool,
    /// Whether it has paused before a load into LDS.
    pub(crate) has_given_way: bool,
    pub(crate) position: Position,
    /// Where [`Stop::Leave`] goes.
    pub(crate) destination: (u64, Mode),
    /// Why [`Stop::Fault`] came.
    pub(crate) fault: Option<Box<Cause>>,
}

impl Wave {
    pub(crate) fn new(lanes: usize) -> Wave {
        let mut wave = Wave {
            scalars: [0; 256],
            file: Vec::new(),
            halves: lanes / 32,
            index: 0,
            vgprs: 0,
            scratch: Vec::new(),
            hardware: [0; 64],
            clock: 0,
            polls: 0,
            has_prefetched: false,
            has_given_way: false,
            position: Position::default(),
            destination: (0, Mode::default()),
            fault: None,
        };
        wave.set_pair(ALL_LANES, u64::MAX);
        wave.reserve(Row::VGPRS + 3);
        wave
    }

    /// Forgets what the last work-group left, so that results do not depend on which one that was.
    pub(crate) fn clear(&mut self) {
        self.scalars[..usize::from(DISCARDED)].fill(0);
        self.set_scalar(SCC, 0);
        self.file[usize::from(Row::VGPRS.0) * self.halves..].fill(Lanes::ZERO);
        self.scratch.clear();
        (self.hardware, self.clock) = ([0; 64], 0);
    }

    /// Makes sure that the rows before `end` exist.
    #[inline]
    pub(crate) fn reserve(&mut self, end: Row) {
        let wanted = usize::from(end.0) * self.halves;
        if self.file.len() < wanted {
            self.file.resize(wanted, Lanes::ZERO);
        }
    }

    #[inline(always)]
    pub fn lanes(&self) -> usize {
        32 * self.halves
    }

    #[inline(always)]
    pub fn scalar(&self, register: Sgpr) -> u32 {
        self.scalars[usize::from(register)]
    }

    #[inline(always)]
    pub fn pair(&self, first: Sgpr) -> u64 {
        u64::from(self.scalar(first)) | u64::from(self.scalar(first.wrapping_add(1))) << 32
    }

    #[inline(always)]
    pub(crate) fn set_scalar(&mut self, register: Sgpr, value: u32) {
        self.scalars[usize::from(register)] = value;
    }

    #[inline(always)]
    pub(crate) fn set_pair(&mut self, first: Sgpr, value: u64) {
        self.set_scalar(first, value as u32);
        self.set_scalar(first.wrapping_add(1), (value >> 32) as u32);
    }

    /// One bit for each lane of the wave.
    #[inline(always)]
    pub fn every_lane(&self) -> u64 {
        u64::MAX >> (64 - self.lanes())
    }

    /// The lane mask that starts at this register.
    #[inline(always)]
    pub fn mask(&self, first: Sgpr) -> u64 {
        self.pair(first) & self.every_lane()
    }

    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.mask(EXEC)
    }

    /// One value for each lane.
    #[inline(always)]
    pub fn row(&self, row: Row) -> &[u32] {
        self.rows(row, 1)
    }

    /// The values of several registers, one row after the other.
    #[inline(always)]
    pub fn rows(&self, first: Row, count: usize) -> &[u32] {
        bytemuck::cast_slice(&self.file[usize::from(first.0) * self.halves..][..count * self.halves])
    }

    /// The same for a register that the code so far may never have named, and that is then zero.
    pub fn row_or_zeros(&self, row: Row) -> &[u32] {
        if usize::from(row.0) * self.halves < self.file.len() { self.row(row) } else { &[0; 64][..self.lanes()] }
    }

    #[inline(always)]
    pub(crate) fn rows_mut(&mut self, first: Row, count: usize) -> &mut [u32] {
        bytemuck::cast_slice_mut(&mut self.file[usize::from(first.0) * self.halves..][..count * self.halves])
    }

    /// A copy of a row, with zeros for the lanes that a wave32 lacks.
    #[inline(always)]
    pub(crate) fn copy_of(&self, row: Row) -> [u32; 64] {
        let upper = if self.halves == 2 { *self.half(row, 1) } else { Lanes::ZERO };
        bytemuck::cast([*self.half(row, 0), upper])
    }

    /// Writes the lanes of `mask`.
    #[inline(always)]
    pub(crate) fn write(&mut self, row: Row, values: &[u32; 64], mask: u64) {
        for (half, values) in values.as_chunks::<32>().0.iter().enumerate().take(self.halves) {
            let (lanes, mask) = (&mut self.half_mut(row, half).0, (mask >> (32 * half)) as u32);
            if mask == u32::MAX {
                *lanes = *values;
            } else {
                each_lane(mask.into()).for_each(|lane| lanes[lane % 32] = values[lane % 32]);
            }
        }
    }

    #[inline(always)]
    pub(crate) fn half(&self, row: Row, half: usize) -> &Lanes {
        &self.file[usize::from(row.0) * self.halves + half]
    }

    #[inline(always)]
    pub(crate) fn half_mut(&mut self, row: Row, half: usize) -> &mut Lanes {
        &mut self.file[usize::from(row.0) * self.halves + half]
    }

    /// Gives every lane the same value.
    #[inline(always)]
    pub(crate) fn fill(&mut self, row: Row, value: u32) {
        *self.half_mut(row, 0) = Lanes([value; 32]);
        if self.halves == 2 {
            *self.half_mut(row, 1) = Lanes([value; 32]);
        }
    }

    #[cold]
    pub(crate) fn fail(&mut self, cause: Cause) -> Stop {
        self.fault = Some(Box::new(cause));
        Stop::Fault
    }
}

/// The lanes of a mask, lowest first.
#[inline(always)]
pub fn each_lane(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % 64)?;
        mask &= mask - 1;
        Some(lane)
    })
}
