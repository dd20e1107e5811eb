//! Which registers an operand names, and which instructions wrote the values in them.

use std::collections::BTreeMap;
use std::ops::Range;

use gfxasm_flow::{Analysis, Decoded, Exit, RegisterSet};
use gfxasm_isa::{Access, RegisterFile, Spelled};

use super::Document;
use super::code::Made;
use super::text::Excerpt;
use super::tokens::{TokenKind, split_register};

/// Where the values in some registers come from, on any path to an instruction.
#[derive(Default)]
pub struct Writers {
    /// Each node with those of the registers that it is the last to write.
    pub nodes: BTreeMap<usize, RegisterSet>,
    /// The calls on the way, which may write them too.
    pub calls: Vec<usize>,
    /// Those that some path from the function's start leaves as they were.
    pub from_entry: RegisterSet,
}

/// Its state is the registers whose writers are still sought.
struct WriterSearch<'f> {
    function: &'f Decoded,
    found: Writers,
}

impl WriterSearch<'_> {
    fn step_back(&mut self, block: usize, nodes: Range<usize>, sought: &mut RegisterSet) {
        let own = &self.function.blocks[block];
        if own.exit == Exit::Call && nodes.end == own.nodes.end && *sought != RegisterSet::default() {
            self.found.calls.push(nodes.end - 1);
        }
        for node in nodes.rev() {
            let before = *sought;
            self.function.writes(node).for_each(|access| sought.remove(access.numbers()));
            if *sought != before {
                let written = self.found.nodes.entry(node).or_default();
                *written = written.union(&before.without(sought));
            }
        }
        if self.function.entries.contains(&block) {
            self.found.from_entry = self.found.from_entry.union(sought);
        }
    }
}

impl Analysis for WriterSearch<'_> {
    type State = RegisterSet;
    const IS_BACKWARD: bool = true;

    fn cross(&mut self, block: usize, sought: &mut RegisterSet) {
        self.step_back(block, self.function.blocks[block].nodes.clone(), sought);
    }
}

impl Writers {
    pub fn before(function: &Decoded, node: usize, access: &Access) -> Writers {
        let (mut search, mut sought) = (WriterSearch { function, found: Writers::default() }, RegisterSet::default());
        sought.insert(access.numbers());
        let block = function.block_of(node);
        search.step_back(function.nodes[node].block as usize, block.nodes.start..node, &mut sought);
        function.solve(&mut search, block.predecessors.iter().map(|&before| (before, sought)));
        search.found.calls.sort_unstable();
        search.found.calls.dedup();
        search.found
    }
}

impl<'w> Document<'w> {
    /// What a token of kind [`TokenKind::Register`] names in each instruction that its line makes.
    pub(super) fn registers_at(&self, token: usize) -> Vec<(Made<'w>, Access)> {
        let tokens = self.text.tokens();
        let (word, line) = (self.text.word(token), self.text.line_at(tokens.all[token].bytes().start));
        let made = self.unit.made_by(self.text, line..line + 1).into_iter();
        let named = made.filter_map(|made| Some((made, self.access_named(token, word, made)?)));
        named.collect()
    }

    fn access_named(&self, token: usize, word: &str, Made { function, node, .. }: Made) -> Option<Access> {
        let (isa, accesses) = (function.decoded.isa, function.decoded.accesses(node));
        let file_of = |word: &str| match split_register(word) {
            _ if isa.specials().iter().any(|special| special.name.is(word.as_bytes())) => None,
            Some(("v", _)) => Some(RegisterFile::Vector),
            Some(("a" | "acc", _)) => Some(RegisterFile::Accumulator),
            _ => Some(RegisterFile::Scalar),
        };
        let is_numbered = |access: &&Access| {
            let first = access.registers.first;
            access.slot.is_some()
                && (!access.is_scalar() || isa.sgprs().contains(&first) || isa.ttmps().contains(&first))
        };
        let Some(file) = file_of(word) else {
            let special = isa.specials().iter().find(|special| special.name.is(word.as_bytes()))?;
            let own = accesses.iter().filter(|it| it.is_scalar() && it.registers.first == u16::from(special.code));
            return own.max_by_key(|access| access.read).copied();
        };
        let candidates: Vec<&Access> =
            accesses.iter().filter(is_numbered).filter(|it| it.registers.file == file).collect();
        // Operands are in the order of the text, unless a macro's arguments hide some of them or move them about.
        let tokens = self.text.tokens();
        let is_alike = |&other: &usize| {
            tokens.all[other].kind == TokenKind::Register && file_of(self.text.word(other)) == Some(file)
        };
        let written: Vec<usize> = tokens.statement(tokens.all[token].head()).filter(is_alike).collect();
        if written.len() == candidates.len() && self.unit.macro_named(self.text.head_word(token)).is_none() {
            return written.iter().zip(candidates).find(|(other, _)| **other == token).map(|(_, access)| *access);
        }
        let rest = self.text.contents()[tokens.all[token].bytes().start..]
            .trim_start_matches(|it: char| it.is_ascii_alphabetic() || it == '[');
        let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let first: u16 = digits.parse().ok().filter(|_| {
            !after.trim_start_matches(' ').starts_with(['+', '-', '*', '/', '<', '\\']) || word.ends_with(digits)
        })?;
        let first = first.checked_add(if word.starts_with("ttmp") { isa.ttmps().start } else { 0 })?;
        candidates.into_iter().filter(|it| it.registers.first % 256 == first).max_by_key(|access| access.read).copied()
    }

    pub(super) fn places_of_writers(&self, token: usize) -> Vec<Excerpt> {
        let Some((made, access)) = self.registers_at(token).into_iter().next() else { return Vec::new() };
        let nodes = Writers::before(&made.function.decoded, made.node, &access).nodes.into_keys();
        let mut lines: Vec<_> =
            nodes.filter_map(|node| self.unit.lines_of(made.function, node).into_iter().next()).collect();
        lines.dedup_by_key(|(text, line)| (text.identity.clone(), *line));
        let statement = |(text, line): (&std::sync::Arc<super::Text>, usize)| {
            let bytes = text.line(line);
            text.excerpt(text.statement_from(bytes.end - text.contents()[bytes].trim_start().len()))
        };
        lines.into_iter().map(statement).collect()
    }
}
