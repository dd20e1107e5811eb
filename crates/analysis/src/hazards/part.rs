//! The parts that registers play in an instruction.

use gfxasm_isa::schema::{Kind, Slot, class};
use gfxasm_isa::{Access, HazardClass, Instruction, OperandRole, REGISTER_COUNT, Trait, code};

/// A run of registers in the numbering of [`Access::numbers`], whose unused scalar numbers hold hardware registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub start: u16,
    pub end: u16,
}

impl Span {
    const fn new(start: u16, count: u16) -> Span {
        Span { start, end: start + count }
    }

    #[inline(always)]
    fn of(access: &Access) -> Span {
        Span { start: access.numbers().start as u16, end: access.numbers().end as u16 }
    }

    pub fn len(self) -> u16 {
        self.end - self.start
    }

    #[inline(always)]
    pub fn meets(self, other: Span) -> bool {
        self.start < other.end && other.start < self.end
    }

    #[inline(always)]
    pub fn within(self, other: Span) -> Span {
        Span { start: self.start.max(other.start), end: self.end.min(other.end) }
    }

    /// What is left when `other` takes an end of it, or all.
    pub fn without(self, other: Span) -> Option<Span> {
        match (other.start <= self.start, other.end >= self.end) {
            _ if !self.meets(other) => Some(self),
            (true, true) => None,
            (true, false) => Some(Span { start: other.end, ..self }),
            (false, true) => Some(Span { end: other.start, ..self }),
            (false, false) => Some(self),
        }
    }
}

const SGPRS: Span = Span::new(0, code::VCC);
const VCC: Span = Span::new(code::VCC, 2);
/// With the trap registers.
const SGPRS_AND_VCC: Span = Span::new(0, code::M0_OR_NULL);
/// Either code may be M0's. The other is `null`, which is no register and so is never touched.
const M0: Span = Span::new(code::M0_OR_NULL, 2);
const EXEC: Span = Span::new(code::EXEC, 2);
const SCALARS: Span = Span::new(0, 128);
const SCRATCH_BASE: Span = Span::new(code::SCRATCH_BASE, 2);
pub(super) const HARDWARE: Span = Span::new(128, 64);
/// Every instruction touches this, for the rules in which no register matters.
const NO_REGISTER: Span = Span::new(192, 1);
const LDS_DIRECT: Span = Span::new(193, 1);
pub(super) const VGPRS: Span = Span::new(256, 1024);
pub(super) const AGPRS: Span = Span::new(1280, 256);
const VECTORS: Span = Span::new(256, 1280);
const ALL: Span = Span::new(0, 1536);

/// The hardware registers that rules tell apart. Each is touched at its own place from here on, besides that of its ID.
const FIRST_NAMED: u16 = 194;
const NAMED: [&str; 10] = [
    "HW_REG_MODE",
    "HW_REG_TRAPSTS",
    "HW_REG_STATUS",
    "HW_REG_STATE_PRIV",
    "HW_REG_EXCP_FLAG_PRIV",
    "HW_REG_EXCP_FLAG_USER",
    "HW_REG_SCRATCH_BASE_LO",
    "HW_REG_SCRATCH_BASE_HI",
    "HW_REG_XNACK_STATE_PRIV",
    "HW_REG_XNACK_MASK",
];
const MODE: Span = Span::new(FIRST_NAMED, 1);
const TRAP_STATUS: Span = Span::new(MODE.end, 1);
const STATUS: Span = Span::new(TRAP_STATUS.end, 1);
const STATE: Span = Span::new(STATUS.end, 1);
const STATUS_AND_STATE: Span = Span::new(STATUS.start, 2);
/// Those that the ALU may still be changing when they are read.
const UNSETTLED: Span = Span::new(STATUS.start, 6);
const XNACK: Span = Span::new(UNSETTLED.end, 2);

