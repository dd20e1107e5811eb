//! The classes of instructions that the rules name.

use gfxasm_isa::schema::Kind;
use gfxasm_isa::{Instruction, Spelled, Trait, Value};

use super::counter::{LOAD_WAITS, OTHER_WAITS};
use super::part::{self, Touch, hardware_register};

/// A set of instructions: those with a property in `any` and none in `but`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Class {
    any: u128,
    but: u128,
    pub text: &'static str,
}

/// The properties of one instruction, or all that occur in a function.
#[derive(Clone, Copy, Default)]
pub(super) struct Properties(u128);

impl Class {
    const fn or(self, other: Class) -> Class {
        Class { any: self.any | other.any, but: self.but | other.but, ..self }
    }

    const fn but(self, other: Class) -> Class {
        Class { but: self.but | other.any, ..self }
    }

    const fn called(self, text: &'static str) -> Class {
        Class { text, ..self }
    }
}

macro_rules! properties {
    ($($name:ident $text:literal)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Number { $($name),* }
        $(pub(super) const $name: Class = Class { any: 1 << Number::$name as u32, but: 0, text: $text };)*
    };
}

properties! {
    ANY "any instruction"
    SALU "SALU"
    VALU "VALU"
    SMEM "SMEM"
    BUFFER "buffer access"
    IMAGE "image access"
    SEGMENT "global or scratch access"
    FLAT "flat access"
    LDS "LDS access"
    EXPORT "export"
    LDS_DIRECT "LDS parameter or direct load"
    BRANCH "branch"
    WAIT "wait"

    SCALAR_WORK "SALU with an operand, other than a wait"
    SALU_READING_SGPR "SALU that reads an SGPR"
    SALU_READING_VCC "SALU that reads VCC"
    SALU_WRITING_EXEC "SALU that writes EXEC"
    SGPR_WRITE "SALU or VALU that writes an SGPR"
    SETREG "s_setreg"
    GETREG "s_getreg"
    SETREG_VSKIP "s_setreg of MODE.vskip"
    SETVSKIP "s_setvskip"
    DENORM_MODE "s_denorm_mode"
    RFE "s_rfe"
    MESSAGE "s_sendmsg, s_ttracedata or GDS access"
    M0_INDEXED "s_movrel, add-TID, interpolation, src_lds_direct or transfer between memory and LDS"

    V_NOP "v_nop"
    TRANS "transcendental"
    DPP "DPP"
    DOT "dot product"
    READ_LANE "v_readlane or v_readfirstlane"
    WRITE_LANE "v_writelane"
    PERMLANE "v_permlane"
    DIV_FMAS "v_div_fmas"
    FMA_F64 "v_fma_f64 or v_fmac_f64"
    CMPX "v_cmpx"
    SHIFTED_RESULT "VALU whose dst_sel or op_sel moves the result"
    VALU_WRITING_SCALAR "VALU that writes a scalar register"
    VALU_READING_SCALAR "VALU that reads an SGPR or a literal"
    ACC_READ "v_accvgpr_read"
    ACC_WRITE "v_accvgpr_write"
    XDL "XDL MFMA"
    SGEMM "SGEMM"
    DGEMM_4X4 "DGEMM 4x4"
    DGEMM_16X16 "DGEMM 16x16"
    DENSE_WMMA "XDL WMMA"
    SPARSE_WMMA "XDL SWMMAC"
    OTHER_WMMA "WMMA"

    SCALAR_BUFFER_LOAD "s_buffer_load"
    SCALAR_LOAD "SMEM load"
    SCALAR_SELF_LOAD "SMEM load over its own address"
    VECTOR_LOAD "VMEM load"
    VECTOR_SELF_LOAD "VMEM load over its own address"
    WIDE_STORE "store or atomic of over 64 bits (buffer: with no SGPR offset)"
    FLOAT_ATOMIC "float atomic"
    LONG_IMAGE "image access of 16 bytes or more"
    ODD_OFFSET_BUFFER "buffer access with bit 1 or 2 of its offset set"
    ASYNC_BARRIER "ds_atomic_async_barrier_arrive"
    DS_NOP "ds_nop"
}

