//! `.debug_info`, which is changed in place, and what it says of the other tables.

use gimli::{Abbreviations, AttributeValue, DebugAbbrev, DebugAbbrevOffset, DebugInfo, DwAt, Format, Reader as _};
use gimli::{UnitHeader, UnitType};

use super::bytes::{DwarfBytes, Result, Unreadable, put, require};
use super::{Moves, Offsets, follow_expression};
use crate::limits;

/// The attributes that may be location lists, from `DW_AT_location` to `DW_AT_vtable_elem_location`, and LLVM's lanes.
const LOCATIONS: [u16; 11] = [0x02, 0x19, 0x2a, 0x38, 0x40, 0x46, 0x48, 0x4a, 0x4d, 0x3e08, 0x3e0a];

/// A table that entries point into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LinkedTable {
    Lines,
    Ranges,
    Locations,
    /// Those of DWARF 4 and before.
    OldRanges,
    OldLocations,
}

/// What a unit's lists are read with.
#[derive(Clone, Copy, Default)]
pub(super) struct UnitBases {
    /// The address that offsets in lists count from.
    pub base: u64,
    /// Where its addresses start in `.debug_addr`.
    pub addresses: usize,
}

impl UnitBases {
    pub fn address(&self, mut table: DwarfBytes, index: usize) -> Result<u64> {
        table.skip(self.addresses.saturating_add(index.saturating_mul(8)))?;
        Ok(table.read_u64()?)
    }
}

/// Four bytes at `at` that hold an offset into another table.
struct TableOffset {
    table: LinkedTable,
    at: usize,
    offset: usize,
    bases: UnitBases,
}

pub(super) struct RewrittenInfo {
    pub data: Vec<u8>,
    links: Vec<TableOffset>,
}

impl RewrittenInfo {
    /// The offsets into a table, in order, each with its unit's bases.
    pub fn uses(&self, table: LinkedTable) -> Vec<(usize, UnitBases)> {
        let mut uses: Vec<_> =
            self.links.iter().filter(|link| link.table == table).map(|link| (link.offset, link.bases)).collect();
        uses.sort_by_key(|&(offset, _)| offset);
        uses
    }

    pub fn redirect(&mut self, table: LinkedTable, offsets: &Offsets) -> Result<()> {
        let mut links = self.links.iter().filter(|link| link.table == table);
        links.try_for_each(|link| put(&mut self.data, link.at, 4, *offsets.get(&link.offset).ok_or(Unreadable)? as u64))
    }
}

/// An attribute's name, its value, and where that ends in the section.
type PlacedAttribute<'a> = (DwAt, AttributeValue<DwarfBytes<'a>>, usize);

struct InfoRewriter<'a> {
    info: RewrittenInfo,
    addresses: DwarfBytes<'a>,
    moves: &'a Moves,
    bases: UnitBases,
}

fn table_of(name: DwAt, version: u16) -> Option<LinkedTable> {
    match name {
        gimli::DW_AT_stmt_list => Some(LinkedTable::Lines),
        gimli::DW_AT_ranges | gimli::DW_AT_start_scope | gimli::DW_AT_rnglists_base => {
            Some(if version < 5 { LinkedTable::OldRanges } else { LinkedTable::Ranges })
        }
        _ if name == gimli::DW_AT_loclists_base || LOCATIONS.contains(&name.0) => {
            Some(if version < 5 { LinkedTable::OldLocations } else { LinkedTable::Locations })
        }
        _ => None,
    }
}

