//! Wait states from gfx6 to gfx9, MFMA apart.

use crate::hazards::class::*;
use crate::hazards::part::*;
use crate::hazards::row::*;

const BOTH: &str = "MI200 and CDNA4 manuals, 4.5; LLVM";
const CDNA4: &str = "CDNA4 manual, 4.5; LLVM";
const MANUALS: &str = "MI200 and CDNA4 manuals, 4.5; LLVM has no such rule";
const LLVM: &str = "LLVM";

#[rustfmt::skip]
pub(super) static HAZARDS: &[Hazard] = &[
    hazard("sgpr-smem", "A scalar load reads an SGPR too soon after an ALU wrote it.", LLVM, &[
        row(GFX6, VALU, WRITES_SCALAR, SMEM, READS_SCALAR).states(4),
        row(GFX6, SALU, WRITES_SCALAR, SCALAR_BUFFER_LOAD, READS_SCALAR).states(4),
    ]),
    hazard("valu-sgpr-vmem", "Vector memory reads an SGPR too soon after the vector ALU wrote it.", BOTH, &[
        row(GFX8 | GFX9, VALU, WRITES_SCALAR, VMEM, READS_SCALAR_OPERAND).states(5),
    ]),
    hazard("valu-exec-vmem", "Vector memory runs too soon after the vector ALU wrote EXEC.",
        "LLVM; the manuals say only SGPR", &[
        row(GFX8 | GFX9, VALU, WRITES_EXEC, VMEM, READS_EXEC).states(5),
    ]),
    hazard("valu-sgpr-lane-select", "A lane is chosen by an SGPR that the vector ALU has just written.", BOTH, &[
        row(GFX6_TO_9, VALU, WRITES_SCALAR, LANE_ACCESS, SELECTS_LANE).states(4),
    ]),
    hazard("valu-vcc-div-fmas", "v_div_fmas comes too soon after the vector ALU wrote VCC.", BOTH, &[
        row(GFX6_TO_9, VALU, WRITES_VCC, DIV_FMAS, READS_VCC).states(4),
    ]),
    hazard("valu-zero-flag", "VCCZ or EXECZ is read as data too soon after the vector ALU wrote the mask.", MANUALS, &[
        row(GFX9, VALU, WRITES_SCALAR, VALU, READS_ZERO_FLAG).states(5),
    ]),
    hazard("valu-vgpr-dpp", "DPP reads a VGPR too soon after the vector ALU wrote it.", BOTH, &[
        row(GFX8 | GFX9, VALU, WRITES_VGPR, DPP, READS_VGPR).states(2),
    ]),
    hazard("valu-dpp-destination", "DPP may keep lanes of a VGPR that the vector ALU has just written.",
        "LLVM; the manuals speak only of the VGPR that DPP reads", &[
        row(GFX8 | GFX9, VALU, WRITES_VGPR, DPP, KEEPS_VGPR).states(2),
    ]),
    hazard("valu-exec-dpp", "DPP comes too soon after the vector ALU wrote EXEC.", BOTH, &[
        row(GFX8 | GFX9, VALU, WRITES_EXEC, DPP, READS_EXEC).states(5),
    ]),
    hazard("store-data-overwritten", "The data of a wide store is overwritten before it has been read.", BOTH, &[
        row(GFX7 | GFX8 | GFX900 | GFX908 | GFX90A, WIDE_STORE, READS_DATA, VALU, WRITES_VECTOR).states(1),
        row(GFX94X, WIDE_STORE, READS_DATA, VALU, WRITES_VECTOR).states(2),
    ]),
    hazard("salu-m0", "M0 is used too soon after the scalar ALU wrote it.", BOTH, &[
        row(GFX8 | GFX9, SALU, WRITES_M0, MESSAGE, RUNS).states(1),
        row(GFX9, SALU, WRITES_M0, M0_INDEXED, RUNS).states(1),
    ]),
    hazard("setreg", "A hardware register is used too soon after s_setreg wrote it.", BOTH, &[
        row(GFX6_TO_9, SETREG, WRITES_HARDWARE, GETREG, USES_HARDWARE).states(2),
        row(GFX6 | GFX7, SETREG, WRITES_HARDWARE, SETREG, USES_HARDWARE).states(1),
        row(GFX8 | GFX9, SETREG, WRITES_HARDWARE, SETREG, USES_HARDWARE).states(2),
        row(GFX8 | GFX9, SETREG, USES_TRAP_STATUS, RFE, RUNS).states(1),
    ]),
    hazard("vskip", "The mode that skips vector instructions is relied on too soon after it was set.", MANUALS, &[
        row(GFX9, SETVSKIP, RUNS, GETREG, USES_MODE).states(2),
        row(GFX9, SETREG_VSKIP, RUNS, VECTOR, RUNS).states(2),
    ]),
    hazard("xnack-clause", "A run of memory instructions overwrites a register that it needs if it is replayed.",
        LLVM, &[
        clause(SCALAR_LOAD, READS_ONLY, SMEM, WRITES_ANY, NOT_SMEM),
        clause(SCALAR_LOAD, RUNS, SCALAR_SELF_LOAD, RUNS, NOT_SMEM),
        clause(SCALAR_SELF_LOAD, RUNS, SMEM, RUNS, NOT_SMEM),
        clause(VECTOR_LOAD, READS_ONLY, VMEM, WRITES_ANY, NOT_VMEM),
        clause(VECTOR_LOAD, RUNS, VECTOR_SELF_LOAD, RUNS, NOT_VMEM),
        clause(VECTOR_SELF_LOAD, RUNS, VMEM, RUNS, NOT_VMEM),
    ]),
    hazard("valu-sgpr-valu", "The vector ALU reads a scalar operand too soon after it wrote it.", CDNA4, &[
        row(GFX94X, VALU, WRITES_SCALAR, VALU, READS_SCALAR_OPERAND).states(2),
    ]),
    hazard("valu-sgpr-mask", "The vector ALU reads a lane mask or carry too soon after it wrote it.",
        "LLVM; the CDNA4 manual, 4.5, asks for no wait before a carry-in", &[
        row(GFX94X, VALU, WRITES_SCALAR, VALU, READS_MASK).states(2),
    ]),
    hazard("valu-lane-access", "One lane is accessed too soon after the vector ALU wrote the VGPR or EXEC.", CDNA4, &[
        row(GFX94X, VALU, WRITES_VGPR, READ_LANE, READS_VGPR).states(1),
        row(GFX94X, VALU, WRITES_EXEC, LANE_ACCESS, RUNS).states(4),
    ]),
    hazard("trans-forwarding", "The result of a transcendental is read by the next instruction.", CDNA4, &[
        row(GFX94X, TRANS, WRITES_VGPR, NOT_TRANS, READS_VGPR).states(1),
    ]),
    hazard("opsel-forwarding", "A result that op_sel or SDWA moved is used by the next instruction.", CDNA4, &[
        row(GFX94X, SHIFTED_RESULT, WRITES_VGPR, VALU, USES_VGPR).states(1),
    ]),
    hazard("valu-permlane", "v_permlane comes too soon after a write of its VGPR or of EXEC.", CDNA4, &[
        row(GFX950, VALU, WRITES_VGPR, PERMLANE, USES_VGPR).states(2),
        row(GFX950, CMPX, RUNS, PERMLANE, RUNS).states(4),
    ]),
];

/// LLVM looks five instructions back, so a longer run is taken to be safe.
const fn clause(first: Class, does: Part, second: Class, then: Part, end: Class) -> Row {
    row(GFX8 | GFX9, first, does, second, then).apart(5, ANY).until(end).when(Mode::Xnack).cure(Cure::OneNop)
}
