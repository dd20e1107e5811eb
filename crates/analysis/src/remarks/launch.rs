//! The registers that a kernel starts with, in words.

use gfxasm_descriptor::{LaunchRegisters, LaunchValue};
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

fn content_of(value: LaunchValue) -> Content {
    Content::Other(match value {
        LaunchValue::ArgumentAddress => return Content::ArgumentAddress,
        LaunchValue::Arguments(start) => return Content::Arguments(start),
        LaunchValue::ScratchDescriptor => "the descriptor of scratch",
        LaunchValue::PacketAddress => "the address of the dispatch packet",
        LaunchValue::QueueAddress => "the address of the queue",
        LaunchValue::DispatchId => "the number of the dispatch",
        LaunchValue::FlatScratch => "what flat_scratch is set up from",
        LaunchValue::ScratchSize => "the size of a work item's scratch",
        LaunchValue::GroupCount(axis) => {
            ["the number of work-groups in x", "the number of work-groups in y", "the number of work-groups in z"][axis]
        }
        LaunchValue::GroupId(axis) => ["the work-group's x", "the work-group's y", "the work-group's z"][axis],
        LaunchValue::GroupInfo => "the work-group's size in waves, and whether this is its first",
        LaunchValue::ScratchOffset => "the wave's offset in scratch",
    })
}

/// Nothing for a shader, whose inputs are not recorded.
pub(super) fn inputs(kernel: &Kernel, processor: Processor) -> Vec<LaunchInput> {
    let (descriptor, takes_group_counts) = match &kernel.entry.header {
        KernelHeader::Descriptor(descriptor) => (*descriptor, [false; 3]),
        KernelHeader::KernelCode(code) => code.as_descriptor(),
        KernelHeader::Registers(_) => return Vec::new(),
    };
    let (launch, mut all) = (LaunchRegisters::of(&descriptor, takes_group_counts, processor), Vec::new());
    let mut add = |file, first: u16, count: usize, content| {
        all.push(LaunchInput { registers: Registers { file, first, count: count as u16 }, content });
    };
    for (value, sgprs) in &launch.user {
        add(RegisterFile::Scalar, sgprs.start, sgprs.len(), content_of(*value));
    }
    let (ttmp, [x, y, z]) = (Isa::new(processor).ttmps().start, launch.trap_group_ids);
    if x {
        add(RegisterFile::Scalar, ttmp + 9, 1, content_of(LaunchValue::GroupId(0)));
    }
    if y || z {
        add(RegisterFile::Scalar, ttmp + 7, 1, Content::Other("the work-group's y, and z in the high half"));
    }
    for (value, sgprs) in launch.sgprs().skip(launch.user.len()) {
        add(RegisterFile::Scalar, sgprs.start, 1, content_of(value));
    }
    let last = launch.item_ids - 1;
    let packed =
        ["the work item's x", "the work item's x and y, 10 bits each", "the work item's x, y and z, 10 bits each"];
    let apart = ["the work item's x", "the work item's y", "the work item's z"];
    for (first, what) in (0..).zip(if launch.packs_item_ids { &packed[last..=last] } else { &apart[..=last] }) {
        add(RegisterFile::Vector, first, 1, Content::Other(what));
    }
    all
}
