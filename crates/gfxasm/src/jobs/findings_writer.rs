//! Prints findings as they come, so that those of a whole library are never held at once.

use std::io::{self, Write};

use gfxasm_analysis::output::Totals;
use gfxasm_analysis::{Severity, output};
use gfxasm_render::counted;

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
/// assert_eq!(writer.finish(true)?, 0);
/// assert_eq!(text, b"0 errors and 0 warnings in 1 instruction of 1 function\n");
/// # Ok::<(), gfxasm::Error>(())
/// ```
#[derive(Debug)]
pub struct FindingsWriter<W> {
    format: FindingsFormat,
    out: W,
    is_started: bool,
    errors: usize,
    warnings: usize,
    functions: usize,
    instructions: usize,
}

impl<W: Write> FindingsWriter<W> {
    /// Nothing is written yet.
    pub fn new(format: FindingsFormat, out: W) -> FindingsWriter<W> {
        FindingsWriter { format, out, is_started: false, errors: 0, warnings: 0, functions: 0, instructions: 0 }
    }

    /// What goes before the first finding, the first time that it is asked for.
    fn opening(&mut self) -> Option<String> {
        (!std::mem::replace(&mut self.is_started, true)).then(|| match self.format {
            FindingsFormat::Text | FindingsFormat::ColouredText => String::new(),
            FindingsFormat::Json => output::json_log(Totals::default()).0,
            FindingsFormat::Sarif => output::sarif_log().0,
        })
    }

    /// Adds those of one source or code object.
    pub fn write(&mut self, findings: &Findings) -> io::Result<()> {
        let Findings { file, name, report } = findings;
        for located in &report.findings {
            let before = self.opening().unwrap_or(",".into());
            let text = match self.format {
                FindingsFormat::Text => output::text(name, located, false),
                FindingsFormat::ColouredText => output::text(name, located, true),
                FindingsFormat::Json => format!("{before}\n{}", output::to_json(name, located)),
                FindingsFormat::Sarif => format!("{before}\n{}", output::sarif_result(file, name, located)),
            };
            self.out.write_all(text.as_bytes())?;
        }
        self.errors += report.count(Severity::Error);
        self.warnings += report.count(Severity::Warning);
        self.functions += report.functions;
        self.instructions += report.instructions;
        Ok(())
    }

    /// Ends the document with the totals, and gives the number of errors. `is_complete` says that every input could be
    /// checked.
    pub fn finish(mut self, is_complete: bool) -> io::Result<usize> {
        let FindingsWriter { errors, warnings, functions, instructions, .. } = self;
        let closing = match self.format {
            FindingsFormat::Json => {
                output::json_log(Totals { errors, warnings, functions, instructions, complete: is_complete }).1
            }
            FindingsFormat::Sarif => output::sarif_log().1,
            _ if !is_complete && functions == 0 => String::new(),
            _ => {
                let counts =
                    [(errors, "error"), (warnings, "warning"), (instructions, "instruction"), (functions, "function")];
                let [errors, warnings, instructions, functions] = counts.map(|(count, noun)| counted(count, noun));
                format!("{errors} and {warnings} in {instructions} of {functions}\n")
            }
        };
        let text = self.opening().unwrap_or_default() + &closing;
        self.out.write_all(text.as_bytes()).map(|()| errors)
    }
}
