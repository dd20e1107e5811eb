//! Leaves out the paths that cannot be taken because two branches make the same test, of registers that have not changed.
//!
//! A *subject* is something that branches ask about, such as one register. Its values fall into a few *cases*, which no
//! test in the function tells apart any further. A path knows which cases are still possible, and ends where a branch
//! leaves none. Paths are kept apart only while the analysis holds different states on them.

use foldhash::HashMap;
use gfxasm_isa::{NumberFormat, Operation, REGISTER_COUNT, RegisterFile, Registers, Trait, Unit, Value};

use crate::limits::{GUARDED_PATHS, GUARDED_SUBJECTS};
use crate::scalars::relation_of;
use crate::{Analysis, Arrival, Decoded, Exit, Graph, Lattice, Point, RegisterSet, Solution};

/// One bit for each case of a subject.
type Cases = u64;

/// Pairs of values that stand in every way that two can, with and without sign.
const ORDERS: [(u32, u32); 5] = [(0, 0), (0, 1), (1, 0), (0, u32::MAX), (u32::MAX, 0)];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Tested {
    /// An SGPR that is compared with constants. Its cases are the ranges between them.
    Word(u16),
    /// Two SGPRs that are compared with each other. Its cases are the [`ORDERS`].
    Pair(u16, u16),
    /// Whether SCC, VCC or EXEC is zero (case 0) or not (case 1).
    Flag(u16),
    /// The same for what an instruction would write there: the flag, its name, its modifiers and its sources.
    Outcome(u16, &'static str, u128, Vec<(u8, i64)>),
}

/// What holds of a subject where a branch is taken, or after a move.
#[derive(Clone, Copy)]
enum Claim {
    Cases(Cases),
    /// How the subject, or the first of a pair, stands to the constant or to the second.
    Order {
        holds: [bool; 3],
        constant: u32,
        is_signed: bool,
    },
    Constant(u32),
}

/// A claim that a block makes, and the registers on which it rests.
struct Use {
    block: usize,
    claim: Claim,
    registers: Vec<std::ops::Range<usize>>,
}

/// What a block does to the subjects, which are numbered.
#[derive(Clone, Default)]
struct Effect {
    /// One bit for each subject whose registers it writes.
    changed: u64,
    /// The subjects to which it then gives a constant.
    set: Vec<(u8, Cases)>,
    /// The cases in which its branch is taken, and those in which it is not.
    tests: Vec<(u8, [Cases; 2])>,
}

/// The tests that recur in a function.
pub struct Guards<'g> {
    graph: &'g Graph,
    effects: Vec<Effect>,
}

fn word_of(value: Value) -> Option<u16> {
    match value {
        Value::Registers(Registers { file: RegisterFile::Scalar, first, count: 1 }) => Some(first),
        _ => None,
    }
}

/// The subject of an instruction that writes `flag`, and when it sets the flag. None if it depends on more than its sources.
fn test_of(function: &Decoded, index: usize, flag: u16) -> Option<(Tested, Claim)> {
    let node = &function.nodes[index];
    let mut sources: Vec<Value> = node.operands().filter(|it| it.read).map(|it| it.value).collect();
    let element = node.form().element().filter(|it| it.format != NumberFormat::Float);
    if let Some((holds, element)) = relation_of(node.operation()).zip(element).filter(|(_, it)| it.bits == 32) {
        let is_signed = element.format == NumberFormat::Signed;
        let short = node.immediate().map(|bits| if is_signed { (bits as i16).into() } else { bits.into() });
        sources.extend(short.map(Value::Constant));
        let (mut first, mut second, mut holds) = (*sources.first()?, *sources.get(1)?, holds);
        if word_of(first).unwrap_or(u16::MAX) > word_of(second).unwrap_or(u16::MAX) {
            (first, second, holds) = (second, first, [holds[2], holds[1], holds[0]]);
        }
        return Some(match second {
            Value::Constant(bits) => {
                (Tested::Word(word_of(first)?), Claim::Order { holds, constant: bits as u32, is_signed })
            }
            _ => (Tested::Pair(word_of(first)?, word_of(second)?), Claim::Order { holds, constant: 0, is_signed }),
        });
    }
    // A test and its opposite are one subject.
    let (name, cases) = match node.operation() {
        Operation::SBitcmp0 => ("bit", 1),
        Operation::SBitcmp1 => ("bit", 2),
        Operation::SCmpEq if element.is_some() => ("equal", 2),
        Operation::SCmpLg if element.is_some() => ("equal", 1),
        Operation::SAnd | Operation::SAndNot1 | Operation::SOr | Operation::SXor => (node.name(), 2),
        operation if relation_of(operation).is_some() => (node.name(), 2),
        _ if node.has(Trait::Compare) && !node.has(Trait::Dpp) => (node.name(), 2),
        _ => return None,
    };
    let constants = sources.iter().map(|source| match *source {
        Value::Constant(bits) => Some((0, bits)),
        Value::Registers(_) => Some((1, 0)),
        Value::Special(_) => None,
    });
    let mut key: Vec<(u8, i64)> = constants.collect::<Option<_>>()?;
    key.extend(function.reads(index).map(|it| (it.registers.count as u8, it.numbers().start as i64)));
    // A vector comparison may have modifiers and halves, so all of its bits count.
    let bits = if node.unit() == Unit::Valu { node.bits().head() } else { 0 };
    Some((Tested::Outcome(flag, name, bits, key), Claim::Cases(cases)))
}

