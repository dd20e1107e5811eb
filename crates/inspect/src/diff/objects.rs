//! The changes between two code objects.

use std::collections::HashMap;

use gfxasm_codeobj::consts::STT_OBJECT;
use gfxasm_codeobj::{Error, Printable, Result};
use gfxasm_descriptor::Descriptor;
use gfxasm_flow::Function;
use gfxasm_isa::Isa;
use gfxasm_metadata::{Argument, Kernel, KernelHeader};
use gfxasm_parallel as parallel;

use super::lines::{self, Body};
use super::pairing::HEAP_PER_BYTE;
use super::{Both, Options, Status, UnitChange, UnitKind, bounds};
use crate::code::NamedCode;
use crate::describe::descriptor_values;
use crate::limits::{INSTRUCTIONS, OVERLAP};
use crate::{Column, Summary};

/// A kernel, a function or a variable of one object.
struct ComparedUnit<'c, 'a> {
    code: &'c NamedCode<'c, 'a>,
    name: Vec<u8>,
    kind: UnitKind,
    bytes: &'a [u8],
    function: Option<&'c Function<'a>>,
    kernel: Option<&'c Kernel<'a>>,
}

pub(super) fn read(bytes: &[u8]) -> Result<Summary<'_>> {
    let summary = Summary::read(bytes, None)?;
    match summary.identity.header.target_id() {
        Err(error) if summary.identity.target.is_none() => Err(Error::new(error.to_string())),
        _ => Ok(summary),
    }
}

fn units<'c, 'a>(code: &'c NamedCode<'c, 'a>) -> Vec<ComparedUnit<'c, 'a>> {
    let unit =
        |name: &[u8], kind, bytes| ComparedUnit { code, name: name.into(), kind, bytes, function: None, kernel: None };
    let mut units = vec![unit(&[], UnitKind::Header, &[])];
    let functions = &code.program.functions;
    for kernel in &code.summary.kernels {
        let function = kernel
            .entry
            .section
            .and_then(|section| code.program.function_at(section, kernel.entry.address))
            .map(|index| &functions[index]);
        units.push(ComparedUnit {
            function,
            kernel: Some(kernel),
            ..unit(kernel.entry.name, UnitKind::Kernel, function.map_or(&[], |it| it.code))
        });
    }
    for function in functions.iter().filter(|function| function.entry.is_none()) {
        let name = if function.name.is_empty() {
            code.section_name(function.section).into_bytes()
        } else {
            function.name.into()
        };
        units.push(ComparedUnit { function: Some(function), ..unit(&name, UnitKind::Function, function.code) });
    }
    // The compiler's marker of a translation unit has a new name in every build.
    let is_variable = |name: &[u8]| !name.ends_with(Descriptor::SUFFIX) && !name.starts_with(b"__hip_cuid_");
    for (_, symbol) in code.symbols.iter().filter(|(_, it)| it.kind == STT_OBJECT && is_variable(it.name)) {
        units.push(unit(symbol.name, UnitKind::Data, code.summary.elf.bytes_of(symbol).unwrap_or_default()));
    }
    units
}

impl ComparedUnit<'_, '_> {
    fn figures(&self) -> [Option<u64>; Column::ALL.len()] {
        Column::ALL.map(|column| match (column, self.kernel) {
            (Column::Size, _) => (self.kind != UnitKind::Header).then_some(self.bytes.len() as u64),
            (_, Some(kernel)) => column.of(kernel, self.code.summary.processor()),
            _ => None,
        })
    }

