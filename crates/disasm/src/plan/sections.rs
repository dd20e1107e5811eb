//! How `.section` states a section, and what is left for the layout to override.

use gfxasm_codeobj::Section;
use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::section_syntax::{SECTION_TYPES, implied_by};
use gfxasm_link::layout::SectionOverride;
use gfxasm_target::Os;

use super::{Contents, Plan};

/// The flags that a source states by their letters. The layout overrides any others.
pub const LETTERED: u64 = SHF_ALLOC | SHF_EXCLUDE | SHF_EXECINSTR | SHF_WRITE | SHF_MERGE | SHF_STRINGS | SHF_GROUP;

/// The most that `.p2align` can state.
pub const ALIGNMENT_LIMIT: u64 = 1 << 30;

/// The type, flags and entry size in a `.section` line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct StatedSection {
    pub kind: u32,
    pub flags: u64,
    pub entry_size: u64,
}

/// The name of a type that a source states: one of ELF's own, which every assembler knows.
pub fn type_name(kind: u32) -> Option<&'static str> {
    SECTION_TYPES.iter().find(|row| row.1 == kind && kind <= SHT_PREINIT_ARRAY).map(|row| row.0)
}

/// The flags that an assembler adds to every section whose name starts so.
fn implied_flags(name: &[u8]) -> u64 {
    implied_by(name).1
}

/// What LLVM insists on for the sections that it knows before it reads a line.
fn fixed(name: &[u8]) -> Option<StatedSection> {
    let (kind, flags, entry_size) = match name {
        b".text" | b".rodata" | b".data" | b".data.rel.ro" | b".tdata" => (SHT_PROGBITS, 0, 0),
        b".bss" | b".tbss" => (SHT_NOBITS, 0, 0),
        b".eh_frame" | b".gcc_except_table" | b".llvm_stackmaps" | b".llvm_faultmaps" => (SHT_PROGBITS, SHF_ALLOC, 0),
        b".debug_str" | b".debug_line_str" => (SHT_PROGBITS, SHF_MERGE | SHF_STRINGS, 1),
        _ if name.starts_with(b".debug_") && !name.ends_with(b".dwo") => (SHT_PROGBITS, 0, 0),
        _ => return None,
    };
    Some(StatedSection { kind, flags: flags | implied_flags(name), entry_size })
}

/// Whether a source can use the section's own name for it.
pub fn can_spell(section: &Section) -> bool {
    let name = &*section.name;
    let is_harmless = |byte: &u8| byte.is_ascii_alphanumeric() || b"._$-".contains(byte);
    let is_taken =
        [&b".L"[..], b".amdgcn", b".option", b".kernel", b".gfxasm"].iter().any(|start| name.starts_with(start));
    name.len() > 1
        && (name[0].is_ascii_alphabetic() || b"._".contains(&name[0]))
        && name.iter().all(is_harmless)
        && !is_taken
        && !(name[0] == b'.' && name[1].is_ascii_digit())
        && !name.starts_with(b"UC_VERSION_")
        && (implied_flags(name) & SHF_EXECINSTR == 0 || section.is_code())
        && fixed(name).is_none_or(|fixed| {
            (fixed.kind == SHT_NOBITS) == (section.kind == SHT_NOBITS)
                && (fixed.flags & SHF_EXECINSTR != 0) == section.is_code()
                && section.group.is_none()
        })
        && (name != b".note" || (section.kind == SHT_NOTE && section.group.is_none() && !section.is_code()))
}

impl Plan<'_> {
    pub fn stated(&self, index: usize) -> StatedSection {
        let (section, label) = (self.section(index), &*self.file.labels.sections[index]);
        if label == b".note" {
            let is_loaded = self.settings.as_ref().is_none_or(|settings| settings.os() == Os::Hsa);
            return StatedSection { kind: SHT_NOTE, flags: u64::from(is_loaded) * SHF_ALLOC, entry_size: 0 };
        }
        fixed(label).unwrap_or_else(|| {
            let merges = section.flags & SHF_MERGE != 0 && (1..1 << 31).contains(&section.entry_size);
            let letters = LETTERED & !SHF_GROUP & !(u64::from(!merges) * SHF_MERGE);
            StatedSection {
                kind: if type_name(section.kind).is_some() { section.kind } else { SHT_PROGBITS },
                flags: section.flags & letters
                    | implied_flags(label)
                    | (u64::from(section.group.is_some()) * SHF_GROUP),
                entry_size: if merges { section.entry_size } else { 0 },
            }
        })
    }

    /// The largest alignment that the source may ask for in a section.
    pub fn alignment_of(&self, index: usize) -> u64 {
        Some(self.section(index).alignment)
            .filter(|&value| value.is_power_of_two() && value <= ALIGNMENT_LIMIT)
            .unwrap_or(1)
    }

    pub(super) fn override_sections(&mut self) {
        if self.is_raw {
            return;
        }
        let (object, labels) = (&self.file.object, &self.file.labels);
        let is_whole = self.kernels.is_none();
        // An assembler raises a section's alignment to what its contents need.
        let mut needed = vec![1; object.sections.len()];
        let mut is_written = vec![false; object.sections.len()];
        for unit in &self.units {
            let least = match unit.contents {
                Contents::Data => 1,
                Contents::Function(_) | Contents::Notes => 4,
                Contents::Descriptor(_) => 64,
                Contents::KernelCode => 256,
            };
            needed[unit.section] = needed[unit.section].max(least);
            is_written[unit.section] |= unit.is_kept;
        }
        let mut has_symbol = vec![false; object.sections.len()];
        let in_use = self.symbols_in_use();
        for (index, symbol) in object.symbols.iter().enumerate().filter(|(_, symbol)| symbol.kind == STT_SECTION) {
            if let gfxasm_codeobj::Place::Section(section) = symbol.place {
                has_symbol[section as usize] =
                    if self.is_relocatable { !in_use[index] } else { !labels.unlisted[index] };
            }
        }

        let mut overrides = Vec::new();
        if is_whole && labels.sections.first().is_none_or(|label| label != b".text") {
            overrides.push(SectionOverride { label: b".text".to_vec(), omit: true, ..SectionOverride::default() });
        }
        for (index, section) in object.sections.iter().enumerate().filter(|&(index, _)| is_written[index]) {
            let (label, stated) = (&labels.sections[index], self.stated(index));
            let unless = |stated: u64, real: u64| (stated != real).then_some(real);
            let least = if section.is_code() { 4 } else { 1 }.max(needed[index]);

            let unchanged = SectionOverride { label: label.clone(), ..SectionOverride::default() };
            let with = SectionOverride {
                name: (**label != *section.name).then(|| section.name.to_vec()),
                kind: unless(stated.kind.into(), section.kind.into()),
                flags: unless(stated.flags, section.flags),
                alignment: unless(self.alignment_of(index).max(least), section.alignment),
                entry_size: unless(stated.entry_size, section.entry_size),
                linked_to: section.linked_to.map(|linked| labels.sections[linked as usize].clone()),
                symbol: has_symbol[index] && is_whole,
                implicit_addends: section.implicit_addends && is_whole,
                ..unchanged.clone()
            };
            overrides.extend((with != unchanged).then_some(with));
        }
        self.file.layout.sections = overrides;
    }
}
