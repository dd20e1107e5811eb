//! Holds a kernel's code, descriptor and metadata against each other.

use gfxasm_codeobj::Printable;
use gfxasm_descriptor::{Descriptor, Field, LaunchValue};
use gfxasm_flow::Decoded;
use gfxasm_isa::{MemoryEffect, RegisterFile, Registers, Trait, Unit};
use gfxasm_metadata::{Kernel, KernelHeader};
use gfxasm_target::resources::SpecialSgprs;
use gfxasm_target::{Processor, Setting, TargetId};

use crate::rules::rules;
use crate::usage::{Peak, RegisterUsage};
use crate::{Finding, Rule};

rules! {
    VGPR_COUNT "vgpr-count" Error "The code or a function that it calls names a VGPR or AGPR beyond those allocated."
    SGPR_COUNT "sgpr-count" Error "The SGPRs that the code names, with VCC and the like, are more than those allocated."
    ACCUM_OFFSET "accum-offset" Error "The accumulator registers start among the VGPRs in use, or past the allocation."
    STATED_REGISTERS "stated-registers" Warning "The metadata gives fewer registers than the code names."
    WAVE_SIZE "wave-size" Error "Descriptor and metadata differ in the wave size, or the code is for the other."
    LDS_SIZE "lds-size" Error "Descriptor and metadata differ in the size of LDS, or it is more than the processor has."
    SCRATCH_SIZE "scratch-size" Error "Descriptor and metadata differ in the size of scratch, or the code uses it and has none."
    KERNARG_SIZE "kernarg-size" Error "Descriptor and metadata differ in the size of the arguments."
    KERNARG_RANGE "kernarg-range" Error "An argument, a preload or a load lies past the end of the kernarg segment."
    USER_SGPRS "user-sgprs" Error "The count of user SGPRs is less than the enabled inputs take, or more than there can be."
    ENTRY_POINT "entry-point" Error "A kernel's entry is not at a multiple of 256, or not in code."
}

pub(crate) const ENTRY_ALIGNMENT: u64 = 256;
const SHARED_VGPR_GRANULE: u64 = 8;

pub(crate) fn descriptor_of<'k>(kernel: &'k Kernel) -> Option<&'k Descriptor> {
    if let KernelHeader::Descriptor(descriptor) = &kernel.entry.header { Some(descriptor) } else { None }
}

/// A field, or zero where the kernel or the processor has none.
pub(crate) fn field_of(kernel: &Kernel, processor: Processor, field: Field) -> u64 {
    descriptor_of(kernel).filter(|_| field.is_on(processor)).map_or(0, |descriptor| descriptor.get(field))
}

fn kernarg_bytes(kernel: &Kernel) -> u64 {
    kernel.stated.as_ref().map_or(0, |stated| stated.kernarg_bytes).max(kernel.allocated.kernarg_bytes)
}

