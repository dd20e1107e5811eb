//! Uses of registers that no operand names: by callees, by the caller after a return, and by indexed moves.
//!
//! Such a use is often only possible, so it counts for the registers that may hold something by then, and no others.

use gfxasm_isa::{Access, Operation, RegisterFile, code};

use super::Steps;
use crate::{Analysis, Block, Decoded, Exit, RETURN_ADDRESS, RegisterSet};

/// By LLVM's calling convention: how many VGPRs may hold arguments and results, and the first of the stack, frame and
/// base pointers.
const ARGUMENT_VGPRS: usize = 32;
const STACK_POINTER: usize = 32;
/// What any launch may write: the SGPRs for the user and the system, and the IDs of the work item.
const LAUNCH_SGPRS: usize = 32 + 5;
const LAUNCH_VGPRS: usize = 3;

/// What a callee does to registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallEffect {
    /// Their values at the call may be read.
    pub reads: RegisterSet,
    /// They may come back as they were.
    pub kept: RegisterSet,
    /// They may come back changed.
    pub writes: RegisterSet,
}

/// What the rest of a file says about a function's registers. What is not given follows the calling convention.
#[derive(Clone, Debug, Default)]
pub struct Border {
    /// What holds something when it starts.
    pub at_entry: Option<RegisterSet>,
    /// What its callers read after it has returned.
    pub at_return: Option<RegisterSet>,
    /// The nodes that call or jump to a known function, in order.
    pub calls: Vec<(usize, CallEffect)>,
    /// The numbered registers that a kernel is given.
    pub allocated: Option<RegisterSet>,
}

/// What happens after a node has used its operands.
#[derive(Clone, Debug)]
pub(super) struct Hidden {
    pub node: usize,
    pub effect: CallEffect,
}

fn scalars(numbers: std::ops::Range<usize>) -> RegisterSet {
    RegisterSet::of(RegisterFile::Scalar, numbers)
}

fn vectors(numbers: std::ops::Range<usize>) -> RegisterSet {
    RegisterSet::of(RegisterFile::Vector, numbers)
}

/// What a callee must preserve. Releases of LLVM differ on the SGPRs, so these are those of any release.
fn callee_saved(function: &Decoded) -> RegisterSet {
    let exec = scalars(code::EXEC.into()..usize::from(code::EXEC) + function.isa.wave().lanes() as usize / 32);
    let saved = scalars(RETURN_ADDRESS.into()..function.isa.sgprs().end.into())
        .union(&exec)
        .union(&RegisterSet::of(RegisterFile::Accumulator, 32..256));
    (40..256).step_by(16).fold(saved, |saved, first| saved.union(&vectors(first..first + 8)))
}

/// What a callee must preserve by every release.
fn surely_saved(function: &Decoded) -> RegisterSet {
    let has_saved_agprs = function.isa.processor().has_unified_vgprs();
    let agprs = RegisterSet::of(RegisterFile::Accumulator, 0..if has_saved_agprs { 0 } else { 256 });
    [40, 56, 72, 88].iter().fold(callee_saved(function).without(&agprs), |all, &at| all.without(&scalars(at..at + 8)))
}

impl CallEffect {
    fn reading(reads: RegisterSet) -> CallEffect {
        CallEffect { reads, kept: RegisterSet::everything(), writes: RegisterSet::default() }
    }

    /// That of any callee that keeps the convention.
    fn conventional(function: &Decoded) -> CallEffect {
        let exec = callee_saved(function).intersection(&scalars(code::EXEC.into()..usize::from(code::EXEC) + 2));
        let passed = scalars(0..RETURN_ADDRESS.into()).union(&scalars(STACK_POINTER..STACK_POINTER + 1));
        let reads = passed.union(&vectors(0..ARGUMENT_VGPRS)).union(&exec);
        let everything = RegisterSet::everything();
        CallEffect { reads, kept: everything, writes: everything.without(&surely_saved(function)) }
    }

