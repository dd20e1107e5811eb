//! `.amdhsa_kernel`.

use std::ops::Range;

use gfxasm_codeobj::consts::*;
use gfxasm_descriptor::{Descriptor, Directives, Fault, Field, Note, Role};
use gfxasm_syntax::expr::{Binary, Expr, Specifier, SymbolId, Term, Value, parse_expression};
use gfxasm_syntax::{Cursor, Error, Result};

use super::block::{self, Item};
use super::descriptor_text;
use crate::assembler::Assembler;
use crate::sections::Position;
use crate::sources::Location;
use crate::symbols::Definition;
use crate::{Product, Severity};

pub const END: &str = ".end_amdhsa_kernel";
const PREFIX: &[u8] = b".amdhsa_";
const ENTRY: Range<usize> = Descriptor::ENTRY.offset as usize / 8..Descriptor::ENTRY.offset as usize / 8 + 8;

/// One directive of a block.
pub struct Line {
    pub field: Field,
    pub value: Value,
    span: Range<usize>,
}

#[derive(Default)]
pub struct Block<'a> {
    /// In the order of the source.
    pub lines: Vec<Line>,
    pub directives: Directives,
    notes: Vec<Note>,
    pub note_lines: Vec<&'a [u8]>,
    /// What a note gives for the code: a label or an offset.
    entry: Option<Value>,
}

/// A descriptor in the output.
pub struct Kernel {
    pub symbol: SymbolId,
    pub position: Position,
    /// Whether it is an `amd_kernel_code_t`, which has its register counts and wave size in the same bits.
    pub is_kernel_code: bool,
    name: Location,
    /// The lines that allocate registers, and those with late values.
    locations: Vec<(Field, Location)>,
    late: Option<Box<Late>>,
}

struct Late {
    values: Vec<(Field, Value)>,
    directives: Directives,
    notes: Vec<Note>,
}

pub fn block(assembler: &mut Assembler<'_>, start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
    let name_start = cursor.at;
    let symbol = assembler.symbol_operand(cursor);
    let name_span = cursor.span_from(name_start);
    let symbol = symbol.and_then(|symbol| super::target::require_processor(assembler, &name_span).map(|()| symbol));
    if symbol.is_err() && !assembler.is_llvm() {
        block::skip_if_block(cursor, ".amdhsa_kernel");
    }
    let symbol = symbol?;
    let mut block = Block { lines: Vec::with_capacity(48), ..Block::default() };
    let end = block::read_fields(assembler, cursor, (start, END), |assembler, item, span, cursor| match item {
        Item::Name(name) => block.read_line(assembler, name, span, cursor),
        Item::Note(text) => block.read_note(assembler, text, span, cursor),
    })?;
    let Some(end) = end else { return Ok(()) };
    block.check(assembler, end)?;
    if assembler.echo.is_some() {
        descriptor_text::echo(assembler, symbol, &block);
        return Ok(());
    }
    block.emit(assembler, symbol, name_span, cursor)
}

impl<'a> Block<'a> {
    fn read_line(
        &mut self,
        assembler: &mut Assembler<'_>,
        name: &[u8],
        span: Range<usize>,
        cursor: &mut Cursor<'_>,
    ) -> Result<()> {
        let processor = assembler.settings.processor();
        let Some(name) = name.strip_prefix(PREFIX) else {
            return Err(Error::new(span, format!("expected an `.amdhsa_` directive or `{END}`")));
        };
        let field = Field::directive(name, processor, self.lines.last().map(|line| line.field)).map_err(|why| {
            let known = Field::of(processor).filter(|field| field.is_directive()).map(|field| field.name().as_bytes());
            let error = Error::new(span.clone(), why);
            let meant = assembler.messages.closest(name, known);
            meant
                .map(|it| format!("did you mean `.amdhsa_{}`?", it.escape_ascii()))
                .into_iter()
                .fold(error, Error::with_help)
        })?;
        if self.directives.has(field) {
            return Err(Error::new(span, format!("`.amdhsa_{}` is repeated in this descriptor", field.name())));
        }
        let start = cursor.at;
        let mut value = parse_expression(cursor, assembler)?;
        if matches!((&value, field.role()), (Value::Late(_), Role::Early(_))) {
            value = assembler.constant(&value).map_or(value, Value::Constant);
        }
        let span = cursor.span_from(start);
        let set = match value {
            Value::Constant(value) => self.directives.set(field, value, &assembler.settings),
            Value::Late(_) => self.directives.set_late(field),
        };
        set.map_err(|why| Error::new(span.clone(), why))?;
        self.lines.push(Line { field, value, span });
        Ok(())
    }

