//! The address space that kernels see: buffers far apart, and nothing between them.
//!
//! This is the only place that touches host memory through pointers. Work-groups on several threads share buffers as a
//! GPU's do, so no Rust reference to their bytes exists while a kernel runs, and every access is checked against the
//! buffer's bounds first.

#![allow(unsafe_code)]

pub(crate) mod window;

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

use memmap2::MmapMut;

use crate::fault::{Cause, Error, Nearest};
use crate::limits;

/// Where a flat address means LDS, and where it means a lane's scratch. These are the values that Linux's driver sets.
pub(crate) const SHARED_APERTURE: u64 = 0x1000 << 48;
pub(crate) const PRIVATE_APERTURE: u64 = 0x2000 << 48;
/// The base in the descriptor of scratch. Every wave finds its own scratch there.
pub(crate) const SCRATCH_BASE: u64 = 0x0f00 << 32;
/// Where a launch keeps its packet and arguments.
pub(crate) const LAUNCH_BASE: u64 = 0x0e00 << 32;
/// Where a [`Runtime`](crate::Runtime) may keep its buffers, up to those of a launch.
pub const RUNTIME_BASE: u64 = 0x0d00 << 32;
/// The addresses that buffers are given. Linux places nothing of a process here, so lent host addresses stay apart.
const MADE_UP: Range<u64> = 0x1000 << 32..0x4000 << 32;
/// The distances between buffers: beyond any 32-bit offset while there is room, and then what is left.
const GAPS: [u64; 3] = [1 << 34, 1 << 24, 1 << 16];
/// From this size on, a buffer gets pages of its own, which cost nothing until they are touched.
const PAGED: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    Read,
    Write,
    /// Read, and run as code.
    Execute,
}

#[derive(Debug)]
pub struct Buffer {
    /// What messages call it, such as ``argument 0 (`out`)``.
    pub name: String,
    pub permission: Permission,
    /// For a segment, where its code object's address 0 is.
    pub origin: u64,
    address: u64,
    size: u64,
    host: *mut u8,
    _owner: Owner,
    was_written: AtomicBool,
}

#[derive(Debug)]
#[expect(dead_code, reason = "the fields keep the bytes alive")]
enum Owner {
    Caller,
    Heap(Vec<u128>),
    Pages(MmapMut),
}

