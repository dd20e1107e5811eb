//! A file that gets its name only when it is complete.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

pub struct Draft {
    destination: PathBuf,
    replaces: bool,
    /// The file's name for now. A nameless file is better: the system removes it however the process ends.
    temporary: Option<PathBuf>,
}

impl Draft {
    pub fn start(destination: PathBuf, replaces: bool) -> io::Result<(File, Draft)> {
        let mut draft = Draft { destination, replaces, temporary: None };
        let file = match nameless::create(draft.directory()) {
            Some(file) => file,
            None => draft.take_temporary_name(|path| File::create_new(path))?,
        };
        Ok((file, draft))
    }

    pub fn publish(mut self, file: &File) -> io::Result<()> {
        if self.temporary.is_none() {
            if !self.replaces && nameless::link(file, &self.destination).is_ok() {
                return Ok(());
            }
            self.take_temporary_name(|path| nameless::link(file, path))?;
        }
        if let Some(temporary) = &self.temporary {
            fs::rename(temporary, &self.destination)?;
        }
        self.temporary = None;
        Ok(())
    }

    fn directory(&self) -> &Path {
        self.destination.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    fn take_temporary_name<T>(&mut self, create: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        loop {
            let count = COUNT.fetch_add(1, Ordering::Relaxed);
            let path = self.directory().join(format!(".gfxasm-{}-{count}.tmp", std::process::id()));
            match create(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                created => return created.inspect(|_| self.temporary = Some(path)),
            }
        }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if let Some(temporary) = &self.temporary {
            let _ = fs::remove_file(temporary);
        }
    }
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{Access, AtFlags, CWD, Mode, OFlags};

    use super::{File, Path, io};

    pub fn create(directory: &Path) -> Option<File> {
        // Without /proc the file could never be given a name.
        rustix::fs::access("/proc/self", Access::EXISTS).ok()?;
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        rustix::fs::open(directory, flags, Mode::from_raw_mode(0o666)).ok().map(File::from)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        let open_file = format!("/proc/self/fd/{}", file.as_raw_fd());
        Ok(rustix::fs::linkat(CWD, open_file, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{File, Path, io};

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
