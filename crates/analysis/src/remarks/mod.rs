//! What `dis --annotate` says about each instruction, from the engines that `check` and `report` use.
//!
//! Names from the file are made printable and short here, so that no remark can end its comment.

mod arguments;
mod launch;

use gfxasm_flow::{Decoded, Function, Pressure, RegisterSet};
use gfxasm_isa::{Flow, MemoryEffect, Trait};
use gfxasm_metadata::Kernel;
use gfxasm_render::counted;

use self::arguments::Arguments;
use crate::{Checker, Context, Wait};

/// What there is to say about one instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InstructionRemarks {
    pub address: u64,
    /// For lines of their own before it.
    pub above: Vec<String>,
    pub beside: String,
}

impl Checker<'_> {
    /// For each instruction of a function, by address. The error names one that is too large.
    pub fn remarks(&self, index: usize) -> Result<Vec<InstructionRemarks>, String> {
        let decoded = self.decoded(index)?;
        Ok(remarks(&self.program.functions[index], &decoded, &self.context(index, &decoded), self.kernel(index)))
    }
}

/// The same for code without a file around it.
pub fn bare_remarks(function: &Function) -> Result<Vec<InstructionRemarks>, String> {
    let decoded = Decoded::of(function).map_err(|why| why.to_string())?;
    Ok(remarks(function, &decoded, &Context::bare(&decoded), None))
}

fn remarks(
    function: &Function,
    decoded: &Decoded,
    context: &Context,
    kernel: Option<&Kernel>,
) -> Vec<InstructionRemarks> {
    let liveness = context.liveness(decoded);
    let has_agprs = liveness.pressures.iter().any(|live| live.agprs > 0);
    let counts = |(node, &Pressure { vgprs, agprs, sgprs }): (&gfxasm_flow::Node, &Pressure)| {
        let agprs = if has_agprs { format!(" {agprs:3}a") } else { String::new() };
        InstructionRemarks { address: node.address, above: Vec::new(), beside: format!("{vgprs:3}v{agprs} {sgprs:3}s") }
    };
    let mut all: Vec<InstructionRemarks> = decoded.nodes.iter().zip(&liveness.pressures).map(counts).collect();
    let Some(first) = all.first_mut() else { return all };

    let launch = kernel.map_or(Vec::new(), |kernel| launch::inputs(kernel, decoded.isa.processor()));
    let arguments = Arguments::new(kernel, decoded.isa);
    if launch.is_empty() {
        let live = liveness.before(decoded, 0).names(&decoded.isa);
        first.above.extend((!live.is_empty()).then(|| format!("Live at entry: {live}")));
    } else {
        first.above.push("At entry:".into());
        first.above.extend(launch.iter().flat_map(|input| arguments.describe(input)).map(|line| format!("  {line}")));
    }
    let files = if has_agprs { "VGPRs (v), AGPRs (a)" } else { "VGPRs (v)" };
    let doubt = if liveness.is_complete { "" } else { " The function is too intricate, so there may be more." };
    first.above.push(format!("Beside each instruction: the {files} and SGPRs (s) that are live before it.{doubt}"));

    for bounds in context.bounds(decoded) {
        let depth = if bounds.depth > 1 { format!(", {} deep", bounds.depth) } else { String::new() };
        let size = counted(bounds.instructions, "instruction");
        all[bounds.first].above.push(format!("Loop of {size}{depth}: {}", bounds.headline()));
    }
    let waits = context.waits(decoded).waits.into_iter().map(|wait| (wait.node, awaited(decoded, &wait)));
    for (node, text) in arguments.accesses(function, decoded, &launch).into_iter().chain(waits) {
        all[node].beside.extend(["  ", &text]);
    }
    all
}

/// The registers that a wait makes sure of, and how many accesses without one.
fn awaited(function: &Decoded, wait: &Wait) -> String {
    let mut nodes: Vec<usize> = wait.counters.iter().flat_map(|it| it.retired.iter().copied()).collect();
    nodes.sort_unstable();
    nodes.dedup();
    let mut registers = RegisterSet::default();
    let mut others = [("load", " into LDS", 0), ("store", "", 0), ("call", "", 0), ("other operation", "", 0)];
    for index in nodes {
        let node = &function.nodes[index];
        match node.memory() {
            _ if node.flow() != Flow::Next => others[2].2 += 1,
            _ if node.has(Trait::ToLds) => others[0].2 += 1,
            _ if function.writes(index).next().is_some() => {
                function.writes(index).for_each(|access| registers.insert(access.numbers()));
            }
            MemoryEffect::Store | MemoryEffect::Atomic => others[1].2 += 1,
            _ => others[3].2 += 1,
        }
    }
    let mut parts = vec![registers.names(&function.isa)];
    parts.extend(others.iter().filter(|it| it.2 > 0).map(|&(noun, rest, count)| counted(count, noun) + rest));
    parts.extend(wait.counters.iter().any(|it| it.is_for_caller).then(|| "what came before this code".into()));
    parts.extend(
        wait.counters.iter().any(|it| it.is_uncertain).then(|| "some of the accesses that keep no order".into()),
    );
    parts.retain(|part| !part.is_empty());
    format!("waits for {}", if parts.is_empty() { "nothing".into() } else { parts.join(", ") })
}
