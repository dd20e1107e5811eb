//! A launch in a file, with its code and all the memory that it can reach.
//!
//! docs/run.md defines the format. Files of every schema so far stay readable: keys may be added, and any other change
//! needs a new number.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::sync::Arc;

use gfxasm_emulator::{Kernel as LoadedKernel, Launch as Dispatch, Memory, Permission};
use gfxasm_observers::ElementType;
use serde::{Deserialize, Serialize};

use super::buffer::{Buffer, ZEROS};
use super::layout;
use super::program::Program;
use crate::{CodeObject, Error, Input, Launch, Result, Target, limits};

const MAGIC: &[u8; 16] = b"gfxasm launch\n\0\0";
const SCHEMA: u32 = 1;
/// Memory is scanned and written in pieces of this size.
const PIECE: u64 = 1 << 16;
/// How far outside a buffer an argument may point and still count as its pointer, as one with an offset folded in does.
const SLACK: u64 = 1 << 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Header {
    schema: u32,
    kernel: String,
    processor: String,
    grid: [u64; 3],
    threads: [u32; 3],
    lds_bytes: u64,
    hidden: BTreeMap<String, u64>,
    origin: u64,
    code_bytes: u64,
    argument_bytes: u64,
    memory: Vec<Region>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Region {
    name: String,
    kind: Kind,
    address: u64,
    size: u64,
    /// The rest is zeros.
    stored_bytes: u64,
    argument: Option<usize>,
    r#type: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Buffer,
    ReadOnly,
    Variables,
}

/// What a [`Launch`] keeps of a recording beside its buffers.
#[derive(Clone, Debug)]
pub(crate) struct Recorded {
    pub kernel: String,
    pub origin: u64,
    pub device: Target,
    pub(super) code: CodeObject,
    pub(super) arguments: Vec<u8>,
    /// The code object's writable segments.
    pub(super) variables: Arc<Vec<Buffer<'static>>>,
    grid: [u64; 3],
    threads: [u32; 3],
    hidden: BTreeMap<String, u64>,
}

fn groups_of(grid: [u64; 3], threads: [u32; 3]) -> [u32; 3] {
    std::array::from_fn(|axis| grid[axis].div_ceil(threads[axis].max(1).into()).try_into().unwrap_or(u32::MAX))
}

impl Recorded {
    pub(super) fn hidden(&self) -> impl Iterator<Item = (&str, u64)> {
        self.hidden.iter().map(|(kind, &value)| (&kind[..], value))
    }

    /// Its grid in work items, unless the sizes have been changed.
    pub(super) fn grid_of(&self, groups: [u32; 3], threads: [u32; 3]) -> Option<[u64; 3]> {
        (threads == self.threads && groups == groups_of(self.grid, threads)).then_some(self.grid)
    }
}

/// The header, and what follows it. None for any other file.
fn split(file: &[u8]) -> Option<std::result::Result<(Header, &[u8]), String>> {
    #[derive(Deserialize)]
    struct Version {
        schema: u32,
    }
    let mut rest = file.strip_prefix(MAGIC)?;
    let damaged = |error| format!("the recorded launch is damaged: {error}");
    let mut read = || {
        let length = take(&mut rest, 8)?.iter().rev().fold(0, |length, &byte| length << 8 | u64::from(byte));
        if length > limits::RECORDING_HEADER_BYTES {
            return Err(format!(
                "a recorded launch's header may have at most {} bytes",
                limits::RECORDING_HEADER_BYTES
            ));
        }
        let text = take(&mut rest, length)?;
        match serde_json::from_slice::<Version>(text).map_err(damaged)?.schema {
            SCHEMA => Ok((serde_json::from_slice(text).map_err(damaged)?, rest)),
            schema => Err(format!("the launch was recorded in schema {schema}, by a later version of gfxasm")),
        }
    };
    Some(read())
}

fn take<'a>(rest: &mut &'a [u8], size: u64) -> std::result::Result<&'a [u8], String> {
    let taken = usize::try_from(size).ok().and_then(|size| rest.split_off(..size));
    taken.ok_or_else(|| "the recorded launch is cut short".into())
}

