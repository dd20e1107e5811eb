//! `verify`: the proof that code comes back from its source unchanged.

use std::io::Write;

use gfxasm_asm::{Product, Severity};
use gfxasm_codeobj::{Elf, Printable};
use gfxasm_container::{Entry, LoadedEntry, PackageForm};
use gfxasm_disasm::{Options, disassemble};
use gfxasm_target::Processor;

use crate::{Error, ErrorKind, Input, Loader, Result};

/// The source, the object and the file that is made again, for each byte of a code object.
const HEAP_PER_BYTE: usize = 8;

/// The round trip of one code object, or why it failed.
pub(super) type Verdict = std::result::Result<RoundTrips, String>;

/// The options of [`Loader::verify`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VerifyOptions {
    /// Write a line for each code object of a container, too.
    pub verbose: bool,
}

/// How much came back byte for byte.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RoundTrips {
    /// The number of code objects.
    pub objects: u64,
    /// The size of their code.
    pub code_bytes: u64,
    /// How much of it the source spells as instructions, and not as data.
    pub spelled_bytes: u64,
}

impl RoundTrips {
    fn add(&mut self, other: RoundTrips) {
        self.objects += other.objects;
        self.code_bytes += other.code_bytes;
        self.spelled_bytes += other.spelled_bytes;
    }

    fn line(&self, name: &str) -> String {
        // Rounded down, so that 100% means all.
        let share = (u128::from(self.spelled_bytes) * 100_000).checked_div(self.code_bytes.into()).unwrap_or(100_000);
        let objects = if self.objects == 1 {
            "1 code object comes".to_owned()
        } else {
            format!("{} code objects come", self.objects)
        };
        let (bytes, whole, part) = (self.code_bytes, share / 1000, share % 1000);
        format!(
            "{name}: {objects} back exactly; {whole}.{part:03}% of {bytes} bytes of code is spelled as instructions\n"
        )
    }
}

impl Input {
    /// `gfxasm verify`: disassembles each chosen code object, assembles that source, and compares. It is an error if
    /// one comes back different, or if a compressed bundle does not match its hash.
    ///
    /// ```
    /// let code = gfxasm::assemble(".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\ns_endpgm")?;
    /// assert_eq!(gfxasm::Loader::new().read("k.co", code).verify()?.spelled_bytes, 4);
    /// # Ok::<(), gfxasm::Error>(())
    /// ```
    pub fn verify(&self) -> Result<RoundTrips> {
        self.verify_each(None, |_, _| Ok(()))
    }

    /// `each` gets the objects of a container. The `verdict` on a bare code object may be known already.
    fn verify_each(
        &self,
        verdict: Option<Verdict>,
        mut each: impl FnMut(&str, RoundTrips) -> Result<()>,
    ) -> Result<RoundTrips> {
        let chosen = self.chosen()?;
        let (is_bare, threads, mut total) =
            (chosen.container.is_bare(), chosen.threads_in_each(), RoundTrips::default());
        let verdict = verdict.filter(|_| is_bare);
        let work = |object: &LoadedEntry| {
            verdict.clone().unwrap_or_else(|| round_trip(&object.bytes, chosen.read_as(), threads))
        };
        let walked = chosen.for_each(HEAP_PER_BYTE, work, |entry, own| {
            total.add(own);
            if is_bare { Ok(()) } else { each(&chosen.name(entry), own) }
        });
        let mut faults = match walked {
            Err(error) if !error.is_partial() => return Err(error),
            walked => Vec::from_iter(walked.err()),
        };
        // A compressed bundle is held against its hash once, however many of its objects are chosen.
        let mut bundles = chosen.selection.candidates(&chosen.container);
        bundles.dedup_by_key(|entry| entry.package);
        bundles.retain(|entry| matches!(chosen.container.packages[entry.package].form, PackageForm::Compressed(_)));
        let threads = chosen.effort(bundles.len(), 0).threads;
        let check = |entry: &Entry| {
            let start = chosen.container.packages[entry.package].range.start;
            let fault = |error| self.fault(format_args!("at offset {start:#x}, {error}"));
            chosen.container.check_hash(&chosen.bytes, entry.package).map_err(fault)
        };
        gfxasm_parallel::in_order(bundles, threads, check, |checked| {
            faults.extend(checked.err());
            Result::Ok(())
        })?;
        Error::gathered(faults).map(|()| total)
    }
}

