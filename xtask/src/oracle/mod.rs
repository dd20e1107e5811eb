//! `cargo xtask oracle`: gfxasm against the installed llvm-mc, on instructions that neither has seen.
//!
//! Both disassemble the same words. Then both assemble every line that either has printed, and some that
//! neither would print.

mod difference;
pub mod mc;
mod purposes;
pub mod words;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use difference::{Difference, is_misprinted};
use fastrand::Rng;
use gfxasm_isa::Isa;
use gfxasm_target::{Processor, Wave};
use mc::{Answer, Mc};
use words::Generator;

use crate::call::Call;
use crate::workspace::Scratch;
use crate::{Result, llvm, workspace};

#[derive(clap::Args)]
pub struct Arguments {
    /// [default: one for each instruction set that both tools know]
    processors: Vec<String>,
    /// Have gfxasm take the processor for this relative, to list what is new in it
    #[arg(long, value_name = "RELATIVE", requires = "processors")]
    like: Option<String>,
    /// Features for both tools, such as +wavefrontsize64 or +real-true16
    #[arg(long, value_name = "FEATURES", default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    mattr: String,
    /// [default: a new one, which is printed]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many words to make of each form and each unassigned opcode
    #[arg(long, value_name = "N", default_value_t = 8)]
    count: usize,
    /// How many lines of each mnemonic to alter, by putting a special register in
    #[arg(long, value_name = "N", default_value_t = 2)]
    altered: usize,
    /// Also try each special register and each kind of constant in each operand of each form
    #[arg(long)]
    each_operand: bool,
    /// The command to compare [default: a dev build]
    #[arg(long, value_name = "PATH")]
    gfxasm: Option<PathBuf>,
    #[command(flatten)]
    llvm: llvm::Choice,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let llvm = arguments.llvm.find()?;
    let pairs = pairs(arguments, &llvm.processors()?)?;
    let gfxasm = workspace::gfxasm(arguments.gfxasm.as_deref(), "dev")?.word("mc");
    let (scratch, seed) = (Scratch::new("oracle")?, arguments.seed.unwrap_or_else(|| fastrand::u64(..1_000_000)));
    println!("LLVM {}, --seed {seed}", llvm.version);

    let mut holds = true;
    for (name, processor) in pairs {
        let mc = |tool: &Call, name: &str| Mc {
            call: tool.words(&format!("-triple=amdgcn-amd-amdhsa -mcpu={name} -mattr={}", arguments.mattr)),
            file: scratch.path(&format!("{name}.s")),
        };
        let mut isa = Isa::new(processor).with_halves(true);
        if arguments.mattr.contains("+wavefrontsize64") {
            isa = isa.with_wave(Wave::Wave64);
        }
        let generator = Generator { isa, random: Rng::with_seed(seed) };
        let comparison = compare(&mc(&llvm.mc(), &name), &mc(&gfxasm, processor.name()), generator, arguments)?;
        holds &= comparison.print(&name, &scratch)?;
    }
    Ok(holds)
}

/// Each processor's name for LLVM, and what gfxasm takes it for.
fn pairs(arguments: &Arguments, known_to_llvm: &[String]) -> Result<Vec<(String, Processor)>> {
    let is_known = |name: &str| known_to_llvm.iter().any(|known| known == name);
    if arguments.processors.is_empty() {
        for new in known_to_llvm.iter().filter(|name| Processor::named(name).is_none()) {
            println!("only LLVM knows {new}: see what it has with `cargo xtask oracle {new} --like RELATIVE`");
        }
        let mut sets = HashSet::new();
        let both = Processor::all().filter(|each| is_known(each.name()) && sets.insert(each.instruction_set()));
        return Ok(both.map(|processor| (processor.name().into(), processor)).collect());
    }
    let pair = |name: &String| {
        let ours = arguments.like.as_ref().unwrap_or(name);
        match Processor::named(ours) {
            _ if !is_known(name) => Err(format!("this LLVM does not know {name}").into()),
            None => Err(format!("gfxasm does not know {ours}: name a relative that it knows with --like").into()),
            Some(processor) => Ok((name.clone(), processor)),
        }
    };
    arguments.processors.iter().map(pair).collect()
}

struct Comparison {
    /// How many cases of words and of lines both tools were given, and how many of each LLVM took.
    words: (usize, usize),
    lines: (usize, usize),
    differences: Vec<Difference>,
}