impl Input {
    /// The code object of a recorded launch. None for any other file.
    pub(crate) fn recorded_code(&self) -> Result<Option<&[u8]>> {
        let code =
            split(self.bytes()).map(|parts| parts.and_then(|(header, mut rest)| take(&mut rest, header.code_bytes)));
        code.transpose().map_err(|why| self.fault(why))
    }

    /// The launch that `gfxasm exec --record` or [`Input::record`] saved in this file; None for any other file. To
    /// replay it, run it on this input, or on another build of its kernel.
    pub fn recorded_launch(&self) -> Result<Option<Launch<'static>>> {
        let Some((header, mut rest)) = split(self.bytes()).transpose().map_err(|why| self.fault(why))? else {
            return Ok(None);
        };
        let Header { kernel, processor, grid, threads, hidden, origin, .. } = header;
        let mut next = |size| take(&mut rest, size).map_err(|why| self.fault(why));
        let code = CodeObject::new(next(header.code_bytes)?).map_err(|why| self.fault(why))?;
        let (arguments, mut variables) = (next(header.argument_bytes)?.to_vec(), Vec::new());
        let mut launch = Launch::new(groups_of(grid, threads), threads);
        for region in header.memory {
            let mut buffer = Buffer::padded(next(region.stored_bytes)?, region.size).map_err(|why| self.fault(why))?;
            buffer.pin(region.address).name = region.name.replace(char::is_control, "\u{fffd}");
            (buffer.position, buffer.is_read_only) = (region.argument, region.kind == Kind::ReadOnly);
            if let Some(element) = region.r#type.as_deref().and_then(ElementType::named) {
                buffer.set_element_type(element).map_err(|why| self.fault(why))?;
            }
            if region.kind == Kind::Variables { &mut variables } else { &mut launch.buffers }.push(buffer);
        }
        launch.buffers.sort_by_key(|buffer| buffer.position.unwrap_or(usize::MAX));
        let (device, variables) = (processor.parse().map_err(|why| self.fault(why))?, Arc::new(variables));
        launch.lds_bytes = header.lds_bytes;
        launch.recorded = Some(Recorded { kernel, origin, device, code, arguments, variables, grid, threads, hidden });
        Ok(Some(launch))
    }
}

/// The little-endian words of 64 bits at every multiple of `step`, each with its offset.
pub(super) fn words(bytes: &[u8], step: usize) -> impl Iterator<Item = (usize, u64)> {
    bytes.array_windows().enumerate().step_by(step).map(|(offset, word)| (offset, u64::from_le_bytes(*word)))
}

fn for_each_piece(
    buffer: &gfxasm_emulator::Buffer,
    size: u64,
    mut take: impl FnMut(u64, &[u8]) -> Result<()>,
) -> Result<()> {
    let mut piece = vec![0; size.min(PIECE) as usize];
    for offset in (0..size).step_by(PIECE as usize) {
        let piece = &mut piece[..(size - offset).min(PIECE) as usize];
        let _ = buffer.read(buffer.address() + offset, piece);
        take(offset, piece)?;
    }
    Ok(())
}

/// The number of the buffer that is nearest to an address, if that is within `slack`. Its end counts as inside.
fn pointee(buffers: &[gfxasm_emulator::Buffer], address: u64, slack: u64) -> Option<usize> {
    let distance = |&number: &usize| {
        let buffer = &buffers[number];
        address.abs_diff(address.clamp(buffer.address(), buffer.address() + buffer.size()))
    };
    let after = buffers.partition_point(|buffer| buffer.address() <= address);
    (after.saturating_sub(1)..buffers.len().min(after + 1)).min_by_key(distance).filter(|it| distance(it) <= slack)
}

impl Program {
    /// Writes a launch that is about to run as a file for `gfxasm run`. It has the buffers that the arguments and the
    /// variables point to, those that these point to, and so on.
    pub fn record(
        &self,
        kernel: &LoadedKernel,
        dispatch: &Dispatch<'_>,
        memory: &Memory<'_>,
        out: &mut dyn Write,
    ) -> Result<()> {
        self.record_with(kernel, dispatch, memory, &BTreeMap::new(), out)
    }

