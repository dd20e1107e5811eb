//! `.amdhsa_kernel`.

use gfxasm_descriptor::{DescriptorNote, DirectiveFault, Field, FieldRole};
use gfxasm_syntax::expr::ExprValue;
use gfxasm_syntax::{Error, Result};
use gfxasm_target::Settings;

use super::Operands;
use super::block::{self, Item};
use crate::scan::Excerpt;
use crate::statement::{FieldLine, KernelBlock, Receiver, Statement};

const PREFIX: &str = ".amdhsa_";

pub fn block(line: &mut Operands<impl Receiver>, settings: &Settings) -> Result<()> {
    let (rules, name) = (line.env.rules, line.symbol_at(false));
    let name = name.and_then(|(symbol, at)| match settings.has_processor || !rules.source_states_target {
        true => Ok((symbol, at)),
        false => {
            Err(at.error("a descriptor needs a processor: give `--mcpu`, or start the source with `.amdgcn_target`"))
        }
    });
    let (symbol, name) = name.inspect_err(|_| block::skip_refused(line, ".amdhsa_kernel"))?;
    let (lines, (directives, notes, note_lines, entry)) = (Vec::with_capacity(48), Default::default());
    let mut block = KernelBlock { symbol, lines, directives, notes, note_lines, entry };
    let end = block::read_fields(line, KernelBlock::END, |line, item, at| match item {
        Item::Name(name) => read_field(line, &mut block, settings, name, at),
        Item::Note(text) => read_note(line, &mut block, settings, text, at),
    })?;
    let Some(end) = end else { return Ok(()) };
    if let Err(DirectiveFault { field, message }) = block.directives.check(settings) {
        let is_on_line = rules.errors_on_their_lines || matches!(field, Field::NextFreeVgpr | Field::NextFreeSgpr);
        return Err(block.line(field).filter(|_| is_on_line).map_or(end, |line| line.at).error(message));
    }
    if !rules.extensions && block.directives.value(Field::KernargSize, settings).is_none() {
        return Err(end.error("`.amdhsa_kernarg_size` needs a value that is known at the end of the block"));
    }
    line.out.accept(Statement::Kernel(&block), name)
}

fn read_field<'a>(
    line: &mut Operands<'a, '_, impl Receiver>,
    block: &mut KernelBlock<'a>,
    settings: &Settings,
    name: &[u8],
    at: Excerpt<'_>,
) -> Result<()> {
    let Some(name) = name.strip_prefix(PREFIX.as_bytes()) else {
        return Err(at.error(format!("expected an `{PREFIX}` directive or `{}`", KernelBlock::END)));
    };
    let processor = settings.processor();
    let field = Field::directive(name, processor, block.lines.last().map(|line| line.field)).map_err(|why| {
        let known = Field::of(processor).filter(|field| field.is_directive()).map(|field| field.name().as_bytes());
        line.env.suggestion(PREFIX, name, known).into_iter().fold(at.error(why), Error::with_help)
    })?;
    if block.directives.has(field) {
        return Err(at.error(format!("`{PREFIX}{}` is repeated in this descriptor", field.name())));
    }
    let (start, mut value) = (line.at, line.expression()?);
    if let (ExprValue::Late(expr), FieldRole::Early(_)) = (&value, field.role()) {
        value = line.out.symbols().evaluate_now(expr).map_or(value, ExprValue::Constant);
    }
    let set = match value {
        ExprValue::Constant(value) => block.directives.set(field, value, settings),
        ExprValue::Late(_) => block.directives.set_late(field),
    };
    let at = line.since(start);
    set.map(|()| block.lines.push(FieldLine { field, value, at })).map_err(|why| at.error(why))
}

/// A note holds a directive that llvm-mc would refuse, the kernel's entry, or bits that no directive sets.
fn read_note<'a>(
    line: &mut Operands<'a, '_, impl Receiver>,
    block: &mut KernelBlock<'a>,
    settings: &Settings,
    text: &[u8],
    at: Excerpt<'a>,
) -> Result<()> {
    let (start, end) = (at.span().end - text.len(), line.at);
    line.at = start;
    let (name, is_directive) = (line.name(), text.starts_with(PREFIX.as_bytes()));
    block.note_lines.extend((!is_directive).then(|| &at.text[at.span()]));
    let result = if is_directive {
        read_field(line, block, settings, name, line.since(start))
    } else if name == b"entry" && line.eat(b'=') {
        line.expression().map(|entry| block.entry = Some(entry))
    } else {
        DescriptorNote::of_descriptor(text, settings.processor())
            .map(|note| block.notes.push(note))
            .map_err(|why| at.error(why))
    };
    line.at = end;
    result
}
