//! Work on several threads whose results arrive in order, so that output does not depend on the thread count.
//!
//! Each call or team has a rayon pool of its own, which ends with it: a program that embeds the library keeps no threads
//! of ours. The caller is one of the threads. No thread is started for one thread or one job, and if the system refuses
//! threads the caller does the work.

pub mod limits;
mod spares;
mod start;

use std::collections::VecDeque;
use std::sync::mpsc::{self, SyncSender, TryRecvError};
use std::sync::{Mutex, PoisonError};

pub use self::spares::{Spare, Spares};
pub use self::start::as_one_team;
use self::start::pool_of;

/// How many jobs may be under way for each thread, so that one long job does not idle the others.
const JOBS_PER_THREAD: usize = 8;

/// Gives `take` the result of `work` on each job, in order, on the calling thread. The first error ends the run.
pub fn in_order<J: Send, T: Send, E>(
    jobs: impl IntoIterator<Item = J>,
    threads: usize,
    work: impl Fn(J) -> T + Sync,
    take: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    in_order_by_weight(jobs.into_iter().map(|job| (job, 0)), threads, work, take)
}

/// The same for jobs that each say how much heap they need: no more than [`limits::WORK_BYTES`] are under way.
pub fn in_order_by_weight<J: Send, T: Send, E>(
    jobs: impl IntoIterator<Item = (J, usize)>,
    threads: usize,
    work: impl Fn(J) -> T + Sync,
    mut take: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    // Looking at the first jobs tells whether there are enough for all the threads.
    let (mut jobs, mut first, mut first_weight, mut wanted) = (jobs.into_iter().fuse(), Vec::new(), 0, threads);
    while first.len() < wanted && first_weight <= limits::WORK_BYTES {
        let Some(job) = jobs.next() else {
            wanted = first.len();
            break;
        };
        first_weight += job.1;
        first.push(job);
    }
    let mut jobs = first.into_iter().chain(jobs).peekable();
    let Some(pool) = (wanted > 1).then(|| pool_of(wanted - 1)).flatten() else {
        return jobs.try_for_each(|(job, _)| take(work(job)));
    };
    let waiting = Mutex::new(VecDeque::<(J, SyncSender<T>)>::new());
    let waiting = || waiting.lock().unwrap_or_else(PoisonError::into_inner);
    let do_next_job = &|| {
        let next = waiting().pop_front();
        next.map(|(job, sender)| _ = sender.send(work(job))).is_some()
    };
    pool.in_place_scope_fifo(|scope| {
        let (mut under_way, mut total) = (VecDeque::new(), 0);
        loop {
            while under_way.len() < JOBS_PER_THREAD * wanted
                && let Some((job, weight)) =
                    jobs.next_if(|job| under_way.is_empty() || total + job.1 <= limits::WORK_BYTES)
            {
                let (sender, receiver) = mpsc::sync_channel(1);
                waiting().push_back((job, sender));
                scope.spawn_fifo(move |_| _ = do_next_job());
                under_way.push_back((receiver, weight));
                total += weight;
            }
            let Some((receiver, weight)) = under_way.pop_front() else { return Ok(()) };
            let result = loop {
                match receiver.try_recv() {
                    Err(TryRecvError::Empty) if do_next_job() => {}
                    Err(_) => break receiver.recv(),
                    Ok(result) => break Ok(result),
                }
            };
            // A job that gives no result has panicked, and the scope passes that on.
            let Ok(result) = result else { return Ok(()) };
            take(result).inspect_err(|_| waiting().clear())?;
            total -= weight;
        }
    })
}

/// The results of two jobs, which run side by side if there are two threads.
pub fn both<A, B: Send>(threads: usize, first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    let Some(pool) = (threads > 1).then(|| pool_of(1)).flatten() else { return (first(), second()) };
    let mut of_second = None;
    let of_first = pool.in_place_scope(|scope| {
        scope.spawn(|_| of_second = Some(second()));
        first()
    });
    (of_first, of_second.expect("a scope waits for its jobs"))
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::thread;

    use super::*;

    #[test]
    fn results_come_in_order_and_stop_at_the_first_error() {
        for threads in [1, 2, 7] {
            let mut seen = Vec::new();
            let take = |square| (square <= 250_000).then(|| seen.push(square)).ok_or(square);
            assert_eq!(in_order(0.., threads, |number: u64| number * number, take), Err(501 * 501));
            assert!(seen.into_iter().eq((0..=500).map(|number| number * number)));
        }
    }

    #[test]
    fn as_many_jobs_run_at_once_as_there_are_threads() {
        for weights in [[0, 0], [limits::WORK_BYTES / 2; 2], [0, limits::WORK_BYTES]] {
            let (running, pair) = (AtomicUsize::new(0), Barrier::new(2));
            let work = |()| {
                let others = running.fetch_add(1, Ordering::SeqCst);
                pair.wait();
                running.fetch_sub(1, Ordering::SeqCst);
                others
            };
            let jobs = weights.into_iter().map(|weight| ((), weight));
            let mut most = 0;
            let Ok(()) = in_order_by_weight(jobs, 2, work, |others| {
                most = most.max(others);
                Ok::<(), std::convert::Infallible>(())
            });
            assert_eq!(most, 1, "{weights:?}");
        }
    }

    #[test]
    fn one_thread_or_one_job_stays_with_the_caller() {
        for (jobs, threads) in [(5, 1), (1, 8)] {
            let is_caller = |id| if id == thread::current().id() { Ok(()) } else { Err(()) };
            assert_eq!(in_order(0..jobs, threads, |_| thread::current().id(), is_caller), Ok(()));
        }
    }

    #[test]
    fn in_a_team_the_thread_of_one_half_goes_on_to_help_the_other() {
        let (pair, mut workers) = (Barrier::new(2), Vec::new());
        let meet = |_| (pair.wait(), thread::current().id()).1;
        let first = || {
            in_order(0..2, 2, meet, |id| {
                workers.push(id);
                Ok::<(), ()>(())
            })
        };
        let (_, helper) = as_one_team(2, || both(2, first, || thread::current().id()));
        assert!(workers.contains(&helper));
        assert_ne!(both(2, || (), || thread::current().id()).1, helper);
    }

    #[test]
    #[should_panic(expected = "on purpose")]
    fn a_panic_reaches_the_caller() {
        let _ = in_order(0..100, 3, |number| assert!(number != 50, "on purpose"), Ok::<(), ()>);
    }

    #[test]
    fn heavy_jobs_do_not_pile_up() {
        let under_way = AtomicUsize::new(0);
        let jobs = (0..200).map(|_| ((), limits::WORK_BYTES / 2));
        let take = |before| {
            under_way.fetch_sub(1, Ordering::SeqCst);
            if before < 2 { Ok(()) } else { Err(before) }
        };
        assert_eq!(in_order_by_weight(jobs, 8, |()| under_way.fetch_add(1, Ordering::SeqCst), take), Ok(()));
    }
}
