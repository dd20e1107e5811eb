//! Starts the program where the dynamic loader finds our HIP, and waits for it.
//!
//! A temporary directory gets a small library for each of HIP's names, whose functions jump to those of our own.

mod library;
mod shim;

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use gfxasm::unstable::hip::{MAJORS, News, Settings, library_name};

use self::library::Library;
use crate::{Failure, Outcome, failure, signals};

const UNVERSIONED: &str = "libamdhip64.so";

pub fn run(mut settings: Settings, words: &[OsString]) -> Outcome {
    let found = library::find()?;
    let cannot_prepare = |error| Failure::input(format!("cannot put HIP into {}: {error}", env::temp_dir().display()));
    let scratch = tempfile::Builder::new().prefix("gfxasm-").tempdir().map_err(cannot_prepare)?;
    let directory = std::path::absolute(scratch.path()).map_err(cannot_prepare)?;
    let libraries = directory.join("hip");
    write_libraries(&found, &libraries).map_err(cannot_prepare)?;
    let rocm = overlay_rocm(&libraries, &directory.join("rocm")).map_err(cannot_prepare)?;
    settings.directory = Some(libraries.clone());

    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).envs(settings.variables()).env("ROCM_PATH", rocm);
    prepend(&mut command, "LD_LIBRARY_PATH", &libraries);
    if let Some(name) = library::needed_from_rpath(&on_path(&words[0]), UNVERSIONED) {
        prepend(&mut command, "LD_PRELOAD", &libraries.join(name));
    }
    let status =
        signals::run_child(command).map_err(|error| Failure::input(format!("{}: {error}", words[0].display())))?;
    if settings.record.is_some() && !settings.was_told(News::Recording) {
        failure::warning("no launch was recorded");
    }
    match (status.code(), status.signal()) {
        (Some(0), _) if settings.was_told(News::Failure) => {
            Err(Failure::input("the program has ended with status 0, despite the errors above"))
        }
        (Some(0), _) => Ok(()),
        (Some(code), _) => Err(Failure::Status(code as u8)),
        (None, signal) => {
            failure::note(format_args!("{} was ended by {status}", words[0].display()));
            Err(Failure::Status(128 + signal.unwrap_or(0) as u8))
        }
    }
}

fn write_libraries(found: &Path, directory: &Path) -> io::Result<()> {
    // The loader's lists have no escapes.
    if directory.as_os_str().as_encoded_bytes().iter().any(|byte| b": ;$".contains(byte)) {
        return Err(io::Error::other("the dynamic loader cannot take its name; set TMPDIR to another directory"));
    }
    fs::create_dir(directory)?;
    if rustix::fs::statvfs(directory)?.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC) {
        return Err(io::Error::other("no code may run from there; set TMPDIR to another directory"));
    }
    let Library { path, functions } = Library::prepare(found, directory)?;
    for name in MAJORS.map(library_name) {
        fs::write(directory.join(&name), shim::write(&name, &path, &functions))?;
    }
    symlink(library_name(MAJORS[MAJORS.len() - 1]), directory.join(UNVERSIONED))
}

/// Programs such as tinygrad open `$ROCM_PATH/lib/libamdhip64.so`. This makes a ROCm of links, with ours as its HIP and
/// all else as it was, so that a compiler still finds its headers.
fn overlay_rocm(libraries: &Path, overlay: &Path) -> io::Result<PathBuf> {
    let stated = env::var_os("ROCM_PATH").filter(|path| !path.is_empty()).map(std::path::absolute).transpose()?;
    let real = stated.unwrap_or_else(|| if Path::new("/opt/rocm").exists() { "/opt/rocm" } else { "/usr" }.into());
    let overlay_lib = overlay.join("lib");
    fs::create_dir_all(&overlay_lib)?;
    for name in MAJORS.map(library_name).into_iter().chain([UNVERSIONED.into()]) {
        symlink(libraries.join(&name), overlay_lib.join(name))?;
    }
    for (from, into) in [(real.join("lib"), &*overlay_lib), (real, overlay)] {
        for entry in fs::read_dir(from).into_iter().flatten().flatten() {
            let link = into.join(entry.file_name());
            if !link.exists() {
                symlink(entry.path(), link)?;
            }
        }
    }
    Ok(overlay.into())
}

fn prepend(command: &mut Command, variable: &str, path: &Path) {
    let before = env::var_os(variable).filter(|before| !before.is_empty());
    command.env(variable, Vec::from_iter([path.into()].into_iter().chain(before)).join(OsStr::new(":")));
}

/// The file that a command's name stands for.
fn on_path(program: &OsStr) -> PathBuf {
    let directories = env::var_os("PATH").filter(|_| !program.as_encoded_bytes().contains(&b'/'));
    let mut candidates = directories.iter().flat_map(env::split_paths).map(|directory| directory.join(program));
    candidates.find(|path| path.is_file()).unwrap_or_else(|| program.into())
}
