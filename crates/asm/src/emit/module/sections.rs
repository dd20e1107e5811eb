//! Sections, and what is appended to them.
//!
//! Each subsection is a piece: one run of bytes, with gaps in it where a size is not known yet.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use gfxasm_codeobj::RelocationKind;
use gfxasm_syntax::expr::{Expr, ExprValue, SymbolId};
use hashbrown::HashTable;

use crate::environment::SourceSpan;
use crate::statement::{Alignment, Filler, LocRow};

/// A point in a section, which keeps its meaning while gaps grow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SectionPoint {
    pub piece: u32,
    /// How many of the piece's gaps come before it.
    pub gaps: u32,
    /// Into the piece's data.
    pub offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LateUse {
    /// Each of these two with its size in bytes.
    Data(u8),
    Literal(u8),
    /// The low half of a word.
    Branch(gfxasm_isa::Flow),
}

/// A value that was not known where it stands. Its bytes are zero until then.
#[derive(Clone, Debug)]
pub struct LateValue {
    pub position: SectionPoint,
    pub kind: LateUse,
    pub expr: Expr,
    pub location: Option<SourceSpan>,
}

/// A `.reloc`.
#[derive(Debug)]
pub struct StatedRelocation {
    pub section: u32,
    pub offset: ExprValue,
    pub kind: RelocationKind,
    pub target: ExprValue,
    pub location: SourceSpan,
}

#[derive(Clone, Debug)]
pub enum GapKind {
    Align(Alignment),
    /// An alignment that grows, up to its `most`, with the size of the code from here to a label.
    Preferred(Alignment, SymbolId),
    /// So many copies.
    Fill(ExprValue, Filler),
    /// Pads up to an offset in the section.
    Origin(ExprValue, Filler),
    /// With whether it is signed.
    Leb128(ExprValue, bool),
    /// Room after a branch, for what its distance may call for. With the index of its late value in the piece.
    AfterBranch(u32),
}

/// Bytes whose number is settled by the layout.
#[derive(Debug)]
pub struct LayoutGap {
    pub kind: GapKind,
    /// Into the piece's data.
    pub offset: u32,
    pub size: u64,
    /// The size of this gap and of those before it in the piece.
    pub total: u64,
    pub location: Option<SourceSpan>,
}

#[derive(Debug, Default)]
pub struct SectionPiece {
    pub section: u32,
    pub subsection: u32,
    pub data: Vec<u8>,
    pub gaps: Vec<LayoutGap>,
    pub fixups: Vec<LateValue>,
    /// The offset in the section.
    pub start: u64,
}

/// What the line table says of a point.
#[derive(Clone, Copy)]
pub enum LineEntry {
    Row(LocRow),
    /// `.loc_label`: ends the sequence, and names the start of the next.
    Label(SymbolId),
}

/// What tells a section from others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SectionKey<'a> {
    pub name: &'a [u8],
    /// The signature.
    pub group: Option<SymbolId>,
    pub linked_to: Option<SymbolId>,
    pub unique: Option<u32>,
}

#[derive(Debug)]
pub struct SectionRecord<'s> {
    pub key: SectionKey<'s>,
    /// `SHT_*`.
    pub kind: u32,
    /// `SHF_*`.
    pub flags: u64,
    pub entry_size: u64,
    pub alignment: u64,
    pub comdat: bool,
    pub symbol: SymbolId,
    /// The piece of subsection 0.
    pub first_piece: u32,
    pub later_pieces: BTreeMap<u32, u32>,
    /// Known after the layout.
    pub size: u64,
}

impl SectionRecord<'_> {
    pub fn pieces(&self) -> impl Iterator<Item = u32> + '_ {
        std::iter::once(self.first_piece).chain(self.later_pieces.values().copied())
    }
}

#[derive(Default)]
pub struct Sections<'s> {
    /// In the order of the object.
    pub all: Vec<SectionRecord<'s>>,
    pub pieces: Vec<SectionPiece>,
    by_key: HashTable<u32>,
    hasher: foldhash::fast::RandomState,
    /// The piece that is appended to.
    active: u32,
    /// The piece that `.previous` goes back to.
    pub previous: Option<u32>,
    /// `active` and `previous` at each `.pushsection`.
    pub pushed: Vec<(u32, Option<u32>)>,
    pub stated_relocations: Vec<StatedRelocation>,
    /// The `.loc` that waits for the bytes that it describes.
    pub waiting_row: Option<LocRow>,
    pub rows: Vec<(SectionPoint, LineEntry)>,
    pub laid_out: bool,
    /// The bytes in all pieces but the active one.
    bytes_elsewhere: u64,
}

impl<'s> Sections<'s> {
    #[inline]
    pub fn piece(&mut self) -> &mut SectionPiece {
        &mut self.pieces[self.active as usize]
    }

    pub fn current_index(&self) -> u32 {
        self.pieces[self.active as usize].section
    }

