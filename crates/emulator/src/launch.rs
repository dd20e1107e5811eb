//! One launch: checks it as a runtime would, and lays out its packet and arguments.

use gfxasm_descriptor::Field;

use crate::fault::Error;
use crate::limits;
use crate::memory::{LAUNCH_BASE, Memory, PRIVATE_APERTURE, SHARED_APERTURE};
use crate::module::Kernel;
use crate::observer::Observer;
use crate::{schedule, start};

pub(crate) const PACKET: u64 = LAUNCH_BASE;
pub(crate) const QUEUE: u64 = LAUNCH_BASE + (1 << 34);
pub(crate) const ARGUMENTS: u64 = LAUNCH_BASE + (2 << 34);

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// In work items. Where it is no multiple of `threads`, the last work-group is smaller.
    pub grid: [u64; 3],
    pub threads: [u32; 3],
    /// LDS beyond the kernel's fixed size.
    pub dynamic_lds: u64,
    /// The start of the kernarg segment. The rest is zero, but for the hidden arguments.
    pub arguments: &'a [u8],
    /// Values for the hidden arguments that only a runtime has, by their kinds: `hidden_hostcall_buffer`.
    pub hidden: &'a [(&'a str, u64)],
    /// How many of the host's threads may work on it.
    pub jobs: usize,
    /// The most instructions that all waves together may run.
    pub max_steps: u64,
    /// Whether matrix instructions round as hardware does, where that is known. It is many times slower.
    pub exact_matrices: bool,
    pub observer: Option<&'a dyn Observer>,
    /// Called from any of the threads, every few milliseconds. False interrupts the run.
    pub proceed: Option<&'a (dyn Fn(Progress) -> bool + Sync)>,
    pub runtime: Option<Runtime<'a>>,
}

/// What answers a kernel's calls to the host.
#[derive(Clone, Copy)]
pub struct Runtime<'a> {
    /// The kernel reaches these buffers too.
    pub memory: &'a Memory<'a>,
    /// Called from any of the threads, whenever a work-group seems to wait.
    pub serve: &'a (dyn Fn() + Sync),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub groups_done: u64,
    pub groups: u64,
    pub steps: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    pub groups: u64,
    /// The instructions that all waves ran.
    pub steps: u64,
}

