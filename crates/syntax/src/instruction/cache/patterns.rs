//! The store of patterns and names, laid out so that a line is a fixed number of copies of a fixed size.

use gfxasm_isa::{Form, Instruction};
use wide::u8x16;

use super::keys::Key;
use super::zeroed;
use crate::Text;

/// The most holes in a pattern. Further registers are part of its text.
pub(super) const HOLES: usize = 4;
/// The longest line that is kept.
pub(super) const LONGEST: usize = 200;
/// Pieces of any length fit in this, so their copies need no checks.
pub(super) const ROOM: usize = (2 * HOLES + 2) << u8::BITS;

/// When half of them are taken, the patterns are forgotten.
const SLOTS: usize = 1 << 15;
/// A large library has about so many.
const USUAL_PATTERNS: usize = 1 << 12;
/// The size of a name, and of the text after a hole.
const PIECE: usize = 16;
/// The bytes of the names that one hole can have.
const NAMES: usize = PIECE << Form::NUMBER_WIDTH;
/// Any [`Hole`] and any number lead into this.
type NameBytes = [u8; 1 << u16::BITS];
/// The length of a piece that is not known. No line of real pieces is as long.
const UNKNOWN: u8 = u8::MAX;

/// Takes as much from the start of `text` as fits. A piece's last byte is its length.
fn piece<const N: usize>(text: &mut &[u8]) -> [u8; N] {
    let (mut piece, (taken, rest)) = ([0; N], text.split_at(text.len().min(N - 1)));
    piece[..taken.len()].copy_from_slice(taken);
    (piece[N - 1], *text) = (taken.len() as u8, rest);
    piece
}

/// Where a number is, and where its names start. The default is no hole: those names are empty.
///
/// The first is in its low bits, as the turn to the right that makes the number the offset of its name.
#[derive(Clone, Copy, Default)]
pub(super) struct Hole(u16);

impl Hole {
    #[inline(always)]
    fn name_in(self, first_words: u64) -> usize {
        usize::from(self.0) & !(NAMES - 1) | first_words.rotate_right(self.0.into()) as usize & (NAMES - PIECE)
    }
}

/// All that the name of a register and its legality depend on besides its number.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct NameKind {
    pub first_code: u16,
    pub count: u8,
    pub align: u8,
}

/// It fills two of the processor's cache lines.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(super) struct Pattern {
    pub key: Key,
    holes: [Hole; HOLES],
    /// Which of [`Patterns::endings`] follows the pieces, or 0.
    ending: u16,
    pub size: u8,
    /// Whether it needs its last hole, or the text after that.
    is_long: bool,
    start: [u8; 24],
    after_holes: [[u8; PIECE]; HOLES],
}

pub(super) struct Patterns {
    /// A hash table of indexes in `all`. The first of those stands for an empty slot, and matches nothing.
    slots: Box<[u16; SLOTS]>,
    all: Vec<Pattern>,
    endings: Vec<Vec<u8>>,
    /// [`NAMES`] bytes for each of `name_kinds`.
    names: Box<NameBytes>,
    name_kinds: Vec<NameKind>,
}

impl Patterns {
    pub fn new() -> Patterns {
        let mut all = Vec::with_capacity(USUAL_PATTERNS);
        all.push(Pattern::default());
        Patterns {
            slots: zeroed(),
            all,
            endings: vec![Vec::new()],
            names: zeroed(),
            name_kinds: vec![NameKind::default()],
        }
    }

    /// Makes sure that one more pattern can be kept, if need be by forgetting the others.
    pub fn make_room(&mut self) {
        if self.all.len().max(self.endings.len()) >= SLOTS / 2 {
            self.slots.fill(0);
            self.all.truncate(1);
            self.endings.truncate(1);
        }
    }

    /// The slot of a key's pattern, or else the empty one for it.
    #[inline]
    fn slot_of(&self, key: &Key) -> usize {
        let mut slot = key.slot(SLOTS);
        while self.slots[slot] != 0 && self.get(self.slots[slot]).key != *key {
            slot = (slot + 1) % SLOTS;
        }
        slot
    }

    #[inline]
    pub fn find(&self, key: &Key) -> Option<u16> {
        Some(self.slots[self.slot_of(key)]).filter(|&index| index != 0)
    }

    #[inline]
    pub fn get(&self, index: u16) -> &Pattern {
        &self.all[usize::from(index)]
    }

    pub fn keep(&mut self, pattern: &Pattern, instruction: &Instruction) -> u16 {
        let slot = self.slot_of(&pattern.key);
        if self.slots[slot] == 0 {
            self.slots[slot] = self.all.len() as u16;
            self.all.push(Pattern { size: instruction.size() as u8, ..*pattern });
        }
        self.slots[slot]
    }

    pub fn keep_whole(&mut self, key: Key, instruction: &Instruction, line: &[u8]) -> u16 {
        let pattern = self.pattern_of(key, &[], line).expect("text without holes always fits");
        self.keep(&pattern, instruction)
    }