impl InfoRewriter<'_> {
    fn low_pc(&self, attributes: &[PlacedAttribute]) -> Option<Result<u64>> {
        attributes.iter().find(|(name, ..)| *name == gimli::DW_AT_low_pc).map(|(_, value, _)| match *value {
            AttributeValue::Addr(address) => Ok(address),
            AttributeValue::DebugAddrIndex(index) => self.bases.address(self.addresses, index.0),
            _ => Err(Unreadable),
        })
    }

    /// `DW_AT_high_pc` is an address, or a distance from `DW_AT_low_pc`.
    fn high_pc(&mut self, low: u64, value: &AttributeValue<DwarfBytes>, end: usize) -> Result<()> {
        let low_now = self.moves.start(low).unwrap_or(0);
        let (size, high, origin) = match *value {
            AttributeValue::Addr(address) => (8, address, 0),
            AttributeValue::Data1(distance) => (1, low.wrapping_add(distance.into()), low_now),
            AttributeValue::Data2(distance) => (2, low.wrapping_add(distance.into()), low_now),
            AttributeValue::Data4(distance) => (4, low.wrapping_add(distance.into()), low_now),
            AttributeValue::Data8(distance) => (8, low.wrapping_add(distance), low_now),
            _ => return Err(Unreadable),
        };
        let high_now = self.moves.range(low, high).map_or(low_now, |(_, high)| high);
        put(&mut self.info.data, end - size, size, high_now.wrapping_sub(origin))
    }

    fn entry(&mut self, attributes: &[PlacedAttribute], version: u16) -> Result<()> {
        for &(name, ref value, end) in attributes {
            let offset = match *value {
                // It follows with the rest of `.debug_addr`.
                AttributeValue::DebugAddrIndex(_) => continue,
                _ if name == gimli::DW_AT_high_pc => {
                    self.high_pc(self.low_pc(attributes).ok_or(Unreadable)??, value, end)?;
                    continue;
                }
                AttributeValue::Addr(address) => {
                    put(&mut self.info.data, end - 8, 8, self.moves.start(address).unwrap_or(0))?;
                    continue;
                }
                AttributeValue::Block(block) | AttributeValue::Exprloc(gimli::Expression(block))
                    if LOCATIONS.contains(&name.0) =>
                {
                    follow_expression(&mut self.info.data[end - block.len()..end], self.moves);
                    continue;
                }
                AttributeValue::SecOffset(offset) => offset,
                AttributeValue::Data4(offset) if version < 4 => offset as usize,
                _ => continue,
            };
            let link = |table| TableOffset { table, at: end - 4, offset, bases: self.bases };
            self.info.links.extend(table_of(name, version).map(link));
        }
        Ok(())
    }

    fn unit(&mut self, unit: &UnitHeader<DwarfBytes>, abbreviations: &Abbreviations) -> Result<()> {
        // A skeleton's ranges are in another file, where they cannot follow.
        require(matches!(unit.type_(), UnitType::Compilation | UnitType::Partial | UnitType::Type { .. }))?;
        require(unit.address_size() == 8 && unit.format() == Format::Dwarf32)?;
        let (mut entries, mut attributes, mut is_first) = (unit.entries_raw(abbreviations, None)?, Vec::new(), true);
        while !entries.is_empty() {
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            require(abbreviation.attributes().len() <= limits::DWARF_ATTRIBUTES)?;
            attributes.clear();
            for &specification in abbreviation.attributes() {
                let value = entries.read_attribute(specification)?.raw_value();
                attributes.push((specification.name(), value, unit.offset().0 + entries.next_offset().0));
            }
            if std::mem::take(&mut is_first) {
                let base = attributes.iter().find(|(name, ..)| *name == gimli::DW_AT_addr_base);
                self.bases.addresses = base.and_then(|(_, value, _)| value.offset_value()).unwrap_or(0);
                self.bases.base = self.low_pc(&attributes).unwrap_or(Ok(0))?;
            }
            self.entry(&attributes, unit.version())?;
        }
        Ok(())
    }
}

/// Follows the addresses in the entries. Offsets into other tables stay, for [`RewrittenInfo::redirect`].
pub(super) fn rewrite(
    data: DwarfBytes,
    abbreviations: DwarfBytes,
    addresses: DwarfBytes,
    moves: &Moves,
) -> Result<RewrittenInfo> {
    let info = RewrittenInfo { data: data.to_vec(), links: Vec::new() };
    let mut rewriter = InfoRewriter { info, addresses, moves, bases: UnitBases::default() };
    let mut units = DebugInfo::from(data).units().collect::<gimli::Result<Vec<_>>>()?;
    // From the last table to the first, each cut off at the next, so that no abbreviation is read twice.
    units.sort_by_key(|unit| unit.debug_abbrev_offset().0);
    let mut unread = abbreviations;
    for sharers in units.chunk_by(|unit, next| unit.debug_abbrev_offset() == next.debug_abbrev_offset()).rev() {
        let DebugAbbrevOffset(start) = sharers[0].debug_abbrev_offset();
        let table = DebugAbbrev::from(unread).abbreviations(DebugAbbrevOffset(start))?;
        unread.truncate(start)?;
        sharers.iter().try_for_each(|unit| rewriter.unit(unit, &table))?;
    }
    Ok(rewriter.info)
}