// SAFETY: the bytes are owned or exclusively lent, and are reached only through raw copies and atomics.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    fn zeroed(name: String, address: u64, size: u64) -> Result<Buffer, Error> {
        let (host, owner) = if size < PAGED {
            let mut heap = vec![0; size.div_ceil(16) as usize];
            (heap.as_mut_ptr().cast(), Owner::Heap(heap))
        } else {
            let mut pages = MmapMut::map_anon(size as usize)
                .map_err(|error| Error::Memory(format!("cannot allocate {size} bytes for {name}: {error}")))?;
            // Only a hint: large pages spare a kernel's scattered reads most of their misses in the TLB.
            #[cfg(target_os = "linux")]
            pages.advise(memmap2::Advice::HugePage).ok();
            (pages.as_mut_ptr(), Owner::Pages(pages))
        };
        Ok(Buffer::over(name, address, size, host, owner))
    }

    fn over(name: String, address: u64, size: u64, host: *mut u8, owner: Owner) -> Buffer {
        let (permission, was_written) = (Permission::Write, AtomicBool::new(false));
        Buffer { name, permission, origin: address, address, size, host, _owner: owner, was_written }
    }

    /// Whether anything has stored to it. Comparing its contents instead would take as long as many a kernel.
    pub fn was_written(&self) -> bool {
        self.was_written.load(Relaxed)
    }

    /// Every way of storing calls this. It only reads once the flag is set, so threads do not fight over it.
    #[inline(always)]
    pub(crate) fn note_write(&self) {
        if !self.was_written() {
            self.was_written.store(true, Relaxed);
        }
    }

    #[inline(always)]
    pub fn address(&self) -> u64 {
        self.address
    }

    #[inline(always)]
    pub fn size(&self) -> u64 {
        self.size
    }

    /// How many bytes it has from an address inside it on.
    #[inline(always)]
    pub(crate) fn bytes_from(&self, address: u64) -> u64 {
        self.address + self.size - address
    }

    /// Where the host has the `size` bytes at `address`, if the buffer holds them all.
    #[inline(always)]
    fn locate(&self, address: u64, size: usize) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.address);
        (offset <= self.size && size as u64 <= self.size - offset).then(|| self.host.wrapping_add(offset as usize))
    }

    /// False if the buffer does not hold all of the bytes.
    #[inline(always)]
    #[must_use]
    pub fn read(&self, address: u64, into: &mut [u8]) -> bool {
        // SAFETY: the range is inside the buffer, and `into` cannot be, since nothing refers to a buffer's bytes.
        let copy =
            |host: *mut u8, into: &mut [u8]| unsafe { host.copy_to_nonoverlapping(into.as_mut_ptr(), into.len()) };
        self.locate(address, into.len()).map(|host| copy(host, into)).is_some()
    }

    /// The same for writing, whatever the permission: the loader and the host may write anywhere.
    #[inline(always)]
    #[must_use]
    pub fn write(&self, address: u64, from: &[u8]) -> bool {
        self.note_write();
        // SAFETY: as for `read`.
        let copy = |host: *mut u8| unsafe {
            // A copy of any length may store a word twice, and undo what another thread did in between.
            match from.len() {
                4 => host.cast::<u32>().write_unaligned(bytemuck::pod_read_unaligned(from)),
                8 => host.cast::<u64>().write_unaligned(bytemuck::pod_read_unaligned(from)),
                size => host.copy_from_nonoverlapping(from.as_ptr(), size),
            }
        };
        self.locate(address, from.len()).map(copy).is_some()
    }

    /// Changes 4 or 8 bytes in one step for all threads, and gives what they were.
    pub fn update(&self, address: u64, size: usize, change: impl Fn(u64) -> u64) -> Option<u64> {
        /// Lent bytes may be aligned for the kernel, but not for the host's atomics.
        static MISALIGNED: Mutex<()> = Mutex::new(());
        let host = self.locate(address, size)?;
        self.note_write();
        match (size, host.addr() % size) {
            // SAFETY: the bytes are inside the buffer, and aligned.
            (4, 0) => Some(
                unsafe { AtomicU32::from_ptr(host.cast()) }
                    .update(SeqCst, SeqCst, |old| change(old.into()) as u32)
                    .into(),
            ),
            // SAFETY: as above.
            (8, 0) => Some(unsafe { AtomicU64::from_ptr(host.cast()) }.update(SeqCst, SeqCst, change)),
            _ => {
                let (_alone, mut bytes) = (MISALIGNED.lock(), [0; 8]);
                let old = self.read(address, &mut bytes[..size]).then_some(u64::from_le_bytes(bytes))?;
                self.write(address, &change(old).to_le_bytes()[..size]).then_some(old)
            }
        }
    }
}

/// Buffers by address. Those that are lent stay borrowed for `'a`.
#[derive(Debug, Default)]
pub struct Memory<'a> {
    /// In order of address.
    buffers: Vec<Buffer>,
    total: u64,
    /// Where the search for room starts, so that the address of a freed buffer is not given out again soon.
    next: u64,
    below: [Option<&'a Memory<'a>>; 2],
    lent: PhantomData<&'a mut [u8]>,
}

