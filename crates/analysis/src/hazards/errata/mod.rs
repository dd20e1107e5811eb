//! The faults that need no pair of instructions: those of one instruction, of a clause, or of how a kernel is set up.
//! No inserted line cures one, so their findings have no fix, and their messages say what to change.

mod clause;
mod instruction;
mod kernel;

use gfxasm_flow::Node;
use gfxasm_metadata::Kernel;
use gfxasm_target::Processor;

use super::class::Class;
use super::code::Classified;
use super::cure::registers;
use super::evidence::Evidence;
use super::part::{Part, Span};
use super::row::{Chips, generation};
use crate::findings::Findings;
use crate::{Finding, Rule};

pub(super) struct Erratum {
    pub rule: Rule,
    pub evidence: Evidence,
    pub chips: Chips,
    /// If any are named, the other processors of `chips` do not have it.
    pub processors: &'static [&'static str],
    subject: Subject,
    test: Test,
}

/// Gives the fault at a suspect, if there is one.
type Test = fn(&Suspect) -> Option<Fault>;

#[derive(Clone, Copy)]
enum Subject {
    Each(Class),
    /// The first instruction of a kernel.
    Start,
}

/// An instruction to be tested.
struct Suspect<'a> {
    code: &'a Classified<'a>,
    index: usize,
    node: &'a Node,
    /// The kernel that it is in. A function that is called does not know.
    kernel: Option<&'a Kernel<'a>>,
}

struct Fault {
    message: String,
    /// The node of another instruction that has a part in it.
    other: Option<usize>,
    is_unproven: bool,
}

const fn erratum(
    name: &'static str,
    summary: &'static str,
    evidence: Evidence,
    chips: Chips,
    subject: Subject,
    test: Test,
) -> Erratum {
    Erratum { rule: evidence.rule(name, summary), evidence, chips, processors: &[], subject, test }
}

impl Erratum {
    const fn only_on(self, processors: &'static [&'static str]) -> Erratum {
        Erratum { processors, ..self }
    }
}

impl Fault {
    fn new(message: String) -> Fault {
        Fault { message, other: None, is_unproven: false }
    }
}

impl Suspect<'_> {
    fn spans(&self, part: Part) -> impl Iterator<Item = Span> {
        part.spans(self.code.touches(self.index))
    }

    fn name_of(&self, span: Span) -> String {
        let name = |registers| self.code.function.isa.name_of(gfxasm_isa::Value::Registers(registers));
        registers(span).map(name).unwrap_or_default()
    }

    /// A fault whose message starts with the instruction's name.
    fn fault(&self, rest: &str) -> Fault {
        Fault::new(format!("{} {rest}", self.node.name()))
    }
}

pub(super) fn all() -> impl Iterator<Item = &'static Erratum> {
    [instruction::ERRATA, clause::ERRATA, kernel::ERRATA].into_iter().flatten()
}

/// Those of one processor.
pub(super) fn of(processor: Processor) -> impl Iterator<Item = &'static Erratum> {
    let (chip, name) = (generation(processor), processor.name());
    all().filter(move |it| it.chips & chip != 0 && (it.processors.is_empty() || it.processors.contains(&name)))
}

pub(super) fn check(code: &Classified, kernel: Option<&Kernel>, findings: &mut Findings) {
    let function = code.function;
    for erratum in &code.errata {
        let has_subject = match erratum.subject {
            Subject::Each(class) => code.present.may_include(class),
            Subject::Start => function.is_kernel && !function.nodes.is_empty(),
        };
        if !has_subject {
            continue;
        }
        let mut test = |index: usize| {
            let node = &function.nodes[index];
            if let Some(Fault { message, other, is_unproven }) = (erratum.test)(&Suspect { code, index, node, kernel })
            {
                let finding = Finding::new(&erratum.rule, node.address, message).unproven_if(is_unproven);
                findings.push(Finding { related: other.map(|other| function.nodes[other].address), ..finding });
            }
        };
        match erratum.subject {
            Subject::Each(class) => function.reached_nodes().filter(|&at| code.properties(at).is(class)).for_each(test),
            Subject::Start => test(0),
        }
    }
}
