//! What each kernel uses, from its descriptor and its metadata together.

use std::borrow::Cow;
use std::collections::HashMap;

use gfxasm_codeobj::consts::{NT_AMD_HSA_METADATA, NT_AMDGPU_METADATA};
use gfxasm_codeobj::{Elf, ElfSymbol};
use gfxasm_descriptor::kernel_code::KernelCode;
use gfxasm_descriptor::{Descriptor, Field};
use gfxasm_target::Processor;
use gfxasm_target::resources::{Occupancy, Usage};

use crate::document::too_many_values;
use crate::entries::{KernelEntry, KernelHeader, entries};
use crate::{Document, DocumentValue, Error, hsa, limits, v2};

const LARGEST_WORKGROUP: u64 = 1024;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    /// With the accumulator registers, as the compiler's `.vgpr_count` has it.
    pub vgprs: u64,
    pub agprs: u64,
    /// With the special registers. From gfx10 on only metadata records it.
    pub sgprs: Option<u64>,
    pub vgpr_spills: u64,
    pub sgpr_spills: u64,
    pub lds_bytes: u64,
    /// For each work item.
    pub scratch_bytes: u64,
    pub has_dynamic_stack: bool,
    pub kernarg_bytes: u64,
    pub cu_mode: bool,
    pub max_workgroup_size: Option<u64>,
    pub required_workgroup_size: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Argument {
    pub name: Option<String>,
    pub type_name: Option<String>,
    pub offset: u64,
    pub size: u64,
    pub kind: Cow<'static, str>,
    pub address_space: Option<Cow<'static, str>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel<'a> {
    pub entry: KernelEntry<'a>,
    /// What the driver allocates: the figures of the descriptor or the registers.
    pub allocated: Figures,
    /// What HSA metadata says, if it has the kernel.
    pub stated: Option<Figures>,
    /// The metadata's `.wavefront_size`.
    pub stated_lanes: Option<u64>,
    pub arguments: Vec<Argument>,
}

impl Kernel<'_> {
    /// The metadata's register counts, which are exact, and the descriptor's sizes, which are what is reserved.
    pub fn figures(&self) -> Figures {
        let Figures { lds_bytes, scratch_bytes, cu_mode, .. } = self.allocated;
        let stated = self.stated.clone().unwrap_or_else(|| self.allocated.clone());
        Figures {
            lds_bytes,
            scratch_bytes,
            cu_mode,
            has_dynamic_stack: stated.has_dynamic_stack || self.allocated.has_dynamic_stack,
            ..stated
        }
    }

    pub fn occupancy(&self, processor: Processor) -> Occupancy {
        let figures = self.figures();
        // The hardware goes by the descriptor. The metadata's count is used only to undo its rounding.
        let sgprs = self.allocated.sgprs.map_or(0, |allocated| {
            figures.sgprs.filter(|stated| stated.div_ceil(8) == allocated.div_ceil(8)).unwrap_or(allocated)
        });
        let largest = figures
            .required_workgroup_size
            .or(figures.max_workgroup_size)
            .filter(|&size| size != 0)
            .unwrap_or(LARGEST_WORKGROUP);
        processor.occupancy(&Usage {
            wave: self.entry.wave,
            cu_mode: figures.cu_mode,
            vgprs: self.allocated.vgprs,
            sgprs,
            lds_bytes: figures.lds_bytes,
            workgroup_size: figures.required_workgroup_size.unwrap_or(1)..=largest,
        })
    }
}

/// What HSA metadata says of how a runtime finds a kernel, whether or not the file has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedKernel {
    /// What a program asks for.
    pub name: Vec<u8>,
    /// What the runtime then looks up: the descriptor, or in code object v2 the kernel itself.
    pub symbol: Vec<u8>,
    pub kernarg_alignment: Option<u64>,
}

/// The kernels that a file's HSA metadata lists, or None if it has no such metadata.
pub fn listed_kernels(elf: &Elf) -> Result<Option<Vec<ListedKernel>>, Error> {
    let (documents, error) = hsa_documents(elf);
    error.map_or_else(|| Ok(listed_in(&documents)), Err)
}

fn listed_in(documents: &[Document]) -> Option<Vec<ListedKernel>> {
    let mut listed = Vec::new();
    for document in documents {
        for (list, name, symbol) in [(hsa::KERNELS, ".name", ".symbol"), (v2::KERNELS, "Name", "Name")] {
            for kernel in document.root().get(list).into_iter().flat_map(DocumentValue::elements) {
                let text = |key| kernel.get(key).map_or(Vec::new(), |text| text.spelling().to_vec());
                let kernarg_alignment = kernel.get(".kernarg_segment_align").and_then(DocumentValue::unsigned);
                listed.push(ListedKernel { name: text(name), symbol: text(symbol), kernarg_alignment });
            }
        }
    }
    (!documents.is_empty()).then_some(listed)
}

