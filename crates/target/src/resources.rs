//! Register files, LDS and occupancy.

use crate::{Processor, Wave};

/// The SGPR count of every wave on the processors that cannot vary it.
const FIXED_SGPR_COUNT: u64 = 96;

/// Which of the special registers that follow the numbered SGPRs a kernel uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SpecialSgprs {
    pub vcc: bool,
    pub flat_scratch: bool,
    pub xnack_mask: bool,
}

impl Processor {
    /// How many numbered SGPRs an instruction can name.
    pub fn addressable_sgprs(self) -> u64 {
        self.fixed_sgpr_count().unwrap_or(match self.version().major {
            ..8 => 104,
            8..10 => 102,
            _ => 106,
        })
    }

    /// The number of SGPRs that every kernel must allocate, on the processors that have such a number.
    pub fn fixed_sgpr_count(self) -> Option<u64> {
        self.has_fixed_sgpr_count().then_some(FIXED_SGPR_COUNT)
    }

    /// The assembler's `extrasgprs`. The special registers lie in a fixed order, so the furthest in use decides.
    pub fn extra_sgprs(self, used: SpecialSgprs) -> u64 {
        match self.version().major {
            ..8 if used.flat_scratch => 4,
            8..10 if used.flat_scratch || self.has_architected_flat_scratch() => 6,
            8..10 if used.xnack_mask => 4,
            _ => 2 * u64::from(used.vcc),
        }
    }

    /// The assembler's `totalnumvgprs`.
    pub fn total_vgprs(self, agprs: u64, vgprs: u64) -> u64 {
        if self.has_unified_vgprs() && agprs != 0 {
            (vgprs.wrapping_add(3) & !3).wrapping_add(agprs)
        } else {
            vgprs.max(agprs)
        }
    }

    /// The unit in which a descriptor counts VGPRs.
    pub fn vgpr_encoding_granule(self, wave: Wave) -> u64 {
        match self {
            _ if self.has_unified_vgprs() => 8,
            _ if self.is_gfx12_5() => 8 * per_lane_factor(wave),
            _ => 4 * per_lane_factor(wave),
        }
    }

    /// The registers of one SIMD.
    pub fn vgpr_file(self, wave: Wave) -> VgprFile {
        let (granule, size) = match self {
            _ if self.has_unified_vgprs() => return VgprFile { granule: 8, size: 512 },
            _ if !self.is_at_least(10, 0) => return VgprFile { granule: 4, size: 256 },
            _ if self.has_large_vgpr_file() => (12, 768),
            _ if self.is_at_least(10, 3) => (8, 512),
            _ => (4, 512),
        };
        VgprFile { granule: granule * per_lane_factor(wave), size: size * per_lane_factor(wave) }
    }

    pub fn max_waves_per_simd(self) -> u64 {
        match self {
            _ if self.has_unified_vgprs() => 8,
            _ if self.is_at_least(10, 3) => 16,
            _ if self.is_at_least(10, 0) => 20,
            _ => 10,
        }
    }

    /// The bytes in whose multiples a workgroup is given LDS: the manuals' sections on LDS allocation, and Mesa for gfx6.
    pub fn lds_granule(self) -> u64 {
        match (self.version().major, self.version().minor) {
            (..=6, _) => 256,
            (9, 5..) => 1280,
            (..=9, _) | (10, ..3) => 512,
            (12, 5..) => 2048,
            _ => 1024,
        }
    }

    /// How many waves of a kernel one SIMD holds at best: the compiler's `; Occupancy:` comment, but with LDS rounded up
    /// to its granule, and none if a workgroup needs more LDS than it can have.
    pub fn occupancy(self, usage: &Usage) -> Occupancy {
        let most = self.max_waves_per_simd();
        let bounds = [
            (most, OccupancyLimit::Hardware),
            (self.vgpr_file(usage.wave).waves(usage.vgprs, most), OccupancyLimit::Vgprs),
            (waves_by_sgprs(self.version().major, usage.sgprs, most), OccupancyLimit::Sgprs),
            (self.waves_by_workgroups(usage, 0), OccupancyLimit::WorkgroupSize),
            (self.waves_by_workgroups(usage, usage.lds_bytes), OccupancyLimit::Lds),
        ];
        let (waves, limit) = bounds.into_iter().min_by_key(|&(waves, _)| waves).unwrap_or(bounds[0]);
        Occupancy { waves, limit }
    }

