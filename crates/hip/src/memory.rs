//! Allocations. Device memory has made-up addresses, which the host cannot touch. Host and managed memory has its own.

use std::collections::BTreeMap;
use std::sync::{LazyLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use gfxasm::unstable::device::Memory;

use crate::border::{Address, Handle, In, Out, Triple, new_handle, require, require_or};
use crate::copies::Pitched;
use crate::status::{Code, Status};
use crate::{device, process, streams};

pub const PITCH_ALIGNMENT: u64 = 256;
/// Left unused after host memory, so that a kernel's overrun does not land in the next allocation.
const HOST_GAP: usize = 1 << 20;
/// The one pool, of which all others are copies: memory is allocated and freed at once.
const DEFAULT_POOL: Handle = 0x100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Device,
    Host,
    /// The program's own, by `hipHostRegister`.
    Registered,
    Managed,
    /// That of a `__managed__` variable, which outlives a reset.
    Variable,
}

#[derive(Clone, Copy)]
pub struct Allocation {
    pub kind: Kind,
    pub size: u64,
    pub flags: u32,
    /// Counts from 1.
    pub number: u32,
}

#[derive(Default)]
pub struct Heap {
    /// It also holds the loaded code, and what the runtime keeps for kernels.
    pub memory: Memory<'static>,
    pub allocations: BTreeMap<Address, Allocation>,
    used: u64,
    count: u32,
}

static HEAP: LazyLock<RwLock<Heap>> = LazyLock::new(RwLock::default);

pub fn heap() -> RwLockReadGuard<'static, Heap> {
    HEAP.read().unwrap_or_else(PoisonError::into_inner)
}

/// Waits for the kernels that other threads run.
pub fn heap_mut() -> RwLockWriteGuard<'static, Heap> {
    HEAP.write().unwrap_or_else(PoisonError::into_inner)
}

impl Heap {
    /// Null for no bytes.
    pub fn allocate(&mut self, kind: Kind, size: u64, flags: u32) -> Result<Address, Code> {
        require_or(size <= process::memory_bytes().saturating_sub(self.used), Code::OUT_OF_MEMORY)?;
        let address = match kind {
            _ if size == 0 => return Ok(0),
            Kind::Device => self.memory.allocate(self.next_name(kind), size).map_err(|_| Code::OUT_OF_MEMORY)?,
            _ => {
                let (access, sharing) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
                // SAFETY: a new mapping.
                let pages =
                    unsafe { libc::mmap(std::ptr::null_mut(), size as usize + HOST_GAP, access, sharing, -1, 0) };
                require_or(pages != libc::MAP_FAILED, Code::OUT_OF_MEMORY)?;
                self.map(kind, pages as Address, size).map_err(|_| Code::OUT_OF_MEMORY)?
            }
        };
        self.note(address, kind, size, flags);
        Ok(address)
    }

    fn next_name(&self, kind: Kind) -> String {
        let kind = match kind {
            Kind::Device => "device",
            Kind::Host => "host",
            Kind::Registered => "registered",
            Kind::Managed | Kind::Variable => "managed",
        };
        format!("allocation {} ({kind} memory)", self.count + 1)
    }

    fn map(&mut self, kind: Kind, address: Address, size: u64) -> Result<Address, Code> {
        // SAFETY: the pages are ours until they are freed, or the program has promised them until it unregisters them.
        let mapped = unsafe { self.memory.map(self.next_name(kind), address, address as *mut u8, size) };
        mapped.map(|_| address).map_err(|_| Code::HOST_MEMORY_ALREADY_REGISTERED)
    }

    fn note(&mut self, address: Address, kind: Kind, size: u64, flags: u32) {
        (self.count, self.used) = (self.count.wrapping_add(1), self.used + size);
        self.allocations.insert(address, Allocation { kind, size, flags, number: self.count });
    }

    pub fn release(&mut self, address: Address) {
        let Some(Allocation { kind, size, .. }) = self.allocations.remove(&address) else { return };
        self.memory.free(address);
        self.used -= size;
        if !matches!(kind, Kind::Device | Kind::Registered) {
            // SAFETY: `allocate` mapped these pages, and no kernel can reach them any more.
            unsafe { libc::munmap(address as *mut _, size as usize + HOST_GAP) };
        }
    }

