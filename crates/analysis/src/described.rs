//! Look-ups in the instruction description.

use std::cell::RefCell;
use std::ops::Range;

use gfxasm_isa::{
    Access, Counter, Form, Isa, Mnemonic, Operation, RegisterFile, Registers, SCC, Spelled, Table, Trait, Value,
};

/// The value of a name in one of the description's tables, if this processor has it.
pub(crate) fn value_of(isa: &Isa, table: Table, name: &str) -> Option<u32> {
    isa.names(table).iter().find(|named| named.name.is(name.as_bytes())).map(|named| named.value)
}

/// The form that a fix writes for an operation: one instruction, on 32 bits if it has a type.
pub(crate) fn plain_form(isa: &Isa, operation: Operation, awaits: Counter) -> Option<Form> {
    // The search looks at every mnemonic, so its answers are kept.
    type Answer = ((Isa, Operation, Counter), Option<Form>);
    thread_local!(static ANSWERS: RefCell<Vec<Answer>> = const { RefCell::new(Vec::new()) });
    ANSWERS.with_borrow_mut(|answers| {
        if let Some(answer) = answers.iter().find(|answer| answer.0 == (*isa, operation, awaits)) {
            return answer.1;
        }
        let is_plain = |form: &Form| !form.has(Trait::Dual) && form.element().is_none_or(|it| it.bits == 32);
        let forms = Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic));
        let form = forms.filter(|form| (form.operation(), form.awaits()) == (operation, awaits)).find(is_plain);
        answers.push(((*isa, operation, awaits), form));
        form
    })
}

/// The source of the instruction that waits for one counter alone.
pub(crate) fn wait_line(isa: &Isa, counter: Counter, count: &str) -> Option<String> {
    let form = plain_form(isa, Operation::SWaitCounter, counter)?;
    let register = if form.operands().len() > 1 { "null, " } else { "" };
    Some(format!("{} {register}{count}", form.name().text()))
}

/// How a run of registers within one file is written. `numbers` are as [`Access::numbers`] gives them.
pub fn name_of(isa: &Isa, numbers: Range<usize>) -> String {
    let files = [RegisterFile::Scalar, RegisterFile::Vector];
    let file = files.into_iter().find(|&file| Access::numbers_of(file).contains(&numbers.start));
    let file = file.unwrap_or(RegisterFile::Accumulator);
    let first = (numbers.start - Access::numbers_of(file).start) as u16;
    match (Registers { file, first, count: numbers.len() as u16 }) {
        SCC => "scc".into(),
        registers => isa.name_of(Value::Registers(registers)),
    }
}
