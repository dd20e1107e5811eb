//! The differences of docs/llvm-differences.md that generated cases can meet.
//!
//! Each is of stated kinds. One that excuses other bytes says which bits may differ, and what gfxasm's must be.

use gfxasm_isa::schema::{Constant, Slot, class};
use gfxasm_isa::{Instruction, Trait, code};

use super::difference::Kind::*;
use super::difference::{Difference, Kind};

type Purpose = (&'static str, &'static [Kind], fn(&Difference) -> bool);

const WORDS: &[Kind] = &[Printed, OnlyLlvmDecodes, OnlyWeDecode];
/// What LLVM has no instruction for.
const LACKING: &[Kind] = &[OnlyWeDecode, OnlyWeAssemble];
const INVALID: &str = "invalid operand for instruction";
const BANKS: &str = "different VGPR banks";
/// Values that the hardware computes.
const COMPUTED: u16 = class::APERTURE | class::STATUS;

/// The name of the documented difference that this is a case of.
pub fn purpose(it: &Difference) -> Option<&'static str> {
    let mut all = [OF_WORDS, OF_LITERALS, OF_REGISTERS, OF_MODIFIERS, OF_DUALS, OF_INSTRUCTIONS].into_iter().flatten();
    all.find(|(_, kinds, test)| kinds.contains(&it.kind()) && test(it)).map(|(name, ..)| *name)
}

const OF_WORDS: &[Purpose] = &[
    ("LLVM crashes", &[LlvmCrashes], |_| true),
    ("words that are no valid instruction", WORDS, |it| it.is_malformed),
    ("words that LLVM's text does not give back", WORDS, |it| it.is_misprinted),
    ("LLVM's remark on an operand, or its spacing", &[Printed], |it| it.texts_agree(without_remarks)),
    ("an unused bit, for which LLVM prints halves as whole registers", &[Printed], |it| {
        let whole = |text: &str| without_op_sel(text).replace(".l", "").replace(".h", "");
        it.instruction().is_some_and(|ours| ours.odd_filler() != 0) && it.texts_agree(whole)
    }),
    ("an unused bit, for which LLVM parts a WMMA from its scales", &[Printed], |it| {
        let is_scaled = |ours: Instruction| ours.name().starts_with("v_wmma_scale") && ours.odd_filler() != 0;
        it.mnemonic().starts_with("v_wmma_ld_scale") && it.instruction().is_some_and(is_scaled)
    }),
    ("words that LLVM decodes as another generation's", &[Printed], |it| {
        it.mnemonic().starts_with("v_fma_mix") && it.ours.text().is_some_and(|text| text.starts_with("image_"))
    }),
];

