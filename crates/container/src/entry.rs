//! What a file holds.

use std::borrow::Cow;
use std::ops::Range;

use gfxasm_codeobj::consts::{EM_AMDGPU, STT_AMDGPU_HSA_KERNEL, STT_FUNC};
use gfxasm_codeobj::{Elf, Place, Printable};
use gfxasm_target::{Header, TargetId};

use crate::fields::{u16_at, u32_at};
use crate::{Compression, Error, KpackReference, KpackSlot, OffloadImage};

/// The table of contents of any input, a lone code object included.
#[derive(Clone, Debug)]
pub struct Container {
    pub packages: Vec<Package>,
    pub entries: Vec<Entry>,
    /// For a host file whose code is kept in kpack archives. It has no entries until [`Container::follow`] adds them.
    pub reference: Option<KpackReference>,
}

/// One run of bytes in the file that holds entries.
#[derive(Clone, Debug)]
pub struct Package {
    pub form: PackageForm,
    /// Where it lies in the file.
    pub range: Range<usize>,
    /// The archive member that holds it, or the binary that a kpack entry belongs to: its name and its place in the file.
    pub member: Option<(Vec<u8>, Range<usize>)>,
    /// The section that holds it: its number in the host file and its place in the whole file.
    pub section: Option<(u32, Range<usize>)>,
}

#[derive(Clone, Debug)]
pub enum PackageForm {
    /// One entry with nothing around it.
    Bare,
    Bundle,
    Compressed(Compression),
    OffloadBinary(OffloadImage),
    /// The one entry of a program that AMD's older OpenCL driver has saved.
    OpenclProgram,
    /// One entry of a kpack archive.
    Kpack(KpackSlot),
    Unreadable,
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// Its index in [`Container::entries`], which `--object` takes.
    pub number: usize,
    /// An index into [`Container::packages`].
    pub package: usize,
    /// What its package calls it, such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`. Any bytes; may be empty.
    pub id: Vec<u8>,
    /// From the ID, which is what a runtime goes by, or else from the ELF header.
    pub target: Option<TargetId>,
    /// From the start of the package, after expansion if that is compressed.
    pub offset: u64,
    pub size: u64,
    pub damage: Option<Error>,
}

/// An entry with its contents.
#[derive(Clone, Debug)]
pub struct LoadedEntry<'a> {
    pub entry: &'a Entry,
    pub kind: Content,
    pub bytes: Cow<'a, [u8]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// An ELF file for an AMD GPU.
    Code,
    Host,
    Bitcode,
    SpirV,
    Other,
    Unreadable(Error),
}

impl Container {
    /// Whether the file is one code object and nothing else.
    pub fn is_bare(&self) -> bool {
        matches!(&self.packages[..], [Package { form: PackageForm::Bare, member: None, section: None, .. }])
    }

    /// Whether the file is one code object, or of a kind that never holds another.
    pub fn is_one_object(&self) -> bool {
        self.is_bare() || matches!(&self.packages[..], [Package { form: PackageForm::OpenclProgram, member: None, .. }])
    }

    /// Where an entry lies in the file, unless it is compressed, unreadable or in another file.
    pub fn range_of(&self, entry: &Entry) -> Option<Range<usize>> {
        let package = &self.packages[entry.package];
        let is_in_place = match &package.form {
            PackageForm::Kpack(slot) => !slot.is_compressed && slot.outside.is_none(),
            form => !matches!(form, PackageForm::Compressed(_)),
        };
        if entry.damage.is_some() || !is_in_place {
            return None;
        }
        let start = package.range.start + entry.offset as usize;
        Some(start..start + entry.size as usize)
    }

    /// Holds a package against the hash that it carries, if it carries one. That takes expanding all of it.
    pub fn check_hash(&self, file: &[u8], package: usize) -> crate::Result<()> {
        match &self.packages[package] {
            Package { form: PackageForm::Compressed(form), range, .. } => form.check_hash(&file[range.clone()]),
            _ => Ok(()),
        }
    }