impl<'a> Launch<'a> {
    /// On one thread, and without a limit.
    pub fn new(groups: [u32; 3], threads: [u32; 3], arguments: &'a [u8]) -> Launch<'a> {
        Launch {
            grid: std::array::from_fn(|axis| u64::from(groups[axis]) * u64::from(threads[axis])),
            threads,
            dynamic_lds: 0,
            arguments,
            hidden: &[],
            jobs: 1,
            max_steps: u64::MAX,
            exact_matrices: false,
            observer: None,
            proceed: None,
            runtime: None,
        }
    }

    /// Runs the kernel, which must have been loaded into this memory, to its end.
    pub fn run(&self, kernel: &Kernel, memory: &Memory<'_>) -> Result<Summary, Error> {
        self.check(kernel).map_err(Error::Launch)?;
        let (mut memory, arguments) = (memory.layer(self.runtime.map(|runtime| runtime.memory)), self.segment(kernel));
        let parts = [
            ("the dispatch packet", PACKET, &self.packet(kernel)[..]),
            ("the queue", QUEUE, &queue()),
            ("the kernel's arguments", ARGUMENTS, &arguments),
        ];
        for (name, address, bytes) in parts {
            let fits = memory.allocate_at(name.into(), address, bytes.len() as u64)?.write(address, bytes);
            debug_assert!(fits);
        }
        schedule::run(self, kernel, &memory, &start::Start::new(self, kernel, &arguments))
    }

    pub(crate) fn groups(&self) -> [u64; 3] {
        std::array::from_fn(|axis| self.grid[axis].div_ceil(self.threads[axis].into()))
    }

    pub(crate) fn lds_bytes(&self, kernel: &Kernel) -> u64 {
        kernel.figures.lds_bytes.saturating_add(self.dynamic_lds)
    }

    fn dimensions(&self) -> u64 {
        1 + self.grid.iter().rposition(|&size| size > 1).unwrap_or(0) as u64
    }

    fn check(&self, kernel: &Kernel) -> Result<(), String> {
        let items = self.threads.iter().fold(1, |product: u64, &size| product.saturating_mul(size.into()));
        let figures = &kernel.figures;
        if items == 0 || self.grid.contains(&0) {
            return Err("a grid needs at least one work-group of at least one thread in each dimension".into());
        }
        let most = figures.max_workgroup_size.filter(|&most| most != 0).unwrap_or(u64::MAX).min(limits::GROUP_ITEMS);
        if items > most {
            return Err(format!("a work-group has {items} threads, and this kernel allows at most {most}"));
        }
        if let Some(required) = figures.required_workgroup_size.filter(|&required| required != items) {
            return Err(format!("a work-group has {items} threads, and this kernel requires {required}"));
        }
        if self.grid.iter().any(|&size| size > limits::GRID_ITEMS) {
            return Err(format!("a grid may have at most {} threads in each dimension", limits::GRID_ITEMS));
        }
        let groups = self.groups();
        if groups.iter().fold(1, |product: u64, &count| product.saturating_mul(count)) > limits::GROUPS {
            return Err(format!("a grid may have at most {} work-groups", limits::GROUPS));
        }
        if kernel.processor.is_at_least(12, 0) && groups[1].max(groups[2]) > 1 << 16 {
            return Err(format!("{} counts at most 65536 work-groups in Y and in Z", kernel.processor));
        }
        let (lds, most) = (self.lds_bytes(kernel), kernel.processor.lds_bytes());
        if lds > most.into() {
            return Err(format!("a work-group needs {lds} bytes of LDS, and {} has {most}", kernel.processor));
        }
        if figures.scratch_bytes > limits::SCRATCH_BYTES {
            return Err(format!("a thread may have at most {} bytes of scratch", limits::SCRATCH_BYTES));
        }
        if self.segment_size(kernel) > limits::ARGUMENT_BYTES {
            return Err(format!("a kernel's arguments may have at most {} bytes", limits::ARGUMENT_BYTES));
        }
        Ok(())
    }

    fn segment_size(&self, kernel: &Kernel) -> u64 {
        let ends = kernel.arguments.iter().flatten().map(|argument| argument.offset.saturating_add(argument.size));
        let stated = [kernel.figures.kernarg_bytes, kernel.allocated.kernarg_bytes, self.arguments.len() as u64];
        ends.chain(stated).max().unwrap_or(0)
    }

    /// The kernarg segment.
    fn segment(&self, kernel: &Kernel) -> Vec<u8> {
        let mut bytes = self.arguments.to_vec();
        bytes.resize(self.segment_size(kernel).next_multiple_of(16) as usize, 0);
        for argument in kernel.arguments.iter().flatten() {
            if let Some(value) = self.hidden_value(&argument.kind) {
                let size = argument.size.min(8) as usize;
                bytes[argument.offset as usize..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
            }
        }
        bytes
    }

    /// None for an argument that is not hidden. Code object v2 has only hidden arguments that are zero here.
    fn hidden_value(&self, kind: &str) -> Option<u64> {
        let name = kind.strip_prefix("hidden_").or(kind.strip_prefix("Hidden"))?;
        if let Some(&(_, value)) = self.hidden.iter().find(|(given, _)| *given == kind) {
            return Some(value);
        }
        let axis = ["_x", "_y", "_z"].iter().position(|suffix| name.ends_with(suffix));
        let (grid, threads) = axis.map_or((0, 1), |axis| (self.grid[axis], self.threads[axis].into()));
        Some(match axis.map_or(name, |_| &name[..name.len() - 2]) {
            "block_count" => grid / threads,
            "group_size" => threads,
            "remainder" => grid % threads,
            "grid_dims" => self.dimensions(),
            "dynamic_lds_size" => self.dynamic_lds,
            "private_base" => PRIVATE_APERTURE >> 32,
            "shared_base" => SHARED_APERTURE >> 32,
            "queue_ptr" => QUEUE,
            _ => 0,
        })
    }

    /// HSA's kernel dispatch packet.
    fn packet(&self, kernel: &Kernel) -> [u8; 64] {
        const KERNEL_DISPATCH: u64 = 2;
        let mut fields = vec![(0, 2, KERNEL_DISPATCH), (2, 2, self.dimensions())];
        for axis in 0..3 {
            fields.extend([(4 + 2 * axis, 2, self.threads[axis].into()), (12 + 4 * axis, 4, self.grid[axis])]);
        }
        let descriptor = kernel.entry.wrapping_add_signed(kernel.descriptor.entry_offset().wrapping_neg());
        let scratch = kernel.field(Field::PrivateSegmentSize).max(kernel.figures.scratch_bytes);
        fields.extend([(24, 4, scratch), (28, 4, self.lds_bytes(kernel)), (32, 8, descriptor), (40, 8, ARGUMENTS)]);
        record(&fields)
    }
}

/// ROCm's `amd_queue_t`, of which code for gfx8 and earlier reads where the apertures are.
fn queue() -> [u8; 256] {
    record(&[(0x40, 4, SHARED_APERTURE >> 32), (0x44, 4, PRIVATE_APERTURE >> 32)])
}

/// From the offset, size and value of each field.
fn record<const SIZE: usize>(fields: &[(usize, usize, u64)]) -> [u8; SIZE] {
    let mut bytes = [0; SIZE];
    for &(offset, size, value) in fields {
        bytes[offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
    }
    bytes
}
