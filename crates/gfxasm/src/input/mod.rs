//! The one loader, through which every job reads its input.
//!
//! An [`Input`] is a file's bytes with the [`Loader`]'s choices. Opening one parses nothing. A job then asks for its
//! code objects ([`chosen`]), and a source or bare code becomes one on the way, so no job needs to tell them apart.

pub(crate) mod bytes;
pub(crate) mod chosen;
pub(crate) mod kpack;
pub(crate) mod preprocess;
pub(crate) mod selection;

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use gfxasm_container::Container;
use gfxasm_demangle::KernelPattern;

use self::bytes::FileBytes;
use crate::{Assembler, Assembly, Diagnostic, Error, File, Output, Preprocessing, Result, Target};

/// Opens [`Input`]s, and says how to read them: the flags that all commands share.
///
/// ```no_run
/// let mut loader = gfxasm::Loader::new();
/// loader.target("gfx90a:xnack-".parse()?).kernel("csrsv*").threads(0);
/// loader.open("librocsparse.so")?.info(&Default::default(), &mut std::io::stdout())?;
/// # Ok::<(), gfxasm::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Loader {
    pub(crate) assembler: Assembler,
    preprocessing: Preprocessing,
    definitions: Vec<String>,
    /// More of them, each with its value, after the definitions.
    pub(crate) preprocessor_flags: Vec<(&'static str, String)>,
    pub(crate) kernels: Vec<String>,
    pub(crate) object: Option<usize>,
    raw: Option<RawForm>,
    /// None until the caller asks for threads.
    threads: Option<usize>,
    listener: Option<Listener>,
}

type Listener = Arc<dyn Fn(Event) + Send + Sync>;

/// How bare instruction bytes are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RawForm {
    /// As they are.
    Binary,
    /// As hexadecimal text.
    Hex,
    /// As hexadecimal text if they read as such, and otherwise as they are.
    Either,
}

