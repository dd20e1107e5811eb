//! What the program may ask about a kernel: its figures, and how many of its work-groups the device holds.

use std::ffi::c_char;
use std::sync::Arc;

use gfxasm::unstable::device::{LoadedKernel, limits};

use crate::border::{Address, Handle, Out, require};
use crate::code::{self, Function};
use crate::properties;
use crate::status::{Code, Status};

/// `hipFuncAttributes`.
#[repr(C)]
pub struct Attributes {
    binary_version: i32,
    caches_globals: i32,
    constant_bytes: u64,
    scratch_bytes: u64,
    most_dynamic_lds: i32,
    most_threads: i32,
    registers: i32,
    carve_out: i32,
    ptx_version: i32,
    lds_bytes: u64,
}

pub fn most_threads(kernel: &LoadedKernel) -> u64 {
    kernel.figures.max_workgroup_size.filter(|&most| most != 0).unwrap_or(u64::MAX).min(limits::GROUP_ITEMS)
}

fn attributes_of(kernel: &LoadedKernel) -> Attributes {
    let (figures, version) = (&kernel.figures, kernel.processor.version());
    let version = 10 * i32::from(version.major) + i32::from(version.minor);
    Attributes {
        binary_version: version,
        caches_globals: 0,
        constant_bytes: 0,
        scratch_bytes: figures.scratch_bytes,
        most_dynamic_lds: u64::from(kernel.processor.lds_bytes()).saturating_sub(figures.lds_bytes) as i32,
        most_threads: most_threads(kernel) as i32,
        registers: figures.vgprs as i32,
        carve_out: 0,
        ptx_version: version,
        lds_bytes: figures.lds_bytes,
    }
}

/// HIP's own estimate, which differs from the compiler's that `gfxasm info` shows.
pub struct Occupancy {
    /// What the registers of one multiprocessor allow, and what its LDS does.
    threads: u64,
    groups_in_lds: u64,
    lanes: u64,
    multiprocessors: u64,
}

impl Occupancy {
    pub fn of(kernel: &LoadedKernel, dynamic_lds: u64) -> Occupancy {
        let (processor, figures, lanes) = (kernel.processor, &kernel.figures, u64::from(kernel.wave.lanes()));
        let (slots, sgprs) = match processor.version().major {
            ..8 => (8, 512),
            8..10 => (8, 800),
            10.. => (16, u64::MAX),
        };
        let vgprs = processor.vgpr_file(kernel.wave);
        let fit = |all: u64, used: u64, granule: u64| all / granule / used.div_ceil(granule).max(1);
        let waves = fit(vgprs.size, figures.vgprs, vgprs.granule).min(fit(sgprs, figures.sgprs.unwrap_or(0), 16));
        // A kernel that keeps to one compute unit has half of a work-group processor.
        let halves = if processor.has_wgp_mode() && figures.cu_mode { 2 } else { 1 };
        let lds = figures.lds_bytes.saturating_add(dynamic_lds);
        Occupancy {
            threads: waves.clamp(1, slots) * lanes * 4 / halves,
            groups_in_lds: u64::from(processor.lds_bytes()).checked_div(lds).unwrap_or(u64::MAX),
            lanes,
            multiprocessors: u64::from(properties::multiprocessors()) * halves,
        }
    }

    fn groups_in_one(&self, threads: u64) -> u64 {
        let groups = (self.threads / threads.next_multiple_of(self.lanes)).min(self.groups_in_lds);
        if threads > limits::GROUP_ITEMS { 0 } else { groups }
    }

    pub fn groups_in_all(&self, threads: u64) -> u64 {
        self.multiprocessors * self.groups_in_one(threads)
    }
}

type Found = Result<Arc<Function>, Code>;

fn by_stub(stub: Address) -> Found {
    code::loaded().function_of_either(stub)
}

fn by_handle(function: Handle) -> Found {
    code::loaded().function(function)
}

fn active_groups(groups: Out<i32>, function: Found, threads: i32, lds: u64, flags: u32) -> Status {
    require(threads > 0 && flags <= 1)?;
    groups.set(Occupancy::of(&function?.kernel, lds).groups_in_one(threads as u64) as i32)
}

