//! Expressions, as template arguments and `decltype` hold them.

use super::Demangler;

pub struct Expression {
    pub text: String,
    /// How loosely it binds: 0 for a name, up to 17 for a comma.
    looseness: u8,
}

const POSTFIX: u8 = 1;
const UNARY: u8 = 2;
const CAST: u8 = 3;
const CONDITIONAL: u8 = 15;
const ASSIGNMENT: u8 = 16;
const COMMA: u8 = 17;

/// The symbol, the number of operands (0 for those with a form of their own), and the looseness.
#[rustfmt::skip]
pub const OPERATORS: &[(&str, (&str, u8, u8))] = &[
    ("ps", ("+", 1, UNARY)), ("ng", ("-", 1, UNARY)), ("ad", ("&", 1, UNARY)), ("de", ("*", 1, UNARY)),
    ("co", ("~", 1, UNARY)), ("nt", ("!", 1, UNARY)), ("pp_", ("++", 1, UNARY)), ("mm_", ("--", 1, UNARY)),
    ("pm", ("->*", 2, 4)), ("ml", ("*", 2, 5)), ("dv", ("/", 2, 5)), ("rm", ("%", 2, 5)), ("pl", ("+", 2, 6)),
    ("mi", ("-", 2, 6)), ("ls", ("<<", 2, 7)), ("rs", (">>", 2, 7)), ("ss", ("<=>", 2, 7)), ("lt", ("<", 2, 8)),
    ("gt", (">", 2, 8)), ("le", ("<=", 2, 8)), ("ge", (">=", 2, 8)), ("eq", ("==", 2, 9)), ("ne", ("!=", 2, 9)),
    ("an", ("&", 2, 10)), ("eo", ("^", 2, 11)), ("or", ("|", 2, 12)), ("aa", ("&&", 2, 13)), ("oo", ("||", 2, 14)),
    ("aS", ("=", 2, ASSIGNMENT)), ("pL", ("+=", 2, ASSIGNMENT)), ("mI", ("-=", 2, ASSIGNMENT)),
    ("mL", ("*=", 2, ASSIGNMENT)), ("dV", ("/=", 2, ASSIGNMENT)), ("rM", ("%=", 2, ASSIGNMENT)),
    ("aN", ("&=", 2, ASSIGNMENT)), ("oR", ("|=", 2, ASSIGNMENT)), ("eO", ("^=", 2, ASSIGNMENT)),
    ("lS", ("<<=", 2, ASSIGNMENT)), ("rS", (">>=", 2, ASSIGNMENT)), ("cm", (",", 2, COMMA)),
    ("pp", ("++", 0, 0)), ("mm", ("--", 0, 0)), ("cl", ("()", 0, 0)), ("ix", ("[]", 0, 0)), ("pt", ("->", 0, 0)),
    ("nw", (" new", 0, 0)), ("na", (" new[]", 0, 0)), ("dl", (" delete", 0, 0)), ("da", (" delete[]", 0, 0)),
];

const CASTS: &[(&str, &str)] = &[("sc", "static"), ("dc", "dynamic"), ("cc", "const"), ("rc", "reinterpret")];
const SUFFIXES: &[(&str, &str)] = &[("i", ""), ("j", "u"), ("l", "l"), ("m", "ul"), ("x", "ll"), ("y", "ull")];

