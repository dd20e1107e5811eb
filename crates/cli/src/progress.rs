//! A progress bar on standard error, for work that takes long enough to need one. All that prints hides it first.

use std::io::{self, IsTerminal};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::failure::to_stderr;

const WIDTH: u64 = 30;
const DELAY: Duration = Duration::from_millis(300);

static IS_SHOWN: AtomicBool = AtomicBool::new(false);

/// Each argument is how much is done, and how much there is.
pub fn show(entries: (usize, usize), bytes: (u64, u64)) {
    /// When the bar first appears; None where no bar is wanted.
    static DUE: OnceLock<Option<Instant>> = OnceLock::new();
    let due = || {
        let is_wanted = io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        is_wanted.then(|| Instant::now() + DELAY)
    };
    if entries.0 < entries.1 && DUE.get_or_init(due).is_some_and(|due| Instant::now() >= due) {
        to_stderr(line(entries, bytes));
        IS_SHOWN.store(true, Ordering::Relaxed);
    }
}

pub fn hide() {
    if IS_SHOWN.swap(false, Ordering::Relaxed) {
        to_stderr("\x1b[K");
    }
}

fn line(entries: (usize, usize), bytes: (u64, u64)) -> String {
    let filled = (bytes.0 * WIDTH / bytes.1.max(1)) as usize;
    format!("[{:<width$}] {}/{}\r", "#".repeat(filled), entries.0, entries.1, width = WIDTH as usize)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_bar_fills_by_bytes() {
        assert_eq!(super::line((1, 4), (100, 300)), "[##########                    ] 1/4\r");
    }
}
