//! The kinds of difference, and those that are made on purpose.

use super::mc::Answer;

pub struct Difference {
    /// Words in hexadecimal, or a line.
    pub case: String,
    pub theirs: Answer,
    pub ours: Answer,
    /// Words that neither tool would write, and whose text in LLVM does not assemble.
    pub is_malformed: bool,
    /// A line that LLVM prints, without a remark, for the very words that gfxasm makes of it.
    pub is_printed_by_llvm: bool,
}

type Test = fn(&Difference) -> bool;

/// The differences of docs/llvm-differences.md that generated cases can meet.
const PURPOSES: &[(&str, Test)] = &[
    ("LLVM crashes", |it| it.theirs == Answer::Crashed),
    ("words that are no valid instruction", |it| it.is_malformed),
    ("text that LLVM prints but refuses", |it| it.is_printed_by_llvm && matches!(it.theirs, Answer::Refused(_))),
    ("a literal that LLVM calls for and does not write", |it| it.is_refused_with("") && it.lacks_its_literal()),
    ("two literals that differ", |it| it.is_refused_with("only one literal")),
    ("a literal of the size that the line says", |it| {
        it.ours_has(&["|lit(", "neg(lit(", "lit64("]) || it.mnemonic() == "s_swap_pc_i64" && it.ours_has(&["lit("])
    }),
    ("a value that LLVM prints as an inline constant", |it| {
        let shift = if it.ours_has(&["dpp8:"]) { 8 } else { 0 };
        let last = it.case.rsplit(' ').next().and_then(|word| u32::from_str_radix(word, 16).ok());
        it.theirs.text().is_some() && last.is_some_and(|word| (0x80..=0xd0).contains(&(word >> shift)))
    }),
    ("a modifier that LLVM drops", |it| {
        let is_float = ["_f16", "_f32", "_f64", "_bf16"].iter().any(|suffix| it.mnemonic().ends_with(suffix));
        is_float && it.mnemonic().contains("_atomic_") && it.ours_has(&[" scc", " sc1"])
            || it.mnemonic().starts_with("buffer_atomic_") && it.ours_has(&[" dlc"])
            || matches!(it.mnemonic(), "buffer_inv" | "buffer_wbl2") && it.ours_has(&[" nt"])
            || it.mnemonic() == "v_wmma_f32_16x16x4_f32" && it.ours_has(&["neg_hi:[1", "neg_hi:[0,1"])
    }),
    ("`compr` with pairs that differ", |it| it.ours_has(&[" compr"])),
    ("a register as a barrier's number", |it| it.mnemonic().contains("_barrier") && it.ours_has(&["src_"])),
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
];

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

    pub fn mnemonic(&self) -> &str {
        self.text().split_whitespace().next().unwrap_or_default()
    }

    /// The name of the documented difference that this is a case of.
    pub fn purpose(&self) -> Option<&'static str> {
        PURPOSES.iter().find(|(_, test)| self.ours != Answer::Crashed && test(self)).map(|(name, _)| *name)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_on_purpose_only_where_llvm_is_wrong() {
        let purpose = |words: &[u32]| {
            let (theirs, ours) = (Answer::Code(words.into()), Answer::Refused("no".into()));
            let case = "v_mov_b32_e64 v0, lit(0x1)".into();
            Difference { case, theirs, ours, is_malformed: false, is_printed_by_llvm: false }.purpose()
        };
        assert_eq!(purpose(&[0xd141_0000, 0xff]), Some("a literal that LLVM calls for and does not write"));
        assert_eq!(purpose(&[0xd581_0000, 0xff, 1]), None);
    }
}
