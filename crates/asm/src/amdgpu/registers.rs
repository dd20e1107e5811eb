//! The warning for a kernel whose code names registers that its descriptor does not give it.

use gfxasm_codeobj::consts::STT_FUNC;
use gfxasm_descriptor::{Descriptor, Field};
use gfxasm_target::Processor;

use super::descriptor::Kernel;
use crate::Severity;
use crate::assembler::Assembler;
use crate::instruction::RegisterPeak;
use crate::symbols::Definition;

/// In the order of an instruction's `next_free`.
const FILES: [char; 3] = ['s', 'v', 'a'];

/// A kernel's code runs to the next kernel or function, or for its size if that is less.
pub fn check(assembler: &mut Assembler<'_>, kernels: &[Kernel]) {
    if kernels.is_empty() {
        return;
    }
    let mut peaks = std::mem::take(&mut assembler.instructions.peaks);
    let place = |assembler: &Assembler<'_>, position| {
        (assembler.sections.section_of(position), assembler.sections.offset_of(position))
    };
    let start_of = |assembler: &Assembler<'_>, definition| {
        if let Definition::Label(position) = definition { Some(place(assembler, position)) } else { None }
    };
    peaks.sort_by_cached_key(|peak| place(assembler, peak.position));
    let functions = assembler.symbols.all.iter().filter(|symbol| symbol.kind == STT_FUNC);
    let symbols = functions.chain(kernels.iter().map(|kernel| &assembler.symbols[kernel.symbol]));
    let mut starts: Vec<(u32, u64)> = symbols.filter_map(|symbol| start_of(assembler, symbol.definition)).collect();
    starts.sort_unstable();
    let mut seen = hashbrown::HashSet::new();
    for kernel in kernels {
        let symbol = &assembler.symbols[kernel.symbol];
        let Some(start) = start_of(assembler, symbol.definition).filter(|&start| seen.insert(start)) else { continue };
        let size = symbol.size.map(|index| assembler.symbols.sizes[index as usize].0.clone());
        let size = size.and_then(|size| assembler.constant(&size).ok()).filter(|&size| size > 0);
        let end = (start.0, size.map_or(u64::MAX, |size| start.1.saturating_add(size as u64)));
        let end = starts.get(starts.partition_point(|&other| other <= start)).map_or(end, |&next| next.min(end));
        let [first, last] =
            [start, end].map(|limit| peaks.partition_point(|peak| place(assembler, peak.position) < limit));
        let uses_agprs = peaks[first..last].iter().any(|peak| peak.next_free[2] != 0);
        for file in 0..FILES.len() {
            if let Some(peak) = peaks[first..last].iter().rev().max_by_key(|peak| peak.next_free[file]) {
                warn_if_beyond(assembler, kernel, peak, file, uses_agprs);
            }
        }
    }
}

/// How many registers of a file the descriptor gives, and the directives with the values that would give `wanted`.
fn allocation(
    descriptor: &Descriptor,
    processor: Processor,
    file: usize,
    wanted: u64,
    uses_agprs: bool,
) -> Option<(u64, Vec<(Field, u64)>)> {
    let vgprs = descriptor.vgprs(processor);
    Some(match (FILES[file], descriptor.accum_offset(processor)) {
        ('s', _) => (descriptor.sgprs(processor)?, vec![(Field::NextFreeSgpr, wanted)]),
        ('v', Some(offset)) => {
            // Without accumulator registers, VGPRs past the offset collide with nothing, and shipped kernels use them.
            let agprs = if uses_agprs { vgprs.saturating_sub(offset) } else { 0 };
            let new_offset = wanted.next_multiple_of(4).max(offset);
            let changes = [(Field::AccumOffset, offset, new_offset), (Field::NextFreeVgpr, vgprs, new_offset + agprs)];
            (
                vgprs - agprs,
                changes.into_iter().filter(|(_, old, new)| new > old).map(|(field, _, new)| (field, new)).collect(),
            )
        }
        (_, Some(offset)) => (vgprs.saturating_sub(offset), vec![(Field::NextFreeVgpr, offset + wanted)]),
        (_, None) => (vgprs, vec![(Field::NextFreeVgpr, wanted)]),
    })
}

fn warn_if_beyond(assembler: &mut Assembler<'_>, kernel: &Kernel, peak: &RegisterPeak, file: usize, uses_agprs: bool) {
    let mut descriptor = Descriptor([0; Descriptor::SIZE]);
    descriptor.0.copy_from_slice(assembler.sections.bytes_mut(kernel.position, Descriptor::SIZE));
    let wanted = u64::from(peak.next_free[file]);
    let processor = assembler.settings.processor();
    if kernel.is_kernel_code && processor.has_unified_vgprs() {
        // The old header does not say where the accumulator registers start.
        return;
    }
    let found = allocation(&descriptor, processor, file, wanted, uses_agprs);
    let Some((given, changes)) = found.filter(|(given, _)| *given < wanted) else { return };
    let note = |(field, value): (Field, u64)| {
        let granule =
            if field == Field::NextFreeSgpr { 8 } else { processor.vgpr_encoding_granule(descriptor.wave(processor)) };
        let advice = match kernel.is_kernel_code {
            true => format!("raise `{}` to at least {}", field.stored_name(), value.div_ceil(granule) - 1),
            false => format!("raise `.amdhsa_{}` to {value}", field.name()),
        };
        Some(assembler.note(kernel.location(field)?, advice))
    };
    let notes: Vec<_> = changes.into_iter().filter_map(note).collect();
    let (letter, name) = (FILES[file], assembler.symbols.shown(kernel.symbol));
    let message = format!(
        "`{name}` uses {letter}{}, but its descriptor gives it only {given} {}GPRs",
        wanted - 1,
        letter.to_ascii_uppercase()
    );
    if let Some(diagnostic) = assembler.diagnose(Severity::Warning, Some(peak.location), message) {
        diagnostic.notes.extend(notes);
        diagnostic.help = Some(format!("the metadata's `.{letter}gpr_count` should follow"));
    }
}
