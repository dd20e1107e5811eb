//! JSON in the layout of all commands: a value is one line, with a space after each comma and colon.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

/// A value of an anonymous struct that derives `Serialize`, from `key: value` pairs with any `#[serde]` attributes.
///
/// Unlike `serde_json::json!` it builds no tree, which for the millions of lines in a diff or a report would take
/// several times the time and memory of the text.
#[macro_export]
macro_rules! object {
    ($($(#[$attribute:meta])* $key:ident: $value:expr),* $(,)?) => {{
        #[allow(non_camel_case_types, non_snake_case)]
        mod anonymous {
            #[derive(::serde::Serialize)]
            pub struct JsonObject<$($key),*> { $($(#[$attribute])* pub $key: $key),* }
        }
        anonymous::JsonObject { $($key: $value),* }
    }};
}

/// A list whose elements are made one at a time while it is written.
pub struct List<I>(pub I);

impl<I: Clone + IntoIterator<Item: Serialize>> Serialize for List<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// An object whose keys are known only at run time, in the order given.
pub struct Members<V>(pub Vec<(&'static str, V)>);

impl<V: Serialize> Serialize for Members<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

pub fn to_string(value: &impl Serialize) -> String {
    let mut text = Vec::new();
    let written = value.serialize(&mut serde_json::Serializer::with_formatter(&mut text, SpacedLine));
    written.expect("every key is a string, and memory takes any bytes");
    String::from_utf8(text).expect("serde_json writes UTF-8")
}

/// Stands for the one list of a document whose elements are written as they come: see [`around_list`].
pub struct StreamedList;

impl Serialize for StreamedList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&[])
    }
}

/// The text of a document before the elements of its [`StreamedList`], and that after them with the last line's end.
/// Each element follows its [`separator`].
pub fn around_list(document: &impl Serialize) -> (String, String) {
    let text = to_string(document);
    let (before, after) = text.split_once('\0').expect("the document has a streamed list");
    (format!("{before}["), format!("\n]{after}\n"))
}

/// What comes before an element of a [`StreamedList`], which gives each a line of its own.
pub fn separator(index: usize) -> &'static str {
    if index == 0 { "\n" } else { ",\n" }
}

struct SpacedLine;

impl Formatter for SpacedLine {
    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        if is_first { Ok(()) } else { out.write_all(b", ") }
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        self.begin_array_value(out, is_first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }

    /// Marks the place of a [`StreamedList`] with a character that is escaped everywhere else.
    fn write_byte_array<W: ?Sized + Write>(&mut self, out: &mut W, _: &[u8]) -> io::Result<()> {
        out.write_all(b"\0")
    }

    /// JSON allows the control characters from U+007F on as they are, but a terminal would obey them.
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        if text.bytes().all(|byte| byte < 0x7f) {
            return out.write_all(text.as_bytes());
        }
        text.chars().try_for_each(|character| match character.is_control() {
            true => write!(out, "\\u{:04x}", u32::from(character)),
            false => write!(out, "{character}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_strings_and_hold_nothing_that_a_terminal_obeys() {
        let value = object! {name: "a\"\\\n\x1b\x7f\u{9b}é", r#type: [Some(1), None]};
        assert_eq!(to_string(&value), r#"{"name": "a\"\\\n\u001b\u007f\u009bé", "type": [1, null]}"#);
    }

    #[test]
    fn a_streamed_list_is_found_whatever_the_other_members_hold() {
        let (before, after) = around_list(&object! {file: "\0[]", list: StreamedList, more: Members(vec![("a", 1)])});
        let text = format!("{before}{}1{}2{after}", separator(0), separator(1));
        assert_eq!(text, "{\"file\": \"\\u0000[]\", \"list\": [\n1,\n2\n], \"more\": {\"a\": 1}}\n");
    }
}
