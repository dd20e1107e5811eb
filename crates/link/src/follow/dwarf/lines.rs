//! Line tables: each program is run, and written again for the new addresses under its old header.

use gimli::leb128::write::Leb128;
use gimli::{ColumnType, DebugLine, DebugLineOffset, Format, LineInstruction, LineProgramHeader, LineRow};

use super::bytes::{DwarfBytes, Result, close_unit, push_unsigned, require};
use super::{Moves, Offsets};

/// The byte before the length of an extended opcode.
const EXTENDED: u8 = 0;

struct ProgramWriter<'a> {
    out: &'a mut Vec<u8>,
    header: &'a LineProgramHeader<DwarfBytes<'a>>,
    /// The last row of the open sequence, and its new address.
    last: Option<(LineRow, u64)>,
}

fn column(row: &LineRow) -> u64 {
    if let ColumnType::Column(column) = row.column() { column.get() } else { 0 }
}

fn line(row: &LineRow) -> i64 {
    row.line().map_or(0, |line| line.get() as i64)
}

impl ProgramWriter<'_> {
    fn standard(&mut self, opcode: gimli::DwLns, operand: u64) {
        self.out.push(opcode.0);
        push_unsigned(self.out, operand);
    }

    fn extended(&mut self, opcode: gimli::DwLne, operand: &[u8]) {
        self.out.extend([EXTENDED, 1 + operand.len() as u8, opcode.0]);
        self.out.extend(operand);
    }

    /// Sets the address if it cannot be reached in steps. Returns the steps that are still to be taken.
    fn go_to(&mut self, address: u64) -> u64 {
        let step = u64::from(self.header.minimum_instruction_length());
        let distance = self.last.map(|(_, last)| address - last).filter(|distance| distance % step == 0);
        if distance.is_none() {
            self.extended(gimli::DW_LNE_set_address, &address.to_le_bytes());
        }
        distance.unwrap_or(0) / step
    }

    fn row(&mut self, row: &LineRow, address: u64) {
        let (last, steps) = (self.last.map_or(LineRow::new(self.header), |(last, _)| last), self.go_to(address));
        let changes = [
            (gimli::DW_LNS_set_file, last.file_index(), row.file_index()),
            (gimli::DW_LNS_set_column, column(&last), column(row)),
            (gimli::DW_LNS_set_isa, last.isa(), row.isa()),
        ];
        for (opcode, _, new) in changes.into_iter().filter(|(_, old, new)| old != new) {
            self.standard(opcode, new);
        }
        if row.discriminator() != 0 {
            self.extended(gimli::DW_LNE_set_discriminator, Leb128::unsigned(row.discriminator()).bytes());
        }
        let flags = [
            (gimli::DW_LNS_negate_stmt, row.is_stmt() != last.is_stmt()),
            (gimli::DW_LNS_set_basic_block, row.basic_block()),
            (gimli::DW_LNS_set_prologue_end, row.prologue_end()),
            (gimli::DW_LNS_set_epilogue_begin, row.epilogue_begin()),
        ];
        self.out.extend(flags.into_iter().filter(|&(_, is_set)| is_set).map(|(opcode, _)| opcode.0));

        let lines = line(row).wrapping_sub(line(&last));
        if let Some(special) = self.special_opcode(lines, steps) {
            self.out.push(special);
        } else {
            if lines != 0 {
                self.out.push(gimli::DW_LNS_advance_line.0);
                self.out.extend(Leb128::signed(lines).bytes());
            }
            if steps != 0 {
                self.standard(gimli::DW_LNS_advance_pc, steps);
            }
            self.out.push(gimli::DW_LNS_copy.0);
        }
        self.last = Some((*row, address));
    }

    /// The one byte that advances by both and makes a row, if there is one.
    fn special_opcode(&self, lines: i64, steps: u64) -> Option<u8> {
        let range = self.header.line_range();
        let slot =
            u8::try_from(lines.wrapping_sub(self.header.line_base().into())).ok().filter(|&slot| slot < range)?;
        u8::try_from(steps).ok()?.checked_mul(range)?.checked_add(slot)?.checked_add(self.header.opcode_base())
    }

    fn end_sequence(&mut self, address: u64) {
        let Some((_, last)) = self.last else { return };
        let steps = self.go_to(address.max(last));
        self.standard(gimli::DW_LNS_advance_pc, steps);
        self.extended(gimli::DW_LNE_end_sequence, &[]);
        self.last = None;
    }

    /// Writes a sequence, whose last row marks its end. Functions that have changed places break it in pieces.
    fn sequence(&mut self, rows: &[LineRow], moves: &Moves) {
        let mut reached = 0;
        for (row, next) in rows.iter().zip(&rows[1..]) {
            let (start, range) = (moves.start(row.address()), moves.range(row.address(), next.address()));
            let Some((address, (_, end))) = start.zip(range) else { continue };
            if self.last.is_some_and(|(_, last)| address < last) {
                self.end_sequence(reached);
            }
            self.row(row, address);
            reached = end;
        }
        self.end_sequence(reached);
    }
}

/// Refuses a program that says more than its rows do, or whose header lacks the opcodes that are written.
fn check(header: &LineProgramHeader<DwarfBytes>) -> Result<()> {
    use LineInstruction::{DefineFile, UnknownExtended, UnknownStandard0, UnknownStandard1, UnknownStandardN};
    require(header.format() == Format::Dwarf32 && header.address_size() == 8)?;
    require(header.maximum_operations_per_instruction() == 1 && header.opcode_base() >= 10)?;
    let mut instructions = header.instructions();
    while let Some(instruction) = instructions.next_instruction(header)? {
        let is_unknown = matches!(instruction, UnknownStandard0(_) | UnknownStandard1(..) | UnknownStandardN(..));
        require(!is_unknown && !matches!(instruction, DefineFile(_) | UnknownExtended(..)))?;
    }
    Ok(())
}

pub(super) fn rewrite(data: DwarfBytes, moves: &Moves, offsets: &mut Offsets) -> Result<Vec<u8>> {
    let (mut start, mut out) = (0, Vec::with_capacity(data.len()));
    while start < data.len() {
        let program = DebugLine::from(data).program(DebugLineOffset(start), 8, None, None)?;
        let (header, new_start) = (&program.header().clone(), out.len());
        check(header)?;
        offsets.insert(start, new_start);
        out.extend_from_slice(&data[start..header.raw_program_buf().offset_from(data)]);
        let (mut rows, mut sequence) = (program.rows(), Vec::new());
        while let Some((_, row)) = rows.next_row()? {
            sequence.push(*row);
            if row.end_sequence() {
                ProgramWriter { out: &mut out, header, last: None }.sequence(&sequence, moves);
                sequence.clear();
            }
        }
        require(sequence.is_empty())?;
        close_unit(&mut out, new_start)?;
        start += 4 + header.unit_length();
    }
    Ok(out)
}
