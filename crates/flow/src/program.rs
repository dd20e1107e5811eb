//! Cuts code into functions.

use std::convert::Infallible;

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Elf, ElfSymbol, Place};
use gfxasm_isa::{Instruction, Isa};
use gfxasm_metadata::{Entry, Header};
use gfxasm_parallel as parallel;
use gfxasm_target::Wave;

use crate::{Facts, waves};

/// About this many bytes of code go to a thread at a time.
const BATCH_SIZE: usize = 1 << 17;

/// A section of code.
#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    /// Its number in the file.
    pub section: u32,
    /// Counted as symbols are: 0 in a relocatable file.
    pub address: u64,
    pub bytes: &'a [u8],
}

/// A function, or code that no symbol covers. One without a size runs to the next, less its padding.
#[derive(Clone, Debug)]
pub struct Function<'a> {
    /// Empty if no symbol starts it.
    pub name: &'a [u8],
    pub section: u32,
    pub address: u64,
    pub code: &'a [u8],
    /// Its index among the file's kernels and shaders, if it is one.
    pub entry: Option<usize>,
    /// That of its descriptor or metadata, or else that of its callers.
    pub wave: Wave,
    pub facts: Facts,
}

#[derive(Clone, Debug)]
pub struct Program<'a> {
    /// By section and address.
    pub functions: Vec<Function<'a>>,
    /// The kernels and shaders.
    pub entries: Vec<Entry<'a>>,
}

/// A place where code or data starts.
#[derive(Clone, Copy)]
struct Start<'a> {
    offset: usize,
    /// 0 if it is not known.
    size: u64,
    name: &'a [u8],
    entry: Option<usize>,
    is_data: bool,
}

impl<'a> Code<'a> {
    /// The code sections of a file.
    pub fn all(elf: &Elf<'a>) -> Vec<Code<'a>> {
        let address = |address| if elf.is_relocatable() { 0 } else { address };
        let sections = elf.sections.iter().filter(|section| section.is_code());
        sections
            .map(|section| Code { section: section.index, address: address(section.address), bytes: section.data })
            .collect()
    }

    fn offset_of(&self, address: u64) -> Option<usize> {
        usize::try_from(address.wrapping_sub(self.address)).ok().filter(|&offset| offset < self.bytes.len())
    }
}

/// The starts in each of `sections`, which are in the order of their numbers.
fn starts<'a>(sections: &[Code<'a>], symbols: &[ElfSymbol<'a>], entries: &[Entry<'a>]) -> Vec<Vec<Start<'a>>> {
    let mut starts = vec![Vec::new(); sections.len()];
    let mut add = |section: u32, address: u64, start: Start<'a>| {
        if let Ok(index) = sections.binary_search_by_key(&section, |code| code.section)
            && let Some(offset) = sections[index].offset_of(address)
        {
            starts[index].push(Start { offset, ..start });
        }
    };
    for (index, entry) in entries.iter().enumerate() {
        let size = if matches!(entry.header, Header::KernelCode(_)) { entry.code.len() as u64 } else { 0 };
        let start = Start { offset: 0, size, name: entry.name, entry: Some(index), is_data: false };
        entry.section.inspect(|&section| add(section, entry.address, start));
    }
    for symbol in symbols {
        let is_data = match symbol.kind {
            STT_FUNC => false,
            STT_NOTYPE if symbol.binding != STB_LOCAL => false,
            // In code object v2 a kernel starts with its header.
            STT_AMDGPU_HSA_KERNEL => true,
            STT_OBJECT if symbol.size != 0 => true,
            _ => continue,
        };
        if let Place::Section(section) = symbol.place {
            add(section, symbol.value, Start { offset: 0, size: symbol.size, name: symbol.name, entry: None, is_data });
        }
    }
    for list in &mut starts {
        list.sort_by_key(|start| (start.offset, start.is_data, start.entry.is_none()));
        list.dedup_by(|later, first| {
            let is_same = later.offset == first.offset;
            if is_same && later.is_data == first.is_data {
                first.size = first.size.max(later.size);
            }
            is_same
        });
    }
    starts
}

