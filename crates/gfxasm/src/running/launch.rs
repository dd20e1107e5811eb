//! What a kernel is run with: its sizes, its arguments and their memory.

use gfxasm_emulator::{Kernel as LoadedKernel, Launch as Dispatch, Memory, Permission};
use gfxasm_observers::ElementType;

use super::buffer::Buffer;
use super::program::{Program, refusal};
use super::recording::Recorded;
use super::{layout, replay};
use crate::{Error, Result};

/// The sizes of a grid, and the kernel's explicit arguments in order. Hidden arguments are filled in.
///
/// Arguments are held against the kernel's metadata when it is run. Without metadata they are packed in order, each at
/// a multiple of its size.
#[derive(Debug)]
#[non_exhaustive]
pub struct Launch<'a> {
    /// How many work-groups there are in X, Y and Z.
    pub groups: [u32; 3],
    /// The size of one work-group.
    pub threads: [u32; 3],
    /// LDS beyond the kernel's fixed size.
    pub lds_bytes: u64,
    /// Pack the arguments even where there is metadata, so that several can fill a structure.
    pub is_packed: bool,
    pub(super) arguments: Vec<Given>,
    pub(super) buffers: Vec<Buffer<'a>>,
    pub(crate) recorded: Option<Recorded>,
}

#[derive(Clone, Debug)]
pub(super) enum Given {
    Value(Vec<u8>, Option<ElementType>),
    /// These two have the size that the metadata says.
    Integer(i128),
    Float(f64),
    /// The number of a buffer, and an offset in it.
    Pointer(usize, u64),
    Lds(u64),
    /// Why a word is no argument.
    Wrong(String),
}