const READ: u16 = 1;
const WRITTEN: u16 = 1 << 1;
const ONLY_READ: u16 = 1 << 2;
const NAMED_WRITTEN: u16 = 1 << 3;
/// Named as a source, and no lane mask.
const OPERAND: u16 = 1 << 4;
const LANE_MASK: u16 = 1 << 5;
const LANE_SELECT: u16 = 1 << 6;
const STORED: u16 = 1 << 7;
/// Matrix A or B, or a sparse index.
const FACTOR: u16 = 1 << 8;
/// Matrix C.
const ADDEND: u16 = 1 << 9;
/// A source that is fetched in an unusual way: from another lane by DPP, or by a dual instruction together with another
/// VGPR of the same parity.
const FETCHED_ASIDE: u16 = 1 << 10;
/// Read under another name: `src_vccz`, `src_execz`, `src_flat_scratch_base`, `src_lds_direct`.
const ALIASED: u16 = 1 << 11;
/// For the places that stand for no register: [`NO_REGISTER`] and those of [`NAMED`].
const PRESENT: u16 = 1 << 12;
/// A 16-bit operand leaves the other half of its register alone.
const SPARES_LOW: u16 = 1 << 13;
const SPARES_HIGH: u16 = 1 << 14;
/// The scale of a matrix.
const SCALE: u16 = 1 << 15;

/// Registers, and the roles that one instruction gives them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Touch {
    span: Span,
    roles: u16,
}

/// The touches of one instruction.
#[derive(Clone, Copy)]
pub(super) struct Touches<'a> {
    /// Those of some instruction of the same pattern. They start with one for each access.
    alike: &'a [Touch],
    accesses: &'a [Access],
}

impl<'a> Touches<'a> {
    #[inline(always)]
    pub fn new(alike: &'a [Touch], accesses: &'a [Access]) -> Touches<'a> {
        Touches { alike, accesses }
    }

    /// Those that have any of `roles`.
    #[inline(always)]
    pub fn with(self, roles: u16) -> impl Iterator<Item = Touch> + 'a {
        let chosen = self.alike.iter().enumerate().filter(move |(_, touch)| touch.roles & roles != 0);
        chosen.map(move |(at, touch)| Touch { span: self.accesses.get(at).map_or(touch.span, Span::of), ..*touch })
    }
}

/// The registers in `span` that have one of `roles`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Part {
    roles: u16,
    span: Span,
    /// Its bit in [`Parts`].
    bit: u64,
    pub text: &'static str,
}