    /// Workgroups are placed whole, and each needs its LDS and, if it has several waves, a barrier.
    fn waves_by_workgroups(self, usage: &Usage, lds_bytes: u64) -> u64 {
        let (simds, compute_units) = match self.has_wgp_mode() {
            true if usage.cu_mode => (2, 1),
            true => (4, 2),
            false => (4, 1),
        };
        let slots = self.max_waves_per_simd() * simds;
        if lds_bytes > self.lds_bytes().into() {
            return 0;
        }
        // Before gfx13 a workgroup can address only half the LDS of a workgroup processor.
        let all_lds = u64::from(self.lds_bytes()) * compute_units / if self.is_at_least(13, 0) { 2 } else { 1 };
        let fit_in_lds = all_lds / lds_bytes.next_multiple_of(self.lds_granule()).max(1);
        let groups =
            |waves: u64| if waves == 1 { slots } else { (slots / waves).min(16 * compute_units) }.min(fit_in_lds);
        let waves_in = |items: u64| items.clamp(1, 1024).div_ceil(usage.wave.lanes().into());
        let (smallest, largest) = (waves_in(*usage.workgroup_size.start()), waves_in(*usage.workgroup_size.end()));
        let (small_total, large_total) = (smallest * groups(smallest), largest * groups(largest));
        // The compiler tries the two ends of the range, then lets the small workgroups grow into free slots.
        let best = match groups(smallest) {
            count if count == 0 || large_total >= small_total => large_total,
            count => count * (slots / count).min(largest).max(smallest),
        };
        best.div_ceil(simds).clamp(1, self.max_waves_per_simd())
    }
}

/// A register of a wave32 is half the size of a wave64's.
fn per_lane_factor(wave: Wave) -> u64 {
    u64::from(64 / wave.lanes())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VgprFile {
    /// The unit of allocation.
    pub granule: u64,
    pub size: u64,
}

impl VgprFile {
    fn waves(self, vgprs: u64, most: u64) -> u64 {
        if vgprs < self.granule {
            return most;
        }
        let allocated = vgprs.checked_next_multiple_of(self.granule).unwrap_or(u64::MAX);
        (self.size / allocated.max(1)).max(1).min(most)
    }
}

fn waves_by_sgprs(major: u8, sgprs: u64, most: u64) -> u64 {
    let steps: &[u64] = match major {
        10.. => return most,
        8..10 => &[80, 88, 100],
        _ => &[48, 56, 64, 72, 80],
    };
    10 - steps.iter().filter(|&&step| sgprs > step).count() as u64
}

/// The assembler's `occupancy(max_waves, granule, file_size, generation, initial, sgprs, vgprs)`.
pub fn occupancy_function([most, granule, size, generation, initial, sgprs, vgprs]: [u64; 7]) -> u64 {
    // LLVM numbers its generations so that gfx6 is 5.
    let major = generation.min(u8::MAX as u64 - 1) as u8 + 1;
    let by_sgprs = if sgprs == 0 { initial } else { waves_by_sgprs(major, sgprs, most) };
    let by_vgprs = if vgprs == 0 { initial } else { VgprFile { granule, size }.waves(vgprs, most) };
    initial.min(by_sgprs).min(by_vgprs)
}

/// What a kernel takes of a compute unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Usage {
    pub wave: Wave,
    pub cu_mode: bool,
    /// With accumulator registers, as [`Processor::total_vgprs`] counts them.
    pub vgprs: u64,
    /// With the special registers.
    pub sgprs: u64,
    pub lds_bytes: u64,
    pub workgroup_size: std::ops::RangeInclusive<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// Waves on each SIMD.
    pub waves: u64,
    pub limit: OccupancyLimit,
}

/// What keeps occupancy from being higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OccupancyLimit {
    Hardware,
    Vgprs,
    Sgprs,
    WorkgroupSize,
    Lds,
}

impl OccupancyLimit {
    pub fn name(self) -> &'static str {
        ["hardware", "vgprs", "sgprs", "workgroup", "lds"][self as usize]
    }
}
