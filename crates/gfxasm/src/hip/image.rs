//! A binary as HIP is given it, and the choice of a device that runs a program's binaries.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use gfxasm_codeobj::Elf;
use gfxasm_container::{Container, Content, Entry};
use gfxasm_target::{Processor, Setting, TargetId};

use crate::input::bytes::FileBytes;
use crate::input::kpack::container_of;
use crate::{CodeObject, Error, Result, Target};

/// Among processors that do equally well, these are taken first, and then the newest.
const FAVOURED: [&str; 6] = ["gfx942", "gfx90a", "gfx950", "gfx1100", "gfx1030", "gfx1201"];

/// A code object or a bundle, of which only the table has been read.
#[derive(Clone)]
pub struct Image<'a> {
    bytes: &'a [u8],
    container: Arc<Container>,
    /// The numbers of the entries that belong to it.
    entries: Vec<usize>,
}

/// Where the last of an ELF file's tables and contents ends.
fn end_of(elf: &Elf<'_>) -> u64 {
    let table = |offset: u64, count: usize, size: u16| offset.saturating_add(count as u64 * u64::from(size));
    let tables = [
        table(elf.header.sections_offset, elf.sections.len(), elf.header.section_size),
        table(elf.header.segments_offset, elf.segments.len(), elf.header.segment_size),
    ];
    let sections = elf.sections.iter().filter(|it| !it.data.is_empty()).map(|it| it.offset + it.data.len() as u64);
    let segments = elf.segments.iter().map(|segment| segment.offset.saturating_add(segment.file_size));
    sections.chain(segments).chain(tables).fold(elf.header.header_size.into(), u64::max)
}

impl<'a> Image<'a> {
    /// The binary with which these bytes start. What follows it is not read.
    pub fn at_start_of(bytes: &'a [u8]) -> Result<Image<'a>> {
        let size = match Container::first_package_size(bytes) {
            Some(size) => size.map_err(Error::input)?,
            None => end_of(&Elf::parse(bytes).map_err(Error::input)?).min(bytes.len() as u64) as usize,
        };
        let container = Container::parse(&bytes[..size]).map_err(Error::input)?;
        let entries = (0..container.entries.len()).collect();
        Ok(Image { bytes: &bytes[..size], container: Arc::new(container), entries })
    }

    /// All that a host file keeps in kpack archives.
    pub fn packed(path: &Path) -> Result<Image<'static>> {
        let file = FileBytes::open_path(path).map_err(|error| Error::io(path.display(), error))?;
        let container = container_of(&file, Some(path)).map_err(Error::input)?;
        if container.reference.is_none() {
            return Err(Error::input("its code is said to be in a kpack archive, and it names none"));
        }
        Ok(Image { bytes: &[], entries: (0..container.entries.len()).collect(), container: Arc::new(container) })
    }

    /// Of those, what was the file's bundle with this number.
    pub fn bundle(&self, number: u64) -> Image<'a> {
        let (container, suffix) = (&self.container, format!("#{number}"));
        let belongs = |entry: &&Entry| {
            let binary = container.packages[entry.package].member.as_ref().map_or(&[][..], |(name, _)| name);
            binary.ends_with(suffix.as_bytes()) || container.reference.as_ref().is_some_and(|it| it.name == binary)
        };
        Image { entries: self.own().filter(belongs).map(|entry| entry.number).collect(), ..self.clone() }
    }

    fn own(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().map(|&number| &self.container.entries[number])
    }

    /// What it has code for.
    pub fn targets(&self) -> Vec<Target> {
        self.own().filter_map(|entry| entry.target.map(Target)).collect()
    }

    /// A copy of the code that suits a device best: for its own processor, and with the most settings fixed.
    pub fn object_for(&self, device: Target) -> Option<Result<CodeObject>> {
        let fitting = self.own().filter_map(|entry| Some((entry, entry.target.filter(|it| it.runs_on(device.0))?)));
        let vagueness =
            |id: TargetId| (id.processor.is_generic(), id.xnack == Setting::Any, id.sramecc == Setting::Any);
        let loaded = self.container.load(self.bytes, fitting.min_by_key(|&(_, target)| vagueness(target))?.0);
        Some(match loaded.kind {
            Content::Unreadable(error) => Err(Error::input(error)),
            _ => CodeObject::new(loaded.bytes),
        })
    }

    /// What to do if it has no code for the device.
    pub fn advice(&self) -> String {
        let devices = |target: Target| match target.0.processor.is_generic() {
            true => Vec::from_iter(real_devices().filter(|device| target.0.runs_on(*device)).map(|it| it.to_string())),
            false => vec![target.to_string()],
        };
        let mut all = Vec::from_iter(self.targets().into_iter().flat_map(devices));
        all.sort_by_key(|name| (name.split(':').next().map(str::len), name.clone()));
        all.dedup();
        match all[..] {
            [] => "it has none for any processor that is known here".into(),
            _ => format!("it would run with --mcpu {}", all.join(", ")),
        }
    }
}

/// With their settings open.
fn real_devices() -> impl Iterator<Item = TargetId> {
    Processor::all().filter(|processor| !processor.is_generic()).map(TargetId::new)
}

/// The device, with all its settings fixed, that is within the user's `wish`, can load the code that is `wanted` now,
/// and has code in the most of the program's `binaries`.
pub fn choose_device(wish: Option<Target>, wanted: &[Target], binaries: &[Vec<Target>]) -> Target {
    let choices = |setting, usual_first: [Setting; 2]| match setting {
        Setting::Any => usual_first.to_vec(),
        fixed => vec![fixed],
    };
    let settled = |open: TargetId| {
        choices(open.xnack, [Setting::Off, Setting::On]).into_iter().flat_map(move |xnack| {
            let all = choices(open.sramecc, [Setting::On, Setting::Off]);
            all.into_iter().map(move |sramecc| TargetId { xnack, sramecc, ..open })
        })
    };
    let candidates = wish.map_or_else(|| real_devices().collect(), |wish| vec![wish.0]);
    let rank = |device: &TargetId| {
        let runs = |targets: &[Target]| targets.iter().any(|target| target.0.runs_on(*device));
        let favour = FAVOURED.iter().position(|&name| name == device.processor.name()).unwrap_or(FAVOURED.len());
        let served = binaries.iter().filter(|targets| runs(targets)).count();
        (!runs(wanted), Reverse(served), favour, Reverse(device.processor.version()))
    };
    Target(candidates.into_iter().flat_map(settled).min_by_key(rank).expect("there are processors"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_device_is_the_one_that_runs_the_most() {
        let chosen = |wish: &str, wanted: &str, binaries: &[&str]| {
            let targets = |list: &str| Vec::from_iter(list.split_whitespace().map(|id| id.parse().unwrap()));
            let binaries = Vec::from_iter(binaries.iter().map(|list| targets(list)));
            choose_device(targets(wish).pop(), &targets(wanted), &binaries).to_string()
        };
        assert_eq!(chosen("", "", &[]), "gfx942:sramecc+:xnack-");
        assert_eq!(chosen("", "", &["gfx942 gfx906 gfx1030", "gfx906:xnack+"]), "gfx906:sramecc+:xnack+");
        assert_eq!(chosen("", "gfx11-generic", &["gfx942 gfx1101"]), "gfx1101");
        assert_eq!(chosen("gfx90a:sramecc-", "gfx90a:xnack+", &["gfx942"]), "gfx90a:sramecc-:xnack+");
    }
}
