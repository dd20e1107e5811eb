//! Hazards from gfx10 on, where hardware counts the wait states itself.

use crate::hazards::class::*;
use crate::hazards::counter::Counter::{self, *};
use crate::hazards::part::*;
use crate::hazards::row::Mode::{Expert, Wave64};
use crate::hazards::row::*;

const BOTH: &str = "Mesa's notes on the ISA for ACO; LLVM";
const LLVM: &str = "LLVM";

static MASK_READ: Primer = Primer { reader: (VALU, READS_MASK), closer: VALU_READING_SCALAR, lasts: false };
static VALU_READ: Primer = Primer { reader: (VALU, READS_SGPR_OR_VCC), closer: DS_NOP, lasts: true };

const LDS_DIRECT_CHIPS: Chips = GFX11 | GFX12_0;

/// The largest counts of va_vdst and vm_vsrc.
const VALU_DEPTH: u8 = 15;
const MEMORY_DEPTH: u8 = 7;

#[rustfmt::skip]
pub(super) static HAZARDS: &[Hazard] = &[
    hazard("vmem-sgpr-overwritten", "A scalar register is overwritten while vector memory may still read it.", BOTH, &[
        scalar_source(VECTOR_LOAD, &[VmVsrc, Loads]),
        scalar_source(VECTOR_STORE, &[VmVsrc, Stores, WholeMemory]),
        scalar_source(LDS, &[VmVsrc, Lds]),
    ]),
    hazard("smem-sgpr-overwritten", "The vector ALU overwrites an SGPR that a scalar load may still read.", BOTH, &[
        row(GFX10_1, SMEM, READS_SCALAR, VALU, WRITES_SCALAR).until(SCALAR_WORK).wait(&[Lds]).cure(Cure::ScalarMove),
    ]),
    hazard("exec-overwritten", "The vector ALU overwrites EXEC while another unit may still read it.", BOTH, &[
        row(GFX10_1, NOT_VALU, READS_EXEC, VALU, WRITES_EXEC).until(VALU_WRITING_SCALAR).wait(&[SaSdst]),
    ]),
    hazard("lds-branch-vmem", "Only a branch separates an LDS access from vector memory.", BOTH, &[
        row(GFX10_1, LDS, RUNS, VMEM_NOT_FLAT, RUNS).via(BRANCH).until(LDS_OR_SEGMENTED).wait(&[Stores]),
        row(GFX10_1, VMEM_NOT_FLAT, RUNS, LDS, RUNS).via(BRANCH).until(LDS_OR_SEGMENTED).wait(&[Stores]),
    ]),
    hazard("image-buffer", "A buffer access directly follows an image access with a long list of addresses.", LLVM, &[
        row(GFX10_1, LONG_IMAGE, RUNS, ODD_OFFSET_BUFFER, RUNS).states(1),
    ]),
    hazard("atomic-denorm-mode", "The denormal mode changes too soon after a float atomic.", LLVM, &[
        row(GFX10, FLOAT_ATOMIC, RUNS, DENORM_MODE, RUNS).states(3).until(VALU_OR_WAIT),
    ]),
    hazard("cmpx-permlane", "v_permlane is the first vector instruction after v_cmpx.", BOTH, &[
        row(GFX10_1 | GFX11 | GFX12, CMPX, RUNS, PERMLANE, RUNS).until(WORKING_VALU).cure(Cure::VectorMove),
    ]),
    hazard("lds-direct-overwrites", "A direct load from LDS overwrites a VGPR that is still in use.", BOTH, &[
        direct_load(NOT_TRANS).apart(VALU_DEPTH, VALU),
        direct_load(TRANS).apart(VALU_DEPTH, VALU),
        row(LDS_DIRECT_CHIPS, VMEM_OR_LDS, USES_VGPR, LDS_DIRECT, WRITES_VGPR)
            .until(VALU_OR_EXPORT).wait(&[VmVsrc, WholeMemory]),
    ]),
    hazard("trans-use", "The result of a transcendental is read too soon.", BOTH, &[
        row(GFX11_0, TRANS, WRITES_VGPR, VALU, READS_VGPR).apart(6, VALU).apart(2, TRANS).until(MEMORY).wait(&[VaVdst]),
    ]),
    hazard("partial-forwarding", "An instruction reads two VGPRs just written on either side of a change of EXEC.",
        BOTH, &[
        row(GFX11, VALU, WRITES_VGPR, VALU, READS_VGPR).only(Relation::AcrossExec)
            .apart(5, VALU).until(MEMORY).wait(&[VaVdst]).when(Wave64),
    ]),
    hazard("mask-rewritten", "An SGPR that was a lane mask is written and then read without a wait.",
        "Mesa's notes on the ISA for ACO (the first row); LLVM", &[
        row(GFX11, SALU, WRITES_SGPR_OR_VCC, ALU, READS_SGPR_OR_VCC).after(&MASK_READ).wait(&[SaSdst]).when(Wave64),
        row(GFX11, VALU, WRITES_SGPR, VALU, READS_SGPR).after(&MASK_READ).wait(&[VaSdst]).when(Wave64),
        row(GFX11, VALU, WRITES_VCC, VALU, READS_VCC).after(&MASK_READ).wait(&[VaVcc]).when(Wave64),
    ]),
    hazard("sgpr-rewritten", "An SGPR that the vector ALU has read is written and then read without a wait.", LLVM, &[
        rewritten(SALU, WRITES_SGPR, ALU, READS_SGPR).until(SCALAR_DRAIN).wait(&[SaSdst]),
        rewritten(SALU, WRITES_VCC, ALU, READS_VCC).until(SCALAR_DRAIN).or_rewritten_by(VALU).wait(&[SaSdst]),
        rewritten(VALU, WRITES_SGPR, VALU, READS_SGPR).until(SGPR_DRAIN).wait(&[VaSdst]),
        rewritten(VALU, WRITES_VCC, VALU, READS_VCC).until(VCC_DRAIN).or_rewritten_by(SALU).wait(&[VaVcc]),
    ]),
    hazard("wmma-factor", "A WMMA multiplies by the result of another too soon.", LLVM, &[
        row(GFX11 | GFX12, WMMA, WRITES_VGPR, WMMA, READS_FACTOR).apart(1, VALU),
        row(GFX12_5, DENSE_WMMA, WRITES_VGPR, XDL_WMMA, READS_FACTOR).apart_by_passes([5, 9, 0, 0], VALU),
        row(GFX12_5, SPARSE_WMMA, WRITES_VGPR, XDL_WMMA, READS_FACTOR).apart_by_passes([3, 5, 0, 0], VALU),
    ]),
    hazard("wmma-result", "The vector ALU uses the result of a WMMA that still runs.", LLVM, &[
        row(GFX12_5, DENSE_WMMA, WRITES_VGPR, BESIDE_WMMA, USES_VGPR).apart_by_passes([4, 8, 0, 0], VALU),
        row(GFX12_5, SPARSE_WMMA, WRITES_VGPR, BESIDE_WMMA, USES_VGPR).apart_by_passes([2, 4, 0, 0], VALU),
    ]),
    hazard("wmma-factor-overwritten", "The vector ALU overwrites a source of a WMMA that still runs.", LLVM, &[
        row(GFX12_5, DENSE_WMMA, READS_FACTOR, BESIDE_WMMA, WRITES_VGPR).apart_by_passes([4, 8, 0, 0], VALU),
        row(GFX12_5, SPARSE_WMMA, READS_FACTOR, BESIDE_WMMA, WRITES_VGPR).apart_by_passes([2, 4, 0, 0], VALU),
    ]),
    hazard("trans-coexecution", "The next vector instruction depends on a transcendental that runs beside it.", LLVM, &[
        row(GFX12_5, TRANS, WRITES_ANY, NOT_TRANS, READS_ANY).apart(1, VALU),
        row(GFX12_5, TRANS, READS_VGPR, NOT_TRANS, WRITES_VGPR).apart(1, VALU),
    ]),
    hazard("scratch-base", "The scratch base is read too soon after its SGPRs were written.", LLVM, &[
        row(GFX12_5, SALU, WRITES_SCRATCH_BASE, ALU, READS_SCRATCH_BASE).apart(10, SGPR_WRITE).wait(&[SaSdst]),
        row(GFX12_5, VALU, WRITES_SCRATCH_BASE, ALU, READS_SCRATCH_BASE).apart(10, SGPR_WRITE).wait(&[VaSdst]),
    ]),
    hazard("valu-setreg-mode", "MODE is set while the vector ALU may still depend on it. This is a warning.",
        "LLVM, which pads for some fields of MODE and not for others", &[
        row(GFX12_5, WORKING_VALU, RUNS, SETREG, USES_MODE).apart(2, VALU),
    ]).unproven(),
    hazard("alu-getreg", "The wave's status is read while the ALU may still change it.", LLVM, &[
        row(GFX12_5, WORKING_ALU, RUNS, GETREG, USES_STATE).wait(&[WholeAlu]),
        row(GFX12_5, WORKING_ALU, RUNS, GETREG, USES_STATUS).wait(&[WholeAlu]),
        row(GFX12_5, WORKING_ALU, RUNS, GETREG, USES_EXCEPTIONS).wait(&[WholeAlu]),
    ]),
    hazard("async-barrier", "An asynchronous barrier arrival is not set apart from other memory accesses.", LLVM, &[
        row(GFX12_5, VMEM_OR_LDS, RUNS, ASYNC_BARRIER, RUNS).wait(&[VmVsrc]),
        row(GFX12_5, ASYNC_BARRIER, RUNS, VMEM_OR_LDS, RUNS).wait(&[VmVsrc]),
    ]),
    hazard("expert-valu-result", "In expert scheduling mode, memory uses a VGPR that the ALU may not have written.",
        LLVM, &[
        expert_result(MAIN_PIPE),
        expert_result(TRANS),
        expert_result(XDL_WMMA),
    ]),
    hazard("expert-memory-source", "In expert scheduling mode, a VGPR is overwritten before memory has read it.",
        LLVM, &[
        expert_source(VMEM_NOT_FLAT, &[VmVsrc, Loads, Stores]),
        expert_source(FLAT, &[VmVsrc, Loads, Stores, Lds]),
        expert_source(LDS, &[VmVsrc, Lds]),
    ]),
];

const fn scalar_source(reader: Class, counters: &'static [Counter]) -> Row {
    row(GFX10_1, reader, READS_SCALAR, SCALAR, NAMES_SCALAR_RESULT).until(VALU).wait(counters)
}

const fn direct_load(pipe: Class) -> Row {
    row(LDS_DIRECT_CHIPS, pipe, USES_VGPR, LDS_DIRECT, WRITES_VGPR).queue(VALU_DEPTH, pipe, &[VaVdst]).until(MEMORY)
}

const fn rewritten(writer: Class, writes: Part, reader: Class, reads: Part) -> Row {
    row(GFX12_0, writer, writes, reader, reads).after(&VALU_READ)
}

const fn expert_result(pipe: Class) -> Row {
    row(GFX12, pipe, WRITES_VGPR, MEMORY_OR_DIRECT, USES_VGPR).queue(VALU_DEPTH, pipe, &[VaVdst]).when(Expert)
}

const fn expert_source(pipe: Class, counters: &'static [Counter]) -> Row {
    row(GFX12, pipe, READS_VGPR_SOURCE, VALU_OR_DIRECT, WRITES_VGPR).queue(MEMORY_DEPTH, pipe, counters).when(Expert)
}
