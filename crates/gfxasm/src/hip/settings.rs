//! The flags of `gfxasm exec`, on their way through the environment to each process that uses HIP.

use std::ffi::OsString;
use std::fs::File;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::{RunOptions, Target};

/// What a process tells the command, by leaving a file of this name.
#[derive(Clone, Copy, Debug)]
pub enum News {
    /// An error was printed.
    Failure,
    /// A launch was chosen to be saved.
    Recording,
}

/// The default is what a library has that is loaded without the command.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// It holds the libraries, and what the processes tell the command and each other.
    pub directory: Option<PathBuf>,
    /// As the user gave it.
    pub device: Option<Target>,
    /// Whether the sanitizer watches each launch.
    pub sanitize: bool,
    /// The rules that it leaves out.
    pub allowed: Vec<String>,
    /// Whether messages to a terminal may have colour.
    pub is_coloured: bool,
    /// The threads for a launch; None for one on each core.
    pub jobs: Option<usize>,
    /// The most instructions of a launch; None for any number.
    pub max_steps: Option<u64>,
    /// Where launches are saved.
    pub record: Option<PathBuf>,
    /// The globs of the kernels whose launches are saved; none for all.
    pub kernels: Vec<String>,
    /// Which launches of each of them, from 1; None for the first.
    pub launches: Option<RangeInclusive<u64>>,
}

/// Reads `3`, `3-5`, `3-` or `all`.
pub fn parse_launches(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    let (first, last) = if text == "all" { ("1", "") } else { text.split_once('-').unwrap_or((text, text)) };
    let ends = first.parse().ok().zip(if last.is_empty() { Some(u64::MAX) } else { last.parse().ok() });
    let range = ends.filter(|&(first, last)| 1 <= first && first <= last).map(|(first, last)| first..=last);
    range.ok_or("expected a number from 1 on, a range such as 3-5 or 3-, or `all`")
}

fn variable(name: &str) -> String {
    format!("GFXASM_EXEC_{name}")
}

impl Settings {
    /// All are set, so that none is left from a command further out.
    pub fn variables(&self) -> impl Iterator<Item = (String, OsString)> {
        let text = |value: Option<String>| OsString::from(value.unwrap_or_default());
        let all = [
            ("DIRECTORY", self.directory.clone().unwrap_or_default().into()),
            ("MCPU", text(self.device.map(|device| device.to_string()))),
            ("SANITIZE", text(self.sanitize.then(|| "1".into()))),
            ("ALLOW", self.allowed.join("\n").into()),
            ("COLOUR", text(self.is_coloured.then(|| "1".into()))),
            ("JOBS", text(self.jobs.map(|jobs| jobs.to_string()))),
            ("MAX_STEPS", text(self.max_steps.map(|steps| steps.to_string()))),
            ("RECORD", self.record.clone().unwrap_or_default().into()),
            ("KERNELS", self.kernels.join("\n").into()),
            ("LAUNCHES", text(self.launches.as_ref().map(|range| format!("{}-{}", range.start(), range.end())))),
        ];
        all.into_iter().map(|(name, value)| (variable(name), value))
    }

    /// The inverse of [`Settings::variables`].
    pub fn from_environment() -> Settings {
        Settings::from_variables(|name| std::env::var_os(name))
    }

    fn from_variables(lookup: impl Fn(&str) -> Option<OsString>) -> Settings {
        let get = |name| lookup(&variable(name)).filter(|value| !value.is_empty());
        let text = |name| get(name).and_then(|value| value.into_string().ok()).unwrap_or_default();
        Settings {
            directory: get("DIRECTORY").map(PathBuf::from),
            device: get("MCPU").and_then(|_| text("MCPU").parse().ok()),
            sanitize: get("SANITIZE").is_some(),
            allowed: text("ALLOW").lines().map(String::from).collect(),
            is_coloured: get("COLOUR").is_some(),
            jobs: text("JOBS").parse().ok(),
            max_steps: text("MAX_STEPS").parse().ok(),
            record: get("RECORD").map(PathBuf::from),
            kernels: text("KERNELS").lines().map(String::from).collect(),
            launches: parse_launches(&text("LAUNCHES")).ok(),
        }
    }

    /// What watches each launch. It is an error if a rule is unknown.
    pub fn options(&self) -> crate::Result<RunOptions> {
        let mut options = RunOptions { sanitize: self.sanitize, ..RunOptions::default() };
        self.allowed.iter().try_fold(&mut options, |options, rule| options.allow(rule))?;
        Ok(options)
    }

    /// Tells the command.
    pub fn tell(&self, news: News) {
        self.directory.iter().for_each(|directory| _ = File::create(directory.join(format!("{news:?}"))));
    }

    /// Whether any process has done that.
    pub fn was_told(&self, news: News) -> bool {
        self.directory.as_ref().is_some_and(|directory| directory.join(format!("{news:?}")).exists())
    }

    /// A number that no other process of this command has got, from 1.
    pub fn claim_number(&self) -> u32 {
        let Some(directory) = &self.directory else { return 1 };
        let is_taken = |number: &u32| {
            let claim = File::create_new(directory.join(format!("process-{number}")));
            claim.is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists)
        };
        (1..u32::MAX).find(|number| !is_taken(number)).unwrap_or(u32::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_come_back_from_their_variables() {
        let all = Settings {
            directory: Some("/a b".into()),
            device: "gfx90a:xnack+".parse().ok(),
            sanitize: true,
            allowed: vec!["a".into(), "b".into()],
            is_coloured: true,
            jobs: Some(3),
            max_steps: Some(7),
            record: Some("/c".into()),
            kernels: vec!["f<a, b>".into(), "g*".into()],
            launches: parse_launches("2-").ok(),
        };
        for settings in [all, Settings::default()] {
            let lookup = |name: &str| settings.variables().find(|(known, _)| known == name).map(|(_, value)| value);
            assert_eq!(Settings::from_variables(lookup), settings);
        }
    }
}
