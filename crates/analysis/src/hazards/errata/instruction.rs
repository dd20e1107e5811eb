//! Instructions that go wrong with certain operands.

use gfxasm_isa::{Access, OperandRole, Operation, RegisterFile, Spelled, Unit, Value};
use gfxasm_target::Wave;

use super::Subject::Each;
use super::{Erratum, Fault, Suspect, erratum};
use crate::hazards::class::*;
use crate::hazards::evidence::Evidence::*;
use crate::hazards::part::*;
use crate::hazards::row::*;

/// VGPRs are allocated in blocks of so many on gfx90a, and on gfx12.5.
const GFX90A_BLOCK: usize = 8;
const GFX12_5_BLOCK: usize = 16;
/// The distance from the end of a branch, in words, that gfx10.1 gets wrong.
const BAD_DISTANCE: i64 = 0x3f;
/// Where MODE holds the banks of VGPRs.
const BANK_BITS: std::ops::Range<u32> = 12..20;
/// How far on a vector instruction is looked for that would use banks which were cleared.
const BANK_LOOKAHEAD: usize = 32;

#[rustfmt::skip]
pub(super) static ERRATA: &[Erratum] = &[
    erratum("shift-by-last-vgpr", "A 64-bit shift has its amount in the last VGPR of the wave.",
        Erratum("LLVM's Shift64HighRegBug. It is a warning where the allocation is not known"),
        GFX90A, Each(LONG_SHIFT), shift_by_last_vgpr),
    erratum("dual-reads-last-vgpr", "The second half of a dual instruction on f64 reads the last VGPR of the wave.",
        Likely("LLVM's VOPD3F64OPYSrcHazard, which LLVM 22 does not avoid"),
        GFX12_5, Each(DUAL), dual_reads_last_vgpr),
    erratum("mad-overlap", "A 64-bit multiply-add writes over one of its factors.", Erratum("LLVM's MADIntraFwdBug"),
        GFX11_0, Each(LONG_MAD), |suspect| overlap(suspect, &[OperandRole::A, OperandRole::B])),
    erratum("interp-overlap", "The first step of an interpolation writes over its source, with 16 banks of LDS.",
        Manual("Vega, 12.11. The processors are those of LLVM's LDSBankCount16"),
        GFX7 | GFX8, Each(INTERPOLATION),
        |suspect| overlap(suspect, &[]).filter(|_| matches!(suspect.node.operation(), Operation::VInterpP1 | Operation::VInterpP1ll)),
    ).only_on(&["gfx702", "gfx703", "gfx705", "gfx810"]),
    erratum("destination-overlap", "v_cvt_scale or an ordered count writes over one of its sources.",
        Manual("CDNA5, 7.6.3; RDNA3, 13.4.1"),
        GFX11 | GFX12_5, Each(SCALED_CONVERSION.or(WAVE_SYNC)), |suspect| overlap(suspect, &[])),
    erratum("early-destination", "WMMA, v_qsad, v_mqsad or a conversion of 32 values writes over a source.",
        Likely("LLVM keeps the destination of these apart from the sources, but for a matrix C in the same registers"),
        EVERY_CHIP, Each(WRITES_EARLY.or(WMMA)), |suspect| overlap(suspect, &[])),
    erratum("wave64-scalar-overlap", "In wave64, an instruction writes a mask over a scalar that its second half reads.",
        Likely("RDNA1 and RDNA2, 6.2.4; RDNA3 and RDNA4, 7.2.3.2, say that the result may be unpredictable"),
        GFX10 | GFX11 | GFX12_0, Each(VALU_WRITING_SCALAR), wave64_scalar_overlap),
    erratum("packed-f32-op-sel", "Packed arithmetic on f32 takes a later source's high half for its low result.",
        Likely("the workaround fixPkF32InvalidOpSel, in a branch of LLVM; rocMLIR turned these instructions off after \
            wrong sums. The fault comes and goes"),
        GFX950, Each(PACKED_F32), packed_f32_op_sel),
    erratum("float8-short-form", "An 8-bit float is converted without SDWA.",
        Erratum("LLVM's CvtFP8VOP1Bug"),
        GFX942, Each(WIDEN_FLOAT8),
        |suspect| (suspect.node.size() == 4).then(|| suspect.fault("is unreliable on gfx942: use the SDWA form, with src0_sel:BYTE_0"))),
    erratum("mfma-constant-addend", "An MFMA has a constant as its matrix C.", Erratum("LLVM's MFMAInlineLiteralBug"),
        GFX908, Each(MFMA),
        |suspect| has_inline_constant(suspect, OperandRole::Addend).then(|| suspect.fault("cannot take a constant as C on gfx908"))),
    erratum("scalar-f16-constant", "A scalar transcendental on f16 has an inline constant.",
        Erratum("LLVM's NoF16PseudoScalarTransInlineConstants"),
        GFX12, Each(TRANS), scalar_f16_constant),
    erratum("negative-scratch-offset", "A scratch access has a negative offset that the processor gets wrong.",
        Erratum("LLVM's NegativeScratchOffsetBug (with an SGPR) and NegativeUnalignedScratchOffsetBug (with a VGPR)"),
        GFX9 | GFX10_1, Each(SEGMENT), negative_scratch_offset),
    erratum("flat-offset", "A flat access has an offset, which is ignored if the address is global.",
        Likely("FlatSegmentOffsetBug, in LLVM and ACO. Where the address points is not known"),
        GFX10_1, Each(FLAT),
        |suspect| (suspect.node.modifier("offset")? != 0).then(|| suspect.fault("ignores its offset in global memory on gfx10.1"))),
    erratum("long-address-list", "An image access has more than five addresses in a list.",
        Erratum("NSAMaxSize5, in ACO's notes on the ISA"), GFX10_1, Each(LONG_IMAGE),
        |suspect| (suspect.node.size() > 12).then(|| suspect.fault("is not stable on gfx10.1 with over five addresses in a list"))),
    erratum("branch-distance-3f", "A branch goes forward by 0x3f words.", Erratum("Offset3fBug, in LLVM and ACO"),
        GFX10_1, Each(BRANCH), |suspect| (suspect.node.branch_distance()? == 4 + 4 * BAD_DISTANCE)
            .then(|| suspect.fault("goes wrong on gfx10.1 at a distance of 0x3f words: put an s_nop after it"))),
    erratum("prefetch-hang", "s_inst_prefetch is used.",
        Likely("LLVM's InstFwdPrefetchBug says that it can hang, but ten of PAL's shaders for gfx1010 use it"),
        GFX10_1, Each(PREFETCH_MODE), |suspect| Some(suspect.fault("can hang on gfx10.1"))),
    erratum("setreg-clears-banks", "A write of another field of MODE sets the banks of VGPRs to 0.",
        Likely("LLVM's SetregVGPRMSBFixup. The change may be meant"), GFX12_5, Each(SETREG), setreg_clears_banks,
    ).only_on(&["gfx1250", "gfx1250-strict", "gfx12-5-generic"]),
];

