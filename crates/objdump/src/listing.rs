//! The disassembly: sections, divided at their symbols into regions that threads can list apart.

use std::ops::Range;

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{ElfSection, Printable};
use gfxasm_disasm::stream::Stream;
use gfxasm_flow::Banks;
use gfxasm_isa::Isa;
use gfxasm_parallel::{self as parallel, Spares};
use gfxasm_syntax::{LineCache, Text};
use gfxasm_target::{Header, Settings};

use crate::code::{SectionPrinter, branch_targets};
use crate::labels::{ListedSymbol, PlainLabels, SymbolsByAddress};
use crate::relocations::RelocationTables;
use crate::source::Source;
use crate::{Error, ListedFile, Remarks, Result, contents, descriptor};

/// About the code that one thread lists at a time. Its text waits in memory.
const BATCH: usize = 32 << 10;
/// Room for the text of a usual batch. Growing would leave copies behind, whose pages all have to be cleared.
const TEXT_PER_BYTE: usize = 18;
/// A region of more code than this is listed by the thread that writes, so that its text is never held.
const STREAMED: usize = 1 << 20;
/// Less code than this is not worth starting threads for.
const SHARED_WORK: usize = 128 << 10;

/// From the symbols at one address to the next.
struct Region<'l, 'a> {
    labels: &'l [ListedSymbol<'a>],
    /// Offsets in the section.
    range: Range<usize>,
}

pub fn write(file: ListedFile, out: &mut Stream, remarks: &mut Remarks) -> Result {
    let options = file.options;
    let settings = settings(file, remarks)?;
    let isa = Isa::new(settings.processor()).with_wave(settings.wave()).with_halves(settings.real_true16());
    let mut labels = SymbolsByAddress::of(file)?;
    let relocations = options.relocations.then(|| RelocationTables::of(file)).transpose()?;
    let mut source = (options.line_numbers || options.source).then(|| Source::of(file)).transpose()?;
    let is_asked_descriptor = |label: &ListedSymbol| {
        label.name.ends_with(b".kd") && options.symbols.iter().any(|name| *label.shown == *name.as_bytes())
    };
    let mut banks = Banks::of_sections(file.elf, isa);
    for section in file.sections().filter(|section| section.size != 0) {
        let takes_data = options.all_sections || !options.sections.is_empty();
        if !(section.is_code() || takes_data || labels.in_section(section).iter().any(is_asked_descriptor)) {
            continue;
        }
        if options.symbolize {
            labels.name_targets(section, branch_targets(isa, section));
        }
        labels.name_start(section);
        let regions = regions(file, section, labels.in_section(section), remarks);
        if regions.is_empty() {
            continue;
        }
        writeln!(out, "\nDisassembly of section {}:", Printable(section.name))?;
        let relocations = relocations.as_ref().map(|all| (all, all.within(section)));
        let plain_labels = PlainLabels::among(labels.in_section(section));
        let banks = banks.remove(&section.index).unwrap_or_default();
        let code = SectionPrinter { options, isa, section, labels: &labels, plain_labels, relocations, banks };
        let lister = Lister { code, settings: &settings, caches: Spares::default() };
        let is_large = regions.iter().map(|region| region.range.len()).sum::<usize>() >= SHARED_WORK;
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        // Source lines are printed where they change, which takes the lines before.
        match if is_large && source.is_none() { options.threads.unwrap_or_else(cores) } else { 1 } {
            1 => lister.list(&regions, source.as_mut(), out)?,
            threads => lister.share(&regions, threads, out)?,
        }
    }
    remarks.warnings.extend(source.into_iter().flat_map(|source| source.warnings));
    Ok(())
}

fn settings(file: ListedFile, remarks: &mut Remarks) -> Result<Settings> {
    let header = &file.elf.header;
    let header = Header { os_abi: header.os_abi, abi_version: header.abi_version, flags: header.flags };
    let mut settings = gfxasm_metadata::target_of(file.elf, file.options.processor)
        .and_then(|target| Settings::from_header(header, Some(target.processor)))
        .map_err(|why| Error::Input(why.to_string()))?;
    remarks.warnings.extend(settings.apply_attributes(&file.options.attributes).iter().map(ToString::to_string));
    Ok(settings)
}

