//! The registers that a wave starts with, in the places that [`LaunchRegisters`] gives.

use gfxasm_descriptor::{LaunchRegisters, LaunchValue};
use gfxasm_isa::Isa;

use crate::launch::{ARGUMENTS, Launch, PACKET, QUEUE};
use crate::limits;
use crate::memory::{PRIVATE_APERTURE, SCRATCH_BASE, SHARED_APERTURE};
use crate::mode::Mode;
use crate::module::Kernel;
use crate::observer::GroupShape;
use crate::wave::{EXEC, Row, Sgpr, Wave};

/// The ID of the hardware register that says where the apertures are, on gfx9 to gfx11.
const SH_MEM_BASES: usize = 15;

/// What all waves of a launch have in common.
pub struct Start {
    pub entry: (u64, Mode),
    /// How many bytes of scratch each lane may use.
    pub scratch_bytes: u32,
    user_sgprs: Vec<u32>,
    /// The SGPRs of the work-group's three IDs and of the word about its waves, where the kernel takes them.
    system_sgprs: [Option<Sgpr>; 4],
    trap_registers: TrapRegisters,
    first_ttmp: Sgpr,
    /// How many of a work item's three IDs it takes.
    item_ids: usize,
    packs_item_ids: bool,
    has_aperture_register: bool,
    vgprs: u16,
}

/// How the trap handler's registers hold the work-group's IDs.
#[derive(PartialEq, Eq)]
enum TrapRegisters {
    Unused,
    Cdna3,
    /// They are the only place: no SGPRs have them.
    Gfx12,
}

