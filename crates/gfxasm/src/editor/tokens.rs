//! The words of a text as they are written, before any macro is expanded. It evaluates nothing and refuses nothing.

use std::ops::Range;

use gfxasm_isa::Isa;
use gfxasm_syntax::Cursor;
use gfxasm_syntax::cursor::{continues_name, run_end, starts_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Comment,
    Quoted,
    Number,
    /// The first word of a statement, unless it starts with a point: an instruction or a macro.
    Mnemonic,
    /// One that starts with a point, which may be a macro too, or one of the preprocessor's.
    Directive,
    /// `name:`, without the colon.
    Label,
    /// The name in `name = 1`, `.set name, 1` and their like.
    Assigned,
    /// `1:`, without the colon.
    NumericLabel,
    /// `1b` or `1f`.
    NumericUse,
    /// The name after `.macro`.
    MacroName,
    /// In the header of a macro or a repetition.
    Parameter,
    /// `\name` or `\@`.
    Argument,
    /// The rest of a word that an argument is a part of.
    Fragment,
    /// Of `v[...]`, only the prefix.
    Register,
    /// The name in `offset:4`, `vmcnt(0)` or `@function`, or a key of the metadata.
    Modifier,
    /// A value of the metadata that may name a kernel.
    InMetadata,
    /// Any other name.
    Name,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    start: u32,
    end: u32,
    pub kind: TokenKind,
    /// The index of its statement's first word.
    head: u32,
    /// The index of the parameter of this name, in a macro or a repetition around it.
    parameter: Option<u32>,
}

impl Token {
    pub fn bytes(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn head(&self) -> usize {
        self.head as usize
    }

    pub fn parameter(&self) -> Option<usize> {
        self.parameter.map(|index| index as usize)
    }
}

/// A macro or a repetition.
#[derive(Debug)]
pub struct Scope {
    /// From its directive to the end of the one that closes it.
    pub bytes: Range<usize>,
    pub is_macro: bool,
    /// These are indexes of tokens.
    pub name: Option<usize>,
    pub parameters: Vec<usize>,
}

#[derive(Debug, Default)]
pub struct Tokens {
    /// In order. None is empty, and none overlaps another.
    pub all: Vec<Token>,
    /// By their starts.
    pub scopes: Vec<Scope>,
}

impl Tokens {
    /// With `is_for_cpp`, blanks may follow the `#` of the preprocessor's directives.
    pub fn of(text: &str, is_for_cpp: bool) -> Tokens {
        // Offsets have 32 bits. The assembler refuses a longer text anyway.
        let text = &text[..text.floor_char_boundary(gfxasm_asm::limits::FILE_BYTES)];
        let mut lexer = Lexer { text, at: 0, is_for_cpp, head: 0, open: Vec::new(), tokens: Tokens::default() };
        while lexer.at < text.len() {
            lexer.statement();
        }
        lexer.tokens
    }

    /// The token that holds an offset, or else ends at it.
    pub fn at(&self, offset: usize) -> Option<usize> {
        let index = self.all.partition_point(|token| token.bytes().start <= offset).checked_sub(1)?;
        (offset <= self.all[index].bytes().end).then_some(index)
    }

    /// The indexes of the tokens that a stretch touches.
    pub fn within(&self, bytes: &Range<usize>) -> Range<usize> {
        let first = self.all.partition_point(|token| token.bytes().end <= bytes.start);
        first..self.all.partition_point(|token| token.bytes().start < bytes.end).max(first)
    }

    /// The indexes of the tokens of a statement, from its first word on.
    pub fn statement(&self, head: usize) -> Range<usize> {
        head..head + self.all[head..].iter().take_while(|token| token.head() == head).count()
    }

