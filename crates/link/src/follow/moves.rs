//! Where code and data were in the original file, and where they are now.

use foldhash::{HashMap, HashSet};
use gfxasm_align::{CommonRun, common_runs};
use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Object, Place};

use crate::Result;
use crate::layout::{Label, LabelledObject, Labels, Pin, PinScope};

/// Where a function, a variable or the start of a section was.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The label of its symbol, or of its section.
    pub label: Label,
    pub address: u64,
    pub size: u64,
    /// For code, and for data with strings in it: two characters for each word, which are twelve bits of its hash.
    pub words: Option<Vec<u8>>,
}

const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

/// The two digits for each value of twelve bits.
static PAIRS: [[u8; 2]; 1 << 12] = {
    let (mut pairs, mut value) = ([[0; 2]; 1 << 12], 0);
    while value < pairs.len() {
        pairs[value] = [DIGITS[value / 64], DIGITS[value % 64]];
        value += 1;
    }
    pairs
};

fn record_of(code: &[u8]) -> Vec<u8> {
    let hash = |word: &[u8; 4]| u64::from(u32::from_le_bytes(*word)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 52;
    code.as_chunks().0.iter().map(|word| PAIRS[hash(word) as usize]).collect::<Vec<_>>().into_flattened()
}

fn pairs(record: &[u8]) -> Vec<u16> {
    record.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)).collect()
}

/// A stretch of the object that starts at a function, a variable or the start of a section.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// None where no symbol starts the section.
    symbol: Option<u32>,
    pub section: usize,
    pub offset: u64,
    pub size: u64,
    /// The bytes from its end to the next extent. Data that no symbol names may lie there.
    gap: u64,
    is_code: bool,
    /// Whether its origin records its words.
    is_recorded: bool,
}

/// The extents of the loaded sections, by section and offset.
pub(crate) fn extents(object: &Object, labels: &Labels) -> Vec<Extent> {
    let mut starts: Vec<Vec<(u64, u64, &[u8], _)>> = vec![Vec::new(); object.sections.len()];
    for ((symbol, label), number) in object.symbols.iter().zip(&labels.symbols).zip(0..) {
        let Place::Section(index) = symbol.place else { continue };
        let section = &object.sections[index as usize];
        let is_anchor = match symbol.kind {
            STT_OBJECT => !label.ends_with(b".kd"),
            STT_FUNC | STT_AMDGPU_HSA_KERNEL => true,
            kind => kind == STT_NOTYPE && !symbol.is_local(),
        };
        if is_anchor && symbol.value < section.size() {
            starts[index as usize].push((symbol.value, symbol.size, label, Some(number)));
        }
    }
    let mut extents = Vec::new();
    for (index, (section, mut starts)) in object.sections.iter().zip(starts).enumerate() {
        let is_code = section.is_code();
        if section.flags & SHF_ALLOC == 0 || section.kind == SHT_NOTE {
            continue;
        }
        starts.sort_unstable();
        starts.dedup_by_key(|start| start.0);
        if starts.first().is_none_or(|first| first.0 != 0) {
            starts.insert(0, (0, 0, &[], None));
        }
        let ends = starts.iter().skip(1).map(|start| start.0).chain([section.size()]);
        for (&(offset, stated, _, symbol), end) in starts.iter().zip(ends) {
            let size = if stated == 0 { end - offset } else { stated.min(end - offset) };
            // Code without a symbol counts to the function before it. Padding is no more than two words over and over.
            let gap = section.data.get((offset + size) as usize..end as usize).filter(|_| is_code).unwrap_or(&[]);
            let is_padding = gap.as_chunks::<4>().0.chunk_by(|first, second| first == second).nth(2).is_none();
            let size = if is_padding { size } else { end - offset };
            extents.push(Extent {
                symbol,
                section: index,
                offset,
                size,
                gap: end - offset - size,
                is_code,
                is_recorded: is_code,
            });
        }
    }
    extents
}

