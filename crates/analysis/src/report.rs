//! Findings with their places, for people and programs.

use gfxasm_asm::{Note, SourcePlace};
use gfxasm_isa::Isa;
use gfxasm_syntax::{Printer, Text};
use gfxasm_target::Processor;

use crate::{Finding, Severity};

/// An instruction that a finding names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spot {
    pub address: u64,
    /// From the start of the function.
    pub offset: u64,
    /// Empty where the bytes are no instruction.
    pub instruction: String,
    /// Its line, if a source was checked.
    pub place: Option<SourcePlace>,
    /// The macro calls and inclusions that led to that line, innermost first.
    pub chain: Vec<Note>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located {
    pub finding: Finding,
    /// The function's symbol. Empty for code that has none.
    pub function: String,
    /// The number of the code's section in its file.
    pub section: u32,
    pub at: Spot,
    pub related: Option<Spot>,
    /// The six words before `at` and the six from it on, as a byte of hash each, the nearest lowest. By these a baseline
    /// tells copies of a finding apart.
    pub context: [u64; 2],
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// By function and address.
    pub findings: Vec<Located>,
    pub functions: usize,
    /// Those that were reached.
    pub instructions: usize,
    /// The instructions that no known path reaches, padding aside.
    pub unchecked: usize,
    /// How many findings were left out because the baseline has them.
    pub in_baseline: usize,
    pub processor: Option<Processor>,
}

impl Report {
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|located| located.finding.severity == severity).count()
    }
}

/// Code to which findings belong.
pub(crate) struct EnclosingCode<'a> {
    pub name: &'a [u8],
    pub section: u32,
    pub address: u64,
    pub code: &'a [u8],
    pub isa: Isa,
}

impl EnclosingCode<'_> {
    pub fn spot(&self, address: u64) -> Spot {
        let (offset, mut text) = (address.wrapping_sub(self.address), Text::new());
        if let Some(Ok(instruction)) = self.code.get(offset as usize..).map(|code| self.isa.decode(code)) {
            let printer = Printer::new(self.isa);
            let _ = printer.llvm(&instruction, None, &mut text) || printer.exact(&instruction, None, &mut text);
        }
        let instruction = String::from_utf8_lossy(text.as_bytes()).trim().into();
        Spot { address, offset, instruction, place: None, chain: Vec::new() }
    }

    /// Saved findings hold these hashes, so they must stay the same from version to version.
    fn context(&self, offset: u64) -> [u64; 2] {
        const WORDS: usize = 6;
        let hash = |(word, place): (&[u8; 4], u32)| {
            u64::from(u32::from_le_bytes(*word).wrapping_mul(0x9e37_79b1) >> 24) << (8 * place)
        };
        let (before, after) = self.code.split_at(self.code.len().min(offset as usize));
        let before = before.as_rchunks().1.iter().rev().take(WORDS).zip(0..).map(hash).sum();
        [before, after.as_chunks().0.iter().take(WORDS).zip(0..).map(hash).sum()]
    }

    pub fn locate(&self, finding: Finding) -> Located {
        let (at, related) = (self.spot(finding.address), finding.related.map(|address| self.spot(address)));
        let (function, context) = (String::from_utf8_lossy(self.name).into(), self.context(at.offset));
        Located { finding, function, section: self.section, at, related, context }
    }
}
