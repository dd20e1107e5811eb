//! One line of a form as a slot.

use gfxasm_isa_schema::{Bit, CodeBits, Field, Kind, Listed, OFF, OperandRole, Slot, class, flag, names_row};

use crate::Result;
use crate::expr::IsaExpr;
use crate::layout::FormatFields;
use crate::rows::Scope;
use crate::store::Store;

pub struct SlotBuilder<'a> {
    pub scope: Scope<'a>,
    pub fields: &'a FormatFields,
    pub store: &'a mut Store,
    pub table_names: &'a [String],
}

/// The set of classes that a name stands for. `a,b` joins sets.
pub fn classes(scope: Scope<'_>, names: &str) -> Result<u16> {
    names.split(',').try_fold(0, |all, name| match class::named(name) {
        Some(one) => Ok(all | one),
        None => scope.definition("class", name)?.iter().try_fold(all, |all, name| Ok(all | classes(scope, name)?)),
    })
}

/// Every field that a slot reads or writes.
pub fn fields_of(slot: &Slot) -> impl Iterator<Item = Field> {
    let bits = [slot.neg, slot.abs, slot.sext, slot.half, slot.acc, slot.scalar, slot.enable];
    bits.into_iter().chain(slot.bits).map(Bit::field).chain([slot.field])
}

/// The slot's item in a shape's list.
pub fn listed(slot: &Slot, store: &mut Store) -> Result<Listed> {
    let (first_name, place) = match slot.kind {
        Kind::Word if !slot.has(flag::SPACED) && slot.name == store.name(OFF.1) => (OFF.0, CodeBits::default()),
        _ if slot.has(flag::PLAIN) => (names_row(slot.count) + slot.base, slot.place),
        _ => Default::default(),
    };
    Ok(Listed { slot: store.slots.one(*slot)?, first_name, place })
}