    pub fn scopes_at(&self, offset: usize) -> impl Iterator<Item = &Scope> {
        self.scopes.iter().filter(move |scope| scope.bytes.start <= offset && offset <= scope.bytes.end)
    }
}

/// The prefix and the rest, if a word starts as numbered registers do.
pub fn split_register(word: &str) -> Option<(&str, &str)> {
    ["v", "s", "acc", "a", "ttmp"].into_iter().find_map(|prefix| Some((prefix, word.strip_prefix(prefix)?)))
}

pub fn is_register(word: &str) -> bool {
    let is_number = |rest: &str| {
        let digits = rest.strip_suffix(".l").or(rest.strip_suffix(".h")).unwrap_or(rest);
        !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
    };
    split_register(word).is_some_and(|(_, rest)| is_number(rest)) || Isa::is_special_somewhere(word.as_bytes())
}

const CPP_DIRECTIVES: [&str; 11] =
    ["define", "undef", "include", "if", "ifdef", "ifndef", "elif", "else", "endif", "error", "warning"];

struct Lexer<'t> {
    text: &'t str,
    at: usize,
    is_for_cpp: bool,
    head: usize,
    /// The indexes of the scopes that are not closed yet, outermost first.
    open: Vec<usize>,
    tokens: Tokens,
}