const OF_LITERALS: &[Purpose] = &[
    ("a literal that LLVM calls for and does not write", &[OnlyLlvmAssembles, Encoded], |it| {
        let Some((words, theirs)) = it.theirs.code().zip(it.their_instruction()) else { return false };
        let mut sources = Difference::registers(&theirs).filter(|(_, code)| *code == code::LITERAL);
        let is_unwritten = theirs.size() > 4 * words.len();
        let codes = |of: &Instruction| Vec::from_iter(Difference::registers(of).map(|(_, code)| code));
        let is_complete = |ours: Instruction| {
            let is_written = ours.literal().is_some_and(|literal| it.case.contains(&format!("{:#x}", literal.value)));
            is_written && ours.name() == theirs.name() && codes(&ours) == codes(&theirs)
        };
        sources.any(|(slot, _)| slot.accepts & class::LITERAL == 0 || is_unwritten)
            && (it.kind() != Encoded || it.instruction().is_some_and(is_complete))
    }),
    // The word after each case is an `s_nop`.
    ("a literal that LLVM reads beyond the words", &[OnlyLlvmDecodes], |it| it.text().contains("lit(0xbf800000)")),
    ("two literals that differ", &[OnlyLlvmAssembles], |it| {
        // After the short form of a dual instruction has failed so, the reason given may be that of the long one.
        let has_two = it.ours_has(&["::"]) && it.ours_has(&["neg("]) && it.ours_has(&["lit(", "0x"]);
        it.we_say("only one literal") || has_two && it.we_say("cannot be a literal")
    }),
    ("`lit()` between bars, which LLVM makes inline", &[Encoded, OnlyLlvmAssembles], |it| {
        // A short encoding has no bit for the bars, so they change the value.
        let is_folded = it.differs_in_operands(|_, kind| kind == class::LITERAL) && it.means_the_same();
        it.ours_has(&["|lit"]) && (it.kind() != Encoded || it.keeps_literal_of(|_| true) || is_folded)
    }),
    ("`lit()` on a 64-bit operand of gfx1250, which LLVM gives the code of `lit64()`", &[Encoded], |it| {
        it.isa.processor().is_gfx12_5() && it.ours_has(&["lit("]) && it.keeps_literal_of(is_wide)
    }),
    ("`lit64()` on a narrower operand", &[Encoded, OnlyWeAssemble, OnlyLlvmAssembles], |it| match it.kind() {
        Encoded => it.ours_has(&["lit64("]) && it.keeps_literal_of(|slot| !is_wide(slot)),
        OnlyWeAssemble => it.has_operand(|slot, kind| kind == class::LITERAL64 && !is_wide(slot)),
        _ => it.we_say("cannot be a 64-bit literal"),
    }),
    ("the upper half of a literal that LLVM does not print", &[Printed], |it| {
        let whole = it.instruction().and_then(|ours| ours.literal()).map_or(0, |literal| literal.value);
        // Such an operand is narrow, or has the code of a 32-bit literal.
        let takes_half = |slot: &Slot, kind| kind == class::LITERAL || kind == class::LITERAL64 && !is_wide(slot);
        it.instruction().and_then(|ours| ours.literal()).is_some_and(|literal| literal.size == 8)
            && it.has_operand(takes_half)
            && it.differs_in_words(|ours| ours.contains("lit64(") || ours.contains(&format!("{whole:#x}")))
    }),
    ("an inline float where none is allowed, which LLVM prints as the bits of an f32", &[Printed], |it| {
        it.has_operand(|slot, kind| kind == class::INLINE_FLOAT && slot.accepts & kind == 0)
            && it.differs_in_words(|ours| ours.contains('.'))
    }),
    ("an integer literal with a sign as a double", &[OnlyWeAssemble], |it| {
        let is_double = it.has_operand(|slot, kind| {
            kind & (class::LITERAL | class::LITERAL64) != 0 && slot.constant == Constant::Double
        });
        is_double && it.llvm_says(INVALID) && it.ours_has(&["|0x", "neg(0x", "|lit", "neg(lit"])
    }),
    ("1/(2π) in an instruction on 16 bits", &[OnlyWeAssemble], |it| {
        it.mnemonic().contains("16") && it.llvm_says(INVALID) && it.ours_has(&["0.15915494"])
    }),
    ("`lit()` in a packed accumulation, or `sext()` of a constant in `v_ldexp_f16`", &[OnlyWeAssemble], |it| {
        let accumulates = ["v_dot2c_", "v_dot2acc_", "v_pk_fmac_"].iter().any(|name| it.mnemonic().starts_with(name));
        let extends = it.mnemonic() == "v_ldexp_f16_sdwa" && it.ours_has(&["sext("]);
        it.llvm_says("failed parsing") && (accumulates && it.ours_has(&["lit("]) || extends)
    }),
    ("a real number in `s_setreg_imm32_b32`", &[Encoded], |it| {
        let real = it.case.rsplit(' ').next().and_then(|last| last.parse::<f32>().ok());
        let wanted = it.theirs.code().zip(real).map(|(theirs, real)| vec![theirs[0], real.to_bits()]);
        it.mnemonic() == "s_setreg_imm32_b32" && it.ours.code() == wanted.as_ref()
    }),
    ("an inline constant in `v_cvt_f32_f16_e64` before gfx8", &[OnlyWeAssemble], |it| {
        it.mnemonic().starts_with("v_cvt_f32_f16") && !it.isa.processor().is_at_least(8, 0) && it.llvm_says("literal")
    }),
    ("a constant or a status bit as an MFMA's scale", &[OnlyWeAssemble], |it| {
        let scales = it.instruction().map(|ours| Difference::registers(&ours).skip(4).any(|it| it.1 < code::VECTOR));
        it.mnemonic().starts_with("v_mfma_scale") && scales == Some(true)
    }),
    ("a value too wide for its field", &[OnlyLlvmAssembles], |it| it.we_say("is out of range")),
];