pub(super) const NOTHING: Class = Class { any: 0, but: 0, text: "" };
pub(super) const VMEM: Class = BUFFER.or(IMAGE).or(SEGMENT).or(FLAT).called("VMEM");
pub(super) const VMEM_NOT_FLAT: Class = VMEM.but(FLAT).called("VMEM other than flat");
pub(super) const VECTOR_STORE: Class = VMEM.but(VECTOR_LOAD).called("VMEM store");
pub(super) const VMEM_OR_LDS: Class = VMEM.or(LDS).called("VMEM or LDS access");
pub(super) const LDS_OR_SEGMENTED: Class = VMEM_OR_LDS.but(FLAT).called("LDS access or VMEM other than flat");
pub(super) const MEMORY: Class = VMEM_OR_LDS.or(EXPORT).called("VMEM, LDS access or export");
pub(super) const MEMORY_OR_DIRECT: Class = MEMORY.or(LDS_DIRECT).called("VMEM, LDS access or export");
pub(super) const VECTOR: Class = MEMORY.or(VALU).called("any vector instruction");
pub(super) const VALU_OR_DIRECT: Class = VALU.or(LDS_DIRECT).or(VMEM_OR_LDS).called("VALU, VMEM or LDS access");
pub(super) const VALU_OR_EXPORT: Class = VALU.or(EXPORT).called("VALU or export");
pub(super) const VALU_OR_WAIT: Class = VALU.or(WAIT).called("VALU or a wait for memory");
pub(super) const ALU: Class = SALU.or(VALU).called("SALU or VALU");
pub(super) const WORKING_ALU: Class = SCALAR_WORK.or(VALU).but(GETREG).called("SALU or VALU");
pub(super) const SCALAR: Class = SALU.or(SMEM).called("SALU or SMEM");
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
pub(super) const VECTOR_NOT_MFMA: Class = VECTOR.but(MFMA).called("vector instruction other than MFMA");

pub(super) const XDL_WMMA: Class = DENSE_WMMA.or(SPARSE_WMMA).called("XDL WMMA or SWMMAC");
pub(super) const WMMA: Class = XDL_WMMA.or(OTHER_WMMA).called("WMMA or SWMMAC");
pub(super) const BESIDE_WMMA: Class = NOT_TRANS.but(WMMA).called("VALU other than WMMA or transcendental");
pub(super) const MAIN_PIPE: Class = NOT_TRANS.but(XDL_WMMA).called("VALU other than XDL or transcendental");

/// How many passes a matrix instruction takes; zero for any other.
pub(super) fn passes(instruction: &Instruction) -> u8 {
    const PASSES: [(Trait, u8); 4] =
        [(Trait::Passes2, 2), (Trait::Passes4, 4), (Trait::Passes8, 8), (Trait::Passes16, 16)];
    let passes = PASSES.iter().find(|(marked, _)| instruction.has(*marked)).map_or(0, |(_, passes)| *passes);
    // Formats 0 and 1 are FP8 and BF8.
    let has_fp8 = || {
        let formats = ["cbsz", "blgp", "matrix_a_fmt", "matrix_b_fmt"];
        formats.iter().any(|name| instruction.modifier(name).is_some_and(|format| format < 2))
    };
    passes << u8::from(instruction.has(Trait::SlowerWithFp8) && has_fp8())
}

/// Whether the result lands elsewhere than at bit 0 of its register.
fn shifts_result(instruction: &Instruction) -> bool {
    const WHOLE_REGISTER: u32 = 6;
    if instruction.has(Trait::Sdwa) {
        return instruction.modifier("dst_sel").is_some_and(|select| select != WHOLE_REGISTER);
    }
    if !instruction.has(Trait::E64) || instruction.has(Trait::Packed) {
        return false;
    }
    let Some(list) = instruction.form().modifiers().find(|slot| slot.name.bytes() == b"op_sel") else { return false };
    let items_of_result = 1 + u8::from(instruction.has(Trait::ByteResult));
    instruction.has(Trait::NibbleResult)
        || instruction.value_of(list) >> list.count.saturating_sub(items_of_result) != 0
}

