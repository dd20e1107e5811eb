//! Holds each access of memory against the shadows of LDS, scratch and buffers.

use gfxasm_analysis::Finding;
use gfxasm_analysis::running::{GLOBAL_RACE, LDS_BOUNDS, LDS_RACE, OPEN_LDS_TRANSFER, SCRATCH_BOUNDS, Wait};
use gfxasm_emulator::{Buffer, MemoryAccess, Wave, each_lane};
use gfxasm_isa::{Counter, Half, Unit};

use crate::Sanitizer;
use crate::barriers::Meetings;
use crate::findings::{Reporter, verb};
use crate::global::{Accessor, Mark, Page, Race};
use crate::lds::{Clash, LdsShadow, Stamp};
use crate::order::Track;
use crate::plan::Plan;
use crate::shadow::{Taint, Unwritten, VECTORS, values};
use crate::watch::WaveState;

/// One access, with all that it is judged by.
pub struct Touch<'a, 'r> {
    pub access: &'a MemoryAccess<'a>,
    pub plan: &'a Plan,
    pub wave: &'a Wave,
    pub state: &'a mut WaveState,
    pub meetings: &'a mut Meetings,
    pub sanitizer: &'a Sanitizer<'a>,
    pub reporter: &'a mut Reporter<'r>,
}

/// The dwords that a store takes from its registers, each as a row of lanes and with its taint.
struct Stored<'a> {
    words: [(&'a [u32], u64); 4],
    shift: u32,
}

impl Stored<'_> {
    #[inline(always)]
    fn value(&self, word: usize, lane: usize) -> u32 {
        self.words[word % 4].0.get(lane).map_or(0, |value| value >> self.shift)
    }
}

