//! Runs the case files in the folders beside this file. README.md has their format.
//!
//! `CASES=check/` chooses the files whose paths have that text. `BLESS=1` writes what the commands print into the files.

#[path = "../common/mod.rs"]
pub mod common;
mod tools;
mod transcript;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, thread};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases");

fn case_files() -> Vec<PathBuf> {
    let inside = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let is_case = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "case" || ending == "recorded");
    inside(CASES.into()).flat_map(inside).filter(is_case).collect()
}

fn name_of(path: &Path) -> String {
    path.strip_prefix(CASES).unwrap().to_string_lossy().replace('\\', "/")
}

/// What is wrong with one case file, after it has been blessed if that is asked for and allowed.
fn faults_of(path: &Path) -> Vec<String> {
    let written = fs::read_to_string(path).unwrap();
    let faults = match transcript::replay(&written) {
        Err(fault) => vec![fault],
        Ok(replay) if env::var_os("BLESS").is_some() && path.extension().unwrap() == "case" => {
            if !replay.differences.is_empty() {
                fs::write(path, replay.text).unwrap();
            }
            Vec::new()
        }
        Ok(replay) => replay.differences,
    };
    faults.iter().map(|fault| format!("{}:{fault}", name_of(path))).collect()
}

#[test]
fn the_commands_print_what_the_case_files_say() {
    let chosen = env::var("CASES").unwrap_or_default();
    let mut files = case_files();
    files.retain(|path| name_of(path).contains(&chosen));
    assert!(!files.is_empty(), "no case file has `{chosen}` in its path");

    let (queue, faults) = (Mutex::new(files), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().pop();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                for found in std::iter::from_fn(next).map(|path| faults_of(&path)) {
                    faults.lock().unwrap().extend(found);
                }
            });
        }
    });
    let mut faults = faults.into_inner().unwrap();
    faults.sort();
    assert!(faults.is_empty(), "\n{}\nIf the new output is right, run again with BLESS=1.", faults.join("\n"));
}
