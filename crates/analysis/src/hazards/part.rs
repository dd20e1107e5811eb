//! The parts that registers play in an instruction.

use std::ops::Range;

use gfxasm_isa::schema::{Kind, Slot, flag};
use gfxasm_isa::{Instruction, Spelled, Trait, Value, code};

use crate::{Access, Function};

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
const SGPRS_AND_VCC: Span = Span::new(0, 124);
/// Until gfx11, and no later rule names it.
const M0: Span = Span::new(124, 1);
const EXEC: Span = Span::new(code::EXEC, 2);
const SCALARS: Span = Span::new(0, 128);
const SCRATCH_BASE: Span = Span::new(102, 2);
pub(super) const HARDWARE: Span = Span::new(128, 64);
/// Every instruction touches this, for the rules in which no register matters.
const NO_REGISTER: Span = Span::new(192, 1);
pub(super) const VGPRS: Span = Span::new(256, 1024);
pub(super) const AGPRS: Span = Span::new(1280, 256);
const VECTORS: Span = Span::new(256, 1280);
const ALL: Span = Span::new(0, 1536);

pub(super) const MODE: u32 = 1;
pub(super) const SCHED_MODE: u32 = 26;

const fn hardware(id: u16, count: u16) -> Span {
    Span::new(HARDWARE.start + id, count)
}

const READ: u16 = 1;
const WRITTEN: u16 = 1 << 1;
const ONLY_READ: u16 = 1 << 2;
const NAMED_WRITTEN: u16 = 1 << 3;
/// Named as a source, and no lane mask.
const OPERAND: u16 = 1 << 4;
const LANE_MASK: u16 = 1 << 5;
const LANE_SELECT: u16 = 1 << 6;
const STORED: u16 = 1 << 7;
/// Matrix A or B, a sparse index or a scale.
const FACTOR: u16 = 1 << 8;
/// Matrix C.
const ADDEND: u16 = 1 << 9;
/// The destination of DPP, where some lanes may keep their value.
const KEPT: u16 = 1 << 10;
/// Read under another name: `src_vccz`, `src_execz`, `src_flat_scratch_base`.
const ALIASED: u16 = 1 << 11;
const PRESENT: u16 = 1 << 12;
/// A 16-bit operand leaves the other half of its register alone.
const SPARES_LOW: u16 = 1 << 13;
const SPARES_HIGH: u16 = 1 << 14;

/// Registers, and the roles that one instruction gives them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Touch {
    span: Span,
    roles: u16,
}

/// The registers in `span` that have one of `roles`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Part {
    roles: u16,
    span: Span,
    pub text: &'static str,
}

macro_rules! parts {
    ($($name:ident = $roles:expr, $span:expr, $text:literal;)*) => {
        $(pub(super) const $name: Part = Part { roles: $roles, span: $span, text: $text };)*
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
    WRITES_HARDWARE = WRITTEN, HARDWARE, "writes a hardware register";
    USES_HARDWARE = READ | WRITTEN, HARDWARE, "names a hardware register";
    USES_MODE = READ | WRITTEN, hardware(1, 1), "of MODE";
    USES_TRAP_STATUS = READ | WRITTEN, hardware(3, 1), "of TRAPSTS";
    USES_STATUS = READ, hardware(2, 1), "of STATUS";
    USES_STATE = READ, hardware(4, 1), "of STATE_PRIV";
    USES_EXCEPTIONS = READ, hardware(17, 2), "of EXCP_FLAG_PRIV or EXCP_FLAG_USER";
    READS_VGPR = READ, VGPRS, "reads a VGPR";
    WRITES_VGPR = WRITTEN, VGPRS, "writes a VGPR";
    USES_VGPR = READ | WRITTEN, VGPRS, "reads or writes a VGPR";
    READS_VGPR_SOURCE = ONLY_READ, VGPRS, "has a VGPR source";
    KEEPS_VGPR = KEPT, VGPRS, "may keep lanes of its destination";
    READS_VECTOR = READ, VECTORS, "reads a vector register";
    WRITES_VECTOR = WRITTEN, VECTORS, "writes a vector register";
    USES_VECTOR = READ | WRITTEN, VECTORS, "reads or writes a vector register";
    READS_DATA = STORED, VECTORS, "reads its data";
    READS_FACTOR = FACTOR, VECTORS, "reads A, B, an index or a scale";
    READS_ADDEND = ADDEND, VECTORS, "reads C";
}

impl Part {
    #[inline(always)]
    pub fn spans(self, touches: &[Touch]) -> impl Iterator<Item = Span> + '_ {
        let chosen = touches.iter().filter(move |touch| touch.roles & self.roles != 0 && touch.span.meets(self.span));
        chosen.map(move |touch| touch.span.within(self.span))
    }

    #[inline(always)]
    pub fn is_in(self, touches: &[Touch]) -> bool {
        self.spans(touches).next().is_some()
    }

    /// The halves of `span` that this part leaves alone, as a set.
    pub fn spared_halves(self, touches: &[Touch], span: Span) -> u16 {
        let chosen = touches.iter().filter(|touch| touch.roles & self.roles != 0 && touch.span.meets(span));
        chosen.fold(SPARES_LOW | SPARES_HIGH, |spared, touch| spared & touch.roles)
    }

    pub fn is_of_writes(self) -> bool {
        self.roles & WRITTEN != 0
    }
}