impl<'a> Touch<'a, '_> {
    fn stored(&self) -> Stored<'a> {
        let (wave, site): (&'a Wave, _) = (self.wave, &self.plan.site);
        let words = std::array::from_fn(|word| match self.plan.data.get(self.access.first_word as usize + word) {
            Some(&number @ VECTORS..) if self.access.writes => {
                (values(wave, number), self.state.shadow.get(number, site.id).bits)
            }
            _ => (&[][..], 0),
        });
        Stored { words, shift: if site.instruction.half() == Half::High { 16 } else { 0 } }
    }

    /// Notes the lanes in which one word of the result holds nothing.
    fn load_nothing(&mut self, word: usize, lanes: u64, what: Unwritten) {
        if let Some(taint) = self.state.loaded.get_mut(self.access.first_word as usize + word) {
            *taint = taint.or(Taint { bits: lanes, what, site: self.plan.site.id });
            self.state.loads_nothing |= lanes != 0;
        }
    }

    pub fn scratch(&mut self) {
        let (access, stored, figures) = (self.access, self.stored(), &self.sanitizer.kernel.figures);
        let is_beyond =
            |lane: &usize| access.addresses[*lane].saturating_add(access.size.into()) > figures.scratch_bytes;
        if let Some(lane) = each_lane(access.lanes).find(is_beyond).filter(|_| !figures.has_dynamic_stack) {
            self.report_stack(lane);
        }
        for word in 0..access.size.div_ceil(4) as usize {
            let mut unwritten = 0;
            for lane in each_lane(access.lanes) {
                let (row, written) = (access.addresses[lane] as usize / 4 + word, &mut self.state.shadow.scratch);
                if !access.writes || access.reads {
                    unwritten |= !written.get(row).unwrap_or(&0) & 1 << lane;
                }
                // Beyond the limit, the emulator is about to fault.
                if access.writes && row < gfxasm_emulator::limits::SCRATCH_BYTES as usize / 4 {
                    written.resize(written.len().max(row + 1), 0);
                    let replaced = if access.size >= 4 { 1 << lane } else { 0 };
                    written[row] = written[row] & !replaced | !stored.words[word % 4].1 & 1 << lane;
                }
            }
            self.load_nothing(word, unwritten, Unwritten::Scratch);
        }
    }

    pub fn lds(&mut self, shadow: &mut LdsShadow) {
        let (access, plan, wave) = (self.access, self.plan, self.wave.index);
        let tickets = self.sanitizer.counters.tickets(&plan.site.instruction, true);
        let Some(track) = tickets[1].or(tickets[0]).and_then(Track::of) else { return };
        let (is_atomic, progress) = (access.reads && access.writes, &self.state.progress);
        let stamp = Stamp::new(wave, progress.next(track), plan.site.id, is_atomic);
        if is_atomic {
            // An arrival that is queued behind transfers speaks for them too.
            let is_queued = matches!(track.counter(), Counter::Async | Counter::Tensor);
            let sure = |at: usize| {
                if at == usize::from(track.0) || is_queued { progress.issued[at] } else { progress.retired[at] }
            };
            self.meetings.release(wave, &std::array::from_fn(sure));
            if plan.uses.iter().any(|it| it.written) {
                self.meetings.acquire(wave);
            }
        }
        // LDS serves a wave's own accesses in order, and so does a path of transfers.
        let in_order = |at: u8| Track(at).counter() == Counter::Lds || at == track.0;
        let own = std::array::from_fn(|at| if in_order(at as u8) { u64::MAX } else { progress.retired[at] });
        let (size, end) = (u64::from(access.size), u64::from(self.reporter.group.lds_bytes));
        self.meetings.members[wave as usize].knows.set(wave, &own);

        let (mut inside, mut bits) = (access.lanes, size);
        for lane in each_lane(access.lanes) {
            bits |= access.addresses[lane];
            inside &= !(u64::from(access.addresses[lane].saturating_add(size) > end) << lane);
        }
        shadow.refine_for(bits);
        let (members, waves) = (&self.meetings.members, self.reporter.group.waves as usize);
        let (clock, shift) = (&members[wave as usize].knows, shadow.shift);
        if shadow.has_deferred() && members[..waves].iter().all(|it| it.knows.covers(&shadow.deferred_reads, waves)) {
            shadow.forget_deferred();
        }
        if access.writes {
            stamp.add_to(&mut shadow.writes);
            if !clock.covers(&shadow.deferred_reads, waves) {
                shadow.settle(|wave| &members[wave as usize].knows);
            }
        } else if inside == access.lanes && clock.covers(&shadow.writes, waves) && shadow.defer(stamp, access) {
            return;
        }
        let (stored, is_swap) = (self.stored(), is_swap(plan));
        let (count, mut clash, mut unwritten) = ((size >> shift) as usize, None, 0);
        let cell_mask = u32::MAX >> (32 - (8 << shift));
        let first_cell = |lane: usize| (access.addresses[lane] >> shift) as usize;
        let (cells, blanks) = (&mut shadow.cells[..], &mut shadow.blanks[..]);
        for index in 0..if access.writes { count } else { 0 } {
            let ((values, taint), byte) = (stored.words[(index << shift) / 4 % 4], (index << shift) as u32 % 4);
            // A transfer's bytes are not known. Two are taken to be the same if one instruction makes them.
            let unknown = if plan.data.is_empty() { plan.site.id } else { 0 };
            for lane in each_lane(inside) {
                let (at, value) =
                    (first_cell(lane) + index, values.get(lane).map(|it| it >> stored.shift >> (8 * byte)));
                let is_tainted = !is_swap & ((taint >> lane & 1 != 0) | (is_atomic && blanks[at] != 0));
                let value = (!is_atomic).then_some(value.unwrap_or(unknown) & cell_mask);
                blanks[at] = is_tainted.into();
                if let Some(found) = cells[at].write(stamp.in_lane(lane, is_tainted), value, clock) {
                    clash = Some((found, lane, index));
                }
            }
        }
        for lane in each_lane(if access.writes { 0 } else { inside }) {
            for (index, cell) in cells[first_cell(lane)..][..count].iter_mut().enumerate() {
                unwritten |= u64::from(cell.write.holds_nothing()) << lane;
                if let Some(found) = cell.read(stamp.in_lane(lane, false), clock) {
                    clash = Some((found, lane, index));
                }
            }
        }
        for lane in each_lane(unwritten) {
            let cells = &shadow.cells[(access.addresses[lane] >> shift) as usize..][..count];
            for (word, cells) in cells.chunks(4 >> shift).enumerate() {
                let lanes = u64::from(cells.iter().all(|cell| cell.write.holds_nothing())) << lane;
                self.load_nothing(word, lanes, Unwritten::Lds);
            }
        }
        if let Some((clash, lane, index)) = clash {
            self.report_clash(&clash, lane as u32, access.addresses[lane] + ((index as u64) << shift));
        }
        if inside != access.lanes {
            self.report_bounds(access.lanes & !inside);
        }
    }

    #[cold]
    fn report_stack(&mut self, lane: usize) {
        let (site, given) = (self.plan.site.id, self.sanitizer.kernel.figures.scratch_bytes);
        if self.reporter.seen.contains(&(site, site, SCRATCH_BOUNDS.name)) {
            return;
        }
        let (who, verb) = (self.reporter.who(self.wave.index, Some(lane as u32)), verb(self.access.writes));
        let cure = "raise `.amdhsa_private_segment_fixed_size`, or set `.amdhsa_uses_dynamic_stack`";
        let message = format!(
            "{who} {verb} offset {} of its scratch, which has {given} bytes: {cure}",
            self.access.addresses[lane]
        );
        self.reporter.report(&SCRATCH_BOUNDS, [site; 2], |finding, _| Finding { message, ..finding });
    }

    #[cold]
    fn report_bounds(&mut self, lanes: u64) {
        let (access, site) = (self.access, self.plan.site.id);
        let (most, given) = (u64::from(self.sanitizer.kernel.processor.lds_bytes()), self.reporter.group.lds_bytes);
        // Hardware drops an access beyond all LDS, and compilers use that to switch lanes off.
        let Some(lane) = each_lane(lanes).find(|&lane| access.addresses[lane] < most) else { return };
        let (who, verb) = (self.reporter.who(self.wave.index, Some(lane as u32)), verb(access.writes));
        let (size, address) = (access.size, access.addresses[lane]);
        self.reporter.report(&LDS_BOUNDS, [site; 2], |finding, _| {
            let cure = "raise `.amdhsa_group_segment_fixed_size` or the launch's dynamic LDS, or mend the address";
            Finding {
                message: format!("{who} {verb} {size} bytes at {address} of LDS, which has {given}: {cure}"),
                ..finding
            }
        });
    }

    #[cold]
    fn report_clash(&mut self, &Clash { earlier, earlier_writes }: &Clash, lane: u32, address: u64) {
        let (wave, site, counters) = (self.wave.index, &self.plan.site, &self.sanitizer.counters);
        let is_atomic = self.access.reads && self.access.writes;
        let polls = earlier.is_atomic() && !self.access.writes;
        if polls {
            // A plain read may be a wave's way to wait for an atomic of another.
            self.meetings.acquire(wave);
        }
        let rule = if earlier.wave() == wave { &OPEN_LDS_TRANSFER } else { &LDS_RACE };
        if self.reporter.seen.contains(&(site.id, earlier.site(), rule.name)) {
            return;
        }
        let this = format!("{} in {}", site.instruction.name(), self.reporter.who(wave, Some(lane)));
        let this = format!("{this} {} byte {address} of LDS", verb(self.access.writes));
        let (counter, mut wait) = (counters.name(earlier.turn().track.counter()), Wait::default());
        let was_open = earlier.is_known_to(&self.meetings.issued_before_barrier);
        if earlier.wave() == wave {
            self.state.progress.require(earlier.turn(), &mut wait);
        }
        self.reporter.report(rule, [site.id, earlier.site()], |finding, other| {
            let (name, does) = (other.instruction.name(), verb(earlier_writes));
            let other = format!("{name} in wave {}, lane {} {does}", earlier.wave(), earlier.lane());
            let message = match () {
                () if earlier.wave() == wave => format!("{this} while {name} may still be transferring it ({counter})"),
                () if was_open => {
                    format!("{this}, which {other} and may not have done at the barrier: wait on {counter} before that")
                }
                () => format!(
                    "{this}, which {other} with no barrier between: put a wait on {counter} and a barrier there"
                ),
            };
            Finding { message, fix: counters.spell(wait), ..finding }.unproven_if(is_atomic || earlier.is_atomic())
        });
    }

    pub fn global(&mut self, has_acquired: &mut bool) {
        let (access, plan, shadow) = (self.access, self.plan, &self.sanitizer.global);
        let (member, group) = (&self.meetings.members[self.wave.index as usize], self.reporter.group.index);
        let is_atomic = plan.is_coherent || access.reads && access.writes;
        let Some(mark) = Mark::new(group, self.wave.index, member.signals, plan.site.id, is_atomic) else { return };
        if is_atomic && access.writes {
            shadow.release(mark.group());
        }
        let passes = if self.meetings.has_named_barriers { u32::MAX } else { member.passes };
        *has_acquired |= is_atomic && access.reads && plan.uses.iter().any(|it| it.written);
        if shadow.is_of_an_input(access) {
            return;
        }
        let (accessor, stored) = (Accessor { shadow, mark, passes, has_acquired: *has_acquired }, self.stored());
        // The compiler may have widened a scalar load over what is not its own.
        let size = u64::from(if plan.site.instruction.unit() == Unit::Smem { access.size.min(4) } else { access.size });
        let value_mask = u32::MAX >> (32 - 8 * size.min(4));
        shadow.warm(access.addresses);
        let (mut home, mut found): (Option<(&Buffer, &[Page])>, _) = (None, [None; 2]);
        for lane in each_lane(access.lanes) {
            let address = access.addresses[lane];
            if home.is_none_or(|(buffer, _)| address.wrapping_sub(buffer.address()) >= buffer.size()) {
                home = shadow.find(address, access.writes);
            }
            let Some((buffer, pages)) = home else { continue };
            let offset = address - buffer.address();
            let races = match access.writes {
                true => accessor.write(pages, offset, size, |word| stored.value(word, lane) & value_mask),
                false => [accessor.read(pages, offset, size), None],
            };
            if races != [None; 2] {
                for race in races.into_iter().flatten() {
                    let reader = self.idle_reader(race, mark);
                    found[usize::from(reader.is_some())].get_or_insert((race, reader, lane as u32, buffer, offset));
                }
            }
        }
        if let Some((race, reader, lane, buffer, offset)) = found[0].or(found[1]) {
            self.report_race(race, reader, mark, lane, (buffer, offset));
        }
    }

    /// Of a race within the work-group, the wave that reads, if that has stored nothing so far.
    fn idle_reader(&self, (earlier, wrote): Race, own: Mark) -> Option<u32> {
        let reader = if wrote { own.wave() } else { earlier.wave() };
        (earlier.group() == own.group() && !self.meetings.members[reader as usize].has_stored).then_some(reader)
    }

    #[cold]
    fn report_race(&mut self, race: Race, idle: Option<u32>, own: Mark, lane: u32, (buffer, offset): (&Buffer, u64)) {
        let (site, writes) = (&self.plan.site, self.access.writes);
        let sites = [site.id, race.0.site()];
        let describe = || {
            let who = self.reporter.who(self.wave.index, Some(lane));
            let this =
                format!("{} in {who} {} offset {offset} of {}", site.instruction.name(), verb(writes), buffer.name);
            GlobalRace { sites, this, writes, race, is_within_group: race.0.group() == own.group() }
        };
        match idle {
            Some(wave) => _ = self.meetings.members[wave as usize].doubtful.entry(sites).or_insert_with(describe),
            None => describe().report(self.reporter),
        }
    }
}

