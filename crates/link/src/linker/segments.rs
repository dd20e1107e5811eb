//! Gives the sections their addresses and offsets, and describes them to the loader as segments.

use std::ops::Range;

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::image::align_up;
use gfxasm_codeobj::{FileHeader, SectionHeader, Segment};

use super::{Linker, SectionRole};
use crate::{Errors, Relro, Result, limits};

/// The page size to which the read-only part is padded, unless pages are smaller.
const COMMON_PAGE_SIZE: u64 = 0x1000;

/// A segment, as the positions of its sections among the loaded ones.
struct SegmentSpan {
    kind: u32,
    flags: u32,
    sections: Range<usize>,
}

fn permissions(header: &SectionHeader) -> u32 {
    PF_R + u32::from(header.flags & SHF_WRITE != 0) * PF_W + u32::from(header.flags & SHF_EXECINSTR != 0) * PF_X
}

/// The `PT_LOAD` segments. The first also holds the file's headers.
fn loads(headers: &[SectionHeader], relro: &Range<usize>) -> Vec<SegmentSpan> {
    let mut loads = vec![SegmentSpan { kind: PT_LOAD, flags: PF_R, sections: 0..0 }];
    for (index, header) in headers.iter().enumerate() {
        let follows_zeros = index > 0 && headers[index - 1].kind == SHT_NOBITS && header.kind != SHT_NOBITS;
        let follows_relro = !relro.is_empty() && index == relro.end;
        match loads.last_mut() {
            Some(load) if load.flags == permissions(header) && !follows_zeros && !follows_relro => {
                load.sections.end += 1
            }
            _ => loads.push(SegmentSpan { kind: PT_LOAD, flags: permissions(header), sections: index..index + 1 }),
        }
    }
    loads
}

/// Notes that follow one another and are aligned alike share a segment.
fn notes(headers: &[SectionHeader]) -> Vec<SegmentSpan> {
    let mut notes: Vec<SegmentSpan> = Vec::new();
    for (index, header) in headers.iter().enumerate().filter(|(_, header)| header.kind == SHT_NOTE) {
        match notes.last_mut() {
            Some(note) if note.sections.end == index && headers[index - 1].alignment == header.alignment => {
                note.sections.end += 1;
            }
            _ => notes.push(SegmentSpan { kind: PT_NOTE, flags: PF_R, sections: index..index + 1 }),
        }
    }
    notes
}

fn alignment_of(headers: &[SectionHeader], least: u64) -> u64 {
    headers.iter().map(|header| header.alignment).fold(least, u64::max)
}

fn end_address(header: &SectionHeader) -> u64 {
    header.address.saturating_add(header.size)
}

fn end_offset(header: &SectionHeader) -> u64 {
    header.offset.saturating_add(if header.kind == SHT_NOBITS { 0 } else { header.size })
}

fn segment(span: &SegmentSpan, headers: &[SectionHeader], alignment: u64) -> Segment {
    let SegmentSpan { kind, flags, .. } = *span;
    let headers = &headers[span.sections.clone()];
    let (Some(first), Some(last)) = (headers.first(), headers.last()) else {
        return Segment { kind, flags, ..Segment::default() };
    };
    Segment {
        kind,
        flags,
        offset: first.offset,
        address: first.address,
        physical_address: first.address,
        file_size: end_offset(last).wrapping_sub(first.offset),
        memory_size: end_address(last).wrapping_sub(first.address),
        alignment: if kind == PT_GNU_RELRO { 1 } else { alignment_of(headers, alignment) },
    }
}

