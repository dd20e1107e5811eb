//! Writes findings as they come, so that those of a whole library are never held at once.

use std::io::Write;

use gfxasm_analysis::{Report, Severity, output};
use gfxasm_inspect::table::counted;

use crate::{Failure, Outcome, Output, failure};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Sarif,
}

pub struct Sink {
    format: Format,
    /// None where standard output is taken, and the findings go to standard error.
    output: Option<Output>,
    /// With `--fix` the text waits here until all files are written, since a closed pipe ends the run.
    held: Option<String>,
    written: usize,
    errors: usize,
    warnings: usize,
    functions: usize,
    instructions: usize,
}

impl Sink {
    pub fn new(format: Format, is_stdout_taken: bool, waits: bool) -> Outcome<Sink> {
        let output = (!is_stdout_taken).then(Output::stdout).transpose()?;
        Ok(Sink {
            format,
            output,
            held: waits.then(String::new),
            written: 0,
            errors: 0,
            warnings: 0,
            functions: 0,
            instructions: 0,
        })
    }

    fn write(&mut self, text: &str) -> Outcome {
        match (&mut self.held, &mut self.output) {
            (Some(held), _) => held.push_str(text),
            (_, Some(output)) => output.write_all(text.as_bytes())?,
            _ => failure::to_stderr(text),
        }
        Ok(())
    }

    fn opening(&self) -> String {
        match self.format {
            Format::Text => String::new(),
            Format::Json => "{\"findings\": [".into(),
            Format::Sarif => output::sarif_log().0,
        }
    }

    /// `name` is `path` with the entry of a container.
    pub fn take(&mut self, path: &str, name: &str, report: &Report) -> Outcome {
        let coloured = self.output.as_ref().is_some_and(Output::wants_colour);
        for located in &report.findings {
            let before = if self.written == 0 { self.opening() } else { ",".into() };
            self.written += 1;
            self.write(&match self.format {
                Format::Text => output::text(name, located, coloured),
                Format::Json => format!("{before}\n{}", output::to_json(name, located)),
                Format::Sarif => format!("{before}\n{}", output::sarif_result(path, name, located)),
            })?;
        }
        self.errors += report.count(Severity::Error);
        self.warnings += report.count(Severity::Warning);
        self.functions += report.functions;
        self.instructions += report.instructions;
        Ok(())
    }

    /// `has_failed` says that some input could not be checked.
    pub fn finish(mut self, has_failed: bool) -> Outcome {
        let Sink { errors, warnings, functions, instructions, .. } = self;
        let opening = if self.written == 0 { self.opening() } else { String::new() };
        let closing = match self.format {
            Format::Text if has_failed && functions == 0 => String::new(),
            Format::Text => {
                let counts =
                    [(errors, "error"), (warnings, "warning"), (instructions, "instruction"), (functions, "function")];
                let [errors, warnings, instructions, functions] = counts.map(|(count, noun)| counted(count, noun));
                format!("{errors} and {warnings} in {instructions} of {functions}\n")
            }
            Format::Json => format!(
                "\n], \"errors\": {errors}, \"warnings\": {warnings}, \"functions\": {functions}, \
                 \"instructions\": {instructions}, \"complete\": {}}}\n",
                !has_failed
            ),
            Format::Sarif => format!("\n{}\n", output::sarif_log().1),
        };
        let held = self.held.take().unwrap_or_default();
        self.write(&(held + &opening + &closing))?;
        self.output.map(Output::finish).transpose()?;
        if has_failed || errors > 0 { Err(Failure::Reported) } else { Ok(()) }
    }
}
