//! Debug information about the assembly source itself, for `-g`.

use std::collections::BTreeSet;

use gfxasm_codeobj::consts::*;
use gfxasm_syntax::expr::{Binary, ExprValue, SymbolId};
use gimli::constants::*;
use hashbrown::HashMap;

use super::ADDRESS_SIZE;
use super::files::FileTable;
use crate::emit::module::Module;
use crate::environment::SourceSpan;
use crate::scan::Excerpt;
use crate::statement::{DebugFile, LocRow};

#[derive(Default)]
pub struct SourceDescription<'s> {
    file_numbers: HashMap<String, u32>,
    /// Name, file and line, and place of each label in code.
    labels: Vec<(&'s [u8], LocRow, SymbolId)>,
    /// The sections that have instructions.
    sections: BTreeSet<u32>,
}

/// An attribute of an entry.
enum UnitAttribute {
    Text(Vec<u8>),
    /// With its form and its size.
    Number(ExprValue, DwForm, u8),
}

fn is_in_code(module: &Module<'_>) -> bool {
    module.sections.current().flags & (SHF_ALLOC | SHF_EXECINSTR) == SHF_ALLOC | SHF_EXECINSTR
}

/// In printed text, each is a `.byte` of its own.
fn put_each_byte(module: &mut Module<'_>, bytes: &[u8]) {
    bytes.iter().for_each(|&byte| module.put_bytes(&[byte]));
}

impl<'s> SourceDescription<'s> {
    /// The file's number and the line. A file is added to the table when it first has something to describe.
    fn row(&mut self, module: &Module<'_>, files: &mut FileTable, location: SourceSpan) -> LocRow {
        let (options, sources) = (module.env.options, module.env.sources());
        let ((mut name, line), (real_name, text)) =
            (sources.name_and_line(location), sources.file(sources.file_of(location)));
        if module.env.rules.copies_llvm_faults && name == real_name {
            // LLVM gives the lines of an included file to the main one.
            name = &options.name;
        }
        let number = self.file_numbers.len() as u32 + u32::from(files.version < 5);
        let file = *self.file_numbers.entry_ref(name).or_insert_with(|| {
            let directory = &options.debug.compilation_directory;
            let relative = name.strip_prefix(directory.as_str()).and_then(|rest| rest.strip_prefix('/'));
            let mut path = Vec::from(relative.filter(|_| !directory.is_empty()).unwrap_or(name));
            if let Some(stated) = options.debug.main_file_name.as_ref().filter(|_| name == options.name) {
                path.splice(memchr::memrchr(b'/', &path).map_or(0, |slash| slash + 1).., stated.bytes());
            }
            let checksum = (files.version >= 5).then(|| u128::from_be_bytes(md5::compute(text).0));
            let directory = if number == 0 { directory.as_bytes().into() } else { Vec::new() };
            files.add(module, number.into(), DebugFile { directory, name: path, checksum, source: None });
            number
        });
        LocRow { file, line, ..LocRow::default() }
    }

    pub fn add_instruction(&mut self, module: &Module<'_>, files: &mut FileTable, at: Excerpt<'_>) -> Option<LocRow> {
        let location = is_in_code(module).then(|| module.env.location(at))?;
        self.sections.insert(module.sections.current_index());
        Some(self.row(module, files, module.env.sources().outermost_call(location)))
    }

    pub fn add_label(&mut self, module: &mut Module<'s>, files: &mut FileTable, id: SymbolId, at: Excerpt<'_>) {
        if is_in_code(module) {
            let (name, row) = (module.symbols[id].name, self.row(module, files, module.env.location(at)));
            self.labels.push((name.strip_prefix(b"_").unwrap_or(name), row, module.label_here()));
        }
    }

