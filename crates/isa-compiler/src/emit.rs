//! The tables as Rust source, and the large ones as bytes, which the Rust compiler takes far more quickly.

use std::fmt::Debug;

use gfxasm_isa_schema::{NAME_LIMIT, TableRun};

use crate::Result;
use crate::facts::camel_case;
use crate::formulas::formulas;
use crate::read::{IsaDescription, IsaLine};
use crate::summaries::{Summaries, summaries};
use crate::tables::Tables;

/// The files to write, by name. `tables.rs` includes the binary ones from `OUT_DIR`.
pub type Generated = Vec<(&'static str, Vec<u8>)>;

/// The source of a static, by way of `Debug`. That leaves out the names of enumerations, which are put back.
fn table<T: Debug>(name: &str, kind: &str, items: &[T]) -> String {
    let rows: String = items.iter().map(|item| format!("{item:?},\n")).collect();
    let enumerations = [
        ("kind", "Kind"),
        ("constant", "Constant"),
        ("role", "OperandRole"),
        ("test", "RuleTest"),
        ("format", "NumberFormat"),
    ];
    let rows = enumerations
        .iter()
        .fold(rows, |rows, (field, kind)| rows.replace(&format!(" {field}: "), &format!(" {field}: {kind}::")));
    format!("pub static {name}: [{kind}; {}] = [\n{rows}];\n", items.len())
}

/// A meaning as Markdown, in which a formula's `<` and `*` would be markup.
fn as_doc(meaning: &str) -> String {
    if meaning.contains(['<', '*']) { format!("`` {meaning} ``") } else { meaning.into() }
}

/// An enumeration of items that have a name and a meaning. `ALL` lists them, and `name` gives the description's word.
/// The texts are joined, since a list of strings would need relocating at start-up.
fn enumeration<'a>(name: &str, items: impl Iterator<Item = (&'a str, &'a str)> + Clone) -> String {
    let variants: String =
        items.clone().map(|(item, doc)| format!("#[doc = {:?}] {},\n", as_doc(doc), camel_case(item))).collect();
    let all: String = items.clone().map(|(item, _)| format!("Self::{}, ", camel_case(item))).collect();
    let (mut meanings, mut starts) = (String::new(), vec![0]);
    for (_, meaning) in items.clone() {
        meanings += meaning;
        starts.push(meanings.len());
    }
    let names: Vec<_> = items.map(|(item, _)| item).collect();
    format!(
        "#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)] pub enum {name} {{\n{variants}}}
        impl {name} {{
            pub const ALL: &[Self; {}] = &[{all}];
            pub fn name(self) -> &'static str {{ {:?}.split(' ').nth(self as usize).unwrap_or_default() }}
            pub fn meaning(self) -> &'static str {{
                const STARTS: &[u32] = &{starts:?};
                &{meanings:?}[STARTS[self as usize] as usize..STARTS[self as usize + 1] as usize]
            }}
        }}\n",
        names.len(),
        names.join(" "),
    )
}

fn documented(lines: &[IsaLine]) -> impl Iterator<Item = (&str, &str)> + Clone {
    lines.iter().map(|line| (line.word(0), line.word(1)))
}

/// The method `label`, for an enumeration whose values have a second text.
fn labels(name: &str, lines: &[IsaLine]) -> String {
    if lines.iter().all(|line| line.word(2).is_empty()) {
        return String::new();
    }
    let arms: String =
        lines.iter().map(|it| format!("Self::{} => {:?},\n", camel_case(it.word(0)), it.word(2))).collect();
    format!("impl {name} {{ pub const fn label(self) -> &'static str {{ match self {{ {arms} }} }} }}\n")
}

/// The type `Facts`, its table, and a method for each attribute.
fn facts(description: &IsaDescription, rows: &[String]) -> String {
    let [mut fields, mut defaults, mut of_form, mut of_instruction] = [const { String::new() }; 4];
    for (name, attribute) in &description.attributes {
        let kind = &attribute.kind;
        let head = format!("#[doc = {:?}] #[inline(always)] pub fn {name}(&self) -> {kind}", attribute.doc);
        if attribute.is_computed() {
            let test = if kind == "bool" { "!= 0" } else { "" };
            fields += &format!("{name}: u16, ");
            defaults += &format!("{name}: 0, ");
            of_instruction += &format!("{head} {{ self.computed(self.form.facts().{name}) {test} }}\n");
        } else {
            fields += &format!("{name}: {kind}, ");
            defaults += &format!("{name}: {kind}::ALL[0], ");
            of_form += &format!("{head} {{ self.facts().{name} }}\n");
            of_instruction += &format!("{head} {{ self.form.{name}() }}\n");
        }
    }
    let (words, count, rows) = (description.traits.len().div_ceil(64), rows.len(), rows.join(",\n"));
    format!(
        "pub struct Facts {{ pub traits: [u64; {words}], {fields} }}
        const NO_FACTS: Facts = Facts {{ traits: [0; {words}], {defaults} }};
        pub static FACTS: [Facts; {count}] = [{rows}];
        impl crate::Form {{ {of_form} }}
        impl crate::Instruction {{ {of_instruction} }}\n"
    )
}

