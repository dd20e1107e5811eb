//! `.file`, and the line table's lists of directories and files.

use std::collections::BTreeMap;

use gfxasm_syntax::expr::{Binary, Value, token};
use gfxasm_syntax::{Cursor, Error, Result};
use hashbrown::HashMap;

use crate::assembler::Assembler;
use crate::echo::Quoted;
use crate::sections::push_uleb128;
use crate::{limits, scan};

#[derive(Clone, Default)]
pub struct File {
    pub directory: Vec<u8>,
    pub name: Vec<u8>,
    pub checksum: Option<u128>,
    pub source: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct Files {
    /// File 0, which DWARF 5 has for the unit itself.
    pub root: Option<File>,
    /// Each with the number of its directory.
    pub numbered: BTreeMap<u64, (File, u64)>,
    directories: Vec<Vec<u8>>,
    directory_numbers: HashMap<Vec<u8>, u64>,
}

/// The strings of `.debug_line_str`, each once.
#[derive(Default)]
pub struct LineStrings {
    pub bytes: Vec<u8>,
    offsets: HashMap<Vec<u8>, i64>,
}

// The kinds of content of a DWARF 5 file entry, each with its form.
const PATH: [u8; 2] = [1, 0x1f];
const DIRECTORY_INDEX: [u8; 2] = [2, 0x0f];
const MD5: [u8; 2] = [5, 0x1e];
const SOURCE: [u8; 3] = [0x81, 0x40, 0x1f];

impl Assembler<'_> {
    pub fn file_directive(&mut self, start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
        if !cursor.peek().is_ascii_digit() {
            // On this target, the name of the source leaves no trace.
            return token::string(cursor).map(drop);
        }
        let number: u64 = scan::integer(cursor)?;
        let span = cursor.span_from(start);
        let mut file = File { name: token::string(cursor)?.into(), ..File::default() };
        if cursor.peek() == b'"' {
            file.directory = std::mem::replace(&mut file.name, token::string(cursor)?.into());
        }
        while !cursor.at_end() {
            let unexpected = *cursor;
            match cursor.name() {
                b"md5" => file.checksum = Some(scan::integer(cursor)?),
                b"source" => file.source = Some(token::string(cursor)?.into()),
                _ => return Err(unexpected.error("expected `md5` or `source`")),
            }
        }
        if self.dwarf.source.take().is_some() {
            self.dwarf.files = Files::default();
        }
        if number > limits::FILE_NUMBER {
            return Err(Error::new(span, format!("a file's number may be at most {}", limits::FILE_NUMBER)));
        }
        if self.dwarf.files.numbered.contains_key(&number) {
            return Err(Error::new(span, format!("there already is a file {number}")));
        }
        self.add_debug_file(number, file);
        Ok(())
    }

    fn compilation_directory(&self) -> &[u8] {
        let stated = self.dwarf.files.root.as_ref().map(|root| &root.directory[..]).filter(|name| !name.is_empty());
        stated.unwrap_or(self.options.debug.compilation_directory.as_bytes())
    }

    pub(super) fn add_debug_file(&mut self, number: u64, mut file: File) {
        if number != 0 {
            if self.dwarf.files.root.as_ref().is_some_and(|root| root.directory == file.directory) {
                file.directory.clear();
            }
            if file.name.is_empty() {
                (file.directory, file.name) = (Vec::new(), b"<stdin>".into());
            }
            let slash =
                memchr::memrchr(b'/', &file.name).filter(|&at| file.directory.is_empty() && at + 1 < file.name.len());
            if let Some(slash) = slash {
                file.directory = file.name[..slash.max(1)].into();
                file.name.drain(..=slash);
            }
        }
        self.echo_file(number, &file);
        self.budget.records += 2;
        self.budget.count_text(file.directory.len() + file.name.len() + file.source.as_ref().map_or(0, Vec::len));
        let files = &mut self.dwarf.files;
        if number == 0 {
            (files.root, self.dwarf.version) = (Some(file), self.dwarf.version.max(5));
        } else if file.directory.is_empty() {
            files.numbered.insert(number, (file, 0));
        } else {
            let directory = *files.directory_numbers.entry(file.directory.clone()).or_insert_with(|| {
                files.directories.push(file.directory.clone());
                files.directories.len() as u64
            });
            files.numbered.insert(number, (file, directory));
        }
    }

