//! Parameter packs inside text.
//!
//! A pattern such as `T const&` is read before it is known to be expanded, so the text holds all of the pack's
//! elements between marks, and the expansion makes one copy for each. Symbols with such characters are not read at all.

const OPEN: char = '\x01';
const ELEMENT: char = '\x02';
const CLOSE: char = '\x03';
/// References to an element, which collapse if that is a reference itself.
pub const LVALUE: char = '\x04';
pub const RVALUE: char = '\x05';

pub fn of<'a>(elements: impl Iterator<Item = &'a String>) -> String {
    let elements: String = elements.map(|element| format!("{ELEMENT}{}", first(element))).collect();
    format!("{OPEN}{elements}{CLOSE}")
}

pub fn ends_with_pack(text: &str) -> bool {
    text.ends_with(CLOSE)
}

/// How many elements the first pack in `text` has.
pub fn size(text: &str) -> Option<usize> {
    Some(text.split_once(OPEN)?.1.split(CLOSE).next()?.matches(ELEMENT).count())
}

/// The pattern once for each element, with commas.
pub fn expand(pattern: &str) -> String {
    let Some(size) = size(pattern) else { return format!("{pattern}...") };
    let mut list = String::new();
    (0..size).for_each(|index| push_item(&mut list, &select(pattern, index)));
    list
}

/// Text for packs that were never expanded.
pub fn first(text: &str) -> String {
    select(text, 0)
}

pub fn push_item(list: &mut String, item: &str) {
    if !list.is_empty() && !item.is_empty() {
        list.push_str(", ");
    }
    list.push_str(item);
}

/// Makes `text` a reference. Only an rvalue reference to one stays one.
pub fn push_reference(text: &mut String, is_rvalue: bool) {
    match (text.len() - text.trim_end_matches('&').len(), is_rvalue) {
        (0, true) => text.push_str("&&"),
        (0, false) => text.push('&'),
        (2, false) => text.truncate(text.len() - 1),
        _ => {}
    }
}

fn select(pattern: &str, index: usize) -> String {
    let mut pieces = pattern.split(OPEN);
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for (elements, after) in pieces.filter_map(|piece| piece.split_once(CLOSE)) {
        text.push_str(elements.split(ELEMENT).nth(index + 1).unwrap_or_default());
        let rest = after.trim_start_matches([LVALUE, RVALUE]);
        after[..after.len() - rest.len()].chars().for_each(|mark| push_reference(&mut text, mark == RVALUE));
        text.push_str(rest);
    }
    text
}
