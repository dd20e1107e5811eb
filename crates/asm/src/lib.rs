//! The assembler for AMD GPU code, as a pipeline. Each stage knows only the interface of the next.
//!
//! | stage | takes | gives | owns |
//! | --- | --- | --- | --- |
//! | `expand` | text | the lines that are to be assembled | macros, conditions, includes |
//! | `parse` | one line | `statement::Statement`s | the target, the instruction parser |
//! | `emit` | statements | a laid-out module | sections, symbols, late values |
//! | `sinks` | statements, the module | object, text, listing, source map, symbol index | their output |
//!
//! The stages run in step, line by line, because `.if` may ask for a value that the line before it has set. Such
//! questions are all that flows backwards. All stages report to one `environment::Environment`.
//! Other threads may read lines ahead (`parse::ahead`), and what was found in an expansion is kept for when it comes again.

mod byte_text;
mod diagnostic;
mod dialect;
mod directives;
mod emit;
mod environment;
mod expand;
mod files;
pub mod limits;
mod options;
mod parse;
mod scan;
mod sinks;
mod statement;

pub use byte_text::disassemble;
pub use diagnostic::{Diagnostic, Note, Severity, SourcePlace};
pub use directives::DirectiveHelp;
pub use files::{Disk, FileProvider, decode_text};
pub use gfxasm_syntax::Dialect;
pub use limits::{Limit, Limits};
pub use options::{DebugOptions, Options, Product};
pub use sinks::{Assembly, LISTING_SECTION, MappedStatement, Occurrences, SourceMap, SymbolPlaces, write_listing};

pub fn assemble(source: &[u8], options: &Options) -> Assembly {
    let (mut assembly, looks_like_llvm15) = run(source, options, options.llvm15_macros);
    if assembly.failed && looks_like_llvm15 {
        // Compatibility: such a source assembles without the flag too. The older rule must hold for all of it, since
        // a mixture can give other code without an error.
        let again = (options.dialect == Dialect::Gfxasm).then(|| run(source, options, true).0);
        if let Some(again) = again.filter(|again| !again.failed) {
            return again;
        }
        if let Some(first) = assembly.diagnostics.iter_mut().find(|it| it.severity == Severity::Error) {
            let message = "a macro here looks written for LLVM 15, which `gfxasm as --llvm15-macros` follows";
            first.notes.push(Note { message: message.into(), place: None });
        }
    }
    assembly
}

/// One pass through the pipeline. Also tells whether some macro looks written for LLVM 15.
fn run(source: &[u8], options: &Options, llvm15_macros: bool) -> (Assembly, bool) {
    if options.threads < 2 || !options.gains_from_threads(source.len()) {
        return run_with(source, options, llvm15_macros, None);
    }
    let (shared, helpers) = (
        parse::ReadAhead::new(files::without_utf8_mark(source), options),
        options.threads.min(parse::MOST_THREADS) - 1,
    );
    let assemble = || run_with(source, options, llvm15_macros, Some(&shared));
    let help = || gfxasm_parallel::in_order(0..helpers, helpers, |number| shared.help(number == 0), Ok::<(), ()>);
    gfxasm_parallel::both(options.threads, assemble, help).0
}

fn run_with(
    source: &[u8],
    options: &Options,
    llvm15_macros: bool,
    ahead: Option<&parse::ReadAhead>,
) -> (Assembly, bool) {
    let (arena, sinks, mut kept_text) = (bumpalo::Bump::new(), sinks::Sinks::new(options), Vec::new());
    let env = environment::Environment::new(options, &arena);
    let mut emitter = emit::Emitter::new(&env, sinks.listening());
    emitter.expect_source(source.len());
    let mut parser = parse::LineParser::new(&env, &mut emitter, ahead);
    let expanded = expand::expand(&env, source, llvm15_macros, &mut kept_text, &mut parser);
    if llvm15_macros && !options.llvm15_macros {
        let message = "this source assembles only as LLVM 15 reads macros, where parameters need their backslash \
                       even after `.altmacro`; say so with `--llvm15-macros`";
        env.say(Severity::Warning, None, message);
    }
    parser.finish();
    (Assembly { printed: expanded.printed, ..sinks.finish(emitter.finish()) }, expanded.looks_like_llvm15)
}
