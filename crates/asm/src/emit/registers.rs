//! The warnings about a descriptor: that it is misaligned, or gives its kernel fewer registers than the code names.

use gfxasm_codeobj::consts::STT_FUNC;
use gfxasm_descriptor::{Descriptor, Field};
use gfxasm_target::Processor;

use super::kernels::PlacedKernel;
use super::module::{Definition, Module};
use super::predefined::RegisterPeak;
use crate::diagnostic::Severity;
use crate::options::Product;
use crate::statement::higher_counts;

/// In the order of an instruction's `next_free`.
const FILES: [char; 3] = ['s', 'v', 'a'];

/// A kernel's code runs to the next kernel or function, or for its size if that is less.
pub fn check(module: &mut Module<'_>, kernels: &[PlacedKernel], mut peaks: Vec<RegisterPeak>) {
    if kernels.is_empty() {
        return;
    }
    kernels.iter().filter(|kernel| !kernel.is_kernel_code).for_each(|kernel| warn_if_misaligned(module, kernel));
    let start_of = |module: &Module<'_>, definition| {
        if let Definition::Label(position) = definition { Some(module.sections.address(position)) } else { None }
    };
    peaks.sort_by_key(|peak| module.sections.address(peak.position));
    let functions = module.symbols.all.iter().filter(|symbol| symbol.kind == STT_FUNC);
    let symbols = functions.chain(kernels.iter().map(|kernel| &module.symbols[kernel.symbol]));
    let mut starts: Vec<(u32, u64)> = symbols.filter_map(|symbol| start_of(module, symbol.definition)).collect();
    starts.sort_unstable();
    let (mut seen, mut next) = (hashbrown::HashSet::new(), 0);
    for kernel in kernels {
        let symbol = &module.symbols[kernel.symbol];
        let Some(start) = start_of(module, symbol.definition).filter(|&start| seen.insert(start)) else { continue };
        let size = module.symbols.size(kernel.symbol).cloned();
        let size = size.and_then(|size| module.constant(&size).ok()).filter(|&size| size > 0);
        let end = (start.0, size.map_or(u64::MAX, |size| start.1.saturating_add(size as u64)));
        let end = starts.get(starts.partition_point(|&other| other <= start)).map_or(end, |&next| next.min(end));
        let is_before = |peak: &RegisterPeak, limit| module.sections.address(peak.position) < limit;
        // Descriptors mostly come in the order of the code, and a search would miss the cache at each step.
        let goes_on = peaks[..next].last().is_none_or(|peak| is_before(peak, start))
            && peaks.get(next).is_none_or(|peak| !is_before(peak, start));
        let first = if goes_on { next } else { peaks.partition_point(|peak| is_before(peak, start)) };
        next = first + peaks[first..].iter().take_while(|peak| is_before(peak, end)).count();
        let own = &peaks[first..next];
        let most = own.iter().map(|peak| peak.next_free).fold([0; 3], higher_counts);
        for file in 0..FILES.len() {
            warn_if_beyond(module, kernel, own, file, most);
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

/// `most` is the highest of the `peaks`, for each file.
fn warn_if_beyond(module: &mut Module<'_>, kernel: &PlacedKernel, peaks: &[RegisterPeak], file: usize, most: [u16; 3]) {
    let mut descriptor = Descriptor([0; Descriptor::SIZE]);
    descriptor.0.copy_from_slice(module.sections.bytes_mut(kernel.position, Descriptor::SIZE));
    let wanted = u64::from(most[file]);
    let processor = module.settings.processor();
    if kernel.is_kernel_code && processor.has_unified_vgprs() {
        // The old header does not say where the accumulator registers start.
        return;
    }
    let found = allocation(&descriptor, processor, file, wanted, most[2] != 0);
    let Some((given, changes)) = found.filter(|(given, _)| *given < wanted) else { return };
    let note = |(field, value): (Field, u64)| {
        let granule =
            if field == Field::NextFreeSgpr { 8 } else { processor.vgpr_encoding_granule(descriptor.wave(processor)) };
        let advice = match kernel.is_kernel_code {
            true => format!("raise `{}` to at least {}", field.stored_name(), value.div_ceil(granule) - 1),
            false => format!("raise `.amdhsa_{}` to {value}", field.name()),
        };
        Some(module.env.note(kernel.location(field)?, advice))
    };
    let notes: Vec<_> = changes.into_iter().filter_map(note).collect();
    let (letter, name) = (FILES[file], module.symbols.shown(kernel.symbol));
    let message = format!(
        "`{name}` uses {letter}{}, but its descriptor gives it only {given} {}GPRs",
        wanted - 1,
        letter.to_ascii_uppercase()
    );
    let help = format!("the metadata's `.{letter}gpr_count` should follow");
    let location = peaks.iter().find(|peak| peak.next_free[file] == most[file]).map(|peak| peak.location);
    module.env.say(Severity::Warning, location, message).help(Some(help)).notes(notes);
}

/// Only a loadable object has its final alignment; before that, a linker may still put the section well.
fn warn_if_misaligned(module: &Module<'_>, kernel: &PlacedKernel) {
    let ((section, offset), alignment) = (module.sections.address(kernel.position), Descriptor::SIZE as u64);
    let is_loose = module.sections.all[section as usize].alignment < alignment;
    if (is_loose && module.env.options.product == Product::Loadable) || !offset.is_multiple_of(alignment) {
        let said = module.env.say(Severity::Warning, kernel.name, "this descriptor is not aligned to 64 bytes");
        said.help(Some("put `.p2align 6` before it"));
    }
}
