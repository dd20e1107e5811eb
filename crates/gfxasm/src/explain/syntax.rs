//! How an instruction is written: its forms, and what each operand can be.

use gfxasm_isa::schema::{Kind, Slot, flag};
use gfxasm_isa::{Builder, Form, Isa, OperandRole, Spelled, Trait};
use gfxasm_syntax::{modifier_name, wanted};

use super::{Explanation, aligned, wrapped};

/// An operand of one form.
#[derive(Clone, PartialEq)]
struct NamedOperand {
    /// What the summaries call it.
    name: String,
    /// What it can be.
    takes: String,
    /// How many classes of register or constant that is.
    breadth: u32,
    /// Its type, and whether it is written.
    facts: String,
}

fn role_name(form: Form, slot: &Slot) -> &'static str {
    match slot.role {
        OperandRole::Result if form.matrix() != gfxasm_isa::MatrixKind::None => "D",
        OperandRole::Result => "d",
        OperandRole::A => "a",
        OperandRole::B => "b",
        OperandRole::C => "c",
        OperandRole::LaneMask => "mask",
        OperandRole::LaneSelect => "lane",
        OperandRole::Address => "address",
        OperandRole::LdsAddress => "lds_address",
        OperandRole::Base => "base",
        OperandRole::Offset => "offset",
        OperandRole::Resource => "descriptor",
        OperandRole::Sampler => "sampler",
        OperandRole::Data => "data",
        OperandRole::SecondData => "data2",
        OperandRole::FactorA => "A",
        OperandRole::FactorB => "B",
        OperandRole::Addend => "C",
        OperandRole::SparseIndex => "index",
        OperandRole::Scale => "scale",
        OperandRole::None if slot.kind == Kind::Branch => "label",
        OperandRole::None if slot.kind == Kind::Number && slot.name.is(b"value") => "number",
        OperandRole::None => slot.name.text(),
    }
}

/// Its operands in order. Of a dual instruction only the first half's, and of a list of addresses only the first.
fn operands(isa: Isa, form: Form) -> Vec<NamedOperand> {
    let plain = *Builder::new(isa, form).instruction();
    let is_shown = |slot: &&Slot| {
        !slot.has(flag::OF_PARTNER | flag::NEXT) && !matches!(slot.kind, Kind::Partner | Kind::OldFormat)
    };
    let mut found: Vec<NamedOperand> = Vec::new();
    for slot in form.operands().filter(is_shown) {
        let role = role_name(form, slot);
        let before = form.operands().take_while(|other| !std::ptr::eq(*other, slot));
        let name = match before.filter(|other| is_shown(other) && role_name(form, other) == role).count() {
            0 => role.into(),
            count => format!("{role}{}", count + 1),
        };
        let access = match (slot.has(flag::READ), slot.has(flag::WRITTEN) && !slot.written_if.exists()) {
            (true, true) => "read and written",
            (false, true) => "written",
            _ => "",
        };
        let element = form.element_of(slot).map_or(String::new(), |element| element.to_string());
        let varies = slot.count_lookup != 0;
        let optional = if slot.has(flag::OPTIONAL) && slot.kind == Kind::Number { "may be left out" } else { "" };
        let facts = [&element[..], access, optional, if varies { "as many as the modifiers call for" } else { "" }];
        let facts = Vec::from_iter(facts.into_iter().filter(|fact| !fact.is_empty())).join(", ");
        let takes = match slot.kind {
            Kind::Register | Kind::Literal | Kind::Number => wanted(slot),
            Kind::Counters => {
                let counters = plain.counters().map(|(name, _, largest)| format!("{name}(0 to {largest})"));
                format!("any of {}", Vec::from_iter(counters).join(" "))
            }
            Kind::HardwareRegister => "hwreg(NAME[, FIRST_BIT, BITS])".into(),
            Kind::Message => "sendmsg(NAME[, OPERATION[, STREAM]])".into(),
            _ => String::new(),
        };
        let takes = if slot.has(flag::FIRST) { "a list of VGPRs, such as [v4, v9]".into() } else { takes };
        found.push(NamedOperand { name, takes, breadth: slot.accepts.count_ones(), facts });
    }
    found
}

fn modifiers(form: Form) -> Vec<String> {
    let written = |slot: &Slot| match (slot.kind, slot.has(flag::REQUIRED)) {
        (Kind::OutputScale, _) => "[mul:|div:]".into(),
        (Kind::DppControl, _) => "quad_perm:|row_shr:|...".into(),
        (_, true) => modifier_name(slot),
        _ => format!("[{}]", modifier_name(slot)),
    };
    form.modifiers().filter(|slot| !slot.has(flag::EXTENSION | flag::OF_PARTNER)).map(written).collect()
}

/// Adds the operands as the widest form takes them, and then the forms, each with where it is narrower.
pub(super) fn add_sections(explanation: &mut Explanation, isa: Isa, forms: &[Form]) {
    let of_forms: Vec<Vec<NamedOperand>> = forms.iter().map(|&form| operands(isa, form)).collect();
    let mut widest: Vec<&NamedOperand> = Vec::new();
    for operand in of_forms.iter().flatten().filter(|operand| !operand.takes.is_empty()) {
        match widest.iter_mut().find(|known| known.name == operand.name) {
            Some(known) if operand.breadth > known.breadth => *known = operand,
            Some(_) => {}
            None => widest.push(operand),
        }
    }
    let row = |it: &&NamedOperand| {
        (it.name.clone(), if it.facts.is_empty() { it.takes.clone() } else { format!("{} ({})", it.takes, it.facts) })
    };
    explanation.add("Operands", aligned(&Vec::from_iter(widest.iter().map(row))));

    let (mut seen, mut lines) = (Vec::new(), Vec::new());
    for (&form, operands) in forms.iter().zip(&of_forms) {
        let names = Vec::from_iter(operands.iter().map(|operand| &operand.name[..])).join(", ");
        let differs = |it: &&NamedOperand| widest.iter().any(|wide| wide.name == it.name && wide.takes != it.takes);
        let narrower: String =
            operands.iter().filter(differs).map(|it| format!("; {} is {}", it.name, it.takes)).collect();
        let key = (form.name(), form.layout().0, names.clone(), narrower.clone());
        let second = if form.has(Trait::Dual) { ":: SECOND" } else { "" };
        let text = format!("{} {names} {} {second}", form.name().text(), modifiers(form).join(" "));
        // DPP8 has a form for each value of `fi`, and a dual instruction one for each partner.
        let is_variation = form.has(Trait::Dpp) || form.has(Trait::Dual);
        if !(is_variation && seen.contains(&key)) {
            lines.extend(wrapped(&text));
            let encoding = form.layout().0.replace("+SOURCES", "");
            lines.push(format!("    {encoding}, {} bytes{narrower}", 4 * form.shape().word_count));
            seen.push(key);
        }
    }
    let mut partners: Vec<&str> = forms.iter().map(|form| form.shape().partner.text()).collect();
    partners.sort_unstable();
    partners.dedup();
    explanation.add("Forms", lines);
    explanation.add("SECOND can be", wrapped(&partners.join(" ")));
}
