//! Known answers for the scalar and vector ALUs, worked out from the manuals. The tables are in `answers/`.
//!
//! A line is `CODE : REGISTER=VALUE... : REGISTER=VALUE...`, with what is set before and what is expected after. v0 holds
//! the lane's number, and `v4.9` is lane 9 of v4. A value is an integer, or a float with `h`, `f` or `d` after it; `a/b`
//! is a pair of halves, the low one first. A `d` or a `q` takes two registers. A line that starts with `@` names the
//! target for those below it, and may add lines of the descriptor after commas.

mod support;

use std::collections::BTreeSet;

use gfxasm_isa::{Flow, Isa, MatrixKind, Mnemonic, NumberFormat, Operation, Spelled, Unit};
use support::Trial;

const TABLES: [&str; 4] = [
    include_str!("answers/scalar.txt"),
    include_str!("answers/integer.txt"),
    include_str!("answers/float.txt"),
    include_str!("answers/lanes.txt"),
];

fn half(value: f32) -> u64 {
    // Only normal numbers that f16 holds exactly are written as floats.
    let bits = u64::from(value.to_bits());
    assert!(bits & 0x1fff == 0, "{value} is no f16");
    bits >> 16 & 0x8000 | if value == 0.0 { 0 } else { ((bits & 0x7fff_ffff).min(0x4780_0000) - 0x3800_0000) >> 13 }
}

/// The bits, and how many registers they take.
fn value(text: &str) -> (u64, usize) {
    let integer = |text: &str| match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).unwrap(),
        None => text.parse::<i64>().unwrap() as u64,
    };
    let (body, is_hex) = (&text[..text.len() - 1], text.starts_with("0x"));
    match (text.split_once('/'), text.as_bytes()[text.len() - 1]) {
        (Some((low, high)), _) => (value(low).0 & 0xffff | (value(high).0 & 0xffff) << 16, 1),
        (_, b'q') => (integer(body), 2),
        (_, b'h') => (half(body.parse().unwrap()), 1),
        (_, b'f') if !is_hex => (body.parse::<f32>().unwrap().to_bits().into(), 1),
        (_, b'd') if !is_hex => (body.parse::<f64>().unwrap().to_bits(), 2),
        _ => (integer(text), 1),
    }
}

/// The file, the number and the lane of each dword, with its value.
fn words(trial: &Trial, list: &str) -> Vec<(char, usize, usize, u32)> {
    let of = |item: &str| {
        let (name, text) = item.split_once('=').unwrap();
        let (name, lane) = name.split_once('.').map_or((name, 0), |(name, lane)| (name, lane.parse().unwrap()));
        let (file, number) = match name {
            "vcc" => ('s', 106),
            "m0" => ('s', Isa::new(trial.processor).m0().into()),
            "exec" => ('s', 126),
            "scc" => ('s', 253),
            _ => (name.chars().next().unwrap(), name[1..].parse().unwrap()),
        };
        let (bits, count) = value(text);
        (0..count).map(move |word| (file, number + word, lane, (bits >> (32 * word)) as u32))
    };
    list.split_whitespace().flat_map(of).collect()
}

fn lines() -> impl Iterator<Item = (Trial, &'static str)> {
    let mut trial = Trial::on("gfx900");
    let all = TABLES.iter().flat_map(|table| table.lines()).filter(|line| !line.is_empty() && !line.starts_with('#'));
    all.filter_map(move |line| {
        let Some(heading) = line.strip_prefix("@ ") else { return Some((trial.clone(), line)) };
        let mut parts = heading.split(", ");
        let plain = Trial::on(parts.next().unwrap());
        trial = parts.fold(plain, Trial::directive);
        None
    })
}

#[test]
fn each_line_gives_its_answer() {
    let mut wrong = Vec::new();
    for (trial, line) in lines() {
        let [code, before, after] =
            Vec::from_iter(line.split(" :"))[..].try_into().unwrap_or_else(|_| panic!("{line}"));
        let isa = Isa::new(trial.processor);
        let set = |&(file, number, _, value): &(char, usize, usize, u32)| match (file, number) {
            ('s', 253) => format!("s_cmp_lg_u32 0, {value}\n"),
            ('s', _) => format!("s_mov_b32 {}, {value:#x}\n", isa.register_name(number as u16, 1).text()),
            _ => format!("v_mov_b32 v{number}, {value:#x}\n"),
        };
        let outcome =
            trial.run(&(String::from_iter(words(&trial, before).iter().map(set)) + &code.replace(" && ", " :: ")));
        assert!(!after.trim().is_empty(), "{line}");
        for (file, number, lane, wanted) in words(&trial, after) {
            let got = if file == 's' { outcome.s[number] } else { outcome.v[number][lane] };
            wrong.extend(
                (got != wanted)
                    .then(|| format!("{}: {line}\n  {file}{number} is {got:#x}, not {wanted:#x}", trial.processor)),
            );
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Matrices, dot products, small floats, memory, jumps and barriers have their answers in the other files here.
#[test]
fn every_operation_of_the_alus_has_an_answer() {
    use Operation::*;
    let mut tested = BTreeSet::from([SEndpgm, SEndpgmSaved, SEndpgmOrderedPsDone].map(|it| format!("{it:?}")));
    for (trial, line) in lines() {
        let isa = Isa::new(trial.processor).with_halves(true);
        let forms =
            line.split_whitespace().filter_map(|word| Mnemonic::find(word.as_bytes())).flat_map(|it| isa.forms(it));
        tested.extend(
            forms
                .flat_map(|form| [Some(form.operation()), form.partner_operation()])
                .flatten()
                .map(|it| format!("{it:?}")),
        );
    }
    let mut missing = BTreeSet::new();
    for name in ["gfx600", "gfx700", "gfx803", "gfx900", "gfx950", "gfx1010", "gfx1100", "gfx1201", "gfx1250"] {
        let isa = Isa::new(Trial::on(name).processor).with_halves(true);
        for form in Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic)) {
            let Ok(instruction) = isa.decode([form.bits(), 0].map(u128::to_le_bytes).as_flattened()) else { continue };
            let is_small = |it: gfxasm_isa::Element| {
                matches!(it.format, NumberFormat::Small | NumberFormat::Brain) && it.bits <= 8
            };
            let is_elsewhere = !matches!(instruction.unit(), Unit::Salu | Unit::Valu)
                || instruction.matrix() != MatrixKind::None
                || instruction.operands().filter_map(|operand| form.element_of(operand.slot)).any(is_small)
                || matches!(form.operation(), VDot | VDotc | VCvtSr | VCvtSrPk | STrap | SCodeEnd | SSetPc | SCall)
                || instruction.flow() == Flow::End;
            if !is_elsewhere && gfxasm_emulator::fidelity(&instruction) != gfxasm_emulator::Fidelity::Unsupported {
                missing.extend(Some(format!("{:?}", instruction.operation())).filter(|it| !tested.contains(it)));
            }
        }
    }
    assert!(missing.is_empty(), "{missing:?}");
}
