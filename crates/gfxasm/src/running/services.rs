//! What ROCm's runtime does for a running kernel: `printf` in both of its forms, and memory for `malloc`.
//!
//! A wave that calls the host takes a packet from one stack in the hostcall buffer, fills a slot for each lane, pushes it
//! on another stack and sleeps until its flag is cleared. The emulator has that stack served whenever a wave waits.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use gfxasm_emulator::limits::RESIDENT_WAVES;
use gfxasm_emulator::{Kernel as LoadedKernel, Memory, RUNTIME_BASE};

use super::printf::{self, take_string, take_word};
use super::program::refusal;
use crate::{Error, Result, limits};

const HOSTCALLS: u64 = RUNTIME_BASE;
const BUFFERED: u64 = RUNTIME_BASE + (1 << 34);
/// The allocator's own records, which start as zeros, and the memory that it asks for.
const HEAP: u64 = RUNTIME_BASE + (2 << 34);
const HEAP_BYTES: u64 = 128 << 10;
const ARENA: u64 = RUNTIME_BASE + (3 << 34);
/// The allocator finds a slab from a pointer into it, and knows a larger block by its starting a page.
const SLAB: u64 = 2 << 20;
const PAGE: u64 = 4096;

/// A wave does not expect to find no packet, and those that run are not counted among the resident.
const PACKETS: u64 = (2 * RESIDENT_WAVES).next_power_of_two() as u64;
const READY: u64 = HOSTCALLS + 32;
/// A signal without a mailbox, so that ringing it is only an addition.
const DOORBELL: u64 = HOSTCALLS + 64;
/// A header is the next packet, the lanes, and the service with the flag.
const HEADERS: u64 = HOSTCALLS + 128;
const HEADER: u64 = 24;
const PAYLOADS: u64 = HEADERS + HEADER * PACKETS;
const SLOT: u64 = 64;
const PRINTF: u32 = 2;
const MALLOC: u32 = 3;

const HOSTCALL_ARGUMENT: &str = "hidden_hostcall_buffer";
const HEAP_ARGUMENT: &str = "hidden_heap_v1";
const PRINTF_ARGUMENT: &str = "hidden_printf_buffer";

/// Takes what a kernel prints, and whether it is meant for standard error.
pub(super) type Print<'a> = &'a (dyn Fn(&[u8], bool) + Sync);
/// The constant formats of buffered `printf`, by their hashes.
pub(super) type Formats = HashMap<u64, String>;

/// It has no memory until a kernel needs it. Programs that share one can pass each other what they allocate.
#[derive(Default)]
pub struct Services {
    memory: OnceLock<Memory<'static>>,
    state: Mutex<State>,
    /// Held by the one launch that may fill the buffer of `printf`.
    buffer: Mutex<()>,
}

#[derive(Default)]
struct State {
    /// Those that have begun and not ended, by number.
    messages: HashMap<u64, Vec<u8>>,
    begun: u64,
    /// The arena's blocks that are in use, with their sizes.
    blocks: BTreeMap<u64, u64>,
    unsupported: Option<u32>,
}

/// The services for one launch.
pub(super) struct Session<'a> {
    services: &'a Services,
    pub memory: &'a Memory<'static>,
    print: Print<'a>,
    buffered: Option<(MutexGuard<'a, ()>, &'a Formats)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn put(memory: &Memory<'_>, address: u64, words: &[u64]) {
    let fits = memory.write(address, &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())));
    debug_assert!(fits);
}

fn get<const COUNT: usize>(memory: &Memory<'_>, address: u64) -> [u64; COUNT] {
    let mut words = [[0; 8]; COUNT];
    let fits = memory.read(address, words.as_flattened_mut());
    debug_assert!(fits);
    words.map(u64::from_le_bytes)
}

