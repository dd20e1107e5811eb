//! Values that were not known where they stand: each becomes bytes or a relocation.

use std::collections::VecDeque;

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Printable, Relocation, RelocationKind};
use gfxasm_syntax::expr::{Binary, Expr, Specifier, SymbolId, Term, Value};
use gfxasm_target::Os;

use crate::Severity;
use crate::assembler::Assembler;
use crate::budget::records_of;
use crate::evaluate::Linear;
use crate::sections::Position;
use crate::sources::Location;
use crate::symbols::Definition;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixupKind {
    Data {
        size: u8,
    },
    Literal {
        size: u8,
    },
    /// The low half of a word. Where `has_gap`, the word has a gap of its own after it.
    Branch {
        has_gap: bool,
        flow: gfxasm_isa::Flow,
    },
}

#[derive(Clone, Debug)]
pub struct Fixup {
    pub position: Position,
    pub kind: FixupKind,
    pub expr: Expr,
    pub location: Option<Location>,
}

/// A `.reloc`.
#[derive(Debug)]
pub struct StatedRelocation {
    pub section: u32,
    pub offset: Value,
    pub kind: RelocationKind,
    pub target: Value,
    pub location: Location,
}

/// For each section. A relocation's symbol is a [`SymbolId`] until the file's symbols are numbered.
pub type Relocations = Vec<Vec<Relocation>>;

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

/// Whether `size` bytes hold the value, with or without a sign.
#[inline]
pub fn fits(value: i64, size: u8) -> bool {
    size >= 8 || (-1 << (8 * size - 1)..1 << (8 * size)).contains(&value)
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

/// What a fixup comes to.
enum Outcome {
    Bytes(i64),
    Relocation(RelocationKind, Option<SymbolId>, i64),
}

/// A message, and what would be right.
struct Failure(String, Option<String>);

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure(message, None)
    }
}

