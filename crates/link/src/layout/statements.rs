//! A layout as directives, in both directions. Spelling and reading their tokens is left to the callers.

use std::borrow::Cow;

use gfxasm_codeobj::strings::Packing;
use gfxasm_codeobj::{Identity, Printable};

use super::{
    Frozen, FrozenPlacement, Label, Layout, LinkerStyle, Orders, Origin, OriginalKind, Pin, PinScope, SectionOverride,
    SymbolOverride,
};
use crate::{Relro, Symbolic};

/// The newest version of the directives. A source states its own with `.gfxasm_version`.
pub const VERSION: u64 = 2;

/// What every directive's name starts with.
pub const PREFIX: &str = ".gfxasm_";

const LABELS_PER_LINE: usize = 4;
const PATCH_BYTES_PER_LINE: usize = 48;

/// `.gfxasm_NAME argument, key=argument, ...`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LayoutStatement<'a> {
    pub name: &'a str,
    pub arguments: Vec<StatementArgument<'a>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StatementArgument<'a> {
    pub key: Option<&'a str>,
    pub value: StatementValue<'a>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StatementValue<'a> {
    Number(u64),
    /// A label or a keyword, which needs quotes only if it is no identifier.
    Word(Cow<'a, [u8]>),
    /// Always in quotes. Where a statement is read, a word does as well.
    String(Cow<'a, [u8]>),
}

type Applied<T = ()> = Result<T, String>;

/// The value of a `key=value` argument, and the field that it sets.
trait StatedField {
    fn value(&self) -> StatementValue<'_>;
    fn set(&mut self, value: &StatementValue) -> Applied;
}

impl StatementValue<'_> {
    fn number(&self) -> Applied<u64> {
        if let StatementValue::Number(number) = *self { Ok(number) } else { Err("expected a number".into()) }
    }

    fn text(&self) -> Applied<&[u8]> {
        if let StatementValue::Word(text) | StatementValue::String(text) = self {
            Ok(text)
        } else {
            Err("expected a name".into())
        }
    }

    fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Applied<T> {
        let found = choices.iter().find(|choice| self.text() == Ok(choice.0.as_bytes()));
        let names = || choices.iter().map(|choice| choice.0).collect::<Vec<_>>().join(", ");
        found.map(|choice| choice.1).ok_or_else(|| format!("expected one of: {}", names()))
    }
}

fn word(text: &(impl AsRef<[u8]> + ?Sized)) -> StatementValue<'_> {
    StatementValue::Word(text.as_ref().into())
}

macro_rules! number_fields {
    ($($type:ty),*) => {$(
        impl StatedField for $type {
            fn value(&self) -> StatementValue<'_> {
                StatementValue::Number((*self).into())
            }

            fn set(&mut self, value: &StatementValue) -> Applied {
                *self = value.number()?.try_into().map_err(|_| "the number is too large")?;
                Ok(())
            }
        }
    )*};
}
number_fields!(u8, u32, u64);

macro_rules! choice_fields {
    ($($type:ty: $choices:expr;)*) => {$(
        impl StatedField for $type {
            fn value(&self) -> StatementValue<'_> {
                word($choices.iter().find(|choice| choice.1 == *self).map_or("", |choice| choice.0))
            }

            fn set(&mut self, value: &StatementValue) -> Applied {
                *self = value.choice(&$choices)?;
                Ok(())
            }
        }
    )*};
}
choice_fields! {
    bool: [("no", false), ("yes", true)];
    OriginalKind: [("linked", OriginalKind::Linked), ("relocatable", OriginalKind::Relocatable)];
    Packing: [("plain", Packing::Plain), ("unique", Packing::Unique), ("tails", Packing::Tails)];
    Relro: [("none", Relro::None), ("rounded", Relro::Rounded), ("padded", Relro::Padded)];
    Symbolic: [("none", Symbolic::None), ("functions", Symbolic::Functions), ("all", Symbolic::All)];
}

impl StatedField for Vec<u8> {
    fn value(&self) -> StatementValue<'_> {
        StatementValue::String(self.into())
    }

    fn set(&mut self, value: &StatementValue) -> Applied {
        *self = value.text()?.to_vec();
        Ok(())
    }
}

impl<T: StatedField + Default> StatedField for Option<T> {
    fn value(&self) -> StatementValue<'_> {
        self.as_ref().map_or(word(""), T::value)
    }

    fn set(&mut self, value: &StatementValue) -> Applied {
        self.get_or_insert_default().set(value)
    }
}

/// A record whose fields are `key=value` arguments, stated where they are not the default.
trait Keyed {
    fn arguments(&self) -> Vec<StatementArgument<'_>>;
    fn set(&mut self, key: &str, value: &StatementValue) -> Applied;

    fn with(mut self, arguments: &[StatementArgument]) -> Applied<Self>
    where
        Self: Sized,
    {
        for StatementArgument { key, value } in arguments {
            let key = key.ok_or("expected `key=value`")?;
            self.set(key, value).map_err(|why| format!("`{key}`: {why}"))?;
        }
        Ok(self)
    }
}

