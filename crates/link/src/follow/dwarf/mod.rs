//! Rewrites the addresses in DWARF 2 to 5 and in call frame tables, for code that has moved.
//!
//! Entries for code that is gone are left out where a table allows it, and get the address 0 elsewhere, as a linker
//! would give them.
//!
//! gimli reads the entries and the line programs. Lists and call frames are walked here on its byte reader, because
//! they are copied piece by piece and its iterators do not tell where a piece lies.

mod bytes;
mod frames;
mod info;
mod lines;
mod lists;

use foldhash::HashMap;
use gimli::{LittleEndian, Reader as _};

use super::Moves;
use bytes::{DwarfBytes, Result, Unreadable, put, require, take_unit};
use info::LinkedTable;

/// A section as the original file had it.
pub(super) struct Original {
    pub index: usize,
    pub name: Vec<u8>,
    pub address: u64,
    pub data: Vec<u8>,
}

/// Where things in a rewritten section are, by their old offsets.
type Offsets = HashMap<usize, usize>;

/// Whether a section is rewritten, or holds neither addresses nor offsets into one that is.
pub(super) fn is_known(name: &[u8]) -> bool {
    const PARTS: &str = "info line addr aranges frame ranges loc rnglists loclists abbrev str line_str str_offsets \
                         names macinfo pubnames pubtypes gnu_pubnames gnu_pubtypes";
    name == b".eh_frame"
        || name.strip_prefix(b".debug_").is_some_and(|part| PARTS.split(' ').any(|known| known.as_bytes() == part))
}

/// An expression that starts with the address of a variable follows that variable.
fn follow_expression(expression: &mut [u8], moves: &Moves) {
    if let [opcode, rest @ ..] = expression
        && *opcode == gimli::DW_OP_addr.0
        && let Some(address) = rest.first_chunk_mut()
    {
        *address = moves.start(u64::from_le_bytes(*address)).unwrap_or(0).to_le_bytes();
    }
}

fn address_table(data: DwarfBytes, moves: &Moves) -> Result<Vec<u8>> {
    let (mut rest, mut out) = (data, data.to_vec());
    while !rest.is_empty() {
        let mut unit = take_unit(&mut rest)?;
        require(unit.read_u16()? == 5 && unit.read_u16()? == 8)?;
        while !unit.is_empty() {
            put(&mut out, unit.offset_from(data), 8, moves.start(unit.read_u64()?).unwrap_or(0))?;
        }
    }
    Ok(out)
}

fn address_ranges(data: DwarfBytes, moves: &Moves) -> Result<Vec<u8>> {
    let (mut rest, mut out) = (data, data.to_vec());
    while !rest.is_empty() {
        let mut unit = take_unit(&mut rest)?;
        // The header with its padding: addresses have eight bytes, and there are no segments.
        require(unit.split(12)?[6..8] == [8, 0])?;
        while !unit.is_empty() {
            let (at, start, size) = (unit.offset_from(data), unit.read_u64()?, unit.read_u64()?);
            // Two zeros would end the table.
            let (start, end) = moves.range(start, start.wrapping_add(size)).unwrap_or((1, 1));
            put(&mut out, at, 8, start)?;
            put(&mut out, at + 8, 8, end.wrapping_sub(start))?;
        }
    }
    Ok(out)
}

/// The new contents of the sections that change, by index. `addresses` are those of all sections now.
pub(super) fn rewrite(
    originals: &[Original],
    moves: &Moves,
    addresses: &[u64],
) -> std::result::Result<Vec<(usize, Vec<u8>)>, String> {
    let find = |name: &str| originals.iter().find(|original| original.name == name.as_bytes());
    let data = |name: &str| DwarfBytes::new(find(name).map_or(&[], |original| &original.data), LittleEndian);
    let unreadable = |name: &str| format!("{name} is damaged, or has a form that gfxasm does not rewrite");
    let mut rewritten = Vec::new();
    let mut keep = |name: &str, contents: Result<Vec<u8>>| {
        let contents = contents.map_err(|Unreadable| unreadable(name))?;
        rewritten.extend(find(name).map(|original| (original.index, contents)));
        Ok::<(), String>(())
    };

    let table = data(".debug_addr");
    let mut units = info::rewrite(data(".debug_info"), data(".debug_abbrev"), table, moves)
        .map_err(|Unreadable| unreadable(".debug_info"))?;
    let mut line_offsets = Offsets::default();
    keep(".debug_line", lines::rewrite(data(".debug_line"), moves, &mut line_offsets))?;
    units.redirect(LinkedTable::Lines, &line_offsets).map_err(|Unreadable| unreadable(".debug_info"))?;
    for (name, kind) in [(".debug_rnglists", LinkedTable::Ranges), (".debug_loclists", LinkedTable::Locations)] {
        let mut offsets = Offsets::default();
        keep(name, lists::rewrite(data(name), kind, &units.uses(kind), table, moves, &mut offsets))?;
        units.redirect(kind, &offsets).map_err(|Unreadable| unreadable(name))?;
    }
    for (name, kind) in [(".debug_ranges", LinkedTable::OldRanges), (".debug_loc", LinkedTable::OldLocations)] {
        keep(name, lists::rewrite_old(data(name), kind, &units.uses(kind), moves))?;
    }
    keep(".debug_info", Ok(units.data))?;
    keep(".debug_addr", address_table(table, moves))?;
    keep(".debug_aranges", address_ranges(data(".debug_aranges"), moves))?;
    keep(".debug_frame", frames::rewrite(data(".debug_frame"), None, moves))?;
    let loaded_at = find(".eh_frame").map(|original| (original.address, addresses[original.index]));
    keep(".eh_frame", frames::rewrite(data(".eh_frame"), loaded_at, moves))?;
    Ok(rewritten)
}