fn words(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

/// Swizzled by dword over the wave's lanes, with the lane's number as the index, and without a range check.
fn scratch_descriptor(kernel: &Kernel) -> [u32; 4] {
    const ADD_LANE: u32 = 1 << 23;
    let [low, high] = words(SCRATCH_BASE);
    let index_stride = (kernel.wave.lanes() / 8).ilog2() << 21;
    let by_generation = match kernel.processor.version().major {
        // The size of an element is 4.
        ..=8 => 1 << 19,
        9 => 0,
        // The second way to check the range, which is not to.
        _ => 2 << 28,
    };
    [low, high | 1 << 31, u32::MAX, 0xfac | index_stride | ADD_LANE | by_generation]
}

fn user_sgprs(
    launch: &Launch<'_>,
    kernel: &Kernel,
    registers: &LaunchRegisters,
    arguments: &[u8],
    scratch_bytes: u32,
) -> Vec<u32> {
    let mut sgprs = Vec::new();
    for (value, place) in &registers.user {
        match *value {
            LaunchValue::ScratchDescriptor => sgprs.extend(scratch_descriptor(kernel)),
            LaunchValue::PacketAddress => sgprs.extend(words(PACKET)),
            LaunchValue::QueueAddress => sgprs.extend(words(QUEUE)),
            LaunchValue::ArgumentAddress => sgprs.extend(words(ARGUMENTS)),
            LaunchValue::FlatScratch if kernel.processor.is_at_least(9, 0) => sgprs.extend(words(SCRATCH_BASE)),
            LaunchValue::FlatScratch => sgprs.extend([0, scratch_bytes]),
            LaunchValue::ScratchSize => sgprs.push(scratch_bytes),
            LaunchValue::GroupCount(axis) => sgprs.push(launch.groups()[axis] as u32),
            LaunchValue::Arguments(start) => {
                let preloaded = arguments.as_chunks().0.iter().skip(start as usize / 4).take(place.len());
                sgprs.extend(preloaded.map(|word| u32::from_le_bytes(*word)));
            }
            _ => {}
        }
        sgprs.resize(place.end.into(), 0);
    }
    sgprs.resize(registers.user_count.into(), 0);
    sgprs
}

impl Start {
    pub fn new(launch: &Launch<'_>, kernel: &Kernel, arguments: &[u8]) -> Start {
        let (processor, figures) = (kernel.processor, &kernel.figures);
        // Hardware gives scratch to a wave in blocks of 1024 bytes at most.
        let fixed = figures.scratch_bytes.next_multiple_of(1024 / u64::from(kernel.wave.lanes()));
        let scratch_bytes = if figures.has_dynamic_stack { limits::SCRATCH_BYTES } else { fixed } as u32;
        let registers = LaunchRegisters::of(&kernel.descriptor, kernel.takes_group_counts, processor);
        let user_sgprs = user_sgprs(launch, kernel, &registers, arguments, scratch_bytes);
        let trap_registers = match processor.version().major {
            12.. => TrapRegisters::Gfx12,
            9 if processor.has_architected_flat_scratch() => TrapRegisters::Cdna3,
            _ => TrapRegisters::Unused,
        };
        let system =
            [LaunchValue::GroupId(0), LaunchValue::GroupId(1), LaunchValue::GroupId(2), LaunchValue::GroupInfo];
        let system_sgprs = system.map(|value| registers.first_sgpr_of(value).map(|first| first as Sgpr));
        let skipped = gfxasm_flow::preload_prologue(&kernel.descriptor, processor).unwrap_or(0);
        Start {
            entry: (kernel.entry.wrapping_add(skipped), Mode::at_launch(&kernel.descriptor, processor)),
            scratch_bytes,
            user_sgprs,
            system_sgprs,
            trap_registers,
            first_ttmp: Isa::new(processor).ttmps().start as Sgpr,
            item_ids: registers.item_ids,
            packs_item_ids: registers.packs_item_ids,
            has_aperture_register: (9..12).contains(&processor.version().major),
            vgprs: kernel.descriptor.accum_offset(processor).unwrap_or(kernel.allocated.vgprs) as u16,
        }
    }

    /// Makes this the `index`th wave of the work-group.
    pub fn set_up(&self, wave: &mut Wave, group: &GroupShape, index: u32) {
        wave.clear();
        (wave.index, wave.vgprs) = (index, self.vgprs.into());
        wave.scalars[..self.user_sgprs.len()].copy_from_slice(&self.user_sgprs);
        let [x, y, z] = group.id;
        let info = u32::from(index == 0) << 31 | group.waves;
        for (register, value) in self.system_sgprs.into_iter().zip([x, y, z, info]) {
            register.inspect(|&register| wave.set_scalar(register, value));
        }
        let ttmps: &[(Sgpr, u32)] = match self.trap_registers {
            TrapRegisters::Unused => &[],
            TrapRegisters::Cdna3 => &[(8, x), (9, y), (10, z), (11, index)],
            TrapRegisters::Gfx12 => &[(7, y | z << 16), (8, 1 << 30 | index << 25), (9, x)],
        };
        ttmps.iter().for_each(|&(number, value)| wave.set_scalar(self.first_ttmp + number, value));
        if self.has_aperture_register {
            wave.hardware[SH_MEM_BASES] = (SHARED_APERTURE >> 32 | PRIVATE_APERTURE >> 48) as u32;
        }
        self.set_items(wave, group.threads, index * wave.lanes() as u32);
    }

    fn set_items(&self, wave: &mut Wave, [width, height, depth]: [u32; 3], first: u32) {
        let count = wave.lanes().min((width * height * depth - first) as usize);
        wave.set_pair(EXEC, u64::MAX >> (64 - count));
        if height * depth == 1 {
            return wave.rows_mut(Row::VGPRS, 1)[..count].iter_mut().zip(first..).for_each(|(id, x)| *id = x);
        }
        let mut id = [first % width, first / width % height, first / width / height];
        for lane in 0..count {
            for (axis, value) in (0..).zip(&id[..self.item_ids]) {
                let (row, shift) = if self.packs_item_ids { (0, 10 * axis) } else { (axis, 0) };
                wave.rows_mut(Row::VGPRS + row, 1)[lane] |= value << shift;
            }
            id = match id {
                [x, y, z] if x + 1 < width => [x + 1, y, z],
                [_, y, z] if y + 1 < height => [0, y + 1, z],
                [_, _, z] => [0, 0, z + 1],
            };
        }
    }
}
