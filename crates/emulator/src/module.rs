//! Loads a code object as a runtime does: copies its segments, and applies its dynamic relocations.

use std::collections::HashMap;
use std::sync::Arc;

use gfxasm_codeobj::consts::{PF_W, PF_X, PT_LOAD, STB_WEAK};
use gfxasm_codeobj::{Elf, Place, Printable, RelocationKind};
use gfxasm_descriptor::{Descriptor, Field};
use gfxasm_isa::Isa;
use gfxasm_metadata::{Argument, Figures, KernelHeader};
use gfxasm_target::{Processor, TargetId, Wave};

use crate::code::Code;
use crate::fault::Error;
use crate::limits;
use crate::memory::{Memory, Permission, SHARED_APERTURE};
use crate::simd::Level;

pub struct Module {
    /// Where the object's address 0 is in memory.
    pub origin: u64,
    pub kernels: Vec<Arc<Kernel>>,
    /// The address in memory and the size of each symbol.
    pub symbols: HashMap<Vec<u8>, (u64, u64)>,
    /// The address of each of its buffers.
    pub segments: Vec<u64>,
}

/// A loaded kernel. It keeps its translated code from one launch to the next.
pub struct Kernel {
    pub name: String,
    pub processor: Processor,
    pub wave: Wave,
    /// Hidden ones included. None if the file has no metadata for it.
    pub arguments: Option<Vec<Argument>>,
    pub figures: Figures,
    /// The VGPRs and SGPRs that hardware gives each wave.
    pub allocated: Figures,
    /// For code object v2, the same fields from its header.
    pub descriptor: Descriptor,
    /// Which of the grid's three counts of work-groups it takes in SGPRs, as only code object v2 can.
    pub(crate) takes_group_counts: [bool; 3],
    /// Code that suits either setting of `sramecc` runs as with it on, as such devices are shipped.
    pub(crate) has_ecc: bool,
    /// In memory.
    pub(crate) entry: u64,
    pub(crate) origin: u64,
    /// Without the hooks for an observer, and with them.
    pub(crate) code: [Code; 2],
}

fn load_error(error: impl std::fmt::Display) -> Error {
    Error::Load(error.to_string())
}

impl Module {
    /// Loads a linked code object. `processor` stands in for the one that it names.
    pub fn load(bytes: &[u8], processor: Option<Processor>, memory: &mut Memory<'_>) -> Result<Module, Error> {
        Module::load_for(bytes, processor, None, memory, Level::best())
    }

    /// The same with the object's address 0 at `origin`.
    pub fn load_at(
        bytes: &[u8],
        processor: Option<Processor>,
        origin: u64,
        memory: &mut Memory<'_>,
    ) -> Result<Module, Error> {
        if origin > SHARED_APERTURE - limits::IMAGE_BYTES {
            return Err(load_error("it would lie beyond the addresses of a GPU"));
        }
        Module::load_for(bytes, processor, Some(origin), memory, Level::best())
    }

    /// The same, for code that uses none of the host's optional vector instructions. It gives the same results.
    pub fn load_portable(bytes: &[u8], processor: Option<Processor>, memory: &mut Memory<'_>) -> Result<Module, Error> {
        Module::load_for(bytes, processor, None, memory, Level::PORTABLE)
    }

    fn load_for(
        bytes: &[u8],
        chosen: Option<Processor>,
        origin: Option<u64>,
        memory: &mut Memory<'_>,
        level: Level,
    ) -> Result<Module, Error> {
        let elf = Elf::parse(bytes).map_err(load_error)?;
        if elf.is_relocatable() {
            return Err(load_error("the code object is relocatable: link it first"));
        }
        let target = gfxasm_metadata::target_of(&elf, chosen).map_err(load_error)?;
        let symbols = elf.symbols().map_err(load_error)?;
        let (kernels, damage) = gfxasm_metadata::kernels(&elf, &symbols, target.processor);
        if let Some(damage) = damage {
            return Err(load_error(format_args!("the metadata cannot be read: {damage}")));
        }
        let loaded = elf.segments.iter().filter(|segment| segment.kind == PT_LOAD);
        let size = loaded.map(|segment| segment.address.saturating_add(segment.memory_size)).max().unwrap_or(0);
        if size > limits::IMAGE_BYTES {
            return Err(load_error(format_args!("the segments span more than {} bytes", limits::IMAGE_BYTES)));
        }
        let origin = origin.map_or_else(|| memory.room_for(size), Ok)?;
        let defined = symbols.iter().filter(|symbol| matches!(symbol.place, Place::Section(_)));
        let mut module = Module {
            origin,
            kernels: kernels.into_iter().filter_map(|kernel| Kernel::new(kernel, target, origin, level)).collect(),
            symbols: defined.map(|it| (it.name.to_vec(), (origin.wrapping_add(it.value), it.size))).collect(),
            segments: Vec::new(),
        };
        match module.copy_segments(&elf, memory).and_then(|()| module.relocate(&elf, memory)) {
            Ok(()) => Ok(module),
            Err(error) => {
                module.unload(memory);
                Err(error)
            }
        }
    }

