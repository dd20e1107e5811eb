//! The names of instructions, for fixes.

use gfxasm_isa::{Form, Isa, Mnemonic, Trait};

/// The first form on this processor that passes `test`. It looks at every mnemonic, so keep the answer.
pub fn form_where(isa: &Isa, test: impl Fn(Form) -> bool) -> Option<Form> {
    Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic)).find(|&form| test(form))
}

/// The name of the instruction with this trait.
pub fn mnemonic_with(isa: &Isa, wanted: Trait) -> Option<&'static str> {
    use gfxasm_isa::Spelled;
    form_where(isa, |form| form.has(wanted)).map(|form| form.name().text())
}
