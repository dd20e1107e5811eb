//! Builds the tables of every variant.

mod instructions;
mod registers;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use gfxasm_isa_schema::{MNEMONIC_SLOTS, Named, TableRun, Variant, mnemonic_slot};

use crate::expr::number;
use crate::read::IsaDescription;
use crate::rows::{Scope, SetAndMode};
use crate::store::Store;
use crate::{Result, decoding};

pub struct Tables {
    pub store: Store,
    pub variants: Vec<Variant>,
    pub table_names: Vec<String>,
    /// The names of all mnemonics, by number. Zero stands for none.
    pub mnemonics: TableRun,
    /// The hash table of those numbers.
    pub mnemonic_slots: u32,
}

/// `set NAME PARENT +feature -feature`. A set has its own name as a feature, and all its parent's.
pub fn features(description: &IsaDescription) -> Result<Vec<(&str, BTreeSet<&str>)>> {
    let mut sets: Vec<(&str, BTreeSet<&str>)> = Vec::new();
    for line in description.blocks("set").iter().map(|block| &block.head) {
        let mut own = BTreeSet::from([line.word(1)]);
        for word in line.texts().skip(2) {
            if let Some(feature) = word.strip_prefix('+') {
                own.insert(feature);
            } else if let Some(feature) = word.strip_prefix('-') {
                own.remove(feature);
            } else {
                let parent = sets.iter().find(|(name, _)| *name == word);
                own.extend(&line.blame(parent.ok_or(format!("`{word}` is no earlier set")))?.1);
            }
        }
        sets.push((line.word(1), own));
    }
    Ok(sets)
}

/// `NAME=VALUE`, or `NAME=VALUE:LOW:HIGH`. Without a value, one more than the last. `counter.load` is that value's number.
fn names(scope: Scope<'_>, table: &str, store: &mut Store) -> Result<TableRun> {
    let mut entries: Vec<Named> = Vec::new();
    for block in scope.context.description.blocks("names").iter().filter(|block| block.head.word(1) == table) {
        for line in &block.body {
            for word in scope.words(line)? {
                let next = entries.last().map_or(0, |last| last.value + 1).to_string();
                let (name, numbers) = word.split_once('=').unwrap_or((word, &next));
                let number = |text: &str| match text.split_once('.') {
                    Some((attribute, value)) => {
                        Some(scope.context.description.value_number(attribute, value).ok()? as i64)
                    }
                    None => number(text),
                };
                let numbers: Option<Vec<_>> = numbers.split(':').map(number).collect();
                let (value, low, high) = match numbers.as_deref() {
                    Some(&[value]) => (value as u32, 1, 0),
                    Some(&[value, low, high]) => (value as u32, low as u8, high as u8),
                    _ => return line.blame(Err(format!("`{word}` has no proper value"))),
                };
                entries.push(Named { name: store.name(name), value, low, high });
            }
        }
    }
    Ok(store.named.run(&entries))
}

fn extensions(scope: Scope<'_>, store: &mut Store) -> Result<u32> {
    let mut words = [0; 256];
    for line in scope.context.description.blocks("extension").iter().map(|block| &block.head) {
        if let [_, code, count] = scope.words(line)?[..] {
            let entry = number(code).and_then(|code| words.get_mut(code as usize)).zip(number(count));
            let (entry, count) = line.blame(entry.ok_or("expected a source code and a count".into()))?;
            *entry = count as u16;
        }
    }
    Ok(store.halfwords.run(&words).0)
}

pub fn build(description: &IsaDescription) -> Result<Tables> {
    let sets = features(description)?;
    let mut store = Store::new();
    let table_names: BTreeSet<_> = description.blocks("names").iter().map(|block| block.head.word(1)).collect();
    let table_names: Vec<String> = table_names.into_iter().map(String::from).collect();
    let vectors = registers::vector_names(&mut store);
    let (mut variants, mut spellings) = (Vec::new(), Vec::new());
    for (set_number, (set, own)) in (0..).zip(&sets) {
        let modes = [(true, false), (false, false), (true, true), (false, true)].into_iter();
        for (wave64, halves) in modes.filter(|&(wave64, halves)| {
            (if wave64 { !own.contains("only_wave32") } else { own.contains("has_wave32") })
                && (!halves || own.contains("has_halves"))
        }) {
            let every = sets.iter().flat_map(|(_, features)| features);
            let mut features: HashMap<_, _> = every.map(|name| (name.to_string(), own.contains(name))).collect();
            features.extend([("wave64".into(), wave64), ("halves".into(), halves)]);
            let context = SetAndMode { description, features };
            let found = instructions::collect(&context, &mut store, &table_names);
            let found = found.map_err(|error| format!("{error} (in {set})"))?;
            let mut runs = Vec::new();
            for table in &table_names {
                let TableRun(start, end) = names(context.scope(), table, &mut store)?;
                runs.extend([start, end]);
            }
            variants.push(Variant {
                set: store.name(set),
                set_number,
                wave64,
                halves,
                vector_banks: own.contains("has_vector_banks"),
                groups: decoding::index(&found.patterns, &mut store).map_err(|error| format!("{set}: {error}"))?,
                lengths: decoding::lengths(&found.outlines, &mut store),
                extensions: extensions(context.scope(), &mut store)?,
                tables: store.words.run(&runs).0,
                ..registers::scalar_file(context.scope(), &vectors, &mut store)?
            });
            spellings.push(found.spellings);
        }
    }
    let (mnemonics, mnemonic_slots) = index_mnemonics(&spellings, &mut variants, &mut store)?;
    Ok(Tables { store, variants, table_names, mnemonics, mnemonic_slots })
}

/// Numbers the mnemonics of all variants, and gives each variant the place of its list of forms for each number.
fn index_mnemonics(
    spellings: &[BTreeMap<String, Vec<u16>>],
    variants: &mut [Variant],
    store: &mut Store,
) -> Result<(TableRun, u32)> {
    let mut all: BTreeSet<&str> = spellings.iter().flat_map(BTreeMap::keys).map(String::as_str).collect();
    all.insert("");
    if all.len() > MNEMONIC_SLOTS / 2 {
        return Err("the hash table of mnemonics is too full".into());
    }
    let mut slots = vec![0; MNEMONIC_SLOTS];
    for (number, name) in all.iter().enumerate().skip(1) {
        let mut slot = mnemonic_slot(name.as_bytes());
        while slots[slot] != 0 {
            slot = (slot + 1) % MNEMONIC_SLOTS;
        }
        slots[slot] = number as u16;
    }
    for (variant, spellings) in variants.iter_mut().zip(spellings) {
        let list = |name: &&str| {
            let TableRun(start, end) = spellings.get(*name).map_or(TableRun(0, 0), |forms| store.halfwords.run(forms));
            start << 8 | (end - start)
        };
        let lists: Vec<u32> = all.iter().map(list).collect();
        variant.candidates = store.words.run(&lists).0;
    }
    let names: Vec<u32> = all.iter().map(|name| store.name(name).0).collect();
    Ok((store.words.run(&names), store.halfwords.run(&slots).0))
}