    fn echo_file(&mut self, number: u64, file: &File) {
        self.echo_with(|assembler, out| {
            let quoted = |text: &[u8], out: &mut _| crate::echo::Show::show(&Quoted(text), assembler, out);
            out.push(format!("\t.file\t{number} "));
            if !file.directory.is_empty() {
                quoted(&file.directory, out);
                out.push(" ");
            }
            quoted(&file.name, out);
            if let Some(checksum) = file.checksum {
                out.push(format!(" md5 0x{checksum:032x}"));
            }
            if let Some(source) = &file.source {
                out.push(" source ");
                quoted(source, out);
            }
            out.push("\n");
        });
    }

    pub(super) fn check_file_numbers(&mut self) {
        if let Some((missing, _)) = (1..).zip(self.dwarf.files.numbered.keys()).find(|(due, number)| due != *number) {
            self.error(None, format!("no `.file` has the number {missing}, though a higher one is used"));
        }
    }

    /// The lists as DWARF 2 to 4 have them.
    pub(super) fn emit_plain_file_lists(&mut self) {
        let files = std::mem::take(&mut self.dwarf.files);
        files.directories.iter().for_each(|directory| self.put_string(&self.remap_path(directory)));
        self.emit_bytes(&[0]);
        for (file, directory) in files.numbered.values() {
            let mut entry = [&self.remap_path(&file.name)[..], &[0]].concat();
            push_uleb128(&mut entry, *directory);
            self.emit_bytes(&entry);
            self.emit_bytes(&[0, 0]);
        }
        self.emit_bytes(&[0]);
    }

    fn emit_line_string(&mut self, text: &[u8], strings: &mut LineStrings) {
        let offset = *strings.offsets.entry_ref(text).or_insert_with(|| {
            strings.bytes.extend(text.iter().chain(&[0]));
            (strings.bytes.len() - text.len() - 1) as i64
        });
        let section = self.usual_section(b".debug_line_str");
        let start = Value::symbol(self.sections.all[section as usize].symbol);
        self.emit_value(start.binary(Binary::Add, offset), 4, None);
    }

    /// The lists as DWARF 5 has them.
    pub(super) fn emit_described_file_lists(&mut self, strings: &mut LineStrings) {
        let first_directory = self.compilation_directory().to_vec();
        let Files { root, numbered, directories, .. } = std::mem::take(&mut self.dwarf.files);
        self.emit_bytes(&[1, PATH[0], PATH[1]]);
        self.put_leb128((directories.len() as i64 + 1).into(), false, None);
        for directory in std::iter::once(&first_directory).chain(&directories) {
            self.emit_line_string(&self.remap_path(directory), strings);
        }
        let first = root.map(|root| (root, 0)).or_else(|| numbered.values().next().cloned());
        let entries: Vec<(File, u64)> = first.into_iter().chain(numbered.into_values()).collect();
        let has_checksums = entries.iter().all(|entry| entry.0.checksum.is_some());
        let has_sources = entries.iter().any(|entry| entry.0.source.is_some());
        let formats = [(&PATH[..], true), (&DIRECTORY_INDEX, true), (&MD5, has_checksums), (&SOURCE, has_sources)];
        self.emit_bytes(&[formats.iter().filter(|format| format.1).count() as u8]);
        formats.iter().filter(|format| format.1).for_each(|format| self.emit_bytes(format.0));
        self.put_leb128((entries.len() as i64).into(), false, None);
        for (file, directory) in entries {
            self.emit_line_string(&self.remap_path(&file.name), strings);
            self.put_leb128((directory as i64).into(), false, None);
            if let Some(checksum) = file.checksum.filter(|_| has_checksums) {
                self.emit_bytes(&checksum.to_be_bytes());
            }
            if has_sources {
                self.emit_line_string(&file.source.unwrap_or_default(), strings);
            }
        }
    }
}