macro_rules! keyed {
    ($($type:ty { $($key:literal: $($field:ident).+,)* })*) => {$(
        impl Keyed for $type {
            fn arguments(&self) -> Vec<StatementArgument<'_>> {
                let (default, mut arguments) = (Self::default(), Vec::new());
                $(if self.$($field).+ != default.$($field).+ {
                    arguments.push(StatementArgument { key: Some($key), value: self.$($field).+.value() });
                })*
                arguments
            }

            fn set(&mut self, key: &str, value: &StatementValue) -> Applied {
                match key {
                    $($key => StatedField::set(&mut self.$($field).+, value),)*
                    _ => Err(format!("unknown key; there are: {}", [$($key),*].join(", "))),
                }
            }
        }
    )*};
}
keyed! {
    LinkerStyle {
        "relro": options.relro,
        "symbolic": options.symbolic,
        "text_relocations": options.text_relocations,
        "bind_now": options.bind_now,
        "soname": options.soname,
        "gnu_hash": options.gnu_hash,
        "sysv_hash": options.sysv_hash,
        "stack_segment": options.stack_segment,
        "page_size": options.page_size,
        "symtab": options.symbol_table,
        "symbol_names": symbol_names,
        "section_names": section_names,
        "dynamic_symbol": dynamic_symbol,
        "shstrtab": has_shstrtab,
        "addrsig_link": links_addrsig,
    }
    Identity {
        "os_abi": os_abi,
        "abi_version": abi_version,
        "flags": flags,
    }
    SectionOverride {
        "name": name,
        "type": kind,
        "flags": flags,
        "align": alignment,
        "entsize": entry_size,
        "link": linked_to,
        "omit": omit,
        "symbol": symbol,
        "rel": implicit_addends,
    }
    SymbolOverride {
        "name": name,
        "type": kind,
        "binding": binding,
        "other": other,
        "section": section,
        "value": value,
        "size": size,
        "omit": omit,
    }
    Frozen {
        "size": size,
        "section_table": sections_offset,
        "fingerprint": fingerprint,
        "required": required,
    }
}

fn statement<'a>(
    name: &'a str,
    values: impl IntoIterator<Item = StatementValue<'a>>,
    keyed: Vec<StatementArgument<'a>>,
) -> LayoutStatement<'a> {
    LayoutStatement {
        name,
        arguments: values.into_iter().map(|value| StatementArgument { key: None, value }).chain(keyed).collect(),
    }
}

impl Pin {
    pub fn statement(&self) -> LayoutStatement<'_> {
        let scope = match &self.scope {
            PinScope::Function => Vec::new(),
            PinScope::Variables(addresses) => [addresses.start, addresses.end].map(StatementValue::Number).into(),
            PinScope::File => vec![word("file")],
        };
        statement("pin", [word(&self.label)].into_iter().chain(scope), Vec::new())
    }
}

impl Origin {
    pub fn statement(&self) -> LayoutStatement<'_> {
        let values = [word(&self.label), StatementValue::Number(self.address), StatementValue::Number(self.size)];
        statement("origin", values.into_iter().chain(self.words.as_ref().map(StatedField::value)), Vec::new())
    }
}

