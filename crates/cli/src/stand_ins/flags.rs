//! Flags as LLVM's tools take them: one dash or two, `=` or the next word, and `@file`.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::{Arg, ArgAction};

use super::response_file;
use crate::{Failure, Outcome};

/// The command line of a stand-in for an LLVM tool. `C` gathers what one call of it says.
pub struct Tool<C: 'static> {
    pub command: &'static str,
    pub about: &'static str,
    pub example: &'static str,
    /// Whether `-dr` means `-d -r`.
    pub groups_letters: bool,
    /// Takes a word that is no flag.
    pub input: fn(&mut C, PathBuf) -> Outcome,
    pub flags: &'static [Flag<C>],
}

pub struct Flag<C> {
    pub takes: Takes,
    /// Without dashes.
    pub names: &'static [&'static str],
    pub value_name: &'static str,
    pub help: &'static str,
    /// Gets the value, which is empty where there is none.
    pub effect: fn(&mut C, &str) -> Outcome,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    /// `-name`.
    Switch,
    /// `-name` or `-name=VALUE`.
    Optional,
    /// `-name=VALUE` or `-name VALUE`.
    Value,
    /// The same, and `-nameVALUE` for a name of one letter or one that ends in a comma: `-Idir`, `-Wl,-shared`.
    Joined,
    /// `-name VALUE` or `-nameVALUE`, for a name of any length: `-MFk.d`.
    Attached,
    /// Any word that starts with `-name`, whose rest is the value: `-Wall`.
    Prefix,
}

/// A table of flags. Each is `Takes [names] "VALUE"?: "help" => effect;`, where the effect may use `?` and the two
/// variables that the table starts with.
macro_rules! flags {
    (|$call:ident, $value:ident|
     $($takes:ident $names:tt $($value_name:literal)?: $help:literal => $effect:expr;)*) => {
        &[$($crate::stand_ins::flags::Flag {
            takes: $crate::stand_ins::flags::Takes::$takes,
            names: &$names,
            value_name: concat!($($value_name)?),
            help: $help,
            #[allow(unused_variables, reason = "not every effect needs both")]
            effect: |$call, $value| {
                $effect;
                Ok(())
            },
        }),*]
    };
}
pub(super) use flags;

/// The failure for a value that its flag does not take.
pub fn refused(value: &str) -> Failure {
    Failure::usage(format!("`{value}` is not a value that its flag takes; see --help"))
}

impl<C> Tool<C> {
    /// Gives `call` the flags and inputs in their order. Answers `--help`, and refuses an unknown flag.
    pub fn read(&self, words: Vec<OsString>, mut call: C) -> Outcome<C> {
        let (mut words, command) = (response_file::expand(words)?.into_iter(), self.command);
        while let Some(word) = words.next() {
            if word.is_empty() {
                // Build scripts leave an empty word where an option does not apply.
            } else if word == "--" {
                words.by_ref().try_for_each(|word| (self.input)(&mut call, word.into()))?;
            } else if word == "-" || !word.as_encoded_bytes().starts_with(b"-") {
                (self.input)(&mut call, word.into())?;
            } else if word == "--help" || word == "-help" {
                let help = self.describe().bin_name(format!("gfxasm {command}")).render_help();
                return Err(Failure::done_after(help.to_string()));
            } else {
                let word = text(&word)?;
                let unknown = || Failure::usage(format!("`{command}` has no flag {word}; --help lists its flags"));
                for (flag, value) in self.split(word).ok_or_else(unknown)? {
                    match (flag.takes, value) {
                        (Takes::Switch, Some(_)) => return Err(Failure::usage(format!("{word} takes no value"))),
                        (Takes::Value | Takes::Joined | Takes::Attached, None) => {
                            let missing = || Failure::usage(format!("{word} needs a value: {}", flag.value_name));
                            (flag.effect)(&mut call, text(&words.next().ok_or_else(missing)?)?)?;
                        }
                        (_, value) => (flag.effect)(&mut call, value.unwrap_or_default())?,
                    }
                }
            }
        }
        Ok(call)
    }

    fn named(&self, name: &str) -> Option<&Flag<C>> {
        self.flags.iter().find(|flag| flag.names.contains(&name))
    }

    /// The flags in a word that starts with a dash, each with the value that the word holds for it.
    fn split<'a>(&self, word: &'a str) -> Option<Vec<(&Flag<C>, Option<&'a str>)>> {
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
        let attachable = self.flags.iter().filter(|flag| matches!(flag.takes, Takes::Attached | Takes::Prefix));
        let attached = attachable
            .flat_map(|flag| flag.names.iter().filter_map(move |name| Some((flag, word[1..].strip_prefix(name)?))));
        if let Some((flag, value)) = attached.min_by_key(|(_, value)| value.len()) {
            return Some(vec![(flag, Some(value))]);
        }
        let mut flags = Vec::new();
        let mut rest = &word[1..];
        while let Some((letter, after)) = rest.split_at_checked(1) {
            let flag = self.named(letter)?;
            if flag.takes == Takes::Joined {
                flags.push((flag, Some(after).filter(|after| !after.is_empty())));
                return Some(flags);
            }
            if !self.groups_letters || flag.takes != Takes::Switch {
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
                Takes::Switch => arg.action(ArgAction::SetTrue),
                Takes::Optional => arg.value_name(flag.value_name).num_args(0..=1).require_equals(true),
                Takes::Prefix => arg.value_name(flag.value_name).num_args(0..=1),
                Takes::Value | Takes::Joined | Takes::Attached => arg.value_name(flag.value_name),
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

    const TOOL: Tool<Vec<String>> = Tool {
        command: "tool",
        about: "",
        example: "",
        groups_letters: true,
        input: |seen, path| {
            seen.push(path.display().to_string());
            Ok(())
        },
        flags: flags! { |seen, value|
            Switch ["d", "disassemble"]: "" => seen.push(format!("d:{value}"));
            Switch ["r"]: "" => seen.push(format!("r:{value}"));
            Value ["mcpu"] "CPU": "" => seen.push(format!("m:{value}"));
            Joined ["I"] "DIR": "" => seen.push(format!("I:{value}"));
            Joined ["Wl,"] "FLAGS": "" => seen.push(format!("W:{value}"));
            Optional ["build-id"] "KIND": "" => seen.push(format!("b:{value}"));
        },
    };

    fn read(line: &str) -> Option<String> {
        Some(TOOL.read(line.split(' ').map(OsString::from).collect(), Vec::new()).ok()?.join(" "))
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
