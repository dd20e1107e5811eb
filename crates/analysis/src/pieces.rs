//! Readies a program's functions for checking.

use std::collections::HashSet;

use gfxasm_codeobj::consts::{STT_FUNC, STT_SECTION};
use gfxasm_codeobj::{Elf, ElfSection, ElfSymbol, Place, RelocationKind};
use gfxasm_flow::{Facts, Function};
use gfxasm_isa::Isa;

/// Joins to a function the pieces that only a global label parts from it, where it runs or branches into them.
pub(crate) fn join_labelled<'a>(functions: &mut Vec<Function<'a>>, elf: &Elf<'a>, symbols: &[ElfSymbol<'a>], isa: Isa) {
    let typed: HashSet<&[u8]> = symbols.iter().filter(|it| it.kind == STT_FUNC).map(|symbol| symbol.name).collect();
    let is_label = |piece: &Function| piece.entry.is_none() && !piece.name.is_empty() && !typed.contains(piece.name);
    let end_of = |piece: &Function| piece.address.saturating_add(piece.code.len() as u64);
    let reach_of = |piece: &Function| {
        let after = piece.facts.falls_through.then_some(u64::MAX);
        (piece.facts.branches.iter().map(|branch| branch.1).max(), after)
    };
    let mut pieces = std::mem::take(functions).into_iter().peekable();
    while let Some(mut function) = pieces.next() {
        let ((mut furthest, mut after), mut end) = (reach_of(&function), end_of(&function));
        while let Some(piece) = pieces.next_if(|piece| {
            piece.section == function.section && is_label(piece) && furthest.max(after) >= Some(piece.address)
        }) {
            let reach = reach_of(&piece);
            (furthest, after, end) = (furthest.max(reach.0), reach.1, end_of(&piece));
        }
        if let Some(section) = elf.section(function.section).filter(|_| end > end_of(&function)) {
            let base = if elf.is_relocatable() { 0 } else { section.address };
            let range = function.address.wrapping_sub(base) as usize..end.wrapping_sub(base) as usize;
            function.code = section.data.get(range).unwrap_or(function.code);
            function.facts = Facts::of(&isa.with_wave(function.wave), function.address, function.code, false, |_| {});
        }
        functions.push(function);
    }
}

/// A place in code that linking will fill in, and the section and address of its symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Hole {
    pub section: u32,
    pub address: u64,
    pub symbol: Option<(u32, u64)>,
}

/// In order. A linked file has none.
pub(crate) fn holes(elf: &Elf, symbols: &[ElfSymbol]) -> Vec<Hole> {
    let is_for_code =
        |table: &&ElfSection| elf.is_relocatable() && elf.section(table.info).is_some_and(|it| it.is_code());
    let mut holes = Vec::new();
    for table in elf.sections.iter().filter(is_for_code) {
        holes.extend(table.relocations().map(|relocation| {
            let symbol = symbols.get(relocation.symbol as usize).and_then(|symbol| match symbol.place {
                Place::Section(section) if symbol.kind == STT_SECTION => Some((section, relocation.addend as u64)),
                Place::Section(section) => Some((section, symbol.value)),
                _ => None,
            });
            // The addends of a high half count from further on, so they may lead into the next function.
            let symbol = symbol.filter(|_| relocation.kind != RelocationKind::REL32_HI);
            Hole { section: table.info, address: relocation.offset, symbol }
        }));
    }
    holes.sort_unstable();
    holes
}

pub(crate) fn holes_in(holes: &[Hole], section: u32, addresses: std::ops::Range<u64>) -> &[Hole] {
    let before = |address| holes.partition_point(|hole| (hole.section, hole.address) < (section, address));
    holes.get(before(addresses.start)..before(addresses.end)).unwrap_or_default()
}

/// Forgets the targets that were worked out from bytes that linking will change.
pub(crate) fn forget_unlinked(function: &mut Function, holes: &[Hole]) {
    let is_final = |start: u64, size| holes_in(holes, function.section, start..start.saturating_add(size)).is_empty();
    function.facts.branches.retain(|&(address, _)| is_final(address, 4));
    function.facts.references.retain(|reference| !reference.low.is_literal || is_final(reference.low.address, 8));
}
