//! The barriers of one work-group. Sets of waves are bit masks.

/// The work-group's own barrier.
pub const GROUP: i32 = -1;
const NAMED: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
struct Barrier {
    members: u32,
    signals: u32,
    /// The waves that hear when it completes.
    listeners: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Barriers {
    /// The work-group's, and then the named ones.
    all: [Barrier; NAMED + 1],
    named_count: i32,
    /// The waves that have signalled the work-group's barrier since it last completed.
    arrived: u32,
    /// The waves that may pass the work-group's barrier, and the named one that they have joined.
    released: [u32; 2],
}

impl Barriers {
    pub fn new(waves: u32, named_count: u32) -> Barriers {
        let mut barriers = Barriers { named_count: named_count.min(NAMED as u32) as i32, ..Barriers::default() };
        barriers.all[0] = Barrier { members: waves, signals: 0, listeners: u32::MAX };
        barriers
    }

    /// None for a barrier that instructions ignore: the trap handler's, a cluster's, or one that is not allocated.
    fn index(&self, barrier: i32) -> Option<usize> {
        (barrier == GROUP || (1..=self.named_count).contains(&barrier)).then_some(barrier.max(0) as usize)
    }

    pub fn exists(&self, barrier: i32) -> bool {
        self.index(barrier).is_some()
    }

    /// Whether the barrier completes now.
    fn settle(&mut self, index: usize) -> bool {
        let barrier = &mut self.all[index];
        let completes = barrier.signals != 0 && barrier.signals >= barrier.members && barrier.members != 0;
        if completes {
            barrier.signals = 0;
            self.released[index.min(1)] |= barrier.listeners;
        }
        if completes && index == 0 {
            self.arrived = 0;
        }
        completes
    }

    /// The numbers of its members and of the signals so far.
    pub fn state(&self, barrier: i32) -> Option<(u32, u32)> {
        self.index(barrier).map(|index| (self.all[index].members, self.all[index].signals))
    }

    /// A member count other than zero replaces that of a named barrier. True if the barrier completes.
    pub fn signal(&mut self, wave: u32, barrier: i32, members: u32) -> bool {
        let Some(index) = self.index(barrier) else { return false };
        match index {
            0 => self.arrived |= 1 << wave,
            _ if members != 0 => self.all[index].members = members,
            _ => {}
        }
        self.all[index].signals = self.all[index].signals.saturating_add(1);
        self.settle(index)
    }

    /// The barrier that a wave waits at, given the instruction's number: any named one means the one that it has joined.
    pub fn awaited(&self, wave: u32, barrier: i32) -> Option<i32> {
        match barrier {
            GROUP => Some(GROUP),
            1.. => (1..=self.named_count).find(|&named| self.all[named as usize].listeners >> wave & 1 != 0),
            _ => None,
        }
    }

    /// False if the wave must wait.
    pub fn pass(&mut self, wave: u32, barrier: i32) -> bool {
        let released = &mut self.released[usize::from(barrier != GROUP)];
        let passes = *released >> wave & 1 != 0;
        *released &= !(1 << wave);
        passes
    }

    pub fn initialise(&mut self, barrier: i32, members: u32) {
        if let Some(index @ 1..) = self.index(barrier) {
            let barrier = &mut self.all[index];
            (barrier.members, barrier.signals) = (if members == 0 { barrier.members } else { members }, 0);
        }
    }

    pub fn join(&mut self, wave: u32, barrier: i32) {
        self.all[1..].iter_mut().for_each(|other| other.listeners &= !(1 << wave));
        self.released[1] &= !(1 << wave);
        if let Some(index @ 1..) = self.index(barrier) {
            self.all[index].listeners |= 1 << wave;
        }
    }

    /// Takes a wave out of the named barrier that it has joined. True if that completes it.
    pub fn leave(&mut self, wave: u32, barrier: i32) -> bool {
        self.join(wave, 0);
        let members = &mut self.all[barrier as usize].members;
        *members = members.saturating_sub(1);
        self.settle(barrier as usize)
    }

    /// A wave that has ended is no longer waited for. True if that completes the work-group's barrier.
    pub fn end(&mut self, wave: u32) -> bool {
        self.all[0].members -= 1;
        self.all[0].signals -= self.arrived >> wave & 1;
        self.settle(0)
    }
}
