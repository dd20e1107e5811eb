//! What a signal does to the command: it leaves no temporary file, and one that stands for an error becomes that error.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

static TEMPORARIES: Mutex<Temporaries> = Mutex::new(Temporaries(BTreeSet::new()));

/// Whether the first Ctrl-C is left to the running job, and whether that has come.
static DEFERS_INTERRUPT: AtomicBool = AtomicBool::new(false);
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// The files to remove if a signal ends the process.
pub struct Temporaries(BTreeSet<CString>);

impl Temporaries {
    pub fn add(&mut self, path: &Path) {
        self.0.extend(CString::new(path.as_os_str().as_encoded_bytes()));
    }

    pub fn forget(&mut self, path: &Path) {
        let _ = CString::new(path.as_os_str().as_encoded_bytes()).map(|path| self.0.remove(&path));
    }
}

/// Runs `step` to its end before an interrupt takes effect, whichever thread receives that.
pub fn uninterrupted<T>(step: impl FnOnce(&mut Temporaries) -> T) -> T {
    system::while_blocked(|| step(&mut TEMPORARIES.lock().unwrap_or_else(PoisonError::into_inner)))
}

/// Runs a job that ends soon once [`is_interrupted`], and only then lets Ctrl-C end the process. A second one does at once.
pub fn with_interrupt_deferred<T>(job: impl FnOnce() -> T) -> T {
    DEFERS_INTERRUPT.store(true, SeqCst);
    let result = job();
    DEFERS_INTERRUPT.store(false, SeqCst);
    is_interrupted().then(system::interrupt);
    result
}

pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(SeqCst)
}

#[cfg(target_os = "linux")]
pub use system::run_child;
pub use system::{install, while_blocked};

#[cfg(unix)]
#[allow(unsafe_code, reason = "signals are the C library's")]
mod system {
    use std::ffi::c_int;
    use std::sync::TryLockError;
    use std::{mem, ptr};

    use libc::{SIG_BLOCK, SIG_DFL, SIG_IGN, SIG_SETMASK, sighandler_t, sigset_t};
    use libc::{SIGABRT, SIGBUS, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGXCPU, SIGXFSZ};

    use super::{DEFERS_INTERRUPT, IS_INTERRUPTED, SeqCst, TEMPORARIES};

    const INTERRUPTS: [c_int; 5] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU];
    /// How often the handler asks for the list, a millisecond apart. Its own thread may hold it, if that aborted.
    const ATTEMPTS: u32 = 5000;

    pub fn install() {
        // Ignored, these make the write fail.
        [SIGPIPE, SIGXFSZ].into_iter().for_each(|signal| _ = exchange(signal, Some(SIG_IGN)));
        for signal in INTERRUPTS.into_iter().chain([SIGBUS, SIGABRT]) {
            // What the caller ignores, as `nohup` does, stays ignored.
            if exchange(signal, None) != SIG_IGN {
                exchange(signal, Some(handle as extern "C" fn(c_int) as sighandler_t));
            }
        }
    }

    /// Runs a program to its end. It gets the interrupts that are meant for the command, and does not outlive it.
    #[cfg(target_os = "linux")]
    pub fn run_child(mut command: std::process::Command) -> std::io::Result<std::process::ExitStatus> {
        use std::os::unix::process::CommandExt;

        let mut awaited = interrupts();
        let mut before = awaited;
        // SAFETY: the sets and the record are locals, and the child makes only calls that a handler may.
        unsafe {
            // While it is ignored, a child's end is never told.
            exchange(libc::SIGCHLD, Some(SIG_DFL));
            libc::sigaddset(&mut awaited, libc::SIGCHLD);
            libc::pthread_sigmask(SIG_BLOCK, &awaited, &mut before);
            command.pre_exec(move || {
                exchange(SIGXFSZ, Some(SIG_DFL));
                libc::pthread_sigmask(SIG_SETMASK, &before, ptr::null_mut());
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            });
            let status = command.spawn().and_then(|mut child| {
                loop {
                    if let Some(status) = child.try_wait()? {
                        return Ok(status);
                    }
                    let mut sent: libc::siginfo_t = mem::zeroed();
                    let signal = libc::sigwaitinfo(&awaited, &mut sent);
                    // What a terminal sends has reached the child already.
                    if INTERRUPTS.contains(&signal) && sent.si_code != libc::SI_KERNEL {
                        libc::kill(child.id() as libc::pid_t, signal);
                    }
                }
            });
            libc::pthread_sigmask(SIG_SETMASK, &before, ptr::null_mut());
            status
        }
    }

    /// The signal's handler so far.
    fn exchange(signal: c_int, handler: Option<sighandler_t>) -> sighandler_t {
        // SAFETY: zeros are a valid `sigaction`, and `handle` does only what a handler may.
        unsafe {
            let (mut new, mut old): (libc::sigaction, libc::sigaction) = mem::zeroed();
            (new.sa_sigaction, new.sa_mask) = (handler.unwrap_or(SIG_DFL), interrupts());
            libc::sigaction(signal, if handler.is_some() { &new } else { ptr::null() }, &mut old);
            old.sa_sigaction
        }
    }

    fn interrupts() -> sigset_t {
        // SAFETY: the set is a local, and is cleared first.
        unsafe {
            let mut set = mem::zeroed();
            libc::sigemptyset(&mut set);
            INTERRUPTS.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
            set
        }
    }

    pub fn while_blocked<T>(step: impl FnOnce() -> T) -> T {
        let mut before = interrupts();
        // SAFETY: both sets are valid, here and below.
        unsafe { libc::pthread_sigmask(SIG_BLOCK, &interrupts(), &mut before) };
        let result = step();
        unsafe { libc::pthread_sigmask(SIG_SETMASK, &before, ptr::null_mut()) };
        result
    }

    pub fn interrupt() {
        // SAFETY: the call takes no pointer.
        unsafe { libc::raise(SIGINT) };
    }

    extern "C" fn handle(signal: c_int) {
        if signal == SIGINT && DEFERS_INTERRUPT.swap(false, SeqCst) {
            return IS_INTERRUPTED.store(true, SeqCst);
        }
        let message = match signal {
            // All that the command maps is its input.
            SIGBUS => "gfxasm: error: an input file was cut short, or became unreadable, while it was in use\n",
            // Rust aborts when an allocation fails.
            SIGABRT if crate::heap::has_run_out() => "gfxasm: error: out of memory\n",
            _ => "",
        };
        // The list stays locked to the end, so that no other thread makes another file.
        let temporaries = (0..ATTEMPTS).find_map(|_| match TEMPORARIES.try_lock() {
            Ok(list) => Some(list),
            Err(TryLockError::Poisoned(list)) => Some(list.into_inner()),
            Err(TryLockError::WouldBlock) => {
                std::thread::sleep(std::time::Duration::from_millis(1));
                None
            }
        });
        // SAFETY: a handler may make each of these calls, and the strings outlive them.
        unsafe {
            temporaries.iter().flat_map(|list| &list.0).for_each(|path| _ = libc::unlink(path.as_ptr()));
            if !message.is_empty() {
                libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
                libc::_exit(1);
            }
            // It arrives when the handler returns, so the caller sees what ended the command.
            exchange(signal, Some(SIG_DFL));
            libc::raise(signal);
        }
        mem::forget(temporaries);
    }
}

#[cfg(not(unix))]
mod system {
    pub fn install() {}

    pub fn interrupt() {}

    pub fn while_blocked<T>(step: impl FnOnce() -> T) -> T {
        step()
    }
}
