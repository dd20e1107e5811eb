//! Values that were not known where they stand: each becomes bytes or a relocation.

use std::collections::VecDeque;

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Printable, Relocation, RelocationKind};
use gfxasm_syntax::expr::{Binary, Expr, ExprValue, Specifier, SymbolId, Term};

use super::module::{Definition, LateUse, LateValue, Linear, Module, SectionPoint, StatedRelocation};
use crate::diagnostic::Severity;
use crate::options::Product;
use crate::statement::{NO_INSTRUCTION, check_fit};

/// For each section. A relocation's symbol is a [`SymbolId`] until the file's symbols are numbered.
pub type SectionRelocations = Vec<Vec<Relocation>>;

/// Drivers replace these with the scratch buffer's descriptor.
const SCRATCH_SYMBOLS: [&[u8]; 2] = [b"SCRATCH_RSRC_DWORD0", b"SCRATCH_RSRC_DWORD1"];
/// A misspelt register reads as a symbol.
const REGISTER_NAMES: &str = "vcc vcc_lo vcc_hi exec exec_lo exec_hi flat_scratch null scc";

/// LLVM's rule for a literal: a symbol counts from the literal's own address, unless a subtraction, a function or an
/// absolute specifier is in the way.
pub fn is_pc_relative(expr: &Expr) -> bool {
    let mut stack = Vec::new();
    for term in expr.terms() {
        let (operands, passes) = match term {
            Term::Symbol(_, specifier) => (0, !specifier.is_some_and(Specifier::is_absolute)),
            Term::Constant(_) => (0, false),
            Term::Unary(_) => (1, true),
            Term::Binary(operator) => (2, *operator != Binary::Subtract),
            Term::Call(_, count) => (*count as usize, false),
        };
        let any = operands == 0 || stack.drain(stack.len() - operands..).any(|relative| relative);
        stack.push(passes && any);
    }
    stack[0]
}

fn specified_kind(specifier: Specifier) -> RelocationKind {
    match specifier {
        Specifier::GotPcRel => RelocationKind::GOTPCREL,
        Specifier::GotPcRel32Lo => RelocationKind::GOTPCREL32_LO,
        Specifier::GotPcRel32Hi => RelocationKind::GOTPCREL32_HI,
        Specifier::Rel32Lo => RelocationKind::REL32_LO,
        Specifier::Rel32Hi => RelocationKind::REL32_HI,
        Specifier::Rel64 => RelocationKind::REL64,
        Specifier::Abs32Lo => RelocationKind::ABS32_LO,
        Specifier::Abs32Hi => RelocationKind::ABS32_HI,
        Specifier::Abs64 => RelocationKind::ABS64,
    }
}

/// A message, and what would be right.
type FixupFailure = (String, Option<String>);

/// What a fixup comes to.
enum Resolution {
    Bytes(i64),
    Relocation(RelocationKind, Option<SymbolId>, i64),
}

/// The low bytes of a value, and their place.
struct Patch {
    position: SectionPoint,
    size: u8,
    value: i64,
}

/// The bytes have long left the processor's cache. Stored in a row, they wait for memory together.
const PATCHES_AT_ONCE: usize = 1024;

pub fn resolve(module: &mut Module<'_>, implicit_addends: bool) -> SectionRelocations {
    let mut relocations = vec![Vec::new(); module.sections.all.len()];
    // As in LLVM, a `.reloc` at a number comes first, and one at a label among the others.
    let mut at_labels = vec![VecDeque::new(); module.sections.all.len()];
    for stated in std::mem::take(&mut module.sections.stated_relocations) {
        match (resolve_stated(module, &stated), &stated.offset) {
            (Ok((section, relocation)), ExprValue::Constant(_)) => relocations[section as usize].push(relocation),
            (Ok((section, relocation)), ExprValue::Late(_)) => at_labels[section as usize].push_back(relocation),
            (Err(why), _) => module.env.error(stated.location, why),
        }
    }
    let mut patches = Vec::new();
    for (section, (relocations, mut at_labels)) in relocations.iter_mut().zip(at_labels).enumerate() {
        for piece in module.sections.all[section].pieces().collect::<Vec<u32>>() {
            let fixups = std::mem::take(&mut module.sections.pieces[piece as usize].fixups);
            for fixup in &fixups {
                if module.env.has_enough() {
                    break;
                }
                if patches.len() == PATCHES_AT_ONCE {
                    store(module, &mut patches);
                }
                let is_earlier = |stated: &mut Relocation| stated.offset < module.sections.offset_of(fixup.position);
                relocations.extend(std::iter::from_fn(|| at_labels.pop_front_if(is_earlier)));
                match patch_for(module, fixup, relocations, implicit_addends) {
                    Ok(patch) => patches.push(patch),
                    Err((message, help)) => {
                        module.env.say(Severity::Error, fixup.location, message).help(help);
                        // As it is, it would seem to lead to the next instruction.
                        if matches!(fixup.kind, LateUse::Branch(_)) {
                            patches.push(Patch { position: fixup.position, size: 4, value: NO_INSTRUCTION.into() });
                        }
                    }
                }
            }
            module.sections.pieces[piece as usize].fixups = fixups;
        }
        relocations.extend(at_labels);
    }
    store(module, &mut patches);
    relocations
}