    pub fn current(&self) -> &SectionRecord<'s> {
        &self.all[self.current_index() as usize]
    }

    #[inline]
    pub fn position(&self) -> SectionPoint {
        let piece = &self.pieces[self.active as usize];
        SectionPoint { piece: self.active, gaps: piece.gaps.len() as u32, offset: piece.data.len() as u32 }
    }

    #[inline(never)]
    pub fn place_row(&mut self) {
        let here = self.position();
        self.rows.extend(self.waiting_row.take().map(|row| (here, LineEntry::Row(row))));
    }

    pub fn section_of(&self, position: SectionPoint) -> u32 {
        self.pieces[position.piece as usize].section
    }

    /// The offset in the section, after the layout.
    pub fn offset_of(&self, position: SectionPoint) -> u64 {
        let piece = &self.pieces[position.piece as usize];
        let gaps = position.gaps.checked_sub(1).map_or(0, |last| piece.gaps[last as usize].total);
        piece.start + gaps + u64::from(position.offset)
    }

    /// The section and the offset in it, after the layout.
    pub fn address(&self, position: SectionPoint) -> (u32, u64) {
        (self.section_of(position), self.offset_of(position))
    }

    /// In bytes, where that is known.
    pub fn distance(&self, from: SectionPoint, to: SectionPoint) -> Option<i64> {
        if (from.piece, from.gaps) == (to.piece, to.gaps) {
            return Some(i64::from(to.offset) - i64::from(from.offset));
        }
        (self.laid_out && self.section_of(from) == self.section_of(to))
            .then(|| self.offset_of(to) as i64 - self.offset_of(from) as i64)
    }

    /// The size of what the layout has put after the instruction at `position`, if that is a branch.
    pub fn room_after_branch(&self, position: SectionPoint) -> u64 {
        let gap = self.pieces[position.piece as usize].gaps.get(position.gaps as usize);
        gap.filter(|gap| matches!(gap.kind, GapKind::AfterBranch(_)) && gap.offset == position.offset + 4)
            .map_or(0, |gap| gap.size)
    }

    /// Bytes that were appended earlier, for a value that has become known.
    pub fn bytes_mut(&mut self, position: SectionPoint, length: usize) -> &mut [u8] {
        &mut self.pieces[position.piece as usize].data[position.offset as usize..][..length]
    }

    pub fn find(&self, key: SectionKey<'_>) -> Option<u32> {
        self.by_key.find(self.hasher.hash_one(key), |&index| self.all[index as usize].key == key).copied()
    }

    fn add_piece(&mut self, section: u32, subsection: u32) -> u32 {
        self.pieces.push(SectionPiece { section, subsection, ..SectionPiece::default() });
        self.pieces.len() as u32 - 1
    }

    pub fn piece_of(&mut self, section: u32, subsection: u32) -> u32 {
        let SectionRecord { first_piece, later_pieces, .. } = &self.all[section as usize];
        let known = if subsection == 0 { Some(first_piece) } else { later_pieces.get(&subsection) };
        known.copied().unwrap_or_else(|| {
            let piece = self.add_piece(section, subsection);
            self.all[section as usize].later_pieces.insert(subsection, piece);
            piece
        })
    }

    /// The size of all contents, without the gaps.
    pub fn bytes(&self) -> u64 {
        self.bytes_elsewhere + self.pieces[self.active as usize].data.len() as u64
    }

    /// Gives the new section's start.
    pub fn add(
        &mut self,
        key: SectionKey<'s>,
        symbol: SymbolId,
        kind: u32,
        flags: u64,
        entry_size: u64,
    ) -> SectionPoint {
        let index = self.all.len() as u32;
        let (first_piece, (later_pieces, comdat, size)) = (self.add_piece(index, 0), Default::default());
        let Sections { all, by_key, hasher, .. } = self;
        all.push(SectionRecord {
            key,
            kind,
            flags,
            entry_size,
            alignment: 1,
            comdat,
            symbol,
            first_piece,
            later_pieces,
            size,
        });
        by_key.insert_unique(hasher.hash_one(key), index, |&index| hasher.hash_one(all[index as usize].key));
        SectionPoint { piece: first_piece, gaps: 0, offset: 0 }
    }

    /// Appends to this piece from now on, and gives the one that was appended to.
    pub fn activate(&mut self, piece: u32) -> u32 {
        self.bytes_elsewhere = self.bytes() - self.pieces[piece as usize].data.len() as u64;
        std::mem::replace(&mut self.active, piece)
    }
}

pub fn push_uleb128(out: &mut Vec<u8>, value: u64) {
    push_leb128(out, value as i64, false, 0);
}

/// Appends at least `least` bytes.
pub fn push_leb128(out: &mut Vec<u8>, value: i64, signed: bool, least: usize) {
    let mut rest = if signed { i128::from(value) } else { i128::from(value as u64) };
    for written in 1.. {
        let byte = rest as u8 & 0x7f;
        rest >>= 7;
        if written >= least && rest == -i128::from(signed && byte & 0x40 != 0) {
            return out.push(byte);
        }
        out.push(byte | 0x80);
    }
}
