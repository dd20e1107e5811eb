//! Lists of ranges and of locations.

use foldhash::HashSet;

use super::bytes::{Reader, close_unit, push_unsigned, put};
use super::info::{Context, Table};
use super::{Moves, Offsets, follow_expression};

// The kinds of entry, as a list of ranges numbers them. A list of locations has one more before `BASE`.
const END: u8 = 0;
const BASE_INDEX: u8 = 1;
const INDEX_TO_INDEX: u8 = 2;
const INDEX_AND_LENGTH: u8 = 3;
const OFFSET_PAIR: u8 = 4;
const BASE: u8 = 5;
const START_TO_END: u8 = 6;
const START_AND_LENGTH: u8 = 7;
const DEFAULT_LOCATION: u8 = 5;

struct List<'a> {
    has_locations: bool,
    context: Context,
    addresses: &'a [u8],
    moves: &'a Moves,
}

impl List<'_> {
    fn copy_expression(&self, expression: &[u8], out: &mut Vec<u8>) {
        push_unsigned(out, expression.len() as u64);
        let start = out.len();
        out.extend_from_slice(expression);
        follow_expression(&mut out[start..], self.moves);
    }

    fn rewrite(&self, unit: &mut Reader, out: &mut Vec<u8>) -> Option<()> {
        let shift = u8::from(self.has_locations);
        let indexed = |unit: &mut Reader| self.context.address(self.addresses, unit.unsigned()?);
        let mut base = self.context.base;
        let mut base_now = self.moves.start(base).unwrap_or(0);
        loop {
            let (at, stored) = (unit.at, unit.fixed(1)? as u8);
            if self.has_locations && stored == DEFAULT_LOCATION {
                out.push(stored);
                self.copy_expression(unit.block()?, out);
                continue;
            }
            let (start, end) = match if stored > OFFSET_PAIR { stored - shift } else { stored } {
                END => {
                    out.push(END);
                    return Some(());
                }
                kind @ (BASE_INDEX | BASE) => {
                    base = if kind == BASE { unit.fixed(8)? } else { indexed(unit)? };
                    base_now = self.moves.start(base).unwrap_or(0);
                    out.push(stored);
                    let address = base_now.to_le_bytes();
                    out.extend_from_slice(if kind == BASE { &address } else { unit.since(at + 1) });
                    continue;
                }
                INDEX_TO_INDEX => (indexed(unit)?, indexed(unit)?),
                OFFSET_PAIR => (base.wrapping_add(unit.unsigned()?), base.wrapping_add(unit.unsigned()?)),
                START_TO_END => (unit.fixed(8)?, unit.fixed(8)?),
                kind @ (INDEX_AND_LENGTH | START_AND_LENGTH) => {
                    let start = if kind == START_AND_LENGTH { unit.fixed(8)? } else { indexed(unit)? };
                    (start, start.wrapping_add(unit.unsigned()?))
                }
                _ => return None,
            };
            let expression = if self.has_locations { Some(unit.block()?) } else { None };
            let Some((start, end)) = self.moves.range(start, end) else { continue };
            if stored == OFFSET_PAIR && start >= base_now {
                out.push(OFFSET_PAIR);
                push_unsigned(out, start - base_now);
                push_unsigned(out, end.wrapping_sub(base_now));
            } else {
                out.push(START_AND_LENGTH + shift);
                out.extend_from_slice(&start.to_le_bytes());
                push_unsigned(out, end.wrapping_sub(start));
            }
            expression.inspect(|expression| self.copy_expression(expression, out));
        }
    }
}

/// The tables of DWARF 5. A list has the context of the last offset in `uses` that is not after it.
pub(super) fn rewrite(
    data: &[u8],
    table: Table,
    uses: &[(u64, Context)],
    addresses: &[u8],
    moves: &Moves,
    offsets: &mut Offsets,
) -> Option<Vec<u8>> {
    let (mut reader, mut out) = (Reader::new(data), Vec::with_capacity(data.len()));
    while !reader.is_done() {
        let (old_start, new_start, mut unit) = (reader.at, out.len(), reader.unit()?);
        (unit.fixed(2)? == 5 && unit.fixed(2)? == 8).then_some(())?;
        let (count, old_index) = (unit.fixed(4)?, unit.at);
        let index = unit.take(4 * count)?;
        let new_index = new_start + (old_index - old_start);
        offsets.insert(old_index as u64, new_index as u64);
        out.extend_from_slice(unit.since(old_start));
        while !unit.is_done() {
            offsets.insert(unit.at as u64, out.len() as u64);
            let context =
                uses[..uses.partition_point(|&(offset, _)| offset <= unit.at as u64)].last().map(|found| found.1);
            let list = List {
                has_locations: table == Table::Locations,
                context: context.unwrap_or_default(),
                addresses,
                moves,
            };
            list.rewrite(&mut unit, &mut out)?;
        }
        for (at, &entry) in (new_index..).step_by(4).zip(index.as_chunks().0) {
            let offset = offsets.get(&(old_index as u64 + u64::from(u32::from_le_bytes(entry))))?;
            put(&mut out, at, 4, offset.checked_sub(new_index as u64)?)?;
        }
        close_unit(&mut out, new_start)?;
    }
    Some(out)
}

/// The tables of DWARF 4 and before, whose entries keep their size.
pub(super) fn rewrite_old(data: &[u8], table: Table, uses: &[(u64, Context)], moves: &Moves) -> Option<Vec<u8>> {
    let (mut out, mut seen) = (data.to_vec(), HashSet::default());
    for &(offset, Context { mut base, .. }) in uses {
        let mut list = Reader::from(data, offset);
        while seen.insert(list.at) {
            let (at, start, end) = (list.at, list.fixed(8)?, list.fixed(8)?);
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
            if table == Table::OldLocations {
                let (size, at) = (list.fixed(2)?, list.at);
                list.take(size)?;
                follow_expression(&mut out[at..list.at], moves);
            }
        }
    }
    Some(out)
}
