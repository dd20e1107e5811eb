//! `.include` and `.incbin`: the only directives that touch files.

use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use gfxasm_codeobj::Printable;
use gfxasm_syntax::expr::{parse_constant, token};
use gfxasm_syntax::{Cursor, Error, Result};
use hashbrown::HashMap;

use crate::assembler::Assembler;
use crate::sources::{Origin, Reason};
use crate::{FileProvider, limits, scan};

/// Looking for a file takes about as long as so many macro calls.
const COST: u64 = 32;

/// Each included file is read once.
#[derive(Default)]
pub struct Includes<'s> {
    by_spelling: HashMap<PathBuf, (Origin, &'s [u8])>,
    by_real_path: HashMap<PathBuf, &'s [u8]>,
}

#[cfg(unix)]
fn path_of(name: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name).into()
}

#[cfg(not(unix))]
fn path_of(name: &[u8]) -> PathBuf {
    String::from_utf8_lossy(name).into_owned().into()
}

/// At most `count` bytes from `skip` on.
fn read(files: &dyn FileProvider, path: &Path, skip: u64, count: u64, span: &Range<usize>) -> Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("it is larger than {} MiB", limits::INCLUDED_BYTES >> 20));
    let contents = files.open(path, skip).and_then(|(length, file)| {
        let rest = length.checked_sub(skip).ok_or_else(|| io::Error::other(format!("it has only {length} bytes")))?;
        if rest.min(count) > limits::INCLUDED_BYTES {
            return Err(too_large());
        }
        // Some files, such as those of /proc, hold more than their length says.
        let mut bytes = Vec::with_capacity(rest.min(count) as usize);
        file.take(count.min(limits::INCLUDED_BYTES + 1)).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > limits::INCLUDED_BYTES { Err(too_large()) } else { Ok(bytes) }
    });
    contents.map_err(|why| Error::new(span.clone(), format!("cannot read `{}`: {why}", path.display())))
}

impl<'s> Assembler<'s> {
    /// Takes a file's name, and finds the file. Devices and pipes are no files: reading one might never end.
    fn find_file(&mut self, cursor: &mut Cursor<'_>) -> Result<(PathBuf, Range<usize>)> {
        let start = cursor.at;
        let name = token::string(cursor)?;
        let span = cursor.span_from(start);
        if !self.options.file_access {
            return Err(Error::new(span, "file access is switched off"));
        }
        self.count_expansions(COST, 0, &span)?;
        let includer = self.sources.origin(cursor.text, start).file;
        let beside = Path::new(self.sources.file(includer).0).parent().filter(|_| !self.is_llvm());
        let listed = self.options.include_directories.iter().map(PathBuf::as_path);
        let path = path_of(&name);
        let folders = [Path::new("")].into_iter().chain(listed).chain(beside);
        let exists = |path: &PathBuf| {
            self.includes.by_spelling.contains_key(path) || self.options.files.identify(path).is_some()
        };
        let found = folders.map(|folder| folder.join(&path)).find(exists);
        match found {
            Some(path) => Ok((path, span)),
            None => {
                let error = self.fatal(span, format!("cannot find the file `{}`", Printable(&name)));
                Err(error.with_help("name its directory with `-I`"))
            }
        }
    }

    /// A file that comes again under another name counts as an expansion, and not as more source.
    fn open(&mut self, path: &Path, span: Range<usize>) -> Result<(Origin, &'s [u8])> {
        let (name, real_path) =
            (path.display().to_string(), self.options.files.identify(path).unwrap_or_else(|| path.into()));
        if let Some(&text) = self.includes.by_real_path.get(&real_path) {
            self.count_expansions(0, text.len(), &span)?;
            return Ok((self.sources.add_file(name, text), text));
        }
        let bytes = self.arena.alloc_slice_copy(&read(&*self.options.files, path, 0, u64::MAX, &span)?);
        let file = self.add_file(name, bytes).map_err(|why| self.fatal(span, why))?;
        self.includes.by_real_path.insert(real_path, file.1);
        Ok(file)
    }

    #[inline(never)]
    pub(super) fn include(&mut self, start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
        let (path, span) = self.find_file(cursor)?;
        scan::expect_end(cursor)?;
        self.check_nesting(&span)?;
        let (origin, text) = match self.includes.by_spelling.get(&path).copied() {
            Some(file) => self.count_expansions(0, file.1.len(), &span).map(|()| file)?,
            None => {
                let file = self.open(&path, span)?;
                self.budget.count_text(path.as_os_str().len());
                *self.includes.by_spelling.entry(path).or_insert(file)
            }
        };
        let call = self.sources.spot(cursor.text, cursor.span_from(start));
        self.read(text, origin, Reason::File, call);
        Ok(())
    }

    pub(super) fn include_binary(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let (path, span) = self.find_file(cursor)?;
        let mut numbers = [0, u64::MAX];
        for number in &mut numbers {
            if cursor.eat(b',') && cursor.peek() != b',' {
                let start = cursor.at;
                let value = u64::try_from(parse_constant(cursor, self)?);
                *number = value.map_err(|_| Error::new(cursor.span_from(start), "this cannot be negative"))?;
            }
        }
        let [skip, count] = numbers;
        let bytes = read(&*self.options.files, &path, skip, count, &span)?;
        // As text, a byte takes up to four.
        self.check_room(bytes.len() as u64 * if self.echo.is_some() { 5 } else { 1 }, span)?;
        self.put_bytes(&bytes);
        Ok(())
    }
}
