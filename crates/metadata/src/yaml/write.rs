//! A document to YAML, in LLVM's layout.

use std::io::Write;

use super::quote::{ScalarPlace, write_bytes, write_text};
use super::typing::typed;
use crate::document::{Document, DocumentNode, DocumentValue, Error, NodeKind};
use crate::{limits, msgpack};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct YamlStyle {
    /// For `dis`: in the document's order and losing nothing. Otherwise sorted, as llvm-mc prints.
    pub is_source: bool,
    pub is_hexadecimal: bool,
}

struct YamlWriter<'o> {
    out: &'o mut Vec<u8>,
    form: YamlStyle,
    /// The values on this line so far, and the formats of those that need a note.
    values_on_line: usize,
    formats: Vec<String>,
    is_exact: bool,
    /// Where the text of each twin is, by its indentation.
    twins: foldhash::HashMap<(u32, usize), std::ops::Range<usize>>,
}

impl Document<'_> {
    /// Indentation and escapes can make the text of a small document enormous.
    pub(crate) fn check_size_as_yaml(&self) -> Result<(), Error> {
        let most = self.nodes.len() * (2 * limits::NESTING + LINE) + ESCAPE * (self.input.len() + self.decoded.len());
        if most > limits::SIZE && estimate(self.root(), 0) > limits::SIZE {
            let megabytes = limits::SIZE >> 20;
            return Err(Error::new(0, format!("written out, the metadata would pass the limit of {megabytes} MiB")));
        }
        Ok(())
    }

    /// Appends the text from `---` to `...`. Returns false if it cannot give the same values back.
    pub(crate) fn write_yaml(&self, out: &mut Vec<u8>, form: YamlStyle) -> bool {
        out.extend_from_slice(b"---\n");
        let mut writer =
            YamlWriter { out, form, values_on_line: 0, formats: Vec::new(), is_exact: true, twins: Default::default() };
        writer.value(self.root(), 0);
        writer.out.extend_from_slice(b"...\n");
        writer.is_exact
    }
}

/// About what a value takes beside its indentation and its text.
const LINE: usize = 16;
/// The most bytes that one byte of a string takes once it is escaped.
const ESCAPE: usize = 4;

fn estimate(value: DocumentValue<'_>, indent: usize) -> usize {
    let text = value.text().unwrap_or_default();
    let escapes = text.iter().filter(|&&byte| !(b' '..=b'~').contains(&byte) || b"\"'\\".contains(&byte)).count();
    let own = indent + LINE + text.len() + (ESCAPE - 1) * escapes;
    value.children().fold(own, |size, child| size + estimate(child, indent + 2))
}

/// Appends the blanks that line up the values after short keys.
pub(crate) fn pad_key(out: &mut Vec<u8>, key_length: usize) {
    push_blanks(out, 16 - key_length.min(15));
}

/// Appends through a copy of a fixed size, which is faster than a call to `memcpy`.
#[inline]
fn push_blanks(out: &mut Vec<u8>, count: usize) {
    let end = out.len() + count;
    while out.len() < end {
        out.extend_from_slice(&[b' '; 16]);
    }
    out.truncate(end);
}

fn is_inline(value: DocumentValue<'_>) -> bool {
    value.node().is_scalar() || value.node().len == 0
}