impl<'a> Memory<'a> {
    pub fn new() -> Memory<'a> {
        Memory::default()
    }

    /// A view that has buffers of its own beside these and the other's.
    pub(crate) fn layer<'b>(&'b self, other: Option<&'b Memory<'b>>) -> Memory<'b> {
        Memory { below: [Some(self), other], ..Memory::default() }
    }

    /// Whether an address is of the kind that only a kernel can use.
    pub fn is_made_up(address: u64) -> bool {
        (RUNTIME_BASE..MADE_UP.end).contains(&address)
    }

    /// An address at which `size` bytes are far from all others.
    pub fn room_for(&mut self, size: u64) -> Result<u64, Error> {
        let search = |from: u64, gap: u64| {
            let mut at = from.next_multiple_of(gap);
            let later = &self.buffers[self.buffers.partition_point(|other| other.address + other.size + gap <= at)..];
            for other in later {
                if at + size + gap <= other.address {
                    break;
                }
                at = at.max((other.address + other.size + gap).next_multiple_of(gap));
            }
            (at + size <= MADE_UP.end).then_some(at)
        };
        // The wide gaps may use up half of the addresses, so that many small buffers still find room.
        let from = self.next.max(MADE_UP.start);
        let gaps = &GAPS[usize::from(from > MADE_UP.start.midpoint(MADE_UP.end))..];
        let found = (size <= limits::MEMORY_BYTES - self.total)
            .then(|| gaps.iter().find_map(|&gap| search(from, gap).or_else(|| search(MADE_UP.start, gap))));
        let address = found.flatten().ok_or_else(|| {
            Error::Memory(format!("no room for {size} bytes: all buffers together may have {}", limits::MEMORY_BYTES))
        })?;
        self.next = address + size + 1;
        Ok(address)
    }

    fn insert(&mut self, buffer: Buffer) -> Result<&mut Buffer, Error> {
        let at = self.buffers.partition_point(|other| other.address < buffer.address);
        let overlaps = |first: &Buffer, second: &Buffer| second.address - first.address < first.size.max(1);
        let before = self.buffers[..at].last().filter(|other| overlaps(other, &buffer));
        if let Some(other) = before.or(self.buffers.get(at).filter(|other| overlaps(&buffer, other))) {
            return Err(Error::Memory(format!("{} overlaps {}", buffer.name, other.name)));
        }
        self.total = (self.total + buffer.size).min(limits::MEMORY_BYTES);
        self.buffers.insert(at, buffer);
        Ok(&mut self.buffers[at])
    }

    pub fn allocate_at(&mut self, name: String, address: u64, size: u64) -> Result<&mut Buffer, Error> {
        self.insert(Buffer::zeroed(name, address, size)?)
    }

    /// Adds a buffer of zeros, and gives its address.
    pub fn allocate(&mut self, name: String, size: u64) -> Result<u64, Error> {
        let address = self.room_for(size)?;
        self.allocate_at(name, address, size).map(|_| address)
    }

    /// Lets kernels work on these bytes in place, and gives their address.
    pub fn lend(&mut self, name: String, bytes: &'a mut [u8]) -> Result<u64, Error> {
        let address = self.room_for(bytes.len() as u64)?;
        self.lend_at(name, address, bytes).map(|_| address)
    }

    /// The same at a chosen address.
    pub fn lend_at(&mut self, name: String, address: u64, bytes: &'a mut [u8]) -> Result<&mut Buffer, Error> {
        // SAFETY: the bytes stay borrowed as long as this memory lives.
        unsafe { self.map(name, address, bytes.as_mut_ptr(), bytes.len() as u64) }
    }

    /// Lets kernels reach the host's bytes at a chosen address, which may be their own.
    ///
    /// # Safety
    /// Until the buffer is freed, the bytes must stay valid for what its permission allows, and no Rust reference to
    /// them may be used while a kernel runs.
    pub unsafe fn map(&mut self, name: String, address: u64, host: *mut u8, size: u64) -> Result<&mut Buffer, Error> {
        if address.checked_add(size).is_none_or(|end| end > SHARED_APERTURE) {
            return Err(Error::Memory(format!("{name} lies beyond the addresses of a GPU")));
        }
        self.insert(Buffer::over(name, address, size, host, Owner::Caller))
    }

    /// False if no buffer starts at the address.
    pub fn free(&mut self, address: u64) -> bool {
        let found = self.buffers.binary_search_by_key(&address, |buffer| buffer.address);
        found.map(|at| self.total = self.total.saturating_sub(self.buffers.remove(at).size)).is_ok()
    }

    pub fn buffers(&self) -> &[Buffer] {
        &self.buffers
    }

    /// The bytes of the buffer that starts at the address. No kernel can be running, since this borrows the memory.
    pub fn bytes_mut(&mut self, address: u64) -> Option<&mut [u8]> {
        let buffer = &self.buffers[self.buffers.binary_search_by_key(&address, |buffer| buffer.address).ok()?];
        // SAFETY: the bytes are valid and nothing else uses them during this borrow.
        Some(unsafe { std::slice::from_raw_parts_mut(buffer.host, buffer.size as usize) })
    }

    /// The buffer that holds the byte at `address`.
    #[inline]
    pub fn find(&self, address: u64) -> Option<&Buffer> {
        let before = self.buffers[..self.buffers.partition_point(|buffer| buffer.address <= address)].last();
        let own = before.filter(|buffer| address - buffer.address < buffer.size);
        own.or_else(|| self.below.iter().find_map(|&below| below?.find(address)))
    }

    /// The same, but tries first the buffer that was found last time: an instruction seldom changes its buffer.
    #[inline(always)]
    pub(crate) fn find_near(&self, address: u64, last: &AtomicUsize) -> Option<&Buffer> {
        let (number, below) = (last.load(Relaxed), self.below[0].map_or(&[][..], |below| &below.buffers));
        let guess = below.get(number).or_else(|| self.buffers.get(number - below.len()));
        guess
            .filter(|guess| address.wrapping_sub(guess.address) < guess.size)
            .or_else(|| self.find_and_note(address, last))
    }

    #[inline(never)]
    fn find_and_note(&self, address: u64, last: &AtomicUsize) -> Option<&Buffer> {
        let (found, below) = (self.find(address)?, self.below[0].map_or(&[][..], |below| &below.buffers));
        let own = || Some(below.len() + self.buffers.element_offset(found)?);
        last.store(below.element_offset(found).or_else(own).unwrap_or(0), Relaxed);
        Some(found)
    }

    /// False if no one buffer holds all of the bytes.
    #[must_use]
    pub fn read(&self, address: u64, into: &mut [u8]) -> bool {
        into.is_empty() || self.find(address).is_some_and(|buffer| buffer.read(address, into))
    }

    /// False if no one buffer holds all of the bytes.
    #[must_use]
    pub fn write(&self, address: u64, from: &[u8]) -> bool {
        from.is_empty() || self.find(address).is_some_and(|buffer| buffer.write(address, from))
    }

    /// Why a kernel may not make this access.
    #[cold]
    pub(crate) fn refusal(&self, lane: Option<u8>, address: u64, size: u64, writes: bool) -> Cause {
        if let Some(buffer) = self.find(address).filter(|buffer| writes && buffer.permission != Permission::Write) {
            return Cause::ReadOnly { lane, buffer: buffer.name.clone() };
        }
        let distance = |buffer: &&Buffer| address.abs_diff(address.clamp(buffer.address, buffer.address + buffer.size));
        let all = self.buffers.iter().chain(self.below.iter().flatten().flat_map(|below| &below.buffers));
        let nearest = all.min_by_key(distance).filter(|buffer| distance(buffer) < 1 << 40).map(|buffer| Nearest {
            name: buffer.name.clone(),
            size: buffer.size,
            offset: address.wrapping_sub(buffer.address) as i64,
        });
        Cause::Outside { lane, address, size, writes, nearest }
    }
}
