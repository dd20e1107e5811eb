//! Gives every gap its size, and then its bytes.

use gfxasm_codeobj::consts::SHT_NOBITS;
use gfxasm_syntax::expr::Value;

use crate::assembler::Assembler;
use crate::evaluate::Linear;
use crate::sections::{GapKind, Pattern, Position, push_leb128};
use crate::sources::Location;

/// Keeps sums of sizes far from overflow. A section without contents may be this large.
const LARGEST_SECTION: u64 = 1 << 48;

impl Assembler<'_> {
    /// Sizes the gaps until none changes. Returns whether that worked.
    pub fn lay_out(&mut self) -> bool {
        self.sections.laid_out = true;
        let mut faults = Vec::new();
        let rounds = self.layout_rounds();
        for _ in 0..rounds {
            faults.clear();
            self.symbols.epoch += 1;
            // Branches and numbers only ever grow, so they are judged only by addresses that hold together.
            if !self.place_pieces(&mut faults) && !self.grow_gaps(&mut faults) {
                let settled = faults.is_empty();
                faults.into_iter().for_each(|(location, why)| self.error(location, why));
                return settled && self.contents_fit();
            }
        }
        let why = format!("sizes that depend on addresses did not settle in {rounds} rounds");
        self.error(faults.first().and_then(|fault| fault.0), why);
        false
    }

    fn contents_fit(&mut self) -> bool {
        let has_contents = |section: u32| self.sections.all[section as usize].kind != SHT_NOBITS;
        let gaps = || self.sections.pieces.iter().filter(|piece| has_contents(piece.section)).flat_map(|it| &it.gaps);
        let Err(why) = self.has_room(gaps().fold(0, |all: u64, gap| all.saturating_add(gap.size))) else {
            return true;
        };
        self.error(gaps().max_by_key(|gap| gap.size).and_then(|gap| gap.location), why);
        false
    }

    /// One pass over all sections. Returns whether an address that a size may depend on has moved.
    fn place_pieces(&mut self, faults: &mut Vec<(Option<Location>, String)>) -> bool {
        let (mut moved, mut dependent) = (false, false);
        let mut pieces = Vec::new();
        for section in 0..self.sections.all.len() {
            let mut start = 0;
            pieces.clear();
            pieces.extend(self.sections.all[section].pieces());
            for &piece in &pieces {
                let piece = piece as usize;
                moved |= std::mem::replace(&mut self.sections.pieces[piece].start, start) != start;
                let mut total = 0;
                for index in 0..self.sections.pieces[piece].gaps.len() {
                    let gap = &self.sections.pieces[piece].gaps[index];
                    let (here, location) = (start + total + u64::from(gap.offset), gap.location);
                    let size = match &gap.kind {
                        GapKind::Align(alignment) => Ok(alignment.padding(here)),
                        GapKind::Leb128 { .. } | GapKind::AfterBranch { .. } => Ok(gap.size),
                        GapKind::Fill { count, pattern } => {
                            dependent = true;
                            self.fill_size(*pattern, &count.clone())
                        }
                        GapKind::Origin { offset, .. } => {
                            dependent = true;
                            self.distance_to(&offset.clone(), section as u32, here)
                        }
                    };
                    let fits = |size: u64| here.saturating_add(size) <= LARGEST_SECTION;
                    let size =
                        size.and_then(|size| if fits(size) { Ok(size) } else { Err("this is too large".into()) });
                    let size = size.unwrap_or_else(|why| {
                        faults.push((location, why));
                        0
                    });
                    total += size;
                    let gap = &mut self.sections.pieces[piece].gaps[index];
                    moved |= gap.total != total;
                    (gap.size, gap.total) = (size, total);
                }
                start += total + self.sections.pieces[piece].data.len() as u64;
            }
            self.sections.all[section].size = start;
        }
        self.symbols.epoch += 1;
        moved && dependent
    }

    fn fill_size(&mut self, pattern: Pattern, count: &Value) -> Result<u64, String> {
        let count = self.constant(count)?;
        let count = u64::try_from(count).map_err(|_| format!("the count is negative: {count}"))?;
        Ok(count.saturating_mul(pattern.size.into()))
    }

    fn distance_to(&mut self, offset: &Value, section: u32, here: u64) -> Result<u64, String> {
        let wanted = match offset {
            Value::Constant(offset) => *offset,
            Value::Late(expr) => match self.evaluate(expr) {
                Ok(Linear { add: Some(id), subtract: None, constant, .. })
                    if let Some((_, offset)) = self.address_of(id).filter(|address| address.0 == section) =>
                {
                    offset.wrapping_add(constant)
                }
                _ => self.absolute(expr)?,
            },
        };
        (u64::try_from(wanted).ok().and_then(|wanted| wanted.checked_sub(here)))
            .ok_or_else(|| format!("`.org` cannot move back from offset {here} to {wanted}"))
    }

    /// Returns whether a branch or a number needs more room than it has.
    fn grow_gaps(&mut self, faults: &mut Vec<(Option<Location>, String)>) -> bool {
        let mut grown = false;
        let mut bytes = Vec::new();
        for piece in 0..self.sections.pieces.len() {
            for index in 0..self.sections.pieces[piece].gaps.len() {
                let gap = &self.sections.pieces[piece].gaps[index];
                let location = gap.location;
                let needed = match &gap.kind {
                    GapKind::AfterBranch { fixup } => self.room_after_branch(piece, *fixup as usize),
                    &GapKind::Leb128 { ref value, signed } => {
                        bytes.clear();
                        match self.absolute(&value.clone()) {
                            Ok(value) => push_leb128(&mut bytes, value, signed, 0),
                            Err(why) => faults.push((location, why)),
                        }
                        bytes.len() as u64
                    }
                    _ => continue,
                };
                let gap = &mut self.sections.pieces[piece].gaps[index];
                grown |= needed > gap.size;
                gap.size = gap.size.max(needed);
            }
        }
        grown
    }

    /// The bytes of a section, which are taken from its pieces.
    pub fn take_contents(&mut self, section: usize) -> Vec<u8> {
        let pieces: Vec<u32> = self.sections.all[section].pieces().collect();
        let mut contents = Vec::new();
        for piece in pieces {
            let mut data = std::mem::take(&mut self.sections.pieces[piece as usize].data);
            data.shrink_to_fit();
            let gaps = &self.sections.pieces[piece as usize].gaps;
            let gap_count = gaps.len();
            if contents.is_empty() && gaps.last().is_none_or(|gap| gap.total == 0) {
                contents = data;
                continue;
            }
            contents.reserve_exact(self.sections.all[section].size as usize - contents.len());
            let mut copied = 0;
            for index in 0..gap_count {
                let gap = &self.sections.pieces[piece as usize].gaps[index];
                if gap.size == 0 {
                    continue;
                }
                let (offset, size) = (gap.offset, gap.size as usize);
                contents.extend_from_slice(&data[copied..offset as usize]);
                copied = offset as usize;
                match &gap.kind {
                    GapKind::Align(alignment) => alignment.pattern.write(size, &mut contents),
                    GapKind::Fill { pattern, .. } | GapKind::Origin { pattern, .. } => {
                        pattern.write(size, &mut contents)
                    }
                    &GapKind::Leb128 { ref value, signed } => {
                        let value = self.absolute(&value.clone()).unwrap_or_default();
                        push_leb128(&mut contents, value, signed, size);
                    }
                    &GapKind::AfterBranch { fixup } => {
                        let position = Position { piece, gaps: index as u32, offset };
                        self.write_after_branch(position, fixup as usize, size, &mut contents);
                    }
                }
            }
            contents.extend_from_slice(&data[copied..]);
        }
        contents
    }

    /// Whether a section that the file holds no bytes of was given any.
    pub fn has_nonzero_contents(&self, section: usize) -> bool {
        self.sections.all[section].pieces().map(|piece| &self.sections.pieces[piece as usize]).any(|piece| {
            let is_zero = |kind: &GapKind| match kind {
                GapKind::Fill { pattern, .. } | GapKind::Origin { pattern, .. } => pattern.value == 0,
                other => matches!(other, GapKind::Align(_)),
            };
            !piece.fixups.is_empty()
                || piece.data.iter().any(|&it| it != 0)
                || !piece.gaps.iter().all(|it| is_zero(&it.kind))
        })
    }
}
