//! How many cycles an access to LDS loses to bank conflicts.
//!
//! LDS serves a wave in phases: as many lanes at a time as fill its banks once. In a phase, each bank gives one dword
//! for a cycle. docs/run.md says where each processor's banks and phases are known from.

use gfxasm_emulator::{MemoryAccess, each_lane};
use gfxasm_target::Processor;

/// The phases of a wide read among 32 lanes, where they are not runs of lanes: with 32 banks, and with 64.
const INTERLEAVED: [&[u32]; 2] = [&[0x00f0_000f, 0x000f_00f0, 0xf000_0f00, 0x0f00_f000], &[0x0ff0_f00f, 0xf00f_0ff0]];

fn banks(processor: Processor, access: &MemoryAccess<'_>) -> u32 {
    let version = processor.version();
    // CDNA4 doubled only the width of reads. A workgroup processor has 64 banks, but a wave of it reaches 32 at once.
    let is_wide_cdna = (version.major, version.minor) == (9, 5) && !access.writes && access.size != 12;
    if is_wide_cdna || processor.is_gfx12_5() { 64 } else { 32 }
}

/// The lanes of each phase.
fn phases(processor: Processor, access: &MemoryAccess<'_>) -> impl Iterator<Item = u64> {
    let (banks, dwords) = (banks(processor, access), access.size.div_ceil(4).next_power_of_two());
    let lanes = (banks / dwords).max(1);
    let is_interleaved = dwords == 4 && !access.writes && (9..12).contains(&processor.version().major);
    let pattern = INTERLEAVED[usize::from(banks == 64)];
    (0..64 / lanes).map(move |phase| match is_interleaved {
        true => u64::from(pattern[phase as usize % pattern.len()]) << (phase * lanes / 32 * 32),
        false => u64::MAX >> (64 - lanes) << (phase * lanes),
    })
}

/// The cycles beyond one for each phase. `dwords` is room to work in.
pub fn conflicts(processor: Processor, access: &MemoryAccess<'_>, dwords: &mut Vec<u64>) -> u64 {
    let banks = u64::from(banks(processor, access));
    let of_phase = |phase: u64| {
        dwords.clear();
        for address in each_lane(phase & access.lanes).map(|lane| access.addresses[lane]) {
            dwords.extend(address / 4..address.saturating_add(access.size.into()).div_ceil(4));
        }
        // Lanes share the cycle in which a dword is read or written, but their atomics take turns.
        if !(access.reads && access.writes) {
            dwords.sort_unstable();
            dwords.dedup();
        }
        let mut cycles = [0_u32; 64];
        dwords.iter().for_each(|dword| cycles[(dword % banks) as usize] += 1);
        u64::from(cycles.into_iter().fold(1, u32::max) - 1)
    };
    phases(processor, access).map(of_phase).sum()
}

#[cfg(test)]
mod tests {
    use gfxasm_emulator::Space;

    use super::*;

    const READ: (bool, bool) = (true, false);
    const WRITE: (bool, bool) = (false, true);

    fn lost(name: &str, (reads, writes): (bool, bool), size: u32, lanes: u64, address: impl Fn(u64) -> u64) -> u64 {
        let addresses = &Vec::from_iter((0..64).map(address));
        let access = MemoryAccess { space: Space::Lds, reads, writes, lanes, addresses, size, first_word: 0 };
        conflicts(Processor::named(name).unwrap(), &access, &mut Vec::new())
    }

    #[test]
    fn contiguous_and_shared_addresses_lose_nothing() {
        for name in ["gfx803", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250"] {
            for (size, kind) in [1, 2, 4, 8, 16].into_iter().flat_map(|size| [(size, READ), (size, WRITE)]) {
                assert_eq!(lost(name, kind, size, u64::MAX, |lane| lane * u64::from(size)), 0, "{name} {size}");
                assert_eq!(lost(name, kind, size, u64::MAX, |_| 64), 0, "{name} {size}");
            }
        }
    }

    #[test]
    fn a_stride_of_all_banks_serialises_each_phase() {
        assert_eq!(lost("gfx942", READ, 4, u64::MAX, |lane| 128 * lane), 2 * 31);
        assert_eq!(lost("gfx950", READ, 4, u64::MAX, |lane| 128 * lane), 31);
        assert_eq!(lost("gfx950", READ, 4, u64::MAX, |lane| 256 * lane), 63);
        assert_eq!(lost("gfx942", READ, 8, u64::MAX, |lane| 128 * lane), 4 * 15);
        assert_eq!(lost("gfx942", (true, true), 4, u64::MAX, |_| 0), 2 * 31);
    }

    #[test]
    fn wide_accesses_meet_the_lanes_that_were_measured_to() {
        let partners = |name, kind| {
            Vec::from_iter((1..64).filter(|other| lost(name, kind, 16, 1 | 1 << other, |lane| 256 * lane) == 1))
        };
        assert_eq!(partners("gfx942", READ), [1, 2, 3, 20, 21, 22, 23]);
        assert_eq!(partners("gfx1100", READ), [1, 2, 3, 20, 21, 22, 23]);
        assert_eq!(partners("gfx950", READ), [1, 2, 3, 12, 13, 14, 15, 20, 21, 22, 23, 24, 25, 26, 27]);
        assert_eq!(partners("gfx1201", READ), [1, 2, 3, 4, 5, 6, 7]);
        assert_eq!(partners("gfx942", WRITE), [1, 2, 3, 4, 5, 6, 7]);
    }
}
