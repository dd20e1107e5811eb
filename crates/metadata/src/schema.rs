//! Checking a document against a table of its keys.

use crate::document::{Document, Error, Kind, Node, Value, shown};
use crate::{limits, yaml};

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Integer,
    /// An integer from zero to this.
    UpTo(u64),
    Flag,
    Text,
    OneOf(&'static [&'static str]),
    /// This many integers.
    Integers(u32),
    List(&'static Shape),
    /// A map that may have other keys too.
    Open(&'static [Rule]),
    Closed(&'static [Rule]),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presence {
    Required,
    /// With the number that it has when it is left out, if it is one.
    Optional(u64),
}

pub(crate) struct Rule {
    pub key: &'static str,
    pub shape: Shape,
    pub presence: Presence,
}

pub(crate) const fn required(key: &'static str, shape: Shape) -> Rule {
    Rule { key, shape, presence: Presence::Required }
}

pub(crate) const fn optional(key: &'static str, shape: Shape) -> Rule {
    Rule { key, shape, presence: Presence::Optional(0) }
}

/// What a check found.
#[derive(Default)]
pub(crate) struct Verdict {
    pub errors: Vec<Error>,
    /// Scalars that fit once they have another type.
    pub retyped: Vec<(usize, Node)>,
    /// Whether the key decides the type: `12` may be a name, and `yes` a truth value as in older releases of LLVM.
    is_lenient: bool,
}

impl Verdict {
    pub fn of(document: &Document<'_>, shape: Shape, is_lenient: bool) -> Verdict {
        let mut verdict = Verdict { is_lenient, ..Verdict::default() };
        verdict.check(document.root(), "the metadata", shape);
        verdict
    }

    pub fn apply(self, document: &mut Document<'_>) -> Result<(), Vec<Error>> {
        self.retyped.into_iter().for_each(|(index, node)| document.nodes[index] = node);
        if self.errors.is_empty() { Ok(()) } else { Err(self.errors) }
    }

    #[cold]
    fn report(&mut self, at: Value<'_>, message: String) {
        if self.errors.len() < limits::ERRORS {
            self.errors.push(Error::new(at.at(), message));
        }
    }

    fn check(&mut self, value: Value<'_>, key: &'static str, shape: Shape) {
        match shape {
            Shape::Open(rules) | Shape::Closed(rules) if value.is_map() => {
                self.check_map(value, key, rules, matches!(shape, Shape::Open(_)))
            }
            Shape::List(shape) if value.is_list() => {
                value.elements().for_each(|element| self.check(element, key, *shape))
            }
            Shape::Integers(count) if value.is_list() && value.node().len == count => {
                value.elements().for_each(|element| self.check(element, key, Shape::Integer));
            }
            _ if fits(value.node(), || value.spelling(), shape) => {}
            _ => self.retype_or_report(value, key, shape),
        }
    }

    fn check_map(&mut self, map: Value<'_>, name: &'static str, rules: &'static [Rule], is_open: bool) {
        let (mut seen, mut next) = (0u32, 0);
        for (key, value) in map.entries() {
            let spelling = key.spelling();
            // The rules are in the order in which compilers write the keys.
            let find = |rules: &[Rule]| rules.iter().position(|rule| is_word(spelling, rule.key));
            match find(&rules[next..]).map(|index| next + index).or_else(|| find(&rules[..next])) {
                Some(index) => {
                    (seen, next) = (seen | 1 << index, index + 1);
                    if !fits(value.node(), || value.spelling(), rules[index].shape) {
                        self.check(value, rules[index].key, rules[index].shape);
                    }
                }
                None if is_open => {}
                None => self.report(key, format!("unknown key `{}` in {}", shown(spelling), quoted(name))),
            }
        }
        for (index, rule) in rules.iter().enumerate() {
            if rule.presence == Presence::Required && seen >> index & 1 == 0 {
                self.report(map, format!("the key `{}` is missing here in {}", rule.key, quoted(name)));
            }
        }
    }

    #[cold]
    fn retype_or_report(&mut self, value: Value<'_>, key: &str, shape: Shape) {
        let (node, spelling) = (*value.node(), value.spelling());
        let other = match node.kind {
            Kind::Text if self.is_lenient && matches!(shape, Shape::Flag) => {
                yaml::boolean(spelling).map_or(node, |(kind, bits)| Node { kind, bits, ..node })
            }
            Kind::Text => yaml::retype(node, spelling),
            _ if node.is_scalar() && self.is_lenient => Node { kind: Kind::Text, ..node },
            _ => node,
        };
        if fits(&other, || spelling, shape) {
            return self.retyped.push((value.index, other));
        }
        let wanted = match shape {
            Shape::Integer => "an integer".into(),
            Shape::UpTo(most) => format!("an integer from 0 to {most}"),
            Shape::Flag => "true or false".into(),
            Shape::Text if node.is_scalar() => {
                "a string (write `!str` before one that reads as a number or a truth value)".into()
            }
            Shape::Text => "a string".into(),
            Shape::OneOf(words) => format!("one of {}", words.join(", ")),
            Shape::Integers(count) => format!("a list of {count} integers"),
            Shape::List(_) => "a list".into(),
            Shape::Open(_) | Shape::Closed(_) => "keys and values".into(),
        };
        let found = if spelling.is_empty() { String::new() } else { format!(", not `{}`", shown(spelling)) };
        self.report(value, format!("{} takes {wanted}{found}", quoted(key)));
    }
}

fn quoted(name: &str) -> String {
    if name.contains(' ') { name.into() } else { format!("`{name}`") }
}

/// The last byte tells most words of one length apart without a call.
#[inline]
fn is_word(text: &[u8], word: &str) -> bool {
    text.len() == word.len() && text.last() == word.as_bytes().last() && text == word.as_bytes()
}

#[inline]
fn fits<'t>(node: &Node, spelling: impl Fn() -> &'t [u8], shape: Shape) -> bool {
    match (shape, node.kind) {
        (Shape::Integer, Kind::Unsigned | Kind::Negative)
        | (Shape::Flag, Kind::Boolean)
        | (Shape::Text, Kind::Text) => true,
        (Shape::UpTo(most), Kind::Unsigned) => node.bits <= most,
        (Shape::OneOf(words), Kind::Text) => {
            let spelling = spelling();
            words.iter().any(|word| is_word(spelling, word))
        }
        _ => false,
    }
}
