//! Asking llvm-mc, or gfxasm in its place, about many cases in one run.

use std::path::PathBuf;
use std::{fmt, fs};

use super::words::Words;
use crate::Result;
use crate::call::Call;

const BATCH: usize = 4000;
/// A crash loses the output that was still buffered, which is seldom that of more cases than this.
const BUFFERED: usize = 64;

/// `s_nop`, which every generation encodes alike, with a count that marks the end of a case.
const END_WORD: u32 = 0xbf80_7ace;
const END_LINE: &str = "s_nop 0x7ace";
/// Plain `s_nop`s after each case, for a tool that takes the instruction to be longer.
const PADDING: [u32; 3] = [0xbf80_0000; 3];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The text of words, and how many instructions the tool found after it.
    Text(String, usize),
    Code(Words),
    /// With the message, if there was one.
    Refused(String),
    Crashed,
}

impl Answer {
    pub fn text(&self) -> Option<&str> {
        if let Answer::Text(text, _) = self { Some(text) } else { None }
    }

    pub fn code(&self) -> Option<&Words> {
        if let Answer::Code(words) = self { Some(words) } else { None }
    }

    /// Messages may differ.
    pub fn agrees_with(&self, other: &Answer) -> bool {
        matches!((self, other), (Answer::Refused(_), Answer::Refused(_))) || self == other && *self != Answer::Crashed
    }
}

pub fn hex(words: &[u32]) -> String {
    words.iter().map(|word| format!("{word:08x}")).collect::<Vec<_>>().join(" ")
}

impl fmt::Display for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Answer::Text(text, after) if *after == PADDING.len() => formatter.write_str(text),
            Answer::Text(text, _) => write!(formatter, "{text} (of another length)"),
            Answer::Code(words) => formatter.write_str(&hex(words)),
            Answer::Refused(message) => write!(formatter, "({message})"),
            Answer::Crashed => formatter.write_str("(crashes)"),
        }
    }
}

pub struct Mc {
    /// With the flags for the target.
    pub call: Call,
    /// Where to put the cases.
    pub file: PathBuf,
}

impl Mc {
    pub fn assemble(&self, lines: &[String]) -> Result<Vec<Answer>> {
        in_batches(lines, &|lines| {
            // After some errors LLVM skips the next line too, hence the blank one.
            let source = lines.iter().enumerate().map(|(index, line)| format!("{line}\n\ncase{index}:\n"));
            let (output, messages) = self.run("-show-encoding", source.collect())?;
            let mut answers = read_encodings(&output);
            for (line, message) in messages.lines().filter_map(|line| self.error_in(line)) {
                match answers.get_mut(line.saturating_sub(1) / 3) {
                    Some(Answer::Refused(first)) if !first.is_empty() => {}
                    Some(answer) => *answer = Answer::Refused(message.into()),
                    None => {}
                }
            }
            Ok(answers)
        })
    }

    pub fn disassemble(&self, cases: &[Words]) -> Result<Vec<Answer>> {
        let block = |words: &[u32]| {
            let bytes = words.iter().flat_map(|word| word.to_le_bytes()).map(|byte| byte.to_string());
            format!("[{}]\n", bytes.collect::<Vec<_>>().join(" "))
        };
        in_batches(cases, &|cases| {
            let source = cases.iter().map(|words| block(&[words, &PADDING[..]].concat()) + &block(&[END_WORD]));
            Ok(read_texts(&self.run("-disassemble", source.collect())?.0))
        })
    }

    pub fn can_disassemble(&self) -> Result<bool> {
        Ok(self.disassemble(&[vec![PADDING[0]]])?[0].text().is_some())
    }

    /// Whether these words could be mistaken for the mark between cases.
    pub fn is_reserved(words: &Words) -> bool {
        words.contains(&END_WORD)
    }

    fn run(&self, flag: &str, source: String) -> Result<(String, String)> {
        fs::write(&self.file, source)?;
        // LLVM writes a message in many pieces, and through a pipe each would wake this process.
        let (call, messages) = (self.call.word(flag).word(&self.file), self.file.with_extension("log"));
        let output = call.command().stderr(fs::File::create(&messages)?).output();
        let output = output.map_err(|error| format!("cannot run `{call}`: {error}"))?;
        Ok((String::from_utf8_lossy(&output.stdout).into(), String::from_utf8_lossy(&fs::read(messages)?).into()))
    }

