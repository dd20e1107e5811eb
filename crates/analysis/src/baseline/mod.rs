//! Tells the findings that an edit added from those that an earlier version of the code had.
//!
//! An edit shifts every line and address, so a finding is known by its function, its rule and the text of its two
//! instructions. An old finding excuses one new finding at most: a second copy is new. Where and among what code a
//! finding lies only decides which of several copies that is.

mod saved;

use std::collections::{HashMap, HashSet};

use gfxasm_target::Processor;

use crate::limits::BASELINE_CANDIDATES;
use crate::{Located, Report, Rule, Severity};

/// The findings of an earlier version, which may have been several files with several code objects each.
#[derive(Debug, Default)]
pub struct Baseline {
    objects: Vec<OldObject>,
    files: HashSet<String>,
    processors: HashSet<Processor>,
    /// For each function's name, the objects in which it has findings.
    holders: HashMap<String, Vec<usize>>,
}

/// A source or a code object of the earlier version.
#[derive(Debug)]
struct OldObject {
    file: String,
    processor: Option<Processor>,
    /// In the order of their code.
    functions: Vec<(String, Vec<FindingSignature>)>,
    index_of: HashMap<String, usize>,
}

/// What is compared of a finding.
#[derive(Debug)]
struct FindingSignature {
    family: String,
    severity: Severity,
    /// The instruction that goes wrong, and the other one or nothing.
    texts: [String; 2],
    /// The same without numbers, since a branch's distance and a literal address change with any edit.
    outlines: [String; 2],
    offset: u64,
    /// JSON from gfxasm 0.1 has none.
    context: Option<[u64; 2]>,
    /// Without addresses, and only for a finding that may concern a whole kernel, whatever its first instruction is.
    message: Option<String>,
}

/// What a rule has in common with the others that were split from the same one.
fn family_of(rule: &Rule) -> &'static str {
    rule.former_names.first().unwrap_or(&rule.name)
}

/// The mnemonic, registers and flags of an instruction.
fn outline(instruction: &str) -> String {
    let is_number = |word: &str| {
        let has_value = word.find(':').is_some_and(|colon| !word[..colon].contains('['));
        has_value || word.starts_with("lit") || word.trim_start_matches('-').starts_with(|it: char| it.is_ascii_digit())
    };
    Vec::from_iter(instruction.split([' ', ',']).filter(|word| !word.is_empty() && !is_number(word))).join(" ")
}

impl FindingSignature {
    fn new(family: &str, severity: Severity, message: &str, offset: u64, texts: [&str; 2]) -> FindingSignature {
        let is_of_kernel = offset == 0 && texts[1].is_empty();
        FindingSignature {
            family: family.into(),
            severity,
            texts: texts.map(String::from),
            outlines: texts.map(outline),
            offset,
            context: None,
            message: is_of_kernel.then(|| message.split(' ').filter(|word| !word.starts_with("0x")).collect()),
        }
    }

    fn of(Located { finding, at, related, context, .. }: &Located) -> FindingSignature {
        let texts = [at.instruction.as_str(), related.as_ref().map_or("", |related| &related.instruction)];
        let signature =
            FindingSignature::new(family_of(finding.rule), finding.severity, &finding.message, at.offset, texts);
        FindingSignature { context: Some(*context), ..signature }
    }

    /// Its exact instructions, with so many words of the code before and after it, and perhaps its offset.
    fn among(&self, words: [u32; 2], has_offset: bool) -> Likeness<'_> {
        let context = if words == [0, 0] { [0, 0] } else { self.context? };
        let [before, after] = [0, 1].map(|side| context[side] & ((1 << (8 * words[side])) - 1));
        Some(([&self.texts[0], &self.texts[1]], [before, after, if has_offset { self.offset } else { 0 }]))
    }
}

/// What two findings of one family must share to be paired in a round. None takes no part in it.
type Likeness<'a> = Option<([&'a str; 2], [u64; 3])>;

/// From the surest likeness to the loosest.
const ROUNDS: [fn(&FindingSignature) -> Likeness<'_>; 11] = [
    |it| Some(([it.message.as_ref()?, ""], [0; 3])),
    |it| it.among([6, 6], true),
    |it| it.among([6, 6], false),
    |it| it.among([4, 4], false),
    |it| it.among([6, 0], false),
    |it| it.among([0, 6], false),
    |it| it.among([3, 3], false),
    |it| it.among([0, 0], true),
    |it| it.among([0, 0], false),
    |it| Some(([&it.outlines[0], &it.outlines[1]], [0; 3])),
    |it| Some(([&it.outlines[0], it.outlines[1].split(' ').next()?], [0; 3])),
];

