//! The wave size of code for which nothing states one.
//!
//! A kernel's descriptor comes after its code. So an instruction that is wrong for 32 lanes and right for 64 makes
//! the code wave64 up to the next named label, and the descriptors must bear that out in the end.

use std::rc::Rc;

use gfxasm_codeobj::consts::STT_FUNC;
use gfxasm_descriptor::Descriptor;
use gfxasm_syntax::{Cursor, Error, Parser, Result};
use gfxasm_target::Wave;

use crate::Severity;
use crate::assembler::Assembler;
use crate::sections::Position;
use crate::sources::Location;
use crate::symbols::Definition;

#[derive(Default)]
pub struct Guesses {
    /// The parser that waits while a guess holds.
    usual: Option<Rc<Parser>>,
    /// Where each guess was made, and what is wrong there if it was a bad one.
    made: Vec<(Position, Location, Error)>,
}

impl Assembler<'_> {
    /// Assembles an instruction again as wave64, if that may be meant. `operands` is where they start.
    #[cold]
    pub fn retry_as_wave64(
        &mut self,
        error: Error,
        mnemonic: &[u8],
        start: usize,
        operands: usize,
        cursor: &mut Cursor<'_>,
    ) -> Result<()> {
        let is_open = !self.is_llvm() && self.settings.stated_wave().is_none() && self.isa().wave() == Wave::Wave32;
        if !is_open || !self.settings.processor().has_wave(Wave::Wave64) {
            return Err(error);
        }
        let isa = self.isa().with_wave(Wave::Wave64);
        let mut parser = Parser::new(isa, self.options.dialect);
        parser.conventions = self.instructions.parser.conventions.clone();
        cursor.at = operands;
        let Ok(mut parsed) = parser.parse(mnemonic, start, cursor, self) else { return Err(error) };
        let guess = (self.sections.position(), self.location(cursor, error.span()), error);
        self.budget.records += 4;
        let instructions = &mut self.instructions;
        instructions.guesses.made.push(guess);
        instructions.guesses.usual = Some(std::mem::replace(&mut instructions.parser, Rc::new(parser)));
        instructions.printer.isa = isa;
        self.emit_instruction(&mut parsed, start..start + mnemonic.len(), cursor);
        Ok(())
    }

    pub fn end_wave_guess(&mut self) {
        if let Some(usual) = self.instructions.guesses.usual.take() {
            self.instructions.parser = usual;
            self.instructions.printer.isa = self.isa().with_wave(Wave::Wave32);
        }
    }

    /// Where each function starts, with its descriptor's wave size if it is a kernel. A kernel sorts last.
    fn function_starts(&self) -> Vec<((u32, u64), Option<Wave>)> {
        let place = |position| (self.sections.section_of(position), self.sections.offset_of(position));
        let mut starts = Vec::new();
        for symbol in &self.symbols.all {
            let Definition::Label(position) = symbol.definition else { continue };
            let kernel = symbol.name.strip_suffix(b".kd").and_then(|name| self.symbols.find(name));
            let bytes = self.sections.pieces[position.piece as usize].data[position.offset as usize..].first_chunk();
            if let Some(((code, _), bytes)) = kernel.and_then(|id| self.position_of(id)).zip(bytes) {
                starts.push((place(code), Some(Descriptor(*bytes).wave(self.settings.processor()))));
            } else if symbol.kind == STT_FUNC {
                starts.push((place(position), None));
            }
        }
        starts.sort_by_key(|start| (start.0, start.1.is_some()));
        starts
    }

    /// Reports the guesses that no descriptor bears out. A function that is no kernel may be called by any.
    pub fn check_wave_guesses(&mut self) {
        let guesses = std::mem::take(&mut self.instructions.guesses.made);
        if guesses.is_empty() {
            return;
        }
        let starts = if self.sections.laid_out { self.function_starts() } else { Vec::new() };
        let has_wave64_kernel = starts.iter().any(|start| start.1 == Some(Wave::Wave64));
        for (position, location, error) in guesses {
            let place = (self.sections.section_of(position), self.sections.offset_of(position));
            let kernel_wave =
                starts[..starts.partition_point(|start| start.0 <= place)].last().and_then(|start| start.1);
            if !kernel_wave.map_or(has_wave64_kernel, |wave| wave == Wave::Wave64)
                && let Some(diagnostic) = self.diagnose(Severity::Error, Some(location), error.message().into())
            {
                diagnostic.help = error.help().map(String::from);
            }
        }
    }
}
