//! The last write and the last reads of each piece of LDS.

use gfxasm_emulator::{MemoryAccess, each_lane};

use crate::order::{Clock, Track, Turn};

/// One lane's access, or zero for none. From the lowest bit: track 3, wave 5, two flags, instruction 22, lane 6, and
/// its number on the track. The low byte is its place in a [`Clock`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp(u64);

const ATOMIC: u64 = 1 << 8;
/// The value that was written came from something that was never written.
const TAINTED: u64 = 1 << 9;
const NUMBER_AT: u32 = 38;

impl Stamp {
    /// A wave that has made more accesses than a stamp can count is no longer followed: they all count as complete.
    pub fn new(wave: u32, turn: Turn, site: u32, is_atomic: bool) -> Stamp {
        let number = if turn.number >> (64 - NUMBER_AT) == 0 { turn.number } else { 0 };
        let place = u64::from(wave << 3 | u32::from(turn.track.0));
        Stamp(number << NUMBER_AT | u64::from(site + 1) << 10 | if is_atomic { ATOMIC } else { 0 } | place)
    }

    #[inline]
    pub fn in_lane(self, lane: usize, is_tainted: bool) -> Stamp {
        Stamp(self.0 | (lane as u64) << 32 | if is_tainted { TAINTED } else { 0 })
    }

    #[inline]
    pub fn is_known_to(self, clock: &Clock) -> bool {
        (self.0 >> NUMBER_AT) as u32 <= clock.0[usize::from(self.0 as u8)]
    }

    pub fn add_to(self, clock: &mut Clock) {
        let count = &mut clock.0[usize::from(self.0 as u8)];
        *count = (*count).max((self.0 >> NUMBER_AT) as u32);
    }

    #[inline]
    pub fn holds_nothing(self) -> bool {
        (self.0 == 0) | (self.0 & TAINTED != 0)
    }

    #[inline]
    pub fn is_atomic(self) -> bool {
        self.0 & ATOMIC != 0
    }

    #[inline]
    pub fn wave(self) -> u32 {
        self.0 as u32 >> 3 & 31
    }

    pub fn turn(self) -> Turn {
        Turn { track: Track(self.0 as u8 & 7), number: self.0 >> NUMBER_AT }
    }

    pub fn site(self) -> u32 {
        (self.0 as u32 >> 10).wrapping_sub(1)
    }

    pub fn lane(self) -> u32 {
        (self.0 >> 32) as u32 & 63
    }
}

#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub write: Stamp,
    /// Two that nothing orders, if there are such: any one wave that writes differs from at least one of them.
    pub reads: [Stamp; 2],
    /// What was written, and the waves that have written that same value. Compilers let several waves do so.
    pub value: u32,
    pub writers: u32,
}

/// An earlier access that nothing orders before this one.
pub struct Clash {
    pub earlier: Stamp,
    pub earlier_writes: bool,
}

impl Cell {
    #[inline(always)]
    pub fn read(&mut self, stamp: Stamp, clock: &Clock) -> Option<Clash> {
        self.reads[usize::from(!self.reads[0].is_known_to(clock))] = stamp;
        let clashes = !self.write.is_known_to(clock) && !self.was_also_written_by(stamp.wave());
        clashes.then_some(Clash { earlier: self.write, earlier_writes: true })
    }

    /// Whether another wave's write only repeated this wave's.
    fn was_also_written_by(&self, wave: u32) -> bool {
        self.write.wave() != wave && self.writers >> wave & 1 != 0
    }

    /// `value` is None for an atomic, whose result is not known.
    #[inline(always)]
    pub fn write(&mut self, stamp: Stamp, value: Option<u32>, clock: &Clock) -> Option<Clash> {
        let follows = self.write.is_known_to(clock);
        if follows
            & (self.writers & self.writers.wrapping_sub(1) == 0)
            & self.reads[0].is_known_to(clock)
            & self.reads[1].is_known_to(clock)
        {
            (self.write, self.value, self.writers) = (stamp, value.unwrap_or(0), 1 << stamp.wave());
            return None;
        }
        let is_same = value == Some(self.value) && !self.write.is_atomic();
        let repeats = is_same && (!follows || self.write.wave() == stamp.wave());
        let is_missed = |read: &&Stamp| !(read.is_known_to(clock) || repeats && self.writers >> read.wave() & 1 != 0);
        let clash = match self.reads.iter().find(is_missed) {
            _ if !(follows || repeats || stamp.is_atomic() && self.write.is_atomic()) => {
                Some(Clash { earlier: self.write, earlier_writes: true })
            }
            read => read.map(|&earlier| Clash { earlier, earlier_writes: false }),
        };
        self.writers = 1 << stamp.wave() | if repeats { self.writers } else { 0 };
        (self.write, self.value) = (stamp, value.unwrap_or(0));
        clash
    }
}

