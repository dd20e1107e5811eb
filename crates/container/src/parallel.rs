//! Work on several threads whose results arrive in order, so that output does not depend on the thread count.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};
use std::thread;

use crate::limits;

/// How many jobs may wait for each thread, so that one long job does not idle the others.
const QUEUE: usize = 8;
/// What a main thread usually has.
const STACK: usize = 8 << 20;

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
    if threads <= 1 {
        return jobs.into_iter().try_for_each(|(job, _)| take(work(job)));
    }
    let (sender, queue) = mpsc::channel::<(J, mpsc::SyncSender<T>)>();
    let (queue, abandoned) = (Mutex::new(queue), AtomicBool::new(false));
    let worker = || {
        let next = || queue.lock().ok()?.recv().ok();
        while let Some((job, reply)) = next().filter(|_| !abandoned.load(Ordering::Relaxed)) {
            let _ = reply.send(work(job));
        }
    };
    thread::scope(|scope| {
        // Moved in, so that the workers see the queue close before the scope waits for them.
        let sender = sender;
        let mut pending: VecDeque<(mpsc::Receiver<T>, usize)> = VecDeque::new();
        let (mut workers, mut load) = (0, 0);
        let mut jobs = jobs.into_iter().peekable();
        loop {
            let has_room = |weight| pending.len() < QUEUE * threads && load + weight <= limits::WORK_BYTES;
            let result = if let Some((job, weight)) = jobs.next_if(|job| pending.is_empty() || has_room(job.1)) {
                let is_alone = workers == 0 && jobs.peek().is_none();
                if workers < threads && !is_alone {
                    workers +=
                        usize::from(thread::Builder::new().stack_size(STACK).spawn_scoped(scope, worker).is_ok());
                }
                if workers > 0 {
                    let (reply, result) = mpsc::sync_channel(1);
                    let _ = sender.send((job, reply));
                    pending.push_back((result, weight));
                    load += weight;
                    continue;
                }
                work(job)
            } else {
                // No reply means that the worker panicked, which the scope passes on.
                let Some((Ok(result), weight)) = pending.pop_front().map(|(reply, weight)| (reply.recv(), weight))
                else {
                    return Ok(());
                };
                load -= weight;
                result
            };
            take(result).inspect_err(|_| abandoned.store(true, Ordering::Relaxed))?;
        }
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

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
