//! Starting threads, as many as there is room for.

use std::cell::Cell;
use std::rc::Rc;

use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// What a main thread usually has.
const STACK: usize = 8 << 20;
/// The addresses that glibc's allocator reserves for each thread.
const ARENA: usize = 64 << 20;

thread_local! {
    /// The pool of the [`as_one_team`] that this thread is in.
    static TEAM: Cell<Option<Rc<ThreadPool>>> = const { Cell::new(None) };
}

/// Lets all calls that `work` makes on this thread share `threads` threads, the caller among them. One that has done
/// its half of a [`both`](crate::both) then helps with the other half, which it must therefore not wait for.
pub fn as_one_team<T>(threads: usize, work: impl FnOnce() -> T) -> T {
    struct Restores(Option<Rc<ThreadPool>>);
    impl Drop for Restores {
        fn drop(&mut self) {
            TEAM.set(self.0.take());
        }
    }
    let _outer = Restores(TEAM.replace((threads > 1).then(|| pool_of(threads - 1)).flatten()));
    work()
}

/// The team's pool, or else one of up to `threads` threads. None if there is no room for them or the system refuses one.
pub fn pool_of(threads: usize) -> Option<Rc<ThreadPool>> {
    let team = TEAM.take();
    TEAM.set(team.clone());
    team.or_else(|| new_pool(threads).map(Rc::new))
}

fn new_pool(threads: usize) -> Option<ThreadPool> {
    // Under `ulimit -v`, stacks and arenas may take a quarter of the address space.
    let affordable = address_space().map_or(usize::MAX, |limit| (limit / 4 / (STACK + ARENA) as u64) as usize);
    let builder = ThreadPoolBuilder::new().num_threads(threads.min(affordable)).stack_size(STACK);
    (affordable > 1).then(|| start_beside(builder)).flatten()
}

/// Keeps the new threads off the caller's core, if it may use another. In a virtual machine, Linux takes a halted core
/// for a busy one: it would queue them behind the caller, and move them only after several milliseconds.
#[cfg(target_os = "linux")]
fn start_beside(builder: ThreadPoolBuilder) -> Option<ThreadPool> {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

    let own = sched_getcpu();
    let others = sched_getaffinity(None).ok().filter(|_| own < CpuSet::MAX_CPU).and_then(|mut cores| {
        cores.unset(own);
        (cores.count() > 0).then_some(cores)
    });
    let Some(others) = others else { return builder.build().ok() };
    let pool = builder.start_handler(move |_| _ = sched_setaffinity(None, &others)).build().ok();
    // A thread has to run once before it can move itself.
    std::thread::yield_now();
    pool
}

#[cfg(not(target_os = "linux"))]
fn start_beside(builder: ThreadPoolBuilder) -> Option<ThreadPool> {
    builder.build().ok()
}

fn address_space() -> Option<u64> {
    #[cfg(target_os = "linux")]
    return rustix::process::getrlimit(rustix::process::Resource::As).current;
    #[cfg(not(target_os = "linux"))]
    None
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use rustix::thread::sched_getaffinity;

    use super::*;

    #[test]
    fn new_threads_leave_one_core_to_the_caller_who_keeps_them_all() {
        let cores = || sched_getaffinity(None).unwrap().count();
        let before = cores();
        assert_eq!(pool_of(2).unwrap().broadcast(|_| cores()), [(before - 1).max(1); 2]);
        assert_eq!(cores(), before);
    }
}
