//! `estimate`: lower bounds on the cycles of each loop.

use std::io::Write;

use gfxasm_analysis::bounds::estimate::{Estimate, Layout, of_object, of_source};
use gfxasm_analysis::{Options, SourceError};
use gfxasm_render::{counted, json, object};

use crate::{Error, Input, Result};

/// The heap that a function's graph and its text take, for each byte of the object.
const HEAP_PER_BYTE: usize = 8;

/// The options of [`Input::estimate`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EstimateOptions {
    /// Also list every instruction with its costs, and the functions that have no loop.
    pub instructions: bool,
    /// Write JSON, whose fields are kept from version to version.
    pub json: bool,
    /// Colour the text for a terminal.
    pub colour: bool,
}

/// The output, which grows by an object at a time.
struct EstimateWriter<'a> {
    out: &'a mut dyn Write,
    /// For JSON: the text around the functions.
    frame: Option<(String, String)>,
    parts: usize,
    functions: usize,
    loops: usize,
}

impl EstimateWriter<'_> {
    /// `title` names an entry of a container.
    fn add(&mut self, title: Option<String>, estimate: Estimate) -> Result<()> {
        if let Some(title) = title.filter(|_| self.frame.is_none() && !estimate.parts.is_empty()) {
            writeln!(self.out, "{title}\n")?;
        }
        for part in estimate.parts {
            match &self.frame {
                Some((opening, _)) if self.parts == 0 => write!(self.out, "{opening}{}{part}", json::separator(0))?,
                Some(_) => write!(self.out, "{}{part}", json::separator(self.parts))?,
                None => writeln!(self.out, "{part}")?,
            }
            self.parts += 1;
        }
        self.functions += estimate.functions;
        self.loops += estimate.loops;
        Ok(())
    }

    fn finish(self) -> Result<()> {
        let (loops, functions) = (counted(self.loops, "loop"), counted(self.functions, "function"));
        let caution =
            "These are lower bounds: they leave out the time for which a wave waits for memory or for others.";
        Ok(match self.frame {
            Some((opening, closing)) => write!(self.out, "{}{closing}", if self.parts == 0 { &opening } else { "" }),
            None if self.parts == 0 => writeln!(self.out, "{loops} in {functions}."),
            None => writeln!(self.out, "{loops} in {functions}. {caution}"),
        }?)
    }
}

impl Input {
    /// `gfxasm estimate`: writes lower bounds for a round of each loop in the chosen functions.
    /// [`Graph::bounds`](crate::Graph::bounds) has the same figures as values.
    ///
    /// ```
    /// let source = "1: v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]\ns_cbranch_scc0 1b\ns_endpgm";
    /// let mut text = Vec::new();
    /// gfxasm::Loader::new().target("gfx942".parse()?).read("k.s", source).estimate(&Default::default(), &mut text)?;
    /// assert!(String::from_utf8_lossy(&text).contains("at least 32 cycles a round, bound by the matrix unit"));
    /// # Ok::<(), gfxasm::Error>(())
    /// ```
    pub fn estimate(&self, options: &EstimateOptions, out: &mut dyn Write) -> Result<()> {
        let assembler = self.assembler_options()?;
        let filter = self.loader.kernel_pattern().map(|pattern| move |name: &[u8]| pattern.matches(name));
        let (kernels, wave) = (filter.as_ref().map(|filter| filter as _), assembler.settings.stated_wave());
        let reading = Options { kernels, wave, threads: self.loader.thread_count(), ..Options::default() };
        let layout =
            Layout { json: options.json, colour: options.colour, instructions: options.instructions, object: 0 };
        let document = object! {schema: 1, file: self.name(), functions: json::StreamedList};
        let frame = options.json.then(|| json::around_list(&document));
        let mut writer = EstimateWriter { out, frame, parts: 0, functions: 0, loops: 0 };
        let mut result = Ok(());
        if self.is_source() {
            let refusal = |error| match error {
                SourceError::Assembly(assembly) | SourceError::Instructions(assembly, _) => {
                    Error::in_source(self.announced(*assembly))
                }
                SourceError::Object(why) => self.fault(why),
            };
            let (estimate, assembly) = of_source(self.bytes(), &assembler, &reading, layout).map_err(refusal)?;
            self.announced(assembly);
            if estimate.functions == 0 && filter.is_some() {
                return Err(self.fault("no function matches --kernel"));
            }
            writer.add(None, estimate)?;
        } else {
            let chosen = self.chosen()?;
            let reading = Options { processor: chosen.read_as(), threads: chosen.threads_in_each(), ..reading };
            result = chosen.for_each(
                HEAP_PER_BYTE,
                |object| of_object(&object.bytes, &reading, Layout { object: object.entry.number, ..layout }),
                |entry, estimate| writer.add((!chosen.container.is_bare()).then(|| chosen.name(entry)), estimate),
            );
        }
        match result {
            Err(error) if writer.functions == 0 || !error.is_partial() => Err(error.partial_if(false)),
            result => writer.finish().and(result),
        }
    }
}
