//! The registers that a kernel starts with, by its descriptor. The order is that of LLVM's AMDGPUUsage.

use gfxasm_descriptor::Field;
use gfxasm_isa::{Isa, RegisterFile, Registers};
use gfxasm_metadata::{Kernel, KernelHeader};
use gfxasm_target::Processor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content {
    /// The address of the kernel's arguments.
    ArgumentAddress,
    /// The arguments from this byte on.
    Arguments(u64),
    Other(&'static str),
}

pub(super) struct LaunchInput {
    pub registers: Registers,
    pub content: Content,
}

/// A switch, by its field in a descriptor and its member in the header of code object v2.
type Switch = (Option<Field>, &'static str);

/// Each with how many SGPRs it takes.
const USER_SGPRS: [(Switch, u16, Content); 10] = {
    use Content::Other;
    [
        ((Some(Field::PrivateSegmentBuffer), "private_segment_buffer"), 4, Other("the descriptor of scratch")),
        ((Some(Field::DispatchPtr), "dispatch_ptr"), 2, Other("the address of the dispatch packet")),
        ((Some(Field::QueuePtr), "queue_ptr"), 2, Other("the address of the queue")),
        ((Some(Field::KernargSegmentPtr), "kernarg_segment_ptr"), 2, Content::ArgumentAddress),
        ((Some(Field::DispatchId), "dispatch_id"), 2, Other("the number of the dispatch")),
        ((Some(Field::FlatScratchInit), "flat_scratch_init"), 2, Other("what flat_scratch is set up from")),
        ((Some(Field::PrivateSizeSgpr), "private_segment_size"), 1, Other("the size of a work item's scratch")),
        ((None, "grid_workgroup_count_x"), 1, Other("the number of work-groups in x")),
        ((None, "grid_workgroup_count_y"), 1, Other("the number of work-groups in y")),
        ((None, "grid_workgroup_count_z"), 1, Other("the number of work-groups in z")),
    ]
};

const SYSTEM_SGPRS: [(Switch, &str); 5] = [
    ((Some(Field::WorkgroupIdX), "workgroup_id_x"), "the work-group's x"),
    ((Some(Field::WorkgroupIdY), "workgroup_id_y"), "the work-group's y"),
    ((Some(Field::WorkgroupIdZ), "workgroup_id_z"), "the work-group's z"),
    ((Some(Field::WorkgroupInfo), "workgroup_info"), "the work-group's size in waves, and whether this is its first"),
    ((Some(Field::WavefrontOffset), "private_segment_wave_byte_offset"), "the wave's offset in scratch"),
];

/// Nothing for a shader, whose inputs are not recorded.
pub(super) fn inputs(kernel: &Kernel, processor: Processor) -> Vec<LaunchInput> {
    let field = |field| crate::agreement::field_of(kernel, processor, field);
    let is_on = |(own, member): Switch| match &kernel.entry.header {
        KernelHeader::KernelCode(code) => code.get(&format!("enable_sgpr_{member}")) != 0,
        _ => own.is_some_and(|own| field(own) != 0),
    };
    let (user_sgprs, more_dimensions) = match &kernel.entry.header {
        KernelHeader::Descriptor(descriptor) => (descriptor.user_sgprs(processor), field(Field::WorkitemId)),
        KernelHeader::KernelCode(code) => (code.get("user_sgpr_count"), code.get("enable_vgpr_workitem_id")),
        KernelHeader::Registers(_) => return Vec::new(),
    };
    let mut all = Vec::new();
    let mut add = |file, first: u16, count: u16, content| {
        all.push(LaunchInput { registers: Registers { file, first, count }, content });
        first + count
    };
    let mut next = 0;
    for (_, count, content) in USER_SGPRS.into_iter().filter(|it| is_on(it.0)) {
        next = add(RegisterFile::Scalar, next, count, content);
    }
    let preloaded = field(Field::PreloadLength).min(user_sgprs.saturating_sub(next.into()));
    if preloaded > 0 {
        add(RegisterFile::Scalar, next, preloaded as u16, Content::Arguments(4 * field(Field::PreloadOffset)));
    }
    if processor.is_at_least(12, 0) {
        // Here the work-group's place is in two registers of the trap handler.
        let (ttmp, is_used) = (Isa::new(processor).ttmps().start, |index: usize| is_on(SYSTEM_SGPRS[index].0));
        if is_used(0) {
            add(RegisterFile::Scalar, ttmp + 9, 1, Content::Other(SYSTEM_SGPRS[0].1));
        }
        if is_used(1) || is_used(2) {
            add(RegisterFile::Scalar, ttmp + 7, 1, Content::Other("the work-group's y, and z in the high half"));
        }
        if is_used(3) {
            add(RegisterFile::Scalar, user_sgprs as u16, 1, Content::Other(SYSTEM_SGPRS[3].1));
        }
    } else {
        next = user_sgprs as u16;
        for (_, what) in SYSTEM_SGPRS.into_iter().filter(|it| is_on(it.0)) {
            next = add(RegisterFile::Scalar, next, 1, Content::Other(what));
        }
    }
    let last = more_dimensions.min(2) as usize;
    let packed =
        ["the work item's x", "the work item's x and y, 10 bits each", "the work item's x, y and z, 10 bits each"];
    let apart = ["the work item's x", "the work item's y", "the work item's z"];
    let are_packed = processor.has_unified_vgprs() || processor.is_at_least(11, 0);
    for (first, what) in (0..).zip(if are_packed { &packed[last..=last] } else { &apart[..=last] }) {
        add(RegisterFile::Vector, first, 1, Content::Other(what));
    }
    all
}