const OF_REGISTERS: &[Purpose] = &[
    ("a register that its field cannot hold, for which LLVM encodes another", &[OnlyLlvmAssembles], |it| {
        let meaning = it.meaning.as_ref().map(|meaning| meaning.text().unwrap_or_default());
        let count = |text: &str, name: &str| text.matches(name.trim_start_matches("src_")).count();
        let is_lost =
            |name| meaning.is_some_and(|text| count(text, name) < count(&it.case, name) || text.contains("/*"));
        it.specials().any(is_lost)
    }),
    ("a special register or a constant in place of several vector registers", &[OnlyLlvmAssembles], |it| {
        let wants_vectors = it.we_say("VGPRs") || it.we_say("accumulator registers");
        wants_vectors && !it.we_say("SGPR") && (it.specials().next().is_some() || it.ours_has(&["/*Invalid immediate"]))
    }),
    ("a status bit or an aperture in an operand that LLVM keeps for registers", &[OnlyWeAssemble], |it| {
        it.llvm_says(INVALID)
            && it.has_operand(|slot, kind| kind & COMPUTED != 0 && slot.accepts & class::INLINE_FLOAT == 0)
    }),
    ("a status bit or an aperture in gfx908's `v_accvgpr_write_b32`", &[OnlyWeAssemble], |it| {
        it.llvm_says("either a VGPR or an inline constant") && it.has_operand(|_, kind| kind & COMPUTED != 0)
    }),
    ("`op_sel` of a status bit or an aperture, which LLVM takes for SGPRs", &[OnlyWeAssemble], |it| {
        it.llvm_says("invalid op_sel") && it.has_operand(|slot, kind| kind & COMPUTED != 0 && slot.count == 2)
    }),
    ("`op_sel` of trap registers, which LLVM does not take for SGPRs", &[OnlyLlvmAssembles], |it| {
        it.ours_has(&["ttmp["]) && it.we_say("only the low one")
    }),
    ("`scc` as an offset, which LLVM takes for the cache policy", &[OnlyWeAssemble], |it| {
        it.llvm_says("scc modifier is not supported") && it.ours_has(&[", scc"])
    }),
    ("three trap registers as one operand", LACKING, |it| it.ours_has(&["_b96 ttmp["])),
    ("a status bit or an aperture as a barrier's number", &[Encoded], |it| {
        it.mnemonic().contains("_barrier") && it.differs_in_operands(|_, kind| kind & COMPUTED != 0)
    }),
    ("`vcc_lo` as both a source and the mask of SDWA, which LLVM counts twice", &[OnlyWeAssemble], |it| {
        let as_mask = if it.mnemonic().contains("_ci_") { 2 } else { 1 };
        let has_mask = it.mnemonic().contains("_ci_") || it.mnemonic().starts_with("v_cndmask");
        let is_source = it.case.matches("vcc_lo").count() > as_mask;
        it.llvm_says("constant bus") && has_mask && it.mnemonic().ends_with("_sdwa") && is_source
    }),
    ("a scalar as a 16-bit source of an interpolation, which LLVM prints as a VGPR", &[Printed], |it| {
        it.mnemonic().starts_with("v_interp_p")
            && it.has_operand(|slot, kind| slot.half.exists() && kind != class::VECTOR)
    }),
    ("`src_flat_scratch_base_hi` as a 64-bit source", &[OnlyWeDecode], |it| {
        it.ours_has(&["src_flat_scratch_base_hi"])
            && it.has_operand(|slot, kind| kind & COMPUTED != 0 && slot.count > 1)
    }),
    ("`exec` as an address", &[OnlyWeAssemble], |it| {
        ["global_", "flat_", "cluster_"].iter().any(|kind| it.mnemonic().starts_with(kind)) && it.ours_has(&[" exec"])
    }),
    ("`null` as a group of a tensor's descriptor", &[OnlyWeAssemble], |it| {
        it.mnemonic().starts_with("tensor_") && it.has_operand(|_, kind| kind == class::NULL)
    }),
];

