//! What only the command needs: the palette, the editor's questions, and the stand-ins for LLVM's tools. **Any release
//! may change or remove it.**
//!
//! Those tools have options that are LLVM's to define, so they are passed on in the terms of the crates beneath.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

pub use gfxasm_asm::{DebugOptions, Product};
use gfxasm_asm::{Disk, FileProvider};
pub use gfxasm_link::limits::ALIGNMENT as LARGEST_PAGE;
pub use gfxasm_link::{BuildId, Options as LldOptions, Relro, Symbolic};
pub use gfxasm_objdump::Options as LlvmObjdumpOptions;
pub use gfxasm_render::Ink;
use gfxasm_target::{Os, Processor, Settings, TargetId, Triple};

pub use crate::jobs::bundle::{OpenBundle, bundle};
pub use crate::jobs::link::{BUILD_ID_SIZE, link_files};
pub use crate::jobs::objdump::objdump;
pub use crate::jobs::offloading::offloading;
use crate::{Assembler, Assembly, Error, Input, Loader, Output, Result, Target};

/// A device that lives longer than one launch, in the emulator's own terms.
pub mod device {
    pub use gfxasm_emulator::{Buffer, Kernel as LoadedKernel, Launch as Dispatch, Memory, Permission, limits};
    pub use gfxasm_target::Processor;

    pub use crate::running::program::Program;
    pub use crate::running::services::Services;

    /// Whether a run has stopped at an access to memory that it may not make.
    pub fn is_illegal_access(run: &crate::Run) -> bool {
        run.is_illegal_access
    }

    /// A target's processor, with all that is known of it.
    pub fn processor_of(target: crate::Target) -> Processor {
        target.0.processor
    }
}

/// What `gfxasm exec` and the HIP library share.
pub mod hip {
    pub use crate::hip::*;
}

/// What `gfxasm lsp` asks about sources that are being edited.
pub mod editor {
    pub use crate::editor::api::*;
}

/// An assembler that reads files, takes LLVM's dialect and nothing more, and writes a relocatable object.
pub fn llvm_assembler() -> Assembler {
    let mut assembler = Assembler::new();
    assembler.file_access(true).output(Output::Relocatable).options.dialect = gfxasm_asm::Dialect::Llvm;
    assembler
}

/// How an assembler describes its source.
pub fn debug_options(assembler: &mut Assembler) -> &mut DebugOptions {
    &mut assembler.options.debug
}

/// Where llvm-mc's text has its comments.
pub fn set_comment_column(assembler: &mut Assembler, column: u16) {
    assembler.options.comment_column = column;
}

/// Has an assembler add an empty `.note.GNU-stack`.
pub fn mark_stack_not_executable(assembler: &mut Assembler) {
    assembler.options.no_executable_stack = true;
}

/// Passes one more flag, such as `-U` or `-include`, to the C preprocessor.
pub fn preprocessor_flag(loader: &mut Loader, flag: &'static str, value: &str) {
    loader.preprocessor_flags.push((flag, value.into()));
}

/// The files that the preprocessor included in an input.
pub fn headers(input: &Input) -> Vec<PathBuf> {
    input.headers.clone().unwrap_or_default()
}

/// Whether an input's bytes are still those of its file, and no copy.
pub fn is_mapped(input: &Input) -> bool {
    input.is_mapped()
}

/// Assembles an input, and gives the files that `.include` and `.incbin` read.
pub fn assemble_with_includes(input: &Input) -> Result<(Assembly, Vec<PathBuf>)> {
    #[derive(Debug, Default)]
    struct WatchedDisk(Mutex<Vec<PathBuf>>);

    impl FileProvider for WatchedDisk {
        fn identify(&self, path: &Path) -> Option<PathBuf> {
            Disk.identify(path)
        }

        fn open(&self, path: &Path, skip: u64) -> io::Result<(u64, Box<dyn Read + '_>)> {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).push(path.into());
            Disk.open(path, skip)
        }
    }

    let (mut input, disk) = (input.clone(), Arc::new(WatchedDisk::default()));
    input.loader.assembler.options.files = disk.clone();
    Ok((input.assemble()?, std::mem::take(&mut disk.0.lock().unwrap_or_else(PoisonError::into_inner))))
}

/// A processor by its name alone, as llvm-mc's `-mcpu` takes it.
pub fn processor(name: &str) -> Result<Target> {
    let unknown = || Error::argument(gfxasm_target::Error::UnknownProcessor(name.into()));
    Processor::named(name).map(|processor| Target(TargetId::new(processor))).ok_or_else(unknown)
}

/// Takes out the features that do not apply to an assembler's target, as llvm-mc does, and says why for each.
pub fn drop_unknown_features(assembler: &mut Assembler) -> Vec<String> {
    let mut settings = Settings::new(Triple::of(Os::Hsa), assembler.target.map(|target| target.0));
    let (mut reasons, mut kept) = (Vec::new(), Vec::new());
    for feature in assembler.features.split(',') {
        match settings.apply_attributes(feature).first() {
            Some(error) => reasons.push(error.to_string()),
            None => kept.push(feature),
        }
    }
    assembler.features = kept.join(",");
    reasons
}

/// llvm-mc's output, which after an error still has the lines that were right, and its verdict. With `disassembles` the
/// input is bytes written as numbers, or as pairs of hexadecimal digits if that is `Some(true)`.
pub fn mc(input: &Input, product: Product, disassembles: Option<bool>) -> Result<(Vec<u8>, Result<()>)> {
    let options = gfxasm_asm::Options { product, ..input.assembler_options()? };
    let mut assembly = input.announced(match disassembles {
        Some(is_packed) => gfxasm_asm::disassemble(input.bytes(), &options, is_packed),
        None => input.assembled(&options),
    });
    Ok((std::mem::take(&mut assembly.output), if assembly.failed { Err(Error::in_source(assembly)) } else { Ok(()) }))
}