    /// The pattern for some holes, each after its text, and then an `end`. Long text takes the places of unused holes.
    pub fn pattern_of(&mut self, key: Key, parts: &[(&[u8], Hole)], end: &[u8]) -> Option<Pattern> {
        let mut parts = parts.iter().map(|&(text, hole)| (text, Some(hole))).chain([(end, None)]);
        let (mut text, mut hole) = parts.next()?;
        let mut pattern = Pattern { key, start: piece(&mut text), ..Pattern::default() };
        for (place, after) in pattern.holes.iter_mut().zip(&mut pattern.after_holes) {
            if text.is_empty() {
                let Some(due) = hole else { break };
                (*place, (text, hole)) = (due, parts.next()?);
            }
            *after = piece(&mut text);
        }
        pattern.is_long = pattern.holes[HOLES - 1].0 != 0 || pattern.after_holes[HOLES - 1][PIECE - 1] != 0;
        if hole.is_none() && !text.is_empty() {
            pattern.ending = self.endings.len() as u16;
            self.endings.push(text.into());
        }
        hole.is_none().then_some(pattern)
    }

    /// The hole for a number that starts at this bit. None if there are too many kinds of name.
    pub fn hole(&mut self, at: u8, kind: NameKind) -> Option<Hole> {
        let index = self.name_kinds.iter().position(|known| *known == kind).unwrap_or(self.name_kinds.len());
        let names = u16::try_from(index * NAMES).ok()?;
        if index == self.name_kinds.len() {
            self.name_kinds.push(kind);
            self.names[index * NAMES..][..NAMES].fill(UNKNOWN);
        }
        Some(Hole(names | u16::from(at.wrapping_sub(PIECE.ilog2() as u8) % 64)))
    }

    /// Sets the name for the number that these words have in a hole, or makes it unknown.
    pub fn set_name(&mut self, hole: Hole, first_words: u64, name: Option<&[u8]>) {
        let name = name.map_or([UNKNOWN; PIECE], |mut name| piece(&mut name));
        self.names[hole.name_in(first_words)..][..PIECE].copy_from_slice(&name);
    }

    #[inline(always)]
    pub fn filler(&self) -> Filler<'_> {
        Filler { all: &self.all, names: &self.names, endings: &self.endings }
    }

    /// Appends a line if all its names are known.
    pub fn append(&self, pattern: &Pattern, first_words: u64, out: &mut Text) -> bool {
        let room = out.spare(ROOM).first_chunk_mut().expect("the room has this size");
        let len = self.filler().fill(pattern, first_words, room);
        len.inspect(|&len| out.commit(len)).is_some()
    }
}

/// What writing lines needs of the store, as a value that a loop can keep in registers.
#[derive(Clone, Copy)]
pub(super) struct Filler<'p> {
    all: &'p [Pattern],
    names: &'p NameBytes,
    endings: &'p Vec<Vec<u8>>,
}

impl<'p> Filler<'p> {
    #[inline(always)]
    pub fn get(self, index: u16) -> Option<&'p Pattern> {
        self.all.get(usize::from(index))
    }

    /// Writes the line and gives its length, if all its names are known.
    #[inline(always)]
    pub fn fill(self, pattern: &Pattern, first_words: u64, room: &mut [u8; ROOM]) -> Option<usize> {
        // Where loads may not pass stores, as in many virtual machines, each piece would wait for the one before it.
        // So all are loaded first.
        let loaded = |piece: &[u8]| (u8x16::from_array(piece.as_chunks().0[0]), usize::from(piece[PIECE - 1]));
        let name = |hole: usize| loaded(&self.names[pattern.holes[hole].name_in(first_words)..][..PIECE]);
        let after = |hole: usize| loaded(&pattern.after_holes[hole]);
        let write = |room: &mut [u8; ROOM], at: usize, (piece, len): (u8x16, usize)| {
            room[at..][..PIECE].copy_from_slice(piece.as_array());
            at + len
        };
        let (pieces, is_long) = ([name(0), after(0), name(1), after(1), name(2), after(2)], pattern.is_long);
        let mut len = usize::from(pattern.start[pattern.start.len() - 1]);
        room[..pattern.start.len()].copy_from_slice(&pattern.start);
        for piece in pieces {
            len = write(room, len, piece);
        }
        if is_long {
            for piece in [name(HOLES - 1), after(HOLES - 1)] {
                len = write(room, len, piece);
            }
            if pattern.ending != 0 && len < UNKNOWN.into() {
                len = write_ending(&self.endings[usize::from(pattern.ending)], room, len).min(LONGEST);
            }
        }
        (len < UNKNOWN.into()).then_some(len)
    }
}

#[cold]
#[inline(never)]
fn write_ending(ending: &[u8], room: &mut [u8], at: usize) -> usize {
    room[at..][..ending.len()].copy_from_slice(ending);
    at + ending.len()
}
