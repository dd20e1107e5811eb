//! `check`, `info`, `diff` and `report` on random code and on damaged objects. They are called in process, which
//! allows many more rounds.

use fastrand::Rng;
use gfxasm_container::Container;
use gfxasm_inspect::diff::{self, Build};
use gfxasm_inspect::{Detail, Summary, listing};
use gfxasm_isa::{Form, Isa, Mnemonic, Trait};
use gfxasm_render::Page;
use gfxasm_report::{SourceFiles, Subject};
use gfxasm_target::Processor;

use crate::fixtures::kernel_source;

const TARGETS: [&str; 9] =
    ["gfx600", "gfx803", "gfx908", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1201", "gfx1250"];

/// Instructions of every form with random fields, short branches, and a few words that are neither.
fn random_code(isa: Isa, random: &mut Rng) -> String {
    let all: Vec<Form> = Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic)).collect();
    let with = |traits: &[Trait]| all.iter().copied().filter(|form| form.has_any(traits)).collect::<Vec<_>>();
    let (branches, scalar) = (with(&[Trait::Branch, Trait::Call]), with(&[Trait::Salu]));
    let pausing = with(&[Trait::Waits, Trait::Nop, Trait::SetRegister, Trait::SetVgprMsb, Trait::Barrier]);
    let mut text = String::new();
    for _ in 0..120 {
        let forms = [&branches, &scalar, &pausing, &all, &all, &all, &all, &all][random.usize(..8)];
        let (form, dense) = (forms[random.usize(..forms.len())], random.u128(..));
        let noise = if random.bool() { dense } else { dense & random.u128(..) & random.u128(..) };
        let fields = form.operands().chain(form.modifiers()).fold(0, |mask, slot| mask | slot.field.mask());
        let bits = match random.u32(..60) {
            0 => dense,
            _ if form.has_any(&[Trait::Branch, Trait::Call]) => form.bits() | u128::from(random.i16(-40..40) as u16),
            _ => form.bits() ^ noise & fields,
        };
        let bytes = [bits.to_le_bytes(), dense.to_le_bytes()].concat();
        let size = isa.decode(&bytes).map_or(4, |instruction| instruction.size());
        text.extend(bytes[..size].as_chunks().0.iter().map(|word| format!(".long {}\n", u32::from_le_bytes(*word))));
    }
    text
}

fn object(target: &str, random: &mut Rng) -> Vec<u8> {
    let code = random_code(Isa::new(Processor::named(target).unwrap()), random);
    let code = "s_add_u32 s4, s4, table@rel32@lo+4\n".to_owned() + &code;
    let mut text = kernel_source(target, "_Z1kv", &code);
    if target == "gfx950" {
        text = text.replace(".end_amdhsa_kernel", ".amdhsa_accum_offset 4\n.end_amdhsa_kernel");
    }
    let mut options = gfxasm_asm::Options::new("random.s");
    if random.bool() {
        options.product = gfxasm_asm::Product::Relocatable;
    }
    let assembly = gfxasm_asm::assemble(text.as_bytes(), &options);
    assert!(!assembly.failed, "{target}: {}", assembly.diagnostics[0].render(false));
    assembly.output
}

/// How many changes there are, or None if a file is refused.
fn changes(files: [&[u8]; 2], most_lines: usize) -> Option<usize> {
    let containers = [Container::parse(files[0]).ok()?, Container::parse(files[1]).ok()?];
    let builds = [0, 1].map(|side| {
        let container = &containers[side];
        Build { name: "", file: files[side], container, entries: container.entries.iter().collect() }
    });
    let (options, mut count) = (diff::Options { context: Some(3), most_lines, ..Default::default() }, 0);
    let outcome = diff::compare(&builds, &options, |group| {
        group.map(|group| {
            group.write(&mut Page::new(true));
            group.changes.iter().for_each(|change| change.write(&mut Page::new(true)));
            count += group.to_json().count();
        })
    });
    outcome.ok().map(|()| count)
}

/// Whether every command took the object.
fn is_taken(bytes: &[u8], other: &[u8]) -> bool {
    let described = Summary::read(bytes, None).and_then(|summary| {
        summary.write(&mut Page::new(true), "", Detail::Everything);
        gfxasm_render::json::to_string(&summary.kernels_to_json());
        listing(&summary, None)
    });
    let checked = gfxasm_analysis::check(bytes, &gfxasm_analysis::Options { advice: true, ..Default::default() });
    for located in checked.iter().flat_map(|report| &report.findings) {
        let text = gfxasm_analysis::output::text("", located, false);
        assert!(!text.contains(|it: char| it.is_control() && !"\n\t".contains(it)), "{text:?}");
    }
    let subject = Subject { bytes, read_as: None, number: 0, name: "", kernels: None, threads: 1 };
    let shown = [subject.page(&SourceFiles::default(), 0), subject.graphs()];
    let compared = changes([other, bytes], usize::MAX);
    described.is_ok() && checked.is_ok() && shown.iter().all(Result::is_ok) && compared.is_some()
}

#[test]
fn random_code_is_taken() {
    let mut random = Rng::with_seed(1);
    for target in TARGETS {
        let mut last = object(target, &mut random);
        for _ in 0..25 {
            let next = object(target, &mut random);
            assert!(is_taken(&next, &last), "{target}");
            last = next;
        }
    }
}

#[test]
fn a_diff_of_too_many_lines_is_refused() {
    let [old, new] = [3, 4].map(|seed| object("gfx908", &mut Rng::with_seed(seed)));
    assert!(changes([&old, &new], 1000) > Some(0));
    assert_eq!(changes([&old, &new], 100), None);
}

#[test]
fn damaged_objects_are_taken_or_refused() {
    let (mut random, mut outcomes) = (Rng::with_seed(2), [0; 2]);
    for target in TARGETS.iter().cycle().take(2 * TARGETS.len()) {
        let whole = object(target, &mut random);
        for _ in 0..30 {
            let mut bytes = whole.clone();
            for _ in 0..random.usize(1..24) {
                let (at, value) = (random.usize(..bytes.len() / 8) * 8, random.u64(..) >> random.u32(..64));
                match random.u32(..3) {
                    0 => bytes[at..at + 8].copy_from_slice(&(!value).to_le_bytes()),
                    _ => bytes[at + random.usize(..8)] = value as u8,
                }
            }
            outcomes[usize::from(is_taken(&bytes, &whole))] += 1;
        }
    }
    assert!(outcomes[0] > 20 && outcomes[1] > 100, "{outcomes:?}");
}