    fn read_note(
        &mut self,
        assembler: &mut Assembler<'_>,
        text: &[u8],
        span: Range<usize>,
        cursor: &Cursor<'a>,
    ) -> Result<()> {
        let line = cursor.text[span.clone()].trim_ascii_end();
        let mut operand = Cursor { text: cursor.text, at: span.start + line.len() - text.len() };
        if text.starts_with(PREFIX) {
            let (start, name) = (operand.at, operand.name());
            return self.read_line(assembler, name, start..start + name.len(), &mut operand);
        }
        self.note_lines.push(line);
        if operand.name() == b"entry" && operand.eat(b'=') {
            self.entry = Some(parse_expression(&mut operand, assembler)?);
            return Ok(());
        }
        self.notes
            .push(Note::of_descriptor(text, assembler.settings.processor()).map_err(|why| Error::new(span, why))?);
        Ok(())
    }

    pub fn line(&self, field: Field) -> Option<&Line> {
        self.lines.iter().find(|line| line.field == field)
    }

    fn check(&self, assembler: &Assembler<'_>, end: Range<usize>) -> Result<()> {
        let is_llvm = assembler.is_llvm();
        if let Err(Fault { field, message }) = self.directives.check(&assembler.settings) {
            // llvm-mc reports at the end of the block all but a count of registers.
            let is_on_line = !is_llvm || matches!(field, Field::NextFreeVgpr | Field::NextFreeSgpr);
            return Err(Error::new(
                self.line(field).filter(|_| is_on_line).map_or(end, |line| line.span.clone()),
                message,
            ));
        }
        if is_llvm && self.directives.value(Field::KernargSize, &assembler.settings).is_none() {
            return Err(Error::new(end, "`.amdhsa_kernarg_size` needs a value that is known at the end of the block"));
        }
        Ok(())
    }

    fn emit(
        self,
        assembler: &mut Assembler<'_>,
        symbol: SymbolId,
        name_span: Range<usize>,
        cursor: &Cursor<'_>,
    ) -> Result<()> {
        let Block { lines, directives, notes, entry, .. } = self;
        let bytes =
            encode(assembler, &directives, &notes).map_err(|fault| Error::new(name_span.clone(), fault.message))?;
        let descriptor = define_symbol(assembler, symbol, &name_span)?;
        let location = assembler.location(cursor, name_span);
        let is_kept = |line: &Line| line.value.constant().is_none() || line.field.role() == Role::Granules;
        let kept: Vec<Line> = lines.into_iter().filter(is_kept).collect();
        let locations = kept.iter().map(|line| (line.field, assembler.location(cursor, line.span.clone()))).collect();
        let mut values: Vec<_> = kept
            .into_iter()
            .filter(|line| line.value.constant().is_none())
            .map(|line| (line.field, line.value))
            .collect();
        // The symbol table lists symbols as the bytes come to use them.
        values.sort_by_key(|&(field, _)| {
            (field.bits().offset / 32, descriptor_text::is_derived(field).then_some(field as u8))
        });
        let (before, after) =
            values.split_at(values.partition_point(|(field, _)| field.bits().offset < Descriptor::ENTRY.offset));

        let position = assembler.sections.position();
        before.iter().for_each(|(_, value)| assembler.symbols.register_all(value));
        assembler.emit_bytes(&bytes.0[..ENTRY.start]);
        let (code, offset) = entry_offset(assembler, entry.unwrap_or(Value::symbol(symbol)), descriptor);
        assembler.emit_value(offset, ENTRY.len() as u8, Some(location));
        let counts_sgprs = directives.granules(Field::NextFreeSgpr, &assembler.settings).is_none();
        for (_, value) in
            after.iter().filter(|(field, _)| counts_sgprs || field.bits().offset != Field::NextFreeSgpr.bits().offset)
        {
            assembler.symbols.register_all(value);
        }
        assembler.emit_bytes(&bytes.0[ENTRY.end..]);

        assembler.budget.count_text(size_of_val(&notes[..]));
        values.iter().for_each(|(_, value)| assembler.budget.count_value(value));
        let late = (!values.is_empty()).then(|| Box::new(Late { values, directives, notes }));
        assembler.amdgpu.kernels.push(Kernel {
            symbol: code.unwrap_or(symbol),
            position,
            is_kernel_code: false,
            name: location,
            locations,
            late,
        });
        Ok(())
    }
}

