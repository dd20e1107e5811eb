//! `.amd_kernel_code_t` and `.amdgpu_hsa_kernel`.

use gfxasm_descriptor::DescriptorNote;
use gfxasm_descriptor::kernel_code::{KernelCode, MEMBERS, Member};
use gfxasm_syntax::expr::ExprValue;
use gfxasm_syntax::{Error, Result};
use gfxasm_target::Settings;

use super::Operands;
use super::block::{self, Item};
use crate::scan::{self, Excerpt};
use crate::statement::{KernelCodeBlock, MemberLine, Receiver, Statement};

/// A member that the header has lost. Sources still set it.
const OBSOLETE: &[u8] = b"max_scratch_backing_memory_byte_size";

pub fn mark_kernel(line: &mut Operands<impl Receiver>) -> Result<()> {
    line.symbol_at(false).and_then(|(id, at)| line.out.accept(Statement::KernelSymbol(id), at))
}

pub fn block(line: &mut Operands<impl Receiver>, settings: &Settings) -> Result<()> {
    let (env, mut defaults) = (line.env, KernelCode::new(settings));
    // LLVM 22 extends the top bit of the first resource register over all of the second.
    if env.rules.copies_llvm_faults && defaults.get("enable_fwd_progress") == 1 {
        KernelCode::SECOND_REGISTER.set(&mut defaults.0, u64::MAX);
        let message =
            "like llvm-mc, this sets each bit of compute_pgm_rsrc2 that the block leaves out; `gfxasm as` does not";
        env.warn(line.head, message);
    }
    let (mut code, mut lines, mut notes, mut note_lines) = (KernelCode(defaults.0), Vec::new(), Vec::new(), Vec::new());
    let end = block::read_fields(line, KernelCodeBlock::END, |line, item, at| {
        match item {
            Item::Name(OBSOLETE) => scan::to_end(line),
            Item::Name(name) => lines.push(read_member(line, &mut code, settings, name, at)?),
            Item::Note(text) => {
                notes.push(DescriptorNote::of_kernel_code(text).map_err(|why| at.error(why))?);
                note_lines.push(&at.text[at.span()]);
            }
        }
        Ok(())
    })?;
    let Some(end) = end else { return Ok(()) };
    let is_late =
        |it: &MemberLine| it.value.constant().is_none() && it.member.bits.offset < KernelCode::SECOND_REGISTER.offset;
    let is_checked = !env.rules.copies_llvm_faults || !lines.iter().any(is_late);
    for MemberLine { member, value, location } in lines.iter().filter(|it| is_checked && it.member.is_in_register()) {
        if value.constant().is_some() && member.refuses(member.bits.get(&code.0), settings.processor()) {
            let location = env.rules.errors_on_their_lines.then_some(*location);
            env.error(location, format!("{} has no `{} = 1`", settings.processor(), member.name));
        }
    }
    line.out.accept(Statement::KernelCode(&KernelCodeBlock { defaults, code, lines, notes, note_lines }), end)
}

fn read_member(
    line: &mut Operands<impl Receiver>,
    code: &mut KernelCode,
    settings: &Settings,
    name: &[u8],
    at: Excerpt<'_>,
) -> Result<MemberLine> {
    let Some(member) = Member::named(name) else {
        let error = at.error(format!("`amd_kernel_code_t` has no member `{}`", name.escape_ascii()));
        let help = line.env.suggestion("", name, MEMBERS.iter().map(|member| member.name.as_bytes()));
        return Err(help.into_iter().fold(error, Error::with_help));
    };
    line.expect(b'=')?;
    let (start, may_be_late) = (line.at, member.may_be_late() || line.env.rules.extensions);
    let (value, at) = (if may_be_late { line.expression()? } else { line.constant()?.into() }, line.since(start));
    if let ExprValue::Constant(value) = value {
        code.set(member, value).map_err(|why| at.error(why))?;
        check_wave(line, settings, member, value as u64, at)?;
    }
    line.env.keep_value(&value);
    line.out.check_room(0, at)?;
    Ok(MemberLine { member, value, location: line.env.location(at) })
}

fn check_wave(
    line: &Operands<impl Receiver>,
    settings: &Settings,
    member: &Member,
    value: u64,
    at: Excerpt,
) -> Result<()> {
    let (Some(wave), rules) = (member.wave(value), line.env.rules) else { return Ok(()) };
    let message = if member.refuses(value, settings.processor()) {
        format!("`{} = {value}` means wave32, which {} does not have", member.name, settings.processor())
    } else if !rules.source_states_target && wave != settings.wave() && !settings.accepts_both_waves() {
        format!("`{} = {value}` needs -mattr=+wavefrontsize{}", member.name, wave.lanes())
    } else {
        return Ok(());
    };
    // llvm-mc has passed the end of the line when it looks at the value.
    let mut next = line.cursor;
    scan::skip_line(&mut next);
    let after = (next.at + 1).min(next.text.len());
    Err(if rules.errors_on_their_lines { at.error(message) } else { Error::new(after..after, message) })
}
