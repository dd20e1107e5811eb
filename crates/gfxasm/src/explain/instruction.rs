//! An instruction: which processor to show it for, its effects, its cost and its names.

use gfxasm_isa::{Builder, Counter, Form, Instruction, Isa, Mnemonic, OperandRole, Spelled, Trait, without_suffix};
use gfxasm_target::{Processor, Wave};

use super::{Explanation, ExplanationKind, aligned, lanes, processors, syntax, wrapped};

/// Without a target, the first of these that has an instruction shows it.
const COMMON: [&str; 5] = ["gfx942", "gfx1100", "gfx1201", "gfx950", "gfx1250"];

/// The processors in the order in which one is chosen, each in its modes.
fn candidates(own: Option<Processor>, wave: Option<Wave>) -> impl Iterator<Item = Isa> {
    let all = own.into_iter().chain(COMMON.into_iter().filter_map(Processor::named)).chain(Processor::all());
    let in_wave = move |processor: Processor| {
        Isa::new(processor).with_wave(wave.filter(|&wave| processor.has_wave(wave)).unwrap_or(processor.default_wave()))
    };
    all.map(in_wave).flat_map(Isa::modes)
}

pub(super) fn explain(name: &str, own: Option<Processor>, wave: Option<Wave>) -> Option<Explanation> {
    let Some(mnemonic) = Mnemonic::find(name.as_bytes()) else { return second_half(name, own, wave) };
    let isa = candidates(own, wave).find(|isa| isa.forms(mnemonic).len() > 0)?;
    let Some(own) = own.filter(|&own| own != isa.processor()) else { return describe(isa, mnemonic) };
    let (mut explanation, instead) = match &Isa::new(own).counterparts(mnemonic)[..] {
        [] => (describe(isa, mnemonic)?, String::new()),
        [only] => (explain(only, Some(own), wave)?, format!(" Write {only}.")),
        several => (describe(isa, mnemonic)?, format!(" Write {}.", several.join(" or "))),
    };
    explanation.add("Not on this processor", [format!("{own} does not have {name}.{instead}")]);
    explanation.sections.rotate_right(1);
    Some(explanation)
}

fn describe(isa: Isa, mnemonic: Mnemonic) -> Option<Explanation> {
    let forms: Vec<Form> = isa.forms(mnemonic).filter(|form| !form.has(Trait::OldSyntax)).collect();
    let plain = *Builder::new(isa, *forms.first()?).instruction();
    let mut explanation =
        Explanation::new(ExplanationKind::Instruction, mnemonic.name().text(), plain.form().summary());
    explanation.processor = Some(isa.processor().name());
    syntax::add_sections(&mut explanation, isa, &forms);
    explanation.add("Which lane holds what", lanes::describe(&plain));
    explanation.add("Effects", effects(&plain, &forms));
    explanation.add("Cost in cycles, at least", cost(&plain));
    explanation.add("Names and processors", names(isa, mnemonic));
    Some(explanation)
}

/// An instruction that can only come after `::`.
fn second_half(name: &str, own: Option<Processor>, wave: Option<Wave>) -> Option<Explanation> {
    let pair_in = |isa: Isa| {
        let firsts = Mnemonic::all().filter(|it| isa.forms(*it).next().is_some_and(|form| form.has(Trait::Dual)));
        firsts.flat_map(|first| isa.forms(first)).find(|form| form.shape().partner.is(name.as_bytes()))
    };
    let (isa, pair) = candidates(own, wave).filter(|_| !name.is_empty()).find_map(|isa| Some((isa, pair_in(isa)?)))?;
    let summary = format!("{}.", pair.partner_operation()?.meaning());
    let mut explanation = Explanation::new(ExplanationKind::Instruction, name, summary);
    explanation.processor = Some(isa.processor().name());
    explanation.add("Forms", ["It can only be the second of two instructions that issue as one, after `::`.".into()]);
    Some(explanation)
}

fn effects(plain: &Instruction, forms: &[Form]) -> Vec<String> {
    let implicit = [
        ("EXEC", Trait::ReadsExec, Trait::WritesExec),
        ("VCC", Trait::ReadsVcc, Trait::WritesVcc),
        ("M0", Trait::ReadsM0, Trait::WritesM0),
        ("SCC", Trait::ReadsScc, Trait::WritesScc),
    ];
    let mut lines = Vec::new();
    for (verb, is_write) in [("reads", false), ("writes", true)] {
        let used = implicit.iter().filter(|&&(_, reads, writes)| plain.has(if is_write { writes } else { reads }));
        let names: Vec<&str> = used.map(|it| it.0).collect();
        lines.extend((!names.is_empty()).then(|| format!("{verb} {}", names.join(", "))));
    }
    let returns = |form: &Form| form.operands().any(|it| it.role == OperandRole::Result || it.written_if.exists());
    if plain.memory() == gfxasm_isa::MemoryEffect::Atomic && forms.iter().any(returns) {
        let is_asked = plain.operands().all(|operand| !operand.written);
        lines.push(format!("returns old{}", if is_asked { " if its cache policy asks for that" } else { "" }));
    }
    if plain.counter() != Counter::None {
        let counters = gfxasm_analysis::counters_of(plain);
        lines.push(format!("counts on {} until it is complete", counters.join(" and ")));
    }
    lines
}

fn cost(plain: &Instruction) -> Vec<String> {
    let busy = gfxasm_analysis::bounds::cycles_of(plain).filter(|&(_, cycles)| cycles > 0);
    let mut rows: Vec<_> = busy.map(|(unit, cycles)| (unit.to_owned(), cycles.to_string())).collect();
    if plain.accesses(0).any(|access| access.written) {
        let remark = if plain.counter() == Counter::None { "" } else { ", and mostly far more" };
        rows.push(("until its result".into(), format!("{}{remark}", plain.latency_cycles())));
    }
    aligned(&rows)
}

/// Each name of what the mnemonic means in `isa`, with the processors that print it.
fn names(isa: Isa, mnemonic: Mnemonic) -> Vec<String> {
    let meanings = Vec::from_iter(isa.meaning_of(mnemonic));
    let in_set = |set: Isa| {
        let mut names = set.modes().map(|mode| mode.names_for(&meanings));
        (set.processor().instruction_set(), names.find(|names| !names.is_empty()).unwrap_or_default())
    };
    let sets: Vec<(&str, Vec<&str>)> = Isa::of_each_set().map(in_set).collect();
    let mut all: Vec<&str> = Vec::new();
    for name in sets.iter().flat_map(|set| &set.1) {
        all.extend((!all.contains(name)).then_some(name));
    }
    let line = |name: &str| {
        let prints =
            |it: Processor| sets.iter().any(|(set, names)| *set == it.instruction_set() && names.contains(&name));
        wrapped(&format!("{name}: {}", processors(prints)))
    };
    if all.is_empty() {
        let has = |processor| Isa::new(processor).meaning_of(mnemonic).is_some();
        return wrapped(&format!("{}: {}", without_suffix(mnemonic.name().text()), processors(has)));
    }
    all.into_iter().flat_map(line).collect()
}
