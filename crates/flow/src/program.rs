//! Cuts a file's code into functions, by its symbols and its kernels' descriptors.

use std::convert::Infallible;
use std::ops::Range;

use foldhash::HashSet;
use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Elf, ElfSection, ElfSymbol, Place, RelocationKind};
use gfxasm_descriptor::Field;
use gfxasm_isa::{Instruction, Isa};
use gfxasm_metadata::{KernelEntry, KernelHeader};
use gfxasm_parallel as parallel;
use gfxasm_target::{Processor, Wave};

use crate::function::QuietKinds;
use crate::{Function, calls};

/// Firmware that preloads a kernel's arguments skips this many bytes, which hold the code that loads them otherwise.
const PRELOAD_PROLOGUE: u64 = 256;

/// About this many bytes of code go to a thread at a time.
const BATCH_SIZE: usize = 1 << 18;

/// A section of code.
#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    /// Its number in the file.
    pub section: u32,
    /// Counted as symbols are: 0 in a relocatable file.
    pub address: u64,
    pub bytes: &'a [u8],
}

/// A place in the code of a relocatable file that linking will fill in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unlinked {
    pub address: u64,
    /// The section and the address that it stands for, if that is in the file. None for the high half of an address.
    pub symbol: Option<(u32, u64)>,
}

#[derive(Clone, Debug)]
pub struct Program<'a> {
    /// By section and address.
    pub functions: Vec<Function<'a>>,
}

