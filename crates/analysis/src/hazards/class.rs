//! The classes of instructions that the rules name.

use gfxasm_isa::schema::Kind;
use gfxasm_isa::{
    Access, Flow, HazardClass, Instruction, MatrixKind, MemoryEffect, OperandRole, Table, Trait, Unit, Value,
};

use super::part::{self, Part, Parts, Touches};
use crate::described::value_of;

/// A set of instructions: those with a property in `any` and none in `but`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Class {
    any: u128,
    but: u128,
    pub text: &'static str,
}

/// The properties of one instruction, or all that occur in a function.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Properties {
    classes: u128,
    parts: Parts,
}

/// All that the rules need to know of the numbers that a [pattern](gfxasm_flow::Node::pattern) leaves out. Properties and
/// roles must depend on those in no other way.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Particulars {
    loads_over_source: bool,
    has_odd_offset: bool,
    /// For each of [`part::PAIRED_ROLES`].
    has_same_parity: [bool; 2],
}

impl Particulars {
    pub fn are_possible(instruction: &Instruction) -> bool {
        instruction.has(Trait::Dual) || instruction.unit() == Unit::Smem || instruction.unit().is_vector_memory()
    }

    pub fn of(instruction: &Instruction, accesses: &[Access]) -> Particulars {
        let mut particulars = Particulars::default();
        if instruction.has(Trait::Dual) {
            particulars.has_same_parity = part::PAIRED_ROLES.map(|role| part::same_parity(accesses, role).is_some());
        } else if Particulars::are_possible(instruction) {
            let is_read =
                |result: &Access| accesses.iter().any(|it| it.read && !it.written && it.overlaps(result.registers));
            particulars.loads_over_source = accesses.iter().any(|access| access.written && is_read(access));
            let is_odd = || instruction.modifier("offset").is_some_and(|offset| offset & 6 != 0);
            particulars.has_odd_offset = instruction.unit() == Unit::Buffer && is_odd();
        }
        particulars
    }
}

impl Class {
    pub const fn or(self, other: Class) -> Class {
        Class { any: self.any | other.any, but: self.but | other.but, ..self }
    }

    const fn but(self, other: Class) -> Class {
        Class { but: self.but | other.any, ..self }
    }

    pub const fn called(self, text: &'static str) -> Class {
        Class { text, ..self }
    }
}

