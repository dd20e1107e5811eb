//! `.debug_info`, which is changed in place, and what it says of the other tables.

use foldhash::HashMap;

use super::bytes::{Reader, put};
use super::{Moves, Offsets, follow_expression};

const AT_STMT_LIST: u64 = 0x10;
const AT_LOW_PC: u64 = 0x11;
const AT_HIGH_PC: u64 = 0x12;
const AT_START_SCOPE: u64 = 0x2c;
const AT_RANGES: u64 = 0x55;
const AT_ADDR_BASE: u64 = 0x73;
const AT_RNGLISTS_BASE: u64 = 0x74;
const AT_LOCLISTS_BASE: u64 = 0x8c;
/// The attributes that may be location lists, from `DW_AT_location` to `DW_AT_vtable_elem_location`, and LLVM's lanes.
const LOCATIONS: [u64; 11] = [0x02, 0x19, 0x2a, 0x38, 0x40, 0x46, 0x48, 0x4a, 0x4d, 0x3e08, 0x3e0a];

const FORM_INDIRECT: u64 = 0x16;
const FORM_IMPLICIT_CONST: u64 = 0x21;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Table {
    Lines,
    Ranges,
    Locations,
    /// Those of DWARF 4 and before.
    OldRanges,
    OldLocations,
}

/// What a unit's lists are read with.
#[derive(Clone, Copy, Default)]
pub(super) struct Context {
    pub base: u64,
    /// Where its addresses start in `.debug_addr`.
    pub addresses: u64,
}

impl Context {
    pub fn address(&self, table: &[u8], index: u64) -> Option<u64> {
        Reader::from(table, self.addresses.checked_add(index.checked_mul(8)?)?).fixed(8)
    }
}

/// A four-byte offset into another table.
struct Link {
    table: Table,
    at: usize,
    offset: u64,
    context: Context,
}

pub(super) struct Units {
    pub data: Vec<u8>,
    links: Vec<Link>,
}

impl Units {
    /// The offsets into a table, in order, each with its unit's context.
    pub fn uses(&self, table: Table) -> Vec<(u64, Context)> {
        let mut uses: Vec<_> =
            self.links.iter().filter(|link| link.table == table).map(|link| (link.offset, link.context)).collect();
        uses.sort_by_key(|&(offset, _)| offset);
        uses
    }

    pub fn redirect(&mut self, table: Table, offsets: &Offsets) -> Option<()> {
        let mut links = self.links.iter().filter(|link| link.table == table);
        links.try_for_each(|link| put(&mut self.data, link.at, 4, *offsets.get(&link.offset)?))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Address,
    AddressIndex,
    Constant,
    Offset,
    Block,
    Other,
}

#[derive(Clone, Copy)]
struct Attribute {
    name: u64,
    class: Class,
    value: u64,
    /// Where the value lies. A block's count is not part of it, and a size of 0 means that it is not fixed.
    at: usize,
    size: usize,
}

fn attribute(unit: &mut Reader, name: u64, mut form: u64, version: u64) -> Option<Attribute> {
    if form == FORM_INDIRECT {
        form = unit.unsigned()?;
    }
    let (class, size) = match form {
        0x01 => (Class::Address, 8),
        0x29..=0x2c => (Class::AddressIndex, form - 0x28),
        0x0b => (Class::Constant, 1),
        0x05 => (Class::Constant, 2),
        0x06 => (Class::Constant, 4),
        0x07 => (Class::Constant, 8),
        0x17 => (Class::Offset, 4),
        0x03 => (Class::Block, unit.fixed(2)?),
        0x04 => (Class::Block, unit.fixed(4)?),
        0x0a => (Class::Block, unit.fixed(1)?),
        0x09 | 0x18 => (Class::Block, unit.unsigned()?),
        0x19 | FORM_IMPLICIT_CONST => (Class::Other, 0),
        0x0c | 0x11 => (Class::Other, 1),
        0x12 => (Class::Other, 2),
        0x25..=0x28 => (Class::Other, form - 0x24),
        0x10 if version == 2 => (Class::Other, 8),
        0x0e | 0x10 | 0x13 | 0x1c | 0x1d | 0x1f => (Class::Other, 4),
        0x14 | 0x20 | 0x24 => (Class::Other, 8),
        0x1e => (Class::Other, 16),
        _ => {
            let (class, value) = match form {
                0x08 => (Class::Other, unit.string()?.len() as u64),
                0x1b => (Class::AddressIndex, unit.unsigned()?),
                0x0d | 0x0f | 0x15 | 0x1a | 0x22 | 0x23 => (Class::Other, unit.unsigned()?),
                _ => return None,
            };
            return Some(Attribute { name, class, value, at: unit.at, size: 0 });
        }
    };
    Some(Attribute { name, class, at: unit.at, size: size as usize, value: unit.fixed(size)? })
}

/// Each entry's attributes as names and forms, by the offset of its table and its code.
type Abbreviations = HashMap<(u64, u64), Vec<(u64, u64)>>;

fn abbreviations(data: &[u8]) -> Option<Abbreviations> {
    let (mut reader, mut all, mut table) = (Reader::new(data), Abbreviations::default(), 0);
    while !reader.is_done() {
        let code = reader.unsigned()?;
        if code == 0 {
            table = reader.at as u64;
            continue;
        }
        let (_tag, _has_children) = (reader.unsigned()?, reader.fixed(1)?);
        let mut attributes = Vec::new();
        while let pair @ (1.., _) = (reader.unsigned()?, reader.unsigned()?) {
            if pair.1 == FORM_IMPLICIT_CONST {
                reader.signed()?;
            }
            attributes.push(pair);
        }
        (attributes.len() <= crate::limits::DWARF_ATTRIBUTES).then_some(())?;
        all.insert((table, code), attributes);
    }
    Some(all)
}

struct Rewriter<'a> {
    units: Units,
    addresses: &'a [u8],
    moves: &'a Moves,
    version: u64,
    context: Context,
}

