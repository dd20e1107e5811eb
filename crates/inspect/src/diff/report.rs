//! Changes as text and as JSON.

use std::collections::BTreeMap;

use gfxasm_demangle::demangle;

use super::{Both, Change, Group, Hunk, Kind, Status};
use crate::json::Json;
use crate::summary::shown_name;
use crate::table::{Cell, Ink, Page, write_table};
use crate::{Column, json};

fn ink_of(status: Status) -> Ink {
    match status {
        Status::Unchanged => Ink::Plain,
        Status::Changed => Ink::Yellow,
        Status::Added => Ink::Green,
        Status::Removed => Ink::Red,
    }
}

impl Group {
    /// The table of the changes. [`Change::write`] has the details of each.
    pub fn write(&self, page: &mut Page) {
        page.line(Ink::Strong, format_args!("{} -> {}\n", self.names[0], self.names[1]));
        let is_used = |&column: &Column| {
            column != Column::Agprs
                || self.changes.iter().flat_map(|it| it.figures).any(|figures| figures[column as usize] > Some(0))
        };
        let columns: Vec<Column> = Column::ALL.into_iter().filter(is_used).collect();
        let numeric: Vec<String> = columns.iter().map(|column| format!(">{}", column.name())).collect();
        let headings: Vec<&str> =
            ["change"].into_iter().chain(numeric.iter().map(String::as_str)).chain(["instructions", "name"]).collect();
        let row = |change: &Change| {
            let status = Cell(ink_of(change.status), change.status.name().into());
            let figures = columns.iter().map(|&column| change.cell(column));
            [status].into_iter().chain(figures).chain([change.mix_by_class().into(), change.title().into()]).collect()
        };
        write_table(page, "", &headings, &self.changes.iter().map(row).collect::<Vec<_>>());
    }

    pub fn to_json(&self) -> impl Iterator<Item = Json> {
        self.changes.iter().map(|change| json! {"objects": both(self.objects)}.and(change.to_json()))
    }
}

fn both<T: Into<Json>>([old, new]: Both<T>) -> Json {
    json! {"old": old, "new": new}
}

impl Change {
    fn title(&self) -> String {
        match self.kind {
            Kind::Header => "(header)".into(),
            Kind::Kernel => shown_name(&self.name),
            kind => format!("{} ({})", shown_name(&self.name), kind.name()),
        }
    }

    fn cell(&self, column: Column) -> Cell {
        match self.figures.map(|figures| figures[column as usize]) {
            [Some(old), Some(new)] if old != new => {
                let is_better = (new > old) == (column == Column::Occupancy);
                let ink = if column == Column::Wave {
                    Ink::Yellow
                } else if is_better {
                    Ink::Green
                } else {
                    Ink::Red
                };
                Cell(ink, format!("{old} -> {new}"))
            }
            [old, new] => Cell(Ink::Faint, new.or(old).map_or(String::new(), |value| value.to_string())),
        }
    }

    /// An instruction's class is the first part of its name.
    fn mix_by_class(&self) -> String {
        let mut classes = BTreeMap::new();
        for (mnemonic, count) in &self.mix {
            *classes.entry(mnemonic.split('_').next().unwrap_or_default()).or_insert(0) += count;
        }
        let changed = classes.into_iter().filter(|&(_, count)| count != 0);
        changed.map(|(class, count)| format!("{class} {count:+}")).collect::<Vec<_>>().join(", ")
    }

    /// The properties and lines that differ, if any do.
    pub fn write(&self, page: &mut Page) {
        if self.properties.is_empty() && self.hunks.is_empty() {
            return;
        }
        page.line(Ink::Plain, "");
        page.line(Ink::Strong, self.title());
        for (name, values) in &self.properties {
            let [old, new] = values.each_ref().map(|value| value.as_deref().unwrap_or("none"));
            page.line(Ink::Yellow, format_args!("  {name}: {old} -> {new}"));
        }
        for Hunk { offsets: [old, new], lines } in &self.hunks {
            page.line(Ink::Cyan, format_args!("@@ {old:#x} -> {new:#x} @@"));
            for (status, text) in lines {
                page.line(ink_of(*status), format_args!("{}{text}", [" ", " ", "+", "-"][*status as usize]));
            }
        }
    }

    fn to_json(&self) -> Json {
        let figure = |column: Column| (column.name(), both(self.figures.map(|figures| figures[column as usize])));
        let line = |(status, text): &(Status, String)| json! {"status": status.name(), "text": text.trim_start()};
        let hunk =
            |hunk: &Hunk| json! {"offset": both(hunk.offsets), "lines": hunk.lines.iter().map(line).collect::<Json>()};
        json! {
            "name": self.name.as_slice(),
            "demangled": demangle(&self.name).into_owned(),
            "kind": self.kind.name(),
            "status": self.status.name(),
            "figures": Json::Object(Column::ALL.map(figure).into()),
            "properties": self.properties.iter().map(|(name, values)| json! {"name": name.as_str()}.and(both(values.clone()))).collect::<Json>(),
            "mix": Json::Object(self.mix.iter().map(|&(mnemonic, count)| (mnemonic, count.into())).collect()),
            "hunks": self.hunks.iter().map(hunk).collect::<Json>(),
        }
    }
}