/// The claims of the branch that ends a block, and of the constants that the block leaves in SGPRs.
fn claims_of(function: &Decoded, block: usize, mut note: impl FnMut(Tested, Use)) {
    let nodes = function.blocks[block].nodes.clone();
    // From the end backwards: the registers that are written later in the block.
    let mut later = RegisterSet::default();
    let last = nodes.end - 1;
    let is_taken_if_set = match function.nodes[last].operation() {
        Operation::SCbranchScc1 | Operation::SCbranchVccnz | Operation::SCbranchExecnz => Some(true),
        Operation::SCbranchScc0 | Operation::SCbranchVccz | Operation::SCbranchExecz => Some(false),
        _ => None,
    };
    let mut flag = is_taken_if_set.zip(function.reads(last).next());
    if let Some((is_taken_if_set, flag)) = flag {
        let claim = Claim::Cases(1 << u8::from(is_taken_if_set));
        note(Tested::Flag(flag.registers.first), Use { block, claim, registers: vec![flag.numbers()] });
    }
    // What comes before the first move matters only while the branch's test is still sought.
    let is_move = |index: &usize| matches!(function.nodes[*index].operation(), Operation::SMov | Operation::SMovk);
    let first_move = nodes.clone().find(is_move).unwrap_or(nodes.end);
    for index in nodes.rev() {
        if index < first_move && flag.is_none() {
            break;
        }
        let node = &function.nodes[index];
        if is_move(&index)
            && let Some(result) = function.writes(index).next().filter(|it| !later.meets(it.numbers()))
        {
            let constant =
                node.operands().find_map(|it| if let Value::Constant(bits) = it.value { Some(bits) } else { None });
            let constant = constant.or(node.immediate().map(|bits| (bits as i16).into()));
            if let Some(bits) = constant {
                let (claim, first) = (Claim::Constant(bits as u32), result.registers.first);
                note(Tested::Word(first), Use { block, claim, registers: Vec::new() });
            }
        }
        function.writes(index).for_each(|access| later.insert(access.numbers()));
        let Some((is_taken_if_set, read)) = flag.take_if(|(_, flag)| later.meets(flag.numbers())) else { continue };
        let registers: Vec<_> = function.reads(index).map(|it| it.numbers()).collect();
        let is_whole = function.writes(index).any(|it| it.registers == read.registers);
        if is_whole
            && !registers.iter().any(|source| later.meets(source.clone()))
            && let Some((subject, claim)) = test_of(function, index, read.registers.first)
        {
            let claim = match claim {
                _ if is_taken_if_set => claim,
                Claim::Order { holds, constant, is_signed } => {
                    Claim::Order { holds: holds.map(|it| !it), constant, is_signed }
                }
                Claim::Cases(cases) => Claim::Cases(cases ^ 3),
                Claim::Constant(_) => claim,
            };
            note(subject, Use { block, claim, registers });
        }
    }
}

/// For each case of a subject, values that stand for it. None if there are too many cases.
fn samples_of(subject: &Tested, uses: &[Use]) -> Option<Vec<(u32, Option<u32>)>> {
    let Tested::Word(_) = subject else { return Some(ORDERS.map(|(first, second)| (first, Some(second))).into()) };
    let constants =
        uses.iter().filter_map(|it| if let Claim::Order { constant, .. } = it.claim { Some(constant) } else { None });
    let mut starts: Vec<u32> = constants.flat_map(|it| [it, it.wrapping_add(1)]).chain([0, 1 << 31]).collect();
    starts.sort_unstable();
    starts.dedup();
    (starts.len() <= Cases::BITS as usize).then(|| starts.into_iter().map(|start| (start, None)).collect())
}

