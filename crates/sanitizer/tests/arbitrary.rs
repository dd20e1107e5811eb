//! Any instructions, legal or not, end in a result or a fault, and in the same one with and without the host's vector
//! instructions. `ROUNDS=N` makes a longer run.

#[path = "../../emulator/tests/support/mod.rs"]
mod support;

use std::hash::{DefaultHasher, Hash, Hasher};

use gfxasm_emulator::{Fidelity, Launch, Memory, Module, fidelity};
use gfxasm_isa::{Form, Isa, Mnemonic};
use gfxasm_sanitizer::Sanitizer;
use gfxasm_target::Wave;
use support::Trial;

const TARGETS: [&str; 10] = [
    "gfx700",
    "gfx803",
    "gfx908",
    "gfx942",
    "gfx950",
    "gfx1030 wave64",
    "gfx1100",
    "gfx1151 wave64",
    "gfx1201",
    "gfx1250",
];

fn random(seed: impl Hash) -> u128 {
    let half = |half: u8| {
        let mut hasher = DefaultHasher::new();
        (&seed, half).hash(&mut hasher);
        u128::from(hasher.finish())
    };
    half(0) << 64 | half(1)
}

/// Few of an instruction's free bits are set, so that it mostly names the low registers, which hold addresses.
fn instruction(isa: Isa, forms: &[Form], seed: (usize, usize)) -> Option<String> {
    let draw = |number: u8| random((seed, number));
    let form = forms[draw(0) as usize % forms.len()];
    let noise = draw(1) & if draw(2) % 4 == 0 { u128::MAX } else { draw(3) & draw(4) };
    let bytes = [form.bits() ^ noise & form.shape().used & !form.shape().identifying, draw(5)].map(u128::to_le_bytes);
    let decoded = isa.decode(bytes.as_flattened()).ok().filter(|it| fidelity(it) != Fidelity::Unsupported)?;
    Some(decoded.words().iter().map(|word| format!(".long {word}\n")).collect())
}

#[test]
fn any_code_ends_in_a_result_or_a_fault() {
    let rounds = std::env::var("ROUNDS").map_or(40, |rounds| rounds.parse().unwrap());
    for (number, target) in TARGETS.into_iter().enumerate() {
        let mut trial = Trial::on(target).lds(4096).grid(1, 100).words((0..4096).map(|it| random(it) as u32));
        trial.max_steps = 2000;
        let isa = Isa::new(trial.processor).with_wave(Wave::with_lanes(trial.lanes.into()).unwrap()).with_halves(true);
        let mut forms: Vec<Form> = Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic)).collect();
        // Dual instructions have more forms than all others.
        forms.retain(|form| form.partner_operation().is_none() || random(form.bits()) % 8 == 0);
        let mut start = "s_load_dwordx2 s[0:1], s[0:1], 0 | s_mov_b32 s2, 4096 | s_mov_b32 s3, 0x31027fac".to_owned();
        start += " | s_mov_b32 m0, 4000 | v_mul_u32_u24 v2, 0x9e3779, v0 | v_lshlrev_b32 v0, 4, v0";
        let mut finished = 0;
        for round in 0..rounds {
            let lines = (0..12).filter_map(|line| instruction(isa, &forms, (round * TARGETS.len() + number, line)));
            let code = format!("{start} | {}", lines.collect::<String>());
            let object = trial.assemble(&code);
            let outcome = |is_portable| trial.launch(&object, is_portable, true).map_err(|error| format!("{error:?}"));
            let plain = outcome(false);
            assert!(plain == outcome(true), "{target}: the portable code differs on\n{code}");
            finished += usize::from(plain.is_ok());

            let mut memory = Memory::new();
            let module = Module::load(&object, None, &mut memory).unwrap();
            let arguments = memory.allocate("the buffer".into(), 1 << 14).unwrap().to_le_bytes();
            let sanitizer = Sanitizer::new(&module.kernels[0], &memory);
            let launch = Launch::new([2, 1, 1], trial.threads, &arguments);
            _ = Launch { observer: Some(&sanitizer), max_steps: 4000, ..launch }.run(&module.kernels[0], &memory);
            assert!(sanitizer.findings().iter().all(|finding| !finding.message.is_empty()));
        }
        assert!(finished > 0, "{target}: no kernel ran to its end");
    }
}
