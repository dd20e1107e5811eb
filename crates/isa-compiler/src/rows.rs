//! What a row says for one variant, and the meaning of names in expressions.

use std::collections::{BTreeMap, HashMap};

use gfxasm_isa_schema::Constant;

use crate::Result;
use crate::expr::{IsaExpr, number};
use crate::layout::FormatFields;
use crate::read::{IsaDescription, IsaLine, IsaRow};

/// What an operand holds.
#[derive(Clone, Debug)]
pub struct Type {
    pub count: IsaExpr,
    pub constant: Constant,
    pub float: bool,
    pub half: bool,
    /// The class that the row gives in place of the family's.
    pub class: Option<String>,
}

/// One instruction set in one mode.
pub struct SetAndMode<'a> {
    pub description: &'a IsaDescription,
    /// Every feature that any set has, and whether this one has it.
    pub features: HashMap<String, bool>,
}

/// All that bears on a row's forms, but for its name, opcode, operation and element types.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    /// Each parameter's type or number; `-` where the row has none.
    pub parameters: BTreeMap<String, String>,
    pub flags: BTreeMap<String, bool>,
    pub attributes: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub struct ResolvedRow {
    pub name: String,
    /// Earlier names, which are still taken.
    pub old_names: Vec<String>,
    pub opcode: u32,
    /// The values of `op=` and `of=`.
    pub operation: String,
    pub elements: String,
    pub signature: Signature,
}

/// Where an expression stands.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub context: &'a SetAndMode<'a>,
    pub signature: &'a Signature,
    pub fields: Option<&'a FormatFields>,
}

static NO_ROW: Signature =
    Signature { parameters: BTreeMap::new(), flags: BTreeMap::new(), attributes: BTreeMap::new() };

impl SetAndMode<'_> {
    pub fn scope(&self) -> Scope<'_> {
        Scope { context: self, signature: &NO_ROW, fields: None }
    }

    /// The instruction that a row gives here, if any. Later clauses win.
    pub fn instruction(&self, row: &IsaRow, parameters: &[&str]) -> Result<Option<ResolvedRow>> {
        let mut signature = Signature::default();
        let is_flag = |word: &&String| word.len() > 1 && word.starts_with(['+', '-']);
        let is_change = |word: &&String| is_flag(word) || word.contains('=');
        let mut given = row.words.iter().filter(|word| !is_change(word));
        for parameter in parameters {
            signature.parameters.insert(parameter.to_string(), given.next().map_or("-", String::as_str).into());
        }
        if let Some(extra) = given.next() {
            return Err(format!("the family has no operand for `{extra}`"));
        }
        let mut changes: Vec<_> = row.words.iter().filter(is_change).collect();
        for clause in &row.clauses {
            if self.scope().number(&clause.condition)? != 0 {
                changes.extend(&clause.changes);
            }
        }
        let (mut name, mut old_names, mut opcode) = (row.name.clone(), Vec::new(), None);
        let (mut operation, mut elements) = ("", "");
        for change in changes {
            if change == "-" {
                opcode = None;
            } else if is_flag(&change) {
                if !self.description.definitions.contains_key(&change[1..]) {
                    return Err(format!("`{}` is no flag", &change[1..]));
                }
                signature.flags.insert(change[1..].into(), change.starts_with('+'));
            } else if let Some(value) = number(change) {
                opcode = Some(value as u32);
            } else if let Some((key, value)) = change.split_once('=') {
                match (key, signature.parameters.get_mut(key)) {
                    ("op", _) => operation = value,
                    ("of", _) => elements = value,
                    (_, Some(parameter)) => *parameter = value.into(),
                    _ => drop(signature.attributes.insert(key.into(), value.into())),
                }
            } else {
                old_names.push(std::mem::replace(&mut name, change.clone()));
            }
        }
        let (operation, elements) = (operation.into(), elements.into());
        Ok(opcode.map(|opcode| ResolvedRow { name, old_names, opcode, operation, elements, signature }))
    }
}