/// For each of the `new` findings, whether one of the `old` excuses it.
fn excused(old: &[&FindingSignature], new: &[&FindingSignature]) -> Vec<bool> {
    let mut is_taken = vec![false; old.len()];
    let mut partners: Vec<Option<usize>> = vec![None; new.len()];
    for likeness in ROUNDS {
        let mut waiting: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, signature) in old.iter().enumerate().filter(|&(index, _)| !is_taken[index]) {
            if let Some(likeness) = likeness(signature) {
                waiting.entry((&signature.family, likeness)).or_default().push(index);
            }
        }
        // What lies before an edit is paired by its offset. Pairing the rest from the end leaves the copy at the edit.
        for (signature, partner) in new.iter().zip(&mut partners).rev().filter(|(_, partner)| partner.is_none()) {
            *partner = likeness(signature).and_then(|likeness| waiting.get_mut(&(&signature.family, likeness))?.pop());
            partner.inspect(|&index| is_taken[index] = true);
        }
    }
    // A warning that has become an error is news.
    let is_no_worse = |(new, partner): (&&FindingSignature, Option<usize>)| {
        partner.is_some_and(|it| old[it].severity >= new.severity)
    };
    new.iter().zip(partners).map(is_no_worse).collect()
}

impl Baseline {
    /// Adds what was found in one source or code object of `file`.
    pub fn add(&mut self, file: &str, report: &Report) {
        let object = self.add_object(file, report.processor);
        for located in &report.findings {
            self.add_finding(object, &located.function, FindingSignature::of(located));
        }
    }

    fn add_object(&mut self, file: &str, processor: Option<Processor>) -> usize {
        self.files.insert(file.into());
        self.processors.extend(processor);
        self.objects.push(OldObject { file: file.into(), processor, functions: Vec::new(), index_of: HashMap::new() });
        self.objects.len() - 1
    }

    fn add_finding(&mut self, object: usize, function: &str, signature: FindingSignature) {
        let OldObject { functions, index_of, .. } = &mut self.objects[object];
        let index = *index_of.entry(function.into()).or_insert_with(|| {
            self.holders.entry(function.into()).or_default().push(object);
            functions.push((function.into(), Vec::new()));
            functions.len() - 1
        });
        functions[index].1.push(signature);
    }

    /// Takes the old findings out of a report on `file`, whose code has the functions with these `names`.
    pub(crate) fn subtract<'n>(&self, report: &mut Report, file: &str, names: impl Iterator<Item = &'n [u8]>) {
        if report.findings.is_empty() {
            return;
        }
        // Where the baseline has this very file or processor, the others in it do not count.
        let file = self.files.get(file);
        let processor = report.processor.filter(|processor| self.processors.contains(processor));
        let counts = |object: &&OldObject| {
            file.is_none_or(|file| *file == object.file) && processor.is_none_or(|it| Some(it) == object.processor)
        };
        let new: Vec<FindingSignature> = report.findings.iter().map(FindingSignature::of).collect();
        let mut by_function: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, located) in report.findings.iter().enumerate() {
            by_function.entry(&located.function).or_default().push(index);
        }
        let excused_by = |old: Vec<&FindingSignature>, indexes: &[usize]| -> Vec<usize> {
            let verdicts = excused(&old, &Vec::from_iter(indexes.iter().map(|&index| &new[index])));
            indexes.iter().zip(verdicts).filter_map(|(&index, is_old)| is_old.then_some(index)).collect()
        };

        let mut is_old = vec![false; new.len()];
        for (&function, indexes) in &by_function {
            // Several objects of a library may have a function of this name. The most similar one stands for it.
            let holders = self.holders.get(function).into_iter().flatten().map(|&object| &self.objects[object]);
            let candidates = holders.filter(counts).take(BASELINE_CANDIDATES);
            let outcomes =
                candidates.map(|it| excused_by(it.functions[it.index_of[function]].1.iter().collect(), indexes));
            outcomes.max_by_key(Vec::len).into_iter().flatten().for_each(|index| is_old[index] = true);
        }
        // A function that is gone may have been renamed. Among several objects, it may only be in another.
        if let [object] = self.objects.iter().filter(counts).take(2).collect::<Vec<_>>()[..] {
            let mut present: HashSet<_> = names.map(String::from_utf8_lossy).collect();
            present.extend(by_function.keys().map(|&name| name.into()));
            let gone = object.functions.iter().filter(|(name, _)| !present.contains(name.as_str()));
            let left: Vec<usize> = (0..new.len()).filter(|&index| !is_old[index]).collect();
            excused_by(gone.flat_map(|(_, old)| old).collect(), &left)
                .into_iter()
                .for_each(|index| is_old[index] = true);
        }
        let mut is_old = is_old.into_iter();
        report.findings.retain(|_| is_old.next() == Some(false));
        report.in_baseline += new.len() - report.findings.len();
    }
}