impl<'g> Guards<'g> {
    /// None if no test recurs.
    pub fn of(function: &'g Decoded) -> Option<Guards<'g>> {
        let mut all = HashMap::<Tested, Vec<Use>>::default();
        for &block in &function.order {
            claims_of(function, block, |subject, used| all.entry(subject).or_default().push(used));
        }
        let tests = |uses: &[Use]| uses.iter().filter(|it| !matches!(it.claim, Claim::Constant(_))).count();
        let mut recurring: Vec<_> = all.into_iter().filter(|(_, uses)| uses.len() > 1 && tests(uses) > 0).collect();
        recurring.sort_by_cached_key(|(subject, uses)| (std::cmp::Reverse(tests(uses)), subject.clone()));
        recurring.truncate(GUARDED_SUBJECTS);

        let mut effects = vec![Effect::default(); function.blocks.len()];
        let (mut resting_on, mut watched) = (vec![0u64; REGISTER_COUNT], RegisterSet::default());
        for (number, (subject, uses)) in (0u8..).zip(&recurring) {
            let Some(samples) = samples_of(subject, uses) else { continue };
            let every = Cases::MAX >> (Cases::BITS as usize - samples.len());
            for Use { block, claim, registers } in uses {
                registers.iter().cloned().flatten().for_each(|register| resting_on[register] |= 1 << number);
                registers.iter().for_each(|registers| watched.insert(registers.clone()));
                match *claim {
                    Claim::Cases(cases) => effects[*block].tests.push((number, [cases, cases ^ 3])),
                    Claim::Constant(bits) => {
                        effects[*block].set.push((number, 1 << (samples.partition_point(|it| it.0 <= bits) - 1)));
                    }
                    Claim::Order { holds, constant, is_signed } => {
                        let case = |(case, &(first, second)): (usize, &(u32, Option<u32>))| {
                            let second = second.unwrap_or(constant);
                            let order =
                                if is_signed { (first as i32).cmp(&(second as i32)) } else { first.cmp(&second) };
                            Cases::from(holds[(order as isize + 1) as usize]) << case
                        };
                        let cases: Cases = samples.iter().enumerate().map(case).sum();
                        effects[*block].tests.push((number, [cases, cases ^ every]));
                    }
                }
            }
        }
        let watched = watched.folded();
        for (block, effect) in function.blocks.iter().zip(&mut effects) {
            let writers = block.nodes.clone().filter(|&node| function.footprint(node).written.may_meet(&watched));
            let written = writers.flat_map(|node| function.writes(node)).flat_map(|it| it.numbers());
            effect.changed = written.fold(0, |changed, register| changed | resting_on[register]);
            let moves_by_m0 =
                |node: usize| matches!(function.nodes[node].operation(), Operation::SMovreld | Operation::SMovrelsd2);
            if block.exit == Exit::Call || block.nodes.clone().any(moves_by_m0) {
                (effect.changed, effect.set) = (u64::MAX, Vec::new());
            }
        }
        (!recurring.is_empty()).then_some(Guards { graph: function, effects })
    }

    /// Does what [`Graph::solve`] does for a forward analysis, on the paths that can be taken. It crosses a block once
    /// for each state that it keeps apart there.
    pub fn solve<A: Analysis<State: PartialEq>>(
        &self,
        analysis: &mut A,
        seeds: impl IntoIterator<Item = (usize, A::State)>,
    ) -> Solution<A::State> {
        let seeds =
            seeds.into_iter().map(|(block, state)| (block, Paths(vec![Path { known: Knowledge::default(), state }])));
        let mut guarded = Guarded { effects: &self.effects, analysis, crossed: None, sent: None };
        let solution = self.graph.solve(&mut guarded, seeds);
        let joined = |Arrival { point, state: Paths(paths), is_pending, visits }| {
            let states = paths.into_iter().map(|path: Path<A::State>| path.state);
            let state = states.reduce(|mut all, state| {
                all.join(&state);
                all
            })?;
            Some(Arrival { point, state, is_pending, visits })
        };
        let arrivals = solution.arrivals.into_iter().map(|arrival| arrival.and_then(joined)).collect();
        Solution { arrivals, given_up_at: solution.given_up_at }
    }
}

/// The cases that are still possible, by subject. A subject that is not listed may be in any.
#[derive(Clone, Default, PartialEq)]
struct Knowledge(Vec<(u8, Cases)>);

impl Knowledge {
    fn get(&self, subject: u8) -> Cases {
        self.0.iter().find(|it| it.0 == subject).map_or(Cases::MAX, |it| it.1)
    }