const OF_MODIFIERS: &[Purpose] = &[
    ("a modifier that LLVM drops", &[Encoded, OnlyWeDecode], |it| {
        let is_float = ["_f16", "_f32", "_f64", "_bf16"].iter().any(|suffix| it.mnemonic().ends_with(suffix));
        is_float && it.mnemonic().contains("_atomic_") && (it.drops("scc", 1) || it.drops("sc1", 1))
            || it.mnemonic().starts_with("buffer_atomic_") && it.drops("dlc", 1)
            || matches!(it.mnemonic(), "buffer_inv" | "buffer_wbl2") && it.drops("nt", 1)
            || it.mnemonic() == "v_interp_p2_f16" && it.drops("op_sel", 0b10)
            || it.mnemonic() == "v_wmma_f32_16x16x4_f32" && it.drops("neg_hi", 0b11)
    }),
    ("`clamp` beside a carry before gfx8, which has no bit for it", &[OnlyLlvmAssembles], |it| {
        let lacks_it = |theirs: Instruction| theirs.modifier("clamp").is_none();
        !it.isa.processor().is_at_least(8, 0)
            && it.ours_has(&[" clamp"])
            && it.their_instruction().is_some_and(lacks_it)
    }),
    ("`op_sel` of a dot product's packed sources, which LLVM does not print", &[Printed], |it| {
        let is_dot = it.mnemonic().starts_with("v_dot2_f16_f16") || it.mnemonic().starts_with("v_dot2_bf16_bf16");
        is_dot && it.ours_has(&["op_sel:[1", "op_sel:[0,1"]) && it.texts_agree(without_op_sel)
    }),
    ("`TH_ATOMIC_NT_RETURN` at `SCOPE_SYS`, which LLVM takes for a bypass", &[OnlyWeAssemble], |it| {
        it.llvm_says("scope and th") && it.ours_has(&["th:TH_ATOMIC_NT_RETURN scope:SCOPE_SYS"])
    }),
    ("`compr` with pairs that differ", &[Encoded, OnlyLlvmAssembles], |it| {
        let sources: Vec<_> = it.case.split([' ', ',']).filter(|word| !word.is_empty()).skip(2).take(4).collect();
        let keeps_the_rest = |(theirs, ours): (&Vec<u32>, &Vec<u32>)| theirs[0] >> 4 == ours[0] >> 4;
        it.ours_has(&[" compr"])
            && sources.chunks(2).any(|pair| pair.first() != pair.last())
            && it.theirs.code().zip(it.ours.code()).is_none_or(keeps_the_rest)
    }),
];

const OF_DUALS: &[Purpose] = &[
    ("one VGPR in both halves of a dual instruction, which LLVM 24 takes", &[OnlyWeAssemble], |it| {
        let Some((first, second)) = it.case.split_once("::") else { return false };
        let is_shared = |word: &str| word.starts_with('v') && second.split([' ', ',', '-']).any(|other| other == word);
        it.isa.processor().is_at_least(12, 0)
            && it.llvm_says(BANKS)
            && first.split([' ', ',', '-']).skip(1).any(is_shared)
    }),
    ("`src_lds_direct` in a dual instruction, which LLVM gives a bank", &[OnlyWeAssemble], |it| {
        it.llvm_says(BANKS) && it.has_operand(|_, kind| kind == class::LDS_DIRECT)
    }),
    ("`v_dual_dot2acc` on gfx1250, of which LLVM checks other operands", &[OnlyWeAssemble, OnlyLlvmAssembles], |it| {
        let is_of_places =
            it.we_say(BANKS) || [BANKS, "even and the other odd", "VOPDY"].iter().any(|why| it.llvm_says(why));
        it.isa.processor().is_gfx12_5() && it.ours_has(&["v_dual_dot2acc"]) && is_of_places
    }),
    ("`neg()` of a constant in a dual instruction, which LLVM does not fold", &[Encoded, OnlyWeAssemble], |it| {
        let is_short = it.instruction().is_some_and(|ours| ours.has(Trait::Dual) && ours.form().layout().0 == "VOPD");
        let follows_move = it.mnemonic() == "v_dual_mov_b32";
        it.ours_has(&["neg("]) && if it.kind() == Encoded { is_short && it.means_the_same() } else { follows_move }
    }),
];

const OF_INSTRUCTIONS: &[Purpose] = &[
    ("an instruction of gfx1251 that LLVM 22 lacks", LACKING, |it| {
        let is_wide = it.mnemonic().ends_with("64") && !it.mnemonic().ends_with("e64");
        let is_new = it.mnemonic().starts_with("v_pk_") && is_wide || it.mnemonic().starts_with("v_wmma_f64");
        is_new && it.isa.processor().name() == "gfx1251"
    }),
    ("gfx9's name for an addition of gfx6", &[OnlyWeAssemble], |it| {
        let is_long = it.instruction().is_some_and(|ours| ours.has(Trait::E64));
        it.mnemonic().contains("_co_u32") && !it.isa.processor().is_at_least(8, 0) && is_long
    }),
    ("DPP without operands", &[OnlyWeAssemble, Printed], |it| {
        it.instruction().is_some_and(|ours| ours.has(Trait::Dpp) && Difference::registers(&ours).next().is_none())
    }),
    ("a floating-point atomic on accumulator registers", LACKING, |it| {
        let is_float = ["_f16", "_f32", "_f64", "_bf16"].iter().any(|suffix| it.mnemonic().ends_with(suffix));
        is_float && it.mnemonic().contains("_atomic_") && it.has_operand(|_, kind| kind == class::ACCUMULATOR)
    }),
    ("an image address for which LLVM has no instruction", LACKING, |it| it.ours_has(&["2D_MSAA_ARRAY"])),
    ("a gather with `d16` and `tfe`, which LLVM sizes without the latter", LACKING, |it| {
        it.mnemonic().starts_with("image_gather4") && it.ours_has(&[" tfe"]) && it.ours_has(&[" d16"])
    }),
];

