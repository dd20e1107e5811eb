//! The files that were read, the stack of inputs, and where in them a statement came from.
//!
//! An expansion has the lines of the body that it was made from, so a line number always refers to a file.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use gfxasm_syntax::cursor::continues_name;

use crate::diagnostic::{Note, SourcePlace, harmless};

/// A stretch of a line, with the chain of macro calls and inclusions that led to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceSpan {
    frame: u32,
    pub spot: LineSpan,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LineSpan {
    /// From 1.
    pub line: u32,
    /// From 0.
    column: u32,
    length: u32,
}

/// Where a body of text starts.
#[derive(Clone, Copy, Debug)]
pub struct FirstLine {
    pub file: u32,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason<'s> {
    File,
    Macro(&'s [u8]),
    Repetition,
}

#[derive(Debug)]
struct SourceFile<'s> {
    name: String,
    text: Cow<'s, [u8]>,
    line_starts: OnceLock<Vec<u32>>,
    /// A preprocessor's `# 12 "name"` lines: where each is, and what it says.
    markers: Vec<(u32, u32, String)>,
}

/// One link of a chain. Only inputs that some [`SourceSpan`] refers to get one.
#[derive(Debug)]
struct ChainLink<'s> {
    file: u32,
    call: Option<SourceSpan>,
    /// What was entered, unless that is a file.
    expansion: Option<Cow<'s, [u8]>>,
}

/// A text that is being read.
#[derive(Debug)]
struct OpenText<'s> {
    file: u32,
    reason: Reason<'s>,
    call: LineSpan,
    frame: Option<u32>,
    /// Lines are counted on demand, from the last offset that was asked about.
    offset: usize,
    line: u32,
    line_start: usize,
}

#[derive(Debug, Default)]
pub struct SourceTable<'s> {
    files: Vec<SourceFile<'s>>,
    frames: Vec<ChainLink<'s>>,
    stack: Vec<OpenText<'s>>,
}

/// How many bytes of a line are shown on either side of the column.
const CONTEXT: usize = 200;
/// A line of a macro that is longer than this is not compared with what it expands to.
const LONGEST_COMPARED: usize = 4096;
/// How many links of a chain are shown at either end.
const LINKS: usize = 5;

/// Trims the line end and blanks before it: only a few, so that many messages on one long line stay cheap.
fn without_line_end(line: &[u8]) -> &[u8] {
    let (start, end) = line.split_at(line.len().saturating_sub(CONTEXT));
    &line[..start.len() + end.trim_ascii_end().len()]
}

impl<'s> SourceTable<'s> {
    pub fn add_file(&mut self, name: String, text: &'s [u8]) -> FirstLine {
        self.files.push(SourceFile { name, text: text.into(), line_starts: OnceLock::new(), markers: Vec::new() });
        FirstLine { file: self.files.len() as u32 - 1, line: 1 }
    }

    pub fn file(&self, file: u32) -> (&str, &[u8]) {
        (&self.files[file as usize].name, &self.files[file as usize].text)
    }

