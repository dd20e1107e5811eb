//! Holds the parser's guesses that code is wave64 against the descriptors, which come after the code.

use gfxasm_codeobj::consts::STT_FUNC;
use gfxasm_descriptor::Descriptor;
use gfxasm_syntax::Error;
use gfxasm_target::Wave;

use super::module::{Definition, Module, SectionPoint};
use crate::diagnostic::Severity;
use crate::environment::SourceSpan;

/// Where each guess was made, and what is wrong there if it was a bad one.
#[derive(Default)]
pub struct WaveGuesses(Vec<(SectionPoint, SourceSpan, Error)>);

impl WaveGuesses {
    pub fn add(&mut self, module: &Module<'_>, error: &Error, text: &[u8]) {
        module.env.keep(4);
        self.0.push((module.sections.position(), module.env.sources_mut().location(text, error.span()), error.clone()));
    }

    /// Reports the guesses that no descriptor bears out. A function that is no kernel may be called by any.
    pub fn check(&self, module: &Module<'_>) {
        let starts = if module.sections.laid_out && !self.0.is_empty() { function_starts(module) } else { Vec::new() };
        let has_wave64_kernel = starts.iter().any(|start| start.1 == Some(Wave::Wave64));
        for (position, location, error) in &self.0 {
            let before = &starts[..starts.partition_point(|start| start.0 <= module.sections.address(*position))];
            if !before.last().and_then(|start| start.1).map_or(has_wave64_kernel, |wave| wave == Wave::Wave64) {
                module.env.say(Severity::Error, *location, error.message()).help(error.help());
            }
        }
    }
}

/// Where each function starts, with its descriptor's wave size if it is a kernel. A kernel sorts last.
fn function_starts(module: &Module<'_>) -> Vec<((u32, u64), Option<Wave>)> {
    let mut starts = Vec::new();
    for symbol in &module.symbols.all {
        let Definition::Label(position) = symbol.definition else { continue };
        let kernel = symbol.name.strip_suffix(b".kd").and_then(|name| module.symbols.find(name));
        let bytes = module.sections.pieces[position.piece as usize].data[position.offset as usize..].first_chunk();
        if let Some(((code, _), bytes)) = kernel.and_then(|id| module.position_of(id)).zip(bytes) {
            starts.push((module.sections.address(code), Some(Descriptor(*bytes).wave(module.settings.processor()))));
        } else if symbol.kind == STT_FUNC {
            starts.push((module.sections.address(position), None));
        }
    }
    starts.sort_by_key(|start| (start.0, start.1.is_some()));
    starts
}
