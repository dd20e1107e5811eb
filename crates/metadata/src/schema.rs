//! Checking a document against a table of its keys.

use crate::document::{Document, DocumentNode, DocumentValue, Error, NodeKind, shown};
use crate::{limits, yaml};

#[derive(Clone, Copy)]
pub(crate) enum ValueShape {
    Integer,
    /// An integer from zero to this.
    UpTo(u64),
    Flag,
    Text,
    OneOf(&'static [&'static str]),
    /// This many integers.
    Integers(u32),
    List(&'static ValueShape),
    /// A map that may have other keys too.
    Open(&'static [KeyRule]),
    Closed(&'static [KeyRule]),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presence {
    Required,
    /// An optional key, with its default if that is a number.
    Optional(u64),
}

pub(crate) struct KeyRule {
    pub key: &'static str,
    pub shape: ValueShape,
    pub presence: Presence,
}

pub(crate) const fn required(key: &'static str, shape: ValueShape) -> KeyRule {
    KeyRule { key, shape, presence: Presence::Required }
}

pub(crate) const fn optional(key: &'static str, shape: ValueShape) -> KeyRule {
    KeyRule { key, shape, presence: Presence::Optional(0) }
}

/// What a check found.
#[derive(Default)]
pub(crate) struct SchemaVerdict {
    pub errors: Vec<Error>,
    /// Scalars that fit once they have another type.
    pub retyped: Vec<(usize, DocumentNode)>,
    /// Whether the key decides the type: `12` may be a name, and `yes` a truth value as in older releases of LLVM.
    is_lenient: bool,
    /// The twins that have passed without remark, each with its key.
    passed: foldhash::HashSet<(u32, &'static str)>,
}

impl SchemaVerdict {
    pub fn of(document: &Document<'_>, shape: ValueShape, is_lenient: bool) -> SchemaVerdict {
        let mut verdict = SchemaVerdict { is_lenient, ..SchemaVerdict::default() };
        verdict.check(document.root(), "the metadata", shape);
        verdict
    }

    pub fn apply(self, document: &mut Document<'_>) -> Result<(), Vec<Error>> {
        self.retyped.into_iter().for_each(|(index, node)| document.nodes[index] = node);
        if self.errors.is_empty() { Ok(()) } else { Err(self.errors) }
    }

    #[cold]
    fn report(&mut self, at: DocumentValue<'_>, message: String) {
        if self.errors.len() < limits::ERRORS {
            self.errors.push(Error::new(at.at(), message));
        }
    }

    fn check(&mut self, value: DocumentValue<'_>, key: &'static str, shape: ValueShape) {
        match shape {
            ValueShape::Open(rules) | ValueShape::Closed(rules) if value.is_map() => {
                self.check_map(value, key, rules, matches!(shape, ValueShape::Open(_)))
            }
            ValueShape::List(shape) if value.is_list() => {
                let twin = value.twin().map(|twin| (twin, key));
                if !twin.is_some_and(|twin| self.passed.contains(&twin)) {
                    value.elements().for_each(|element| self.check(element, key, *shape));
                    self.passed.extend(twin.filter(|_| self.errors.is_empty() && self.retyped.is_empty()));
                }
            }
            ValueShape::Integers(count) if value.is_list() && value.node().len == count => {
                value.elements().for_each(|element| self.check(element, key, ValueShape::Integer));
            }
            _ if fits(value.node(), || value.spelling(), shape) => {}
            _ => self.retype_or_report(value, key, shape),
        }
    }

    fn check_map(&mut self, map: DocumentValue<'_>, name: &'static str, rules: &'static [KeyRule], is_open: bool) {
        let (mut seen, mut next) = (0u32, 0);
        for (key, value) in map.entries() {
            let spelling = key.spelling();
            // The rules are in the order in which compilers write the keys, so the next rule is usually the one.
            let find = |rules: &[KeyRule]| rules.iter().position(|rule| is_word(spelling, rule.key));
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
    fn retype_or_report(&mut self, value: DocumentValue<'_>, key: &str, shape: ValueShape) {
        let (node, spelling) = (*value.node(), value.spelling());
        let other = match node.kind {
            NodeKind::Text if self.is_lenient && matches!(shape, ValueShape::Flag) => {
                yaml::boolean(spelling).map_or(node, |(kind, bits)| DocumentNode { kind, bits, ..node })
            }
            NodeKind::Text => yaml::retype(node, spelling),
            _ if node.is_scalar() && self.is_lenient => DocumentNode { kind: NodeKind::Text, ..node },
            _ => node,
        };
        if fits(&other, || spelling, shape) {
            return self.retyped.push((value.index, other));
        }
        let wanted = match shape {
            ValueShape::Integer => "an integer".into(),
            ValueShape::UpTo(most) => format!("an integer from 0 to {most}"),
            ValueShape::Flag => "true or false".into(),
            ValueShape::Text if node.is_scalar() => {
                "a string (write `!str` before one that reads as a number or a truth value)".into()
            }
            ValueShape::Text => "a string".into(),
            ValueShape::OneOf(words) => format!("one of {}", words.join(", ")),
            ValueShape::Integers(count) => format!("a list of {count} integers"),
            ValueShape::List(_) => "a list".into(),
            ValueShape::Open(_) | ValueShape::Closed(_) => "keys and values".into(),
        };
        let found = if spelling.is_empty() { String::new() } else { format!(", not `{}`", shown(spelling)) };
        self.report(value, format!("{} takes {wanted}{found}", quoted(key)));
    }
}

fn quoted(name: &str) -> String {
    if name.contains(' ') { name.into() } else { format!("`{name}`") }
}

/// Compares keys. Their last bytes settle most cases without a call to `memcmp`.
#[inline]
fn is_word(text: &[u8], word: &str) -> bool {
    text.len() == word.len() && text.last() == word.as_bytes().last() && text == word.as_bytes()
}

#[inline]
fn fits<'t>(node: &DocumentNode, spelling: impl Fn() -> &'t [u8], shape: ValueShape) -> bool {
    match (shape, node.kind) {
        (ValueShape::Integer, NodeKind::Unsigned | NodeKind::Negative)
        | (ValueShape::Flag, NodeKind::Boolean)
        | (ValueShape::Text, NodeKind::Text) => true,
        (ValueShape::UpTo(most), NodeKind::Unsigned) => node.bits <= most,
        (ValueShape::OneOf(words), NodeKind::Text) => {
            let spelling = spelling();
            words.iter().any(|word| is_word(spelling, word))
        }
        _ => false,
    }
}
