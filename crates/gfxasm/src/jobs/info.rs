//! `info`: the table of a container's entries, or the tables of kernels.

use std::cmp::Reverse;
use std::io::{self, Write};

use gfxasm_container::{Content, LoadedEntry};
use gfxasm_inspect::{Column, Detail, EntryRow, Summary, listing, write_contents};
use gfxasm_render::{Page, json, object};

use crate::input::chosen::Chosen;
use crate::{Error, Input, Result};

/// The heap that a code object's metadata and its text take, for each byte of the object.
const HEAP_PER_BYTE: usize = 4;

/// The options of [`Input::info`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InfoOptions {
    /// Show the kernels of every object, even where the table of a container's entries would be shown.
    pub all: bool,
    /// One of the [`InfoOptions::sort_keys`]. The largest come first, but the lowest occupancy, and names by the
    /// alphabet.
    pub sort: Option<String>,
    /// The bytes of LDS that a launch adds to each kernel's own. With any, kernels are shown as for `all`.
    pub dynamic_lds: u32,
    /// Reverse the order.
    pub reverse: bool,
    /// Write JSON, whose fields are kept from version to version.
    pub json: bool,
    /// Colour the text for a terminal.
    pub colour: bool,
}

impl InfoOptions {
    /// The columns to sort by. `kernels` and `target` are for entries, `name` and `size` for both, the rest for
    /// kernels.
    pub fn sort_keys() -> impl Iterator<Item = &'static str> {
        Column::ALL.map(Column::name).into_iter().chain(["name", "kernels", "target"])
    }
}

impl Input {
    /// `gfxasm info`: writes the entries of a container, or the kernels where an object or kernels are chosen.
    /// [`CodeObject::kernels`](crate::CodeObject::kernels) has the same figures as values.
    ///
    /// ```
    /// let input = gfxasm::Loader::new().target("gfx1100".parse()?).read("k.s", "s_endpgm");
    /// let (mut options, mut text) = (gfxasm::InfoOptions::default(), Vec::new());
    /// options.json = true;
    /// input.info(&options, &mut text)?;
    /// assert!(String::from_utf8_lossy(&text).contains(r#""processor": "gfx1100""#));
    /// # Ok::<(), gfxasm::Error>(())
    /// ```
    pub fn info(&self, options: &InfoOptions, out: &mut dyn Write) -> Result<()> {
        if let Some(key) = options.sort.as_deref().filter(|&key| InfoOptions::sort_keys().all(|known| known != key)) {
            return Err(Error::argument(format_args!("there is no column `{key}` to sort by")));
        }
        let chosen = self.chosen()?;
        let mut tables = InfoWriter { out, file: self.name(), is_json: options.json, count: 0 };
        let is_narrowed = chosen.selection.kernels.is_some() || chosen.selection.number.is_some();
        let result = match options.all || options.dynamic_lds > 0 || chosen.container.is_one_object() || is_narrowed {
            true => kernels(options, &chosen, &mut tables),
            false => contents(options, &chosen, &mut tables),
        };
        tables.finish()?;
        result
    }

    /// `gfxasm info --listing`: the listing that graphics drivers hand to applications, for the one chosen code object.
    /// It is the embedded one, which may hold any text, or else the same made from the code.
    pub fn listing(&self) -> Result<String> {
        let chosen = self.chosen()?;
        let object = chosen.single()?;
        let summary = Summary::read(&object.bytes, chosen.read_as());
        let text = summary.and_then(|summary| listing(&summary, chosen.selection.kernels.as_ref()));
        Ok(crate::into_text(text.map_err(|error| chosen.fault(object.entry, error))?.into_owned()))
    }
}

/// The output, which grows by an object at a time.
struct InfoWriter<'a> {
    out: &'a mut dyn Write,
    file: &'a str,
    is_json: bool,
    count: usize,
}

