//! Sections, and what is appended to them.
//!
//! Each subsection is a piece: one run of bytes, with gaps in it where a size is not known yet.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use gfxasm_codeobj::Printable;
use gfxasm_codeobj::consts::*;
use gfxasm_syntax::expr::{Expr, SymbolId, Value};
use hashbrown::HashTable;

use crate::assembler::Assembler;
use crate::budget::records_of;
use crate::fixups::{Fixup, FixupKind, StatedRelocation};
use crate::sources::Location;
use crate::symbols::{Definition, Symbol};

/// A point in a section, which keeps its meaning while gaps grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub piece: u32,
    /// How many of the piece's gaps come before it.
    pub gaps: u32,
    /// Into the piece's data.
    pub offset: u32,
}

impl Position {
    /// A later byte, with no gap in between.
    pub fn after(self, bytes: usize) -> Position {
        Position { offset: self.offset + bytes as u32, ..self }
    }
}

/// What to repeat over a stretch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub value: u64,
    /// In bytes, from 1 to 8.
    pub size: u8,
}

impl Pattern {
    pub const ZERO: Pattern = Pattern::byte(0);
    /// The instruction that does nothing, which is the same on every processor.
    pub const NOP: Pattern = Pattern { value: 0xbf80_0000, size: 4 };

    pub const fn byte(byte: u8) -> Pattern {
        Pattern { value: byte as u64, size: 1 }
    }

    /// Appends `length` bytes: zeros for what is left over, and then whole copies.
    pub fn write(self, length: usize, out: &mut Vec<u8>) {
        let start = out.len() + length % usize::from(self.size);
        out.resize(out.len() + length, 0);
        if self.value != 0 {
            let bytes = &self.value.to_le_bytes()[..self.size.into()];
            out[start..].iter_mut().zip(bytes.iter().cycle()).for_each(|(place, byte)| *place = *byte);
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Alignment {
    /// A power of two.
    pub bytes: u64,
    pub pattern: Pattern,
    /// If more padding than this is needed, there is none.
    pub most: u64,
}

impl Alignment {
    pub fn padding(self, offset: u64) -> u64 {
        Some(offset.wrapping_neg() & (self.bytes - 1)).filter(|&padding| padding <= self.most).unwrap_or(0)
    }
}

#[derive(Clone, Debug)]
pub enum GapKind {
    Align(Alignment),
    Fill {
        count: Value,
        pattern: Pattern,
    },
    /// Pads up to an offset in the section.
    Origin {
        offset: Value,
        pattern: Pattern,
    },
    Leb128 {
        value: Expr,
        signed: bool,
    },
    /// Room after a branch, for what its distance may call for.
    AfterBranch {
        fixup: u32,
    },
}

#[derive(Debug)]
pub struct Gap {
    pub kind: GapKind,
    /// Into the piece's data.
    pub offset: u32,
    pub size: u64,
    /// The size of this gap and of those before it in the piece.
    pub total: u64,
    pub location: Option<Location>,
}

#[derive(Debug, Default)]
pub struct Piece {
    pub section: u32,
    pub subsection: u32,
    pub data: Vec<u8>,
    pub gaps: Vec<Gap>,
    pub fixups: Vec<Fixup>,
    /// The offset in the section.
    pub start: u64,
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
pub struct Section<'s> {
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

impl Section<'_> {
    pub fn pieces(&self) -> impl Iterator<Item = u32> + '_ {
        std::iter::once(self.first_piece).chain(self.later_pieces.values().copied())
    }
}

#[derive(Default)]
pub struct Sections<'s> {
    /// In the order of the object.
    pub all: Vec<Section<'s>>,
    pub pieces: Vec<Piece>,
    by_key: HashTable<u32>,
    hasher: foldhash::fast::RandomState,
    /// The piece that is appended to.
    pub active: u32,
    pub previous: Option<u32>,
    /// `active` and `previous` at each `.pushsection`.
    pub pushed: Vec<(u32, Option<u32>)>,
    pub stated_relocations: Vec<StatedRelocation>,
    pub laid_out: bool,
    pub has_identification: bool,
    /// The bytes in all pieces but the active one.
    bytes_elsewhere: u64,
}

impl<'s> Sections<'s> {
    #[inline]
    pub fn piece(&mut self) -> &mut Piece {
        &mut self.pieces[self.active as usize]
    }

