//! Hazards from gfx10 on, where hardware counts the wait states itself.

use crate::hazards::class::*;
use crate::hazards::counter::Counter::{self, *};
use crate::hazards::evidence::Evidence::*;
use crate::hazards::part::*;
use crate::hazards::row::Mode::Wave64;
use crate::hazards::row::*;

static MASK_READ: Primer = Primer { reader: (VALU, READS_MASK), closer: VALU_READING_SCALAR, lasts: false };
static VALU_READ: Primer = Primer { reader: (VALU, READS_SGPR_OR_VCC), closer: DS_NOP, lasts: true };

const LDS_DIRECT_CHIPS: Chips = GFX11 | GFX12_0;

/// The largest count of va_vdst.
const VALU_DEPTH: u8 = 15;

#[rustfmt::skip]
pub(super) static HAZARDS: &[Hazard] = &[
    hazard("vmem-sgpr-overwritten", "A scalar register is overwritten while vector memory may still read it.",
        Erratum("VMEMtoScalarWriteHazard, in LLVM and ACO"), &[
        scalar_source(VECTOR_LOAD, &[VmVsrc, Loads]),
        scalar_source(VECTOR_STORE, &[VmVsrc, Stores, WholeMemory]),
        scalar_source(LDS, &[VmVsrc, Lds]),
    ]),
    hazard("smem-sgpr-overwritten", "The vector ALU overwrites an SGPR that a scalar load may still read.",
        Erratum("SMEMtoVectorWriteHazard, in LLVM and ACO"), &[
        row(GFX10_1, SMEM, READS_SCALAR, VALU, WRITES_SCALAR).until(SCALAR_WORK).wait(&[Lds]).cure(Cure::ScalarMove),
    ]),
    hazard("exec-overwritten", "The vector ALU overwrites EXEC while another unit may still read it.",
        Erratum("VcmpxExecWARHazard, in LLVM and ACO"), &[
        row(GFX10_1, NOT_VALU, READS_EXEC, VALU, WRITES_EXEC).until(VALU_WRITING_SCALAR).wait(&[SaSdst]),
    ]),
    hazard("lds-branch-vmem", "Only a branch separates an LDS access from vector memory.",
        Erratum("LdsBranchVmemWARHazard, in LLVM and ACO"), &[
        row(GFX10_1, LDS, RUNS, VMEM_NOT_FLAT, RUNS).via(BRANCH).until(LDS_OR_SEGMENTED).wait(&[Stores]),
        row(GFX10_1, VMEM_NOT_FLAT, RUNS, LDS, RUNS).via(BRANCH).until(LDS_OR_SEGMENTED).wait(&[Stores]),
    ]),
    hazard("image-buffer", "A buffer access directly follows an image access with a long list of addresses.",
        Erratum("LLVM's NSAtoVMEMBug"), &[
        row(GFX10_1, LONG_IMAGE, RUNS, ODD_OFFSET_BUFFER, RUNS).states(1),
    ]),
    hazard("atomic-denorm-mode", "The denormal mode changes too soon after a float atomic.",
        Erratum("LLVM's FPAtomicToDenormModeHazard"), &[
        row(GFX10, FLOAT_ATOMIC, RUNS, DENORM_MODE, RUNS).states(3).until(VALU_OR_WAIT),
    ]),
    hazard("smem-store-load", "A scalar load may overtake a scalar store.",
        Likely("ACO's notes on the ISA. It matters only if the addresses are the same"), &[
        row(GFX10_1, SCALAR_STORE, RUNS, SCALAR_LOAD, RUNS).wait(&[Lds]),
    ]),
    hazard("smem-invalidate-group", "An invalidation of a scalar cache is next to another scalar memory instruction.",
        Manual("RDNA1 and RDNA2, 7.4; RDNA3 to CDNA5, 8.3"), &[
        row(GFX10 | GFX11 | GFX12, SCALAR_INV, RUNS, SMEM, RUNS).states(1),
        row(GFX10 | GFX11 | GFX12, SMEM, RUNS, SCALAR_INV, RUNS).states(1),
    ]),
    hazard("cmpx-permlane", "v_permlane is the first vector instruction after v_cmpx.",
        Manual("RDNA1 and RDNA2, 6.10; RDNA3 and RDNA4, 7.2.8; CDNA5, 7.2.7. LLVM does not pad gfx10.3"), &[
        row(GFX10, CMPX, RUNS, PERMLANE, RUNS).until(WORKING_VALU).cure(Cure::VectorMove),
        row(GFX11 | GFX12 | GFX13, CMPX, RUNS, PERMLANE, RUNS).until(VALU).cure(Cure::VectorMove),
    ]),
    hazard("cmpx-nop-permlane", "Only v_nop separates v_cmpx from v_permlane.",
        Padding("LLVM. From RDNA3 on the manuals say that v_nop will do, and ACO uses it"), &[
        row(GFX11 | GFX12 | GFX13, CMPX, RUNS, PERMLANE, RUNS).until(WORKING_VALU).cure(Cure::VectorMove),
    ]).part_of(&["cmpx-permlane"]),
    hazard("lds-direct-overwrites", "A direct load from LDS overwrites a VGPR that is still in use.",
        Manual("RDNA3 and RDNA4, 12.2.1.2"), &[
        direct_load(NOT_TRANS).apart(VALU_DEPTH, VALU),
        direct_load(TRANS).apart(VALU_DEPTH, VALU),
        row(LDS_DIRECT_CHIPS, VMEM_OR_LDS, USES_VGPR, LDS_DIRECT, WRITES_VGPR)
            .until(VALU_OR_EXPORT).wait(&[VmVsrc, WholeMemory]),
    ]),
    hazard("trans-use", "The result of a transcendental is read too soon.",
        Erratum("VALUTransUseHazard, in LLVM and ACO"), &[
        row(GFX11_0, TRANS, WRITES_VGPR, VALU, READS_VGPR).apart(6, VALU).apart(2, TRANS).until(MEMORY).wait(&[VaVdst]),
    ]),
    hazard("partial-forwarding", "An instruction reads two VGPRs just written on either side of a change of EXEC.",
        Erratum("VALUPartialForwardingHazard, in LLVM and ACO"), &[
        row(GFX11, VALU, WRITES_VGPR, VALU, READS_VGPR).only(Relation::AcrossExec)
            .apart(5, VALU).until(MEMORY).wait(&[VaVdst]).when(Wave64),
    ]),
    hazard("mask-rewritten", "The scalar ALU writes an SGPR that was a lane mask, and it is read without a wait.",
        Erratum("VALUMaskWriteHazard, in LLVM and ACO. The shaders that AMD ships in PAL have these waits too"), &[
        row(GFX11, SALU, WRITES_SGPR_OR_VCC, ALU, READS_SGPR_OR_VCC).after(&MASK_READ).wait(&[SaSdst]).when(Wave64),
    ]),
    hazard("mask-rewritten-by-valu", "The vector ALU writes an SGPR that was a lane mask, and reads it without a wait.",
        Padding("LLVM and ACO, as a late addition to VALUMaskWriteHazard. PAL's shaders never have these waits, and \
            lack them in 203 places"), &[
        row(GFX11, VALU, WRITES_SGPR, VALU, READS_SGPR).after(&MASK_READ).wait(&[VaSdst]).when(Wave64),
        row(GFX11, VALU, WRITES_VCC, VALU, READS_VCC).after(&MASK_READ).wait(&[VaVcc]).when(Wave64),
    ]).part_of(&["mask-rewritten"]),
    hazard("dual-same-parity", "A dual instruction with two sources of one parity may not wait for a recent result.",
        Likely("LLVM's VOPDInterlockHazard, seen on gfx1150 after DPP. How long a result takes is not documented: four \
            instructions is as far as s_delay_alu reaches"), &[
        same_parity(DPP).until(MEMORY),
        same_parity(VALU).until(MEMORY_OR_DELAY),
    ]),
    hazard("dealloc-nop", "The message that frees the VGPRs does not follow an s_nop.",
        Erratum("LLVM's requiresNopBeforeDeallocVGPRs. ACO and PAL's shaders have the s_nop too"), &[
        row(GFX11 | GFX12_0, NOT_NOP, RUNS, DEALLOC, RUNS).states(1),
    ]),
    hazard("export-priority", "The wave's priority is not lowered after its last export.",
        Erratum("RequiredExportPriority, in LLVM and ACO"), &[
        row(GFX11_5, EXPORT, RUNS, AFTER_EXPORTS, RUNS).states(1).cure(Cure::Told(
            "on gfx11.5 a shader runs at priority 2, and follows its exports with s_setprio 0 and two s_nop")),
    ]),
    hazard("sgpr-rewritten", "An SGPR that the vector ALU has read is written and then read without a wait.",
        Manual("RDNA4, 5.7. What else closes it is from LLVM"), &[
        rewritten(SALU, WRITES_SGPR, ALU, READS_SGPR).until(SCALAR_DRAIN).wait(&[SaSdst]),
        rewritten(SALU, WRITES_VCC, ALU, READS_VCC).until(SCALAR_DRAIN).or_rewritten_by(VALU).wait(&[SaSdst]),
        rewritten(VALU, WRITES_SGPR, VALU, READS_SGPR).until(SGPR_DRAIN).wait(&[VaSdst]),
        rewritten(VALU, WRITES_VCC, VALU, READS_VCC).until(VCC_DRAIN).or_rewritten_by(SALU).wait(&[VaVcc]),
    ]),
    hazard("scratch-base", "The scratch base is read too soon after its SGPRs were written.",
        Erratum("LLVM's ScratchBaseForwardingHazard"), &[
        row(GFX12_5, SALU, WRITES_SCRATCH_BASE, ALU, READS_SCRATCH_BASE).apart(10, SGPR_WRITE).wait(&[SaSdst]),
        row(GFX12_5, VALU, WRITES_SCRATCH_BASE, ALU, READS_SCRATCH_BASE).apart(10, SGPR_WRITE).wait(&[VaSdst]),
    ]),
    hazard("valu-setreg-mode", "MODE is set soon after a vector instruction.",
        Padding("LLVM, for some fields of MODE. CDNA5, 5.7.2, lists no such case, and aiter's kernels do without"), &[
        row(GFX12_5, WORKING_VALU, RUNS, SETREG, USES_MODE).apart(2, VALU),
    ]),
    hazard("setreg-banks", "s_set_vgpr_msb directly follows a write of MODE, and may be lost.",
        Manual("CDNA5, 5.7.2"), &[
        row(GFX12_5, SETREG, USES_MODE, SET_BANKS, RUNS).states(1),
    ]),
    hazard("state-getreg", "The wave's state is read by the instruction after the one that sets it.",
        Manual("RDNA4 and CDNA5, 5.7.2"), &[
        row(GFX12, HALT, RUNS, GETREG, USES_STATUS).states(1),
        row(GFX12, SETPRIO, RUNS, GETREG, USES_STATE).states(1),
    ]),
    hazard("alu-getreg", "A hardware register is used while earlier instructions may still change it.",
        Manual("CDNA5, 5.7.2. That a wait on the ALU's counters will do is from LLVM"), &[
        row(GFX12_5, WORKING_ALU, RUNS, GETREG, USES_UNSETTLED).wait(&[WholeAlu]),
        row(GFX12_5, VMEM.or(SMEM).called("VMEM or SMEM"), RUNS, HARDWARE_ACCESS, USES_XNACK).wait(&[Idle]),
    ]),
    hazard("async-barrier", "An asynchronous barrier arrival is not set apart from other memory accesses.",
        Erratum("LLVM's DsAtomicAsyncBarrierArriveB64PipeBug"), &[
        row(GFX12_5, VMEM_OR_LDS, RUNS, ASYNC_BARRIER, RUNS).wait(&[VmVsrc]),
        row(GFX12_5, ASYNC_BARRIER, RUNS, VMEM_OR_LDS, RUNS).wait(&[VmVsrc]),
    ]),
    hazard("tensor-drain", "A transfer of a tensor starts with no bound on those in flight.",
        Padding("LLVM's NeedsTDMDrain, which names no fault and waits however few are in flight. aiter's kernels \
            do without"), &[
        row(GFX12_5, TENSOR, RUNS, TENSOR, RUNS).wait(&[Tensors]).down_to(10),
    ]),
];

const fn same_parity(writer: Class) -> Row {
    row(GFX11_0 | GFX11_5, writer, WRITES_VGPR, DUAL, READS_SAME_PARITY).apart(4, VALU).states(16).wait(&[VaVdst])
}

const fn scalar_source(reader: Class, counters: &'static [Counter]) -> Row {
    row(GFX10_1, reader, READS_SCALAR, SCALAR, NAMES_SCALAR_RESULT).until(VALU).wait(counters)
}

const fn direct_load(pipe: Class) -> Row {
    row(LDS_DIRECT_CHIPS, pipe, USES_VGPR, LDS_DIRECT, WRITES_VGPR).queue(VALU_DEPTH, pipe, &[VaVdst]).until(MEMORY)
}

const fn rewritten(writer: Class, writes: Part, reader: Class, reads: Part) -> Row {
    row(GFX12_0, writer, writes, reader, reads).after(&VALU_READ)
}