impl Extent {
    pub fn label<'m>(&self, labels: &'m Labels) -> &'m [u8] {
        self.symbol.map_or(&labels.sections[self.section], |symbol| &labels.symbols[symbol as usize])
    }

    /// With the gap after it, and recorded.
    fn widened(self) -> Extent {
        Extent { size: self.size + self.gap, gap: 0, is_recorded: true, ..self }
    }

    /// String literals have no symbols, yet DWARF has their addresses. This makes its origin record those that follow.
    pub fn take_in_strings(&mut self, object: &Object) {
        let section = &object.sections[self.section];
        let unnamed_start = self.offset + if self.symbol.is_some() { self.size } else { 0 };
        let unnamed = section.data.get(unnamed_start as usize..(self.offset + self.size + self.gap) as usize);
        if !self.is_code
            && section.flags & SHF_STRINGS != 0
            && unnamed.is_some_and(|it| it.iter().any(|&byte| byte != 0))
        {
            *self = self.widened();
        }
    }

    pub fn has_strings(&self) -> bool {
        self.is_recorded && !self.is_code
    }

    /// The runs of bytes that an older record shares with it, by their old offsets. An edit of a string shifts what
    /// follows by any number of bytes, so the words are matched at each of four phases.
    fn unchanged_bytes(&self, old: &[u8], contents: &[u8]) -> Vec<CommonRun> {
        let (old, bytes) =
            (pairs(old), contents.get(self.offset as usize..(self.offset + self.size) as usize).unwrap_or(&[]));
        let mut runs = Vec::new();
        for phase in 0..bytes.len().min(4) {
            let words = common_runs(&old, &pairs(&record_of(&bytes[phase..])));
            // One word that matches is chance.
            let words = words.into_iter().filter(|run| run.len > 1);
            runs.extend(words.map(|run| CommonRun { old: 4 * run.old, new: 4 * run.new + phase, len: 4 * run.len }));
        }
        runs.sort_by_key(|run| (run.old, std::cmp::Reverse(run.len)));
        // Zeros match at any phase, so a run within a longer one says nothing.
        runs.dedup_by(|later, first| later.old + later.len <= first.old + first.len);
        runs
    }

    /// `contents` are those of its section.
    fn record(&self, contents: &[u8]) -> Vec<u8> {
        record_of(&contents[self.offset as usize..][..self.size as usize])
    }

    /// Its record, if its section lies at `address`.
    pub fn origin(&self, object: &Object, labels: &Labels, address: u64) -> Origin {
        let words = self.is_recorded.then(|| self.record(&object.sections[self.section].data));
        Origin {
            label: self.label(labels).to_vec(),
            address: address.wrapping_add(self.offset),
            size: self.size,
            words,
        }
    }
}

/// What has become of one origin.
struct Move {
    label: Label,
    old_address: u64,
    old_size: u64,
    is_code: bool,
    /// The section and the offset in it, unless the source no longer has it.
    home: Option<(usize, u64)>,
    address: u64,
    size: u64,
    /// The stretches of code that are unchanged, if any word is not.
    runs: Option<Vec<CommonRun>>,
    /// The same in bytes, for recorded data whose size has changed.
    data_runs: Option<Vec<CommonRun>>,
}

impl Move {
    fn keeps_shape(&self) -> bool {
        // A single matching word is likely a coincidence.
        let is_in_place = |run: &CommonRun| run.old == run.new || run.len == 1;
        self.home.is_some() && self.size == self.old_size && self.runs.iter().flatten().all(is_in_place)
    }

