//! Control-flow graphs and liveness.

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
        let live = py.detach(|| self.1.get_or_init(|| self.0.liveness()).before(instruction));
        Ok(live.ok_or_else(|| PyIndexError::new_err("no such instruction"))?.into_iter().map(Registers).collect())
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
