//! Control-flow graphs, with their registers and waits.

use std::sync::OnceLock;

use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;

use crate::instruction::{Instruction, Registers};

/// With its liveness, once that is asked for.
#[pyclass(module = "gfxasm", frozen)]
pub struct Graph(pub gfxasm::Graph, pub OnceLock<gfxasm::Liveness>);

#[pyclass(module = "gfxasm", frozen)]
pub struct Block(gfxasm::Block);

#[pyclass(module = "gfxasm", frozen)]
pub struct Loop(gfxasm::Loop);

#[pyclass(module = "gfxasm", frozen)]
pub struct LoopRegisters(gfxasm::LoopRegisters);

#[pyclass(module = "gfxasm", frozen)]
pub struct Wait(gfxasm::Wait);

#[pyclass(module = "gfxasm", frozen)]
pub struct Awaited(gfxasm::Awaited);

impl Graph {
    /// The answer to a question about an instruction or a loop, which may not exist.
    fn ask<T: Send>(&self, py: Python, question: impl FnOnce(&gfxasm::Liveness) -> Option<T> + Send) -> PyResult<T> {
        let answer = py.detach(|| question(self.1.get_or_init(|| self.0.liveness())));
        answer.ok_or_else(|| PyIndexError::new_err("the function has no instruction or loop of this index"))
    }
}

fn wrapped(runs: &[gfxasm::Registers]) -> Vec<Registers> {
    runs.iter().copied().map(Registers).collect()
}

class! {
    Graph |it| {
        name: &str,
        blocks: Vec<Block> = it.blocks.iter().cloned().map(Block).collect(),
        loops: Vec<Loop> = it.loops.iter().cloned().map(Loop).collect(),
    }

    fn instructions(&self) -> Vec<Instruction> {
        self.0.instructions().map(Instruction).collect()
    }

    fn live_before(&self, py: Python, instruction: usize) -> PyResult<Vec<Registers>> {
        Ok(wrapped(&self.ask(py, |liveness| liveness.before(instruction))?))
    }

    fn free_before(&self, py: Python, instruction: usize) -> PyResult<Vec<Registers>> {
        Ok(wrapped(&self.ask(py, |liveness| liveness.free_before(instruction))?))
    }

    fn loop_registers(&self, py: Python, index: usize) -> PyResult<LoopRegisters> {
        self.ask(py, |liveness| liveness.over_loop(index)).map(LoopRegisters)
    }

    fn instruction_at(&self, address: u64) -> Option<usize> {
        self.0.instruction_at(address)
    }

    fn loop_of(&self, instruction: usize) -> Option<usize> {
        self.0.loop_of(instruction)
    }

    fn waits(&self, py: Python) -> Vec<Wait> {
        py.detach(|| self.0.waits()).waits.into_iter().map(Wait).collect()
    }
}

class! {
    LoopRegisters |it| {
        live: Vec<Registers> = wrapped(&it.live),
        unused: Vec<Registers> = wrapped(&it.unused),
        free: Vec<Registers> = wrapped(&it.free),
        peak_vgprs: u32 = it.peak.vgprs,
        peak_agprs: u32 = it.peak.agprs,
        peak_sgprs: u32 = it.peak.sgprs,
    }
}

class! {
    Wait |it| {
        instruction: &usize,
        counters: Vec<Awaited> = it.counters.iter().cloned().map(Awaited).collect(),
        is_idle: &bool,
    }
}

class! {
    Awaited |it| {
        counter: &str = it.counter,
        count: &u8,
        retired: &Vec<usize>,
        is_for_caller: &bool,
        is_uncertain: &bool,
    }
}

class! {
    Block |it| {
        successors: &Vec<usize>,
        is_reached: &bool,
    }

    #[getter]
    fn instructions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, pyo3::types::PyRange>> {
        pyo3::types::PyRange::new(py, self.0.instructions.start as isize, self.0.instructions.end as isize)
    }
}

class! {
    Loop |it| {
        header: &usize,
        blocks: &Vec<usize>,
        parent: &Option<usize>,
    }
}
