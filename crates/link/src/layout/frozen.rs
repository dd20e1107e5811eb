//! The last resort, for a file that no override of the linker or the writer gives: stated places for the sections, and
//! patches to the bytes around their contents. It holds only while the derived tables stay as they were.

use gfxasm_codeobj::image::Image;
use gfxasm_codeobj::{SectionHeader, limits};
use xxhash_rust::xxh3::Xxh3;

use crate::{Errors, Result};

/// Equal bytes between two differences are part of the patch if there are fewer than this.
const PATCH_GAP: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frozen {
    pub size: u64,
    pub sections_offset: u64,
    /// A hash of the derived tables and headers to which the patches apply.
    pub fingerprint: u64,
    /// The patches hold things that a loader needs and the source lacks, so an edit that outdates them is refused.
    pub required: bool,
    pub places: Vec<FrozenPlacement>,
    pub patches: Vec<(u64, Vec<u8>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrozenPlacement {
    pub number: u32,
    pub address: u64,
    pub offset: u64,
}

impl FrozenPlacement {
    pub(crate) fn apply(&self, header: &mut SectionHeader) {
        (header.address, header.offset) = (self.address, self.offset);
    }
}

fn put(file: &mut [u8], offset: u64, bytes: &[u8]) {
    let room = file.get_mut(offset as usize..).unwrap_or(&mut []);
    let count = room.len().min(bytes.len());
    room[..count].copy_from_slice(&bytes[..count]);
}

impl Frozen {
    pub(crate) fn place_all(&self, image: &mut Image) {
        for place in &self.places {
            if let Some(section) = image.sections.get_mut(place.number as usize) {
                place.apply(&mut section.header);
            }
        }
    }

    /// The file before patching, and its fingerprint. Where parts overlap, the sections numbered `contents` win.
    fn compose(&self, mut image: Image, contents: &[u32]) -> (Vec<u8>, u64) {
        image.header.sections_offset = self.sections_offset;
        let take = |&number: &u32| {
            let section = &mut image.sections[number as usize];
            (section.header.offset, std::mem::take(&mut section.data))
        };
        let contents: Vec<_> = contents.iter().map(take).collect();
        let (mut file, mut hash) = (vec![0; self.size as usize], Xxh3::new());
        for (offset, bytes) in image.pieces() {
            hash.update(&bytes);
            put(&mut file, offset, &bytes);
        }
        contents.iter().for_each(|(offset, bytes)| put(&mut file, *offset, bytes));
        (file, hash.digest())
    }

    /// Works out the fingerprint and the patches that turn `image` into `file`.
    pub(crate) fn complete(&mut self, image: Image, contents: &[u32], file: &[u8]) {
        self.size = file.len() as u64;
        let derived;
        (derived, self.fingerprint) = self.compose(image, contents);
        let mut runs: Vec<std::ops::Range<usize>> = Vec::new();
        for at in (0..file.len()).filter(|&at| file[at] != derived[at]) {
            match runs.last_mut() {
                Some(run) if at - run.end < PATCH_GAP => run.end = at + 1,
                _ => runs.push(at..at + 1),
            }
        }
        self.patches = runs.into_iter().map(|run| (run.start as u64, file[run].to_vec())).collect();
    }

    /// The file, if there is an image and it is still the one that the patches are for.
    pub(crate) fn write(
        &self,
        image: Option<(Image, &Vec<u32>)>,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Vec<u8>>> {
        if let Some((image, contents)) = image {
            let stated = self.patches.iter().map(|(_, bytes)| bytes.len());
            let known: usize =
                image.sections.iter().map(|section| section.data.len() + SectionHeader::SIZE).chain(stated).sum();
            if self.size > limits::FILE_SIZE.min(known as u64 + limits::PADDING) {
                let limit = limits::PADDING >> 20;
                return Err(Errors::one(format!(
                    "`.gfxasm_frozen` asks for more padding than the limit of {limit} MiB"
                )));
            }
            // A patch never covers the contents of a section: the source's lines decide those.
            let own = |&number: &u32| {
                (image.sections[number as usize].header.offset, image.sections[number as usize].data.clone())
            };
            let own: Vec<_> = contents.iter().map(own).collect();
            let (mut file, fingerprint) = self.compose(image, contents);
            if fingerprint == self.fingerprint {
                self.patches.iter().for_each(|(offset, bytes)| put(&mut file, *offset, bytes));
                own.iter().for_each(|(offset, bytes)| put(&mut file, *offset, bytes));
                return Ok(Some(file));
            }
        }
        if self.required {
            return Err(Errors::one(
                "the file has tables that this source keeps only as patches, and they no longer fit\n  keep the size of \
                 every section and the place of every symbol, or remove the line `.gfxasm_frozen` and its \
                 `.gfxasm_place` and `.gfxasm_patch` lines to build the file without them",
            ));
        }
        warnings.push("the layout that `.gfxasm_frozen` states no longer fits, so the file is laid out afresh".into());
        Ok(None)
    }
}
