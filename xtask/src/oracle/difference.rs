//! The kinds of difference, and those that are made on purpose.

use super::mc::Answer;
use super::words::SPECIAL_NAMES;

pub struct Difference {
    /// Words in hexadecimal, or a line.
    pub case: String,
    pub theirs: Answer,
    pub ours: Answer,
    /// Words that neither tool would write, and whose text in LLVM does not assemble.
    pub is_malformed: bool,
    /// Words of which LLVM's text, assembled again, gives other bits. gfxasm's text loses none that LLVM's keeps.
    pub is_misprinted: bool,
    /// A line that LLVM prints, without a remark, for the very words that gfxasm makes of it.
    pub is_printed_by_llvm: bool,
    /// For a line that LLVM assembles, what gfxasm reads in that code.
    pub meaning: Option<Answer>,
}

type Recogniser = fn(&Difference) -> bool;

/// The differences of docs/llvm-differences.md that generated cases can meet.
const PURPOSES: &[(&str, Recogniser)] = &[
    ("LLVM crashes", |it| it.theirs == Answer::Crashed),
    ("words that are no valid instruction", |it| it.is_malformed),
    ("text that LLVM prints but refuses", |it| it.is_printed_by_llvm && it.is_only_ours()),
    ("a literal that LLVM calls for and does not write", |it| {
        // The word after each case is an `s_nop`.
        let reads_one = it.theirs.text().is_some_and(|text| text.contains("lit(0xbf800000)"));
        it.is_refused_with("") && it.lacks_its_literal() || reads_one && it.ours.text().is_none()
    }),
    ("a constant that LLVM refuses in one spelling", |it| {
        let is_signed_double = it.mnemonic().contains("_f64") && it.ours_has(&["|0x", "neg(0x"]);
        let is_packed = it.mnemonic().starts_with("v_dot2c_") || it.mnemonic().starts_with("v_pk_fmac_");
        let is_short_inverse = it.mnemonic().contains("16") && it.ours_has(&["0.15915494"]);
        it.is_only_ours() && (is_signed_double || is_short_inverse || is_packed && it.ours_has(&["lit("]))
    }),
    ("two literals that differ", |it| it.is_refused_with("only one literal")),
    ("a literal of the size that the line says", |it| {
        let is_widened = matches!((&it.theirs, &it.ours), (Answer::Code(theirs), Answer::Code(ours)) if theirs.len() == ours.len() + 1);
        // LLVM gives a 64-bit operand the code of a 64-bit literal, also where it shares a 32-bit one.
        let is_shared = it.mnemonic().contains("qsad") && it.case.matches("lit(").count() > 1;
        let is_widened = is_widened || is_shared;
        it.is_line() && (it.ours_has(&["|lit(", "neg(lit(", "lit64("]) || it.ours_has(&["lit("]) && is_widened)
    }),
    ("words that LLVM's text does not give back", |it| it.is_misprinted),
    ("the upper half of a literal that LLVM does not print", |it| {
        it.theirs.text().is_some() && it.ours_has(&["lit64("])
    }),
    ("`op_sel` of a dot product's packed sources, which LLVM does not print", |it| {
        let is_dot = it.mnemonic().starts_with("v_dot2_f16_f16") || it.mnemonic().starts_with("v_dot2_bf16_bf16");
        is_dot && it.theirs.text().is_some() && it.ours_has(&["op_sel:[1", "op_sel:[0,1"])
    }),
    ("a real number in `s_setreg_imm32_b32`", |it| {
        it.mnemonic() == "s_setreg_imm32_b32" && it.is_line() && it.ours_has(&["."])
    }),
    ("LLVM's remark on an operand, or its spacing", |it| {
        let [theirs, ours] = [&it.theirs, &it.ours].map(|answer| answer.text().map(without_remarks));
        theirs.is_some() && theirs == ours
    }),
    ("a modifier that LLVM drops", |it| {
        let is_float = ["_f16", "_f32", "_f64", "_bf16"].iter().any(|suffix| it.mnemonic().ends_with(suffix));
        is_float && it.mnemonic().contains("_atomic_") && it.ours_has(&[" scc", " sc1"])
            || it.mnemonic().starts_with("buffer_atomic_") && it.ours_has(&[" dlc"])
            || matches!(it.mnemonic(), "buffer_inv" | "buffer_wbl2") && it.ours_has(&[" nt"])
            || it.mnemonic() == "v_interp_p2_f16" && it.ours_has(&["op_sel:[0,1", "op_sel:[1,1"])
            || it.mnemonic() == "v_wmma_f32_16x16x4_f32" && it.ours_has(&["neg_hi:[1", "neg_hi:[0,1"])
    }),
    ("a scalar as a 16-bit source of an interpolation, which LLVM prints as a VGPR", |it| {
        let halves = |answer: &Answer| answer.text().map(|text| text.matches(".l").chain(text.matches(".h")).count());
        it.mnemonic().starts_with("v_interp_p") && halves(&it.ours).is_some_and(|ours| Some(ours) < halves(&it.theirs))
    }),
    ("`compr` with pairs that differ", |it| it.ours_has(&[" compr"])),
    ("a register as a barrier's number", |it| it.mnemonic().contains("_barrier") && it.specials().next().is_some()),
    ("a register that its field cannot hold, for which LLVM encodes another", |it| {
        let meaning = it.meaning.as_ref().map(|meaning| meaning.text().unwrap_or_default());
        let count = |text: &str, name: &str| text.matches(name.trim_start_matches("src_")).count();
        let is_lost =
            |name| meaning.is_some_and(|text| count(text, name) < count(&it.case, name) || text.contains("/*"));
        it.is_refused_with("") && it.specials().any(is_lost)
    }),
    ("a status bit or an aperture in an operand that LLVM keeps for registers", |it| {
        let is_lacking = matches!(&it.theirs, Answer::Refused(why) if why.contains("not available"));
        let is_computed = |name: &str| {
            ["src_", "shared_", "private_", "pops_", "scc"].iter().any(|start| name.starts_with(start))
                || name.ends_with('z')
        };
        it.is_only_ours() && !is_lacking && it.specials().any(is_computed)
    }),
    ("a special register in place of several vector registers", |it| {
        let wants_vectors = it.is_refused_with("VGPRs") || it.is_refused_with("accumulator registers");
        wants_vectors && !it.is_refused_with("SGPR") && it.specials().next().is_some()
    }),
    ("`vcc_lo` as both a source and the mask of SDWA, which LLVM counts twice", |it| {
        let is_over_bus = matches!(&it.theirs, Answer::Refused(why) if why.contains("constant bus"));
        let as_mask = if it.mnemonic().contains("_ci_") { 2 } else { 1 };
        let has_mask = it.mnemonic().contains("_ci_") || it.mnemonic().starts_with("v_cndmask");
        is_over_bus && has_mask && it.mnemonic().ends_with("_sdwa") && it.case.matches("vcc_lo").count() > as_mask
    }),
    ("a value too wide for its field", |it| it.is_refused_with("is out of range")),
    ("an inline constant in `v_cvt_f32_f16_e64` before gfx8", |it| {
        let is_gfx6_vop3 = it.ours.code().is_some_and(|words| words[0] >> 16 == 0xd316);
        it.mnemonic().starts_with("v_cvt_f32_f16") && it.is_only_ours() && is_gfx6_vop3
    }),
    ("one VGPR in both halves of a dual instruction, which LLVM 24 takes", |it| {
        it.ours_has(&["::"]) && matches!(&it.theirs, Answer::Refused(why) if why.contains("different VGPR banks"))
    }),
    ("an instruction of gfx1251 that LLVM 22 lacks", |it| {
        let is_wide = it.mnemonic().ends_with("64") && !it.mnemonic().ends_with("e64");
        let is_new = it.mnemonic().starts_with("v_pk_") && is_wide || it.mnemonic().starts_with("v_wmma_f64");
        is_new && matches!(it.theirs, Answer::Refused(_))
    }),
    ("words that LLVM decodes as another generation's", |it| {
        it.mnemonic().starts_with("v_fma_mix") && it.ours.text().is_some_and(|text| text.starts_with("image_"))
    }),
    ("trap registers, which LLVM treats unlike SGPRs", |it| {
        it.ours_has(&["ttmp["]) && (it.mnemonic().ends_with("_b96") || it.is_refused_with("only the low one"))
    }),
    ("`src_flat_scratch_base_hi` as a 64-bit source", |it| {
        it.kind() == "only gfxasm decodes the words" && it.ours_has(&["src_flat_scratch_base_hi"])
    }),
    ("a constant as an MFMA's scale", |it| it.mnemonic().starts_with("v_mfma_scale") && it.is_only_ours()),
    ("gfx9's name for an addition of gfx6", |it| {
        let is_gfx6_vop3 = matches!(&it.ours, Answer::Code(words) if words[0] >> 24 == 0xd2);
        it.mnemonic().contains("_co_u32") && it.is_only_ours() && is_gfx6_vop3
    }),
    ("`neg()` of a constant in a dual instruction", |it| it.ours_has(&["::"]) && it.ours_has(&["neg("])),
    ("the banks of `v_dual_dot2acc_f32_bf16`", |it| it.ours_has(&["v_dual_dot2acc_f32_bf16"])),
    ("DPP or SDWA without operands", |it| matches!(it.mnemonic(), "v_nop" | "v_clrexcp" | "v_pipeflush")),
    ("`exec` as an address", |it| {
        ["global_", "flat_", "cluster_"].iter().any(|kind| it.mnemonic().starts_with(kind)) && it.ours_has(&[" exec"])
    }),
    ("a floating-point atomic on accumulator registers", |it| {
        it.mnemonic().contains("_atomic_") && it.ours_has(&[", a"]) && matches!(it.theirs, Answer::Refused(_))
    }),
    ("an image address for which LLVM has no instruction", |it| it.ours_has(&["2D_MSAA_ARRAY"])),
    ("a gather with `d16` and `tfe`, which LLVM sizes without the latter", |it| {
        it.mnemonic().starts_with("image_gather4") && it.ours_has(&[" tfe"]) && it.ours_has(&[" d16"])
    }),
];

