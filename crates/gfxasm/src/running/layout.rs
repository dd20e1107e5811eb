//! Holds the arguments that were given against those that a kernel takes, and makes their bytes.

use gfxasm_emulator::Kernel as LoadedKernel;
use gfxasm_emulator::limits::ARGUMENT_BYTES;
use gfxasm_metadata::Argument;
use gfxasm_observers::ElementType;
use gfxasm_render::counted;

use super::launch::{Given, Launch};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Value,
    Lds,
    /// A buffer, or what a runtime passes as a pointer: an image, a pipe or a queue.
    Pointer,
}

/// Code object v2 has the second spellings.
fn kind_of(argument: &Argument) -> Kind {
    match &argument.kind[..] {
        "by_value" | "ByValue" => Kind::Value,
        "dynamic_shared_pointer" | "DynamicSharedPointer" => Kind::Lds,
        _ => Kind::Pointer,
    }
}

/// The arguments that a caller gives. None if the metadata does not tell.
pub fn explicit(kernel: &LoadedKernel) -> Option<Vec<&Argument>> {
    // Hand-written metadata may give only the size of all arguments together.
    let all = kernel.arguments.as_ref().filter(|all| !all.is_empty() || kernel.figures.kernarg_bytes == 0)?;
    Some(all.iter().filter(|it| !it.kind.starts_with("hidden_") && !it.kind.starts_with("Hidden")).collect())
}

pub fn name_of(position: usize, name: Option<&String>) -> String {
    match name {
        Some(name) => format!("argument {position} (`{}`)", name.escape_debug()),
        None => format!("argument {position}"),
    }
}

fn description(argument: &Argument) -> String {
    let what = match kind_of(argument) {
        Kind::Value => format!("a value of {}", counted(argument.size as usize, "byte")),
        Kind::Lds => "a piece of LDS, as `lds:BYTES`".into(),
        Kind::Pointer => "a buffer".into(),
    };
    argument.type_name.as_ref().map_or(what.clone(), |name| format!("{what} ({})", name.escape_debug()))
}

/// The start of the kernarg segment, and the dynamic LDS with that of the arguments.
pub fn lay_out(launch: &Launch<'_>, kernel: &LoadedKernel) -> Result<(Vec<u8>, u64)> {
    let taken = explicit(kernel).filter(|_| !launch.is_packed);
    let mut layout = Layout { launch, kernel, bytes: Vec::new(), lds_bytes: launch.lds_bytes };
    let Err(why) = layout.add_all(taken.as_deref()) else { return Ok((layout.bytes, layout.lds_bytes)) };
    let Some(taken) = taken else { return Err(Error::argument(why)) };
    let line = |(position, &argument): (usize, &&Argument)| {
        format!("\n  {}: {}", name_of(position, argument.name.as_ref()), description(argument))
    };
    let list: String = taken.iter().enumerate().map(line).collect();
    let name = gfxasm_demangle::demangle(kernel.name.as_bytes());
    Err(Error::argument(format_args!("{why}\n`{name}` takes{}", if list.is_empty() { " none" } else { &list })))
}

struct Layout<'a> {
    launch: &'a Launch<'a>,
    kernel: &'a LoadedKernel,
    bytes: Vec<u8>,
    lds_bytes: u64,
}

