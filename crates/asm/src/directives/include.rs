//! `.include` and `.incbin`: the only directives that touch files.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use gfxasm_codeobj::Printable;
use gfxasm_syntax::expr::{parse_constant, token};
use gfxasm_syntax::{Cursor, Error, Result};
use hashbrown::HashMap;

use crate::assembler::Assembler;
use crate::sources::{Origin, Reason};
use crate::{limits, scan};

/// Each included file is read once.
pub type Includes<'s> = HashMap<PathBuf, (Origin, &'s [u8])>;

#[cfg(unix)]
fn path_of(name: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name).into()
}

#[cfg(not(unix))]
fn path_of(name: &[u8]) -> PathBuf {
    String::from_utf8_lossy(name).into_owned().into()
}

fn read(path: &Path, span: &Range<usize>) -> Result<Vec<u8>> {
    let contents = std::fs::File::open(path).and_then(|mut file| {
        if file.metadata()?.len() > limits::SECTION_BYTES {
            return Err(std::io::Error::other(format!("it is larger than {} MiB", limits::SECTION_BYTES >> 20)));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map(|_| bytes)
    });
    contents.map_err(|why| Error::new(span.clone(), format!("cannot read `{}`: {why}", path.display())))
}

impl Assembler<'_> {
    /// Takes a file's name, and finds the file. Devices and pipes are no files: reading one might never end.
    fn find_file(&mut self, cursor: &mut Cursor<'_>) -> Result<(PathBuf, Range<usize>)> {
        let start = cursor.at;
        let name = token::string(cursor)?;
        let span = cursor.span_from(start);
        if !self.options.file_access {
            return Err(Error::new(span, "file access is switched off"));
        }
        let includer = self.sources.origin(cursor.text, start).file;
        let beside = Path::new(self.sources.file(includer).0).parent().filter(|_| !self.is_llvm());
        let listed = self.options.include_directories.iter().map(PathBuf::as_path);
        let path = path_of(&name);
        let folders = [Path::new("")].into_iter().chain(listed).chain(beside);
        let found = folders.map(|folder| folder.join(&path)).find(|it| self.includes.contains_key(it) || it.is_file());
        match found {
            Some(path) => Ok((path, span)),
            None => {
                let error = self.fatal(span, format!("cannot find the file `{}`", Printable(&name)));
                Err(error.with_help("name its directory with `-I`"))
            }
        }
    }

    #[inline(never)]
    pub(super) fn include(&mut self, start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
        let (path, span) = self.find_file(cursor)?;
        scan::expect_end(cursor)?;
        self.check_nesting(&span)?;
        let (origin, text) = match self.includes.get(&path) {
            Some(&(origin, text)) => (origin, self.admit(Some(text), &span)?),
            None => {
                let bytes = self.arena.alloc_slice_copy(&read(&path, &span)?);
                let file = self.add_file(path.display().to_string(), bytes).map_err(|why| Error::new(span, why))?;
                *self.includes.entry(path).or_insert(file)
            }
        };
        let call = self.sources.spot(cursor.text, cursor.span_from(start));
        self.read(text, origin, Reason::File, call);
        Ok(())
    }

    pub(super) fn include_binary(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let (path, span) = self.find_file(cursor)?;
        let mut numbers = [0, usize::MAX];
        for number in &mut numbers {
            if cursor.eat(b',') && cursor.peek() != b',' {
                let start = cursor.at;
                let value = usize::try_from(parse_constant(cursor, self)?);
                *number = value.map_err(|_| Error::new(cursor.span_from(start), "this cannot be negative"))?;
            }
        }
        let [skip, count] = numbers;
        let bytes = read(&path, &span)?;
        self.admit(Some(&bytes), &span)?;
        let rest = bytes
            .get(skip..)
            .ok_or_else(|| Error::new(span.clone(), format!("the file has only {} bytes", bytes.len())))?;
        let wanted = &rest[..count.min(rest.len())];
        self.sections.has_room(wanted.len() as u64).map_err(|why| self.fatal(span, why))?;
        self.put_bytes(wanted);
        Ok(())
    }
}