    pub fn current_index(&self) -> u32 {
        self.pieces[self.active as usize].section
    }

    pub fn current(&self) -> &Section<'s> {
        &self.all[self.current_index() as usize]
    }

    #[inline]
    pub fn position(&self) -> Position {
        let piece = &self.pieces[self.active as usize];
        Position { piece: self.active, gaps: piece.gaps.len() as u32, offset: piece.data.len() as u32 }
    }

    pub fn section_of(&self, position: Position) -> u32 {
        self.pieces[position.piece as usize].section
    }

    /// The offset in the section, after the layout.
    pub fn offset_of(&self, position: Position) -> u64 {
        let piece = &self.pieces[position.piece as usize];
        let gaps = position.gaps.checked_sub(1).map_or(0, |last| piece.gaps[last as usize].total);
        piece.start + gaps + u64::from(position.offset)
    }

    pub fn distance(&self, from: Position, to: Position) -> Option<i64> {
        if (from.piece, from.gaps) == (to.piece, to.gaps) {
            return Some(i64::from(to.offset) - i64::from(from.offset));
        }
        (self.laid_out && self.section_of(from) == self.section_of(to))
            .then(|| self.offset_of(to) as i64 - self.offset_of(from) as i64)
    }

    /// Bytes that were appended earlier, for a value that has become known.
    pub fn bytes_mut(&mut self, position: Position, length: usize) -> &mut [u8] {
        &mut self.pieces[position.piece as usize].data[position.offset as usize..][..length]
    }

    pub fn find(&self, key: SectionKey<'_>) -> Option<u32> {
        self.by_key.find(self.hasher.hash_one(key), |&index| self.all[index as usize].key == key).copied()
    }

    fn add_piece(&mut self, section: u32, subsection: u32) -> u32 {
        self.pieces.push(Piece { section, subsection, ..Piece::default() });
        self.pieces.len() as u32 - 1
    }

    pub fn piece_of(&mut self, section: u32, subsection: u32) -> u32 {
        let Section { first_piece, later_pieces, .. } = &self.all[section as usize];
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
}

impl<'s> Assembler<'s> {
    pub fn add_gap(&mut self, kind: GapKind, location: Option<Location>) {
        self.budget.records += match &kind {
            GapKind::Fill { count: Value::Late(expr), .. }
            | GapKind::Origin { offset: Value::Late(expr), .. }
            | GapKind::Leb128 { value: expr, .. } => records_of(expr),
            _ => 1,
        };
        let piece = self.sections.piece();
        let total = piece.gaps.last().map_or(0, |gap| gap.total);
        piece.gaps.push(Gap { kind, offset: piece.data.len() as u32, size: 0, total, location });
    }

