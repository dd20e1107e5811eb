//! How llvm-mc prints the parts of a line: names, strings, values and sections.

use std::fmt::Write;

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::section_syntax::{FLAG_LETTERS, SECTION_TYPES};
use gfxasm_syntax::Text;
use gfxasm_syntax::cursor::continues_name;
use gfxasm_syntax::expr::{ExprValue, SymbolId};

use crate::emit::Module;

/// The text, with the module that has the names of its symbols.
pub struct TextLines<'a, 's> {
    pub text: &'a mut Text,
    pub module: &'a Module<'s>,
}

impl TextLines<'_, '_> {
    /// Prints the parts and a line end.
    pub fn line(&mut self, parts: &[&dyn Show]) {
        self.push(parts);
        self.text.push("\n");
    }

    pub fn push(&mut self, parts: &[&dyn Show]) {
        parts.iter().for_each(|part| part.show(self.module, self.text));
    }
}

/// A part of a printed line.
pub trait Show {
    fn show(&self, module: &Module<'_>, out: &mut Text);
}

/// A string with its quotes and escapes.
pub struct Quoted<'a>(pub &'a [u8]);

macro_rules! show_as_is {
    ($($text:ty),*) => {$(
        impl Show for $text {
            fn show(&self, _: &Module<'_>, out: &mut Text) {
                out.push(self);
            }
        }
    )*};
}
show_as_is!(String, &str, &[u8]);

impl Show for i64 {
    fn show(&self, _: &Module<'_>, out: &mut Text) {
        out.line(|line| line.signed(*self));
    }
}

impl Show for Quoted<'_> {
    fn show(&self, _: &Module<'_>, out: &mut Text) {
        out.push("\"");
        for &byte in self.0 {
            match byte {
                b'"' | b'\\' => out.push([b'\\', byte]),
                b' '..=b'~' => out.push([byte]),
                8..=10 | 12 | 13 => out.push([b'\\', b"btn.fr"[usize::from(byte) - 8]]),
                _ => out.push([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
            }
        }
        out.push("\"");
    }
}

fn show_name(name: &[u8], is_plain: bool, out: &mut Text) {
    if is_plain && !name.is_empty() {
        return out.push(name);
    }
    out.push("\"");
    for &byte in name {
        match byte {
            b'"' | b'\\' => out.push([b'\\', byte]),
            b'\n' => out.push("\\n"),
            _ => out.push([byte]),
        }
    }
    out.push("\"");
}

impl Show for SymbolId {
    fn show(&self, module: &Module<'_>, out: &mut Text) {
        let symbol = &module.symbols[*self];
        let is_plain = symbol.name.iter().all(|&byte| continues_name(byte) && byte != b'?');
        show_name(symbol.name, is_plain && !symbol.name.first().is_some_and(u8::is_ascii_digit), out);
        if module.symbols.clashes_with_invented(*self) {
            out.push("_");
        }
    }
}

impl Show for ExprValue {
    fn show(&self, module: &Module<'_>, out: &mut Text) {
        self.print(out, &|id, out| id.show(module, out));
    }
}

/// The directive that opens the current subsection.
pub struct CurrentSection;

impl Show for CurrentSection {
    fn show(&self, module: &Module<'_>, out: &mut Text) {
        let section = module.sections.current();
        let subsection = module.sections.pieces[module.sections.position().piece as usize].subsection;
        let name = |name: &[u8], out: &mut Text| {
            show_name(name, name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(byte)), out);
        };
        if matches!(section.key.name, b".text" | b".data")
            && section.key.unique.is_none()
            && section.key.group.is_none()
        {
            out.push("\t");
            out.push(section.key.name);
            if subsection != 0 {
                let _ = write!(out, "\t{subsection}");
            }
            return;
        }
        out.push("\t.section\t");
        name(section.key.name, out);
        out.push(",\"");
        FLAG_LETTERS.iter().filter(|row| section.flags & row.1 != 0).for_each(|row| out.push([row.0]));
        let _ = match SECTION_TYPES.iter().find(|row| row.1 == section.kind) {
            Some(row) => write!(out, "\",@{}", row.0),
            None => write!(out, "\",@{:#x}", section.kind),
        };
        if section.entry_size != 0 {
            let _ = write!(out, ",{}", section.entry_size);
        }
        if section.flags & SHF_LINK_ORDER != 0 {
            out.push(",");
            name(section.key.linked_to.map_or(b"0", |id| module.symbols[id].name), out);
        }
        if let Some(signature) = section.key.group {
            out.push(",");
            name(module.symbols[signature].name, out);
            out.push(if section.comdat { ",comdat" } else { "" });
        }
        if let Some(unique) = section.key.unique {
            let _ = write!(out, ",unique,{unique}");
        }
        if subsection != 0 {
            let _ = write!(out, "\n\t.subsection\t{subsection}");
        }
    }
}