impl Layout {
    /// The directives that state this layout, but for its pins and origins, which have their own.
    pub fn statements(&self) -> Vec<LayoutStatement<'_>> {
        let mut all = Vec::new();
        all.extend(self.kind.as_ref().map(|kind| statement("file", [kind.value()], self.style.arguments())));
        all.extend(self.identity.as_ref().map(|identity| statement("header", [], identity.arguments())));
        all.extend(self.sections.iter().map(|with| statement("section", [word(&with.label)], with.arguments())));
        all.extend(self.symbols.iter().map(|with| statement("symbol", [word(&with.label)], with.arguments())));
        let orders = &self.orders;
        for (name, table, labels) in [
            ("order", Some("sections"), &orders.sections),
            ("order", Some("symbols"), &orders.symbols),
            ("order", Some("symtab"), &orders.symtab),
            ("order", Some("dynsym"), &orders.dynsym),
            ("order", Some("table"), &orders.table),
            ("order", Some("contents"), &orders.contents),
            ("got", None, &self.got),
        ] {
            for line in labels.chunks(LABELS_PER_LINE) {
                all.push(statement(name, table.map(word).into_iter().chain(line.iter().map(word)), Vec::new()));
            }
        }
        if let Some(frozen) = &self.frozen {
            all.push(statement("frozen", [], frozen.arguments()));
            for place in &frozen.places {
                all.push(statement(
                    "place",
                    [place.number.into(), place.address, place.offset].map(StatementValue::Number),
                    Vec::new(),
                ));
            }
            for (start, bytes) in &frozen.patches {
                for (offset, line) in (*start..).step_by(PATCH_BYTES_PER_LINE).zip(bytes.chunks(PATCH_BYTES_PER_LINE)) {
                    all.push(statement(
                        "patch",
                        [StatementValue::Number(offset), StatementValue::String(hex::encode(line).into_bytes().into())],
                        Vec::new(),
                    ));
                }
            }
        }
        all
    }

    /// Takes in one directive, or says what is wrong with it.
    pub fn apply(&mut self, statement: &LayoutStatement) -> Result<(), String> {
        let count = statement.arguments.iter().take_while(|argument| argument.key.is_none()).count();
        let (values, keyed) = statement.arguments.split_at(count);
        let values: Vec<&StatementValue> = values.iter().map(|argument| &argument.value).collect();
        let label = |value: &StatementValue| value.text().map(<[u8]>::to_vec);
        let labels =
            |values: &[&StatementValue]| values.iter().map(|value| label(value)).collect::<Applied<Vec<Label>>>();
        let usage = |operands: &str| Err(format!("expected `{PREFIX}{} {operands}`", statement.name));
        match (statement.name, &values[..], keyed) {
            ("version", [version], []) => match version.number()? {
                1..=VERSION => {}
                number => {
                    return Err(format!("the source is in format {number}, and this gfxasm reads 1 to {VERSION}"));
                }
            },
            ("version", ..) => return usage("NUMBER"),
            ("file", [kind], _) => {
                self.kind.get_or_insert(OriginalKind::Linked).set(kind)?;
                self.style = LinkerStyle::default().with(keyed)?;
                if !self.style.options.page_size.is_power_of_two()
                    || self.style.options.page_size > crate::limits::ALIGNMENT
                {
                    self.style = LinkerStyle::default();
                    return Err("`page_size`: expected a power of two, at most 2^30".into());
                }
            }
            ("file", ..) => return usage("linked|relocatable, KEY=VALUE..."),
            ("header", [], _) => self.identity = Some(Identity::default().with(keyed)?),
            ("header", ..) => return usage("KEY=VALUE..."),
            ("section", [name], _) => {
                self.sections.push(SectionOverride { label: label(name)?, ..Default::default() }.with(keyed)?)
            }
            ("symbol", [name], _) => {
                self.symbols.push(SymbolOverride { label: label(name)?, ..Default::default() }.with(keyed)?)
            }
            ("section" | "symbol", ..) => return usage("LABEL, KEY=VALUE..."),
            ("order", [table, heads @ ..], []) => {
                let Orders { sections, symbols, symtab, dynsym, table: whole, contents } = &mut self.orders;
                let names =
                    [("sections", 0), ("symbols", 1), ("symtab", 2), ("dynsym", 3), ("table", 4), ("contents", 5)];
                [sections, symbols, symtab, dynsym, whole, contents][table.choice(&names)?].extend(labels(heads)?);
            }
            ("order", ..) => return usage("TABLE, LABEL..."),
            ("got", entries, []) => self.got.extend(labels(entries)?),
            ("got", ..) => return usage("LABEL..."),
            ("origin", [name, address, size, words @ ..], []) if words.len() <= 1 => {
                let (address, size, words) = (address.number()?, size.number()?, labels(words)?.pop());
                if address.checked_add(size).is_none()
                    || words.as_ref().is_some_and(|words| words.len() as u64 != size / 4 * 2)
                {
                    return Err("the size does not agree with the record of the words".into());
                }
                self.origins.push(Origin { label: label(name)?, address, size, words });
            }
            ("origin", ..) => return usage("LABEL, ADDRESS, SIZE[, \"WORDS\"]"),
            ("pin", [name, scope @ ..], []) if scope.len() <= 2 => {
                let scope = match scope {
                    [start, end] => PinScope::Variables(start.number()?..end.number()?),
                    [scope] => scope.choice(&[("file", ())]).map(|()| PinScope::File)?,
                    _ => PinScope::Function,
                };
                self.pins.push(Pin { label: label(name)?, scope });
            }
            ("pin", ..) => return usage("LABEL[, file | , START, END]"),
            ("frozen", [], _) => self.frozen = Some(Frozen::default().with(keyed)?),
            ("frozen", ..) => return usage("KEY=VALUE..."),
            ("place" | "patch", ..) => {
                let frozen = self.frozen.as_mut().ok_or("there is no `.gfxasm_frozen` before this line")?;
                match (statement.name, &values[..], keyed) {
                    ("place", [number, address, offset], []) => {
                        let mut place =
                            FrozenPlacement { number: 0, address: address.number()?, offset: offset.number()? };
                        place.number.set(number)?;
                        frozen.places.push(place);
                    }
                    ("place", ..) => return usage("SECTION_NUMBER, ADDRESS, OFFSET"),
                    (_, [offset, bytes], []) => {
                        let bytes = hex::decode(bytes.text()?).map_err(|_| "expected pairs of hex digits")?;
                        frozen.patches.push((offset.number()?, bytes));
                    }
                    _ => return usage("OFFSET, \"HEX\""),
                }
            }
            (name, ..) => return Err(format!("unknown directive `{PREFIX}{}`", Printable(name.as_bytes()))),
        }
        Ok(())
    }
}
