//! Kernels that ROCm will not load or launch, whatever their code does.
//!
//! HIP and OpenCL go through the metadata's list of kernels. For each they ask the loader for its `.symbol`, which the
//! loader knows only as a symbol in `.symtab` that is an object and not local. One kernel that fails so fails the whole
//! code object. A source or a relocatable file may be one part of a program, so it is blamed only for what linking
//! cannot mend, and a descriptor that is neither exported nor listed is taken for a fragment.

use foldhash::{HashMap, HashSet};
use gfxasm_codeobj::consts::{SHT_SYMTAB, STB_LOCAL, STT_AMDGPU_HSA_KERNEL, STT_OBJECT, STV_HIDDEN, STV_INTERNAL};
use gfxasm_codeobj::{ElfSymbol, Place, Printable};
use gfxasm_descriptor::Descriptor;
use gfxasm_inspect::Summary;
use gfxasm_metadata::{Kernel, ListedKernel};
use gfxasm_target::Os;

use crate::agreement::ENTRY_ALIGNMENT;
use crate::rules::rules;
use crate::{Finding, Rule};

rules! {
    MISSING_DESCRIPTOR "missing-descriptor" Error "The metadata's `.symbol` names no descriptor that the file has."
    NOT_EXPORTED "not-exported" Error "A kernel's descriptor is local, hidden or not an object, so the loader passes over it."
    MISSING_METADATA "missing-metadata" Warning "No metadata lists an exported kernel under a name of its own, so HIP and OpenCL cannot find it."
    MISSING_SYMTAB "missing-symtab" Warning "The file has kernels but no `.symtab`, where the loader looks for them."
    WORKGROUP_SIZE "workgroup-size" Error "The largest workgroup size is 0 or above 1024, or the required one is above it."
    SCRATCH_LIMIT "scratch-limit" Error "A kernel asks for more scratch than a wave can have."
    KERNEL_ALIGNMENT "kernel-alignment" Error "A descriptor is not at a multiple of 64, linking may misalign a kernel, or the arguments' alignment is no power of two."
}

const LARGEST_WORKGROUP: u64 = 1024;

/// Takes each finding, with the name of the kernel that it is about, and that kernel if the file has it. The name is
/// empty for a finding about the whole file.
type Reporter<'r> = &'r mut dyn FnMut(&[u8], Option<&Kernel>, Finding);

struct LoadCheck<'s, 'a> {
    summary: &'s Summary<'a>,
    is_linked: bool,
    /// By their names, the symbols that the file defines. Of several, one that is not local.
    defined: HashMap<&'a [u8], &'s ElfSymbol<'a>>,
    kernels: HashMap<&'a [u8], &'s Kernel<'a>>,
    report: Reporter<'s>,
}

