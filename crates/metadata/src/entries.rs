//! Where a file's kernels and shaders start.

use gfxasm_codeobj::consts::{STT_AMDGPU_HSA_KERNEL, STT_FUNC};
use gfxasm_codeobj::{Elf, ElfSymbol, Place};
use gfxasm_descriptor::Descriptor;
use gfxasm_descriptor::kernel_code::KernelCode;
use gfxasm_target::{Processor, Wave};
use std::collections::HashMap;

use crate::kernels::Figures;
use crate::shaders::{self, ShaderStage};

/// What tells the driver how to launch the code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KernelHeader {
    Descriptor(Descriptor),
    KernelCode(Box<KernelCode>),
    /// A shader's figures, from PAL metadata or Mesa's `.AMDGPU.config`.
    Registers(Box<Figures>),
}

/// A kernel or shader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelEntry<'a> {
    pub name: &'a [u8],
    pub stage: ShaderStage,
    pub header: KernelHeader,
    pub wave: Wave,
    /// The index of the code's section, if the code is in this file.
    pub section: Option<u32>,
    /// Of the first instruction, counted as symbols are: an offset in a relocatable file.
    pub address: u64,
    /// A function without a size runs to the next one.
    pub code: &'a [u8],
}

/// The functions of a file, by section and address.
pub(crate) struct Functions<'e, 'a> {
    elf: &'e Elf<'a>,
    pub symbols: Vec<(u32, &'e ElfSymbol<'a>)>,
}

impl<'e, 'a> Functions<'e, 'a> {
    fn new(elf: &'e Elf<'a>, symbols: &'e [ElfSymbol<'a>]) -> Self {
        let functions = symbols.iter().filter(|symbol| matches!(symbol.kind, STT_FUNC | STT_AMDGPU_HSA_KERNEL));
        let mut symbols: Vec<_> = functions.filter_map(|symbol| Some((section_of(symbol)?, symbol))).collect();
        symbols.sort_by_key(|&(section, symbol)| (section, symbol.value, !symbol.size));
        Functions { elf, symbols }
    }

    /// The bytes from `address` to the end of the function that starts there.
    pub fn code_at(&self, section: u32, address: u64) -> &'a [u8] {
        let Some(home) = self.elf.section(section) else { return &[] };
        let position =
            |limit: u64| self.symbols.partition_point(|&(index, symbol)| (index, symbol.value) < (section, limit));
        let at = |position: usize| {
            self.symbols.get(position).filter(|(index, _)| *index == section).map(|(_, symbol)| symbol)
        };
        let size = match at(position(address)) {
            Some(symbol) if symbol.value == address && symbol.size != 0 => symbol.size,
            _ => at(position(address.saturating_add(1))).map_or(u64::MAX, |next| next.value - address),
        };
        let offset = address.wrapping_sub(if self.elf.is_relocatable() { 0 } else { home.address });
        let rest = home.data.get(offset as usize..).unwrap_or_default();
        &rest[..rest.len().min(size as usize)]
    }
}

fn section_of(symbol: &ElfSymbol<'_>) -> Option<u32> {
    if let Place::Section(index) = symbol.place { Some(index) } else { None }
}

/// The kernels and shaders of a file, in the order of their code. `symbols` are those of [`Elf::symbols`].
pub fn entries<'a>(elf: &Elf<'a>, symbols: &[ElfSymbol<'a>], processor: Processor) -> Vec<KernelEntry<'a>> {
    let functions = Functions::new(elf, symbols);
    // Before linking, the entry offset is still a relocation against the kernel's name.
    let unlinked = symbols.iter().filter(|_| elf.is_relocatable());
    let by_name: HashMap<&[u8], (u32, u64)> =
        unlinked.filter_map(|symbol| Some((symbol.name, (section_of(symbol)?, symbol.value)))).collect();
    let mut found: Vec<KernelEntry<'a>> = symbols
        .iter()
        .filter_map(|symbol| match symbol.kind {
            STT_AMDGPU_HSA_KERNEL => with_kernel_code(symbol, &functions, processor),
            _ => with_descriptor(symbol, &functions, &by_name, processor),
        })
        .collect();
    if found.is_empty() {
        found = shaders::shaders(elf, &functions, processor);
    }
    found.sort_by_key(|entry| (entry.section, entry.address));
    found
}

fn with_descriptor<'a>(
    symbol: &ElfSymbol<'a>,
    functions: &Functions<'_, 'a>,
    by_name: &HashMap<&[u8], (u32, u64)>,
    processor: Processor,
) -> Option<KernelEntry<'a>> {
    let (elf, name) = (functions.elf, symbol.name.strip_suffix(Descriptor::SUFFIX)?);
    let descriptor = Descriptor::at(symbol.value, elf.bytes_of(symbol)?).ok()?;
    let place = if elf.is_relocatable() {
        by_name.get(name).copied()
    } else {
        let address = symbol.value.wrapping_add_signed(descriptor.entry_offset());
        elf.section_at(address).filter(|section| section.is_code()).map(|section| (section.index, address))
    };
    Some(KernelEntry {
        name,
        stage: ShaderStage::Kernel,
        wave: descriptor.wave(processor),
        header: KernelHeader::Descriptor(descriptor),
        section: place.map(|(section, _)| section),
        address: place.map_or(0, |(_, address)| address),
        code: place.map_or(&[], |(section, address)| functions.code_at(section, address)),
    })
}

fn with_kernel_code<'a>(
    symbol: &ElfSymbol<'a>,
    functions: &Functions<'_, 'a>,
    processor: Processor,
) -> Option<KernelEntry<'a>> {
    let section = section_of(symbol)?;
    let bytes = functions.code_at(section, symbol.value);
    let header = KernelCode::read(bytes)?;
    Some(KernelEntry {
        name: symbol.name,
        stage: ShaderStage::Kernel,
        wave: header.wave(processor),
        section: Some(section),
        address: symbol.value.wrapping_add_signed(header.entry_offset()),
        code: bytes.get(header.entry_offset() as usize..).unwrap_or_default(),
        header: KernelHeader::KernelCode(Box::new(header)),
    })
}
