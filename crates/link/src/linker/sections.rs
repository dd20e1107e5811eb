//! Gathers the inputs' sections into the output's, and puts those in order.

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::image::{ImageSection, align_up};
use gfxasm_codeobj::limits::PADDING;
use gfxasm_codeobj::{Bytes, Place, Printable, Section};

use super::symbols::SymbolHome;
use super::{InputSection, Linker, build_id, merge};
use crate::layout::reorder;
use crate::{Relro, limits};

const SIGNATURE: &str = concat!("Linker: gfxasm ", env!("CARGO_PKG_VERSION"), "\0");

/// What makes a section's contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SectionRole {
    Inputs,
    BuildId,
    DynamicSymbols,
    GnuHash,
    Hash,
    Dynamic,
    DynamicNames,
    DynamicRelocations,
    Got,
    RelroPadding,
    Symbols,
    LargeNumbers,
    SectionNames,
    SymbolNames,
}

/// The sections that the linker makes: role, name, type, flags, alignment and entry size.
const MADE: [(SectionRole, &str, u32, u64, u64, u64); 13] = [
    (SectionRole::BuildId, build_id::SECTION, SHT_NOTE, SHF_ALLOC, 4, 0),
    (SectionRole::DynamicSymbols, ".dynsym", SHT_DYNSYM, SHF_ALLOC, 8, 24),
    (SectionRole::GnuHash, ".gnu.hash", SHT_GNU_HASH, SHF_ALLOC, 8, 0),
    (SectionRole::Hash, ".hash", SHT_HASH, SHF_ALLOC, 4, 4),
    (SectionRole::Dynamic, ".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, 8, 16),
    (SectionRole::DynamicNames, ".dynstr", SHT_STRTAB, SHF_ALLOC, 1, 0),
    (SectionRole::DynamicRelocations, ".rela.dyn", SHT_RELA, SHF_ALLOC, 8, 24),
    (SectionRole::Got, ".got", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, 8, 0),
    (SectionRole::RelroPadding, ".relro_padding", SHT_NOBITS, SHF_ALLOC | SHF_WRITE, 1, 0),
    (SectionRole::Symbols, ".symtab", SHT_SYMTAB, 0, 8, 24),
    (SectionRole::LargeNumbers, ".symtab_shndx", SHT_SYMTAB_SHNDX, 0, 4, 4),
    (SectionRole::SectionNames, ".shstrtab", SHT_STRTAB, 0, 1, 0),
    (SectionRole::SymbolNames, ".strtab", SHT_STRTAB, 0, 1, 0),
];

impl SectionRole {
    /// The role of the section that the linker makes under this name and type.
    pub(crate) fn of(name: &[u8], kind: u32) -> Option<SectionRole> {
        MADE.iter().find(|row| row.1.as_bytes() == name && row.2 == kind).map(|row| row.0)
    }

    pub(crate) fn names() -> impl Iterator<Item = &'static [u8]> {
        MADE.iter().filter(|row| row.0 != SectionRole::BuildId).map(|row| row.1.as_bytes())
    }
}

pub(super) struct OutputSection<'a> {
    pub section: ImageSection<'a>,
    pub role: SectionRole,
    /// What an exact layout calls it.
    pub label: &'a [u8],
    /// Its number in the file; 0 if it is not needed.
    pub number: u32,
    pub parts: Vec<usize>,
    /// Contents that are no copy of one input section, by offset.
    pub made: Vec<(u64, Bytes<'a>)>,
}

