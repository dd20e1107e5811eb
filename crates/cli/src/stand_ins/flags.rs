//! Flags as LLVM's tools take them: one dash or two, `=` or the next word, and `@file`.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::{Arg, ArgAction};

use super::response_file;
use crate::{Failure, Outcome};

/// The command line of a stand-in for an LLVM tool. `K` tells its flags apart.
pub struct Tool<K: 'static> {
    pub about: &'static str,
    pub example: &'static str,
    /// Whether `-dr` means `-d -r`.
    pub groups_letters: bool,
    pub flags: &'static [Flag<K>],
}

pub struct Flag<K> {
    key: K,
    /// Without dashes.
    names: &'static [&'static str],
    takes: Takes,
    value_name: &'static str,
    help: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    Optional,
    Value,
    Joined,
}

type Str = &'static str;

impl<K> Flag<K> {
    /// `-name`.
    pub const fn switch(key: K, names: &'static [Str], help: Str) -> Flag<K> {
        Flag { key, names, takes: Takes::Nothing, value_name: "", help }
    }

    /// `-name` or `-name=VALUE`.
    pub const fn optional(key: K, names: &'static [Str], value_name: Str, help: Str) -> Flag<K> {
        Flag { key, names, takes: Takes::Optional, value_name, help }
    }

    /// `-name=VALUE` or `-name VALUE`.
    pub const fn value(key: K, names: &'static [Str], value_name: Str, help: Str) -> Flag<K> {
        Flag { key, names, takes: Takes::Value, value_name, help }
    }

    /// Like [`Flag::value`], and also `-nameVALUE` for a name of one letter or one that ends in a comma: `-Idir`,
    /// `-Wl,-shared`.
    pub const fn joined(key: K, names: &'static [Str], value_name: Str, help: Str) -> Flag<K> {
        Flag { key, names, takes: Takes::Joined, value_name, help }
    }
}

#[derive(Debug, PartialEq)]
pub enum Word<K> {
    /// A flag and its value, which is empty where it has none.
    Flag(K, String),
    Input(PathBuf),
}

impl<K: Copy> Tool<K> {
    /// The flags and inputs in their order. Answers `--help`, and refuses an unknown flag.
    pub fn read(&self, command: &'static str, words: Vec<OsString>) -> Outcome<Vec<Word<K>>> {
        let mut words = response_file::expand(words)?.into_iter();
        let mut read = Vec::new();
        while let Some(word) = words.next() {
            if word == "--" {
                read.extend(words.by_ref().map(|word| Word::Input(word.into())));
            } else if word == "-" || !word.as_encoded_bytes().starts_with(b"-") {
                read.push(Word::Input(word.into()));
            } else if word == "--help" || word == "-help" {
                let help = self.describe().bin_name(format!("gfxasm {command}")).render_help();
                return Err(Failure::done_after(help.to_string()));
            } else {
                let word = text(&word)?;
                let unknown = || Failure::usage(format!("`{command}` has no flag {word}; --help lists its flags"));
                for (flag, value) in self.split(word).ok_or_else(unknown)? {
                    let value = match (flag.takes, value) {
                        (Takes::Nothing, Some(_)) => return Err(Failure::usage(format!("{word} takes no value"))),
                        (_, Some(value)) => value.to_owned(),
                        (Takes::Nothing | Takes::Optional, None) => String::new(),
                        (Takes::Value | Takes::Joined, None) => {
                            let missing = || Failure::usage(format!("{word} needs a value: {}", flag.value_name));
                            text(&words.next().ok_or_else(missing)?)?.to_owned()
                        }
                    };
                    read.push(Word::Flag(flag.key, value));
                }
            }
        }
        Ok(read)
    }

    fn named(&self, name: &str) -> Option<&Flag<K>> {
        self.flags.iter().find(|flag| flag.names.contains(&name))
    }