    /// What messages call an entry of the file `file`: `libfoo.a(bar.o) #3 (gfx90a:xnack-)`.
    pub fn name_of(&self, entry: &Entry, file: &str) -> String {
        if self.is_bare() {
            return file.to_owned();
        }
        let member = self.packages[entry.package].member.as_ref();
        let member = member.map_or(String::new(), |(name, _)| format!("({})", Printable(name)));
        match entry.label().as_str() {
            "" => format!("{file}{member} #{}", entry.number),
            label => format!("{file}{member} #{} ({label})", entry.number),
        }
    }
}

impl PackageForm {
    pub fn name(&self) -> &'static str {
        match self {
            PackageForm::Bare => "bare",
            PackageForm::Bundle => "bundle",
            PackageForm::Compressed(_) => "compressed bundle",
            PackageForm::OffloadBinary(_) => "offload binary",
            PackageForm::OpenclProgram => "OpenCL program",
            PackageForm::Kpack(_) => "kpack",
            PackageForm::Unreadable => "unreadable",
        }
    }
}

impl Entry {
    /// The target ID, or the entry's own ID in printable form where it names no known target.
    pub fn label(&self) -> String {
        self.target.map_or_else(|| Printable(&self.id).to_string(), |target| target.to_string())
    }
}

impl Content {
    pub(crate) fn of(entry: &Entry, bytes: &[u8]) -> Content {
        match bytes {
            _ if is_code_object(bytes) => Content::Code,
            _ if entry.id.starts_with(b"host-") => Content::Host,
            [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => Content::Bitcode,
            [3, 2, 0x23, 7, ..] | [7, 0x23, 2, 3, ..] => Content::SpirV,
            _ => Content::Other,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Content::Code => "code",
            Content::Host => "host",
            Content::Bitcode => "bitcode",
            Content::SpirV => "spir-v",
            Content::Other => "other",
            Content::Unreadable(_) => "unreadable",
        }
    }
}

/// The names of the kernels and other functions that a code object defines.
pub fn function_names(code: &[u8]) -> crate::Result<impl Iterator<Item = &[u8]>> {
    let symbols = Elf::parse(code)?.symbols()?.into_iter();
    let defined = symbols.filter(|symbol| matches!(symbol.place, Place::Section(_)));
    // A hand-written kernel may have no type, but it has a descriptor.
    Ok(defined.filter_map(|symbol| match symbol.kind {
        STT_FUNC | STT_AMDGPU_HSA_KERNEL => Some(symbol.name),
        _ => symbol.name.strip_suffix(b".kd"),
    }))
}

pub(crate) fn is_code_object(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7fELF") && u16_at(bytes, 18) == Some(EM_AMDGPU)
}

/// The target that a code object names, in its ELF header or else in a note.
pub fn target_of_code(bytes: &[u8]) -> Option<TargetId> {
    let flags = u32_at(bytes, 48).filter(|_| is_code_object(bytes))?;
    let stated = Header { os_abi: bytes[7], abi_version: bytes[8], flags }.target_id().ok();
    stated.or_else(|| gfxasm_metadata::target_of(&Elf::parse(bytes).ok()?, None).ok())
}

/// IDs have had triples of three and of four parts, which start with `amdgcn` or, from LLVM 24 on, with `amdgpu` and
/// perhaps a version. So the processor is found by its name.
pub(crate) fn target_of_id(id: &[u8]) -> Option<TargetId> {
    let id = str::from_utf8(id).ok().filter(|id| id.contains("-amdgcn-") || id.contains("-amdgpu"))?;
    id[id.find("-gfx")? + 1..].parse().ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn ids_of_every_age_name_their_target() {
        let target = |id: &str| super::target_of_id(id.as_bytes()).map(|target| target.to_string());
        assert_eq!(target("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-").unwrap(), "gfx90a:xnack-");
        assert_eq!(target("hip-amdgcn-amd-amdhsa-gfx906").unwrap(), "gfx906");
        assert_eq!(target("openmp-amdgcn-amd-amdhsa-unknown-gfx10-3-generic").unwrap(), "gfx10-3-generic");
        assert_eq!(target("hip-amdgpu-amd-amdhsa--gfx1100").unwrap(), "gfx1100");
        assert_eq!(target("hip-amdgpu9.42-amd-amdhsa-unknown-gfx942:xnack+").unwrap(), "gfx942:xnack+");
        assert_eq!(target("hip-spirv64-amd-amdhsa--amdgcnspirv"), None);
    }
}
