//! The text sink: statements printed again, as llvm-mc prints them.

use std::fmt::Write;

use bumpalo::Bump;
use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::section_syntax::{FLAG_LETTERS, SECTION_TYPES};
use gfxasm_syntax::Text;
use gfxasm_syntax::cursor::continues_name;
use gfxasm_syntax::expr::{SymbolId, Value};
use hashbrown::HashSet;

use crate::assembler::Assembler;
use crate::symbols::SymbolTable;

pub struct Echo<'s> {
    pub text: Text,
    pub encodings: bool,
    /// The names given to anonymous labels.
    invented: HashSet<&'s [u8]>,
    next_number: u64,
}

impl<'s> Echo<'s> {
    pub fn new(encodings: bool) -> Echo<'s> {
        Echo { text: Text::new(), encodings, invented: HashSet::new(), next_number: 0 }
    }

    pub fn fresh_name(&mut self, symbols: &SymbolTable<'s>, arena: &'s Bump) -> &'s [u8] {
        loop {
            let name = format!(".Ltmp{}", self.next_number);
            self.next_number += 1;
            if symbols.find(name.as_bytes()).is_none() {
                let name = arena.alloc_slice_copy(name.as_bytes());
                self.invented.insert(name);
                return name;
            }
        }
    }
}

/// A part of a printed line.
pub trait Show {
    fn show(&self, assembler: &Assembler<'_>, out: &mut Text);
}

/// A string with its quotes and escapes.
pub struct Quoted<'a>(pub &'a [u8]);
pub struct Hex(pub u64);

impl Show for &str {
    fn show(&self, _: &Assembler<'_>, out: &mut Text) {
        out.push(self);
    }
}

impl Show for &[u8] {
    fn show(&self, _: &Assembler<'_>, out: &mut Text) {
        out.push(self);
    }
}

impl Show for i64 {
    fn show(&self, _: &Assembler<'_>, out: &mut Text) {
        out.line(|line| line.signed(*self));
    }
}

impl Show for Hex {
    fn show(&self, _: &Assembler<'_>, out: &mut Text) {
        out.line(|line| line.hex(self.0));
    }
}

impl Show for Quoted<'_> {
    fn show(&self, _: &Assembler<'_>, out: &mut Text) {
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
    fn show(&self, assembler: &Assembler<'_>, out: &mut Text) {
        let symbol = &assembler.symbols[*self];
        let is_plain = symbol.name.iter().all(|&byte| continues_name(byte) && byte != b'?');
        show_name(symbol.name, is_plain && !symbol.name.first().is_some_and(u8::is_ascii_digit), out);
        // The source may come to use a name that an anonymous label already has.
        if symbol.temporary
            && !symbol.anonymous
            && assembler.echo.as_ref().is_some_and(|it| it.invented.contains(symbol.name))
        {
            out.push("_");
        }
    }
}

impl Show for Value {
    fn show(&self, assembler: &Assembler<'_>, out: &mut Text) {
        self.print(out, &|id, out| id.show(assembler, out));
    }
}

/// The directive that opens the current subsection.
struct CurrentSection;

impl Show for CurrentSection {
    fn show(&self, assembler: &Assembler<'_>, out: &mut Text) {
        let section = assembler.sections.current();
        let subsection = assembler.sections.pieces[assembler.sections.active as usize].subsection;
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
            name(section.key.linked_to.map_or(b"0", |id| assembler.symbols[id].name), out);
        }
        if let Some(signature) = section.key.group {
            out.push(",");
            name(assembler.symbols[signature].name, out);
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

impl Assembler<'_> {
    /// Prints the parts and a line end, if the product is text.
    #[inline]
    pub fn echo_line(&mut self, parts: &[&dyn Show]) {
        if self.echo.is_some() {
            self.echo_with(|assembler, out| {
                parts.iter().for_each(|part| part.show(assembler, out));
                out.push("\n");
            });
        }
    }

    /// Lets `print` append whole lines, if the product is text.
    #[inline(never)]
    pub fn echo_with(&mut self, print: impl FnOnce(&Self, &mut Text)) {
        let Some(mut text) = self.echo.as_mut().map(|echo| std::mem::take(&mut echo.text)) else { return };
        print(self, &mut text);
        if let Some(echo) = &mut self.echo {
            echo.text = text;
        }
    }

    pub fn echo_label(&mut self, id: SymbolId) {
        self.echo_line(&[&id, &":"]);
    }

    pub fn echo_section(&mut self) {
        self.echo_line(&[&CurrentSection]);
    }

    pub fn echo_value(&mut self, value: &Value, size: u8) {
        self.echo_line(&[&["\t.byte\t", "\t.short\t", "\t.long\t", "\t.quad\t"][size.ilog2() as usize], value]);
    }

    pub fn echo_bytes(&mut self, bytes: &[u8]) {
        match bytes {
            [] => {}
            [byte] => self.echo_value(&i64::from(*byte).into(), 1),
            [text @ .., 0] => self.echo_line(&[&"\t.asciz\t", &Quoted(text)]),
            text => self.echo_line(&[&"\t.ascii\t", &Quoted(text)]),
        }
    }
}
