//! Leads from a host file to the kpack archives that hold its code, looking where ROCm's runtime looks.
//!
//! This is the one place where a name in an input is opened as a path. Only regular files are, and only to be read.

use std::path::{Path, PathBuf};
use std::{env, fs};

use gfxasm_codeobj::{Error, Printable, Result};
use gfxasm_container::{Container, KpackReference, OutsideFile};

use super::bytes::FileBytes;

/// Archives to use in place of those that the file names, and archives to try before them.
const INSTEAD: &str = "ROCM_KPACK_PATH";
const FIRST: &str = "ROCM_KPACK_PATH_PREFIX";

/// The table of contents of a file, with what kpack archives hold for it. `path` is where it was opened.
pub(crate) fn container_of(bytes: &[u8], path: Option<&Path>) -> Result<Container> {
    let mut container = Container::parse(bytes)?;
    let Some(reference) = container.reference.clone() else { return Ok(container) };
    let listed = |variable| {
        let paths = env::var_os(variable).filter(|paths| !paths.is_empty())?;
        Some(Vec::from_iter(env::split_paths(&paths)))
    };
    let patterns = listed(INSTEAD).unwrap_or_else(|| {
        let home = path.map(directory_of).unwrap_or_default();
        let own = reference.search_paths.iter().map(|pattern| home.join(pattern));
        listed(FIRST).into_iter().flatten().chain(own).collect()
    });
    // A relative path means nothing for a file that came through a pipe, or from memory.
    let is_usable = |pattern: &&PathBuf| path.is_some() || listed(INSTEAD).is_some() || pattern.is_absolute();
    let found: Vec<_> = patterns.iter().filter(is_usable).flat_map(|pattern| expanded(pattern)).collect();
    for path in &found {
        let name = shown(path);
        let fault = |why: &dyn std::fmt::Display| Error::new(format!("its GPU code is kept in {name}: {why}"));
        let bytes = Box::new(FileBytes::open_path(path).map_err(|error| fault(&error))?);
        container.follow(OutsideFile { name: name.clone(), bytes }).map_err(|error| fault(&error))?;
    }
    if !container.entries.is_empty() {
        return Ok(container);
    }
    let list = |paths: &[PathBuf]| Vec::from_iter(paths.iter().map(|path| shown(path))).join(", ");
    let why = match found[..] {
        [] => format!("none is at {}", list(&patterns)),
        _ => format!("`{}` is not in {}", Printable(&reference.name), list(&found)),
    };
    Err(Error::new(format!("its GPU code is kept in a kpack archive, and {why}; give the archive, or set {INSTEAD}")))
}

fn shown(path: &Path) -> String {
    Printable(path.as_os_str().as_encoded_bytes()).to_string()
}

/// The directory in which the file itself lies, and not a link to it.
fn directory_of(path: &Path) -> PathBuf {
    let real = path.is_symlink().then(|| path.canonicalize().ok()).flatten();
    real.as_deref().unwrap_or(path).parent().map(Path::to_owned).unwrap_or_default()
}

/// The regular files that a path stands for, with any target in the place of [`KpackReference::TARGET`].
fn expanded(pattern: &Path) -> Vec<PathBuf> {
    let mut paths = vec![pattern.to_owned()];
    let around = |part| Some((part, Path::file_name(part)?.to_str()?.split_once(KpackReference::TARGET)?));
    if let Some((part, (before, after))) = pattern.ancestors().filter_map(around).last() {
        let (directory, rest) = (part.with_file_name(""), pattern.strip_prefix(part).unwrap_or(pattern));
        let is_match = |name: &String| {
            let target = name.strip_prefix(before).and_then(|name| name.strip_suffix(after));
            target.is_some_and(|target| target.starts_with("gfx") || target.starts_with("amdgcn"))
        };
        let names = fs::read_dir(directory.join(".")).into_iter().flatten();
        let names = names.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).filter(is_match);
        paths = names.map(|name| directory.join(name).iter().chain(rest).collect()).collect();
        paths.sort();
    }
    paths.retain(|path| path.is_file());
    paths
}
