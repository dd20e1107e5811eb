//! Source to code: the options of the assembler, checked and put into its own terms.

use std::path::PathBuf;

use gfxasm_analysis::SourceError;
use gfxasm_asm::{Options, Product};
use gfxasm_syntax::Cursor;
use gfxasm_syntax::expr::{NoSymbols, parse_constant};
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
    /// All but `settings`, which are made from the other fields once all of them are known.
    pub(crate) options: Options,
    pub(crate) target: Option<Target>,
    triple: Option<Triple>,
    wave: Option<Wave>,
    pub(crate) features: String,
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
    /// The labels and instructions with their words, if [`Assembler::listing`] asked for them.
    pub listing: Vec<u8>,
}

impl Assembly {
    pub(crate) fn of(assembly: gfxasm_asm::Assembly) -> Result<Assembly> {
        if assembly.failed {
            return Err(Error::in_source(assembly));
        }
        let gfxasm_asm::Assembly { output, diagnostics, printed, listing, .. } = assembly;
        let warnings = diagnostics.into_iter().map(Diagnostic::of).collect();
        Ok(Assembly { bytes: output, warnings, printed: crate::into_text(printed), listing })
    }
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
        Assembler { options, target: None, triple: None, wave: None, features: String::new(), version: None }
    }

    /// The target, for a source without `.amdgcn_target`. One that has it must agree.
    pub fn target(&mut self, target: Target) -> &mut Assembler {
        self.target = Some(target);
        self
    }

    /// The same from text, as `--mcpu` takes it. A triple in front of the target ID counts as [`Assembler::triple`].
    pub fn parse_target(&mut self, text: &str) -> Result<&mut Assembler> {
        self.triple = Triple::split_target(text).ok().map(|(triple, _)| triple).or(self.triple.take());
        Ok(self.target(text.parse()?))
    }

    /// The triple, where the source does not state it. The default is `amdgcn-amd-amdhsa`.
    pub fn triple(&mut self, triple: &str) -> Result<&mut Assembler> {
        self.triple = Some(Triple::parse(triple).map_err(Error::argument)?);
        Ok(self)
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

    /// The same from text, as `-D` takes it: `NAME=EXPRESSION`, or `NAME` for 1.
    pub fn parse_definition(&mut self, text: &str) -> Result<&mut Assembler> {
        let (name, value) = text.split_once('=').unwrap_or((text, "1"));
        let mut cursor = Cursor::new(value.trim().as_bytes());
        match parse_constant(&mut cursor, &mut NoSymbols) {
            Ok(value) if cursor.at_end() && !name.is_empty() => Ok(self.define(name, value)),
            _ => Err(Error::argument(format_args!("`{text}` is not a name, `=` and a number"))),
        }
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

    /// The directory that debug information gives as the base of relative paths.
    pub fn debug_directory(&mut self, directory: impl Into<String>) -> &mut Assembler {
        self.options.debug.compilation_directory = directory.into();
        self
    }

    /// Turns a branch that is out of range into a jump through two free SGPRs: this even one and the next.
    pub fn relax_branches(&mut self, first_sgpr: u16) -> Result<&mut Assembler> {
        if first_sgpr % 2 == 1 || first_sgpr > 104 {
            return Err(Error::argument(
                "a long branch needs two SGPRs that start at an even number, such as s[20:21]",
            ));
        }
        self.options.relax_branches = Some(first_sgpr);
        Ok(self)
    }

    /// Raises or lowers one of the limits on a source, as `--limit` takes it: `expansions=100M`. The error for
    /// exceeding a limit names it.
    pub fn limit(&mut self, setting: &str) -> Result<&mut Assembler> {
        self.options.limits.apply(setting).map_err(Error::argument)?;
        Ok(self)
    }

    /// Whether to read macros as LLVM 15 does: after `.altmacro`, parameters still need their backslash.
    pub fn llvm15_macros(&mut self, wanted: bool) -> &mut Assembler {
        self.options.llvm15_macros = wanted;
        self
    }

    /// Whether a warning stops the assembly.
    pub fn fatal_warnings(&mut self, wanted: bool) -> &mut Assembler {
        self.options.warnings_are_errors = wanted;
        self
    }

    /// Whether to make [`Assembly::listing`].
    pub fn listing(&mut self, wanted: bool) -> &mut Assembler {
        self.options.listing = wanted;
        self
    }

    /// Whether to put the listing in the section `.AMDGPU.disasm`.
    pub fn embed_listing(&mut self, wanted: bool) -> &mut Assembler {
        self.options.embed_listing = wanted;
        self
    }

    /// Assembles one source. The error has all of its errors and warnings.
    pub fn assemble(&self, source: impl AsRef<[u8]>) -> Result<Assembly> {
        Assembly::of(gfxasm_asm::assemble(source.as_ref(), &self.options()?))
    }

    /// What `gfxasm check` finds in a source. It is an error if the source does not assemble.
    pub fn check(&self, source: impl AsRef<[u8]>) -> Result<Vec<Finding>> {
        match gfxasm_analysis::check_source(source.as_ref(), &self.options()?, &Default::default()) {
            Ok((report, _)) => Ok(Finding::all_in(&report)),
            Err(SourceError::Assembly(assembly) | SourceError::Instructions(assembly, _)) => {
                Err(Error::in_source(*assembly))
            }
            Err(SourceError::Object(why)) => Err(Error::input(why)),
        }
    }

    /// The features with the wave size, as `-mattr` spells them.
    pub(crate) fn attributes(&self) -> String {
        let sign = |wave| if self.wave == Some(wave) { '+' } else { '-' };
        match self.wave {
            Some(_) => {
                format!("{},{}wavefrontsize32,{}wavefrontsize64", self.features, sign(Wave::Wave32), sign(Wave::Wave64))
            }
            None => self.features.clone(),
        }
    }

    /// `settings` with the features and the wave size that were given here.
    pub(crate) fn with_features(&self, mut settings: Settings) -> Result<Settings> {
        if let Some(error) = settings.apply_attributes(&self.features).first() {
            return Err(Error::argument(format_args!("--mattr: {error}")));
        }
        if let Some(wave) = self.wave {
            settings.set_wave(wave.on(settings.has_processor.then(|| settings.processor()))?);
        }
        Ok(settings)
    }

    pub(crate) fn options(&self) -> Result<Options> {
        let triple = self.triple.clone().unwrap_or(Triple::of(Os::Hsa));
        let mut settings = self.with_features(Settings::new(triple, self.target.map(|target| target.0)))?;
        if let Some(version) = self.version {
            let (first, last) = Abi::VERSIONS.into_inner();
            if !Abi::VERSIONS.contains(&version) {
                let known = format_args!("the code object versions are {first} to {last}");
                return Err(Error::argument(format_args!("there is no code object version {version}: {known}")));
            }
            settings.code_object_version = version;
        }
        let (states_triple, states_version) = (self.triple.is_some(), self.version.is_some());
        Ok(Options { settings, states_triple, states_version, ..self.options.clone() })
    }
}