    /// Returns false if no case is left.
    fn narrow(&mut self, subject: u8, cases: Cases) -> bool {
        let at = self.0.binary_search_by_key(&subject, |it| it.0).unwrap_or_else(|at| {
            self.0.insert(at, (subject, Cases::MAX));
            at
        });
        self.0[at].1 &= cases;
        self.0[at].1 != 0
    }

    /// How many subjects it would know less of after a join.
    fn losses(&self, other: &Knowledge) -> usize {
        self.0.iter().filter(|&&(subject, cases)| other.get(subject) & !cases != 0).count()
    }

    fn join(&mut self, other: &Knowledge) -> bool {
        let has_changed = self.losses(other) > 0;
        self.0.iter_mut().for_each(|(subject, cases)| *cases |= other.get(*subject));
        self.0.retain(|it| it.1 != Cases::MAX);
        has_changed
    }
}

/// A state, and what is known on the paths that have it.
struct Path<S> {
    known: Knowledge,
    state: S,
}

/// The states at one place.
struct Paths<S>(Vec<Path<S>>);

// A derived `clone_from` would allocate afresh.
impl<S: Clone> Clone for Path<S> {
    fn clone(&self) -> Self {
        Path { known: self.known.clone(), state: self.state.clone() }
    }

    fn clone_from(&mut self, other: &Self) {
        self.known.0.clone_from(&other.known.0);
        self.state.clone_from(&other.state);
    }
}

impl<S: Clone> Clone for Paths<S> {
    fn clone(&self) -> Self {
        Paths(self.0.clone())
    }

    fn clone_from(&mut self, other: &Self) {
        self.0.clone_from(&other.0);
    }
}

impl<S: Lattice + PartialEq> Lattice for Paths<S> {
    fn join(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        for new @ Path { known, state } in &other.0 {
            if self.0.iter().any(|old| old.known.losses(known) == 0 && (old.state == *state || old.state.covers(state)))
            {
                continue;
            }
            let alike = self.0.iter().position(|it| it.known == *known);
            let alike = alike.or_else(|| self.0.iter().position(|it| it.state == *state));
            let distance = |at: &usize| self.0[*at].known.losses(known) + known.losses(&self.0[*at].known);
            match alike.or_else(|| (self.0.len() == GUARDED_PATHS).then(|| (0..self.0.len()).min_by_key(distance))?) {
                Some(at) => has_changed |= self.0[at].known.join(known) | self.0[at].state.join(state),
                None => {
                    self.0.push(new.clone());
                    has_changed = true;
                }
            }
        }
        has_changed
    }

    fn records(&self) -> usize {
        self.0.iter().map(|path| path.known.0.len() + path.state.records()).sum()
    }
}

struct Guarded<'a, A: Analysis> {
    effects: &'a [Effect],
    analysis: &'a mut A,
    /// The path in hand and what goes down an edge. They are kept for their memory.
    crossed: Option<Path<A::State>>,
    sent: Option<Paths<A::State>>,
}

impl<A: Analysis<State: PartialEq>> Analysis for Guarded<'_, A> {
    type State = Paths<A::State>;

    /// The inner analysis must leave a block right after it has crossed it, so both are done in `leave`.
    fn cross(&mut self, _block: usize, _paths: &mut Self::State) {}

    fn leave(&mut self, graph: &Graph, from: Point, paths: &Self::State, mut send: impl FnMut(Point, &Self::State)) {
        let (block, effect) = (&graph.blocks[from.block], &self.effects[from.block]);
        let tests = if block.target == Some(block.addresses.end) { &[][..] } else { &effect.tests };
        for path in &paths.0 {
            let crossed = self.crossed.get_or_insert_with(|| path.clone());
            crossed.clone_from(path);
            crossed.known.0.retain(|(subject, _)| effect.changed >> subject & 1 == 0);
            effect.set.iter().for_each(|&(subject, cases)| _ = crossed.known.narrow(subject, cases));
            self.analysis.cross(from.block, &mut crossed.state);
            self.analysis.leave(graph, from, &crossed.state, |next, state| {
                let falls_through = graph.blocks[next.block].addresses.start == block.addresses.end;
                let sent = self.sent.get_or_insert_with(|| Paths(vec![path.clone()]));
                let known = &mut sent.0[0].known;
                known.0.clone_from(&crossed.known.0);
                if tests.iter().all(|(subject, cases)| known.narrow(*subject, cases[usize::from(falls_through)])) {
                    sent.0[0].state.clone_from(state);
                    send(next, sent);
                }
            });
        }
    }
}
