//! What may have to follow a branch: a word of padding on gfx10.1, or a jump through registers.

use gfxasm_isa::Flow;
use gfxasm_syntax::expr::NoSymbols;
use gfxasm_syntax::{Cursor, Dialect, Parser, Result};

use crate::assembler::Assembler;
use crate::fixups::{Fixup, FixupKind};
use crate::scan;
use crate::sections::{GapKind, Pattern, Position};
use crate::sources::Location;

/// gfx10.1 goes wrong on a branch over exactly this many words.
const BUGGY_DISTANCE: i64 = 0x3f;
const WORD: u64 = 4;
/// The long jump, as source with `{names}` to fill in.
const LONG_JUMP: &str = include_str!("long_branch.s");

impl Assembler<'_> {
    fn pads(&self, flow: Flow) -> bool {
        let version = self.settings.processor().version();
        (version.major, version.minor) == (10, 1) && flow != Flow::Call && self.instructions.avoids_branch_bug
    }

    /// The kind of fixup for the branch that was just appended. Leaves a gap after it where that may be needed.
    pub fn branch_kind(&mut self, flow: Flow, location: Location) -> FixupKind {
        let has_gap = self.options.relax_branches.is_some() || self.pads(flow);
        if has_gap {
            let fixup = self.sections.piece().fixups.len() as u32;
            self.add_gap(GapKind::AfterBranch { fixup }, Some(location));
        }
        FixupKind::Branch { has_gap, flow }
    }

    /// In bytes from the start of the branch.
    fn branch_distance(&mut self, fixup: &Fixup) -> Option<i64> {
        self.evaluate(&fixup.expr).ok().and_then(|target| self.reach(fixup.position, target))
    }

    pub fn room_after_branch(&mut self, piece: usize, fixup: usize) -> u64 {
        let fixup = self.sections.pieces[piece].fixups[fixup].clone();
        let FixupKind::Branch { flow, .. } = fixup.kind else { return 0 };
        let Ok(target) = self.evaluate(&fixup.expr) else { return 0 };
        // What the linker fills in might come to the bad distance.
        let is_relocated = target.add.is_some_and(|id| !self.binds_locally(id));
        let Some(distance) = self.reach(fixup.position, target) else {
            return WORD * u64::from(target.add.is_some() && self.pads(flow));
        };
        let words = distance.wrapping_sub(4) / 4;
        if i16::try_from(words).is_err() && self.options.relax_branches.is_some() {
            if self.instructions.long_jump_size.is_none() {
                let jump = self
                    .long_jump(0)
                    .map_err(|why| self.error(fixup.location, format!("--relax-branches: {}", why.message())));
                self.instructions.long_jump_size = Some(jump.map_or(0, |bytes| bytes.len() as u64));
            }
            return self.instructions.long_jump_size.unwrap_or(0);
        }
        WORD * u64::from((words == BUGGY_DISTANCE || is_relocated) && self.pads(flow))
    }

    /// If a long jump follows this branch: how many words the branch skips to enter it.
    pub fn long_branch_entry(&self, fixup: &Fixup) -> Option<i64> {
        let FixupKind::Branch { has_gap: true, .. } = fixup.kind else { return None };
        let gap = &self.sections.pieces[fixup.position.piece as usize].gaps[fixup.position.gaps as usize];
        (gap.size > WORD).then_some(1)
    }

    /// Appends the bytes of the gap at `position`.
    pub fn write_after_branch(&mut self, position: Position, fixup: usize, size: usize, out: &mut Vec<u8>) {
        let fixup = self.sections.pieces[position.piece as usize].fixups[fixup].clone();
        let distance = self.branch_distance(&fixup).filter(|_| size as u64 > WORD);
        match distance.and_then(|distance| self.long_jump(distance.wrapping_sub(WORD as i64)).ok()) {
            Some(jump) => out.extend(jump),
            None => Pattern::NOP.write(size, out),
        }
    }

    /// The jump to what lies `distance` bytes after its start.
    fn long_jump(&self, distance: i64) -> Result<Vec<u8>> {
        let first = self.options.relax_branches.unwrap_or_default();
        // Skipping and reading the program counter take a word each.
        let offset = distance.wrapping_sub(2 * WORD as i64);
        let waits = self.settings.processor().is_at_least(11, 0);
        let path_words = 5 + 2 * i64::from(waits);
        let values = [
            ("{low}", first.into()),
            ("{high}", i64::from(first) + 1),
            ("{offset_low}", offset & 0xffff_ffff),
            ("{offset_high}", -i64::from(offset < 0)),
            ("{path_words}", path_words),
            ("{all_words}", 2 + 2 * path_words + i64::from(waits)),
        ];
        let source =
            values.iter().fold(LONG_JUMP.to_owned(), |text, (name, value)| text.replace(name, &value.to_string()));
        let source = source.replace("{gfx11}", if waits { "" } else { ";" });
        let parser = Parser::new(self.isa(), Dialect::Gfxasm);
        let mut cursor = Cursor::new(source.as_bytes());
        let mut bytes = Vec::new();
        while scan::next_statement(&mut cursor) {
            let start = cursor.at;
            parser.parse(cursor.name(), start, &mut cursor, &mut NoSymbols)?.instruction.write_to(&mut bytes);
        }
        Ok(bytes)
    }
}
