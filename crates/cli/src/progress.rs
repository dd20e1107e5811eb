//! A progress bar on standard error, for work that takes long enough to need one.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use crate::failure::to_stderr;

const WIDTH: u64 = 30;
const DELAY: Duration = Duration::from_millis(300);

pub struct Progress {
    /// When the bar first appears; None where no bar is wanted.
    start: Option<Instant>,
    is_shown: bool,
    done: (usize, u64),
    total: (usize, u64),
}

impl Progress {
    pub fn new(count: usize, bytes: u64) -> Progress {
        let wanted =
            count > 1 && io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        let start = wanted.then(|| Instant::now() + DELAY);
        Progress { start, is_shown: false, done: (0, 0), total: (count, bytes) }
    }

    /// Counts one more entry. `report` runs with the bar out of the way, so it may print.
    pub fn advance<T>(&mut self, bytes: u64, report: impl FnOnce() -> T) -> T {
        self.clear();
        let result = report();
        self.done = (self.done.0 + 1, self.done.1 + bytes);
        if self.start.is_some_and(|due| Instant::now() >= due) {
            to_stderr(self.line());
            self.is_shown = true;
        }
        result
    }

    fn line(&self) -> String {
        let filled = (self.done.1 * WIDTH / self.total.1.max(1)) as usize;
        format!("[{:<width$}] {}/{}\r", "#".repeat(filled), self.done.0, self.total.0, width = WIDTH as usize)
    }

    fn clear(&mut self) {
        if std::mem::take(&mut self.is_shown) {
            to_stderr("\x1b[K");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_bar_fills_by_bytes() {
        let mut progress = super::Progress::new(4, 300);
        progress.advance(100, || ());
        assert_eq!(progress.line(), "[##########                    ] 1/4\r");
    }
}
