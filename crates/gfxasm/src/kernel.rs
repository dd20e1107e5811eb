//! Kernels and shaders.

use gfxasm_descriptor::kernel_code::MEMBERS;
use gfxasm_metadata::KernelHeader;
use gfxasm_target::Processor;

use crate::object::SharedBytes;
use crate::{Decoder, Instructions, Wave};

/// A kernel or a graphics shader, with the figures that `gfxasm info` shows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    /// Its symbol.
    pub name: String,
    /// Of its first instruction; an offset in its section in a relocatable object.
    pub address: u64,
    /// The wave size that it runs with.
    pub wave: Wave,
    /// Vector registers, accumulator registers included.
    pub vgprs: u64,
    /// Accumulator registers.
    pub agprs: u64,
    /// Scalar registers. From gfx10 on only metadata records them.
    pub sgprs: Option<u64>,
    /// Vector registers that the compiler spilled.
    pub vgpr_spills: u64,
    /// Scalar registers that the compiler spilled.
    pub sgpr_spills: u64,
    /// Fixed LDS for each workgroup.
    pub lds_bytes: u64,
    /// Fixed scratch memory for each work item.
    pub scratch_bytes: u64,
    /// The size of its arguments.
    pub kernarg_bytes: u64,
    /// Waves on each SIMD.
    pub occupancy: u64,
    /// What keeps that from being higher: `hardware`, `vgprs`, `sgprs`, `workgroup` or `lds`.
    pub occupancy_limit: &'static str,
    /// From the metadata, hidden ones included.
    pub arguments: Vec<Argument>,
    /// The descriptor's fields by name, with their values as they are stored. A shader has none.
    pub descriptor: Vec<(&'static str, u64)>,
    code: SharedBytes,
    decoder: Decoder,
}

/// One of a kernel's arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Argument {
    /// Its name in the source, if the compiler kept that.
    pub name: Option<String>,
    /// Its type in the source, if the compiler kept that.
    pub type_name: Option<String>,
    /// In the kernarg segment.
    pub offset: u64,
    /// In bytes.
    pub size: u64,
    /// The metadata's value kind, such as `global_buffer` or `by_value`.
    pub kind: String,
    /// For a pointer, such as `global`.
    pub address_space: Option<String>,
}

impl Kernel {
    pub(crate) fn of(kernel: gfxasm_metadata::Kernel, object: &SharedBytes, processor: Processor) -> Kernel {
        let (figures, occupancy, entry) = (kernel.figures(), kernel.occupancy(processor), kernel.entry);
        let descriptor = match &entry.header {
            KernelHeader::Descriptor(fields) => {
                fields.values(processor).map(|(field, value)| (field.stored_name(), value)).collect()
            }
            KernelHeader::KernelCode(code) => {
                let names = MEMBERS.iter().map(|member| member.name).filter(|name| !name.is_empty());
                names.map(|name| (name, code.get(name))).collect()
            }
            KernelHeader::Registers(_) => Vec::new(),
        };
        let argument = |gfxasm_metadata::Argument { name, type_name, offset, size, kind, address_space, .. }| {
            Argument { name, type_name, offset, size, kind: kind.into(), address_space: address_space.map(Into::into) }
        };
        Kernel {
            name: crate::text(entry.name),
            address: entry.address,
            wave: Wave::of(entry.wave),
            vgprs: figures.vgprs,
            agprs: figures.agprs,
            sgprs: figures.sgprs,
            vgpr_spills: figures.vgpr_spills,
            sgpr_spills: figures.sgpr_spills,
            lds_bytes: figures.lds_bytes,
            scratch_bytes: figures.scratch_bytes,
            kernarg_bytes: figures.kernarg_bytes,
            occupancy: occupancy.waves,
            occupancy_limit: occupancy.limit.name(),
            arguments: kernel.arguments.into_iter().map(argument).collect(),
            descriptor,
            code: object.sharing(entry.code),
            decoder: Decoder::of(processor, entry.wave),
        }
    }

    /// Its C++ name, or its symbol if that is not mangled.
    pub fn demangled_name(&self) -> String {
        gfxasm_demangle::demangle(self.name.as_bytes()).into_owned()
    }

    /// Its instruction bytes, without the functions that it calls.
    pub fn code(&self) -> &[u8] {
        self.code.as_ref()
    }

    /// Its instructions, from first to last.
    pub fn instructions(&self) -> Instructions<impl AsRef<[u8]> + Clone + Send + Sync + use<>> {
        self.decoder.instructions(self.code.clone(), self.address)
    }
}
