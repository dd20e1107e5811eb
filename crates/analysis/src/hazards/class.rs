//! The classes of instructions that the rules name.

use gfxasm_isa::schema::Kind;
use gfxasm_isa::{Instruction, Spelled, Table, Trait, Value};

use super::part::{self, Part, Parts, Touch};
use crate::described::value_of;

/// A set of instructions: those with a property in `any` and none in `but`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Class {
    any: u128,
    but: u128,
    pub text: &'static str,
}

/// The properties of one instruction, or all that occur in a function.
#[derive(Clone, Copy, Default)]
pub(super) struct Properties {
    classes: u128,
    parts: Parts,
}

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
    if instruction.has(Trait::Sdwa) {
        let whole = value_of(instruction.isa(), Table::Selects, "DWORD");
        return instruction.modifier("dst_sel").is_some_and(|select| Some(select) != whole);
    }
    let is_modified =
        (instruction.bits().head() ^ instruction.form().bits()) & instruction.form().shape().modifier_bits != 0;
    if !instruction.has(Trait::E64)
        || instruction.has(Trait::Packed)
        || !(is_modified || instruction.has(Trait::NibbleResult))
    {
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
        self.classes & class.any != 0 && self.classes & class.but == 0
    }

    /// Whether the instruction is one side of a row.
    #[inline(always)]
    pub fn fits(&self, (class, part): &(Class, Part)) -> bool {
        self.parts.has(*part) && self.is(*class)
    }

    /// For the properties of a whole function: whether such an instruction may be among them.
    pub fn may_hold(&self, (class, part): &(Class, Part)) -> bool {
        self.parts.has(*part) && self.classes & class.any != 0
    }

    pub fn union(self, other: Properties) -> Properties {
        Properties { classes: self.classes | other.classes, parts: self.parts.union(other.parts) }
    }

    #[inline(always)]
    fn add(&mut self, class: Class, holds: bool) {
        self.classes |= class.any * u128::from(holds);
    }

    #[inline(always)]
    fn add_traits<const N: usize>(&mut self, instruction: &Instruction, pairs: [(Class, Trait); N]) {
        if instruction.form().has_any(&pairs.map(|pair| pair.1)) {
            for (class, wanted) in pairs {
                self.add(class, instruction.has(wanted));
            }
        }
    }

    pub fn of(instruction: &Instruction, touches: &[Touch]) -> Properties {
        let mut properties = Properties { classes: ANY.any, parts: Parts::of(touches) };
        if instruction.has(Trait::Valu) {
            properties.add_vector_alu(instruction, touches);
        } else if instruction.has(Trait::Salu) {
            properties.add_scalar_alu(instruction);
        } else {
            properties.add_memory(instruction, touches);
        }
        properties
    }

    fn add_scalar_alu(&mut self, instruction: &Instruction) {
        self.add(SALU, true);
        self.add_traits(
            instruction,
            [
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

    fn add_vector_alu(&mut self, instruction: &Instruction, touches: &[Touch]) {
        self.add(VALU, true);
        self.add_traits(
            instruction,
            [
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
        self.add(CMPX, instruction.has(Trait::Compare) && self.parts.has(part::WRITES_EXEC));
        self.add(VALU_WRITING_SCALAR, self.parts.has(part::WRITES_SCALAR));
        self.add(SGPR_WRITE, self.parts.has(part::WRITES_SGPR_OR_VCC));
        self.add(VALU_READING_SCALAR, self.parts.has(part::READS_SGPR_OR_VCC) || instruction.literal().is_some());
        self.add(SHIFTED_RESULT, shifts_result(instruction));
        self.add(M0_INDEXED, self.parts.has(part::READS_LDS_DIRECT));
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
        let loads = self.parts.has(part::WRITES_ANY);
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
