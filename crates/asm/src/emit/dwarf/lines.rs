//! The line table's program.

use gfxasm_syntax::expr::{ExprValue, SymbolId};
use gimli::constants::*;

use super::files::{FileTable, LineStrings};
use super::{ADDRESS_SIZE, CODE_UNIT};
use crate::emit::module::{LineEntry, Module, push_leb128, push_uleb128};
use crate::statement::LocRow;

const END_SEQUENCE: [u8; 3] = [0, 1, 1];
const SET_ADDRESS: [u8; 3] = [0, 1 + ADDRESS_SIZE, 2];
/// How many operands each standard opcode has.
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];

const LINE_BASE: i64 = -5;
const LINE_RANGE: u64 = 14;
const FIRST_SPECIAL: u64 = 13;
/// The step of `DW_LNS_const_add_pc`.
const CONSTANT_STEP: u64 = (255 - FIRST_SPECIAL) / LINE_RANGE;

/// Appends the shortest way to a row so many lines and code units on.
fn push_step(out: &mut Vec<u8>, mut lines: i64, units: u64) {
    let lines_fit = (LINE_BASE..LINE_BASE + LINE_RANGE as i64).contains(&lines);
    if !lines_fit {
        out.push(DW_LNS_advance_line.0);
        push_leb128(out, std::mem::take(&mut lines), true, 0);
    }
    let special =
        |units: u64| u8::try_from(units.checked_mul(LINE_RANGE)? + FIRST_SPECIAL + (lines - LINE_BASE) as u64).ok();
    if (lines, units) == (0, 0) {
        out.push(DW_LNS_copy.0);
    } else if let Some(opcode) = special(units) {
        out.push(opcode);
    } else if let Some(opcode) = units.checked_sub(CONSTANT_STEP).and_then(special) {
        out.extend([DW_LNS_const_add_pc.0, opcode]);
    } else {
        out.push(DW_LNS_advance_pc.0);
        push_uleb128(out, units);
        out.push(special(0).filter(|_| lines_fit).unwrap_or(DW_LNS_copy.0));
    }
}

fn push_end(out: &mut Vec<u8>, units: u64) {
    match units {
        0 => {}
        CONSTANT_STEP => out.push(DW_LNS_const_add_pc.0),
        _ => {
            out.push(DW_LNS_advance_pc.0);
            push_uleb128(out, units);
        }
    }
    out.extend(END_SEQUENCE);
}

/// Appends what sets every register but the line and the address.
fn push_changes(out: &mut Vec<u8>, before: LocRow, row: LocRow, version: u8) {
    let set = |out: &mut Vec<u8>, opcode: u8, old: u32, new: u32| {
        if old != new {
            out.push(opcode);
            push_uleb128(out, new.into());
        }
    };
    set(out, DW_LNS_set_file.0, before.file, row.file);
    set(out, DW_LNS_set_column.0, before.column.into(), row.column.into());
    if row.discriminator != 0 && version >= 4 {
        out.extend([0, 2 + row.discriminator.ilog2() as u8 / 7]);
        set(out, DW_LNE_set_discriminator.0, 0, row.discriminator);
    }
    set(out, DW_LNS_set_isa.0, before.isa.into(), row.isa.into());
    out.extend((before.is_inside_statement != row.is_inside_statement).then_some(DW_LNS_negate_stmt.0));
    out.extend(LocRow::MARKS.iter().zip(row.marks).filter(|mark| mark.1).map(|(mark, _)| mark.1));
}

/// `start` is a label to place at the start of the table.
pub fn emit(module: &mut Module<'_>, files: &FileTable, start: Option<SymbolId>) {
    let (version, mut strings) = (files.version, LineStrings::default());
    module.enter(".debug_line");
    start.into_iter().for_each(|start| module.place_label(start));
    module.with_length(|module| {
        module.emit_integer(version.into(), 2);
        if version >= 5 {
            module.put_bytes(&[ADDRESS_SIZE, 0]);
        }
        module.with_length(|module| {
            module.put_bytes(&[CODE_UNIT as u8, 1][..1 + usize::from(version >= 4)]);
            module.put_bytes(&[1, LINE_BASE as u8, LINE_RANGE as u8, FIRST_SPECIAL as u8]);
            module.put_bytes(&OPERAND_COUNTS);
            if version >= 5 { files.emit_described_lists(module, &mut strings) } else { files.emit_plain_lists(module) }
        });
        emit_sequences(module, version);
    });
    if version >= 5 {
        let section = module.usual_section(b".debug_line_str");
        module.in_section(section, |module| module.put_bytes(&strings.bytes));
    }
}

/// One sequence for each section, in the order in which the sections got their first rows.
fn emit_sequences(module: &mut Module<'_>, version: u8) {
    let mut entries = std::mem::take(&mut module.sections.rows);
    let mut ranks = vec![usize::MAX; module.sections.all.len()];
    for (index, entry) in entries.iter().enumerate().rev() {
        ranks[module.sections.section_of(entry.0) as usize] = index;
    }
    // Subsections can put later rows at lower addresses, and a sequence cannot go back.
    entries
        .sort_by_key(|entry| (ranks[module.sections.section_of(entry.0) as usize], module.sections.offset_of(entry.0)));
    let mut last: Option<(LocRow, u64)> = None;
    for (index, &(position, entry)) in entries.iter().enumerate() {
        let (section, offset) = module.sections.address(position);
        match entry {
            LineEntry::Label(id) => {
                if let Some((_, from)) = last.take() {
                    push_end(&mut module.sections.piece().data, (offset - from) / CODE_UNIT);
                }
                module.place_named_label(id);
            }
            LineEntry::Row(row) => {
                let (before, from) = last.unwrap_or((LocRow { file: 1, line: 1, ..LocRow::default() }, offset));
                push_changes(&mut module.sections.piece().data, before, row, version);
                if last.replace((row, offset)).is_none() {
                    module.put_bytes(&SET_ADDRESS);
                    let label = module.label_at(position);
                    module.put_value(ExprValue::symbol(label), ADDRESS_SIZE, None);
                }
                let lines = i64::from(row.line) - i64::from(before.line);
                push_step(&mut module.sections.piece().data, lines, (offset - from) / CODE_UNIT);
            }
        }
        if entries.get(index + 1).is_none_or(|next| module.sections.section_of(next.0) != section)
            && let Some((_, from)) = last.take()
        {
            let size = module.sections.all[section as usize].size;
            push_end(&mut module.sections.piece().data, size.saturating_sub(from) / CODE_UNIT);
        }
    }
}
