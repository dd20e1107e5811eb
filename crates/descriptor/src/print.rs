//! A descriptor back to directives.

use std::io::Write;

use gfxasm_target::{Processor, Settings, Wave};

use crate::descriptor::{ACCUM_GRANULE, SGPR_GRANULE};
use crate::directives::most_preloaded;
use crate::note::{start_note, write_notes};
use crate::{Descriptor, DescriptorNote, Directives, Field, FieldRole};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockStyle {
    /// In the compiler's order, for editing.
    Source,
    /// As llvm-objdump has it, wherever that assembles back.
    Listing,
}

/// Where a descriptor says that its code is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryPoint<'a> {
    /// At the symbol with the kernel's name.
    Kernel,
    /// At another label, spelled as source.
    Label(&'a [u8]),
    /// At the stored offset, where there is no code.
    Offset,
}

impl DescriptorNote {
    /// Reads a note of an `.amdhsa_kernel` block.
    pub fn of_descriptor(text: &[u8], processor: Processor) -> Result<DescriptorNote, String> {
        DescriptorNote::parse(text, Descriptor::SIZE, |name| {
            stored_fields(processor).find(|field| field.stored_name() == name).map(Field::bits)
        })
    }
}

fn stored_fields(processor: Processor) -> impl Iterator<Item = Field> {
    Field::of(processor).filter(|field| field.role() != FieldRole::Reserve)
}

impl Descriptor {
    /// Appends an `.amdhsa_kernel` block that llvm-mc accepts and that gives these bytes. `name` is the kernel's,
    /// spelled as source.
    pub fn write(&self, out: &mut Vec<u8>, name: &[u8], entry: EntryPoint<'_>, settings: &Settings, style: BlockStyle) {
        let processor = settings.processor();
        let directives = self.nearest_directives(settings, style);
        let (outer, indent) = if style == BlockStyle::Source { ("\t", "\t\t") } else { ("", "\t") };
        for piece in [outer.as_bytes(), b".amdhsa_kernel ", name, b"\n"] {
            out.extend_from_slice(piece);
        }
        let mut fields = Vec::with_capacity(Field::ALL.len());
        fields.extend(Field::of(processor));
        if style == BlockStyle::Listing {
            fields.sort_by_key(|&field| listing_position(field));
        }
        for field in fields {
            let value = if field.is_directive() { directives.value(field, settings).unwrap_or(0) } else { 0 };
            let is_comment = field.role() == FieldRole::Shown
                || (field == Field::SharedVgprCount && self.wave(processor) == Wave::Wave32);
            if style == BlockStyle::Listing && is_comment {
                let _ = writeln!(out, "\t; {} {}", field.name().to_uppercase(), self.get(field));
            } else if is_written(field, value, &directives, settings, style) {
                out.extend((style == BlockStyle::Source).then_some(b'\t'));
                out.extend_from_slice(b"\t.amdhsa_");
                out.extend_from_slice(field.name().as_bytes());
                out.push(b' ');
                out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
                out.push(b'\n');
            }
        }
        self.write_differences(out, indent, &directives, settings);
        if entry != EntryPoint::Kernel {
            start_note(out, indent);
            let _ = match entry {
                EntryPoint::Label(label) => out.write_all(&[b"entry = ", label, b"\n"].concat()),
                _ => writeln!(out, "entry = {}", self.entry_offset()),
            };
        }
        out.extend_from_slice(outer.as_bytes());
        out.extend_from_slice(b".end_amdhsa_kernel\n");
    }

    fn write_differences(&self, out: &mut Vec<u8>, indent: &str, directives: &Directives, settings: &Settings) {
        let processor = settings.processor();
        let given = directives.encode(settings).expect("values that were read from fields fit them");
        let mut wanted = self.0;
        Descriptor::ENTRY.set(&mut wanted, 0);
        let remark = |field: Field| match field.role() {
            FieldRole::Shown => "no directive",
            FieldRole::Hidden => "reserved",
            _ if field == Field::NextFreeSgpr && processor.is_at_least(10, 0) => "reserved",
            _ => "llvm-mc refuses this",
        };
        let fields = stored_fields(processor).map(|field| (field.stored_name(), field.bits(), remark(field)));
        write_notes(out, indent, &given.0, &wanted, fields);
    }