impl Assembler<'_> {
    pub fn add_fixup(&mut self, position: Position, kind: FixupKind, expr: Expr, location: Option<Location>) {
        expr.symbols().for_each(|id| self.symbols.register(id));
        self.budget.records += records_of(&expr);
        self.sections.piece().fixups.push(Fixup { position, kind, expr, location });
    }

    /// Outside HSA, relocations are `SHT_REL`.
    pub fn has_implicit_addends(&self) -> bool {
        self.settings.os() != Os::Hsa && !crate::exact::states_kind(self)
    }

    pub fn resolve_fixups(&mut self) -> Relocations {
        let mut relocations = vec![Vec::new(); self.sections.all.len()];
        // As in LLVM, a `.reloc` at a number comes first, and one at a label among the others.
        let mut at_labels = vec![VecDeque::new(); self.sections.all.len()];
        for stated in std::mem::take(&mut self.sections.stated_relocations) {
            match (self.resolve_stated(&stated), &stated.offset) {
                (Ok((section, relocation)), Value::Constant(_)) => relocations[section as usize].push(relocation),
                (Ok((section, relocation)), Value::Late(_)) => at_labels[section as usize].push_back(relocation),
                (Err(why), _) => self.error(stated.location, why),
            }
        }
        for (section, (relocations, mut at_labels)) in relocations.iter_mut().zip(at_labels).enumerate() {
            for piece in self.sections.all[section].pieces().collect::<Vec<u32>>() {
                let fixups = std::mem::take(&mut self.sections.pieces[piece as usize].fixups);
                for fixup in &fixups {
                    if self.messages.has_enough {
                        break;
                    }
                    let is_earlier = |stated: &mut Relocation| stated.offset < self.sections.offset_of(fixup.position);
                    relocations.extend(std::iter::from_fn(|| at_labels.pop_front_if(is_earlier)));
                    if let Err(Failure(message, help)) = self.apply(fixup, relocations)
                        && let Some(diagnostic) = self.diagnose(Severity::Error, fixup.location, message)
                    {
                        diagnostic.help = help;
                    }
                }
                self.sections.pieces[piece as usize].fixups = fixups;
            }
            relocations.extend(at_labels);
        }
        relocations
    }

    fn resolve_stated(&mut self, stated: &StatedRelocation) -> Result<(u32, Relocation), String> {
        let mut linear = |value: &Value| match value {
            Value::Constant(constant) => Ok(Linear { constant: *constant, ..Linear::default() }),
            Value::Late(expr) => self.evaluate(expr).map_err(|fault| self.explain(fault)),
        };
        let (place, target) = (linear(&stated.offset)?, linear(&stated.target)?);
        let base = place.add.map_or(Some((stated.section, 0)), |id| self.address_of(id));
        let (Some((section, base)), None, None) = (base, place.subtract, target.subtract) else {
            return Err("`.reloc` takes a number or a label as its offset, and no difference as its target".into());
        };
        let offset = u64::try_from(base.wrapping_add(place.constant)).map_err(|_| "the offset is negative")?;
        if let Some(id) = target.add {
            self.symbols[id].in_relocation = true;
        }
        Ok((
            section,
            Relocation { offset, kind: stated.kind, symbol: target.add.map(|id| id.0), addend: target.constant },
        ))
    }

    fn apply(&mut self, fixup: &Fixup, relocations: &mut Vec<Relocation>) -> Result<(), Failure> {
        let target = self.evaluate(&fixup.expr).map_err(|fault| self.explain(fault))?;
        let (size, outcome) = match fixup.kind {
            FixupKind::Data { size } => (size, self.resolve_value(fixup, target, size, false)?),
            FixupKind::Literal { size } => (size, self.resolve_literal(fixup, target, size)?),
            FixupKind::Branch { .. } => (2, self.resolve_branch(fixup, target)?),
        };
        let value = match outcome {
            Outcome::Bytes(value) if fits(value, size) => value,
            Outcome::Bytes(value) => return Err(format!("the value {value} does not fit in {} bits", 8 * size).into()),
            Outcome::Relocation(kind, symbol, addend) => {
                let (symbol, addend) = symbol.map_or((None, addend), |id| self.relocation_target(id, addend));
                relocations.push(Relocation { offset: self.sections.offset_of(fixup.position), kind, symbol, addend });
                let stored = if self.has_implicit_addends() { addend } else { 0 };
                if matches!(fixup.kind, FixupKind::Branch { .. }) { stored.wrapping_sub(4) / 4 } else { stored }
            }
        };
        let size = usize::from(size);
        self.sections.bytes_mut(fixup.position, size).copy_from_slice(&value.to_le_bytes()[..size]);
        Ok(())
    }

    /// A local symbol gives way to its section, unless the linker needs to know which one was meant.
    fn relocation_target(&mut self, mut id: SymbolId, mut addend: i64) -> (Option<u32>, i64) {
        if let Some((section, offset)) = self.address_of(id).filter(|_| self.binds_locally(id)) {
            let section = &self.sections.all[section as usize];
            if section.flags & SHF_TLS == 0 && (section.flags & SHF_MERGE == 0 || addend == 0) {
                (id, addend) = (section.symbol, addend.wrapping_add(offset));
            }
        }
        id = self.hints.renamed.get(&id).copied().unwrap_or(id);
        self.symbols[id].in_relocation = true;
        (Some(id.0), addend)
    }

    pub fn binds_locally(&self, id: SymbolId) -> bool {
        self.symbols[id].binding.is_none_or(|binding| binding == STB_LOCAL) && self.symbols[id].kind != STT_GNU_IFUNC
    }

    /// How far `target` lies after `position`, if it is in the same section.
    pub fn reach(&self, position: Position, target: Linear) -> Option<i64> {
        let Linear { add: Some(id), subtract: None, constant, specifier: None } = target else { return None };
        let (label, offset) = self.position_of(id)?;
        Some(self.sections.distance(position, label)?.wrapping_add(offset).wrapping_add(constant))
    }

    fn undefined(&self, id: SymbolId, message: String) -> Failure {
        let defined = self.symbols.all.iter().filter(|it| it.definition != Definition::Undefined && !it.anonymous);
        let names = defined.map(|symbol| symbol.name).chain(REGISTER_NAMES.split(' ').map(str::as_bytes));
        Failure(message, self.messages.suggestion(self.symbols[id].name, names))
    }

    fn resolve_branch(&mut self, fixup: &Fixup, target: Linear) -> Result<Outcome, Failure> {
        let Some(id) = target.add.or(target.subtract) else { return Ok(Outcome::Bytes(target.constant)) };
        let name = self.symbols.shown(id);
        if target.subtract.is_some() {
            return Err(format!("a branch cannot subtract the address of `{name}`").into());
        }
        if let Some(specifier) = target.specifier {
            return Ok(Outcome::Relocation(specified_kind(specifier), Some(id), target.constant));
        }
        if self.position_of(id).is_none() {
            return Err(self.undefined(id, format!("undefined label `{name}`")));
        }
        if let Some(words) = self.long_branch_entry(fixup) {
            return Ok(Outcome::Bytes(words));
        }
        if let Some(distance) = self.reach(fixup.position, target) {
            let words = distance.wrapping_sub(4) / 4;
            if distance % 4 != 0 {
                return Err(format!("the branch target `{name}` is not a whole number of words away").into());
            }
            if i16::try_from(words).is_err() {
                return Err(Failure(
                    format!("`{name}` is out of range: it is {words} words away, and a branch reaches -32768 to 32767"),
                    Some(
                        "`gfxasm as --relax-branches='s[N:N+1]'` makes it a long branch through two free SGPRs".into(),
                    ),
                ));
            }
            if self.binds_locally(id) || self.options.product == crate::Product::Raw {
                return Ok(Outcome::Bytes(words));
            }
        }
        Ok(Outcome::Relocation(RelocationKind::REL16, Some(id), target.constant))
    }

    fn resolve_literal(&mut self, fixup: &Fixup, target: Linear, size: u8) -> Result<Outcome, Failure> {
        let pc_relative = is_pc_relative(&fixup.expr);
        let warning = match target.add.map(|id| (id, &self.symbols[id])) {
            _ if !pc_relative || target.specifier.is_some() || target.subtract.is_some() => None,
            None if !self.is_llvm() => return Ok(Outcome::Bytes(target.constant)),
            None => Some(Failure(
                "this value is set further down, so LLVM makes it pc-relative, and a wrong number comes out".into(),
                Some("set the symbol before this line, or use `gfxasm as`, which gives it its value".into()),
            )),
            Some((id, symbol)) => (symbol.definition == Definition::Undefined
                && symbol.binding.is_none()
                && !symbol.temporary
                && !self.messages.is_full()
                && !SCRATCH_SYMBOLS.contains(&symbol.name))
            .then(|| {
                let name = Printable(symbol.name);
                self.undefined(
                    id,
                    format!("`{name}` is not defined, so this literal is left to the linker, pc-relative"),
                )
            }),
        };
        if let Some(Failure(message, help)) = warning
            && let Some(diagnostic) = self.diagnose(Severity::Warning, fixup.location, message)
        {
            diagnostic.help = help;
        }
        self.resolve_value(fixup, target, size, pc_relative)
    }

    fn resolve_value(
        &mut self,
        fixup: &Fixup,
        target: Linear,
        size: u8,
        pc_relative: bool,
    ) -> Result<Outcome, Failure> {
        let mut addend = target.constant;
        for id in [target.add, target.subtract].into_iter().flatten() {
            let symbol = &self.symbols[id];
            if symbol.definition == Definition::Undefined && (symbol.temporary || target.subtract == Some(id)) {
                return Err(self.undefined(id, format!("`{}` is never defined", Printable(symbol.name))));
            }
        }
        if let Some(id) = target.subtract {
            let subtracted = Linear { add: Some(id), ..Linear::default() };
            let Some(distance) = self.reach(fixup.position, subtracted) else {
                let name = self.symbols.shown(id);
                return Err(format!("no relocation can subtract the address of `{name}` here").into());
            };
            addend = addend.wrapping_sub(distance);
        } else if target.add.is_none() && !pc_relative {
            return Ok(Outcome::Bytes(addend));
        }
        if let Some(id) = target.add.filter(|&id| self.binds_locally(id)) {
            if let Some(distance) = self.reach(fixup.position, target).filter(|_| pc_relative) {
                return Ok(Outcome::Bytes(distance));
            }
            if let Some(specifier) = target.specifier.filter(|specifier| specifier.is_absolute())
                && let Ok(value) = self.value_of(id).and_then(Linear::absolute)
            {
                return Ok(Outcome::Bytes(match (specifier, value.wrapping_add(addend)) {
                    (Specifier::Abs32Lo, value) => value & 0xffff_ffff,
                    (Specifier::Abs32Hi, value) => value >> 32 & 0xffff_ffff,
                    (_, value) => value,
                }));
            }
        }
        let kind = match (target.specifier, size, pc_relative || target.subtract.is_some()) {
            (_, ..4, _) => {
                let name = target.add.map_or(Printable(b""), |id| self.symbols.shown(id));
                return Err(format!("the address of `{name}` does not fit in {} bits", 8 * size).into());
            }
            _ if target.add.is_some_and(|id| SCRATCH_SYMBOLS.contains(&self.symbols[id].name)) => {
                RelocationKind::ABS32_LO
            }
            (Some(specifier), ..) => specified_kind(specifier),
            (None, 4, true) => RelocationKind::REL32,
            (None, 4, false) => RelocationKind::ABS32,
            (None, _, true) => RelocationKind::REL64,
            (None, _, false) => RelocationKind::ABS64,
        };
        Ok(Outcome::Relocation(kind, target.add, addend))
    }
}