/// A place where code or data starts.
#[derive(Clone, Copy)]
struct Boundary<'a> {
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
fn starts<'a>(sections: &[Code<'a>], symbols: &[ElfSymbol<'a>], entries: &[KernelEntry<'a>]) -> Vec<Vec<Boundary<'a>>> {
    let mut starts = vec![Vec::new(); sections.len()];
    let mut add = |section: u32, address: u64, start: Boundary<'a>| {
        if let Ok(index) = sections.binary_search_by_key(&section, |code| code.section)
            && let Some(offset) = sections[index].offset_of(address)
        {
            starts[index].push(Boundary { offset, ..start });
        }
    };
    for (index, entry) in entries.iter().enumerate() {
        let size = if matches!(entry.header, KernelHeader::KernelCode(_)) { entry.code.len() as u64 } else { 0 };
        let start = Boundary { offset: 0, size, name: entry.name, entry: Some(index), is_data: false };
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
            add(
                section,
                symbol.value,
                Boundary { offset: 0, size: symbol.size, name: symbol.name, entry: None, is_data },
            );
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

/// By section and address. A linked file has none.
fn unlinked_places(elf: &Elf, symbols: &[ElfSymbol]) -> Vec<(u32, Unlinked)> {
    let is_for_code =
        |table: &&ElfSection| elf.is_relocatable() && elf.section(table.info).is_some_and(|it| it.is_code());
    let mut places = Vec::new();
    for table in elf.sections.iter().filter(is_for_code) {
        places.extend(table.relocations().map(|relocation| {
            let symbol = symbols.get(relocation.symbol as usize).and_then(|symbol| match symbol.place {
                Place::Section(section) if symbol.kind == STT_SECTION => Some((section, relocation.addend as u64)),
                Place::Section(section) => Some((section, symbol.value)),
                _ => None,
            });
            // The addends of a high half count from further on, so they may lead into the next function.
            let symbol = symbol.filter(|_| relocation.kind != RelocationKind::REL32_HI);
            (table.info, Unlinked { address: relocation.offset, symbol })
        }));
    }
    places.sort_unstable();
    places
}

/// How many bytes of a kernel the firmware skips, if it has preloaded its arguments. From gfx1250 on it always preloads,
/// and skips nothing.
pub fn preload_prologue(descriptor: &gfxasm_descriptor::Descriptor, processor: Processor) -> Option<u64> {
    let applies = Field::PreloadLength.is_on(processor) && !processor.is_at_least(12, 5);
    (applies && descriptor.get(Field::PreloadLength) != 0).then_some(PRELOAD_PROLOGUE)
}

fn has_preload_prologue(entry: &KernelEntry, processor: Processor) -> bool {
    matches!(&entry.header, KernelHeader::Descriptor(descriptor) if preload_prologue(descriptor, processor).is_some())
}

/// The functions of `sections`, unread. Each comes with whether its end is a guess, so that it may hold padding.
fn cut<'a>(sections: &[Code<'a>], file: Option<(&Elf<'a>, &[ElfSymbol<'a>])>, isa: Isa) -> Vec<(Function<'a>, bool)> {
    let entries =
        file.map(|(elf, symbols)| gfxasm_metadata::entries(elf, symbols, isa.processor())).unwrap_or_default();
    let unlinked = file.map(|(elf, symbols)| unlinked_places(elf, symbols)).unwrap_or_default();
    // A descriptor may state a size that the processor does not have.
    let in_wave = |wave: Wave| isa.processor().has_wave(wave).then(|| isa.with_wave(wave).with_halves(true));
    let usual = calls::most_common_wave(&entries).and_then(in_wave).unwrap_or(isa.with_halves(true));
    let mut functions = Vec::new();
    for (code, starts) in sections.iter().zip(starts(sections, file.map_or(&[], |file| file.1), &entries)) {
        let mut add = |range: Range<usize>, name, entry: Option<usize>, may_be_padded| {
            let Some(bytes) = code.bytes.get(range.clone()).filter(|bytes| !bytes.is_empty()) else { return };
            let (address, kernel) = (code.address.wrapping_add(range.start as u64), entry.map(|it| &entries[it]));
            let own = kernel.filter(|kernel| kernel.wave != usual.wave()).and_then(|kernel| in_wave(kernel.wave));
            let function = Function::unread(own.unwrap_or(usual), address, bytes);
            let before = |address| unlinked.partition_point(|(home, it)| (*home, it.address) < (code.section, address));
            let unlinked = unlinked[before(address)..before(function.addresses().end)].iter().map(|it| it.1).collect();
            let has_prologue = kernel.is_some_and(|kernel| has_preload_prologue(kernel, isa.processor()));
            let preload_entry = address.checked_add(PRELOAD_PROLOGUE).filter(|_| has_prologue);
            let section_addresses = code.address..code.address.saturating_add(code.bytes.len() as u64);
            functions.push((
                Function { name, section: code.section, section_addresses, entry, preload_entry, unlinked, ..function },
                may_be_padded,
            ));
        };
        add(0..starts.first().map_or(code.bytes.len(), |start| start.offset), &[], None, true);
        let limits = starts.iter().skip(1).map(|start| start.offset).chain([code.bytes.len()]);
        for (start, limit) in starts.iter().zip(limits) {
            let end = if start.size == 0 { limit } else { limit.min(start.offset.saturating_add(start.size as usize)) };
            if !start.is_data {
                add(start.offset..end, start.name, start.entry, start.size == 0);
            }
            add(end.next_multiple_of(4)..limit, &[], None, true);
        }
    }
    functions
}

