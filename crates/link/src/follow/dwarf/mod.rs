//! Rewrites the addresses in DWARF 2 to 5 and in call frame tables, for code that has moved.
//!
//! Entries for code that is gone are left out where a table allows it, and get the address 0 elsewhere, as a linker
//! would give them.

mod bytes;
mod frames;
mod info;
mod lines;
mod lists;

use foldhash::HashMap;

use super::Moves;
use bytes::{Reader, put};

/// A section as the original file had it.
pub(super) struct Original {
    pub index: usize,
    pub name: Vec<u8>,
    pub address: u64,
    pub data: Vec<u8>,
}

/// Where things in a rewritten section are, by their old offsets.
type Offsets = HashMap<u64, u64>;

/// Whether a section is rewritten, or holds neither addresses nor offsets into one that is.
pub(super) fn is_known(name: &[u8]) -> bool {
    const PARTS: [&str; 19] = [
        "info",
        "line",
        "addr",
        "aranges",
        "frame",
        "ranges",
        "loc",
        "rnglists",
        "loclists",
        "abbrev",
        "str",
        "line_str",
        "str_offsets",
        "names",
        "macinfo",
        "pubnames",
        "pubtypes",
        "gnu_pubnames",
        "gnu_pubtypes",
    ];
    name == b".eh_frame"
        || name.strip_prefix(b".debug_").is_some_and(|part| PARTS.iter().any(|known| known.as_bytes() == part))
}

/// An expression that starts with the address of a variable follows that variable.
fn follow_expression(expression: &mut [u8], moves: &Moves) {
    const DW_OP_ADDR: u8 = 3;
    if let [DW_OP_ADDR, rest @ ..] = expression
        && let Some(address) = rest.first_chunk_mut()
    {
        *address = moves.start(u64::from_le_bytes(*address)).unwrap_or(0).to_le_bytes();
    }
}

fn address_table(data: &[u8], moves: &Moves) -> Option<Vec<u8>> {
    let (mut reader, mut out) = (Reader::new(data), data.to_vec());
    while !reader.is_done() {
        let mut unit = reader.unit()?;
        (unit.fixed(2)? == 5 && unit.fixed(2)? == 8).then_some(())?;
        while !unit.is_done() {
            put(&mut out, unit.at, 8, moves.start(unit.fixed(8)?).unwrap_or(0))?;
        }
    }
    Some(out)
}

fn address_ranges(data: &[u8], moves: &Moves) -> Option<Vec<u8>> {
    let (mut reader, mut out) = (Reader::new(data), data.to_vec());
    while !reader.is_done() {
        let mut unit = reader.unit()?;
        (unit.take(12)?[6..8] == [8, 0]).then_some(())?;
        while !unit.is_done() {
            let (at, start, size) = (unit.at, unit.fixed(8)?, unit.fixed(8)?);
            // Two zeros would end the table.
            let (start, end) = moves.range(start, start.wrapping_add(size)).unwrap_or((1, 1));
            put(&mut out, at, 8, start)?;
            put(&mut out, at + 8, 8, end.wrapping_sub(start))?;
        }
    }
    Some(out)
}

/// The new contents of the sections that change, by index. `addresses` are those of all sections now.
pub(super) fn rewrite(
    originals: &[Original],
    moves: &Moves,
    addresses: &[u64],
) -> Result<Vec<(usize, Vec<u8>)>, String> {
    let find = |name: &str| originals.iter().find(|original| original.name == name.as_bytes());
    let data = |name: &str| find(name).map_or(&[][..], |original| &original.data);
    let unreadable = |name: &str| format!("{name} is damaged, or has a form that gfxasm does not rewrite");
    let mut rewritten = Vec::new();
    let mut keep = |name: &str, contents: Option<Vec<u8>>| {
        let contents = contents.ok_or_else(|| unreadable(name))?;
        rewritten.extend(find(name).map(|original| (original.index, contents)));
        Ok::<(), String>(())
    };

    let table = data(".debug_addr");
    let mut units = info::rewrite(data(".debug_info"), data(".debug_abbrev"), table, moves)
        .ok_or_else(|| unreadable(".debug_info"))?;
    let mut line_offsets = Offsets::default();
    keep(".debug_line", lines::rewrite(data(".debug_line"), moves, &mut line_offsets))?;
    units.redirect(info::Table::Lines, &line_offsets).ok_or_else(|| unreadable(".debug_info"))?;
    for (name, kind) in [(".debug_rnglists", info::Table::Ranges), (".debug_loclists", info::Table::Locations)] {
        let mut offsets = Offsets::default();
        keep(name, lists::rewrite(data(name), kind, &units.uses(kind), table, moves, &mut offsets))?;
        units.redirect(kind, &offsets).ok_or_else(|| unreadable(name))?;
    }
    for (name, kind) in [(".debug_ranges", info::Table::OldRanges), (".debug_loc", info::Table::OldLocations)] {
        keep(name, lists::rewrite_old(data(name), kind, &units.uses(kind), moves))?;
    }
    keep(".debug_info", Some(units.data))?;
    keep(".debug_addr", address_table(table, moves))?;
    keep(".debug_aranges", address_ranges(data(".debug_aranges"), moves))?;
    keep(".debug_frame", frames::rewrite(data(".debug_frame"), None, moves))?;
    let loaded_at = find(".eh_frame").map(|original| (original.address, addresses[original.index]));
    keep(".eh_frame", frames::rewrite(data(".eh_frame"), loaded_at, moves))?;
    Ok(rewritten)
}
