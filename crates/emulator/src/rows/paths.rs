//! Every instruction gives the same bits with each of the host's vector instruction sets as lane by lane.

use gfxasm_isa::{Instruction, Isa, OperandRole, Unit};

use super::state::{MEMORY, Registers, run, steps_of};
use super::{Random, isa_of, rows_of};
use crate::access::linear::DECLINES;
use crate::code::Stop;
use crate::simd::Level;
use crate::wave::EXEC;

/// Zero, denormals, ties, and the limits of floats and integers: as f32, as two f16, and as the top of an f64.
#[rustfmt::skip]
const EDGES: [u32; 16] = [
    0, 1, 31, 32, 0x007f_ffff, 0x0080_0000, 0x0010_0000, 0x0400_03ff,
    0x3f00_0000, 0x3f80_0000, 0x3ff0_3c00, 0x3f80_1000, 0x4f00_0000, 0x477f_f000, 0x7bff_7bff, 0x7f7f_ffff,
];
/// A NaN in any lane takes all lanes off the vector path, so only some registers have these.
const NOT_FINITE: [u32; 8] =
    [0x7f80_0000, 0x7f80_0001, 0x7fc0_1234, 0x7ff0_0000, 0x7ff8_0000, 0x7c00_7c00, 0x7c01_7e00, 0x7fff_ffff];

/// MODE's rounding, and its denormals, DX10 clamp, IEEE and f16 overflow.
const ROUNDING: u32 = 0xf;
const OTHER_MODES: u32 = 0x80_03f0;

/// Where the lanes go, from the first one's address.
fn spread(lane: u32, kind: usize, random: &mut Random) -> u32 {
    match kind {
        0 => 0,
        1..=5 => lane << (kind - 1),
        // Runs of eight dwords, which lie apart.
        6 => lane / 8 * 256 + lane % 8 * 4,
        7 => 16 * random.below(256) as u32,
        // The last lanes are beyond LDS, and beyond the buffer.
        _ => 640 * lane,
    }
}

fn prepare(registers: &mut Registers, instruction: &Instruction, random: &mut Random) {
    let (lanes, values) = (32 * registers.halves, random.below(4));
    for access in instruction.accesses(0) {
        if registers.make_valid(instruction, &access, random) {
            if access.slot.is_some_and(|slot| matches!(slot.role, OperandRole::Address | OperandRole::LdsAddress)) {
                let (addresses, kind) = (&mut registers.of(&access)[..lanes], random.below(9));
                let first = addresses[0];
                addresses.iter_mut().zip(0..).for_each(|(address, lane)| *address = first + spread(lane, kind, random));
            }
        } else if values > 1 && !access.is_scalar() {
            registers.of(&access).fill_with(|| {
                let edges = if values == 3 && random.below(4) == 0 { &NOT_FINITE[..] } else { &EDGES };
                edges[random.below(edges.len())] | (random.next() as u32) << 31
            });
        }
    }
    for half in 0..registers.halves {
        registers.scalars[usize::from(EXEC) + half] = if random.below(3) == 0 { random.next() as u32 } else { !0 };
    }
}

fn check(isa: Isa) {
    let mut random = Random(11);
    let start = Registers::random(&mut random, isa.wave().lanes() as usize / 32);
    let bytes = bytemuck::cast_slice(&start.file)[..MEMORY].to_vec();
    let (mut faults, mut compared) = (Vec::new(), 0);
    for forms in rows_of(isa).values() {
        for round in (0..4).cycle().take(12) {
            let Some(instruction) = random.instruction(isa, forms) else { break };
            let mode = [0xf0, 0x3f0, OTHER_MODES, OTHER_MODES | ROUNDING][round];
            let mode = if round < 2 { mode } else { mode & random.next() as u32 };
            let Some(plain) = steps_of(instruction, mode, Level::PORTABLE).filter(|_| instruction.unit() != Unit::Salu)
            else {
                continue;
            };
            let mut before = start.clone();
            prepare(&mut before, &instruction, &mut random);
            DECLINES.set(true);
            let (wanted, effects) = run(&plain, &before, &bytes);
            DECLINES.set(false);
            compared += usize::from(effects.stop != Some(Stop::Fault));
            for level in Level::all() {
                let (after, again) = run(&steps_of(instruction, mode, level).unwrap(), &before, &bytes);
                if again != effects || !after.equals(&wanted) {
                    let (name, words) = (instruction.name(), instruction.words());
                    faults.push(format!("{name} {words:08x?} in mode {mode:#x} differs at {level:?}"));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}:\n{}", isa.processor(), faults.join("\n"));
    assert!(compared > 6000, "only {compared} instructions ran without a fault");
}

processors!(gfx700 64 gfx900 64 gfx950 64 gfx1030 32 gfx1100 64 gfx1201 32 gfx1251 32);