    /// The flags in a word that starts with a dash, each with the value that the word holds for it.
    fn split<'a>(&self, word: &'a str) -> Option<Vec<(&Flag<K>, Option<&'a str>)>> {
        let body = word.strip_prefix("--").unwrap_or(&word[1..]);
        let (name, value) = body.split_once('=').map_or((body, None), |(name, value)| (name, Some(value)));
        if let Some(flag) = self.named(name) {
            return Some(vec![(flag, value)]);
        }
        if let Some(comma) = body.find(',')
            && let Some(flag) = self.named(&body[..=comma])
        {
            return Some(vec![(flag, Some(&body[comma + 1..]))]);
        }
        let mut flags = Vec::new();
        let mut rest = &word[1..];
        while let Some((letter, after)) = rest.split_at_checked(1) {
            let flag = self.named(letter)?;
            if flag.takes == Takes::Joined {
                flags.push((flag, Some(after).filter(|after| !after.is_empty())));
                return Some(flags);
            }
            if !self.groups_letters || flag.takes != Takes::Nothing {
                return None;
            }
            flags.push((flag, None));
            rest = after;
        }
        rest.is_empty().then_some(flags)
    }

    /// The same flags in clap's terms, for help, completions and the manual.
    pub fn describe(&self) -> clap::Command {
        let flags = self.flags.iter().map(|flag| {
            let mut arg = Arg::new(flag.names[0]).help(flag.help);
            for &name in flag.names {
                arg = match (name.parse::<char>(), arg.get_short(), arg.get_long()) {
                    (Ok(letter), None, _) => arg.short(letter),
                    (Ok(letter), ..) => arg.visible_short_alias(letter),
                    (_, _, None) => arg.long(name),
                    _ => arg.visible_alias(name),
                };
            }
            match flag.takes {
                Takes::Nothing => arg.action(ArgAction::SetTrue),
                Takes::Optional => arg.value_name(flag.value_name).num_args(0..=1).require_equals(true),
                Takes::Value | Takes::Joined => arg.value_name(flag.value_name),
            }
        });
        let notes = "Flags take one dash or two, and @FILE reads more of them from a file.";
        clap::Command::new("gfxasm")
            .about(self.about)
            .after_help(format!("{notes}\n\nExample:\n  {}", self.example))
            .disable_help_flag(true)
            .arg(Arg::new("FILE").num_args(0..).value_hint(clap::ValueHint::FilePath).help("The input"))
            .args(flags)
            .arg(Arg::new("help").long("help").action(ArgAction::Help).help("Print help"))
    }
}

fn text(word: &OsStr) -> Outcome<&str> {
    word.to_str().ok_or_else(|| Failure::usage(format!("{} is not valid UTF-8", word.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOOL: Tool<char> = Tool {
        about: "",
        example: "",
        groups_letters: true,
        flags: &[
            Flag::switch('d', &["d", "disassemble"], ""),
            Flag::switch('r', &["r"], ""),
            Flag::value('m', &["mcpu"], "CPU", ""),
            Flag::joined('I', &["I"], "DIR", ""),
            Flag::joined('W', &["Wl,"], "FLAGS", ""),
            Flag::optional('b', &["build-id"], "KIND", ""),
        ],
    };

    fn read(line: &str) -> Option<String> {
        let words = TOOL.read("tool", line.split(' ').map(OsString::from).collect()).ok()?;
        let shown = words.iter().map(|word| match word {
            Word::Flag(key, value) => format!("{key}:{value}"),
            Word::Input(path) => path.display().to_string(),
        });
        Some(shown.collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn every_spelling_is_read() {
        assert_eq!(read("-mcpu=a --mcpu b -disassemble x -").unwrap(), "m:a m:b d: x -");
        assert_eq!(read("-Ia=b -I c -Wl,-z,x=1 -drIe").unwrap(), "I:a=b I:c W:-z,x=1 d: r: I:e");
        assert_eq!(read("--build-id x --build-id=sha1 -- -d").unwrap(), "b: x b:sha1 -d");
    }

    #[test]
    fn wrong_flags_are_refused() {
        for line in ["-q", "-dq", "--dr", "-mcpu", "-mcpugfx900", "-d=1", "-dé"] {
            assert_eq!(read(line), None, "{line}");
        }
    }
}
