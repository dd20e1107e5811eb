//! `@file` arguments.

use std::ffi::OsString;

use gfxasm::Loader;

use crate::{Failure, Outcome, input, limits};

/// Puts the words of each `@file` in its place.
pub fn expand(mut words: Vec<OsString>) -> Outcome<Vec<OsString>> {
    let mut expanded = Vec::with_capacity(words.len());
    let (mut files, mut bytes) = (0, 0);
    words.reverse();
    while let Some(word) = words.pop() {
        let Some(path) = word.to_str().and_then(|word| word.strip_prefix('@')) else {
            expanded.push(word);
            continue;
        };
        let input = input::open(&Loader::new(), path)?;
        files += 1;
        bytes += input.bytes().len();
        if files > limits::RESPONSE_FILES || bytes > limits::RESPONSE_FILE_BYTES {
            let (files, megabytes) = (limits::RESPONSE_FILES, limits::RESPONSE_FILE_BYTES >> 20);
            let limit = format!("the limit is {files} files of {megabytes} MiB in all");
            return Err(Failure::usage(format!("@{path}: too many arguments from files ({limit})")));
        }
        let text = str::from_utf8(input.bytes()).map_err(|error| Failure::input(format!("{path}: {error}")))?;
        words.extend(split(text.trim_start_matches('\u{feff}')).into_iter().rev().map(OsString::from));
    }
    Ok(expanded)
}

/// Splits at white space. Quotes of either kind join, and a backslash takes the next character as it is.
fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.get_or_insert_default().push(characters.next().unwrap_or('\\')),
            _ if quote == Some(character) => quote = None,
            '"' | '\'' if quote.is_none() => {
                word.get_or_insert_default();
                quote = Some(character);
            }
            _ if quote.is_none() && character.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn quotes_and_backslashes_join_words() {
        assert_eq!(super::split("a\\ b  \"c 'd\"e\r\n'' f"), ["a b", "c 'de", "", "f"]);
    }
}
