//! The text of source lines.
//!
//! The paths come from the code object, and a page is made to be passed on. So a file is read only if its name is
//! that of source code and it lies under a directory that the user chose.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

use crate::limits::{SOURCE_FILE_SIZE, SOURCE_LINE_LENGTH};

const SUFFIXES: &str = "asm c c++ cc cl comp cpp cu cuh cxx f f03 f08 f90 f95 frag glsl h h++ hh hip hlsl hpp hxx inc \
                        inl ipp jl ll mlir mojo py rs s slang tpp vert wgsl zig";

/// How many of a path's last parts are tried under each directory.
const DEEPEST: usize = 32;

#[derive(Default)]
pub struct SourceFiles {
    roots: Vec<PathBuf>,
    /// Those of the roots in which a file that has moved is looked for.
    searched: Vec<PathBuf>,
    /// The lines of each file that was asked for.
    files: Mutex<HashMap<Vec<u8>, Option<Vec<String>>>>,
}

impl SourceFiles {
    /// Lets files under a directory be read.
    pub fn allow(&mut self, directory: &Path) -> std::io::Result<()> {
        self.roots.push(directory.canonicalize()?);
        Ok(())
    }

    /// Also looks there for the ends of paths, since the sources may have been elsewhere when they were compiled.
    pub fn search(&mut self, directory: &Path) -> std::io::Result<()> {
        self.searched.push(directory.to_owned());
        self.allow(directory)
    }

    /// The paths that were asked for and not read, in order.
    pub fn missing(&self) -> Vec<Vec<u8>> {
        let files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        let mut paths: Vec<_> = files.iter().filter(|(_, lines)| lines.is_none()).map(|it| it.0.clone()).collect();
        paths.sort();
        paths
    }

    /// A line without its indentation, counting from 1.
    pub fn line(&self, path: &[u8], number: u32) -> Option<String> {
        let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        if !files.contains_key(path) {
            files.insert(path.to_vec(), str::from_utf8(path).ok().and_then(|path| self.find(Path::new(path))));
        }
        files[path].as_ref()?.get(number.checked_sub(1)? as usize).cloned()
    }

    fn find(&self, path: &Path) -> Option<Vec<String>> {
        let parts = path.components().rev().take_while(|part| matches!(part, Component::Normal(_)));
        let parts: Vec<_> = parts.take(DEEPEST).collect();
        let ends = (1..=parts.len()).rev().map(|count| parts[..count].iter().rev().collect::<PathBuf>());
        let moved = ends.flat_map(|end| self.searched.iter().map(move |directory| directory.join(&end)));
        [path.to_owned()].into_iter().chain(moved).find_map(|candidate| self.read(&candidate))
    }

    fn read(&self, path: &Path) -> Option<Vec<String>> {
        let path = path.canonicalize().ok().filter(|path| self.roots.iter().any(|root| path.starts_with(root)))?;
        let suffix = path.extension()?;
        SUFFIXES.split(' ').find(|known| suffix.eq_ignore_ascii_case(known))?;
        path.metadata().ok().filter(|about| about.is_file() && about.len() <= SOURCE_FILE_SIZE)?;
        let shown = |line: &str| line.trim().replace('\t', " ").chars().take(SOURCE_LINE_LENGTH).collect();
        Some(String::from_utf8_lossy(&fs::read(path).ok()?).lines().map(shown).collect())
    }
}
