//! HIP's many spellings of a copy and of a fill.

use crate::border::{Address, Handle, In, Out, Triple, require, require_or};
use crate::status::{Code, Status};
use crate::streams::{self, Operation};
use crate::transfers::{ANY_DIRECTION, Corner, Fill, HOST_TO_HOST, ON_DEVICE, TO_DEVICE, TO_HOST, Transfer};
use crate::{code, device, lacking, pointers};

/// `hipPitchedPtr`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pitched {
    pub address: Address,
    pub pitch: u64,
    pub width: u64,
    pub height: u64,
}

/// `hipMemcpy3DParms`, and one side of it.
#[repr(C)]
pub struct Copy3D(Side3D, Side3D, Triple<u64>, u32);
#[repr(C)]
struct Side3D {
    array: Handle,
    position: [u64; 3],
    memory: Pitched,
}

/// `hip_Memcpy2D` and `HIP_MEMCPY3D`: the source, the destination and the extent.
#[repr(C)]
pub struct DriverCopy2D([DriverSide2D; 2], [u64; 2]);
#[repr(C)]
pub struct DriverCopy3D([DriverSide3D; 2], [u64; 3]);
/// The position, and the memory.
#[repr(C)]
struct DriverSide2D([u64; 2], DriverMemory);
/// The position with its level of detail, the memory, and the rows in each of its slices.
#[repr(C)]
struct DriverSide3D([u64; 4], DriverMemory, u64);
#[repr(C)]
struct DriverMemory {
    memory_type: u32,
    on_host: Address,
    on_device: Address,
    array: Handle,
    pitch: u64,
}

type Planned = Result<Operation, Code>;

pub fn line(to: Address, from: Address, size: u64, direction: u32) -> Planned {
    Ok(Operation::Copy(Transfer::of_line(to, from, size, direction)))
}

fn between_peers(to: Address, from: Address, size: u64, ordinals: [i32; 2]) -> Planned {
    ordinals.into_iter().try_for_each(device::check).and(line(to, from, size, ON_DEVICE))
}

fn rows(to: (Address, u64), from: (Address, u64), width: u64, height: u64, direction: u32) -> Planned {
    let [to, from] = [to, from].map(|(address, pitch)| Corner::of_rows(address, pitch));
    Ok(Operation::Copy(Transfer { to, from, extent: [width, height, 1], direction }))
}

pub fn slices(parameters: In<Copy3D>) -> Planned {
    let Copy3D(from, to, extent, direction) = parameters.get()?;
    let corner = |Side3D { array, position, memory }| match array {
        0 => Ok(Corner::within(memory.address, memory.pitch, memory.height, position)),
        _ => Err(lacking::refuse("a copy with an array")),
    };
    Ok(Operation::Copy(Transfer { from: corner(from)?, to: corner(to)?, extent: extent.array(), direction }))
}

fn driver_rows(parameters: In<DriverCopy2D>) -> Planned {
    let DriverCopy2D(sides, [width, height]) = parameters.get()?;
    let sides = sides.map(|DriverSide2D([x, y], memory)| DriverSide3D([x, y, 0, 0], memory, 0));
    driver_copy(DriverCopy3D(sides, [width, height, 1]))
}

fn driver_copy(DriverCopy3D(sides, extent): DriverCopy3D) -> Planned {
    let types = pointers::memory_types();
    let [from, to] = sides.map(|DriverSide3D([x, y, z, _], memory, height)| {
        let address = match memory.memory_type {
            array if array == types.array => return Err(lacking::refuse("a copy with an array")),
            host if host == types.host => memory.on_host,
            _ => memory.on_device,
        };
        let or_tight = |given: u64, tight: u64| if given == 0 { tight } else { given };
        Ok(Corner::within(address, or_tight(memory.pitch, extent[0]), or_tight(height, extent[1]), [x, y, z]))
    });
    Ok(Operation::Copy(Transfer { from: from?, to: to?, extent, direction: ANY_DIRECTION }))
}

/// The address of a part of a variable. `wrong` is the direction that cannot be meant.
fn part_of(symbol: Address, size: u64, offset: u64, direction: u32, wrong: u32) -> Result<Address, Code> {
    require_or(direction != HOST_TO_HOST && direction != wrong, Code::INVALID_MEMCPY_DIRECTION)?;
    let (address, room) = code::loaded().variable(symbol)?;
    require(offset.saturating_add(size) <= room).map(|()| address + offset)
}

fn to_symbol(symbol: Address, from: Address, size: u64, offset: u64, direction: u32) -> Planned {
    line(part_of(symbol, size, offset, direction, TO_HOST)?, from, size, direction)
}

fn from_symbol(to: Address, symbol: Address, size: u64, offset: u64, direction: u32) -> Planned {
    line(to, part_of(symbol, size, offset, direction, TO_DEVICE)?, size, direction)
}

pub fn fill_rows<T: Into<u32>>(to: Address, pitch: u64, value: T, width: u64, height: u64) -> Planned {
    let (to, extent) = (Corner::of_rows(to, pitch), [width, height, 1]);
    Ok(Operation::Fill(Fill { to, extent, value: value.into(), element: size_of::<T>() }))
}

fn fill<T: Into<u32>>(to: Address, value: T, count: u64) -> Planned {
    fill_rows(to, u64::MAX, value, count, 1)
}

