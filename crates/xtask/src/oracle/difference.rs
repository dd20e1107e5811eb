//! The kinds of difference, and those that are made on purpose.

use super::mc::Answer;

pub struct Difference {
    /// Words in hexadecimal, or a line.
    pub case: String,
    pub theirs: Answer,
    pub ours: Answer,
    /// Words that neither tool would write, and whose text in LLVM does not assemble.
    pub is_malformed: bool,
}

type Test = fn(&Difference) -> bool;

/// The differences of docs/llvm-differences.md that generated cases can meet.
const PURPOSES: &[(&str, Test)] = &[
    ("LLVM crashes", |it| it.theirs == Answer::Crashed),
    ("words that are no valid instruction", |it| it.is_malformed),
    ("`lit()` for which LLVM writes no literal", |it| it.is_refused_with("") && it.lacks_its_literal()),
    ("two different literals, one in `lit()`", |it| {
        it.is_refused_with("only one literal") && it.text().contains("lit(")
    }),
    ("`scc` on a floating-point atomic of gfx90a", |it| {
        let is_float = ["_f16", "_f32", "_f64"].iter().any(|suffix| it.mnemonic().ends_with(suffix));
        is_float && it.mnemonic().contains("_atomic_") && it.text().ends_with(" scc")
    }),
    ("`compr` with pairs that differ", |it| it.is_refused_with("") && it.text().contains(" compr")),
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
        let digits = self.case.split_once("lit(0x").and_then(|(_, rest)| rest.split_once(')'));
        let literal = digits.and_then(|(digits, _)| u32::from_str_radix(digits, 16).ok());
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
            Difference { case: "v_mov_b32_e64 v0, lit(0x1)".into(), theirs, ours, is_malformed: false }.purpose()
        };
        assert_eq!(purpose(&[0xd141_0000, 0xff]), Some("`lit()` for which LLVM writes no literal"));
        assert_eq!(purpose(&[0xd581_0000, 0xff, 1]), None);
    }
}
