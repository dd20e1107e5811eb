//! One code object's target and kernels.

use gfxasm_codeobj::consts::STT_OBJECT;
use gfxasm_codeobj::{Elf, ElfSymbol, Printable, Result};
use gfxasm_demangle::demangle;
use gfxasm_descriptor::Descriptor;
use gfxasm_metadata::{Kernel, ListedKernel, entries, kernels_and_list, target_of};
use gfxasm_render::object;
use gfxasm_target::{Header, Os, Processor, TargetId};
use serde::Serialize;

use crate::Column;

/// What a code object says of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ObjectIdentity {
    pub header: Header,
    /// `None` for a processor that is not known.
    pub target: Option<TargetId>,
    pub is_relocatable: bool,
}

impl ObjectIdentity {
    /// `read_as` replaces the processor that the file names.
    pub fn of(elf: &Elf<'_>, read_as: Option<Processor>) -> ObjectIdentity {
        let gfxasm_codeobj::Identity { os_abi, abi_version, flags } = elf.identity();
        let header = Header { os_abi, abi_version, flags };
        let target = target_of(elf, read_as).ok();
        ObjectIdentity { header, target, is_relocatable: elf.is_relocatable() }
    }

    /// The identity and the number of kernels, without reading metadata.
    pub fn with_kernel_count(bytes: &[u8]) -> Result<(ObjectIdentity, Option<usize>)> {
        let elf = Elf::parse(bytes)?;
        let (identity, symbols) = (ObjectIdentity::of(&elf, None), elf.symbols()?);
        Ok((identity, identity.target.map(|target| entries(&elf, &symbols, target.processor).len())))
    }

    pub fn code_object_version(&self) -> Option<u8> {
        let abi = self.header.abi();
        (abi.os == Os::Hsa).then_some(abi.code_object_version)
    }

    pub fn generic_version(&self) -> Option<u8> {
        Some(self.header.generic_version()).filter(|&version| version != 0)
    }

    pub fn linkage(&self) -> &'static str {
        if self.is_relocatable { "relocatable" } else { "loadable" }
    }

    pub(crate) fn to_json(self) -> impl Serialize {
        object! {
            target: self.target.map(|target| target.to_string()),
            processor: self.target.map(|target| target.processor.name()),
            sramecc: self.target.map(|target| target.sramecc.name()),
            xnack: self.target.map(|target| target.xnack.name()),
            os: self.header.abi().os.name(),
            code_object_version: self.code_object_version(),
            generic_version: self.generic_version(),
            elf_flags: self.header.flags,
            linkage: self.linkage(),
        }
    }
}

/// A code object with its kernels.
pub struct Summary<'a> {
    pub elf: Elf<'a>,
    pub symbols: Vec<ElfSymbol<'a>>,
    pub identity: ObjectIdentity,
    /// In the order of their code. None are found for a processor that is not known.
    pub kernels: Vec<Kernel<'a>>,
    /// Those that HSA metadata lists, if there is any. It is an error if that cannot be read.
    pub listed: std::result::Result<Option<Vec<ListedKernel>>, gfxasm_metadata::Error>,
    pub warnings: Vec<String>,
}

impl<'a> Summary<'a> {
    pub fn read(bytes: &'a [u8], read_as: Option<Processor>) -> Result<Summary<'a>> {
        let elf = Elf::parse(bytes)?;
        let (identity, symbols) = (ObjectIdentity::of(&elf, read_as), elf.symbols()?);
        let read = |target: TargetId| kernels_and_list(&elf, &symbols, target.processor);
        let (kernels, listed) = identity.target.map_or((Vec::new(), Ok(None)), read);
        let mut warnings =
            Vec::from_iter(listed.as_ref().err().map(|fault| format!("{fault}; the figures are the descriptors'")));
        if let (None, Err(error)) = (identity.target, identity.header.target_id()) {
            warnings.push(format!("{error}; --mcpu reads the file as another processor's"));
        }
        for symbol in
            symbols.iter().filter(|symbol| symbol.kind == STT_OBJECT && symbol.name.ends_with(Descriptor::SUFFIX))
        {
            if let Some(Err(why)) = elf.bytes_of(symbol).map(|bytes| Descriptor::at(symbol.value, bytes)) {
                warnings.push(format!("`{}` is left out: {why}", Printable(symbol.name)));
            }
        }
        Ok(Summary { elf, symbols, identity, kernels, listed, warnings })
    }

    pub fn processor(&self) -> Processor {
        self.identity.target.map_or(Processor::PLACEHOLDER, |target| target.processor)
    }

    /// Has the figures count the LDS that a launch adds, and warns of each kernel that cannot be launched with it.
    pub fn add_dynamic_lds(&mut self, bytes: u32) {
        let (processor, most) = (self.processor(), self.processor().lds_bytes());
        for kernel in self.kernels.iter_mut().filter(|_| bytes > 0) {
            let (name, total) = (Printable(kernel.entry.name), kernel.allocated.lds_bytes.saturating_add(bytes.into()));
            kernel.allocated.lds_bytes = total;
            if total > most.into() {
                self.warnings.push(format!("`{name}` would need {total} bytes of LDS, and {processor} allows {most}"));
            }
        }
    }

    /// Sorts the kernels so that the worst comes first: the lowest occupancy, or the largest value of another column.
    pub fn sort_by(&mut self, column: Column) {
        let processor = self.processor();
        self.kernels.sort_by_cached_key(|kernel| {
            let value = column.of(kernel, processor).unwrap_or(0);
            if column == Column::Occupancy { value } else { !value }
        });
    }

    pub fn sort_by_name(&mut self) {
        self.kernels.sort_by_cached_key(|kernel| demangle(kernel.entry.name).into_owned());
    }
}

/// A symbol's C++ name, safe for a terminal.
pub(crate) fn shown_name(symbol: &[u8]) -> String {
    Printable(demangle(symbol).as_bytes()).to_string()
}
