//! Wait states from gfx6 to gfx9, MFMA apart.

use crate::hazards::class::*;
use crate::hazards::counter::Counter::{Lds, WholeMemory};
use crate::hazards::evidence::Evidence::{self, *};
use crate::hazards::part::*;
use crate::hazards::row::*;

const VEGA: Evidence = Manual("Vega and MI100 to CDNA4, 4.5");
const VEGA_AND_ACO: Evidence =
    Manual("Vega and MI100 to CDNA4, 4.5. The rows that warn are padded by ACO and not by LLVM");
const MI300: Evidence = Manual("MI300 and CDNA4, 4.5");

const REWRITE_VCC: Cure = Cure::Told("VCCZ is only right after a write of all of VCC");
const REWRITE_VCC_LATER: Cure = Cure::Told("VCCZ is only right after a wait for lgkmcnt(0) and then a write of VCC");

#[rustfmt::skip]
pub(super) static HAZARDS: &[Hazard] = &[
    hazard("sgpr-smem", "A scalar load reads an SGPR too soon after an ALU wrote it.",
        Erratum("LLVM's SMRDReadVALUDefHazard; ACO pads it too"), &[
        row(GFX6, VALU, WRITES_SCALAR, SMEM, READS_SCALAR).states(4),
        row(GFX6, SALU, WRITES_SCALAR, SCALAR_BUFFER_LOAD, READS_SCALAR).states(4),
    ]),
    hazard("valu-sgpr-vmem", "Vector memory reads an SGPR too soon after the vector ALU wrote it.", VEGA_AND_ACO, &[
        scalar_result(GFX8 | GFX9, VMEM, READS_SCALAR_OPERAND).states(5),
        scalar_result(GFX6 | GFX7, VMEM, READS_SCALAR_OPERAND).states(5).doubted(),
    ]),
    hazard("valu-exec-vmem", "Vector memory runs soon after the vector ALU wrote EXEC.",
        Padding("LLVM. The manuals name EXEC wherever it matters, and here only an SGPR; ACO does not pad it"), &[
        row(GFX8 | GFX9, VALU, WRITES_EXEC, VMEM, READS_EXEC).states(5),
    ]),
    hazard("valu-sgpr-lane-select", "A lane is chosen by an SGPR that the vector ALU has just written.", VEGA, &[
        scalar_result(GFX6_TO_9, LANE_ACCESS, SELECTS_LANE).states(4),
    ]),
    hazard("valu-vcc-div-fmas", "v_div_fmas comes too soon after the vector ALU wrote VCC.", VEGA, &[
        row(GFX6_TO_9, VALU, WRITES_VCC, DIV_FMAS, READS_VCC).states(4),
    ]),
    hazard("valu-zero-flag", "VCCZ or EXECZ is read as data too soon after the vector ALU wrote the mask.", VEGA, &[
        row(GFX9, VALU, WRITES_SCALAR, VALU, READS_ZERO_FLAG).states(5),
    ]),
    hazard("valu-vgpr-dpp", "DPP reads a VGPR across lanes too soon after the vector ALU wrote it.", VEGA, &[
        row(GFX8 | GFX9, VALU, WRITES_VGPR, DPP, READS_ACROSS_LANES).states(2),
    ]),
    hazard("valu-dpp-destination", "DPP keeps lanes of a VGPR that the vector ALU has just written.",
        Manual("Vega and MI100 to CDNA4, 4.5, where lanes that DPP keeps count as read by it, as they do for LLVM"), &[
        row(GFX8 | GFX9, VALU, WRITES_VGPR, MASKED_DPP, WRITES_VGPR).states(2),
    ]),
    hazard("valu-dpp-operand", "DPP overwrites a VGPR, or reads it in its own lane, soon after the vector ALU wrote it.",
        Padding("LLVM. ACO pads only for the first source, and aiter's kernels do without"), &[
        row(GFX8 | GFX9, VALU, WRITES_VGPR, DPP, USES_VGPR).states(2),
    ]).part_of(&["valu-vgpr-dpp", "valu-dpp-destination"]),
    hazard("valu-exec-dpp", "DPP comes too soon after the vector ALU wrote EXEC.", VEGA, &[
        row(GFX8 | GFX9, VALU, WRITES_EXEC, DPP, READS_EXEC).states(5),
    ]),
    hazard("store-data-overwritten", "The data of a wide store is overwritten before it has been read.",
        Manual("Vega and MI100 to CDNA4, 4.5. The manuals exempt an SGPR offset, but LLVM records a wrong result with \
            one on gfx950, and pads gfx942 too. Only ACO pads gfx6"), &[
        row(GFX7 | GFX8 | GFX900 | GFX908 | GFX90A, WIDE_STORE, READS_DATA, VALU, WRITES_VECTOR).states(1),
        row(GFX94X, WIDE_STORE, READS_DATA, VALU, WRITES_VECTOR).states(2),
        row(GFX94X, OFFSET_WIDE_STORE, READS_DATA, VALU, WRITES_VECTOR).states(1).doubted(),
        row(GFX6, WIDE_STORE, READS_DATA, VALU, WRITES_VECTOR).states(1).doubted(),
    ]),
    hazard("salu-m0", "M0 is used too soon after the scalar ALU wrote it.", VEGA_AND_ACO, &[
        row(GFX8 | GFX9, SALU, WRITES_M0, MESSAGE, RUNS).states(1),
        row(GFX9, SALU, WRITES_M0, M0_USER, RUNS).states(1),
        row(GFX6 | GFX7, SALU, WRITES_M0, MESSAGE, RUNS).states(1).doubted(),
    ]),
    hazard("salu-m0-buffer-load", "A buffer load into LDS directly follows a write of M0.",
        Padding("LLVM. The manuals list every other use of M0 and leave this one out, and most of aiter's kernels do \
            without"), &[
        row(GFX9, SALU, WRITES_M0, BUFFER_TO_LDS, RUNS).states(1),
    ]).part_of(&["salu-m0"]),
    hazard("setreg", "A hardware register is used too soon after s_setreg wrote it.", VEGA_AND_ACO, &[
        row(GFX6_TO_9, SETREG, WRITES_HARDWARE, GETREG, USES_HARDWARE).states(2),
        row(GFX8 | GFX9, SETREG, WRITES_HARDWARE, SETREG, USES_HARDWARE).states(2),
        row(GFX6 | GFX7, SETREG, WRITES_HARDWARE, SETREG, USES_HARDWARE).states(1),
        row(GFX6 | GFX7, SETREG, WRITES_HARDWARE, SETREG, USES_HARDWARE).states(2).doubted(),
        row(GFX8 | GFX9, SETREG, USES_TRAP_STATUS, RFE, RUNS).states(1),
    ]),
    hazard("vskip", "The mode that skips vector instructions is relied on too soon after it was set.", VEGA_AND_ACO, &[
        row(GFX9, SETVSKIP, RUNS, GETREG, USES_MODE).states(2),
        row(GFX9, SETREG_VSKIP, RUNS, VECTOR, RUNS).states(2),
        row(GFX6 | GFX7 | GFX8, SETREG_VSKIP, RUNS, VECTOR, RUNS).states(2).doubted(),
    ]),
    hazard("xnack-clause", "A run of memory instructions overwrites a register that it needs if it is replayed.",
        Manual("Vega, 7.2.1, for scalar memory; LLVM holds vector memory to it too. It is a warning unless the target \
            says `xnack+`"), &[
        clause(SCALAR_LOAD, READS_ONLY, SMEM, WRITES_ANY, NOT_SMEM),
        clause(SCALAR_LOAD, RUNS, SCALAR_SELF_LOAD, RUNS, NOT_SMEM),
        clause(SCALAR_SELF_LOAD, RUNS, SMEM, RUNS, NOT_SMEM),
        clause(SMEM, RUNS, SCALAR_ATOMIC, RUNS, NOT_SMEM),
        clause(SCALAR_ATOMIC, RUNS, SMEM, RUNS, NOT_SMEM),
        clause(VECTOR_LOAD, READS_ONLY, VMEM, WRITES_ANY, NOT_VMEM),
        clause(VECTOR_LOAD, RUNS, VECTOR_SELF_LOAD, RUNS, NOT_VMEM),
        clause(VECTOR_SELF_LOAD, RUNS, VMEM, RUNS, NOT_VMEM),
    ]),
    hazard("valu-sgpr-valu", "The vector ALU reads a scalar operand too soon after it wrote it.", MI300, &[
        scalar_result(GFX94X, VALU, READS_SCALAR_OPERAND).states(2),
    ]),
    hazard("valu-sgpr-mask", "The vector ALU reads a lane mask or carry soon after it wrote it.",
        Padding("LLVM. MI300 and CDNA4, 4.5, ask for no wait before a carry-in, and most of aiter's kernels give none \
            before v_cndmask either"), &[
        row(GFX94X, VALU, WRITES_SCALAR, VALU, READS_MASK).states(2),
    ]),
    hazard("valu-lane-access", "One lane is accessed too soon after the vector ALU wrote the VGPR or EXEC.", MI300, &[
        row(GFX94X, VALU, WRITES_VGPR, READ_LANE, READS_VGPR).states(1),
        row(GFX94X, VALU, WRITES_EXEC, LANE_ACCESS, RUNS).states(4),
    ]),
    hazard("trans-forwarding", "The result of a transcendental is read by the next instruction.", MI300, &[
        row(GFX94X, TRANS, WRITES_VGPR, NOT_TRANS, READS_VGPR).states(1),
    ]),
    hazard("opsel-forwarding", "A result that op_sel or SDWA moved is used by the next instruction.",
        Manual("MI300 and CDNA4, 4.5. A write of another part reads the register for its check bits, says LLVM"), &[
        row(GFX94X, SHIFTED_RESULT, WRITES_VGPR, VALU, READS_VGPR).states(1),
        row(GFX94X, SHIFTED_RESULT, WRITES_VGPR, SHIFTED_RESULT, WRITES_VGPR).states(1),
    ]),
    hazard("opsel-neighbour", "The next instruction overwrites a moved result, or uses the half that a mix wrote.",
        Padding("LLVM. The manuals speak of a result that is consumed, and not of v_fma_mix"), &[
        row(GFX94X, SHIFTED_RESULT, WRITES_VGPR, VALU, WRITES_VGPR).states(1),
        row(GFX94X, MIXED_HALF, WRITES_VGPR, VALU, USES_VGPR).states(1),
    ]).part_of(&["opsel-forwarding"]),
    hazard("valu-permlane", "v_permlane comes too soon after a write of its VGPR or of EXEC.", Manual("CDNA4, 4.5"), &[
        row(GFX950, VALU, WRITES_VGPR, PERMLANE, USES_VGPR).states(2),
        row(GFX950, CMPX, RUNS, PERMLANE, RUNS).states(4),
    ]),
    hazard("interp-readlane", "One lane of an interpolation's result is read by the next instruction, which hangs.",
        Erratum("ACO's notes on the ISA, which say that AMD confirmed it"), &[
        row(GFX6, INTERPOLATION, WRITES_VGPR, READ_LANE, READS_VGPR).states(1),
    ]),
    hazard("div-scale-condition", "v_div_fmas takes the condition from v_div_scale, which gets it wrong.",
        Erratum("LLVM's UsableDivScaleConditionOutput"), &[
        row(GFX6, DIV_SCALE, WRITES_VCC, DIV_FMAS, READS_VCC).or_rewritten_by(ANY)
            .cure(Cure::Told("on gfx6 the condition must be computed by comparing the exponents")),
    ]),
    hazard("vccz-after-half", "A branch tests VCCZ, which a write of half of VCC has not brought up to date.",
        Erratum("LLVM's partialVCCWritesUpdateVCCZ"), &[
        row(GFX6_TO_9, HALF_VCC_WRITE, RUNS, VCCZ_BRANCH, RUNS).until(VCC_WRITE).cure(REWRITE_VCC),
    ]),
    hazard("vccz-after-smem", "A branch tests VCCZ, which a scalar load may have spoilt.",
        Likely("LLVM's ReadVCCZBug. ACO's notes list it, and say that ACO does without"), &[
        row(GFX6 | GFX7, SCALAR_LOAD, RUNS, VCCZ_BRANCH, RUNS).until(VCC_WRITE).cure(REWRITE_VCC_LATER),
        row(GFX6 | GFX7, SCALAR_LOAD, RUNS, VCCZ_BRANCH, RUNS).wait(&[Lds]).cure(REWRITE_VCC_LATER),
        row(GFX6 | GFX7, SCALAR_LOAD, RUNS, VCCZ_BRANCH, RUNS).wait(&[Lds]).via(VCC_WRITE).until(VCC_WRITE).staged()
            .cure(REWRITE_VCC_LATER),
    ]),
    hazard("wave-sync-wait", "A GWS instruction is not followed at once by its wait.",
        Manual("MI100 to MI300, 11.4; RDNA3, 13.4.1"), &[
        row(GFX908 | GFX90A | GFX942, WAVE_SYNC, RUNS, ANY, RUNS).wait(&[WholeMemory]),
        row(GFX11, WAVE_SYNC, RUNS, ANY, RUNS).wait(&[Lds]),
    ]),
    hazard("stale-instructions", "An instruction after s_icache_inv may have been fetched before it.",
        Likely("Vega and MI100 to CDNA4, 12.5. It matters only if that code has changed"), &[
        row(GFX9, ICACHE_INV, RUNS, FETCHED_AHEAD, RUNS).apart(16, S_NOP).until(ANY_JUMP),
    ]),
];

/// A hazard on an SGPR that the vector ALU has written. The hardware makes the scalar ALU wait for that write, so after a
/// write by the scalar ALU it is over.
const fn scalar_result(chips: Chips, second: Class, then: Part) -> Row {
    row(chips, VALU, WRITES_SCALAR, second, then).or_replaced_by(SALU)
}

/// LLVM looks five instructions back, so a longer run is taken to be safe.
const fn clause(first: Class, does: Part, second: Class, then: Part, end: Class) -> Row {
    row(GFX8 | GFX9, first, does, second, then).apart(5, ANY).until(end).when(Mode::Xnack).cure(Cure::OneNop)
}