    /// Added code belongs to what comes before it, but for code added at the very start.
    fn follow(&self, address: u64) -> Option<u64> {
        self.home?;
        let offset = address - self.old_address;
        let moved = match &self.runs {
            _ if offset == 0 => 0,
            _ if offset >= self.old_size && self.is_code => self.size,
            _ if offset >= self.old_size => self.size + (offset - self.old_size),
            None if self.data_runs.is_some() => {
                let runs = self.data_runs.as_ref()?;
                // The start of a string may share its word with the end of one that has changed.
                let offset = offset as usize;
                let run = runs[..runs.partition_point(|run| run.old < offset + 4)].last()?;
                (offset < run.old + run.len + 4).then(|| (run.new + offset).checked_sub(run.old))?? as u64
            }
            None => offset.min(self.size),
            Some(runs) => {
                let word = offset as usize / 4;
                let next = runs.partition_point(|run| run.old + run.len <= word);
                let (old_start, new_start) =
                    runs[..next].last().map_or((0, 0), |run| (run.old + run.len, run.new + run.len));
                let ends = (self.old_size as usize / 4, self.size as usize / 4);
                let (old_end, new_end) = runs.get(next).map_or(ends, |run| (run.old, run.new));
                let word = match word.checked_sub(old_end) {
                    Some(within) => new_end + within,
                    None if word == old_start || old_end - old_start == new_end - new_start => {
                        new_start + (word - old_start)
                    }
                    None => new_end,
                };
                word as u64 * 4 + offset % 4
            }
        };
        Some(self.address.wrapping_add(moved))
    }
}

pub(crate) struct Moves {
    /// By their old addresses.
    moves: Vec<Move>,
    /// The indexes of those that the source still has.
    kept: Vec<usize>,
}

impl Moves {
    /// For an object that is not linked here, whose sections all count from 0.
    pub fn unlinked(origins: &[Origin], model: &LabelledObject) -> Moves {
        Moves::find(origins, model, |section| (0, &model.object.sections[section].data))
    }

