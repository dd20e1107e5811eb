//! What the rest of a file says about one function: its descriptor, its callees and its callers.
//!
//! What is learnt about a callee is kept, and does not depend on who asks first. So any number of threads agree.

use std::sync::OnceLock;

use gfxasm_descriptor::Field;
use gfxasm_flow::{Border, CallEffect, Decoded, Exit, Liveness, RegisterSet};
use gfxasm_isa::RegisterFile;
use gfxasm_metadata::Kernel;
use gfxasm_target::Setting;
use gfxasm_target::resources::SpecialSgprs;

use crate::agreement::{descriptor_of, field_of};
use crate::limits::{CALL_HEIGHT, CALLERS};
use crate::usage::RegisterUsage;
use crate::waits::{Conditions, Waits};
use crate::{Checker, slips};

/// All that the questions about a function's waits and registers need beside the function. Its methods take the function
/// that it was made for.
#[derive(Clone, Debug)]
pub struct Context {
    border: Border,
    conditions: Conditions,
    /// The function with its callees that do not keep the calling convention, if it has any.
    whole: Option<Decoded>,
}

impl Context {
    /// For code without a file around it.
    pub fn bare(function: &Decoded) -> Context {
        Context { border: Border::default(), conditions: Conditions::usual(function), whole: None }
    }

    pub fn liveness(&self, function: &Decoded) -> Liveness {
        function.liveness_within(&self.border)
    }

    pub fn waits(&self, function: &Decoded) -> Waits {
        Waits::of(function, self.whole.as_ref(), self.conditions)
    }
}

/// The functions of a file as they lead to each other.
pub(crate) struct CallGraph(Vec<Called>);

#[derive(Default)]
struct Called {
    /// The functions that call it or take its address.
    callers: Vec<usize>,
    /// The longest chain of calls from it. None if that comes round to a function again.
    height: Option<usize>,
    effect: OnceLock<Option<Box<CallEffect>>>,
    /// Each callee that it is known to call, with what it reads afterwards. None if that is not known.
    read_after: OnceLock<Vec<(usize, Option<RegisterSet>)>>,
}

impl CallGraph {
    fn of(checker: &Checker) -> CallGraph {
        let mut callees = checker.program.callees(&checker.summary.elf, &checker.summary.symbols);
        let mut all: Vec<Called> = callees.iter().map(|_| Called::default()).collect();
        for (caller, callees) in callees.iter_mut().enumerate() {
            callees.retain(|&callee| callee != caller);
            callees.iter().for_each(|&callee| all[callee].callers.push(caller));
        }
        let mut open: Vec<usize> = callees.iter().map(Vec::len).collect();
        let mut ready: Vec<usize> = (0..all.len()).filter(|&index| open[index] == 0).collect();
        while let Some(index) = ready.pop() {
            let below = callees[index].iter().filter_map(|&callee| all[callee].height).max();
            all[index].height = Some(below.map_or(0, |below| below + 1));
            for &caller in &all[index].callers {
                open[caller] -= 1;
                ready.extend((open[caller] == 0).then_some(caller));
            }
        }
        CallGraph(all)
    }
}

/// The numbered registers that a kernel is given. None if it has no fixed number.
fn allocated(kernel: &Kernel, function: &Decoded, usage: Option<&RegisterUsage>) -> Option<RegisterSet> {
    let (processor, total) = (function.isa.processor(), kernel.allocated.vgprs);
    let is_dynamic =
        [Field::DynamicVgprs, Field::LaterDynamicVgprs].iter().any(|&it| field_of(kernel, processor, it) != 0);
    if total == 0 || is_dynamic {
        return None;
    }
    let (vgprs, agprs) = match descriptor_of(kernel).and_then(|descriptor| descriptor.accum_offset(processor)) {
        Some(offset) => (offset.min(total), total.saturating_sub(offset)),
        None => (total, if processor.has_agprs() && !processor.has_unified_vgprs() { total } else { 0 }),
    };
    let sgprs = kernel.allocated.sgprs.filter(|_| !processor.is_at_least(10, 0)).map_or(u64::MAX, |count| {
        let usage = usage.copied().unwrap_or_else(|| RegisterUsage::of(function));
        let special =
            SpecialSgprs { vcc: true, flat_scratch: usage.flat_scratch, xnack_mask: function.xnack != Setting::Off };
        // Code that does without VCC may have taken its place.
        count.saturating_sub(processor.extra_sgprs(special)).max(usage.sgprs.count.min(count))
    });
    let first = |file, count: u64| RegisterSet::of(file, 0..count as usize);
    let scalars = first(RegisterFile::Scalar, sgprs.min(processor.addressable_sgprs()));
    Some(scalars.union(&first(RegisterFile::Vector, vgprs)).union(&first(RegisterFile::Accumulator, agprs)))
}