    pub fn open_first_section(&mut self) {
        self.section(b".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 0);
        self.sections.all[0].alignment = 4;
    }

    /// The plain section of this name. The other arguments count only if it has to be made.
    pub fn section(&mut self, name: &[u8], kind: u32, flags: u64, entry_size: u64) -> u32 {
        let key = SectionKey { name, ..SectionKey::default() };
        self.sections.find(key).unwrap_or_else(|| self.add_section(key, kind, flags, entry_size))
    }

    pub fn add_section(&mut self, key: SectionKey<'_>, kind: u32, flags: u64, entry_size: u64) -> u32 {
        let index = self.sections.all.len() as u32;
        let first_piece = self.sections.add_piece(index, 0);
        let mut symbol = self.symbols.named(key.name);
        let name = self.symbols[symbol].name;
        let Symbol { definition, binding, kind: symbol_kind, .. } = self.symbols[symbol];
        if definition != Definition::Undefined || binding.is_some() || symbol_kind != STT_NOTYPE {
            symbol = self.symbols.push(Symbol { name, ..Symbol::default() });
        }
        key.group.into_iter().chain([symbol]).for_each(|id| self.symbols.register(id));
        let entry = &mut self.symbols[symbol];
        entry.definition = Definition::Label(Position { piece: first_piece, gaps: 0, offset: 0 });
        (entry.kind, entry.binding) = (STT_SECTION, Some(STB_LOCAL));
        self.symbols.uses_gnu_extensions |= flags & SHF_GNU_RETAIN != 0;

        let key = SectionKey { name, ..key };
        let Sections { all, by_key, hasher, .. } = &mut self.sections;
        self.budget.records += 6;
        let later_pieces = BTreeMap::new();
        all.push(Section {
            key,
            kind,
            flags,
            entry_size,
            alignment: 1,
            comdat: false,
            symbol,
            first_piece,
            later_pieces,
            size: 0,
        });
        by_key.insert_unique(hasher.hash_one(key), index, |&index| hasher.hash_one(all[index as usize].key));
        index
    }

    /// Appends to this piece from now on, and leaves `.previous` as it is.
    pub fn activate(&mut self, piece: u32) {
        let sections = &mut self.sections;
        if sections.active != piece {
            sections.bytes_elsewhere += sections.piece().data.len() as u64;
            sections.active = piece;
            sections.bytes_elsewhere -= sections.piece().data.len() as u64;
            self.echo_section();
        }
    }

    /// Runs `emit` in a section, and comes back.
    pub fn in_section<T>(&mut self, section: u32, emit: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.sections.active;
        self.activate(self.sections.all[section as usize].first_piece);
        let result = emit(self);
        self.activate(before);
        result
    }

    /// Appends bytes. Like the other `emit` methods, it prints nothing where the product is text.
    #[inline]
    pub fn emit_bytes(&mut self, bytes: &[u8]) {
        self.attach_line();
        self.sections.piece().data.extend_from_slice(bytes);
    }

    /// Appends the low `size` bytes of `value`.
    #[inline]
    pub fn emit_integer(&mut self, value: u64, size: u8) {
        self.attach_line();
        let data = &mut self.sections.piece().data;
        data.extend_from_slice(&value.to_le_bytes());
        data.truncate(data.len() - usize::from(8 - size));
    }

    /// Appends a value of 1, 2, 4 or 8 bytes. A late one may become a relocation.
    pub fn emit_value(&mut self, value: Value, size: u8, location: Option<Location>) {
        match value {
            Value::Constant(value) => self.emit_integer(value as u64, size),
            Value::Late(expr) => {
                self.add_fixup(self.sections.position(), FixupKind::Data { size }, expr, location);
                self.emit_integer(0, size);
            }
        }
    }

    /// Appends `count` copies. An error is the message.
    pub fn emit_fill(&mut self, count: u64, pattern: Pattern) -> Result<(), String> {
        let length = count.saturating_mul(pattern.size.into());
        if self.sections.current().kind == SHT_NOBITS && length > 64 {
            self.add_gap(GapKind::Fill { count: Value::Constant(count as i64), pattern }, None);
        } else {
            self.has_room(length)?;
            pattern.write(length as usize, &mut self.sections.piece().data);
        }
        Ok(())
    }

    /// Pads with zeros to a small power of two.
    pub fn emit_zeros_to(&mut self, bytes: u64) {
        self.emit_alignment(Alignment { bytes, pattern: Pattern::ZERO, most: bytes }, None);
    }

    pub fn emit_alignment(&mut self, alignment: Alignment, location: Option<Location>) {
        let index = self.sections.current_index();
        let section = &mut self.sections.all[index as usize];
        section.alignment = section.alignment.max(alignment.bytes);
        let piece = self.sections.piece();
        let padding = alignment.padding(piece.data.len() as u64);
        if piece.subsection == 0 && piece.gaps.is_empty() && padding <= 1 << 12 {
            alignment.pattern.write(padding as usize, &mut piece.data);
        } else {
            self.add_gap(GapKind::Align(alignment), location);
        }
    }

    pub fn section_name(&self, section: u32) -> Printable<'s> {
        Printable(self.sections.all[section as usize].key.name)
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