fn without_remarks(text: &str) -> String {
    let pieces = text.split("/*").map(|piece| piece.split_once("*/").map_or(piece, |(_, after)| after));
    pieces.collect::<String>().replace("  ", " ")
}

impl Difference {
    pub fn kind(&self) -> &'static str {
        match (&self.theirs, &self.ours) {
            (_, Answer::Crashed) => "gfxasm crashes",
            (Answer::Crashed, _) => "LLVM crashes",
            (Answer::Text(..), Answer::Text(..)) => "the words are printed differently",
            (Answer::Text(..), _) => "only LLVM decodes the words",
            (_, Answer::Text(..)) => "only gfxasm decodes the words",
            (Answer::Code(_), Answer::Code(_)) => "the line is encoded differently",
            (Answer::Code(_), _) => "only LLVM assembles the line",
            _ => "only gfxasm assembles the line",
        }
    }

    fn text(&self) -> &str {
        self.theirs.text().or(self.ours.text()).unwrap_or(&self.case)
    }

    /// Whether the line, or gfxasm's text for the words, has one of these parts.
    fn ours_has(&self, parts: &[&str]) -> bool {
        parts.iter().any(|part| self.ours.text().unwrap_or(&self.case).contains(part))
    }

    /// The special registers that the line names.
    fn specials(&self) -> impl Iterator<Item = &str> {
        let words = self.text().split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.filter(|word| SPECIAL_NAMES.binary_search(word).is_ok())
    }

    pub fn mnemonic(&self) -> &str {
        self.text().split_whitespace().next().unwrap_or_default()
    }

    /// The name of the documented difference that this is a case of.
    pub fn purpose(&self) -> Option<&'static str> {
        PURPOSES.iter().find(|(_, test)| self.ours != Answer::Crashed && test(self)).map(|(name, _)| *name)
    }

    fn is_line(&self) -> bool {
        matches!(self.theirs, Answer::Code(_)) || matches!(self.ours, Answer::Code(_))
    }

    fn is_only_ours(&self) -> bool {
        matches!((&self.theirs, &self.ours), (Answer::Refused(_), Answer::Code(_)))
    }

    /// Whether LLVM assembles the line, and gfxasm gives an error with these words.
    fn is_refused_with(&self, words: &str) -> bool {
        matches!((&self.theirs, &self.ours), (Answer::Code(_), Answer::Refused(message)) if message.contains(words))
    }

    fn lacks_its_literal(&self) -> bool {
        let digits = self
            .case
            .split_once("0x")
            .and_then(|(_, rest)| rest.split(|letter: char| !letter.is_ascii_hexdigit()).next());
        let literal = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
        matches!(&self.theirs, Answer::Code(words) if literal.is_some() && words.last() != literal.as_ref())
    }
}

