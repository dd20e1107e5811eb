//! `.include` and `.incbin`: the only directives that touch files, which they do through the options' provider.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use gfxasm_codeobj::Printable;
use gfxasm_syntax::expr::token;
use gfxasm_syntax::{Cursor, Result};
use hashbrown::HashMap;

use super::Query;
use super::usage::ExpansionUse;
use crate::environment::{Env, FirstLine};
use crate::limits::INCLUDED_BYTES;
use crate::scan::{self, Excerpt, since};

/// Looking for a file takes about as long as so many macro calls.
const COST: u64 = 32;

/// Each included source is read once.
pub struct Includes<'s> {
    env: Env<'s>,
    by_spelling: HashMap<PathBuf, (FirstLine, &'s [u8])>,
    by_identity: HashMap<PathBuf, &'s [u8]>,
}

fn path_of(name: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(name).into_owned().into();
}

impl<'s> Includes<'s> {
    pub fn new(env: Env<'s>) -> Includes<'s> {
        Includes { env, by_spelling: HashMap::new(), by_identity: HashMap::new() }
    }

    /// Takes a file's name, and finds the file.
    fn find<'t>(&self, cursor: &mut Cursor<'t>, usage: &mut ExpansionUse<'_>) -> Result<(PathBuf, Excerpt<'t>)> {
        let (env, start) = (self.env, cursor.at);
        let (name, at) = (token::string(cursor)?, since(cursor, start));
        if !env.options.file_access {
            return Err(at.error("file access is switched off"));
        }
        usage.count(COST, 0, at)?;
        let mut sources = env.sources_mut();
        let includer = sources.origin(cursor.text, start).file;
        let beside = Path::new(sources.file(includer).0).parent().filter(|_| env.rules.extensions);
        let listed = env.options.include_directories.iter().map(PathBuf::as_path);
        let mut paths = [Path::new("")].into_iter().chain(listed).chain(beside).map(|it| it.join(path_of(&name)));
        let found =
            paths.find(|path| self.by_spelling.contains_key(path) || env.options.files.identify(path).is_some());
        found.map(|path| (path, at)).ok_or_else(|| {
            let error = env.fatal(at, format!("cannot find the file `{}`", Printable(&name)));
            error.with_help("name its directory with `-I`")
        })
    }

    /// At most `count` bytes from `skip` on.
    fn read(&self, path: &Path, [skip, count]: [u64; 2], at: Excerpt<'_>) -> Result<Vec<u8>> {
        let too_large = || io::Error::other(format!("it is larger than {} MiB", INCLUDED_BYTES >> 20));
        let contents = self.env.options.files.open(path, skip).and_then(|(length, file)| {
            let rest =
                length.checked_sub(skip).ok_or_else(|| io::Error::other(format!("it has only {length} bytes")))?;
            if rest.min(count) > INCLUDED_BYTES {
                return Err(too_large());
            }
            // Some files, such as those of /proc, hold more than their length says.
            let mut bytes = Vec::with_capacity(rest.min(count) as usize);
            file.take(count.min(INCLUDED_BYTES + 1)).read_to_end(&mut bytes)?;
            if bytes.len() as u64 > INCLUDED_BYTES { Err(too_large()) } else { Ok(bytes) }
        });
        contents.map_err(|why| at.error(format!("cannot read `{}`: {why}", path.display())))
    }

    /// Takes the operand of `.include`, and gives the file's text and the operand's place. A file that comes again
    /// counts as an expansion, and not as more source.
    pub fn source<'t>(
        &mut self,
        cursor: &mut Cursor<'t>,
        usage: &mut ExpansionUse,
    ) -> Result<(FirstLine, &'s [u8], Excerpt<'t>)> {
        let (env, (path, at)) = (self.env, self.find(cursor, usage)?);
        scan::expect_end(cursor)?;
        if let Some(&(origin, text)) = self.by_spelling.get(&path) {
            return usage.count(0, text.len(), at).map(|()| (origin, text, at));
        }
        let (name, identity) = (path.display().to_string(), env.options.files.identify(&path).unwrap_or(path.clone()));
        env.keep_text(name.len());
        let (origin, text) = if let Some(&text) = self.by_identity.get(&identity) {
            usage.count(0, text.len(), at)?;
            (env.sources_mut().add_file(name, text), text)
        } else {
            let bytes = env.arena.alloc_slice_copy(&self.read(&path, [0, u64::MAX], at)?);
            env.add_file(name, bytes).map_err(|why| env.fatal(at, why))?
        };
        self.by_identity.insert(identity, text);
        self.by_spelling.insert(path, (origin, text));
        Ok((origin, text, at))
    }

    /// Takes the operands of `.incbin`.
    pub fn binary(&self, cursor: &mut Cursor, usage: &mut ExpansionUse, query: &mut impl Query) -> Result<Vec<u8>> {
        let (path, at) = self.find(cursor, usage)?;
        let mut skip_and_count = [0, u64::MAX];
        for number in &mut skip_and_count {
            if cursor.eat(b',') && cursor.peek() != b',' {
                let (start, value) = (cursor.at, u64::try_from(query.constant(cursor)?));
                *number = value.map_err(|_| since(cursor, start).error("this cannot be negative"))?;
            }
        }
        self.read(&path, skip_and_count, at)
    }
}
