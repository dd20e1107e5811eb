//! Names: plain, nested, and local to a function.

use super::{Demangler, expression, pack};

#[derive(Default)]
pub struct CppName {
    pub text: String,
    /// Those of a member function, which follow its parameters.
    pub qualifiers: String,
    pub is_template: bool,
    /// A constructor, a destructor or a conversion.
    pub has_no_result: bool,
}

impl Demangler<'_> {
    /// With `binds`, this is the symbol's own name: see [`Demangler::arguments`].
    pub fn name(&mut self, binds: bool) -> Option<CppName> {
        if self.eat("N") {
            return self.nested_name(binds);
        }
        if self.eat("Z") {
            return self.local_name(binds);
        }
        let mut name =
            CppName { text: self.eat_any(&[("St", "std")]).unwrap_or_default().to_owned(), ..CppName::default() };
        if !self.rest.starts_with('S') {
            self.push_part(&mut name, binds)?;
            if !self.rest.starts_with('I') {
                return Some(name);
            }
            self.remember(name.text.clone().into())?;
        } else {
            name.text = self.substitution()?.text();
        }
        name.text += &self.arguments(binds)?;
        Some(CppName { is_template: true, ..name })
    }

    fn nested_name(&mut self, binds: bool) -> Option<CppName> {
        let qualifiers = self.qualifiers() + self.eat_any(&[("R", " &"), ("O", " &&")]).unwrap_or_default();
        let mut name = CppName { qualifiers, ..CppName::default() };
        if self.eat("St") {
            name.text = "std".to_owned();
        } else if self.rest.starts_with('S') {
            name.text = self.substitution()?.text();
        }
        loop {
            name.is_template = self.rest.starts_with('I');
            match self.peek() {
                [b'I', ..] => name.text += &self.arguments(binds)?,
                [b'T', ..] => name.text = self.template_parameter()?.text(),
                [b'D', b't' | b'T', ..] => name.text = self.decltype()?,
                _ => self.push_part(&mut name, binds)?,
            }
            // `M` marks a member whose initialiser holds a lambda.
            self.eat("M");
            if self.eat("E") {
                return Some(name);
            }
            self.remember(name.text.clone().into())?;
        }
    }

    fn local_name(&mut self, binds: bool) -> Option<CppName> {
        let function = self.encoding()?;
        self.expect("E")?;
        let mut name = match self.eat("s") {
            true => CppName { text: "string literal".to_owned(), ..CppName::default() },
            false => {
                if self.eat("d") {
                    self.index(10)?;
                }
                if binds { self.deeper(|this| this.name(true))? } else { self.apart(|this| this.name(false))? }
            }
        };
        // What tells apart entities of one name is not shown.
        match self.peek() {
            [b'_', b'0'..=b'9', ..] => self.take(2).map(drop)?,
            _ if self.eat("__") => self.index(10).map(drop)?,
            _ => {}
        }
        name.text = format!("{function}::{}", name.text);
        self.spend(name.text.len()).map(|()| name)
    }

    /// Adds one unqualified name.
    fn push_part(&mut self, name: &mut CppName, binds: bool) -> Option<()> {
        // Internal linkage is not shown.
        self.eat("L");
        name.has_no_result = matches!(self.peek(), [b'C' | b'D', ..] | [b'c', b'v', ..]);
        let mut part = match self.peek() {
            [b'0'..=b'9', ..] => match self.identifier()? {
                anonymous if anonymous.starts_with("_GLOBAL__N") => "(anonymous namespace)".to_owned(),
                plain => plain.to_owned(),
            },
            [b'C', b'I', b'1'..=b'5', ..] => {
                self.take(3).and_then(|_| self.name(false))?;
                class_name(&name.text).to_owned()
            }
            [b'C', b'1'..=b'5', ..] => self.take(2).map(|_| class_name(&name.text).to_owned())?,
            [b'D', b'0'..=b'5', ..] => self.take(2).map(|_| format!("~{}", class_name(&name.text)))?,
            _ if self.eat("Ut") => {
                let number = self.digits();
                self.expect("_").map(|()| format!("'unnamed{number}'"))?
            }
            _ if self.eat("Ul") => self.lambda(binds)?,
            _ => self.operator_name()?,
        };
        while self.eat("B") {
            part += &format!("[abi:{}]", self.identifier()?);
        }
        if !name.text.is_empty() {
            name.text += "::";
        }
        name.text += &part;
        Some(())
    }

    pub fn operator_name(&mut self) -> Option<String> {
        if self.eat("cv") {
            return Some(format!("operator {}", self.type_text()?));
        }
        if self.eat("li") {
            return Some(format!("operator\"\" {}", self.identifier()?));
        }
        self.eat_any(expression::OPERATORS).map(|(symbol, ..)| format!("operator{symbol}"))
    }

    fn lambda(&mut self, binds: bool) -> Option<String> {
        if binds {
            self.template_levels.clear();
        }
        let level = self.template_levels.len();
        let outer = self.lambda_level.replace(level);
        self.template_levels.push(Vec::new());
        let (mut declarations, mut counts) = (String::new(), [0; 3]);
        while let [b'T', b'y' | b'n' | b'k' | b't' | b'p', ..] = self.peek() {
            // The parameters' own names are not kept, so they are called $T, $T0, $T1 and so on.
            let code = self.rest.trim_start_matches("Tp");
            let kind = usize::from(code.starts_with("Tn")) + 2 * usize::from(code.starts_with("Tt"));
            let number = if counts[kind] == 0 { String::new() } else { (counts[kind] - 1).to_string() };
            let name = format!("${}{number}", ["T", "N", "TT"][kind]);
            counts[kind] += 1;
            pack::push_item(&mut declarations, &self.declaration(&name)?);
            self.template_levels.get_mut(level)?.push(name.into());
        }
        let parameters = self.parameters(Self::at_end)?;
        self.template_levels.truncate(level);
        self.lambda_level = outer;
        let number = self.digits();
        let template = if declarations.is_empty() { declarations } else { format!("<{declarations}>") };
        self.expect("_").map(|()| format!("'lambda{number}'{template}({parameters})"))
    }
}

/// The last part of a class's name, without its template arguments and tags.
fn class_name(qualified: &str) -> &str {
    let mut depth = 0;
    let is_bracketed = |character| {
        depth += i32::from(matches!(character, '>' | ']')) - i32::from(matches!(character, '<' | '['));
        depth != 0 || matches!(character, '<' | '[')
    };
    let end = qualified.trim_end_matches(is_bracketed);
    end.rsplit("::").next().unwrap_or(end)
}
