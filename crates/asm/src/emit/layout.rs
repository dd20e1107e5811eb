//! Gives every gap its size, and then its bytes.

use gfxasm_codeobj::Printable;
use gfxasm_codeobj::consts::SHT_NOBITS;
use gfxasm_syntax::expr::{ExprValue, SymbolId};

use super::long_branch::{Branches, write_after_branch};
use super::module::{GapKind, Linear, Module, SectionPoint, push_leb128};
use crate::environment::SourceSpan;
use crate::limits;
use crate::statement::Alignment;

/// Keeps sums of sizes far from overflow. A section without contents may be this large.
const LARGEST_SECTION: u64 = 1 << 48;

/// Sizes the gaps until none changes. Returns whether that worked.
pub fn lay_out(module: &mut Module<'_>, branches: &mut Branches) -> bool {
    module.sections.laid_out = true;
    let mut faults = Vec::new();
    let rounds = layout_rounds(module);
    for _ in 0..rounds {
        faults.clear();
        module.symbols.epoch += 1;
        // The room of a branch or a LEB128 number never shrinks, so it is judged only once the addresses are stable.
        if !place_pieces(module, &mut faults) && !grow_gaps(module, branches, &mut faults) {
            let settled = faults.is_empty();
            faults.into_iter().for_each(|(location, why)| module.env.error(location, why));
            return settled && contents_fit(module);
        }
    }
    let why = format!("sizes that depend on addresses did not settle in {rounds} rounds");
    module.env.error(faults.first().and_then(|fault| fault.0), why);
    false
}

/// The more there is to do in a round, the fewer rounds are allowed.
fn layout_rounds(module: &Module<'_>) -> u64 {
    let gaps = module.sections.pieces.iter().flat_map(|piece| &piece.gaps);
    let late = gaps.filter(|gap| matches!(gap.kind, GapKind::Fill(..) | GapKind::Origin(..))).count() as u64;
    let affordable = (limits::LATE_SIZES / late.max(1)).max(limits::FEWEST_LATE_ROUNDS);
    let rounds = limits::LAYOUT_STEPS / module.env.records().max(1);
    rounds.clamp(limits::FEWEST_LAYOUT_ROUNDS, limits::LAYOUT_ROUNDS).min(affordable)
}

fn contents_fit(module: &mut Module<'_>) -> bool {
    let has_contents = |section: u32| module.sections.all[section as usize].kind != SHT_NOBITS;
    let gaps = || module.sections.pieces.iter().filter(|piece| has_contents(piece.section)).flat_map(|it| &it.gaps);
    let Err(why) = module.has_room(gaps().fold(0, |all: u64, gap| all.saturating_add(gap.size))) else {
        return true;
    };
    module.env.error(gaps().max_by_key(|gap| gap.size).and_then(|gap| gap.location), why);
    false
}

/// One pass over all sections. Returns whether an address that a size may depend on has moved.
fn place_pieces(module: &mut Module<'_>, faults: &mut Vec<(Option<SourceSpan>, String)>) -> bool {
    let (mut moved, mut dependent) = (false, false);
    for section in 0..module.sections.all.len() {
        let mut start = 0;
        for piece in module.sections.all[section].pieces().map(|piece| piece as usize).collect::<Vec<_>>() {
            moved |= std::mem::replace(&mut module.sections.pieces[piece].start, start) != start;
            let mut total = 0;
            for index in 0..module.sections.pieces[piece].gaps.len() {
                let gap = &module.sections.pieces[piece].gaps[index];
                let (here, location) = (start + total + u64::from(gap.offset), gap.location);
                dependent |= matches!(gap.kind, GapKind::Preferred(..) | GapKind::Fill(..) | GapKind::Origin(..));
                let size = match gap.kind.clone() {
                    GapKind::Align(alignment) => Ok(alignment.padding(here)),
                    GapKind::Preferred(alignment, end) => {
                        let after = SectionPoint { piece: piece as u32, gaps: index as u32 + 1, offset: gap.offset };
                        preferred_alignment(module, alignment, after, end).map(|alignment| alignment.padding(here))
                    }
                    GapKind::Leb128(..) | GapKind::AfterBranch(_) => Ok(gap.size),
                    GapKind::Fill(count, pattern) => module.constant(&count).and_then(|count| pattern.length(count)),
                    GapKind::Origin(offset, _) => distance_to(module, &offset, section as u32, here),
                };
                let fits = |size: u64| here.saturating_add(size) <= LARGEST_SECTION;
                let size = size.and_then(|size| if fits(size) { Ok(size) } else { Err("this is too large".into()) });
                let size = size.unwrap_or_else(|why| {
                    faults.push((location, why));
                    0
                });
                total += size;
                let gap = &mut module.sections.pieces[piece].gaps[index];
                moved |= gap.total != total;
                (gap.size, gap.total) = (size, total);
            }
            start += total + module.sections.pieces[piece].data.len() as u64;
        }
        module.sections.all[section].size = start;
    }
    module.symbols.epoch += 1;
    moved && dependent
}