impl OutputSection<'_> {
    /// Whether it is read-only once the loader has relocated it.
    pub fn is_relro(&self, relro: Relro) -> bool {
        const NAMES: [&[u8]; 7] =
            [b".data.rel.ro", b".bss.rel.ro", b".ctors", b".dtors", b".eh_frame", b".got", b".jcr"];
        let header = &self.section.header;
        relro != Relro::None
            && header.flags & (SHF_ALLOC | SHF_WRITE) == SHF_ALLOC | SHF_WRITE
            && (self.role != SectionRole::Inputs
                || header.flags & SHF_TLS != 0
                || matches!(header.kind, SHT_INIT_ARRAY | SHT_FINI_ARRAY | SHT_PREINIT_ARRAY)
                || NAMES.contains(&&*self.section.name))
    }

    /// Notes, tables, constants, code, relocated constants, variables, and last what is not loaded.
    fn rank(&self, relro: Relro) -> (u8, bool) {
        let header = &self.section.header;
        let has = |flag| header.flags & flag != 0;
        let class = match header.kind {
            _ if !has(SHF_ALLOC) => return (u8::MAX, false),
            _ if has(SHF_EXECINSTR) => 3 + u8::from(has(SHF_WRITE)),
            _ if has(SHF_WRITE) => 5 + u8::from(!has(SHF_TLS)) + u8::from(!self.is_relro(relro)),
            SHT_NOTE => 0,
            SHT_PROGBITS => 2,
            _ => 1,
        };
        (class, header.kind == SHT_NOBITS)
    }

    /// Makes room at the end, and returns its offset.
    pub fn append(&mut self, size: u64, alignment: u64) -> u64 {
        let header = &mut self.section.header;
        let offset = align_up(header.size, alignment);
        header.size = offset.saturating_add(size);
        header.alignment = header.alignment.max(alignment);
        offset
    }
}

pub(crate) fn is_debug(name: &[u8]) -> bool {
    name.starts_with(b".debug") || name.starts_with(b".zdebug")
}

/// `.text.kernel` goes to `.text`, and so on.
fn output_name(name: &[u8]) -> &[u8] {
    const FAMILIES: [&str; 13] = [
        ".text",
        ".data.rel.ro",
        ".data",
        ".rodata",
        ".bss.rel.ro",
        ".bss",
        ".gcc_except_table",
        ".init_array",
        ".fini_array",
        ".tbss",
        ".tdata",
        ".ctors",
        ".dtors",
    ];
    let holds = |family: &&[u8]| name.strip_prefix(*family).is_some_and(|rest| rest.is_empty() || rest[0] == b'.');
    FAMILIES.iter().map(|family| family.as_bytes()).find(holds).unwrap_or(name)
}

/// The number in `.init_array.101`. Sections without one come last.
fn priority(name: &[u8]) -> u64 {
    let last = name.rsplit(|&byte| byte == b'.').next().unwrap_or(name);
    str::from_utf8(last).ok().and_then(|digits| digits.parse().ok()).unwrap_or(1 << 16)
}

