//! A descriptor as llvm-mc prints it.
//!
//! llvm-mc builds each 32-bit word as one expression, directive by directive, and prints a field as its part of the
//! word. So one late value shows in its neighbours too, unless folding can tell that it does not reach them.

use std::cell::OnceCell;

use gfxasm_descriptor::{Bits, Descriptor, Field, Role};
use gfxasm_syntax::expr::{Binary, Function, SymbolId, Value};
use gfxasm_target::{Setting, Settings};

use super::descriptor::{Block, END};
use super::folding::Formula;
use crate::assembler::Assembler;

/// Whether the field is stored at the end of the block rather than at its line.
pub fn is_derived(field: Field) -> bool {
    matches!(field.role(), Role::Granules | Role::Reserve)
        || matches!(field, Field::UserSgprCount | Field::WideUserSgprCount | Field::NamedBarrierCount)
}

pub fn echo(assembler: &mut Assembler<'_>, kernel: SymbolId, block: &Block<'_>) {
    let settings = assembler.settings.clone();
    let fields = Fields { block, settings: &settings, words: Default::default() };
    assembler.echo_line(&[&"\t.amdhsa_kernel ", &kernel]);
    for field in Field::of(settings.processor()) {
        let start = match field {
            // llvm-mc leaves this out before v5 even where it is set. In a note it still comes back.
            Field::DynamicStack if settings.code_object_version < 5 => match block.directives.value(field, &settings) {
                Some(0) => continue,
                _ => "\t\t; gfxasm: .amdhsa_",
            },
            Field::ReserveXnackMask
                if settings.code_object_version >= 6 || settings.id.xnack == Setting::Unsupported =>
            {
                continue;
            }
            _ if field.is_directive() => "\t\t.amdhsa_",
            _ => continue,
        };
        assembler.echo_line(&[&start, &field.name(), &" ", &fields.printed(field).fold(settings.processor())]);
    }
    block.note_lines.iter().for_each(|note| assembler.echo_line(&[&"\t\t", note]));
    assembler.echo_line(&[&"\t", &END]);
}

struct Fields<'a> {
    block: &'a Block<'a>,
    settings: &'a Settings,
    /// By their first bit, counted in halves of a word.
    words: [OnceCell<Formula>; Descriptor::SIZE / 2],
}

/// The first bit of a field's word. The properties and the preload that share the last one count as two.
fn word_start(field: Field) -> u16 {
    let (offset, preload) = (field.bits().offset, Field::PreloadLength.bits().offset);
    if offset >= preload { preload } else { offset / 32 * 32 }
}

fn mask_and_shift(bits: Bits) -> (i64, i64) {
    let shift = i64::from(bits.offset % 32);
    ((bits.max() << shift) as i64, shift)
}

impl Fields<'_> {
    fn given(&self, field: Field) -> Formula {
        let default = || Value::Constant(self.block.directives.value(field, self.settings).unwrap_or(0) as i64);
        let value = Formula::from(self.block.line(field).map_or_else(default, |line| line.value.clone()));
        match self.block.directives.least_sgprs(self.settings) {
            least @ 1.. if field == Field::NextFreeSgpr => Formula::call(Function::Max, [value, (least as i64).into()]),
            _ => value,
        }
    }

    fn printed(&self, field: Field) -> Formula {
        let (mask, shift) = mask_and_shift(field.bits());
        let part = || self.word(word_start(field)).with(Binary::And, mask).with(Binary::ShiftRight, shift);
        match field.role() {
            _ if field == Field::AccumOffset => part().with(Binary::Add, 1).with(Binary::Multiply, 4),
            Role::Plain if field.bits().width < 32 => part(),
            _ => self.given(field),
        }
    }

    fn word(&self, start: u16) -> Formula {
        let build = || self.build_word(start).computed(self.settings.processor());
        self.words[usize::from(start / 16)].get_or_init(build).clone()
    }

    fn build_word(&self, start: u16) -> Formula {
        let processor = self.settings.processor();
        let is_here =
            |field: &Field| word_start(*field) == start && field.role() != Role::Reserve && field.is_directive();
        let defaults = Field::of(processor)
            .filter(is_here)
            .map(|field| field.default(self.settings) << (field.bits().offset % 32));
        let stated = self.block.lines.iter().map(|line| line.field).filter(|&field| !is_derived(field));
        let fields = stated.chain(Field::of(processor).filter(|&field| is_derived(field))).filter(is_here);
        fields.fold(Formula::from(defaults.sum::<u64>() as i64), |word, field| {
            let (mask, shift) = mask_and_shift(field.bits());
            word.with(Binary::And, Formula::from(mask).inverted())
                .with(Binary::Or, self.stored(field).with(Binary::ShiftLeft, shift))
        })
    }

    fn stored(&self, field: Field) -> Formula {
        let (directives, settings) = (&self.block.directives, self.settings);
        if field.role() != Role::Granules {
            return self.given(field);
        }
        if let Some(granules) = directives.granules(field, settings) {
            return (granules as i64).into();
        }
        let (count, granule) = match field {
            Field::AccumOffset => return self.given(field).with(Binary::Divide, 4).with(Binary::Subtract, 1),
            Field::NextFreeVgpr => {
                (self.given(field), settings.processor().vgpr_encoding_granule(directives.wave(settings)) as i64)
            }
            _ => {
                let reserved = [Field::ReserveVcc, Field::ReserveFlatScratch, Field::ReserveXnackMask]
                    .map(|field| self.given(field));
                (self.given(field).with(Binary::Add, Formula::call(Function::ExtraSgprs, reserved)), 8)
            }
        };
        let rounded =
            Formula::call(Function::AlignTo, [Formula::call(Function::Max, [count, 1.into()]), granule.into()]);
        rounded.with(Binary::Divide, granule).with(Binary::Subtract, 1)
    }
}