impl Checker<'_> {
    /// For the function that [`Checker::decoded`] gave for `index`.
    pub fn context(&self, index: usize, function: &Decoded) -> Context {
        self.context_with(index, function, None)
    }

    /// The same, for a caller that may know the function's own usage already.
    pub(crate) fn context_with(&self, index: usize, function: &Decoded, usage: Option<&RegisterUsage>) -> Context {
        let (kernel, mut conditions) = (self.kernel(index), Conditions::usual(function));
        conditions.flat_reaches_lds &= kernel.is_none_or(|it| field_of(it, self.target.processor, Field::TgSplit) == 0);
        let border = Border {
            at_return: if function.is_kernel { None } else { self.read_by_callers(index) },
            allocated: kernel.and_then(|kernel| allocated(kernel, function, usage)),
            ..self.border(index, function)
        };
        Context { border, conditions, whole: self.with_callees(function, &self.calls(index, function), 0) }
    }

    fn called(&self, index: usize) -> &Called {
        &self.call_graph.get_or_init(|| CallGraph::of(self)).0[index]
    }

    /// Each block that ends by calling or jumping to the start of a known function, with that function.
    fn known_calls(&self, index: usize, function: &Decoded) -> Vec<(usize, usize)> {
        let mut calls = self.calls(index, function);
        calls.iter_mut().for_each(|call| call.0 = function.nodes[call.0].block as usize);
        calls.sort_unstable();
        calls.dedup();
        // Of several addresses in one block, which one is called is not known before linking.
        let alone = calls.chunk_by(|one, other| one.0 == other.0).filter(|all| all.len() == 1).map(|all| all[0]);
        let goes_there = |&(block, callee): &(usize, usize)| {
            let (block, start) = (&function.blocks[block], self.program.functions[callee].address);
            matches!(block.exit, Exit::Call | Exit::TailCall) && block.target.is_none_or(|target| target == start)
        };
        alone.filter(goes_there).collect()
    }

    /// All of a function's border that does not depend on its callers.
    fn border(&self, index: usize, function: &Decoded) -> Border {
        let effect = |(block, callee): (usize, usize)| {
            // Heights fall along every chain of questions, so none comes back to itself.
            let above = self.called(index).height.unwrap_or(usize::MAX).min(CALL_HEIGHT);
            self.called(callee).height.filter(|&height| height < above)?;
            let effect = self.called(callee).effect.get_or_init(|| {
                let own = self.decoded(callee).ok()?;
                CallEffect::of(&own, &self.border(callee, &own)).map(Box::new)
            });
            Some((function.blocks[block].nodes.end - 1, **effect.as_ref()?))
        };
        // A shader's inputs are not recorded.
        let launched = |kernel| slips::written_at_launch(kernel, function).unwrap_or_else(RegisterSet::everything);
        let calls = self.known_calls(index, function).into_iter().filter_map(effect).collect();
        Border { at_entry: self.kernel(index).map(launched), calls, ..Border::default() }
    }

    /// What the callers in the file read after a function has returned. None if there may be callers out of sight.
    fn read_by_callers(&self, index: usize) -> Option<RegisterSet> {
        let callers = Some(&self.called(index).callers).filter(|callers| (1..=CALLERS).contains(&callers.len()))?;
        callers.iter().try_fold(RegisterSet::default(), |all, &caller| {
            let calls = self.called(caller).read_after.get_or_init(|| self.read_after_calls(caller));
            let read = calls[calls.binary_search_by_key(&index, |call| call.0).ok()?].1?;
            Some(all.union(&read))
        })
    }

    fn read_after_calls(&self, caller: usize) -> Vec<(usize, Option<RegisterSet>)> {
        let Ok(function) = self.decoded(caller) else { return Vec::new() };
        let liveness = function.liveness_within(&self.border(caller, &function));
        let mut calls = self.known_calls(caller, &function);
        calls.sort_unstable_by_key(|call| call.1);
        let add = |all: RegisterSet, &(block, _): &(usize, usize)| {
            let comes_back = liveness.is_complete && function.blocks[block].exit == Exit::Call;
            comes_back.then(|| all.union(&liveness.after_block(&function, block)))
        };
        let by_callee = calls.chunk_by(|one, other| one.1 == other.1);
        by_callee.map(|calls| (calls[0].1, calls.iter().try_fold(RegisterSet::default(), add))).collect()
    }
}