impl<'a> Program<'a> {
    /// The functions of a file. `isa` gives the wave size where the file does not.
    pub fn of(elf: &Elf<'a>, symbols: &[ElfSymbol<'a>], isa: Isa, threads: usize) -> Program<'a> {
        let entries = gfxasm_metadata::entries(elf, symbols, isa.processor());
        let mut program = Program::surveyed(&Code::all(elf), symbols, entries, isa, threads, |(), _| {}).0;
        program.pass_waves_on(elf, symbols);
        program
    }

    /// The functions in `sections`, which are in the order of their numbers. Every instruction is shown to `survey`,
    /// with one tally for each batch of functions. Each function has its own wave size or else the most common one.
    pub fn surveyed<T: Default + Send>(
        sections: &[Code<'a>],
        symbols: &[ElfSymbol<'a>],
        entries: Vec<Entry<'a>>,
        isa: Isa,
        threads: usize,
        survey: impl Fn(&mut T, &Instruction) + Sync,
    ) -> (Program<'a>, Vec<T>) {
        // A descriptor may state a size that the processor does not have.
        let possible = |wave: Option<Wave>| wave.filter(|&wave| isa.processor().has_wave(wave));
        let usual_wave = possible(waves::most_common(&entries)).unwrap_or(isa.wave());
        let mut batches: Vec<Vec<(Function, bool)>> = Vec::new();
        let mut room = 0usize;
        for (code, starts) in sections.iter().zip(starts(sections, symbols, &entries)) {
            let mut add = |range: std::ops::Range<usize>, name, entry: Option<usize>, may_be_padded| {
                if range.is_empty() {
                    return;
                }
                if room == 0 {
                    batches.push(Vec::new());
                    room = BATCH_SIZE;
                }
                room = room.saturating_sub(range.len());
                let (address, wave) = (
                    code.address.wrapping_add(range.start as u64),
                    possible(entry.map(|entry| entries[entry].wave)).unwrap_or(usual_wave),
                );
                let function = Function {
                    name,
                    section: code.section,
                    address,
                    code: &code.bytes[range],
                    entry,
                    wave,
                    facts: Facts::default(),
                };
                batches.last_mut().expect("a batch is open").push((function, may_be_padded));
            };
            add(0..starts.first().map_or(code.bytes.len(), |start| start.offset), &[], None, true);
            let limits = starts.iter().skip(1).map(|start| start.offset).chain([code.bytes.len()]);
            for (start, limit) in starts.iter().zip(limits) {
                let end =
                    if start.size == 0 { limit } else { limit.min(start.offset.saturating_add(start.size as usize)) };
                if !start.is_data {
                    add(start.offset..end, start.name, start.entry, start.size == 0);
                }
                add(end.next_multiple_of(4)..limit, &[], None, true);
            }
        }

        let read = |mut batch: Vec<(Function<'a>, bool)>| {
            let mut tally = T::default();
            for (function, may_be_padded) in &mut batch {
                let (isa, visit) =
                    (isa.with_wave(function.wave), |instruction: &Instruction| survey(&mut tally, instruction));
                function.facts = Facts::of(&isa, function.address, function.code, *may_be_padded, visit);
                function.code = &function.code[..function.facts.size];
            }
            (batch, tally)
        };
        let (mut functions, mut tallies) = (Vec::new(), Vec::new());
        let threads = threads.min(batches.len());
        let Ok(()) = parallel::in_order(batches, threads, read, |(batch, tally)| {
            functions
                .extend(batch.into_iter().map(|(function, _)| function).filter(|function| !function.code.is_empty()));
            tallies.push(tally);
            Ok::<(), Infallible>(())
        });
        (Program { functions, entries }, tallies)
    }

    /// The index of the function that holds an address of a section.
    pub fn function_at(&self, section: u32, address: u64) -> Option<usize> {
        let after =
            self.functions.partition_point(|function| (function.section, function.address) <= (section, address));
        let function = &self.functions[after.checked_sub(1)?];
        (function.section == section && address - function.address < function.code.len() as u64).then_some(after - 1)
    }
}
