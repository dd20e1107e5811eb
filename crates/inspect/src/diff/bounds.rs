//! How the cycle bounds of a function's loops differ. The caller works them out, and this pairs and prints them.

use gfxasm_render::json::Members;
use gfxasm_render::{Ink, Page, object};
use serde::Serialize;

use super::Both;

/// The lower bounds of one round of a loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopFigures {
    /// Of its header, in bytes from the start of the function.
    pub offset: u64,
    pub bound: u64,
    pub bound_by: &'static str,
    /// By name. One that is left out is zero.
    pub cycles: Vec<(&'static str, u64)>,
}

/// A loop whose figures differ, or that only one version has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopChange(pub Both<Option<LoopFigures>>);

/// Loops have no names. Those at either end that are the same pair up, and the rest pair up in order.
pub(super) fn changes([old, new]: Both<Vec<LoopFigures>>) -> Vec<LoopChange> {
    let is_same = |(old, new): &(&LoopFigures, &LoopFigures)| old.cycles == new.cycles;
    let start = old.iter().zip(&new).take_while(is_same).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(is_same).count();
    let (old, new) = (&old[start..old.len() - end], &new[start..new.len() - end]);
    let pairs = (0..old.len().max(new.len())).map(|index| [old.get(index), new.get(index)]);
    let differs = |[old, new]: &Both<Option<&LoopFigures>>| !old.zip(*new).is_some_and(|pair| is_same(&pair));
    pairs.filter(differs).map(|pair| LoopChange(pair.map(Option::<&LoopFigures>::cloned))).collect()
}

/// `old -> new`, or the value once if both are the same.
fn step<T: PartialEq + std::fmt::Display>(old: T, new: T) -> String {
    if old == new { new.to_string() } else { format!("{old} -> {new}") }
}

impl LoopFigures {
    fn get(&self, name: &str) -> u64 {
        self.cycles.iter().find(|it| it.0 == name).map_or(0, |it| it.1)
    }
}

impl LoopChange {
    pub(super) fn write(&self, page: &mut Page) {
        let (status, old, new) = match &self.0 {
            [Some(old), Some(new)] => ("", old, new),
            [None, Some(only)] => ("new ", only, only),
            [Some(only), None] => ("removed ", only, only),
            [None, None] => return,
        };
        let gone = old.cycles.iter().filter(|it| new.cycles.iter().all(|own| own.0 != it.0));
        let changed = new.cycles.iter().chain(gone).map(|it| it.0).filter(|name| old.get(name) != new.get(name));
        let figure = |name: &str| format!("{} {}", name.replace('_', " "), step(old.get(name), new.get(name)));
        let figures = Vec::from_iter(changed.map(figure)).join(", ");
        let figures = if figures.is_empty() { figures } else { format!(" ({figures})") };
        let ink = [Ink::Green, Ink::Yellow, Ink::Red][(new.bound.cmp(&old.bound) as isize + 1) as usize];
        let (offset, bound, unit) = (new.offset, step(old.bound, new.bound), step(old.bound_by, new.bound_by));
        page.line(
            ink,
            format_args!("  {status}loop at {offset:#x}: at least {bound} cycles, bound by {unit}{figures}"),
        );
    }

    pub(super) fn to_json(&self) -> impl Serialize {
        let figures = |it: &LoopFigures| {
            object! {offset: it.offset, bound: it.bound, bound_by: it.bound_by, cycles: Members(it.cycles.clone())}
        };
        object! {old: self.0[0].as_ref().map(figures), new: self.0[1].as_ref().map(figures)}
    }
}
