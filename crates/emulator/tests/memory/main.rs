//! Known answers for the instructions that access memory and LDS.

mod atomics;
mod buffers;
mod lds;
mod plain;
mod scalar;
#[path = "../support/mod.rs"]
mod support;
mod transfers;

use gfxasm_emulator::{Fidelity, fidelity};
use gfxasm_isa::{Builder, Isa, Mnemonic, Operation, Unit};
use support::{Outcome, Trial};

/// Bytes in no simple order.
fn pattern(size: usize) -> Vec<u8> {
    (0..size as u32)
        .map(|at| ((at + 1).wrapping_mul(0x9e37_79b9).rotate_left(15).wrapping_mul(0x85eb_ca6b) >> 24) as u8)
        .collect()
}

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap())
}

/// Puts the addresses of the first two buffers into s[4:5] and s[6:7], and lifts M0's bound on LDS.
const START: &str = "s_load_dwordx4 s[4:7], s[0:1], 0 | s_mov_b32 m0, -1";

fn run(trial: &Trial, code: &str) -> Outcome {
    // The arguments must not be empty.
    trial.clone().words([0]).run(&format!("{START} | {code}"))
}

/// Sets VGPRs from `first` on.
fn set(first: usize, values: &[u32]) -> String {
    values.iter().zip(first..).map(|(value, number)| format!("v_mov_b32 v{number}, {value:#x}\n")).collect()
}

/// Puts a descriptor of the first buffer into s[8:11], given all its bits but the base.
fn descriptor(bits: u128) -> String {
    let [second, third, fourth] = [32, 64, 96].map(|at| (bits >> at) as u32);
    format!("s_mov_b32 s8, s4 | s_or_b32 s9, s5, {second:#x} | s_mov_b32 s10, {third:#x} | s_mov_b32 s11, {fourth:#x}")
}

/// The bits of a buffer of bytes, as compilers make it.
fn raw(trial: &Trial, bytes: u32) -> u128 {
    match trial.processor.version().major {
        _ if trial.processor.is_gfx12_5() => u128::from(bytes) << 57,
        10.. => u128::from(bytes) << 64 | 0x3101_6fac << 96,
        _ => u128::from(bytes) << 64 | 0x2_7fac << 96,
    }
}

/// Copies the first KiB of the first buffer to LDS, in a wave of any size.
fn fill_lds(trial: &Trial) -> String {
    let copy = |at| {
        format!("buffer_load_dword v21, v20, s[8:11], s12 offen offset:{at} | ds_write_b32 v20, v21 offset:{at}\n")
    };
    let copies: String = (0..1024).step_by(4 * trial.lanes as usize).map(copy).collect();
    format!("{} | v_lshlrev_b32 v20, 2, v0 | {copies}", descriptor(raw(trial, 1024)))
}

#[test]
fn only_gds_ray_tracing_and_saving_a_context_are_unsupported() {
    use Operation::*;
    let left_out = [BvhStackPush4Pop1, BvhStackPush8Pop1, BvhStackPush8Pop2, TensorSave, TensorStop];
    for isa in Isa::of_each_set().flat_map(Isa::modes) {
        for form in Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic)) {
            if !matches!(form.unit(), Unit::Salu | Unit::Valu | Unit::Image | Unit::Export | Unit::LdsDirect) {
                let instruction = *Builder::new(isa, form).instruction();
                let is_left_out =
                    instruction.on_gds() && form.operation() != GwsBarrier || left_out.contains(&form.operation());
                assert_eq!(
                    fidelity(&instruction) == Fidelity::Unsupported,
                    is_left_out,
                    "{}: {form:?}",
                    isa.processor()
                );
            }
        }
    }
}
