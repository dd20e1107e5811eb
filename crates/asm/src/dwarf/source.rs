//! Debug information about the assembly source itself, for `-g`.

use std::ops::Range;

use gfxasm_codeobj::consts::*;
use gfxasm_syntax::Cursor;
use gfxasm_syntax::expr::{Binary, SymbolId, Value};
use hashbrown::HashMap;

use super::ADDRESS_SIZE;
use super::files::File;
use crate::assembler::Assembler;
use crate::sources::Location;

const COMPILE_UNIT: u8 = 0x11;
const LABEL: u8 = 0x0a;
/// `DW_LANG_Mips_Assembler`, which every assembler uses.
const LANGUAGE: i64 = 0x8001;

const FORM_ADDRESS: u8 = 0x01;
const FORM_DATA2: u8 = 0x05;
const FORM_DATA4: u8 = 0x06;
const FORM_STRING: u8 = 0x08;
const FORM_SECTION_OFFSET: u8 = 0x17;

const AT_NAME: u8 = 0x03;
const AT_LINE_TABLE: u8 = 0x10;
const AT_LOW_PC: u8 = 0x11;
const AT_HIGH_PC: u8 = 0x12;
const AT_LANGUAGE: u8 = 0x13;
const AT_DIRECTORY: u8 = 0x1b;
const AT_PRODUCER: u8 = 0x25;
const AT_FILE: u8 = 0x3a;
const AT_LINE: u8 = 0x3b;
const AT_RANGES: u8 = 0x55;

#[derive(Default)]
pub struct Description<'s> {
    file_numbers: HashMap<String, u32>,
    /// Name, file, line and place of each label in code.
    labels: Vec<(&'s [u8], u32, u32, SymbolId)>,
    /// The sections that have instructions.
    sections: std::collections::BTreeSet<u32>,
    pub line_table: Option<SymbolId>,
}

/// An attribute of an entry.
enum Attribute {
    Text(Vec<u8>),
    /// With its form and its size.
    Number(Value, u8, u8),
}

