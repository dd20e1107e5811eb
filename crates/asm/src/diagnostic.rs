//! Errors and warnings as data, and their text.

use std::fmt::{self, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Error,
    Warning,
}

/// A stretch of one source line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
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
    pub place: Option<Place>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    /// What would be right.
    pub help: Option<String>,
    /// `None` for a fault of the whole file.
    pub place: Option<Place>,
    pub notes: Vec<Note>,
}

const BOLD: &str = "1";
const RED: &str = "1;31";
const GREEN: &str = "1;32";
const MAGENTA: &str = "1;35";
const CYAN: &str = "1;36";

struct Page {
    text: String,
    coloured: bool,
}

impl Page {
    fn paint(&mut self, colour: &str, text: fmt::Arguments<'_>) {
        let _ = match self.coloured {
            true => write!(self.text, "\x1b[{colour}m{text}\x1b[0m"),
            false => self.text.write_fmt(text),
        };
    }

    fn entry(&mut self, place: Option<&Place>, label: &str, colour: &str, message: &str) {
        if let Some(Place { file, line, column, .. }) = place {
            self.paint(BOLD, format_args!("{}:{line}:{column}: ", harmless(file.as_bytes())));
        }
        self.paint(colour, format_args!("{label}: "));
        self.text += &harmless(message.as_bytes());
        self.text.push('\n');
        if let Some(Place { text, marked, .. }) = place {
            self.text += text;
            self.text.push('\n');
            let before = text.get(..marked.start).unwrap_or(text);
            self.text.extend(before.chars().map(|it| if it == '\t' { it } else { ' ' }));
            let width = text.get(marked.clone()).map_or(0, |marked| marked.chars().count());
            self.paint(GREEN, format_args!("{:~<width$}", "^"));
            self.text.push('\n');
        }
    }
}

impl Diagnostic {
    /// `file:line:column: error: message`, the line, a caret, the notes and the help, each on a line of its own.
    pub fn render(&self, coloured: bool) -> String {
        let mut page = Page { text: String::new(), coloured };
        let (label, colour) = if self.severity == Severity::Error { ("error", RED) } else { ("warning", MAGENTA) };
        page.entry(self.place.as_ref(), label, colour, &self.message);
        for note in &self.notes {
            page.entry(note.place.as_ref(), "note", CYAN, &note.message);
        }
        if let Some(help) = &self.help {
            page.entry(None, "help", CYAN, help);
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
