//! What each operation does, in a line.
//!
//! An operation without a line of its own may be a variation of a shorter name: `image_sample_c` is `image_sample` with
//! the phrase for `c`. One that has neither gets an empty summary, which a test of `gfxasm-isa` refuses.

use std::collections::{BTreeMap, BTreeSet};

use crate::Result;
use crate::read::IsaDescription;

pub struct Summaries {
    /// In the order of the operations.
    pub texts: Vec<String>,
    /// The names that have a line and that no operation needs.
    pub unused: Vec<String>,
}

struct SummaryLines<'a> {
    description: &'a IsaDescription,
    by_name: BTreeMap<&'a str, &'a str>,
    used: BTreeSet<&'a str>,
}

impl SummaryLines<'_> {
    fn of(&mut self, name: &str) -> Option<String> {
        if let Some((&known, text)) = self.by_name.get_key_value(name) {
            self.used.insert(known);
            return Some(text.to_string());
        }
        let (stem, word) = name.rsplit_once('_')?;
        let blocks = self.description.blocks("variations").iter();
        let blocks = blocks.filter(|block| block.head.texts().skip(1).any(|start| name.starts_with(start)));
        let phrase = blocks.flat_map(|block| &block.body).find(|line| line.word(0) == word)?.word(1);
        Some(format!("{}{}{phrase}", self.of(stem)?, if phrase.starts_with(',') { "" } else { " " }))
    }
}

pub fn summaries(description: &IsaDescription, operations: &[String]) -> Result<Summaries> {
    let mut lines = SummaryLines { description, by_name: BTreeMap::new(), used: BTreeSet::new() };
    for line in description.blocks("summaries").iter().flat_map(|block| &block.body) {
        let words: Vec<&str> = line.texts().collect();
        let [names @ .., text] = &words[..] else { continue };
        if names.is_empty() {
            return line.blame(Err("expected operations and then their summary".into()));
        }
        if let Some(name) = names.iter().find(|name| lines.by_name.insert(**name, *text).is_some()) {
            return line.blame(Err(format!("`{name}` has two summaries")));
        }
    }
    let texts = operations.iter().map(|name| lines.of(name).unwrap_or_default()).collect();
    let unused = lines.by_name.keys().filter(|name| !lines.used.contains(*name)).map(|name| name.to_string()).collect();
    Ok(Summaries { texts, unused })
}