impl Assembler<'_> {
    /// The file's number and the line, if a statement in this section is to be described.
    fn source_line(&mut self, location: impl FnOnce(&mut Self) -> Location) -> Option<(u32, u32)> {
        const CODE: u64 = SHF_ALLOC | SHF_EXECINSTR;
        self.dwarf.source.as_ref().filter(|_| self.sections.current().flags & CODE == CODE)?;
        let location = location(self);
        let (mut name, line) = self.sources.name_and_line(location);
        if self.is_llvm() && name == self.sources.file(self.sources.file_of(location)).0 {
            // LLVM gives the lines of an included file to the main one.
            name = &self.options.name;
        }
        let numbers = &mut self.dwarf.source.as_mut()?.file_numbers;
        if let Some(&number) = numbers.get(name) {
            return Some((number, line));
        }
        let directory = &self.options.debug.compilation_directory;
        let relative = name.strip_prefix(directory.as_str()).and_then(|rest| rest.strip_prefix('/'));
        let mut file =
            File { name: relative.filter(|_| !directory.is_empty()).unwrap_or(name).into(), ..File::default() };
        if let Some(stated) = self.options.debug.main_file_name.as_ref().filter(|_| name == self.options.name) {
            file.name.truncate(memchr::memrchr(b'/', &file.name).map_or(0, |slash| slash + 1));
            file.name.extend_from_slice(stated.as_bytes());
        }
        let number = numbers.len() as u32 + u32::from(self.dwarf.version < 5);
        numbers.insert(name.into(), number);
        if self.dwarf.version >= 5 {
            file.checksum =
                Some(u128::from_be_bytes(md5::compute(self.sources.file(self.sources.file_of(location)).1).0));
        }
        if number == 0 {
            file.directory = directory.as_bytes().into();
        }
        self.add_debug_file(number.into(), file);
        Some((number, line))
    }

    /// An instruction from a macro gets the line of the outermost call.
    pub fn describe_instruction(&mut self, span: Range<usize>, cursor: &Cursor<'_>) {
        let outermost = |assembler: &mut Self| {
            let location = assembler.location(cursor, span);
            assembler.sources.outermost_call(location)
        };
        if let Some((file, line)) = self.source_line(outermost) {
            self.set_source_line(file, line);
            self.dwarf.source.iter_mut().for_each(|source| source.sections.extend([self.sections.current_index()]));
        }
    }

    pub fn describe_label(&mut self, id: SymbolId, span: Range<usize>, cursor: &Cursor<'_>) {
        if let Some((file, line)) = self.source_line(|assembler| assembler.location(cursor, span)) {
            let (name, place) = (self.symbols[id].name, self.label_here());
            let name = name.strip_prefix(b"_").unwrap_or(name);
            self.dwarf.source.iter_mut().for_each(|source| source.labels.push((name, file, line, place)));
        }
    }

    fn enter(&mut self, name: &str) {
        let section = self.usual_section(name.as_bytes());
        self.switch_section(section, 0);
    }

    /// Returns whether there is one.
    pub fn emit_source_description(&mut self) -> bool {
        let Some(source) = self.dwarf.source.take_if(|source| !source.sections.is_empty()) else { return false };
        let mut extents = Vec::new();
        for &section in &source.sections {
            let start = Value::symbol(self.sections.all[section as usize].symbol);
            self.activate(self.sections.all[section as usize].pieces().last().unwrap_or_default());
            extents.push((start, Value::symbol(self.label_here())));
        }
        let [unit, abbreviations] = [".debug_info", ".debug_abbrev"].map(|name| {
            self.enter(name);
            Value::symbol(self.label_here())
        });
        self.emit_address_ranges(unit, &extents);

        let version = self.dwarf.version;
        let offset =
            |id| Attribute::Number(Value::symbol(id), if version >= 4 { FORM_SECTION_OFFSET } else { FORM_DATA4 }, 4);
        let address = |value| Attribute::Number(value, FORM_ADDRESS, ADDRESS_SIZE);
        let line_table = self.anonymous_symbol(b".");
        let mut attributes = vec![(AT_LINE_TABLE, offset(line_table))];
        if extents.len() > 1 && version >= 3 {
            attributes.push((AT_RANGES, offset(self.emit_range_list(&extents))));
        } else {
            attributes
                .extend([(AT_LOW_PC, address(extents[0].0.clone())), (AT_HIGH_PC, address(extents[0].1.clone()))]);
        }
        let files = &self.dwarf.files;
        let name = files.root.as_ref().map(|root| root.name.clone()).or_else(|| {
            let (file, _) = files.numbered.values().next()?;
            Some([&file.directory[..], if file.directory.is_empty() { b"" } else { b"/" }, &file.name].concat())
        });
        attributes.push((AT_NAME, Attribute::Text(self.remap_path(&name.unwrap_or_default()))));
        let directory = self.remap_path(self.options.debug.compilation_directory.as_bytes());
        attributes.extend((!directory.is_empty()).then_some((AT_DIRECTORY, Attribute::Text(directory))));
        attributes.push((AT_PRODUCER, Attribute::Text(self.options.debug.producer.into())));
        attributes.push((AT_LANGUAGE, Attribute::Number(LANGUAGE.into(), FORM_DATA2, 2)));

        self.emit_abbreviations(&attributes);
        self.enter(".debug_info");
        self.with_length(|assembler| assembler.emit_unit(abbreviations, attributes, &source.labels));
        if self.echo.is_some() {
            self.enter(".debug_line");
            self.place_label(line_table);
        }
        self.dwarf.source = Some(Description { line_table: Some(line_table), ..source });
        true
    }

    fn emit_address_ranges(&mut self, unit: Value, extents: &[(Value, Value)]) {
        self.enter(".debug_aranges");
        self.put_value(28 + 16 * extents.len() as i64, 4, None);
        self.put_value(2, 2, None);
        self.put_value(unit, 4, None);
        self.put_each_byte(&[ADDRESS_SIZE, 0, 0, 0, 0, 0]);
        for (start, end) in extents.iter().chain(&[(0.into(), 0.into())]) {
            self.put_value(start.clone(), ADDRESS_SIZE, None);
            self.put_value(end.clone().binary(Binary::Subtract, start.clone()), ADDRESS_SIZE, None);
        }
    }

    /// Gives the start of the list.
    fn emit_range_list(&mut self, extents: &[(Value, Value)]) -> SymbolId {
        const START_AND_LENGTH: u8 = 7;
        let list = self.anonymous_symbol(b".");
        let extents = extents.iter().cloned().map(|(start, end)| (start.clone(), end.binary(Binary::Subtract, start)));
        if self.dwarf.version >= 5 {
            self.enter(".debug_rnglists");
            self.with_length(|assembler| {
                assembler.put_value(5, 2, None);
                assembler.put_each_byte(&[ADDRESS_SIZE, 0]);
                assembler.put_value(0, 4, None);
                assembler.place_label(list);
                for (start, size) in extents {
                    assembler.put_bytes(&[START_AND_LENGTH]);
                    assembler.put_value(start, ADDRESS_SIZE, None);
                    assembler.put_leb128(size, false, None);
                }
                assembler.put_bytes(&[0]);
            });
        } else {
            self.enter(".debug_ranges");
            self.place_label(list);
            let pairs = extents.flat_map(|(start, size)| [(-1).into(), start, 0.into(), size]);
            pairs.chain([0.into(), 0.into()]).for_each(|value| self.put_value(value, ADDRESS_SIZE, None));
        }
        list
    }

    fn emit_abbreviations(&mut self, attributes: &[(u8, Attribute)]) {
        self.enter(".debug_abbrev");
        self.put_each_byte(&[1, COMPILE_UNIT, 1]);
        for (name, attribute) in attributes {
            self.put_each_byte(&[
                *name,
                if let Attribute::Number(_, form, _) = attribute { *form } else { FORM_STRING },
            ]);
        }
        self.put_each_byte(&[0, 0, 2, LABEL, 0]);
        self.put_each_byte(&[AT_NAME, FORM_STRING, AT_FILE, FORM_DATA4, AT_LINE, FORM_DATA4, AT_LOW_PC, FORM_ADDRESS]);
        self.put_each_byte(&[0, 0, 0]);
    }

    fn emit_unit(
        &mut self,
        abbreviations: Value,
        attributes: Vec<(u8, Attribute)>,
        labels: &[(&[u8], u32, u32, SymbolId)],
    ) {
        let is_new = self.dwarf.version >= 5;
        self.put_value(i64::from(self.dwarf.version), 2, None);
        self.put_each_byte(if is_new { &[1, ADDRESS_SIZE] } else { &[] });
        self.put_value(abbreviations, 4, None);
        self.put_each_byte(if is_new { &[1] } else { &[ADDRESS_SIZE, 1] });
        for (_, attribute) in attributes {
            match attribute {
                Attribute::Text(text) => self.put_string(&text),
                Attribute::Number(value, _, size) => self.put_value(value, size, None),
            }
        }
        for &(name, file, line, place) in labels {
            self.put_bytes(&[2]);
            self.put_string(name);
            self.put_value(i64::from(file), 4, None);
            self.put_value(i64::from(line), 4, None);
            self.put_value(Value::symbol(place), ADDRESS_SIZE, None);
        }
        self.put_bytes(&[0]);
    }
}
