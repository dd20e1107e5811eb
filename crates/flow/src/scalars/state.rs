//! The scalar registers at one place, and what an instruction does to them.

use gfxasm_isa::schema::{Kind, flag};
use gfxasm_isa::{Flow, Instruction, NumberFormat, Operation, Registers, Unit, Value};

use super::code::{ScalarInstruction, ScalarSet, members, scalars_of, set_of};
use super::held::{Held, Pointer, Scc, relation_of};
use crate::addresses::Trace;
use crate::{Addend, Function, Lattice, RETURN_ADDRESS, Reference};

/// An operand as its low and high word. The high one means nothing in an operand of 32 bits.
type HeldPair = [Held; 2];

/// What any sum with something unknown gives. Any register may hold an address that was loaded or passed in, and a sum
/// leads away from that.
const ANY_SUM: Held = Held::Low(Pointer { is_computed: true, ..Pointer::ELSEWHERE });

#[derive(Debug, Default)]
pub(crate) struct ScalarState {
    /// By register. The others are unknown, or in `sums`.
    words: Vec<(u16, Held)>,
    /// The registers of `words`.
    listed: ScalarSet,
    /// Those that hold [`ANY_SUM`], which are too many to list.
    sums: ScalarSet,
    pub condition: Scc,
}

impl Clone for ScalarState {
    fn clone(&self) -> ScalarState {
        ScalarState { words: self.words.clone(), ..*self }
    }

    fn clone_from(&mut self, other: &ScalarState) {
        self.words.clone_from(&other.words);
        (self.listed, self.sums, self.condition) = (other.listed, other.sums, other.condition);
    }
}

impl Lattice for ScalarState {
    fn join(&mut self, other: &ScalarState) -> bool {
        let (listed, mut has_changed) = (self.listed | other.listed, false);
        for register in members(if self.words == other.words { 0 } else { listed }) {
            let old = self.get(register);
            let new = old.or(other.get(register));
            if new != old {
                self.set(register, new);
                has_changed = true;
            }
        }
        let condition = if self.condition == other.condition { self.condition } else { Scc::Unknown };
        let joined = (self.sums | other.sums & !listed, condition);
        has_changed |= joined != (self.sums, self.condition);
        (self.sums, self.condition) = joined;
        has_changed
    }

    fn records(&self) -> usize {
        self.words.len()
    }
}

/// An instruction in hand.
struct Turn<'t> {
    function: &'t Function<'t>,
    address: u64,
    instruction: &'t Instruction,
    scalar: &'t ScalarInstruction,
    trace: &'t mut Trace,
}

impl Turn<'_> {
    fn next_address(&self) -> u64 {
        self.address + self.instruction.size() as u64
    }

    /// The instruction's own constant.
    fn constant(&self, value: i64) -> HeldPair {
        let (address, literal) = (self.address, self.instruction.literal());
        let is_literal = literal.is_some_and(|literal| literal.value as u32 == value as u32);
        let is_unlinked = is_literal && self.function.is_unlinked(address, self.instruction.size());
        let source = Some(Addend { address, is_literal, is_negated: false, is_unlinked });
        [Held::Constant { bits: value as u32, source }, Held::Constant { bits: (value >> 32) as u32, source: None }]
    }

    fn pointer_to(&self, origin: u64) -> Pointer {
        Pointer { origin, is_exact: true, is_computed: false, is_inner: self.function.is_inner(origin) }
    }

    /// Notes that the code adds a constant to `base`, or subtracts it, and gives the low word of the result.
    fn offset(&mut self, base: u64, distance: i64, source: Option<Addend>, is_negated: bool) -> Held {
        let target = base.wrapping_add_signed(if is_negated { distance.wrapping_neg() } else { distance });
        let low = source.unwrap_or(Addend { address: self.address, ..Addend::default() });
        let low = Addend { is_negated: low.is_negated != is_negated, ..low };
        self.trace.sums.push(Reference { anchor: base, target, low, high: None, is_negated });
        Held::Low(if low.is_unlinked { Pointer::ELSEWHERE } else { self.pointer_to(target) })
    }
}

impl ScalarState {
    fn index_of(&self, register: u16) -> usize {
        self.words.partition_point(|it| it.0 < register)
    }

    #[inline]
    pub fn get(&self, register: u16) -> Held {
        match set_of(register, 1) {
            own if self.listed & own != 0 => self.words[self.index_of(register)].1,
            own if self.sums & own != 0 => ANY_SUM,
            _ => Held::Unknown,
        }
    }

