//! All the forms of one variant, with the mnemonics that lead to them.

use std::collections::{BTreeMap, HashMap};

use gfxasm_isa_schema::NAME_LIMIT;

use crate::Result;
use crate::decoding::{BitPattern, Outline};
use crate::facts::meaning;
use crate::forms::{FormTemplate, templates};
use crate::read::IsaStatement;
use crate::rows::{ResolvedRow, Scope, SetAndMode, Signature};
use crate::store::{FormRecord, Store};

#[derive(Default)]
pub struct Found {
    pub patterns: Vec<BitPattern>,
    pub outlines: Vec<Outline>,
    /// For each mnemonic, with a suffix or without, the forms to try in order.
    pub spellings: BTreeMap<String, Vec<u16>>,
}

struct Collector<'a> {
    context: &'a SetAndMode<'a>,
    store: &'a mut Store,
    table_names: &'a [String],
    /// Each name, and the other names that are taken for it.
    aliases: HashMap<&'a str, Vec<&'a str>>,
    templates: HashMap<(&'a str, Signature, String), Vec<FormTemplate>>,
    /// Spellings by an alias or an old name, which come after those of an instruction that has the name now.
    secondary: Vec<(String, u16)>,
    found: Found,
}

pub fn collect(context: &SetAndMode<'_>, store: &mut Store, table_names: &[String]) -> Result<Found> {
    let description = context.description;
    let mut aliases: HashMap<_, Vec<_>> = HashMap::new();
    for line in description.blocks("aliases").iter().flat_map(|block| &block.body) {
        if let [name, ref others @ ..] = context.scope().words(line)?[..] {
            aliases.entry(name).or_default().extend(others);
        }
    }
    let (templates, secondary, found) = Default::default();
    let mut collector = Collector { context, store, table_names, aliases, templates, secondary, found };
    let families = description.blocks("family");
    if let Some(row) = description.rows.iter().find(|row| families.iter().all(|one| one.head.word(1) != row.family)) {
        return Err(format!("{}: `{}` is no family", row.place, row.family));
    }
    let mut errors = BTreeMap::new();
    for family in families {
        let paired = family.head.word(2) == "paired";
        let parameters: Vec<&str> = family.head.texts().skip(if paired { 3 } else { 2 }).collect();
        let mut instructions = Vec::new();
        for row in description.rows.iter().filter(|row| row.family == family.head.word(1)) {
            let instruction =
                context.instruction(row, &parameters).map_err(|error| format!("{}: {error}", row.place))?;
            instructions.extend(instruction.map(|instruction| (row, instruction)));
        }
        for (row, first) in &instructions {
            let result = if paired {
                instructions.iter().try_for_each(|(_, second)| collector.add(family, first, Some(second)))
            } else {
                collector.add(family, first, None)
            };
            if let Err(error) = result {
                errors.entry(error).or_insert(&row.place);
            }
        }
    }
    if !errors.is_empty() {
        return Err(errors.iter().map(|(error, place)| format!("{place}: {error}")).collect::<Vec<_>>().join("\n"));
    }
    for (spelling, form) in collector.secondary {
        collector.found.spellings.entry(spelling).or_default().push(form);
    }
    Ok(collector.found)
}

/// The signature of a pair has the first row's operands as `xa` and its flags as `x.flag`, and the second's with `y`.
fn paired(first: &Signature, second: &Signature) -> Signature {
    let mut both = Signature::default();
    for (side, one) in [("x", first), ("y", second)] {
        both.parameters.extend(one.parameters.iter().map(|(name, kind)| (format!("{side}{name}"), kind.clone())));
        both.flags.extend(one.flags.iter().map(|(name, value)| (format!("{side}.{name}"), *value)));
        both.attributes.extend(one.attributes.clone());
    }
    both
}

impl<'a> Collector<'a> {
    fn add(&mut self, family: &'a IsaStatement, first: &ResolvedRow, second: Option<&ResolvedRow>) -> Result<()> {
        let (signature, partner, opcodes) = match second {
            Some(second) => {
                let opcodes = vec![("xop", first.opcode), ("yop", second.opcode)];
                (paired(&first.signature, &second.signature), second.name.clone(), opcodes)
            }
            None => (first.signature.clone(), String::new(), vec![("op", first.opcode)]),
        };
        let key = (family.head.word(1), signature, partner);
        if !self.templates.contains_key(&key) {
            let scope = Scope { context: self.context, signature: &key.1, fields: None };
            let made = templates(family, scope, &key.2, self.store, self.table_names)?;
            for outline in made.iter().map(outline) {
                if !self.found.outlines.contains(&outline) {
                    self.found.outlines.push(outline);
                }
            }
            self.templates.insert(key.clone(), made);
        }
        let aliases = self.aliases.get(first.name.as_str()).into_iter().flatten().copied();
        let other_names: Vec<&str> = aliases.chain(first.old_names.iter().map(String::as_str)).collect();
        let mut meaning = |row: &ResolvedRow| meaning(&row.operation, &row.elements, self.store);
        let meanings = [meaning(first)?, meaning(second.unwrap_or(first))?];
        for template in &self.templates[&key] {
            let (mask, mut bits) = (self.store.shapes.items[usize::from(template.shape)].identifying, template.bits);
            for (field, opcode) in opcodes.iter().filter(|(field, _)| template.fields.field(field).is_ok()) {
                bits |= template.fields.place(field, opcode + template.opcode_offset)?.1;
            }
            let name = format!("{}{}", first.name, if template.suffix_is_printed { &template.suffix } else { "" });
            if name.len() > NAME_LIMIT {
                return Err(format!("a mnemonic has at most {NAME_LIMIT} letters"));
            }
            let FormTemplate { shape, facts, .. } = *template;
            let form = FormRecord { name: self.store.name(&name), shape, facts, meanings, bits };
            let form = self.store.forms.one(form)?;
            if !template.unlisted {
                self.found.patterns.push(BitPattern { form, name, mask, bits: bits & mask });
            }
            let suffixed = (!template.suffix.is_empty()).then(|| format!("{}{}", first.name, template.suffix));
            let own_aliases = suffixed.and_then(|name| self.aliases.get(name.as_str())).into_iter().flatten();
            for suffix in std::iter::once("").chain(Some(template.suffix.as_str()).filter(|one| !one.is_empty())) {
                self.found.spellings.entry(format!("{}{suffix}", first.name)).or_default().push(form);
                self.secondary.extend(other_names.iter().map(|name| (format!("{name}{suffix}"), form)));
                self.secondary.extend(own_aliases.clone().map(|name| (format!("{name}{suffix}"), form)));
            }
        }
        Ok(())
    }
}

fn outline(template: &FormTemplate) -> Outline {
    let fields = &template.fields;
    let sources = fields.pieces.iter().filter(|piece| piece.source).map(|piece| (piece.field.at, piece.field.width));
    Outline {
        mask: fields.fixed_mask,
        bits: fields.fixed_bits,
        word_count: fields.bit_count / 32,
        sources: sources.collect(),
    }
}
