//! Labels, and the directives that declare symbols.

use gfxasm_codeobj::consts::*;

use super::SourceWriter;
use crate::names::{push_label, push_operand};
use crate::plan::Mark;
use crate::plan::relocations::push_addend;
use crate::plan::symbols::SymbolForm;

impl SourceWriter<'_, '_> {
    /// A directive whose first operand is a symbol. The line is left open.
    fn about(&mut self, directive: &str, symbol: u32) {
        self.stream.text.push(directive);
        push_label(&mut self.stream.text, &self.plan.file.labels.symbols[symbol as usize]);
    }

    fn number_and_end(&mut self, number: u64) {
        self.stream.text.line(|line| {
            line.text(", ");
            if number < 1 << 32 {
                line.unsigned(number)
            } else {
                line.hex(number)
            }
            line.byte(b'\n');
        });
    }

    /// States a symbol's binding and visibility, and if `is_whole` also its type and a size that no label marks.
    pub(super) fn attributes(&mut self, symbol: u32, is_whole: bool) {
        let declared = self.plan.declarations[symbol as usize];
        let binding = match declared.binding {
            STB_GLOBAL => Some(("\t.globl ", "\n")),
            STB_WEAK => Some(("\t.weak ", "\n")),
            _ => None,
        };
        let visibility =
            [None, Some("\t.internal "), Some("\t.hidden "), Some("\t.protected ")][usize::from(declared.visibility)];
        let kind = match declared.kind {
            STT_FUNC => Some(("\t.type ", ",@function\n")),
            STT_OBJECT => Some(("\t.type ", ",@object\n")),
            STT_AMDGPU_HSA_KERNEL => Some(("\t.amdgpu_hsa_kernel ", "\n")),
            _ => None,
        };
        for (directive, end) in
            [binding, visibility.map(|directive| (directive, "\n")), kind.filter(|_| is_whole)].into_iter().flatten()
        {
            self.about(directive, symbol);
            self.stream.text.push(end);
        }
        if is_whole && declared.states_size {
            self.stated_size(symbol);
        }
    }

    fn stated_size(&mut self, symbol: u32) {
        self.about("\t.size ", symbol);
        self.number_and_end(self.plan.file.object.symbols[symbol as usize].size);
    }

    /// Declares a symbol that lies in no section.
    pub(super) fn declare(&mut self, index: u32) {
        let (symbol, form) =
            (&self.plan.file.object.symbols[index as usize], self.plan.declarations[index as usize].form);
        self.attributes(index, true);
        match form {
            SymbolForm::Common | SymbolForm::Lds => {
                self.about(if form == SymbolForm::Lds { "\t.amdgpu_lds " } else { "\t.comm " }, index);
                self.stream.text.push(format!(", {}", symbol.size));
                // On this target `.comm` takes the exponent of its alignment.
                self.number_and_end(if form == SymbolForm::Lds { symbol.value } else { symbol.value.ilog2().into() });
            }
            SymbolForm::Constant => {
                self.about("\t.set ", index);
                self.number_and_end(symbol.value);
            }
            _ => {}
        }
        self.stream.drain();
    }

    /// Defines the label that `name` appends, `ahead` bytes from here.
    fn define(&mut self, ahead: u64, name: impl FnOnce(&mut gfxasm_syntax::Text)) {
        if ahead == 0 {
            name(&mut self.stream.text);
            return self.stream.text.push(":\n");
        }
        self.stream.text.push("\t.set ");
        name(&mut self.stream.text);
        self.stream.text.push(", .");
        push_addend(&mut self.stream.text, ahead as i64);
        self.stream.text.push("\n");
    }

    /// Writes the marks that lie before `limit`, when `here` is the offset of what is written next.
    pub(super) fn marks_before(&mut self, here: u64, limit: u64) {
        let (plan, section) = (self.plan, self.section);
        while let Some((&(offset, mark), rest)) = self.marks.split_first().filter(|(mark, _)| mark.0 < limit) {
            self.marks = rest;
            let ahead = offset.wrapping_sub(here);
            match mark {
                Mark::Place => self.define(ahead, |out| plan.push_place(out, section, offset)),
                Mark::Anchor => self.define(ahead, |out| plan.push_anchor(out, section, offset)),
                Mark::Symbol(symbol) => {
                    self.attributes(symbol, true);
                    let ahead = plan.file.object.symbols[symbol as usize].value.wrapping_sub(here);
                    self.define(ahead, |out| push_label(out, &plan.file.labels.symbols[symbol as usize]));
                }
                Mark::End(symbol) if ahead != 0 => self.stated_size(symbol),
                Mark::End(symbol) => {
                    self.about("\t.size ", symbol);
                    self.stream.text.push(", .-");
                    push_operand(&mut self.stream.text, &plan.file.labels.symbols[symbol as usize]);
                    self.stream.text.push("\n");
                }
                // What is true counts as -1, and no assembler skips so many bytes.
                Mark::Condition(statement) => {
                    self.stream.text.push([b"\t.skip ", &plan.statements[statement as usize][..], b"\n"].concat());
                }
                Mark::Relocation(statement) => {
                    self.stream.text.push("\t.reloc .");
                    push_addend(&mut self.stream.text, ahead as i64);
                    self.stream.text.push([b", ", &plan.statements[statement as usize][..], b"\n"].concat());
                }
            }
        }
    }
}