    pub fn set(&mut self, register: u16, word: Held) {
        let own = set_of(register, 1);
        if word == Held::Unknown || word == ANY_SUM || own == 0 {
            self.forget(own);
            self.sums |= if word == ANY_SUM { own } else { 0 };
            return;
        }
        let index = self.index_of(register);
        match self.listed & own {
            0 => self.words.insert(index, (register, word)),
            _ => self.words[index].1 = word,
        }
        (self.listed, self.sums) = (self.listed | own, self.sums & !own);
    }

    #[inline]
    fn forget(&mut self, registers: ScalarSet) {
        for register in members(self.listed & registers) {
            self.words.remove(self.index_of(register));
        }
        (self.listed, self.sums) = (self.listed & !registers, self.sums & !registers);
    }

    /// Those of which something is known.
    pub fn pointers(&self) -> impl Iterator<Item = Pointer> {
        self.words.iter().filter_map(|&(_, word)| if let Held::Low(pointer) = word { Some(pointer) } else { None })
    }

    /// For code that may write any register. Code that goes on to use an address relies on its being kept.
    pub fn forget_constants(&mut self) {
        self.words.retain(|(_, word)| matches!(word, Held::Low(_) | Held::High));
        self.listed = self.words.iter().fold(0, |listed, it| listed | set_of(it.0, 1));
        self.condition = Scc::Unknown;
    }

    /// Takes in that SCC is `outcome`. Returns false if it cannot be.
    pub fn assume(&mut self, outcome: bool) -> bool {
        let Scc::Test { register, relation, constant, is_signed } = self.condition else { return true };
        let order = |bits: u32| if is_signed { (bits as i32).cmp(&(constant as i32)) } else { bits.cmp(&constant) };
        match self.get(register) {
            Held::Unknown | Held::Low(Pointer { origin: u64::MAX, .. })
                if relation == [!outcome, outcome, !outcome] =>
            {
                self.set(register, Held::Constant { bits: constant, source: None });
            }
            word if word.bits().is_some_and(|bits| relation[(order(bits) as isize + 1) as usize] != outcome) => {
                self.set(register, Held::Impossible);
            }
            _ => {}
        }
        self.get(register) != Held::Impossible
    }

    /// Runs one instruction of `function`, and notes in `trace` what it does with addresses.
    pub fn step(&mut self, function: &Function, address: u64, scalar: &ScalarInstruction, trace: &mut Trace) {
        let mut turn = Turn { function, address, instruction: &scalar.instruction, scalar, trace };
        let mut condition = Scc::Unknown;
        let followed = if scalar.is_salu { self.evaluate(&mut turn, &mut condition) } else { None };
        let words = followed.unwrap_or_else(|| [self.consume(&mut turn), Held::Unknown]);
        let mut written = scalar.clobbered;
        if let Some(Registers { first, count, .. }) = scalar.result {
            (first..first + count).zip(words).for_each(|(register, word)| self.set(register, word));
            written |= set_of(first, count);
        }
        self.forget(scalar.clobbered);
        let is_tested = matches!(self.condition, Scc::Test { register, .. } if written & set_of(register, 1) != 0);
        if scalar.writes_scc || is_tested || condition != Scc::Unknown {
            self.condition = condition;
        }
    }

    /// The result of a scalar instruction that is followed. What it leaves in SCC goes to `condition`.
    fn evaluate(&mut self, turn: &mut Turn, condition: &mut Scc) -> Option<HeldPair> {
        use Operation::*;
        let (instruction, operation) = (turn.instruction, turn.instruction.operation());
        let element = instruction.form().element();
        let (format, width) = element.map_or((NumberFormat::Bits, 32), |element| (element.format, element.bits));
        let (is_signed, is_integer) = (format == NumberFormat::Signed, format != NumberFormat::Float);
        let words_of = |source: Option<Value>| match (source.and_then(scalars_of), source) {
            (Some(Registers { first, .. }), _) => [self.get(first), self.get(first + 1)],
            (_, Some(Value::Constant(value))) => turn.constant(value),
            _ => [Held::Unknown; 2],
        };
        let [first, second] = turn.scalar.sources;
        let (a, b, first) = (words_of(first), words_of(second), first.and_then(scalars_of));
        let low = |word| Some([word, Held::Unknown]);
        match operation {
            SGetPc => {
                turn.trace.pc_values.push(turn.next_address());
                Some([Held::Low(Pointer { is_inner: true, ..turn.pointer_to(turn.next_address()) }), Held::High])
            }
            // How a negative literal of 32 bits is widened depends on the processor.
            SMov if width == 64 && instruction.literal().is_some_and(|it| it.size == 4 && it.value >> 31 != 0) => {
                low(a[0])
            }
            SMov | SMovk => {
                turn.trace.copies_high_half |= a[0] == Held::High;
                Some(a)
            }
            SCselect => Some([a[0].or(b[0]), a[1].or(b[1])]),
            SSext if a[0] == Held::High => low(Held::High),
            SAbs | SAshr if a[0] == Held::Impossible => low(Held::Impossible),
            SAbs => low(if (a[0].bits()? as i32) < 0 { a[0].negated() } else { a[0] }),
            SAshr if width == 32 && b[0].bits() == Some(31) => {
                low(Held::Constant { bits: (a[0].bits()? as i32 >> 31) as u32, source: None })
            }
            SAddCo | SAddkCo | SSubCo | SAdd | SSub if is_integer => {
                sum(turn, [a, b], matches!(operation, SSubCo | SSub), width == 64, condition)
            }
            SAddCoCi | SSubCoCi => self.carry(turn, [a[0], b[0]], operation == SSubCoCi).and_then(low),
            SSetPc | SSwapPc | SAddPc | SCall => Some(self.jump(turn, first, a)),
            SMovreld | SMovrelsd2 => {
                self.forget_constants();
                None
            }
            _ => {
                let relation = relation_of(operation).filter(|_| is_integer && width == 32)?;
                let (register, constant) = (first?.first, b[0].bits()?);
                *condition = Scc::Test { register, relation, constant, is_signed };
                // Only a test of its sign leaves a distance free to change.
                low(Held::Unknown).filter(|_| constant == 0)
            }
        }
    }