pub(crate) fn check(summary: &Summary, report: Reporter) {
    // Metadata that cannot be read is reported as not checked.
    let (Os::Hsa, Ok(listed)) = (summary.identity.header.abi().os, &summary.listed) else { return };
    let defined = summary.symbols.iter().filter(|symbol| matches!(symbol.place, Place::Section(_)));
    let mut check = LoadCheck {
        summary,
        is_linked: !summary.identity.is_relocatable,
        defined: defined.map(|symbol| (symbol.name, symbol)).collect(),
        kernels: summary.kernels.iter().map(|kernel| (kernel.entry.name, kernel)).collect(),
        report,
    };
    let mut symbol_of_name = HashMap::default();
    for kernel in listed.iter().flatten() {
        check.listed(kernel);
        if let Some(other) = symbol_of_name.insert(&kernel.name, &kernel.symbol).filter(|&it| *it != kernel.symbol) {
            let [name, one, other] = [&kernel.name, other, &kernel.symbol].map(|name| Printable(name));
            let why = format!("the metadata calls both `{one}` and `{other}` `{name}`, so only the last can be found");
            check.add(&MISSING_METADATA, stem(&kernel.symbol), why);
        }
    }
    let named: HashSet<&[u8]> = listed.iter().flatten().map(|kernel| stem(&kernel.symbol)).collect();
    for symbol in summary.symbols.iter().filter(|symbol| matches!(symbol.place, Place::Section(_))) {
        let Some(name) = symbol.name.strip_suffix(Descriptor::SUFFIX) else { continue };
        if named.contains(name) || is_exported(symbol) {
            check.placement(name, symbol);
        }
        if !named.contains(name) && is_exported(symbol) {
            let lack =
                if listed.is_some() { "the metadata does not list this kernel" } else { "the file has no metadata" };
            check.add(&MISSING_METADATA, name, format!("{lack}, so HIP and OpenCL cannot find `{}`", Printable(name)));
        }
    }
    summary.kernels.iter().for_each(|kernel| check.sizes(kernel));
    if check.is_linked && !summary.kernels.is_empty() && summary.elf.section_of_kind(SHT_SYMTAB).is_none() {
        let why = "the file has no .symtab, and ROCm's loader looks in .dynsym only with LOADER_USE_DYNSYM=1";
        check.add(&MISSING_SYMTAB, &[], why.into());
    }
}

/// The kernel that a descriptor's symbol is for.
fn stem(symbol: &[u8]) -> &[u8] {
    symbol.strip_suffix(Descriptor::SUFFIX).unwrap_or(symbol)
}

/// Linking makes a hidden symbol local.
fn is_exported(symbol: &ElfSymbol) -> bool {
    symbol.binding != STB_LOCAL && !matches!(symbol.visibility(), STV_HIDDEN | STV_INTERNAL)
}

impl LoadCheck<'_, '_> {
    fn add(&mut self, rule: &'static Rule, name: &[u8], message: String) {
        self.add_unproven_if(false, rule, name, message);
    }

    fn add_unproven_if(&mut self, is_unproven: bool, rule: &'static Rule, name: &[u8], message: String) {
        let kernel = self.kernels.get(name).copied();
        let finding = Finding::new(rule, kernel.map_or(0, |kernel| kernel.entry.address), message);
        (self.report)(name, kernel, finding.unproven_if(is_unproven));
    }

    /// Follows an entry of the metadata to its symbol, as the runtime does.
    fn listed(&mut self, listed: &ListedKernel) {
        let (name, shown) = (stem(&listed.symbol), Printable(&listed.symbol));
        match self.defined.get(&*listed.symbol).copied() {
            // The loader takes the kernels of code object v2 even if they are local.
            Some(symbol) if symbol.kind == STT_AMDGPU_HSA_KERNEL => {}
            Some(_) if self.summary.identity.header.abi().is_v2() => {
                let why = format!("the metadata lists `{shown}`, which no `.amdgpu_hsa_kernel` makes a kernel");
                self.add(&MISSING_DESCRIPTOR, name, why);
            }
            Some(_) if name == listed.symbol => {
                let why = format!("the metadata's .symbol is `{shown}`, and must be the descriptor, `{shown}.kd`");
                self.add(&MISSING_DESCRIPTOR, name, why);
            }
            Some(symbol) if !is_exported(symbol) => {
                let (kernel, lack) = (Printable(name), if symbol.binding == STB_LOCAL { "local" } else { "hidden" });
                let cure = format!("put `.globl {kernel}` and `.protected {kernel}` before `.amdhsa_kernel`");
                self.add(&NOT_EXPORTED, name, format!("`{shown}` is {lack}, so the loader passes over it: {cure}"));
            }
            Some(symbol) if symbol.kind != STT_OBJECT => {
                let why =
                    format!("`{shown}` is not an object, so the loader passes over it: add `.type {shown},@object`");
                self.add(&NOT_EXPORTED, name, why);
            }
            Some(_) => {}
            // Metadata by itself may be meant for the kernels of another file.
            None if !self.is_linked && self.kernels.is_empty() && !self.defined.contains_key(name) => {}
            None => {
                let why = format!(
                    "the metadata's kernel `{}` names `{shown}`, which is not defined",
                    Printable(&listed.name)
                );
                self.add(&MISSING_DESCRIPTOR, if self.kernels.contains_key(name) { name } else { &listed.name }, why);
            }
        }
        if let Some(alignment) = listed.kernarg_alignment.filter(|alignment| !alignment.is_power_of_two()) {
            let why = format!("the metadata's .kernarg_segment_align is {alignment}, which is no power of two");
            self.add_unproven_if(true, &KERNEL_ALIGNMENT, name, why);
        }
    }

