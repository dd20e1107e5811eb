//! Gives each section and symbol a label that is unique and that a source can spell.

use std::cell::LazyCell;

use foldhash::{HashMap, HashMapExt, HashSet};
use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Bytes, Place};

use super::Spelling;
use crate::layout::{Label, LabelledObject};
use crate::linker::SectionRole;

/// The most bytes of a name that its stand-in repeats.
const STEM_LIMIT: usize = 200;

/// A label for a `name` that a source cannot spell. It resembles the name, and `number` makes it unique.
fn stand_in(name: &[u8], fallback: &str, number: usize, taken: &HashSet<&[u8]>) -> Label {
    let plain = |&byte: &u8| if byte.is_ascii_alphanumeric() { byte } else { b'_' };
    let start = name.iter().position(u8::is_ascii_alphabetic).unwrap_or(name.len());
    let mut label: Label = name[start..].iter().take(STEM_LIMIT).map(plain).collect();
    if label.is_empty() {
        label.extend_from_slice(fallback.as_bytes());
    }
    label.extend_from_slice(format!(".{}{number}", &fallback[..3]).as_bytes());
    while taken.contains(&*label) || taken.contains(&*[&label, &b".kd"[..]].concat()) {
        label.push(b'_');
    }
    label
}

pub(super) fn assign(model: &mut LabelledObject, spelling: Spelling) {
    let LabelledObject { object, labels, .. } = model;
    let section_names = object.sections.iter().map(|section| &*section.name);
    let names = LazyCell::new(|| section_names.chain(object.symbols.iter().map(|symbol| &*symbol.name)).collect());
    let mut used: HashSet<&[u8]> = SectionRole::names().chain([&b"_DYNAMIC"[..]]).collect();
    used.reserve(object.sections.len() + object.symbols.len());
    labels.sections = (object.sections.iter().enumerate())
        .map(|(index, section)| match (spelling.section)(section) && used.insert(&section.name) {
            true => section.name.to_vec(),
            false => stand_in(&section.name, "section", index, &names),
        })
        .collect();

    // Global symbols have the first claim to a name, and a descriptor goes by its kernel's label.
    let mut order: Vec<usize> = (0..object.symbols.len()).collect();
    order.sort_by_cached_key(|&index| (object.symbols[index].name.ends_with(b".kd"), object.symbols[index].is_local()));
    let mut renamed: HashMap<&[u8], usize> = HashMap::new();
    labels.symbols = vec![Bytes::default(); order.len()];
    labels.unlisted.resize(order.len(), false);
    for index in order {
        let (symbol, name) = (&object.symbols[index], &*object.symbols[index].name);
        labels.symbols[index] = match symbol.place {
            Place::Section(section) if symbol.kind == STT_SECTION => labels.sections[section as usize].clone().into(),
            _ if (spelling.symbol_name)(name) && used.insert(name) => symbol.name.clone(),
            _ => match name.strip_suffix(b".kd").and_then(|kernel| renamed.remove(kernel)) {
                Some(kernel) => [&labels.symbols[kernel], &b".kd"[..]].concat().into(),
                None => {
                    renamed.entry(name).or_insert(index);
                    stand_in(name, "symbol", index, &names).into()
                }
            },
        };
    }
}
