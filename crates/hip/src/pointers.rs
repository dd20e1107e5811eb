//! What the program may ask about an address.

use crate::border::{Address, In, Out, require};
use crate::memory::{Allocation, Kind, heap};
use crate::process;
use crate::status::{Code, Status};

const NO_DEVICE: i32 = -2;

/// `hipPointerAttribute_t`.
#[derive(Default)]
#[repr(C)]
pub struct Attributes {
    pub memory_type: u32,
    pub device: i32,
    pub on_device: Address,
    pub on_host: Address,
    pub is_managed: i32,
    pub flags: u32,
}

/// `hipMemoryType`, which HIP 6 numbered anew.
pub struct MemoryTypes {
    pub host: u32,
    pub device: u32,
    pub managed: u32,
    pub array: u32,
}

pub fn memory_types() -> MemoryTypes {
    match process::hip_major() {
        // Managed memory has a number from 5.3 on, and is reported as the host's all the same.
        5 => MemoryTypes { host: 0, device: 1, managed: 0, array: 2 },
        _ => MemoryTypes { host: 1, device: 2, managed: 3, array: 10 },
    }
}

fn holding(address: Address) -> Result<(Address, Allocation), Code> {
    heap().holding(address).ok_or(Code::INVALID_VALUE)
}

fn attributes_of(address: Address) -> Result<Attributes, Code> {
    let (Allocation { kind, flags, .. }, types) = (holding(address)?.1, memory_types());
    let (memory_type, on_host, is_managed) = match kind {
        Kind::Device => (types.device, 0, 0),
        Kind::Host | Kind::Registered => (types.host, address, 0),
        Kind::Managed | Kind::Variable => (types.managed, address, 1),
    };
    Ok(Attributes { memory_type, device: 0, on_device: address, on_host, is_managed, flags })
}

/// `attribute` is a `hipPointer_attribute`. The widths are those that HIP writes, which are not always CUDA's.
fn get_attribute(out: Out<u8>, attribute: u32, address: Address) -> Status {
    let ((start, allocation), attributes) = (holding(address)?, attributes_of(address)?);
    match attribute {
        2 => out.cast().set(if attributes.on_host == 0 { memory_types().device } else { memory_types().host }),
        3 => out.cast().set(address),
        4 => out.cast().set(attributes.on_host).and(require(attributes.on_host != 0)),
        6 | 13 => out.set(1),
        7 => out.cast().set(allocation.number),
        8 => out.set(attributes.is_managed as u8),
        9 => out.cast().set(attributes.device),
        11 => out.cast().set(start),
        12 => out.cast().set(allocation.size as u32),
        16 => out.cast().set(allocation.flags),
        1..=17 => Err(Code::NOT_SUPPORTED),
        _ => Err(Code::INVALID_VALUE),
    }
}

api!(
    fn hipPointerGetAttributes(out: Out<Attributes>, address: Address) -> Status {
        require(address != 0)?;
        match attributes_of(address) {
            Ok(attributes) => out.set(attributes),
            Err(code) if process::hip_major() == 5 => Err(code),
            Err(_) => out.set(Attributes { device: NO_DEVICE, ..Attributes::default() }),
        }
    }

    fn hipPointerGetAttribute(out: Out<u8>, attribute: u32, address: Address) -> Status {
        get_attribute(out, attribute, address)
    }

    fn hipDrvPointerGetAttributes(count: u32, attributes: In<u32>, outs: In<Out<u8>>, address: Address) -> Status {
        require(count != 0)?;
        (0..count as usize).try_for_each(|index| get_attribute(outs.nth(index)?, attributes.nth(index)?, address))
    }

    /// All that can be set is that copies wait, and they always do.
    fn hipPointerSetAttribute(value: In<u32>, attribute: u32, address: Address) -> Status {
        holding(address).and(require(attribute == 6 && !value.is_null()))
    }

    fn hipMemGetAddressRange(start: Out<Address>, size: Out<u64>, address: Address) -> Status {
        let (found, allocation) = holding(address).map_err(|_| Code::NOT_FOUND)?;
        start.offer(found);
        size.offer(allocation.size);
        Ok(())
    }

    fn hipMemPtrGetInfo(address: Address, size: Out<u64>) -> Status {
        size.set(holding(address)?.1.size)
    }

    fn hipHostGetDevicePointer(out: Out<Address>, address: Address, flags: u32) -> Status {
        holding(address).and(require(flags == 0)).and_then(|()| out.set(address))
    }

    fn hipHostGetFlags(flags: Out<u32>, address: Address) -> Status {
        let allocation = holding(address)?.1;
        require(!matches!(allocation.kind, Kind::Device | Kind::Registered)).and_then(|()| flags.set(allocation.flags))
    }
);
