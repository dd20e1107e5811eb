//! Every supported instruction touches exactly the registers that the description declares, on which `check` relies.

use std::collections::BTreeSet;

use gfxasm_isa::Operation::*;
use gfxasm_isa::{Access, Instruction, Isa, Trait, Unit, code};

use super::state::{Effects, MEMORY, Registers, run, steps_of};
use super::{Random, isa_of, rows_of};
use crate::code::Stop;
use crate::simd::Level;
use crate::wave::SCC;

/// What a declared access is known by among the forms of a row.
fn label(access: &Access, is_written: bool) -> String {
    let what = access.slot.map_or(format!("register {}", access.registers.first), |slot| format!("{:?}", slot.role));
    format!("{} {what}", if is_written { "writes" } else { "reads" })
}

/// Whether some declared register may have no effect here.
fn may_ignore_a_register(instruction: &Instruction) -> bool {
    // Constant results; messages to other hardware or work-groups; indices that this test keeps at zero.
    matches!(
        instruction.operation(),
        Append | Consume | VCmpF | VCmpT | VCmpsF | VCmpsT | SSendmsg | SSleepVar | SAllocVgpr | SBarrierInit
    ) || instruction.has(Trait::ReadsM0) && matches!(instruction.unit(), Unit::Valu | Unit::Salu)
        || instruction.unit() == Unit::Tensor
        || instruction.name().starts_with("cluster_")
        || instruction.operation() == GwsBarrier
        // Each access is complete at once, so a wait is at most a fence, whatever its count.
        || matches!(instruction.operation(), SWaitcnt | SWaitCounter)
}

struct Bench {
    states: [Registers; 2],
    bytes: Vec<u8>,
    random: Random,
    faults: Vec<String>,
}

impl Bench {
    /// Adds the declared accesses to `declared`, and those that it sees at work to `seen`.
    fn try_once(&mut self, instruction: Instruction, declared: &mut BTreeSet<String>, seen: &mut BTreeSet<String>) {
        let Some(emitted) = steps_of(instruction, 0xf0, Level::best()) else { return };
        let mut accesses: Vec<Access> = instruction.accesses(0).collect();
        if instruction.unit() == Unit::Salu {
            // The upper half of EXEC means nothing to a wave of 32, so no access declares it.
            let is_exec = |it: &&mut Access| it.slot.is_none() && it.is_scalar() && it.registers.first == code::EXEC;
            accesses.iter_mut().filter(is_exec).for_each(|access| access.registers.count = 2);
        }
        let first = self.random.below(2);
        let (mut before, mut other) = (self.states[first].clone(), self.states[1 - first].clone());
        before.scalars[usize::from(SCC)] = self.random.next() as u32 & 1;
        for access in accesses.iter().filter(|it| it.is_scalar() && it.registers.first != u16::from(SCC)) {
            // Scalars that are zero or equal decide branches and comparisons.
            let (value, mask) = (self.random.next() as u32, [0, 1, u32::MAX, u32::MAX][self.random.below(4)]);
            let is_exec = access.registers.first == code::EXEC && instruction.unit() != Unit::Salu;
            before.of(access).fill(if is_exec { value | 1 } else { value & mask });
        }
        // Only equal values show what a test for equality reads, and only NaNs what a test for those does.
        let is_plain = self.random.below(3) == 0;
        let bytes = if is_plain { &[0; MEMORY] } else { &self.bytes[..] };
        for access in accesses.iter().filter(|it| is_plain && !it.is_scalar()) {
            before.of(access).fill([0, 0, 1 << 30, u32::MAX][self.random.below(4)]);
        }
        accesses.iter().for_each(|access| _ = before.make_valid(&instruction, access, &mut self.random));
        let (mut after, effects) = run(&emitted, &before, bytes);
        if effects.stop == Some(Stop::Fault) {
            return;
        }
        let mut complain =
            |what| self.faults.push(format!("{:?} {:08x?} {what}", instruction.form(), instruction.words()));

        let mut undone = after.clone();
        accesses.iter().filter(|it| it.written).for_each(|access| undone.take(&mut before, access));
        if !undone.equals(&before) {
            complain("writes a register that is not declared");
        }
        let mut differs = |(mut again, again_effects): (Registers, Effects)| {
            again_effects != effects || accesses.iter().any(|it| it.written && again.of(it) != after.of(it))
        };
        accesses.iter().for_each(|access| other.take(&mut before, access));
        other.file[..8].copy_from_slice(&before.file[..8]);
        if differs(run(&emitted, &other, bytes)) {
            complain("reads a register that is not declared");
        }

        if may_ignore_a_register(&instruction) {
            return;
        }
        // Every vector instruction declares EXEC, also those that take no notice of it.
        let is_mask = |it: &Access| it.slot.is_none() && it.is_scalar() && it.registers.first == code::EXEC;
        for access in accesses.iter().filter(|it| it.read && !(is_mask(it) && instruction.unit() != Unit::Salu)) {
            declared.insert(label(access, false));
            if !seen.contains(&label(access, false)) {
                let mut changed = before.clone();
                if !changed.make_valid(&instruction, access, &mut self.random) {
                    let (flipped, is_scc) =
                        (self.random.next() as u32, access.registers.first == u16::from(SCC) && access.is_scalar());
                    changed.of(access).iter_mut().for_each(|value| *value ^= if is_scc { 1 } else { flipped });
                    // All zeros, or all ones, is what a test of a mask or of many bits needs.
                    if flipped % 4 == 0 && !is_scc {
                        changed.of(access).fill(if flipped % 8 == 0 { 0 } else { u32::MAX });
                    }
                }
                seen.extend(differs(run(&emitted, &changed, bytes)).then(|| label(access, false)));
            }
        }
        for access in accesses.iter().filter(|it| it.written) {
            declared.insert(label(access, true));
            seen.extend((after.of(access) != before.of(access)).then(|| label(access, true)));
        }
    }
}

fn check(isa: Isa) {
    let mut random = Random(7);
    let halves = isa.wave().lanes() as usize / 32;
    let states = [(); 2].map(|()| Registers::random(&mut random, halves));
    let bytes = bytemuck::cast_slice(&states[0].file)[..MEMORY].to_vec();
    let mut bench = Bench { states, bytes, random, faults: Vec::new() };
    for (name, forms) in rows_of(isa) {
        let (mut declared, mut seen) = (BTreeSet::new(), BTreeSet::new());
        for round in 0..3000 {
            let Some(instruction) = bench.random.instruction(isa, &forms) else { break };
            bench.try_once(instruction, &mut declared, &mut seen);
            if round >= 2 && declared == seen && (round >= 12 || !seen.is_empty()) {
                break;
            }
        }
        bench.faults.extend(declared.difference(&seen).map(|what| format!("{name} never {what}")));
    }
    assert!(bench.faults.is_empty(), "{}:\n{}", isa.processor(), bench.faults.join("\n"));
}

// Between them these have every row of gfx6 to gfx12.5, and both wave sizes.
processors!(gfx600 64 gfx700 64 gfx803 64 gfx900 64 gfx908 64 gfx90a 64 gfx942 64 gfx950 64);
processors!(gfx1010 32 gfx1030 64 gfx1100 32 gfx1151 64 gfx1201 32 gfx1251 32);
