//! Moves a bundle of a linked ELF file to a new segment at its end.
//!
//! The host's code hands the runtime a record in `.hipFatBinSegment` with the bundle's address. Nothing else refers to
//! the bundle, so it can live anywhere once that address is changed.

use std::ops::Range;

use gfxasm_codeobj::consts::{PF_R, PT_LOAD, PT_PHDR, SHN_LORESERVE, SHT_RELA};
use gfxasm_codeobj::records::RelaRecord;
use gfxasm_codeobj::{Elf, FileHeader, SectionHeader, Segment};

use super::section::holds;
use super::splice::Splices;
use super::{PAGE, damaged};
use crate::fields::u64_at;
use crate::{Error, Result, limits};

/// The first eight bytes of a record: "HIPF" as a number, and version 1. The address follows.
const RECORD_START: u64 = 0x1_4849_5046;
/// The largest page of the machines that host these GPUs.
const LARGE_PAGE: u64 = 64 << 10;

/// Where the file holds the address of the bundle at `offset` in a section, and the value that it has there.
pub fn references(elf: &Elf, number: u32, offset: u64) -> Vec<(u64, u64)> {
    let Some(records) = elf.section_named(".hipFatBinSegment") else { return Vec::new() };
    let section = &elf.sections[number as usize];
    let address = section.address.wrapping_add(offset - section.offset);
    let is_slot = |at: u64| at >= 8 && u64_at(records.data, at as usize - 8) == Some(RECORD_START);
    let slots = (0..records.data.len() as u64).step_by(8).filter(|&at| is_slot(at));
    let in_place = slots.filter(|&at| u64_at(records.data, at as usize) == Some(address));
    let mut found: Vec<_> = in_place.map(|at| (records.offset + at, address)).collect();
    if let Some(table) = elf.section_named(".rela.dyn").filter(|table| table.kind == SHT_RELA) {
        let symbols = elf.section(table.link).and_then(|symbols| elf.symbols_in(symbols).ok()).unwrap_or_default();
        for (index, relocation) in (0..).zip(table.relocations()) {
            let base = symbols.get(relocation.symbol as usize).map_or(0, |symbol| symbol.value);
            if base.wrapping_add_signed(relocation.addend) == address
                && is_slot(relocation.offset.wrapping_sub(records.address))
            {
                // The addend is the record's last field.
                found.push((table.offset + (index + 1) * RelaRecord::SIZE as u64 - 8, relocation.addend as u64));
            }
        }
    }
    found
}

/// Clears the bundle at `old` in the section `number`, and appends `bundle`, new segment headers and new section headers.
pub fn append(elf: &Elf, number: u32, old: Range<u64>, is_alone: bool, bundle: Vec<u8>) -> Result<Splices<'static>> {
    let loads = || elf.segments.iter().filter(|segment| segment.kind == PT_LOAD);
    let base = loads().next().and_then(|first| first.address.checked_sub(first.offset)).ok_or_else(damaged)?;
    let memory_end = loads().map(|segment| segment.address.saturating_add(segment.memory_size)).max().unwrap_or(0);
    // Kernels before 5.18 take the headers' address to be the base plus their offset, so the two must run together.
    let file_end = elf.bytes.len() as u64;
    let padding = memory_end.saturating_sub(base).saturating_sub(file_end);
    let counts = elf.sections.len().max(elf.segments.len());
    if padding > limits::MOVE_PADDING || base > i64::MAX as u64 || counts + 2 >= usize::from(SHN_LORESERVE) {
        return Err(Error::new("the file has no room for another segment"));
    }
    let home = &elf.sections[number as usize];
    // GNU strip breaks a segment without sections, which is what one from an earlier move would become.
    let is_vacated = |segment: &Segment| {
        let mut held = elf.sections.iter().filter(|section| section.is_allocated() && holds(segment, section));
        is_alone
            && segment.offset != 0
            && held.next().is_some_and(|first| first.index == number)
            && held.next().is_none()
    };
    let mut segments = elf.segments.clone();
    segments.retain(|segment| segment.kind != PT_PHDR && !is_vacated(segment));
    let table_size = ((segments.len() + 2) * Segment::SIZE) as u64;
    let free = (file_end + padding).next_multiple_of(LARGE_PAGE);
    let (offset, size) = ((free + table_size).next_multiple_of(PAGE), bundle.len() as u64);
    // GNU strip lays the segment out again from its section, with the headers right before it: so must they be here.
    let start = offset - table_size;

    let placed = |kind, size, alignment| {
        let (address, file_size, memory_size) = (base + start, size, size);
        Segment {
            kind,
            flags: PF_R,
            offset: start,
            address,
            physical_address: address,
            file_size,
            memory_size,
            alignment,
        }
    };
    // Without this entry glibc looks for the headers by their offset, which after GNU strip leads it into `.bss`.
    segments.insert(0, placed(PT_PHDR, table_size, 8));
    let after_loads = segments.iter().rposition(|segment| segment.kind == PT_LOAD).map_or(0, |last| last + 1);
    segments.insert(after_loads, placed(PT_LOAD, offset + size - start, PAGE));

    let mut sections: Vec<_> = elf.sections.iter().map(|section| section.header).collect();
    let moved = SectionHeader { address: base + offset, offset, size, ..home.header };
    match is_alone {
        true => sections[number as usize] = moved,
        false => sections.push(moved),
    }

    let mut splices = Splices::default();
    let header = FileHeader {
        segments_offset: start,
        segment_count: segments.len() as u16,
        sections_offset: (offset + size).next_multiple_of(8),
        section_count: sections.len() as u16,
        ..elf.header
    };
    splices.overwrite(0, FileHeader::bytes_of(&[header]));
    let distance = moved.address.wrapping_sub(home.address.wrapping_add(old.start - home.offset));
    for (at, value) in references(elf, number, old.start) {
        splices.overwrite(at, value.wrapping_add(distance).to_le_bytes());
    }
    splices.swap(old.start, old.end - old.start, Vec::new(), old.end - old.start);
    splices.resize(file_end, 0, start - file_end);
    splices.swap(file_end, 0, Segment::bytes_of(&segments), 0);
    splices.swap(file_end, 0, bundle, header.sections_offset - offset - size);
    splices.swap(file_end, 0, SectionHeader::bytes_of(&sections), 0);
    Ok(splices)
}
