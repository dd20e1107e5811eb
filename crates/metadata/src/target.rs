//! The target of a code object. The oldest have none in their ELF flags, and name it only in a note.

use gfxasm_codeobj::Elf;
use gfxasm_codeobj::consts::{NT_AMD_HSA_HSAIL, NT_AMD_HSA_ISA_VERSION};
use gfxasm_target::{Error, Header, Processor, Setting, TargetId, Version};

use crate::v2::IsaNote;

/// The bit in the ELF flags by which the HSA finalizer states xnack.
const FINALIZER_XNACK: u32 = 1;

/// What the ELF header names, or else the ISA note. `read_as` stands in for the file's own processor.
pub fn target_of(elf: &Elf, read_as: Option<Processor>) -> Result<TargetId, Error> {
    let header = Header { os_abi: elf.header.os_abi, abi_version: elf.header.abi_version, flags: elf.header.flags };
    match read_as {
        Some(processor) => Ok(header.target_id_as(processor)),
        None => header.target_id().or_else(|error| noted(elf).ok_or(error)),
    }
}

/// The note as ROCm's loader understands it.
fn noted(elf: &Elf) -> Option<TargetId> {
    let [major, minor, stepping] = match IsaNote::read(elf.note("AMD", NT_AMD_HSA_ISA_VERSION)?)?.version {
        // Numbers of Iceland and Polaris that LLVM has since dropped.
        [8, 0, 0] => [8, 0, 2],
        [8, 0, 4] => [8, 0, 3],
        version => version,
    }
    .map(|part| u8::try_from(part).ok());
    let mut target = TargetId::with_v2_version(Version { major: major?, minor: minor?, stepping: stepping? })?;
    if target.processor.has_xnack() && major == Some(8) {
        // On these two the note has one number, which stands for xnack.
        target.xnack = Setting::On;
    }
    if target.processor.has_xnack() && elf.note("AMD", NT_AMD_HSA_HSAIL).is_some() {
        target.xnack = if elf.header.flags & FINALIZER_XNACK == 0 { Setting::Off } else { Setting::On };
    }
    Some(target)
}
