//! The description's expressions: conditions on features and flags, and values that follow from fields.

use crate::Result;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum IsaExpr {
    Number(i64),
    Name(String),
    /// An operator or function, and its arguments.
    Apply(&'static str, Vec<IsaExpr>),
}

/// Binary operators, loosest first. `&` and `|` work on bits, which for conditions is the same as logic.
const LEVELS: [&[&str]; 6] =
    [&["|"], &["&"], &["==", "!=", "<=", ">=", "<", ">"], &["<<", ">>"], &["+", "-"], &["*", "/"]];
const FUNCTIONS: [&str; 5] = ["popcount", "min", "max", "pick", "span"];

pub fn number(text: &str) -> Option<i64> {
    match text.split_at_checked(2) {
        Some(("0x", digits)) => i64::from_str_radix(digits, 16).ok(),
        Some(("0b", digits)) => i64::from_str_radix(digits, 2).ok(),
        _ => text.parse().ok(),
    }
}

struct IsaExprReader<'a>(&'a str);

impl IsaExprReader<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.0.trim_start().strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(format!("expected `{token}` before `{}`", self.0)) }
    }

    fn conditional(&mut self) -> Result<IsaExpr> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let chosen = self.conditional()?;
        self.expect(":")?;
        Ok(IsaExpr::Apply("?", vec![condition, chosen, self.conditional()?]))
    }

    fn binary(&mut self, level: usize) -> Result<IsaExpr> {
        let Some(operators) = LEVELS.get(level) else { return self.primary() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            left = IsaExpr::Apply(operator, vec![left, self.binary(level + 1)?]);
        }
        Ok(left)
    }

    fn primary(&mut self) -> Result<IsaExpr> {
        if self.eat("!") {
            return Ok(IsaExpr::Apply("!", vec![self.primary()?]));
        }
        if self.eat("(") {
            let inner = self.conditional()?;
            return self.expect(")").map(|()| inner);
        }
        let text = self.0.trim_start();
        let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.').unwrap_or(text.len());
        let word;
        (word, self.0) = text.split_at(end);
        if let Some(function) = FUNCTIONS.iter().find(|function| **function == word && self.eat("(")) {
            let mut arguments = vec![self.conditional()?];
            while self.eat(",") {
                arguments.push(self.conditional()?);
            }
            return self.expect(")").map(|()| IsaExpr::Apply(function, arguments));
        }
        match number(word) {
            Some(value) => Ok(IsaExpr::Number(value)),
            None if word.is_empty() => Err(format!("expected a value before `{}`", self.0)),
            None => Ok(IsaExpr::Name(word.into())),
        }
    }
}

fn apply(operator: &str, values: &[i64]) -> Result<i64> {
    Ok(match (operator, values) {
        ("!", &[a]) => (a == 0).into(),
        ("|", &[a, b]) => a | b,
        ("&", &[a, b]) => a & b,
        ("==", &[a, b]) => (a == b).into(),
        ("!=", &[a, b]) => (a != b).into(),
        ("<=", &[a, b]) => (a <= b).into(),
        (">=", &[a, b]) => (a >= b).into(),
        ("<", &[a, b]) => (a < b).into(),
        (">", &[a, b]) => (a > b).into(),
        ("<<", &[a, b @ 0..63]) => a << b,
        (">>", &[a, b @ 0..63]) => a >> b,
        ("+", &[a, b]) => a + b,
        ("-", &[a, b]) => a - b,
        ("*", &[a, b]) => a * b,
        ("/", &[a, b]) if b != 0 => a / b,
        ("popcount", &[a]) => a.count_ones().into(),
        ("min", &[a, b]) => a.min(b),
        ("max", &[a, b]) => a.max(b),
        // The set of bits from the first number to the second.
        ("span", &[low @ 0..32, high @ 0..32]) => (low..=high).map(|bit| 1 << bit).sum(),
        ("pick", [index, choices @ ..]) if (0..choices.len() as i64).contains(index) => choices[*index as usize],
        _ => return Err(format!("`{operator}` cannot be applied to {values:?}")),
    })
}

impl IsaExpr {
    pub fn parse(text: &str) -> Result<IsaExpr> {
        let mut reader = IsaExprReader(text);
        let expr = reader.conditional()?;
        if reader.0.trim().is_empty() { Ok(expr) } else { Err(format!("unexpected `{}`", reader.0)) }
    }

    /// Replaces each name by what `meaning` gives, and works out whatever is then known.
    pub fn fold(&self, meaning: &dyn Fn(&str) -> Result<IsaExpr>) -> Result<IsaExpr> {
        let (operator, arguments) = match self {
            IsaExpr::Number(_) => return Ok(self.clone()),
            IsaExpr::Name(name) => return meaning(name),
            IsaExpr::Apply(operator, arguments) => (*operator, arguments),
        };
        let first = arguments[0].fold(meaning)?;
        match (operator, &first) {
            ("?", IsaExpr::Number(condition)) => return arguments[if *condition != 0 { 1 } else { 2 }].fold(meaning),
            // What follows may name a field that only the other case has.
            ("&", IsaExpr::Number(0)) => return Ok(first),
            _ => {}
        }
        let rest = arguments[1..].iter().map(|argument| argument.fold(meaning));
        let folded = std::iter::once(Ok(first)).chain(rest).collect::<Result<Vec<_>>>()?;
        match folded.iter().map(IsaExpr::known).collect::<Option<Vec<_>>>() {
            Some(values) => apply(operator, &values).map(IsaExpr::Number),
            None => Ok(IsaExpr::Apply(operator, folded)),
        }
    }

    pub fn known(&self) -> Option<i64> {
        if let IsaExpr::Number(value) = self { Some(*value) } else { None }
    }

    /// Adds the names in the expression to `found`, each once.
    pub fn names<'a>(&'a self, found: &mut Vec<&'a str>) {
        match self {
            IsaExpr::Name(name) if !found.contains(&name.as_str()) => found.push(name),
            IsaExpr::Apply(_, arguments) => arguments.iter().for_each(|argument| argument.names(found)),
            _ => {}
        }
    }
}
