//! `report`: a page to explore kernels, or their graphs for Graphviz.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gfxasm_codeobj::Printable;
use gfxasm_container::LoadedEntry;
use gfxasm_report::limits::CODE_SIZE;
use gfxasm_report::{Fit, ReportedObject, SourceFiles, code_size, write_end, write_start};

use crate::input::bytes::FileBytes;
use crate::input::chosen::Chosen;
use crate::{Error, Event, Input, Result};

/// The heap that a code object's analysis and its part of the page take, for each byte of the object.
const HEAP_PER_BYTE: usize = 16;

/// The options of [`Input::report`]. The paths of source files come from the code object, and a page is made to be
/// passed on, so by default it has their names and line numbers but none of their text.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReportOptions {
    /// Write the control-flow graphs for Graphviz, and no page.
    pub dot: bool,
    /// Source files under these directories may be read, if they lie where the code object says.
    pub readable_directories: Vec<PathBuf>,
    /// The same, and a source file that has moved is looked for here.
    pub source_directories: Vec<PathBuf>,
    /// What runs of the kernels have measured, to show beside the code. It is an error if one is for other code.
    pub measurements: Vec<Measurements>,
}

/// What a run has measured for each instruction: the JSON of `gfxasm run --profile`, or the table that AMD's profiler
/// makes of a thread trace. Clones share it.
#[derive(Clone, Debug)]
pub struct Measurements(Arc<gfxasm_report::Measurements>);

impl Measurements {
    /// Reads a file of either kind.
    pub fn open(path: impl AsRef<Path>) -> Result<Measurements> {
        let name = path.as_ref().display();
        let bytes = FileBytes::open_path(path.as_ref()).map_err(|error| Error::io(&name, error))?;
        Measurements::read(name.to_string(), &bytes)
    }

    /// The same for a file's contents. Messages call it `name`.
    pub fn read(name: impl Into<String>, bytes: &[u8]) -> Result<Measurements> {
        let name = name.into();
        let read = gfxasm_report::Measurements::read(name.clone(), bytes);
        Ok(Measurements(Arc::new(read.map_err(|why| Error::in_file(name, why))?)))
    }
}

impl ReportOptions {
    pub(super) fn source_files(&self) -> Result<SourceFiles> {
        let mut files = SourceFiles::default();
        self.readable_directories.iter().for_each(|directory| drop(files.allow(directory)));
        for directory in &self.source_directories {
            let refusal = |error| Error::argument(format_args!("--source-dir {}: {error}", directory.display()));
            files.search(directory).map_err(refusal)?;
        }
        Ok(files)
    }
}

impl Input {
    /// `gfxasm report`: writes one HTML file that shows the chosen kernels.
    ///
    /// ```
    /// let input = gfxasm::Loader::new().target("gfx942".parse()?).read("f.s", ".type f,@function\nf: s_endpgm");
    /// let (mut options, mut graph) = (gfxasm::ReportOptions::default(), Vec::new());
    /// options.dot = true;
    /// input.report(&options, &mut graph)?;
    /// assert!(graph.starts_with(b"digraph"));
    /// # Ok::<(), gfxasm::Error>(())
    /// ```
    pub fn report(&self, options: &ReportOptions, out: &mut dyn Write) -> Result<()> {
        let sources = options.source_files()?;
        let chosen = self.chosen()?;
        let (code_size, measurements) =
            (measure(&chosen)?, Vec::from_iter(options.measurements.iter().map(|it| &*it.0)));
        refuse_other_code(&chosen, &measurements)?;
        let describe = |object: &LoadedEntry<'_>| {
            let name = chosen.name(object.entry);
            let subject = subject(&chosen, object, if chosen.container.is_bare() { "" } else { &name }, &measurements);
            if options.dot { subject.graphs() } else { subject.page(&sources, code_size) }
        };
        let (mut entries, mut is_empty) = (Vec::new(), true);
        let result = chosen.for_each(HEAP_PER_BYTE, describe, |entry, part| {
            self.warn(&chosen.name(entry), part.warnings);
            if !part.texts.is_empty() && std::mem::take(&mut is_empty) && !options.dot {
                write_start(out)?;
            }
            entries.extend(part.entries);
            Ok(part.texts.iter().try_for_each(|text| out.write_all(text.as_bytes()))?)
        });
        // Beside an object that cannot be read, the others are still worth a page.
        let result = match result {
            Ok(()) if is_empty && chosen.selection.kernels.is_some() => return Err(chosen.nothing_chosen()),
            Ok(()) if is_empty => return Err(self.fault("there is no code to show")),
            Err(error) if is_empty || !error.is_partial() => return Err(error.partial_if(false)),
            result => result,
        };
        if !options.dot {
            write_end(out, self.name().rsplit('/').next().unwrap_or_default(), entries)?;
        }
        let wants_text = !options.readable_directories.is_empty() || !options.source_directories.is_empty();
        if let ([first, others @ ..], true) = (&sources.missing()[..], wants_text) {
            let others = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            let (first, cure) = (Printable(first), "--source-dir DIR says where source files may be read");
            self.tell(Event::Note(&format!("the page has line numbers but no text for {first}{others}; {cure}")));
        }
        result
    }
}

fn subject<'s>(
    chosen: &'s Chosen,
    object: &'s LoadedEntry<'_>,
    name: &'s str,
    measurements: &'s [&'s gfxasm_report::Measurements],
) -> ReportedObject<'s> {
    ReportedObject {
        bytes: &object.bytes,
        read_as: chosen.read_as(),
        number: object.entry.number,
        name,
        kernels: chosen.selection.kernels.as_ref(),
        measurements,
        threads: chosen.threads_in_each(),
    }
}

/// Holds the measurements against the chosen code, before anything is written. A library has a kernel for several
/// processors, so it is enough that one code object fits.
fn refuse_other_code(chosen: &Chosen, measurements: &[&gfxasm_report::Measurements]) -> Result<()> {
    if measurements.is_empty() {
        return Ok(());
    }
    let mut best: Option<Vec<Vec<Fit>>> = None;
    let fits = |object: &LoadedEntry<'_>| subject(chosen, object, "", measurements).fits().ok();
    chosen.for_each_entry(HEAP_PER_BYTE, fits, |_, fits| {
        match (&mut best, fits) {
            (Some(best), Some(fits)) => {
                let pairs = best.iter_mut().flatten().zip(fits.into_iter().flatten());
                pairs.filter(|(best, fit)| *fit > **best).for_each(|(best, fit)| *best = fit);
            }
            (None, fits) => best = fits,
            _ => {}
        }
        Ok(())
    })?;
    // Where no object can be read, the report itself says why.
    let refusal =
        measurements.iter().zip(best.iter().flatten()).find_map(|(file, fits)| Some((file, file.refusal(fits)?)));
    refusal.map_or(Ok(()), |(file, why)| Err(Error::in_file(&file.name, why)))
}

/// The bytes of code that are chosen. Too many are refused before any is analysed.
fn measure(chosen: &Chosen) -> Result<usize> {
    let mut total = 0usize;
    let size = |object: &LoadedEntry<'_>| code_size(&object.bytes, chosen.selection.kernels.as_ref());
    chosen.for_each_entry(0, size, |_, size| {
        total = total.saturating_add(size);
        if total <= CODE_SIZE {
            return Ok(());
        }
        Err(chosen.input.fault(format_args!(
            "more than {} MiB of code is too much for one report; choose with --kernel GLOB, --mcpu TARGET-ID or \
             --object N",
            CODE_SIZE >> 20
        )))
    })?;
    Ok(total)
}