    pub fn file_names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| &file.name[..])
    }

    pub fn depth(&self) -> usize {
        self.stack.len()
    }

    pub fn frame_count(&self) -> usize {
        self.frames.len()
    }

    /// Whether the innermost input is a file.
    pub fn reads_file(&self) -> bool {
        self.stack.last().is_some_and(|input| input.reason == Reason::File)
    }

    pub fn in_expansion(&self) -> bool {
        self.stack.iter().rev().any(|input| input.reason != Reason::File)
    }

    pub fn push(&mut self, origin: FirstLine, reason: Reason<'s>, call: LineSpan) {
        self.stack.push(OpenText {
            file: origin.file,
            reason,
            call,
            frame: None,
            offset: 0,
            line: origin.line,
            line_start: 0,
        });
    }

    pub fn pop(&mut self) {
        self.stack.pop();
    }

    fn top(&mut self) -> &mut OpenText<'s> {
        self.stack.last_mut().expect("statements come from an input")
    }

    /// Starts the next round of a repetition.
    pub fn rewind(&mut self, origin: FirstLine) {
        let input = self.top();
        (input.offset, input.line, input.line_start) = (0, origin.line, 0);
    }

    /// `text` is that of the innermost input.
    pub fn spot(&mut self, text: &[u8], span: Range<usize>) -> LineSpan {
        let input = self.top();
        let at = span.start.min(text.len());
        let lines = |text: &[u8]| bytecount::count(text, b'\n') as u32;
        if at > input.offset {
            if let Some(last) = memchr::memrchr(b'\n', &text[input.offset..at]) {
                input.line += 1 + lines(&text[input.offset..input.offset + last]);
                input.line_start = input.offset + last + 1;
            }
            input.offset = at;
        } else if at < input.line_start {
            input.line -= lines(&text[at..input.line_start]);
            input.line_start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |last| last + 1);
            input.offset = at;
        }
        LineSpan { line: input.line, column: (at - input.line_start) as u32, length: span.len() as u32 }
    }

    pub fn origin(&mut self, text: &[u8], at: usize) -> FirstLine {
        FirstLine { line: self.spot(text, at..at).line, file: self.top().file }
    }

    pub fn location(&mut self, text: &[u8], span: Range<usize>) -> SourceSpan {
        SourceSpan { spot: self.spot(text, span), frame: self.frame(self.stack.len() - 1) }
    }

    fn frame(&mut self, depth: usize) -> u32 {
        let OpenText { file, reason, call, frame, .. } = self.stack[depth];
        frame.unwrap_or_else(|| {
            let call = depth.checked_sub(1).map(|caller| SourceSpan { frame: self.frame(caller), spot: call });
            let expansion = match reason {
                Reason::File => None,
                Reason::Macro(name) => Some(name.into()),
                Reason::Repetition => Some(Cow::default()),
            };
            self.frames.push(ChainLink { file, call, expansion });
            *self.stack[depth].frame.insert(self.frames.len() as u32 - 1)
        })
    }

    /// Records that the line after `at` is `line` of the file `name`.
    pub fn add_marker(&mut self, text: &[u8], at: usize, line: u32, name: String) {
        if self.top().reason == Reason::File {
            let origin = self.origin(text, at);
            self.files[origin.file as usize].markers.push((origin.line, line, name));
        }
    }

    fn calls(&self, location: SourceSpan) -> impl Iterator<Item = (&ChainLink<'s>, SourceSpan)> {
        let link = |inner: SourceSpan| Some(&self.frames[inner.frame as usize]).and_then(|it| Some((it, it.call?)));
        std::iter::successors(link(location), move |&(_, call)| link(call))
    }

    /// The statement of a file whose expansion holds `location`.
    pub fn outermost_call(&self, location: SourceSpan) -> SourceSpan {
        self.calls(location).filter(|(frame, _)| frame.expansion.is_some()).last().map_or(location, |(_, call)| call)
    }

    pub fn file_of(&self, location: SourceSpan) -> u32 {
        self.frames[location.frame as usize].file
    }

    /// The file's name and the line's number, as a preprocessor's markers have them.
    pub fn name_and_line(&self, location: SourceSpan) -> (&str, u32) {
        let (file, line) = (&self.files[self.file_of(location) as usize], location.spot.line);
        match file.markers[..file.markers.partition_point(|marker| marker.0 < line)].last() {
            Some((at, first, name)) => (name, first.saturating_add(line - at - 1)),
            None => (&file.name, line),
        }
    }

    /// The same for a location and then for each call or inclusion that led to it, innermost first.
    pub fn names_and_lines(&self, location: SourceSpan) -> impl Iterator<Item = (&str, u32)> {
        [location].into_iter().chain(self.calls(location).map(|(_, call)| call)).map(|it| self.name_and_line(it))
    }

    /// The bytes of the file that a location's line has, with its end.
    fn line_range(&self, location: SourceSpan) -> Range<usize> {
        let SourceFile { text, line_starts, .. } = &self.files[self.file_of(location) as usize];
        let starts = line_starts.get_or_init(|| {
            let inner = memchr::memchr_iter(b'\n', text).map(|end| end as u32 + 1);
            [0].into_iter().chain(inner).chain([text.len() as u32]).collect()
        });
        match starts.get(location.spot.line as usize - 1..) {
            Some(&[start, end, ..]) => start as usize..end as usize,
            _ => 0..0,
        }
    }

    fn line_text(&self, location: SourceSpan) -> &[u8] {
        without_line_end(&self.files[self.file_of(location) as usize].text[self.line_range(location)])
    }

    /// The offset in the main source, if no call or inclusion has led to the location.
    pub fn main_offset(&self, location: SourceSpan) -> Option<usize> {
        self.calls(location).next().is_none().then(|| self.line_range(location).start + location.spot.column as usize)
    }

    /// Where a macro's arguments changed the line, moves the column to the line as written, and gives the changed one.
    pub fn unexpand(&self, location: &mut SourceSpan, text: &[u8], at: usize) -> Option<String> {
        self.frames[location.frame as usize].expansion.as_ref()?;
        let rest = text.get(at.min(text.len()) - location.spot.column as usize..)?;
        let (rest, written) = (&rest[..rest.len().min(LONGEST_COMPARED)], self.line_text(*location));
        let expanded = rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())].trim_ascii_end();
        if written.len().max(location.spot.column as usize) >= LONGEST_COMPARED {
            return None;
        }
        if written == expanded {
            return None;
        }
        let same_start = written.iter().zip(expanded).take_while(|(one, other)| one == other).count();
        let same_end = written.iter().rev().zip(expanded.iter().rev()).take_while(|(one, other)| one == other).count();
        let LineSpan { column, length, .. } = &mut location.spot;
        let from_end = expanded.len().saturating_sub(*column as usize);
        if (*column + *length) as usize > same_start {
            (*column, *length) = match from_end <= same_end {
                true => ((written.len() - from_end) as u32, *length),
                false => ((*column).min(same_start as u32), 0),
            };
        }
        Some(harmless(expanded[..expanded.len().min(2 * CONTEXT)].trim_ascii()))
    }

    /// Where the source spells `name`, which is at `location` after expansion: there, elsewhere in a line that its
    /// arguments have moved about, or among the arguments of a call that led there.
    pub fn spellings(&self, location: SourceSpan, name: &[u8]) -> Vec<SourceSpan> {
        let in_line = |location: SourceSpan| {
            let line = self.line_text(location);
            let code = line[..line.len().min(LONGEST_COMPARED)].split(|&byte| byte == b';').next().unwrap_or_default();
            let joins = |at: usize| code.get(at).is_some_and(|&byte| continues_name(byte) || byte == b'\\');
            let words = memchr::memmem::find_iter(code, name)
                .filter(|&at| !joins(at.wrapping_sub(1)) && !joins(at + name.len()));
            let spot = |at: usize| LineSpan { column: at as u32, length: name.len() as u32, ..location.spot };
            Some(words.map(|at| SourceSpan { spot: spot(at), ..location }).collect::<Vec<_>>())
                .filter(|it| !it.is_empty())
        };
        if self.line_text(location).get(location.spot.column as usize..).is_some_and(|rest| rest.starts_with(name)) {
            return vec![location];
        }
        [location]
            .into_iter()
            .chain(self.calls(location).map(|(_, call)| call))
            .find_map(in_line)
            .unwrap_or(vec![location])
    }

    /// File, line and column, without the calls that led there.
    pub fn order_of(&self, location: SourceSpan) -> [u32; 3] {
        [self.file_of(location), location.spot.line, location.spot.column]
    }

    pub fn place(&self, location: SourceSpan) -> SourcePlace {
        let (file, line) = self.name_and_line(location);
        let text = self.line_text(location);
        let start = (location.spot.column as usize).min(text.len());
        let last = (start + CONTEXT).min(text.len());
        let end = (start + location.spot.length as usize).min(last);
        let (before, marked) = (harmless(&text[start.saturating_sub(CONTEXT)..start]), harmless(&text[start..end]));
        SourcePlace {
            file: file.into(),
            line,
            column: start as u32 + 1,
            marked: before.len()..before.len() + marked.len(),
            text: before + &marked + &harmless(&text[end..last]),
        }
    }

    /// The calls and inclusions that led to `location`, innermost first.
    pub fn chain(&self, location: SourceSpan) -> Vec<Note> {
        let hidden = LINKS..self.calls(location).count().saturating_sub(LINKS);
        let mut notes = Vec::new();
        for (index, (frame, call)) in self.calls(location).enumerate() {
            if !hidden.contains(&index) {
                let message = match frame.expansion.as_deref() {
                    None => "in the file included here".into(),
                    Some([]) => "in the repetition that starts here".into(),
                    Some(name) => format!("in the macro `{}`, called here", harmless(name)),
                };
                notes.push(Note { message, place: Some(self.place(call)) });
            } else if index == hidden.start {
                notes.push(Note { message: format!("{} more levels are left out", hidden.len()), place: None });
            }
        }
        notes
    }

    pub fn into_owned(self) -> SourceTable<'static> {
        let own = |bytes: Cow<'_, [u8]>| Cow::Owned(bytes.into_owned());
        let file = |SourceFile { name, text, line_starts, markers }| SourceFile {
            name,
            text: own(text),
            line_starts,
            markers,
        };
        let frame = |ChainLink { file, call, expansion }| ChainLink { file, call, expansion: expansion.map(own) };
        SourceTable {
            files: self.files.into_iter().map(file).collect(),
            frames: self.frames.into_iter().map(frame).collect(),
            stack: Vec::new(),
        }
    }
}
