//! A command line that can be run many times.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::process::{Command, Output};

use crate::Result;

#[derive(Clone)]
pub struct Call(pub Vec<OsString>);

impl Call {
    pub fn new(program: impl AsRef<OsStr>) -> Call {
        Call(vec![program.as_ref().into()])
    }

    /// With one more argument.
    pub fn word(&self, word: impl AsRef<OsStr>) -> Call {
        Call([&self.0[..], &[word.as_ref().into()]].concat())
    }

    /// With more arguments, which are separated by blanks.
    pub fn words(&self, words: &str) -> Call {
        words.split_whitespace().fold(self.clone(), |call, word| call.word(word))
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.0[0]);
        // Naming the frames of a crash takes LLVM seconds.
        command.args(&self.0[1..]).env("LLVM_DISABLE_SYMBOLIZATION", "1").env("NO_COLOR", "1");
        command
    }

    /// What it prints and how it ends.
    pub fn attempt(&self) -> Result<Output> {
        Ok(self.command().output().map_err(|error| format!("cannot run {}: {error}", self.0[0].display()))?)
    }

    /// Its standard output. It is an error if it fails.
    pub fn output(&self) -> Result<String> {
        let output = self.attempt()?;
        if !output.status.success() {
            let messages = String::from_utf8_lossy(&output.stderr);
            let first: Vec<_> = messages.lines().take(6).collect();
            return Err(format!("`{self}` failed ({})\n{}", output.status, first.join("\n")).into());
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

impl fmt::Display for Call {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.join(OsStr::new(" ")).display().fmt(formatter)
    }
}
