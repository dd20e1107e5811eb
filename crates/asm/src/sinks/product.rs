//! From the object to the file that was asked for: linked, relocatable, or bare bytes.

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Object, Place, Printable, RelocationKind, Section};

use crate::diagnostic::Severity;
use crate::emit::{Module, ObjectParts};
use crate::options::Product;

/// An error is one or more lines, each a message about the whole file.
pub fn write(module: &Module<'_>, object: Object<'_>, parts: ObjectParts) -> Result<Vec<u8>, String> {
    let (env, mut layout, link_options) = (module.env, parts.file_layout, gfxasm_link::Options::default());
    let product = match env.options.product {
        Product::Raw => {
            return layout.check_pins(&object).map_err(|it| it.to_string()).and_then(|()| raw_bytes(object));
        }
        Product::Loadable => gfxasm_link::FileKind::Shared(&link_options),
        _ => gfxasm_link::FileKind::Relocatable,
    };
    layout.has_new_listing = env.options.embed_listing;
    let mut warnings = Vec::new();
    let written = layout.write(&env.options.name, object, product, &mut warnings);
    warnings
        .into_iter()
        .filter(|_| !env.options.is_inspected)
        .for_each(|warning| drop(env.say(Severity::Warning, None, warning)));
    written.map_err(|errors| errors.messages.join("\n"))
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