impl<'a> Document<'a> {
    /// The metadata that a note holds as MessagePack or YAML. None for a note of another kind.
    pub fn in_note(note: &gfxasm_codeobj::ElfNote<'a>) -> Option<Result<Document<'a>, Error>> {
        match (note.name, note.kind) {
            (b"AMDGPU", NT_AMDGPU_METADATA) => Some(Document::from_msgpack(note.data).map(|(document, _)| document)),
            (b"AMD", NT_AMD_HSA_METADATA) => Some(Document::from_yaml(note.data)),
            _ => None,
        }
    }
}

/// The notes of HSA metadata that can be read, and what is wrong with one that cannot.
fn hsa_documents<'a>(elf: &Elf<'a>) -> (Vec<Document<'a>>, Option<Error>) {
    let (mut documents, mut values, mut error) = (Vec::new(), 0, None);
    // Linking several objects leaves a note for each.
    for note in elf.notes() {
        let Some(document) = Document::in_note(&note) else { continue };
        match document {
            Ok(document) if values + document.nodes.len() > limits::VALUES => {
                error = Some(too_many_values(0));
                break;
            }
            Ok(mut document) => {
                document.nodes.shrink_to_fit();
                values += document.nodes.len();
                documents.push(document);
            }
            Err(fault) => error = Some(fault),
        }
    }
    (documents, error)
}

/// The kernels and shaders of a file, and what is wrong with its HSA metadata if that cannot be read.
pub fn kernels<'a>(elf: &Elf<'a>, symbols: &[ElfSymbol<'a>], processor: Processor) -> (Vec<Kernel<'a>>, Option<Error>) {
    let (documents, error) = hsa_documents(elf);
    (described_kernels(elf, symbols, processor, &documents), error)
}

/// What [`kernels`] and [`listed_kernels`] give, from one reading of the metadata.
pub fn kernels_and_list<'a>(
    elf: &Elf<'a>,
    symbols: &[ElfSymbol<'a>],
    processor: Processor,
) -> (Vec<Kernel<'a>>, Result<Option<Vec<ListedKernel>>, Error>) {
    let (documents, error) = hsa_documents(elf);
    (described_kernels(elf, symbols, processor, &documents), error.map_or_else(|| Ok(listed_in(&documents)), Err))
}

fn described_kernels<'a>(
    elf: &Elf<'a>,
    symbols: &[ElfSymbol<'a>],
    processor: Processor,
    documents: &[Document],
) -> Vec<Kernel<'a>> {
    let mut described: HashMap<&[u8], (DocumentValue<'_>, bool)> = HashMap::new();
    for document in documents {
        for (list, key, is_v2) in [(hsa::KERNELS, ".symbol", false), (v2::KERNELS, "Name", true)] {
            described.extend(document.root().get(list).into_iter().flat_map(DocumentValue::elements).filter_map(
                |kernel| {
                    let symbol = kernel.get(key)?.spelling();
                    Some((
                        symbol.strip_suffix(Descriptor::SUFFIX).filter(|_| !is_v2).unwrap_or(symbol),
                        (kernel, is_v2),
                    ))
                },
            ));
        }
    }
    let kernel = |entry: KernelEntry<'a>| {
        let allocated = match &entry.header {
            KernelHeader::Descriptor(descriptor) => of_descriptor(descriptor, processor),
            KernelHeader::KernelCode(code) => of_kernel_code(code, processor),
            KernelHeader::Registers(figures) => Figures::clone(figures),
        };
        let mut kernel = Kernel { entry, allocated, stated: None, stated_lanes: None, arguments: Vec::new() };
        if let Some((keys, is_v2)) = described.remove(kernel.entry.name) {
            describe(&mut kernel, keys, is_v2);
        }
        kernel
    };
    entries(elf, symbols, processor).into_iter().map(kernel).collect()
}

fn of_descriptor(descriptor: &Descriptor, processor: Processor) -> Figures {
    let vgprs = descriptor.vgprs(processor);
    Figures {
        vgprs,
        agprs: descriptor.accum_offset(processor).map_or(0, |offset| vgprs.saturating_sub(offset)),
        sgprs: descriptor.sgprs(processor),
        lds_bytes: descriptor.get(Field::GroupSegmentSize),
        scratch_bytes: descriptor.get(Field::PrivateSegmentSize),
        has_dynamic_stack: descriptor.get(Field::DynamicStack) == 1,
        kernarg_bytes: descriptor.get(Field::KernargSize),
        cu_mode: descriptor.cu_mode(processor),
        ..Figures::default()
    }
}

fn of_kernel_code(code: &KernelCode, processor: Processor) -> Figures {
    Figures {
        vgprs: (code.get("granulated_workitem_vgpr_count") + 1) * processor.vgpr_encoding_granule(code.wave(processor)),
        sgprs: (!processor.is_at_least(10, 0)).then(|| (code.get("granulated_wavefront_sgpr_count") + 1) * 8),
        lds_bytes: code.get("workgroup_group_segment_byte_size"),
        scratch_bytes: code.get("workitem_private_segment_byte_size"),
        has_dynamic_stack: code.get("is_dynamic_callstack") == 1,
        kernarg_bytes: code.get("kernarg_segment_byte_size"),
        cu_mode: code.get("enable_wgp_mode") == 0,
        ..Figures::default()
    }
}

