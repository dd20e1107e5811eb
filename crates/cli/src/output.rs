//! Output that streams, and files that appear whole or not at all.

mod colour;
mod draft;

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use self::colour::Painter;
use self::draft::{Draft, Predecessor};
use crate::{Outcome, input, progress, signals};

/// Pieces of this size or more go to the system without a copy.
const BUFFER: usize = 16 << 10;
/// So many files that are finished together stay open, well within any system's limit. The others wait under other names.
const OPEN_FILES: usize = 64;

/// Where a command writes. A file is put in place by [`Destination::finish`]; dropping the value leaves it as it was.
///
/// Errors name the file, so `?` is all they need.
pub struct Destination {
    name: String,
    writer: BufWriter<File>,
    draft: Option<Draft>,
    painter: Option<Painter>,
}

impl Destination {
    pub fn stdout() -> io::Result<Destination> {
        // `Stdout` looks for line ends in all that passes through it.
        #[cfg(unix)]
        let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
        #[cfg(windows)]
        let handle = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
        Ok(Destination::new("<stdout>".to_owned(), handle.map_err(|error| named("<stdout>", error))?.into(), None))
    }

    /// Starts a file, or standard output for `-`.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Destination> {
        let path = path.as_ref();
        if path == "-" {
            return Destination::stdout();
        }
        let name = path.display().to_string();
        let (file, draft) = open(path).map_err(|error| named(&name, error))?;
        Ok(Destination::new(name, file, draft))
    }

    /// Starts the file of an optional `-o`, or else standard output.
    pub fn create_or_stdout(path: Option<&Path>) -> io::Result<Destination> {
        path.map_or_else(Destination::stdout, Destination::create)
    }

    /// Writes a whole file.
    pub fn save(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        let mut output = Destination::create(path)?;
        output.write_all(bytes.as_ref())?;
        output.finish()
    }

    /// Writes to standard output. Unlike `print!`, it does not panic when the pipe is closed.
    pub fn print(text: impl AsRef<[u8]>) -> Outcome {
        Ok(Destination::save("-", text)?)
    }

    /// The same for text beside the command's files, which are still to be written if the text's reader has gone.
    pub fn print_aside(text: impl AsRef<[u8]>) -> io::Result<()> {
        Destination::stdout()?.write_aside(text)
    }

    /// Writes such text at once.
    pub fn write_aside(&mut self, text: impl AsRef<[u8]>) -> io::Result<()> {
        progress::hide();
        // Past the buffer, where text that was refused would be tried again.
        match self.writer.flush().and_then(|()| self.writer.get_mut().write_all(text.as_ref())) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(named(&self.name, error)),
            _ => Ok(()),
        }
    }

    fn new(name: String, file: File, draft: Option<Draft>) -> Destination {
        Destination { name, writer: BufWriter::with_capacity(BUFFER, file), draft, painter: None }
    }

    /// Whether colour is welcome: on a terminal or under `CLICOLOR_FORCE`, and never under `NO_COLOR`.
    pub fn wants_colour(&self) -> bool {
        self.draft.is_none() && wants_colour(self.writer.get_ref())
    }

    /// Says that assembly source follows, which is then coloured if [`Destination::wants_colour`].
    pub fn colour_source(&mut self) {
        self.painter = self.wants_colour().then(Painter::default);
    }

    /// Gives a file that is being made these permissions, if its file system has any.
    pub fn set_permissions(&self, permissions: fs::Permissions) {
        if self.draft.is_some() {
            let _ = self.writer.get_ref().set_permissions(permissions);
        }
    }

    /// Runs a job that writes here, and finishes. The output of one that fails only for a part of its input is kept.
    pub fn fill<T>(mut self, job: impl FnOnce(&mut Destination) -> gfxasm::Result<T>) -> Outcome<T> {
        let result = job(&mut self);
        if result.as_ref().err().is_none_or(gfxasm::Error::is_partial) {
            self.finish()?;
        }
        Ok(result?)
    }

    /// Finishes all of them, or none if one cannot be written. A signal waits until all have their names.
    pub fn finish_together(files: impl Iterator<Item = io::Result<Destination>>) -> io::Result<()> {
        let (mut open, mut parked) = (Vec::new(), Vec::new());
        for file in files {
            let mut file = file?;
            file.flush()?;
            match file.draft.take_if(|_| open.len() >= OPEN_FILES) {
                Some(mut draft) => {
                    draft.park(file.writer.get_ref()).map_err(|error| named(&file.name, error))?;
                    parked.push((file.name, draft));
                }
                None => open.push(file),
            }
        }
        signals::while_blocked(|| {
            open.into_iter().try_for_each(Destination::finish)?;
            parked.into_iter().try_for_each(|(name, draft)| draft.publish_parked().map_err(|error| named(&name, error)))
        })
    }

    pub fn finish(mut self) -> io::Result<()> {
        if let Some(mut painter) = self.painter.take() {
            self.write_all(&painter.finish())?;
        }
        self.flush()?;
        input::check_whole()?;
        if let Some(draft) = self.draft.take() {
            draft.publish(self.writer.get_ref()).map_err(|error| named(&self.name, error))?;
        }
        Ok(())
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        progress::hide();
        let written = match &mut self.painter {
            Some(painter) => self.writer.write_all(&painter.paint(bytes)).map(|()| bytes.len()),
            None => self.writer.write(bytes),
        };
        written.map_err(|error| named(&self.name, error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().map_err(|error| named(&self.name, error))
    }
}

fn named(name: &str, error: io::Error) -> io::Error {
    // Where the system reads a mapped input for us, it gives this in place of the signal.
    #[cfg(unix)]
    if error.raw_os_error() == Some(libc::EFAULT) {
        return io::Error::other("an input file was cut short, or became unreadable, while it was in use");
    }
    io::Error::new(error.kind(), format!("cannot write {name}: {error}"))
}

/// Text from an input, without what the stream would obey if it is a terminal.
pub fn fit_for<'a>(stream: &impl IsTerminal, text: &'a [u8]) -> Cow<'a, [u8]> {
    if stream.is_terminal() { without_controls(text).into_bytes().into() } else { text.into() }
}

