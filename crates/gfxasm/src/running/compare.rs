//! `--against`: runs two builds on the same arguments, and says where what they leave differs.
//!
//! Both run at full speed. Only if something differs do they run once more, watched, to find who stored it.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use gfxasm_asm::{Note, Severity};
use gfxasm_codeobj::Printable;
use gfxasm_emulator::{Launch as Dispatch, Memory};
use gfxasm_observers::{ElementType, LastStores, Store};

use super::buffer::Buffer;
use super::program::{Program, Variable};
use super::whereabouts;
use crate::jobs::run::Build;
use crate::{Diagnostic, Error, Input, Launch, Result, Run, RunOptions};

/// How many values of a buffer are named.
const NAMED: usize = 5;

/// A buffer or a variable that two builds leave with other values. It displays as its [`Difference::diagnostic`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Difference {
    /// What messages call it.
    pub name: String,
    /// The first argument that points to it.
    pub position: Option<usize>,
    /// How many of its values differ.
    pub count: usize,
    /// The number of the first that does, from 0.
    pub first: usize,
    /// An error at the instruction that stored that one, with the first few values of both builds.
    pub diagnostic: Diagnostic,
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic.fmt(formatter)
    }
}

/// The same before its stores are known.
struct Mismatch<'a> {
    /// In this build and in the other.
    buffers: [&'a Buffer<'a>; 2],
    count: usize,
    first: Vec<usize>,
    largest: f64,
}

pub(crate) fn run_both(input: &Input, other: &Input, launch: &mut Launch<'_>, options: &RunOptions) -> Result<Run> {
    let tolerances = [options.absolute_tolerance, options.relative_tolerance];
    if !tolerances.iter().all(|tolerance| (0.0..f64::INFINITY).contains(tolerance)) {
        return Err(Error::argument("a tolerance is a finite number, and not negative"));
    }
    let (pristine, mut theirs) = (launch.duplicate()?, launch.duplicate()?);
    let ours = input.build(launch, None)?;
    let builds = [&ours, &other.build(launch, Some(&ours))?];
    let (mut run, our_variables) = run_keeping_variables(builds[0], launch, options)?;
    if run.fault.is_some() {
        return Ok(run);
    }
    let (their_run, their_variables) = run_keeping_variables(builds[1], &mut theirs, &options.plain())?;
    if their_run.fault.is_some() {
        return Ok(Run { fault: their_run.fault, ..run });
    }
    let by_name: HashMap<_, _> = their_variables.iter().rev().map(|it| ((&it.name, it.count()), it)).collect();
    // A table of addresses differs from the start, so a variable counts only if a kernel has changed it.
    let variables = our_variables.iter().filter_map(|ours| {
        let theirs = *by_name.get(&(&ours.name, ours.count()))?;
        (ours.was_written || theirs.was_written).then_some((ours, theirs))
    });
    let pairs = launch.buffers.iter().zip(&theirs.buffers).chain(variables);
    let mismatches = Vec::from_iter(pairs.filter_map(|(ours, theirs)| Mismatch::of([ours, theirs], tolerances)));
    if mismatches.is_empty() {
        return Ok(run);
    }
    let mut stores = [Vec::new(), Vec::new()];
    for (side, build) in builds.into_iter().enumerate() {
        let last = LastStores::new(mismatches.iter().map(|mismatch| mismatch.first_bytes(side)));
        let again = build.with_dispatch(&mut pristine.duplicate()?, options, |program, kernel, dispatch, memory| {
            let again =
                program.launch(kernel, &Dispatch { observer: Some(&last), ..dispatch }, memory, &options.plain())?;
            let describe = |(store, mismatch): (Option<Store>, &Mismatch)| {
                let (store, index) = (store?, mismatch.buffers[0].index_of(mismatch.first[0]));
                let who = whereabouts(store.group, store.wave, Some(store.lane));
                Some(match side {
                    0 => {
                        let note = format!("this instruction stored {index} last, in {who}");
                        program.places.error_at(kernel, store.address, &mismatch.headline(other), vec![note])
                    }
                    _ => plain_error(format!("{who}, at {}", program.places.headline(kernel, store.address))),
                })
            };
            stores[side] = last.finish().into_iter().zip(&mismatches).map(describe).collect();
            Ok(again)
        })?;
        if again.fault.is_some() {
            return Ok(Run { fault: again.fault, ..run });
        }
    }
    let [our_stores, their_stores] = stores;
    for ((mismatch, ours), theirs) in mismatches.iter().zip(our_stores).zip(their_stores) {
        run.differences.push(mismatch.explained(ours, theirs.map(|it| it.message), [input, other]));
    }
    Ok(run)
}

fn plain_error(message: String) -> gfxasm_asm::Diagnostic {
    gfxasm_asm::Diagnostic { severity: Severity::Error, message, help: None, place: None, notes: Vec::new() }
}

