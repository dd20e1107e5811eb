//! A file that gets its name only when it is complete.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use crate::signals::{Temporaries, uninterrupted};

/// What has the draft's name so far.
#[derive(Clone, Copy, PartialEq)]
pub enum Predecessor {
    None,
    /// A file that running the command again would make again.
    Output,
    /// Perhaps the only copy, so the new file must be on the disk before this one goes.
    Input,
}

pub struct Draft {
    destination: PathBuf,
    predecessor: Predecessor,
    /// The file's name for now. A nameless file is better: the system removes it however the process ends.
    temporary: Option<PathBuf>,
}

impl Draft {
    pub fn start(destination: PathBuf, predecessor: Predecessor) -> io::Result<(File, Draft)> {
        let mut draft = Draft { destination, predecessor, temporary: None };
        let file = nameless::create(draft.directory()).map_or_else(|| draft.create_named(), Ok)?;
        Ok((file, draft))
    }

    /// Lets the file be closed before it is published, by giving it a temporary name.
    pub fn park(&mut self, file: &File) -> io::Result<()> {
        self.settle(file)?;
        match self.temporary {
            Some(_) => Ok(()),
            None => uninterrupted(|list| self.take_temporary_name(list, |path| nameless::link(file, path))),
        }
    }

    pub fn publish_parked(mut self) -> io::Result<()> {
        uninterrupted(|list| self.rename(list))
    }

    fn settle(&self, file: &File) -> io::Result<()> {
        // On Linux, what lacks nameless files is mostly a network's file system, which reports a full disk only here.
        if self.predecessor == Predecessor::Input || (cfg!(target_os = "linux") && self.temporary.is_some()) {
            file.sync_data()?;
        }
        Ok(())
    }

    pub fn publish(mut self, mut file: &File) -> io::Result<()> {
        self.settle(file)?;
        if self.temporary.is_some() {
            return self.publish_parked();
        }
        if self.predecessor == Predecessor::None && nameless::link(file, &self.destination).is_ok() {
            return Ok(());
        }
        let renamed = uninterrupted(|list| {
            self.take_temporary_name(list, |path| nameless::link(file, path)).map(|()| self.rename(list))
        });
        renamed.unwrap_or_else(|_| {
            // An old kernel without /proc cannot give the file a name.
            let mut copy = self.create_named()?;
            let _ = copy.set_permissions(file.metadata()?.permissions());
            file.rewind().and_then(|()| io::copy(&mut file, &mut copy))?;
            self.publish(&copy)
        })
    }

    fn rename(&mut self, list: &mut Temporaries) -> io::Result<()> {
        let Some(temporary) = &self.temporary else { return Ok(()) };
        // Renaming over a file makes ext4 start to write the new one out, which takes a fifth of a small job's time.
        if self.predecessor == Predecessor::Output && nameless::exchange(temporary, &self.destination) {
            let _ = fs::remove_file(temporary);
        } else {
            fs::rename(temporary, &self.destination)?;
        }
        list.forget(temporary);
        self.temporary = None;
        Ok(())
    }

    fn directory(&self) -> &Path {
        self.destination.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    fn create_named(&mut self) -> io::Result<File> {
        uninterrupted(|list| self.take_temporary_name(list, |path| File::create_new(path)))
    }

    fn take_temporary_name<T>(
        &mut self,
        list: &mut Temporaries,
        create: impl Fn(&Path) -> io::Result<T>,
    ) -> io::Result<T> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        loop {
            let count = COUNT.fetch_add(1, Ordering::Relaxed);
            let path = self.directory().join(format!(".gfxasm-{}-{count}.tmp", std::process::id()));
            match create(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                created => return created.inspect(|_| list.add(self.temporary.insert(path))),
            }
        }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if let Some(temporary) = &self.temporary {
            let _ = fs::remove_file(temporary);
            uninterrupted(|list| list.forget(temporary));
        }
    }
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags, linkat};

    use super::{File, Path, io};

    pub fn create(directory: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        rustix::fs::open(directory, flags, Mode::from_raw_mode(0o666)).ok().map(File::from)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        // Before Linux 6.10 the quick way is only for root.
        let through_proc =
            |_| linkat(CWD, format!("/proc/self/fd/{}", file.as_raw_fd()), CWD, path, AtFlags::SYMLINK_FOLLOW);
        Ok(linkat(file, c"", CWD, path, AtFlags::EMPTY_PATH).or_else(through_proc)?)
    }

    pub fn exchange(one: &Path, other: &Path) -> bool {
        rustix::fs::renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE).is_ok()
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

    pub fn exchange(_: &Path, _: &Path) -> bool {
        false
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    use super::*;

    const DESTINATION: &str = "GFXASM_TEST_DRAFT";

    /// What a file system without nameless files gets.
    fn named_draft(destination: PathBuf) -> (File, Draft) {
        let mut draft = Draft { destination, predecessor: Predecessor::Output, temporary: None };
        let mut file = draft.create_named().unwrap();
        file.write_all(b"new").unwrap();
        (file, draft)
    }

    #[test]
    fn a_named_draft_is_published_or_removed() {
        if let Some(destination) = std::env::var_os(DESTINATION) {
            crate::signals::install();
            let _draft = named_draft(destination.into());
            eprintln!("ready");
            return drop(io::stdin().read_line(&mut String::new()));
        }
        let directory = std::env::temp_dir().join(format!("gfxasm-draft-{}", std::process::id()));
        let out = directory.join("out");
        fs::create_dir_all(&directory).and_then(|()| fs::write(&out, "old")).unwrap();
        let state = || (fs::read_dir(&directory).unwrap().count(), fs::read_to_string(&out).unwrap());

        drop(named_draft(out.clone()));
        assert_eq!(state(), (1, "old".into()));

        let mut again = Command::new(std::env::current_exe().unwrap());
        again.args(["a_named_draft", "--nocapture"]).env(DESTINATION, &out);
        let mut child = again.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let _keeps_it_waiting = child.stdin.take();
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        assert_eq!(state(), (2, "old".into()));
        Command::new("sh").arg("-c").arg(format!("kill -TERM {}", child.id())).status().unwrap();
        assert_eq!((child.wait().unwrap().signal(), state()), (Some(libc::SIGTERM), (1, "old".into())));

        let (file, draft) = named_draft(out.clone());
        draft.publish(&file).unwrap();
        assert_eq!(state(), (1, "new".into()));
        fs::remove_dir_all(&directory).unwrap();
    }
}
