//! Kernel descriptors and the older `amd_kernel_code_t`. Their bytes are appended at once, and made again after the
//! layout if some value had to wait.

use std::ops::Range;

use gfxasm_codeobj::consts::*;
use gfxasm_descriptor::kernel_code::KernelCode;
use gfxasm_descriptor::{Descriptor, DescriptorNote, DirectiveFault, Directives, Field, FieldRole};
use gfxasm_syntax::Result;
use gfxasm_syntax::expr::{Binary, Expr, ExprValue, Specifier, SymbolId, Term};

use super::definitions::definable;
use super::module::{Definition, Module, SectionPoint};
use crate::environment::SourceSpan;
use crate::scan::Excerpt;
use crate::statement::{KernelBlock, KernelCodeBlock, MemberLine};

/// The bytes of a descriptor that hold the distance to its code.
const ENTRY: Range<usize> = Descriptor::ENTRY.offset as usize / 8..Descriptor::ENTRY.offset as usize / 8 + 8;

/// A descriptor in the output.
pub struct PlacedKernel {
    /// That of the code.
    pub symbol: SymbolId,
    pub position: SectionPoint,
    /// Whether it is an `amd_kernel_code_t`, which has its register counts and wave size in the same bits.
    pub is_kernel_code: bool,
    pub name: SourceSpan,
    /// The lines that allocate registers, and those with late values.
    locations: Vec<(Field, SourceSpan)>,
    late: Option<Box<LateFields>>,
}

struct LateFields {
    values: Vec<(Field, ExprValue)>,
    directives: Directives,
    notes: Vec<DescriptorNote>,
}

#[derive(Default)]
pub struct Kernels {
    all: Vec<PlacedKernel>,
    /// The operand of the last `.amdgpu_hsa_kernel`, until its header comes.
    marked: Option<SymbolId>,
    late_headers: Vec<(SectionPoint, KernelCode, Vec<MemberLine>, Vec<DescriptorNote>)>,
}

fn with_notes<const N: usize>(mut bytes: [u8; N], notes: &[DescriptorNote]) -> [u8; N] {
    notes.iter().for_each(|note| note.apply(&mut bytes));
    bytes
}

impl Kernels {
    /// `at` is the kernel's name.
    pub fn add_descriptor(&mut self, module: &mut Module<'_>, block: &KernelBlock<'_>, at: Excerpt<'_>) -> Result<()> {
        let (env, KernelBlock { lines, directives, notes, .. }) = (module.env, block);
        let bytes = with_notes(directives.encode(&module.settings).map_err(|fault| at.error(fault.message))?.0, notes);
        let (descriptor, name) = (define_symbol(module, block.symbol, at)?, env.location(at));
        let kept =
            lines.iter().filter(|line| line.value.constant().is_none() || line.field.role() == FieldRole::Granules);
        let locations = kept.map(|line| (line.field, env.location(line.at))).collect();
        let late = lines.iter().filter(|line| line.value.constant().is_none());
        let mut values: Vec<_> = late.map(|line| (line.field, line.value.clone())).collect();
        // As in LLVM, the symbol table lists symbols in the order in which the bytes come to use them.
        values.sort_by_key(|&(field, _)| {
            (field.bits().offset / 32, KernelBlock::is_derived(field).then_some(field as u8))
        });
        let (before, after) =
            values.split_at(values.partition_point(|it| it.0.bits().offset < Descriptor::ENTRY.offset));

        let position = module.sections.position();
        before.iter().for_each(|(_, value)| module.symbols.enlist_all(value));
        module.put_bytes(&bytes[..ENTRY.start]);
        let (code, offset) =
            entry_offset(module, block.entry.clone().unwrap_or(ExprValue::symbol(block.symbol)), descriptor);
        module.put_value(offset, ENTRY.len() as u8, Some(name));
        let counts_sgprs = directives.granules(Field::NextFreeSgpr, &module.settings).is_none();
        let used = after.iter().filter(|it| counts_sgprs || it.0.bits().offset != Field::NextFreeSgpr.bits().offset);
        used.for_each(|(_, value)| module.symbols.enlist_all(value));
        module.put_bytes(&bytes[ENTRY.end..]);

        env.keep_text(size_of_val(&notes[..]));
        values.iter().for_each(|(_, value)| env.keep_value(value));
        let late =
            (!values.is_empty()).then(|| LateFields { values, directives: directives.clone(), notes: notes.clone() });
        let (symbol, late) = (code.unwrap_or(block.symbol), late.map(Box::new));
        self.all.push(PlacedKernel { symbol, position, is_kernel_code: false, name, locations, late });
        Ok(())
    }

    pub fn mark(&mut self, module: &mut Module<'_>, id: SymbolId) {
        (module.symbols[id].kind, self.marked) = (STT_AMDGPU_HSA_KERNEL, Some(id));
    }