fn compare(theirs: &Mc, ours: &Mc, mut generator: Generator, arguments: &Arguments) -> Result<Comparison> {
    for tool in [theirs, ours] {
        if !matches!(tool.assemble(&["s_nop 0".into()])?[0], Answer::Code(_)) {
            return Err(format!("`{}` cannot assemble `s_nop 0`", tool.call).into());
        }
    }
    let mut words = generator.words(arguments.count);
    words.extend(if arguments.each_operand { generator.each_operand() } else { Vec::new() });
    let words: Vec<_> = words.into_iter().filter(|words| !Mc::is_reserved(words)).collect();
    let our_texts = ours.disassemble(&words)?;
    let their_texts = if theirs.can_disassemble()? { theirs.disassemble(&words)? } else { Vec::new() };

    let printed = our_texts.iter().chain(&their_texts).filter_map(Answer::text);
    let mut lines: BTreeSet<String> = printed.flat_map(|line| [line.into(), without_suffix(line)]).collect();
    lines.extend(generator.foreign_lines());
    let mut lines = Vec::from_iter(lines);
    let (mut their_codes, mut our_codes) = (theirs.assemble(&lines)?, ours.assemble(&lines)?);
    let sorted = lines.len();
    let agreed = (0..sorted).filter(|&at| their_codes[at].code().is_some() && their_codes[at] == our_codes[at]);
    lines.extend(generator.altered(agreed.map(|at| lines[at].as_str()).collect(), arguments.altered));
    their_codes.extend(theirs.assemble(&lines[sorted..])?);
    our_codes.extend(ours.assemble(&lines[sorted..])?);

    let code_of = |text: &Answer, codes: &[Answer]| {
        let at = lines[..sorted].binary_search_by(|line| Some(line.as_str()).cmp(&text.text())).ok()?;
        codes[at].code().cloned()
    };
    let (isa, mut differences) = (generator.isa, Vec::new());
    for ((words, theirs), ours) in words.iter().zip(&their_texts).zip(our_texts) {
        if theirs.agrees_with(&ours) {
            continue;
        }
        let (their_code, our_code) = (code_of(theirs, &their_codes), code_of(&ours, &our_codes));
        let is_misprinted = match &our_code {
            Some(our_code) => theirs.text().is_some() && is_misprinted(words, their_code.as_deref(), our_code),
            // Words that gfxasm calls invalid, and of which LLVM makes others.
            None => {
                ours.text().is_none_or(|text| text.contains("/*Invalid"))
                    && their_code.as_ref().is_some_and(|code| code != words)
            }
        };
        let is_malformed = their_code.is_none() && our_code.as_ref() != Some(words);
        let difference = Difference::of_words(isa, words, theirs.clone(), ours);
        differences.push(Difference { is_malformed, is_misprinted, ..difference });
    }
    for ((line, theirs), ours) in lines.iter().zip(&their_codes).zip(our_codes) {
        if !theirs.agrees_with(&ours) {
            differences.push(Difference::of_line(isa, line, theirs.clone(), ours));
        }
    }
    let (codes, encoded): (Vec<_>, Vec<_>) =
        differences.iter_mut().filter_map(|it| Some((it.theirs.code()?.clone(), it))).unzip();
    for (difference, meaning) in encoded.into_iter().zip(ours.disassemble(&codes)?) {
        difference.meaning = Some(meaning);
    }
    let taken = |answers: &[Answer]| {
        (answers.len(), answers.iter().filter(|answer| matches!(answer, Answer::Text(..) | Answer::Code(_))).count())
    };
    Ok(Comparison { words: taken(&their_texts), lines: taken(&their_codes), differences })
}

/// As people write it, which leaves the choice of the encoding to the assembler.
fn without_suffix(line: &str) -> String {
    line.replacen("_e32 ", " ", 1).replacen("_e64 ", " ", 1).replacen("_e64_dpp ", " ", 1)
}

impl Comparison {
    /// Prints a summary with one example of each group, and saves every case. False if any is not made on purpose.
    fn print(&self, name: &str, scratch: &Scratch) -> Result<bool> {
        let mut groups = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        let (mut on_purpose, mut table) = (BTreeMap::<_, usize>::new(), String::from("kind\tcase\tLLVM\tgfxasm\n"));
        for difference in &self.differences {
            let (kind, purpose) = (difference.kind().name(), purposes::purpose(difference));
            match purpose {
                Some(purpose) => *on_purpose.entry(purpose).or_default() += 1,
                None => groups.entry(kind).or_default().entry(difference.mnemonic()).or_default().push(difference),
            }
            let kind = purpose.map_or(kind.into(), |purpose| format!("on purpose: {purpose}"));
            table += &format!("{kind}\t{}\t{}\t{}\n", difference.case, difference.theirs, difference.ours);
        }
        let words = match self.words {
            (0, _) => "LLVM has no disassembler".into(),
            (all, taken) => format!("{all} words (LLVM decodes {taken})"),
        };
        let unexpected = self.differences.len() - on_purpose.values().sum::<usize>();
        println!("\n{name}: {words}, {} lines (LLVM takes {}), {unexpected} differences", self.lines.0, self.lines.1);
        for (kind, mnemonics) in &groups {
            println!("  {kind}");
            for (mnemonic, cases) in mnemonics {
                let Some(example) = cases.iter().min_by_key(|difference| difference.case.len()) else { continue };
                println!("    {mnemonic} ({}): {}", cases.len(), example.case);
                println!("        LLVM:   {}\n        gfxasm: {}", example.theirs, example.ours);
            }
        }
        on_purpose.iter().for_each(|(purpose, count)| println!("  on purpose: {purpose} ({count})"));
        println!("  every case is in {}", scratch.write(&format!("{name}.tsv"), table)?.display());
        Ok(unexpected == 0)
    }
}
