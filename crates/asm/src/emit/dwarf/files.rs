//! `.file`, and the line table's lists of directories and files.

use std::collections::BTreeMap;

use gfxasm_syntax::expr::{Binary, ExprValue};
use hashbrown::HashMap;

use crate::emit::module::{Module, push_uleb128};
use crate::environment::Env;
use crate::statement::{DebugFile, Statement};

#[derive(Default)]
pub struct FileTable {
    /// That of DWARF, which a file 0 raises to 5.
    pub version: u8,
    /// File 0, which DWARF 5 has for the unit itself.
    root: Option<DebugFile>,
    /// Each with the number of its directory.
    numbered: BTreeMap<u64, (DebugFile, u64)>,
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

impl LineStrings {
    /// Appends the offset of `text` among the strings.
    fn emit_offset(&mut self, module: &mut Module<'_>, text: &[u8]) {
        let offset = *self.offsets.entry_ref(text).or_insert_with(|| {
            self.bytes.extend(text.iter().chain(&[0]));
            (self.bytes.len() - text.len() - 1) as i64
        });
        let section = module.usual_section(b".debug_line_str");
        let start = ExprValue::symbol(module.sections.all[section as usize].symbol);
        module.put_value(start.binary(Binary::Add, offset), 4, None);
    }
}

impl FileTable {
    pub fn new(version: u8) -> FileTable {
        FileTable { version, ..FileTable::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.root.is_none() && self.numbered.is_empty()
    }

    /// Whether a row may name this file.
    pub fn has(&self, number: u64) -> bool {
        self.numbered.contains_key(&number) || (number == 0 && self.version >= 5)
    }

    /// The name of the unit's own file.
    pub fn main_name(&self) -> Vec<u8> {
        match (&self.root, self.numbered.values().next()) {
            (Some(file), _) => file.name.clone(),
            (_, Some((file, _))) => [&file.directory[..], &b"/"[..file.directory.len().min(1)], &file.name].concat(),
            _ => Vec::new(),
        }
    }

    pub fn add(&mut self, module: &Module<'_>, number: u64, mut file: DebugFile) {
        if number != 0 {
            if self.root.as_ref().is_some_and(|root| root.directory == file.directory) {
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
        module.tell_of(&Statement::File(number, &file));
        module.env.keep(2);
        module.env.keep_text(file.directory.len() + file.name.len() + file.source.as_ref().map_or(0, Vec::len));
        if number == 0 {
            (self.root, self.version) = (Some(file), self.version.max(5));
        } else if file.directory.is_empty() {
            self.numbered.insert(number, (file, 0));
        } else {
            let directory = *self.directory_numbers.entry(file.directory.clone()).or_insert_with(|| {
                self.directories.push(file.directory.clone());
                self.directories.len() as u64
            });
            self.numbered.insert(number, (file, directory));
        }
    }

    pub fn check_numbers(&self, env: Env<'_>) {
        if let Some((missing, _)) = (1..).zip(self.numbered.keys()).find(|(due, number)| due != *number) {
            env.error(None, format!("no `.file` has the number {missing}, though a higher one is used"));
        }
    }

    /// The lists as DWARF 2 to 4 have them.
    pub fn emit_plain_lists(&self, module: &mut Module<'_>) {
        let options = &module.env.options.debug;
        self.directories.iter().for_each(|directory| module.put_string(&options.remap(directory)));
        let mut bytes = vec![0];
        for (file, directory) in self.numbered.values() {
            bytes.extend(options.remap(&file.name).into_iter().chain([0]));
            push_uleb128(&mut bytes, *directory);
            bytes.extend([0, 0]);
        }
        bytes.push(0);
        module.put_bytes(&bytes);
    }

    /// The lists as DWARF 5 has them.
    pub fn emit_described_lists(&self, module: &mut Module<'_>, strings: &mut LineStrings) {
        let options = &module.env.options.debug;
        let stated = self.root.as_ref().map(|root| &root.directory[..]).filter(|name| !name.is_empty());
        let first = stated.unwrap_or(options.compilation_directory.as_bytes());
        module.put_bytes(&[1, PATH[0], PATH[1]]);
        module.put_leb128(&(self.directories.len() as i64 + 1).into(), false, None);
        for directory in [first].into_iter().chain(self.directories.iter().map(Vec::as_slice)) {
            strings.emit_offset(module, &options.remap(directory));
        }
        let numbered = || self.numbered.values().map(|(file, directory)| (file, *directory));
        let entries: Vec<_> =
            self.root.iter().map(|root| (root, 0)).chain(numbered()).take(1).chain(numbered()).collect();
        let has_checksums = entries.iter().all(|entry| entry.0.checksum.is_some());
        let has_sources = entries.iter().any(|entry| entry.0.source.is_some());
        let formats = [(&PATH[..], true), (&DIRECTORY_INDEX, true), (&MD5, has_checksums), (&SOURCE, has_sources)];
        module.put_bytes(&[formats.iter().filter(|format| format.1).count() as u8]);
        formats.iter().filter(|format| format.1).for_each(|format| module.put_bytes(format.0));
        module.put_leb128(&(entries.len() as i64).into(), false, None);
        for (file, directory) in entries {
            strings.emit_offset(module, &options.remap(&file.name));
            module.put_leb128(&(directory as i64).into(), false, None);
            if let Some(checksum) = file.checksum.filter(|_| has_checksums) {
                module.put_bytes(&checksum.to_be_bytes());
            }
            if has_sources {
                strings.emit_offset(module, file.source.as_deref().unwrap_or_default());
            }
        }
    }
}
