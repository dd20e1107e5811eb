//! [`ExprValue`] to text, with LLVM's parentheses.

use super::{Binary, Expr, ExprValue, SymbolId, Term};
use crate::Text;

/// What is still to be written.
enum Task {
    /// The operand that ends at this term, in parentheses if it binds more weakly than the level.
    Operand(usize, Tightness),
    Text(&'static str),
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Tightness {
    Any,
    Sum,
    Primary,
}

impl ExprValue {
    /// Writes the value; `name` writes a symbol's name.
    pub fn print(&self, out: &mut Text, name: &dyn Fn(SymbolId, &mut Text)) {
        match self {
            ExprValue::Constant(value) => out.line(|line| line.signed(*value)),
            ExprValue::Late(expr) => expr.print(out, name),
        }
    }
}

impl Expr {
    /// For each term, the index of the first term of the operand that it ends.
    pub fn operand_starts(&self) -> Vec<usize> {
        let mut starts: Vec<usize> = Vec::with_capacity(self.0.len());
        for (index, term) in self.0.iter().enumerate() {
            let operands = match term {
                Term::Constant(_) | Term::Symbol(..) => 0,
                Term::Unary(_) => 1,
                Term::Binary(_) => 2,
                Term::Call(_, count) => *count,
            };
            starts.push((0..operands).fold(index, |start, _| starts[start - 1]));
        }
        starts
    }

    /// Writes the expression; `name` writes a symbol's name.
    pub fn print(&self, out: &mut Text, name: &dyn Fn(SymbolId, &mut Text)) {
        let starts = self.operand_starts();
        let mut tasks = vec![Task::Operand(self.0.len() - 1, Tightness::Any)];
        while let Some(task) = tasks.pop() {
            let (index, around) = match task {
                Task::Operand(index, around) => (index, around),
                Task::Text(text) => {
                    out.push(text);
                    continue;
                }
            };
            match self.0[index] {
                Term::Constant(value) => out.line(|line| line.signed(value)),
                Term::Symbol(symbol, specifier) => {
                    name(symbol, out);
                    if let Some(specifier) = specifier {
                        out.push("@");
                        out.push(specifier.name());
                    }
                }
                Term::Unary(operator) => {
                    out.push(operator.spelling());
                    tasks.push(Task::Operand(index - 1, Tightness::Primary));
                }
                Term::Binary(operator) => {
                    let is_sum = matches!(operator, Binary::Add | Binary::Subtract);
                    if around > if is_sum { Tightness::Sum } else { Tightness::Any } {
                        out.push("(");
                        tasks.push(Task::Text(")"));
                    }
                    tasks.push(Task::Operand(index - 1, Tightness::Primary));
                    if !matches!((operator, self.0[index - 1]), (Binary::Add, Term::Constant(..0))) {
                        tasks.push(Task::Text(operator.spelling()));
                    }
                    tasks.push(Task::Operand(
                        starts[index - 1] - 1,
                        if is_sum { Tightness::Sum } else { Tightness::Primary },
                    ));
                }
                Term::Call(function, count) => {
                    out.push(function.name());
                    out.push("(");
                    let mut end = index;
                    for from_last in 0..count {
                        tasks.push(Task::Text(if from_last == 0 { ")" } else { ", " }));
                        tasks.push(Task::Operand(end - 1, Tightness::Any));
                        end = starts[end - 1];
                    }
                }
            }
        }
    }
}