/// What needs no code. `is_linked` is false where addresses are not final.
pub(crate) fn check_header(kernel: &Kernel, processor: Processor, is_linked: bool, findings: &mut Vec<Finding>) {
    let (entry, allocated) = (&kernel.entry, &kernel.allocated);
    if matches!(entry.header, KernelHeader::Registers(_)) {
        return;
    }
    let mut add = |rule, message| findings.push(Finding::new(rule, entry.address, message));
    if entry.section.is_none() && is_linked {
        add(&ENTRY_POINT, "the descriptor's entry offset leads to no code".into());
    } else if !entry.address.is_multiple_of(ENTRY_ALIGNMENT) {
        let address = entry.address;
        add(
            &ENTRY_POINT,
            format!("the kernel starts at {address:#x}, not at a multiple of 256: put `.p2align 8` before it"),
        );
    }
    let lanes = entry.wave.lanes();
    if let Some(stated) = kernel.stated_lanes.filter(|&stated| stated != u64::from(lanes)) {
        add(&WAVE_SIZE, format!("the descriptor says wave{lanes}, and the metadata's .wavefront_size is {stated}"));
    }
    if allocated.lds_bytes > processor.lds_bytes().into() {
        let (asked, name, most) = (allocated.lds_bytes, processor.name(), processor.lds_bytes());
        add(&LDS_SIZE, format!("the kernel asks for {asked} bytes of LDS, and a workgroup on {name} can have {most}"));
    }
    let Some(descriptor) = descriptor_of(kernel) else { return };

    if let Some(stated) = &kernel.stated {
        let kernarg = Some(allocated.kernarg_bytes).filter(|&size| size != 0).unwrap_or(stated.kernarg_bytes);
        for (rule, what, key, own, other) in [
            (&LDS_SIZE, "LDS", ".group_segment_fixed_size", allocated.lds_bytes, stated.lds_bytes),
            (&SCRATCH_SIZE, "scratch", ".private_segment_fixed_size", allocated.scratch_bytes, stated.scratch_bytes),
            (&KERNARG_SIZE, "arguments", ".kernarg_segment_size", kernarg, stated.kernarg_bytes),
        ] {
            if own != other {
                add(rule, format!("the descriptor has {own} bytes of {what}, and the metadata's {key} is {other}"));
            }
        }
        let ends = kernel.arguments.iter().map(|argument| argument.offset.saturating_add(argument.size));
        if let Some((number, end)) = ends.enumerate().find(|&(_, end)| end > stated.kernarg_bytes) {
            let name = kernel.arguments[number].name.as_ref();
            let name = name.map_or(number.to_string(), |name| format!("`{}`", Printable(name.as_bytes())));
            let size = stated.kernarg_bytes;
            add(&KERNARG_RANGE, format!("argument {name} ends at byte {end}, and the kernarg segment has {size}"));
        }
    }
    let preloaded = field_of(kernel, processor, Field::PreloadLength);
    let (end, size) = (4 * (field_of(kernel, processor, Field::PreloadOffset) + preloaded), kernarg_bytes(kernel));
    if preloaded != 0 && size != 0 && end > size.saturating_add(3) {
        add(&KERNARG_RANGE, format!("the preloaded arguments end at byte {end}, and the kernarg segment has {size}"));
    }
    let (count, implied) = (descriptor.user_sgprs(processor), descriptor.implied_user_sgprs(processor));
    let most = if processor.is_at_least(12, 5) { 32 } else { 16 };
    if count < implied {
        add(
            &USER_SGPRS,
            format!("the descriptor has {count} user SGPRs, and the inputs that it enables take {implied}"),
        );
    } else if count > most {
        add(&USER_SGPRS, format!("the descriptor has {count} user SGPRs, and {} can load {most}", processor.name()));
    }
    if let Some(offset) = descriptor.accum_offset(processor).filter(|&offset| offset > allocated.vgprs) {
        add(&ACCUM_OFFSET, format!("accum_offset is {offset}, and only {} VGPRs are allocated", allocated.vgprs));
    }
}

fn beyond(rule: &'static Rule, peak: Peak, prefix: char, why: String) -> Finding {
    let user = if peak.is_in_callee { " by the function called here" } else { "" };
    Finding::new(rule, peak.address, format!("{prefix}{} is used{user}, but {why}", peak.count - 1))
}

