//! What the device says of itself, in the layout of each release.

use gfxasm::unstable::device::{Processor, limits, processor_of};

use crate::border::{Out, Text};
use crate::memory::PITCH_ALIGNMENT;
use crate::status::{Code, Status};
use crate::{code, device, process};

const THREADS: i32 = limits::GROUP_ITEMS as i32;
const GROUPS: [i32; 3] = [i32::MAX, 1 << 16, 1 << 16];
/// `hipDeviceArch_t`: all but funnel shifts, the extended barriers, surfaces and launches from kernels.
const FEATURES: u32 = 0b0_1001_0111_1111_1111;
const UUID: [u8; 16] = *b"6766786173006d00";
const BUS: i32 = 1;
/// These belong to a board and mean nothing here, but programs divide by them.
const KILOHERTZ: i32 = 1_000_000;
const WALL_CLOCK_KILOHERTZ: i32 = 100_000;
const BUS_BITS: i32 = 4096;
const L2_BYTES: i32 = 4 << 20;

/// The compute units of each processor's largest board, or of the MI210 and the MI50.
fn compute_units(processor: Processor) -> u32 {
    match processor.name() {
        "gfx942" => 304,
        "gfx950" => 256,
        "gfx908" => 120,
        "gfx90a" => 104,
        "gfx1100" => 96,
        "gfx1030" => 80,
        "gfx803" | "gfx900" | "gfx1201" => 64,
        "gfx906" | "gfx1101" => 60,
        "gfx1010" | "gfx1031" | "gfx1151" => 40,
        "gfx1150" => 16,
        "gfx1103" => 12,
        _ => 32,
    }
}

/// HIP counts a work-group processor, which is two compute units, as one.
pub fn multiprocessors() -> u32 {
    let processor = processor_of(code::device());
    compute_units(processor) / if processor.has_wgp_mode() { 2 } else { 1 }
}

struct Facts {
    name: String,
    target: String,
    version: [i32; 3],
    lanes: i32,
    lds: i32,
    /// Of one multiprocessor, which has four SIMDs.
    registers: i32,
    resident_threads: i32,
    multiprocessors: i32,
    compute_units: i32,
    has_ecc: i32,
    is_cooperative: i32,
}

fn facts(ordinal: i32) -> Result<Facts, Code> {
    device::check(ordinal)?;
    let target = code::device();
    let processor = processor_of(target);
    let (version, wave) = (processor.version(), processor.default_wave());
    let lanes = wave.lanes() as i32;
    Ok(Facts {
        name: format!("AMD {processor}, emulated by gfxasm"),
        target: target.to_string(),
        version: [version.major, version.minor, version.stepping].map(i32::from),
        lanes,
        lds: processor.lds_bytes() as i32,
        registers: 4 * lanes * processor.vgpr_file(wave).size as i32,
        resident_threads: 4 * lanes * processor.max_waves_per_simd() as i32,
        multiprocessors: multiprocessors() as i32,
        compute_units: compute_units(processor) as i32,
        has_ecc: (target.sramecc() == Some(true)).into(),
        is_cooperative: processor.is_at_least(9, 0).into(),
    })
}

fn padded(text: &str) -> [u8; 256] {
    std::array::from_fn(|index| text.as_bytes().get(index).copied().unwrap_or(0))
}

/// Writes a C structure that has these fields.
macro_rules! write_structure {
    ($out:expr, $($field:ident: $type:ty = $value:expr,)*) => {{
        #[repr(C)]
        struct Structure {
            $($field: $type,)*
        }
        $out.cast().set(Structure { $($field: $value,)* })
    }};
}