    /// The high half of a sum, which settles an address that lies more than 2 GiB away.
    fn carry(&mut self, turn: &mut Turn, operands: [Held; 2], is_borrow: bool) -> Option<Held> {
        let Scc::Carry { base, addend, is_negated } = self.condition else { return None };
        let high = match operands {
            [Held::High, other] => other,
            [other, Held::High] if !is_borrow => other,
            _ => return None,
        };
        let moved = |by: i64| base.wrapping_add_signed(if is_negated { by.wrapping_neg() } else { by });
        let near = moved((addend as i32).into());
        let target = match high {
            Held::Constant { bits, .. } if is_borrow == is_negated => {
                Some(moved(i64::from(bits) << 32 | i64::from(addend)))
            }
            _ => None,
        };
        let sum = turn.trace.sums.last_mut().filter(|sum| (sum.anchor, sum.target) == (base, near));
        if let (Some(sum), Some(target)) = (sum, target) {
            sum.target = target;
            sum.high = high.source().or(Some(Addend { address: turn.address, ..Addend::default() }));
        }
        let (old, computed) =
            (turn.pointer_to(near), Pointer { is_exact: false, is_computed: true, ..turn.pointer_to(base) });
        let new = Held::Low(target.map_or(computed, |target| turn.pointer_to(target)));
        self.words.iter_mut().filter(|it| it.1 == Held::Low(old)).for_each(|it| it.1 = new);
        Some(Held::High)
    }

    /// Notes where a jump or call through `registers` goes. Gives the return address.
    fn jump(&mut self, turn: &mut Turn, registers: Option<Registers>, operand: HeldPair) -> HeldPair {
        let (flow, next) = (turn.instruction.flow(), turn.next_address());
        let target = match (flow, operand) {
            (Flow::Call, _) => [Held::Unknown; 2],
            (Flow::RelativeBranch, [Held::Constant { bits, source }, Held::Constant { bits: high, .. }]) => {
                let is_short = turn.instruction.literal().is_some_and(|literal| literal.size == 4);
                let distance = if is_short { (bits as i32).into() } else { i64::from(high) << 32 | i64::from(bits) };
                turn.trace.pc_values.push(next);
                [turn.offset(next, distance, source, false), Held::High]
            }
            (Flow::RelativeBranch, _) => [Held::Low(Pointer { is_computed: true, ..turn.pointer_to(next) }); 2],
            _ => operand,
        };
        let mut goes_to = turn.instruction.branch_distance().map(|distance| turn.address.wrapping_add_signed(distance));
        match target {
            [Held::Impossible, _] => turn.trace.jumps.push((turn.address, None)),
            [Held::Low(pointer), _] if pointer.is_computed => turn.trace.is_unproven = true,
            [Held::Low(pointer), Held::High] if pointer.is_exact => {
                goes_to = Some(pointer.origin);
                turn.trace.jumps.push((turn.address, goes_to));
            }
            _ => {}
        }
        if let (Some(registers), Held::Low(pointer)) = (registers, operand[0]) {
            // A callee may give its results in the registers below the return address.
            let is_lost = flow == Flow::IndirectCall && !pointer.is_inner && registers.first < RETURN_ADDRESS;
            let is_lost = is_lost && !turn.function.is_inner(pointer.origin);
            let spent = Pointer { is_inner: false, is_exact: pointer.is_exact && !is_lost, ..pointer };
            self.set(registers.first, Held::Low(spent));
        }
        // It is not taken as exact, so that a jump to it stays a return and does not become a plain edge.
        let return_address = Held::Low(Pointer { is_exact: false, ..turn.pointer_to(next) });
        if goes_to.is_some_and(|it| turn.function.is_inner(it)) {
            [return_address, Held::High]
        } else {
            [Held::Unknown; 2]
        }
    }

