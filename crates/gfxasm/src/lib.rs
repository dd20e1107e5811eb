//! Assembler, disassembler, linker, checker and emulator for AMD GPU code (amdgcn, gfx6 to gfx12.5), with no LLVM.
//!
//! Text to a loadable code object, in memory, and back:
//!
//! ```
//! let source = r#"
//!     .amdgcn_target "amdgcn-amd-amdhsa--gfx1100"
//!     .globl nothing
//!     .p2align 8
//!     .type nothing, @function
//! nothing:
//!     s_endpgm
//!     .rodata
//!     .p2align 6
//!     .amdhsa_kernel nothing
//!       .amdhsa_next_free_vgpr 1
//!       .amdhsa_next_free_sgpr 0
//!     .end_amdhsa_kernel
//! "#;
//! let bytes = gfxasm::assemble(source)?;
//! assert_eq!(gfxasm::assemble(gfxasm::disassemble(&bytes)?)?, bytes);
//!
//! let kernels = gfxasm::CodeObject::new(bytes)?.kernels()?;
//! assert_eq!(kernels[0].name, "nothing");
//! assert_eq!(kernels[0].instructions().next().unwrap().to_string(), "s_endpgm");
//! # Ok::<(), gfxasm::Error>(())
//! ```
//!
//! | to | use |
//! | --- | --- |
//! | do any job of the command, on a source, a code object or a container | [`Loader`], [`Input`] |
//! | assemble with options | [`Assembler`] |
//! | link relocatable objects | [`link`] |
//! | open a library, a bundle or an archive | [`File`] |
//! | read kernels, metadata, source or a listing | [`CodeObject`] |
//! | find missing waits and hazards | [`Assembler::check`], [`CodeObject::check`] |
//! | run a kernel on the CPU | [`Launch`], [`Input::run`] |
//! | follow blocks, loops, waits, and live and free registers | [`Graph`] |
//! | decode bare instruction bytes | [`Decoder`] |
//! | look up an instruction, a rule or a directive | [`explain`] |
//! | ask whether code runs on a device | [`Target`] |
//!
//! Every type is `Send` and `Sync`, nothing is global, and no call starts a thread unless [`Loader::threads`] allows
//! it. Bad input gives an [`Error`].

#![warn(missing_docs)]

mod assembler;
mod editor;
mod error;
mod explain;
mod file;
mod finding;
mod graph;
mod hip;
mod input;
mod instruction;
mod jobs;
mod kernel;
mod limits;
mod liveness;
mod metadata;
mod object;
mod operand;
mod running;
mod target;
pub mod unstable;
mod waits;

pub use assembler::{Assembler, Assembly, Output};
pub use error::{Diagnostic, Error, ErrorKind, Location, Result, Severity};
pub use explain::{ExplainOptions, Explanation, ExplanationKind, ExplanationSection, directives, explain, summary_of};
pub use file::{Entry, File, Objects};
pub use finding::{Finding, Site};
pub use gfxasm_analysis::bounds::{Chain, LoopBounds, UnitCycles, WaitDistance};
pub use gfxasm_observers::{Counts, ElementType};
pub use graph::{Block, Graph, Loop};
pub use input::preprocess::Preprocessing;
pub use input::{Event, Input, Loader, RawForm};
pub use instruction::{Decoder, Instruction, Instructions};
pub use jobs::check::{Baseline, CheckOptions, Findings, Fixed};
pub use jobs::diff::DiffOptions;
pub use jobs::dis::DisassembleOptions;
pub use jobs::estimate::EstimateOptions;
pub use jobs::findings_writer::{FindingsFormat, FindingsWriter};
pub use jobs::info::InfoOptions;
pub use jobs::link::LinkOptions;
pub use jobs::objdump::ObjdumpOptions;
pub use jobs::replace::ReplaceOptions;
pub use jobs::report::{Measurements, ReportOptions};
pub use jobs::verify::{RoundTrips, VerifyOptions};
pub use kernel::{Argument, Kernel};
pub use liveness::{Liveness, LoopRegisters, RegisterCounts};
pub use metadata::Metadata;
pub use object::CodeObject;
pub use operand::{Operand, OperandValue, RegisterFile, Registers};
pub use running::buffer::Buffer;
pub use running::compare::Difference;
pub use running::launch::Launch;
pub use running::options::RunOptions;
pub use running::outcome::Run;
pub use running::profile::Profile;
pub use target::{Target, Wave};
pub use waits::{Awaited, Wait, Waits};

/// A loadable code object for a source that states its own target. [`Assembler`] has the options.
pub fn assemble(source: impl AsRef<[u8]>) -> Result<Vec<u8>> {
    Ok(Assembler::new().assemble(source)?.bytes)
}

/// Source that assembles back to exactly this code object.
pub fn disassemble(object: &[u8]) -> Result<String> {
    CodeObject::new(object)?.disassemble()
}

/// A loadable code object from relocatable ones, as `ld.lld -shared` makes it. Errors call them `object 0` and so on.
///
/// ```
/// let mut assembler = gfxasm::Assembler::new();
/// assembler.target("gfx942".parse()?).output(gfxasm::Output::Relocatable);
/// let first = assembler.assemble(".globl f\n.hidden f\nf: s_endpgm")?.bytes;
/// let second = assembler.assemble("s_add_u32 s0, s0, f@rel32@lo+4")?.bytes;
/// assert!(gfxasm::link(&[&first, &second]).is_ok());
/// assert!(gfxasm::link(&[&first, &first]).unwrap_err().to_string().contains("duplicate symbol"));
/// # Ok::<(), gfxasm::Error>(())
/// ```
pub fn link(objects: &[impl AsRef<[u8]>]) -> Result<Vec<u8>> {
    let names: Vec<String> = (0..objects.len()).map(|index| format!("object {index}")).collect();
    let files = names.iter().zip(objects).map(|(name, bytes)| (&name[..], bytes.as_ref(), false));
    jobs::link::link_files(files, &Default::default())
}

/// A name from a file, which may be any bytes.
fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The same for much text, without a copy.
fn into_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| text(error.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_can_be_shared_between_threads() {
        fn is_shared<T: Send + Sync>() {}
        is_shared::<(Assembler, File, Objects, CodeObject, Kernel, Decoder, Instructions<Vec<u8>>, Error)>();
        is_shared::<(Launch, Buffer, RunOptions, Run, unstable::device::Program)>();
        is_shared::<(Loader, Input, Findings, Fixed, Event, Graph, Liveness)>();
    }
}
