//! What is sure to be complete: by a wave's own waits, and by what other waves have told it.

use gfxasm_analysis::running::{Counters, Queue, Ticket, Wait};
use gfxasm_isa::Counter;

/// The counters that compute code uses, each with whether its operations leave it in order.
const TRACKS: [(Counter, bool); 8] = [
    (Counter::Lds, true),
    (Counter::Lds, false),
    (Counter::Load, true),
    (Counter::Load, false),
    (Counter::Store, true),
    (Counter::Scalar, false),
    (Counter::Async, true),
    (Counter::Tensor, true),
];

/// A counter's operations of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Track(pub u8);

impl Track {
    pub const COUNT: usize = TRACKS.len();

    pub fn of(ticket: Ticket) -> Option<Track> {
        let wanted = (ticket.counter, ticket.queue != Queue::None);
        TRACKS.iter().position(|track| *track == wanted).map(|index| Track(index as u8))
    }

    fn index(self) -> usize {
        usize::from(self.0) % Track::COUNT
    }

    pub fn counter(self) -> Counter {
        TRACKS[self.index()].0
    }

    pub fn is_ordered(self) -> bool {
        TRACKS[self.index()].1
    }
}

/// An operation's place among its wave's: the first on a track is 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    pub track: Track,
    pub number: u64,
}

/// How many operations a wave has issued on each track, and how many of them are sure to be complete.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub issued: [u64; Track::COUNT],
    pub retired: [u64; Track::COUNT],
}

impl Progress {
    pub fn next(&self, track: Track) -> Turn {
        Turn { track, number: self.issued[track.index()] + 1 }
    }

    pub fn issue(&mut self, track: Track, counters: &Counters) {
        let at = track.index();
        self.issued[at] += 1;
        if track.is_ordered() {
            // A wave stalls before a counter would overflow.
            let most = counters.largest(track.counter()).into();
            self.retired[at] = self.retired[at].max(self.issued[at].saturating_sub(most));
        }
    }

    pub fn wait(&mut self, wait: &Wait) {
        for (at, &(counter, is_ordered)) in TRACKS.iter().enumerate() {
            if let Some(count) = wait.get(counter).filter(|&count| is_ordered || count == 0) {
                self.retired[at] = self.retired[at].max(self.issued[at].saturating_sub(count.into()));
            }
        }
    }

    #[inline]
    pub fn is_open(&self, turn: Turn) -> bool {
        turn.number > self.retired[turn.track.index()]
    }

    /// Adds the loosest wait that retires an operation which is open.
    pub fn require(&self, turn: Turn, wait: &mut Wait) {
        let younger = if turn.track.is_ordered() { self.issued[turn.track.index()] - turn.number } else { 0 };
        wait.require(turn.track.counter(), younger.min(u8::MAX.into()) as u8);
    }
}

/// For each wave of a work-group and each track, how many of its operations are known to be complete.
#[derive(Clone)]
pub struct Clock(pub [u32; 32 * Track::COUNT]);

impl Default for Clock {
    fn default() -> Clock {
        Clock([0; 32 * Track::COUNT])
    }
}

impl Clock {
    pub fn join(&mut self, other: &Clock, waves: u32) {
        let used = self.0.iter_mut().zip(&other.0).take(waves as usize * Track::COUNT);
        used.for_each(|(own, other)| *own = (*own).max(*other));
    }

    pub fn covers(&self, other: &Clock, waves: usize) -> bool {
        self.0.iter().zip(&other.0).take(waves * Track::COUNT).fold(true, |all, (own, other)| all & (own >= other))
    }

    pub fn set(&mut self, wave: u32, counts: &[u64; Track::COUNT]) {
        self.0.as_chunks_mut().0[wave as usize] = counts.map(|count| count.min(u32::MAX.into()) as u32);
    }
}