    /// Notes what an instruction that is not followed reads. Gives the low word of its result.
    fn consume(&self, turn: &mut Turn) -> Held {
        use Operation::{SAdd, SAddCo, SAddkCo, SSub, SSubCo};
        let (instruction, mut result) = (turn.instruction, Held::Unknown);
        // Fetching the wrong code ahead of time costs only time.
        if instruction.operation() == Operation::SPrefetchInst {
            return result;
        }
        for register in members(turn.scalar.read & self.listed) {
            let word = self.get(register);
            turn.trace.shared_constants.extend(word.source().filter(|it| it.is_literal).map(|it| it.address));
            let Held::Low(pointer) = word else { continue };
            let is_arithmetic = turn.scalar.is_salu && instruction.flow() == Flow::Next;
            let is_plain_load = instruction.unit() == Unit::Smem && turn.scalar.operands_read == 1;
            if is_plain_load && pointer.is_exact {
                turn.trace.loads.push([pointer.origin, pointer.origin.wrapping_add_signed(offset_of(instruction))]);
            }
            let is_plain = matches!(instruction.operation(), Operation::VMov | Operation::VWritelane)
                || relation_of(instruction.operation()).is_some()
                || is_plain_load;
            turn.trace.indexed.extend((!is_plain).then_some(pointer.origin));
            turn.trace.is_unproven |= pointer.is_inner && !is_arithmetic;
            // What is made of a plain number by other means than a sum is no address.
            if is_arithmetic && pointer.origin != Pointer::ELSEWHERE.origin {
                let is_inner = pointer.is_inner || turn.function.is_inner(pointer.origin);
                result = result.or(Held::Low(Pointer { is_exact: false, is_computed: true, is_inner, ..pointer }));
            }
        }
        let is_sum = matches!(instruction.operation(), SAddCo | SAddkCo | SSubCo | SAdd | SSub);
        if is_sum && result == Held::Unknown { ANY_SUM } else { result }
    }
}

/// The bytes that a scalar load adds to its base. Before gfx8 it counts in words.
fn offset_of(load: &Instruction) -> i64 {
    let Some(slot) = load.form().operands().find(|slot| slot.kind == Kind::Number) else { return 0 };
    let offset = if slot.has(flag::SIGNED) { load.bits().get_signed(slot.field) } else { load.value_of(slot).into() };
    if load.isa().processor().is_at_least(8, 0) { offset } else { 4 * offset }
}

/// The sum or difference of two constants, or of an address and a constant.
fn sum(
    turn: &mut Turn,
    operands: [HeldPair; 2],
    is_negated: bool,
    is_wide: bool,
    condition: &mut Scc,
) -> Option<HeldPair> {
    let [a, b] = operands;
    let [a, b] = if !is_negated && matches!(b[0], Held::Low(_)) { [b, a] } else { [a, b] };
    match (a[0], b[0]) {
        (Held::Impossible, _) | (_, Held::Impossible) => Some([Held::Impossible; 2]),
        (Held::Low(Pointer { origin: base, is_exact: true, .. }), Held::Constant { bits, source }) if is_wide => {
            let distance = i64::from(b[1].bits()?) << 32 | i64::from(bits);
            Some([turn.offset(base, distance, source, is_negated), a[1]])
        }
        (Held::Low(Pointer { origin: base, is_exact: true, .. }), Held::Constant { bits, source }) => {
            *condition = Scc::Carry { base, addend: bits, is_negated };
            Some([turn.offset(base, (bits as i32).into(), source, is_negated), Held::Unknown])
        }
        (Held::Constant { bits, source }, other) if !is_wide => {
            let other = if is_negated { other.negated() } else { other };
            let Held::Constant { bits: more, source: other } = other else { return None };
            // Changing one of the two is enough to change the sum.
            let source = [other, source].into_iter().flatten().max_by_key(|it| (it.is_unlinked, it.is_literal));
            Some([Held::Constant { bits: bits.wrapping_add(more), source }, Held::Unknown])
        }
        _ => None,
    }
}
