//! `extract`: the code objects of a container, each by itself.

use std::io;
use std::path::Path;

use gfxasm_container::{Content, Entry, LoadedEntry};

use crate::input::chosen::Chosen;
use crate::{Error, Event, Input, Result};

/// The most characters of a file name that come from one name in the input.
const NAME_PART: usize = 80;

impl Input {
    /// The bytes of the one chosen code object, for [`CodeObject::new`](crate::CodeObject::new) or a runtime. The error
    /// for several lists them.
    pub fn object_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.chosen()?.single()?.bytes.into_owned())
    }

    /// `gfxasm extract`: gives `save` each chosen code object, with a file name that is safe and unique, on any of the
    /// loader's threads. `saved` gets the results in the file's order, on the calling thread.
    ///
    /// ```no_run
    /// let save = |name: &str, bytes: &[u8]| std::fs::write(name, bytes).map(|()| name.to_owned());
    /// gfxasm::Loader::new().open("librocsparse.so")?.extract(save, |name| Ok(println!("{name}")))?;
    /// # Ok::<(), gfxasm::Error>(())
    /// ```
    pub fn extract<T: Send>(
        &self,
        save: impl Fn(&str, &[u8]) -> io::Result<T> + Sync,
        mut saved: impl FnMut(T) -> io::Result<()>,
    ) -> Result<()> {
        let chosen = self.chosen()?;
        let (mut is_any_saved, mut faults) = (false, Vec::new());
        let work = |object: &LoadedEntry| match &object.kind {
            Content::Code => Ok(save(&file_name(&chosen, object.entry), &object.bytes)),
            other => Err(other.clone()),
        };
        chosen.for_each_entry(0, work, |entry, result| {
            is_any_saved |= result.is_ok();
            match result {
                Ok(result) => saved(result?)?,
                Err(Content::Unreadable(error)) => faults.push(chosen.fault(entry, error)),
                Err(_) if entry.size == 0 => {}
                Err(kind) => self.tell(Event::Note(&format!("{}: left alone ({})", chosen.name(entry), kind.name()))),
            }
            Ok(())
        })?;
        Error::gathered(faults)?;
        if is_any_saved { Ok(()) } else { Err(chosen.nothing_chosen()) }
    }
}

/// `libfoo-012-gfx90a_xnack-.co`. The entry's number makes it unique.
fn file_name(chosen: &Chosen, entry: &Entry) -> String {
    let file = Path::new(chosen.input.name()).file_name().unwrap_or_default().to_string_lossy();
    let stem = safe(file.split('.').next().unwrap_or_default().trim_matches(['<', '>']));
    let width = chosen.container.entries.len().to_string().len();
    let name = format!("{stem}-{:0width$}-{}.co", entry.number, safe(&entry.label()));
    name.trim_start_matches('-').to_owned()
}

fn safe(name: &str) -> String {
    let keep = |character: char| character.is_ascii_alphanumeric() || "+-".contains(character);
    name.chars().take(NAME_PART).map(|character| if keep(character) { character } else { '_' }).collect()
}
