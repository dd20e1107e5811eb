//! Look-ups in the instruction description.

use std::cell::RefCell;
use std::ops::Range;

use gfxasm_isa::{Access, Form, Isa, Mnemonic, RegisterFile, Registers, SCC, Spelled, Table, Trait, Value};

/// The value of a name in one of the description's tables, if this processor has it.
pub(crate) fn value_of(isa: &Isa, table: Table, name: &str) -> Option<u32> {
    isa.names(table).iter().find(|named| named.name.is(name.as_bytes())).map(|named| named.value)
}

/// The instruction that a fix writes for a trait: it has no wide operand, and does not wait for two counters.
pub(crate) fn plain_form(isa: &Isa, wanted: Trait) -> Option<Form> {
    // The search looks at every mnemonic, so its answers are kept.
    thread_local!(static ANSWERS: RefCell<Vec<(Isa, Trait, Option<Form>)>> = const { RefCell::new(Vec::new()) });
    ANSWERS.with_borrow_mut(|answers| {
        if let Some(answer) = answers.iter().find(|answer| (answer.0, answer.1) == (*isa, wanted)) {
            return answer.2;
        }
        let is_plain = |form: &Form| form.operands().all(|slot| slot.count <= 1) && !is_double_wait(*form);
        let forms = Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic));
        let form = forms.filter(|form| form.has(wanted)).find(is_plain);
        answers.push((*isa, wanted, form));
        form
    })
}

fn is_double_wait(form: Form) -> bool {
    form.has(Trait::WaitsLds) && form.has_any(&[Trait::WaitsLoad, Trait::WaitsStore])
}

/// The count, with any bits above it, that an instruction with the trait `waits` gives that trait's counter.
pub(crate) fn count_for(instruction: &gfxasm_isa::Instruction, waits: Trait) -> Option<u32> {
    let bits = instruction.has(waits).then(|| instruction.immediate())??;
    Some(if is_double_wait(instruction.form()) && waits != Trait::WaitsLds { bits >> 8 } else { bits })
}

/// How a run of registers within one file is written. `numbers` are as [`Access::numbers`] gives them.
pub(crate) fn name_of(isa: &Isa, numbers: Range<usize>) -> String {
    let files = [RegisterFile::Scalar, RegisterFile::Vector];
    let file = files.into_iter().find(|&file| Access::numbers_of(file).contains(&numbers.start));
    let file = file.unwrap_or(RegisterFile::Accumulator);
    let first = (numbers.start - Access::numbers_of(file).start) as u16;
    match (Registers { file, first, count: numbers.len() as u16 }) {
        SCC => "scc".into(),
        registers => isa.name_of(Value::Registers(registers)),
    }
}
