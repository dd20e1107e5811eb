//! Errors and warnings as data, and their text.

use std::fmt;

use gfxasm_render::{Ink, Page};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Error,
    Warning,
}

/// A stretch of one source line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourcePlace {
    pub file: String,
    /// From 1.
    pub line: u32,
    /// In bytes, from 1.
    pub column: u32,
    /// The line, shortened if it is very long, with nothing in it that a terminal would obey.
    pub text: String,
    /// The bytes of `text` to point at.
    pub marked: std::ops::Range<usize>,
}

/// A second place: a macro call or inclusion that led to a diagnostic, or the other side of a conflict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub message: String,
    pub place: Option<SourcePlace>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    /// What would be right.
    pub help: Option<String>,
    /// `None` for a fault of the whole file.
    pub place: Option<SourcePlace>,
    pub notes: Vec<Note>,
}

/// Writes a labelled message, and under it the source line with a caret.
fn write_message(page: &mut Page, place: Option<&SourcePlace>, label: &str, ink: Ink, message: &str) {
    if let Some(SourcePlace { file, line, column, .. }) = place {
        page.write(Ink::Strong, format_args!("{}:{line}:{column}: ", harmless(file.as_bytes())));
    }
    page.write_bold(ink, format_args!("{label}: "));
    page.line(Ink::Plain, harmless(message.as_bytes()));
    if let Some(SourcePlace { text, marked, .. }) = place {
        page.line(Ink::Plain, text);
        let before = text.get(..marked.start).unwrap_or(text);
        page.text.extend(before.chars().map(|it| if it == '\t' { it } else { ' ' }));
        let width = text.get(marked.clone()).map_or(0, |marked| marked.chars().count());
        page.write_bold(Ink::Green, format_args!("{:~<width$}", "^"));
        page.text.push('\n');
    }
}

impl Diagnostic {
    /// `file:line:column: error: message`, the line, a caret, the notes and the help, each on a line of its own.
    pub fn render(&self, coloured: bool) -> String {
        let mut page = Page::new(coloured);
        let (label, ink) =
            if self.severity == Severity::Error { ("error", Ink::Red) } else { ("warning", Ink::Magenta) };
        write_message(&mut page, self.place.as_ref(), label, ink, &self.message);
        for note in &self.notes {
            write_message(&mut page, note.place.as_ref(), "note", Ink::Cyan, &note.message);
        }
        if let Some(help) = &self.help {
            write_message(&mut page, None, "help", Ink::Cyan, help);
        }
        page.text
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.render(false).trim_end())
    }
}

/// Text from a file, with control characters and stray bytes replaced.
pub(crate) fn harmless(bytes: &[u8]) -> String {
    let replace = |it: char| if it.is_control() && it != '\t' { char::REPLACEMENT_CHARACTER } else { it };
    String::from_utf8_lossy(bytes).chars().map(replace).collect()
}