impl<'a> Scope<'a> {
    /// The type that `word` names, directly or as a parameter. None if the row lacks that operand.
    pub fn type_of(&self, word: &str) -> Result<Option<Type>> {
        let word = self.signature.parameters.get(word).map_or(word, String::as_str);
        if word == "-" {
            return Ok(None);
        }
        let (word, class) = word.split_once(':').map_or((word, None), |(word, class)| (word, Some(class.into())));
        let (name, count) = word.split_once('*').map_or((word, None), |(name, count)| (name, Some(count)));
        if let Some(count) = number(name) {
            let count = IsaExpr::Number(count);
            return Ok(Some(Type { count, constant: Constant::Bits32, float: false, half: false, class }));
        }
        let mut types = self.context.description.blocks("type").iter().map(|block| &block.head);
        let line = types.find(|line| line.word(1) == name).ok_or(format!("`{name}` is no type"))?;
        Ok(Some(Type {
            count: IsaExpr::parse(count.unwrap_or(line.word(2)))?,
            constant: line.blame(Constant::named(line.word(3)).ok_or("no such kind of constant".into()))?,
            float: line.texts().any(|word| word == "float"),
            half: count.is_none() && line.texts().any(|word| word == "half"),
            class,
        }))
    }

    fn meaning(&self, name: &str) -> Result<IsaExpr> {
        let truth = |value: bool| Ok(IsaExpr::Number(value.into()));
        if let Some(&value) = self.signature.flags.get(name).or_else(|| self.context.features.get(name)) {
            return truth(value);
        }
        if let Some(definition) = self.context.description.definitions.get(name) {
            return self.fold(definition);
        }
        let (parameter, property) = name.split_once('.').unwrap_or((name, ""));
        if self.signature.parameters.contains_key(parameter) {
            let Some(kind) = self.type_of(parameter)? else { return truth(false) };
            return match property {
                "" => truth(true),
                "count" => self.fold(&kind.count),
                "float" => truth(kind.float),
                "half" => truth(kind.half),
                "double" => truth(matches!(kind.constant, Constant::Double)),
                "classed" => truth(kind.class.is_some()),
                _ => Err(format!("an operand has no property `{property}`")),
            };
        }
        // `memory.load` asks whether the row has that value.
        if self.context.description.attributes.contains_key(parameter) {
            let number = |value| self.context.description.value_number(parameter, value);
            let own = self.signature.attributes.get(parameter).map_or(Ok(0), |value| number(value))?;
            return truth(own == number(property)?);
        }
        // A row of a pair has its flags under a prefix.
        if matches!(parameter, "x" | "y") && self.context.description.definitions.contains_key(property) {
            return truth(false);
        }
        match self.fields {
            Some(fields) => fields.field(name).map(|field| IsaExpr::Name(format!("{}:{}", field.at, field.width))),
            None => Err(format!("`{name}` is not defined here")),
        }
    }

    /// Works out all but the fields, whose names become `at:width`.
    pub fn fold(&self, expr: &IsaExpr) -> Result<IsaExpr> {
        expr.fold(&|name| self.meaning(name))
    }

    pub fn number(&self, expr: &IsaExpr) -> Result<i64> {
        self.fold(expr)?.known().ok_or("a field cannot be used here".into())
    }

    pub fn evaluate(&self, text: &str) -> Result<i64> {
        self.number(&IsaExpr::parse(text)?)
    }

    fn holds(&self, condition: &Option<IsaExpr>) -> Result<bool> {
        condition.as_ref().map_or(Ok(true), |condition| Ok(self.number(condition)? != 0))
    }

    pub fn applies(&self, line: &IsaLine) -> Result<bool> {
        line.blame(self.holds(&line.condition))
    }

    /// The words of a line that apply here; none if the line does not.
    pub fn words<'line>(&self, line: &'line IsaLine) -> Result<Vec<&'line str>> {
        let mut words = Vec::new();
        if self.applies(line)? {
            for word in &line.words {
                if line.blame(self.holds(&word.condition))? {
                    words.push(word.text.as_str());
                }
            }
        }
        Ok(words)
    }

    /// The words after the name in the last block of this kind and name that applies here.
    pub fn definition(&self, keyword: &str, name: &str) -> Result<Vec<&'a str>> {
        for block in self.context.description.blocks(keyword).iter().rev() {
            if block.head.word(1) == name && self.applies(&block.head)? {
                let mut words = self.words(&block.head)?.split_off(2);
                for line in &block.body {
                    words.extend(self.words(line)?);
                }
                return Ok(words);
            }
        }
        Err(format!("there is no {keyword} `{name}` here"))
    }
}
