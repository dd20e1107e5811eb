//! What holds for any bytes. The fuzz target `metadata` runs these too.

use gfxasm_descriptor::kernel_code::{KernelCode, Member};
use gfxasm_descriptor::{BlockStyle, Descriptor, DescriptorNote, Directives, EntryPoint, Field, note_text};
use gfxasm_target::Settings;

/// Reads a block whose values are plain numbers.
pub fn assemble(text: &str, settings: &Settings) -> Result<Descriptor, String> {
    let (mut directives, mut notes) = (Directives::default(), Vec::new());
    for line in text.lines().map(str::trim) {
        if let Some(note) = note_text(line.as_bytes()) {
            notes.push(DescriptorNote::of_descriptor(note, settings.processor())?);
        } else if let Some((name, value)) = line.strip_prefix(".amdhsa_").and_then(|line| line.split_once(' '))
            && name != "kernel"
        {
            let field = Field::directive(name.as_bytes(), settings.processor(), None)?;
            directives.set(field, value.parse().map_err(|_| "not a number")?, settings)?;
        }
    }
    directives.check(settings).map_err(|fault| fault.message)?;
    let mut descriptor = directives.encode(settings).map_err(|fault| fault.message)?;
    notes.iter().for_each(|note| note.apply(&mut descriptor.0));
    Ok(descriptor)
}

pub fn text(descriptor: &Descriptor, settings: &Settings, style: BlockStyle) -> String {
    let mut out = Vec::new();
    descriptor.write(&mut out, b"k", EntryPoint::Kernel, settings, style);
    String::from_utf8(out).unwrap()
}

pub fn descriptor_comes_round(mut descriptor: Descriptor, settings: &Settings) {
    Descriptor::ENTRY.set(&mut descriptor.0, 0);
    for style in [BlockStyle::Source, BlockStyle::Listing] {
        let text = text(&descriptor, settings, style);
        assert_eq!(assemble(&text, settings), Ok(descriptor), "{}\n{text}", settings.id);
    }
}

pub fn kernel_code_comes_round(wanted: &KernelCode, settings: &Settings) {
    let mut out = Vec::new();
    wanted.write(&mut out, settings.processor());
    let mut code = KernelCode::new(settings);
    for line in String::from_utf8(out).unwrap().lines().map(str::trim) {
        if let Some(note) = note_text(line.as_bytes()) {
            DescriptorNote::of_kernel_code(note).unwrap().apply(&mut code.0);
        } else if let Some((name, value)) = line.split_once(" = ") {
            code.set(Member::named(name.as_bytes()).unwrap(), value.parse().unwrap()).unwrap();
        }
    }
    assert_eq!(code, *wanted);
}
