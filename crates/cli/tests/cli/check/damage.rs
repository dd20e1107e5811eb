//! `check`, `info`, `diff` and `report` on random code and on damaged objects. They are called in process, which
//! allows many more rounds.

use fastrand::Rng;
use gfxasm::{
    Assembler, CheckOptions, DiffOptions, FindingsFormat, FindingsWriter, InfoOptions, Loader, Output, ReportOptions,
};
use gfxasm_isa::{Flow, Form, Isa, Mnemonic, Operation, Trait, Unit};
use gfxasm_target::Processor;

use crate::fixtures::kernel_source;

const TARGETS: [&str; 9] =
    ["gfx600", "gfx803", "gfx908", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1201", "gfx1250"];

/// Instructions of every form with random fields, short branches, and a few words that are neither.
fn random_code(isa: Isa, random: &mut Rng) -> String {
    let all: Vec<Form> = Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic)).collect();
    let with = |is_wanted: &dyn Fn(&Form) -> bool| all.iter().copied().filter(is_wanted).collect::<Vec<_>>();
    let has_label = |form: &Form| matches!(form.flow(), Flow::Branch | Flow::ConditionalBranch | Flow::Call);
    let (branches, scalar) = (with(&has_label), with(&|form| form.unit() == Unit::Salu));
    let pausing = with(&|form| {
        form.has_any(&[Trait::Waits, Trait::Barrier])
            || matches!(form.operation(), Operation::SNop | Operation::SSetreg | Operation::SSetVgprMsb)
    });
    let mut text = String::new();
    for _ in 0..120 {
        let forms = [&branches, &scalar, &pausing, &all, &all, &all, &all, &all][random.usize(..8)];
        let (form, dense) = (forms[random.usize(..forms.len())], random.u128(..));
        let noise = if random.bool() { dense } else { dense & random.u128(..) & random.u128(..) };
        let fields = form.operands().chain(form.modifiers()).fold(0, |mask, slot| mask | slot.field.mask());
        let bits = match random.u32(..60) {
            0 => dense,
            _ if has_label(&form) => form.bits() | u128::from(random.i16(-40..40) as u16),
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
    let mut assembler = Assembler::new();
    if random.bool() {
        assembler.output(Output::Relocatable);
    }
    assembler.assemble(text).unwrap().bytes
}

/// Whether every job took the object, in each of its formats.
fn is_taken(bytes: &[u8], other: &[u8]) -> bool {
    let [input, other] = [bytes, other].map(|bytes| Loader::new().threads(1).read("in", bytes));
    let (mut outcomes, out) = (vec![input.listing().map(drop)], &mut std::io::sink());
    let in_full = Loader::new().threads(1).kernel("*").read("in", bytes);
    for is_plain in [true, false] {
        let (mut info, mut diff, mut report) = <(InfoOptions, DiffOptions, ReportOptions)>::default();
        (info.colour, diff.colour) = (true, true);
        (info.json, diff.json, report.dot) = (!is_plain, !is_plain, !is_plain);
        // A damaged object may have lost its kernel, and is taken all the same.
        outcomes.push(in_full.info(&info, out).or_else(|_| input.info(&info, out)));
        outcomes.extend([other.diff(&input, &diff, out).map(drop), input.report(&report, out)]);
    }
    let (mut options, mut text) = (CheckOptions::default(), Vec::new());
    options.advice = true;
    let mut writer = FindingsWriter::new(FindingsFormat::Text, &mut text);
    writer.show_all();
    outcomes.push(input.check(&options, |findings| writer.write(&findings)));
    writer.finish().unwrap();
    let text = String::from_utf8(text).unwrap();
    assert!(!text.contains(|it: char| it.is_control() && !"\n\t".contains(it)), "{text:?}");
    outcomes.iter().all(Result::is_ok)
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

/// The command's limit is too large for a quick test, so this gives the comparison a smaller one.
#[test]
fn a_diff_of_too_many_lines_is_refused() {
    use gfxasm_inspect::diff::{Build, Options, compare};

    let files = [3, 4].map(|seed| object("gfx908", &mut Rng::with_seed(seed)));
    let containers = files.each_ref().map(|file| gfxasm_container::Container::parse(file).unwrap());
    let builds = [0, 1].map(|side| {
        let container = &containers[side];
        Build { name: "", file: &files[side], container, entries: container.entries.iter().collect() }
    });
    let changes = |most_lines| {
        let (options, mut count) = (Options { context: Some(3), most_lines, ..Options::default() }, 0);
        compare(&builds, &options, |group| group.map(|group| count += group.changes.len())).ok().map(|()| count)
    };
    assert!(changes(1000) > Some(0));
    assert_eq!(changes(100), None);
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