    fn copy_segments(&mut self, elf: &Elf<'_>, memory: &mut Memory<'_>) -> Result<(), Error> {
        for segment in elf.segments.iter().filter(|segment| segment.kind == PT_LOAD && segment.memory_size != 0) {
            let constants = ("the code object's constants", Permission::Read);
            let (name, permission) = match segment.flags {
                flags if flags & PF_X != 0 => ("the code", Permission::Execute),
                flags if flags & PF_W != 0 => ("the code object's variables", Permission::Write),
                _ => constants,
            };
            let contents =
                elf.bytes.get(segment.offset as usize..).and_then(|rest| rest.get(..segment.file_size as usize));
            let contents = contents
                .filter(|_| segment.file_size <= segment.memory_size)
                .ok_or_else(|| load_error("the file is truncated or damaged: a segment does not hold its contents"))?;
            // Zeros that the file does not hold are no code. As such, gigabytes of them could be translated.
            let size = if permission == Permission::Execute { segment.file_size } else { segment.memory_size };
            let address = self.origin + segment.address;
            let parts = [
                ((name, permission), address, size, contents),
                (constants, address + size, segment.memory_size - size, &[][..]),
            ];
            for ((name, permission), address, size, contents) in parts.into_iter().filter(|part| part.2 != 0) {
                let buffer = memory.allocate_at(name.into(), address, size).map_err(load_error)?;
                (buffer.permission, buffer.origin) = (permission, self.origin);
                assert!(buffer.write(address, contents), "the contents are no larger than their part");
                self.segments.push(address);
            }
        }
        Ok(())
    }

    fn relocate(&self, elf: &Elf<'_>, memory: &Memory<'_>) -> Result<(), Error> {
        for table in elf.sections.iter().filter(|table| table.is_allocated() && table.relocations().next().is_some()) {
            let symbols =
                elf.section(table.link).map_or(Ok(Vec::new()), |it| elf.symbols_in(it)).map_err(load_error)?;
            for relocation in table.relocations() {
                let symbol = match symbols.get(relocation.symbol as usize).filter(|_| relocation.symbol != 0) {
                    Some(symbol) if matches!(symbol.place, Place::Section(_)) => self.origin.wrapping_add(symbol.value),
                    Some(symbol) if symbol.place == Place::Undefined && symbol.binding != STB_WEAK => {
                        return Err(load_error(format_args!("`{}` is used but not defined", Printable(symbol.name))));
                    }
                    other => other.map_or(0, |symbol| symbol.value),
                };
                let value = match relocation.kind {
                    RelocationKind::NONE => continue,
                    RelocationKind::RELATIVE64 => self.origin.wrapping_add_signed(relocation.addend),
                    RelocationKind::ABS32_HI => symbol.wrapping_add_signed(relocation.addend) >> 32,
                    RelocationKind::ABS64 | RelocationKind::ABS32 | RelocationKind::ABS32_LO => {
                        symbol.wrapping_add_signed(relocation.addend)
                    }
                    other => return Err(load_error(format_args!("no loader applies {other}"))),
                };
                let place = self.origin.wrapping_add(relocation.offset);
                let segment = memory.find(place).filter(|buffer| buffer.origin == self.origin);
                if !segment.is_some_and(|it| it.write(place, &value.to_le_bytes()[..relocation.kind.width()])) {
                    return Err(load_error(format_args!("a relocation at {:#x} is in no segment", relocation.offset)));
                }
            }
        }
        Ok(())
    }

    /// Frees its segments. Its kernels fault from then on.
    pub fn unload(self, memory: &mut Memory<'_>) {
        for address in self.segments {
            memory.free(address);
        }
    }
}

impl Kernel {
    /// None for a graphics shader.
    fn new(
        kernel: gfxasm_metadata::Kernel<'_>,
        TargetId { processor, sramecc, .. }: TargetId,
        origin: u64,
        level: Level,
    ) -> Option<Arc<Kernel>> {
        let (descriptor, takes_group_counts) = match &kernel.entry.header {
            KernelHeader::Descriptor(descriptor) => (*descriptor, [false; 3]),
            KernelHeader::KernelCode(header) => header.as_descriptor(),
            KernelHeader::Registers(_) => return None,
        };
        // With halves, the bits that choose a register's upper half are read as such.
        let isa = Isa::new(processor).with_wave(kernel.entry.wave).with_halves(true);
        Some(Arc::new(Kernel {
            name: String::from_utf8_lossy(kernel.entry.name).into_owned(),
            processor,
            wave: isa.wave(),
            figures: kernel.figures(),
            descriptor,
            takes_group_counts,
            has_ecc: processor.has_sramecc() && sramecc.is_on_or_any(),
            entry: origin.wrapping_add(kernel.entry.address),
            origin,
            code: [false, true].map(|is_observed| Code::new(isa, level, is_observed)),
            arguments: kernel.stated.is_some().then_some(kernel.arguments),
            allocated: kernel.allocated,
        }))
    }

    /// A field of the descriptor. Zero where the processor lacks it.
    pub fn field(&self, field: Field) -> u64 {
        if field.is_on(self.processor) { self.descriptor.get(field) } else { 0 }
    }
}
