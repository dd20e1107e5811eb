//! `dis --annotate`: joins the checker's remarks and the source lines, and hands them to the disassembler.
//!
//! Only the remarks of one function are kept at a time, since the disassembler asks in order.

use std::sync::{Mutex, PoisonError};

use gfxasm_analysis::{Checker, InstructionRemarks, bare_remarks};
use gfxasm_codeobj::Printable;
use gfxasm_disasm::{Raw, Remark};
use gfxasm_flow::Function;
use gfxasm_isa::Isa;
use gfxasm_objdump::SourceLines;
use gfxasm_report::SourceFiles;
use gfxasm_target::Settings;

pub(super) struct Annotations<'a> {
    checker: &'a Checker<'a>,
    lines: SourceLines,
    files: SourceFiles,
    in_hand: Mutex<FunctionInHand>,
}

#[derive(Default)]
struct FunctionInHand {
    index: Option<usize>,
    remarks: Vec<InstructionRemarks>,
    /// The path and the line that were last shown.
    place: (Vec<u8>, u32),
}

/// The remark at an address, or an empty one.
pub(super) fn remark_at(remarks: &[InstructionRemarks], address: u64) -> Remark {
    let found = remarks.binary_search_by_key(&address, |it| it.address).map(|index| remarks[index].clone());
    found.map_or(Remark::default(), |InstructionRemarks { above, beside, .. }| Remark { above, beside })
}

pub(super) fn of_bare_code(raw: Raw, settings: &Settings) -> Vec<InstructionRemarks> {
    let isa = Isa::new(settings.processor()).with_wave(settings.wave());
    let function = Function::of_code(isa, raw.address, &raw.bytes[..raw.code_size.min(raw.bytes.len())]);
    bare_remarks(&function).unwrap_or_else(|why| refusal(raw.address, &why))
}

/// One remark at the start of a function that has none, to say why.
fn refusal(address: u64, why: &str) -> Vec<InstructionRemarks> {
    vec![InstructionRemarks { address, above: vec![format!("Not annotated: {why}")], beside: String::new() }]
}

impl<'a> Annotations<'a> {
    pub fn new(checker: &'a Checker<'a>, files: SourceFiles) -> Annotations<'a> {
        Annotations { checker, lines: SourceLines::of(&checker.summary.elf), files, in_hand: Mutex::default() }
    }

    pub fn at(&self, section: u32, address: u64) -> Remark {
        let (program, elf) = (&self.checker.program, &self.checker.summary.elf);
        let Some(index) = program.function_at(section, address) else { return Remark::default() };
        let mut in_hand = self.in_hand.lock().unwrap_or_else(PoisonError::into_inner);
        if in_hand.index != Some(index) {
            let remarks = self.checker.remarks(index);
            let remarks = remarks.unwrap_or_else(|why| refusal(program.functions[index].address, &why));
            *in_hand = FunctionInHand { index: Some(index), remarks, ..FunctionInHand::default() };
        }
        let mut remark = remark_at(&in_hand.remarks, address);
        if let Some((path, line @ 1..)) = elf.section(section).and_then(|section| self.lines.at(section, address))
            && (path, line) != (&in_hand.place.0[..], in_hand.place.1)
        {
            in_hand.place = (path.to_vec(), line);
            let name = Printable(path.rsplit(|byte| b"/\\".contains(byte)).next().unwrap_or(path));
            let text = self.files.line(path, line).filter(|text| !text.is_empty());
            let text = text.map_or(String::new(), |text| format!("  {}", Printable(text.as_bytes())));
            remark.above.push(format!("{name}:{line}{text}"));
        }
        remark
    }
}
