//! `objdump --offloading`: describes offload binaries, and saves the entries of bundles beside the input.

use std::collections::HashSet;
use std::path::Path;

use gfxasm_codeobj::Printable;
use gfxasm_container::{Container, Form, Kind, Object};

use crate::{Failure, Objects, Outcome, Output, failure};

/// The most characters of an entry's ID that go into a file name.
const ID_LENGTH: usize = 100;

/// `arch` is text that the ID of each saved entry has to contain.
pub fn write(objects: &Objects, arch: &str, out: &mut Output) -> Outcome {
    let mut say = |text: String| out.write_aside(text);
    let (file, packages) = (objects.input.name(), &objects.container.packages);
    if let Some(format) = Container::format_name(objects.input.bytes()) {
        say(format!("\n{file}:\tfile format {format}\n"))?;
    }
    let images = packages.iter().filter_map(|package| match &package.form {
        Form::OffloadBinary(image) => Some(image),
        _ => None,
    });
    for (number, image) in images.enumerate() {
        say(format!("\nOFFLOADING IMAGE [{number}]:\nkind            {}\n", image.kind))?;
        say(format!("arch            {}\ntriple          {}\n", Printable(&image.arch), Printable(&image.triple)))?;
        say(format!("producer        {}\n", image.producer))?;
    }

    let is_bundle = |index: &usize| matches!(packages[*index].form, Form::Bundle | Form::Compressed(_));
    let bundles: Vec<usize> = (0..packages.len()).filter(is_bundle).collect();
    let stem = if Path::new(file).is_file() { file } else { "offload" };
    let (mut taken, mut failed) = (HashSet::new(), false);
    objects.for_each_entry(1, Object::clone, |entry, object| {
        let id = String::from_utf8_lossy(&entry.id);
        if let Kind::Unreadable(error) = &object.kind {
            failure::error(format_args!("{}: {error}", objects.name(entry)));
            failed = true;
        } else if let Some(bundle) = bundles.binary_search(&entry.package).ok().filter(|_| id.contains(arch)) {
            let is_safe =
                |letter: char| letter.is_ascii_alphanumeric() || "+-_".contains(letter) || letter == ':' && cfg!(unix);
            let id: String =
                id.chars().take(ID_LENGTH).map(|letter| if is_safe(letter) { letter } else { '_' }).collect();
            let mut path = format!("{stem}.{bundle}.{id}");
            if !taken.insert(path.to_lowercase()) {
                path = format!("{path}.{}", entry.number);
            }
            Output::save(&path, &object.bytes)?;
            say(format!("Extracting offload bundle: {path}\n"))?;
        }
        Ok(())
    })?;
    if failed { Err(Failure::Reported) } else { Ok(()) }
}
