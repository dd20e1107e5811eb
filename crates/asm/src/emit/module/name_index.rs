//! From a name to its symbol. Macro-heavy sources spend their time here, and this takes half the instructions of
//! a general hash table.

use std::hash::{BuildHasher, Hasher};

use gfxasm_syntax::expr::SymbolId;

use crate::scan::same_name;

/// An open-addressed table that is at most half full.
pub struct NameIndex {
    /// Their number is a power of two.
    slots: Vec<NameSlot>,
    used: usize,
    hasher: foldhash::fast::RandomState,
}

/// With its name's hash, so that growing reads no names. No hash is 0, which marks a free slot.
#[derive(Clone, Copy)]
struct NameSlot {
    hash: u32,
    id: SymbolId,
}

const FREE: NameSlot = NameSlot { hash: 0, id: SymbolId(0) };

/// Where a name that was not found belongs.
pub struct Vacancy {
    hash: u32,
    at: usize,
}

impl Default for NameIndex {
    fn default() -> NameIndex {
        NameIndex { slots: vec![FREE; 128], used: 0, hasher: Default::default() }
    }
}

impl NameIndex {
    #[inline(always)]
    fn hash(&self, name: &[u8]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(name);
        hasher.finish() as u32 | 1 << 31
    }

    /// The first slot for this hash that is free, or whose symbol is the one wanted.
    #[inline(always)]
    fn probe(&self, hash: u32, is_wanted: impl Fn(SymbolId) -> bool) -> (usize, NameSlot) {
        let mut at = hash as usize;
        loop {
            at &= self.slots.len() - 1;
            let slot = self.slots[at];
            if slot.hash == hash && is_wanted(slot.id) || slot.hash == 0 {
                return (at, slot);
            }
            at += 1;
        }
    }

    #[inline(always)]
    pub fn search<'n>(&self, name: &[u8], name_of: impl Fn(SymbolId) -> &'n [u8]) -> Result<SymbolId, Vacancy> {
        let hash = self.hash(name);
        match self.probe(hash, |id| same_name(name, name_of(id))) {
            (at, NameSlot { hash: 0, .. }) => Err(Vacancy { hash, at }),
            (_, slot) => Ok(slot.id),
        }
    }

    pub fn insert(&mut self, Vacancy { hash, at }: Vacancy, id: SymbolId) {
        self.slots[at] = NameSlot { hash, id };
        self.used += 1;
        if 2 * self.used > self.slots.len() {
            let larger = vec![FREE; 2 * self.slots.len()];
            for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(|slot| slot.hash != 0) {
                let (at, _) = self.probe(slot.hash, |_| false);
                self.slots[at] = slot;
            }
        }
    }

    /// If `name` leads to `old`, makes it lead to `new`.
    pub fn replace(&mut self, name: &[u8], old: SymbolId, new: SymbolId) {
        let (at, slot) = self.probe(self.hash(name), |id| id == old);
        if slot.hash != 0 {
            self.slots[at].id = new;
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
