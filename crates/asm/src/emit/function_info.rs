//! `.amdgpu.info`: what LLVM from version 23 on tells its linker of each function's resources and calls.
//!
//! A record is a byte for its kind, a byte for its size, and a number, an address or an offset in `.amdgpu.strtab`.

use gfxasm_codeobj::consts::*;
use gfxasm_syntax::expr::{ExprValue, SymbolId};
use hashbrown::HashMap;

use super::module::Module;
use crate::statement::{InfoKind, InfoValue};

/// The kind of the record that starts a function.
const FUNCTION: u8 = 1;

#[derive(Default)]
pub struct FunctionInfo {
    /// Each function with the records of all its blocks.
    functions: Vec<(SymbolId, Vec<(InfoKind, InfoValue)>)>,
    indexes: HashMap<SymbolId, usize>,
}

impl FunctionInfo {
    pub fn add(&mut self, function: SymbolId, block: &[(InfoKind, InfoValue)]) {
        let index = *self.indexes.entry(function).or_insert(self.functions.len());
        self.functions.extend((index == self.functions.len()).then(|| (function, Vec::new())));
        let records = &mut self.functions[index].1;
        // The first block with any count has all of them, and its last line for each one holds.
        if block.iter().any(|record| record.0.is_count()) && !records.iter().any(|record| record.0.is_count()) {
            for kind in InfoKind::ALL.into_iter().filter(|kind| kind.is_count()) {
                let count =
                    block.iter().rfind(|record| record.0 == kind).map_or(InfoValue::Number(0), |it| it.1.clone());
                records.extend((kind != InfoKind::Agprs || count != InfoValue::Number(0)).then_some((kind, count)));
            }
        }
        records.extend(block.iter().filter(|record| !record.0.is_count()).cloned());
    }

    /// Appends the sections, if there is anything to say.
    pub fn emit(&mut self, module: &mut Module<'_>) {
        self.functions.retain(|function| !function.1.is_empty());
        // As in LLVM: first the functions with counts, then those with a type, then the others by their first record.
        let rank = |kind: InfoKind| {
            if kind.is_count() {
                0
            } else if kind == InfoKind::TypeId {
                1
            } else {
                kind as u8
            }
        };
        self.functions.sort_by_cached_key(|function| function.1.iter().map(|record| rank(record.0)).min());
        let (mut strings, mut offsets) = (vec![0], HashMap::new());
        for (function, mut records) in std::mem::take(&mut self.functions) {
            let section = module.section(b".amdgpu.info", SHT_PROGBITS, SHF_EXCLUDE, 0);
            module.switch_section(section, 0);
            records.sort_by_key(|record| record.0 as u8);
            let records = records.into_iter().map(|(kind, value)| (kind as u8, value));
            for (kind, value) in [(FUNCTION, InfoValue::Symbol(function))].into_iter().chain(records) {
                let (value, size): (ExprValue, u8) = match value {
                    InfoValue::Number(number) => (i64::from(number).into(), 4),
                    InfoValue::Symbol(id) => (ExprValue::symbol(id), 8),
                    InfoValue::Text(text) if text.is_empty() => ((-1).into(), 4),
                    InfoValue::Text(text) => {
                        let offset = offsets.entry(text).or_insert_with_key(|text: &Vec<u8>| {
                            strings.extend(text.iter().chain(&[0]));
                            (strings.len() - text.len() - 1) as i64
                        });
                        ((*offset).into(), 4)
                    }
                };
                module.put_bytes(&[kind, size]);
                module.put_value(value, size, None);
            }
        }
        if !offsets.is_empty() {
            let section = module.section(b".amdgpu.strtab", SHT_STRTAB, SHF_EXCLUDE, 0);
            module.in_section(section, |module| module.put_bytes(&strings));
        }
    }
}
