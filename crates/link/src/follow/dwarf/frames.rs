//! Call frame tables: `.debug_frame`, and `.eh_frame`, whose addresses are counted from the place that holds them.

use foldhash::HashMap;
use gimli::Reader as _;

use super::Moves;
use super::bytes::{DwarfBytes, Result, Unreadable, close_unit, require, take_block, take_unit};

const RELATIVE_WORD: u8 = gimli::DW_EH_PE_pcrel.0 | gimli::DW_EH_PE_sdata4.0;

/// What the entries for functions (FDEs) need of the entry that they share (a CIE).
#[derive(Clone, Copy)]
struct CommonEntry {
    /// In the new table.
    offset: usize,
    /// The unit in which addresses advance.
    step: u64,
}

fn step_of(entry: &mut DwarfBytes, is_loaded: bool) -> Result<u64> {
    let (version, augmentation) = (entry.read_u8()?, entry.read_null_terminated_slice()?);
    require(version < 4 || entry.read_u16()? == 8)?;
    let (step, _data_step) = (entry.read_uleb128()?, entry.read_sleb128()?);
    let _return_register = if version == 1 { entry.read_u8()?.into() } else { entry.read_uleb128()? };
    let is_known = match is_loaded {
        true => augmentation.starts_with(b"zR") && *take_block(entry)? == [RELATIVE_WORD],
        false => !augmentation.starts_with(b"z"),
    };
    require(is_known && step != 0).map(|()| step)
}

/// Passes over an instruction. Returns by how many steps it advances, if it does.
fn instruction(entry: &mut DwarfBytes) -> Result<Option<u64>> {
    let opcode = entry.read_u8()?;
    let (numbers, has_block) = match opcode {
        0x40..0x80 => return Ok(Some(u64::from(opcode - 0x40))),
        2..=4 => return Ok(Some(entry.read_uint(1 << (opcode - 2))?)),
        0 | 0x0a | 0x0b | 0xc0.. => (0, false),
        0x06..=0x08 | 0x0d | 0x0e | 0x13 | 0x2e | 0x80..0xc0 => (1, false),
        0x05 | 0x09 | 0x0c | 0x11 | 0x12 | 0x14 | 0x15 => (2, false),
        // LLVM's frame addresses in another address space.
        0x30 | 0x31 => (3, false),
        0x0f => (0, true),
        0x10 | 0x16 => (1, true),
        _ => return Err(Unreadable),
    };
    (0..numbers).try_for_each(|_| entry.skip_leb128())?;
    require(!has_block || take_block(entry).is_ok()).map(|()| None)
}

/// Copies the instructions of a function that was at `start` and is at `now`, without their padding.
fn rewrite_instructions(
    mut entry: DwarfBytes,
    (start, mut now): (u64, u64),
    step: u64,
    moves: &Moves,
    out: &mut Vec<u8>,
) -> Result<()> {
    let mut address = start;
    while !entry.is_empty() {
        let from = entry;
        let Some(steps) = instruction(&mut entry)? else {
            out.extend_from_slice(if from[0] == gimli::DW_CFA_nop.0 { &[] } else { &from[..entry.offset_from(from)] });
            continue;
        };
        address = address.wrapping_add(steps.wrapping_mul(step));
        let steps = moves.range(start, address).and_then(|(_, end)| end.checked_sub(now)).ok_or(Unreadable)? / step;
        now += steps * step;
        match steps {
            ..0x40 => out.push(0x40 + steps as u8),
            0x40..0x100 => out.extend([2, steps as u8]),
            0x100..0x1_0000 => out.extend([3].into_iter().chain((steps as u16).to_le_bytes())),
            0x1_0000..0x1_0000_0000 => out.extend([4].into_iter().chain((steps as u32).to_le_bytes())),
            _ => return Err(Unreadable),
        }
    }
    Ok(())
}

/// `loaded_at` is the old and the new address of an `.eh_frame`.
pub(super) fn rewrite(data: DwarfBytes, loaded_at: Option<(u64, u64)>, moves: &Moves) -> Result<Vec<u8>> {
    let (mut rest, mut out) = (data, Vec::with_capacity(data.len()));
    let mut commons: HashMap<usize, CommonEntry> = HashMap::default();
    let common_mark = if loaded_at.is_some() { 0 } else { u32::MAX };
    while !rest.is_empty() {
        let (old_start, new_start, mut entry) = (rest.offset_from(data), out.len(), take_unit(&mut rest)?);
        // The empty entry that ends a table has no pointer.
        let pointer = entry.read_u32().ok();
        if pointer == Some(common_mark) {
            commons
                .insert(old_start, CommonEntry { offset: new_start, step: step_of(&mut entry, loaded_at.is_some())? });
        }
        let Some(pointer) = pointer.filter(|&pointer| pointer != common_mark).map(|pointer| pointer as usize) else {
            out.extend_from_slice(&data[old_start..rest.offset_from(data)]);
            continue;
        };
        let (common, start, size) = match loaded_at {
            Some((address, _)) => {
                let start = address.wrapping_add(old_start as u64 + 8).wrapping_add_signed(entry.read_i32()?.into());
                ((old_start + 4).wrapping_sub(pointer), start, entry.read_u32()?.into())
            }
            None => (pointer, entry.read_u64()?, entry.read_u64()?),
        };
        let common = commons.get(&common).ok_or(Unreadable)?;
        let Some((now, end)) = moves.range(start, start.wrapping_add(size)) else { continue };
        out.extend_from_slice(&[0; 4]);
        if let Some((_, address)) = loaded_at {
            require(take_block(&mut entry)?.is_empty())?;
            let distance = now.wrapping_sub(address).wrapping_sub(new_start as u64 + 8);
            let words = [(new_start + 4 - common.offset) as u32, distance as u32, end.wrapping_sub(now) as u32];
            out.extend(words.into_iter().flat_map(u32::to_le_bytes).chain([0]));
        } else {
            out.extend_from_slice(&(common.offset as u32).to_le_bytes());
            out.extend([now, end.wrapping_sub(now)].into_iter().flat_map(u64::to_le_bytes));
        }
        rewrite_instructions(entry, (start, now), common.step, moves, &mut out)?;
        let is_last = { rest }.read_u32().unwrap_or(0) == 0;
        out.resize(out.len().next_multiple_of(if loaded_at.is_some() && !is_last { 4 } else { 8 }), 0);
        close_unit(&mut out, new_start)?;
    }
    Ok(out)
}
