//! What a source says about its file beyond what LLVM's directives can say.
//!
//! A layout names sections and symbols by their labels: the names that the source uses, which differ from those in the
//! file where a name cannot be written or is not unique. A label that the source no longer defines is passed over, so
//! that a kernel can be removed or renamed without touching the layout.

mod arrangement;
mod frozen;
mod normal;
mod order;
pub mod statements;

use gfxasm_codeobj::strings::Packing;
use gfxasm_codeobj::{Bytes, Identity, Object, Printable};

pub use frozen::{Frozen, FrozenPlacement};
pub(crate) use normal::LabelledObject;
pub(crate) use order::{heads, reorder};

pub use crate::follow::Origin;
use crate::follow::{self, Moves};
use crate::linker::{self, Exact, Linked};
use crate::{Errors, LinkInput, Options, Result};

pub type Label = Vec<u8>;

/// The prefix of labels that only mark a place, and never become a symbol of the file.
pub const PLACE_LABEL: &str = ".L_";

/// The prefix of labels for the address that the instruction before them reads from the program counter.
pub const ANCHOR_LABEL: &str = ".Lpc_";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// What kind of file the source was made from.
    pub kind: Option<OriginalKind>,
    pub style: LinkerStyle,
    pub identity: Option<Identity>,
    pub sections: Vec<SectionOverride>,
    pub symbols: Vec<SymbolOverride>,
    pub orders: Orders,
    /// The first entries of the GOT.
    pub got: Vec<Label>,
    pub origins: Vec<Origin>,
    pub pins: Vec<Pin>,
    pub frozen: Option<Frozen>,
    /// The assembler has made the embedded listing afresh, so an edit does not outdate it.
    pub has_new_listing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OriginalKind {
    Linked,
    Relocatable,
}

/// The choices that differ among linkers and assemblers, as the ones that made the file took them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinkerStyle {
    pub options: Options,
    pub symbol_names: Packing,
    pub section_names: Packing,
    /// Whether `.symtab` has `_DYNAMIC`.
    pub dynamic_symbol: bool,
    /// Whether a relocatable file has the names of its sections apart from those of its symbols.
    pub has_shstrtab: bool,
    /// Whether a relocatable file's `.llvm_addrsig` names its symbol table.
    pub links_addrsig: bool,
}

impl Default for LinkerStyle {
    fn default() -> LinkerStyle {
        LinkerStyle {
            options: Options::default(),
            symbol_names: Packing::Plain,
            section_names: Packing::Unique,
            dynamic_symbol: true,
            has_shstrtab: false,
            links_addrsig: true,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SectionOverride {
    pub label: Label,
    pub name: Option<Vec<u8>>,
    pub kind: Option<u64>,
    pub flags: Option<u64>,
    pub alignment: Option<u64>,
    pub entry_size: Option<u64>,
    /// The section that `SHF_LINK_ORDER` refers to.
    pub linked_to: Option<Label>,
    /// The section is left out of the file as long as it is empty.
    pub omit: bool,
    /// The section gets a section symbol even if nothing refers to that.
    pub symbol: bool,
    /// Its relocations are `SHT_REL`. In a source that states its kind of file, all others are `SHT_RELA`.
    pub implicit_addends: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SymbolOverride {
    pub label: Label,
    pub name: Option<Vec<u8>>,
    pub kind: Option<u64>,
    pub binding: Option<u64>,
    pub other: Option<u64>,
    /// One of ELF's reserved section numbers.
    pub section: Option<u64>,
    pub value: Option<u64>,
    pub size: Option<u64>,
    /// `.symtab` does not list it.
    pub omit: bool,
}

/// How tables depart from their natural order. Each label starts a run of entries that are in natural order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Orders {
    pub sections: Vec<Label>,
    /// The order of the object's symbols, which the other tables follow.
    pub symbols: Vec<Label>,
    pub symtab: Vec<Label>,
    pub dynsym: Vec<Label>,
    /// The whole section table of a relocatable file, and the order in which the sections' bytes lie.
    pub table: Vec<Label>,
    pub contents: Vec<Label>,
}

/// A function whose code computes addresses that no label follows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    pub label: Label,
    pub scope: PinScope,
}

/// What an edit must leave in place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PinScope {
    /// The function's instructions, relative to one another.
    Function,
    /// The variables that were at these addresses, relative to one another.
    Variables(std::ops::Range<u64>),
    File,
}

/// What a source calls each section and symbol of an object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels<'a> {
    pub sections: Vec<Label>,
    pub symbols: Vec<Bytes<'a>>,
    /// For each symbol, whether a linked file's `.symtab` leaves it out.
    pub unlisted: Vec<bool>,
}

/// The kind of file to write.
#[derive(Clone, Copy, Debug)]
pub enum FileKind<'a> {
    Relocatable,
    Shared(&'a Options),
}

/// How often a link is repeated while loaded debug data changes its size, and so the addresses that it describes.
const SETTLING_ROUNDS: usize = 8;