/// `hipDeviceProp_t` up to HIP 5.
fn write_old(out: Out<u8>, facts: Facts) -> Status {
    let [major, minor, stepping] = facts.version;
    write_structure! {
        out,
        name: [u8; 256] = padded(&facts.name),
        memory: u64 = process::memory_bytes(),
        lds_per_group: u64 = facts.lds as u64,
        registers_per_group: i32 = facts.registers,
        lanes: i32 = facts.lanes,
        threads_in_all_and_in_each_dimension: [i32; 4] = [THREADS; 4],
        groups: [i32; 3] = GROUPS,
        clock_and_memory_clock: [i32; 2] = [KILOHERTZ; 2],
        bus_bits: i32 = BUS_BITS,
        constant_memory: u64 = i32::MAX as u64,
        version: [i32; 2] = [major, minor],
        multiprocessors: i32 = facts.multiprocessors,
        l2_bytes: i32 = L2_BYTES,
        resident_threads: i32 = facts.resident_threads,
        compute_mode: i32 = 0,
        instruction_clock: i32 = KILOHERTZ,
        features: u32 = FEATURES,
        has_concurrent_kernels: i32 = 1,
        pci_domain_bus_and_device: [i32; 3] = [0, BUS, 0],
        lds_per_multiprocessor: u64 = facts.lds as u64,
        is_on_shared_board: i32 = 0,
        can_map_host_memory: i32 = 1,
        version_as_number: i32 = 100 * major + 10 * minor + stepping,
        target: [u8; 256] = padded(&facts.target),
        is_integrated: i32 = 0,
        is_cooperative_on_one_and_several_devices: [i32; 2] = [facts.is_cooperative; 2],
        texture_sizes: [i32; 7] = [0; 7],
        flush_registers: [u64; 2] = [0; 2],
        largest_pitch: u64 = i32::MAX as u64,
        texture_and_pitch_alignments: [u64; 2] = [PITCH_ALIGNMENT; 2],
        has_time_limit: i32 = 0,
        has_ecc: i32 = facts.has_ecc,
        has_tesla_driver: i32 = 0,
        allows_unmatched_cooperation: [i32; 4] = [facts.is_cooperative; 4],
        has_large_bar: i32 = 0,
        revision: i32 = 0,
        has_managed_memory_direct_and_concurrent: [i32; 3] = [1; 3],
        reaches_pageable_memory: [i32; 2] = [0; 2],
    }
}

/// `hipDeviceProp_tR0600`.
fn write_new(out: Out<u8>, facts: Facts) -> Status {
    write_structure! {
        out,
        name: [u8; 256] = padded(&facts.name),
        uuid: [u8; 16] = UUID,
        luid_and_its_mask: [u32; 3] = [0; 3],
        memory: u64 = process::memory_bytes(),
        lds_per_group: u64 = facts.lds as u64,
        registers_per_group: i32 = facts.registers,
        lanes: i32 = facts.lanes,
        largest_pitch: u64 = i32::MAX as u64,
        threads_in_all_and_in_each_dimension: [i32; 4] = [THREADS; 4],
        groups: [i32; 3] = GROUPS,
        clock: i32 = KILOHERTZ,
        constant_memory: u64 = i32::MAX as u64,
        version: [i32; 2] = [facts.version[0], facts.version[1]],
        texture_and_pitch_alignments: [u64; 2] = [PITCH_ALIGNMENT; 2],
        can_overlap: i32 = 1,
        multiprocessors: i32 = facts.multiprocessors,
        has_time_limit: i32 = 0,
        is_integrated: i32 = 0,
        can_map_host_memory: i32 = 1,
        compute_mode: i32 = 0,
        texture_and_surface_sizes: [i32; 40] = [0; 40],
        surface_alignment: u64 = PITCH_ALIGNMENT,
        has_concurrent_kernels: i32 = 1,
        has_ecc: i32 = facts.has_ecc,
        pci_bus_device_and_domain: [i32; 3] = [BUS, 0, 0],
        has_tesla_driver: i32 = 0,
        copy_engines: i32 = 1,
        has_unified_addresses: i32 = 1,
        memory_clock: i32 = KILOHERTZ,
        bus_bits: i32 = BUS_BITS,
        l2_and_persisting_l2_bytes: [i32; 2] = [L2_BYTES; 2],
        resident_threads: i32 = facts.resident_threads,
        has_priorities_and_global_and_local_l1: [i32; 3] = [1; 3],
        lds_per_multiprocessor: u64 = facts.lds as u64,
        registers_per_multiprocessor: i32 = facts.registers,
        has_managed_memory: i32 = 1,
        shared_board_and_its_id: [i32; 2] = [0; 2],
        has_host_atomics: i32 = 1,
        double_precision_ratio: i32 = 0,
        reaches_pageable_memory: i32 = 0,
        has_concurrent_managed_access: i32 = 1,
        has_preemption: i32 = 0,
        keeps_registered_pointers: i32 = 1,
        is_cooperative_on_one_and_several_devices: [i32; 2] = [facts.is_cooperative; 2],
        lds_on_request: u64 = facts.lds as u64,
        uses_host_page_tables: i32 = 0,
        has_direct_managed_access: i32 = 1,
        resident_groups: i32 = facts.resident_threads / THREADS,
        access_policy_window: i32 = 0,
        reserved_lds: u64 = 0,
        can_register: i32 = 1,
        has_sparse_arrays_read_only_registration_and_timelines: [i32; 3] = [0; 3],
        has_pools: i32 = 1,
        has_rdma_handles_ipc_clusters_and_the_like: [i32; 8] = [0; 8],
        reserved: [i32; 95] = [0; 95],
        target: [u8; 256] = padded(&facts.target),
        most_lds_per_multiprocessor: u64 = facts.lds as u64,
        instruction_clock: i32 = KILOHERTZ,
        features: u32 = FEATURES,
        flush_registers: [u64; 2] = [0; 2],
        allows_unmatched_cooperation: [i32; 4] = [facts.is_cooperative; 4],
        has_large_bar: i32 = 0,
        revision: i32 = 0,
    }
}