fn run_keeping_variables(
    build: &Build,
    launch: &mut Launch<'_>,
    options: &RunOptions,
) -> Result<(Run, Vec<Buffer<'static>>)> {
    build.with_dispatch(launch, options, |program, kernel, dispatch, memory| {
        let before = variables(program, memory)?;
        let run = program.launch(kernel, &dispatch, memory, options)?;
        let mut after = variables(program, memory)?;
        after.iter_mut().zip(before).for_each(|(after, before)| after.was_written = after.bytes() != before.bytes());
        Ok((run, after))
    })
}

fn variables(program: &Program, memory: &Memory<'_>) -> Result<Vec<Buffer<'static>>> {
    let copy = |Variable { name, address, size }| {
        let mut buffer = Buffer::zeros(size)?;
        (buffer.name, buffer.address) = (format!("the variable `{}`", Printable(&name)), address);
        buffer.set_element_type(if size.is_multiple_of(4) { ElementType::U32 } else { ElementType::U8 })?;
        let _ = memory.read(address, buffer.bytes_mut());
        Ok(buffer)
    };
    program.variables()?.into_iter().map(copy).collect()
}

impl<'a> Mismatch<'a> {
    fn of(buffers: [&'a Buffer<'a>; 2], [absolute, relative]: [f64; 2]) -> Option<Mismatch<'a>> {
        let [ours, theirs] = Some(buffers).filter(|[ours, theirs]| ours.bytes() != theirs.bytes())?;
        let (element, mut mismatch) =
            (ours.element_type(), Mismatch { buffers, count: 0, first: Vec::new(), largest: 0.0 });
        let is_tolerant = absolute + relative > 0.0 && element.integers().is_none();
        for (number, (ours, theirs)) in ours.values().zip(theirs.values()).enumerate().filter(|(_, it)| it.0 != it.1) {
            let (ours, theirs) = (element.value(ours), element.value(theirs));
            let distance = (ours - theirs).abs();
            let is_near = distance.is_finite() && distance <= absolute + relative * theirs.abs();
            if !(is_tolerant && (is_near || ours.is_nan() && theirs.is_nan())) {
                mismatch.count += 1;
                mismatch.largest = mismatch.largest.max(distance);
                mismatch.first.extend((mismatch.count <= NAMED).then_some(number));
            }
        }
        (mismatch.count != 0).then_some(mismatch)
    }

    /// The addresses of the first value that differs, in one of the builds.
    fn first_bytes(&self, side: usize) -> Range<u64> {
        let size = self.buffers[side].element_type().size() as u64;
        let start = self.buffers[side].address + self.first[0] as u64 * size;
        start..start + size
    }

    fn headline(&self, other: &Input) -> String {
        let (buffer, verb) = (self.buffers[0], if self.count == 1 { "differs" } else { "differ" });
        let (element, all) = (buffer.element_type(), buffer.count());
        format!("in {}, {} of {all} {element} values {verb} from {}'s", buffer.name, self.count, other.name())
    }

    fn explained(
        &self,
        ours: Option<gfxasm_asm::Diagnostic>,
        theirs: Option<String>,
        inputs: [&Input; 2],
    ) -> Difference {
        let (buffer, [own_name, other_name]) = (self.buffers[0], inputs.map(Input::name));
        let (element, index) = (buffer.element_type(), buffer.index_of(self.first[0]));
        let mut notes = Vec::from_iter(ours.is_none().then(|| format!("{own_name} never stored {index}")));
        notes.push(
            theirs.map_or(format!("{other_name} never stored it"), |who| format!("{other_name} stored it in {who}")),
        );
        for &number in &self.first {
            let bytes = self.buffers.map(|buffer| &buffer.bytes()[number * element.size()..][..element.size()]);
            let mut shown = bytes.map(|bytes| element.show(bytes));
            if shown[0] == shown[1] {
                // Two NaNs.
                shown = bytes.map(|bytes| {
                    bytes.iter().rev().fold("NaN 0x".into(), |text: String, it| format!("{text}{it:02x}"))
                });
            }
            notes.push(format!("{} is {}, and {} in {other_name}", buffer.index_of(number), shown[0], shown[1]));
        }
        notes.extend(element.integers().is_none().then(|| format!("the largest difference is {:.3e}", self.largest)));
        let mut diagnostic = ours.unwrap_or_else(|| plain_error(format!("{own_name}: {}", self.headline(inputs[1]))));
        diagnostic.notes.extend(notes.into_iter().map(|message| Note { message, place: None }));
        diagnostic.help =
            (!buffer.has_type()).then(|| "--type says what it holds, so that it is compared as numbers".into());
        let (name, position) = (buffer.name.clone(), buffer.position);
        Difference { name, position, count: self.count, first: self.first[0], diagnostic: Diagnostic::of(diagnostic) }
    }
}
