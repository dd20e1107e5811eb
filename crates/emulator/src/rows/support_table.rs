//! The table in docs/emulator.md of what each generation supports. `BLESS=1` writes it.

use std::fmt::Write;

use gfxasm_isa::Operation::*;
use gfxasm_isa::{HazardClass, Instruction, Trait, Unit};

use super::{Random, isa_of, rows_of};
use crate::{Fidelity, fidelity};

const GENERATIONS: [(&str, u64); 14] = [
    ("gfx600", 64),
    ("gfx700", 64),
    ("gfx803", 64),
    ("gfx900", 64),
    ("gfx906", 64),
    ("gfx908", 64),
    ("gfx90a", 64),
    ("gfx942", 64),
    ("gfx950", 64),
    ("gfx1010", 32),
    ("gfx1030", 32),
    ("gfx1100", 32),
    ("gfx1201", 32),
    ("gfx1250", 32),
];

/// False for graphics, images, ray tracing and the trap handler's instructions.
fn is_for_compute(instruction: &Instruction) -> bool {
    let is_graphics = matches!(instruction.unit(), Unit::Image | Unit::Export | Unit::LdsDirect)
        || instruction.hazard() == HazardClass::Interpolation
        || matches!(instruction.operation(), VInterpInregP10 | VInterpInregP2 | VInterpInregP10Rtz | VInterpInregP2Rtz)
        || matches!(instruction.operation(), VScreenPartition4se | AddGsReg | SubGsReg)
        || matches!(instruction.operation(), BvhStackPush4Pop1 | BvhStackPush8Pop1 | BvhStackPush8Pop2);
    let is_for_traps =
        instruction.hazard() == HazardClass::LeaveTrap || matches!(instruction.operation(), TensorSave | TensorStop);
    // A prefix is the first half of a longer instruction, which is counted.
    !is_graphics && !is_for_traps && !instruction.has(Trait::Prefix)
}

#[test]
fn the_manual_has_the_table_and_nearly_all_is_supported() {
    let mut table = String::from(
        "| processor | exact | approximate | unsupported | supported |\n| --- | --- | --- | --- | --- |\n",
    );
    let (mut random, mut unsupported) = (Random(1), std::collections::BTreeSet::new());
    for (processor, lanes) in GENERATIONS {
        let (isa, mut counts) = (isa_of(processor, lanes), [0; 3]);
        for (name, forms) in rows_of(isa) {
            // The plain form without modifiers, as far as that is legal, and a few others.
            let plain = isa.decode([forms[0].bits(), 0].map(u128::to_le_bytes).as_flattened()).ok();
            let others = (0..8).filter_map(|_| random.instruction(isa, &forms));
            let samples: Vec<Instruction> =
                plain.filter(|it| it.form() == forms[0]).into_iter().chain(others).collect();
            assert!(!samples.is_empty(), "{processor}: no sample of {name}");
            if is_for_compute(&samples[0]) {
                let supported = samples.iter().map(fidelity).filter(|it| *it != Fidelity::Unsupported);
                let worst = supported.max().unwrap_or(Fidelity::Unsupported);
                counts[worst as usize] += 1;
                unsupported.extend((worst == Fidelity::Unsupported).then_some(name));
            }
        }
        let [exact, approximate, lacking] = counts;
        let share = 100.0 * f64::from(exact + approximate) / f64::from(exact + approximate + lacking);
        assert!(share >= 97.0, "{processor}: {share:.1}%, without {unsupported:?}");
        writeln!(table, "| {processor} | {exact} | {approximate} | {lacking} | {share:.1}% |").unwrap();
    }
    let names = Vec::from_iter(unsupported.iter().map(|name| format!("`{name}`")));
    let lines = Vec::from_iter(names.chunks(4).map(|line| line.join(", ")));
    writeln!(table, "\nThe unsupported ones are:\n{}.", lines.join(",\n")).unwrap();

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/emulator.md");
    let page = std::fs::read_to_string(path).unwrap();
    let start = page.find("| processor | exact |").unwrap();
    let end = start + page[start..].find("\n## ").unwrap();
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(path, [&page[..start], &table, &page[end..]].concat()).unwrap();
    } else {
        assert_eq!(&page[start..end], table, "BLESS=1 writes the table");
    }
}