/// A read that cannot clash with any write so far, and is not in the cells yet.
struct DeferredRead {
    stamp: Stamp,
    lanes: u64,
    size: u32,
    addresses: [u32; 64],
}

/// Beyond this many, reads go straight to the cells.
const MOST_DEFERRED: usize = 2048;

#[derive(Default)]
pub struct LdsShadow {
    pub cells: Vec<Cell>,
    /// For each cell whether it holds nothing, and padding for a wide look at the last.
    pub blanks: Vec<u8>,
    /// The last write on each track.
    pub writes: Clock,
    /// Most reads lie between two barriers with no write, and never need to reach the cells.
    deferred: Vec<DeferredRead>,
    /// The last of those on each track.
    pub deferred_reads: Clock,
    /// A cell has `1 << shift` bytes: a dword, until a smaller access needs finer ones.
    pub shift: u32,
}

impl LdsShadow {
    /// Keeps the size of cells, which the next work-group will need too.
    pub fn reset(&mut self, bytes: u32) {
        if self.cells.is_empty() {
            self.shift = 2;
        }
        self.cells.clear();
        self.cells.resize(bytes.next_multiple_of(4) as usize >> self.shift, Cell::default());
        self.blanks.clear();
        self.blanks.resize(self.cells.len() + 16, 1);
        self.writes = Clock::default();
        self.forget_deferred();
    }

    pub fn forget_deferred(&mut self) {
        self.deferred.clear();
        self.deferred_reads = Clock::default();
    }

    pub fn has_deferred(&self) -> bool {
        !self.deferred.is_empty()
    }

    /// For a read that follows every write. False if it has to look at its cells all the same.
    pub fn defer(&mut self, stamp: Stamp, access: &MemoryAccess<'_>) -> bool {
        let count = access.size >> self.shift;
        if self.deferred.len() >= MOST_DEFERRED || count > 16 {
            return false;
        }
        let blanks = each_lane(access.lanes).fold(0, |blanks, lane| {
            let cells = self.blanks[(access.addresses[lane] >> self.shift) as usize..].first_chunk();
            blanks | cells.map_or(1, |cells| u128::from_le_bytes(*cells))
        });
        if blanks << (128 - 8 * count) != 0 {
            return false;
        }
        let mut addresses = [0; 64];
        addresses.iter_mut().zip(access.addresses).for_each(|(narrow, &address)| *narrow = address as u32);
        self.deferred.push(DeferredRead { stamp, lanes: access.lanes, size: access.size, addresses });
        stamp.add_to(&mut self.deferred_reads);
        true
    }

    /// Puts the deferred reads into their cells, for a write that may clash with them.
    pub fn settle<'a>(&mut self, clock_of: impl Fn(u32) -> &'a Clock) {
        for read in &self.deferred {
            let (clock, count) = (clock_of(read.stamp.wave()), (read.size >> self.shift) as usize);
            for lane in each_lane(read.lanes) {
                let cells = &mut self.cells[(read.addresses[lane] >> self.shift) as usize..][..count];
                cells.iter_mut().for_each(|cell| _ = cell.read(read.stamp.in_lane(lane, false), clock));
            }
        }
        self.forget_deferred();
    }

    /// Makes the cells small enough for addresses and sizes that have these bits.
    #[inline]
    pub fn refine_for(&mut self, bits: u64) {
        while bits.trailing_zeros() < self.shift {
            self.shift -= 1;
            let width = 8 << self.shift;
            let halves = |cell: &Cell| {
                [cell.value & ((1 << width) - 1), cell.value >> width].map(|value| Cell { value, ..*cell })
            };
            self.cells = self.cells.iter().flat_map(halves).collect();
            self.blanks = self.blanks.iter().flat_map(|&blank| [blank; 2]).collect();
        }
    }
}
