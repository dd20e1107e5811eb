//! The last write of each dword of a buffer, and one read of each 16 bytes. All threads share them.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use gfxasm_emulator::{Buffer, Memory, MemoryAccess, Permission, each_lane};

/// The bytes of a buffer whose shadow is allocated at once, when they are first touched.
const PAGE: u64 = 1 << 16;
/// So many buffers get their records at once. A program may hold thousands that a launch never touches.
const SHELF: usize = 256;
const GROUPS: u32 = 1 << 18;
/// A buffer that so many instructions have read and none has written is taken for an input, until one does.
const READS_OF_AN_INPUT: u64 = 1 << 12;
const WRITTEN: u64 = 1 << 63;

/// Who made an access. From the lowest bit: wave 5, work-group 18, the barriers that the wave had signalled 11,
/// instruction 18, whether it is atomic 1, a hash of the value 7, and which four parts of its cell it covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mark(u64);

const WAVE_AND_GROUP: u64 = (1 << 23) - 1;
const LAST_EPOCH: u32 = (1 << 11) - 1;
const ATOMIC: u64 = 1 << 52;
const HASH: u64 = 0x7f << 53;

impl Mark {
    /// None for an instruction whose number is too large to keep.
    pub fn new(group: u64, wave: u32, epoch: u32, site: u32, is_atomic: bool) -> Option<Mark> {
        let who = u64::from(wave) | (group % u64::from(GROUPS)) << 5 | u64::from(epoch.min(LAST_EPOCH)) << 23;
        (site < 1 << 18).then_some(Mark(who | u64::from(site) << 34 | if is_atomic { ATOMIC } else { 0 }))
    }

    #[inline]
    fn covering(self, parts: u64) -> Mark {
        Mark(self.0 | parts << 60)
    }

    #[inline]
    fn parts(self) -> u64 {
        self.0 >> 60
    }

    pub fn wave(self) -> u32 {
        self.0 as u32 & 31
    }

    /// The low bits of its index.
    pub fn group(self) -> u32 {
        (self.0 as u32 >> 5) % GROUPS
    }

    pub fn site(self) -> u32 {
        (self.0 >> 34) as u32 & ((1 << 18) - 1)
    }

    fn is_atomic(self) -> bool {
        self.0 & ATOMIC != 0
    }
}

type Cells = OnceLock<Box<[AtomicU64]>>;

pub struct Page {
    /// A buffer's last is shorter, so that many small buffers have small shadows.
    size: u64,
    writes: Cells,
    reads: Cells,
}

#[derive(Default)]
struct BufferShadow {
    pages: OnceLock<Box<[Page]>>,
    /// How many instructions have read it, or [`WRITTEN`].
    uses: AtomicU64,
}

pub struct GlobalShadow<'a> {
    buffers: &'a [Buffer],
    shelves: Vec<OnceLock<Box<[BufferShadow]>>>,
    /// For each work-group, whether it has done what another can synchronise with.
    has_released: OnceLock<Box<[AtomicBool]>>,
}

/// One wave's view as it makes an access.
pub struct Accessor<'a> {
    pub shadow: &'a GlobalShadow<'a>,
    pub mark: Mark,
    /// How many barriers it has passed.
    pub passes: u32,
    /// Whether its work-group has read what may be another's signal.
    pub has_acquired: bool,
}

/// An earlier access that nothing orders before this one, and whether it wrote.
pub type Race = (Mark, bool);

fn zeros<T: Default>(count: u64) -> Box<[T]> {
    (0..count).map(|_| T::default()).collect()
}

impl<'a> GlobalShadow<'a> {
    pub fn new(memory: &'a Memory<'a>) -> GlobalShadow<'a> {
        let buffers = memory.buffers();
        let shelves = buffers.chunks(SHELF).map(|_| OnceLock::new()).collect();
        GlobalShadow { buffers, shelves, has_released: OnceLock::new() }
    }

    /// The last buffer that starts at or before an address.
    fn nearest(&self, address: u64) -> Option<(&Buffer, &BufferShadow)> {
        let index = self.buffers.partition_point(|buffer| buffer.address() <= address).checked_sub(1)?;
        Some((&self.buffers[index], &self.shelves[index / SHELF].get_or_init(|| zeros(SHELF as u64))[index % SHELF]))
    }

    /// Whether this is a read that is not worth keeping.
    pub fn is_of_an_input(&self, access: &MemoryAccess<'_>) -> bool {
        let first = access.addresses[access.lanes.trailing_zeros() as usize];
        let Some((buffer, BufferShadow { uses, .. })) = self.nearest(first).filter(|_| !access.writes) else {
            return false;
        };
        let is_inside = |lane: usize| access.addresses[lane].wrapping_sub(buffer.address()) < buffer.size();
        match uses.load(Relaxed) {
            WRITTEN.. => false,
            READS_OF_AN_INPUT.. => each_lane(access.lanes).all(is_inside),
            _ => {
                uses.fetch_add(1, Relaxed);
                false
            }
        }
    }

    /// The buffer that holds an address, with its pages. None if nothing can write it.
    pub fn find(&self, address: u64, writes: bool) -> Option<(&Buffer, &[Page])> {
        let (buffer, shadow) = self.nearest(address)?;
        if writes && shadow.uses.load(Relaxed) < WRITTEN {
            shadow.uses.fetch_or(WRITTEN, Relaxed);
        }
        let is_shadowed = address - buffer.address() < buffer.size() && buffer.permission == Permission::Write;
        let page = |number: u64| {
            let size = (buffer.size() - number * PAGE).min(PAGE).next_multiple_of(16);
            Page { size, writes: Cells::new(), reads: Cells::new() }
        };
        let pages = || (0..buffer.size().div_ceil(PAGE)).map(page).collect();
        is_shadowed.then(|| (buffer, &**shadow.pages.get_or_init(pages)))
    }

    /// Brings the cells of scattered addresses into the host's caches, all at once and not one after the other.
    pub fn warm(&self, addresses: &[u64]) {
        let is_scattered = matches!(addresses, [a, b, c, ..] if a.abs_diff(*b).min(b.abs_diff(*c)) > PAGE);
        let Some((buffer, pages)) = addresses.first().filter(|_| is_scattered).and_then(|&it| self.find(it, false))
        else {
            return;
        };
        for offset in addresses.iter().map(|address| address.wrapping_sub(buffer.address())) {
            let Some(page) = pages.get((offset / PAGE) as usize) else { continue };
            for (cells, size) in [(&page.writes, 4), (&page.reads, 16)] {
                std::hint::black_box(
                    cells.get().and_then(|cells| Some(cells.get((offset % PAGE / size) as usize)?.load(Relaxed))),
                );
            }
        }
    }

    pub fn release(&self, group: u32) {
        self.has_released.get_or_init(|| zeros(GROUPS.into()))[(group % GROUPS) as usize].store(true, Relaxed);
    }
}

