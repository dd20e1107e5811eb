//! Prints findings as they come, so that those of a whole library are never held at once.

use std::fmt::Display;
use std::io::{self, Write};

use gfxasm_analysis::output::{self, Folding, Totals};
use gfxasm_render::json;

use crate::Findings;

/// How a [`FindingsWriter`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingsFormat {
    /// As a compiler's messages.
    Text,
    /// The same, coloured for a terminal.
    ColouredText,
    /// JSON, whose fields are kept from version to version.
    Json,
    /// SARIF 2.1.0.
    Sarif,
}

/// Writes the [`Findings`] of any number of inputs as one document, as `gfxasm check` does.
///
/// ```
/// let input = gfxasm::Loader::new().target("gfx942".parse()?).read("k.s", "s_endpgm");
/// let mut text = Vec::new();
/// let mut writer = gfxasm::FindingsWriter::new(gfxasm::FindingsFormat::Text, &mut text);
/// input.check(&Default::default(), |findings| writer.write(&findings))?;
/// assert_eq!(writer.finish()?, 0);
/// assert_eq!(text, b"0 errors and 0 warnings in 1 instruction of 1 function\n");
/// # Ok::<(), gfxasm::Error>(())
/// ```
#[derive(Debug)]
pub struct FindingsWriter<W> {
    format: FindingsFormat,
    out: W,
    /// None where every finding is shown.
    folding: Option<Folding>,
    /// The findings that a JSON or SARIF document has so far.
    listed: usize,
    totals: Totals,
}

impl<W: Write> FindingsWriter<W> {
    /// Nothing is written yet.
    pub fn new(format: FindingsFormat, out: W) -> FindingsWriter<W> {
        FindingsWriter { format, out, folding: Some(Folding::default()), listed: 0, totals: Totals::default() }
    }

    /// Has text show every finding. Otherwise the repeats of a rule are only counted. JSON and SARIF always have all.
    pub fn show_all(&mut self) {
        self.folding = None;
    }

    /// The text before the list of findings, and that after it.
    fn frame(&self) -> (String, String) {
        if self.format == FindingsFormat::Sarif {
            output::sarif_log(&self.totals)
        } else {
            output::json_log(&self.totals)
        }
    }

    fn list(&mut self, element: String) -> String {
        let opening = if self.listed == 0 { self.frame().0 } else { String::new() };
        self.listed += 1;
        opening + json::separator(self.listed - 1) + &element
    }

    /// Adds those of one source or code object.
    pub fn write(&mut self, findings: &Findings) -> io::Result<()> {
        let (Findings { file, name, report }, coloured) = (findings, self.format == FindingsFormat::ColouredText);
        self.totals.add(file, name, report);
        for located in &report.findings {
            let render = || output::text(name, located, coloured);
            let text = match (self.format, &mut self.folding) {
                (FindingsFormat::Json, _) => self.list(output::to_json(name, located)),
                (FindingsFormat::Sarif, _) => self.list(output::sarif_result(file, name, located)),
                (_, Some(folding)) => folding.text(file, located, render),
                (_, None) => render(),
            };
            self.out.write_all(text.as_bytes())?;
        }
        Ok(())
    }

    /// Records that a file, or a part of it, could not be checked. JSON and SARIF then say so, and why.
    pub fn note_failure(&mut self, file: &str, why: impl Display) {
        self.totals.add_failure(file, &why.to_string());
    }

    /// Ends the document with the totals, and gives the number of errors.
    pub fn finish(mut self) -> io::Result<usize> {
        let text = match self.format {
            FindingsFormat::Json | FindingsFormat::Sarif => {
                let (opening, closing) = self.frame();
                if self.listed == 0 { opening + &closing } else { closing }
            }
            format => {
                let counts = self.folding.map(|folding| folding.summary(format == FindingsFormat::ColouredText));
                counts.unwrap_or_default() + &self.totals.last_line()
            }
        };
        self.out.write_all(text.as_bytes()).map(|()| self.totals.errors)
    }
}
