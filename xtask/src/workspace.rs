//! Building what is measured, and a place for files.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::Result;
use crate::call::Call;

/// Cargo's target directory, two levels above this program.
fn target_directory() -> Result<PathBuf> {
    Ok(env::current_exe()?.ancestors().nth(2).ok_or("xtask is not in a target directory")?.into())
}

/// Builds what `selection` names, and gives the program at `path` in the profile's directory.
pub fn build(profile: &str, selection: &str, path: &str) -> Result<Call> {
    let cargo = Call::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    let call = cargo.words("build --profile").word(profile).words(selection);
    if !call.command().current_dir(env!("CARGO_MANIFEST_DIR")).status()?.success() {
        return Err(format!("`{call}` failed").into());
    }
    Ok(Call::new(target_directory()?.join(if profile == "dev" { "debug" } else { profile }).join(path)))
}

/// The command that the user names, or else a fresh build.
pub fn gfxasm(given: Option<&Path>, profile: &str) -> Result<Call> {
    match given {
        Some(path) => Ok(Call::new(path)),
        None => build(profile, "--package gfxasm-cli", "gfxasm"),
    }
}

/// A task's directory. It outlasts the task, so that an input can be profiled or looked at.
pub struct Scratch(pub PathBuf);

impl Scratch {
    pub fn new(task: &str) -> Result<Scratch> {
        let directory = target_directory()?.join("xtask").join(task);
        fs::create_dir_all(&directory)?;
        Ok(Scratch(directory))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path(name);
        fs::write(&path, contents).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        Ok(path)
    }
}
