//! `.amd_kernel_code_t` and `.amdgpu_hsa_kernel`.

use std::ops::Range;

use gfxasm_codeobj::consts::STT_AMDGPU_HSA_KERNEL;
use gfxasm_descriptor::kernel_code::{KernelCode, MEMBERS, Member};
use gfxasm_descriptor::{Field, Note};
use gfxasm_syntax::expr::{Binary, Value, parse_constant, parse_expression};
use gfxasm_syntax::{Cursor, Error, Result};

use super::block::{self, Item};
use super::descriptor::Kernel;
use super::folding::Formula;
use crate::assembler::Assembler;
use crate::scan;
use crate::sections::Position;
use crate::sources::Location;

const END: &str = ".end_amd_kernel_code_t";
/// A member that the header no longer has. Sources still set it.
const OBSOLETE: &[u8] = b"max_scratch_backing_memory_byte_size";

struct Line {
    member: &'static Member,
    value: Value,
    location: Location,
}

/// A header that is in the output without some of its values.
pub struct Late {
    position: Position,
    code: KernelCode,
    lines: Vec<Line>,
    notes: Vec<Note>,
}

pub fn mark_kernel(assembler: &mut Assembler<'_>, _start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
    let id = assembler.symbol_operand(cursor)?;
    assembler.symbols[id].kind = STT_AMDGPU_HSA_KERNEL;
    assembler.echo_line(&[&"\t.amdgpu_hsa_kernel ", &id]);
    assembler.amdgpu.marked_kernel = Some(id);
    assembler.restart_register_counts();
    Ok(())
}

/// LLVM 22 extends the top bit of the first resource register over all of the second.
fn defaults(assembler: &Assembler<'_>) -> KernelCode {
    let mut code = KernelCode::new(&assembler.settings);
    if assembler.is_llvm() && code.get("enable_fwd_progress") == 1 {
        KernelCode::SECOND_REGISTER.set(&mut code.0, u64::MAX);
    }
    code
}

pub fn block(assembler: &mut Assembler<'_>, start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
    let mut code = defaults(assembler);
    if code != KernelCode::new(&assembler.settings) {
        let message =
            "like llvm-mc, this sets each bit of compute_pgm_rsrc2 that the block leaves out; `gfxasm as` does not";
        assembler.warn(cursor, cursor.span_from(start), message);
    }
    let (mut lines, mut notes, mut note_lines) = (Vec::new(), Vec::new(), Vec::new());
    let end = block::read_fields(assembler, cursor, (start, END), |assembler, item, span, cursor| {
        match item {
            Item::Name(OBSOLETE) => scan::to_end(cursor),
            Item::Name(name) => lines.push(read_line(assembler, &mut code, name, span, cursor)?),
            Item::Note(text) => {
                notes.push(Note::of_kernel_code(text).map_err(|why| Error::new(span.clone(), why))?);
                note_lines.push(&cursor.text[span]);
            }
        }
        Ok(())
    })?;
    let Some(end) = end else { return Ok(()) };
    let is_late =
        |line: &Line| line.value.constant().is_none() && line.member.bits.offset < KernelCode::SECOND_REGISTER.offset;
    let is_checked = !assembler.is_llvm() || !lines.iter().any(is_late);
    for line in lines.iter().filter(|line| is_checked && line.member.is_in_register()) {
        if line.value.constant().is_some()
            && line.member.refuses(line.member.bits.get(&code.0), assembler.settings.processor())
        {
            // llvm-mc gives this error no line.
            let location = (!assembler.is_llvm()).then_some(line.location);
            assembler.error(location, format!("{} has no `{} = 1`", assembler.settings.processor(), line.member.name));
        }
    }
    if assembler.echo.is_some() {
        echo(assembler, &code, &lines, &note_lines);
        return Ok(());
    }
    if let Some(symbol) = assembler.amdgpu.marked_kernel.take() {
        let end = assembler.location(cursor, end);
        let line_of = |field: Field| {
            (field, lines.iter().rfind(|line| line.member.bits == field.bits()).map_or(end, |line| line.location))
        };
        let locations = [Field::NextFreeVgpr, Field::NextFreeSgpr].map(line_of).into();
        assembler.amdgpu.kernels.push(Kernel::with_kernel_code(symbol, assembler.sections.position(), end, locations));
    }
    let late = Late { position: assembler.sections.position(), code, lines, notes };
    let mut waiting: Vec<&Line> = late.lines.iter().filter(|line| line.value.constant().is_none()).collect();
    waiting.sort_by_key(|line| line.member.bits.offset / if line.member.is_in_register() { 32 } else { 1 });
    waiting.iter().for_each(|line| assembler.symbols.register_all(&line.value));
    assembler.emit_bytes(&late.bytes());
    if !waiting.is_empty() {
        assembler.amdgpu.late_kernel_codes.push(late);
    }
    Ok(())
}

