//! One version of a file, with its lines.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use gfxasm_asm::SourcePlace;
use gfxasm_syntax::cursor::continues_name;

use super::tokens::Tokens;

/// One version of a file. A line ends in `\n`, `\r\n` or `\r`.
#[derive(Debug)]
pub struct Text {
    path: PathBuf,
    /// What all paths to the file have in common.
    pub(super) identity: PathBuf,
    contents: String,
    /// Where it differs from `contents`: see [`Text::for_assembler`].
    plain: Option<String>,
    line_starts: Vec<usize>,
    tokens: OnceLock<Tokens>,
}

/// A place as editors count it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextPosition {
    /// From 0.
    pub line: usize,
    /// From 0, in units of UTF-16.
    pub column: usize,
}

/// A stretch of a text.
#[derive(Clone, Debug)]
pub struct Excerpt {
    /// The file.
    pub text: Arc<Text>,
    /// Both ends lie between characters.
    pub bytes: Range<usize>,
}

/// One edit. Those of a list do not overlap, and all count in the texts as they were.
#[derive(Clone, Debug)]
pub struct Replacement {
    /// What goes.
    pub old: Excerpt,
    /// What comes.
    pub new: String,
}

/// A file that was never saved has the name that it will have.
pub(super) fn identity_of(path: &Path) -> PathBuf {
    let in_directory = || Some(Path::new(".").join(path.parent()?).canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_directory).unwrap_or_else(|| path.into())
}

/// The starts of the lines after the one that starts at `from`.
fn later_line_starts(contents: &str, from: usize) -> impl Iterator<Item = usize> {
    let rest = &contents.as_bytes()[from..];
    let ends = memchr::memchr2_iter(b'\n', b'\r', rest).filter(|&at| !rest[at..].starts_with(b"\r\n"));
    ends.map(move |end| from + end + 1)
}

/// The offset of a column in the line that starts at `start`, or else that of the line's end.
fn offset_in_line(contents: &str, start: usize, column: usize) -> usize {
    let mut units = 0;
    let is_there = |character: char| {
        units += character.len_utf16();
        units > column || matches!(character, '\n' | '\r')
    };
    contents[start..].find(is_there).map_or(contents.len(), |at| start + at)
}

impl Text {
    /// `path` is where the file is, or would be.
    pub fn new(path: PathBuf, contents: String) -> Text {
        let line_starts: Vec<usize> = [0].into_iter().chain(later_line_starts(&contents, 0)).collect();
        let mut after_returns =
            line_starts[1..].iter().filter(|&&start| contents.as_bytes()[start - 1] == b'\r').peekable();
        let plain = (contents.starts_with('\u{feff}') || after_returns.peek().is_some()).then(|| {
            let mut plain = contents.strip_prefix('\u{feff}').map_or(contents.clone(), |rest| format!("   {rest}"));
            after_returns.for_each(|&start| plain.replace_range(start - 1..start, "\n"));
            plain
        });
        Text { identity: identity_of(&path), path, contents, plain, line_starts, tokens: OnceLock::new() }
    }