    pub fn release_all(&mut self) {
        let all = self.allocations.iter().filter(|(_, allocation)| allocation.kind != Kind::Variable);
        Vec::from_iter(all.map(|(&address, _)| address)).into_iter().for_each(|address| self.release(address));
    }

    /// The start of what holds the address, and what that is. A module's variables count as device memory.
    pub fn holding(&self, address: Address) -> Option<(Address, Allocation)> {
        let buffer = self.memory.find(address)?;
        let segment = Allocation { kind: Kind::Device, size: buffer.size(), flags: 0, number: 0 };
        Some((buffer.address(), self.allocations.get(&buffer.address()).copied().unwrap_or(segment)))
    }
}

fn allocate(out: Out<Address>, kind: Kind, size: u64, flags: u32) -> Status {
    out.set(0)?;
    out.set(heap_mut().allocate(kind, size, flags)?)
}

fn allocate_rows(out: Out<Address>, pitch: Out<u64>, width: u64, rows: u64) -> Status {
    let width = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Code::INVALID_VALUE)?;
    pitch.set(width)?;
    allocate(out, Kind::Device, width.saturating_mul(rows), 0)
}

fn allocate_on_host(out: Out<Address>, size: u64, flags: u32) -> Status {
    const COHERENT_AND_NOT: u32 = 0xc000_0000;
    require(flags & COHERENT_AND_NOT != COHERENT_AND_NOT)?;
    allocate(out, Kind::Host, size, flags)
}

fn free(address: Address) -> Status {
    let mut heap = heap_mut();
    let kind = heap.allocations.get(&address).map(|allocation| allocation.kind);
    if address != 0 && !matches!(kind, Some(Kind::Device | Kind::Host | Kind::Managed)) {
        process::warn(format_args!("{address:#x} cannot be freed: no allocation starts there, or it was freed before"));
        return Err(Code::INVALID_VALUE);
    }
    heap.release(address);
    Ok(())
}

/// Advice and prefetches have nothing to move.
fn check_range(address: Address, size: u64) -> Status {
    let (start, allocation) = heap().holding(address).ok_or(Code::INVALID_VALUE)?;
    require(size != 0 && size <= start + allocation.size - address)
}