impl Properties {
    #[inline(always)]
    pub fn is(self, class: Class) -> bool {
        self.0 & class.any != 0 && self.0 & class.but == 0
    }

    /// For the properties of a whole function: whether an instruction of the class may be among them.
    pub fn may_hold(self, class: Class) -> bool {
        self.0 & class.any != 0
    }

    pub fn union(self, other: Properties) -> Properties {
        Properties(self.0 | other.0)
    }

    #[inline(always)]
    fn add(&mut self, class: Class, holds: bool) {
        self.0 |= if holds { class.any } else { 0 };
    }

    #[inline(always)]
    fn add_traits<const N: usize>(&mut self, instruction: &Instruction, pairs: [(Class, Trait); N]) {
        for (class, wanted) in pairs {
            self.add(class, instruction.has(wanted));
        }
    }

    pub fn of(instruction: &Instruction, touches: &[Touch]) -> Properties {
        let mut properties = Properties(ANY.any);
        if instruction.has(Trait::Valu) {
            properties.add_vector_alu(instruction, touches);
        } else if instruction.has(Trait::Salu) {
            properties.add_scalar_alu(instruction, touches);
        } else {
            properties.add_memory(instruction, touches);
        }
        properties
    }

    fn add_scalar_alu(&mut self, instruction: &Instruction, touches: &[Touch]) {
        const VSKIP_BIT: u32 = 28;
        self.add_traits(
            instruction,
            [
                (SALU, Trait::Salu),
                (BRANCH, Trait::Branch),
                (BRANCH, Trait::Jump),
                (SETREG, Trait::SetRegister),
                (GETREG, Trait::GetRegister),
                (SETVSKIP, Trait::SetVskip),
                (DENORM_MODE, Trait::SetDenormals),
                (RFE, Trait::LeaveTrap),
                (MESSAGE, Trait::SendsM0),
                (M0_INDEXED, Trait::IndexedByM0),
            ],
        );
        let form = instruction.form();
        let waits = form.has_any(&LOAD_WAITS) || form.has_any(&OTHER_WAITS);
        self.add(WAIT, waits);
        self.add(SCALAR_WORK, self.is(SETREG) || !waits && form.operands().any(|slot| slot.kind == Kind::Register));
        self.add(SALU_READING_SGPR, part::READS_SGPR.is_in(touches));
        self.add(SALU_READING_VCC, part::READS_VCC.is_in(touches));
        self.add(SALU_WRITING_EXEC, part::WRITES_EXEC.is_in(touches));
        self.add(SGPR_WRITE, part::WRITES_SGPR_OR_VCC.is_in(touches));
        if self.is(SETREG) {
            let field = hardware_register(instruction);
            self.add(SETREG_VSKIP, field.id == part::MODE && field.bits.contains(&VSKIP_BIT));
        }
    }

    fn add_vector_alu(&mut self, instruction: &Instruction, touches: &[Touch]) {
        const SRC_LDS_DIRECT: u16 = 254;
        self.add_traits(
            instruction,
            [
                (VALU, Trait::Valu),
                (V_NOP, Trait::VectorNop),
                (TRANS, Trait::Transcendental),
                (DPP, Trait::Dpp),
                (DOT, Trait::Dot),
                (READ_LANE, Trait::ReadLane),
                (WRITE_LANE, Trait::WriteLane),
                (PERMLANE, Trait::PermuteLanes),
                (DIV_FMAS, Trait::DivisionFma),
                (FMA_F64, Trait::DoubleFma),
                (ACC_READ, Trait::ReadAccumulator),
                (ACC_WRITE, Trait::WriteAccumulator),
                (M0_INDEXED, Trait::Interpolation),
            ],
        );
        self.add(CMPX, instruction.has(Trait::Compare) && part::WRITES_EXEC.is_in(touches));
        self.add(VALU_WRITING_SCALAR, part::WRITES_SCALAR.is_in(touches));
        self.add(SGPR_WRITE, part::WRITES_SGPR_OR_VCC.is_in(touches));
        self.add(VALU_READING_SCALAR, part::READS_SGPR_OR_VCC.is_in(touches) || instruction.literal().is_some());
        if instruction.isa().processor().version().major == 9 {
            self.add(SHIFTED_RESULT, shifts_result(instruction));
            let first_source = instruction.form().operands().find(|slot| part::is_source(slot));
            self.add(M0_INDEXED, first_source.is_some_and(|slot| instruction.code_of(slot) == SRC_LDS_DIRECT));
        }
        if instruction.form().has_any(&[Trait::Mfma, Trait::Wmma]) {
            self.add(matrix_class(instruction, touches), true);
        }
    }