impl<'t> Lexer<'t> {
    /// The end of the text reads as a line end.
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(b'\n')
    }

    fn run(&self, at: usize, test: impl Fn(u8) -> bool) -> usize {
        at + self.text.as_bytes().get(at..).unwrap_or_default().iter().take_while(|&&byte| test(byte)).count()
    }

    fn after_blanks(&self, at: usize) -> usize {
        self.run(at, |byte| byte == b' ' || byte == b'\t')
    }

    fn line_end(&self) -> usize {
        run_end(self.text.as_bytes(), self.at, |byte| (byte != b'\n') & (byte != b'\r'))
    }

    /// Takes the text up to `end` as one token.
    fn push(&mut self, end: usize, kind: TokenKind) {
        let (start, all) = (std::mem::replace(&mut self.at, end), &self.tokens.all);
        let name = self.text[start..end].trim_start_matches('\\');
        // An outer macro fills in its parameters before an inner one is read.
        let mut parameters = self.open.iter().flat_map(|&scope| &self.tokens.scopes[scope].parameters);
        let parameter = parameters.find(|&&it| &self.text[all[it].bytes()] == name).map(|&it| it as u32);
        self.tokens.all.push(Token { start: start as u32, end: end as u32, kind, head: self.head as u32, parameter });
    }

    /// Takes a comment or a string, if one comes next.
    fn opaque(&mut self) -> bool {
        let (end, kind) = match (self.byte(self.at), self.byte(self.at + 1)) {
            (b';', _) | (b'/', b'/') => (self.line_end(), TokenKind::Comment),
            (b'/', b'*') => {
                let mut cursor = Cursor { text: self.text.as_bytes(), at: self.at };
                (cursor.skip_block_comment().map_or(self.text.len(), |()| cursor.at), TokenKind::Comment)
            }
            (b'"', _) => {
                let mut end = self.at + 1;
                while !matches!(self.byte(end), b'"' | b'\n' | b'\r') {
                    end += if self.byte(end) == b'\\' && matches!(self.byte(end + 1), b'"' | b'\\') { 2 } else { 1 };
                }
                (end + usize::from(self.byte(end) == b'"'), TokenKind::Quoted)
            }
            (b'\'', b' '..=b'~') if self.byte(self.at + 2) == b'\'' => (self.at + 3, TokenKind::Number),
            _ => return false,
        };
        self.push(end, kind);
        true
    }

    /// Takes a word that has arguments in it, if one comes next.
    fn composed(&mut self) -> bool {
        if self.byte(self.run(self.at, continues_name)) != b'\\' {
            return false;
        }
        loop {
            match (self.byte(self.at), self.byte(self.at + 1)) {
                (b'\\', b'(') if self.byte(self.at + 2) == b')' => self.at += 3,
                (b'\\', b'@' | b'+') => self.push(self.at + 2, TokenKind::Argument),
                (b'\\', _) => self.push(self.run(self.at + 1, continues_name), TokenKind::Argument),
                (byte, _) if continues_name(byte) => self.push(self.run(self.at, continues_name), TokenKind::Fragment),
                _ => return true,
            }
        }
    }

    /// The word that comes next, which may be empty.
    fn word(&self) -> &'t str {
        self.text.get(self.at..self.run(self.at, continues_name)).unwrap_or_default()
    }

    /// A descriptor's name is its kernel's with a suffix, and counts as a use of that.
    fn push_symbol(&mut self, word: &str, kind: TokenKind) {
        let end = self.at + word.len();
        match word.strip_suffix(".kd").filter(|kernel| !kernel.is_empty()) {
            Some(kernel) if kind == TokenKind::InMetadata => self.push(self.at + kernel.len(), kind),
            Some(kernel) => self.push(self.at + kernel.len(), TokenKind::Name),
            None => self.push(end, kind),
        }
        self.at = end;
    }

    fn statement(&mut self) {
        self.at = self.run(self.at, |byte| byte.is_ascii_whitespace() || byte == b':');
        self.head = self.tokens.all.len();
        if self.at >= self.text.len() || self.opaque() {
            return;
        }
        let (start, word) = (self.at, self.word());
        let (end, next) = (start + word.len(), self.after_blanks(start + word.len()));
        if self.byte(start) == b'#' {
            let name = if self.is_for_cpp { self.after_blanks(start + 1) } else { start + 1 };
            let name = &self.text[name..self.run(name, continues_name)];
            if !CPP_DIRECTIVES.contains(&name) {
                return self.push(self.line_end(), TokenKind::Comment);
            }
            self.push(self.run(self.after_blanks(start + 1), continues_name), TokenKind::Directive);
            self.operands((name == "define").then_some(TokenKind::Assigned), false)
        } else if self.composed() {
            if self.byte(self.at) != b':' {
                self.operands(None, true)
            }
        } else if word.is_empty() {
            self.operands(None, false)
        } else if self.byte(next) == b':' {
            let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
            self.push_symbol(word, if is_number { TokenKind::NumericLabel } else { TokenKind::Label })
        } else if self.byte(next) == b'=' && self.byte(next + 1) != b'=' {
            self.push_symbol(word, TokenKind::Assigned);
            self.operands(None, false)
        } else if word.starts_with('.') {
            self.push(end, TokenKind::Directive);
            self.directive(&word.to_ascii_lowercase(), start)
        } else {
            self.push(end, TokenKind::Mnemonic);
            self.operands(None, true)
        }
    }

    fn directive(&mut self, name: &str, start: usize) {
        let first = match name {
            ".set" | ".equ" | ".equiv" | ".comm" | ".lcomm" | ".amdgpu_lds" => Some(TokenKind::Assigned),
            ".macro" => Some(TokenKind::MacroName),
            ".irp" | ".irpc" => Some(TokenKind::Parameter),
            ".purgem" => Some(TokenKind::Mnemonic),
            _ => None,
        };
        self.operands(first, false);
        let Tokens { all, scopes } = &mut self.tokens;
        match name {
            // Nothing deeper is assembled, and each scope makes the names inside it dearer.
            ".macro" | ".irp" | ".irpc" | ".rept" | ".rep" if self.open.len() < gfxasm_asm::limits::NESTING => {
                let own = |kind| (self.head..all.len()).filter(|&it| all[it].kind == kind).collect::<Vec<_>>();
                let (bytes, is_macro) = (start..self.text.len(), name == ".macro");
                self.open.push(scopes.len());
                scopes.push(Scope {
                    bytes,
                    is_macro,
                    name: own(TokenKind::MacroName).pop(),
                    parameters: own(TokenKind::Parameter),
                });
            }
            ".endm" | ".endmacro" | ".endr" => {
                let closed = self.open.iter().rposition(|&scope| scopes[scope].is_macro == (name != ".endr"));
                for scope in self.open.drain(closed.unwrap_or(self.open.len())..) {
                    scopes[scope].bytes.end = start + name.len();
                }
            }
            _ if name.starts_with(".amd") && name.ends_with("_metadata") => self.metadata(),
            _ => {}
        }
    }

    /// Takes the rest of a statement. `first` is what its first name is, if the directive says so.
    fn operands(&mut self, mut first: Option<TokenKind>, has_registers: bool) {
        let is_header = first == Some(TokenKind::MacroName);
        // The brackets that are open, whether those are a register's, and the last sign.
        let (mut depth, mut is_index, mut sign) = (0usize, false, b' ');
        loop {
            self.at = self.after_blanks(self.at);
            if matches!(self.byte(self.at), b'\n' | b'\r') {
                return;
            } else if self.opaque() {
                sign = b' ';
                continue;
            } else if self.composed() {
                (first, sign) = (None, b' ');
                continue;
            }
            let (start, word) = (self.at, self.word());
            if word.is_empty() {
                (sign, self.at) = (self.byte(start), self.text.ceil_char_boundary(start + 1));
                depth = (depth + usize::from(sign == b'[')).saturating_sub(usize::from(sign == b']'));
                is_index &= depth > 0;
                continue;
            }
            let (end, initial) = (start + word.len(), word.as_bytes()[0]);
            let is_digits = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
            let is_prefix = || split_register(word).is_some_and(|(_, rest)| rest.is_empty()) && self.byte(end) == b'[';
            let kind = match first.take() {
                _ if initial.is_ascii_digit() && word.strip_suffix(['b', 'f']).is_some_and(is_digits) => {
                    TokenKind::NumericUse
                }
                _ if !(starts_name(initial) || initial == b'$') => TokenKind::Number,
                _ if initial == b'.' && self.byte(start + 1).is_ascii_digit() => TokenKind::Number,
                Some(kind) => kind,
                None if is_header && matches!(sign, b' ' | b',') => TokenKind::Parameter,
                None if sign == b'@' || (is_header && sign == b':') => TokenKind::Modifier,
                None if self.text[..start].trim_end_matches([' ', '\t']).ends_with("::") => TokenKind::Mnemonic,
                None if is_prefix() => TokenKind::Register,
                None if has_registers && !is_index && is_register(word) => TokenKind::Register,
                None if self.byte(end) == b'(' => TokenKind::Modifier,
                None if self.byte(end) == b':' && self.byte(end + 1) != b':' && depth == 0 => TokenKind::Modifier,
                None => TokenKind::Name,
            };
            (is_index, sign) = (is_index || is_prefix(), b' ');
            match kind {
                TokenKind::Name | TokenKind::Assigned => self.push_symbol(word, kind),
                _ => self.push(end, kind),
            }
        }
    }

    /// Takes YAML up to the directive that ends it.
    fn metadata(&mut self) {
        let mut key = "";
        while self.at < self.text.len() {
            let (byte, word) = (self.byte(self.at), self.word());
            if word.starts_with(".end_") {
                return;
            } else if byte == b'#' || byte == b';' {
                self.push(self.line_end(), TokenKind::Comment);
            } else if self.composed() {
                key = "";
            } else if word.is_empty() {
                self.at = self.text.ceil_char_boundary(self.at + 1);
            } else if self.byte(self.at + word.len()) == b':' {
                key = word;
                self.push(self.at + word.len(), TokenKind::Modifier);
            } else if [".name", ".symbol", ".entry_point_symbol", "Name", "SymbolName"]
                .contains(&std::mem::take(&mut key))
            {
                self.push_symbol(word, TokenKind::InMetadata);
            } else if byte.is_ascii_digit() {
                self.push(self.at + word.len(), TokenKind::Number);
            } else {
                self.at += word.len();
            }
        }
    }
}