impl<'a> Launch<'a> {
    /// One without arguments so far.
    pub fn new(groups: [u32; 3], threads: [u32; 3]) -> Launch<'a> {
        let (arguments, buffers) = (Vec::new(), Vec::new());
        Launch { groups, threads, lds_bytes: 0, is_packed: false, arguments, buffers, recorded: None }
    }

    pub(super) fn push(&mut self, argument: Given) -> &mut Launch<'a> {
        self.arguments.push(argument);
        self
    }

    /// Adds an argument that is passed by value: a number's `to_le_bytes`, or a structure.
    pub fn value(&mut self, bytes: impl Into<Vec<u8>>) -> &mut Launch<'a> {
        self.push(Given::Value(bytes.into(), None))
    }

    /// Adds an integer of the size that the metadata gives this argument.
    pub fn integer(&mut self, value: i128) -> &mut Launch<'a> {
        self.push(Given::Integer(value))
    }

    /// Adds a float or a double, by the size that the metadata gives this argument.
    pub fn float(&mut self, value: f64) -> &mut Launch<'a> {
        self.push(Given::Float(value))
    }

    /// Adds a pointer to the start of a buffer, which may be a slice of bytes.
    pub fn buffer(&mut self, buffer: impl Into<Buffer<'a>>) -> &mut Launch<'a> {
        let number = self.add_memory(buffer);
        self.pointer(number, 0)
    }

    /// Adds a buffer but no argument, and gives its number for [`Launch::pointer`].
    pub fn add_memory(&mut self, buffer: impl Into<Buffer<'a>>) -> usize {
        self.buffers.push(buffer.into());
        self.buffers.len() - 1
    }

    /// Adds a pointer to so many bytes after the start of one of [`Launch::buffers`]. Several may point into one.
    pub fn pointer(&mut self, buffer: usize, offset: u64) -> &mut Launch<'a> {
        let Some(found) = self.buffers.get_mut(buffer) else {
            return self.push(Given::Wrong(format!("there is no buffer {buffer}")));
        };
        found.position.get_or_insert(self.arguments.len());
        self.push(Given::Pointer(buffer, offset))
    }

    /// Adds a pointer to so many more bytes of LDS, as OpenCL's `local` arguments are.
    pub fn lds(&mut self, bytes: u64) -> &mut Launch<'a> {
        self.push(Given::Lds(bytes))
    }

    /// In the order in which they were added.
    pub fn buffers(&self) -> &[Buffer<'a>] {
        &self.buffers
    }

    /// The same, to change.
    pub fn buffers_mut(&mut self) -> &mut [Buffer<'a>] {
        &mut self.buffers
    }

    /// The buffer that this argument is the first to point to.
    pub fn buffer_of(&mut self, position: usize) -> Result<&mut Buffer<'a>> {
        let found = self.buffers.iter_mut().find(|buffer| buffer.position == Some(position));
        found.ok_or_else(|| Error::argument(format_args!("argument {position} has no buffer of its own")))
    }

    pub(crate) fn duplicate(&self) -> Result<Launch<'static>> {
        let buffers = self.buffers.iter().map(Buffer::duplicate).collect::<Result<_>>()?;
        let Launch { groups, threads, lds_bytes, is_packed, .. } = *self;
        let (arguments, recorded) = (self.arguments.clone(), self.recorded.clone());
        Ok(Launch { groups, threads, lds_bytes, is_packed, arguments, buffers, recorded })
    }

    /// Puts the buffers into the memory that holds the program, and gives `work` the launch in the emulator's terms.
    pub(crate) fn with_dispatch<T>(
        &mut self,
        program: &Program,
        kernel: &LoadedKernel,
        mut memory: Memory<'static>,
        work: impl FnOnce(Dispatch<'_>, &Memory<'_>) -> Result<T>,
    ) -> Result<T> {
        let explicit = layout::explicit(kernel).filter(|_| !self.is_packed).unwrap_or_default();
        for (number, buffer) in self.buffers.iter_mut().enumerate() {
            if let Some(position) = buffer.position {
                let stated = explicit.get(position).and_then(|argument| argument.name.as_ref());
                buffer.name = layout::name_of(position, buffer.label.as_ref().or(stated));
            } else if buffer.name.is_empty() {
                buffer.name = buffer.label.clone().unwrap_or(format!("buffer {number}"));
            }
            if !buffer.is_pinned {
                buffer.address = memory.room_for(buffer.bytes().len() as u64).map_err(refusal)?;
            }
        }
        let (arguments, dynamic_lds) = match &self.recorded {
            Some(_) if !self.arguments.is_empty() => {
                return Err(Error::argument("a recorded launch has its arguments"));
            }
            Some(recorded) => (replay::restore(recorded, &self.buffers, program, kernel, &memory)?, self.lds_bytes),
            None => layout::lay_out(self, kernel)?,
        };
        let mut dispatch = Dispatch { dynamic_lds, ..Dispatch::new(self.groups, self.threads, &arguments) };
        let hidden = Vec::from_iter(self.recorded.iter().flat_map(Recorded::hidden));
        dispatch.hidden = &hidden;
        // Only a recording can have a last work-group that is smaller than the others.
        let recorded_grid = self.recorded.as_ref().and_then(|it| it.grid_of(self.groups, self.threads));
        dispatch.grid = recorded_grid.unwrap_or(dispatch.grid);

        let addresses = Vec::from_iter(self.buffers.iter().map(|buffer| buffer.address));
        let mut memory: Memory<'_> = memory;
        // A memory keeps its buffers by address, so in that order none has to move.
        let mut by_address = Vec::from_iter(&mut self.buffers);
        by_address.sort_by_key(|buffer| buffer.address);
        for buffer in by_address {
            let permission = if buffer.is_read_only { Permission::Read } else { Permission::Write };
            let (name, address) = (buffer.name.clone(), buffer.address);
            memory.lend_at(name, address, buffer.bytes_mut()).map_err(refusal)?.permission = permission;
        }
        let result = work(dispatch, &memory);
        let was_written = |&address: &u64| memory.find(address).is_some_and(|buffer| buffer.was_written());
        let written = Vec::from_iter(addresses.iter().map(was_written));
        drop(memory);
        self.buffers.iter_mut().zip(written).for_each(|(buffer, was_written)| buffer.was_written = was_written);
        result
    }
}