    /// Before linking, an offset is aligned for good only if its section is.
    fn placement(&mut self, name: &[u8], descriptor: &ElfSymbol) {
        let (elf, size) = (&self.summary.elf, Descriptor::SIZE as u64);
        let is_loose = |section, alignment| elf.section(section).is_some_and(|section| section.alignment < alignment);
        let shown = Printable(descriptor.name);
        if !descriptor.value.is_multiple_of(size) {
            let why =
                format!("`{shown}` is at {:#x}, not at a multiple of 64: put `.p2align 6` before it", descriptor.value);
            self.add(&KERNEL_ALIGNMENT, name, why);
        } else if !self.is_linked && matches!(descriptor.place, Place::Section(section) if is_loose(section, size)) {
            let why = format!(
                "linking may put `{shown}` at an address that is no multiple of 64: put `.p2align 6` before it"
            );
            self.add_unproven_if(true, &KERNEL_ALIGNMENT, name, why);
        }
        let entry = self.kernels.get(name).map(|kernel| &kernel.entry).filter(|_| !self.is_linked);
        let section =
            entry.filter(|entry| entry.address.is_multiple_of(ENTRY_ALIGNMENT)).and_then(|entry| entry.section);
        if section.is_some_and(|section| is_loose(section, ENTRY_ALIGNMENT)) {
            let why = "linking may put the kernel at an address that is no multiple of 256: put `.p2align 8` before it";
            self.add_unproven_if(true, &KERNEL_ALIGNMENT, name, why.into());
        }
    }

    fn sizes(&mut self, kernel: &Kernel) {
        let (name, processor) = (kernel.entry.name, self.summary.processor());
        let stated = kernel.stated.as_ref();
        let largest = stated.and_then(|stated| stated.max_workgroup_size);
        if let Some(size) = largest.filter(|size| !(1..=LARGEST_WORKGROUP).contains(size)) {
            let why =
                format!("the metadata's .max_flat_workgroup_size is {size}, and a workgroup has 1 to 1024 work items");
            self.add(&WORKGROUP_SIZE, name, why);
        } else if let Some(size) = stated.and_then(|stated| stated.required_workgroup_size)
            && let most = largest.unwrap_or(LARGEST_WORKGROUP)
            && size > most
        {
            let why =
                format!("the metadata's .reqd_workgroup_size makes {size} work items, and at most {most} are allowed");
            self.add(&WORKGROUP_SIZE, name, why);
        }
        // COMPUTE_TMPRING_SIZE.WAVESIZE: its width in bits, and its unit in bytes.
        let (bits, unit) = match processor {
            _ if processor.is_at_least(12, 0) => (18, 256),
            _ if processor.is_at_least(11, 0) => (15, 256),
            _ => (13, 1024),
        };
        let (asked, most) =
            (kernel.allocated.scratch_bytes, ((1 << bits) - 1) * unit / u64::from(kernel.entry.wave.lanes()));
        if asked > most {
            let why = format!(
                "the kernel asks for {asked} bytes of scratch for each work item, and {} has {most}",
                processor.name()
            );
            self.add(&SCRATCH_LIMIT, name, why);
        }
    }
}
