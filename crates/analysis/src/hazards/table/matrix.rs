//! Wait states around MFMA and dot products. Lists of four are for a producer of 2, 4, 8 and 16 passes.
//!
//! Before gfx942 every MFMA that is no DGEMM counts as XDL.

use crate::hazards::class::*;
use crate::hazards::evidence::Evidence::{self, *};
use crate::hazards::part::*;
use crate::hazards::row::Relation::{OtherOpcode, Same, SameOpcodeFactor, Shifted};
use crate::hazards::row::*;

const MANUALS: Evidence = Manual("MI100 and MI200, 7.2; MI300, 7.5; CDNA4, 7.6");

const UNIFIED: Chips = GFX90A | GFX94X;

/// A hazard on the result of an MFMA. A later MFMA into the same registers takes its place.
const fn result(chips: Chips, first: Class, second: Class, then: Part) -> Row {
    row(chips, first, WRITES_VECTOR, second, then).or_rewritten_by(MFMA)
}

#[rustfmt::skip]
pub(super) static HAZARDS: &[Hazard] = &[
    hazard("valu-mfma", "An MFMA comes too soon after the vector ALU wrote its source or EXEC.", MANUALS, &[
        row(GFX908, VALU, WRITES_VGPR, MFMA_OR_ACC_WRITE, READS_VGPR).states(2),
        row(GFX908, VALU, WRITES_EXEC, MFMA_OR_ACC_WRITE, RUNS).states(4),
        row(UNIFIED, NOT_MFMA_OR_DOT, WRITES_VECTOR, MFMA, READS_VECTOR).states(2),
        row(UNIFIED, NOT_MFMA, WRITES_EXEC, MFMA, RUNS).states(4),
    ]),
    hazard("mfma-accumulate", "An MFMA adds to the result of another too soon.", MANUALS, &[
        result(GFX908, MFMA, MFMA, READS_ADDEND).only(Shifted).states(2),
        result(GFX90A, XDL, XDL, READS_ADDEND).only(Shifted).states_by_passes([2, 0, 8, 16]),
        result(GFX90A, XDL, DGEMM, READS_ADDEND).only(Shifted).states_by_passes([3, 0, 9, 17]),
        result(GFX90A, DGEMM_4X4, DGEMM, READS_ADDEND).only(Shifted).states(4),
        result(GFX90A, DGEMM_16X16, DGEMM, READS_ADDEND).only(Shifted).states(9),
        result(UNIFIED, DGEMM_4X4, DGEMM_4X4, READS_ADDEND).only(Same).states(4),
        result(GFX94X, XDL, XDL, READS_ADDEND).only(Same).states_by_passes([2, 0, 0, 0]),
        result(GFX94X, SGEMM, SGEMM, READS_ADDEND).only(Same).states_by_passes([2, 0, 0, 0]),
        result(GFX942, XDL, MFMA, READS_ADDEND).only(Shifted).states_by_passes([3, 5, 9, 17]),
        result(GFX950, XDL, XDL, READS_ADDEND).only(Shifted).states_by_passes([4, 6, 10, 18]),
        result(GFX950, XDL, GEMM, READS_ADDEND).only(Shifted).states_by_passes([3, 6, 10, 18]),
        result(GFX94X, SGEMM, GEMM, READS_ADDEND).only(Shifted).states_by_passes([2, 4, 8, 16]),
        result(GFX942, SGEMM, XDL, READS_ADDEND).only(Relation::Partial).states_by_passes([2, 4, 8, 16]),
        result(GFX94X, DGEMM_4X4, GEMM, READS_ADDEND).only(Shifted).states(4),
        result(GFX942, DGEMM_16X16, GEMM, READS_ADDEND).only(Shifted).states(9),
        result(GFX950, DGEMM_16X16, GEMM, READS_ADDEND).only(Shifted).states(17),
    ]),
    hazard("mfma-factor", "An MFMA multiplies by the result of another too soon.", MANUALS, &[
        result(GFX908, MFMA, MFMA, READS_FACTOR).states(4),
        result(GFX90A | GFX942, XDL, MFMA, READS_FACTOR).states_by_passes([5, 7, 11, 19]),
        result(GFX950, XDL, MFMA, READS_FACTOR).states_by_passes([5, 8, 12, 20]),
        result(GFX94X, SGEMM, MFMA, READS_FACTOR).states_by_passes([4, 6, 10, 18]),
        result(UNIFIED, DGEMM_4X4, MFMA, READS_FACTOR).states(6),
        result(GFX90A | GFX942, DGEMM_16X16, MFMA, READS_FACTOR).states(11),
        result(GFX950, DGEMM_16X16, MFMA, READS_FACTOR).states(19),
    ]),
    hazard("mfma-result", "The result of an MFMA is read or overwritten before it has been written.", MANUALS, &[
        result(GFX908, MFMA, ACC_READ, READS_VECTOR).states_by_passes([4, 0, 10, 18]),
        result(GFX908, MFMA, ACC_WRITE, WRITES_VECTOR).states_by_passes([1, 0, 7, 15]),
        result(GFX90A | GFX942, XDL, NOT_MFMA, USES_VECTOR).states_by_passes([5, 7, 11, 19]),
        result(GFX90A | GFX942, XDL, MEMORY, READS_VECTOR).states_by_passes([5, 7, 11, 19]),
        result(GFX950, XDL, NOT_MFMA, USES_VECTOR).states_by_passes([5, 8, 12, 20]),
        result(GFX950, XDL, MEMORY, READS_VECTOR).states_by_passes([5, 8, 12, 20]),
        result(GFX94X, SGEMM, NOT_MFMA, USES_VECTOR).states_by_passes([4, 6, 10, 18]),
        result(GFX94X, SGEMM, MEMORY, READS_VECTOR).states_by_passes([4, 6, 10, 18]),
        result(UNIFIED, DGEMM_4X4, NOT_MFMA, USES_VECTOR).states(6),
        result(UNIFIED, DGEMM_4X4, MEMORY, READS_VECTOR).states(9),
        result(GFX90A | GFX942, DGEMM_16X16, NOT_MFMA, USES_VECTOR).states(11),
        result(GFX950, DGEMM_16X16, NOT_MFMA, USES_VECTOR).states(19),
        result(UNIFIED, DGEMM_16X16, MEMORY, READS_VECTOR).states(18),
    ]),
    hazard("mfma-addend-overwritten", "Matrix C is overwritten while an MFMA still reads it.", MANUALS, &[
        row(GFX908, MFMA, READS_ADDEND, ACC_WRITE, WRITES_VECTOR).or_rewritten_by(MFMA).states_by_passes([0, 0, 5, 13]),
        addend(NOT_MFMA),
    ]),
    hazard("mfma-margin", "A load into the registers of an MFMA starts while that runs, or a sum changes its unit.",
        Padding("LLVM. The manuals name only the vector ALU as a writer, and ask for no wait when XDL goes on with \
            the sum of an SGEMM"), &[
        result(GFX90A | GFX942, XDL, MEMORY, WRITES_VECTOR).states_by_passes([5, 7, 11, 19]),
        result(GFX950, XDL, MEMORY, WRITES_VECTOR).states_by_passes([5, 8, 12, 20]),
        result(GFX94X, SGEMM, MEMORY, WRITES_VECTOR).states_by_passes([4, 6, 10, 18]),
        result(UNIFIED, DGEMM_4X4, MEMORY, WRITES_VECTOR).states(6),
        result(UNIFIED, DGEMM_16X16, MEMORY, WRITES_VECTOR).states(11),
        addend(MEMORY),
        result(GFX94X, SGEMM, XDL, READS_ADDEND).states_by_passes([2, 0, 0, 0]),
    ]).part_of(&["mfma-result", "mfma-addend-overwritten", "mfma-accumulate"]),
    hazard("accvgpr-move", "An accumulator is used too soon after a move to it.", Manual("MI100, 7.2"), &[
        row(GFX908, ACC_WRITE, WRITES_VECTOR, MFMA, READS_ADDEND).states(1),
        row(GFX908, ACC_WRITE, WRITES_VECTOR, MFMA, READS_FACTOR).states(3),
        row(GFX908, ACC_WRITE, WRITES_VECTOR, ACC_READ, READS_VECTOR).states(3),
    ]),
    hazard("accvgpr-memory", "Memory reads a new VGPR soon after a move to or from an accumulator.",
        Padding("LLVM. The table in MI100, 7.2, has no such row"), &[
        row(GFX908, ACC_READ, WRITES_VGPR, VMEM_OR_LDS, READS_VGPR).states(2),
        row(GFX908, NOT_MFMA_OR_ACC, WRITES_VGPR, VMEM_OR_LDS, READS_VGPR).via(ACC_MOVE).states(2),
    ]).part_of(&["accvgpr-move"]),
    hazard("dgemm-neighbour", "Only a DGEMM separates the write of a register from memory's read of it.",
        Erratum("LLVM's workaround for a fault of gfx90a, which then leaves out its own two wait states"), &[
        row(GFX90A, VALU, WRITES_VECTOR, VMEM_OR_LDS, READS_VECTOR).via(DGEMM).states(2),
    ]),
    hazard("dgemm-fma", "An FMA of f64 comes soon after a DGEMM, though it shares no register with it.",
        Padding("LLVM. The manuals' tables have no such row"), &[
        row(UNIFIED, DGEMM, RUNS, FMA_F64, RUNS).states(2),
    ]).part_of(&["dgemm-neighbour"]),
    hazard("dot-result", "The result of a dot product is used too soon, other than to go on adding to it.",
        Manual("MI200, 7.2; MI300, 7.5; CDNA4, 7.6. LLVM does not pad before an MFMA"), &[
        row(UNIFIED, DOT, WRITES_VGPR, VECTOR, USES_VGPR).only(OtherOpcode).or_rewritten_by(DOT).states(3),
        row(UNIFIED, DOT, WRITES_VGPR, DOT, READS_VGPR_SOURCE).only(SameOpcodeFactor).states(3),
    ]),
];

const fn addend(writer: Class) -> Row {
    row(UNIFIED, XDL, READS_ADDEND, writer, WRITES_VECTOR).or_rewritten_by(MFMA).states_by_passes([1, 3, 7, 15])
}
