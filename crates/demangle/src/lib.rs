//! C++ names from symbols of the Itanium ABI, spelled as LLVM's tools spell them.
//!
//! `objdump -C` must print what llvm-objdump does, and `--kernel` must match what users copy from it. The crate
//! cpp_demangle spells otherwise, which could be mended, but it also gives wrong parameter types for rocPRIM's kernels that
//! take a lambda: about 60 of 14,240 symbols of GPU libraries. Here the text is made in one pass with no tree: a back
//! reference copies the text of what it refers to.

mod expression;
pub mod limits;
mod name;
mod pack;
mod pattern;
mod types;

use std::borrow::Cow;

pub use self::pattern::KernelPattern;
use self::types::CppType;

/// The C++ name for a symbol, or the symbol as it is. That may hold control characters: escape it for a terminal.
pub fn demangle(symbol: &[u8]) -> Cow<'_, str> {
    demangled(symbol).map_or_else(|| String::from_utf8_lossy(symbol), Cow::Owned)
}

fn demangled(symbol: &[u8]) -> Option<String> {
    let rest = str::from_utf8(symbol.strip_prefix(b"_Z")?).ok()?;
    if rest.bytes().any(|byte| byte.is_ascii_control()) {
        return None;
    }
    let budget = rest.len().saturating_mul(limits::DEMANGLING_FACTOR).min(limits::DEMANGLING_BYTES);
    let mut parser = Demangler { rest, budget, ..Demangler::default() };
    let name = pack::first(&parser.encoding()?);
    match parser.rest {
        "" => Some(name),
        suffix => suffix.starts_with('.').then(|| format!("{name} ({suffix})")),
    }
}

/// Each method reads what it is named after, and gives None for what it does not understand.
#[derive(Default)]
struct Demangler<'a> {
    rest: &'a str,
    /// What `S_`, `S0_` and so on refer to.
    substitutions: Vec<CppType>,
    /// What `T_`, `T0_` and so on refer to, by level of nesting.
    template_levels: Vec<Vec<CppType>>,
    /// The level whose missing parameters are a lambda's `auto`.
    lambda_level: Option<usize>,
    /// Whether a bare `>` would close a list of template arguments.
    in_arguments: bool,
    depth: u32,
    budget: usize,
}

impl<'a> Demangler<'a> {
    fn peek(&self) -> &'a [u8] {
        self.rest.as_bytes()
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, prefix: &str) -> Option<()> {
        self.eat(prefix).then_some(())
    }

    /// The value in the first row whose code comes next.
    fn eat_any<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        let first = *self.peek().first()?;
        table.iter().find(|(code, _)| code.as_bytes()[0] == first && self.eat(code)).map(|(_, value)| *value)
    }

    fn take(&mut self, count: usize) -> Option<&'a str> {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(count)?;
        Some(taken)
    }

    fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a str {
        self.take(self.rest.bytes().take_while(wanted).count()).unwrap_or_default()
    }

    fn digits(&mut self) -> &'a str {
        self.take_while(u8::is_ascii_digit)
    }

    fn identifier(&mut self) -> Option<&'a str> {
        let length = self.digits().parse().ok().filter(|&length| length > 0)?;
        self.take(length)
    }

    /// `_` is 0, `0_` is 1, and so on.
    fn index(&mut self, radix: u32) -> Option<usize> {
        let digits = self.take_while(u8::is_ascii_alphanumeric);
        self.expect("_")?;
        if digits.is_empty() { Some(0) } else { usize::from_str_radix(digits, radix).ok()?.checked_add(1) }
    }

    /// Accounts for text that has been made.
    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.budget.checked_sub(bytes).map(|left| self.budget = left)
    }

    /// Runs a rule that may come back to itself.
    fn deeper<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = if self.depth <= limits::DEMANGLING_DEPTH { rule(self) } else { None };
        self.depth -= 1;
        result
    }

    /// Items with commas between them, up to where `ends` says. An empty pack leaves no comma.
    fn list(&mut self, ends: fn(&mut Self) -> bool, item: impl Fn(&mut Self) -> Option<String>) -> Option<String> {
        let mut list = String::new();
        while !ends(self) {
            pack::push_item(&mut list, &item(self)?);
        }
        Some(list)
    }

    fn at_end(&mut self) -> bool {
        self.eat("E")
    }

    /// Runs `rule` without the template parameters of what is around it.
    fn apart<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let outer = std::mem::take(&mut self.template_levels);
        let result = self.deeper(rule);
        self.template_levels = outer;
        result
    }

    /// A function with its parameters, or a variable.
    fn encoding(&mut self) -> Option<String> {
        self.apart(|this| {
            let about_type = [("TV", "vtable"), ("TT", "VTT"), ("TI", "typeinfo"), ("TS", "typeinfo name")];
            if let Some(what) = this.eat_any(&about_type) {
                return Some(format!("{what} for {}", this.type_text()?));
            }
            if this.eat("GV") {
                return Some(format!("guard variable for {}", this.name(false)?.text));
            }
            let name = this.name(true)?;
            if matches!(this.peek(), [] | [b'E' | b'.' | b'_', ..]) {
                return Some(name.text);
            }
            let result = if name.is_template && !name.has_no_result { Some(this.any_type()?) } else { None };
            let parameters = this.parameters(|this| matches!(this.peek(), [] | [b'E' | b'.' | b'_' | b'Q', ..]))?;
            let constraint =
                if this.eat("Q") { format!(" requires {}", this.expression()?.text) } else { String::new() };
            let space =
                if result.as_ref().is_some_and(|result| pack::first(&result.right).is_empty()) { " " } else { "" };
            let CppType { left, right, .. } = result.unwrap_or_default();
            Some(format!("{left}{space}{}({parameters}){right}{}{constraint}", name.text, name.qualifiers))
        })
    }

    fn parameters(&mut self, ends: fn(&mut Self) -> bool) -> Option<String> {
        self.eat("v");
        let outer = std::mem::take(&mut self.in_arguments);
        self.list(ends, Self::type_text).inspect(|_| self.in_arguments = outer)
    }
}

#[cfg(test)]
mod tests;
