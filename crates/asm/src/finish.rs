//! What happens after the last statement.

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Object, Place, Printable, RelocationKind, Section};

use crate::assembler::{Assembler, Stop};
use crate::{Assembly, Product, SourceMap, amdgpu, exact};

impl<'s> Assembler<'s> {
    pub fn finish(mut self) -> Assembly {
        let mut assembly = Assembly::default();
        let gave_up = self.failed && self.stop == Stop::Everything;
        if !gave_up {
            amdgpu::end_of_source(&mut self);
            self.end_debug_directives();
        }
        if self.echo.is_some() {
            for number in self.symbols.unmet_forward_labels() {
                self.error(None, format!("no label `{number}:` follows `{number}f`"));
            }
            self.check_wave_guesses();
            self.emit_source_description();
            assembly.output = self.echo.take().map(|echo| echo.text.into_bytes()).unwrap_or_default();
        } else if !gave_up && let Some(output) = self.make_product(&mut assembly).filter(|_| !self.failed) {
            assembly.output = output;
        }
        if self.options.source_map && !self.failed {
            let sections = &self.sections;
            let row = |&(position, location)| (sections.section_of(position), sections.offset_of(position), location);
            let mut rows: Vec<_> = self.instructions.origins.iter().map(row).collect();
            rows.sort_by_key(|row| (row.0, row.1));
            let sections = sections.all.iter().map(|section| section.key.name.to_vec()).collect();
            assembly.source_map = Some(SourceMap { sources: self.sources.into_owned(), sections, rows });
        }
        Assembly { diagnostics: self.messages.all, printed: self.printed, failed: self.failed, ..assembly }
    }

    fn make_product(&mut self, assembly: &mut Assembly) -> Option<Vec<u8>> {
        let needs_processor = self.options.product != Product::Raw && !self.is_llvm() && !exact::states_header(self);
        if needs_processor && !self.settings.has_processor && !self.failed {
            self.error(None, "the source names no processor: give `--mcpu`, or start it with `.amdgcn_target`");
        }
        self.apply_linker_hints();
        // Line tables and call frames hold distances in the code, so they come between two layouts.
        if !self.lay_out() || (self.emit_debug_sections() && !self.lay_out()) {
            return None;
        }
        amdgpu::finish(self);
        self.check_wave_guesses();
        let relocations = self.resolve_fixups();
        let mut object = self.build_object(relocations);
        if self.failed {
            return None;
        }
        let lines = (self.options.listing || self.options.embed_listing).then(|| self.listing(&object));
        if let Some(lines) = &lines {
            assembly.listing = lines.with_words_of(&object);
            if self.options.embed_listing {
                crate::listing::embed(&mut object, assembly.listing.clone());
            }
        }
        let product = match self.options.product {
            Product::Raw => exact::check_raw(self, &object).and_then(|()| raw_bytes(object)),
            _ => exact::finish(self, object),
        };
        let mut product = product.map_err(|why| why.lines().for_each(|line| self.error(None, line))).ok()?;
        if let Some(linked) =
            lines.filter(|_| self.options.product == Product::Loadable).and_then(|it| it.after_linking(&mut product))
        {
            assembly.listing = linked;
        }
        Some(product)
    }
}

/// The contents of the code section, or of the only section that has any.
fn raw_bytes(mut object: Object<'_>) -> Result<Vec<u8>, String> {
    let filled = |wanted: u64| -> Vec<usize> {
        let is_wanted = |section: &Section| !section.data.is_empty() && section.flags & wanted == wanted;
        (0..object.sections.len()).filter(|&index| is_wanted(&object.sections[index])).collect()
    };
    let candidates = Some(filled(SHF_EXECINSTR)).filter(|code| !code.is_empty()).unwrap_or_else(|| filled(SHF_ALLOC));
    let index = match candidates[..] {
        [] => return Ok(Vec::new()),
        [index] => index,
        [one, other, ..] => {
            let [one, other] = [one, other].map(|index| Printable(&object.sections[index].name));
            return Err(format!("bare bytes can hold only one section, but `{one}` and `{other}` both have contents"));
        }
    };
    let mut bytes = std::mem::take(&mut object.sections[index].data).into_owned();
    for relocation in object.sections[index].relocations.iter().filter(|it| it.kind != RelocationKind::NONE) {
        let symbol = relocation.symbol.map(|symbol| &object.symbols[symbol as usize]);
        let is_relative = relocation.kind.is_pc_relative() && !relocation.kind.uses_got();
        let field =
            bytes.get_mut(relocation.offset as usize..).and_then(|rest| rest.get_mut(..relocation.kind.width()));
        let (Some(target), Some(field)) =
            (symbol.filter(|it| is_relative && it.place == Place::Section(index as u32)), field)
        else {
            let name = symbol.map_or(&[][..], |symbol| match symbol.place {
                Place::Section(section) if symbol.kind == STT_SECTION => &object.sections[section as usize].name,
                _ => &symbol.name,
            });
            return Err(format!(
                "the bytes at offset {:#x} need the address of `{}`, which only linking gives",
                relocation.offset,
                Printable(name)
            ));
        };
        let distance = (target.value.wrapping_sub(relocation.offset) as i64).wrapping_add(relocation.addend);
        let value = match relocation.kind {
            RelocationKind::REL32_HI => distance >> 32,
            RelocationKind::REL16 => distance.wrapping_sub(4) / 4,
            _ => distance,
        };
        field.copy_from_slice(&value.to_le_bytes()[..field.len()]);
    }
    Ok(bytes)
}