fn fill_slices(to: Pitched, value: i32, extent: Triple<u64>) -> Planned {
    let to = Corner::within(to.address, to.pitch, to.height, [0; 3]);
    Ok(Operation::Fill(Fill { to, extent: extent.array(), value: value as u32, element: 1 }))
}

/// Each operation has a function that waits for it, and one with a stream as its last parameter.
macro_rules! both {
    ($($waiting:ident, $streamed:ident($($parameter:ident: $type:ty),*) => $plan:expr;)*) => {$(api!(
        fn $waiting($($parameter: $type),*) -> Status {
            $plan?.perform()
        }

        fn $streamed($($parameter: $type,)* stream: Handle) -> Status {
            streams::submit(stream, $plan?)
        }
    );)*};
}

both! {
    hipMemcpy, hipMemcpyAsync(to: Address, from: Address, size: u64, kind: u32) => line(to, from, size, kind);
    hipMemcpyHtoD, hipMemcpyHtoDAsync(to: Address, from: Address, size: u64) => line(to, from, size, TO_DEVICE);
    hipMemcpyDtoH, hipMemcpyDtoHAsync(to: Address, from: Address, size: u64) => line(to, from, size, TO_HOST);
    hipMemcpyDtoD, hipMemcpyDtoDAsync(to: Address, from: Address, size: u64) => line(to, from, size, ON_DEVICE);
    hipMemcpyPeer, hipMemcpyPeerAsync(to: Address, to_device: i32, from: Address, from_device: i32, size: u64)
        => between_peers(to, from, size, [to_device, from_device]);
    hipMemcpy2D,
    hipMemcpy2DAsync(to: Address, to_pitch: u64, from: Address, from_pitch: u64, width: u64, height: u64, kind: u32)
        => rows((to, to_pitch), (from, from_pitch), width, height, kind);
    hipMemcpy3D, hipMemcpy3DAsync(parameters: In<Copy3D>) => slices(parameters);
    hipMemcpyParam2D, hipMemcpyParam2DAsync(parameters: In<DriverCopy2D>) => driver_rows(parameters);
    hipDrvMemcpy3D, hipDrvMemcpy3DAsync(parameters: In<DriverCopy3D>) => driver_copy(parameters.get()?);
    hipMemcpyToSymbol, hipMemcpyToSymbolAsync(symbol: Address, from: Address, size: u64, offset: u64, kind: u32)
        => to_symbol(symbol, from, size, offset, kind);
    hipMemcpyFromSymbol, hipMemcpyFromSymbolAsync(to: Address, symbol: Address, size: u64, offset: u64, kind: u32)
        => from_symbol(to, symbol, size, offset, kind);

    hipMemset, hipMemsetAsync(to: Address, value: i32, size: u64) => fill(to, value as u8, size);
    hipMemsetD8, hipMemsetD8Async(to: Address, value: u8, count: u64) => fill(to, value, count);
    hipMemsetD16, hipMemsetD16Async(to: Address, value: u16, count: u64) => fill(to, value, count);
    hipMemsetD32, hipMemsetD32Async(to: Address, value: u32, count: u64) => fill(to, value, count);
    hipMemset2D, hipMemset2DAsync(to: Address, pitch: u64, value: i32, width: u64, height: u64)
        => fill_rows(to, pitch, value as u8, width, height);
    hipMemsetD2D8, hipMemsetD2D8Async(to: Address, pitch: u64, value: u8, width: u64, height: u64)
        => fill_rows(to, pitch, value, width, height);
    hipMemsetD2D16, hipMemsetD2D16Async(to: Address, pitch: u64, value: u16, width: u64, height: u64)
        => fill_rows(to, pitch, value, width, height);
    hipMemsetD2D32, hipMemsetD2D32Async(to: Address, pitch: u64, value: u32, width: u64, height: u64)
        => fill_rows(to, pitch, value, width, height);
    hipMemset3D, hipMemset3DAsync(to: Pitched, value: i32, extent: Triple<u64>) => fill_slices(to, value, extent);
}

api!(
    fn hipMemcpyWithStream(to: Address, from: Address, size: u64, kind: u32, stream: Handle) -> Status {
        streams::submit(stream, line(to, from, size, kind)?)
    }

    fn hipDrvMemcpy2DUnaligned(parameters: In<DriverCopy2D>) -> Status {
        driver_rows(parameters)?.perform()
    }

    fn hipStreamWriteValue32(stream: Handle, to: Address, value: u32, _flags: u32) -> Status {
        streams::submit(stream, fill(to, value, 1)?)
    }

    fn hipStreamWriteValue64(stream: Handle, to: Address, value: u64, _flags: u32) -> Status {
        streams::submit(stream, fill(to.saturating_add(4), (value >> 32) as u32, 1)?)?;
        streams::submit(stream, fill(to, value as u32, 1)?)
    }

    fn hipGetSymbolAddress(address: Out<Address>, symbol: Address) -> Status {
        address.make(|| Ok(code::loaded().variable(symbol)?.0))
    }

    fn hipGetSymbolSize(size: Out<u64>, symbol: Address) -> Status {
        size.make(|| Ok(code::loaded().variable(symbol)?.1))
    }
);
