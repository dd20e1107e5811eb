//! Call frame tables: `.debug_frame`, and `.eh_frame`, whose addresses are counted from the place that holds them.

use foldhash::HashMap;

use super::Moves;
use super::bytes::{Reader, close_unit};

/// `DW_EH_PE_pcrel | DW_EH_PE_sdata4`.
const RELATIVE_WORD: u8 = 0x1b;

/// A common entry.
#[derive(Clone, Copy)]
struct Common {
    /// In the new table.
    offset: usize,
    /// The unit in which addresses advance.
    step: u64,
}

fn step_of(entry: &mut Reader, is_loaded: bool) -> Option<u64> {
    let (version, augmentation) = (entry.fixed(1)?, entry.string()?);
    (version < 4 || entry.fixed(2)? == 8).then_some(())?;
    let (step, _data_step) = (entry.unsigned()?, entry.signed()?);
    let _return_register = if version == 1 { entry.fixed(1)? } else { entry.unsigned()? };
    let is_known = match is_loaded {
        true => augmentation.starts_with(b"zR") && entry.block()? == [RELATIVE_WORD],
        false => !augmentation.starts_with(b"z"),
    };
    (is_known && step != 0).then_some(step)
}

/// Passes over an instruction's operands. Returns by how many steps it advances, if it does.
fn instruction(entry: &mut Reader) -> Option<Option<u64>> {
    let opcode = entry.fixed(1)?;
    let (numbers, has_block) = match opcode {
        0x40..0x80 => return Some(Some(opcode - 0x40)),
        2..=4 => return entry.fixed(1 << (opcode - 2)).map(Some),
        0 | 0x0a | 0x0b | 0xc0.. => (0, false),
        0x06..=0x08 | 0x0d | 0x0e | 0x13 | 0x2e | 0x80..0xc0 => (1, false),
        0x05 | 0x09 | 0x0c | 0x11 | 0x12 | 0x14 | 0x15 => (2, false),
        0x30 | 0x31 => (3, false),
        0x0f => (0, true),
        0x10 | 0x16 => (1, true),
        _ => return None,
    };
    (0..numbers).try_for_each(|_| entry.unsigned().map(drop))?;
    (!has_block || entry.block().is_some()).then_some(None)
}

fn rewrite_instructions(
    entry: &mut Reader,
    (start, mut now): (u64, u64),
    step: u64,
    moves: &Moves,
    out: &mut Vec<u8>,
) -> Option<()> {
    let mut address = start;
    while !entry.is_done() {
        let at = entry.at;
        let Some(steps) = instruction(entry)? else {
            out.extend_from_slice(if entry.since(at) == [0] { &[] } else { entry.since(at) });
            continue;
        };
        address = address.wrapping_add(steps.wrapping_mul(step));
        let steps = moves.range(start, address)?.1.checked_sub(now)? / step;
        now += steps * step;
        match steps {
            ..0x40 => out.push(0x40 + steps as u8),
            0x40..0x100 => out.extend([2, steps as u8]),
            0x100..0x1_0000 => out.extend([3].into_iter().chain((steps as u16).to_le_bytes())),
            _ => out.extend([4].into_iter().chain(u32::try_from(steps).ok()?.to_le_bytes())),
        }
    }
    Some(())
}

/// `loaded_at` is the old and the new address of an `.eh_frame`.
pub(super) fn rewrite(data: &[u8], loaded_at: Option<(u64, u64)>, moves: &Moves) -> Option<Vec<u8>> {
    let (mut reader, mut out) = (Reader::new(data), Vec::with_capacity(data.len()));
    let mut commons: HashMap<u64, Common> = HashMap::default();
    while !reader.is_done() {
        let (old_start, new_start, mut entry) = (reader.at, out.len(), reader.unit()?);
        let pointer = entry.fixed(4);
        if pointer.is_none_or(|pointer| pointer == if loaded_at.is_some() { 0 } else { u32::MAX.into() }) {
            if pointer.is_some() {
                commons.insert(
                    old_start as u64,
                    Common { offset: new_start, step: step_of(&mut entry, loaded_at.is_some())? },
                );
            }
            out.extend_from_slice(reader.since(old_start));
            continue;
        }
        let field = entry.at as u64;
        let (common, start, size) = match loaded_at {
            Some((address, _)) => {
                let start = address.wrapping_add(field).wrapping_add_signed((entry.fixed(4)? as i32).into());
                (commons.get(&(field - 4).checked_sub(pointer?)?)?, start, entry.fixed(4)?)
            }
            None => (commons.get(&pointer?)?, entry.fixed(8)?, entry.fixed(8)?),
        };
        let Some((now, end)) = moves.range(start, start.wrapping_add(size)) else { continue };
        out.extend_from_slice(&[0; 4]);
        if let Some((_, address)) = loaded_at {
            entry.block()?.is_empty().then_some(())?;
            let distance = now.wrapping_sub(address).wrapping_sub(new_start as u64 + 8);
            let words = [(new_start + 4 - common.offset) as u32, distance as u32, end.wrapping_sub(now) as u32];
            out.extend(words.into_iter().flat_map(u32::to_le_bytes).chain([0]));
        } else {
            out.extend_from_slice(&(common.offset as u32).to_le_bytes());
            out.extend([now, end.wrapping_sub(now)].into_iter().flat_map(u64::to_le_bytes));
        }
        rewrite_instructions(&mut entry, (start, now), common.step, moves, &mut out)?;
        let is_last = { reader }.fixed(4).is_none_or(|size| size == 0);
        out.resize(out.len().next_multiple_of(if loaded_at.is_some() && !is_last { 4 } else { 8 }), 0);
        close_unit(&mut out, new_start)?;
    }
    Some(out)
}
