//! The rules for `make` that clang's `-MD` and its relatives ask for.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct DependencyFlags {
    /// `-MD` or `-M`.
    pub is_wanted: bool,
    /// `-MF`.
    pub file: Option<PathBuf>,
    /// `-MT` and `-MQ`, as they are to be written.
    pub targets: Vec<String>,
    /// `-MP`: an empty rule for each included file, so that `make` goes on when one is removed.
    pub has_empty_rules: bool,
}

impl DependencyFlags {
    /// The rule by which `product`, unless the flags name other targets, is made from a source and the files it
    /// includes.
    pub fn rule(&self, product: &Path, source: &Path, included: &[PathBuf]) -> String {
        let name = |path: &Path| quoted(&path.strip_prefix(".").unwrap_or(path).to_string_lossy());
        let mut seen = HashSet::from([name(source)]);
        let included: Vec<String> =
            included.iter().map(|path| name(path)).filter(|it| seen.insert(it.clone())).collect();
        let mut rule =
            if self.targets.is_empty() { quoted(&product.to_string_lossy()) } else { self.targets.join(" ") };
        rule.push(':');
        let source = (source != "-").then(|| name(source));
        rule.extend(source.iter().chain(&included).map(|file| format!(" {file}")));
        rule.push('\n');
        rule.extend(included.iter().filter(|_| self.has_empty_rules).map(|file| format!("{file}:\n")));
        rule
    }
}

/// A file's name as one word of a rule. A line end cannot be quoted, so it becomes the wildcard for one character.
pub fn quoted(name: &str) -> String {
    let mut word = String::new();
    for character in name.chars() {
        match character {
            ' ' | '\t' => {
                // Backslashes count only before a blank, and are doubled there.
                let backslashes = word.len() - word.trim_end_matches('\\').len();
                word += &"\\".repeat(backslashes + 1);
            }
            '#' => word.push('\\'),
            '$' => word.push('$'),
            _ => {}
        }
        word.push(if character == '\n' { '?' } else { character });
    }
    word
}