impl Rewriter<'_> {
    fn address(&self, attribute: &Attribute) -> Option<u64> {
        match attribute.class {
            Class::AddressIndex => self.context.address(self.addresses, attribute.value),
            _ => Some(attribute.value),
        }
    }

    fn table_of(&self, attribute: &Attribute) -> Option<Table> {
        let is_offset = attribute.class == Class::Offset
            || (self.version < 4 && (attribute.class, attribute.size) == (Class::Constant, 4));
        let (ranges, locations) =
            if self.version < 5 { (Table::OldRanges, Table::OldLocations) } else { (Table::Ranges, Table::Locations) };
        match attribute.name {
            _ if !is_offset => None,
            AT_STMT_LIST => Some(Table::Lines),
            AT_RANGES | AT_START_SCOPE | AT_RNGLISTS_BASE => Some(ranges),
            name => (name == AT_LOCLISTS_BASE || LOCATIONS.contains(&name)).then_some(locations),
        }
    }

    fn entry(&mut self, attributes: &[Attribute], is_first: bool) -> Option<()> {
        let named = |name| attributes.iter().find(|attribute| attribute.name == name);
        if is_first {
            self.context.addresses = named(AT_ADDR_BASE).map_or(0, |attribute| attribute.value);
            self.context.base = named(AT_LOW_PC).map_or(Some(0), |low| self.address(low))?;
        }
        for attribute in attributes {
            let Attribute { name, class, value, at, size } = *attribute;
            if let Some(table) = self.table_of(attribute) {
                self.units.links.push(Link { table, at, offset: value, context: self.context });
            } else if name == AT_HIGH_PC && class != Class::AddressIndex {
                let low = self.address(named(AT_LOW_PC)?)?;
                let end = if class == Class::Address { value } else { low.wrapping_add(value) };
                let low_now = self.moves.start(low).unwrap_or(0);
                let end = self.moves.range(low, end).map_or(low_now, |(_, end)| end);
                put(
                    &mut self.units.data,
                    at,
                    size,
                    if class == Class::Address { end } else { end.wrapping_sub(low_now) },
                )?;
            } else if class == Class::Address {
                put(&mut self.units.data, at, size, self.moves.start(value).unwrap_or(0))?;
            } else if class == Class::Block && LOCATIONS.contains(&name) {
                follow_expression(&mut self.units.data[at..at + size], self.moves);
            }
        }
        Some(())
    }
}

/// Follows the addresses in the entries. Offsets into other tables stay, for [`Units::redirect`].
pub(super) fn rewrite(data: &[u8], abbreviation_data: &[u8], addresses: &[u8], moves: &Moves) -> Option<Units> {
    let abbreviations = abbreviations(abbreviation_data)?;
    let units = Units { data: data.to_vec(), links: Vec::new() };
    let mut rewriter = Rewriter { units, addresses, moves, version: 0, context: Context::default() };
    let (mut reader, mut attributes) = (Reader::new(data), Vec::new());
    while !reader.is_done() {
        let mut unit = reader.unit()?;
        rewriter.version = unit.fixed(2)?;
        let (table, address_size) = match rewriter.version {
            2..=4 => (unit.fixed(4)?, unit.fixed(1)?),
            5 => {
                let (kind, address_size, table) = (unit.fixed(1)?, unit.fixed(1)?, unit.fixed(4)?);
                // A skeleton's ranges are in another file, where they cannot follow.
                unit.take(match kind {
                    1 | 3 => 0,
                    2 => 12,
                    _ => return None,
                })?;
                (table, address_size)
            }
            _ => return None,
        };
        (address_size == 8).then_some(())?;
        let mut is_first = true;
        while !unit.is_done() {
            let code @ 1.. = unit.unsigned()? else { continue };
            attributes.clear();
            for &(name, form) in abbreviations.get(&(table, code))? {
                attributes.push(attribute(&mut unit, name, form, rewriter.version)?);
            }
            rewriter.entry(&attributes, std::mem::take(&mut is_first))?;
        }
    }
    Some(rewriter.units)
}
