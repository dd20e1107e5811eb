//! Changes as text and as JSON.

use std::collections::BTreeMap;

use gfxasm_demangle::demangle;
use gfxasm_render::json::{List, Members};
use gfxasm_render::{Cell, Ink, Page, json, object, write_table};
use serde::Serialize;

use super::{Both, ChangeGroup, Hunk, LoopChange, Status, UnitChange, UnitKind};
use crate::Column;
use crate::summary::shown_name;

fn ink_of(status: Status) -> Ink {
    match status {
        Status::Unchanged => Ink::Plain,
        Status::Changed => Ink::Yellow,
        Status::Added => Ink::Green,
        Status::Removed => Ink::Red,
    }
}

impl ChangeGroup {
    /// The table of the changes. [`UnitChange::write`] has the details of each.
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
        let row = |change: &UnitChange| {
            let status = Cell(ink_of(change.status), <&str>::from(change.status).into());
            let figures = columns.iter().map(|&column| change.cell(column));
            [status].into_iter().chain(figures).chain([change.mix_by_class().into(), change.title().into()]).collect()
        };
        write_table(page, "", &headings, &self.changes.iter().map(row).collect::<Vec<_>>());
    }

    /// An object for each change.
    pub fn to_json(&self) -> impl Iterator<Item = String> {
        self.changes.iter().map(|change| change.to_json(self.objects))
    }
}

fn both<T: Serialize>([old, new]: Both<T>) -> impl Serialize {
    object! {old: old, new: new}
}

impl Hunk {
    fn to_json(&self) -> impl Serialize {
        let lines =
            self.lines.iter().map(|(status, text)| object! {status: <&str>::from(status), text: text.trim_start()});
        object! {offset: both(self.offsets), lines: List(lines)}
    }
}

impl UnitChange {
    fn title(&self) -> String {
        match self.kind {
            UnitKind::Header => "(header)".into(),
            UnitKind::Kernel => shown_name(&self.name),
            kind => format!("{} ({})", shown_name(&self.name), <&str>::from(kind)),
        }
    }

    fn cell(&self, column: Column) -> Cell {
        match self.figures.map(|figures| figures[column as usize]) {
            [Some(old), Some(new)] if old != new => {
                let is_better = (new > old) == (column == Column::Occupancy);
                let ink = match column {
                    Column::Wave => Ink::Yellow,
                    _ if is_better => Ink::Green,
                    _ => Ink::Red,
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

    /// The properties, loops and lines that differ, if any do.
    pub fn write(&self, page: &mut Page) {
        if self.properties.is_empty() && self.loops.is_empty() && self.hunks.is_empty() {
            return;
        }
        page.line(Ink::Plain, "");
        page.line(Ink::Strong, self.title());
        for (name, values) in &self.properties {
            let [old, new] = values.each_ref().map(|value| value.as_deref().unwrap_or("none"));
            page.line(Ink::Yellow, format_args!("  {name}: {old} -> {new}"));
        }
        self.loops.iter().for_each(|change| change.write(page));
        for Hunk { offsets: [old, new], lines } in &self.hunks {
            page.line(Ink::Cyan, format_args!("@@ {old:#x} -> {new:#x} @@"));
            for (status, text) in lines {
                page.line(ink_of(*status), format_args!("{}{text}", [" ", " ", "+", "-"][*status as usize]));
            }
        }
    }

    fn to_json(&self, objects: Both<Option<usize>>) -> String {
        let figure = |column: Column| (column.name(), both(self.figures.map(|figures| figures[column as usize])));
        json::to_string(&object! {
            objects: both(objects),
            name: String::from_utf8_lossy(&self.name),
            demangled: demangle(&self.name),
            kind: <&str>::from(self.kind),
            status: <&str>::from(self.status),
            figures: Members(Column::ALL.map(figure).into()),
            properties: List(self.properties.iter().map(|(name, [old, new])| object! {name: name, old: old, new: new})),
            mix: Members(self.mix.clone()),
            loops: List(self.loops.iter().map(LoopChange::to_json)),
            hunks: List(self.hunks.iter().map(Hunk::to_json)),
        })
    }
}