    /// The next version. Each change counts in the text that those before it have left.
    pub fn edited<'c>(&self, changes: impl IntoIterator<Item = (Range<TextPosition>, &'c str)>) -> Text {
        // The starts of lines are found only as far as a change needs them, so that a long list stays quick.
        let (mut contents, mut starts) = (self.contents.clone(), self.line_starts.clone());
        for (range, new) in changes {
            let [start, end] = [range.start, range.end].map(|TextPosition { line, column }| {
                let (last, lacking) = (starts[starts.len() - 1], line.saturating_sub(starts.len() - 1));
                starts.extend(later_line_starts(&contents, last).take(lacking));
                starts.get(line).map_or(contents.len(), |&start| offset_in_line(&contents, start, column))
            });
            contents.replace_range(start..end.max(start), new);
            starts.truncate(starts.partition_point(|&it| it < start).max(1));
        }
        Text::new(self.path.clone(), contents)
    }

    /// As the editor or the including file names it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// As it was given.
    pub fn contents(&self) -> &str {
        &self.contents
    }

    /// The contents with blanks for a byte order mark and `\n` for a lone `\r`. So the assembler counts offsets and
    /// lines as the editor does.
    pub(super) fn for_assembler(&self) -> &str {
        self.plain.as_ref().unwrap_or(&self.contents)
    }

    pub(super) fn tokens(&self) -> &Tokens {
        let is_for_cpp = || self.path.extension().is_some_and(|it| it == "S" || it == "sx" || it == "h");
        self.tokens.get_or_init(|| Tokens::of(self.for_assembler(), is_for_cpp()))
    }

    /// The bytes of a line, without its end. Past the last line there are empty ones.
    pub fn line(&self, line: usize) -> Range<usize> {
        let [start, next] =
            [line, line.saturating_add(1)].map(|it| *self.line_starts.get(it).unwrap_or(&self.contents.len()));
        start..start + self.contents[start..next].trim_end_matches(['\n', '\r']).len()
    }

    /// The line that holds an offset, from 0.
    pub fn line_at(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset) - 1
    }

    /// A position past the end of its line, or of the text, stands for that end.
    pub fn offset(&self, position: TextPosition) -> usize {
        offset_in_line(&self.contents, self.line(position.line).start, position.column)
    }

    /// The inverse of [`Text::offset`].
    pub fn position(&self, offset: usize) -> TextPosition {
        let offset = self.contents.floor_char_boundary(offset);
        let line = self.line_at(offset);
        TextPosition { line, column: self.contents[self.line_starts[line]..offset].encode_utf16().count() }
    }

    pub(super) fn excerpt(self: &Arc<Text>, bytes: Range<usize>) -> Excerpt {
        Excerpt { text: self.clone(), bytes }
    }

    /// What the assembler points at, or else the word there. The preprocessor may have moved it along its line.
    pub(super) fn marked(&self, place: &SourcePlace) -> Range<usize> {
        let line = self.line((place.line as usize).saturating_sub(1));
        let (written, marked) =
            (&self.contents[line.clone()], place.text.get(place.marked.clone()).unwrap_or_default());
        let column = written.floor_char_boundary((place.column as usize).saturating_sub(1));
        let moved = || written.find(marked).filter(|_| !marked.is_empty());
        let start = if written[column..].starts_with(marked) { column } else { moved().unwrap_or(column) };
        let (before, rest) = written.split_at(start);
        let word = rest.bytes().take_while(|&byte| continues_name(byte)).count();
        let bytes = match rest.chars().next() {
            _ if !marked.is_empty() && rest.starts_with(marked) => start..start + marked.len(),
            Some(first) => start..start + word.max(first.len_utf8()),
            None => before.char_indices().last().map_or(0, |(at, _)| at)..start,
        };
        line.start + bytes.start..line.start + bytes.end
    }

    /// From an offset to the comment or the line end after it.
    pub(super) fn statement_from(&self, start: usize) -> Range<usize> {
        let rest = &self.contents[start..self.line(self.line_at(start)).end.max(start)];
        let end = [";", "//", "/*"].iter().filter_map(|mark| rest.find(mark)).min().unwrap_or(rest.len());
        start..start + rest[..end].trim_end().len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_count_units_of_utf16_and_any_line_end() {
        let text = Text::new("k.s".into(), "a😀é=\r\nb\rc\n".into());
        let at = |line, column| text.offset(TextPosition { line, column });
        assert_eq!(
            [at(0, 1), at(0, 2), at(0, 3), at(0, 4), at(0, 99), at(1, 0), at(2, 1), at(9, 9)],
            [1, 1, 5, 7, 8, 10, 13, 14]
        );
        assert_eq!(text.position(7), TextPosition { line: 0, column: 4 });
        assert_eq!(text.for_assembler(), "a😀é=\r\nb\nc\n");
    }

    #[test]
    fn a_change_can_join_two_line_ends() {
        let at = |line, column| TextPosition { line, column }..TextPosition { line, column };
        let text = Text::new("k.s".into(), "a\rb\nc".into()).edited([(at(1, 0), "\n"), (at(2, 0), "!")]);
        assert_eq!(text.contents(), "a\r\nb\n!c");
    }
}
