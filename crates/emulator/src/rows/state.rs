//! Runs one instruction's steps on given registers and memory.

use gfxasm_isa::{Access, Instruction, OperandRole, RegisterFile, Unit};

use super::Random;
use crate::barriers::Barriers;
use crate::code::Stop;
use crate::emit::{Emitted, Emitter, Fidelity};
use crate::group::Group;
use crate::memory::Memory;
use crate::mode::Mode;
use crate::simd::Level;
use crate::translate::translate;
use crate::wave::{DISCARDED, Lanes, Row, SCC, Wave};

pub const MEMORY: usize = 1 << 14;
const LDS: usize = 1 << 13;
/// VGPRs and accumulators, with room for an operand that runs past the last.
const ROWS: u16 = 512 + 32;

#[derive(Clone)]
pub struct Registers {
    pub scalars: [u32; 256],
    pub file: Vec<Lanes>,
    pub halves: usize,
}

impl Registers {
    /// Many values are small numbers or ordinary floats, so that every source gets a chance to matter.
    pub fn random(random: &mut Random, halves: usize) -> Registers {
        let mut word = || match random.next() as u32 {
            bits if bits % 4 == 0 => bits >> 27,
            bits if bits % 4 == 1 => bits & 0x83ff_83ff | 0x3c00_3c00,
            bits => bits,
        };
        let mut scalars = Wave::new(32).scalars;
        scalars[..DISCARDED.into()].fill_with(&mut word);
        scalars[usize::from(SCC)] = word() & 1;
        let count = usize::from((Row::VGPRS + ROWS).0) * halves;
        Registers { scalars, file: (0..count).map(|_| Lanes(std::array::from_fn(|_| word()))).collect(), halves }
    }

    pub fn of(&mut self, access: &Access) -> &mut [u32] {
        let (first, count) = (access.registers.first, usize::from(access.registers.count));
        match access.registers.file {
            RegisterFile::Scalar => &mut self.scalars[first.into()..][..count],
            file => {
                let start = usize::from(Row::of(file, first).0) * self.halves;
                bytemuck::cast_slice_mut(&mut self.file[start..][..count * self.halves])
            }
        }
    }

    pub fn take(&mut self, other: &mut Registers, access: &Access) {
        self.of(access).copy_from_slice(other.of(access));
    }

    pub fn equals(&self, other: &Registers) -> bool {
        let scalars = |it: &Registers| (it.scalars[..DISCARDED.into()].to_vec(), it.scalars[usize::from(SCC)]);
        let start = usize::from(Row::VGPRS.0) * self.halves;
        scalars(self) == scalars(other)
            && bytemuck::cast_slice::<_, u8>(&self.file[start..]) == bytemuck::cast_slice::<_, u8>(&other.file[start..])
    }

    /// Gives an operand a value with which the instruction does not fault, if it is such an operand.
    pub fn make_valid(&mut self, instruction: &Instruction, access: &Access, random: &mut Random) -> bool {
        let (lanes, place) = (32 * self.halves, 16 * random.below(64) as u32);
        let is_m0 = access.is_scalar() && access.registers.first == instruction.isa().m0();
        let values = self.of(access);
        match access.slot.map(|slot| slot.role) {
            // An index of zero names the declared register.
            _ if is_m0 && matches!(instruction.unit(), Unit::Valu | Unit::Salu) => values[0] = 0,
            None if is_m0 => values[0] = place + 1,
            Some(OperandRole::Address | OperandRole::LdsAddress) => {
                values.fill(0);
                values[..lanes].iter_mut().zip(0..).for_each(|(value, lane)| *value = place + 16 * lane);
            }
            Some(OperandRole::Base | OperandRole::Offset | OperandRole::Resource) => {
                values.iter_mut().zip([place, 0, MEMORY as u32, 0x3102_7fac]).for_each(|(value, valid)| *value = valid);
            }
            _ => return false,
        }
        true
    }
}

/// All that an instruction leaves beside registers.
#[derive(PartialEq)]
pub struct Effects {
    pub stop: Option<Stop>,
    destination: (u64, Mode),
    hardware: [u32; 64],
    barriers: String,
    memory: Vec<u8>,
    lds: Vec<u8>,
    scratch: Vec<u32>,
}

pub fn run(emitted: &Emitted, registers: &Registers, bytes: &[u8]) -> (Registers, Effects) {
    let mut memory = Memory::new();
    assert!(memory.allocate_at("memory".into(), 0, MEMORY as u64).unwrap().write(0, bytes));
    let mut wave = Wave::new(32 * registers.halves);
    (wave.scalars, wave.file, wave.vgprs) = (registers.scalars, registers.file.clone(), 256);
    wave.scratch = registers.file[..8].to_vec();
    let mut group = Group::new(&memory, LDS, LDS as u32);
    group.lds.copy_from_slice(&bytes[..LDS]);
    group.barriers = Barriers::new(2, 16);
    let stop = emitted.steps.iter().find_map(|step| step(&mut wave, &mut group).err());
    let (lds, barriers) = (std::mem::take(&mut group.lds), format!("{:?}", group.barriers));
    let mut after = vec![0; MEMORY];
    assert!(memory.read(0, &mut after));
    let (destination, hardware, scratch) =
        (wave.destination, wave.hardware, bytemuck::cast_slice(&wave.scratch).to_vec());
    let effects = Effects { stop, destination, hardware, barriers, memory: after, lds, scratch };
    (Registers { scalars: wave.scalars, file: wave.file, halves: wave.halves }, effects)
}

/// None if the instruction is not supported, or does nothing.
pub fn steps_of(instruction: Instruction, mode: u32, level: Level) -> Option<Emitted> {
    let mut emitted = Emitted::default();
    let mut emit = Emitter::new(instruction, 0, Mode { bits: mode, bank: 0 }, level, &mut emitted);
    translate(&mut emit);
    (emit.fidelity != Fidelity::Unsupported && !emitted.steps.is_empty()).then_some(emitted)
}