fn new_memory() -> Result<Memory<'static>> {
    let mut memory = Memory::new();
    for (name, address, size) in [
        ("the hostcall buffer", HOSTCALLS, PAYLOADS + 64 * SLOT * PACKETS - HOSTCALLS),
        ("the buffer of `printf`", BUFFERED, limits::PRINTF_BYTES as u64),
        ("the records of `malloc`", HEAP, HEAP_BYTES),
        ("the memory of `malloc`", ARENA, limits::MALLOC_BYTES),
    ] {
        memory.allocate_at(name.into(), address, size).map_err(refusal)?;
    }
    // The bits above a packet's number are a tag, which keeps the first packet from looking like the end of a stack.
    put(&memory, HOSTCALLS, &[HEADERS, PAYLOADS, DOORBELL, PACKETS, 0, PACKETS - 1]);
    put(&memory, HEADERS, &Vec::from_iter((1..PACKETS).flat_map(|next| [next, 0, 0])));
    Ok(memory)
}

impl Services {
    /// None if no kernel has needed them yet.
    pub(super) fn session<'a>(
        &'a self,
        kernel: &LoadedKernel,
        formats: impl FnOnce() -> &'a Formats,
        print: Print<'a>,
    ) -> Result<Option<Session<'a>>> {
        let takes = |kind: &str| kernel.arguments.iter().flatten().any(|argument| argument.kind == kind);
        let formats = takes(PRINTF_ARGUMENT).then(formats).filter(|formats| !formats.is_empty());
        if self.memory.get().is_none() && (formats.is_some() || takes(HOSTCALL_ARGUMENT) || takes(HEAP_ARGUMENT)) {
            self.memory.set(new_memory()?).ok();
        }
        Ok(self.memory.get().map(|memory| {
            let buffered = formats.map(|formats| (lock(&self.buffer), formats));
            // It starts with how many bytes are used, and how many there are.
            buffered.iter().for_each(|_| put(memory, BUFFERED, &[(limits::PRINTF_BYTES as u64 - 8) << 32]));
            Session { services: self, memory, print, buffered }
        }))
    }
}

/// Reads an entry of the metadata's `amdhsa.printf`, unless it is in OpenCL's form.
pub(super) fn hashed_format(entry: &str) -> Option<(u64, String)> {
    let (hash, format) = entry.strip_prefix("0:0:")?.split_once(',')?;
    Some((u64::from_str_radix(hash, 16).ok()?, format.into()))
}

impl Session<'_> {
    pub fn hidden(&self) -> [(&'static str, u64); 3] {
        let buffer = if self.buffered.is_some() { BUFFERED } else { 0 };
        [(HOSTCALL_ARGUMENT, HOSTCALLS), (HEAP_ARGUMENT, HEAP), (PRINTF_ARGUMENT, buffer)]
    }

    /// Answers the waves that have called.
    pub fn serve(&self) {
        let Some(top) =
            self.memory.find(READY).and_then(|buffer| buffer.update(READY, 8, |_| 0)).filter(|&top| top != 0)
        else {
            return;
        };
        let header = |packet: u64| HEADERS + HEADER * (packet % PACKETS);
        let below = |&packet: &u64| Some(get::<1>(self.memory, header(packet))[0]).filter(|&next| next != 0);
        let packets = Vec::from_iter(std::iter::successors(Some(top), below).take(PACKETS as usize));
        let mut state = lock(&self.services.state);
        for &packet in packets.iter().rev() {
            let [_, lanes, service] = get(self.memory, header(packet));
            for lane in (0..64).filter(|lane| lanes >> lane & 1 != 0) {
                let slot = PAYLOADS + SLOT * (64 * (packet % PACKETS) + lane);
                let answer = match (service as u32, get::<8>(self.memory, slot)) {
                    (PRINTF, words) => state.add_to_message(words, self.print),
                    (MALLOC, [0, size, ..]) => state.allocate(size),
                    (MALLOC, [address, ..]) => state.blocks.remove(&address).map_or(0, |_| address),
                    (other, _) => u64::from(*state.unsupported.insert(other)),
                };
                put(self.memory, slot, &[answer]);
            }
            std::sync::atomic::fence(std::sync::atomic::Ordering::Release);
            put(self.memory, header(packet) + 16, &[service & u64::from(u32::MAX)]);
        }
    }

    /// Prints what is buffered. It is an error if a wave has asked for what is not offered.
    pub fn finish(self) -> Result<()> {
        if let Some((_, formats)) = &self.buffered {
            let mut bytes = vec![0; (get::<1>(self.memory, BUFFERED)[0] as u32 as usize).min(limits::PRINTF_BYTES - 8)];
            let mut rest = if self.memory.read(BUFFERED + 8, &mut bytes) { &bytes[..] } else { &[] };
            while let Some((text, is_error)) = take_buffered(&mut rest, formats) {
                (self.print)(&text, is_error);
            }
        }
        let unsupported = lock(&self.services.state).unsupported.take();
        unsupported.map_or(Ok(()), |number| {
            Err(Error::input(format_args!("the kernel calls the host for service {number}, which is not supported")))
        })
    }
}

