//! The forms that a family gives to a row.

use gfxasm_isa_schema::{Bit, Field, FormRule, FormatLayout, Kind, NamedField, RuleTest, Shape, Slot, class, flag};

use crate::Result;
use crate::expr::IsaExpr;
use crate::facts::facts;
use crate::layout::FormatFields;
use crate::read::{IsaLine, IsaStatement};
use crate::rows::Scope;
use crate::slots::{SlotBuilder, fields_of, listed};
use crate::store::Store;

/// A form without its name and opcode, which all rows with one signature share.
pub struct FormTemplate {
    /// Chooses this form when it follows the mnemonic.
    pub suffix: String,
    pub suffix_is_printed: bool,
    /// Only read from text: another form decodes these bits.
    pub unlisted: bool,
    pub fields: FormatFields,
    /// What is added to the row's opcode.
    pub opcode_offset: u32,
    pub shape: u16,
    pub facts: u16,
    pub bits: u128,
}

struct FormDraft<'a> {
    builder: SlotBuilder<'a>,
    slots: Vec<Slot>,
    rules: Vec<FormRule>,
    shape: Shape,
    /// The words of its `is` lines.
    stated: Vec<&'a str>,
    identifying: u128,
    /// What LLVM's disassembler ignores in this form, if no operand uses it.
    ignored: u128,
    bits: u128,
}

/// The lines of a family before its first `form` belong to every form.
pub fn templates(
    family: &IsaStatement,
    scope: Scope<'_>,
    partner: &str,
    store: &mut Store,
    table_names: &[String],
) -> Result<Vec<FormTemplate>> {
    let mut sections = family.body.chunk_by(|_, next| next.word(0) != "form").peekable();
    let common = sections.next_if(|lines| lines[0].word(0) != "form").unwrap_or_default();
    let mut templates = Vec::new();
    for lines in sections {
        let head = &lines[0];
        let [_, formats, options @ ..] = &scope.words(head)?[..] else { continue };
        let fields = head.blame(FormatFields::of(formats, scope))?;
        let scope = Scope { fields: Some(&fields), ..scope };
        let mut draft = FormDraft {
            builder: SlotBuilder { scope, fields: &fields, store, table_names },
            slots: Vec::new(),
            rules: Vec::new(),
            shape: Shape::default(),
            stated: Vec::new(),
            identifying: fields.fixed_mask,
            ignored: fields.pieces.iter().filter(|piece| piece.ignored).fold(0, |all, piece| all | piece.field.mask()),
            bits: fields.fixed_bits,
        };
        let (mut suffix, mut opcode_offset) = ("", 0);
        for option in options {
            match option.split_once('=') {
                Some(("op", value)) => opcode_offset = head.blame(draft.number(value.trim_start_matches('+')))?,
                Some(_) => head.blame(draft.assign(option, true))?,
                None if option.starts_with('_') => suffix = option,
                None if ["quiet", "unlisted"].contains(option) => {}
                None => return head.blame(Err(format!("`{option}` is no option of a form"))),
            }
        }
        for line in common.iter().chain(&lines[1..]) {
            let words = scope.words(line)?;
            line.blame(draft.line(&words, partner))?;
        }
        let shape = draft.finish(head)?;
        let facts = head.blame(facts(&draft.stated, scope, draft.builder.store))?;
        let bits = draft.bits;
        templates.push(FormTemplate {
            suffix: suffix.into(),
            suffix_is_printed: !options.contains(&"quiet"),
            unlisted: options.contains(&"unlisted"),
            fields,
            opcode_offset,
            shape,
            facts,
            bits,
        });
    }
    Ok(templates)
}

impl<'a> FormDraft<'a> {
    fn number(&self, text: &str) -> Result<u32> {
        Ok(self.builder.scope.evaluate(text)? as u32)
    }

    /// `field=value`, as identifying bits or as the default of filler.
    fn assign(&mut self, word: &str, identifies: bool) -> Result<()> {
        let (name, value) = word.split_once('=').ok_or(format!("expected `field=value`, not `{word}`"))?;
        let (mask, bits) = self.builder.fields.place(name, self.number(value)?)?;
        self.bits = self.bits & !mask | bits;
        self.identifying |= if identifies { mask } else { 0 };
        Ok(())
    }

