//! What each directive does, in a line, for `explain` and the editor. The lines are in `directives.tsv`.

/// Directives that are explained together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DirectiveHelp {
    names: &'static str,
    /// What follows the name. Capitals stand for values, and brackets for what may be left out.
    pub operands: &'static str,
    pub summary: &'static str,
}

impl DirectiveHelp {
    pub fn all() -> impl Iterator<Item = DirectiveHelp> {
        include_str!("directives.tsv").lines().filter_map(|line| {
            let mut cells = line.split('\t');
            Some(DirectiveHelp { names: cells.next()?, operands: cells.next()?, summary: cells.next()? })
        })
    }

    /// `name` has its dot, and is in lower case.
    pub fn of(name: &str) -> Option<DirectiveHelp> {
        DirectiveHelp::all().find(|help| help.names().any(|own| own == name))
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split(' ')
    }
}

#[cfg(test)]
mod tests {
    use gfxasm_descriptor::Field;

    use super::*;

    /// The names that these files match a directive against.
    fn names_in_parsers() -> impl Iterator<Item = &'static str> {
        let files =
            [include_str!("parse/mod.rs"), include_str!("expand/mod.rs"), include_str!("expand/conditionals.rs")];
        let is_name = |text: &&str| {
            let is_plain = |letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '_' | '.');
            text.len() > 1 && text.starts_with('.') && !text.ends_with('_') && text.chars().all(is_plain)
        };
        files.into_iter().flat_map(|file| file.split('"')).filter(is_name)
    }

    #[test]
    fn every_directive_is_explained() {
        let fields = Field::ALL.iter().filter(|it| it.is_directive()).map(|it| format!(".amdhsa_{}", it.name()));
        let names: Vec<String> = names_in_parsers().map(String::from).chain(fields).collect();
        let lacking: Vec<_> = names.iter().filter(|name| DirectiveHelp::of(name).is_none()).collect();
        assert!(names.len() > 150 && lacking.is_empty(), "directives.tsv needs {lacking:?}");
    }

    #[test]
    fn every_explained_directive_exists() {
        let is_unknown = |name: &str| {
            let source = format!(".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n{name}\n");
            let assembly = crate::assemble(source.as_bytes(), &crate::Options::new("test.s"));
            assembly.diagnostics.iter().any(|it| it.message.starts_with("unknown directive"))
        };
        assert!(is_unknown(".no_such_thing"));
        let is_in_block = |help: &DirectiveHelp| help.names.starts_with(".end_") || help.summary.starts_with("In `");
        let names = DirectiveHelp::all().filter(|help| !is_in_block(help)).flat_map(|help| help.names());
        assert_eq!(names.filter(|name| is_unknown(name)).collect::<Vec<_>>(), [""; 0]);
    }
}
