//! A descriptor or an `amd_kernel_code_t` as llvm-mc prints it.
//!
//! llvm-mc builds each 32-bit word as one expression, directive by directive, and prints a field as its part of the
//! word. So one late value shows in its neighbours too, unless folding can tell that it does not reach them.

use std::cell::OnceCell;

use gfxasm_descriptor::kernel_code::{MEMBERS, Member};
use gfxasm_descriptor::{BitRange, Descriptor, Field, FieldRole};
use gfxasm_syntax::expr::{Binary, Builtin, ExprValue};
use gfxasm_target::{Setting, Settings};

use super::folding::Formula;
use super::show::TextLines;
use crate::statement::{KernelBlock, KernelCodeBlock, MemberLine};

pub fn descriptor(out: &mut TextLines<'_, '_>, block: &KernelBlock<'_>) {
    let settings = &out.module.settings;
    let fields = DescriptorWords { block, settings, words: Default::default() };
    out.line(&[&"\t.amdhsa_kernel ", &block.symbol]);
    for field in Field::of(settings.processor()) {
        let start = match field {
            // llvm-mc leaves this out before v5 even where it is set. In a note it still comes back.
            Field::DynamicStack if settings.code_object_version < 5 => match block.directives.value(field, settings) {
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
        out.line(&[&start, &field.name(), &" ", &fields.printed(field).fold(settings.processor())]);
    }
    block.note_lines.iter().for_each(|note| out.line(&[&"\t\t", note]));
    out.line(&[&"\t", &KernelBlock::END]);
}

struct DescriptorWords<'a> {
    block: &'a KernelBlock<'a>,
    settings: &'a Settings,
    /// By their first bit, counted in halves of a word.
    words: [OnceCell<Formula>; Descriptor::SIZE / 2],
}

/// The first bit of a field's word. The properties and the preload that share the last one count as two.
fn word_start(field: Field) -> u16 {
    let (offset, preload) = (field.bits().offset, Field::PreloadLength.bits().offset);
    if offset >= preload { preload } else { offset / 32 * 32 }
}

fn mask_and_shift(bits: BitRange) -> (i64, i64) {
    let shift = i64::from(bits.offset % 32);
    ((bits.max() << shift) as i64, shift)
}

impl DescriptorWords<'_> {
    fn given(&self, field: Field) -> Formula {
        let default = || ExprValue::Constant(self.block.directives.value(field, self.settings).unwrap_or(0) as i64);
        let value = Formula::from(self.block.line(field).map_or_else(default, |line| line.value.clone()));
        match self.block.directives.least_sgprs(self.settings) {
            least @ 1.. if field == Field::NextFreeSgpr => Formula::call(Builtin::Max, [value, (least as i64).into()]),
            _ => value,
        }
    }

    fn printed(&self, field: Field) -> Formula {
        let (mask, shift) = mask_and_shift(field.bits());
        let part = || self.word(word_start(field)).with(Binary::And, mask).with(Binary::ShiftRight, shift);
        match field.role() {
            _ if field == Field::AccumOffset => part().with(Binary::Add, 1).with(Binary::Multiply, 4),
            FieldRole::Plain if field.bits().width < 32 => part(),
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
            |field: &Field| word_start(*field) == start && field.role() != FieldRole::Reserve && field.is_directive();
        let defaults = Field::of(processor)
            .filter(is_here)
            .map(|field| field.default(self.settings) << (field.bits().offset % 32));
        let stated = self.block.lines.iter().map(|line| line.field).filter(|&field| !KernelBlock::is_derived(field));
        let fields = stated.chain(Field::of(processor).filter(|&field| KernelBlock::is_derived(field))).filter(is_here);
        fields.fold(Formula::from(defaults.sum::<u64>() as i64), |word, field| {
            let (mask, shift) = mask_and_shift(field.bits());
            word.with(Binary::And, Formula::from(mask).inverted())
                .with(Binary::Or, self.stored(field).with(Binary::ShiftLeft, shift))
        })
    }

    fn stored(&self, field: Field) -> Formula {
        let (directives, settings) = (&self.block.directives, self.settings);
        if field.role() != FieldRole::Granules {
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
                (self.given(field).with(Binary::Add, Formula::call(Builtin::ExtraSgprs, reserved)), 8)
            }
        };
        let rounded = Formula::call(Builtin::AlignTo, [Formula::call(Builtin::Max, [count, 1.into()]), granule.into()]);
        rounded.with(Binary::Divide, granule).with(Binary::Subtract, 1)
    }
}

/// As with a descriptor, llvm-mc prints a member of a register as its part of the expression for the whole.
pub fn header(out: &mut TextLines<'_, '_>, header: &KernelCodeBlock<'_>) {
    let KernelCodeBlock { defaults, code, lines, note_lines: notes, .. } = header;
    let shifted = |formula: Formula, operator, member: &Member| match member.bits.offset % 32 {
        0 => formula,
        shift => formula.with(operator, i64::from(shift)),
    };
    let register = |index: u16| {
        let start = BitRange::new(index * 32, 32).get(&defaults.0) as i64;
        lines.iter().filter(|line| line.member.bits.offset / 32 == index).fold(
            Formula::from(start),
            |word, MemberLine { member, value, .. }| {
                let others = i64::from(!((member.bits.max() << (member.bits.offset % 32)) as u32));
                let field = Formula::from(value.clone()).with(Binary::And, member.bits.max() as i64);
                word.with(Binary::And, others).with(Binary::Or, shifted(field, Binary::ShiftLeft, member))
            },
        )
    };
    out.line(&[&"\t.amd_kernel_code_t"]);
    for member in MEMBERS {
        let formula = match lines.iter().rfind(|line| line.member == member) {
            _ if member.is_in_register() => shifted(register(member.bits.offset / 32), Binary::ShiftRight, member)
                .with(Binary::And, member.bits.max() as i64),
            Some(line) if member.may_be_late() || line.value.constant().is_none() => line.value.clone().into(),
            _ => member.printed(code).into(),
        };
        out.line(&[&"\t\t", &member.name, &" = ", &formula.fold(out.module.settings.processor())]);
    }
    notes.iter().for_each(|note| out.line(&[&"\t\t", note]));
    out.line(&[&"\t", &KernelCodeBlock::END]);
}