pub(crate) fn check_registers(kernel: &Kernel, target: TargetId, usage: &RegisterUsage, findings: &mut Vec<Finding>) {
    let (processor, RegisterUsage { sgprs, vgprs, agprs, .. }) = (target.processor, *usage);
    let (field, before) = (|field| field_of(kernel, processor, field), findings.len());
    let allocated = kernel.allocated.vgprs + SHARED_VGPR_GRANULE * field(Field::SharedVgprCount);
    let accum_offset = descriptor_of(kernel).and_then(|descriptor| descriptor.accum_offset(processor));
    let first_agpr = accum_offset.unwrap_or(0);
    if allocated != 0 && field(Field::DynamicVgprs) + field(Field::LaterDynamicVgprs) == 0 {
        if vgprs.count > allocated {
            findings.push(beyond(&VGPR_COUNT, vgprs, 'v', format!("the kernel is allocated {allocated} VGPRs")));
        } else if let Some(offset) = accum_offset.filter(|&offset| vgprs.count > offset) {
            let why = format!("accum_offset makes the registers from {offset} on the accumulators");
            findings.push(beyond(&ACCUM_OFFSET, vgprs, 'v', why).unproven_if(agprs.count == 0));
        }
        if agprs.count > allocated.saturating_sub(first_agpr) {
            let why = format!("the kernel is allocated {} AGPRs", allocated.saturating_sub(first_agpr));
            findings.push(beyond(&VGPR_COUNT, agprs, 'a', why));
        }
    }
    if let Some(allocated) = kernel.allocated.sgprs.filter(|&count| count != 0 && !processor.is_at_least(10, 0)) {
        let used =
            SpecialSgprs { vcc: usage.vcc, flat_scratch: usage.flat_scratch, xnack_mask: target.xnack == Setting::On };
        let extra = processor.extra_sgprs(used);
        if sgprs.count > allocated.saturating_sub(extra) {
            let special = if extra == 0 { String::new() } else { format!(", of which VCC and the like take {extra}") };
            let finding =
                beyond(&SGPR_COUNT, sgprs, 's', format!("the kernel is allocated {allocated} SGPRs{special}"));
            // From gfx8 on the hardware rounds up to sixteen.
            let may_fit = processor.is_at_least(8, 0) && sgprs.count + extra <= allocated.next_multiple_of(16);
            findings.push(finding.unproven_if(may_fit && sgprs.count <= allocated));
        }
    }
    if let Some(stated) = kernel.stated.as_ref().filter(|_| findings.len() == before) {
        let counts =
            [(vgprs, 'v', ".vgpr_count", stated.vgprs), (sgprs, 's', ".sgpr_count", stated.sgprs.unwrap_or(0))];
        for (peak, prefix, key, count) in counts.into_iter().filter(|it| it.3 != 0 && it.0.count > it.3) {
            findings.push(beyond(&STATED_REGISTERS, peak, prefix, format!("the metadata's {key} is {count}")));
        }
    }
}

/// The first load, before any branch, that starts past the end of the arguments.
fn load_past_arguments(kernel: &Kernel, function: &Decoded) -> Option<Finding> {
    let processor = function.isa.processor();
    let first = descriptor_of(kernel)?.launch_registers(processor).first_sgpr_of(LaunchValue::ArgumentAddress)?;
    let (pointer, size) = (Registers { file: RegisterFile::Scalar, first, count: 2 }, kernarg_bytes(kernel));
    for index in function.blocks.first().filter(|_| size != 0)?.nodes.clone() {
        let node = &function.nodes[index];
        if (node.unit(), node.memory()) == (Unit::Smem, MemoryEffect::Load)
            && function.reads(index).map(|it| it.registers).eq([pointer])
        {
            let offset = u64::from(node.immediate().unwrap_or(0)) * if processor.is_at_least(8, 0) { 1 } else { 4 };
            if offset >= size {
                let message = format!("this loads from byte {offset} of the kernarg segment, which has {size}");
                return Some(Finding::new(&KERNARG_RANGE, node.address, message).unproven_if(true));
            }
        }
        if function.writes(index).any(|access| access.overlaps(pointer)) {
            break;
        }
    }
    None
}

/// What the instructions suggest. None of it is proof.
pub(crate) fn check_code(kernel: &Kernel, function: &Decoded, findings: &mut Vec<Finding>) {
    if matches!(kernel.entry.header, KernelHeader::Registers(_)) {
        return;
    }
    let figures = kernel.figures();
    let (lacks_scratch, lanes) = (figures.scratch_bytes == 0 && !figures.has_dynamic_stack, kernel.entry.wave.lanes());
    let (mut uses_scratch, mut saves_other_mask) = (None, None);
    function.each_reached(|index, node| {
        let unit = node.unit();
        if lacks_scratch & (unit == Unit::Scratch) {
            uses_scratch.get_or_insert(node.address);
        } else if node.has(Trait::WritesExec) & (unit == Unit::Salu)
            && function.writes(index).any(|it| it.slot.is_some() && 32 * u32::from(it.registers.count) != lanes)
        {
            saves_other_mask.get_or_insert(node.address);
        }
    });
    let mut suspect = |rule, address, message| findings.push(Finding::new(rule, address, message).unproven_if(true));
    if let Some(address) = uses_scratch {
        suspect(&SCRATCH_SIZE, address, "this accesses scratch, and the kernel is allocated none".into());
    }
    if let Some(address) = saves_other_mask {
        let message = format!("this treats EXEC as having {} lanes, and the descriptor says wave{lanes}", 96 - lanes);
        suspect(&WAVE_SIZE, address, message);
    }
    findings.extend(load_past_arguments(kernel, function));
}