/// Whether LLVM's text for `words` gives other ones, and gfxasm's no worse. `theirs` is None if it does not assemble.
pub fn is_misprinted(words: &[u32], theirs: Option<&[u32]>, ours: &[u32]) -> bool {
    match theirs {
        Some(theirs) if theirs.len() == words.len() && ours.len() == words.len() => {
            theirs != words && (0..words.len()).all(|at| (ours[at] ^ words[at]) & !(theirs[at] ^ words[at]) == 0)
        }
        _ => ours == words,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_on_purpose_only_where_llvm_is_wrong() {
        let purpose = |words: &[u32]| {
            let (theirs, ours) = (Answer::Code(words.into()), Answer::Refused("no".into()));
            let case = "v_mov_b32_e64 v0, lit(0x1)".into();
            Difference {
                case,
                theirs,
                ours,
                is_malformed: false,
                is_misprinted: false,
                is_printed_by_llvm: false,
                meaning: None,
            }
            .purpose()
        };
        assert_eq!(purpose(&[0xd141_0000, 0xff]), Some("a literal that LLVM calls for and does not write"));
        assert_eq!(purpose(&[0xd581_0000, 0xff, 1]), None);
    }

    #[test]
    fn a_register_is_lost_though_the_line_names_it_again() {
        let purpose = |meaning: &str| {
            Difference {
                case: "s_lshr_b32 scc, src_scc, s1".into(),
                theirs: Answer::Code(vec![0x857d_01fd]),
                ours: Answer::Refused("expected an SGPR".into()),
                is_malformed: false,
                is_misprinted: false,
                is_printed_by_llvm: false,
                meaning: Some(Answer::Text(meaning.into(), 3)),
            }
            .purpose()
        };
        assert!(purpose("s_lshr_b32 m0, src_scc, s1").is_some_and(|name| name.contains("cannot hold")));
        assert_eq!(purpose("s_lshr_b32 src_scc, src_scc, s1"), None);
    }

    #[test]
    fn a_misprint_of_llvms_excuses_none_of_ours() {
        let excuses = |theirs: u32, ours: u32| is_misprinted(&[0b111], Some(&[theirs]), &[ours]);
        assert!(excuses(0b100, 0b111) && excuses(0b100, 0b110));
        assert!(!excuses(0b111, 0b110) && !excuses(0b110, 0b011));
        assert!(is_misprinted(&[1], None, &[1]) && !is_misprinted(&[1], None, &[2]));
    }
}