fn regions<'l, 'a>(
    file: ListedFile,
    section: &ElfSection,
    labels: &'l [ListedSymbol<'a>],
    found: &mut Remarks,
) -> Vec<Region<'l, 'a>> {
    let options = file.options;
    // What `size` says of a section without contents is shown too.
    let size = if section.kind == SHT_NOBITS { section.size } else { section.data.len() as u64 };
    let section_end = section.address.saturating_add(size).min(options.stop());
    let mut groups = labels.chunk_by(|one, next| one.address == next.address).peekable();
    let mut regions = Vec::new();
    while let Some(labels) = groups.next() {
        let start = labels[0].address;
        let end = groups.peek().map_or(section_end, |next| next[0].address.min(section_end));
        let asked = options.symbols.iter().filter(|name| labels.iter().any(|label| *label.shown == *name.as_bytes()));
        let asked: Vec<_> = asked.cloned().collect();
        if asked.is_empty() != options.symbols.is_empty() || start < section.address || start >= options.stop() {
            continue;
        }
        found.found_symbols.extend(asked);
        if start < end && end > options.start() {
            regions
                .push(Region { labels, range: (start - section.address) as usize..(end - section.address) as usize });
        }
    }
    regions
}

struct Lister<'l, 'a> {
    code: SectionPrinter<'l, 'a>,
    settings: &'l Settings,
    /// Those that no thread is using.
    caches: Spares<LineCache>,
}

impl Lister<'_, '_> {
    fn share(&self, regions: &[Region], threads: usize, out: &mut Stream) -> Result {
        let batches = regions.chunk_by(|one, next| one.range.start / BATCH == next.range.start / BATCH);
        let spare_texts = Spares::default();
        let gather = |batch| {
            let is_small = <[Region]>::iter(batch).all(|region| region.range.len() <= STREAMED);
            let gather_text = || {
                let mut text = spare_texts.take(|| Text::with_capacity(BATCH * TEXT_PER_BYTE));
                let mut kept = Stream::new(std::mem::take(&mut text.value), None);
                self.list(batch, None, &mut kept)?;
                text.value = kept.text;
                Ok::<_, Error>(text)
            };
            (batch, is_small.then(gather_text))
        };
        parallel::in_order(batches, threads, gather, |(batch, gathered)| {
            let Some(mut text) = gathered.transpose()? else { return self.list(batch, None, out) };
            out.append(text.value.as_bytes());
            text.value.clear();
            spare_texts.give_back(text);
            Ok(out.status()?)
        })
    }

    fn list(&self, regions: &[Region], mut source: Option<&mut Source>, out: &mut Stream) -> Result {
        let mut cache = self.caches.take(|| self.code.new_cache());
        regions.iter().try_for_each(|region| self.region(region, source.as_deref_mut(), &mut cache.value, out))?;
        self.caches.give_back(cache);
        Ok(())
    }

    fn region(&self, region: &Region, source: Option<&mut Source>, cache: &mut LineCache, out: &mut Stream) -> Result {
        let (section, code_label) = (self.code.section, self.code_label(region));
        let Range { start, end } = region.range;
        self.heading(region.labels, code_label.unwrap_or(region.labels.len() - 1), out)?;
        if section.kind == SHT_NOBITS {
            return Ok(out.end_with(b"...")?);
        }
        let start = start + descriptor::write(region.labels, &section.data[start..end], self.settings, out)?;
        let start = start.max(self.code.options.start().saturating_sub(section.address) as usize).min(end);
        match code_label {
            Some(_) => self.code.write(start..end, source, cache, out),
            None => contents::data(section.address + start as u64, &section.data[start..end], out),
        }
    }

    /// The label that a region is listed under as code. None if it is data.
    fn code_label(&self, region: &Region) -> Option<usize> {
        let holds_data = |label: &ListedSymbol| matches!(label.kind, STT_OBJECT | STT_COMMON);
        match self.code.section.flags & SHF_EXECINSTR != 0 && !self.code.options.all_sections {
            true => region.labels.iter().rposition(|label| !holds_data(label)),
            false => Some(region.labels.len() - 1),
        }
    }

    fn heading(&self, labels: &[ListedSymbol], usual: usize, out: &mut Stream) -> Result {
        let options = self.code.options;
        out.text.push("\n");
        for (index, label) in labels.iter().enumerate() {
            let is_asked = options.symbols.iter().any(|name| *label.shown == *name.as_bytes());
            if options.all_symbols || is_asked || options.symbols.is_empty() && index == usual {
                out.text.line(|line| {
                    if !options.hide_addresses {
                        line.lower_word((label.address >> 32) as u32);
                        line.lower_word(label.address as u32);
                        line.byte(b' ');
                    }
                    line.byte(b'<');
                });
                out.text.push(&label.shown);
                out.end_with(b">:")?;
            }
        }
        Ok(())
    }
}