impl Accessor<'_> {
    #[inline(always)]
    fn follows(&self, earlier: Mark) -> bool {
        let is_own = (earlier.0 ^ self.mark.0) & WAVE_AND_GROUP == 0;
        let epoch = (earlier.0 >> 23) as u32 & LAST_EPOCH;
        is_own
            || earlier.group() == self.mark.group() && (epoch < self.passes || epoch == LAST_EPOCH)
            || self.has_acquired
                && self.shadow.has_released.get().is_some_and(|all| all[earlier.group() as usize].load(Relaxed))
    }

    /// The bytes of the dword at `dword` that lie within an access.
    #[inline(always)]
    fn bytes_of(dword: u64, offset: u64, size: u64) -> u64 {
        let (start, end) = (offset.saturating_sub(4 * dword), (offset + size - 4 * dword).min(4));
        (1 << end) - (1 << start)
    }

    #[inline(always)]
    fn cell(cells: &[AtomicU64], index: u64) -> &AtomicU64 {
        &cells[index as usize]
    }

    /// A coherent read is how a wave looks for another's signal, so it races with nothing, and makes that a signal.
    #[inline(always)]
    pub fn read(&self, pages: &[Page], offset: u64, size: u64) -> Option<Race> {
        let page = pages.get((offset / PAGE) as usize)?;
        let (offset, mut race) = (offset % PAGE, None);
        let size = size.min(page.size - offset);
        if let Some(writes) = page.writes.get() {
            for dword in offset / 4..(offset + size).div_ceil(4) {
                let write = Mark(Accessor::cell(writes, dword).load(Relaxed));
                if write.parts() & Accessor::bytes_of(dword, offset, size) != 0 && !self.follows(write) {
                    if self.mark.is_atomic() { self.shadow.release(write.group()) } else { race = Some((write, true)) }
                }
            }
        }
        // Only whole dwords are kept, and of an access that straddles two cells only the first part.
        let (first, end) = (offset.div_ceil(4), (offset + size) / 4);
        if first < end && !self.mark.is_atomic() {
            let parts = ((1 << (end - first).min(4)) - 1) << (first % 4) & 15;
            let cell = Accessor::cell(page.reads.get_or_init(|| zeros(page.size / 16)), first / 4);
            let old = Mark(cell.load(Relaxed));
            if old.covering(15) == self.mark.covering(15) {
                cell.store(old.covering(parts).0, Relaxed);
            } else if old.parts() == 0 || self.follows(old) {
                cell.store(self.mark.covering(parts).0, Relaxed);
            }
        }
        race
    }

    /// The races with a read and with a write. `value` gives the dwords that are stored. Waves that all store the same
    /// value do not race.
    #[inline(always)]
    pub fn write(&self, pages: &[Page], offset: u64, size: u64, value: impl Fn(usize) -> u32) -> [Option<Race>; 2] {
        let Some(page) = pages.get((offset / PAGE) as usize) else { return [None; 2] };
        let (offset, mut races) = (offset % PAGE, [None; 2]);
        let (size, writes) = (size.min(page.size - offset), page.writes.get_or_init(|| zeros(page.size / 4)));
        for (word, dword) in (offset / 4..(offset + size).div_ceil(4)).enumerate() {
            let (bytes, cell) = (Accessor::bytes_of(dword, offset, size), Accessor::cell(writes, dword));
            let new = Mark(self.mark.0 | u64::from(value(word).wrapping_mul(0x9e37_79b1) >> 25) << 53).covering(bytes);
            let old = Mark(cell.load(Relaxed));
            cell.store(new.0, Relaxed);
            let is_harmless = (old.0 ^ new.0) & HASH == 0 && !old.is_atomic() && !new.is_atomic()
                || old.is_atomic() && new.is_atomic();
            if old.parts() & bytes != 0 && !is_harmless && !self.follows(old) {
                races[1] = Some((old, true));
            }
            let read = page.reads.get().map_or(Mark(0), |reads| Mark(Accessor::cell(reads, dword / 4).load(Relaxed)));
            // The first guess of a loop around a compare-and-swap is a plain read.
            if read.parts() >> (dword % 4) & 1 != 0 && !new.is_atomic() && !self.follows(read) {
                races[0] = Some((read, false));
            }
        }
        races
    }
}