impl YamlWriter<'_> {
    /// Writes from the cursor, which is at column `indent` if the value has children, to the end of a line.
    fn value(&mut self, value: DocumentValue<'_>, indent: usize) {
        if is_inline(value) {
            self.inline(value, ScalarPlace::Value);
            return self.end_line();
        }
        self.count(msgpack::marker_name(value.node().marker), "");
        for (index, element) in value.elements().enumerate() {
            push_blanks(self.out, if index == 0 { 0 } else { indent });
            self.out.extend_from_slice(b"- ");
            self.value(element, indent + 2);
        }
        match (!self.form.is_source && !value.is_sorted()).then(|| value.sorted_keys()) {
            Some(Ok(keys)) => self.entries(keys.into_iter(), indent),
            _ => self.entries(value.entries().map(|(key, _)| key), indent),
        }
    }

    fn entries<'d>(&mut self, keys: impl Iterator<Item = DocumentValue<'d>>, indent: usize) {
        for (index, key) in keys.enumerate() {
            push_blanks(self.out, if index == 0 { 0 } else { indent });
            self.is_exact &= key.node().is_scalar() && key.kind() != NodeKind::Nil;
            let start = self.out.len();
            self.inline(key, ScalarPlace::Key);
            let length = key.text().map_or(self.out.len() - start, <[u8]>::len);
            self.out.push(b':');
            let value = key.next_sibling();
            if is_inline(value) {
                pad_key(self.out, length);
                self.inline(value, ScalarPlace::Value);
                self.end_line();
            } else {
                self.end_line();
                push_blanks(self.out, indent + 2);
                self.value_or_copy(value, indent + 2);
            }
        }
    }

    fn value_or_copy(&mut self, value: DocumentValue<'_>, indent: usize) {
        let (start, twin) = (self.out.len(), value.twin().map(|twin| (twin, indent)));
        if let Some(text) = twin.and_then(|twin| self.twins.get(&twin)) {
            return self.out.extend_from_within(text.clone());
        }
        self.value(value, indent);
        self.twins.extend(twin.map(|twin| (twin, start..self.out.len())));
    }

    #[inline(always)]
    fn inline(&mut self, value: DocumentValue<'_>, place: ScalarPlace) {
        let node = value.node();
        if let Some(text) = value.text() {
            return self.text(text, node.marker, place);
        }
        self.other(node);
    }

    fn other(&mut self, node: &DocumentNode) {
        self.count(msgpack::marker_name(node.marker), "");
        let _ = match node.kind {
            NodeKind::Unsigned if self.form.is_hexadecimal && node.bits != 0 => write!(self.out, "{:#x}", node.bits),
            NodeKind::Unsigned => self.out.write_all(itoa::Buffer::new().format(node.bits).as_bytes()),
            NodeKind::Negative => write!(self.out, "{}", node.bits as i64),
            NodeKind::Boolean => self.out.write_all(if node.bits == 0 { b"false" } else { b"true" }),
            NodeKind::Float => return self.float(f64::from_bits(node.bits)),
            NodeKind::Nil => self.out.write_all(b"!nil ''"),
            NodeKind::List => self.out.write_all(b"[]"),
            NodeKind::Map | NodeKind::Text => self.out.write_all(b"{}"),
        };
    }

    #[inline(always)]
    fn text(&mut self, text: &[u8], marker: u8, place: ScalarPlace) {
        let is_mistakable = typed(text).is_some();
        if is_mistakable && place == ScalarPlace::Value {
            self.out.extend_from_slice(b"!str ");
        }
        let is_utf8 = if msgpack::is_binary(marker) {
            write_bytes(self.out, text);
            false
        } else {
            write_text(self.out, text, place, self.form.is_source)
        };
        match marker {
            0 if is_utf8 && !(is_mistakable && place == ScalarPlace::Key) => self.count("", ""),
            _ => self.count(
                if marker == 0 { "str" } else { msgpack::marker_name(marker) },
                if is_utf8 { "" } else { "/bytes" },
            ),
        }
    }

    fn float(&mut self, value: f64) {
        self.is_exact &= !value.is_nan();
        let text = if self.form.is_source { format!("{value:?}") } else { format!("{value:.6e}") };
        let _ = match text.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
            Some((digits, Ok(exponent))) => write!(self.out, "{digits}e{exponent:+03}"),
            _ if value.is_nan() => write!(self.out, "nan"),
            _ => write!(self.out, "{}", text.to_uppercase()),
        };
    }

    /// Counts a value on this line, with its format if that needs a note.
    #[inline]
    fn count(&mut self, format: &str, suffix: &str) {
        if !format.is_empty() && self.form.is_source {
            self.add_format(format, suffix);
        }
        self.values_on_line += 1;
    }

    #[cold]
    fn add_format(&mut self, format: &str, suffix: &str) {
        self.formats.resize(self.values_on_line, "_".into());
        self.formats.push([format, suffix].concat());
    }

    #[cold]
    fn write_formats(&mut self) {
        // llvm-mc takes the two bytes after a closing single quote for a character, so one blank is too few.
        let _ = write!(self.out, "  ; gfxasm: {}", self.formats.join(" "));
        self.formats.clear();
    }

    #[inline]
    fn end_line(&mut self) {
        if !self.formats.is_empty() {
            self.write_formats();
        }
        self.values_on_line = 0;
        self.out.push(b'\n');
    }
}
