//! `diff`: how the kernels of two builds differ.

use std::io::Write;

use gfxasm_container::Entry;
use gfxasm_inspect::diff::{Build, Options, compare};
use gfxasm_inspect::limits::DIFF_LINES;
use gfxasm_render::{Page, json, object};

use crate::input::chosen::Chosen;
use crate::{Error, Input, Result};

/// The options of [`Input::diff`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DiffOptions {
    /// Take instructions that differ only in the numbers of their registers for the same.
    pub ignore_registers: bool,
    /// How many unchanged lines to show around a change: 3 by default. None leaves the instruction diffs out.
    pub context: Option<usize>,
    /// Write JSON, whose fields are kept from version to version.
    pub json: bool,
    /// Colour the text for a terminal.
    pub colour: bool,
}

impl Default for DiffOptions {
    fn default() -> DiffOptions {
        DiffOptions { ignore_registers: false, context: Some(3), json: false, colour: false }
    }
}

impl Input {
    /// `gfxasm diff`: writes how a later build differs from this one, and gives the number of kernels, functions and
    /// variables that do. This input's loader chooses the kernels.
    ///
    /// ```
    /// let mut loader = gfxasm::Loader::new();
    /// loader.target("gfx942".parse()?);
    /// let [old, new] = [1, 2].map(|n| loader.read("f.s", format!(".type f,@function\nf: s_nop {n}\ns_endpgm")));
    /// let mut text = Vec::new();
    /// assert_eq!(old.diff(&old, &Default::default(), &mut text)?, 0);
    /// assert_eq!(old.diff(&new, &Default::default(), &mut text)?, 1);
    /// assert!(String::from_utf8_lossy(&text).contains("s_nop 2"));
    /// # Ok::<(), gfxasm::Error>(())
    /// ```
    pub fn diff(&self, new: &Input, options: &DiffOptions, out: &mut dyn Write) -> Result<usize> {
        let (old, new) = (self.chosen()?, new.chosen()?);
        let kernels = old.selection.kernels.as_ref();
        // A kernel that only one build has is a difference, not a mistake.
        let (old_entries, new_entries) = match (old.entries(), new.entries()) {
            (Ok(entries), Err(_)) if kernels.is_some() && has_code(&new) => (entries, Vec::new()),
            (Err(_), Ok(entries)) if kernels.is_some() && has_code(&old) => (Vec::new(), entries),
            (old_entries, new_entries) => (old_entries?, new_entries?),
        };
        let comparison = Options {
            kernels,
            ignores_registers: options.ignore_registers,
            context: options.context,
            most_lines: DIFF_LINES,
            threads: self.loader.thread_count(),
            loop_figures: Some(gfxasm_analysis::bounds::loop_figures),
        };

        let (opening, closing) = json::around_list(
            &object! {schema: 1, old: old.input.name(), new: new.input.name(), changes: json::StreamedList},
        );
        if options.json {
            out.write_all(opening.as_bytes())?;
        }
        let (mut count, mut faults) = (0, Vec::new());
        compare(&[build(&old, old_entries), build(&new, new_entries)], &comparison, |group| -> Result<()> {
            match group {
                Err(error) => faults.push(Error::input(error)),
                Ok(group) if options.json => {
                    for change in group.to_json() {
                        write!(out, "{}{change}", json::separator(count))?;
                        count += 1;
                    }
                }
                Ok(group) => {
                    let mut page = Page::new(options.colour);
                    group.write(&mut page);
                    write!(out, "{}{}", if count == 0 { "" } else { "\n" }, page.text)?;
                    for change in &group.changes {
                        page.text.clear();
                        change.write(&mut page);
                        out.write_all(page.text.as_bytes())?;
                    }
                    count += group.changes.len();
                }
            }
            Ok(())
        })?;
        if options.json {
            out.write_all(closing.as_bytes())?;
        }
        Error::gathered(faults).map(|()| count)
    }
}

fn build<'a>(chosen: &'a Chosen, entries: Vec<&'a Entry>) -> Build<'a> {
    Build { name: chosen.input.name(), file: &chosen.bytes, container: &chosen.container, entries }
}

/// Whether the file has readable code for the device, whatever its kernels are called.
fn has_code(chosen: &Chosen) -> bool {
    Chosen::within(chosen.input, chosen.bytes[..].into()).is_ok_and(|mut all| {
        all.selection.kernels = None;
        all.entries().is_ok()
    })
}
