//! What a file's producer leaves in unused fields.

use std::collections::BTreeMap;
use std::fmt;

use gfxasm_isa::schema::{Field, NamedField};
use gfxasm_isa::{Builder, Form, Instruction, Isa, Spelled, layouts};

use super::note::field_value;
use crate::{Cursor, Error, Result};

/// The name of a format (`VOP3` for `VOP3+SOURCES+DPP`) and of one of its fields.
type FieldName = (&'static str, &'static str);

/// What a file's producer leaves in unused fields, where that differs from LLVM 22. Its text (`Display`) is the
/// operand list of the directive that states it: `VOP3.src2=0x80, VOP3.vdst=0x0`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conventions {
    values: BTreeMap<FieldName, u32>,
    /// The same values as bit fields, indexed by `Shape::layout`.
    by_layout: Vec<Vec<(Field, u32)>>,
}

fn places((format, fields): (&'static str, &'static [NamedField])) -> impl Iterator<Item = (FieldName, Field)> {
    let format = format.split('+').next().unwrap_or_default();
    fields.iter().map(move |NamedField(name, field)| ((format, name.text()), *field))
}

impl Conventions {
    fn new(values: BTreeMap<FieldName, u32>) -> Conventions {
        if values.is_empty() {
            return Conventions::default();
        }
        let of_layout =
            |layout| places(layout).filter_map(|(place, field)| Some((field, *values.get(&place)?))).collect();
        Conventions { by_layout: layouts().map(of_layout).collect(), values }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.by_layout.is_empty()
    }

    /// Reads the operands of the directive, up to the end of the statement.
    pub fn parse(cursor: &mut Cursor<'_>, _isa: &Isa) -> Result<Conventions> {
        let mut values = BTreeMap::new();
        while !cursor.at_end() {
            let (at, name) = (cursor.at, cursor.name());
            let span = at..at + name.len();
            let is_it = |((format, field), _): &(FieldName, Field)| {
                name.strip_prefix(format.as_bytes()).and_then(|rest| rest.strip_prefix(b".")) == Some(field.as_bytes())
            };
            let Some((place, field)) = layouts().flat_map(places).filter(is_it).max_by_key(|(_, field)| field.width)
            else {
                return Err(Error::new(span, "expected a format and one of its fields, such as VOP3.src2"));
            };
            cursor.expect(b'=')?;
            let value = field_value(cursor)?;
            if value > field.max() {
                return Err(Error::new(span, format!("{value:#x} does not fit in {} bits", field.width)));
            }
            values.insert(place, value);
            cursor.eat(b',');
        }
        Ok(Conventions::new(values))
    }

    /// Fills the fields that the instruction does not use at all.
    pub(super) fn apply(&self, builder: &mut Builder) {
        for &(field, value) in &self.by_layout[usize::from(builder.instruction().form().shape().layout)] {
            if builder.in_use(field) == 0 {
                builder.fill(field, value);
            }
        }
    }
}

impl fmt::Display for Conventions {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries: Vec<_> =
            self.values.iter().map(|((format, field), value)| format!("{format}.{field}={value:#x}")).collect();
        out.write_str(&entries.join(", "))
    }
}

/// Finds a file's [`Conventions`] from its instructions.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// By shape: one of its forms, and how many instructions had it.
    seen: Vec<(Option<Form>, u64)>,
    /// By shape and field: how often each unusual value was there.
    votes: BTreeMap<(usize, Field, u32), u64>,
}

/// The fields that no instruction of this form uses.
fn spare_fields(form: Form) -> impl Iterator<Item = (FieldName, Field)> {
    let taken = form.operands().fold(form.shape().used, |mask, slot| mask | slot.field.mask());
    places(form.layout()).filter(move |(_, field)| field.mask() != 0 && field.mask() & taken == 0)
}

impl Survey {
    #[inline]
    fn count(&mut self, form: Form, times: u64) {
        if self.seen.len() <= form.shape_number() {
            self.seen.resize(form.shape_number() + 1, (None, 0));
        }
        let entry = &mut self.seen[form.shape_number()];
        *entry = (Some(form), entry.1 + times);
    }

    /// Counts an instruction so many times.
    #[inline]
    pub fn add(&mut self, instruction: &Instruction, times: u64) {
        let form = instruction.form();
        self.count(form, times);
        let odd = instruction.odd_filler();
        if odd != 0 && form.operands().fold(odd, |odd, slot| odd & !slot.field.mask()) != 0 {
            for NamedField(_, field) in form.layout().1.iter().filter(|named| named.1.mask() & odd != 0) {
                *self.votes.entry((form.shape_number(), *field, instruction.bits().get(*field))).or_default() += times;
            }
        }
    }

    pub fn merge(&mut self, other: &Survey) {
        for &(form, times) in &other.seen {
            form.into_iter().for_each(|form| self.count(form, times));
        }
        for (key, times) in &other.votes {
            *self.votes.entry(*key).or_default() += times;
        }
    }

    /// A value becomes the convention if most instructions have it in that field: only the others then need a note.
    pub fn conventions(&self) -> Conventions {
        let (mut totals, mut votes) = (BTreeMap::<FieldName, u64>::new(), BTreeMap::<(FieldName, u32), u64>::new());
        for (form, times) in self.seen.iter().filter_map(|&(form, times)| Some((form?, times))) {
            for (place, field) in spare_fields(form) {
                *totals.entry(place).or_default() += times;
                let shape = form.shape_number();
                for (&(_, _, value), times) in self.votes.range((shape, field, 0)..=(shape, field, u32::MAX)) {
                    *votes.entry((place, value)).or_default() += times;
                }
            }
        }
        let won = votes.into_iter().filter(|&((place, _), times)| times > 1 && 2 * times > totals[&place]);
        Conventions::new(won.map(|(key, _)| key).collect())
    }
}
