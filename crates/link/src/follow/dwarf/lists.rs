//! Lists of ranges and of locations.

use foldhash::HashSet;
use gimli::{DwRle, Reader as _};

use super::bytes::{DwarfBytes, Result, Unreadable, close_unit, push_unsigned, put, require, take_block, take_unit};
use super::info::{LinkedTable, UnitBases};
use super::{Moves, Offsets, follow_expression};

struct ListRewriter<'a> {
    has_locations: bool,
    bases: UnitBases,
    addresses: DwarfBytes<'a>,
    moves: &'a Moves,
}

impl ListRewriter<'_> {
    fn copy_expression(&self, expression: DwarfBytes, out: &mut Vec<u8>) {
        push_unsigned(out, expression.len() as u64);
        let start = out.len();
        out.extend_from_slice(&expression);
        follow_expression(&mut out[start..], self.moves);
    }

    fn rewrite(&self, unit: &mut DwarfBytes, out: &mut Vec<u8>) -> Result<()> {
        // Locations number their entries as ranges do, but for the default location, which pushes the later ones up.
        let shift = u8::from(self.has_locations);
        let indexed = |unit: &mut DwarfBytes| self.bases.address(self.addresses, unit.read_uleb128_u32()? as usize);
        let mut base = self.bases.base;
        let mut base_now = self.moves.start(base).unwrap_or(0);
        loop {
            let (entry, stored) = (*unit, unit.read_u8()?);
            if self.has_locations && stored == gimli::DW_LLE_default_location.0 {
                out.push(stored);
                self.copy_expression(take_block(unit)?, out);
                continue;
            }
            let kind = DwRle(if stored > gimli::DW_RLE_offset_pair.0 { stored - shift } else { stored });
            let (start, end) = match kind {
                gimli::DW_RLE_end_of_list => {
                    out.push(stored);
                    return Ok(());
                }
                gimli::DW_RLE_base_address => {
                    base = unit.read_u64()?;
                    base_now = self.moves.start(base).unwrap_or(0);
                    out.extend([stored].into_iter().chain(base_now.to_le_bytes()));
                    continue;
                }
                gimli::DW_RLE_base_addressx => {
                    base = indexed(unit)?;
                    base_now = self.moves.start(base).unwrap_or(0);
                    out.extend_from_slice(&entry[..unit.offset_from(entry)]);
                    continue;
                }
                gimli::DW_RLE_startx_endx => (indexed(unit)?, indexed(unit)?),
                gimli::DW_RLE_offset_pair => {
                    (base.wrapping_add(unit.read_uleb128()?), base.wrapping_add(unit.read_uleb128()?))
                }
                gimli::DW_RLE_start_end => (unit.read_u64()?, unit.read_u64()?),
                gimli::DW_RLE_startx_length | gimli::DW_RLE_start_length => {
                    let start = if kind == gimli::DW_RLE_start_length { unit.read_u64()? } else { indexed(unit)? };
                    (start, start.wrapping_add(unit.read_uleb128()?))
                }
                _ => return Err(Unreadable),
            };
            let expression = if self.has_locations { Some(take_block(unit)?) } else { None };
            let Some((start, end)) = self.moves.range(start, end) else { continue };
            if kind == gimli::DW_RLE_offset_pair && start >= base_now {
                out.push(stored);
                push_unsigned(out, start - base_now);
                push_unsigned(out, end.wrapping_sub(base_now));
            } else {
                out.push(gimli::DW_RLE_start_length.0 + shift);
                out.extend_from_slice(&start.to_le_bytes());
                push_unsigned(out, end.wrapping_sub(start));
            }
            expression.inspect(|&expression| self.copy_expression(expression, out));
        }
    }
}

/// The tables of DWARF 5. A list has the bases of the last offset in `uses` that is not after it.
pub(super) fn rewrite(
    data: DwarfBytes,
    table: LinkedTable,
    uses: &[(usize, UnitBases)],
    addresses: DwarfBytes,
    moves: &Moves,
    offsets: &mut Offsets,
) -> Result<Vec<u8>> {
    let (mut rest, mut out) = (data, Vec::with_capacity(data.len()));
    while !rest.is_empty() {
        let (old_start, new_start, mut unit) = (rest.offset_from(data), out.len(), take_unit(&mut rest)?);
        require(unit.read_u16()? == 5 && unit.read_u16()? == 8)?;
        let (count, old_index) = (unit.read_u32()? as usize, unit.offset_from(data));
        let index = unit.split(count.saturating_mul(4))?;
        let new_index = new_start + (old_index - old_start);
        offsets.insert(old_index, new_index);
        out.extend_from_slice(&data[old_start..unit.offset_from(data)]);
        while !unit.is_empty() {
            let at = unit.offset_from(data);
            offsets.insert(at, out.len());
            let bases = uses[..uses.partition_point(|&(offset, _)| offset <= at)].last().map(|&(_, bases)| bases);
            let has_locations = table == LinkedTable::Locations;
            ListRewriter { has_locations, bases: bases.unwrap_or_default(), addresses, moves }
                .rewrite(&mut unit, &mut out)?;
        }
        for (at, &entry) in (new_index..).step_by(4).zip(index.as_chunks().0) {
            let offset = offsets.get(&(old_index + u32::from_le_bytes(entry) as usize)).ok_or(Unreadable)?;
            put(&mut out, at, 4, offset.wrapping_sub(new_index) as u64)?;
        }
        close_unit(&mut out, new_start)?;
    }
    Ok(out)
}

/// The tables of DWARF 4 and before, whose entries keep their size.
pub(super) fn rewrite_old(
    data: DwarfBytes,
    table: LinkedTable,
    uses: &[(usize, UnitBases)],
    moves: &Moves,
) -> Result<Vec<u8>> {
    let (mut out, mut seen) = (data.to_vec(), HashSet::default());
    for &(offset, UnitBases { mut base, .. }) in uses {
        let mut list = data;
        list.skip(offset)?;
        while seen.insert(list.offset_from(data)) {
            let (at, start, end) = (list.offset_from(data), list.read_u64()?, list.read_u64()?);
            if start == u64::MAX {
                base = end;
                put(&mut out, at + 8, 8, moves.start(base).unwrap_or(0))?;
                continue;
            }
            if (start, end) == (0, 0) {
                break;
            }
            let base_now = moves.start(base).unwrap_or(0);
            let range =
                moves.range(base.wrapping_add(start), base.wrapping_add(end)).filter(|(start, end)| start != end);
            let (start, end) =
                range.map_or((1, 1), |(start, end)| (start.wrapping_sub(base_now), end.wrapping_sub(base_now)));
            put(&mut out, at, 8, start)?;
            put(&mut out, at + 8, 8, end)?;
            if table == LinkedTable::OldLocations {
                let (size, at) = (usize::from(list.read_u16()?), list.offset_from(data));
                list.skip(size)?;
                follow_expression(&mut out[at..at + size], moves);
            }
        }
    }
    Ok(out)
}