fn best_size(groups: Out<i32>, threads: Out<i32>, function: Found, lds: u64, limit: i32, flags: u32) -> Status {
    require(flags <= 1)?;
    let kernel = &function?.kernel;
    let (occupancy, limit) = (Occupancy::of(kernel, lds), if limit > 0 { limit as u64 } else { u64::MAX });
    let best = limit.min(most_threads(kernel)).min(occupancy.threads);
    groups.set(occupancy.groups_in_all(best) as i32).and(threads.set(best as i32))
}

api!(
    fn hipFuncGetAttributes(out: Out<Attributes>, stub: Address) -> Status {
        out.make(|| Ok(attributes_of(&by_stub(stub)?.kernel)))
    }

    /// `attribute` is a `hipFunction_attribute`.
    fn hipFuncGetAttribute(value: Out<i32>, attribute: u32, function: Handle) -> Status {
        let all = attributes_of(&by_handle(function)?.kernel);
        let values = [
            all.most_threads,
            all.lds_bytes as i32,
            all.constant_bytes as i32,
            all.scratch_bytes as i32,
            all.registers,
            all.ptx_version,
            all.binary_version,
            all.caches_globals,
            all.most_dynamic_lds,
            all.carve_out,
        ];
        value.set(*values.get(attribute as usize).ok_or(Code::INVALID_VALUE)?)
    }

    fn hipFuncSetAttribute(stub: Address, attribute: u32, value: i32) -> Status {
        const DYNAMIC_LDS: u32 = 8;
        const CARVE_OUT: u32 = 9;
        let most = attributes_of(&by_stub(stub)?.kernel).most_dynamic_lds;
        require(match attribute {
            DYNAMIC_LDS => (0..=most).contains(&value),
            CARVE_OUT => (-1..=100).contains(&value),
            _ => false,
        })
    }

    fn hipFuncSetCacheConfig(stub: Address, preference: u32) -> Status {
        by_stub(stub).and(require(preference <= 3))
    }

    fn hipFuncSetSharedMemConfig(stub: Address, banks: u32) -> Status {
        by_stub(stub).and(require(banks <= 2))
    }

    fn hipGetFuncBySymbol(out: Out<Handle>, stub: Address) -> Status {
        out.make(|| Ok(by_stub(stub)?.handle()))
    }

    fn hipOccupancyMaxActiveBlocksPerMultiprocessor(groups: Out<i32>, stub: Address, threads: i32, lds: u64) -> Status {
        active_groups(groups, by_stub(stub), threads, lds, 0)
    }

    fn hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        groups: Out<i32>,
        stub: Address,
        threads: i32,
        lds: u64,
        flags: u32,
    ) -> Status {
        active_groups(groups, by_stub(stub), threads, lds, flags)
    }

    fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
        groups: Out<i32>,
        function: Handle,
        threads: i32,
        lds: u64,
    ) -> Status {
        active_groups(groups, by_handle(function), threads, lds, 0)
    }

    fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        groups: Out<i32>,
        function: Handle,
        threads: i32,
        lds: u64,
        flags: u32,
    ) -> Status {
        active_groups(groups, by_handle(function), threads, lds, flags)
    }

    fn hipOccupancyMaxPotentialBlockSize(
        groups: Out<i32>,
        threads: Out<i32>,
        stub: Address,
        lds: u64,
        limit: i32,
    ) -> Status {
        best_size(groups, threads, by_stub(stub), lds, limit, 0)
    }

    fn hipModuleOccupancyMaxPotentialBlockSize(
        groups: Out<i32>,
        threads: Out<i32>,
        function: Handle,
        lds: u64,
        limit: i32,
    ) -> Status {
        best_size(groups, threads, by_handle(function), lds, limit, 0)
    }

    fn hipModuleOccupancyMaxPotentialBlockSizeWithFlags(
        groups: Out<i32>,
        threads: Out<i32>,
        function: Handle,
        lds: u64,
        limit: i32,
        flags: u32,
    ) -> Status {
        best_size(groups, threads, by_handle(function), lds, limit, flags)
    }
);

export!(
    fn hipKernelNameRef(function: Handle) -> *const c_char {
        by_handle(function).map_or(std::ptr::null(), |function| function.name.as_ptr())
    }

    fn hipKernelNameRefByPtr(stub: Address, _stream: Handle) -> *const c_char {
        by_stub(stub).map_or(std::ptr::null(), |function| function.name.as_ptr())
    }
);
