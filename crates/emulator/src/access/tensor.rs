//! Moves a tile of a tensor between memory and LDS, as the groups of SGPRs of its descriptor say.

use gfxasm_isa::Operation;

use super::places::{Effect, Places};
use super::resource::{Bits, Sgprs};
use super::update::arrive;
use crate::code::Outcome;
use crate::emit::{Emitter, Translated};
use crate::fault::Cause;
use crate::group::Group;
use crate::observer::Space;
use crate::wave::Wave;

/// Sizes and strides count elements. The first dimension is the one whose elements lie side by side.
struct Tile {
    in_memory: u64,
    in_lds: u64,
    element: u64,
    /// Zero for a dimension that the tile lacks.
    sizes: [u64; 5],
    /// How much of the tensor there is from the tile's corner on.
    bounds: [u64; 5],
    strides: [u64; 5],
    /// The rows to take instead of the first ones, with the width of their numbers.
    rows: Option<([Bits; 2], u32)>,
    /// How often the tile is moved, and how far each time lies beyond the last in memory and in LDS.
    times: u64,
    advance: (u64, u64),
    /// After so many bytes, a load skips so many of LDS.
    padding: Option<(u64, u64)>,
    barrier: Option<u64>,
}

impl Tile {
    fn new(first: Bits, [low, high]: [Bits; 2], third: Bits, fourth: Bits) -> Tile {
        let mut tile = Tile {
            in_memory: first.get(64, 57),
            in_lds: first.get(32, 32),
            element: 1 << low.get(16, 2),
            sizes: [low.get(112, 16), high.get(0, 16), high.get(16, 16), third.get(112, 16), fourth.get(80, 16)],
            bounds: [low.get(48, 32), low.get(80, 32), third.get(0, 32), third.get(32, 32), fourth.get(48, 32)],
            strides: [1, high.get(32, 48), high.get(80, 48), third.get(64, 48), fourth.get(0, 48)],
            rows: first.has(31).then_some(([third, fourth], 16 << first.get(30, 1))),
            times: 1,
            advance: (0, 0),
            padding: low.has(20).then_some((8 << low.get(22, 3), 4 * (low.get(25, 7) + 1))),
            barrier: low.has(18).then_some(8 * low.get(32, 16)),
        };
        if let Some((_, width)) = tile.rows {
            let count = tile.sizes[1].min(256 / u64::from(width));
            (tile.sizes, tile.times) = ([tile.sizes[0], count, 0, 0, 0], count.min(1));
        } else if low.has(19) {
            // The fields of the fourth dimension say how to repeat.
            (tile.times, tile.advance) = (tile.sizes[3] + 1, (tile.strides[3], tile.bounds[3]));
            tile.sizes[3..].fill(0);
        }
        tile
    }

    fn row_count(&self) -> u64 {
        self.sizes[1..].iter().map(|size| size.max(&1)).product()
    }

    /// Where a row starts, in elements from the tile's corner, and how many of its elements are inside the tensor.
    fn row(&self, time: u64, mut row: u64) -> (u64, u64) {
        let mut start = time * self.advance.0;
        let (mut corner, mut rest, mut is_inside) = ([0; 5], start, true);
        for axis in (1..5).rev().filter(|&axis| self.sizes[axis] != 0 && self.strides[axis] != 0) {
            (corner[axis], rest) = (rest / self.strides[axis], rest % self.strides[axis]);
        }
        for axis in (1..5).filter(|&axis| self.sizes[axis] != 0) {
            let place = match self.rows {
                Some((numbers, width)) => {
                    numbers[row as usize * width as usize / 128].get(row as u32 * width % 128, width)
                }
                None => row % self.sizes[axis],
            };
            is_inside &= corner[axis].saturating_add(place) < self.bounds[axis];
            (start, row) = (start.wrapping_add(place.wrapping_mul(self.strides[axis])), row / self.sizes[axis]);
        }
        (start, if is_inside { self.sizes[0].min(self.bounds[0].saturating_sub(rest)) } else { 0 })
    }

    fn transfer(&self, wave: &mut Wave, group: &mut Group<'_>, loads: bool) -> Outcome {
        let mut bytes = vec![0; (self.sizes[0] * self.element) as usize];
        let (interval, gap) = self.padding.filter(|_| loads).unwrap_or((u64::MAX, 0));
        for (time, row) in (0..self.times).flat_map(|time| (0..self.row_count()).map(move |row| (time, row))) {
            let ((start, inside), length) = (self.row(time, row), bytes.len() as u64);
            let (address, inside) =
                (self.in_memory.wrapping_add(start.wrapping_mul(self.element)), inside * self.element);
            let (in_lds, before) = (self.in_lds + time * self.advance.1 * self.element, row * length);
            bytes.fill(0);
            if !loads {
                copy(wave, group, Space::Lds, in_lds + before, &mut bytes[..inside as usize], Effect::Load)?;
                copy(wave, group, Space::Global, address, &mut bytes[..inside as usize], Effect::Store)?;
                continue;
            }
            copy(wave, group, Space::Global, address, &mut bytes[..inside as usize], Effect::Load)?;
            let mut done = 0u64;
            while done < length {
                let (at, end) = (before + done, length.min(done.saturating_add(interval - (before + done) % interval)));
                let part = &mut bytes[done as usize..end as usize];
                copy(wave, group, Space::Lds, in_lds + at + at / interval * gap, part, Effect::Store)?;
                done = end;
            }
        }
        Ok(())
    }
}

fn copy(
    wave: &mut Wave,
    group: &mut Group<'_>,
    space: Space,
    address: u64,
    bytes: &mut [u8],
    effect: Effect,
) -> Outcome {
    if bytes.is_empty() {
        return Ok(());
    }
    let places = Places::single(space, address, bytes.len() as u32);
    places.announce(wave, group, effect)?;
    if effect == Effect::Load { places.read(0, wave, group, bytes) } else { places.write(0, wave, group, bytes) }
}

pub fn translate(emit: &mut Emitter<'_>) -> Translated {
    let mut groups = [Sgprs(None); 4];
    for (group, operand) in groups.iter_mut().zip(emit.instruction.operands()) {
        *group = Sgprs::of(emit, &operand)?;
    }
    let (loads, most) = (emit.operation() == Operation::TensorLoadToLds, emit.processor.lds_bytes());
    emit.step(move |wave, group| {
        let [first, second, third, mut fourth] = groups.map(|sgprs| sgprs.bits(wave, 0));
        if first.get(0, 2) == 0 {
            return Ok(());
        }
        // Naming the third group again says that there is no fourth, unless both hold rows.
        if groups[2] == groups[3] && !first.has(31) {
            fourth = Bits(0);
        }
        let tile = Tile::new(first, [second, groups[1].bits(wave, 4)], third, fourth);
        let size = u128::from(tile.row_count()) * u128::from(tile.sizes[0] * tile.element * tile.times);
        if size > u128::from(most) {
            let reason = format!("the tensor's descriptor moves {size} bytes, and LDS has at most {most}");
            return Err(wave.fail(Cause::Access { lane: None, reason }));
        }
        if size != 0 {
            tile.transfer(wave, group, loads)?;
        }
        tile.barrier.map_or(Ok(()), |address| {
            let places = Places::single(Space::Lds, address, 8);
            places.announce(wave, group, Effect::Atomic)?;
            places.update(0, wave, group, |barrier| arrive(barrier, 1)).map(drop)
        })
    });
    Ok(())
}
