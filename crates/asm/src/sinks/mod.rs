//! The last stage: what is made of the program. The options choose the sinks.
//!
//! Text, listing, source map and symbol index listen while the source is read, as a [`Sink`]. The object needs only
//! the finished module, so a plain assembly has no listener and pays for none.

mod listing;
mod object;
mod product;
mod source_map;
mod symbol_index;
mod text;

use std::cell::RefCell;

pub use self::listing::{LISTING_SECTION, write_listing};
pub use self::source_map::{MappedStatement, SourceMap};
pub use self::symbol_index::{Occurrences, SymbolPlaces};
pub use self::text::push_encoding;
use crate::diagnostic::Diagnostic;
use crate::emit::{Module, ObjectParts, Sink};
use crate::environment::Env;
use crate::options::{Options, Product};

/// All that one run gives.
#[derive(Debug, Default)]
pub struct Assembly {
    /// The [`Product`]. After an error it is empty, unless it is text or [`Options::goes_on_after_errors`] is set.
    pub output: Vec<u8>,
    pub failed: bool,
    /// Errors and warnings, in the order in which they were found.
    pub diagnostics: Vec<Diagnostic>,
    /// What `.print` wrote.
    pub printed: Vec<u8>,
    /// If [`Options::listing`] asked for it.
    pub listing: Vec<u8>,
    /// If [`Options::source_map`] asked for it, and there was no error or the assembler was to go on.
    pub source_map: Option<SourceMap>,
    /// If [`Options::symbol_index`] asked for it. It is made in spite of errors.
    pub symbol_index: Option<SymbolPlaces>,
}

/// The listeners are in cells, since the emitter holds them while it runs.
pub struct Sinks {
    text: Option<RefCell<text::TextSink>>,
    listing: Option<RefCell<listing::ListingSink>>,
    source_map: Option<RefCell<source_map::SourceMapSink>>,
    symbol_index: Option<RefCell<symbol_index::SymbolIndexSink>>,
}

fn is_wanted(env: Env<'_>) -> bool {
    !env.failed() || env.options.goes_on_after_errors
}

impl Sinks {
    pub fn new(options: &Options) -> Sinks {
        Sinks {
            text: matches!(options.product, Product::Text { .. }).then(RefCell::default),
            listing: (options.listing || options.embed_listing).then(RefCell::default),
            source_map: options.source_map.then(RefCell::default),
            symbol_index: options.symbol_index.then(RefCell::default),
        }
    }

    pub fn listening(&self) -> Vec<&RefCell<dyn Sink>> {
        fn erased(sink: &Option<RefCell<impl Sink + 'static>>) -> Option<&RefCell<dyn Sink>> {
            Some(sink.as_ref()?)
        }
        let all = [erased(&self.text), erased(&self.listing), erased(&self.source_map), erased(&self.symbol_index)];
        all.into_iter().flatten().collect()
    }

    pub fn finish(&self, (mut module, parts): (Module<'_>, Option<ObjectParts>)) -> Assembly {
        let (env, text) = (module.env, self.text.as_ref().map(|sink| sink.take().into_bytes()));
        let file = parts.and_then(|parts| self.write_file(&mut module, parts)).filter(|_| is_wanted(env));
        let (output, listing) = file.unwrap_or((text.unwrap_or_default(), Vec::new()));
        let symbol_index = self.symbol_index.as_ref().map(|sink| sink.take().finish(&env.sources()));
        let source_map = self.source_map.as_ref().filter(|_| is_wanted(env)).map(|sink| sink.take().finish(&module));
        let (failed, diagnostics) = (env.failed(), env.take_diagnostics());
        Assembly { output, failed, diagnostics, printed: Vec::new(), listing, source_map, symbol_index }
    }

    /// Gives the file and the listing.
    fn write_file(&self, module: &mut Module<'_>, mut parts: ObjectParts) -> Option<(Vec<u8>, Vec<u8>)> {
        let env = module.env;
        let mut object = Some(object::build_object(module, &mut parts)).filter(|_| is_wanted(env) && !env.gave_up())?;
        let lines = self.listing.as_ref().map(|sink| sink.take().arrange(module, &object));
        let listing = lines.as_ref().map(|lines| lines.with_words_of(&object)).unwrap_or_default();
        if env.options.embed_listing {
            listing::embed(&mut object, listing.clone());
        }
        // After an error, what else is wrong with the file most likely follows from it.
        let is_news = !env.failed();
        if let Some((location, why)) = parts.is_from_dis.then(|| parts.anchors.find_stray(module, &object)).flatten() {
            if is_news {
                env.error(location, why);
            }
            return None;
        }
        let file = product::write(module, object, parts);
        let mut file = file.map_err(|why| why.lines().filter(|_| is_news).for_each(|it| env.error(None, it))).ok()?;
        let linked =
            lines.filter(|_| env.options.product == Product::Loadable).and_then(|it| it.after_linking(&mut file));
        Some((file, linked.unwrap_or(listing)))
    }
}
