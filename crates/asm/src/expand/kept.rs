//! The expansions that come again and again, by their body and their arguments.
//!
//! A small source makes much code only by repeating itself. A kept expansion is not made again, and neither are its
//! expressions parsed again nor the ends of its blocks searched for.

use std::hash::BuildHasher;

use hashbrown::HashTable;

use crate::environment::{Env, KEPT_TEXT};
use crate::scan::same_name;

/// Nothing is kept before so many expansions have been made, so that a small source pays nothing.
const FIRST_EXPANSIONS: u32 = 256;
/// An expansion is kept when it is made for this time, as far as a table of so many hashes can tell.
const TIMES: u32 = 3;
const RECENT: usize = 1 << 10;

/// Tells bodies apart, with the rules by which they are filled in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct BodyName {
    /// The address of a body that never moves, or else a number of its own.
    number: usize,
    length: u32,
    is_address: bool,
    takes_bare_names: bool,
}

impl BodyName {
    /// For a body that lies in a file, in a macro's definition or in a kept expansion.
    pub fn lasting(body: &[u8], takes_bare_names: bool) -> BodyName {
        BodyName { number: body.as_ptr().addr(), length: body.len() as u32, is_address: true, takes_bare_names }
    }
}

#[derive(Clone, Copy)]
pub struct Expansion<'s> {
    hash: u64,
    body: BodyName,
    arguments: &'s [u8],
    pub text: &'s [u8],
}

pub struct KeptExpansions<'s> {
    env: Env<'s>,
    /// The owner of the buffer, until that is needed, and then the part of the buffer that is still free.
    owner: Option<&'s mut Vec<u8>>,
    free: &'s mut [u8],
    kept: HashTable<Expansion<'s>>,
    /// The high bits of hashes, with a count in the two lowest.
    recent: Vec<u32>,
    made: u32,
    passing_bodies: usize,
    hasher: foldhash::fast::RandomState,
}

impl<'s> KeptExpansions<'s> {
    pub fn new(env: Env<'s>, buffer: &'s mut Vec<u8>) -> KeptExpansions<'s> {
        let (free, kept, recent, made, passing_bodies, hasher) = Default::default();
        KeptExpansions { env, owner: Some(buffer), free, kept, recent, made, passing_bodies, hasher }
    }

    /// A name for a body that is gone after its repetition.
    pub fn passing_body(&mut self) -> BodyName {
        self.passing_bodies += 1;
        BodyName { number: self.passing_bodies, length: 0, is_address: false, takes_bare_names: false }
    }

    #[inline(always)]
    fn hash(&self, body: BodyName, arguments: &[u8]) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        std::hash::Hasher::write_usize(&mut hasher, body.number);
        std::hash::Hasher::write(&mut hasher, arguments);
        std::hash::Hasher::finish(&hasher)
    }

    /// `arguments` is any text that differs where the arguments do.
    #[inline(always)]
    pub fn find(&self, body: BodyName, arguments: &[u8]) -> Option<&'s [u8]> {
        let is_wanted = |kept: &Expansion| kept.body == body && same_name(kept.arguments, arguments);
        if self.kept.is_empty() { None } else { Some(self.kept.find(self.hash(body, arguments), is_wanted)?.text) }
    }

    /// Counts an expansion that was not found, and gives its lasting copy if it has now come often enough.
    #[inline(never)]
    pub fn offer(&mut self, body: BodyName, arguments: &[u8], text: &[u8]) -> Option<&'s [u8]> {
        if self.made < FIRST_EXPANSIONS {
            self.made += 1;
            return None;
        }
        if let Some(owner) = self.owner.take() {
            (*owner, self.recent) = (vec![0; KEPT_TEXT], vec![0; RECENT]);
            self.env.kept.set(owner);
            self.free = owner;
        }
        let hash = self.hash(body, arguments);
        let (recent, mark) = (&mut self.recent[hash as usize % RECENT], (hash >> 32) as u32 & !3);
        *recent = if *recent & !3 == mark { (*recent).min(mark + TIMES - 1) + 1 } else { mark + 1 };
        // Each takes some room, which bounds their number.
        let needed = arguments.len() + text.len().max(size_of::<Expansion>());
        if *recent < mark + TIMES || needed > self.free.len() {
            return None;
        }
        let (copy, rest) = self.free.split_off_mut(..needed)?.split_at_mut(arguments.len());
        copy.copy_from_slice(arguments);
        rest[..text.len()].copy_from_slice(text);
        let expansion = Expansion { hash, body, arguments: copy, text: &rest[..text.len()] };
        self.kept.insert_unique(hash, expansion, |kept| kept.hash);
        Some(expansion.text)
    }
}
