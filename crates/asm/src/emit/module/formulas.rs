//! The expressions of kept expansions, parsed once and then only computed.
//!
//! A formula gives a value only while all its symbols are plain numbers and nothing is divided by zero. In any other
//! case the text is parsed as usual, which also gives the messages.

use std::cell::Cell;

use gfxasm_syntax::Cursor;
use gfxasm_syntax::expr::{Binary, ExprValue, Meaning, SymbolId, SymbolUse, Symbols, Term, Unary, parse_expression};
use gfxasm_target::Processor;

use super::symbols::{Definition, SymbolTable};
use crate::environment::{ByPlace, KeptPlace};

/// How many values may wait for their operators.
const DEPTH: usize = 8;

#[derive(Default)]
pub struct Formulas {
    by_place: ByPlace<Formula>,
    steps: Vec<Step>,
    waiting: [i64; DEPTH],
}

/// Its steps, of which there are none if it cannot be computed here, and the end of its text.
#[derive(Clone, Copy)]
struct Formula {
    steps: (u32, u32),
    end: u32,
}

/// The last value is held apart from those that wait. An operator takes a right side that is a number or a symbol with
/// it, and the commonest ones need no second choice.
#[derive(Clone, Copy)]
enum Step {
    Number(i64),
    Symbol(SymbolId),
    Add(i64),
    AddSymbol(SymbolId),
    Multiply(i64),
    WithNumber(Binary, i64),
    WithSymbol(Binary, SymbolId),
    Unary(Unary),
    Binary(Binary),
}

impl Step {
    /// This operand and the operator after it, as one step.
    fn with(self, operator: Binary) -> Option<Step> {
        Some(match (operator, self) {
            (Binary::Add, Step::Number(value)) => Step::Add(value),
            (Binary::Multiply, Step::Number(value)) => Step::Multiply(value),
            (_, Step::Number(value)) => Step::WithNumber(operator, value),
            (Binary::Add, Step::Symbol(id)) => Step::AddSymbol(id),
            (_, Step::Symbol(id)) => Step::WithSymbol(operator, id),
            _ => return None,
        })
    }
}

/// Leaves every name as a symbol, and changes nothing.
struct Names<'t, 's> {
    symbols: &'t SymbolTable<'s>,
    needs_processor: Cell<bool>,
}

impl Symbols for Names<'_, '_> {
    fn resolve(&mut self, reference: SymbolUse<'_>) -> Result<Meaning, String> {
        let SymbolUse::Name(name) = reference else { return Err(String::new()) };
        self.symbols.find(name).map(Meaning::Symbol).ok_or_else(String::new)
    }

    fn processor(&self) -> Option<Processor> {
        self.needs_processor.set(true);
        None
    }
}

fn steps_of(terms: &[Term]) -> Option<Vec<Step>> {
    let (mut steps, mut depth) = (Vec::new(), 0);
    for &term in terms {
        let step = match (term, steps.last()) {
            (Term::Constant(value), _) => Step::Number(value),
            (Term::Symbol(id, None), _) => Step::Symbol(id),
            (Term::Unary(operator), _) => Step::Unary(operator),
            (Term::Binary(operator), Some(last)) if let Some(step) = Step::with(*last, operator) => {
                steps.pop().map(|_| step)?
            }
            (Term::Binary(operator), _) => Step::Binary(operator),
            (Term::Symbol(..) | Term::Call(..), _) => return None,
        };
        depth += usize::from(matches!(step, Step::Number(_) | Step::Symbol(_)));
        depth -= usize::from(matches!(term, Term::Binary(_)));
        steps.push(Some(step).filter(|_| depth <= DEPTH)?);
    }
    Some(steps)
}

impl Formulas {
    /// Takes the expression at `place`, where the cursor is, if its formula gives a value.
    #[inline(always)]
    pub fn compute(&mut self, place: KeptPlace, cursor: &mut Cursor<'_>, symbols: &SymbolTable<'_>) -> Option<i64> {
        let Formula { steps, end } =
            self.by_place.get(place).copied().unwrap_or_else(|| self.learn(place, *cursor, symbols));
        let steps = self.steps.get(steps.0 as usize..steps.1 as usize).filter(|steps| !steps.is_empty())?;
        let number = |id: SymbolId| match symbols[id].definition {
            Definition::Constant(value) if !symbols[id].is_replaced => Some(value),
            _ => None,
        };
        let (waiting, mut count, mut last) = (&mut self.waiting, 0, 0i64);
        for step in steps {
            last = match *step {
                Step::Add(right) => last.wrapping_add(right),
                Step::AddSymbol(id) => last.wrapping_add(number(id)?),
                Step::Multiply(right) => last.wrapping_mul(right),
                Step::WithNumber(operator, right) => operator.apply(last, right)?,
                Step::WithSymbol(operator, id) => operator.apply(last, number(id)?)?,
                Step::Symbol(id) => {
                    (waiting[count % DEPTH], count) = (last, count + 1);
                    number(id)?
                }
                Step::Number(value) => {
                    (waiting[count % DEPTH], count) = (last, count + 1);
                    value
                }
                Step::Unary(operator) => operator.apply(last),
                Step::Binary(operator) => {
                    count -= 1;
                    operator.apply(waiting[count % DEPTH], last)?
                }
            };
        }
        cursor.at = end as usize;
        Some(last)
    }

    #[cold]
    #[inline(never)]
    fn learn(&mut self, place: KeptPlace, mut cursor: Cursor<'_>, symbols: &SymbolTable<'_>) -> Formula {
        let (mut names, first) = (Names { symbols, needs_processor: false.into() }, self.steps.len() as u32);
        let steps = match parse_expression(&mut cursor, &mut names) {
            Ok(ExprValue::Constant(value)) => Some(vec![Step::Number(value)]),
            Ok(ExprValue::Late(expr)) => steps_of(expr.terms()),
            Err(_) => None,
        };
        self.steps.extend(steps.into_iter().flatten().filter(|_| !names.needs_processor.get()));
        *self.by_place.insert(place, Formula { steps: (first, self.steps.len() as u32), end: cursor.at as u32 })
    }
}