api!(
    fn hipMalloc(out: Out<Address>, size: u64) -> Status {
        allocate(out, Kind::Device, size, 0)
    }

    fn hipExtMallocWithFlags(out: Out<Address>, size: u64, flags: u32) -> Status {
        const SIGNAL: u32 = 2;
        require(flags <= 4 && (flags != SIGNAL || size == 8))?;
        allocate(out, if flags == SIGNAL { Kind::Host } else { Kind::Device }, size, flags)
    }

    fn hipMallocPitch(out: Out<Address>, pitch: Out<u64>, width: u64, height: u64) -> Status {
        allocate_rows(out, pitch, width, height)
    }

    fn hipMemAllocPitch(out: Out<Address>, pitch: Out<u64>, width: u64, height: u64, element: u32) -> Status {
        require(width != 0 && height != 0 && matches!(element, 4 | 8 | 16))?;
        allocate_rows(out, pitch, width, height)
    }

    fn hipMalloc3D(out: Out<Pitched>, extent: Triple<u64>) -> Status {
        let Triple(width, height, depth) = extent;
        let pitch = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Code::INVALID_VALUE)?;
        let size = pitch.saturating_mul(height).saturating_mul(depth);
        out.make(|| Ok(Pitched { address: heap_mut().allocate(Kind::Device, size, 0)?, pitch, width, height }))
    }

    fn hipMallocManaged(out: Out<Address>, size: u64, flags: u32) -> Status {
        require(size != 0 && matches!(flags, 1 | 2))?;
        allocate(out, Kind::Managed, size, 0)
    }

    fn hipHostMalloc(out: Out<Address>, size: u64, flags: u32) -> Status {
        allocate_on_host(out, size, flags)
    }

    fn hipHostAlloc(out: Out<Address>, size: u64, flags: u32) -> Status {
        allocate_on_host(out, size, flags)
    }

    fn hipExtHostAlloc(out: Out<Address>, size: u64, flags: u32) -> Status {
        allocate_on_host(out, size, flags)
    }

    fn hipMallocHost(out: Out<Address>, size: u64) -> Status {
        allocate_on_host(out, size, 0)
    }

    fn hipMemAllocHost(out: Out<Address>, size: u64) -> Status {
        allocate_on_host(out, size, 0)
    }

    fn hipFree(address: Address) -> Status {
        free(address)
    }

    fn hipHostFree(address: Address) -> Status {
        free(address)
    }

    fn hipFreeHost(address: Address) -> Status {
        free(address)
    }

    fn hipHostRegister(address: Address, size: u64, flags: u32) -> Status {
        const KNOWN_FLAGS: u32 = 0x8000_000f;
        require(address != 0 && size != 0 && flags & !KNOWN_FLAGS == 0 && !Memory::is_made_up(address))?;
        let mut heap = heap_mut();
        heap.map(Kind::Registered, address, size).map(|_| heap.note(address, Kind::Registered, size, flags))
    }

    fn hipHostUnregister(address: Address) -> Status {
        require(address != 0)?;
        let mut heap = heap_mut();
        let is_registered = heap.allocations.get(&address).is_some_and(|found| found.kind == Kind::Registered);
        require_or(is_registered, Code::HOST_MEMORY_NOT_REGISTERED).map(|()| heap.release(address))
    }

    fn hipMemGetInfo(free: Out<u64>, total: Out<u64>) -> Status {
        free.offer(process::memory_bytes().saturating_sub(heap().used));
        total.offer(process::memory_bytes());
        Ok(())
    }

    fn hipMemAdvise(address: Address, size: u64, _advice: u32, _device: i32) -> Status {
        check_range(address, size)
    }

    fn hipMemAdvise_v2(address: Address, size: u64, _advice: u32, _location: u64) -> Status {
        check_range(address, size)
    }

    fn hipMemPrefetchAsync(address: Address, size: u64, _device: i32, stream: Handle) -> Status {
        streams::check(stream).and(check_range(address, size))
    }

    fn hipMemPrefetchAsync_v2(address: Address, size: u64, _location: u64, _flags: u32, stream: Handle) -> Status {
        streams::check(stream).and(check_range(address, size))
    }

    fn hipStreamAttachMemAsync(stream: Handle, address: Address, size: u64, _flags: u32) -> Status {
        streams::check(stream).and(check_range(address, size.max(1)))
    }

    fn hipMallocAsync(out: Out<Address>, size: u64, stream: Handle) -> Status {
        streams::check(stream)?;
        allocate(out, Kind::Device, size, 0)
    }

    fn hipMallocFromPoolAsync(out: Out<Address>, size: u64, pool: Handle, stream: Handle) -> Status {
        streams::check(stream).and(require(pool != 0))?;
        allocate(out, Kind::Device, size, 0)
    }

    /// A graph may run again, so what it frees stays allocated.
    fn hipFreeAsync(address: Address, stream: Handle) -> Status {
        if streams::capture_of(stream)?.is_some() { Ok(()) } else { free(address) }
    }

    fn hipDeviceGetDefaultMemPool(pool: Out<Handle>, ordinal: i32) -> Status {
        device::check(ordinal).and_then(|()| pool.set(DEFAULT_POOL))
    }

    fn hipDeviceGetMemPool(pool: Out<Handle>, ordinal: i32) -> Status {
        device::check(ordinal).and_then(|()| pool.set(DEFAULT_POOL))
    }

    fn hipDeviceSetMemPool(ordinal: i32, pool: Handle) -> Status {
        device::check(ordinal).and(require(pool != 0))
    }

    fn hipMemPoolCreate(pool: Out<Handle>, properties: In<u8>) -> Status {
        properties.given().and_then(|_| pool.set(new_handle()))
    }

    fn hipMemPoolDestroy(pool: Handle) -> Status {
        require(pool != 0 && pool != DEFAULT_POOL)
    }

    fn hipMemPoolTrimTo(pool: Handle, _kept: u64) -> Status {
        require(pool != 0)
    }

    fn hipMemPoolSetAttribute(pool: Handle, attribute: u32, value: In<u8>) -> Status {
        require(pool != 0 && matches!(attribute, 1..=8) && !value.is_null())
    }
);
