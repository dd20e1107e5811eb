//! The parts of a hover that come from following the code: writers, waits, live registers and loops.

use std::collections::HashSet;

use gfxasm_analysis::Awaited;
use gfxasm_flow::{Pressure, RegisterSet};
use gfxasm_isa::{Access, Value};
use gfxasm_syntax::{Printer, Text};

use super::Document;
use super::code::{FunctionView, Made};
use super::markdown::{inline, list};
use super::writers::Writers;

/// For a line of a macro: so many of its expansions are looked at, and so many different answers are shown.
const EXPANSIONS_SEARCHED: usize = 16;
const EXPANSIONS_SHOWN: usize = 3;

const HAS_ERRORS: &str = "The source has errors, and no path is followed through a wrong line.";

impl FunctionView {
    pub fn printed(&self, node: usize) -> String {
        let (node, mut text) = (&self.decoded.nodes[node], Text::new());
        let mut printer = Printer::new(self.decoded.isa);
        printer.vgpr_msb = node.bank;
        let _ = printer.llvm(node, None, &mut text) || printer.exact(node, None, &mut text);
        crate::text(text.as_bytes()).trim().into()
    }

    fn named(&self, registers: &RegisterSet) -> String {
        Some(registers.names(&self.decoded.isa))
            .filter(|it| !it.is_empty())
            .map_or("none".into(), |names| inline(&names))
    }
}

fn counted(Pressure { vgprs, agprs, sgprs }: Pressure) -> String {
    let count = |count: u32, file: &str| format!("{count} {file}{}", if count == 1 { "" } else { "s" });
    let accumulators = if agprs == 0 { String::new() } else { count(agprs, "AGPR") + ", " };
    format!("{}, {accumulators}{}", count(vgprs, "VGPR"), count(sgprs, "SGPR"))
}

