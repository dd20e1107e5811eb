//! The description's text as statements.

use std::collections::{BTreeMap, HashMap};

use crate::Result;
use crate::expr::{IsaExpr, number};
use crate::facts::DeclaredAttribute;

/// A word, and the condition in brackets before it.
#[derive(Clone, Debug)]
pub struct IsaWord {
    pub condition: Option<IsaExpr>,
    pub text: String,
    /// As written, for handing on to a part.
    source: String,
}

/// A line. A condition that stands alone at its start applies to all of it.
#[derive(Clone, Debug)]
pub struct IsaLine {
    pub place: String,
    pub condition: Option<IsaExpr>,
    pub words: Vec<IsaWord>,
}

/// A line that starts in the first column, and the indented lines under it.
#[derive(Clone, Debug)]
pub struct IsaStatement {
    pub head: IsaLine,
    pub body: Vec<IsaLine>,
}

/// The part of a row that applies where its condition holds.
#[derive(Debug)]
pub struct Clause {
    pub condition: IsaExpr,
    pub changes: Vec<String>,
}

#[derive(Debug)]
pub struct IsaRow {
    pub place: String,
    pub family: String,
    pub name: String,
    /// Operand types, then flags and attributes.
    pub words: Vec<String>,
    pub clauses: Vec<Clause>,
}

#[derive(Debug, Default)]
pub struct IsaDescription {
    /// By keyword, in the order of the files.
    blocks: HashMap<String, Vec<IsaStatement>>,
    pub rows: Vec<IsaRow>,
    /// Named expressions. A row's flag of the same name takes their place.
    pub definitions: HashMap<String, IsaExpr>,
    /// Each line has a name and what it means.
    pub traits: Vec<IsaLine>,
    pub attributes: BTreeMap<String, DeclaredAttribute>,
    /// The values that attributes can have, by the name of their type. Each line has a name and what it means.
    pub enumerations: BTreeMap<String, Vec<IsaLine>>,
}

/// The statements whose lines are kept as they are.
const KEYWORDS: &str = "set traits flags attribute formula wording summaries variations type class registers names \
                        format extension family aliases";

impl IsaDescription {
    pub fn blocks(&self, keyword: &str) -> &[IsaStatement] {
        self.blocks.get(keyword).map_or(&[], Vec::as_slice)
    }
}

impl IsaLine {
    pub fn word(&self, index: usize) -> &str {
        self.words.get(index).map_or("", |word| &word.text)
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(|word| word.text.as_str())
    }

    /// Puts this line's place before an error.
    pub fn blame<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| format!("{}: {error}", self.place))
    }
}

/// Splits at blanks that are outside brackets and quotes, and drops the comment.
fn split(text: &str) -> Vec<&str> {
    let (mut words, mut start, mut depth, mut quoted) = (Vec::new(), 0, 0, false);
    for (at, c) in text.char_indices().chain([(text.len(), '#')]) {
        match c {
            '"' => quoted = !quoted,
            _ if quoted && at < text.len() => {}
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            ' ' | '#' if depth == 0 || c == '#' => {
                words.extend(Some(&text[start..at]).filter(|word| !word.is_empty()));
                start = at + 1;
                if c == '#' {
                    break;
                }
            }
            _ => {}
        }
    }
    words
}

fn line(place: &str, text: &str) -> Result<IsaLine> {
    let mut line = IsaLine { place: place.into(), condition: None, words: Vec::new() };
    for word in split(text) {
        let (condition, text) = match word.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((condition, text)) => (Some(line.blame(IsaExpr::parse(condition))?), text),
            None => (None, word),
        };
        if text.is_empty() {
            line.condition = both(line.condition, condition);
        } else {
            line.words.push(IsaWord { condition, text: text.trim_matches('"').into(), source: word.into() });
        }
    }
    Ok(line)
}

fn both(first: Option<IsaExpr>, second: Option<IsaExpr>) -> Option<IsaExpr> {
    match (first, second) {
        (Some(first), Some(second)) => Some(IsaExpr::Apply("?", vec![first, second, IsaExpr::Number(0)])),
        (first, second) => first.or(second),
    }
}

/// A block as text: each line with its place.
type RawStatement<'a> = Vec<(String, &'a str)>;

