//! From a name to its symbol.

use std::hash::{BuildHasher, Hasher};

use gfxasm_syntax::expr::SymbolId;
use hashbrown::HashTable;

use crate::scan::same_name;

#[derive(Default)]
pub struct NameIndex {
    /// With each name's hash, so that growing reads no names.
    table: HashTable<(NameHash, SymbolId)>,
    hasher: foldhash::fast::RandomState,
}

#[derive(Clone, Copy)]
pub struct NameHash(u32);

impl NameHash {
    /// The table takes the lowest bits and the highest.
    #[inline(always)]
    fn wide(self) -> u64 {
        u64::from(self.0) << 32 | u64::from(self.0)
    }
}

impl NameIndex {
    #[inline(always)]
    fn hash(&self, name: &[u8]) -> NameHash {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(name);
        NameHash(hasher.finish() as u32)
    }

    /// The error is what [`NameIndex::insert`] needs.
    #[inline(always)]
    pub fn search<'n>(&self, name: &[u8], name_of: impl Fn(SymbolId) -> &'n [u8]) -> Result<SymbolId, NameHash> {
        let hash = self.hash(name);
        let found = self.table.find(hash.wide(), |&(other, id)| other.0 == hash.0 && same_name(name, name_of(id)));
        found.map(|entry| entry.1).ok_or(hash)
    }

    pub fn insert(&mut self, hash: NameHash, id: SymbolId) {
        self.table.insert_unique(hash.wide(), (hash, id), |entry| entry.0.wide());
    }

    /// Makes room for so many more names, if there is memory for that.
    pub fn expect(&mut self, count: usize) {
        _ = self.table.try_reserve(count, |entry| entry.0.wide());
    }

    /// If `name` leads to `old`, makes it lead to `new`.
    pub fn replace(&mut self, name: &[u8], old: SymbolId, new: SymbolId) {
        if let Some(entry) = self.table.find_mut(self.hash(name).wide(), |entry| entry.1 == old) {
            entry.1 = new;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_in_any_byte_are_kept_apart_while_the_table_grows() {
        let differing =
            |length: usize| (0..=length).map(move |odd| (0..length).map(|at| u8::from(at == odd)).collect());
        let names: Vec<Vec<u8>> = (0..40).flat_map(differing).collect();
        let name_of = |id: SymbolId| &names[id.0 as usize][..];
        let mut index = NameIndex::default();
        for (id, name) in (0..).map(SymbolId).zip(&names) {
            assert_eq!(names.iter().filter(|other| same_name(name, other)).count(), 1);
            index.insert(index.search(name, name_of).unwrap_err(), id);
        }
        assert!((0..).map(SymbolId).zip(&names).all(|(id, name)| index.search(name, name_of).ok() == Some(id)));
    }
}
