//! Opens the inputs that a command line names, and prints what jobs have to say about them.

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use gfxasm::{Event, Input, Loader};

use crate::output::fit_for;
use crate::{failure, heap, progress};

/// The device and inode of each file that was opened.
static OPENED: Mutex<Vec<(u64, u64)>> = Mutex::new(Vec::new());
/// Those that are mapped, as they were then.
static MAPPED: Mutex<Vec<(PathBuf, Metadata)>> = Mutex::new(Vec::new());

pub fn show(event: Event) {
    match event {
        Event::Warning(message) => failure::warning(message),
        Event::Note(message) => failure::note(message),
        Event::Diagnostics(diagnostics) => failure::diagnostics(diagnostics),
        Event::Printed(text) => failure::to_stderr(fit_for(&io::stderr(), text)),
        Event::Progress { entries, bytes, .. } => progress::show(entries, bytes),
        _ => {}
    }
}

/// Opens a file, a `file://` URI, or standard input for `-`.
pub fn open(loader: &Loader, path: impl AsRef<Path>) -> gfxasm::Result<Input> {
    let input = if path.as_ref() == "-" { loader.stdin() } else { loader.open(&path) }?;
    let _ = OPENED.lock().map(|mut opened| opened.extend(input.metadata().and_then(identity)));
    if let Some(file) = input.metadata().filter(|_| gfxasm::unstable::is_mapped(&input)) {
        let _ = MAPPED.lock().map(|mut mapped| mapped.push((path.as_ref().into(), file.clone())));
    }
    heap::prepare_for(input.bytes().len());
    Ok(input)
}

/// An error if a mapped file has shrunk. What its last page has lost reads as zeros, and no signal tells of that.
pub fn check_whole() -> io::Result<()> {
    let has_shrunk = |(path, then): &&(PathBuf, Metadata)| {
        path.metadata()
            .is_ok_and(|now| identity(then).is_some_and(|it| identity(&now) == Some(it)) && now.len() < then.len())
    };
    match MAPPED.lock().ok().and_then(|mapped| Some(mapped.iter().find(has_shrunk)?.0.clone())) {
        Some(path) => Err(io::Error::other(format!("{}: the file was cut short while it was in use", path.display()))),
        None => Ok(()),
    }
}

/// Whether the command has read this file, under any name.
pub fn was_opened(file: &Metadata) -> bool {
    identity(file).is_some_and(|identity| OPENED.lock().is_ok_and(|opened| opened.contains(&identity)))
}

/// What all names of one file have in common, where the system tells.
fn identity(_file: &Metadata) -> Option<(u64, u64)> {
    #[cfg(unix)]
    return Some((std::os::unix::fs::MetadataExt::dev(_file), std::os::unix::fs::MetadataExt::ino(_file)));
    #[cfg(not(unix))]
    None
}