impl Loader {
    /// [`Input::verify`] for many inputs, which share this loader's threads. It writes a line for each that passes, and
    /// one for the total. An input that fails, or could not be opened, does not stop the others.
    pub fn verify(
        &self,
        inputs: impl ExactSizeIterator<Item = Result<Input>>,
        options: &VerifyOptions,
        out: &mut dyn Write,
    ) -> Result<RoundTrips> {
        let count = inputs.len();
        let threads = if count > 1 { self.thread_count() } else { 1 };
        // A container shares the threads among its objects when its turn comes. Bare code objects are done ahead.
        let is_done_ahead = |input: &&Input| threads > 1 && !input.is_raw() && Elf::parse(input.bytes()).is_ok();
        let weighed = inputs.map(|input| {
            let size = input.as_ref().ok().filter(is_done_ahead).map(|input| input.bytes().len());
            ((input, size.is_some()), HEAP_PER_BYTE * size.unwrap_or(0))
        });
        let work = |(input, is_ahead): (Result<Input>, bool)| {
            let processor = |input: &Input| input.loader.assembler.target.map(|target| target.0.processor);
            input.map(|input| (is_ahead.then(|| round_trip(input.bytes(), processor(&input), 1)), input))
        };
        let mut say = |name: &str, trips: RoundTrips| -> Result<()> {
            Ok(out.write_all(trips.line(name).as_bytes()).and_then(|()| out.flush())?)
        };
        let (mut total, mut faults) = (RoundTrips::default(), Vec::new());
        gfxasm_parallel::in_order_by_weight(weighed, threads, work, |opened| {
            let Ok((verdict, input)) = opened.map_err(|error| faults.push(error)) else { return Ok(()) };
            match input.verify_each(verdict, |name, own| if options.verbose { say(name, own) } else { Ok(()) }) {
                Ok(own) => say(input.name(), own).map(|()| total.add(own))?,
                Err(error) if matches!(error.kind(), ErrorKind::Input | ErrorKind::Source) => faults.push(error),
                Err(error) => return Err(error),
            }
            Ok(())
        })?;
        match faults.len() {
            _ if count <= 1 => {}
            0 => say("total", total)?,
            failed => faults.push(Error::input(format_args!("{failed} of {count} files failed"))),
        }
        Error::gathered(faults).map(|()| total)
    }
}

/// Says where two files first differ.
fn difference(elf: &Elf, rebuilt: &[u8]) -> String {
    let offset = elf.bytes.iter().zip(rebuilt).take_while(|(old, new)| old == new).count() as u64;
    let holds = |section: &&gfxasm_codeobj::ElfSection| offset.wrapping_sub(section.offset) < section.data.len() as u64;
    let place = elf
        .sections
        .iter()
        .find(holds)
        .map(|section| format!(" ({}+{:#x})", Printable(section.name), offset - section.offset));
    format!(
        "it comes back different from offset {offset:#x}{}, with {} bytes for {}",
        place.unwrap_or_default(),
        rebuilt.len(),
        elf.bytes.len()
    )
}

pub(super) fn round_trip(file: &[u8], processor: Option<Processor>, threads: usize) -> Verdict {
    let elf = Elf::parse(file).map_err(|error| error.to_string())?;
    let mut source = Vec::with_capacity(3 * file.len());
    let report = disassemble(file, &Options { processor, threads, ..Options::default() }, &mut source)
        .map_err(|error| error.to_string())?;
    assembles_to(&source, &elf, threads)?;
    Ok(RoundTrips { objects: 1, code_bytes: report.code_bytes, spelled_bytes: report.spelled_bytes })
}

/// The error says why a source does not give this file.
pub(super) fn assembles_to(source: &[u8], elf: &Elf, threads: usize) -> std::result::Result<(), String> {
    let product = if elf.is_relocatable() { Product::Relocatable } else { Product::Loadable };
    let options = gfxasm_asm::Options { product, threads, file_access: false, ..gfxasm_asm::Options::new("source") };
    let assembly = gfxasm_asm::assemble(source, &options);
    if let Some(error) = assembly.diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error) {
        return Err(format!("its source does not assemble:\n{}", error.to_string().trim_end()));
    }
    if assembly.output == elf.bytes { Ok(()) } else { Err(difference(elf, &assembly.output)) }
}
