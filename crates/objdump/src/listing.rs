//! The disassembly: sections, divided at their symbols into regions that threads can list apart.

use std::ops::Range;
use std::sync::Mutex;

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{ElfSection, Printable};
use gfxasm_container::parallel;
use gfxasm_isa::Isa;
use gfxasm_syntax::Text;
use gfxasm_target::{Header, Settings};

use crate::code::{Code, branch_targets};
use crate::labels::{Label, Labels};
use crate::relocations::Relocations;
use crate::source::Source;
use crate::stream::Stream;
use crate::{Error, File, Remarks, Result, contents, descriptor};

/// The code that one thread lists at a time, and the most that it may: its text waits in memory.
const BATCH: Range<usize> = 16 << 10..256 << 10;
/// Less code than this is not worth starting threads for.
const SHARED_WORK: usize = 128 << 10;

/// From the symbols at one address to the next.
struct Region<'l, 'a> {
    labels: &'l [Label<'a>],
    /// Offsets in the section.
    range: Range<usize>,
}

pub fn write(file: File, out: &mut Stream, remarks: &mut Remarks) -> Result {
    let options = file.options;
    let settings = settings(file, remarks)?;
    let isa = Isa::new(settings.processor()).with_wave(settings.wave()).with_halves(settings.real_true16());
    let mut labels = Labels::of(file)?;
    let relocations = options.relocations.then(|| Relocations::of(file)).transpose()?;
    let mut source = (options.line_numbers || options.source).then(|| Source::of(file)).transpose()?;
    let is_asked_descriptor = |label: &Label| {
        label.name.ends_with(b".kd") && options.symbols.iter().any(|name| *label.shown == *name.as_bytes())
    };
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
        let code = Code { options, isa, section, labels: &labels, relocations };
        let lister = Lister { code, settings: &settings };
        // Source lines are printed where they change, which takes the lines before.
        if source.is_some() || regions.iter().map(|region| region.range.len()).sum::<usize>() < SHARED_WORK {
            regions.iter().try_for_each(|region| lister.region(region, source.as_mut(), out))?;
        } else {
            lister.share(&regions, out)?;
        }
    }
    remarks.warnings.extend(source.into_iter().flat_map(|source| source.warnings));
    Ok(())
}

fn settings(file: File, remarks: &mut Remarks) -> Result<Settings> {
    let header = &file.elf.header;
    let header = Header { os_abi: header.os_abi, abi_version: header.abi_version, flags: header.flags };
    let mut settings = Settings::from_header(header, file.options.processor).map_err(Error::input)?;
    remarks.warnings.extend(settings.apply_attributes(&file.options.attributes).iter().map(ToString::to_string));
    Ok(settings)
}

fn regions<'l, 'a>(
    file: File,
    section: &ElfSection,
    labels: &'l [Label<'a>],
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
    code: Code<'l, 'a>,
    settings: &'l Settings,
}

impl Lister<'_, '_> {
    fn share(&self, regions: &[Region], out: &mut Stream) -> Result {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = self.code.options.threads.unwrap_or_else(cores);
        let is_large = |region: &Region| region.range.len() > BATCH.end;
        let spare_texts = Mutex::new(Vec::new());
        let list = |batch: &[Region]| -> Result<Text> {
            let spare = spare_texts.lock().ok().and_then(|mut texts| texts.pop());
            let mut kept = Stream::kept_in(spare.unwrap_or_default());
            batch.iter().try_for_each(|region| self.region(region, None, &mut kept)).map(|()| kept.text)
        };
        for mut run in regions.chunk_by(|one, next| is_large(one) == is_large(next)) {
            if threads == 1 || is_large(&run[0]) {
                run.iter().try_for_each(|region| self.region(region, None, out))?;
                continue;
            }
            let batches = std::iter::from_fn(|| {
                let start = run.first()?.range.start;
                run.split_off(..run.partition_point(|region| region.range.start - start < BATCH.start))
            });
            parallel::in_order(batches, threads, list, |text| -> Result {
                let mut text = text?;
                out.append(&text)?;
                text.clear();
                if let Ok(mut texts) = spare_texts.lock() {
                    texts.push(text);
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn region(&self, region: &Region, source: Option<&mut Source>, out: &mut Stream) -> Result {
        let Code { options, section, .. } = self.code;
        let holds_data = |label: &Label| matches!(label.kind, STT_OBJECT | STT_COMMON);
        let code_label = match section.flags & SHF_EXECINSTR != 0 && !options.all_sections {
            true => region.labels.iter().rposition(|label| !holds_data(label)),
            false => Some(region.labels.len() - 1),
        };
        self.heading(region.labels, code_label.unwrap_or(region.labels.len() - 1), out)?;
        if section.kind == SHT_NOBITS {
            return Ok(out.end_with(b"...")?);
        }
        let Range { start, end } = region.range;
        let start = start + descriptor::write(region.labels, &section.data[start..end], self.settings, out)?;
        let start = start.max(options.start().saturating_sub(section.address) as usize).min(end);
        match code_label {
            Some(_) => self.code.write(start..end, source, out),
            None => contents::data(section.address + start as u64, &section.data[start..end], out),
        }
    }

    fn heading(&self, labels: &[Label], usual: usize, out: &mut Stream) -> Result {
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