/// The operand of `s_setreg` and `s_getreg`.
pub(super) struct HardwareField {
    pub id: u32,
    pub bits: Range<u32>,
}

pub(super) fn hardware_register(instruction: &Instruction) -> HardwareField {
    let operand = instruction.immediate().unwrap_or(0);
    let first = operand >> 6 & 31;
    HardwareField { id: operand & 63, bits: first..first + (operand >> 11 & 31) + 1 }
}

pub(super) fn is_source(slot: &Slot) -> bool {
    slot.kind == Kind::Register && !slot.has(flag::WRITTEN)
}

/// A sparse matrix instruction adds to its destination, and its third source is an index.
pub(super) fn is_sparse(touches: &[Touch]) -> bool {
    touches.iter().any(|touch| touch.roles & (READ | WRITTEN) == READ | WRITTEN)
}

/// Whether DPP writes every active lane, whatever the lane that it reads from.
fn writes_every_lane(instruction: &Instruction) -> bool {
    [("row_mask", 15), ("bank_mask", 15), ("bound_ctrl", 1)]
        .iter()
        .all(|&(name, all)| instruction.modifier(name) == Some(all))
}

fn roles_of(instruction: &Instruction, access: &Access, accesses: &[Access]) -> u16 {
    let when = |holds: bool, role: u16| if holds { role } else { 0 };
    let is_source = access.read && !access.written;
    let plain = when(access.read, READ) | when(access.written, WRITTEN) | when(is_source, ONLY_READ);
    let Some(slot) = access.slot else {
        return plain | when(access.read && access.registers.first == code::VCC, LANE_MASK);
    };
    let is_field = |name: &str| slot.name.bytes() == name.as_bytes();
    let spared = if instruction.bits().bit(slot.half) { SPARES_LOW } else { SPARES_HIGH };
    let roles = plain | when(access.written, NAMED_WRITTEN) | when(slot.half.exists(), spared);
    if access.is_scalar() {
        let is_last = || instruction.form().operands().last().is_some_and(|last| std::ptr::eq(last, slot));
        let is_mask = instruction.has(Trait::TakesLaneMask) && is_last();
        let selects = instruction.form().has_any(&[Trait::ReadLane, Trait::WriteLane]) && is_last();
        roles | when(is_source, if is_mask { LANE_MASK } else { OPERAND } | when(selects, LANE_SELECT))
    } else if instruction.form().has_any(&[Trait::Mfma, Trait::Wmma]) {
        let is_addend = if accesses[0].read { access.written } else { is_field("src2") };
        roles | when(access.read, if is_addend { ADDEND } else { FACTOR })
    } else if instruction.has(Trait::Dpp) {
        roles | when(access.written && !access.read && !writes_every_lane(instruction), KEPT)
    } else {
        roles
            | when(
                access.read && instruction.form().has_any(&[Trait::Store, Trait::Atomic]) && is_field("vdata"),
                STORED,
            )
    }
}

/// The register that a special source shows.
fn aliased(value: Value) -> Option<Span> {
    match value {
        Value::Special(230) => Some(SCRATCH_BASE),
        Value::Special(231) => Some(Span::new(SCRATCH_BASE.start + 1, 1)),
        Value::Special(251) => Some(VCC),
        Value::Special(252) => Some(EXEC),
        _ => None,
    }
}

pub(super) fn push_touches(function: &Function, node: usize, touches: &mut Vec<Touch>) {
    let (instruction, accesses) = (&function.nodes[node].instruction, function.accesses(node));
    let mut named = 0;
    for access in accesses {
        let numbers = access.numbers();
        let span = Span { start: numbers.start as u16, end: numbers.end as u16 };
        touches.push(Touch { span, roles: roles_of(instruction, access, accesses) });
        named += usize::from(access.slot.is_some());
    }
    if named < instruction.form().operands().len() {
        let spans = instruction.operands().filter_map(|operand| aliased(operand.value));
        touches.extend(spans.map(|span| Touch { span, roles: ALIASED }));
    }
    if instruction.form().has_any(&[Trait::SetRegister, Trait::GetRegister]) {
        let roles = if instruction.has(Trait::SetRegister) { WRITTEN } else { READ };
        touches.push(Touch { span: hardware(hardware_register(instruction).id as u16, 1), roles });
    }
    touches.push(Touch { span: NO_REGISTER, roles: PRESENT });
}