fn accesses<'a>(suspect: &Suspect<'a>) -> &'a [Access] {
    suspect.code.function.accesses(suspect.index)
}

fn has_role(access: &Access, role: OperandRole) -> bool {
    access.slot.is_some_and(|slot| slot.role == role)
}

fn has_inline_constant(suspect: &Suspect, role: OperandRole) -> bool {
    suspect.node.operands().any(|operand| operand.slot.role == role && matches!(operand.value, Value::Constant(_)))
        && suspect.node.literal().is_none()
}

fn name_of(suspect: &Suspect, access: &Access) -> String {
    suspect.code.function.isa.name_of(Value::Registers(access.registers))
}

/// Whether a source is the wave's last VGPR: surely so, or perhaps if the allocation is not known.
fn last_vgpr(suspect: &Suspect, source: &Access, block: usize) -> Option<Fault> {
    let end = usize::from(source.registers.first + source.registers.count);
    if source.registers.file != RegisterFile::Vector || end % block != 0 {
        return None;
    }
    let allocated = suspect.kernel.map(|kernel| kernel.allocated.vgprs as usize).filter(|&count| count != 0);
    let name = name_of(suspect, source);
    let (verb, is_last) = match allocated {
        Some(count) => ("is", count == end),
        None => ("may be", suspect.code.vgpr_count() == end),
    };
    let fault = suspect
        .fault(&format!("misreads {name}, which {verb} the last VGPR of the wave: use another, or allocate more"));
    is_last.then_some(Fault { is_unproven: allocated.is_none(), ..fault })
}

fn shift_by_last_vgpr(suspect: &Suspect) -> Option<Fault> {
    // The amount is the one source of a single register.
    let amount = accesses(suspect).iter().find(|it| it.read && it.slot.is_some() && it.registers.count == 1)?;
    last_vgpr(suspect, amount, GFX90A_BLOCK)
}

