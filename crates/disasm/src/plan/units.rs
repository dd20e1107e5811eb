//! Cuts the sections into units, and turns the padding between them into alignment.

use std::ops::Range;

use foldhash::HashMap;
use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Place, Printable, RelocationKind};
use gfxasm_descriptor::kernel_code::KernelCode;
use gfxasm_target::Os;

use super::{Contents, DescriptorUnit, Mark, Plan, SourceUnit};

const KERNEL_ALIGNMENT: u64 = 256;
const DESCRIPTOR_SIZE: u64 = gfxasm_descriptor::Descriptor::SIZE as u64;
/// Where a descriptor has the distance to its code.
const ENTRY_FIELD: u64 = 16;
/// The most alignment that a variable is taken to need.
const VARIABLE_ALIGNMENT: u64 = 16;

struct Stretch {
    range: Range<u64>,
    contents: Contents,
    alignment: u64,
}

impl Plan<'_> {
    /// The loaded sections by address.
    pub(super) fn loaded_sections(&self) -> Vec<usize> {
        let mut loaded: Vec<usize> =
            (0..self.additions.len()).filter(|&index| self.section(index).flags & SHF_ALLOC != 0).collect();
        loaded.sort_by_key(|&index| (self.file.addresses[index], self.section(index).size()));
        loaded
    }

    /// The section and the offset of an address in a linked file. The end of a section counts as in it.
    pub(super) fn locate(&self, loaded: &[usize], address: u64) -> Option<(usize, u64)> {
        let section = *loaded[..loaded.partition_point(|&index| self.file.addresses[index] <= address)].last()?;
        Some((section, address - self.file.addresses[section]))
            .filter(|&(_, offset)| offset <= self.section(section).size())
    }

    /// The descriptor that a symbol stands for, or why it stands for none.
    fn descriptor(
        &self,
        index: u32,
        section: usize,
        kernel: Option<u32>,
        loaded: &[usize],
    ) -> Result<DescriptorUnit, String> {
        let (symbols, home) = (&self.file.object.symbols, self.section(section));
        let (start, size) = (symbols[index as usize].value, symbols[index as usize].size);
        let bytes = home
            .data
            .get(start as usize..)
            .and_then(|rest| rest.get(..size as usize))
            .ok_or("it lies outside its section's contents")?;
        let address = self.file.addresses[section].wrapping_add(start);
        let distance = gfxasm_descriptor::Descriptor::at(address, bytes).map_err(|why| why.to_string())?.entry_offset();
        if start % DESCRIPTOR_SIZE != 0 {
            return Err("its section is not 64-byte aligned".into());
        }
        let kernel = kernel.ok_or("the file has no symbol for its kernel")?;
        let first =
            home.relocations.partition_point(|relocation| relocation.offset + relocation.kind.width() as u64 <= start);
        let count =
            home.relocations[first..].iter().take(2).filter(|relocation| relocation.offset < start + size).count();
        let entry = match &home.relocations[first..first + count] {
            [] if self.is_relocatable => None,
            [] => self
                .locate(loaded, address.wrapping_add_signed(distance))
                .filter(|&(section, _)| self.section(section).is_code()),
            [only]
                if self.is_relocatable && (only.kind, only.offset) == (RelocationKind::REL64, start + ENTRY_FIELD) =>
            {
                let target = only.symbol.map(|target| (target, &symbols[target as usize]));
                let offset = (home.addend(only) as u64).wrapping_sub(ENTRY_FIELD);
                let code = &symbols[kernel as usize];
                let is_at_kernel = target.is_some_and(|(index, target)| match target.kind {
                    STT_SECTION => {
                        (target.place, offset) == (code.place, code.value) && self.is_relocated_by_section(kernel)
                    }
                    _ => index == kernel && offset == 0,
                });
                match code.place {
                    Place::Section(section) if is_at_kernel && (distance == 0 || home.implicit_addends) => {
                        Some((section as usize, code.value))
                    }
                    _ => return Err("its entry is relocated against something other than its kernel's code".into()),
                }
            }
            _ => return Err("it has relocations other than that of its entry".into()),
        };
        Ok(DescriptorUnit { symbol: index, kernel, entry })
    }

    /// Whether an assembler writes a relocation against this symbol as one against its section.
    pub(super) fn is_relocated_by_section(&self, index: u32) -> bool {
        let symbol = &self.file.object.symbols[index as usize];
        let is_merged = matches!(symbol.place, Place::Section(section) if self.section(section as usize).flags & (SHF_MERGE | SHF_TLS) != 0);
        symbol.is_local() && !is_merged && !self.is_relocated[index as usize]
    }

    /// The functions, descriptors, kernel headers and variables of each section.
    fn stretches(&mut self) -> Vec<Vec<Stretch>> {
        let mut all: Vec<Vec<Stretch>> = self.additions.iter().map(|_| Vec::new()).collect();
        for (index, (section, function)) in self.functions.iter().enumerate() {
            let start = function.address.wrapping_sub(self.file.addresses[*section]);
            let alignment = if function.entry.is_some() { KERNEL_ALIGNMENT } else { 1 };
            all[*section].push(Stretch {
                range: start..start + function.code.len() as u64,
                contents: Contents::Function(index),
                alignment,
            });
        }
        let abi = self.settings.as_ref().map(|settings| settings.abi());
        let has_descriptors = abi.is_some_and(|abi| abi.os == Os::Hsa && !abi.is_v2());
        let (labels, loaded) = (&self.file.labels.symbols, self.loaded_sections());
        let is_kernel = |&index: &u32| {
            let symbol = &self.file.object.symbols[index as usize];
            matches!(symbol.place, Place::Section(_) | Place::Undefined) && symbol.kind != STT_SECTION
        };
        let by_label: HashMap<&[u8], u32> = labels.iter().map(|label| &**label).zip(0..).collect();
        let mut warnings = Vec::new();
        for &(section, start, index) in &self.placed {
            let (section, symbol) = (section as usize, &self.file.object.symbols[index as usize]);
            let size = self.section(section).size();
            let mut stretch = Stretch {
                range: start..start.saturating_add(symbol.size),
                contents: Contents::Data,
                alignment: VARIABLE_ALIGNMENT,
            };
            if let Some(kernel) = labels[index as usize].strip_suffix(b".kd").filter(|_| has_descriptors) {
                let kernel = by_label.get(kernel).copied().filter(is_kernel).filter(|_| !kernel.ends_with(b".kd"));
                match self.descriptor(index, section, kernel, &loaded) {
                    Ok(descriptor) => {
                        (stretch.contents, stretch.alignment) = (Contents::Descriptor(descriptor), DESCRIPTOR_SIZE)
                    }
                    Err(why) => warnings.push(format!("`{}` is shown as bytes: {why}", Printable(&symbol.name))),
                }
            } else if symbol.kind == STT_AMDGPU_HSA_KERNEL {
                stretch.range.end = start.saturating_add(KernelCode::SIZE as u64);
                stretch.alignment = KERNEL_ALIGNMENT;
                let relocations = &self.section(section).relocations;
                let next = relocations
                    .get(relocations.partition_point(|relocation| relocation.offset.saturating_add(8) <= start));
                let is_plain = next.is_none_or(|relocation| relocation.offset >= stretch.range.end);
                if abi.is_some()
                    && !has_descriptors
                    && is_plain
                    && self.section(section).is_code()
                    && start % KERNEL_ALIGNMENT == 0
                {
                    stretch.contents = Contents::KernelCode;
                }
            } else if symbol.kind == STT_FUNC && abi.is_none() {
                stretch.alignment = KERNEL_ALIGNMENT;
            } else if symbol.kind == STT_FUNC {
                continue;
            }
            if !stretch.range.is_empty() && stretch.range.end <= size {
                all[section].push(stretch);
            }
        }
        self.warnings.extend(warnings);
        all
    }

    pub(super) fn cut_into_units(&mut self) {
        for (section, mut stretches) in self.stretches().into_iter().enumerate() {
            let (size, most) = (self.section(section).size(), self.alignment_of(section));
            let holds_notes = stretches.is_empty() && self.file.labels.sections[section] == b".note";
            stretches.sort_by_key(|stretch| {
                (stretch.range.start, matches!(stretch.contents, Contents::Data), u64::MAX - stretch.range.end)
            });
            // A label inside a function does not end it, and no variable hides a function or a descriptor.
            let mut next_special = size;
            for stretch in stretches.iter_mut().rev() {
                match stretch.contents {
                    Contents::Data => stretch.range.end = stretch.range.end.min(next_special),
                    _ => next_special = stretch.range.start,
                }
            }
            let mut push = |range: Range<u64>, contents, wanted: u64| {
                let natural = 1 << (range.start | most).trailing_zeros();
                let (alignment, padding) = (wanted.min(natural), None);
                self.units.push(SourceUnit {
                    section,
                    range,
                    contents,
                    alignment,
                    padding,
                    marks: 0..0,
                    pin: None,
                    is_kept: true,
                });
            };
            let mut end = 0;
            for Stretch { range, contents, alignment } in stretches {
                if range.start >= end && !range.is_empty() {
                    if range.start > end {
                        push(end..range.start, Contents::Data, 1);
                    }
                    end = range.end;
                    push(range, contents, alignment);
                }
            }
            if end < size {
                push(end..size, if holds_notes { Contents::Notes } else { Contents::Data }, 1);
            }
            push(size..size, Contents::Data, 1);
        }
        for index in 0..self.units.len() {
            if let Contents::Descriptor(DescriptorUnit { entry: Some((section, offset)), .. }) =
                self.units[index].contents
            {
                let from = (self.units[index].section, self.units[index].range.start);
                self.need(from, super::Need::Place(section, offset));
                if !self.starts_at_kernel(index) {
                    self.mark(section, offset, Mark::Place);
                }
            }
        }
    }

    /// Whether the descriptor in this unit points at the symbol of its kernel.
    pub fn starts_at_kernel(&self, unit: usize) -> bool {
        let Contents::Descriptor(DescriptorUnit { kernel, entry: Some((section, offset)), .. }) =
            self.units[unit].contents
        else {
            return false;
        };
        let symbol = &self.file.object.symbols[kernel as usize];
        (symbol.place, symbol.value) == (Place::Section(section as u32), offset)
    }

    /// Lets `.p2align` make the padding before a unit, so that it grows and shrinks with an edit.
    pub(super) fn absorb_padding(&mut self) {
        for index in 1..self.units.len() {
            let (before, unit) = (&self.units[index - 1], &self.units[index]);
            let is_function = matches!(unit.contents, Contents::Function(_));
            if before.section != unit.section || !matches!(before.contents, Contents::Data) || unit.range.is_empty() {
                continue;
            }
            let (section, additions, end) =
                (self.section(unit.section), &self.additions[unit.section], unit.range.start);
            let last_mark =
                additions.marks[..additions.marks.partition_point(|&mark| mark < (end, Mark::Symbol(0)))].last();
            let last_operand =
                additions.operands[..additions.operands.partition_point(|operand| operand.offset < end)].last();
            let floor =
                [last_mark.map(|mark| mark.0), last_operand.map(|operand| operand.offset + operand.size as u64)];
            let floor = floor.into_iter().flatten().fold(before.range.start, u64::max).min(end);
            // A label at the start of the gap names what follows it, which is then no mere padding.
            let is_named = last_mark.is_some_and(|&(offset, mark)| offset == floor && mark >= Mark::Symbol(0));
            let gap = section.data.get(floor as usize..end as usize).filter(|_| !is_named);
            let (size, fill) = match gap {
                Some(gap) if section.is_code() && end % 4 == 0 => {
                    let mut words =
                        gap.as_rchunks::<4>().1.iter().rev().map(|&word| u32::from_le_bytes(word)).peekable();
                    let fill = words.peek().copied();
                    (4 * words.take_while(|&word| Some(word) == fill).count() as u64, fill)
                }
                Some(gap) if !section.is_code() && gap.iter().all(|&byte| byte == 0) => (gap.len() as u64, None),
                _ => continue,
            };
            let enough = (size + 1).next_power_of_two().max(unit.alignment);
            let fits = end % enough == 0 && enough <= self.alignment_of(unit.section);
            if size != 0 && fits && (enough == unit.alignment || (is_function && enough <= KERNEL_ALIGNMENT)) {
                (self.units[index].alignment, self.units[index].padding) = (enough, fill);
                self.units[index - 1].range.end -= size;
            }
        }
    }

    /// Gives each unit the marks that open something inside it and those that close something there.
    pub(super) fn share_marks(&mut self) {
        let mut next = 0;
        for index in 0..self.units.len() {
            let is_last = self.units.get(index + 1).is_none_or(|after| after.section != self.units[index].section);
            let unit = &mut self.units[index];
            let marks = &self.additions[unit.section].marks;
            let end = if is_last {
                marks.len()
            } else {
                marks.partition_point(|&mark| mark < (unit.range.end, Mark::Symbol(0)))
            };
            unit.marks = next..end.max(next);
            next = if is_last { 0 } else { unit.marks.end };
            if matches!(unit.contents, Contents::Notes)
                && !(marks.is_empty() && self.additions[unit.section].operands.is_empty())
            {
                unit.contents = Contents::Data;
            }
        }
    }
}
