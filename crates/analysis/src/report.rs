//! Findings with their places, for people and programs.

use gfxasm_asm::{Note, Place};
use gfxasm_isa::Isa;
use gfxasm_syntax::{Printer, Text};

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
    pub place: Option<Place>,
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
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// By function and address.
    pub findings: Vec<Located>,
    pub functions: usize,
    /// Those that were reached.
    pub instructions: usize,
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
    fn spot(&self, address: u64) -> Spot {
        let (offset, mut text) = (address.wrapping_sub(self.address), Text::new());
        if let Some(Ok(instruction)) = self.code.get(offset as usize..).map(|code| self.isa.decode(code)) {
            let printer = Printer::new(self.isa);
            let _ = printer.llvm(&instruction, None, &mut text) || printer.exact(&instruction, None, &mut text);
        }
        let instruction = String::from_utf8_lossy(text.as_bytes()).trim().into();
        Spot { address, offset, instruction, place: None, chain: Vec::new() }
    }

    pub fn locate(&self, finding: Finding) -> Located {
        let (at, related) = (self.spot(finding.address), finding.related.map(|address| self.spot(address)));
        Located { finding, function: String::from_utf8_lossy(self.name).into(), section: self.section, at, related }
    }
}
