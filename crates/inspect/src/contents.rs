//! The table of a container's entries.

use gfxasm_codeobj::Printable;
use gfxasm_container::{Container, Content, Entry, LoadedEntry};
use gfxasm_render::{Cell, Ink, Page, counted, json, object, write_table};

use crate::{ObjectIdentity, Summary};

/// What the table says of one entry.
#[derive(Clone, Debug)]
pub struct EntryRow<'a> {
    pub entry: &'a Entry,
    pub kind: Content,
    pub identity: Option<ObjectIdentity>,
    pub kernel_count: Option<usize>,
}

impl<'a> EntryRow<'a> {
    pub fn of(object: &LoadedEntry<'a>) -> EntryRow<'a> {
        let row = EntryRow { entry: object.entry, kind: object.kind.clone(), identity: None, kernel_count: None };
        match (object.kind == Content::Code).then(|| ObjectIdentity::with_kernel_count(&object.bytes)) {
            Some(Ok((identity, kernel_count))) => EntryRow { identity: Some(identity), kernel_count, ..row },
            Some(Err(error)) => EntryRow { kind: Content::Unreadable(error), ..row },
            None => row,
        }
    }

    pub fn error(&self) -> Option<String> {
        if let Content::Unreadable(error) = &self.kind { Some(error.to_string()) } else { None }
    }

    /// With the kernels of `summary`, if it is given.
    pub fn to_json(&self, container: &Container, summary: Option<&Summary<'_>>) -> String {
        let (entry, package) = (self.entry, &container.packages[self.entry.package]);
        json::to_string(&object! {
            number: entry.number,
            id: String::from_utf8_lossy(&entry.id),
            kind: self.kind.name(),
            form: package.form.name(),
            member: package.member.as_ref().map(|(name, _)| String::from_utf8_lossy(name)),
            offset: container.range_of(entry).map(|range| range.start),
            size: entry.size,
            error: self.error(),
            code: self.identity.map(ObjectIdentity::to_json),
            kernel_count: self.kernel_count,
            kernels: summary.map(Summary::kernels_to_json),
        })
    }

    fn cells(&self, container: &Container) -> Vec<Cell> {
        let (entry, package) = (self.entry, &container.packages[self.entry.package]);
        let kind = match self.identity {
            Some(identity) => identity
                .code_object_version()
                .map_or(identity.header.abi().os.name().into(), |version| format!("code v{version}")),
            None => self.kind.name().into(),
        };
        let member = package.member.as_ref().map_or(String::new(), |(name, _)| format!(" in {}", Printable(name)));
        let (ink, label_ink) = match self.kind {
            Content::Code => (Ink::Plain, Ink::Cyan),
            Content::Unreadable(_) => (Ink::Red, Ink::Red),
            _ => (Ink::Faint, Ink::Faint),
        };
        vec![
            Cell(ink, entry.number.to_string()),
            Cell(ink, kind),
            Cell(ink, self.kernel_count.map_or(String::new(), |count| count.to_string())),
            Cell(ink, entry.size.to_string()),
            Cell(ink, container.range_of(entry).map_or(String::new(), |range| format!("{:#x}", range.start))),
            Cell(label_ink, entry.label()),
            Cell(ink, format!("{}{member}", package.form.name())),
        ]
    }
}

/// `name` must be safe to print.
pub fn write_contents(page: &mut Page, name: &str, container: &Container, rows: &[EntryRow<'_>]) {
    let objects = counted(rows.iter().filter(|row| row.kind == Content::Code).count(), "code object");
    let kernels = counted(rows.iter().filter_map(|row| row.kernel_count).sum(), "kernel");
    page.write(Ink::Strong, format_args!("{name}: "));
    page.line(Ink::Plain, format_args!("{objects}, {kernels}\n"));
    let cells: Vec<_> = rows.iter().map(|row| row.cells(container)).collect();
    write_table(page, "", &[">object", "kind", ">kernels", ">size", ">offset", "target", "form"], &cells);
}