    /// That of a function whose own calls are in `border`. None if it is too intricate.
    pub fn of(function: &Decoded, border: &Border) -> Option<CallEffect> {
        let at_entry = |at_return: RegisterSet| {
            let mut steps = Steps::of(function, &Border { at_return: Some(RegisterSet::default()), ..border.clone() });
            for hidden in steps.hidden.iter_mut().filter(|it| leaves(function, function.block_of(it.node), it.node)) {
                hidden.effect.reads = hidden.effect.reads.union(&at_return.intersection(&hidden.effect.kept));
            }
            let (at_starts, is_complete) = steps.solve(function);
            Some((*at_starts.first().filter(|_| is_complete)?, steps.all_written()))
        };
        let ((reads, writes), (kept, _)) = (at_entry(RegisterSet::default())?, at_entry(RegisterSet::everything())?);
        Some(CallEffect { reads, kept, writes })
    }
}

/// Whether the function's caller may go on after this node.
fn leaves(function: &Decoded, block: &Block, node: usize) -> bool {
    !function.is_kernel && node + 1 == block.nodes.end && matches!(block.exit, Exit::Indirect | Exit::TailCall)
}

#[inline(always)]
fn is_indexed_move(operation: Operation) -> bool {
    use Operation::*;
    matches!(
        operation,
        SSetGprIdxOn | SMovrels | VMovrels | SMovreld | VMovreld | SMovrelsd2 | VMovrelsd | VMovrelsd2 | VSwaprel
    )
}

/// The registers that an indexed move may read, or leave as they are though it names them as its result.
fn indexed(function: &Decoded, node: usize, named: &RegisterSet) -> CallEffect {
    use Operation::*;
    let onward = |access: &Access| {
        let end = if access.is_scalar() { function.isa.sgprs().end.into() } else { usize::MAX };
        RegisterSet::of(access.registers.file, access.registers.first.into()..end)
    };
    let operands = |is_indexed: fn(&Access) -> bool| {
        let indexed = function.accesses(node).iter().filter(|access| access.slot.is_some() && is_indexed(access));
        indexed.fold(RegisterSet::default(), |all, access| all.union(&onward(access)))
    };
    let reach = match function.nodes[node].operation() {
        SSetGprIdxOn => vectors(0..usize::MAX),
        SMovrels | VMovrels => operands(|access| !access.written),
        SMovreld | VMovreld => operands(|access| access.written),
        _ => operands(|_| true),
    };
    // An array's elements may be named nowhere, so it is taken to end with the highest register that is.
    let mut below = RegisterSet::default();
    [RegisterFile::Scalar, RegisterFile::Vector]
        .iter()
        .for_each(|&it| below.insert(named.span(Access::numbers_of(it))));
    let reach = reach.intersection(&below);
    CallEffect { writes: reach, ..CallEffect::reading(reach) }
}

/// The registers that some path has written.
struct Written(Vec<RegisterSet>);

impl Analysis for Written {
    type State = RegisterSet;

    fn cross(&mut self, block: usize, written: &mut RegisterSet) {
        *written = written.union(&self.0[block]);
    }
}

impl Steps {
    /// All that the function or its callees may change.
    fn all_written(&self) -> RegisterSet {
        self.hidden.iter().fold(self.written, |all, it| all.union(&it.effect.writes))
    }

    /// The numbered registers that a function without a descriptor may use. A callee has those that it changes anyway,
    /// since its callers may rely on any other. Other code has all up to the highest that it names.
    pub(super) fn usable(&self, function: &Decoded) -> RegisterSet {
        let is_callee = function.blocks.iter().any(|block| leaves(function, block, block.nodes.end - 1));
        let [vgprs, agprs] = [RegisterFile::Vector, RegisterFile::Accumulator].map(Access::numbers_of);
        let mut usable = RegisterSet::default();
        for numbers in [0..function.isa.sgprs().end.into(), vgprs, agprs] {
            usable.insert(self.named.span(numbers));
        }
        if is_callee { usable.intersection(&self.written) } else { usable }
    }

