//! Types and template arguments.

use super::{Demangler, pack};

/// A type's text in two parts, between which a declarator goes: `int (*` and `)[4]`.
#[derive(Clone, Default)]
pub struct CppType {
    pub left: String,
    pub right: String,
    shape: Declarator,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Declarator {
    #[default]
    Plain,
    Array,
    Function,
}

#[rustfmt::skip]
const BUILT_IN: &[(&str, &str)] = &[
    ("i", "int"), ("f", "float"), ("j", "unsigned int"), ("d", "double"), ("l", "long"), ("m", "unsigned long"),
    ("v", "void"), ("b", "bool"), ("c", "char"), ("a", "signed char"), ("h", "unsigned char"), ("s", "short"),
    ("t", "unsigned short"), ("x", "long long"), ("y", "unsigned long long"), ("n", "__int128"),
    ("o", "unsigned __int128"), ("e", "long double"), ("g", "__float128"), ("w", "wchar_t"), ("z", "..."),
    ("Dh", "half"), ("DF16b", "std::bfloat16_t"), ("Di", "char32_t"), ("Ds", "char16_t"), ("Du", "char8_t"),
    ("Da", "auto"), ("Dc", "decltype(auto)"), ("Dn", "std::nullptr_t"), ("Dd", "decimal64"), ("De", "decimal128"),
    ("Df", "decimal32"),
];

#[rustfmt::skip]
const STANDARD: &[(&str, &str)] = &[
    ("Sa", "std::allocator"), ("Sb", "std::basic_string"), ("Ss", "std::string"), ("Si", "std::istream"),
    ("So", "std::ostream"), ("Sd", "std::iostream"),
];

impl From<String> for CppType {
    fn from(left: String) -> CppType {
        CppType { left, ..CppType::default() }
    }
}

impl CppType {
    pub fn text(self) -> String {
        self.left + &self.right
    }

    fn size(&self) -> usize {
        self.left.len() + self.right.len()
    }

    /// Readies the type for a `*` or `&`, which needs brackets to bind to an array or a function.
    fn pointed_to(mut self) -> CppType {
        if self.shape != Declarator::Plain {
            self.left += if self.shape == Declarator::Array { " (" } else { "(" };
            self.right.insert(0, ')');
        }
        CppType { shape: Declarator::Plain, ..self }
    }

    fn followed_by(mut self, text: &str) -> CppType {
        self.left += text;
        self
    }
}

impl Demangler<'_> {
    pub fn type_text(&mut self) -> Option<String> {
        self.any_type().map(CppType::text)
    }

    pub fn any_type(&mut self) -> Option<CppType> {
        if let Some(name) = self.eat_any(BUILT_IN) {
            return Some(name.to_owned().into());
        }
        if self.eat("DF") {
            let bits = self.digits();
            return self.expect("_").map(|()| format!("_Float{bits}").into());
        }
        let whole = match self.peek() {
            [b'S', next, ..] if *next != b't' => match self.substitution()? {
                template if self.rest.starts_with('I') => template.followed_by(&self.arguments(false)?),
                known => return Some(known),
            },
            _ => self.deeper(Self::compound_type)?,
        };
        self.remember(whole)
    }

    pub fn remember(&mut self, new: CppType) -> Option<CppType> {
        self.spend(new.size())?;
        self.substitutions.push(new.clone());
        Some(new)
    }

    pub fn substitution(&mut self) -> Option<CppType> {
        if let Some(name) = self.eat_any(STANDARD) {
            return Some(name.to_owned().into());
        }
        self.expect("S")?;
        let index = self.index(36)?;
        let known = self.substitutions.get(index)?.clone();
        self.spend(known.size()).map(|()| known)
    }

