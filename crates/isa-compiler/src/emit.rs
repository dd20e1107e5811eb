//! The tables as Rust source, and the large ones as bytes, which the Rust compiler takes far more quickly.

use std::fmt::Debug;

use gfxasm_isa_schema::{NAME_LIMIT, Run};

use crate::read::Description;
use crate::tables::Tables;

/// The files to write, by name. `tables.rs` includes the binary ones from `OUT_DIR`.
pub struct Output {
    pub files: Vec<(&'static str, Vec<u8>)>,
}

fn table<T: Debug>(name: &str, kind: &str, items: &[T]) -> String {
    let rows: String = items.iter().map(|item| format!("{item:?},\n")).collect();
    format!("pub static {name}: [{kind}; {}] = [\n{rows}];\n", items.len())
}

/// Names the enumerations that `Debug` leaves out.
fn qualified(source: String, fields: &[(&str, &str)]) -> String {
    fields
        .iter()
        .fold(source, |source, (field, kind)| source.replace(&format!(" {field}: "), &format!(" {field}: {kind}::")))
}

fn enumeration<'a>(name: &str, doc: &str, items: impl Iterator<Item = (&'a String, &'a str)>) -> String {
    let camel = |word: &str| word.split('_').map(|part| part[..1].to_uppercase() + &part[1..]).collect::<String>();
    let items: String = items.map(|(item, doc)| format!("    #[doc = {doc:?}]\n    {},\n", camel(item))).collect();
    format!("/// {doc}\n#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]\npub enum {name} {{\n{items}}}\n")
}

pub fn emit(description: &Description, tables: &Tables) -> Output {
    let store = &tables.store;
    let mut pool = store.pool.items.clone();
    pool.resize(pool.len() + NAME_LIMIT, 0);
    let forms = store.forms.items.iter().flat_map(|form| {
        let indexes = u32::from(form.shape) | u32::from(form.traits) << 16;
        [form.name.0.to_le_bytes(), indexes.to_le_bytes()].into_iter().flatten().chain(form.bits.to_le_bytes())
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
    let Run(first_mnemonic, mnemonics_end) = tables.mnemonics;
    let mut special_names: Vec<_> = store.specials.items.iter().map(|special| special.name).collect();
    special_names.sort_by_key(|name| name.0);
    special_names.dedup();
    let initials = tables.variants.iter().fold(0, |all, variant| all | variant.special_initials);
    let source = [
        files.iter().map(include).collect(),
        table("VARIANTS", "Variant", &tables.variants),
        table("SHAPES", "Shape", &store.shapes.items),
        qualified(table("SLOTS", "Slot", &store.slots.items), &[("kind", "Kind"), ("constant", "Constant")]),
        qualified(table("RULES", "Rule", &store.rules.items), &[("test", "Test")]),
        table("LOOKUPS", "Lookup", &store.lookups.items),
        table("LAYOUTS", "Layout", &store.layouts.items),
        table("FIELDS", "NamedField", &store.fields.items),
        table("NAMED", "Named", &store.named.items),
        table("SPECIALS", "Special", &store.specials.items),
        table("SPECIAL_NAMES", "Name", &special_names),
        format!("pub const ALL_SPECIAL_INITIALS: u32 = {initials};\n"),
        table("TRAITS", "u128", &store.traits.items),
        table("GUARDS", "(u64, u64)", &store.guards.items),
        format!("pub const MNEMONICS: std::ops::Range<u32> = {first_mnemonic}..{mnemonics_end};\n"),
        format!("pub const MNEMONIC_HASHES: u32 = {};\n", tables.mnemonic_slots),
        enumeration(
            "Trait",
            "Something that the description says of an instruction.",
            description.traits.iter().map(|(name, doc)| (name, doc.as_str())),
        ),
        enumeration("Table", "A table of names.", tables.table_names.iter().map(|name| (name, name.as_str()))),
    ];
    files.push(("tables.rs", source.concat().into_bytes()));
    Output { files }
}
