//! One code object.

use std::ops::Range;
use std::sync::Arc;

use gfxasm_codeobj::Elf;
use gfxasm_demangle::KernelPattern;
use gfxasm_target::Header;

use crate::input::bytes::FileBytes;
use crate::{Error, Finding, Graph, Kernel, Metadata, Result, Target};

/// An ELF file for an AMD GPU, loadable or relocatable. Clones share its bytes.
#[derive(Clone, Debug)]
pub struct CodeObject {
    bytes: SharedBytes,
    header: Header,
}

impl CodeObject {
    /// Reads the headers. [`File`](crate::File) opens containers.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Result<CodeObject> {
        CodeObject::shared(SharedBytes::whole(bytes.into()))
    }

    pub(crate) fn shared(bytes: SharedBytes) -> Result<CodeObject> {
        let header = Elf::parse(bytes.as_ref()).map_err(Error::input)?.header;
        Ok(CodeObject {
            bytes,
            header: Header { os_abi: header.os_abi, abi_version: header.abi_version, flags: header.flags },
        })
    }

    pub(crate) fn elf(&self) -> Result<Elf<'_>> {
        Elf::parse(self.bytes()).map_err(Error::input)
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        self.bytes.as_ref()
    }

    /// What the ELF header names, or in the oldest files a note. It is an error if this version does not know the processor.
    pub fn target(&self) -> Result<Target> {
        let noted = |_| gfxasm_metadata::target_of(&self.elf()?, None).map_err(Error::input);
        self.header.target_id().or_else(noted).map(Target)
    }

    /// The kernels and shaders, in the order of their code. Where metadata is missing or damaged, their figures are
    /// the descriptors'.
    pub fn kernels(&self) -> Result<Vec<Kernel>> {
        let (elf, processor) = (self.elf()?, self.target()?.0.processor);
        let (kernels, _) = gfxasm_metadata::kernels(&elf, &elf.symbols().map_err(Error::input)?, processor);
        Ok(kernels.into_iter().map(|kernel| Kernel::of(kernel, &self.bytes, processor)).collect())
    }

    /// The HSA or PAL metadata documents. There is usually one, but linking leaves one for each object.
    pub fn metadata(&self) -> Result<Vec<Metadata>> {
        self.elf()?.notes().filter_map(Metadata::in_note).collect()
    }

    /// Source that assembles back to exactly these bytes. That of a relocatable object needs
    /// [`Output::Relocatable`](crate::Output::Relocatable).
    pub fn disassemble(&self) -> Result<String> {
        self.source(None)
    }

    /// Source for the kernels whose names, mangled or demangled, match a glob, with all that they need.
    pub fn disassemble_kernel(&self, glob: &str) -> Result<String> {
        self.source(KernelPattern::new([glob]))
    }

    fn source(&self, pattern: Option<KernelPattern>) -> Result<String> {
        let filter = pattern.map(|pattern| move |name: &[u8]| pattern.matches(name));
        let kernels = filter.as_ref().map(|filter| filter as gfxasm_disasm::KernelFilter);
        let (options, mut source) = (gfxasm_disasm::Options { kernels, ..Default::default() }, Vec::new());
        gfxasm_disasm::disassemble(self.bytes(), &options, &mut source).map_err(Error::input)?;
        Ok(crate::into_text(source))
    }

    /// What `gfxasm check` finds.
    pub fn check(&self) -> Result<Vec<Finding>> {
        gfxasm_analysis::check(self.bytes(), &Default::default())
            .map(|report| Finding::all_in(&report))
            .map_err(Error::input)
    }

    /// The graphs of the kernels and other functions whose names, mangled or demangled, match a glob: `*` for all.
    pub fn graphs(&self, glob: &str) -> Result<Vec<Graph>> {
        let (pattern, options) = (KernelPattern::new([glob]), gfxasm_analysis::Options::default());
        let checker = gfxasm_analysis::Checker::new(self.bytes(), &options).map_err(Error::input)?;
        let functions = checker.program.functions.iter().enumerate();
        let chosen = functions.filter(|(_, function)| pattern.iter().all(|pattern| pattern.matches(function.name)));
        let graph = |(index, function): (usize, &gfxasm_flow::Function)| {
            let decoded = checker.decoded(index).map_err(Error::input)?;
            let context = checker.context(index, &decoded);
            Ok(Graph::of(function.name, decoded, context))
        };
        chosen.map(graph).collect()
    }

    /// The listing that graphics drivers hand to applications: the embedded one, or else the same made from the code.
    pub fn listing(&self) -> Result<String> {
        let summary = gfxasm_inspect::Summary::read(self.bytes(), None).map_err(Error::input)?;
        Ok(crate::into_text(gfxasm_inspect::listing(&summary, None).map_err(Error::input)?.into_owned()))
    }
}

/// A part of a file that keeps the file alive.
#[derive(Clone, Debug)]
pub(crate) struct SharedBytes {
    file: Arc<FileBytes>,
    range: Range<usize>,
}

impl SharedBytes {
    pub fn whole(bytes: Vec<u8>) -> SharedBytes {
        SharedBytes { range: 0..bytes.len(), file: Arc::new(bytes.into()) }
    }

    pub fn part(file: Arc<FileBytes>, range: Range<usize>) -> SharedBytes {
        SharedBytes { file, range }
    }

    /// The same bytes as `part`, which is empty or was borrowed from these.
    pub fn sharing(&self, part: &[u8]) -> SharedBytes {
        let start = part.first().and_then(|first| self.file.element_offset(first)).unwrap_or(0);
        SharedBytes { file: self.file.clone(), range: start..start + part.len() }
    }
}

impl AsRef<[u8]> for SharedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.file[self.range.clone()]
    }
}
