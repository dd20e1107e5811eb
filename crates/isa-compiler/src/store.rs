//! The tables under construction. Whatever is added twice is stored once.

use std::collections::HashMap;
use std::hash::Hash;

use gfxasm_isa_schema::{
    Element, Field, FormRule, FormatLayout, Listed, Lookup, Name, Named, NamedField, Shape, Slot, Special, TableRun,
};

use crate::Result;
use crate::expr::IsaExpr;

pub struct Interned<T> {
    pub items: Vec<T>,
    known: HashMap<Vec<T>, u32>,
}

impl<T> Default for Interned<T> {
    fn default() -> Interned<T> {
        Interned { items: Vec::new(), known: HashMap::new() }
    }
}

impl<T: Clone + Eq + Hash> Interned<T> {
    pub fn run(&mut self, items: &[T]) -> TableRun {
        let start = self.known.get(items).copied().unwrap_or_else(|| {
            self.known.insert(items.to_vec(), self.items.len() as u32);
            self.items.extend_from_slice(items);
            (self.items.len() - items.len()) as u32
        });
        TableRun(start, start + items.len() as u32)
    }

    pub fn one(&mut self, item: T) -> Result<u16> {
        u16::try_from(self.run(&[item]).0).map_err(|_| "a table has outgrown its 16-bit index".into())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FormRecord {
    pub name: Name,
    pub shape: u16,
    pub facts: u16,
    /// Its meaning, and that of its second half.
    pub meanings: [u16; 2],
    /// The identifying bits, the modifiers' defaults and the default filler.
    pub bits: u128,
}

#[derive(Default)]
pub struct Store {
    pub pool: Interned<u8>,
    /// Lists of indexes and values of all kinds.
    pub words: Interned<u32>,
    pub halfwords: Interned<u16>,
    pub pairs: Interned<[u32; 2]>,
    pub forms: Interned<FormRecord>,
    pub shapes: Interned<Shape>,
    pub lists: Interned<Listed>,
    pub slots: Interned<Slot>,
    pub rules: Interned<FormRule>,
    pub lookups: Interned<Lookup>,
    pub layouts: Interned<FormatLayout>,
    pub fields: Interned<NamedField>,
    pub named: Interned<Named>,
    pub specials: Interned<Special>,
    /// As Rust source.
    pub facts: Interned<String>,
    pub operations: Interned<String>,
    pub elements: Interned<[Option<Element>; 4]>,
    /// The places of an operation and of its elements.
    pub meanings: Interned<(u16, u16)>,
    /// A mask of the first two words, and the bits wanted under it.
    pub guards: Interned<(u64, u64)>,
    tabulated: HashMap<IsaExpr, u16>,
}

/// The most bits that one lookup can depend on.
const LOOKUP_BITS: u8 = 12;

impl Store {
    /// Index zero of forms and lookups stands for none.
    pub fn new() -> Store {
        let mut store = Store::default();
        store.forms.run(&[FormRecord::default()]);
        store.lookups.items.push(Lookup::default());
        store
    }

    pub fn name(&mut self, text: &str) -> Name {
        Name(self.pool.run(text.as_bytes()).0 << 8 | text.len().min(255) as u32)
    }

    /// Tabulates a folded expression over all values of its fields.
    pub fn lookup(&mut self, expr: &IsaExpr) -> Result<u16> {
        if let Some(&known) = self.tabulated.get(expr) {
            return Ok(known);
        }
        let mut names = Vec::new();
        expr.names(&mut names);
        let field = |name: &&str| {
            let (at, width) = name.split_once(':')?;
            Some(Field { at: at.parse().ok()?, width: width.parse().ok()? })
        };
        let fields: Vec<Field> = names.iter().filter_map(field).collect();
        let width: u8 = fields.iter().map(|field| field.width).sum();
        let mut lookup = Lookup::default();
        if fields.len() > lookup.fields.len() || width > LOOKUP_BITS {
            return Err(format!("an expression can use {} fields of {LOOKUP_BITS} bits in all", lookup.fields.len()));
        }
        let value = |index: u32| {
            let meaning = |name: &str| {
                let before = names.iter().take_while(|other| **other != name).count();
                let shift: u8 = fields[..before].iter().map(|field| field.width).sum();
                Ok(IsaExpr::Number((index >> shift & fields[before].max()).into()))
            };
            Ok(expr.fold(&meaning)?.known().unwrap_or_default() as u32)
        };
        let values = (0..1 << width).map(value).collect::<Result<Vec<_>>>()?;
        lookup.fields[..fields.len()].copy_from_slice(&fields);
        lookup.first_value = self.words.run(&values).0;
        let index = self.lookups.one(lookup)?;
        self.tabulated.insert(expr.clone(), index);
        Ok(index)
    }
}