/// Adds a line to `body`, or, for `use PART ARGUMENTS`, the part's lines with `$1` and so on filled in or dropped.
fn expand(
    parts: &HashMap<&str, &RawStatement<'_>>,
    place: &str,
    text: &str,
    depth: u32,
    body: &mut Vec<IsaLine>,
) -> Result<()> {
    let line = line(place, text)?;
    if line.word(0) != "use" {
        body.push(line);
        return Ok(());
    }
    let part = parts.get(line.word(1)).filter(|_| depth < 16);
    let start = body.len();
    for (place, text) in &line.blame(part.ok_or(format!("`{}` is no part, or uses itself", line.word(1))))?[1..] {
        let argument = |index: usize| line.words.get(index + 1).map_or("", |word| &word.source);
        let text = (1..=9).fold(text.to_string(), |text, index| text.replace(&format!("${index}"), argument(index)));
        expand(parts, place, &text, depth + 1, body)?;
    }
    for added in &mut body[start..] {
        added.condition = both(line.condition.clone(), added.condition.take());
    }
    Ok(())
}

/// Whether a change in a clause is a new name.
fn is_name(change: &str) -> bool {
    !change.starts_with(['+', '-']) && !change.contains('=') && number(change).is_none()
}

fn row(family: &str, place: &str, text: &str) -> Result<IsaRow> {
    let words = split(text);
    let mut parts = words.split(|word| *word == "|");
    let owned = |words: &[&str]| words.iter().map(|word| word.to_string()).collect();
    let Some([name, words @ ..]) = parts.next() else { return Err(format!("{place}: a row starts with a name")) };
    let clause = |part: &[&str]| {
        let [condition, changes @ ..] = part else { return Err("a clause starts with a condition".to_string()) };
        Ok(Clause { condition: IsaExpr::parse(condition)?, changes: owned(changes) })
    };
    let clauses = parts.map(clause).collect::<Result<_>>().map_err(|error| format!("{place}: {error}"))?;
    Ok(IsaRow { place: place.into(), family: family.into(), name: name.to_string(), words: owned(words), clauses })
}

pub fn read(files: &[(String, String)]) -> Result<IsaDescription> {
    let mut raw: Vec<RawStatement<'_>> = Vec::new();
    for (file, text) in files {
        for (text, number) in text.lines().zip(1..).filter(|(text, _)| !split(text).is_empty()) {
            let entry = (format!("{file}:{number}"), text);
            match raw.last_mut() {
                Some(block) if text.starts_with(' ') => block.push(entry),
                _ => raw.push(vec![entry]),
            }
        }
    }
    let parts = raw.iter().filter_map(|block| match split(block[0].1)[..] {
        ["part", name] => Some((name, block)),
        _ => None,
    });
    let parts: HashMap<_, _> = parts.collect();
    let mut description = IsaDescription::default();
    for block in &raw {
        let (head, lines) = (line(&block[0].0, block[0].1)?, &block[1..]);
        let mut body = Vec::new();
        match head.word(0) {
            "part" => {}
            "rows" => {
                for (place, text) in lines {
                    description.rows.push(row(head.word(1), place, text)?);
                }
            }
            "let" | "const" => {
                let value = head.blame(IsaExpr::parse(&head.texts().skip(3).collect::<Vec<_>>().join(" ")))?;
                if description.definitions.insert(head.word(1).into(), value).is_some() {
                    return head.blame(Err(format!("`{}` is defined twice", head.word(1))));
                }
            }
            keyword if KEYWORDS.split(' ').any(|known| known == keyword) => {
                lines.iter().try_for_each(|(place, text)| expand(&parts, place, text, 0, &mut body))?;
            }
            other => return head.blame(Err(format!("`{other}` starts no statement"))),
        }
        if let "traits" | "flags" = head.word(0) {
            for line in &body {
                description.definitions.entry(line.word(0).into()).or_insert(IsaExpr::Number(0));
                if head.word(0) == "traits" {
                    description.traits.push(line.clone());
                }
            }
        } else if head.word(0) == "attribute" {
            let (kind, doc) = (head.word(2).to_string(), head.word(3).into());
            if !body.is_empty() {
                description.enumerations.insert(kind.clone(), body.clone());
            }
            description.attributes.insert(head.word(1).into(), DeclaredAttribute { kind, doc });
        }
        description.blocks.entry(head.word(0).into()).or_default().push(IsaStatement { head, body });
    }
    let mut rows = std::mem::take(&mut description.rows);
    for row in &mut rows {
        let changes = row.clauses.iter().flat_map(|clause| &clause.changes);
        let newest = changes.rev().find(|change| is_name(change)).unwrap_or(&row.name);
        row.words.splice(..0, description.read_mnemonic(newest));
    }
    Ok(IsaDescription { rows, ..description })
}
