//! Copies and fills of a box of bytes, within bounds. The addresses decide which side is the device's, as in HIP.

use gfxasm::unstable::device::{Buffer, Memory};

use crate::border::{Address, require, require_or};
use crate::memory::heap;
use crate::process;
use crate::status::{Code, Status};

/// `hipMemcpyKind`.
pub const HOST_TO_HOST: u32 = 0;
pub const TO_DEVICE: u32 = 1;
pub const TO_HOST: u32 = 2;
pub const ON_DEVICE: u32 = 3;
pub const ANY_DIRECTION: u32 = 4;
const ON_DEVICE_WITHOUT_KERNEL: u32 = 1024;

/// The most that is moved at a time through a buffer of our own.
const PIECE: u64 = 1 << 16;

/// The bytes in a row, the rows in a slice, and the slices.
pub type Extent = [u64; 3];

/// Where a box starts, and how far apart its rows and its slices are.
#[derive(Clone, Copy)]
pub struct Corner {
    pub address: Address,
    pub pitch: u64,
    pub slice: u64,
}

impl Corner {
    pub fn of_line(address: Address) -> Corner {
        Corner::of_rows(address, u64::MAX)
    }

    pub fn of_rows(address: Address, pitch: u64) -> Corner {
        Corner { address, pitch, slice: 0 }
    }

    /// At a position in a larger box, whose slices have `height` rows.
    pub fn within(address: Address, pitch: u64, height: u64, position: [u64; 3]) -> Corner {
        let corner = Corner { address, pitch, slice: pitch.saturating_mul(height) };
        Corner { address: if address == 0 { 0 } else { corner.at(position) }, ..corner }
    }

    fn at(self, [x, y, z]: [u64; 3]) -> Address {
        let offsets = [x, y.saturating_mul(self.pitch), z.saturating_mul(self.slice)];
        offsets.into_iter().fold(self.address, u64::saturating_add)
    }

    /// The buffer that holds the whole box. None for memory of the host that the runtime does not know.
    fn buffer<'a>(self, memory: &'a Memory, extent: Extent, what: &str) -> Result<Option<&'a Buffer>, Code> {
        let [width, height, depth] = extent;
        require_or(width <= self.pitch, Code::INVALID_PITCH_VALUE)?;
        let (address, end) = (self.address, self.at([width, height - 1, depth - 1]));
        let size = end - address;
        match memory.find(address) {
            Some(buffer) if end <= buffer.address() + buffer.size() => return Ok(Some(buffer)),
            Some(buffer) => {
                let (offset, name, room) = (address - buffer.address(), &buffer.name, buffer.size());
                process::warn(format_args!("{what} {size} bytes at offset {offset} of {name}, which has only {room}"));
            }
            None if Memory::is_made_up(address) => {
                process::warn(format_args!(
                    "{what} {size} bytes at {address:#x}, which is in no allocation: was it freed?"
                ));
            }
            None if address != 0 && end <= isize::MAX as u64 => return Ok(None),
            None => {}
        }
        Err(Code::INVALID_VALUE)
    }
}

/// The position and size of each piece of a box.
fn pieces([width, height, depth]: Extent) -> impl Iterator<Item = ([u64; 3], usize)> {
    let rows = (0..depth).flat_map(move |z| (0..height).map(move |y| (y, z)));
    let row = move |(y, z)| (0..width).step_by(PIECE as usize).map(move |x| ([x, y, z], PIECE.min(width - x) as usize));
    rows.flat_map(row)
}

#[derive(Clone, Copy)]
pub struct Transfer {
    pub to: Corner,
    pub from: Corner,
    pub extent: Extent,
    pub direction: u32,
}

impl Transfer {
    pub fn of_line(to: Address, from: Address, size: u64, direction: u32) -> Transfer {
        Transfer { to: Corner::of_line(to), from: Corner::of_line(from), extent: [size, 1, 1], direction }
    }

    pub fn perform(&self) -> Status {
        let Transfer { to, from, extent, direction } = *self;
        if extent.contains(&0) {
            return Ok(());
        }
        let is_direction = direction <= ANY_DIRECTION || direction == ON_DEVICE_WITHOUT_KERNEL;
        require_or(is_direction, Code::INVALID_MEMCPY_DIRECTION)?;
        let heap = heap();
        let source = from.buffer(&heap.memory, extent, "a copy reads")?;
        let target = to.buffer(&heap.memory, extent, "a copy writes")?;
        require(source.or(target).is_some() || matches!(direction, HOST_TO_HOST | ANY_DIRECTION))?;
        let mut between = Vec::new();
        pieces(extent).try_for_each(|(position, size)| {
            let (from, to) = (from.at(position), to.at(position));
            // SAFETY: the program vouches for memory that is in no buffer.
            require(match (source, target) {
                (Some(source), Some(target)) => {
                    between.resize(size, 0);
                    source.read(from, &mut between) && target.write(to, &between)
                }
                (Some(source), None) => source.read(from, unsafe { std::slice::from_raw_parts_mut(to as _, size) }),
                (None, Some(target)) => target.write(to, unsafe { std::slice::from_raw_parts(from as _, size) }),
                (None, None) => {
                    unsafe { std::ptr::copy(from as *const u8, to as *mut u8, size) };
                    true
                }
            })
        })
    }
}

#[derive(Clone, Copy)]
pub struct Fill {
    pub to: Corner,
    /// Its width counts elements.
    pub extent: Extent,
    pub value: u32,
    /// The bytes of an element: 1, 2 or 4.
    pub element: usize,
}

impl Fill {
    pub fn perform(&self) -> Status {
        let Fill { to, extent: [width, height, depth], value, element } = *self;
        let extent = [width.saturating_mul(element as u64), height, depth];
        if extent.contains(&0) {
            return Ok(());
        }
        let heap = heap();
        let target = to.buffer(&heap.memory, extent, "a fill writes").ok().flatten().ok_or(Code::INVALID_VALUE)?;
        let pattern = value.to_le_bytes()[..element].repeat(extent[0].min(PIECE) as usize / element);
        pieces(extent).try_for_each(|(position, size)| require(target.write(to.at(position), &pattern[..size])))
    }
}