    fn compound_type(&mut self) -> Option<CppType> {
        let unqualified = self.rest.trim_start_matches(['r', 'V', 'K']).as_bytes();
        if matches!(unqualified, [b'F', ..] | [b'D', b'o' | b'O', ..]) {
            return self.function_type();
        }
        Some(match self.peek() {
            [b'r' | b'V' | b'K' | b'U', ..] => self.qualified_type()?,
            [b'T', b'_' | b'L' | b'0'..=b'9', ..] => match self.template_parameter()? {
                template if self.rest.starts_with('I') => self.remember(template)?.followed_by(&self.arguments(false)?),
                parameter => parameter,
            },
            [b'D', b't' | b'T', ..] => self.decltype()?.into(),
            _ if self.eat("P") => self.any_type()?.pointed_to().followed_by("*"),
            _ if self.eat("R") => self.reference(false)?,
            _ if self.eat("O") => self.reference(true)?,
            _ if self.eat("C") => self.any_type()?.followed_by(" complex"),
            _ if self.eat("u") => {
                let name = self.identifier()?;
                match self.eat("I") {
                    true => format!("{name}({})", self.list(Self::at_end, Self::type_text)?).into(),
                    false => name.to_owned().into(),
                }
            }
            _ if self.eat("Dp") => {
                let pattern = self.type_text()?;
                self.expansion(&pattern)?.into()
            }
            _ if self.eat("Dv") => {
                let size = self.dimension()?;
                self.any_type()?.followed_by(&format!(" vector[{size}]"))
            }
            _ if self.eat("DB") => format!("_BitInt({})", self.dimension()?).into(),
            _ if self.eat("DU") => format!("unsigned _BitInt({})", self.dimension()?).into(),
            _ if self.eat("A") => {
                let (size, element) = (self.dimension()?, self.any_type()?);
                let inner = element.right.trim_start_matches(' ');
                CppType { right: format!(" [{size}]{inner}"), shape: Declarator::Array, ..element }
            }
            _ if self.eat("M") => {
                let (class, member) = (self.type_text()?, self.any_type()?);
                let space = if member.shape == Declarator::Plain { " " } else { "" };
                member.pointed_to().followed_by(&format!("{space}{class}::*"))
            }
            _ => {
                let keyword = self.eat_any(&[("Ts", "struct "), ("Tu", "union "), ("Te", "enum ")]).unwrap_or_default();
                format!("{keyword}{}", self.name(false)?.text).into()
            }
        })
    }

    pub fn expansion(&mut self, pattern: &str) -> Option<String> {
        self.spend(pattern.len().saturating_mul(pack::size(pattern).unwrap_or(1)))?;
        Some(pack::expand(pattern))
    }

    fn reference(&mut self, is_rvalue: bool) -> Option<CppType> {
        let mut target = self.any_type()?.pointed_to();
        match pack::ends_with_pack(&target.left) {
            true => target.left.push(if is_rvalue { pack::RVALUE } else { pack::LVALUE }),
            false => pack::push_reference(&mut target.left, is_rvalue),
        }
        Some(target)
    }

    fn dimension(&mut self) -> Option<String> {
        let size = match self.peek() {
            [b'0'..=b'9' | b'_', ..] => self.digits().to_owned(),
            _ => self.expression()?.text,
        };
        self.expect("_").map(|()| size)
    }

    pub fn qualifiers(&mut self) -> String {
        let found = [("r", " restrict"), ("V", " volatile"), ("K", " const")].map(|row| self.eat_any(&[row]));
        found.into_iter().rev().flatten().collect()
    }

    /// All the qualifiers together make one substitution. An address space is a vendor's qualifier.
    fn qualified_type(&mut self) -> Option<CppType> {
        if self.eat("U") {
            let (name, arguments) = (self.identifier()?, self.optional_arguments()?);
            return Some(format!("{} {name}{arguments}", self.deeper(Self::qualified_type)?.text()).into());
        }
        let qualifiers = self.qualifiers();
        Some(self.any_type()?.followed_by(&qualifiers))
    }

