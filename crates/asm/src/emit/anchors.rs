//! The labels of `dis` that stand for the program counter. One is wrong once a line comes between it and the
//! instruction that reads the counter.

use gfxasm_codeobj::Object;
use gfxasm_isa::{Flow, Operation};
use gfxasm_link::layout::ANCHOR_LABEL;
use gfxasm_syntax::expr::SymbolId;

use super::Module;
use crate::environment::SourceSpan;
use crate::scan::Excerpt;
use crate::statement::isa_of;

#[derive(Default)]
pub struct Anchors(Vec<(SymbolId, SourceSpan)>);

impl Anchors {
    /// Takes any symbol that is being defined.
    #[inline]
    pub fn note(&mut self, module: &Module<'_>, id: SymbolId, at: Excerpt<'_>) {
        if module.symbols[id].name.starts_with(ANCHOR_LABEL.as_bytes()) {
            module.env.keep(1);
            self.0.push((id, module.env.location(at)));
        }
    }

    /// The first that is wrong, with the message.
    pub fn find_stray(&self, module: &Module<'_>, object: &Object<'_>) -> Option<(SourceSpan, String)> {
        let isa = isa_of(&module.settings);
        let is_stray = |(section, offset): (u32, i64)| {
            let before = object.sections[section as usize].data.get(..offset as usize).unwrap_or_default();
            let reads_pc = |size: usize| {
                let found = before.len().checked_sub(size).and_then(|start| isa.decode(&before[start..]).ok());
                found.is_some_and(|it| {
                    it.size() == size && (it.operation() == Operation::SGetPc || it.flow() == Flow::RelativeBranch)
                })
            };
            ![4, 8, 12].into_iter().any(reads_pc)
        };
        let &(id, location) = self.0.iter().find(|(id, _)| module.address_of(*id).is_some_and(is_stray))?;
        let message = format!(
            "`{}` stands for the program counter, so it must directly follow the instruction that reads it; \
             put added lines after the label",
            module.symbols.shown(id)
        );
        Some((location, message))
    }
}