impl InfoWriter<'_> {
    fn json_frame(&self) -> (String, String) {
        json::around_list(&object! {schema: 1, file: self.file, objects: json::StreamedList})
    }

    fn add(&mut self, text: &str) -> io::Result<()> {
        self.count += 1;
        match (self.is_json, self.count) {
            (true, 1) => write!(self.out, "{}\n{text}", self.json_frame().0),
            (true, _) => write!(self.out, ",\n{text}"),
            (false, 1) => write!(self.out, "{text}"),
            (false, _) => write!(self.out, "\n{text}"),
        }
    }

    fn finish(self) -> io::Result<()> {
        if self.is_json && self.count > 0 { write!(self.out, "{}", self.json_frame().1) } else { Ok(()) }
    }
}

fn contents(options: &InfoOptions, chosen: &Chosen, tables: &mut InfoWriter) -> Result<()> {
    let order: fn(&mut [EntryRow<'_>]) = match options.sort.as_deref() {
        None => |_| (),
        Some("size") => |rows| rows.sort_by_key(|row| Reverse(row.entry.size)),
        Some("kernels") => |rows| rows.sort_by_key(|row| Reverse(row.kernel_count)),
        Some("target" | "name") => |rows| rows.sort_by_cached_key(|row| row.entry.label()),
        Some(key) => {
            return Err(Error::argument(format!(
                "--sort {key} is for kernels: add --all, --object N or --kernel GLOB"
            )));
        }
    };
    let mut rows = Vec::new();
    chosen.for_each_entry(0, EntryRow::of, |_, row| {
        rows.push(row);
        Ok(())
    })?;
    if rows.is_empty() {
        return Err(chosen.nothing_chosen());
    }
    order(&mut rows);
    if options.reverse {
        rows.reverse();
    }
    if options.json {
        rows.iter().try_for_each(|row| tables.add(&row.to_json(&chosen.container, None)))?;
    } else {
        let mut page = Page::new(options.colour);
        write_contents(&mut page, tables.file, &chosen.container, &rows);
        tables.add(&page.text)?;
    }
    Error::gathered(rows.iter().filter_map(|row| Some(chosen.fault(row.entry, row.error()?))).collect())
}

fn kernels(options: &InfoOptions, chosen: &Chosen, tables: &mut InfoWriter) -> Result<()> {
    let column = Column::ALL.into_iter().find(|column| options.sort.as_deref() == Some(column.name()));
    if let Some(key) = options.sort.as_deref().filter(|&key| column.is_none() && key != "name") {
        return Err(Error::argument(format!(
            "--sort {key} is for the table of objects, and this is a table of kernels"
        )));
    }
    let pattern = chosen.selection.kernels.as_ref();
    let describe = |object: &LoadedEntry<'_>| {
        let mut summary = Summary::read(&object.bytes, chosen.read_as()).map_err(|error| error.to_string())?;
        let kernel_count = summary.identity.target.map(|_| summary.kernels.len());
        summary.kernels.retain(|kernel| pattern.is_none_or(|pattern| pattern.matches(kernel.entry.name)));
        summary.add_dynamic_lds(options.dynamic_lds);
        match column {
            Some(column) => summary.sort_by(column),
            None if options.sort.is_some() => summary.sort_by_name(),
            None => {}
        }
        if options.reverse {
            summary.kernels.reverse();
        }
        let mut page = Page::new(options.colour);
        if options.json {
            let row =
                EntryRow { entry: object.entry, kind: Content::Code, identity: Some(summary.identity), kernel_count };
            page.text = row.to_json(&chosen.container, Some(&summary));
        } else {
            let detail = if pattern.is_some() { Detail::Everything } else { Detail::Table };
            summary.write(&mut page, &chosen.name(object.entry), detail);
        }
        Ok((page.text, summary.warnings))
    };
    chosen.for_each(HEAP_PER_BYTE, describe, |entry, (text, warnings)| {
        chosen.input.warn(&chosen.name(entry), warnings);
        Ok(tables.add(&text)?)
    })
}