    /// The directives that come closest to these bytes among those that pass every check.
    fn nearest_directives(&self, settings: &Settings, style: BlockStyle) -> Directives {
        let processor = settings.processor();
        let mut directives = Directives::default();
        for field in Field::of(processor).filter(|field| matches!(field.role(), FieldRole::Plain | FieldRole::Early(_)))
        {
            directives.put(field, self.get(field));
        }
        let vgprs = self.vgprs(processor);
        directives.put(Field::NextFreeVgpr, vgprs);
        if let Some(offset) = self.accum_offset(processor) {
            directives.put(Field::AccumOffset, offset.min(vgprs / ACCUM_GRANULE * ACCUM_GRANULE));
        }
        if self.get(Field::PreloadLength) > most_preloaded(processor) {
            directives.put(Field::PreloadLength, 0);
        }
        self.choose_sgprs(&mut directives, settings, style);
        // This ends, because no repair brings back a fault that an earlier one removed.
        while let Err(fault) = directives.check(settings) {
            let implied = directives.implied(settings);
            match fault.field {
                Field::SharedVgprCount => directives.put(fault.field, 0),
                field if field == Field::user_sgpr_count(processor) && implied <= field.bits().max() => {
                    directives.put(field, implied);
                }
                _ if directives.value(Field::PreloadLength, settings) != Some(0) => {
                    directives.put(Field::PreloadLength, 0)
                }
                _ => break,
            }
        }
        directives
    }

    /// Finds the highest `next_free_sgpr`, and the reservations, that give the stored count.
    fn choose_sgprs(&self, directives: &mut Directives, settings: &Settings, style: BlockStyle) {
        let processor = settings.processor();
        let allocated = self.sgprs(processor).unwrap_or(match style {
            BlockStyle::Source => processor.addressable_sgprs(),
            BlockStyle::Listing => SGPR_GRANULE,
        });
        let vcc = u64::from(style == BlockStyle::Source);
        for (vcc, flat_scratch) in [(vcc, 0), (1, 0), (1, 1)] {
            directives.put(Field::ReserveVcc, vcc);
            if Field::ReserveFlatScratch.is_on(processor) {
                directives.put(Field::ReserveFlatScratch, flat_scratch);
            }
            if processor.is_at_least(10, 0) {
                return directives.put(Field::NextFreeSgpr, allocated);
            }
            let numbered = allocated - directives.extra_sgprs(settings).unwrap_or(0);
            directives.put(Field::NextFreeSgpr, numbered.min(directives.most_numbered_sgprs(settings)));
            if directives.granules(Field::NextFreeSgpr, settings) >= Some(self.get(Field::NextFreeSgpr)) {
                return;
            }
        }
    }
}

/// llvm-objdump goes by the order of the bits, with two exceptions.
fn listing_position(field: Field) -> (u16, u8) {
    match field {
        Field::RoundRobin => (Field::ForwardProgress.bits().offset, 2),
        _ => (field.bits().offset, field.bits().width),
    }
}

fn is_written(field: Field, value: u64, directives: &Directives, settings: &Settings, style: BlockStyle) -> bool {
    match (field, style) {
        (Field::DynamicStack, _) => value != 0 || settings.code_object_version >= 5,
        // This directive must agree with the target ID, so printing it would only add a line to keep in step.
        (Field::ReserveXnackMask, BlockStyle::Source) => false,
        (Field::PreloadLength | Field::PreloadOffset, BlockStyle::Listing) => value != 0,
        (Field::UserSgprCount | Field::WideUserSgprCount, BlockStyle::Listing) => value != directives.implied(settings),
        _ => field.is_directive(),
    }
}