    fn add_memory(&mut self, instruction: &Instruction, touches: &[Touch]) {
        self.add_traits(
            instruction,
            [
                (SMEM, Trait::Smem),
                (BUFFER, Trait::Buffer),
                (IMAGE, Trait::Image),
                (SEGMENT, Trait::Global),
                (SEGMENT, Trait::Scratch),
                (FLAT, Trait::Flat),
                (LDS, Trait::Lds),
                (EXPORT, Trait::Export),
                (LDS_DIRECT, Trait::LdsDirect),
                (FLOAT_ATOMIC, Trait::FloatAtomic),
                (ASYNC_BARRIER, Trait::AsyncBarrier),
                (M0_INDEXED, Trait::IndexedByM0),
            ],
        );
        let loads = part::WRITES_ANY.is_in(touches);
        let loads_over_address = || {
            let mut results = part::WRITES_ANY.spans(touches);
            results.any(|result| part::READS_ONLY.spans(touches).any(|source| source.meets(result)))
        };
        if self.is(SMEM) {
            self.add(SCALAR_LOAD, loads);
            self.add(SCALAR_SELF_LOAD, loads_over_address());
            self.add(SCALAR_BUFFER_LOAD, part::READS_SCALAR.spans(touches).any(|base| base.len() == 4));
        } else if self.is(LDS) {
            self.add(MESSAGE, instruction.modifier("gds") == Some(1));
            self.add(DS_NOP, !instruction.form().has_any(&[Trait::Load, Trait::Store, Trait::Atomic]) && !loads);
        } else if self.is(VMEM) {
            self.add(VECTOR_LOAD, loads || instruction.has(Trait::ToLds));
            self.add(VECTOR_SELF_LOAD, loads_over_address());
            self.add(M0_INDEXED, instruction.has(Trait::ReadsM0));
            self.add(LONG_IMAGE, self.is(IMAGE) && instruction.size() >= 16);
            let is_odd = || instruction.modifier("offset").is_some_and(|offset| offset & 6 != 0);
            self.add(ODD_OFFSET_BUFFER, self.is(BUFFER) && is_odd());
            // The offset is a buffer access's last operand.
            let has_sgpr_offset = || {
                self.is(BUFFER)
                    && instruction.operands().last().is_some_and(|last| !matches!(last.value, Value::Constant(_)))
            };
            let is_wide = part::READS_DATA.spans(touches).any(|data| data.len() > 2);
            self.add(WIDE_STORE, is_wide && !self.is(IMAGE) && !has_sgpr_offset());
        }
    }
}

fn matrix_class(instruction: &Instruction, touches: &[Touch]) -> Class {
    let passes = passes(instruction);
    if instruction.has(Trait::Wmma) {
        match passes {
            0 => OTHER_WMMA,
            _ if part::is_sparse(touches) => SPARSE_WMMA,
            _ => DENSE_WMMA,
        }
    } else if instruction.has(Trait::DoubleMatrix) {
        if passes == 4 { DGEMM_4X4 } else { DGEMM_16X16 }
    } else if instruction.has(Trait::SingleMatrix) {
        SGEMM
    } else {
        XDL
    }
}
