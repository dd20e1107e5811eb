//! Offload bundles by the IDs of their entries, as clang-offload-bundler makes and reads them.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use gfxasm_container::{Container, Content, Effort, LoadedEntry, PackageForm, compress_bundle, write_bundle};

use crate::{Error, Input, Result};

/// A bundle of these IDs and contents. `compression` is the version of its header and zstd's level.
pub fn bundle(entries: &[(&[u8], &[u8])], alignment: u64, compression: Option<(u16, i32)>) -> Result<Vec<u8>> {
    let plain = write_bundle(entries, alignment).map_err(Error::input)?;
    let Some((version, level)) = compression else { return Ok(plain) };
    compress_bundle(&plain, version, level).map_err(Error::input)
}

/// The bundle that an input starts with.
#[derive(Debug)]
pub struct OpenBundle<'a> {
    input: &'a Input,
    container: Container,
}

impl<'a> OpenBundle<'a> {
    /// None if the input is something else.
    pub fn of(input: &'a Input) -> Result<Option<OpenBundle<'a>>> {
        let Ok(container) = Container::parse(input.bytes()) else { return Ok(None) };
        let Some(package) = container.packages.first().filter(|package| package.range.start == 0) else {
            return Ok(None);
        };
        match (&package.form, container.entries.first().and_then(|entry| entry.damage.as_ref())) {
            (PackageForm::Unreadable, Some(damage)) => Err(input.fault(damage)),
            (PackageForm::Bundle | PackageForm::Compressed(_), _) => Ok(Some(OpenBundle { input, container })),
            _ => Ok(None),
        }
    }

    /// Those of its entries, in their order.
    pub fn ids(&self) -> Vec<String> {
        self.container
            .entries
            .iter()
            .take_while(|entry| entry.package == 0)
            .map(|entry| crate::text(&entry.id))
            .collect()
    }

    /// The contents of the entries that have these places among the [`OpenBundle::ids`], by those places.
    pub fn contents(&self, places: impl IntoIterator<Item = usize>) -> Result<BTreeMap<usize, Cow<'_, [u8]>>> {
        // In their own order, a compressed bundle is expanded only once.
        let entries = Vec::from_iter(BTreeSet::from_iter(places).into_iter().map(|at| &self.container.entries[at]));
        let (effort, mut all) = (Effort { threads: 1, heap_per_byte: 0 }, BTreeMap::new());
        self.container.walk(
            self.input.bytes(),
            &entries,
            effort,
            |loaded| loaded,
            |entry, LoadedEntry { kind, bytes, .. }| {
                all.insert(entry.number, bytes);
                if let Content::Unreadable(error) = kind { Err(self.input.fault(error)) } else { Ok(()) }
            },
        )?;
        Ok(all)
    }
}