#[derive(Clone)]
pub struct GlobalRace {
    /// The later instruction and the earlier.
    sites: [u32; 2],
    /// What the later does.
    this: String,
    writes: bool,
    race: Race,
    is_within_group: bool,
}

impl GlobalRace {
    pub fn report(self, reporter: &mut Reporter<'_>) {
        let GlobalRace { sites, this, writes, race: (earlier, wrote), is_within_group } = self;
        let (group, cure) = match is_within_group {
            true => (String::new(), "put a barrier between them"),
            false => {
                (format!(" of the work-group dispatched as number {}", earlier.group()), "use atomics, or two launches")
            }
        };
        reporter.report(&GLOBAL_RACE, sites, |finding, other| {
            // The first guess of a loop around a compare-and-swap is a plain read.
            let is_guess = !writes && other.instruction.operation() == gfxasm_isa::Operation::AtomicCmpswap;
            let other = format!("{} in wave {}{group} {}", other.instruction.name(), earlier.wave(), verb(wrote));
            (!is_guess)
                .then(|| Finding { message: format!("{this}, which {other} in no sure order: {cure}"), ..finding })
        });
    }
}

/// Whether an atomic's result is its data, whatever was there.
fn is_swap(plan: &Plan) -> bool {
    use gfxasm_isa::Operation::*;
    matches!(
        plan.site.instruction.operation(),
        AtomicSwap | AtomicSwap2addr | AtomicSwap2addrStride64 | AtomicAnd | AtomicOr | AtomicMskor
    )
}