    /// `linked` gives the address and the relocated contents of a section.
    pub fn find<'d>(origins: &[Origin], model: &LabelledObject, linked: impl Fn(usize) -> (u64, &'d [u8])) -> Moves {
        if origins.is_empty() {
            return Moves { moves: Vec::new(), kept: Vec::new() };
        }
        let extents = extents(&model.object, &model.labels);
        let by_label: HashMap<&[u8], &Extent> =
            extents.iter().map(|extent| (extent.label(&model.labels), extent)).collect();
        let known: HashSet<&[u8]> = origins.iter().map(|origin| &*origin.label).collect();
        // A renamed function is recognised by its code.
        let mut renamed: HashMap<Vec<u8>, &Extent> = (extents.iter().rev())
            .filter(|extent| extent.is_code && !known.contains(extent.label(&model.labels)))
            .map(|extent| (extent.record(linked(extent.section).1), extent))
            .collect();
        let mut locate = |origin: &Origin| {
            let found = by_label.get(&*origin.label).copied().or_else(|| renamed.remove(origin.words.as_ref()?));
            let is_data = |extent: &&Extent| !extent.is_code && origin.words.is_some();
            let data = found.filter(is_data).map(|extent| extent.widened());
            let resized = data.filter(|data| data.size != origin.size).zip(origin.words.as_ref());
            let runs = found.filter(|extent| extent.is_code).zip(origin.words.as_ref()).and_then(|(extent, old)| {
                let new = extent.record(linked(extent.section).1);
                (new != *old).then(|| common_runs(&pairs(old), &pairs(&new)))
            });
            Move {
                label: origin.label.clone(),
                old_address: origin.address,
                old_size: origin.size,
                is_code: origin.words.is_some() && data.is_none(),
                data_runs: resized.map(|(data, old)| data.unchanged_bytes(old, linked(data.section).1)),
                home: found.map(|extent| (extent.section, extent.offset)),
                address: 0,
                size: data.or(found.copied()).map_or(0, |extent| extent.size),
                runs,
            }
        };
        let mut moves: Vec<Move> = origins.iter().map(&mut locate).collect();
        moves.sort_by_key(|found| (found.old_address, found.old_size));
        let mut moves = Moves { kept: (0..moves.len()).filter(|&index| moves[index].home.is_some()).collect(), moves };
        moves.set_addresses(|section| linked(section).0);
        moves
    }

    pub fn set_addresses(&mut self, of_section: impl Fn(usize) -> u64) {
        for found in &mut self.moves {
            found.address = found.home.map_or(0, |(section, offset)| of_section(section).wrapping_add(offset));
        }
    }

    /// Whether anything is not where it was.
    pub fn any(&self) -> bool {
        self.moves.iter().any(|found| !found.keeps_shape() || found.address != found.old_address)
    }

    /// Whether any code is not where it was.
    pub fn any_code(&self) -> bool {
        self.moves.iter().any(|found| found.is_code && (!found.keeps_shape() || found.address != found.old_address))
    }

    /// Whether any word of code has changed.
    pub fn is_edited(&self) -> bool {
        self.moves.iter().any(|found| found.runs.is_some())
    }

    /// Whether the variables that were at these addresses have their sizes, and the same distances from one another.
    fn move_as_one(&self, addresses: &std::ops::Range<u64>) -> bool {
        let first = self.moves.partition_point(|found| found.old_address <= addresses.start).saturating_sub(1);
        let all = &self.moves[first..self.moves.partition_point(|found| found.old_address < addresses.end).max(first)];
        // Code between them may change, as long as its size is made up for.
        let counts = |&(index, found): &(usize, &Move)| {
            found.home.is_some() && (!found.is_code || index == 0 || index + 1 == all.len())
        };
        let mut moves = all.iter().enumerate().filter(counts).map(|(_, found)| found).peekable();
        let shift = |found: &Move| found.address.wrapping_sub(found.old_address);
        let common = moves.peek().map(|first| shift(first));
        moves.all(|found| Some(shift(found)) == common && found.keeps_shape())
    }

    /// `keeps_addresses` is false where a later link will choose them.
    pub fn check_pins(&self, pins: &[Pin], keeps_addresses: bool) -> Result<()> {
        let changed = self.moves.iter().filter(|found| found.home.is_some() && !found.keeps_shape());
        let changed: HashSet<&[u8]> = changed.map(|found| &*found.label).collect();
        let any = !keeps_addresses || self.any();
        let is_broken = |pin: &&Pin| match &pin.scope {
            PinScope::Function => changed.contains(&*pin.label),
            PinScope::Variables(addresses) => !keeps_addresses || !self.move_as_one(addresses),
            PinScope::File => any,
        };
        match pins.iter().find(is_broken) {
            Some(pin) => Err(pin.refusal()),
            None => Ok(()),
        }
    }

    /// Where the byte at an old address is now. Addresses below everything, such as 0, mean nothing and stay.
    pub fn start(&self, address: u64) -> Option<u64> {
        match self.moves.partition_point(|found| found.old_address <= address).checked_sub(1) {
            Some(index) if address <= crate::limits::ADDRESS => self.moves[index].follow(address),
            _ => Some(address),
        }
    }

    /// Where an old range of addresses is now: from the first to the last of its bytes that are left.
    pub fn range(&self, start: u64, end: u64) -> Option<(u64, u64)> {
        let first = self.moves.partition_point(|found| found.old_address <= start).checked_sub(1);
        let (Some(first), true) = (first, start < end && end <= crate::limits::ADDRESS) else {
            return self.start(start).map(|moved| (moved, moved.wrapping_add(end.wrapping_sub(start))));
        };
        let kept = &self.kept[self.kept.partition_point(|&index| index < first)..];
        let covered = &kept[..kept.partition_point(|&index| self.moves[index].old_address < end)];
        let (first, last) = (&self.moves[*covered.first()?], &self.moves[*covered.last()?]);
        let start = first.follow(start.max(first.old_address))?;
        Some((start, last.follow(end)?.max(start)))
    }
}
