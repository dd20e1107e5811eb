//! The linker. Each module is one stage, and [`run`] calls them in order.
//!
//! Sections of the inputs (`parts`) are gathered into those of the output, names are resolved, relocations say which
//! tables are needed, everything gets an address, and last the bytes are made. Where LLD's order decides an address,
//! this keeps LLD's order, so that the loaded image is the same.

pub(crate) mod build_id;
mod frames;
mod garbage;
mod hash;
mod identity;
mod merge;
mod relocate;
mod sections;
mod segments;
mod symbols;
mod tables;

use std::fmt;

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::image::Image;
use gfxasm_codeobj::{Object, Printable, Section};

pub(crate) use sections::{SectionRole, is_debug};

use crate::layout::{Labels, Layout};
use crate::{Errors, Options, Result};

/// One relocatable object, and what messages call it.
#[derive(Clone, Copy, Debug)]
pub struct LinkInput<'a> {
    pub name: &'a str,
    pub object: &'a Object<'a>,
}

/// The loadable code object for `inputs`.
pub fn link(inputs: &[LinkInput], options: &Options) -> Result<Vec<u8>> {
    run(inputs, options, None)?.write(options)
}

/// The overrides that make one object give one particular file. With them each section of the object is a section
/// of the file, unmerged, and whatever cannot be resolved is left to the loader.
#[derive(Clone, Copy)]
pub(crate) struct Exact<'a> {
    pub layout: &'a Layout,
    pub labels: &'a Labels<'a>,
    /// Whether the layout's stated addresses and offsets apply.
    pub frozen: bool,
}

/// A file that is ready to be written.
pub(crate) struct Linked<'a> {
    pub image: Image<'a>,
    /// The number in the file of each section of the inputs; 0 where it was left out.
    pub section_numbers: Vec<u32>,
    /// What an exact layout calls the entries of the section table, `.symtab` and `.dynsym`, without the null ones.
    pub section_labels: Vec<&'a [u8]>,
    pub symtab_labels: Vec<&'a [u8]>,
    pub dynsym_labels: Vec<&'a [u8]>,
}

impl Linked<'_> {
    pub fn write(&self, options: &Options) -> Result<Vec<u8>> {
        let mut file = self.image.write()?;
        if let Some(crate::BuildId::Hash(_)) = options.build_id {
            build_id::fill_in(&self.image, &mut file);
        }
        Ok(file)
    }
}

/// A section of an input, and where it goes.
struct InputSection<'a> {
    input: usize,
    section: &'a Section<'a>,
    live: bool,
    output: usize,
    offset: u64,
    /// For a section that is taken apart: where each piece starts in it, and where in the output, if it is kept.
    pieces: Vec<(u64, Option<u64>)>,
    /// Where only the pieces in use are kept: the offsets that are referred to, in order.
    used_offsets: Option<Vec<u64>>,
}

struct Linker<'a, 'o> {
    inputs: Vec<LinkInput<'a>>,
    options: &'o Options,
    exact: Option<Exact<'a>>,
    errors: Errors,
    parts: Vec<InputSection<'a>>,
    /// For each input, the index of its first section in `parts`.
    first_part: Vec<usize>,
    symbols: Vec<symbols::Resolved<'a>>,
    /// For each input, the index in `symbols` of each of its symbols.
    symbol_ids: Vec<Vec<usize>>,
    outputs: Vec<sections::OutputSection<'a>>,
    /// Indexes into `outputs` in the order of the file.
    order: Vec<usize>,
    /// The symbols that have an entry in the GOT, in its order.
    got: Vec<usize>,
    dynamic_relocations: Vec<relocate::Dynamic>,
}

pub(crate) fn run<'a>(inputs: &[LinkInput<'a>], options: &Options, exact: Option<Exact<'a>>) -> Result<Linked<'a>> {
    let mut linker = Linker {
        inputs: inputs.to_vec(),
        options,
        exact,
        errors: Errors::default(),
        parts: Vec::with_capacity(inputs.iter().map(|input| input.object.sections.len()).sum()),
        first_part: Vec::new(),
        symbols: Vec::new(),
        symbol_ids: Vec::new(),
        outputs: Vec::new(),
        order: Vec::new(),
        got: Vec::new(),
        dynamic_relocations: Vec::new(),
    };
    let mut image = Image::new(ET_DYN, identity::merged(inputs)?);
    linker.gather_parts();
    linker.resolve_symbols();
    linker.errors.check()?;
    if options.collect_garbage {
        linker.collect_garbage();
    }
    linker.form_outputs();
    linker.errors.check()?;
    linker.define_section_symbols();
    linker.scan_relocations();
    linker.errors.check()?;

    linker.order_outputs();
    let tables = linker.size_tables();
    (image.segments, image.header.sections_offset) = linker.place()?;
    linker.fill_contents();
    linker.errors.check()?;
    linker.fill_tables(&tables);

    image.header.segments_offset = image.header.header_size.into();
    image.header.entry = tables.start.map_or(0, |symbol| linker.address_of(symbol, 0));
    image.names_index = linker.number_of(SectionRole::SectionNames);
    let labels = |ids: &[usize]| ids.iter().map(|&id| linker.symbols[id].label).collect();
    let (symtab_labels, dynsym_labels) = (labels(&tables.symtab.order), labels(&tables.dynsym.order));
    let section_labels = linker.order.iter().map(|&index| linker.outputs[index].label).collect();
    let number = |part: &InputSection| if part.live { linker.outputs[part.output].number } else { 0 };
    let section_numbers = linker.parts.iter().map(number).collect();
    image.sections.extend(linker.order.iter().map(|&index| std::mem::take(&mut linker.outputs[index].section)));
    Ok(Linked { image, section_numbers, section_labels, symtab_labels, dynsym_labels })
}

/// A place in an input as messages show it: `a.o:(.text+0x10)`, or the file alone.
#[derive(Clone, Copy)]
struct InputLocation<'a> {
    file: &'a str,
    place: Option<(&'a [u8], u64)>,
}

impl fmt::Display for InputLocation<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.file)?;
        self.place.map_or(Ok(()), |(section, offset)| write!(formatter, ":({}+{offset:#x})", Printable(section)))
    }
}

impl<'a> Linker<'a, '_> {
    fn location(&self, part: usize, offset: u64) -> InputLocation<'a> {
        let InputSection { input, section, .. } = self.parts[part];
        InputLocation { file: self.inputs[input].name, place: Some((&section.name, offset)) }
    }
}