impl SlotBuilder<'_> {
    /// None if the line is for an operand that the row lacks.
    pub fn build(&mut self, words: &[&str]) -> Result<Option<Slot>> {
        let mut slot = Slot::default();
        let access = match words[0] {
            "in" => flag::READ,
            "out" => flag::WRITTEN,
            _ => 0,
        };
        let options = match *words {
            [_, field, kind, class, ref options @ ..] if access != 0 => {
                slot.flags = access;
                // Unless an option says otherwise, a source has the role that its parameter is named after.
                let role = if access == flag::READ { kind.trim_start_matches(['x', 'y']) } else { "result" };
                slot.role = OperandRole::named(role).unwrap_or_default();
                if !self.register(&mut slot, field, kind, class)? {
                    return Ok(None);
                }
                options
            }
            ["literal", kind, ref options @ ..] => {
                let Some(kind) = self.scope.type_of(kind)? else { return Ok(None) };
                let count = self.scope.number(&kind.count)? as u8;
                slot = Slot { kind: Kind::Literal, constant: kind.constant, count, flags: flag::READ, ..slot };
                options
            }
            [kind, name, ref options @ ..] => {
                slot.kind = Kind::named(kind).ok_or(format!("`{kind}` is no kind of operand"))?;
                // `name=field` where the two differ, and `name=` where there is no field.
                let (name, field) = name.split_once('=').unwrap_or((name, name));
                slot.name = self.store.name(name);
                if field.contains(',') || slot.kind == Kind::List {
                    self.scattered(&mut slot, field)?;
                } else if !field.is_empty() && slot.kind != Kind::Word {
                    slot.field = self.fields.field(field)?;
                }
                options
            }
            _ => return Err("the line is too short".into()),
        };
        options.iter().try_for_each(|option| self.option(&mut slot, option))?;
        if slot.has(flag::READ) && slot.role == OperandRole::None {
            return Err("this source needs a role".into());
        }
        if slot.kind == Kind::List {
            slot.default &= (1 << slot.count) - 1;
        }
        let decorated = [slot.half, slot.acc, slot.scalar, slot.enable].iter().any(|bit| bit.exists());
        let varies = slot.count_lookup != 0 || slot.other_counts != 0 || slot.opposite.exists();
        // The field can hold constants, or scalars, that the operand cannot be.
        let is_loose =
            slot.base == 0 && slot.field.width > 7 && slot.has(flag::READ) && slot.accepts & class::INLINE_INTEGER == 0;
        let varies = varies || is_loose || slot.accepts & class::SCALAR == 0 && slot.field.width == 9;
        if slot.kind == Kind::Register && !decorated && !varies && !slot.has(flag::FIRST | flag::NEXT | flag::LOW) {
            slot.flags |= flag::PLAIN;
        }
        if slot.kind == Kind::Register {
            slot.place = CodeBits::new(slot.field, slot.shift);
        }
        let holds_all = matches!((slot.base, slot.place.mask), (0, 0x1ff) | (0x100, 0xff));
        let takes_one = slot.count == 1 && slot.accepts & class::VECTOR != 0;
        if slot.has(flag::PLAIN) && !slot.has(flag::OPTIONAL | flag::UNLISTED) && holds_all && takes_one {
            slot.flags |= flag::ANY_VGPR;
        }
        if !slot.has(flag::READ) {
            slot.flags &= !flag::BUS;
        }
        Ok(Some(slot))
    }

    fn register(&mut self, slot: &mut Slot, field: &str, kind: &str, class: &str) -> Result<bool> {
        let Some(kind) = self.scope.type_of(kind)? else { return Ok(false) };
        slot.constant = kind.constant;
        slot.accepts = classes(self.scope, kind.class.as_deref().unwrap_or(class))?;
        // `=106` is an operand that the text shows and the bits imply.
        if let Some(code) = field.strip_prefix('=') {
            slot.base = self.scope.evaluate(code)? as u16;
        } else {
            slot.field = self.fields.field(field)?;
            slot.name = self.store.name(field);
            if slot.accepts & class::VECTOR != 0 && slot.field.width < 9 {
                slot.base = 256;
            } else if slot.accepts & (class::VECTOR | class::ACCUMULATOR) == class::ACCUMULATOR && slot.field.width < 9
            {
                slot.base = 512;
            }
        }
        self.count(slot, &kind.count)?;
        slot.align = self.scope.evaluate("vector_alignment")? as u8;
        Ok(true)
    }

    fn count(&mut self, slot: &mut Slot, count: &IsaExpr) -> Result<()> {
        (slot.count, slot.count_lookup) = match self.scope.fold(count)? {
            IsaExpr::Number(count) => (count as u8, 0),
            varying => (0, self.store.lookup(&varying)?),
        };
        Ok(())
    }

    /// Bits given one by one. `-` is an item of a list that has no bit.
    fn scattered(&mut self, slot: &mut Slot, list: &str) -> Result<()> {
        for item in list.split(',').filter(|item| !item.is_empty()) {
            let bit = if item == "-" { Bit::NONE } else { self.bit(item)? };
            *slot.bits.get_mut(usize::from(slot.count)).ok_or("a list has at most eight bits")? = bit;
            slot.count += 1;
        }
        Ok(())
    }

    fn bit(&self, word: &str) -> Result<Bit> {
        if word == "1" {
            return Ok(Bit::SET);
        }
        let field = self.fields.field(word)?;
        if field.width == 1 { Ok(Bit(field.at)) } else { Err(format!("`{word}` is more than one bit")) }
    }

    fn option(&mut self, slot: &mut Slot, option: &str) -> Result<()> {
        let Some((key, value)) = option.split_once('=') else {
            match OperandRole::named(option) {
                Some(role) => slot.role = role,
                None => slot.flags |= flag::named(option).ok_or(format!("`{option}` is no option"))?,
            }
            return Ok(());
        };
        match key {
            "neg" => slot.neg = self.bit(value)?,
            "abs" => slot.abs = self.bit(value)?,
            "sext" => slot.sext = self.bit(value)?,
            "half" => slot.half = self.bit(value)?,
            "acc" => slot.acc = self.bit(value)?,
            "scalar" => slot.scalar = self.bit(value)?,
            "enable" => slot.enable = self.bit(value)?,
            "written_if" => slot.written_if = self.bit(value)?,
            "opposite" => slot.opposite = self.bit(value)?,
            "bits" => self.scattered(slot, value)?,
            "base" => slot.base = self.scope.evaluate(value)? as u16,
            "shift" => slot.shift = self.scope.evaluate(value)? as u8,
            "align" => slot.align = self.scope.evaluate(value)? as u8,
            "bank" => slot.bank = self.scope.evaluate(value)? as u8 + 1,
            "default" => slot.default = self.scope.evaluate(value)? as u8,
            "count" => self.count(slot, &IsaExpr::parse(value)?)?,
            "or" => slot.other_counts = self.store.lookup(&self.scope.fold(&IsaExpr::parse(value)?)?)?,
            "and" => slot.accepts |= classes(self.scope, value)?,
            "not" => slot.accepts &= !classes(self.scope, value)?,
            "from" => {
                let table = self.table_names.iter().position(|name| name == value);
                slot.table = table.ok_or(format!("`{value}` is no table of names"))? as u8;
            }
            _ => return Err(format!("`{key}` is no option")),
        }
        Ok(())
    }
}
