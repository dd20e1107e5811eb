//! Columns of text, with colour for a terminal.

use std::fmt::{Display, Write};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ink {
    #[default]
    Plain,
    Strong,
    Faint,
    Red,
    Green,
    Yellow,
    Cyan,
}

/// Text that may be coloured.
#[derive(Clone, Debug, Default)]
pub struct Page {
    pub text: String,
    is_coloured: bool,
}

impl Page {
    pub fn new(is_coloured: bool) -> Page {
        Page { text: String::new(), is_coloured }
    }

    pub fn write(&mut self, ink: Ink, text: impl Display) {
        let _ = match ["", "1", "2", "31", "32", "33", "36"][ink as usize] {
            code if self.is_coloured && ink != Ink::Plain => write!(self.text, "\x1b[{code}m{text}\x1b[0m"),
            _ => write!(self.text, "{text}"),
        };
    }

    pub fn line(&mut self, ink: Ink, text: impl Display) {
        self.write(ink, text);
        self.text.push('\n');
    }
}

#[derive(Clone, Debug, Default)]
pub struct Cell(pub Ink, pub String);

impl<T: Display> From<T> for Cell {
    fn from(value: T) -> Cell {
        Cell(Ink::Plain, value.to_string())
    }
}

/// A longer cell pushes the rest of its own row aside, and not every row.
const WIDEST: usize = 48;

/// A heading that starts with `>` is that of a column aligned to the right.
pub fn write_table(page: &mut Page, indent: &str, headings: &[&str], rows: &[Vec<Cell>]) {
    let titles: Vec<Cell> =
        headings.iter().map(|heading| Cell(Ink::Strong, heading.trim_start_matches('>').into())).collect();
    let rows = || [&titles].into_iter().chain(rows);
    let width = |column: usize| rows().map(|row| row[column].1.chars().count()).max().unwrap_or(0).min(WIDEST);
    let widths: Vec<usize> = (0..headings.len()).map(width).collect();
    for row in rows() {
        page.text.push_str(indent);
        for ((Cell(ink, text), heading), width) in row.iter().zip(headings).zip(&widths) {
            let padding = width.saturating_sub(text.chars().count());
            let before = if heading.starts_with('>') { padding } else { 0 };
            page.text.extend(std::iter::repeat_n(' ', before));
            page.write(if text.is_empty() { Ink::Plain } else { *ink }, text);
            page.text.extend(std::iter::repeat_n(' ', padding - before + 2));
        }
        page.text.truncate(page.text.trim_end_matches(' ').len());
        page.text.push('\n');
    }
}

/// `1 kernel`, `2 kernels`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
