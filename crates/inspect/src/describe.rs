//! A code object's kernels as text and as JSON.

use gfxasm_codeobj::Printable;
use gfxasm_demangle::demangle;
use gfxasm_descriptor::kernel_code::MEMBERS;
use gfxasm_metadata::{Argument, Kernel, KernelHeader, ShaderStage};
use gfxasm_render::json::{List, Members};
use gfxasm_render::{Cell, Ink, Page, counted, object, write_table};
use gfxasm_target::Processor;
use serde::Serialize;

use crate::summary::shown_name;
use crate::{Column, Summary};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Table,
    /// The table, and then each kernel's arguments and descriptor.
    Everything,
}

/// The fields of a kernel's descriptor. A shader has none.
pub(crate) fn descriptor_values(kernel: &Kernel<'_>, processor: Processor) -> Vec<(&'static str, i64)> {
    match &kernel.entry.header {
        KernelHeader::Descriptor(descriptor) => {
            descriptor.values(processor).map(|(field, value)| (field.name(), value as i64)).collect()
        }
        KernelHeader::KernelCode(code) => MEMBERS.iter().map(|member| (member.name, member.printed(code))).collect(),
        KernelHeader::Registers(_) => Vec::new(),
    }
}

impl Summary<'_> {
    /// `name` must be safe to print.
    pub fn write(&self, page: &mut Page, name: &str, detail: Detail) {
        let (identity, processor) = (self.identity, self.processor());
        page.write(Ink::Strong, format_args!("{name}: "));
        page.write(Ink::Cyan, identity.target.map_or("unknown processor".into(), |target| target.to_string()));
        if let Some(version) = identity.generic_version() {
            page.write(Ink::Plain, format_args!(" (generic version {version})"));
        }
        let version =
            identity.code_object_version().map_or(String::new(), |version| format!(" code object v{version}"));
        let has_shaders = self.kernels.iter().any(|kernel| kernel.entry.stage != ShaderStage::Kernel);
        let noun = if has_shaders { "shader" } else { "kernel" };
        let count = identity.target.map_or(String::new(), |_| format!(", {}", counted(self.kernels.len(), noun)));
        page.line(
            Ink::Plain,
            format_args!(", {}{version}, {}{count}", identity.header.abi().os.name(), identity.linkage()),
        );
        if self.kernels.is_empty() {
            return;
        }
        let columns: Vec<Column> =
            Column::ALL.into_iter().filter(|&column| column != Column::Agprs || processor.has_agprs()).collect();
        let numeric: Vec<String> = columns.iter().map(|column| format!(">{}", column.name())).collect();
        let headings: Vec<&str> = numeric
            .iter()
            .map(String::as_str)
            .chain(["limit"])
            .chain(has_shaders.then_some("stage"))
            .chain([noun])
            .collect();
        let row = |kernel: &Kernel<'_>| {
            let limit = Cell(Ink::Faint, kernel.occupancy(processor).limit.name().into());
            let stage = has_shaders.then(|| kernel.entry.stage.name().into());
            columns
                .iter()
                .map(|&column| cell(column, kernel, processor))
                .chain([limit])
                .chain(stage)
                .chain([shown_name(kernel.entry.name).into()])
                .collect()
        };
        page.line(Ink::Plain, "");
        write_table(page, "", &headings, &self.kernels.iter().map(row).collect::<Vec<_>>());
        if detail == Detail::Everything {
            self.kernels.iter().for_each(|kernel| write_kernel(page, kernel, processor));
        }
    }

    pub fn kernels_to_json(&self) -> impl Serialize {
        List(self.kernels.iter().map(|kernel| kernel_to_json(kernel, self.processor())))
    }
}

fn cell(column: Column, kernel: &Kernel<'_>, processor: Processor) -> Cell {
    let Some(value) = column.of(kernel, processor) else { return Cell(Ink::Faint, "-".into()) };
    let ink = match column {
        _ if value == 0 => Ink::Faint,
        Column::Spills => Ink::Red,
        Column::Scratch => Ink::Yellow,
        Column::Occupancy if value == processor.max_waves_per_simd() => Ink::Green,
        Column::Occupancy if 4 * value <= processor.max_waves_per_simd() => Ink::Yellow,
        _ => Ink::Plain,
    };
    Cell(ink, value.to_string())
}

