//! gfxasm's own directives, which say what LLVM's cannot: a file's exact layout and conventions.

use gfxasm_codeobj::{Object, Printable};
use gfxasm_isa::{Flow, Trait};
use gfxasm_link::layout::ANCHOR_LABEL;
use gfxasm_link::layout::statements::{Argument, PREFIX, Statement, Value};
use gfxasm_link::{Layout, Options};
use gfxasm_syntax::expr::{SymbolId, token};
use gfxasm_syntax::{Conventions, Cursor, Error, Result};
use gfxasm_target::Wave;

use crate::assembler::Assembler;
use crate::{Product, Severity, scan};

#[derive(Default)]
pub struct State {
    layout: Layout,
    /// Whether `dis` wrote the source.
    has_version: bool,
}

fn argument<'a>(cursor: &mut Cursor<'a>) -> Result<Argument<'a>> {
    let mut ahead = *cursor;
    let key = str::from_utf8(ahead.name()).ok().filter(|key| !key.is_empty() && ahead.eat(b'='));
    if key.is_some() {
        *cursor = ahead;
    }
    let value = match cursor.peek() {
        b'0'..=b'9' => Value::Number(scan::integer(cursor)?),
        b'"' => Value::String(token::string(cursor)?),
        _ => Value::Word(token::symbol_name(cursor)?),
    };
    Ok(Argument { key, value })
}

fn set_wave(assembler: &mut Assembler<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
    let start = cursor.at;
    let wave = match scan::integer(cursor)? {
        32u64 => Wave::Wave32,
        64 => Wave::Wave64,
        _ => return Err(Error::new(cursor.span_from(start), "a wave has 32 or 64 lanes")),
    };
    let processor = assembler.settings.processor();
    if assembler.settings.has_processor && !processor.has_wave(wave) {
        return Err(Error::new(cursor.span_from(start), gfxasm_target::Error::LacksWave(processor, wave).to_string()));
    }
    assembler.settings.set_wave(wave);
    assembler.target_changed();
    Ok(())
}

/// Takes the operands of the directive `name`, which begins at `start`. Returns `false` if it is not one of these.
pub fn directive(assembler: &mut Assembler<'_>, name: &[u8], start: usize, cursor: &mut Cursor<'_>) -> Result<bool> {
    let Some(Ok(short_name)) = name.strip_prefix(PREFIX.as_bytes()).map(str::from_utf8) else { return Ok(false) };
    match short_name {
        "wave" => set_wave(assembler, cursor)?,
        "filler" => assembler.set_conventions(Conventions::parse(cursor, &assembler.isa())?),
        "unpadded_branches" => assembler.instructions.avoids_branch_bug = false,
        _ => {
            assembler.exact.has_version |= short_name == "version";
            let mut statement = Statement { name: short_name, arguments: Vec::new() };
            scan::each_operand(cursor, |cursor| {
                let first = cursor.at;
                statement.arguments.push(argument(cursor)?);
                assembler.budget.count_text(cursor.at - first);
                assembler.check_room(0, first..cursor.at)
            })?;
            assembler.exact.layout.apply(&statement).map_err(|why| Error::new(start..start + name.len(), why))?;
        }
    }
    scan::expect_end(cursor).map(|()| true)
}

/// Whether the source states its kind of file, and with it which sections keep their addends in their contents.
pub fn states_kind(assembler: &Assembler<'_>) -> bool {
    assembler.exact.layout.kind.is_some()
}

/// Whether the source states its ELF header itself, and so needs no processor.
pub fn states_header(assembler: &Assembler<'_>) -> bool {
    assembler.exact.layout.identity.is_some()
}

/// A label that stands for the program counter is wrong once a line comes between it and the instruction that reads it.
fn check_anchors(assembler: &mut Assembler<'_>, object: &Object<'_>) -> std::result::Result<(), String> {
    let count = if assembler.exact.has_version { assembler.symbols.all.len() as u32 } else { 0 };
    for id in (0..count).map(SymbolId) {
        let name = assembler.symbols[id].name;
        if name.starts_with(ANCHOR_LABEL.as_bytes())
            && let Some((section, offset)) = assembler.address_of(id)
        {
            let before = object.sections[section as usize].data.get(..offset as usize).unwrap_or_default();
            let reads_pc = |size: usize| {
                let found =
                    before.len().checked_sub(size).and_then(|start| assembler.isa().decode(&before[start..]).ok());
                found.is_some_and(|it| it.size() == size && (it.has(Trait::GetPc) || it.flow() == Flow::RelativeBranch))
            };
            if ![4, 8, 12].into_iter().any(reads_pc) {
                return Err(format!(
                    "`{}` stands for the program counter, so it must directly follow the instruction that reads it; \
                     put added lines after the label",
                    Printable(name)
                ));
            }
        }
    }
    Ok(())
}

/// The checks of [`finish`], for an object that becomes bare bytes.
pub fn check_raw(assembler: &mut Assembler<'_>, object: &Object<'_>) -> std::result::Result<(), String> {
    check_anchors(assembler, object)?;
    assembler.exact.layout.check_pins(object).map_err(|errors| errors.to_string())
}

/// Writes or links the object. An error is a message about the whole file.
pub fn finish<'s>(assembler: &mut Assembler<'s>, object: Object<'s>) -> std::result::Result<Vec<u8>, String> {
    check_anchors(assembler, &object)?;
    let options = Options::default();
    let product = match assembler.options.product {
        Product::Loadable => gfxasm_link::Product::Shared(&options),
        _ => gfxasm_link::Product::Relocatable,
    };
    assembler.exact.layout.has_new_listing = assembler.options.embed_listing;
    let mut warnings = Vec::new();
    let written = assembler.exact.layout.write(&assembler.options.name, object, product, &mut warnings);
    for warning in warnings {
        assembler.diagnose(Severity::Warning, None, warning);
    }
    written.map_err(|mut errors| {
        let last = errors.messages.pop().unwrap_or_default();
        errors.messages.into_iter().for_each(|message| assembler.error(None, message));
        last
    })
}
