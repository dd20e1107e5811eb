//! A longer section in a host file, with no address changed.

use std::ops::Range;

use gfxasm_codeobj::consts::{PT_LOAD, SHT_NOBITS};
use gfxasm_codeobj::{Elf, ElfSection, FileHeader, SectionHeader, Segment};
use object::LittleEndian;

use super::splice::Splices;
use super::{PAGE, damaged};
use crate::Result;
use crate::fields::{offset_of, u32_at};
use crate::host::{Coff, Host, OPENCL_MACHINES};

/// Whether the section has no address yet, or never gets one, so that the file can be opened up after it.
pub fn is_elastic(host: &Host, number: u32) -> bool {
    match host {
        Host::Elf(elf) => {
            let section = &elf.sections[number as usize];
            let lies_before = |segment: &Segment| segment.offset.saturating_add(segment.file_size) <= section.offset;
            let is_loaded = !elf.is_relocatable() && !OPENCL_MACHINES.contains(&elf.header.machine);
            (!is_loaded || !section.is_allocated()) && elf.segments.iter().all(lies_before)
        }
        Host::Coff(coff) => !coff.is_image,
    }
}

/// How many unused bytes follow a section that is not elastic, both in the file and in memory.
pub fn slack(host: &Host, number: u32) -> u64 {
    let (bytes, unused) = match host {
        Host::Elf(elf) => (elf.bytes, elf_slack(elf, &elf.sections[number as usize])),
        Host::Coff(coff) => {
            let header = &coff.table[number as usize];
            let [start, used, size] = [header.pointer_to_raw_data, header.virtual_size, header.size_of_raw_data]
                .map(|field| u64::from(field.get(LittleEndian)));
            (coff.bytes, start + used..start + size)
        }
    };
    let unused = bytes.get(unused.start as usize..unused.end as usize).unwrap_or_default();
    unused.iter().take_while(|&&byte| byte == 0).count() as u64
}

fn elf_slack(elf: &Elf, section: &ElfSection) -> Range<u64> {
    let (end, end_address) = (section.offset + section.size, section.address.saturating_add(section.size));
    let others = || elf.sections.iter().filter(|other| other.index != section.index && other.size != 0);
    let in_file = others().filter(|other| other.kind != SHT_NOBITS).map(|other| other.offset);
    let in_file = in_file.chain(elf.segments.iter().map(|segment| segment.offset));
    let in_file = in_file.chain([elf.header.sections_offset, elf.header.segments_offset, elf.bytes.len() as u64]);
    let in_memory = others().filter(|other| other.is_allocated()).map(|other| other.address);
    let mut gaps: Vec<_> = in_file.filter_map(|offset| offset.checked_sub(end)).collect();
    gaps.extend(in_memory.filter_map(|address| address.checked_sub(end_address)));
    for segment in elf.segments.iter().filter(|segment| segment.kind == PT_LOAD) {
        if segment.address >= end_address {
            // The next segment's mapping starts at a page boundary, and would cover whatever we put there.
            gaps.push((segment.address - segment.address % segment.alignment.max(PAGE)).saturating_sub(end_address));
        } else if holds(segment, section) && segment.file_size != segment.memory_size {
            gaps.push(segment.offset.saturating_add(segment.file_size).saturating_sub(end));
        }
    }
    end..end + gaps.into_iter().min().unwrap_or(0)
}

pub fn holds(segment: &Segment, section: &ElfSection) -> bool {
    segment.kind == PT_LOAD && section.offset.checked_sub(segment.offset).is_some_and(|at| at < segment.file_size)
}

/// The headers for a section that gives up bytes at its end, or takes some of its [`slack`].
pub fn set_size(host: &Host, number: u32, size: u64) -> Splices<'static> {
    let mut splices = Splices::default();
    match host {
        Host::Elf(elf) => {
            let section = &elf.sections[number as usize];
            put_section(&mut splices, elf, number, SectionHeader { size, ..section.header });
            for (index, segment) in (0..).zip(&elf.segments).filter(|(_, segment)| holds(segment, section)) {
                let file_size = segment.file_size.max(section.offset + size - segment.offset);
                let memory_size = segment.memory_size.max(file_size);
                let bytes = Segment::bytes_of(&[Segment { file_size, memory_size, ..*segment }]);
                splices.overwrite(elf.header.segments_offset + index * Segment::SIZE as u64, bytes);
            }
        }
        Host::Coff(coff) => {
            let field = offset_of(&coff.table[number as usize].virtual_size, coff.bytes);
            splices.overwrite(field as u64, (size as u32).to_le_bytes());
        }
    }
    splices
}

/// Moves what follows an elastic section that ends at `end` and has been given `added` more bytes. Its last
/// `unused` bytes leave the section but stay in the file.
pub fn resize(host: &Host, number: u32, end: u64, added: u64, unused: u64) -> Result<Splices<'static>> {
    let change = added.wrapping_sub(unused);
    // A whole number of pages keeps everything after it aligned.
    let shift = added.next_multiple_of(PAGE);
    let mut splices = Splices::default();
    splices.resize(end, 0, shift - added);
    match host {
        Host::Elf(elf) => {
            let moved = |offset: u64| if offset >= end { offset.saturating_add(shift) } else { offset };
            for section in &elf.sections {
                let size = section.size.wrapping_add(if section.index == number { change } else { 0 });
                let header = SectionHeader { offset: moved(section.offset), size, ..section.header };
                put_section(&mut splices, elf, section.index, header);
            }
            let header = FileHeader { sections_offset: moved(elf.header.sections_offset), ..elf.header };
            splices.overwrite(0, FileHeader::bytes_of(&[header]));
        }
        Host::Coff(coff) => resize_coff(&mut splices, coff, number, end, change, shift).ok_or_else(damaged)?,
    }
    Ok(splices)
}

fn resize_coff(splices: &mut Splices, coff: &Coff, number: u32, end: u64, change: u64, shift: u64) -> Option<()> {
    let mut add = |at: usize, from: u64, amount: u64| {
        let value = u64::from(u32_at(coff.bytes, at)?);
        if value >= from {
            splices.overwrite(at as u64, u32::try_from(value.wrapping_add(amount)).ok()?.to_le_bytes());
        }
        Some(())
    };
    add(offset_of(&coff.table[number as usize].size_of_raw_data, coff.bytes), 0, change)?;
    add(coff.symbols_field, end, shift)?;
    let offsets = coff.table.iter().flat_map(|header| {
        [&header.pointer_to_raw_data, &header.pointer_to_relocations, &header.pointer_to_linenumbers]
    });
    offsets.map(|field| offset_of(field, coff.bytes)).try_for_each(|at| add(at, end, shift))
}

fn put_section(splices: &mut Splices, elf: &Elf, number: u32, header: SectionHeader) {
    let bytes = SectionHeader::bytes_of(&[header]);
    splices.overwrite(elf.header.sections_offset + u64::from(number) * SectionHeader::SIZE as u64, bytes);
}
