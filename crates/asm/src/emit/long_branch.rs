//! What may have to follow a branch: a word of padding on gfx10.1, or a jump through registers.

use gfxasm_isa::Flow;
use gfxasm_syntax::expr::NoSymbols;
use gfxasm_syntax::{Cursor, Dialect, Parser, Result};

use super::module::{GapKind, LateUse, Module, SectionPoint};
use crate::environment::SourceSpan;
use crate::scan;
use crate::statement::{Filler, isa_of};

/// gfx10.1 goes wrong on a branch over exactly this many words.
const BUGGY_DISTANCE: i64 = 0x3f;
const WORD: u64 = 4;
/// The long jump, as source with `{names}` to fill in.
const LONG_JUMP: &str = include_str!("long_branch.s");

#[derive(Default)]
pub struct Branches {
    /// Whether a branch whose distance gfx10.1 gets wrong stays as it is. LLVM lengthens it.
    pub are_unpadded: bool,
    jump_size: Option<u64>,
}

impl Branches {
    fn pads(&self, module: &Module<'_>, flow: Flow) -> bool {
        let version = module.settings.processor().version();
        (version.major, version.minor) == (10, 1) && flow != Flow::Call && !self.are_unpadded
    }

    /// The kind of fixup for the branch that was just appended. Leaves a gap after it where that may be needed.
    pub fn add(&self, module: &mut Module<'_>, flow: Flow, location: SourceSpan) -> LateUse {
        if module.env.options.relax_branches.is_some() || self.pads(module, flow) {
            let fixup = module.sections.piece().fixups.len() as u32;
            module.add_gap(GapKind::AfterBranch(fixup), Some(location));
        }
        LateUse::Branch(flow)
    }

    pub fn room_after(&mut self, module: &mut Module<'_>, piece: usize, fixup: usize) -> u64 {
        let fixup = module.sections.pieces[piece].fixups[fixup].clone();
        let LateUse::Branch(flow) = fixup.kind else { return 0 };
        let Ok(target) = module.evaluate(&fixup.expr) else { return 0 };
        // What the linker fills in might come to the bad distance.
        let is_relocated = target.add.is_some_and(|id| !module.binds_locally(id));
        let Some(distance) = module.reach(fixup.position, target) else {
            return WORD * u64::from(target.add.is_some() && self.pads(module, flow));
        };
        let words = distance.wrapping_sub(4) / 4;
        if i16::try_from(words).is_err() && module.env.options.relax_branches.is_some() {
            let refuse = |why: gfxasm_syntax::Error| {
                module.env.error(fixup.location, format!("--relax-branches: {}", why.message()))
            };
            return *self
                .jump_size
                .get_or_insert_with(|| long_jump(module, 0).map_err(refuse).map_or(0, |it| it.len() as u64));
        }
        WORD * u64::from((words == BUGGY_DISTANCE || is_relocated) && self.pads(module, flow))
    }
}

/// Appends the bytes of the gap at `position`.
pub fn write_after_branch(
    module: &mut Module<'_>,
    position: SectionPoint,
    fixup: usize,
    size: usize,
    out: &mut Vec<u8>,
) {
    let fixup = module.sections.pieces[position.piece as usize].fixups[fixup].clone();
    let distance = module.evaluate(&fixup.expr).ok().and_then(|target| module.reach(fixup.position, target));
    match distance
        .filter(|_| size as u64 > WORD)
        .and_then(|distance| long_jump(module, distance.wrapping_sub(WORD as i64)).ok())
    {
        Some(jump) => out.extend(jump),
        None => Filler::NOP.write(size, out),
    }
}

/// The jump to what lies `distance` bytes after its start.
fn long_jump(module: &Module<'_>, distance: i64) -> Result<Vec<u8>> {
    let first = module.env.options.relax_branches.unwrap_or_default();
    // Skipping and reading the program counter take a word each.
    let offset = distance.wrapping_sub(2 * WORD as i64);
    let waits = module.settings.processor().is_at_least(11, 0);
    let path_words = 5 + 2 * i64::from(waits);
    let values = [
        ("{low}", first.into()),
        ("{high}", i64::from(first) + 1),
        ("{offset_low}", offset & 0xffff_ffff),
        ("{offset_high}", -i64::from(offset < 0)),
        ("{path_words}", path_words),
        ("{all_words}", 2 + 2 * path_words + i64::from(waits)),
    ];
    let source = values.iter().fold(LONG_JUMP.to_owned(), |text, (name, value)| text.replace(name, &value.to_string()));
    let source = source.replace("{gfx11}", if waits { "" } else { ";" });
    let parser = Parser::new(isa_of(&module.settings), Dialect::Gfxasm);
    let mut cursor = Cursor::new(source.as_bytes());
    let mut bytes = Vec::new();
    while scan::next_statement(&mut cursor) {
        let start = cursor.at;
        parser.parse(cursor.name(), start, &mut cursor, &mut NoSymbols)?.instruction.write_to(&mut bytes);
    }
    Ok(bytes)
}