/// The number of work items in a list of dimensions.
pub(crate) fn product(dimensions: DocumentValue<'_>) -> Option<u64> {
    dimensions.elements().next()?;
    dimensions
        .elements()
        .try_fold(1, |product: u64, size| product.checked_mul(size.unsigned()?))
        .filter(|&size| size != 0)
}

/// Each key is given as it is called now and as code object v2 called it.
fn describe(kernel: &mut Kernel<'_>, keys: DocumentValue<'_>, is_v2: bool) {
    let key = |names: [&'static str; 2]| names[usize::from(is_v2)];
    let group = |name| if is_v2 { keys.get(name) } else { Some(keys) };
    let properties = group("CodeProps").into_iter().flat_map(DocumentValue::entries);
    let properties = Vec::from_iter(properties.filter_map(|(name, value)| Some((name.text()?, value))));
    let property = |names| properties.iter().find(|it| it.0 == key(names).as_bytes()).map(|it| it.1);
    let number = |names| property(names).and_then(DocumentValue::unsigned);
    kernel.stated_lanes = number([".wavefront_size", "WavefrontSize"]);
    kernel.stated = Some(Figures {
        vgprs: number([".vgpr_count", "NumVGPRs"]).unwrap_or(0),
        agprs: number([".agpr_count", "NumAGPRs"]).unwrap_or(0),
        sgprs: number([".sgpr_count", "NumSGPRs"]),
        vgpr_spills: number([".vgpr_spill_count", "NumSpilledVGPRs"]).unwrap_or(0),
        sgpr_spills: number([".sgpr_spill_count", "NumSpilledSGPRs"]).unwrap_or(0),
        lds_bytes: number([".group_segment_fixed_size", "GroupSegmentFixedSize"]).unwrap_or(0),
        scratch_bytes: number([".private_segment_fixed_size", "PrivateSegmentFixedSize"]).unwrap_or(0),
        has_dynamic_stack: property([".uses_dynamic_stack", "IsDynamicCallStack"]).and_then(DocumentValue::boolean)
            == Some(true),
        kernarg_bytes: number([".kernarg_segment_size", "KernargSegmentSize"]).unwrap_or(0),
        cu_mode: kernel.allocated.cu_mode,
        max_workgroup_size: number([".max_flat_workgroup_size", "MaxFlatWorkGroupSize"]),
        required_workgroup_size: group("Attrs")
            .and_then(|group| group.get(key([".reqd_workgroup_size", "ReqdWorkGroupSize"])))
            .and_then(product),
    });
    let mut end = 0u64;
    let Some(arguments) = keys.get(key([".args", "Args"])) else { return };
    kernel.arguments.reserve(arguments.elements().count());
    for argument in arguments.elements().filter(|argument| argument.entries().next().is_some()) {
        // A large library has a million of these keys, so each is looked at once.
        let [mut offset, mut alignment, mut size, mut name, mut type_name, mut kind, mut space] = [None; 7];
        for (key, value) in argument.entries() {
            let member = match (key.text().unwrap_or_default(), is_v2) {
                (b".offset", _) => &mut offset,
                (b"Align", _) => &mut alignment,
                (b".size", false) | (b"Size", true) => &mut size,
                (b".name", false) | (b"Name", true) => &mut name,
                (b".type_name", false) | (b"TypeName", true) => &mut type_name,
                (b".value_kind", false) | (b"ValueKind", true) => &mut kind,
                (b".address_space", false) | (b"AddrSpaceQual", true) => &mut space,
                _ => continue,
            };
            member.get_or_insert(value);
        }
        let [offset, alignment, size] = [offset, alignment, size].map(|it| it.and_then(DocumentValue::unsigned));
        let (offset, size) =
            (offset.or_else(|| end.checked_next_multiple_of(alignment?)).unwrap_or(end), size.unwrap_or(0));
        end = offset.saturating_add(size);
        kernel.arguments.push(Argument {
            name: name.map(owned_text),
            type_name: type_name.map(owned_text),
            offset,
            size,
            kind: kind.map(|kind| word_among(hsa::VALUE_KINDS, kind)).unwrap_or_default(),
            address_space: space.map(|space| word_among(hsa::ADDRESS_SPACES, space)),
        });
    }
}

fn owned_text(value: DocumentValue<'_>) -> String {
    String::from_utf8_lossy(value.spelling()).into_owned()
}

/// A value's text, which needs no memory of its own if it is one of the `usual` words.
fn word_among(usual: &[&'static str], value: DocumentValue<'_>) -> Cow<'static, str> {
    let text = value.spelling();
    usual.iter().find(|word| word.as_bytes() == text).map_or_else(|| owned_text(value).into(), |&word| word.into())
}