    fn function_type(&mut self) -> Option<CppType> {
        let qualifiers = self.qualifiers();
        let exceptions = match self.eat("DO") {
            true => format!(" noexcept({})", self.list(Self::at_end, |this| Some(this.expression()?.text))?),
            false => self.eat_any(&[("Do", " noexcept")]).unwrap_or_default().to_owned(),
        };
        self.expect("F")?;
        self.eat("Y");
        let result = self.any_type()?;
        let parameters = self.parameters(|this| matches!(this.peek(), [b'E', ..] | [b'R' | b'O', b'E', ..]))?;
        let reference = self.eat_any(&[("E", ""), ("RE", " &"), ("OE", " &&")])?;
        let right = format!("({parameters}){}{qualifiers}{reference}{exceptions}", result.right);
        Some(CppType { left: result.left + " ", right, shape: Declarator::Function })
    }

    pub fn template_parameter(&mut self) -> Option<CppType> {
        self.expect("T")?;
        let level = if self.eat("L") { self.index(10)? } else { 0 };
        let index = self.index(10)?;
        let known = self.template_levels.get(level).and_then(|level| level.get(index)).cloned();
        let known = known.or_else(|| (self.lambda_level == Some(level)).then(|| "auto".to_owned().into()))?;
        self.spend(known.size()).map(|()| known)
    }

    pub fn optional_arguments(&mut self) -> Option<String> {
        if self.rest.starts_with('I') { self.arguments(false) } else { Some(String::new()) }
    }

    /// `<...>`. With `binds`, these are the arguments of the symbol's own template, which parameters refer to.
    pub fn arguments(&mut self, binds: bool) -> Option<String> {
        self.expect("I")?;
        if binds {
            self.template_levels = vec![Vec::new()];
        }
        let outer = std::mem::replace(&mut self.in_arguments, true);
        let list = self.list(
            |this| matches!(this.peek(), [b'E' | b'Q', ..]),
            |this| {
                let (text, value) = this.deeper(Self::argument)?;
                this.spend(text.len())?;
                if let Some(level) = this.template_levels.first_mut().filter(|_| binds) {
                    level.push(value);
                }
                Some(text)
            },
        )?;
        // A constraint is not shown.
        if self.eat("Q") {
            self.expression()?;
        }
        self.in_arguments = outer;
        self.expect("E").map(|()| format!("<{list}>"))
    }

    /// One argument's text, and what a parameter that is bound to it stands for.
    pub fn argument(&mut self) -> Option<(String, CppType)> {
        let value = match self.peek() {
            [b'L', ..] => self.expression()?.text.into(),
            [b'T', b'y' | b'n' | b'k' | b't' | b'p', ..] => {
                self.declaration("")?;
                return self.deeper(Self::argument);
            }
            _ if self.eat("X") => {
                let expression = self.expression()?;
                self.expect("E").map(|()| expression.text.into())?
            }
            _ if self.eat("J") => {
                let (mut list, mut elements) = (String::new(), Vec::new());
                while !self.eat("E") {
                    let (text, element) = self.deeper(Self::argument)?;
                    pack::push_item(&mut list, &text);
                    elements.push(element);
                }
                let left = pack::of(elements.iter().map(|element| &element.left));
                let right = pack::of(elements.iter().map(|element| &element.right));
                return Some((list, CppType { left, right, shape: Declarator::Plain }));
            }
            _ => self.any_type()?,
        };
        Some((value.clone().text(), value))
    }

    /// The declaration of a template parameter.
    pub fn declaration(&mut self, name: &str) -> Option<String> {
        self.deeper(|this| match this.take(2)? {
            "Ty" => Some(format!("typename {name}")),
            "Tk" => Some(format!("{} {name}", this.name(false)?.text)),
            "Tn" => Some(format!("{} {name}", this.type_text()?)),
            "Tp" => this.declaration(&format!("...{name}")),
            "Tt" => {
                Some(format!("template<{}> typename {name}", this.list(Self::at_end, |this| this.declaration(""))?))
            }
            _ => None,
        })
    }
}