/// What a job has to say beside its result. See [`Loader::on_event`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Something in a file may be wrong. The text starts with the file's name.
    Warning(&'a str),
    /// Nothing is wrong, but the user may want to know.
    Note(&'a str),
    /// The warnings of a source that assembles. Those of one that does not are in the [`Error`].
    Diagnostics(&'a [Diagnostic]),
    /// What a source's `.print` directives wrote.
    Printed(&'a [u8]),
    /// One more entry of a container is done. A job may go through the entries more than once.
    #[non_exhaustive]
    Progress {
        /// How many are done, and how many there are.
        entries: (usize, usize),
        /// The same in bytes.
        bytes: (u64, u64),
    },
}

/// A source, a code object, a container or bare code, with every job of the command as a method. Clones share its
/// bytes.
///
/// ```
/// let source = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\nf: s_endpgm";
/// let input = gfxasm::Loader::new().read("f.s", source);
/// let mut listing = Vec::new();
/// input.objdump(&Default::default(), &mut listing)?;
/// assert!(String::from_utf8_lossy(&listing).contains("BF810000"));
/// # Ok::<(), gfxasm::Error>(())
/// ```
///
/// An entry of a container that cannot be read does not stop a job. The job does the others, and then ends in an error
/// that [is partial](Error::is_partial).
#[derive(Clone, Debug)]
pub struct Input {
    name: String,
    bytes: Arc<FileBytes>,
    /// If `bytes` are the preprocessor's text: the files that it included.
    pub(crate) headers: Option<Vec<PathBuf>>,
    pub(crate) loader: Loader,
}

impl Loader {
    /// Chooses all code, starts no thread, and reads a source as [`Assembler::new`] does.
    pub fn new() -> Loader {
        Loader::default()
    }

    /// In a container, the device to choose code for. For anything else, the target to read it as.
    pub fn target(&mut self, target: Target) -> &mut Loader {
        self.assembler.target(target);
        self
    }

    /// What sources are read with. Its target, wave size and features hold for all other code too.
    pub fn assembler(&mut self) -> &mut Assembler {
        &mut self.assembler
    }

    /// Has [`Loader::open`] and [`Loader::stdin`] run the C preprocessor on sources: the program `cpp`, or the one that
    /// the variable `GFXASM_CPP` names. It can read any file that the process can, whatever [`Assembler::file_access`]
    /// says.
    pub fn preprocessing(&mut self, which: Preprocessing) -> &mut Loader {
        self.preprocessing = which;
        self
    }

    /// `-D NAME=VALUE`: a macro in a source that is preprocessed, and in any other [`Assembler::parse_definition`].
    pub fn define(&mut self, definition: impl Into<String>) -> &mut Loader {
        self.definitions.push(definition.into());
        self
    }

    /// Chooses the kernels and functions whose names, mangled or demangled, match this glob or an earlier one.
    pub fn kernel(&mut self, glob: impl Into<String>) -> &mut Loader {
        self.kernels.push(glob.into());
        self
    }

    /// Chooses the code object with this [`Entry::number`](crate::Entry::number).
    pub fn object(&mut self, number: usize) -> &mut Loader {
        self.object = Some(number);
        self
    }

    /// Reads every input as bare instruction bytes, which need a [`Loader::target`].
    pub fn raw(&mut self, form: RawForm) -> &mut Loader {
        self.raw = Some(form);
        self
    }

    /// Lets jobs use this many threads, or one for each core if it is 0. No result depends on the number.
    pub fn threads(&mut self, count: usize) -> &mut Loader {
        self.threads = Some(count);
        self
    }

    /// Has warnings, notes and progress reported, on the thread that called the job. Without this they are dropped.
    pub fn on_event(&mut self, listener: impl Fn(Event) + Send + Sync + 'static) -> &mut Loader {
        self.listener = Some(Arc::new(listener));
        self
    }

    /// Maps a file, which must then not be changed in place. Also takes a `file://PATH#offset=N&size=N` URI.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Input> {
        self.opened(path.as_ref().display().to_string(), FileBytes::open(path.as_ref()))?
            .preprocess(Some(path.as_ref()))
    }

    /// Reads standard input to its end.
    pub fn stdin(&self) -> Result<Input> {
        self.opened("<stdin>".into(), FileBytes::from_stdin())?.preprocess(None)
    }

    /// Takes a file that is in memory. `name` is what messages call it.
    pub fn read(&self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Input {
        Input { name: name.into(), bytes: Arc::new(bytes.into().into()), headers: None, loader: self.clone() }
    }

    /// Takes a file that is open already, without a copy.
    pub fn share(&self, name: impl Into<String>, file: &File) -> Input {
        Input { name: name.into(), bytes: file.bytes.clone(), headers: None, loader: self.clone() }
    }

    fn opened(&self, name: String, bytes: io::Result<FileBytes>) -> Result<Input> {
        let bytes = Arc::new(bytes.map_err(|error| Error::io(&name, error))?);
        Ok(Input { name, bytes, headers: None, loader: self.clone() })
    }

    /// None for one on each core.
    pub(crate) fn thread_wish(&self) -> Option<usize> {
        Some(self.threads.unwrap_or(1)).filter(|&count| count != 0)
    }

    /// Counting the cores reads several system files, so ask only where threads can help.
    pub(crate) fn thread_count(&self) -> usize {
        self.thread_wish().unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    }

    pub(crate) fn kernel_pattern(&self) -> Option<KernelPattern> {
        KernelPattern::new(&self.kernels)
    }
}

/// A loader that reads sources with this assembler, whose target, wave size and features hold for all other code too.
impl From<Assembler> for Loader {
    fn from(assembler: Assembler) -> Loader {
        Loader { assembler, ..Loader::default() }
    }
}

impl fmt::Debug for Loader {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Loader").field("assembler", &self.assembler).finish_non_exhaustive()
    }
}

impl Input {
    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file as it is stored, or the preprocessor's text for it.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// That of the file that was opened; None for bytes in memory.
    pub fn metadata(&self) -> Option<&fs::Metadata> {
        self.bytes.metadata.as_ref()
    }

    /// `gfxasm as`: assembles it with the loader's [`Assembler`], under its own name.
    pub fn assemble(&self) -> Result<Assembly> {
        Assembly::of(self.announced(self.assembled(&self.assembler_options()?)))
    }

    pub(crate) fn assembled(&self, options: &gfxasm_asm::Options) -> gfxasm_asm::Assembly {
        // Threads share the faults among them.
        gfxasm_asm::assemble(if options.threads > 1 { self.bytes() } else { self.bytes.all() }, options)
    }

    pub(crate) fn assembler_options(&self) -> Result<gfxasm_asm::Options> {
        let mut assembler = self.loader.assembler.clone();
        let mut symbols = self.loader.definitions.iter().filter(|_| self.headers.is_none());
        let options = symbols
            .try_fold(assembler.name(&self.name), |assembler, text| assembler.parse_definition(text))?
            .options()?;
        let threads = if options.gains_from_threads(self.bytes.len()) { self.loader.thread_count() } else { 1 };
        Ok(gfxasm_asm::Options { threads, ..options })
    }

    /// Reports what an assembly has to say beside its errors.
    pub(crate) fn announced(&self, assembly: gfxasm_asm::Assembly) -> gfxasm_asm::Assembly {
        if !assembly.failed && !assembly.diagnostics.is_empty() {
            self.tell(Event::Diagnostics(&Vec::from_iter(assembly.diagnostics.iter().cloned().map(Diagnostic::of))));
        }
        if !assembly.printed.is_empty() {
            self.tell(Event::Printed(&assembly.printed));
        }
        assembly
    }

    pub(crate) fn is_mapped(&self) -> bool {
        self.bytes.is_mapped()
    }

    pub(crate) fn is_raw(&self) -> bool {
        self.loader.raw.is_some()
    }

    /// Whether it is text, and so goes to the assembler.
    pub(crate) fn is_source(&self) -> bool {
        let is_text = match self.bytes() {
            [0x7f, b'E', b'L', b'F', ..] | [b'!', b'<', ..] => false,
            // UTF-16. The assembler asks for the byte order mark where it is missing.
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [9..=126, 0, 9..=126, 0, ..] | [0, 9..=126, 0, 9..=126, ..] => true,
            // Every binary format has a NUL near its start.
            bytes => !bytes[..bytes.len().min(256)].contains(&0),
        };
        !self.is_raw() && is_text && Container::parse(self.bytes()).is_err()
    }

    /// The instruction bytes, if the loader reads bare code.
    pub(crate) fn raw_code(&self) -> Result<Option<Cow<'_, [u8]>>> {
        /// A few instructions can happen to be printable. More bytes than this are a dump with a mistake in it.
        const PRINTABLE_BY_CHANCE: usize = 64;
        let (Some(form), bytes) = (self.loader.raw, self.bytes()) else { return Ok(None) };
        if self.loader.assembler.target.is_none() {
            return Err(Error::argument("bare code does not name its processor, so it needs a target"));
        }
        let text = (form != RawForm::Binary).then(|| gfxasm_asm::decode_text(bytes));
        let is_plain = |text: &str| text.chars().all(|character| !character.is_control() || character.is_whitespace());
        let text = text.filter(|text| form == RawForm::Hex || str::from_utf8(text).is_ok_and(is_plain));
        Ok(Some(match (form, text.as_deref().map(gfxasm_disasm::parse_hex)) {
            (RawForm::Hex, Some(spelled)) => spelled.map_err(|why| self.fault(why))?.into(),
            (_, Some(Ok(spelled))) if !spelled.is_empty() => spelled.into(),
            (_, Some(Err(why))) if bytes.len() > PRINTABLE_BY_CHANCE => {
                return Err(self.fault(format_args!("{why}; --binary reads the input as bytes")));
            }
            _ => bytes.into(),
        }))
    }

    /// The file that holds its code objects: itself, or the one object that a source or bare code becomes.
    pub(crate) fn binary(&self) -> Result<Cow<'_, [u8]>> {
        if let Some(code) = self.raw_code()? {
            let mut source = String::new();
            code.iter().for_each(|byte| _ = writeln!(source, ".byte {byte}"));
            return Ok(self.loader.assembler.clone().output(Output::Relocatable).assemble(source)?.bytes.into());
        }
        if !self.is_source() || self.bytes.is_empty() {
            return Ok(self.recorded_code()?.unwrap_or(self.bytes()).into());
        }
        // The text may not be meant as a source at all, as where a download has left an error page.
        let verdict = "not an AMD GPU code object, a file that holds some, or a source that assembles";
        Ok(self.assemble().map_err(|error| error.after_source(format!("{}: {verdict}", self.name)))?.bytes.into())
    }

    pub(crate) fn tell(&self, event: Event) {
        self.loader.listener.iter().for_each(|listener| listener(event));
    }

    /// `name` is the input's, or that of one of its entries.
    pub(crate) fn warn(&self, name: &str, warnings: impl IntoIterator<Item = impl fmt::Display>) {
        warnings.into_iter().for_each(|warning| self.tell(Event::Warning(&format!("{name}: {warning}"))));
    }

    pub(crate) fn fault(&self, why: impl fmt::Display) -> Error {
        Error::in_file(&self.name, why)
    }
}
