//! Runs the command in a directory of its own.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

/// The program under test.
pub fn program() -> PathBuf {
    std::env::var_os("TESTED_GFXASM").map_or(env!("CARGO_BIN_EXE_gfxasm").into(), PathBuf::from)
}

/// A fresh directory, removed at the end of a test that passes.
pub struct Sandbox(PathBuf);

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Default for Sandbox {
    fn default() -> Sandbox {
        Sandbox::new()
    }
}

impl Sandbox {
    pub fn new() -> Sandbox {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("cli-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let _ = fs::remove_dir_all(&directory);
        fs::create_dir_all(&directory).unwrap();
        Sandbox(directory)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// The sorted names in a directory.
    pub fn list(&self, directory: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(directory)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `gfxasm` with the words of `line`, which is split at white space.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(program());
        command.args(line.split_whitespace()).current_dir(&self.0).env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Run {
        self.pipe(line, "")
    }

    /// Runs after `ulimit` with these arguments.
    #[track_caller]
    pub fn run_limited(&self, limit: &str, line: &str) -> Run {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &format!("ulimit {limit} && exec \"$@\""), "sh"])
            .arg(program())
            .args(line.split_whitespace());
        // A backtrace must not change how the command ends.
        Run::of(shell.current_dir(&self.0).env("RUST_BACKTRACE", "1"), &[])
    }

    /// Runs with these bytes on standard input.
    #[track_caller]
    pub fn pipe(&self, line: &str, stdin: impl AsRef<[u8]>) -> Run {
        Run::of(&mut self.command(line), stdin.as_ref())
    }

    /// The standard output of a run that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let run = self.run(line);
        assert_eq!(run.status, 0, "gfxasm {line}\n{}{}", run.stdout, run.stderr);
        run.stdout
    }

    /// The standard error of a run that must end with this status.
    #[track_caller]
    pub fn fails(&self, status: i32, line: &str) -> String {
        let run = self.run(line);
        assert_eq!(run.status, status, "gfxasm {line}\n{}{}", run.stdout, run.stderr);
        run.stderr
    }
}

impl Run {
    #[track_caller]
    pub fn of(command: &mut Command, stdin: &[u8]) -> Run {
        let output = output_of(command, stdin);
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let status = output.status.code().expect("no signal ends the command");
        Run { status, stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

/// Runs a command to its end, with these bytes on standard input.
#[track_caller]
pub fn output_of(command: &mut Command, stdin: &[u8]) -> Output {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        // A command may end without reading.
        scope.spawn(move || pipe.write_all(stdin).is_ok());
        child.wait_with_output().unwrap()
    })
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let _ = fs::remove_dir_all(&self.0);
        }
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