macro_rules! parts {
    ($($name:ident = $roles:expr, $span:expr, $text:literal;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Number { $($name),* }
        $(pub(super) const $name: Part = Part { roles: $roles, span: $span, bit: 1 << Number::$name as u32, text: $text };)*
        const PARTS: &[Part] = &[$($name),*];
    };
}

parts! {
    RUNS = PRESENT, NO_REGISTER, "";
    READS_ONLY = ONLY_READ, ALL, "reads a register";
    WRITES_ANY = WRITTEN, ALL, "writes a register";
    READS_ANY = READ, ALL, "reads a register";
    READS_SCALAR = READ, SCALARS, "reads a scalar register";
    WRITES_SCALAR = WRITTEN, SCALARS, "writes a scalar register";
    NAMES_SCALAR_RESULT = NAMED_WRITTEN, SCALARS, "has a scalar destination";
    READS_SCALAR_OPERAND = OPERAND, SCALARS, "has a scalar source";
    READS_SGPR = READ, SGPRS, "reads an SGPR";
    WRITES_SGPR = WRITTEN, SGPRS, "writes an SGPR";
    READS_SGPR_OR_VCC = READ, SGPRS_AND_VCC, "reads an SGPR or VCC";
    WRITES_SGPR_OR_VCC = WRITTEN, SGPRS_AND_VCC, "writes an SGPR or VCC";
    READS_VCC = READ, VCC, "reads VCC";
    WRITES_VCC = WRITTEN, VCC, "writes VCC";
    READS_EXEC = READ, EXEC, "reads EXEC";
    WRITES_EXEC = WRITTEN, EXEC, "writes EXEC";
    WRITES_M0 = WRITTEN, M0, "writes M0";
    READS_MASK = LANE_MASK, SGPRS_AND_VCC, "reads a lane mask or carry";
    SELECTS_LANE = LANE_SELECT, SCALARS, "reads its lane select";
    READS_ZERO_FLAG = ALIASED, SCALARS, "reads src_vccz or src_execz";
    WRITES_SCRATCH_BASE = WRITTEN, SCRATCH_BASE, "writes s102 or s103";
    READS_SCRATCH_BASE = ALIASED, SCRATCH_BASE, "reads src_flat_scratch_base";
    READS_LDS_DIRECT = ALIASED, LDS_DIRECT, "reads src_lds_direct";
    WRITES_HARDWARE = WRITTEN, HARDWARE, "writes a hardware register";
    USES_HARDWARE = READ | WRITTEN, HARDWARE, "names a hardware register";
    USES_MODE = PRESENT, MODE, "of MODE";
    USES_TRAP_STATUS = PRESENT, TRAP_STATUS, "of TRAPSTS";
    USES_STATUS = PRESENT, STATUS_AND_STATE, "of STATUS or STATE_PRIV";
    USES_STATE = PRESENT, STATE, "of STATE_PRIV";
    USES_UNSETTLED = PRESENT, UNSETTLED, "of STATUS, STATE_PRIV, EXCP_FLAG or SCRATCH_BASE";
    USES_XNACK = PRESENT, XNACK, "of XNACK_STATE_PRIV or XNACK_MASK";
    READS_VGPR = READ, VGPRS, "reads a VGPR";
    WRITES_VGPR = WRITTEN, VGPRS, "writes a VGPR";
    USES_VGPR = READ | WRITTEN, VGPRS, "reads or writes a VGPR";
    READS_VGPR_SOURCE = ONLY_READ, VGPRS, "has a VGPR source";
    READS_ACROSS_LANES = FETCHED_ASIDE, VGPRS, "has a VGPR as its first source";
    READS_SAME_PARITY = FETCHED_ASIDE, VGPRS, "reads a VGPR, and another of its parity in the same place of the other half";
    READS_VECTOR = READ, VECTORS, "reads a vector register";
    WRITES_VECTOR = WRITTEN, VECTORS, "writes a vector register";
    USES_VECTOR = READ | WRITTEN, VECTORS, "reads or writes a vector register";
    READS_DATA = STORED, VECTORS, "reads its data";
    READS_FACTOR = FACTOR | SCALE, VECTORS, "reads A, B, an index or a scale";
    READS_MATRIX = FACTOR, VECTORS, "reads A, B or an index";
    READS_SCALE = SCALE, VECTORS, "reads a scale";
    READS_ADDEND = ADDEND, VECTORS, "reads C";
}

/// The parts that an instruction has, as a set. It spares most searches of the touches.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Parts(u64);

/// For each value of one byte of the roles, the parts that ask for any of them.
const fn parts_by_roles(shift: u32) -> [u64; 256] {
    let (mut table, mut index) = ([0; 256], 0);
    while index < 256 * PARTS.len() {
        let (byte, part) = (index % 256, PARTS[index / 256]);
        table[byte] |= if part.roles >> shift & byte as u16 != 0 { part.bit } else { 0 };
        index += 1;
    }
    table
}

static BY_ROLES: [[u64; 256]; 2] = [parts_by_roles(0), parts_by_roles(8)];

/// For each register, the parts whose span holds it.
static BY_REGISTER: [u64; REGISTER_COUNT] = {
    let (mut table, mut index) = ([0; REGISTER_COUNT], 0);
    while index < PARTS.len() {
        let mut register = PARTS[index].span.start;
        while register < PARTS[index].span.end {
            table[register as usize] |= PARTS[index].bit;
            register += 1;
        }
        index += 1;
    }
    table
};

impl Parts {
    #[inline]
    pub fn of(touches: Touches) -> Parts {
        let of_touch = |Touch { span, roles }| {
            let by_register = |register: u16| BY_REGISTER.get(usize::from(register)).copied().unwrap_or(0);
            let mut by_span = by_register(span.start) | by_register(span.end.wrapping_sub(1));
            // Only among the scalars does a part's span fit inside an operand.
            if (span.end > span.start + 2) & (span.start < VGPRS.start) {
                by_span = (span.start..span.end).fold(0, |parts, register| parts | by_register(register));
            }
            by_span & (BY_ROLES[0][usize::from(roles & 255)] | BY_ROLES[1][usize::from(roles >> 8)])
        };
        Parts(touches.with(u16::MAX).fold(0, |parts, touch| parts | of_touch(touch)))
    }

    #[inline(always)]
    pub fn has(self, part: Part) -> bool {
        self.0 & part.bit != 0
    }

    #[inline]
    pub fn union(self, other: Parts) -> Parts {
        Parts(self.0 | other.0)
    }
}

impl Part {
    #[inline(always)]
    pub fn spans(self, touches: Touches<'_>) -> impl Iterator<Item = Span> + '_ {
        let chosen = touches.with(self.roles).filter(move |touch| touch.span.meets(self.span));
        chosen.map(move |touch| touch.span.within(self.span))
    }

    /// The halves of `span` that this part leaves alone, as a set.
    pub fn spared_halves(self, touches: Touches, span: Span) -> u16 {
        let chosen = touches.with(self.roles).filter(|touch| touch.span.meets(span));
        chosen.fold(SPARES_LOW | SPARES_HIGH, |spared, touch| spared & touch.roles)
    }

    pub fn is_of_writes(self) -> bool {
        self.roles & WRITTEN != 0
    }

    pub fn is_only_of_writes(self) -> bool {
        self.roles & !(WRITTEN | NAMED_WRITTEN) == 0
    }
}

fn roles_of(instruction: &Instruction, access: &Access) -> u16 {
    let when = |holds: bool, role: u16| role * u16::from(holds);
    let is_source = access.read && !access.written;
    let plain = when(access.read, READ) | when(access.written, WRITTEN) | when(is_source, ONLY_READ);
    let Some(slot) = access.slot else {
        return plain | when(access.read && access.registers.first == code::VCC, LANE_MASK);
    };
    let spared = if instruction.bits().bit(slot.half) { SPARES_LOW } else { SPARES_HIGH };
    let roles = plain | when(access.written, NAMED_WRITTEN) | when(slot.half.exists(), spared);
    let particular = match slot.role {
        OperandRole::LaneMask => when(is_source, LANE_MASK),
        OperandRole::LaneSelect => OPERAND | LANE_SELECT,
        _ if access.is_scalar() => when(is_source, OPERAND),
        OperandRole::Data => STORED,
        OperandRole::FactorA | OperandRole::FactorB | OperandRole::SparseIndex => FACTOR,
        OperandRole::Scale => SCALE,
        OperandRole::Addend => ADDEND,
        OperandRole::Result if access.read => when(instruction.has(Trait::Sparse), ADDEND),
        OperandRole::A => when(instruction.has(Trait::Dpp), FETCHED_ASIDE),
        _ => 0,
    };
    roles | particular
}

/// The sources that the two halves of a dual instruction fetch together.
pub(super) const PAIRED_ROLES: [OperandRole; 2] = [OperandRole::A, OperandRole::B];

/// The places of a dual instruction's two accesses in this role, if they are different VGPRs of one parity.
pub(super) fn same_parity(accesses: &[Access], role: OperandRole) -> Option<[usize; 2]> {
    let has_role = |&at: &usize| !accesses[at].is_scalar() && accesses[at].slot.is_some_and(|it| it.role == role);
    let mut places = (0..accesses.len()).filter(has_role);
    let places = [places.next()?, places.next()?];
    let [x, y] = places.map(|at| accesses[at].registers);
    (x != y && x.first % 2 == y.first % 2).then_some(places)
}

/// The register that a source such as `src_vccz` shows.
#[inline]
fn aliased(instruction: &Instruction, slot: &Slot) -> Option<Span> {
    let (isa, code) = (instruction.isa(), instruction.code_of(slot));
    if !(code::MINUS_ONE..code::LITERAL).contains(&code) || slot.kind != Kind::Register {
        return None;
    } else if isa.class_of(code) == class::LDS_DIRECT {
        return Some(LDS_DIRECT);
    }
    let (first, count) = isa.specials().iter().find(|special| u16::from(special.code) == code)?.shows;
    (count > 0).then(|| Span::new(first.into(), count.into()))
}

pub(super) fn push_touches(instruction: &Instruction, accesses: &[Access], touches: &mut Vec<Touch>) {
    let first = touches.len();
    touches
        .extend(accesses.iter().map(|access| Touch { span: Span::of(access), roles: roles_of(instruction, access) }));
    if instruction.has(Trait::Dual) {
        let places = PAIRED_ROLES.into_iter().filter_map(|role| same_parity(accesses, role)).flatten();
        places.for_each(|at| touches[first + at].roles |= FETCHED_ASIDE);
    }
    for span in instruction.form().operands().filter_map(|slot| aliased(instruction, slot)) {
        touches.push(Touch { span, roles: ALIASED });
    }
    if let Some(field) = instruction.hardware_field() {
        let roles = if instruction.hazard() == HazardClass::SetRegister { WRITTEN } else { READ };
        touches.push(Touch { span: Span::new(HARDWARE.start + field.id as u16, 1), roles });
        let named = (FIRST_NAMED..).zip(NAMED).find(|(_, name)| instruction.field_of(name).is_some());
        touches.extend(named.map(|(place, _)| Touch { span: Span::new(place, 1), roles: PRESENT }));
    }
    touches.push(Touch { span: NO_REGISTER, roles: PRESENT });
}