impl Linker<'_, '_> {
    /// Returns the segments and the offset of the section table.
    pub(super) fn place(&mut self) -> Result<(Vec<Segment>, u64)> {
        let (page, common_page) = (self.options.page_size, self.options.page_size.min(COMMON_PAGE_SIZE));
        let (loaded, others): (Vec<usize>, Vec<usize>) =
            self.order.iter().partition(|&&index| self.outputs[index].section.header.flags & SHF_ALLOC != 0);
        let mut headers: Vec<SectionHeader> = loaded.iter().map(|&index| self.outputs[index].section.header).collect();
        let stretch = |test: &dyn Fn(&super::sections::OutputSection) -> bool| {
            let holds = |&index: &usize| test(&self.outputs[index]);
            loaded
                .iter()
                .position(holds)
                .map_or(0..0, |start| start..start + loaded[start..].iter().take_while(|index| holds(index)).count())
        };
        let relro = stretch(&|output| output.is_relro(self.options.relro));
        let padding = stretch(&|output| output.role == SectionRole::RelroPadding);
        let mut loads = loads(&headers, &relro);
        let mut spans = vec![
            SegmentSpan {
                kind: PT_TLS,
                flags: PF_R,
                sections: stretch(&|output| output.section.header.flags & SHF_TLS != 0),
            },
            SegmentSpan {
                kind: PT_DYNAMIC,
                flags: PF_R | PF_W,
                sections: stretch(&|output| output.role == SectionRole::Dynamic),
            },
            SegmentSpan { kind: PT_GNU_RELRO, flags: PF_R, sections: relro },
        ];
        spans.retain(|span| !span.sections.is_empty());
        spans.extend(self.options.stack_segment.then_some(SegmentSpan {
            kind: PT_GNU_STACK,
            flags: PF_R | PF_W,
            sections: 0..0,
        }));
        spans.extend(notes(&headers));
        let count = 1 + loads.len() + spans.len();
        if count >= usize::from(u16::MAX) {
            return Err(Errors::one(format!("the file would have {count} segments, more than ELF can count")));
        }
        let table_size = (count * Segment::SIZE) as u64;

        // Each segment starts on a new page, at the same place in it, so that the file needs no padding.
        let mut address = FileHeader::SIZE as u64 + table_size;
        for (number, load) in loads.iter().enumerate() {
            if number != 0 {
                address = align_up(address, page).saturating_add(address % page);
            }
            for index in load.sections.clone() {
                let header = &mut headers[index];
                header.address = align_up(address, header.alignment);
                address = end_address(header);
                // The padding takes no room from the next segment, which starts on a new page anyway.
                if padding.contains(&index) {
                    header.size = align_up(header.address, common_page) - header.address;
                }
            }
        }
        if address > limits::ADDRESS {
            return Err(Errors::one("the sections do not fit in the address space"));
        }

        let mut end = FileHeader::SIZE as u64 + table_size;
        for (number, load) in loads.iter().enumerate() {
            let members = &mut headers[load.sections.clone()];
            let (alignment, Some(first)) = (alignment_of(members, page), members.first()) else { continue };
            let is_empty = members.last().is_some_and(|last| end_address(last) == first.address);
            let start = if number == 0 { first.address } else { end + first.address.wrapping_sub(end) % alignment };
            let first_address = first.address;
            for (index, header) in members.iter_mut().enumerate() {
                header.offset = match header.kind {
                    SHT_NOBITS if index != 0 || number == 0 || is_empty => end,
                    _ if is_empty && number != 0 => align_up(end, header.alignment),
                    _ => start + (header.address - first_address),
                };
                end = end_offset(header);
            }
        }
        loaded.iter().zip(&headers).for_each(|(&index, &header)| self.outputs[index].section.header = header);
        for index in others {
            let header = &mut self.outputs[index].section.header;
            header.offset = align_up(end, header.alignment);
            end = end_offset(header);
        }

        if let Some(frozen) = self.exact.filter(|exact| exact.frozen).and_then(|exact| exact.layout.frozen.as_ref()) {
            for place in &frozen.places {
                if let Some(&index) = self.order.get((place.number as usize).wrapping_sub(1)) {
                    place.apply(&mut self.outputs[index].section.header);
                }
            }
            headers = loaded.iter().map(|&index| self.outputs[index].section.header).collect();
        }

        let (offset, size) = (FileHeader::SIZE as u64, table_size);
        let table = Segment {
            kind: PT_PHDR,
            flags: PF_R,
            offset,
            address: offset,
            physical_address: offset,
            file_size: size,
            memory_size: size,
            alignment: 8,
        };
        let mut first = segment(&loads.remove(0), &headers, page);
        first.file_size = first.file_size.wrapping_add(first.offset);
        first.memory_size = first.memory_size.wrapping_add(first.address);
        (first.offset, first.address, first.physical_address) = (0, 0, 0);
        let loads = loads.iter().map(|load| segment(load, &headers, page)).filter(|load| load.memory_size != 0);
        let mut segments: Vec<Segment> = [table, first].into_iter().chain(loads).collect();
        for span in &spans {
            let mut segment = segment(span, &headers, 0);
            if span.kind == PT_GNU_RELRO && self.options.relro == Relro::Rounded {
                segment.memory_size =
                    align_up(segment.offset.saturating_add(segment.memory_size), common_page) - segment.offset;
            }
            segments.push(segment);
        }
        Ok((segments, align_up(end, 8)))
    }
}