    fn error_in<'a>(&self, line: &'a str) -> Option<(usize, &'a str)> {
        let (place, message) = line.split_once(": error: ")?;
        Some((place.rsplit(':').nth(1)?.parse().ok()?, message))
    }
}

/// `ask` answers the cases up to where the tool stopped. The case that stops it is found by halving.
fn in_batches<T>(cases: &[T], ask: &dyn Fn(&[T]) -> Result<Vec<Answer>>) -> Result<Vec<Answer>> {
    let (mut answers, mut batch) = (Vec::new(), BATCH);
    // The answers up to here include a crash that has not been found yet.
    let mut suspect_end = 0;
    while answers.len() < cases.len() {
        let asked = &cases[answers.len()..cases.len().min(answers.len() + batch)];
        let (end, mut got) = (answers.len() + asked.len(), ask(asked)?);
        got.truncate(asked.len());
        answers.append(&mut got);
        if answers.len() < end && asked.len() == 1 {
            answers.push(Answer::Crashed);
            suspect_end = 0;
        } else if answers.len() < end {
            suspect_end = end.min(answers.len() + BUFFERED);
        }
        batch = if answers.len() < suspect_end { (suspect_end - answers.len()).div_ceil(2) } else { BATCH };
    }
    Ok(answers)
}

fn read_encodings(output: &str) -> Vec<Answer> {
    let (mut answers, mut code) = (Vec::new(), None);
    for line in output.lines() {
        if let Some((_, list)) = line.split_once("; encoding: [") {
            // A byte that waits for a symbol is a letter.
            let byte = |text: &str| u8::from_str_radix(text.strip_prefix("0x").unwrap_or("0"), 16).unwrap_or(0);
            let bytes: Vec<_> = list.trim_end_matches(']').split(',').map(byte).collect();
            code = Some(Answer::Code(bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()));
        } else if line == format!("case{}:", answers.len()) {
            answers.push(code.take().unwrap_or(Answer::Refused(String::new())));
        }
    }
    answers
}

fn read_texts(output: &str) -> Vec<Answer> {
    let (mut answers, mut lines) = (Vec::new(), Vec::<&str>::new());
    for line in output.lines().map(str::trim).filter(|line| line.starts_with(char::is_alphabetic)) {
        if line != END_LINE {
            lines.push(line);
            continue;
        }
        answers.push(match lines.first() {
            // What follows `;` is a remark on the words.
            Some(first) => Answer::Text(first.split(';').next().unwrap_or(first).trim_end().into(), lines.len() - 1),
            None => Answer::Refused("no instruction".into()),
        });
        lines.clear();
    }
    answers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_cases_that_crash_are_lost() {
        let crashes = |case: &u32| [0, 1, 777, 4000, 8999].contains(case);
        // Output arrives a hundred answers at a time, unless the tool reaches the end.
        let ask = |cases: &[u32]| {
            let flushed = cases.iter().position(crashes).map_or(cases.len(), |at| at - at % 100);
            Ok(cases[..flushed].iter().map(|&case| Answer::Code(vec![case])).collect())
        };
        let cases: Vec<u32> = (0..9000).collect();
        let wanted = cases.iter().map(|case| if crashes(case) { Answer::Crashed } else { Answer::Code(vec![*case]) });
        assert!(in_batches(&cases, &ask).unwrap().into_iter().eq(wanted));
    }

    #[test]
    fn output_is_divided_among_the_cases() {
        let encodings = read_encodings("\t.text\ncase0:\n\ts_nop 1 ; encoding: [0x01,0x00,0x80,0xbf]\ncase1:\n\ts_n");
        assert_eq!(encodings, [Answer::Refused(String::new()), Answer::Code(vec![0xbf80_0001])]);
        let texts =
            read_texts("\t.text\n\ts_nop 0x7ace\n\ts_trap 1 ; Warning\n\ts_nop 0\n\ts_nop 0x7ace\n\ts_endpgm\n");
        assert_eq!(texts, [Answer::Refused("no instruction".into()), Answer::Text("s_trap 1".into(), 1)]);
    }
}
