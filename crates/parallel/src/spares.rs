//! Buffers that are used again, so that a job finds its memory mapped and its cache of lines filled.

use std::sync::{Mutex, PoisonError};
use std::thread::{self, ThreadId};

/// Each goes back to the thread that has used it, whose core still has it in its cache.
pub struct Spares<T>(Mutex<Vec<Spare<T>>>);

/// It may be given back by any thread.
pub struct Spare<T> {
    pub value: T,
    user: ThreadId,
}

impl<T> Default for Spares<T> {
    fn default() -> Spares<T> {
        Spares(Mutex::default())
    }
}

impl<T> Spares<T> {
    /// Of this thread's, the one that came back last, or else a new one.
    pub fn take(&self, new: impl FnOnce() -> T) -> Spare<T> {
        let (user, mut all) = (thread::current().id(), self.0.lock().unwrap_or_else(PoisonError::into_inner));
        let own = all.iter().rposition(|spare| spare.user == user).map(|index| all.remove(index));
        drop(all);
        own.unwrap_or_else(|| Spare { value: new(), user })
    }

    pub fn give_back(&self, spare: Spare<T>) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(spare);
    }
}