/// Gives each class a bit. `NAME = Value` holds the instructions whose row says `hazard=value`, and has that value's
/// label. [`Properties::of`] fills the others from units and operands.
macro_rules! properties {
    ($($name:ident $(= $declared:ident)? $($text:literal)?;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Number { $($name),* }
        $(pub(super) const $name: Class = Class { any: 1 << Number::$name as u32, but: 0, text: $(HazardClass::$declared.label())? $($text)? };)*

        #[inline]
        fn declared(class: HazardClass) -> Class {
            match class {
                HazardClass::None => NOTHING,
                $($(HazardClass::$declared => $name,)?)*
            }
        }
    };
}

properties! {
    ANY "any instruction";
    SALU "SALU";
    VALU "VALU";
    SMEM "SMEM";
    BUFFER "buffer access";
    IMAGE "image access";
    SEGMENT "global or scratch access";
    FLAT "flat access";
    LDS "LDS access";
    EXPORT "export";
    LDS_DIRECT "LDS parameter or direct load";
    TENSOR "transfer of a tensor";
    BRANCH "branch";
    JUMP "jump, call or end";
    VCCZ_BRANCH "branch on VCCZ";
    WAIT "wait";

    SCALAR_WORK "SALU with an operand, other than a wait";
    SALU_READING_SGPR "SALU that reads an SGPR";
    SALU_READING_VCC "SALU that reads VCC";
    SALU_WRITING_EXEC "SALU that writes EXEC";
    SGPR_WRITE "SALU or VALU that writes an SGPR";
    VCC_WRITE "write of all of VCC";
    HALF_VCC_WRITE "write of half of VCC";
    S_NOP = ScalarNop;
    HALT = Halt;
    SETPRIO = SetPriority;
    SET_BANKS = SetBanks;
    ALU_DELAY = AluDelay;
    CLAUSE = Clause;
    PREFETCH_MODE = PrefetchMode;
    ICACHE_INV = InvalidateCode;
    DEALLOC "the message that frees the VGPRs";
    SETREG = SetRegister;
    GETREG = GetRegister;
    SETREG_VSKIP "s_setreg of MODE.vskip";
    SETVSKIP = SetVskip;
    DENORM_MODE = SetDenormals;
    RFE = LeaveTrap;
    MESSAGE = SendsM0;
    M0_INDEXED = IndexedByM0;
    INTERPOLATION = Interpolation;

    V_NOP = VectorNop;
    TRANS = Transcendental;
    DPP "DPP";
    MASKED_DPP "DPP that leaves some lanes unwritten";
    DUAL "dual instruction";
    DIV_SCALE = DivisionScale;
    TABLE_LOOKUP = TableLookup;
    LONG_SHIFT = LongShift;
    LONG_MAD = LongMad;
    WIDEN_FLOAT8 = WidenFloat8;
    SCALED_CONVERSION = ScaledConversion;
    WRITES_EARLY = WritesEarly;
    PACKED_F32 = PackedF32;
    MIXED_HALF = MixedHalf;
    DOT = Dot;
    READ_LANE = ReadLane;
    WRITE_LANE = WriteLane;
    PERMLANE = PermuteLanes;
    DIV_FMAS = DivisionFma;
    FMA_F64 = DoubleFma;
    CMPX "v_cmpx";
    SHIFTED_RESULT "VALU whose dst_sel or op_sel moves the result";
    VALU_WRITING_SCALAR "VALU that writes a scalar register";
    VALU_READING_SCALAR "VALU that reads an SGPR or a literal";
    ACC_READ = ReadAccumulator;
    ACC_WRITE = WriteAccumulator;
    XDL = Xdl;
    SGEMM = Sgemm;
    DGEMM_4X4 = Dgemm4x4;
    DGEMM_16X16 = Dgemm16x16;
    DENSE_WMMA "XDL WMMA";
    SPARSE_WMMA "XDL SWMMAC";
    OTHER_WMMA "WMMA";

    SCALAR_BUFFER_LOAD "s_buffer_load";
    SCALAR_LOAD "SMEM load";
    SCALAR_STORE "SMEM store";
    SCALAR_ATOMIC "SMEM atomic";
    SCALAR_INV = InvalidateScalar;
    WAVE_SYNC = WaveSync;
    BUFFER_TO_LDS "buffer load into LDS";
    SCALAR_SELF_LOAD "SMEM load over its own address";
    VECTOR_LOAD "VMEM load";
    VECTOR_SELF_LOAD "VMEM load over its own address";
    WIDE_STORE "store or atomic of over 64 bits (buffer: with no SGPR offset; image: with r128)";
    OFFSET_WIDE_STORE "buffer store or atomic of over 64 bits with an SGPR offset";
    FLOAT_ATOMIC = FloatAtomic;
    LONG_IMAGE "image access of 16 bytes or more";
    ODD_OFFSET_BUFFER "buffer access with bit 1 or 2 of its offset set";
    ASYNC_BARRIER = AsyncBarrier;
    DS_NOP = LdsNop;
}

pub(super) const NOTHING: Class = Class { any: 0, but: 0, text: "" };
pub(super) const VMEM: Class = BUFFER.or(IMAGE).or(SEGMENT).or(FLAT).called("VMEM");
pub(super) const VMEM_NOT_FLAT: Class = VMEM.but(FLAT).called("VMEM other than flat");
pub(super) const VECTOR_STORE: Class = VMEM.but(VECTOR_LOAD).called("VMEM store");
pub(super) const VMEM_OR_LDS: Class = VMEM.or(LDS).called("VMEM or LDS access");
pub(super) const LDS_OR_SEGMENTED: Class = VMEM_OR_LDS.but(FLAT).called("LDS access or VMEM other than flat");
pub(super) const MEMORY: Class = VMEM_OR_LDS.or(EXPORT).called("VMEM, LDS access or export");
pub(super) const VECTOR: Class = MEMORY.or(VALU).called("any vector instruction");
pub(super) const VALU_OR_EXPORT: Class = VALU.or(EXPORT).called("VALU or export");
pub(super) const VALU_OR_WAIT: Class = VALU.or(WAIT).called("VALU or a wait for memory");
pub(super) const ALU: Class = SALU.or(VALU).called("SALU or VALU");
pub(super) const WORKING_ALU: Class = SCALAR_WORK.or(VALU).but(GETREG).called("SALU or VALU");
pub(super) const SCALAR: Class = SALU.or(SMEM).called("SALU or SMEM");
pub(super) const M0_USER: Class = M0_INDEXED
    .or(INTERPOLATION)
    .called("s_movrel, add-TID, interpolation, src_lds_direct, store from LDS, or global or scratch load into LDS");
pub(super) const HARDWARE_ACCESS: Class = GETREG.or(SETREG).called("s_getreg or s_setreg");
pub(super) const NOT_NOP: Class = ANY.but(S_NOP).called("anything but s_nop");
pub(super) const ANY_JUMP: Class = BRANCH.or(JUMP).called("branch, jump, call or end");
pub(super) const FETCHED_AHEAD: Class = NOT_NOP.but(ANY_JUMP).called("anything but s_nop, a branch or the end");
pub(super) const AFTER_EXPORTS: Class = ANY.but(EXPORT).but(SETPRIO).called("anything but an export or s_setprio");
pub(super) const MEMORY_OR_DELAY: Class = MEMORY.or(ALU_DELAY).called("VMEM, LDS access, export or s_delay_alu");
pub(super) const NOT_VALU: Class = ANY.but(VALU).called("anything but VALU");
pub(super) const NOT_SMEM: Class = ANY.but(SMEM).called("anything but SMEM");
pub(super) const NOT_VMEM: Class = ANY.but(VMEM).called("anything but VMEM");
pub(super) const WORKING_VALU: Class = VALU.but(V_NOP).called("VALU other than v_nop");
pub(super) const NOT_TRANS: Class = VALU.but(TRANS).called("VALU other than transcendental");
pub(super) const LANE_ACCESS: Class = READ_LANE.or(WRITE_LANE).called("v_readlane, v_readfirstlane or v_writelane");
pub(super) const SCALAR_DRAIN: Class = SMEM.or(BUFFER).or(IMAGE).called("SMEM, buffer or image access");
pub(super) const SGPR_DRAIN: Class =
    SCALAR_DRAIN.or(SALU_READING_SGPR).called("SMEM, buffer or image access, or SALU that reads an SGPR");
pub(super) const VCC_DRAIN: Class =
    SCALAR_DRAIN.or(SALU_READING_VCC).called("SMEM, buffer or image access, or SALU that reads VCC");

pub(super) const DGEMM: Class = DGEMM_4X4.or(DGEMM_16X16).called("DGEMM");
pub(super) const GEMM: Class = DGEMM.or(SGEMM).called("SGEMM or DGEMM");
pub(super) const MFMA: Class = GEMM.or(XDL).called("MFMA");
pub(super) const MFMA_OR_ACC_WRITE: Class = MFMA.or(ACC_WRITE).called("MFMA or v_accvgpr_write");
pub(super) const ACC_MOVE: Class = ACC_READ.or(ACC_WRITE).called("v_accvgpr_read or v_accvgpr_write");
pub(super) const NOT_MFMA: Class = VALU.but(MFMA).called("VALU other than MFMA");
pub(super) const NOT_MFMA_OR_DOT: Class = NOT_MFMA.but(DOT).called("VALU other than MFMA or dot product");
pub(super) const NOT_MFMA_OR_ACC: Class = NOT_MFMA.but(ACC_MOVE).called("VALU other than MFMA or v_accvgpr");

pub(super) const XDL_WMMA: Class = DENSE_WMMA.or(SPARSE_WMMA).called("XDL WMMA or SWMMAC");
pub(super) const WMMA: Class = XDL_WMMA.or(OTHER_WMMA).called("WMMA or SWMMAC");
pub(super) const BESIDE_WMMA: Class = VALU.but(WMMA).called("VALU other than WMMA");

impl Properties {
    #[inline(always)]
    pub fn is(self, class: Class) -> bool {
        self.classes & class.any != 0 && self.classes & class.but == 0
    }

    /// Whether the instruction is one side of a row.
    #[inline(always)]
    pub fn fits(&self, (class, part): &(Class, Part)) -> bool {
        self.parts.has(*part) && self.is(*class)
    }

    /// For the properties of a whole function: whether an instruction of the class may be among them.
    pub fn may_include(&self, class: Class) -> bool {
        self.classes & class.any != 0
    }

    #[inline(always)]
    pub fn has(&self, part: Part) -> bool {
        self.parts.has(part)
    }

    #[inline]
    pub fn union(self, other: Properties) -> Properties {
        Properties { classes: self.classes | other.classes, parts: self.parts.union(other.parts) }
    }

    #[inline(always)]
    fn add(&mut self, class: Class, holds: bool) {
        self.classes |= class.any * u128::from(holds);
    }

    pub fn of(instruction: &Instruction, touches: Touches, particulars: Particulars) -> Properties {
        let classes = ANY.any | of_unit(instruction.unit()).any | declared(instruction.hazard()).any;
        let mut properties = Properties { classes, parts: Parts::of(touches) };
        match instruction.unit() {
            Unit::Valu => properties.add_vector_alu(instruction),
            Unit::Salu => properties.add_scalar_alu(instruction),
            _ => properties.add_memory(instruction, touches, particulars),
        }
        if properties.parts.has(part::WRITES_VCC) {
            let is_whole = part::WRITES_VCC.spans(touches).any(|span| span.len() == 2);
            properties.add(if is_whole { VCC_WRITE } else { HALF_VCC_WRITE }, true);
        }
        properties
    }

    fn add_scalar_alu(&mut self, instruction: &Instruction) {
        match instruction.flow() {
            Flow::Next => {}
            Flow::Branch | Flow::ConditionalBranch => {
                self.add(BRANCH, true);
                self.add(VCCZ_BRANCH, instruction.has(Trait::ReadsVcc));
            }
            _ => self.add(JUMP, true),
        }
        if self.is(MESSAGE) {
            let dealloc = value_of(instruction.isa(), Table::Messages, "MSG_DEALLOC_VGPRS");
            self.add(DEALLOC, dealloc.is_some() && dealloc == instruction.immediate());
        }
        let form = instruction.form();
        let waits = form.has(Trait::Waits);
        self.add(WAIT, waits);
        self.add(SCALAR_WORK, self.is(SETREG) || !waits && form.operands().any(|slot| slot.kind == Kind::Register));
        self.add(SALU_READING_SGPR, self.parts.has(part::READS_SGPR));
        self.add(SALU_READING_VCC, self.parts.has(part::READS_VCC));
        self.add(SALU_WRITING_EXEC, self.parts.has(part::WRITES_EXEC));
        self.add(SGPR_WRITE, self.parts.has(part::WRITES_SGPR_OR_VCC));
        if self.is(SETREG) {
            let vskip = value_of(instruction.isa(), Table::ModeBits, "vskip");
            let mode = instruction.field_of("HW_REG_MODE");
            self.add(SETREG_VSKIP, mode.zip(vskip).is_some_and(|(field, bit)| field.bits().contains(&bit)));
        }
    }

    fn add_vector_alu(&mut self, instruction: &Instruction) {
        if instruction.has(Trait::Dpp) {
            self.add(DPP, true);
            self.add(MASKED_DPP, instruction.masks_lanes() || instruction.lacks_sources());
        }
        self.add(DUAL, instruction.has(Trait::Dual));
        self.add(CMPX, instruction.has(Trait::Compare) && self.parts.has(part::WRITES_EXEC));
        self.add(VALU_WRITING_SCALAR, self.parts.has(part::WRITES_SCALAR));
        self.add(SGPR_WRITE, self.parts.has(part::WRITES_SGPR_OR_VCC));
        self.add(VALU_READING_SCALAR, self.parts.has(part::READS_SGPR_OR_VCC) || instruction.literal().is_some());
        self.add(SHIFTED_RESULT, instruction.shifts_result());
        self.add(M0_INDEXED, self.parts.has(part::READS_LDS_DIRECT));
        if instruction.matrix() == MatrixKind::Wmma {
            let on_xdl = if instruction.has(Trait::Sparse) { SPARSE_WMMA } else { DENSE_WMMA };
            self.add(if instruction.passes() == 0 { OTHER_WMMA } else { on_xdl }, true);
        }
    }

    fn add_memory(&mut self, instruction: &Instruction, touches: Touches, particulars: Particulars) {
        let operand = |role| instruction.operands().find(|operand| operand.slot.role == role);
        let loads = self.parts.has(part::WRITES_ANY);
        if self.is(SMEM) {
            self.add(SCALAR_LOAD, loads);
            self.add(SCALAR_STORE, instruction.memory() == MemoryEffect::Store);
            self.add(SCALAR_ATOMIC, instruction.memory() == MemoryEffect::Atomic);
            self.add(SCALAR_SELF_LOAD, particulars.loads_over_source);
            self.add(SCALAR_BUFFER_LOAD, operand(OperandRole::Resource).is_some());
        } else if self.is(LDS) {
            self.add(MESSAGE, instruction.on_gds());
        } else if self.is(VMEM) {
            self.add(VECTOR_LOAD, loads || instruction.has(Trait::ToLds));
            self.add(VECTOR_SELF_LOAD, particulars.loads_over_source);
            let is_buffer_load = self.is(BUFFER) && instruction.has(Trait::ToLds);
            self.add(if is_buffer_load { BUFFER_TO_LDS } else { M0_INDEXED }, instruction.has(Trait::ReadsM0));
            self.add(LONG_IMAGE, self.is(IMAGE) && instruction.size() >= 16);
            self.add(ODD_OFFSET_BUFFER, particulars.has_odd_offset);
            let has_sgpr_offset =
                || operand(OperandRole::Offset).is_some_and(|it| !matches!(it.value, Value::Constant(_)));
            // The manuals exempt images with a descriptor of 256 bits.
            if part::READS_DATA.spans(touches).any(|data| data.len() > 2)
                && (!self.is(IMAGE) || instruction.modifier("r128") == Some(1))
            {
                self.add(if has_sgpr_offset() { OFFSET_WIDE_STORE } else { WIDE_STORE }, true);
            }
        }
    }
}

#[inline]
fn of_unit(unit: Unit) -> Class {
    match unit {
        Unit::Salu => SALU,
        Unit::Valu => VALU,
        Unit::Smem => SMEM,
        Unit::Buffer => BUFFER,
        Unit::Image => IMAGE,
        Unit::Flat => FLAT,
        Unit::Global | Unit::Scratch => SEGMENT,
        Unit::Lds => LDS,
        Unit::LdsDirect => LDS_DIRECT,
        Unit::Export => EXPORT,
        Unit::Tensor => TENSOR,
        Unit::None => NOTHING,
    }
}
