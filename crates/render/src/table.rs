//! Columns of text.

use std::fmt::Display;

use crate::{Ink, Page};

#[derive(Clone, Debug, Default)]
pub struct Cell(pub Ink, pub String);

impl<T: Display> From<T> for Cell {
    fn from(value: T) -> Cell {
        Cell(Ink::Plain, value.to_string())
    }
}

/// No column is wider. A longer cell shifts the rest of its own row, and leaves the other rows alone.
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
