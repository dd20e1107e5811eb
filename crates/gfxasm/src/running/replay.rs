//! Gives a program the variables and arguments of a recorded launch, though it may be another build of the code.
//!
//! Buffers keep their addresses, and so does the code object's start. In another build symbols may have moved, so
//! variables are matched by name, and pointers to symbols follow them. What cannot follow is refused.

use gfxasm_codeobj::Printable;
use gfxasm_emulator::{Kernel as LoadedKernel, Memory};

use super::buffer::Buffer;
use super::layout;
use super::program::{Program, Variable};
use super::recording::{Recorded, words};
use crate::{Error, Result};

/// Gives the bytes of the arguments.
pub fn restore(
    recorded: &Recorded,
    buffers: &[Buffer<'_>],
    program: &Program,
    kernel: &LoadedKernel,
    memory: &Memory<'_>,
) -> Result<Vec<u8>> {
    let refused = |why: String| Error::in_file(&program.places.name, format_args!("cannot replay the launch: {why}"));
    let damaged = || refused("its variables are not where its code has them".into());
    if program.places.object.bytes() == recorded.code.bytes() {
        let is_whole = recorded.variables.iter().all(|segment| memory.write(segment.address, segment.bytes()));
        return if is_whole { Ok(recorded.arguments.clone()) } else { Err(damaged()) };
    }
    let mut fresh = Memory::new();
    let original =
        Program::load_at("the recorded code", recorded.code.clone(), None, Some(recorded.origin), &mut fresh)?;
    let places = |kernel| layout::explicit(kernel).map(|all| Vec::from_iter(all.iter().map(|it| (it.offset, it.size))));
    if original
        .kernel(&recorded.kernel)
        .and_then(|it| places(it))
        .zip(places(kernel))
        .is_some_and(|(old, new)| old != new)
    {
        return Err(refused(format!("`{}` takes other arguments than the recorded kernel", kernel.name)));
    }

    let moves = Moves::between(&original, program);
    for buffer in buffers.iter().filter(|_| moves.0.iter().any(|symbol| symbol.new != Some(symbol.old))) {
        if let Some(symbol) = words(buffer.bytes(), 8).find_map(|(_, word)| moves.moved_at(word)) {
            return Err(refused(format!("{} points to `{}`, which has moved", buffer.name, Printable(symbol.name))));
        }
    }
    let variables = original.variables()?;
    for segment in recorded.variables.iter() {
        // What the program had changed, and what no symbol has accounted for yet.
        let mut changed = Buffer::zeros(segment.bytes().len() as u64)?;
        fresh.read(segment.address, changed.bytes_mut()).then_some(()).ok_or_else(damaged)?;
        changed.bytes_mut().iter_mut().zip(segment.bytes()).for_each(|(first, now)| *first ^= now);
        let inside = |Variable { address, size, .. }: &Variable| {
            let start = address.checked_sub(segment.address)? as usize;
            Some(start..start.checked_add(*size as usize)?).filter(|range| range.end <= segment.bytes().len())
        };
        for (variable, range) in variables.iter().filter_map(|variable| Some((variable, inside(variable)?))) {
            let is_changed = changed.bytes()[range.clone()].iter().any(|&bits| bits != 0);
            if let Some((address, size)) = program.symbol(&variable.name).filter(|_| is_changed) {
                let bytes = moves.applied_to(&segment.bytes()[range.clone()], 8).map_err(refused)?;
                if size != variable.size || !memory.write(address, &bytes) {
                    return Err(refused(format!("the variable `{}` has another size", Printable(&variable.name))));
                }
            }
            changed.bytes_mut()[range].fill(0);
        }
        if changed.bytes().iter().any(|&bits| bits != 0) {
            return Err(refused("it had changed a variable that has no symbol to find it by".into()));
        }
    }
    moves.applied_to(&recorded.arguments, 4).map_err(refused)
}

struct Move<'a> {
    name: &'a [u8],
    old: u64,
    size: u64,
    /// None if the new build lacks it.
    new: Option<u64>,
}

/// The recorded code's symbols, by address.
struct Moves<'a>(Vec<Move<'a>>);

impl<'a> Moves<'a> {
    fn between(old: &'a Program, new: &Program) -> Moves<'a> {
        let sized = old.module.symbols.iter().filter(|(_, (_, size))| *size != 0);
        let mut all = Vec::from_iter(sized.map(|(name, &(old, size))| Move {
            name,
            old,
            size,
            new: new.symbol(name).map(|it| it.0),
        }));
        all.sort_by_key(|symbol| (symbol.old, symbol.size, symbol.name));
        Moves(all)
    }

    /// The symbol that an address is in, if it is elsewhere now.
    fn moved_at(&self, address: u64) -> Option<&Move<'a>> {
        let symbol = self.0[..self.0.partition_point(|symbol| symbol.old <= address)].last()?;
        (address - symbol.old < symbol.size && symbol.new != Some(symbol.old)).then_some(symbol)
    }

    /// The bytes with their pointers to symbols changed. A pointer is at a multiple of `step`.
    fn applied_to(&self, bytes: &[u8], step: usize) -> std::result::Result<Vec<u8>, String> {
        let mut changed = bytes.to_vec();
        for (offset, word) in words(bytes, step) {
            if let Some(symbol) = self.moved_at(word) {
                let new =
                    symbol.new.ok_or_else(|| format!("it points to `{}`, which is gone", Printable(symbol.name)))?;
                changed[offset..offset + 8].copy_from_slice(&new.wrapping_add(word - symbol.old).to_le_bytes());
            }
        }
        Ok(changed)
    }
}
