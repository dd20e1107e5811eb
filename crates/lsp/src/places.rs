//! Between the protocol's URIs and positions, and the library's paths and offsets.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gfxasm::unstable::editor::{Excerpt, Replacement, Text, TextPosition};
use lsp_types::{Location, Position, Range, TextEdit, Uri, WorkspaceEdit};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b':');

/// A document that is no file, such as `untitled:1`, gets its URI for a path.
pub fn path_of(uri: &Uri) -> PathBuf {
    let Some(rest) = uri.0.strip_prefix("file:") else { return uri.0.clone().into() };
    let rest =
        rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).filter(|it| it.starts_with('/')).unwrap_or(rest);
    let bytes: Vec<u8> = percent_decode_str(rest).collect();
    #[cfg(unix)]
    return <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into();
    // A drive's letter comes after a slash.
    #[cfg(not(unix))]
    return String::from_utf8_lossy(&bytes[usize::from(bytes.get(2) == Some(&b':'))..]).into_owned().into();
}

fn file_uri(path: &Path) -> Uri {
    #[cfg(not(unix))]
    let path = &PathBuf::from(format!("/{}", path.to_string_lossy().trim_start_matches(r"\\?\").replace('\\', "/")));
    Uri(format!("file://{}", percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED)))
}

pub fn text_position(Position { line, character }: Position) -> TextPosition {
    TextPosition { line: line as usize, column: character as usize }
}

pub fn position(text: &Text, offset: usize) -> Position {
    let TextPosition { line, column } = text.position(offset);
    Position::new(line as u32, column as u32)
}

pub fn range(text: &Text, bytes: &std::ops::Range<usize>) -> Range {
    Range::new(position(text, bytes.start), position(text, bytes.end))
}

pub fn bytes(text: &Text, range: Range) -> std::ops::Range<usize> {
    let [start, end] = [range.start, range.end].map(|it| text.offset(text_position(it)));
    start..end.max(start)
}

/// The open documents by their paths, each with its URI as the editor spells it, and its version.
#[derive(Default)]
pub struct OpenDocuments(pub HashMap<PathBuf, (Uri, i32)>);

impl OpenDocuments {
    pub fn uri(&self, path: &Path) -> Uri {
        self.0.get(path).map_or_else(|| file_uri(path), |(uri, _)| uri.clone())
    }

    pub fn version(&self, path: &Path) -> Option<i32> {
        self.0.get(path).map(|(_, version)| *version)
    }

    pub fn location(&self, at: &Excerpt) -> Location {
        Location::new(self.uri(at.text.path()), range(&at.text, &at.bytes))
    }

    pub fn edit(&self, replacements: Vec<Replacement>) -> WorkspaceEdit {
        let mut changes = HashMap::<Uri, Vec<TextEdit>>::new();
        for Replacement { old, new } in replacements {
            let Location { uri, range } = self.location(&old);
            changes.entry(uri).or_default().push(TextEdit::new(range, new));
        }
        WorkspaceEdit { changes: Some(changes), ..WorkspaceEdit::default() }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_path_comes_back_from_its_uri() {
        let path = Path::new("/my kernels/größe#1?.s");
        assert_eq!(file_uri(path).0, "file:///my%20kernels/gr%C3%B6%C3%9Fe%231%3F.s");
        assert_eq!(path_of(&file_uri(path)), path);
        for spelling in ["file:///a/k.s", "file:/a/k.s", "file://localhost/a/%6B.s"] {
            assert_eq!(path_of(&spelling.into()), Path::new("/a/k.s"));
        }
    }
}
