//! Shows one wave: each instruction with what it wrote, and chosen registers or LDS at chosen instructions.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gfxasm_emulator::{GroupShape, Observer, Row, Site, Watcher, Wave};
use gfxasm_isa::{Access, RegisterFile, Registers, Value};

use crate::ElementType;
use crate::combined::Watchers;

/// How many values of LDS a line shows.
const PER_LINE: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Registers(Registers),
    /// Addresses of bytes.
    Lds(Range<usize>),
}

/// What to show before some instructions run.
#[derive(Debug, Default)]
pub struct Probe {
    /// In order.
    pub addresses: Vec<u64>,
    /// Each with what the user called it, and its type. Without one it is shown as dwords in hexadecimal.
    pub subjects: Vec<(String, Subject, Option<ElementType>)>,
    pub was_reached: AtomicBool,
}

pub struct Tracer<'a> {
    pub group: [u32; 3],
    pub wave: u32,
    pub shows_every_instruction: bool,
    pub probes: &'a [Probe],
    /// The line that stands for the instruction at an address.
    pub headline: &'a (dyn Fn(u64) -> String + Sync),
    /// Takes whole lines. False means that nobody reads them any more.
    pub print: &'a (dyn Fn(&str) -> bool + Sync),
}

impl Observer for Tracer<'_> {
    fn watch(&self, group: &GroupShape) -> Box<dyn Watcher + '_> {
        match group.id == self.group {
            true => Box::new(WaveWatcher { tracer: self, headlines: HashMap::new(), is_read: true }),
            false => Box::new(Watchers::default()),
        }
    }
}

struct WaveWatcher<'a> {
    tracer: &'a Tracer<'a>,
    headlines: HashMap<u64, String>,
    is_read: bool,
}

impl WaveWatcher<'_> {
    fn print(&mut self, text: &str) {
        self.is_read = text.is_empty() || (self.tracer.print)(text);
    }
}

impl Watcher for WaveWatcher<'_> {
    fn before(&mut self, site: &Site, wave: &Wave, lds: &[u8]) {
        let tracer = self.tracer;
        if wave.index != tracer.wave || !self.is_read {
            return;
        }
        let mut headline =
            || self.headlines.entry(site.address).or_insert_with(|| (tracer.headline)(site.address)).clone();
        let mut text = String::new();
        for probe in tracer.probes.iter().filter(|probe| probe.addresses.binary_search(&site.address).is_ok()) {
            probe.was_reached.store(true, Relaxed);
            let _ = writeln!(text, "before {}", headline());
            probe
                .subjects
                .iter()
                .for_each(|(name, subject, element)| show(&mut text, name, subject, *element, wave, lds));
        }
        if tracer.shows_every_instruction {
            let _ = writeln!(text, "{}", headline());
        }
        self.print(&text);
    }

    fn after(&mut self, site: &Site, wave: &Wave, _: &[u8]) {
        if wave.index != self.tracer.wave || !self.is_read || !self.tracer.shows_every_instruction {
            return;
        }
        let (instruction, mut text) = (&site.instruction, String::new());
        for Access { registers, slot, .. } in instruction.accesses(site.mode.bank).filter(|access| access.written) {
            let element = slot.and_then(|slot| instruction.form().element_of(slot)).and_then(ElementType::of);
            let element = element.filter(|element| (4 * usize::from(registers.count)).is_multiple_of(element.size()));
            let _ = write!(text, "    {} =", instruction.isa().name_of(Value::Registers(registers)));
            for (lanes, values) in runs(registers, element, wave) {
                let is_several = registers.file != RegisterFile::Scalar && values.contains(' ');
                let _ = if is_several { write!(text, " ({values})") } else { write!(text, " {values}") };
                if lanes.len() > 1 {
                    let _ = write!(text, "*{}", lanes.len());
                }
            }
            text.push('\n');
        }
        self.print(&text);
    }
}

fn values(bytes: &[u8], element: Option<ElementType>) -> String {
    let show = |bytes: &[u8]| match element {
        Some(element) => element.show(bytes),
        None => format!("{:#x}", ElementType::U32.bits(bytes)),
    };
    Vec::from_iter(bytes.chunks_exact(element.map_or(4, ElementType::size)).map(show)).join(" ")
}

/// What the registers hold, for each run of lanes that hold the same. Scalar registers have one lane.
fn runs(registers: Registers, element: Option<ElementType>, wave: &Wave) -> Vec<(Range<usize>, String)> {
    let is_scalar = registers.file == RegisterFile::Scalar;
    let word = |number: u16, lane: usize| match is_scalar {
        true => wave.scalar(number as u8),
        false => wave.row_or_zeros(Row::of(registers.file, number))[lane],
    };
    let numbers = registers.first..registers.first + registers.count;
    let of_lane = |lane| Vec::from_iter(numbers.clone().flat_map(|number| word(number, lane).to_le_bytes()));
    let lanes = Vec::from_iter((0..if is_scalar { 1 } else { wave.lanes() }).map(of_lane));
    let mut end = 0;
    let run = |same: &[Vec<u8>]| {
        end += same.len();
        (end - same.len()..end, values(&same[0], element))
    };
    lanes.chunk_by(|one, next| one == next).map(run).collect()
}

fn show(text: &mut String, name: &str, subject: &Subject, element: Option<ElementType>, wave: &Wave, lds: &[u8]) {
    let rows: Vec<(String, String)> = match subject {
        Subject::Registers(registers) => {
            let named = |(lanes, values): (Range<usize>, String)| match lanes.len() {
                1 => (format!("lane {}", lanes.start), values),
                _ => (format!("lanes {}-{}", lanes.start, lanes.end - 1), values),
            };
            runs(*registers, element, wave).into_iter().map(named).collect()
        }
        Subject::Lds(range) => {
            let step = PER_LINE * element.map_or(4, ElementType::size);
            let lines = lds.get(range.clone()).unwrap_or_default().chunks(step).zip(range.clone().step_by(step));
            lines.map(|(bytes, address)| (address.to_string(), values(bytes, element))).collect()
        }
    };
    let _ = match &rows[..] {
        [(_, values)] => writeln!(text, "    {name} = {values}"),
        _ => writeln!(text, "    {name}")
            .and_then(|()| rows.iter().try_for_each(|(label, values)| writeln!(text, "        {label}: {values}"))),
    };
}