fn encode(
    assembler: &Assembler<'_>,
    directives: &Directives,
    notes: &[Note],
) -> std::result::Result<Descriptor, Fault> {
    let mut descriptor = directives.encode(&assembler.settings)?;
    notes.iter().for_each(|note| note.apply(&mut descriptor.0));
    Ok(descriptor)
}

/// Places `NAME.kd`, which is as visible as the kernel was so far.
fn define_symbol(assembler: &mut Assembler<'_>, kernel: SymbolId, span: &Range<usize>) -> Result<SymbolId> {
    let code = &assembler.symbols[kernel];
    let binding = code.binding.unwrap_or(if code.definition == Definition::Undefined { STB_GLOBAL } else { STB_LOCAL });
    let (other, name) = (code.other, [code.name, Descriptor::SUFFIX].concat());
    let id = assembler.symbols.named(&name);
    let id = assembler.definable(id, span)?;
    let symbol = &mut assembler.symbols[id];
    (symbol.binding, symbol.other, symbol.kind, symbol.redefinable, symbol.held) =
        (Some(binding), other, STT_OBJECT, false, true);
    assembler.symbols.set_size(id, Value::Constant(Descriptor::SIZE as i64), None);
    assembler.place_label(id);
    // The descriptor's distance to the code must be settled by linking, so nothing may preempt the kernel.
    if other & 3 == STV_DEFAULT {
        assembler.symbols[kernel].other |= STV_PROTECTED;
    }
    Ok(id)
}

/// The code's symbol, if `entry` is one, and the value of the field.
fn entry_offset(assembler: &mut Assembler<'_>, entry: Value, descriptor: SymbolId) -> (Option<SymbolId>, Value) {
    let Value::Late(expr) = &entry else { return (None, entry) };
    let Some(code) = expr.as_symbol() else { return (None, entry.binary(Binary::Subtract, Value::symbol(descriptor))) };
    assembler.symbols[code].held = true;
    let terms =
        [Term::Symbol(code, Some(Specifier::Rel64)), Term::Symbol(descriptor, None), Term::Binary(Binary::Subtract)];
    (Some(code), Value::Late(Expr::from_terms(terms.into())))
}

impl Kernel {
    pub fn with_kernel_code(
        symbol: SymbolId,
        position: Position,
        name: Location,
        locations: Vec<(Field, Location)>,
    ) -> Kernel {
        Kernel { symbol, position, is_kernel_code: true, name, locations, late: None }
    }

    pub fn location(&self, field: Field) -> Option<Location> {
        self.locations.iter().find(|(other, _)| *other == field).map(|&(_, location)| location)
    }

    /// Only a loadable object has its final alignment; before that, a linker may still put the section well.
    pub fn warn_if_misaligned(&self, assembler: &mut Assembler<'_>) {
        const ALIGNMENT: u64 = Descriptor::SIZE as u64;
        let section = &assembler.sections.all[assembler.sections.section_of(self.position) as usize];
        let is_loose = assembler.options.product == Product::Loadable && section.alignment < ALIGNMENT;
        if (is_loose || !assembler.sections.offset_of(self.position).is_multiple_of(ALIGNMENT))
            && let Some(diagnostic) = assembler.diagnose(
                Severity::Warning,
                Some(self.name),
                "this descriptor is not aligned to 64 bytes".into(),
            )
        {
            diagnostic.help = Some("put `.p2align 6` before it".into());
        }
    }

    /// Stores the values that had to wait. Each must fit; the checks between fields have had their turn.
    pub fn resolve(&mut self, assembler: &mut Assembler<'_>) {
        let Some(mut late) = self.late.take() else { return };
        for (field, value) in &late.values {
            let value =
                assembler.constant(value).map_err(|why| format!("`.amdhsa_{}` has no value: {why}", field.name()));
            if let Err(why) = value.and_then(|value| late.directives.set(*field, value, &assembler.settings)) {
                assembler.error(self.location(*field), why);
            }
        }
        match encode(assembler, &late.directives, &late.notes) {
            Ok(Descriptor(new)) => {
                let old = assembler.sections.bytes_mut(self.position, Descriptor::SIZE);
                old[..ENTRY.start].copy_from_slice(&new[..ENTRY.start]);
                old[ENTRY.end..].copy_from_slice(&new[ENTRY.end..]);
            }
            Err(fault) => assembler.error(self.location(fault.field), fault.message),
        }
    }
}
