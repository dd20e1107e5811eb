//! The listing that graphics drivers hand to applications.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use gfxasm_asm::{LISTING_SECTION, write_listing};
use gfxasm_codeobj::consts::SHF_COMPRESSED;
use gfxasm_codeobj::{Error, Printable, Result, notes_in};
use gfxasm_container::expand_section;
use gfxasm_demangle::KernelPattern;
use gfxasm_flow::Function;
use gfxasm_isa::Isa;
use gfxasm_syntax::Text;

use crate::Summary;
use crate::code::{NamedCode, Referent, print};

/// The listing that the file holds, or else one made from its code. With `kernels` it is always made.
pub fn listing<'a>(summary: &Summary<'a>, kernels: Option<&KernelPattern>) -> Result<Cow<'a, [u8]>> {
    if let Some(section) =
        summary.elf.section_named(LISTING_SECTION).filter(|it| kernels.is_none() && !it.data.is_empty())
    {
        if section.flags & SHF_COMPRESSED != 0 {
            return expand_section(section.data).map(Cow::Owned);
        }
        // Older compilers gave the section the type of a note, mostly without a note's header.
        let framed = notes_in(section.data).next().filter(|note| note.record.len() == section.data.len());
        return Ok(Cow::Borrowed(framed.map_or(section.data, |note| note.data)));
    }
    if summary.identity.target.is_none() {
        return Err(Error::new("the processor is not known; --mcpu reads the file as another processor's"));
    }
    let isa = Isa::new(summary.processor()).with_halves(true);
    let mut writer =
        ListingWriter { code: &NamedCode::of(summary, isa)?, text: Text::new(), lines: Vec::new(), label_count: 0 };
    for function in
        writer.code.program.functions.iter().filter(|it| kernels.is_none_or(|pattern| pattern.matches(it.name)))
    {
        writer.function(function);
    }
    Ok(Cow::Owned(write_listing(writer.text.as_bytes(), &writer.lines)))
}

struct ListingWriter<'c, 'a> {
    code: &'c NamedCode<'c, 'a>,
    text: Text,
    lines: Vec<(Range<usize>, &'a [u8])>,
    label_count: usize,
}

impl<'a> ListingWriter<'_, 'a> {
    fn label(&mut self, name: &str) {
        let start = self.text.len();
        self.text.push(name);
        self.text.push(":");
        self.lines.push((start..self.text.len(), &[]));
    }

    /// The file's own symbols in a function, and a new label for each other place that it branches to.
    fn labels(&mut self, function: &Function<'_>, targets: impl Iterator<Item = u64>) -> BTreeMap<u64, Vec<String>> {
        let mut labels: BTreeMap<u64, Vec<String>> = targets.map(|target| (target, Vec::new())).collect();
        let position = |address| {
            self.code
                .symbols
                .partition_point(|&(section, symbol)| (section, symbol.value) < (function.section, address))
        };
        for (_, symbol) in &self.code.symbols
            [position(function.address)..position(function.address.saturating_add(function.code.len() as u64))]
        {
            labels.entry(symbol.value).or_default().push(Printable(symbol.name).to_string());
        }
        let name = Printable(function.name).to_string();
        if !name.is_empty() && !labels.entry(function.address).or_default().contains(&name) {
            labels.entry(function.address).or_default().push(name);
        }
        for names in labels.values_mut().filter(|names| names.is_empty()) {
            names.push(format!(".L{}", self.label_count));
            self.label_count += 1;
        }
        labels
    }

    fn function(&mut self, function: &Function<'a>) {
        let (code, branches) = (self.code, self.code.branches(function));
        let labels = self.labels(
            function,
            branches.values().filter_map(|to| if let Referent::Inside(to) = to { Some(*to) } else { None }),
        );
        code.walk(function, |printer, address, bytes, instruction| {
            labels.get(&address).into_iter().flatten().for_each(|name| self.label(name));
            let symbol =
                code.relocated(function.section, address, bytes.len()).or(branches.get(&address).map(|target| {
                    match target {
                        Referent::Inside(to) => labels[to][0].as_str(),
                        Referent::Named(name) => name,
                    }
                }));
            let start = self.text.len();
            print(printer, instruction, bytes, symbol, &mut self.text);
            self.lines.push((start..self.text.len(), bytes));
        });
        labels
            .get(&function.address.wrapping_add(function.code.len() as u64))
            .into_iter()
            .flatten()
            .for_each(|name| self.label(name));
    }
}
