//! The registers that a wave starts with, in the order of LLVM's AMDGPUUsage and the manuals.

use std::ops::Range;

use gfxasm_target::Processor;

use crate::kernel_code::KernelCode;
use crate::{Descriptor, Field, FieldRole};

/// What a launch puts in some SGPRs. An axis is 0 for x, 1 for y and 2 for z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchValue {
    ScratchDescriptor,
    PacketAddress,
    QueueAddress,
    ArgumentAddress,
    DispatchId,
    FlatScratch,
    ScratchSize,
    /// Only code object v2 can ask for it.
    GroupCount(usize),
    /// The arguments from this byte on.
    Arguments(u64),
    GroupId(usize),
    GroupInfo,
    ScratchOffset,
}

const USER_VALUES: [(Field, LaunchValue); 7] = [
    (Field::PrivateSegmentBuffer, LaunchValue::ScratchDescriptor),
    (Field::DispatchPtr, LaunchValue::PacketAddress),
    (Field::QueuePtr, LaunchValue::QueueAddress),
    (Field::KernargSegmentPtr, LaunchValue::ArgumentAddress),
    (Field::DispatchId, LaunchValue::DispatchId),
    (Field::FlatScratchInit, LaunchValue::FlatScratch),
    (Field::PrivateSizeSgpr, LaunchValue::ScratchSize),
];
const GROUP_IDS: [Field; 3] = [Field::WorkgroupIdX, Field::WorkgroupIdY, Field::WorkgroupIdZ];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaunchRegisters {
    /// In order. A descriptor that counts too few user SGPRs cuts them short.
    pub user: Vec<(LaunchValue, Range<u16>)>,
    /// The descriptor's count of user SGPRs.
    pub user_count: u16,
    /// One SGPR each, from `user_count` on.
    pub system: Vec<LaunchValue>,
    /// From gfx12 on, the work-group's IDs are in the trap handler's registers alone. These are the ones asked for.
    pub trap_group_ids: [bool; 3],
    /// How many of a work item's IDs are in VGPRs.
    pub item_ids: usize,
    /// Whether those share v0, with 10 bits each.
    pub packs_item_ids: bool,
}

impl LaunchRegisters {
    /// `takes_group_counts` is as [`KernelCode::as_descriptor`] gives it.
    pub fn of(descriptor: &Descriptor, takes_group_counts: [bool; 3], processor: Processor) -> LaunchRegisters {
        let field = |field: Field| if field.is_on(processor) { descriptor.get(field) } else { 0 };
        let size = |switch: Field| if let FieldRole::Early(each) = switch.role() { u16::from(each) } else { 0 };
        let enabled =
            USER_VALUES.into_iter().filter(|it| field(it.0) != 0).map(|(switch, value)| (value, size(switch)));
        let counts = (0..3).filter(|&axis| takes_group_counts[axis]).map(|axis| (LaunchValue::GroupCount(axis), 1));
        let (mut user, mut next, user_count) = (Vec::new(), 0, descriptor.user_sgprs(processor) as u16);
        for (value, count) in enabled.chain(counts) {
            user.push((value, next..next + count));
            next += count;
        }
        let preloaded = next..user_count.min(next + field(Field::PreloadLength) as u16);
        if !preloaded.is_empty() {
            user.push((LaunchValue::Arguments(4 * field(Field::PreloadOffset)), preloaded));
        }
        let (ids, are_for_traps) = (GROUP_IDS.map(|id| field(id) != 0), processor.is_at_least(12, 0));
        let mut system = Vec::from_iter((0..3).filter(|&axis| ids[axis] && !are_for_traps).map(LaunchValue::GroupId));
        system.extend((field(Field::WorkgroupInfo) != 0).then_some(LaunchValue::GroupInfo));
        system.extend((field(Field::WavefrontOffset) != 0).then_some(LaunchValue::ScratchOffset));
        LaunchRegisters {
            user,
            user_count,
            system,
            trap_group_ids: ids.map(|is_taken| is_taken && are_for_traps),
            item_ids: (field(Field::WorkitemId) as usize + 1).min(3),
            packs_item_ids: processor.has_unified_vgprs() || processor.is_at_least(11, 0),
        }
    }

    /// All values with their SGPRs, in order.
    pub fn sgprs(&self) -> impl Iterator<Item = (LaunchValue, Range<u16>)> {
        let system = self.system.iter().zip(self.user_count..).map(|(&value, first)| (value, first..first + 1));
        self.user.iter().cloned().chain(system)
    }

    pub fn first_sgpr_of(&self, value: LaunchValue) -> Option<u16> {
        self.sgprs().find(|it| it.0 == value).map(|it| it.1.start)
    }

    /// The user and system SGPRs together.
    pub fn sgpr_count(&self) -> usize {
        usize::from(self.user_count) + self.system.len()
    }
}

impl Descriptor {
    pub fn launch_registers(&self, processor: Processor) -> LaunchRegisters {
        LaunchRegisters::of(self, [false; 3], processor)
    }
}

impl KernelCode {
    /// Its two resource registers and its switches, which a descriptor has in the same place, and for each axis whether
    /// it asks for the number of work-groups.
    pub fn as_descriptor(&self) -> (Descriptor, [bool; 3]) {
        let mut descriptor = Descriptor([0; Descriptor::SIZE]);
        descriptor.0[48..58].copy_from_slice(&self.0[48..58]);
        let counts = ["x", "y", "z"].map(|axis| self.get(&format!("enable_sgpr_grid_workgroup_count_{axis}")) != 0);
        (descriptor, counts)
    }
}
