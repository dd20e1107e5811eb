//! Any source is assembled or refused, and whatever it gives comes round through `dis` and `as`.
//!
//! The first byte chooses the processor and the second the options.

#![no_main]

use std::collections::HashSet;

use gfxasm_asm::{Assembly, Dialect, Options, Product, Severity, assemble};
use gfxasm_target::{Os, Processor, Settings, TargetId, Triple};

/// Alignment makes large files from small sources, and they only slow the search.
const LARGEST_ROUND_TRIP: usize = 1 << 16;

fn plain_options(product: Product) -> Options {
    Options { product, file_access: false, ..Options::new("in.s") }
}

fn chosen_options(processor: u8, choices: u8) -> Options {
    let chosen = |bit: u8| choices >> bit & 1 != 0;
    let products = [Product::Relocatable, Product::Loadable, Product::Raw, Product::Text { encodings: true }];
    let mut options = plain_options(products[usize::from(choices & 3)]);
    let os = if chosen(2) { Os::Pal } else { Os::Hsa };
    options.settings =
        Settings::new(Triple::of(os), Processor::all().nth(usize::from(processor % 64)).map(TargetId::new));
    if chosen(3) {
        (options.dialect, options.states_triple) = (Dialect::Llvm, true);
    }
    options.debug.generate = chosen(4);
    options.debug.dwarf_version = 2 + processor / 64;
    (options.listing, options.embed_listing) = (chosen(5), chosen(5) && options.product != Product::Raw);
    options.source_map = chosen(6);
    options.relax_branches = chosen(7).then_some(20);
    options
}

fn rendered(assembly: &Assembly) -> String {
    assembly.diagnostics.iter().map(|diagnostic| diagnostic.render(false)).collect()
}

fn checked(source: &[u8], options: &Options) -> Assembly {
    let assembly = assemble(source, options);
    let messages = rendered(&assembly);
    assert!(!assembly.failed || messages.contains("error: "), "a failure without an error");
    assert!(!messages.chars().any(|it| it.is_control() && it != '\n' && it != '\t'), "{messages:?}");
    if options.gains_from_threads(source.len()) {
        let shared = assemble(source, &Options { threads: 2, ..options.clone() });
        assert!(shared.output == assembly.output && rendered(&shared) == messages, "two threads give something else");
    }
    assembly
}

/// Few mutated sources are right as a whole, but many are without the lines that have errors.
fn without_wrong_lines(source: &[u8], assembly: &Assembly) -> Vec<u8> {
    let errors = assembly.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
    let wrong: HashSet<u32> = errors.filter_map(|error| Some(error.place.as_ref()?.line)).collect();
    let lines = (1..).zip(source.split_inclusive(|&byte| byte == b'\n'));
    lines.filter(|(number, _)| !wrong.contains(number)).flat_map(|(_, line)| line).copied().collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [processor, choices, source @ ..] = input else { return };
    let options = chosen_options(*processor, *choices);
    let mut first = checked(source, &options);
    if first.failed {
        first = checked(&without_wrong_lines(source, &first), &options);
    }

    let is_object = matches!(options.product, Product::Relocatable | Product::Loadable);
    // With gfxasm's own directives a source can state any bytes at all, even ones that are no ELF file.
    let states_layout = source.windows(8).any(|word| word.eq_ignore_ascii_case(b".gfxasm_"));
    if first.failed || !is_object || first.output.len() > LARGEST_ROUND_TRIP {
        return;
    }
    let mut text = Vec::new();
    match gfxasm_disasm::disassemble(&first.output, &Default::default(), &mut text) {
        Err(_) if states_layout => return,
        result => result.expect("dis reads what as wrote"),
    };
    let second = assemble(&text, &plain_options(options.product));
    let text = String::from_utf8_lossy(&text);
    assert!(!second.failed, "{}\n{text}", rendered(&second));
    assert!(second.output == first.output, "other bytes come from\n{text}");
});