fn store(module: &mut Module<'_>, patches: &mut Vec<Patch>) {
    for Patch { position, size, value } in patches.drain(..) {
        match module.sections.bytes_mut(position, size.into()) {
            // A branch, which is too short for a call of `memcpy`.
            [low, high] => [*low, *high] = (value as u16).to_le_bytes(),
            bytes => bytes.copy_from_slice(&value.to_le_bytes()[..size.into()]),
        }
    }
}

fn resolve_stated(module: &mut Module<'_>, stated: &StatedRelocation) -> Result<(u32, Relocation), String> {
    let mut linear = |value: &ExprValue| match value {
        ExprValue::Constant(constant) => Ok(Linear { constant: *constant, ..Linear::default() }),
        ExprValue::Late(expr) => module.evaluate(expr).map_err(|fault| module.explain(fault)),
    };
    let (place, target) = (linear(&stated.offset)?, linear(&stated.target)?);
    let base = place.add.map_or(Some((stated.section, 0)), |id| module.address_of(id));
    let (Some((section, base)), None, None) = (base, place.subtract, target.subtract) else {
        return Err("`.reloc` takes a number or a label as its offset, and no difference as its target".into());
    };
    let offset = u64::try_from(base.wrapping_add(place.constant)).map_err(|_| "the offset is negative")?;
    if let Some(id) = target.add {
        module.symbols[id].in_relocation = true;
    }
    Ok((section, Relocation { offset, kind: stated.kind, symbol: target.add.map(|id| id.0), addend: target.constant }))
}

fn patch_for(
    module: &mut Module<'_>,
    fixup: &LateValue,
    relocations: &mut Vec<Relocation>,
    implicit_addends: bool,
) -> Result<Patch, FixupFailure> {
    let target = module.evaluate(&fixup.expr).map_err(|fault| (module.explain(fault), None))?;
    let (size, outcome) = match fixup.kind {
        LateUse::Data(size) => (size, resolve_value(module, fixup, target, size, false)?),
        LateUse::Literal(size) => (size, resolve_literal(module, fixup, target, size)?),
        LateUse::Branch(_) => (2, resolve_branch(module, fixup, target)?),
    };
    let value = match outcome {
        Resolution::Bytes(value) => check_fit(value, size).map(|()| value).map_err(|why| (why, None))?,
        Resolution::Relocation(kind, symbol, addend) => {
            let (symbol, addend) = symbol.map_or((None, addend), |id| relocation_target(module, id, addend));
            relocations.push(Relocation { offset: module.sections.offset_of(fixup.position), kind, symbol, addend });
            let stored = if implicit_addends { addend } else { 0 };
            if matches!(fixup.kind, LateUse::Branch(_)) { stored.wrapping_sub(4) / 4 } else { stored }
        }
    };
    Ok(Patch { position: fixup.position, size, value })
}

/// A local symbol gives way to its section, unless the linker needs to know which one was meant.
fn relocation_target(module: &mut Module<'_>, mut id: SymbolId, mut addend: i64) -> (Option<u32>, i64) {
    if let Some((section, offset)) = module.address_of(id).filter(|_| module.binds_locally(id)) {
        let section = &module.sections.all[section as usize];
        if section.flags & SHF_TLS == 0 && (section.flags & SHF_MERGE == 0 || addend == 0) {
            (id, addend) = (section.symbol, addend.wrapping_add(offset));
        }
    }
    id = module.symbols.renamed.get(&id).copied().unwrap_or(id);
    module.symbols[id].in_relocation = true;
    (Some(id.0), addend)
}

fn undefined(module: &Module<'_>, id: SymbolId, message: String) -> FixupFailure {
    let defined = module.symbols.all.iter().filter(|it| it.definition != Definition::Undefined && !it.anonymous);
    let names = defined.map(|symbol| symbol.name).chain(REGISTER_NAMES.split(' ').map(str::as_bytes));
    (message, module.env.suggestion("", module.symbols[id].name, names))
}