impl Layout<'_> {
    fn add_all(&mut self, taken: Option<&[&Argument]>) -> std::result::Result<(), String> {
        let given = &self.launch.arguments;
        if let Some(taken) = taken.filter(|taken| taken.len() != given.len()) {
            return Err(format!("the kernel takes {}, not {}", counted(taken.len(), "argument"), given.len()));
        }
        let stated = self.kernel.allocated.kernarg_bytes;
        if taken.is_none() && given.is_empty() && stated != 0 {
            return Err(format!("no argument is given, and the descriptor says that the kernel takes {stated} bytes"));
        }
        for (position, given) in given.iter().enumerate() {
            let argument = taken.map(|taken| taken[position]);
            self.add(given, argument)
                .map_err(|why| format!("{}: {why}", name_of(position, argument.and_then(|it| it.name.as_ref()))))?;
        }
        Ok(())
    }

    fn add(&mut self, given: &Given, argument: Option<&Argument>) -> std::result::Result<(), String> {
        let (kind, size) = (argument.map(kind_of), argument.map(|argument| argument.size));
        let (bytes, element) = match *given {
            Given::Wrong(ref why) => return Err(why.clone()),
            Given::Lds(_) if kind.is_some_and(|kind| kind != Kind::Lds) => {
                return Err("this is no pointer to LDS".into());
            }
            Given::Lds(bytes) => (self.reserve_lds(bytes).to_le_bytes().into(), None),
            _ if kind == Some(Kind::Lds) => return Err("this points to LDS, and needs a size: `lds:BYTES`".into()),
            Given::Value(ref bytes, element) => (bytes.clone(), element),
            Given::Integer(value) => sized_integer(value, size)?,
            Given::Float(value) => match size {
                Some(4) => ((value as f32).to_le_bytes().into(), Some(ElementType::F32)),
                Some(8) => (value.to_le_bytes().into(), Some(ElementType::F64)),
                _ => return Err("the metadata does not tell the type of this float, so give it one".into()),
            },
            Given::Pointer(number, offset) => match &self.launch.buffers[number] {
                scalar if scalar.is_scalar() && kind == Some(Kind::Value) => (scalar.bytes().into(), scalar.element),
                _ if size.is_some_and(|size| size != 8) => return Err("this takes a value, not a buffer".into()),
                buffer => (buffer.address.wrapping_add(offset).to_le_bytes().into(), None),
            },
        };
        let offset = match argument {
            Some(argument) => check_value(argument, bytes.len(), element).map(|()| argument.offset)?,
            // A vector is aligned as a whole, and bare bytes as the widest field that they could end in.
            None if element.is_some() => self.bytes.len().next_multiple_of(bytes.len().next_power_of_two()) as u64,
            None => self.bytes.len().next_multiple_of(1 << bytes.len().trailing_zeros().min(3)) as u64,
        };
        let end = offset.saturating_add(bytes.len() as u64);
        if end > ARGUMENT_BYTES {
            return Err(format!("a kernel's arguments may have at most {ARGUMENT_BYTES} bytes"));
        }
        self.bytes.resize(self.bytes.len().max(end as usize), 0);
        self.bytes[offset as usize..end as usize].copy_from_slice(&bytes);
        Ok(())
    }

    /// Gives the address. The size of an array is a multiple of its alignment, which is at most that of a `double16`.
    fn reserve_lds(&mut self, bytes: u64) -> u32 {
        let fixed = self.kernel.figures.lds_bytes;
        let used = fixed.saturating_add(self.lds_bytes).min(u32::MAX.into());
        let start = used.next_multiple_of(1 << bytes.trailing_zeros().min(7));
        self.lds_bytes = start.saturating_add(bytes).saturating_sub(fixed);
        start as u32
    }
}

fn sized_integer(value: i128, size: Option<u64>) -> std::result::Result<(Vec<u8>, Option<ElementType>), String> {
    let element = ElementType::all().find(|it| Some(it.size() as u64) == size && it.integers().is_some());
    let element = element.ok_or("the metadata does not tell the type of this integer, so give it one")?;
    let count = 1_i128 << (8 * element.size());
    match (-count / 2..count).contains(&value) {
        true => Ok((value.to_le_bytes()[..element.size()].into(), Some(element))),
        false => Err(format!("{value} does not fit in {}", counted(element.size(), "byte"))),
    }
}

fn check_value(argument: &Argument, size: usize, element: Option<ElementType>) -> std::result::Result<(), String> {
    let is_float = element.map(|element| element.integers().is_none());
    // Only OpenCL's metadata names types.
    let wants_float = match argument.type_name.as_deref() {
        Some("half" | "float" | "double") => Some(true),
        Some("char" | "uchar" | "short" | "ushort" | "int" | "uint" | "long" | "ulong") => Some(false),
        _ => (kind_of(argument) == Kind::Pointer).then_some(false),
    };
    match is_float.zip(wants_float) {
        _ if size as u64 != argument.size => Err(format!("a value of {} is given", counted(size, "byte"))),
        Some((true, false)) => Err("a float is given".into()),
        Some((false, true)) => Err("an integer is given".into()),
        _ => Ok(()),
    }
}