    fn properties(&self) -> Vec<(String, String)> {
        let summary = self.code.summary;
        let mut properties = Vec::new();
        let mut add =
            |name: &str, value: Option<String>| properties.extend(value.map(|value| (name.to_owned(), value)));
        if self.kind == UnitKind::Header {
            add("target", summary.identity.target.map(|target| target.to_string()));
            add("os", Some(summary.identity.header.abi().os.name().into()));
            add("code_object_version", summary.identity.code_object_version().map(|version| version.to_string()));
        }
        let Some(kernel) = self.kernel else { return properties };
        descriptor_values(kernel, summary.processor())
            .into_iter()
            .for_each(|(name, value)| add(name, Some(value.to_string())));
        if let KernelHeader::Descriptor(descriptor) = &kernel.entry.header {
            add("reserved_bits", descriptor.reserved_bits(summary.processor()));
        }
        let figures = kernel.figures();
        add("max_workgroup_size", figures.max_workgroup_size.map(|size| size.to_string()));
        add("required_workgroup_size", figures.required_workgroup_size.map(|size| size.to_string()));
        for (index, Argument { name, type_name, offset, size, kind, address_space }) in
            kernel.arguments.iter().enumerate()
        {
            let words: Vec<&str> = [Some(&**kind), address_space.as_deref(), type_name.as_deref(), name.as_deref()]
                .into_iter()
                .flatten()
                .collect();
            add(
                &format!("argument {index}"),
                Some(format!("{} ({size} bytes at {offset})", Printable(words.join(" ").as_bytes()))),
            );
        }
        properties
    }

    /// Whether the bytes mean the same wherever they lie.
    fn is_self_contained(&self) -> bool {
        self.function.is_none_or(|function| {
            let is_inside = |&(_, to): &(u64, u64)| to.wrapping_sub(function.address) < function.code.len() as u64;
            function.facts().references.is_empty()
                && function.facts().branches.iter().all(is_inside)
                && self.code.relocated(function.section, function.address, function.code.len()).is_none()
        })
    }

    fn body(&self, options: &Options<'_>) -> Result<Body> {
        let Some(function) = self.function else { return Ok(Body::default()) };
        if function.facts().starts.ranges(0..function.code.len()).nth(INSTRUCTIONS).is_some() {
            let why = format!("a function can have at most {INSTRUCTIONS} instructions");
            return Err(Error::new(format!("`{}` is too large to compare: {why}", Printable(&self.name))));
        }
        Ok(Body::of(self.code, function, options.ignores_registers))
    }

    fn alone(&self, status: Status) -> UnitChange {
        let mut figures = [[None; Column::ALL.len()]; 2];
        figures[usize::from(status == Status::Added)] = self.figures();
        UnitChange {
            name: self.name.clone(),
            kind: self.kind,
            status,
            figures,
            properties: Vec::new(),
            mix: Vec::new(),
            loops: Vec::new(),
            hunks: Vec::new(),
        }
    }
}

fn differing_properties([old, new]: Both<Vec<(String, String)>>) -> Vec<(String, Both<Option<String>>)> {
    let mut before: HashMap<&String, &String> = old.iter().map(|(name, value)| (name, value)).collect();
    let mut all: Vec<_> = new.iter().map(|(name, value)| (name, [before.remove(name), Some(value)])).collect();
    all.extend(
        old.iter().filter(|(name, _)| before.contains_key(name)).map(|(name, value)| (name, [Some(value), None])),
    );
    all.into_iter()
        .filter(|(_, [old, new])| old != new)
        .map(|(name, values)| (name.clone(), values.map(Option::<&String>::cloned)))
        .collect()
}

fn change(units: Both<&ComparedUnit<'_, '_>>, options: &Options<'_>) -> Result<Option<UnitChange>> {
    let [old, new] = units;
    let mut change = UnitChange {
        figures: units.map(ComparedUnit::figures),
        properties: differing_properties(units.map(ComparedUnit::properties)),
        ..new.alone(Status::Changed)
    };
    let read_alike = old.code.summary.processor() == new.code.summary.processor();
    let mut differs = old.bytes != new.bytes;
    if old.kind != UnitKind::Data && (differs || !read_alike || !units.iter().all(|unit| unit.is_self_contained())) {
        let bodies = [old.body(options)?, new.body(options)?];
        let hunks = lines::hunks(&bodies, options.context.unwrap_or(0));
        differs = !hunks.is_empty();
        change.mix = lines::mix(&bodies);
        if let Some(figures) = options.loop_figures.filter(|_| differs || !read_alike) {
            change.loops = bounds::changes(units.map(|unit| unit.function.map(figures).unwrap_or_default()));
        }
        change.hunks = options.context.map(|_| hunks).unwrap_or_default();
    }
    Ok((differs || change.figures[0] != change.figures[1] || !change.properties.is_empty()).then_some(change))
}