    fn line(&mut self, words: &[&'a str], partner: &str) -> Result<()> {
        match *words {
            [] => {}
            [keyword @ ("fix" | "fill"), ref rest @ ..] => {
                rest.iter().try_for_each(|word| self.assign(word, keyword == "fix"))?;
            }
            ["ignore", ref names @ ..] => {
                for name in names {
                    self.ignored |= self.builder.fields.field(name)?.mask();
                }
            }
            ["is", ref words @ ..] => self.stated.extend(words),
            ["bus", limit] => self.shape.bus_limit = self.number(limit)? as u8,
            ["require", name, message, ref test @ ..] => {
                if let Some(test) = self.test(test)? {
                    let store = &mut self.builder.store;
                    self.rules.push(FormRule { name: store.name(name), message: store.name(message), test });
                }
            }
            ["partner"] => {
                self.shape.partner = self.builder.store.name(partner);
                self.slots.push(Slot { kind: Kind::Partner, name: self.shape.partner, ..Slot::default() });
            }
            _ => {
                if let Some(slot) = self.builder.build(words)? {
                    self.add(slot);
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, mut slot: Slot) {
        slot.flags |= if self.shape.partner.is_empty() { 0 } else { flag::OF_PARTNER };
        let default = u32::from(slot.default);
        for field in fields_of(&slot) {
            self.bits &= !field.mask() | self.identifying;
        }
        self.bits |= u128::from(default & slot.field.max()).checked_shl(slot.field.at.into()).unwrap_or(0);
        for (index, bit) in slot.bits.iter().enumerate() {
            self.bits |= if default >> index & 1 != 0 { bit.field().mask() } else { 0 };
        }
        self.slots.push(slot);
    }

    /// None if the rule always holds, as when it speaks of an operand that the row lacks.
    fn test(&mut self, words: &[&str]) -> Result<Option<RuleTest>> {
        let mut operand = |field: &str| {
            let name = self.builder.store.name(field);
            self.slots.iter().position(|slot| slot.kind == Kind::Register && slot.name == name).map(|at| at as u8)
        };
        Ok(match *words {
            ["same_or_apart", a, b] => operand(a).zip(operand(b)).map(|(a, b)| RuleTest::SameOrApart(a, b)),
            ["apart", a, b] => operand(a).zip(operand(b)).map(|(a, b)| RuleTest::Apart(a, b)),
            ["banks", a, b, mask, ref options @ ..] => {
                let pair = operand(a).zip(operand(b));
                let (mask, same_allowed) = (self.number(mask)? as u8, options == ["or_same"]);
                pair.map(|(first, second)| RuleTest::Banks { first, second, mask, same_allowed })
            }
            _ => match self.builder.scope.fold(&IsaExpr::parse(&words.join(" "))?)? {
                IsaExpr::Number(1) => None,
                condition => Some(RuleTest::Holds(self.builder.store.lookup(&condition)?)),
            },
        })
    }

    fn finish(&mut self, head: &IsaLine) -> Result<u16> {
        let fields = self.builder.fields;
        head.blame(self.check_overlaps())?;
        let store = &mut *self.builder.store;
        let shape = &mut self.shape;
        self.slots.sort_by_key(Slot::is_modifier);
        let opcodes =
            fields.pieces.iter().filter(|piece| ["op", "op_high", "xop", "yop"].contains(&piece.name.as_str()));
        shape.identifying = opcodes.fold(self.identifying, |mask, piece| mask | piece.field.mask());
        shape.used = shape.identifying;
        for slot in &self.slots {
            let mask = fields_of(slot).fold(0, |mask, field| mask | field.mask());
            // Whether an address of a list or an operand that can be `off` is in use depends on other bits.
            let optional = slot.has(flag::NEXT) || slot.enable.exists() || slot.count_lookup != 0;
            shape.used |= if optional { mask & !slot.field.mask() } else { mask };
            shape.sign_bits |= [slot.neg, slot.abs, slot.sext].iter().fold(0, |mask, bit| mask | bit.field().mask());
            shape.operand_count += u8::from(!slot.is_modifier());
            if slot.is_modifier() {
                shape.modifier_bits |= mask;
                shape.always_modified |= slot.has(flag::ALWAYS | flag::REQUIRED);
            } else if slot.kind == Kind::Literal {
                shape.literal_words = slot.count;
            } else if slot.accepts & class::LITERAL != 0 && slot.base == 0 && slot.field.width >= 8 {
                let sources = shape.literal_sources.with(slot.field);
                shape.literal_sources = head.blame(sources.ok_or("only two words can call for a literal".into()))?;
                shape.takes_literal64 |= slot.accepts & class::LITERAL64 != 0;
            }
        }
        let in_slots = self.slots.iter().fold(0, |mask, slot| mask | slot.field.mask());
        let in_fields = fields.pieces.iter().fold(0, |mask, piece| mask | piece.field.mask());
        shape.insisted = in_fields & !(self.ignored | shape.used | in_slots);
        shape.word_count = fields.bit_count / 32;
        let slots = self.slots.iter().map(|slot| listed(slot, store)).collect::<Result<Vec<_>>>()?;
        shape.slots = store.lists.run(&slots);
        shape.rules = store.rules.run(&self.rules);
        let encoded = fields.pieces.iter().filter(|piece| piece.field.at < fields.bit_count);
        let named: Vec<_> = encoded.map(|piece| NamedField(store.name(&piece.name), piece.field)).collect();
        let layout = FormatLayout { name: store.name(&fields.name), fields: store.fields.run(&named) };
        shape.layout = store.layouts.one(layout)?;
        store.shapes.one(*shape)
    }

    /// Two slots may share a field whole, and the text must then agree. Any other overlap is a mistake.
    fn check_overlaps(&self) -> Result<()> {
        // A temporal hint's lowest bit may tell which form of an atomic this is.
        let own = self.slots.iter().filter(|slot| slot.kind != Kind::TemporalHint);
        let fields: Vec<Field> = own.map(|slot| slot.field).filter(|field| field.width > 0).collect();
        for (index, field) in fields.iter().enumerate() {
            let crossed = fields[..index].iter().any(|other| other != field && other.mask() & field.mask() != 0);
            if crossed || field.mask() & self.identifying != 0 {
                return Err(format!("the field at bit {} overlaps another", field.at));
            }
        }
        let identifying = |bit: &Bit| bit.field().mask() & self.identifying != 0;
        match self.slots.iter().flat_map(|slot| [slot.neg, slot.abs, slot.sext, slot.half]).find(identifying) {
            Some(bit) => Err(format!("bit {} both identifies the form and modifies an operand", bit.0)),
            None => Ok(()),
        }
    }
}