fn dual_reads_last_vgpr(suspect: &Suspect) -> Option<Fault> {
    let mut vectors = accesses(suspect).iter().filter(|access| !access.is_scalar());
    vectors.next().filter(|first_result| first_result.registers.count == 2)?;
    // The first half's sources are pairs.
    vectors.filter(|it| it.read && it.registers.count == 1).find_map(|source| last_vgpr(suspect, source, GFX12_5_BLOCK))
}

/// A source in the result's registers. `roles` narrows the sources, unless it is empty.
fn overlap(suspect: &Suspect, roles: &[OperandRole]) -> Option<Fault> {
    let result = accesses(suspect).iter().find(|access| access.written && !access.is_scalar())?;
    let source = accesses(suspect).iter().find(|source| {
        let is_same_sum = has_role(source, OperandRole::Addend) && source.registers == result.registers;
        !source.written
            && !is_same_sum
            && source.overlaps(result.registers)
            && (roles.is_empty() || roles.iter().any(|&role| has_role(source, role)))
    })?;
    let (result, source) = (name_of(suspect, result), name_of(suspect, source));
    Some(
        suspect
            .fault(&format!("may write {result} before it has read {source}: give it a destination apart from that")),
    )
}

fn wave64_scalar_overlap(suspect: &Suspect) -> Option<Fault> {
    let mask =
        suspect.spans(WRITES_SGPR_OR_VCC).find(|span| span.len() == 2 && suspect.node.isa().wave() == Wave::Wave64)?;
    let low = Span { end: mask.start + 1, ..mask };
    suspect.spans(READS_SCALAR_OPERAND).find(|source| source.meets(low))?;
    Some(suspect.fault(&format!("writes {} for lanes 0 to 31 before lanes 32 to 63 read it", suspect.name_of(low))))
}

fn packed_f32_op_sel(suspect: &Suspect) -> Option<Fault> {
    let (op_sel, is_fma) = (suspect.node.modifier("op_sel")?, suspect.node.operation() == Operation::VFma);
    let (is_wrong, cure) = match is_fma {
        true => (op_sel & 0b110 != 0, "only the first source may select its high half"),
        false => (op_sel & 0b11 == 0b10, "swap the sources"),
    };
    is_wrong.then(|| suspect.fault(&format!("can give a wrong low half with this op_sel on gfx950: {cure}")))
}

fn scalar_f16_constant(suspect: &Suspect) -> Option<Fault> {
    let is_f16 = || suspect.node.form().element().is_some_and(|element| element.bits == 16);
    (suspect.spans(WRITES_SCALAR).next().is_some() && is_f16() && has_inline_constant(suspect, OperandRole::A))
        .then(|| suspect.fault("misreads an inline constant: put it in an SGPR, or write lit() around it"))
}

fn negative_scratch_offset(suspect: &Suspect) -> Option<Fault> {
    let node = Some(suspect.node).filter(|node| node.unit() == Unit::Scratch)?;
    let slot = node.form().modifiers().find(|slot| slot.name.bytes() == b"offset")?;
    let offset = Some(node.value_of(slot)).filter(|offset| offset >> (slot.field.width - 1) == 1)?;
    let has_address = |is_scalar| {
        let is_address = |it: &Access| has_role(it, OperandRole::Address) || has_role(it, OperandRole::Base);
        accesses(suspect).iter().any(|it| is_address(it) && it.is_scalar() == is_scalar)
    };
    if suspect.code.chip == GFX10_1 {
        (has_address(false) && offset % 4 != 0)
            .then(|| suspect.fault("reads the wrong place with a VGPR and a negative offset that is no multiple of 4"))
    } else {
        has_address(true).then(|| suspect.fault("faults with an SGPR and a negative offset: subtract from the SGPR"))
    }
}

fn setreg_clears_banks(suspect: &Suspect) -> Option<Fault> {
    let field = suspect.node.field_of("HW_REG_MODE").filter(|_| suspect.node.bank != 0)?.bits();
    // The form with a constant has it as its second word.
    let constant = suspect.node.words().get(1)?;
    let is_named = field.start < BANK_BITS.end && BANK_BITS.start < field.end;
    let mut rest = (suspect.index + 1..suspect.code.function.nodes.len())
        .take(BANK_LOOKAHEAD)
        .map(|at| suspect.code.properties(at));
    let mut is_used = || rest.find(|it| it.is(VECTOR.or(SET_BANKS))).is_some_and(|it| it.is(VECTOR));
    (!is_named && (constant >> BANK_BITS.start) as u8 == 0 && is_used()).then(|| {
        suspect.fault("also takes the banks of VGPRs from bits 12 to 19 of its constant, and so sets them to 0")
    })
}