pub fn without_controls(text: &[u8]) -> String {
    String::from_utf8_lossy(text).replace(|it: char| it.is_control() && it != '\t' && it != '\n', "\u{fffd}")
}

/// Whether colour is welcome on a stream such as standard error.
pub fn wants_colour(stream: &impl IsTerminal) -> bool {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    variable("NO_COLOR").is_none()
        && (variable("CLICOLOR_FORCE").is_some_and(|value| value != "0")
            || stream.is_terminal() && variable("TERM").is_none_or(|value| value != "dumb"))
}

fn open(path: &Path) -> io::Result<(File, Option<Draft>)> {
    // As many links as Linux follows.
    const LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..LINKS {
        let names_open_stream = path.starts_with("/dev/fd") || path.starts_with("/proc");
        let existing = match fs::symlink_metadata(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            found => Some(found?),
        };
        match existing {
            Some(link) if link.is_symlink() && !names_open_stream => {
                let target = fs::read_link(&path)?;
                path.pop();
                path.push(target);
            }
            // A device or a pipe cannot be swapped for another.
            Some(special) if !special.is_file() => return Ok((File::options().append(true).open(&path)?, None)),
            _ => {
                let predecessor = match &existing {
                    None => Predecessor::None,
                    Some(old) if input::was_opened(old) => Predecessor::Input,
                    Some(_) => Predecessor::Output,
                };
                let (file, draft) = Draft::start(path, predecessor)?;
                if let Some(old) = existing {
                    // Where root edits a user's file, it stays the user's.
                    #[cfg(unix)]
                    if predecessor == Predecessor::Input {
                        use std::os::unix::fs::{MetadataExt, fchown};
                        let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
                    }
                    // Some file systems have no permissions.
                    let _ = file.set_permissions(old.permissions());
                }
                return Ok((file, Some(draft)));
            }
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_terminal_gets_lines_and_tabs_but_no_escapes() {
        assert_eq!(super::without_controls(b"\ta\x1b[2J\xc2\x9b\n"), "\ta\u{fffd}[2J\u{fffd}\n");
    }
}