fn is_wide(slot: &Slot) -> bool {
    matches!(slot.constant, Constant::Int64 | Constant::Double)
}

fn without_remarks(text: &str) -> String {
    let pieces = text.split("/*").map(|piece| piece.split_once("*/").map_or(piece, |(_, after)| after));
    pieces.collect::<String>().replace("  ", " ")
}

fn without_op_sel(text: &str) -> String {
    without_remarks(text).split(' ').filter(|word| !word.starts_with("op_sel:")).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use gfxasm_isa::Isa;
    use gfxasm_target::Processor;

    use super::super::mc::Answer;
    use super::*;

    /// No words stand for a refusal.
    fn line(processor: &str, line: &str, theirs: &[u32], ours: &[u32]) -> Difference {
        let answer = |words: &[u32]| match words {
            [] => Answer::Refused("no".into()),
            _ => Answer::Code(words.into()),
        };
        Difference::of_line(Isa::new(Processor::named(processor).unwrap()), line, answer(theirs), answer(ours))
    }

    #[test]
    fn a_refusal_is_on_purpose_only_where_llvm_is_wrong() {
        let of = |processor, theirs: &[u32]| purpose(&line(processor, "v_mov_b32_e64 v0, lit(0x1)", theirs, &[]));
        assert_eq!(of("gfx900", &[0xd141_0000, 0xff]), Some("a literal that LLVM calls for and does not write"));
        assert_eq!(of("gfx1030", &[0xd581_0000, 0xff, 1]), None);
    }

    #[test]
    fn a_register_is_lost_though_the_line_names_it_again() {
        let of = |meaning: &str| {
            let meaning = Some(Answer::Text(meaning.into(), 3));
            purpose(&Difference { meaning, ..line("gfx1100", "s_lshr_b32 scc, src_scc, s1", &[0x857d_01fd], &[]) })
        };
        assert!(of("s_lshr_b32 m0, src_scc, s1").is_some_and(|name| name.contains("cannot hold")));
        assert_eq!(of("s_lshr_b32 src_scc, src_scc, s1"), None);
    }

    /// Each line with LLVM's code and gfxasm's, which is named. With any bit of that changed, it is not.
    #[test]
    fn a_named_difference_hides_no_wrong_bit() {
        let cases: [(_, _, &[u32], &[u32]); 6] = [
            (
                "gfx1250",
                "v_ashrrev_i64 v[0:1], lit(0x1c), lit(0x1c)",
                &[0xd73e_0000, 0x1_fcff, 0x1c],
                &[0xd73e_0000, 0x1_feff, 0x1c],
            ),
            ("gfx1250", "s_add_pc_i64 lit(0x16)", &[0xbe80_4bfe, 0x16, 0], &[0xbe80_4bff, 0x16]),
            ("gfx1100", "v_ceil_f16 v23, |lit(0x1a)| clamp", &[0xd5dc_8117, 0x9a], &[0xd5dc_8117, 0xff, 0x1a]),
            ("gfx1100", "s_setreg_imm32_b32 hwreg(0, 0, 31), -4.0", &[0xb980_f000, 0], &[0xb980_f000, 0xc080_0000]),
            ("gfx950", "buffer_inv nt", &[0xe0a4_0000, 0], &[0xe0a6_0000, 0]),
            (
                "gfx1250",
                "v_dual_add_f32 v238, neg(32), v120 :: v_dual_mul_dx9_zero_f32 v249, v9, v254",
                &[0xcf10_70a0, 0x0078_0309, 0xf900_feee],
                &[0xc90e_f0ff, 0xeef9_fd09, 0x8000_0020],
            ),
        ];
        for (processor, text, theirs, ours) in cases {
            assert!(purpose(&line(processor, text, theirs, ours)).is_some(), "{text}");
            for bit in 0..32 * ours.len() {
                let mut wrong = ours.to_vec();
                wrong[bit / 32] ^= 1 << (bit % 32);
                let is_hidden = wrong != theirs && purpose(&line(processor, text, theirs, &wrong)).is_some();
                assert!(!is_hidden, "{text}: bit {bit}");
            }
        }
    }
}
