//! Metadata and kernel descriptors, as bytes and as text. The first byte says what the rest is, and the second for which
//! processor.

#![no_main]

#[path = "../../crates/descriptor/tests/laws/mod.rs"]
mod descriptor_laws;
#[path = "../../crates/metadata/tests/laws/mod.rs"]
mod laws;

use gfxasm_codeobj::{Elf, notes_in};
use gfxasm_descriptor::kernel_code::KernelCode;
use gfxasm_descriptor::{Descriptor, DescriptorNote};
use gfxasm_metadata::{Manner, NoteOptions, kernels, write_note};
use gfxasm_target::{Feature, Os, Processor, Settings, TargetId, Triple};

fn settings(processor: u8, options: u8) -> Settings {
    let mut id = TargetId::new(Processor::all().nth(usize::from(processor) % Processor::all().count()).unwrap());
    if options & 1 == 1 && id.processor.has_xnack() {
        id.set(Feature::Xnack, options & 2 == 2).unwrap();
    }
    let mut settings = Settings::new(Triple::of(if options & 4 == 4 { Os::Pal } else { Os::Hsa }), Some(id));
    settings.code_object_version = 2 + options % 5;
    settings
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let &[kind, processor, ref data @ ..] = input else { return };
    let (kind, options) = (usize::from(kind % 16), kind / 16);
    let (settings, dialect) = (settings(processor, options), laws::DIALECTS[kind % 3]);
    match kind {
        0..3 => _ = laws::note_comes_round(data, dialect, NoteOptions { is_last: options & 1 == 0, keeps: None }),
        3..6 => {
            let manner = Manner { is_as_written: options & 1 == 1, padding: 0 };
            laws::text_is_refused_or_comes_round(data, dialect, manner);
        }
        6 if let Some(&bytes) = data.first_chunk() => {
            descriptor_laws::descriptor_comes_round(Descriptor(bytes), &settings);
        }
        7 if let Some(code) = KernelCode::read(data) => descriptor_laws::kernel_code_comes_round(&code, &settings),
        8 if let Ok(descriptor) = descriptor_laws::assemble(&String::from_utf8_lossy(data), &settings) => {
            descriptor_laws::descriptor_comes_round(descriptor, &settings);
        }
        9 if let Ok(note) = DescriptorNote::of_kernel_code(data) => note.apply(&mut KernelCode::new(&settings).0),
        10 => notes_in(data).for_each(|note| _ = write_note(&mut Vec::new(), &note, &settings, laws::ALL)),
        11 if let Ok(elf) = Elf::parse(data) => {
            for kernel in kernels(&elf, &elf.symbols().unwrap_or_default(), settings.processor()).0 {
                kernel.occupancy(settings.processor());
            }
        }
        _ => {}
    }
});