fn resolve_branch(module: &mut Module<'_>, fixup: &LateValue, target: Linear) -> Result<Resolution, FixupFailure> {
    let Some(id) = target.add.or(target.subtract) else { return Ok(Resolution::Bytes(target.constant)) };
    let name = module.symbols.shown(id);
    if target.subtract.is_some() {
        return Err((format!("a branch cannot subtract the address of `{name}`"), None));
    }
    if let Some(specifier) = target.specifier {
        return Ok(Resolution::Relocation(specified_kind(specifier), Some(id), target.constant));
    }
    if module.position_of(id).is_none() {
        return Err(undefined(module, id, format!("undefined label `{name}`")));
    }
    // More than a word of room after a branch holds a long jump, which the branch enters one word in.
    if module.sections.room_after_branch(fixup.position) > 4 {
        return Ok(Resolution::Bytes(1));
    }
    if let Some(distance) = module.reach(fixup.position, target) {
        let words = distance.wrapping_sub(4) / 4;
        if distance % 4 != 0 {
            return Err((format!("the branch target `{name}` is not a whole number of words away"), None));
        }
        if i16::try_from(words).is_err() {
            let why =
                format!("`{name}` is out of range: it is {words} words away, and a branch reaches -32768 to 32767");
            let help = "`gfxasm as --relax-branches='s[N:N+1]'` makes it a long branch through two free SGPRs";
            return Err((why, Some(help.into())));
        }
        if module.binds_locally(id) || module.env.options.product == Product::Raw {
            return Ok(Resolution::Bytes(words));
        }
    }
    Ok(Resolution::Relocation(RelocationKind::REL16, Some(id), target.constant))
}

fn resolve_literal(
    module: &mut Module<'_>,
    fixup: &LateValue,
    target: Linear,
    size: u8,
) -> Result<Resolution, FixupFailure> {
    let pc_relative = is_pc_relative(&fixup.expr);
    let warn =
        |(message, help): FixupFailure| drop(module.env.say(Severity::Warning, fixup.location, message).help(help));
    match target.add.map(|id| (id, &module.symbols[id])) {
        _ if !pc_relative || target.specifier.is_some() || target.subtract.is_some() => {}
        None if !module.env.rules.copies_llvm_faults => return Ok(Resolution::Bytes(target.constant)),
        None => warn((
            "this value is set further down, so LLVM makes it pc-relative, and a wrong number comes out".into(),
            Some("set the symbol before this line, or use `gfxasm as`, which gives it its value".into()),
        )),
        Some((id, symbol)) => {
            let is_unknown =
                symbol.definition == Definition::Undefined && symbol.binding.is_none() && !symbol.temporary;
            if is_unknown && !module.env.is_full() && !SCRATCH_SYMBOLS.contains(&symbol.name) {
                let why = "is not defined, so this literal is left to the linker, pc-relative";
                warn(undefined(module, id, format!("`{}` {why}", Printable(symbol.name))));
            }
        }
    }
    resolve_value(module, fixup, target, size, pc_relative)
}

fn resolve_value(
    module: &mut Module<'_>,
    fixup: &LateValue,
    target: Linear,
    size: u8,
    pc_relative: bool,
) -> Result<Resolution, FixupFailure> {
    let mut addend = target.constant;
    for id in [target.add, target.subtract].into_iter().flatten() {
        let symbol = &module.symbols[id];
        if symbol.definition == Definition::Undefined && (symbol.temporary || target.subtract == Some(id)) {
            return Err(undefined(module, id, format!("`{}` is never defined", Printable(symbol.name))));
        }
    }
    if let Some(id) = target.subtract {
        let subtracted = Linear { add: Some(id), ..Linear::default() };
        let Some(distance) = module.reach(fixup.position, subtracted) else {
            let name = module.symbols.shown(id);
            return Err((format!("no relocation can subtract the address of `{name}` here"), None));
        };
        addend = addend.wrapping_sub(distance);
    } else if target.add.is_none() && !pc_relative {
        return Ok(Resolution::Bytes(addend));
    }
    if let Some(id) = target.add.filter(|&id| module.binds_locally(id)) {
        if let Some(distance) = module.reach(fixup.position, target).filter(|_| pc_relative) {
            return Ok(Resolution::Bytes(distance));
        }
        if let Some(specifier) = target.specifier.filter(|specifier| specifier.is_absolute())
            && let Ok(value) = module.value_of(id).and_then(Linear::absolute)
        {
            return Ok(Resolution::Bytes(match (specifier, value.wrapping_add(addend)) {
                (Specifier::Abs32Lo, value) => value & 0xffff_ffff,
                (Specifier::Abs32Hi, value) => value >> 32 & 0xffff_ffff,
                (_, value) => value,
            }));
        }
    }
    let kind = match (target.specifier, size, pc_relative || target.subtract.is_some()) {
        (_, ..4, _) => {
            let name = target.add.map_or(Printable(b""), |id| module.symbols.shown(id));
            return Err((format!("the address of `{name}` does not fit in {} bits", 8 * size), None));
        }
        _ if target.add.is_some_and(|id| SCRATCH_SYMBOLS.contains(&module.symbols[id].name)) => {
            RelocationKind::ABS32_LO
        }
        (Some(specifier), ..) => specified_kind(specifier),
        (None, 4, true) => RelocationKind::REL32,
        (None, 4, false) => RelocationKind::ABS32,
        (None, _, true) => RelocationKind::REL64,
        (None, _, false) => RelocationKind::ABS64,
    };
    Ok(Resolution::Relocation(kind, target.add, addend))
}