impl<'a> Program<'a> {
    /// The functions of a file. `isa` gives the wave size where the file does not.
    pub fn of(elf: &Elf<'a>, symbols: &[ElfSymbol<'a>], isa: Isa, threads: usize) -> Program<'a> {
        // Only reading tells where a function with padding ends.
        Program::read(&Code::all(elf), Some((elf, symbols)), isa, threads, false, |(), _, _| {}).0
    }

    /// The functions in `sections`, which are in the order of their numbers, and belong to `file` unless they are bare
    /// code. Every instruction is shown to `survey`, with one tally for each batch of functions. Those that differ only
    /// in their operands may be shown as one, with their count.
    pub fn surveyed<T: Default + Send>(
        sections: &[Code<'a>],
        file: Option<(&Elf<'a>, &[ElfSymbol<'a>])>,
        isa: Isa,
        threads: usize,
        survey: impl Fn(&mut T, &Instruction, u64) + Sync,
    ) -> (Program<'a>, Vec<T>) {
        Program::read(sections, file, isa, threads, true, survey)
    }

    fn read<T: Default + Send>(
        sections: &[Code<'a>],
        file: Option<(&Elf<'a>, &[ElfSymbol<'a>])>,
        isa: Isa,
        threads: usize,
        reads_all: bool,
        survey: impl Fn(&mut T, &Instruction, u64) + Sync,
    ) -> (Program<'a>, Vec<T>) {
        // Each batch has to learn the kinds of instruction anew.
        let batch_size = if threads > 1 { BATCH_SIZE } else { usize::MAX };
        let (mut unread, mut room) = (cut(sections, file, isa), batch_size);
        let ends_batch = |(function, may_be_padded): &(Function, bool)| {
            (reads_all || *may_be_padded) && {
                room = room.checked_sub(function.code.len()).unwrap_or(batch_size);
                room == batch_size
            }
        };
        let batches: Vec<_> = unread.split_inclusive_mut(ends_batch).collect();
        let read = |batch: &mut [(Function<'a>, bool)]| {
            let (mut tally, mut quiet) = (T::default(), QuietKinds::default());
            for (function, may_be_padded) in batch.iter_mut().filter(|it| reads_all || it.1) {
                function.read(*may_be_padded, &mut quiet, |instruction| survey(&mut tally, instruction, 1));
            }
            quiet.all().for_each(|kind| survey(&mut tally, &kind.first, kind.count));
            tally
        };
        let (mut tallies, threads) = (Vec::new(), threads.min(batches.len()));
        let Ok(()) = parallel::in_order(batches, threads, read, |tally| {
            tallies.push(tally);
            Ok::<(), Infallible>(())
        });
        let functions = unread.into_iter().map(|(function, _)| function).filter(|function| !function.code.is_empty());
        let mut program = Program { functions: functions.collect() };
        file.inspect(|(elf, symbols)| program.pass_waves_on(elf, symbols));
        (program, tallies)
    }

    /// Joins to a function the pieces that only a global label parts from it, where it runs or branches into them.
    pub fn join_labelled(&mut self, elf: &Elf<'a>, symbols: &[ElfSymbol<'a>]) {
        let typed: HashSet<&[u8]> = symbols.iter().filter(|it| it.kind == STT_FUNC).map(|symbol| symbol.name).collect();
        let is_label =
            |piece: &Function| piece.entry.is_none() && !piece.name.is_empty() && !typed.contains(piece.name);
        let furthest_of = |piece: &Function| piece.facts().branches.iter().map(|branch| branch.1).max();
        let mut pieces = std::mem::take(&mut self.functions).into_iter().peekable();
        while let Some(mut function) = pieces.next() {
            if !pieces.peek().is_some_and(is_label) {
                self.functions.push(function);
                continue;
            }
            let (mut furthest, mut runs_on) = (furthest_of(&function), function.facts().falls_through);
            let mut end = function.addresses().end;
            while let Some(piece) = pieces.next_if(|piece| {
                piece.section == function.section && is_label(piece) && (runs_on || furthest >= Some(piece.address))
            }) {
                (furthest, runs_on) = (furthest.max(furthest_of(&piece)), piece.facts().falls_through);
                end = piece.addresses().end;
                function.unlinked.extend(piece.unlinked);
            }
            if let Some(section) = elf.section(function.section).filter(|_| end > function.addresses().end) {
                let base = if elf.is_relocatable() { 0 } else { section.address };
                let range = function.address.wrapping_sub(base) as usize..end.wrapping_sub(base) as usize;
                function.code = section.data.get(range).unwrap_or(function.code);
                function.known_facts.take();
            }
            self.functions.push(function);
        }
    }

    /// The index of the function that holds an address of a section.
    pub fn function_at(&self, section: u32, address: u64) -> Option<usize> {
        let after =
            self.functions.partition_point(|function| (function.section, function.address) <= (section, address));
        let function = &self.functions[after.checked_sub(1)?];
        (function.section == section && function.addresses().contains(&address)).then_some(after - 1)
    }
}