/// Whether the same bytes belong to so many units that comparing each would take too long.
fn units_overlap(units: &[ComparedUnit<'_, '_>]) -> bool {
    // Aliases in a small file are harmless.
    const LEAST: usize = 1 << 20;
    let ranges = units.iter().filter(|unit| !unit.bytes.is_empty()).map(|unit| unit.bytes.as_ptr_range());
    let (start, end) = (ranges.clone().map(|it| it.start.addr()).min(), ranges.map(|it| it.end.addr()).max());
    let extent = end.zip(start).map_or(0, |(end, start)| end - start);
    units.iter().map(|unit| unit.bytes.len()).sum::<usize>() > OVERLAP * extent.max(LEAST)
}

/// The changes in the units that `keeps` chooses by name. Without one of the objects, all of the other's are new or gone.
pub(super) fn changes(
    summaries: Both<Option<&Summary<'_>>>,
    keeps: &dyn Fn(&[u8]) -> bool,
    options: &Options<'_>,
) -> Result<Vec<UnitChange>> {
    let code_of = |side: usize| {
        summaries[side]
            .map(|summary| NamedCode::of(summary, Isa::new(summary.processor()).with_halves(true)))
            .transpose()
    };
    let (old, new) = parallel::both(options.threads, || code_of(0), || code_of(1));
    let codes = [old?, new?];
    let is_kept = |unit: &ComparedUnit<'_, '_>| {
        keeps(&unit.name) && (unit.kind != UnitKind::Header || summaries.iter().all(Option::is_some))
    };
    let [old, new] = codes.each_ref().map(|code| code.iter().flat_map(units).filter(is_kept).collect::<Vec<_>>());
    if units_overlap(&old) || units_overlap(&new) {
        return Err(Error::new(format!("the symbols cover the same bytes more than {OVERLAP} times over")));
    }
    // Local symbols may share a name, and then they pair up in order.
    let mut waiting: HashMap<(UnitKind, &[u8]), Vec<&ComparedUnit<'_, '_>>> = HashMap::new();
    old.iter().rev().for_each(|unit| waiting.entry((unit.kind, &unit.name)).or_default().push(unit));
    let (mut changes, mut lines) = (Vec::new(), 0);
    let jobs = new.iter().map(|unit| {
        let before = waiting.get_mut(&(unit.kind, &unit.name)).and_then(Vec::pop);
        ((before, unit), HEAP_PER_BYTE * (unit.bytes.len() + before.map_or(0, |before| before.bytes.len())))
    });
    let work = |(before, unit): (Option<&ComparedUnit<'_, '_>>, &ComparedUnit<'_, '_>)| match before {
        Some(before) => change([before, unit], options),
        None => Ok(Some(unit.alone(Status::Added))),
    };
    parallel::in_order_by_weight(jobs, options.threads, work, |change| {
        let change = change?;
        lines += change.iter().flat_map(|change| &change.hunks).map(|hunk| hunk.lines.len()).sum::<usize>();
        if lines > options.most_lines {
            let cure = "give --summary, or choose with --kernel GLOB";
            return Err(Error::new(format!("more than {} lines are too many to show; {cure}", options.most_lines)));
        }
        changes.extend(change);
        Ok(())
    })?;
    for unit in &old {
        changes.extend(
            waiting.get_mut(&(unit.kind, &unit.name)).and_then(Vec::pop).map(|gone| gone.alone(Status::Removed)),
        );
    }
    Ok(changes)
}