/// A record starts with its size, whether its format is a hash, and whether it is for standard error.
fn take_buffered(rest: &mut &[u8], formats: &Formats) -> Option<(Vec<u8>, bool)> {
    let control = u32::from_le_bytes(*rest.first_chunk()?);
    let mut record = rest.split_off(..control as usize >> 2)?.get(4..)?;
    let format =
        if control & 2 != 0 { formats.get(&take_word(&mut record)?)?.as_bytes() } else { take_string(&mut record)? };
    Some((printf::format(format, record), control & 1 != 0))
}

impl State {
    /// A slot starts with whether it begins and ends a message, how many words follow, and the message's number.
    fn add_to_message(&mut self, [control, words @ ..]: [u64; 8], print: Print) -> u64 {
        let (begins, ends, count) = (control & 1 != 0, control & 2 != 0, (control >> 5 & 7) as usize);
        self.begun += u64::from(begins);
        let number = if begins { self.begun } else { control >> 8 };
        let mut message = self.messages.remove(&number).unwrap_or_default();
        if message.len() < limits::PRINTF_BYTES {
            message.extend(words[..count].iter().flat_map(|word| word.to_le_bytes()));
        }
        if !ends {
            // No more lanes than these can be in the middle of a message.
            if (self.messages.len() as u64) < 64 * PACKETS {
                self.messages.insert(number, message);
            }
            return number << 8 | control & 0xfe;
        }
        let mut arguments = &message[..];
        let is_error = take_word(&mut arguments) == Some(1);
        // Triton sends an assertion's text without a zero, so one that fills its last word has none after it.
        let format = take_string(&mut arguments).unwrap_or_else(|| std::mem::take(&mut arguments));
        let text = printf::format(format, arguments);
        print(&text, is_error);
        text.len() as u64
    }

    /// After the last block if there is room, and otherwise in the first gap. Zero if there is none.
    fn allocate(&mut self, size: u64) -> u64 {
        let (alignment, end) = (if size == SLAB { SLAB } else { PAGE }, ARENA + limits::MALLOC_BYTES);
        let ends = || self.blocks.iter().map(|(start, size)| start + size);
        let starts =
            ends().next_back().into_iter().chain([ARENA]).chain(ends()).map(|at| at.next_multiple_of(alignment));
        let room_at = |start: u64| self.blocks.range(..start).next_back().is_none_or(|(at, size)| at + size <= start);
        let next = |start: u64| self.blocks.range(start..).next().map_or(end, |(&next, _)| next);
        let found = { starts }.find(|&start| size != 0 && room_at(start) && size <= next(start) - start);
        found.inspect(|&start| _ = self.blocks.insert(start, size)).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_that_fills_its_last_word_is_printed() {
        let slot = [1 | 2 | 2 << 5, 1, u64::from_le_bytes(*b"8 bytes."), 0, 0, 0, 0, 0];
        assert_eq!(
            State::default().add_to_message(slot, &|text, is_error| assert!(is_error && text == b"8 bytes.")),
            8
        );
    }

    #[test]
    fn slabs_are_aligned_and_freed_blocks_are_used_again() {
        let mut state = State::default();
        let rest = limits::MALLOC_BYTES - 2 * SLAB;
        let first = [5000, SLAB, rest, SLAB, 0].map(|size| state.allocate(size));
        assert_eq!(first, [ARENA, ARENA + SLAB, ARENA + 2 * SLAB, 0, 0]);
        state.blocks.remove(&first[1]);
        assert_eq!([SLAB, 1, u64::MAX].map(|size| state.allocate(size)), [first[1], ARENA + 2 * PAGE, 0]);
    }
}
