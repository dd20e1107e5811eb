//! Why a statement is no instruction. Reasons are cheap to record, and become words only if no form fits.

use std::ops::Range;

use gfxasm_isa::schema::{Kind, Slot, class, flag};
use gfxasm_isa::{
    Form, Instruction, Isa, Mnemonic, Objection, OperandRole, Spelled, Trait, Unit, Violation, without_suffix,
};
use gfxasm_target::{Processor, Wave};

use super::Dialect;
use super::read::OPERAND_LIMIT;
use crate::Error;

#[derive(Debug, Default)]
pub(super) enum Mismatch {
    /// No form was tried.
    #[default]
    NoForm,
    NoPartner,
    Text(&'static str),
    Error(Error),
    Expected(u8),
    TooFew(&'static Slot),
    /// The operand is not of a kind or size that the slot takes.
    Operand(&'static Slot),
    Objection(&'static Slot, Objection),
    Count {
        slot: &'static Slot,
        instruction: Box<Instruction>,
        given: u8,
    },
    Range {
        value: i64,
        low: i64,
        high: i64,
    },
    NoSuchModifier(Form),
    /// A name that is not in this table of the slot's.
    NoSuchName(&'static [gfxasm_isa::schema::Named]),
    Order(Form),
    Missing(&'static Slot),
    Violation(Violation),
}

#[derive(Debug, Default)]
pub(super) struct BestMismatch {
    /// Ranks the mismatches of several forms: by how far into the text each got, and then by how near it came there.
    rank: (usize, u32),
    at: usize,
    why: Mismatch,
    /// Where each operand of the form in hand starts.
    pub starts: [usize; OPERAND_LIMIT],
}

impl BestMismatch {
    pub fn record(&mut self, reached: usize, at: usize, why: Mismatch) {
        let breadth = match &why {
            Mismatch::Operand(slot) | Mismatch::Objection(slot, Objection::Class) => 1 + slot.accepts.count_ones(),
            Mismatch::NoSuchModifier(form) => 1 + u32::from(form.has(Trait::E64)),
            Mismatch::TooFew(_) | Mismatch::Missing(_) => 1,
            // Of two forms that fail on the address, the complaint about a range explains more than that about a list.
            Mismatch::Count { slot, .. } if slot.has(flag::NEXT) => 99,
            _ => 100,
        };
        if (reached, breadth) > self.rank {
            (self.rank, self.at, self.why) = ((reached, breadth), at, why);
        }
    }

    pub fn lacks_partner(&mut self, at: usize) {
        (self.rank, self.at, self.why) = ((0, 0), at, Mismatch::NoPartner);
    }

    /// `may_suggest` is asked before a search through all mnemonics.
    pub fn into_error(
        self,
        isa: Isa,
        mnemonic: Mnemonic,
        span: Range<usize>,
        dialect: Dialect,
        may_suggest: impl FnOnce() -> bool,
    ) -> Error {
        let name = mnemonic.name().text();
        let here = |message: String| Error::new(self.at..self.at, message);
        let waivable = |error: Error, rule: &str| match dialect {
            Dialect::Gfxasm => {
                error.with_help(format!("to encode it all the same, end the line with `;! allow={rule}`"))
            }
            Dialect::Llvm => error,
        };
        match self.why {
            Mismatch::NoForm => absent_mnemonic(isa, mnemonic, span, may_suggest()),
            Mismatch::NoPartner => {
                let partners = unique(isa.forms(mnemonic).map(|form| form.shape().partner.text().into()));
                Error::new(span, format!("`{name}` needs `::` and a second instruction that it can be issued with"))
                    .with_help(format!("those are {}", partners.join(", ")))
            }
            Mismatch::Text(message) => here(message.into()),
            Mismatch::Error(error) => error,
            Mismatch::Expected(byte) => here(format!("expected `{}`", char::from(byte))),
            Mismatch::TooFew(slot) => here(format!("too few operands for `{name}`: expected {}", wanted(slot))),
            Mismatch::Operand(slot) | Mismatch::Objection(slot, Objection::Class) => {
                here(format!("invalid operand for `{name}`: expected {}", wanted(slot)))
            }
            Mismatch::Objection(_, objection @ Objection::Alignment(step)) => {
                let message = format!("on {} these registers must start at a multiple of {step}", isa.processor());
                waivable(here(message), objection.rule())
            }
            Mismatch::Objection(_, Objection::High) => {
                here("a 16-bit operand in this encoding must be one of v0 to v127".into())
                    .with_help("the _e64 encoding takes any VGPR")
            }
            Mismatch::Objection(_, objection) => waivable(here(objection.message().into()), objection.rule()),
            Mismatch::Count { slot, instruction, given } => here(wrong_count(slot, &instruction, given)),
            Mismatch::Range { value, low, high } => here(format!("{value} is out of range: expected {low} to {high}")),
            Mismatch::NoSuchModifier(_) => {
                let error = here(format!("`{name}` takes no such operand or modifier on {}", isa.processor()));
                let known = unique(isa.forms(mnemonic).flat_map(Form::modifiers).map(modifier_name));
                if known.is_empty() {
                    error
                } else {
                    error.with_help(format!("its modifiers are {}", known.join(", ")))
                }
            }
            Mismatch::NoSuchName(table) => {
                let known = unique(table.iter().map(|entry| entry.name.text().into()));
                here(format!("{} has no such name for this operand", isa.processor()))
                    .with_help(format!("the names are {}", known.join(", ")))
            }
            Mismatch::Order(form) => here("this modifier is out of order".into())
                .with_help(format!("the order is {}", unique(form.modifiers().map(modifier_name)).join(" "))),
            Mismatch::Missing(slot) => here(format!("this form of `{name}` needs {}", modifier_name(slot))),
            Mismatch::Violation(broken) => waivable(here(broken.message.into()), broken.rule),
        }
    }
}

fn unique(items: impl Iterator<Item = String>) -> Vec<String> {
    let mut found = Vec::new();
    for item in items {
        if !found.contains(&item) {
            found.push(item);
        }
    }
    found
}

/// How a message names a modifier.
pub fn modifier_name(slot: &Slot) -> String {
    match slot.kind {
        Kind::OutputScale => "mul: or div:".into(),
        Kind::DppControl => "a DPP control such as quad_perm:".into(),
        Kind::Flag => slot.name.text().into(),
        _ => format!("{}:", slot.name.text()),
    }
}

fn registers(count: u8) -> String {
    match count {
        0 => "`off`".into(),
        1 => "1 register".into(),
        _ => format!("{count} registers"),
    }
}

fn wrong_count(slot: &Slot, instruction: &Instruction, given: u8) -> String {
    let (what, cause) = match (instruction.unit(), slot.role) {
        (Unit::Image, OperandRole::Address) => ("the image address", "dim and a16"),
        (Unit::Image, _) => ("the image data", "dmask, d16 and tfe"),
        (Unit::Buffer, OperandRole::Address) => ("the address", "idxen, offen and addr64"),
        (Unit::Buffer, _) => ("the data", "the opcode and tfe"),
        _ => ("this matrix", "the formats"),
    };
    if slot.has(flag::NEXT) {
        let listed = instruction.form().operands().filter(|slot| slot.has(flag::FIRST | flag::NEXT));
        let sizes: Vec<String> = listed
            .map(|slot| instruction.count_of(slot))
            .filter(|&count| count > 0)
            .map(|count| count.to_string())
            .collect();
        return format!(
            "{what} does not match {cause}: expected a list of {} with sizes {}",
            sizes.len(),
            sizes.join(", ")
        );
    }
    format!(
        "{what} does not match {cause}: expected {}, not {}",
        registers(instruction.count_of(slot)),
        registers(given)
    )
}

/// What a slot takes, in words.
pub fn wanted(slot: &Slot) -> String {
    match slot.kind {
        Kind::Register if slot.field.width == 0 => return if slot.count == 1 { "`vcc_lo`" } else { "`vcc`" }.into(),
        Kind::Register => {}
        Kind::Word => return format!("`{}`", slot.name.text()),
        Kind::Branch => return "a label".into(),
        Kind::Literal | Kind::Number => return "a constant".into(),
        _ => return format!("the {}", slot.name.text()),
    }
    let several = |one: &str, many: &str| match slot.count {
        0 => many.to_string(),
        1 => one.to_string(),
        count => format!("{count} {many}"),
    };
    let half = if slot.half.exists() { "half a VGPR (v1.l or v1.h)" } else { "a VGPR" };
    let kinds = [
        (class::VECTOR, several(half, "VGPRs")),
        (class::ACCUMULATOR, several("an accumulator register", "accumulator registers")),
        (class::SCALAR, several("an SGPR", "SGPRs")),
        (if slot.accepts & class::SCALAR == 0 { class::M0 } else { 0 }, "`m0`".into()),
        (if slot.accepts == class::NULL { class::NULL } else { 0 }, "`null`".into()),
        (class::LITERAL, "a constant".into()),
        (if slot.accepts & class::LITERAL == 0 { class::INLINE_INTEGER } else { 0 }, "an inline constant".into()),
    ];
    let kinds: Vec<String> =
        kinds.into_iter().filter(|(kind, _)| slot.accepts & kind != 0).map(|(_, text)| text).collect();
    match &kinds[..] {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => kinds.concat(),
    }
}

fn has(isa: Isa, mnemonic: Mnemonic) -> bool {
    isa.forms(mnemonic).len() > 0
}

/// A mnemonic that some other processor, or this one in another mode, has.
fn absent_mnemonic(isa: Isa, mnemonic: Mnemonic, span: Range<usize>, suggests: bool) -> Error {
    let (name, processor) = (mnemonic.name().text(), isa.processor());
    let anyhow = |isa: Isa| {
        [Wave::Wave32, Wave::Wave64].iter().any(|&wave| has(isa.with_halves(true).with_wave(wave), mnemonic))
    };
    if anyhow(isa) {
        return Error::new(span, format!("{processor} does not have `{name}` in this mode"));
    }
    let error = Error::new(span, format!("{processor} does not have `{name}`"));
    let bare = without_suffix(name);
    if Mnemonic::find(bare.as_bytes()).is_some_and(|bare| has(isa, bare)) {
        return error.with_help(format!("it has `{bare}` in other encodings"));
    }
    let own_names = if suggests { isa.counterparts(mnemonic) } else { Vec::new() };
    if !own_names.is_empty() {
        return error.with_help(format!("on {processor} that is `{}`", own_names.join("` or `")));
    }
    let owners: Vec<_> = Processor::all().filter(|&other| anyhow(Isa::new(other))).map(Processor::name).collect();
    error.with_help(format!("it exists on {}", owners.join(", ")))
}

/// Suggests the nearest mnemonic of `isa`, if that is given.
#[cold]
pub(super) fn unknown_mnemonic(isa: Option<Isa>, mnemonic: &[u8], span: Range<usize>) -> Error {
    let error = Error::new(span, format!("unknown instruction `{}`", mnemonic.escape_ascii()));
    let Some(isa) = isa else { return error };
    if Mnemonic::all().flat_map(|known| isa.forms(known)).any(|form| form.shape().partner.is(mnemonic)) {
        return error.with_help("it can only come after `::`");
    }
    let lower = String::from_utf8_lossy(mnemonic).to_ascii_lowercase();
    let scored = Mnemonic::all().filter(|&known| known.name().len().abs_diff(lower.len()) <= 2 && has(isa, known));
    let scored = scored.map(|known| (strsim::levenshtein(&lower, known.name().text()), known.name().text()));
    match scored.min().filter(|&(edits, _)| edits <= 2) {
        Some((_, nearest)) => error.with_help(format!("did you mean `{nearest}`?")),
        None => error,
    }
}
