//! Watches a kernel run: counts what each instruction does, shows the values in one wave, and finds who stored a byte.
//!
//! Each of these is an [`Observer`](gfxasm_emulator::Observer) of the emulator, and [`Combined`] makes one of several.
//! None changes what the kernel computes. They know addresses only: the caller leads those back to lines.

mod banks;
mod combined;
mod element;
mod last_store;
mod profile;
mod trace;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use combined::Combined;
pub use element::ElementType;
pub use last_store::{LastStores, Store};
pub use profile::{Counts, Profiler};
pub use trace::{Probe, Subject, Tracer};

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
