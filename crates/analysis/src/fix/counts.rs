//! The edits that give a kernel the registers that its code names, in its descriptor and its metadata alike.

use std::collections::HashMap;

use gfxasm_descriptor::{Descriptor, Field};
use gfxasm_metadata::{Document, DocumentValue, hsa};
use gfxasm_target::Setting;
use gfxasm_target::resources::SpecialSgprs;
use memchr::memmem;

use super::{NOT_WRITTEN_OUT, Refusal, TextEdit, statement_end};
use crate::agreement::{ACCUM_OFFSET, SGPR_COUNT, STATED_REGISTERS, VGPR_COUNT, descriptor_of};
use crate::source::LineFinder;
use crate::usage::RegisterUsage;
use crate::{Checker, Rule};

const KEYS: [&str; 3] = [".sgpr_count", ".vgpr_count", ".agpr_count"];

/// For the symbol of each descriptor in the source's metadata: the offset and the value of each of [`KEYS`].
pub type StatedCounts = HashMap<Vec<u8>, [Option<(usize, u64)>; 3]>;

pub fn can_cure(rule: &Rule) -> bool {
    [&VGPR_COUNT, &SGPR_COUNT, &ACCUM_OFFSET, &STATED_REGISTERS].iter().any(|it| it.name == rule.name)
}

/// The offsets of the operands of each line in `source[start..end]` that starts with `directive`.
fn operands_of<'a>(directive: &'a str, source: &'a [u8], start: usize, end: usize) -> impl Iterator<Item = usize> + 'a {
    let is_blank = |byte: &&u8| matches!(byte, b' ' | b'\t');
    memmem::find_iter(&source[start..end], directive.as_bytes()).filter_map(move |at| {
        let (before, after) = (&source[..start + at], start + at + directive.len());
        let is_first = before.iter().rfind(|byte| !is_blank(byte)).is_none_or(|byte| matches!(byte, b'\n' | b'\r'));
        let is_whole = source.get(after).is_none_or(u8::is_ascii_whitespace);
        (is_first && is_whole).then(|| after + source[after..].iter().take_while(is_blank).count())
    })
}

/// A kernel that several blocks describe, as under conditions, is left out: which one counts is not known here.
pub fn stated_counts(source: &[u8]) -> StatedCounts {
    let (mut all, mut unclear) = (StatedCounts::new(), Vec::new());
    for start in operands_of(hsa::START, source, 0, source.len()) {
        let start = start + source[start..].iter().take_while(|byte| !b"\r\n".contains(byte)).count();
        let Some(length) = memmem::find(&source[start..], hsa::END.as_bytes()) else { break };
        let mut yaml = source[start..start + length].trim_ascii_end().to_vec();
        if !yaml.contains(&b'\n') {
            yaml.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        let Ok(document) = Document::from_yaml(&yaml) else { continue };
        for kernel in document.root().get("amdhsa.kernels").into_iter().flat_map(|list| list.elements()) {
            // A count that is no plain number, such as a macro's parameter, cannot be raised.
            let plain =
                |it: DocumentValue| Some((start + it.at(), it.unsigned().filter(|_| yaml[it.at()].is_ascii_digit())?));
            let counts = KEYS.map(|key| kernel.get(key).map(plain));
            let Some(symbol) = kernel.get(".symbol").and_then(|it| it.text()) else { continue };
            if all.insert(symbol.to_vec(), counts.map(Option::flatten)).is_some() || counts.contains(&Some(None)) {
                unclear.push(symbol.to_vec());
            }
        }
    }
    all.retain(|symbol, _| !unclear.contains(symbol));
    all
}

pub fn edits(
    checker: &Checker,
    function: usize,
    usage: &RegisterUsage,
    lines: &LineFinder,
    source: &[u8],
    stated: &StatedCounts,
) -> Result<Vec<TextEdit>, Refusal> {
    let only_descriptors = "--fix raises register counts only in an `.amdhsa_kernel` block";
    let (kernel, target) = (checker.kernel(function).ok_or(only_descriptors)?, checker.target);
    let (descriptor, processor) = (descriptor_of(kernel).ok_or(only_descriptors)?, target.processor);
    let name = [kernel.entry.name, Descriptor::SUFFIX].concat();
    let symbol = checker.summary.symbols.iter().find(|symbol| symbol.name == name).ok_or(only_descriptors)?;
    let gfxasm_codeobj::Place::Section(section) = symbol.place else { return Err(only_descriptors) };
    let block = lines.statements(section).iter().find(|it| it.addresses.contains(&symbol.value));
    let start = block.and_then(|block| block.offset).ok_or(NOT_WRITTEN_OUT)?;
    let end = start + memmem::find(&source[start..], b".end_amdhsa_kernel").ok_or(only_descriptors)?;

    let (sgprs, vgprs, agprs) = (usage.sgprs.count, usage.vgprs.count, usage.agprs.count);
    let special =
        SpecialSgprs { vcc: usage.vcc, flat_scratch: usage.flat_scratch, xnack_mask: target.xnack == Setting::On };
    let all_sgprs = sgprs + processor.extra_sgprs(special);
    let old_offset = descriptor.accum_offset(processor);
    let offset = old_offset.map(|old| old.max(vgprs.next_multiple_of(4)));
    let all_vgprs = offset.filter(|_| agprs != 0).map_or(vgprs.max(agprs), |offset| offset + agprs);
    let lacks_sgprs = !processor.is_at_least(10, 0) && kernel.allocated.sgprs.is_some_and(|given| given < all_sgprs);
    let least_vgprs = all_vgprs.max(offset.unwrap_or(0));
    let raised = [
        (Field::NextFreeVgpr, (kernel.allocated.vgprs < least_vgprs).then_some(least_vgprs)),
        (Field::AccumOffset, offset.filter(|_| offset != old_offset)),
        (Field::NextFreeSgpr, lacks_sgprs.then_some(sgprs)),
        (Field::ReserveVcc, (lacks_sgprs && usage.vcc).then_some(1)),
        (Field::ReserveFlatScratch, (lacks_sgprs && usage.flat_scratch).then_some(1)),
    ];
    let mut edits = Vec::new();
    for (field, least) in raised.into_iter().filter_map(|(field, least)| Some((field, least?))) {
        // Only the two reservations may be left out, and then they are made.
        let Some(at) = operands_of(&format!(".amdhsa_{}", field.name()), source, start, end).next() else { continue };
        let old = String::from_utf8_lossy(&source[at..statement_end(source, at)]);
        let text = match old.parse::<u64>() {
            Ok(old) if old >= least => continue,
            Ok(_) => least.to_string(),
            // It has been raised in an earlier round, and was not what is lacking.
            Err(_) if old.ends_with(&format!(", {least})")) => continue,
            Err(_) => format!("max({old}, {least})"),
        };
        edits.push(TextEdit { range: at..statement_end(source, at), text: text.into(), lines: 1 });
    }
    if kernel.stated.is_some() {
        let counts =
            stated.get(&name).ok_or("--fix leaves the descriptor, since it cannot change the kernel's metadata too")?;
        for (&(at, old), least) in
            counts.iter().zip([all_sgprs, all_vgprs, agprs]).filter_map(|it| Some((it.0.as_ref()?, it.1)))
        {
            let length = source[at..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
            let edit = TextEdit { range: at..at + length, text: least.to_string().into(), lines: 1 };
            edits.extend((old < least).then_some(edit));
        }
    }
    Ok(edits)
}
