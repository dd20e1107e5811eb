//! `objdump --offloading`: describes offload binaries, and names the entries of bundles as LLVM does.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use gfxasm_codeobj::Printable;
use gfxasm_container::{Container, Content, LoadedEntry, PackageForm};

use crate::{Error, Input, Result};

/// The most characters of an entry's ID that go into a file name.
const ID_LENGTH: usize = 100;

/// Gives `say` llvm-objdump's text, and `save` each entry whose ID contains `arch`, with its path. With
/// `skips_bare` it does nothing for a lone code object.
pub fn offloading(
    input: &Input,
    arch: &str,
    skips_bare: bool,
    mut say: impl FnMut(String) -> io::Result<()>,
    save: impl Fn(&str, &[u8]) -> io::Result<()>,
) -> Result<()> {
    let chosen = input.chosen()?;
    if skips_bare && chosen.container.is_bare() {
        return Ok(());
    }
    let (file, packages) = (input.name(), &chosen.container.packages);
    if let Some(format) = Container::format_name(&chosen.bytes) {
        say(format!("\n{file}:\tfile format {format}\n"))?;
    }
    let images = packages.iter().filter_map(|package| match &package.form {
        PackageForm::OffloadBinary(image) => Some(image),
        _ => None,
    });
    for (number, image) in images.enumerate() {
        say(format!("\nOFFLOADING IMAGE [{number}]:\nkind            {}\n", image.kind))?;
        say(format!("arch            {}\ntriple          {}\n", Printable(&image.arch), Printable(&image.triple)))?;
        say(format!("producer        {}\n", image.producer))?;
    }

    let is_bundle = |index: &usize| matches!(packages[*index].form, PackageForm::Bundle | PackageForm::Compressed(_));
    let bundles: Vec<usize> = (0..packages.len()).filter(is_bundle).collect();
    let stem = if Path::new(file).is_file() { file } else { "offload" };
    let (mut taken, mut faults) = (HashSet::new(), Vec::new());
    chosen.for_each_entry(1, LoadedEntry::clone, |entry, object| {
        let id = String::from_utf8_lossy(&entry.id);
        if let Content::Unreadable(error) = &object.kind {
            faults.push(chosen.fault(entry, error));
        } else if let Some(bundle) = bundles.binary_search(&entry.package).ok().filter(|_| id.contains(arch)) {
            let is_safe =
                |letter: char| letter.is_ascii_alphanumeric() || "+-_".contains(letter) || letter == ':' && cfg!(unix);
            let id: String =
                id.chars().take(ID_LENGTH).map(|letter| if is_safe(letter) { letter } else { '_' }).collect();
            let mut path = format!("{stem}.{bundle}.{id}");
            if !taken.insert(path.to_lowercase()) {
                path = format!("{path}.{}", entry.number);
            }
            save(&path, &object.bytes)?;
            say(format!("Extracting offload bundle: {path}\n"))?;
        }
        Ok(())
    })?;
    Error::gathered(faults)
}
