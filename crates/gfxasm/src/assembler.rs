//! Source to code.

use std::path::PathBuf;

use gfxasm_analysis::SourceError;
use gfxasm_asm::{Options, Product};
use gfxasm_target::{Abi, Os, Settings, Triple};

use crate::{Diagnostic, Error, Finding, Result, Target, Wave};

/// The options of `gfxasm as`. One value can assemble any number of sources, on any number of threads.
///
/// ```
/// use gfxasm::{Assembler, Output};
///
/// let mut assembler = Assembler::new();
/// assembler.target("gfx942".parse()?).output(Output::Raw).define("DELAY", 3).name("pad.s");
/// assert_eq!(assembler.assemble("s_nop DELAY")?.bytes, [0x03, 0x00, 0x80, 0xbf]);
///
/// let error = assembler.assemble("s_nop 0\n  v_mov_b23 v0, 0").unwrap_err();
/// let location = error.location().unwrap();
/// assert_eq!((location.file.as_str(), location.line, location.column), ("pad.s", 2, 3));
/// # Ok::<(), gfxasm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Assembler {
    options: Options,
    target: Option<Target>,
    wave: Option<Wave>,
    features: String,
    version: Option<u8>,
}

/// What to make of the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Output {
    /// A code object that a runtime can load.
    #[default]
    Loadable,
    /// An object for [`link`](crate::link).
    Relocatable,
    /// The instruction bytes alone.
    Raw,
}

/// What an assembly without errors gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Assembly {
    /// The [`Output`].
    pub bytes: Vec<u8>,
    /// In the order in which they were found.
    pub warnings: Vec<Diagnostic>,
    /// What `.print` directives wrote.
    pub printed: String,
}

impl Default for Assembler {
    fn default() -> Assembler {
        Assembler::new()
    }
}

impl Assembler {
    /// A loadable code object, the target that the source states, and no file access.
    pub fn new() -> Assembler {
        let options = Options { file_access: false, ..Options::new("<source>") };
        Assembler { options, target: None, wave: None, features: String::new(), version: None }
    }

    /// The target, for a source without `.amdgcn_target`. One that has it must agree.
    pub fn target(&mut self, target: Target) -> &mut Assembler {
        self.target = Some(target);
        self
    }

    /// The wave size, where the source does not state it.
    pub fn wave(&mut self, wave: Wave) -> &mut Assembler {
        self.wave = Some(wave);
        self
    }

    /// Adds features as `-mattr` spells them, such as `+cumode,-xnack`.
    pub fn features(&mut self, list: &str) -> &mut Assembler {
        self.features += &format!(",{list}");
        self
    }

    /// The code object version, from 2 on, where the source does not state it.
    pub fn code_object_version(&mut self, version: u8) -> &mut Assembler {
        self.version = Some(version);
        self
    }

    /// What to make.
    pub fn output(&mut self, output: Output) -> &mut Assembler {
        self.options.product = match output {
            Output::Loadable => Product::Loadable,
            Output::Relocatable => Product::Relocatable,
            Output::Raw => Product::Raw,
        };
        self
    }

    /// What messages and debug information call the source.
    pub fn name(&mut self, name: impl Into<String>) -> &mut Assembler {
        self.options.name = name.into();
        self
    }

    /// Defines a symbol before the first line.
    pub fn define(&mut self, name: impl Into<String>, value: i64) -> &mut Assembler {
        self.options.definitions.push((name.into(), value));
        self
    }

    /// Whether `.include` and `.incbin` may read files: any that the process can, not only those in the directories.
    /// It is off unless this call says otherwise, so a source from a stranger cannot copy files into its output.
    ///
    /// ```
    /// let mut assembler = gfxasm::Assembler::new();
    /// assembler.target("gfx942".parse()?).include_directory(".").output(gfxasm::Output::Raw);
    /// for source in [r#".incbin "Cargo.toml""#, r#".include "Cargo.toml""#] {
    ///     assert!(assembler.assemble(source).unwrap_err().to_string().contains("file access"));
    /// }
    /// let assembly = assembler.file_access(true).assemble(r#".incbin "Cargo.toml""#)?;
    /// assert_eq!(assembly.bytes, std::fs::read("Cargo.toml").unwrap());
    /// # Ok::<(), gfxasm::Error>(())
    /// ```
    pub fn file_access(&mut self, allowed: bool) -> &mut Assembler {
        self.options.file_access = allowed;
        self
    }

    /// Adds a directory to search after the working directory. It matters only with [`Assembler::file_access`].
    pub fn include_directory(&mut self, directory: impl Into<PathBuf>) -> &mut Assembler {
        self.options.include_directories.push(directory.into());
        self
    }

    /// Whether to write line tables for the source itself.
    pub fn debug_info(&mut self, wanted: bool) -> &mut Assembler {
        self.options.debug.generate = wanted;
        self
    }

    /// Whether to put the listing in the section `.AMDGPU.disasm`.
    pub fn embed_listing(&mut self, wanted: bool) -> &mut Assembler {
        self.options.embed_listing = wanted;
        self
    }

    /// Assembles one source. The error has all of its errors and warnings.
    pub fn assemble(&self, source: impl AsRef<[u8]>) -> Result<Assembly> {
        let assembly = gfxasm_asm::assemble(source.as_ref(), &self.options()?);
        if assembly.failed {
            return Err(refusal(assembly));
        }
        let warnings = assembly.diagnostics.into_iter().map(Diagnostic::of).collect();
        Ok(Assembly { bytes: assembly.output, warnings, printed: crate::text(&assembly.printed) })
    }

    /// What `gfxasm check` finds in a source. It is an error if the source does not assemble.
    pub fn check(&self, source: impl AsRef<[u8]>) -> Result<Vec<Finding>> {
        match gfxasm_analysis::check_source(source.as_ref(), &self.options()?, &Default::default()) {
            Ok((report, _)) => Ok(Finding::all_in(report)),
            Err(SourceError::Assembly(assembly)) => Err(refusal(*assembly)),
            Err(SourceError::Object(why)) => Err(Error::input(why)),
        }
    }

    fn options(&self) -> Result<Options> {
        let mut settings = Settings::new(Triple::of(Os::Hsa), self.target.map(|target| target.0));
        if let Some(error) = settings.apply_attributes(&self.features).first() {
            return Err(Error::argument(error));
        }
        if let Some(wave) = self.wave {
            settings.set_wave(wave.on(self.target.map(|target| target.0.processor))?);
        }
        if let Some(version) = self.version {
            if !Abi::VERSIONS.contains(&version) {
                return Err(Error::argument(format_args!("there is no code object version {version}")));
            }
            settings.code_object_version = version;
        }
        Ok(Options { settings, states_version: self.version.is_some(), ..self.options.clone() })
    }
}

fn refusal(assembly: gfxasm_asm::Assembly) -> Error {
    Error::in_source(assembly.diagnostics.into_iter().map(Diagnostic::of).collect())
}