impl Document<'_> {
    /// An instruction's line, with the outermost call that leads there.
    fn place_of(&self, function: &FunctionView, node: usize) -> String {
        let lines = self.unit.lines_of(function, node);
        let shown = |(text, line): &(&std::sync::Arc<super::Text>, usize)| match text.path().file_name() {
            Some(name) if text.identity != self.text.identity => inline(&format!("{}:{}", name.display(), line + 1)),
            _ => format!("line {}", line + 1),
        };
        match &lines[..] {
            [] => format!("{:#x}", function.decoded.nodes[node].address),
            [own] => shown(own),
            [own, .., call] => format!("{}, from {}", shown(own), shown(call)),
        }
    }

    fn quoted(&self, function: &FunctionView, node: usize) -> String {
        format!("{}: {}", self.place_of(function, node), inline(&function.printed(node)))
    }

    /// One answer for each instruction that a line makes. Where they differ, each says which expansion it is about.
    fn for_expansions<'u>(&self, answers: impl Iterator<Item = (Made<'u>, String)>) -> Vec<String> {
        let (mut answers, mut seen) = (Vec::from_iter(answers.take(EXPANSIONS_SEARCHED + 1)), HashSet::new());
        let is_cut = answers.len() > EXPANSIONS_SEARCHED;
        answers.retain(|(_, answer)| seen.insert(answer.clone()));
        let more = (is_cut || answers.len() > EXPANSIONS_SHOWN).then(|| "This line has more expansions.".into());
        let has_several = answers.len() > 1;
        let titled = |(made, answer): (Made, String)| match has_several {
            true => format!("*As {}*\n\n{answer}", self.quoted(made.function, made.node)),
            false => answer,
        };
        let caveat = (self.unit.has_errors() && !answers.is_empty()).then(|| HAS_ERRORS.into());
        answers.into_iter().take(EXPANSIONS_SHOWN).map(titled).chain(more).chain(caveat).collect()
    }

    pub(super) fn about_register(&self, token: usize) -> Vec<String> {
        let named = self.registers_at(token).into_iter();
        self.for_expansions(named.map(|(made, access)| (made, self.history(made, &access))))
    }

    fn history(&self, made @ Made { function, node, .. }: Made, access: &Access) -> String {
        let name = inline(&function.decoded.isa.name_of(Value::Registers(access.registers)));
        let (verb, whose) = match (access.read, access.written) {
            (true, true) => ("read and written", "Its value"),
            (true, false) => ("read", "Its value"),
            _ => ("written", "Its old value"),
        };
        if !made.is_reached() {
            return format!("{name} is {verb} here, where no known path leads.");
        }
        let Writers { nodes, calls, from_entry } = Writers::before(&function.decoded, node, access);
        let mut all = RegisterSet::default();
        all.insert(access.numbers());
        let part = |registers: &RegisterSet| {
            if *registers == all { String::new() } else { format!(" ({})", function.named(registers)) }
        };
        let start = if function.decoded.is_kernel { "the start of the kernel" } else { "the start of the function" };
        let entry = (from_entry != RegisterSet::default()).then(|| format!("{start}{}", part(&from_entry)));
        let writers = nodes.iter().map(|(&node, registers)| self.quoted(function, node) + &part(registers));
        let calls = calls.iter().map(|&call| format!("perhaps the call at {}", self.place_of(function, call)));
        match Vec::from_iter(entry.into_iter().chain(writers).chain(calls)) {
            origins if origins.is_empty() => format!("{name} is {verb} here."),
            origins => format!("{name} is {verb} here. {whose} comes from:\n{}", list(origins.into_iter())),
        }
    }

    /// Nothing unless the line is a wait.
    pub(super) fn about_waits(&self, line: usize) -> Vec<String> {
        let answer = |made: Made<'_>| {
            let is_wait = made.function.decoded.nodes[made.node].counters().next().is_some()
                || made.function.decoded.nodes[made.node].awaited().next().is_some();
            let waits = is_wait.then(|| made.function.waits())?;
            let wait = waits.at(made.node)?;
            let mut paragraphs = match wait.is_idle() {
                true => vec!["**Waits for nothing.**".into()],
                false => Vec::from_iter(wait.counters.iter().map(|it| self.about_counter(made.function, it))),
            };
            paragraphs
                .extend((!waits.is_complete).then(|| "The function is too intricate to follow all its paths.".into()));
            Some(paragraphs.join("\n\n"))
        };
        self.for_expansions(
            self.unit.made_by(self.text, line..line + 1).into_iter().filter_map(|made| Some((made, answer(made)?))),
        )
    }

    fn about_counter(&self, function: &FunctionView, awaited: &Awaited) -> String {
        let caller = awaited.is_for_caller.then(|| "what the caller has left in flight".into());
        let lines =
            Vec::from_iter(caller.into_iter().chain(awaited.retired.iter().map(|&node| self.quoted(function, node))));
        let counter = inline(&format!("{}({})", awaited.counter, awaited.count));
        match (lines.is_empty(), awaited.is_uncertain) {
            (false, _) => format!("{counter} **waits for:**\n{}", list(lines.into_iter())),
            (true, true) => format!("{counter} may stall, but ensures nothing: what is in flight keeps no order."),
            (true, false) => format!("{counter} waits for nothing."),
        }
    }

    /// The registers that are live before a line, and those that are free in all its expansions.
    pub(super) fn about_liveness(&self, line: usize) -> Vec<String> {
        let mut made = self.unit.made_by(self.text, line..line + 1);
        let Some(first) = made.first().copied() else { return Vec::new() };
        made.retain(Made::is_reached);
        if self.unit.has_errors() {
            return vec!["Live and free registers are not known while the source has errors.".into()];
        } else if made.is_empty() {
            return vec!["No known path leads here.".into()];
        } else if made.len() > EXPANSIONS_SEARCHED * EXPANSIONS_SEARCHED
            || made.iter().any(|it| !it.function.liveness().is_complete)
        {
            return Vec::new();
        }
        let (mut live, mut free, mut most) =
            (RegisterSet::default(), made[0].function.liveness().available, Pressure::default());
        for &Made { function, node, .. } in &made {
            let liveness = function.liveness();
            live = live.union(&liveness.before(&function.decoded, node));
            free = free.without(&free.without(&liveness.free_before(&function.decoded, node)));
            most = most.max(liveness.pressures[node]);
        }
        let (any, all) = if made.len() > 1 { (" in some expansion", " in all") } else { ("", "") };
        let here = format!(
            "**Live before it{any}** ({}): {}\n\n**Free{all}:** {}",
            counted(most),
            first.function.named(&live),
            first.function.named(&free)
        );
        [here].into_iter().chain(self.about_loop(made[0], false).filter(|_| made.len() == 1)).collect()
    }

    /// The innermost loop around an instruction. With `must_start`, only if the instruction is its first.
    pub(super) fn about_loop(&self, Made { function, node, .. }: Made, must_start: bool) -> Option<String> {
        let (decoded, loops) = (&function.decoded, function.decoded.loops());
        let index = loops.innermost[decoded.nodes[node].block as usize]?;
        let start = decoded.blocks[loops.loops[index].header].nodes.start;
        if (must_start && start != node) || self.unit.has_errors() || !function.liveness().is_complete {
            return None;
        }
        let registers = function.liveness().over_loops(decoded, &loops)[index];
        let lines = [
            format!("at most live: {}", counted(registers.peak)),
            format!("live somewhere: {}", function.named(&registers.live)),
            format!("live, but not used in it: {}", function.named(&registers.unused)),
            format!("free all the way round: {}", function.named(&registers.free)),
        ];
        let (place, bound) = (self.place_of(function, start), function.context.bounds(decoded)[index].headline());
        Some(format!("**The loop** that starts at {place}: {bound}.\n{}", list(lines.into_iter())))
    }
}