impl<'a> Linker<'a, '_> {
    /// Lists every input section, and decides which are left out whatever refers to them.
    pub(super) fn gather_parts(&mut self) {
        let mut signatures = HashSet::new();
        for (input, file) in self.inputs.iter().enumerate() {
            let object = file.object;
            let mut is_first = |group: &gfxasm_codeobj::Group| {
                let symbol = &object.symbols[group.signature as usize];
                let name = match symbol.place {
                    Place::Section(index) if symbol.kind == STT_SECTION => &object.sections[index as usize].name,
                    _ => &symbol.name,
                };
                !group.comdat || signatures.insert(&**name)
            };
            let kept_groups: Vec<bool> = object.groups.iter().map(&mut is_first).collect();
            let is_wanted = |section: &Section| {
                let is_for_the_linker = section.flags & SHF_EXCLUDE != 0
                    || section.kind == SHT_LLVM_DEPENDENT_LIBRARIES
                    || *section.name == *b".note.GNU-stack";
                let is_stripped = self.options.strip_debug && section.flags & SHF_ALLOC == 0 && is_debug(&section.name);
                let is_repeated = section.group.is_some_and(|group| !kept_groups[group as usize]);
                !is_stripped && (self.exact.is_some() || !(is_for_the_linker || is_repeated))
            };
            self.first_part.push(self.parts.len());
            for section in &object.sections {
                let live =
                    is_wanted(section) && section.linked_to.is_none_or(|to| is_wanted(&object.sections[to as usize]));
                let name = Printable(&section.name);
                if section.alignment > limits::ALIGNMENT || !section.alignment.max(1).is_power_of_two() {
                    self.errors
                        .push(format_args!("{}: section {name} has the alignment {}", file.name, section.alignment));
                }
                if live && section.flags & SHF_COMPRESSED != 0 && self.exact.is_none() {
                    self.errors.push(format_args!(
                        "{}: section {name} is compressed; link with --strip-debug, or compile without -gz",
                        file.name
                    ));
                }
                self.parts.push(InputSection {
                    input,
                    section,
                    live,
                    output: 0,
                    offset: 0,
                    pieces: Vec::new(),
                    used_offsets: None,
                });
            }
        }
    }

    fn new_output(&mut self, section: ImageSection<'a>, role: SectionRole, label: &'a [u8]) -> usize {
        self.outputs.push(OutputSection { section, role, label, number: 0, parts: Vec::new(), made: Vec::new() });
        self.outputs.len() - 1
    }

    pub(super) fn form_outputs(&mut self) {
        let mut by_name: HashMap<&[u8], usize> = HashMap::new();
        if self.symbols.iter().any(|symbol| symbol.home == SymbolHome::Common) {
            let bss = self.new_output(
                ImageSection::new(&b".bss"[..], SHT_NOBITS, SHF_ALLOC | SHF_WRITE, 1, 0),
                SectionRole::Inputs,
                b".bss",
            );
            by_name.insert(b".bss", bss);
            self.give_commons_room(bss);
        }
        // Call frames are made into a table, which comes after the sections that are copied.
        let mut order: Vec<usize> = (0..self.parts.len()).collect();
        order.sort_by_key(|&index| *self.parts[index].section.name == *b".eh_frame");
        for index in order {
            let InputSection { section, live: true, .. } = self.parts[index] else { continue };
            let (name, label) = match self.exact {
                Some(exact) => (&*section.name, &*exact.labels.sections[index]),
                None => [output_name(&section.name); 2].into(),
            };
            let alignment = section.alignment.max(self.exact.is_none().into());
            let output = *by_name.entry(label).or_insert_with(|| {
                self.new_output(
                    ImageSection::new(name, section.kind, 0, alignment, section.entry_size),
                    SectionRole::Inputs,
                    label,
                )
            });
            self.join(index, output);
        }
        let comment = self.exact.is_none().then(|| {
            let name = &b".comment"[..];
            let section = ImageSection::new(name, SHT_PROGBITS, SHF_MERGE | SHF_STRINGS, 1, 1);
            by_name.get(name).copied().unwrap_or_else(|| self.new_output(section, SectionRole::Inputs, name))
        });
        for output in 0..self.outputs.len() {
            self.lay_out(output, if Some(output) == comment { SIGNATURE.as_bytes() } else { &[] });
        }

        self.check_sizes();
        for (role, name, kind, flags, alignment, entry_size) in MADE {
            self.new_output(
                ImageSection::new(name.as_bytes(), kind, flags, alignment, entry_size),
                role,
                name.as_bytes(),
            );
        }
    }

    /// Refuses sections that would take too much memory, before any is made.
    fn check_sizes(&mut self) {
        let mut padding = 0u64;
        for output in self.outputs.iter().filter(|output| output.section.header.kind != SHT_NOBITS) {
            let size = output.section.header.size;
            if size > limits::SECTION_SIZE {
                let (name, limit) = (Printable(&output.section.name), limits::SECTION_SIZE >> 30);
                self.errors.push(format_args!("section {name} would be larger than the limit of {limit} GiB"));
                continue;
            }
            padding +=
                size.saturating_sub(output.parts.iter().map(|&part| self.parts[part].section.data.len() as u64).sum());
        }
        if padding > PADDING {
            self.errors
                .push(format_args!("the sections would hold more padding than the limit of {} MiB", PADDING >> 20));
        }
    }

    fn join(&mut self, part: usize, output: usize) {
        let section = self.parts[part].section;
        let header = &mut self.outputs[output].section.header;
        let is_plain = |kind| {
            matches!(kind, SHT_NOBITS | SHT_PROGBITS | SHT_INIT_ARRAY | SHT_FINI_ARRAY | SHT_PREINIT_ARRAY | SHT_NOTE)
        };
        let (old, new) = (header.kind, section.kind);
        if old != new {
            header.kind = SHT_PROGBITS;
        }
        header.flags |= if self.exact.is_some() { section.flags } else { section.flags & !(SHF_GROUP | SHF_INFO_LINK) };
        if header.entry_size != section.entry_size {
            header.entry_size = 0;
        }
        if old != new && !(is_plain(old) && is_plain(new)) {
            let place = self.location(part, 0);
            self.errors
                .push(format_args!("{place} has the type {new:#x}, but other sections of that name have {old:#x}"));
        }
        self.parts[part].output = output;
        self.outputs[output].parts.push(part);
    }

    /// Gives each part its offset. `signature` is a further string for the merged strings.
    fn lay_out(&mut self, output: usize, signature: &'static [u8]) {
        let mut parts = std::mem::take(&mut self.outputs[output].parts);
        let label = self.outputs[output].label;
        if matches!(label, b".init_array" | b".fini_array") {
            parts.sort_by_key(|&part| priority(&self.parts[part].section.name));
        }
        if label == b".eh_frame" && self.exact.is_none() {
            self.merge_frames(output, &parts);
        } else {
            for pool in merge::pools(self, &parts, signature) {
                match pool {
                    merge::MergePool::Whole(part) => {
                        let section = self.parts[part].section;
                        self.parts[part].offset = self.outputs[output].append(section.size(), section.alignment);
                    }
                    merge::MergePool::Merged(merged) => self.merge_pieces(output, merged),
                }
            }
        }
        self.outputs[output].parts = parts;
    }

    fn give_commons_room(&mut self, bss: usize) {
        for input in 0..self.inputs.len() {
            for &id in &self.symbol_ids[input] {
                let found = &mut self.symbols[id];
                if found.home == SymbolHome::Common {
                    found.symbol.value = self.outputs[bss].append(found.symbol.size, found.symbol.value);
                    found.home = SymbolHome::OutputStart(bss);
                }
            }
        }
    }

    /// The output that the linker makes for `role`.
    pub(super) fn output_for(&self, role: SectionRole) -> Option<usize> {
        Some(self.outputs.len() - MADE.len() + MADE.iter().position(|row| row.0 == role)?)
    }

    pub(super) fn made(&mut self, role: SectionRole) -> &mut ImageSection<'a> {
        let index = self.output_for(role).expect("the linker makes this section");
        &mut self.outputs[index].section
    }

    /// The section number for `role`; 0 if the file has no such section.
    pub(super) fn number_of(&self, role: SectionRole) -> u32 {
        self.output_for(role).map_or(0, |index| self.outputs[index].number)
    }

    pub(super) fn order_outputs(&mut self) {
        let options = self.options;
        let is_needed = |output: &OutputSection| match output.role {
            SectionRole::BuildId => options.build_id.is_some(),
            SectionRole::GnuHash => options.gnu_hash,
            SectionRole::Hash => options.sysv_hash,
            SectionRole::DynamicRelocations => !self.dynamic_relocations.is_empty(),
            SectionRole::Got => !self.got.is_empty(),
            SectionRole::RelroPadding => options.relro == Relro::Padded,
            SectionRole::Symbols | SectionRole::SymbolNames => options.symbol_table,
            SectionRole::LargeNumbers => {
                options.symbol_table && self.outputs.len() - MADE.len() >= SHN_LORESERVE.into()
            }
            _ => true,
        };
        let mut ranked = Vec::with_capacity(self.outputs.len());
        let needed = self.outputs.iter().enumerate().filter(|(_, output)| is_needed(output));
        ranked.extend(needed.map(|(index, output)| (output.rank(options.relro), index)));
        ranked.sort_unstable();
        let mut order: Vec<usize> = ranked.into_iter().map(|(_, index)| index).collect();
        if let Some(exact) = self.exact {
            reorder(&mut order, &exact.layout.orders.sections, |&index| self.outputs[index].label);
        }
        for (number, &index) in (1..).zip(&order) {
            self.outputs[index].number = number;
        }
        self.order = order;
    }
}