fn read_line(
    assembler: &mut Assembler<'_>,
    code: &mut KernelCode,
    name: &[u8],
    span: Range<usize>,
    cursor: &mut Cursor<'_>,
) -> Result<Line> {
    let Some(member) = Member::named(name) else {
        let error = Error::new(span, format!("`amd_kernel_code_t` has no member `{}`", name.escape_ascii()));
        let help = assembler.messages.suggestion(name, MEMBERS.iter().map(|member| member.name.as_bytes()));
        return Err(help.into_iter().fold(error, Error::with_help));
    };
    cursor.expect(b'=')?;
    let start = cursor.at;
    let may_be_late = member.may_be_late() || !assembler.is_llvm();
    let value =
        if may_be_late { parse_expression(cursor, assembler)? } else { parse_constant(cursor, assembler)?.into() };
    let span = cursor.span_from(start);
    if let Value::Constant(value) = value {
        code.set(member, value).map_err(|why| Error::new(span.clone(), why))?;
        check_wave(assembler, member, value as u64, span.clone(), cursor)?;
    }
    assembler.budget.count_value(&value);
    assembler.check_room(0, span.clone())?;
    Ok(Line { member, value, location: assembler.location(cursor, span) })
}

fn check_wave(
    assembler: &Assembler<'_>,
    member: &Member,
    value: u64,
    span: Range<usize>,
    cursor: &Cursor<'_>,
) -> Result<()> {
    let (Some(wave), settings) = (member.wave(value), &assembler.settings) else { return Ok(()) };
    let message = if member.refuses(value, settings.processor()) {
        format!("`{} = {value}` means wave32, which {} does not have", member.name, settings.processor())
    } else if assembler.is_llvm() && wave != settings.wave() && !settings.accepts_both_waves() {
        format!("`{} = {value}` needs -mattr=+wavefrontsize{}", member.name, wave.lanes())
    } else {
        return Ok(());
    };
    // llvm-mc has passed the end of the line when it looks at the value.
    let mut next = *cursor;
    scan::skip_line(&mut next);
    let after = (next.at + 1).min(next.text.len());
    Err(Error::new(if assembler.is_llvm() { after..after } else { span }, message))
}

/// As with a descriptor, llvm-mc prints a member of a register as its part of the expression for the whole.
fn echo(assembler: &mut Assembler<'_>, code: &KernelCode, lines: &[Line], notes: &[&[u8]]) {
    let defaults = defaults(assembler);
    let shifted = |formula: Formula, operator, member: &Member| match member.bits.offset % 32 {
        0 => formula,
        shift => formula.with(operator, i64::from(shift)),
    };
    let register = |index: u16| {
        let start = gfxasm_descriptor::Bits::new(index * 32, 32).get(&defaults.0) as i64;
        lines.iter().filter(|line| line.member.bits.offset / 32 == index).fold(
            Formula::from(start),
            |word, Line { member, value, .. }| {
                let others = i64::from(!((member.bits.max() << (member.bits.offset % 32)) as u32));
                let field = Formula::from(value.clone()).with(Binary::And, member.bits.max() as i64);
                word.with(Binary::And, others).with(Binary::Or, shifted(field, Binary::ShiftLeft, member))
            },
        )
    };
    assembler.echo_line(&[&"\t.amd_kernel_code_t"]);
    for member in MEMBERS {
        let formula = match lines.iter().rfind(|line| line.member == member) {
            _ if member.is_in_register() => shifted(register(member.bits.offset / 32), Binary::ShiftRight, member)
                .with(Binary::And, member.bits.max() as i64),
            Some(line) if member.may_be_late() || line.value.constant().is_none() => line.value.clone().into(),
            _ => member.printed(code).into(),
        };
        assembler.echo_line(&[&"\t\t", &member.name, &" = ", &formula.fold(assembler.settings.processor())]);
    }
    notes.iter().for_each(|note| assembler.echo_line(&[&"\t\t", note]));
    assembler.echo_line(&[&"\t", &END]);
}

impl Late {
    fn bytes(&self) -> [u8; KernelCode::SIZE] {
        let mut bytes = self.code.0;
        self.notes.iter().for_each(|note| note.apply(&mut bytes));
        bytes
    }

    /// Sets every member again, in order, since the last line for one wins.
    pub fn resolve(mut self, assembler: &mut Assembler<'_>) {
        for Line { member, value, location } in &self.lines {
            let value = assembler.constant(value).map_err(|why| format!("`{}` has no value: {why}", member.name));
            if let Err(why) = value.and_then(|value| self.code.set(member, value)) {
                assembler.error(*location, why);
            }
        }
        assembler.sections.bytes_mut(self.position, KernelCode::SIZE).copy_from_slice(&self.bytes());
    }
}
