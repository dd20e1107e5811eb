//! WMMA, and the other instructions that gfx12.5 runs beside the vector ALU without watching their registers.

use crate::hazards::class::*;
use crate::hazards::evidence::Evidence::{self, *};
use crate::hazards::part::*;
use crate::hazards::row::*;

const CDNA5: Evidence = Manual("CDNA5, 7.12.1, with the distances of LLVM's WMMACoexecutionHazards");

/// A hazard that lasts while a WMMA runs. The next one cannot start before that is over.
const fn while_running(does: Part, second: Class, then: Part, more: u8) -> Row {
    row(GFX12_5, XDL_WMMA, does, second, then).apart_by_slots(more, VALU).or_outlasted_by(XDL_WMMA)
}

#[rustfmt::skip]
pub(super) static HAZARDS: &[Hazard] = &[
    hazard("wmma-factor", "A WMMA multiplies by the result of another too soon.",
        Manual("RDNA3.5, 7.9.1; RDNA4 and CDNA5, 7.12.1, with the distances of LLVM's WMMACoexecutionHazards"), &[
        row(GFX11 | GFX12 | GFX13, WMMA, WRITES_VGPR, WMMA, READS_FACTOR).apart(1, VALU),
        while_running(WRITES_VGPR, XDL_WMMA, READS_FACTOR, 1),
    ]),
    hazard("wmma-result", "The vector ALU uses the result of a WMMA that still runs.", CDNA5, &[
        while_running(WRITES_VGPR, BESIDE_WMMA, USES_VGPR, 0),
    ]),
    hazard("wmma-factor-overwritten", "The vector ALU overwrites a source of a WMMA that still runs.", CDNA5, &[
        while_running(READS_MATRIX, BESIDE_WMMA, WRITES_VGPR, 0),
    ]),
    hazard("wmma-margin", "The vector ALU comes closer to a WMMA on the same registers than some LLVM lets it.",
        Padding("LLVM 22, whose distances for 8-bit floats later versions shortened, and which aiter's kernels do not \
            keep. Only later versions pad for C, and only on one stepping for a scale"), &[
        row(GFX12_5, DENSE_WMMA, WRITES_VGPR, XDL_WMMA, READS_FACTOR).apart_by_passes([5, 9, 0, 0], VALU),
        row(GFX12_5, DENSE_WMMA, WRITES_VGPR, BESIDE_WMMA, USES_VGPR).apart_by_passes([4, 8, 0, 0], VALU),
        row(GFX12_5, DENSE_WMMA, READS_MATRIX, BESIDE_WMMA, WRITES_VGPR).apart_by_passes([4, 8, 0, 0], VALU),
        while_running(READS_ADDEND, BESIDE_WMMA, WRITES_VGPR, 0),
        while_running(READS_SCALE, BESIDE_WMMA, WRITES_VGPR, 0),
    ]).part_of(&["wmma-factor", "wmma-result", "wmma-factor-overwritten"]),
    hazard("trans-coexecution", "The next vector instruction depends on a transcendental that runs beside it.",
        Manual("CDNA5, 5.7.2. Between two transcendentals hipBLASLt's generator pads, and LLVM does not"), &[
        row(GFX12_5, TRANS, WRITES_ANY, NOT_TRANS, READS_ANY).apart(1, VALU),
        row(GFX12_5, TRANS, READS_VGPR, NOT_TRANS, WRITES_VGPR).apart(1, VALU),
        row(GFX12_5, TRANS, WRITES_VGPR, TRANS, READS_VGPR).apart(1, VALU).doubted(),
    ]),
    hazard("table-lookup-follower", "v_perm_pk16 is not followed at once by a vector instruction.",
        Likely("LLVM's VPermPk16Hazard. Which vector instructions are safe there is not known; v_nop is"), &[
        row(GFX12_5, TABLE_LOOKUP, RUNS, NOT_VALU, RUNS).apart(1, VALU),
    ]),
];