    /// If there is any code, appends the sections and gives the label for the start of the line table.
    pub fn emit(self, module: &mut Module<'_>, files: &FileTable) -> Option<SymbolId> {
        self.sections.first()?;
        let (options, version, mut extents) = (&module.env.options.debug, files.version, Vec::new());
        for &section in &self.sections {
            let start = ExprValue::symbol(module.sections.all[section as usize].symbol);
            module.activate(module.sections.all[section as usize].pieces().last().unwrap_or_default());
            extents.push((start, ExprValue::symbol(module.label_here())));
        }
        let [unit, abbreviations] = [".debug_info", ".debug_abbrev"].map(|name| {
            module.enter(name);
            ExprValue::symbol(module.label_here())
        });
        emit_address_ranges(module, unit, &extents);

        let offset_form = if version >= 4 { DW_FORM_sec_offset } else { DW_FORM_data4 };
        let offset = |id| UnitAttribute::Number(ExprValue::symbol(id), offset_form, 4);
        let address = |value: &ExprValue| UnitAttribute::Number(value.clone(), DW_FORM_addr, ADDRESS_SIZE);
        let line_table = module.anonymous_symbol(b".");
        let mut attributes = vec![(DW_AT_stmt_list, offset(line_table))];
        if extents.len() > 1 && version >= 3 {
            attributes.push((DW_AT_ranges, offset(emit_range_list(module, &extents, version))));
        } else {
            attributes.extend([(DW_AT_low_pc, address(&extents[0].0)), (DW_AT_high_pc, address(&extents[0].1))]);
        }
        attributes.push((DW_AT_name, UnitAttribute::Text(options.remap(&files.main_name()))));
        let directory = options.remap(options.compilation_directory.as_bytes());
        attributes.extend((!directory.is_empty()).then_some((DW_AT_comp_dir, UnitAttribute::Text(directory))));
        attributes.push((DW_AT_producer, UnitAttribute::Text(options.producer.into())));
        // Every assembler gives this as its language.
        attributes.push((
            DW_AT_language,
            UnitAttribute::Number(i64::from(DW_LANG_Mips_Assembler.0).into(), DW_FORM_data2, 2),
        ));

        module.enter(".debug_abbrev");
        let form = |attribute: &UnitAttribute| {
            if let UnitAttribute::Number(_, form, _) = attribute { *form } else { DW_FORM_string }
        };
        put_each_byte(module, &[1, DW_TAG_compile_unit.0 as u8, DW_CHILDREN_yes.0]);
        attributes.iter().for_each(|(name, value)| put_each_byte(module, &[name.0 as u8, form(value).0 as u8]));
        put_each_byte(module, &[0, 0, 2, DW_TAG_label.0 as u8, DW_CHILDREN_no.0]);
        let names = [DW_AT_name, DW_AT_decl_file, DW_AT_decl_line, DW_AT_low_pc];
        let of_label = names.into_iter().zip([DW_FORM_string, DW_FORM_data4, DW_FORM_data4, DW_FORM_addr]);
        of_label.for_each(|(name, form)| put_each_byte(module, &[name.0 as u8, form.0 as u8]));
        put_each_byte(module, &[0, 0, 0]);

        module.enter(".debug_info");
        module.with_length(|module| {
            module.put_value(i64::from(version), 2, None);
            put_each_byte(module, if version >= 5 { &[DW_UT_compile.0, ADDRESS_SIZE] } else { &[] });
            module.put_value(abbreviations, 4, None);
            put_each_byte(module, if version >= 5 { &[1] } else { &[ADDRESS_SIZE, 1] });
            attributes.into_iter().for_each(|(_, attribute)| match attribute {
                UnitAttribute::Text(text) => module.put_string(&text),
                UnitAttribute::Number(value, _, size) => module.put_value(value, size, None),
            });
            for &(name, row, place) in &self.labels {
                module.put_bytes(&[2]);
                module.put_string(name);
                [row.file, row.line].into_iter().for_each(|number| module.put_value(i64::from(number), 4, None));
                module.put_value(ExprValue::symbol(place), ADDRESS_SIZE, None);
            }
            module.put_bytes(&[0]);
        });
        if module.is_printed {
            module.enter(".debug_line");
            module.place_label(line_table);
        }
        Some(line_table)
    }
}

fn emit_address_ranges(module: &mut Module<'_>, unit: ExprValue, extents: &[(ExprValue, ExprValue)]) {
    module.enter(".debug_aranges");
    module.put_value(28 + 16 * extents.len() as i64, 4, None);
    module.put_value(2, 2, None);
    module.put_value(unit, 4, None);
    put_each_byte(module, &[ADDRESS_SIZE, 0, 0, 0, 0, 0]);
    for (start, end) in extents.iter().chain(&[(0.into(), 0.into())]) {
        module.put_value(start.clone(), ADDRESS_SIZE, None);
        module.put_value(end.clone().binary(Binary::Subtract, start.clone()), ADDRESS_SIZE, None);
    }
}

/// Gives the start of the list.
fn emit_range_list(module: &mut Module<'_>, extents: &[(ExprValue, ExprValue)], version: u8) -> SymbolId {
    let list = module.anonymous_symbol(b".");
    let extents = extents.iter().cloned().map(|(start, end)| (start.clone(), end.binary(Binary::Subtract, start)));
    if version >= 5 {
        module.enter(".debug_rnglists");
        module.with_length(|module| {
            module.put_value(5, 2, None);
            put_each_byte(module, &[ADDRESS_SIZE, 0]);
            module.put_value(0, 4, None);
            module.place_label(list);
            for (start, size) in extents {
                module.put_bytes(&[DW_RLE_start_length.0]);
                module.put_value(start, ADDRESS_SIZE, None);
                module.put_leb128(&size, false, None);
            }
            module.put_bytes(&[0]);
        });
    } else {
        module.enter(".debug_ranges");
        module.place_label(list);
        let pairs = extents.flat_map(|(start, size)| [(-1).into(), start, 0.into(), size]);
        pairs.chain([0.into(), 0.into()]).for_each(|value| module.put_value(value, ADDRESS_SIZE, None));
    }
    list
}
