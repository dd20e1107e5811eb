//! `cargo xtask vectors`: has llvm-mc record a vector for each instruction that the tests lack one for.
//!
//! gfxasm only proposes lines. The code is what LLVM assembles, and the text what LLVM then disassembles.

#[path = "../../../crates/syntax/tests/vectors/table.rs"]
mod table;

use std::collections::BTreeMap;
use std::fs;

use gfxasm_isa::schema::{Bits, Kind};
use gfxasm_isa::{Builder, Form, Isa, code};

use crate::oracle::mc::{Answer, Mc};
use crate::oracle::words::{Generator, legal_line};
use crate::workspace::Scratch;
use crate::{Result, llvm};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/syntax/tests/vectors/opcodes.tsv");
/// How many lines are proposed for one instruction before it is given up.
const PROPOSALS: usize = 16;
/// Among how many instances legal ones are sought.
const RANDOM_INSTANCES: usize = 2000;

#[derive(clap::Args)]
pub struct Arguments {
    /// Record every vector again
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    llvm: llvm::Choice,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let (llvm, scratch) = (arguments.llvm.find()?, Scratch::new("vectors")?);
    let file = if arguments.all { String::new() } else { fs::read_to_string(FILE)? };
    let old = table::vectors(&file);
    let mut rows: BTreeMap<(String, String), Vec<&str>> =
        old.iter().map(|vector| ((vector.line.into(), vector.code.into()), vector.processors.clone())).collect();
    let (mut recorded, mut refused) = (0, 0);
    for isa in table::every_set() {
        let (processor, covered) = (isa.processor(), table::covered(&old, isa.processor()));
        let call = llvm.mc().words(&format!("-triple=amdgcn-amd-amdhsa -mcpu={processor}"));
        let mc = Mc { call, file: scratch.path("lines.s") };
        let uncovered = table::instructions(isa).into_iter().filter(|(name, _)| !covered.contains(name));
        let mut missing: BTreeMap<_, _> = uncovered.map(|(name, forms)| (name, proposals(isa, &forms))).collect();
        for round in 0..PROPOSALS {
            let lines: Vec<String> = missing.values().filter_map(|lines| lines.get(round).cloned()).collect();
            for (line, code) in pairs(&mc, &lines)? {
                let before = missing.len();
                missing.retain(|name, _| table::names_in(&line).all(|shown| shown != *name));
                if missing.len() < before {
                    rows.entry((line, code)).or_default().push(processor.name());
                    recorded += 1;
                }
            }
        }
        for (name, lines) in &missing {
            println!("{processor}: LLVM gives no vector for {name}, as in {:?}", lines.first());
        }
        refused += missing.len();
    }
    let rows = rows.iter().map(|((line, code), processors)| format!("{line}\t{code}\t{}\n", processors.join(" ")));
    fs::write(FILE, rows.collect::<String>())?;
    println!("LLVM {}: {recorded} vectors recorded, {refused} missing", llvm.version);
    Ok(refused == 0)
}

/// LLVM's text and code for each line that it takes.
fn pairs(mc: &Mc, lines: &[String]) -> Result<Vec<(String, String)>> {
    let taken = |(line, answer)| if let Answer::Code(words) = answer { Some((line, words)) } else { None };
    let (lines, codes): (Vec<_>, Vec<_>) = lines.iter().zip(mc.assemble(lines)?).filter_map(taken).unzip();
    // LLVM cannot disassemble gfx6 and gfx7, so there the line stays as it was proposed.
    let texts = match !codes.is_empty() && mc.can_disassemble()? {
        true => mc.disassemble(&codes)?,
        false => lines.into_iter().map(|line| Answer::Text(line.clone(), 0)).collect(),
    };
    let pair = |(text, words): (&Answer, &Vec<u32>)| {
        let hex = words.iter().map(|word| format!("{:08x}", word.swap_bytes())).collect();
        // LLVM marks an operand that its assembler takes and its disassembler does not.
        Some((text.text().filter(|text| !text.contains("/*"))?.split_whitespace().collect::<Vec<_>>().join(" "), hex))
    };
    Ok(texts.iter().zip(&codes).filter_map(pair).collect())
}

/// Legal lines: plain ones for the shortest encodings, then random ones.
fn proposals(isa: Isa, forms: &[Form]) -> Vec<String> {
    let mut forms = forms.to_vec();
    forms.sort_by_key(|form| form.shape().word_count);
    let mut generator = Generator { isa, random: fastrand::Rng::with_seed(1) };
    let plain = forms.iter().take(2).map(|&form| plain_instance(isa, form));
    let random = forms.iter().cycle().take(RANDOM_INSTANCES).map(|&form| generator.instance(form));
    plain.chain(random).filter_map(|bits| legal_line(isa, &bits)).take(PROPOSALS).collect()
}

/// Each operand is another register, so that fields that change places are seen too, and the rest has its default.
fn plain_instance(isa: Isa, form: Form) -> Bits {
    let mut builder = Builder::new(isa, form);
    let mut files = [(code::VECTOR, 1u16), (code::ACCUMULATOR, 1), (0, 1)];
    for slot in form.operands().filter(|slot| slot.kind == Kind::Register) {
        let count = builder.instruction().count_of(slot);
        for (first, next) in &mut files {
            let number = next.next_multiple_of(u16::from(count).next_power_of_two().min(4));
            if isa.objection(slot, *first + number, count).is_none()
                && builder.put_code(slot, *first + number, false).is_ok()
            {
                *next = number + u16::from(count);
                break;
            }
        }
    }
    let mut bits = *builder.instruction().bits();
    // For the instructions that always have a literal.
    bits.0[usize::from(form.shape().word_count)] = 0x4321;
    bits
}