/// The items that the description declares, which the crate makes public.
fn declarations(description: &IsaDescription, tables: &Tables) -> Result<String> {
    let enumerations = description
        .enumerations
        .iter()
        .map(|(name, lines)| enumeration(name, documented(lines)) + &labels(name, lines));
    let constants = description.blocks("const").iter().map(|block| &block.head);
    let constants =
        constants.map(|line| format!("pub const {}: u16 = {};\n", line.word(1).to_uppercase(), line.word(3)));
    let operations = &tables.store.operations.items;
    let Summaries { texts, unused } = summaries(description, operations)?;
    Ok(format!(
        "pub mod declared {{ {}{}{}{} #[doc(hidden)] pub const UNUSED_SUMMARIES: &str = {:?}; }}
        pub mod codes {{ {} }}\n",
        enumerations.collect::<String>(),
        enumeration("Trait", documented(&description.traits)),
        enumeration("Operation", operations.iter().zip(&texts).map(|(name, text)| (&**name, &**text))),
        enumeration("Table", tables.table_names.iter().map(|name| (&**name, &**name))),
        unused.join(" "),
        constants.collect::<String>(),
    ))
}

pub fn emit(description: &IsaDescription, tables: &Tables) -> Result<Generated> {
    let store = &tables.store;
    let mut pool = store.pool.items.clone();
    pool.resize(pool.len() + NAME_LIMIT, 0);
    let forms = store.forms.items.iter().flat_map(|form| {
        let indexes = [form.shape, form.facts, form.meanings[0], form.meanings[1]].map(u16::to_le_bytes);
        [&form.name.0.to_le_bytes(), indexes.as_flattened(), &form.bits.to_le_bytes()].concat()
    });
    let mut files = vec![
        ("POOL", pool),
        ("WORDS", store.words.items.iter().flat_map(|word| word.to_le_bytes()).collect()),
        ("HALFWORDS", store.halfwords.items.iter().flat_map(|word| word.to_le_bytes()).collect()),
        ("PAIRS", store.pairs.items.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect()),
        ("FORMS", forms.collect()),
        ("LISTS", store.lists.items.iter().flat_map(|item| item.to_bytes()).collect()),
    ];
    let include = |(name, bytes): &(&str, Vec<u8>)| {
        format!(
            "pub static {name}: [u8; {}] = *include_bytes!(concat!(env!(\"OUT_DIR\"), \"/{name}\"));\n",
            bytes.len()
        )
    };
    let TableRun(first_mnemonic, mnemonics_end) = tables.mnemonics;
    let mut special_names: Vec<_> = store.specials.items.iter().map(|special| special.name).collect();
    special_names.sort_by_key(|name| name.0);
    special_names.dedup();
    let initials = tables.variants.iter().fold(0, |all, variant| all | variant.special_initials);
    let source = [
        files.iter().map(include).collect(),
        table("VARIANTS", "Variant", &tables.variants),
        table("SHAPES", "Shape", &store.shapes.items),
        table("SLOTS", "Slot", &store.slots.items),
        table("RULES", "FormRule", &store.rules.items),
        table("LOOKUPS", "Lookup", &store.lookups.items),
        table("LAYOUTS", "FormatLayout", &store.layouts.items),
        table("FIELDS", "NamedField", &store.fields.items),
        table("NAMED", "Named", &store.named.items),
        table("SPECIALS", "Special", &store.specials.items),
        table("SPECIAL_NAMES", "Name", &special_names),
        format!("pub const ALL_SPECIAL_INITIALS: u32 = {initials};\n"),
        facts(description, &store.facts.items),
        table("MEANINGS", "(u16, u16)", &store.meanings.items),
        table("ELEMENTS", "[Option<Element>; 4]", &store.elements.items),
        table("GUARDS", "(u64, u64)", &store.guards.items),
        format!("pub const MNEMONICS: std::ops::Range<u32> = {first_mnemonic}..{mnemonics_end};\n"),
        format!("pub const MNEMONIC_HASHES: u32 = {};\n", tables.mnemonic_slots),
        declarations(description, tables)?,
        formulas(description, tables)?,
    ];
    files.push(("tables.rs", source.concat().into_bytes()));
    Ok(files)
}
