//! Attributes that follow from other facts, such as costs.
//!
//! A formula becomes a Rust method and takes no room in the tables. So it can depend on the operation and on the set
//! without making forms differ that are otherwise stored once.

use crate::Result;
use crate::expr::IsaExpr;
use crate::facts::camel_case;
use crate::read::{IsaDescription, IsaStatement};
use crate::tables::{Tables, features};

/// What formulas can ask of an instruction's operands and types. Each is a method in `measures.rs` of `gfxasm-isa`.
const MEASURES: [&str; 7] =
    ["result_bits", "source_bits", "has_floats", "writes_registers", "data_words", "vgprs_sent", "immediate"];

struct FormulaWriter<'a> {
    description: &'a IsaDescription,
    operations: &'a [String],
    /// The formulas before the one in hand. It can use only those, so none goes round in a circle.
    earlier: &'a [IsaStatement],
}

impl FormulaWriter<'_> {
    fn name(&self, name: &str) -> Result<String> {
        let description = self.description;
        let test = |condition: String| Ok(format!("u32::from({condition})"));
        let is_in = |keyword| description.blocks(keyword).iter().flat_map(|it| &it.body).any(|it| it.word(0) == name);
        match name.split_once('.') {
            Some(("op", operation)) if self.operations.iter().any(|known| known == operation) => {
                return test(format!("self.operation() == Operation::{}", camel_case(operation)));
            }
            Some(("op", operation)) => return Err(format!("`{operation}` is no operation")),
            Some((attribute, value)) => {
                description.value_number(attribute, value)?;
                let kind = &description.attributes[attribute].kind;
                return test(format!("self.{attribute}() == {kind}::{}", camel_case(value)));
            }
            None => {}
        }
        let sets = features(description)?;
        let owners = sets.iter().rfold(0u64, |mask, (_, own)| mask << 1 | u64::from(own.contains(name)));
        match description.definitions.get(name) {
            _ if MEASURES.contains(&name) => Ok(format!("self.measure_{name}()")),
            _ if self.earlier.iter().any(|formula| formula.head.word(1) == name) => Ok(format!("self.{name}()")),
            _ if description.attributes.get(name).is_some_and(|it| it.is_computed()) => test(format!("self.{name}()")),
            _ if is_in("traits") => test(format!("self.has(Trait::{})", camel_case(name))),
            _ if name == "wave64" => test("self.isa.variant.wave64".into()),
            _ if owners != 0 => test(format!("{owners:#x}u64 >> self.isa.variant.set_number & 1 != 0")),
            Some(definition) if !is_in("flags") => self.expression(definition),
            _ => Err(format!("`{name}` is not defined in a formula")),
        }
    }

    /// Rust source of the type `u32`.
    fn expression(&self, expr: &IsaExpr) -> Result<String> {
        let (operator, arguments) = match expr {
            IsaExpr::Number(value) => return Ok(format!("{value}u32")),
            IsaExpr::Name(name) => return self.name(name),
            IsaExpr::Apply(operator, arguments) => (*operator, arguments),
        };
        let arguments = arguments.iter().map(|argument| self.expression(argument)).collect::<Result<Vec<_>>>()?;
        Ok(match (operator, &arguments[..]) {
            ("!", [a]) => format!("u32::from({a} == 0)"),
            ("?", [condition, a, b]) => format!("(if {condition} != 0 {{ {a} }} else {{ {b} }})"),
            ("min" | "max", [a, b]) => format!("{a}.{operator}({b})"),
            ("==" | "!=" | "<" | ">" | "<=" | ">=", [a, b]) => format!("u32::from({a} {operator} {b})"),
            ("&" | "|" | "+" | "*" | "/", [a, b]) => format!("({a} {operator} {b})"),
            _ => return Err(format!("a formula cannot use `{operator}`")),
        })
    }

    /// The first line whose condition holds gives the value. The last has no condition.
    fn method(&self, formula: &IsaStatement) -> Result<String> {
        let mut body = String::new();
        for (index, line) in formula.body.iter().enumerate() {
            let value = line.blame(IsaExpr::parse(&line.texts().collect::<Vec<_>>().join(" ")))?;
            let value = line.blame(self.expression(&value))?;
            body += &match (&line.condition, index + 1 == formula.body.len()) {
                (Some(condition), false) => {
                    format!("if {} != 0 {{ return {value}; }}\n", line.blame(self.expression(condition))?)
                }
                (None, true) => value,
                _ => return line.blame(Err("every line of a formula but the last has a condition".into())),
            };
        }
        let (name, doc) = (formula.head.word(1), formula.head.word(2));
        Ok(format!("#[doc = {doc:?}] pub fn {name}(&self) -> u32 {{\n{body} }}\n"))
    }
}

/// The Rust source of all formulas, as methods of `Instruction`.
pub fn formulas(description: &IsaDescription, tables: &Tables) -> Result<String> {
    let (all, operations) = (description.blocks("formula"), &tables.store.operations.items);
    let method = |index: usize| FormulaWriter { description, operations, earlier: &all[..index] }.method(&all[index]);
    let methods = (0..all.len()).map(method).collect::<Result<String>>()?;
    Ok(format!("#[allow(unused_parens, clippy::all)] impl crate::Instruction {{\n{methods}}}\n"))
}
