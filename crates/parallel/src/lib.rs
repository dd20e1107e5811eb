//! Work on several threads whose results arrive in order, so that output does not depend on the thread count.

pub mod limits;
mod spares;
mod start;

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

pub use self::spares::Spares;
use self::start::{affordable_threads, start};

/// How many jobs may wait for each thread, so that one long job does not idle the others.
const QUEUE: usize = 8;
/// The calling thread takes on jobs up to this weight. During a heavier one, the others would run out of work.
const LIGHT: usize = 1 << 20;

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
    let threads = if threads > 1 { threads.min(affordable_threads()) } else { 1 };
    if threads <= 1 {
        return jobs.into_iter().try_for_each(|(job, _)| take(work(job)));
    }
    let state = State { waiting: VecDeque::new(), results: VecDeque::new(), taken: 0, running: 0, is_closed: false };
    let pool = Pool { state: Mutex::new(state), has_job: Condvar::new(), has_result: Condvar::new(), threads, work };
    thread::scope(|scope| {
        let _closer = Closer(&pool);
        let start_worker = || start(scope, || pool.serve()).is_some();
        let (mut jobs, mut weights, mut workers) = (jobs.into_iter().peekable(), VecDeque::new(), 0);
        loop {
            let has_room = |weight| weights.iter().sum::<usize>() + weight <= limits::WORK_BYTES;
            if weights.len() < QUEUE * threads
                && let Some((job, weight)) = jobs.next_if(|job| weights.is_empty() || has_room(job.1))
            {
                let wanted = if weight <= LIGHT { threads - 1 } else { threads };
                weights.push_back(weight);
                pool.add(job, weight);
                if workers < wanted && (weights.len() > 1 || jobs.peek().is_some()) {
                    workers += usize::from(start_worker());
                }
            } else if weights.pop_front().is_some() {
                take(pool.next_result(workers == 0).unwrap_or_else(|panic| panic::resume_unwind(panic)))?;
            } else {
                return Ok(());
            }
        }
    })
}

/// The results of two jobs, which run side by side if there are two threads.
pub fn both<A, B: Send>(threads: usize, first: impl FnOnce() -> A, second: impl Fn() -> B + Sync) -> (A, B) {
    let second = &second;
    thread::scope(|scope| {
        let helper = (threads > 1 && affordable_threads() > 1).then(|| start(scope, second)).flatten();
        let first = first();
        (first, helper.map_or_else(second, |helper| helper.join().unwrap_or_else(|panic| panic::resume_unwind(panic))))
    })
}

struct Pool<J, T, W> {
    state: Mutex<State<J, T>>,
    has_job: Condvar,
    has_result: Condvar,
    threads: usize,
    work: W,
}

struct State<J, T> {
    /// Jobs that have not started, with their weights.
    waiting: VecDeque<(J, usize)>,
    /// A place for each job that has started, but for the first `taken`.
    results: VecDeque<Option<thread::Result<T>>>,
    taken: usize,
    running: usize,
    is_closed: bool,
}

type Locked<'p, J, T> = MutexGuard<'p, State<J, T>>;

impl<J, T, W> Pool<J, T, W> {
    fn lock(&self) -> Locked<'_, J, T> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<J, T, W: Fn(J) -> T> Pool<J, T, W> {
    fn add(&self, job: J, weight: usize) {
        self.lock().waiting.push_back((job, weight));
        self.has_job.notify_one();
    }

    /// Whether a thread may start the next job, if it takes jobs up to this weight.
    fn offers(&self, state: &State<J, T>, most: usize) -> bool {
        state.running < self.threads && state.waiting.front().is_some_and(|job| job.1 <= most)
    }

    fn run_next<'p>(&'p self, mut state: Locked<'p, J, T>) -> Locked<'p, J, T> {
        let Some((job, _)) = state.waiting.pop_front() else { return state };
        let number = state.taken + state.results.len();
        state.results.push_back(None);
        state.running += 1;
        drop(state);
        let result = panic::catch_unwind(AssertUnwindSafe(|| (self.work)(job)));
        let mut state = self.lock();
        let place = number - state.taken;
        state.results[place] = Some(result);
        state.running -= 1;
        state
    }

    fn serve(&self) {
        let mut state = self.lock();
        while !state.is_closed {
            if self.offers(&state, usize::MAX) {
                state = self.run_next(state);
                self.has_result.notify_one();
            } else {
                state = self.has_job.wait(state).unwrap_or_else(PoisonError::into_inner);
            }
        }
    }

    /// The result of the oldest job. Working meanwhile saves the caller from being woken for each.
    fn next_result(&self, is_alone: bool) -> thread::Result<T> {
        let mut state = self.lock();
        loop {
            if let Some(Some(result)) = state.results.pop_front_if(|result| result.is_some()) {
                state.taken += 1;
                return result;
            }
            if self.offers(&state, if is_alone { usize::MAX } else { LIGHT }) {
                state = self.run_next(state);
                continue;
            }
            if self.offers(&state, usize::MAX) {
                self.has_job.notify_one();
            }
            state = self.has_result.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

/// Ends the workers however the caller leaves, since the scope waits for them.
struct Closer<'p, J, T, W>(&'p Pool<J, T, W>);

impl<J, T, W> Drop for Closer<'_, J, T, W> {
    fn drop(&mut self) {
        self.0.lock().is_closed = true;
        self.0.has_job.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering};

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
        for weights in [[0, 0], [2 * LIGHT, 2 * LIGHT], [0, 2 * LIGHT]] {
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
