//! What a form is and does: its traits and attributes, its operation and its element types.

use std::collections::BTreeMap;

use gfxasm_isa_schema::Element;

use crate::Result;
use crate::expr::IsaExpr;
use crate::read::{IsaDescription, IsaLine};
use crate::rows::Scope;
use crate::store::Store;

/// `attribute NAME TYPE "MEANING"`.
#[derive(Debug)]
pub struct DeclaredAttribute {
    /// `u32` or `bool` for an expression over fields, and else the name of an enumeration.
    pub kind: String,
    pub doc: String,
}

impl DeclaredAttribute {
    pub fn is_computed(&self) -> bool {
        matches!(self.kind.as_str(), "u32" | "bool")
    }
}

pub fn camel_case(word: &str) -> String {
    word.split('_').map(|part| part[..1].to_uppercase() + &part[1..]).collect()
}

impl IsaDescription {
    /// The place of `value` in an attribute's enumeration. The first is the default.
    pub fn value_number(&self, attribute: &str, value: &str) -> Result<usize> {
        let values = self.attributes.get(attribute).and_then(|declared| self.enumerations.get(&declared.kind));
        let found = values.and_then(|values| values.iter().position(|line| line.word(0) == value));
        found.ok_or_else(|| format!("`{value}` is no value of `{attribute}`"))
    }

    /// The words `op=` and `of=` that a mnemonic gives by itself.
    pub fn read_mnemonic(&self, name: &str) -> [String; 2] {
        let pairs = self.blocks("wording").iter().flat_map(|block| &block.body).flat_map(IsaLine::texts);
        let name = pairs
            .filter_map(|pair| pair.split_once('='))
            .fold(format!("_{name}_"), |name, (old, new)| name.replace(&format!("_{old}_"), &format!("_{new}_")));
        let words = name.split('_').filter(|word| !word.is_empty());
        let (types, others): (Vec<_>, Vec<_>) = words.partition(|word| Element::named(word).is_some());
        [format!("op={}", others.join("_")), format!("of={}", types.join(","))]
    }
}

/// Stores an operation with its types, which are those of the result and of three sources. The last one given repeats.
pub fn meaning(operation: &str, types: &str, store: &mut Store) -> Result<u16> {
    let mut elements = [None; 4];
    for (place, word) in types.split_terminator(',').enumerate() {
        let element = Element::named(word).filter(|_| place < 4).ok_or(format!("`{word}` is no element type here"))?;
        elements[place..].fill(Some(element));
    }
    let meaning = (store.operations.one(operation.into())?, store.elements.one(elements)?);
    store.meanings.one(meaning)
}

/// Stores the Rust source of a form's `Facts`. `stated` has the words of its family's `is` lines, which the row overrides.
pub fn facts(stated: &[&str], scope: Scope<'_>, store: &mut Store) -> Result<u16> {
    let description = scope.context.description;
    let (mut traits, mut values) = (vec![0u64; description.traits.len().div_ceil(64)], BTreeMap::new());
    let mut set = |name: &str, holds: bool| {
        let bit = description.traits.iter().position(|line| line.word(0) == name)?;
        traits[bit / 64] = traits[bit / 64] & !(1 << (bit % 64)) | u64::from(holds) << (bit % 64);
        Some(())
    };
    for word in stated {
        match word.split_once('=') {
            Some((name, value)) => drop(values.insert(name, value)),
            None => set(word, true).ok_or(format!("`{word}` is no trait"))?,
        }
    }
    for (name, &holds) in &scope.signature.flags {
        // A pair has the traits of both its rows.
        set(name.split_once('.').map_or(name, |(_, name)| name), holds);
    }
    values.extend(scope.signature.attributes.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    let mut source = format!("Facts {{ traits: {traits:?}, ");
    for (name, value) in values {
        let attribute = description.attributes.get(name).ok_or(format!("`{name}` is no attribute"))?;
        source += &if attribute.is_computed() {
            format!("{name}: {}, ", store.lookup(&scope.fold(&IsaExpr::parse(value)?)?)?)
        } else {
            description.value_number(name, value)?;
            format!("{name}: {}::{}, ", attribute.kind, camel_case(value))
        };
    }
    store.facts.one(source + "..NO_FACTS }")
}