impl Layout {
    /// The file for `object`, which messages call `name`. An empty layout gives what llvm-mc or ld.lld would write.
    pub fn write(&self, name: &str, object: Object, product: FileKind, warnings: &mut Vec<String>) -> Result<Vec<u8>> {
        let plain = |object: &Object| match product {
            FileKind::Relocatable => Ok(object.write()?),
            FileKind::Shared(options) => crate::link(&[LinkInput { name, object }], options),
        };
        if *self == (Layout { has_new_listing: self.has_new_listing, ..Layout::default() }) {
            return plain(&object);
        }
        let mut model = LabelledObject::new(object, self);
        match (self.kind, product) {
            (Some(OriginalKind::Linked), FileKind::Shared(asked)) => {
                let (no_undefined, build_id) = (asked.no_undefined, asked.build_id.clone());
                let options = Options { no_undefined, build_id, ..self.style.options.clone() };
                self.write_linked(name, model, &options, warnings)
            }
            (kind, _) => {
                let moves = Moves::unlinked(&self.origins, &model);
                let keeps_addresses = kind != Some(OriginalKind::Linked);
                moves.check_pins(&self.pins, keeps_addresses)?;
                if kind.is_some() {
                    follow::drop_stale(&mut model, &moves, keeps_addresses, warnings);
                }
                let is_same_kind = kind == Some(OriginalKind::Relocatable) && matches!(product, FileKind::Relocatable);
                if let Some(frozen) = &self.frozen {
                    let (mut image, contents) = self.relocatable(&model);
                    frozen.place_all(&mut image);
                    if let Some(file) = frozen.write(is_same_kind.then_some((image, &contents)), warnings)? {
                        return Ok(file);
                    }
                }
                if is_same_kind { Ok(self.relocatable(&model).0.write()?) } else { plain(&model.object) }
            }
        }
    }

    /// Refuses an edit that moves pinned code in an object that becomes bare bytes.
    pub fn check_pins(&self, object: &Object) -> Result<()> {
        if self.pins.is_empty() {
            return Ok(());
        }
        Moves::unlinked(&self.origins, &LabelledObject::new(object.clone(), self)).check_pins(&self.pins, true)
    }

    pub(crate) fn link<'a>(
        &'a self,
        name: &'a str,
        model: &'a LabelledObject,
        options: &Options,
        frozen: bool,
    ) -> Result<Linked<'a>> {
        let exact = Exact { layout: self, labels: &model.labels, frozen };
        linker::run(&[LinkInput { name, object: &model.object }], options, Some(exact))
    }

    fn write_linked(
        &self,
        name: &str,
        mut model: LabelledObject,
        options: &Options,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<u8>> {
        if let Some(frozen) = &self.frozen {
            let linked = self.link(name, &model, options, true)?;
            let moves = Moves::find(&self.origins, &model, |section| linked.section(section));
            let is_current = !moves.any() && (!moves.is_edited() || !follow::has_listing(&model));
            if let Some(file) = frozen.write(is_current.then_some((linked.image, &linked.section_numbers)), warnings)? {
                return Ok(file);
            }
            follow::drop_kept_relocations(&mut model, warnings);
        }

        let linked = self.link(name, &model, options, false)?;
        let mut moves = Moves::find(&self.origins, &model, |section| linked.section(section));
        moves.check_pins(&self.pins, true)?;
        if !moves.any() && !moves.is_edited() {
            return linked.write(options);
        }
        let mut addresses: Vec<u64> =
            (0..model.object.sections.len()).map(|section| linked.section(section).0).collect();
        drop(linked);

        let mut follower = follow::DebugFollower::new(&model, &self.origins);
        for round in 1.. {
            follower.update(&mut model, &moves, &addresses, round >= SETTLING_ROUNDS);
            let linked = self.link(name, &model, options, false)?;
            let before = std::mem::take(&mut addresses);
            addresses.extend((0..before.len()).map(|section| linked.section(section).0));
            if addresses == before {
                break;
            }
            moves.set_addresses(|section| addresses[section]);
        }
        moves.check_pins(&self.pins, true)?;
        follower.finish(&mut model, warnings);
        let linked = self.link(name, &model, options, false)?;
        let mut file = linked.write(options)?;
        if options.build_id.is_none() {
            linker::build_id::fill_in(&linked.image, &mut file);
        }
        Ok(file)
    }
}

impl Linked<'_> {
    /// The address and the contents of one of the object's sections.
    fn section(&self, index: usize) -> (u64, &[u8]) {
        let section = &self.image.sections[self.section_numbers[index] as usize];
        (section.header.address, &section.data)
    }
}

impl Pin {
    pub(crate) fn refusal(&self) -> Errors {
        let name = Printable(&self.label);
        let (what, remedy) = match self.scope {
            PinScope::Function => ("code inside the pinned function", "every instruction where it was"),
            PinScope::Variables(_) => ("variables apart that are pinned by", "the variables as far apart as they were"),
            PinScope::File => ("code or data that is pinned by", "every instruction where it was"),
        };
        Errors::one(format!(
            "the edit moves {what} `{name}`\n  it computes addresses from the program counter, and those cannot follow \
             the edit\n  keep {remedy}, or correct the addresses and remove the line `.gfxasm_pin {name}`"
        ))
    }
}