    /// `end` is the directive that closes the block.
    pub fn add_header(&mut self, module: &mut Module<'_>, header: &KernelCodeBlock<'_>, end: Excerpt<'_>) {
        let (position, KernelCodeBlock { code, lines, notes, .. }) = (module.sections.position(), header);
        if let Some(symbol) = self.marked.take() {
            let name = module.env.location(end);
            let line_of = |field: Field| lines.iter().rfind(|line| line.member.bits == field.bits());
            let fields = [Field::NextFreeVgpr, Field::NextFreeSgpr];
            let locations = fields.map(|field| (field, line_of(field).map_or(name, |line| line.location))).into();
            self.all.push(PlacedKernel { symbol, position, is_kernel_code: true, name, locations, late: None });
        }
        let mut waiting: Vec<&MemberLine> = lines.iter().filter(|line| line.value.constant().is_none()).collect();
        waiting.sort_by_key(|line| line.member.bits.offset / if line.member.is_in_register() { 32 } else { 1 });
        waiting.iter().for_each(|line| module.symbols.enlist_all(&line.value));
        module.put_bytes(&with_notes(code.0, notes));
        if !waiting.is_empty() {
            self.late_headers.push((position, KernelCode(code.0), lines.clone(), notes.clone()));
        }
    }

    /// Stores the values that had to wait. Each must fit; the checks between fields have had their turn.
    pub fn resolve(mut self, module: &mut Module<'_>) -> Vec<PlacedKernel> {
        let env = module.env;
        for kernel in &mut self.all {
            let Some(mut late) = kernel.late.take() else { continue };
            for (field, value) in &late.values {
                let value =
                    module.constant(value).map_err(|why| format!("`.amdhsa_{}` has no value: {why}", field.name()));
                if let Err(why) = value.and_then(|value| late.directives.set(*field, value, &module.settings)) {
                    env.error(kernel.location(*field), why);
                }
            }
            match late.directives.encode(&module.settings).map(|it| with_notes(it.0, &late.notes)) {
                Ok(new) => {
                    let old = module.sections.bytes_mut(kernel.position, Descriptor::SIZE);
                    old[..ENTRY.start].copy_from_slice(&new[..ENTRY.start]);
                    old[ENTRY.end..].copy_from_slice(&new[ENTRY.end..]);
                }
                Err(DirectiveFault { field, message }) => env.error(kernel.location(field), message),
            }
        }
        for (position, mut code, lines, notes) in self.late_headers {
            // Every member is set again, in order, since the last line for one wins.
            for MemberLine { member, value, location } in &lines {
                let value = module.constant(value).map_err(|why| format!("`{}` has no value: {why}", member.name));
                value.and_then(|value| code.set(member, value)).unwrap_or_else(|why| env.error(*location, why));
            }
            module.sections.bytes_mut(position, KernelCode::SIZE).copy_from_slice(&with_notes(code.0, &notes));
        }
        self.all
    }
}

impl PlacedKernel {
    pub fn location(&self, field: Field) -> Option<SourceSpan> {
        self.locations.iter().find(|(other, _)| *other == field).map(|&(_, location)| location)
    }
}

/// Places `NAME.kd`, which is as visible as the kernel was so far.
fn define_symbol(module: &mut Module<'_>, kernel: SymbolId, at: Excerpt<'_>) -> Result<SymbolId> {
    let code = &module.symbols[kernel];
    let binding = code.binding.unwrap_or(if code.definition == Definition::Undefined { STB_GLOBAL } else { STB_LOCAL });
    let (other, name) = (code.other, [code.name, Descriptor::SUFFIX].concat());
    let id = module.symbols.named(&name);
    let id = definable(module, id, at)?;
    let symbol = &mut module.symbols[id];
    (symbol.binding, symbol.other, symbol.kind, symbol.redefinable, symbol.held) =
        (Some(binding), other, STT_OBJECT, false, true);
    module.symbols.set_size(id, ExprValue::Constant(Descriptor::SIZE as i64), None);
    module.place_label(id);
    // The descriptor's distance to the code must be settled by linking, so nothing may preempt the kernel.
    if other & 3 == STV_DEFAULT {
        module.symbols[kernel].other |= STV_PROTECTED;
    }
    Ok(id)
}

/// The code's symbol, if `entry` is one, and the value of the field.
fn entry_offset(module: &mut Module<'_>, entry: ExprValue, descriptor: SymbolId) -> (Option<SymbolId>, ExprValue) {
    let ExprValue::Late(expr) = &entry else { return (None, entry) };
    let Some(code) = expr.as_symbol() else {
        return (None, entry.binary(Binary::Subtract, ExprValue::symbol(descriptor)));
    };
    module.symbols[code].held = true;
    let terms =
        [Term::Symbol(code, Some(Specifier::Rel64)), Term::Symbol(descriptor, None), Term::Binary(Binary::Subtract)];
    (Some(code), ExprValue::Late(Expr::from_terms(terms.into())))
}