/// The alignment for the code from `start`, where its gap ends, to `end`. It never shrinks, so that the layout settles.
fn preferred_alignment(
    module: &mut Module<'_>,
    mut alignment: Alignment,
    start: SectionPoint,
    end: SymbolId,
) -> Result<Alignment, String> {
    let size = module.value_of(end).ok().and_then(|end| module.reach(start, end));
    let size = size.ok_or_else(|| format!("`{}` must be a label in this section", module.symbols.shown(end)))?;
    alignment.bytes = (size.max(0) as u64).next_power_of_two().clamp(alignment.bytes, alignment.most);
    module.sections.pieces[start.piece as usize].gaps[start.gaps as usize - 1].kind =
        GapKind::Preferred(alignment, end);
    let section = module.sections.section_of(start) as usize;
    module.sections.all[section].alignment = module.sections.all[section].alignment.max(alignment.bytes);
    Ok(alignment)
}

fn distance_to(module: &mut Module<'_>, offset: &ExprValue, section: u32, here: u64) -> Result<u64, String> {
    let wanted = match offset {
        ExprValue::Constant(offset) => *offset,
        ExprValue::Late(expr) => match module.evaluate(expr) {
            Ok(Linear { add: Some(id), subtract: None, constant, .. })
                if let Some((_, offset)) = module.address_of(id).filter(|address| address.0 == section) =>
            {
                offset.wrapping_add(constant)
            }
            _ => module.absolute(expr)?,
        },
    };
    (u64::try_from(wanted).ok().and_then(|wanted| wanted.checked_sub(here)))
        .ok_or_else(|| format!("`.org` cannot move back from offset {here} to {wanted}"))
}

/// Returns whether a branch or a number needs more room than it has.
fn grow_gaps(module: &mut Module<'_>, branches: &mut Branches, faults: &mut Vec<(Option<SourceSpan>, String)>) -> bool {
    let mut grown = false;
    let mut bytes = Vec::new();
    for piece in 0..module.sections.pieces.len() {
        for index in 0..module.sections.pieces[piece].gaps.len() {
            let gap = &module.sections.pieces[piece].gaps[index];
            let location = gap.location;
            let needed = match &gap.kind {
                GapKind::AfterBranch(fixup) => branches.room_after(module, piece, *fixup as usize),
                &GapKind::Leb128(ref value, signed) => {
                    bytes.clear();
                    match module.constant(&value.clone()) {
                        Ok(value) => push_leb128(&mut bytes, value, signed, 0),
                        Err(why) => faults.push((location, why)),
                    }
                    bytes.len() as u64
                }
                _ => continue,
            };
            let gap = &mut module.sections.pieces[piece].gaps[index];
            grown |= needed > gap.size;
            gap.size = gap.size.max(needed);
        }
    }
    grown
}

/// The bytes of a section, which are taken from its pieces.
pub fn take_contents(module: &mut Module<'_>, section: usize) -> Vec<u8> {
    let (record, mut contents) = (&module.sections.all[section], Vec::new());
    if record.kind == SHT_NOBITS {
        if has_nonzero_contents(module, section) {
            module.env.error(None, format!("the section `{}` can hold only zeros", Printable(record.key.name)));
        }
        return contents;
    }
    let pieces: Vec<u32> = record.pieces().collect();
    for piece in pieces {
        let mut data = std::mem::take(&mut module.sections.pieces[piece as usize].data);
        data.shrink_to_fit();
        let gaps = &module.sections.pieces[piece as usize].gaps;
        let gap_count = gaps.len();
        if contents.is_empty() && gaps.last().is_none_or(|gap| gap.total == 0) {
            contents = data;
            continue;
        }
        contents.reserve_exact(module.sections.all[section].size as usize - contents.len());
        let mut copied = 0;
        for index in 0..gap_count {
            let gap = &module.sections.pieces[piece as usize].gaps[index];
            if gap.size == 0 {
                continue;
            }
            let (offset, size) = (gap.offset, gap.size as usize);
            contents.extend_from_slice(&data[copied..offset as usize]);
            copied = offset as usize;
            match &gap.kind {
                GapKind::Align(alignment) | GapKind::Preferred(alignment, _) => {
                    alignment.pattern.write(size, &mut contents)
                }
                GapKind::Fill(_, pattern) | GapKind::Origin(_, pattern) => pattern.write(size, &mut contents),
                &GapKind::Leb128(ref value, signed) => {
                    let value = module.constant(&value.clone()).unwrap_or_default();
                    push_leb128(&mut contents, value, signed, size);
                }
                &GapKind::AfterBranch(fixup) => {
                    let position = SectionPoint { piece, gaps: index as u32, offset };
                    write_after_branch(module, position, fixup as usize, size, &mut contents);
                }
            }
        }
        contents.extend_from_slice(&data[copied..]);
    }
    contents
}

/// Whether a section that the file holds no bytes of was given any.
fn has_nonzero_contents(module: &Module<'_>, section: usize) -> bool {
    module.sections.all[section].pieces().map(|piece| &module.sections.pieces[piece as usize]).any(|piece| {
        let is_zero = |kind: &GapKind| match kind {
            GapKind::Fill(_, pattern) | GapKind::Origin(_, pattern) => pattern.value == 0,
            other => matches!(other, GapKind::Align(_) | GapKind::Preferred(..)),
        };
        !piece.fixups.is_empty()
            || piece.data.iter().any(|&it| it != 0)
            || !piece.gaps.iter().all(|it| is_zero(&it.kind))
    })
}