    pub(super) fn add_hidden(&mut self, function: &Decoded, border: &Border) {
        for block in &function.blocks {
            let last = block.nodes.end - 1;
            for node in block.nodes.clone().filter(|&node| is_indexed_move(function.nodes[node].operation())) {
                self.hidden.push(Hidden { node, effect: indexed(function, node, &self.named) });
            }
            let callee = || match border.calls.binary_search_by_key(&last, |call| call.0) {
                Ok(found) => border.calls[found].1,
                Err(_) => CallEffect::conventional(function),
            };
            let effect = match block.exit {
                Exit::Call | Exit::TailCall => callee(),
                Exit::Indirect if function.returns_at(last) => CallEffect::reading(RegisterSet::default()),
                // It goes on in code that is not in sight, which may be the function's own or another's.
                Exit::Indirect => CallEffect::reading(self.named.union(&callee().reads)),
                Exit::Undecoded => CallEffect::reading(self.named),
                _ => continue,
            };
            self.hidden.push(Hidden { node: last, effect });
        }
        if self.hidden.is_empty() {
            return;
        }
        // The caller's values in registers that the function leaves alone are no concern of the function.
        let at_return = match border.at_return {
            Some(read) => read.intersection(&self.all_written()),
            None => callee_saved(function).union(&vectors(0..ARGUMENT_VGPRS)).intersection(&self.written),
        };
        let before = self.written_before_hidden(function, border);
        for (Hidden { node, effect }, written) in self.hidden.iter_mut().zip(before) {
            if leaves(function, function.block_of(*node), *node) {
                effect.reads = effect.reads.union(&at_return.intersection(&effect.kept));
            }
            // A register that held nothing before a call and is read after it is a result.
            (effect.reads, effect.kept) =
                (effect.reads.intersection(&written), effect.kept.without(&effect.writes.without(&written)));
            self.marks[*node].has_hidden = true;
        }
    }

    /// For each of [`Steps::hidden`], the registers that may hold something once its node has run.
    fn written_before_hidden(&mut self, function: &Decoded, border: &Border) -> Vec<RegisterSet> {
        let launched = || {
            let special = scalars(function.isa.sgprs().end.into()..usize::MAX);
            scalars(0..LAUNCH_SGPRS).union(&special).union(&vectors(0..LAUNCH_VGPRS))
        };
        let everything = RegisterSet::everything();
        let at_entry = border.at_entry.unwrap_or_else(|| if function.is_kernel { launched() } else { everything });
        // Of all that a callee may change, only results hold something.
        let results = scalars(0..RETURN_ADDRESS.into()).union(&vectors(0..ARGUMENT_VGPRS));
        let conventional = CallEffect::conventional(function);
        let (mut in_blocks, mut within, mut hidden) = (Vec::new(), Vec::new(), self.hidden.iter().peekable());
        for block in &function.blocks {
            let mut written = RegisterSet::default();
            for node in block.nodes.clone() {
                function.writes(node).for_each(|access| written.insert(access.numbers()));
                if let Some(Hidden { effect, .. }) = hidden.next_if(|it| it.node == node) {
                    within.push(written);
                    written = written.union(if *effect == conventional { &results } else { &effect.writes });
                }
            }
            in_blocks.push(written);
        }
        let seed = |&root: &usize| (root, if function.entries.contains(&root) { at_entry } else { everything });
        let solution = function.solve(&mut Written(in_blocks), function.roots.iter().map(seed));
        self.is_complete = solution.given_up_at.is_none();
        let at_start = |node: usize| {
            solution.arrivals[function.nodes[node].block as usize].as_ref().map_or(everything, |it| it.state)
        };
        self.hidden.iter().zip(within).map(|(hidden, within)| at_start(hidden.node).union(&within)).collect()
    }
}