impl Demangler<'_> {
    pub fn expression(&mut self) -> Option<Expression> {
        let (text, looseness) = self.deeper(Self::any_expression)?;
        self.spend(text.len()).map(|()| Expression { text, looseness })
    }

    pub fn decltype(&mut self) -> Option<String> {
        self.take(2)?;
        Some(format!("decltype({})", self.bracketed(|this| this.list(Self::at_end, |this| this.operand(COMMA)))?))
    }

    /// An expression, in brackets if it is looser than `most`.
    fn operand(&mut self, most: u8) -> Option<String> {
        let Expression { text, looseness } = self.expression()?;
        Some(if looseness > most { format!("({text})") } else { text })
    }

    fn operands(&mut self) -> Option<String> {
        self.bracketed(|this| this.list(Self::at_end, |this| this.operand(ASSIGNMENT)))
    }

    fn bracketed(&mut self, rule: impl FnOnce(&mut Self) -> Option<String>) -> Option<String> {
        let outer = std::mem::take(&mut self.in_arguments);
        rule(self).inspect(|_| self.in_arguments = outer)
    }

    fn any_expression(&mut self) -> Option<(String, u8)> {
        if let Some(kind) = self.eat_any(CASTS) {
            return Some((format!("{kind}_cast<{}>({})", self.type_text()?, self.operand(COMMA)?), POSTFIX));
        }
        if let Some((word, of_type)) = self.eat_any(&[
            ("st", ("sizeof", true)),
            ("sz", ("sizeof", false)),
            ("at", ("alignof", true)),
            ("az", ("alignof", false)),
            ("nx", ("noexcept", false)),
        ]) {
            return Some((
                format!("{word} ({})", if of_type { self.type_text()? } else { self.operand(COMMA)? }),
                UNARY,
            ));
        }
        if let Some(access) = self.eat_any(&[("dt", "."), ("pt", "->")]) {
            return Some((format!("{}{access}{}", self.operand(POSTFIX)?, self.operand(0)?), POSTFIX));
        }
        Some(match self.peek() {
            [b'T', ..] => (self.template_parameter()?.text(), 0),
            [b'f', b'p', ..] | [b'f', b'L', b'0'..=b'9', ..] => (self.function_parameter()?, 0),
            [b'0'..=b'9', ..] | [b's', b'r', ..] | [b'o' | b'd', b'n', ..] => (self.unresolved_name()?, 0),
            _ if self.eat("L") => {
                let literal = self.literal()?;
                self.expect("E").map(|()| (literal, 0))?
            }
            _ if self.eat("gs") => (format!("::{}", self.expression()?.text), 0),
            _ if self.eat("cl") || self.eat("cp") => {
                (format!("{}({})", self.operand(POSTFIX)?, self.operands()?), POSTFIX)
            }
            _ if self.eat("ix") => (format!("{}[{}]", self.operand(0)?, self.operand(COMMA)?), POSTFIX),
            _ if self.eat("tl") => (format!("{}{{{}}}", self.type_text()?, self.operands()?), 0),
            _ if self.eat("il") => (format!("{{{}}}", self.operands()?), 0),
            _ if self.eat("cv") => {
                let target = self.type_text()?;
                (
                    format!("({target})({})", if self.eat("_") { self.operands()? } else { self.operand(ASSIGNMENT)? }),
                    CAST,
                )
            }
            _ if self.eat("qu") => {
                let parts = [self.operand(CONDITIONAL - 1)?, self.operand(COMMA)?, self.operand(ASSIGNMENT)?];
                (format!("{} ? {} : {}", parts[0], parts[1], parts[2]), CONDITIONAL)
            }
            _ if self.eat("sp") => (self.expanded()?, 0),
            _ if self.eat("sZ") => (format!("sizeof...({})", self.expanded()?), 0),
            _ if self.eat("sP") => {
                (format!("sizeof... ({})", self.list(Self::at_end, |this| Some(this.argument()?.0))?), 0)
            }
            _ if self.eat("u") => (
                format!("{}({})", self.identifier()?, self.list(Self::at_end, |this| Some(this.argument()?.0))?),
                POSTFIX,
            ),
            _ => self.operation()?,
        })
    }

    fn expanded(&mut self) -> Option<String> {
        let pattern = self.expression()?.text;
        self.expansion(&pattern)
    }

    fn operation(&mut self) -> Option<(String, u8)> {
        if let Some(is_left) = self.eat_any(&[("fl", true), ("fr", false)]) {
            let ((symbol, ..), pack) = (self.eat_any(OPERATORS)?, self.expanded()?);
            return Some((
                if is_left { format!("(... {symbol} ({pack}))") } else { format!("(({pack}) {symbol} ...)") },
                0,
            ));
        }
        let (symbol, count, looseness) = self.eat_any(OPERATORS)?;
        let text = match (symbol, count) {
            ("++" | "--", 0) => return Some((self.operand(0)? + symbol, POSTFIX)),
            (_, 1) => format!("{symbol}{}", self.operand(POSTFIX)?),
            (_, 2) => {
                let groups_right = u8::from(looseness == ASSIGNMENT);
                let sides = (self.operand(looseness - 3 * groups_right)?, self.operand(looseness - 1 + groups_right)?);
                let text = format!("{}{}{symbol} {}", sides.0, if symbol == "," { "" } else { " " }, sides.1);
                if self.in_arguments && matches!(symbol, ">" | ">>") { format!("({text})") } else { text }
            }
            _ => return None,
        };
        Some((text, looseness))
    }

    fn function_parameter(&mut self) -> Option<String> {
        if self.eat("fpT") {
            return Some("this".to_owned());
        }
        self.take(self.rest.find('p')? + 1)?;
        self.qualifiers();
        let number = self.digits();
        self.expect("_").map(|()| format!("fp{number}"))
    }

    /// A name that depends on a template's parameters.
    fn unresolved_name(&mut self) -> Option<String> {
        let mut name = String::new();
        if self.eat("sr") {
            let has_levels = self.eat("N") || matches!(self.peek(), [b'0'..=b'9', ..]);
            if !matches!(self.peek(), [b'0'..=b'9', ..]) {
                name = self.unresolved_type()? + &self.optional_arguments()? + "::";
            }
            while has_levels && !self.eat("E") {
                name += &format!("{}{}::", self.identifier()?, self.optional_arguments()?);
            }
        }
        if self.eat("dn") {
            name += "~";
            if !matches!(self.peek(), [b'0'..=b'9', ..]) {
                return Some(name + &self.unresolved_type()?);
            }
        }
        name += &if self.eat("on") { self.operator_name()? } else { self.identifier()?.to_owned() };
        Some(name + &self.optional_arguments()?)
    }

    fn unresolved_type(&mut self) -> Option<String> {
        let new = match self.peek() {
            [b'T', ..] => self.template_parameter()?,
            [b'D', ..] => self.decltype()?.into(),
            [b'S', next, ..] if *next != b't' => return Some(self.substitution()?.text()),
            _ => return self.type_text(),
        };
        Some(self.remember(new)?.text())
    }

    fn literal(&mut self) -> Option<String> {
        if let Some(word) = self.eat_any(&[("b0", "false"), ("b1", "true"), ("Dn0", "nullptr"), ("Dn", "nullptr")]) {
            return Some(word.to_owned());
        }
        if self.eat("_Z") || self.eat("Z") {
            return self.encoding();
        }
        if let Some(is_single) = self.eat_any(&[("f", true), ("d", false)]) {
            let bits = u64::from_str_radix(self.take(if is_single { 8 } else { 16 })?, 16).ok()?;
            let value = if is_single { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
            return Some(hexadecimal(value) + if is_single { "f" } else { "" });
        }
        let suffix = self.eat_any(SUFFIXES);
        let cast = if suffix.is_none() { format!("({})", self.type_text()?) } else { String::new() };
        let sign = if self.eat("n") { "-" } else { "" };
        Some(format!(
            "{cast}{sign}{}{}",
            Some(self.digits()).filter(|digits| !digits.is_empty())?,
            suffix.unwrap_or("")
        ))
    }
}

/// As C's `%a`.
fn hexadecimal(value: f64) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    if !value.is_finite() {
        return format!("{sign}{}", if value.is_nan() { "nan" } else { "inf" });
    }
    let (biased, fraction) = ((value.to_bits() >> 52 & 0x7ff) as i32, value.to_bits() & ((1 << 52) - 1));
    let digits = format!("{}.{fraction:013x}", biased.min(1));
    let exponent = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
    format!("{sign}0x{}p{exponent:+}", digits.trim_end_matches('0').trim_end_matches('.'))
}