    /// `known` has, by address, the argument and the type of buffers for which the caller knows them.
    pub(crate) fn record_with(
        &self,
        kernel: &LoadedKernel,
        dispatch: &Dispatch<'_>,
        memory: &Memory<'_>,
        known: &BTreeMap<u64, (Option<usize>, Option<ElementType>)>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let (buffers, origin) = (memory.buffers(), self.module.origin);
        let arguments = words(dispatch.arguments, 4).map(|(_, word)| word).chain(dispatch.hidden.iter().map(|it| it.1));
        let own = self.module.segments.iter().filter_map(|at| buffers.binary_search_by_key(at, |it| it.address()).ok());
        let mut reached = BTreeSet::from_iter(arguments.filter_map(|word| pointee(buffers, word, SLACK)).chain(own));
        let (mut waiting, mut stored) = (Vec::from_iter(reached.iter().copied()), BTreeMap::new());
        while let Some(number) = waiting.pop() {
            let buffer = &buffers[number];
            // The code object has its own code and constants.
            if buffer.origin == origin && buffer.permission != Permission::Write {
                continue;
            }
            let end = stored.entry(number).or_insert(0);
            for_each_piece(buffer, buffer.size(), |offset, piece| {
                // A workspace is mostly zeros, and comparing is many times as fast as looking at each word.
                if piece.chunks(ZEROS.len()).all(|page| ZEROS.starts_with(page)) {
                    return Ok(());
                }
                *end = piece.iter().rposition(|&byte| byte != 0).map_or(*end, |last| offset + last as u64 + 1);
                let pointees = words(piece, 8).filter_map(|(_, word)| pointee(buffers, word, 0));
                waiting.extend(pointees.filter(|&number| reached.insert(number)));
                Ok(())
            })?;
        }
        let pointed_to = |argument: &gfxasm_metadata::Argument| {
            let word =
                dispatch.arguments.get(argument.offset as usize..)?.first_chunk().filter(|_| argument.size == 8)?;
            pointee(buffers, u64::from_le_bytes(*word), 0)
        };
        let by_argument = Vec::from_iter(layout::explicit(kernel).into_iter().flatten().map(pointed_to));
        let region = |(&number, &stored_bytes): (&usize, &u64)| {
            let buffer = &buffers[number];
            let kind = match buffer.permission {
                _ if buffer.origin == origin => Kind::Variables,
                Permission::Write => Kind::Buffer,
                _ => Kind::ReadOnly,
            };
            let known = known.get(&buffer.address());
            let argument = known.map_or(by_argument.iter().position(|&it| it == Some(number)), |known| known.0);
            let r#type = known.and_then(|known| known.1).map(|element| element.to_string());
            Region {
                name: buffer.name.clone(),
                kind,
                address: buffer.address(),
                size: buffer.size(),
                stored_bytes,
                argument,
                r#type,
            }
        };
        let code = self.places.object.bytes();
        let header = gfxasm_render::json::to_string(&Header {
            schema: SCHEMA,
            kernel: kernel.name.clone(),
            processor: kernel.processor.name().into(),
            grid: dispatch.grid,
            threads: dispatch.threads,
            lds_bytes: dispatch.dynamic_lds,
            hidden: dispatch.hidden.iter().map(|&(kind, value)| (kind.into(), value)).collect(),
            origin,
            code_bytes: code.len() as u64,
            argument_bytes: dispatch.arguments.len() as u64,
            memory: stored.iter().map(region).collect(),
        });
        if header.len() as u64 > limits::RECORDING_HEADER_BYTES {
            return Err(Error::input(format_args!("the launch reaches {} buffers, too many to record", stored.len())));
        }
        let parts = [MAGIC, &(header.len() as u64).to_le_bytes()[..], header.as_bytes(), code, dispatch.arguments];
        parts.into_iter().try_for_each(|part| out.write_all(part))?;
        stored.iter().try_for_each(|(&number, &size)| {
            for_each_piece(&buffers[number], size, |_, piece| Ok(out.write_all(piece)?))
        })
    }
}