fn write_kernel(page: &mut Page, kernel: &Kernel<'_>, processor: Processor) {
    let (entry, figures) = (&kernel.entry, kernel.figures());
    page.line(Ink::Plain, "");
    page.line(Ink::Strong, shown_name(entry.name));
    let mut fact = |label: &str, text: String| page.line(Ink::Plain, format_args!("  {label:10} {text}"));
    fact("symbol", Printable(entry.name).to_string());
    fact("entry", entry.section.map_or("not in this file".into(), |_| format!("{:#x}", entry.address)));
    match (figures.required_workgroup_size, figures.max_workgroup_size) {
        (Some(size), _) => fact("workgroup", format!("{size} work items")),
        (_, Some(size)) => fact("workgroup", format!("up to {size} work items")),
        _ => {}
    }
    fact("spills", format!("{} VGPRs, {} SGPRs", figures.vgpr_spills, figures.sgpr_spills));
    fact(
        "scratch",
        format!(
            "{} bytes for each work item{}",
            figures.scratch_bytes,
            if figures.has_dynamic_stack { ", and a dynamic stack" } else { "" }
        ),
    );
    if let KernelHeader::Descriptor(descriptor) = &entry.header {
        descriptor
            .reserved_bits(processor)
            .into_iter()
            .for_each(|bits| fact("reserved", format!("these descriptor bits are set: {bits}")));
    }
    if !kernel.arguments.is_empty() {
        let text = |text: Option<&str>| Cell::from(Printable(text.map_or(&[], str::as_bytes)));
        let row = |it: &Argument| {
            let texts =
                [Some(&*it.kind), it.address_space.as_deref(), it.type_name.as_deref(), it.name.as_deref()].map(text);
            [it.offset.into(), it.size.into()].into_iter().chain(texts).collect()
        };
        page.line(Ink::Plain, "");
        write_table(
            page,
            "  ",
            &[">offset", ">size", "kind", "space", "type", "argument"],
            &kernel.arguments.iter().map(row).collect::<Vec<_>>(),
        );
    }
    let ink = |value| if value == 0 { Ink::Faint } else { Ink::Plain };
    let row = |(name, value): (&str, i64)| vec![Cell(ink(value), name.into()), Cell(ink(value), value.to_string())];
    let rows: Vec<_> = descriptor_values(kernel, processor).into_iter().map(row).collect();
    if !rows.is_empty() {
        page.line(Ink::Plain, "");
        write_table(page, "  ", &["descriptor", ">value"], &rows);
    }
}

fn kernel_to_json<'k>(kernel: &'k Kernel<'_>, processor: Processor) -> impl Serialize {
    let (entry, figures, occupancy) = (&kernel.entry, kernel.figures(), kernel.occupancy(processor));
    let argument = |it: &'k Argument| {
        object! {
            name: it.name.as_deref(), r#type: it.type_name.as_deref(), offset: it.offset, size: it.size,
            kind: &*it.kind, address_space: it.address_space.as_deref(),
        }
    };
    let fields = descriptor_values(kernel, processor);
    object! {
        name: String::from_utf8_lossy(entry.name),
        demangled: demangle(entry.name),
        stage: entry.stage.name(),
        address: entry.section.map(|_| entry.address),
        size: entry.code.len(),
        vgprs: figures.vgprs,
        agprs: figures.agprs,
        sgprs: figures.sgprs,
        vgpr_spills: figures.vgpr_spills,
        sgpr_spills: figures.sgpr_spills,
        lds: figures.lds_bytes,
        scratch: figures.scratch_bytes,
        dynamic_stack: figures.has_dynamic_stack,
        kernarg_size: figures.kernarg_bytes,
        max_workgroup_size: figures.max_workgroup_size,
        required_workgroup_size: figures.required_workgroup_size,
        wave: entry.wave.lanes(),
        occupancy: occupancy.waves,
        occupancy_limit: occupancy.limit.name(),
        arguments: List(kernel.arguments.iter().map(argument)),
        descriptor: (!fields.is_empty()).then_some(Members(fields)),
    }
}
