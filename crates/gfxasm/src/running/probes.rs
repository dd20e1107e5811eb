//! Reads `--print`: which registers or LDS to show, of which type, and where.

use gfxasm_emulator::{Kernel as LoadedKernel, Launch as Dispatch};
use gfxasm_isa::{Access, Isa, RegisterFile, Registers, SCC, Value, code};
use gfxasm_observers::{ElementType, Probe, Subject};

use super::places::Places;
use super::words::{element_type, integer};
use crate::{Error, RunOptions};

const FORMS: &str = "write `PLACE=WHAT,WHAT...`, such as `42=v[4:7]:f16,s2,vcc,lds[0:255]:f32`";

/// One for each of the options' prints. It is an error if they watch a wave that the launch lacks.
pub fn resolve(
    places: &Places,
    kernel: &LoadedKernel,
    dispatch: &Dispatch<'_>,
    options: &RunOptions,
) -> crate::Result<Vec<Probe>> {
    if !options.trace && options.prints.is_empty() {
        return Ok(Vec::new());
    }
    let first_item = |axis: usize| u64::from(options.watched_group[axis]) * u64::from(dispatch.threads[axis]);
    let items = dispatch.threads.iter().fold(1, |product: u32, &size| product.saturating_mul(size));
    if (0..3).any(|axis| first_item(axis) >= dispatch.grid[axis])
        || options.watched_wave >= items.div_ceil(kernel.wave.lanes())
    {
        let watched = super::whereabouts(options.watched_group, options.watched_wave, None);
        return Err(Error::argument(format_args!("this launch has no {watched}")));
    }
    let isa = Isa::new(kernel.processor).with_wave(kernel.wave);
    let lds_bytes = kernel.figures.lds_bytes.saturating_add(dispatch.dynamic_lds);
    let probe = |text: &str| {
        let (place, list) = text.rsplit_once('=').ok_or(FORMS)?;
        let subjects = list.split(',').map(|word| subject(word.trim(), &isa, lds_bytes)).collect::<Result<_, _>>()?;
        Ok::<_, String>(Probe { addresses: places.addresses_of(place.trim())?, subjects, ..Probe::default() })
    };
    let explained = |text: &String| probe(text).map_err(|why| Error::argument(format_args!("--print {text}: {why}")));
    options.prints.iter().map(explained).collect()
}

fn subject(word: &str, isa: &Isa, lds_bytes: u64) -> Result<(String, Subject, Option<ElementType>), String> {
    let typed = word.rsplit_once(':').filter(|_| !word.ends_with(']'));
    let (name, element) = (typed.map_or(word, |it| it.0), typed.map(|it| element_type(it.1)).transpose()?);
    let (subject, size) = match numbered(name) {
        Some(("lds", _, last)) if last as u64 >= lds_bytes => return Err(format!("LDS has only {lds_bytes} bytes")),
        Some(("lds", first, last)) => (Subject::Lds(first..last + 1), last + 1 - first),
        _ => {
            let registers = registers(name, isa).ok_or_else(|| format!("there is no register `{name}`: {FORMS}"))?;
            (Subject::Registers(registers), 4 * usize::from(registers.count))
        }
    };
    match element.map_or(4, ElementType::size) {
        each if size.is_multiple_of(each) => Ok((word.into(), subject, element)),
        each => Err(format!("`{name}` has {size} bytes, which is no multiple of {each}")),
    }
}

/// The letters and the first and last number of `v4` or `v[4:7]`.
fn numbered(name: &str) -> Option<(&str, usize, usize)> {
    let (letters, rest) = name.split_at(name.find(|it: char| !it.is_ascii_lowercase())?);
    let inside = rest.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let (first, last) = inside.map_or((rest, rest), |inside| inside.split_once(':').unwrap_or((inside, inside)));
    let [first, last] = [first, last].map(|text| usize::try_from(integer(text).ok()?).ok());
    (first? <= last?).then_some((letters, first?, last?))
}

/// Unlike an operand, a run may have any length and alignment.
fn registers(name: &str, isa: &Isa) -> Option<Registers> {
    let (file, count) = match numbered(name).map(|it| it.0) {
        Some("s") => (RegisterFile::Scalar, isa.sgprs().len()),
        Some("v") if isa.processor().is_gfx12_5() => {
            (RegisterFile::Vector, Access::numbers_of(RegisterFile::Vector).len())
        }
        Some("v") => (RegisterFile::Vector, 256),
        Some("a") if isa.processor().has_agprs() => (RegisterFile::Accumulator, 256),
        _ if name == "scc" => return Some(SCC),
        _ => {
            let run = |first, count| Registers { file: RegisterFile::Scalar, first, count };
            let mut scalars = (0..code::ZERO).flat_map(|first| [run(first, 1), run(first, 2)]);
            return scalars.find(|&registers| isa.name_of(Value::Registers(registers)) == name);
        }
    };
    let (_, first, last) = numbered(name).filter(|it| it.2 < count)?;
    Some(Registers { file, first: first as u16, count: (last + 1 - first) as u16 })
}