/// By its number in `hipDeviceAttribute_t`, which all releases share.
fn attribute(facts: &Facts, number: u32) -> Option<i32> {
    let [major, minor, stepping] = facts.version;
    Some(match number {
        0 => facts.has_ecc,
        // Copy engines, host and managed memory, concurrency, caches, priorities, unified addresses and pools.
        2..=4 | 8 | 9 | 12..=15 | 20 | 24 | 78 | 85 | 88 | 90 | 10016 => 1,
        // The clocks of the shaders, the memory and the instruction counter.
        5 | 60 | 10000 => KILOHERTZ,
        10 | 11 | 10007..=10010 => facts.is_cooperative,
        19 | 70 => L2_BYTES,
        23 => major,
        25 => facts.resident_threads / THREADS,
        26..=28 | 56 => THREADS,
        29..=31 => GROUPS[number as usize - 29],
        57 => facts.resident_threads,
        // The largest pitch, and constant memory.
        58 | 83 => i32::MAX,
        59 => BUS_BITS,
        61 => minor,
        63 => facts.multiprocessors,
        67 => BUS,
        71 | 72 => facts.registers,
        74..=76 | 10002 => facts.lds,
        79 | 81 | 82 => PITCH_ALIGNMENT as i32,
        84 => process::memory_bytes().min(i32::MAX as u64) as i32,
        87 => facts.lanes,
        10003 => 100 * major + 10 * minor + stepping,
        10015 => facts.compute_units,
        10017 => WALL_CLOCK_KILOHERTZ,
        // The chiplets of the MI300 and the MI350.
        10018 if major == 9 && minor >= 4 => 8,
        10018 => 1,
        // The VGPRs that a thread can have, with the accumulators.
        10019 if facts.target.starts_with("gfx90a") || (major == 9 && minor >= 4) => 512,
        10019 => 256,
        // No number can say the name, the UUID and the like.
        21 | 55 | 64 | 86 | 10001 | 10004..=10006 => return None,
        // Textures, and the other things that this device lacks.
        ..=91 | 10011..=10020 => 0,
        _ => return None,
    })
}

api!(
    fn hipGetDeviceProperties(out: Out<u8>, ordinal: i32) -> Status {
        write_old(out.given()?, facts(ordinal)?)
    }

    fn hipGetDevicePropertiesR0000(out: Out<u8>, ordinal: i32) -> Status {
        write_old(out.given()?, facts(ordinal)?)
    }

    fn hipGetDevicePropertiesR0600(out: Out<u8>, ordinal: i32) -> Status {
        write_new(out.given()?, facts(ordinal)?)
    }

    fn hipDeviceGetAttribute(value: Out<i32>, number: u32, ordinal: i32) -> Status {
        value.make(|| attribute(&facts(ordinal)?, number).ok_or(Code::INVALID_VALUE))
    }

    fn hipDeviceGetName(out: Text, room: i32, ordinal: i32) -> Status {
        out.set_text(&facts(ordinal)?.name, room)
    }

    fn hipDeviceGetUuid(out: Out<[u8; 16]>, ordinal: i32) -> Status {
        device::check(ordinal).and_then(|()| out.set(UUID))
    }

    fn hipDeviceComputeCapability(major: Out<i32>, minor: Out<i32>, ordinal: i32) -> Status {
        let version = facts(ordinal)?.version;
        major.set(version[0]).and(minor.set(version[1]))
    }

    fn hipDeviceTotalMem(bytes: Out<u64>, ordinal: i32) -> Status {
        device::check(ordinal).and_then(|()| bytes.set(process::memory_bytes()))
    }
);
