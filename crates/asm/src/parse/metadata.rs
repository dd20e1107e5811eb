//! The directives of HSA and PAL metadata, and the notes that they become.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;

use gfxasm_codeobj::consts::*;
use gfxasm_descriptor::note_text;
use gfxasm_metadata::{Document, Manner, hsa, pal, v2};
use gfxasm_syntax::{Cursor, Error, Result};
use gfxasm_target::Settings;

use super::target::{Placing, TargetState};
use super::{Operands, ReadAhead, block};
use crate::diagnostic::Severity;
use crate::dialect::Rules;
use crate::scan::{self, Excerpt};
use crate::statement::{Receiver, Statement};

/// PAL metadata waits for the end of the source: a later block replaces it, and later pairs add to it.
#[derive(Default)]
pub enum PalMetadata {
    #[default]
    None,
    Pairs(BTreeMap<u32, u32>),
    /// MessagePack.
    Document(Vec<u8>),
}

/// Reads a note in the comment that comes next.
fn read_manner(cursor: &Cursor<'_>) -> Result<Manner> {
    let note = note_text(cursor.text.get(cursor.at..).unwrap_or_default());
    note.map_or(Ok(Manner::default()), Manner::parse).map_err(|why| cursor.error(why))
}

/// A block's text, and how it is to be taken.
struct Yaml<'a> {
    text: &'a [u8],
    span: Range<usize>,
    manner: Manner,
}

impl<'a> Yaml<'a> {
    fn read(line: &mut Operands<'a, '_, impl Receiver>, end: &str) -> Result<Yaml<'a>> {
        let first = line.cursor;
        Yaml::within(first, block::read_text(line, end)?)
    }

    /// `first` is just after the directive, where `span` starts.
    fn within(mut first: Cursor<'a>, mut span: Range<usize>) -> Result<Yaml<'a>> {
        let manner = read_manner(&first)?;
        if first.at_end() {
            scan::skip_line(&mut first);
            span.start = (first.at + 1).min(span.end);
        }
        Ok(Yaml { text: &first.text[span.clone()], span, manner })
    }

    fn report(&self, line: &Operands<impl Receiver>, errors: Vec<gfxasm_metadata::Error>) -> Result<()> {
        let env = line.env;
        for error in errors {
            let start = self.span.start + error.at;
            let length = line.text[start..].iter().take_while(|byte| !b" \t\r\n,:]}".contains(byte)).count();
            let at = Excerpt::new(line, start..start + length);
            if !env.rules.errors_on_their_lines {
                let (note, end) = (env.note(env.location(at), "the fault is here"), env.location(line.since(line.at)));
                env.say(Severity::Error, end, format!("invalid metadata: {error}")).notes([note]);
                break;
            }
            env.report(Severity::Error, line.text, &at.error(error.message));
        }
        Ok(())
    }
}

/// How much of a source is searched at a time.
const STRETCH: usize = 1 << 18;

/// The first `word` in the last stretch that has one. Metadata follows the code, and only a forward search is fast.
fn find_near_end(source: &[u8], word: &[u8]) -> Option<usize> {
    let finder = memchr::memmem::Finder::new(word);
    let within =
        |start: usize| Some(start + finder.find(&source[start..source.len().min(start + STRETCH + word.len())])?);
    (0..source.len()).step_by(STRETCH).rev().find_map(within)
}

/// A block of HSA metadata, as far as it depends on its text alone.
pub struct HsaMetadata<'a> {
    pub text: &'a [u8],
    encoded: std::result::Result<(Vec<u8>, Document<'a>), Vec<gfxasm_metadata::Error>>,
    manner: Manner,
}

impl<'a> HsaMetadata<'a> {
    fn of(yaml: &Yaml<'a>, rules: Rules) -> HsaMetadata<'a> {
        let encoded = hsa::read(yaml.text, yaml.manner, rules.extensions)
            .and_then(|document| Ok((yaml.manner.encode(&document).map_err(|error| vec![error])?, document)));
        HsaMetadata { text: yaml.text, encoded, manner: yaml.manner }
    }

    /// What looks like the last such block of a source.
    pub fn find(source: &'a [u8], rules: Rules) -> Option<HsaMetadata<'a>> {
        let mut cursor = Cursor { text: source, at: find_near_end(source, hsa::START.as_bytes())? };
        cursor.advance(hsa::START.len());
        let (span, _) = block::text_up_to(cursor, hsa::END)?;
        Some(HsaMetadata::of(&Yaml::within(cursor, span).ok()?, rules))
    }
}

pub fn hsa_block(line: &mut Operands<impl Receiver>, settings: &Settings, ahead: Option<&ReadAhead>) -> Result<()> {
    let (yaml, rules, own) = (Yaml::read(line, hsa::END)?, line.env.rules, OnceCell::new());
    let ready = ahead.and_then(|ahead| ahead.metadata(yaml.text)).filter(|ready| ready.manner == yaml.manner);
    let (bytes, document) = match &ready.unwrap_or_else(|| own.get_or_init(|| HsaMetadata::of(&yaml, rules))).encoded {
        Ok(encoded) => encoded,
        Err(errors) => return yaml.report(line, errors.clone()),
    };
    let is_compared = settings.has_processor && !yaml.manner.is_as_written;
    if let Some(conflict) = hsa::target_conflict(document, settings.id).filter(|_| is_compared) {
        let (at, severity) =
            (yaml.span.start + conflict.at, if rules.checks_kernels { Severity::Error } else { Severity::Warning });
        line.env.report(severity, line.text, &Error::new(at..at, conflict.message));
    }
    line.spell(move |out| hsa::print(out, document, yaml.manner))?;
    line.out.accept(Statement::Note("AMDGPU", NT_AMDGPU_METADATA, bytes), line.head)
}

pub fn v2_block(line: &mut Operands<impl Receiver>) -> Result<()> {
    let yaml = Yaml::read(line, v2::END)?;
    let text = match if yaml.manner.is_as_written { Ok(yaml.text.to_vec()) } else { v2::normalize(yaml.text) } {
        Ok(text) => text,
        Err(errors) => return yaml.report(line, errors),
    };
    line.spell(|out| {
        yaml.manner.start_block(out, v2::START);
        out.extend([&text[..], b"\t", v2::END.as_bytes()].concat());
    })?;
    line.out.accept(Statement::Note("AMD", NT_AMD_HSA_METADATA, &text), line.head)
}

fn put_pal_pairs(line: &mut Operands<impl Receiver>, pairs: Vec<(u32, u32)>, manner: Manner) -> Result<()> {
    line.spell(|out| pal::print_pairs(out, pairs.iter().copied(), manner))?;
    line.out.accept(Statement::Note("AMD", NT_AMD_PAL_METADATA, &pal::pairs_to_bytes(pairs)), line.head)
}

impl PalMetadata {
    pub fn block(&mut self, line: &mut Operands<impl Receiver>, target: &mut TargetState) -> Result<()> {
        let yaml = Yaml::read(line, pal::END)?;
        // The block is allowed on any OS, but where nothing has named one it means PAL.
        let _ = target.require(line, Placing::Pal);
        match pal::read(yaml.text, yaml.manner).and_then(|document| Ok((yaml.manner.encode(&document)?, document))) {
            Err(error) => yaml.report(line, vec![error])?,
            Ok((bytes, document)) if yaml.manner.is_as_written => {
                line.spell(|out| pal::print(out, document, yaml.manner))?;
                line.out.accept(Statement::Note("AMDGPU", NT_AMDGPU_METADATA, &bytes), line.head)?;
            }
            Ok((bytes, _)) => *self = PalMetadata::Document(bytes),
        }
        Ok(())
    }

    pub fn pairs(&mut self, line: &mut Operands<impl Receiver>) -> Result<()> {
        let mut pairs = Vec::new();
        while pairs.is_empty() || line.eat(b',') {
            let register = line.word()?;
            if !line.eat(b',') {
                return Err(line.error("expected `,` and the register's value"));
            }
            pairs.push((register, line.word()?));
        }
        let manner = read_manner(line)?;
        if manner.is_as_written {
            return put_pal_pairs(line, pairs, manner);
        }
        let mut registers = match std::mem::take(self) {
            PalMetadata::None => BTreeMap::new(),
            PalMetadata::Pairs(registers) => registers,
            PalMetadata::Document(bytes) => {
                Document::from_msgpack(&bytes).map(|(document, _)| pal::registers_of(&document)).unwrap_or_default()
            }
        };
        pairs.into_iter().for_each(|(register, value)| *registers.entry(register).or_default() |= value);
        *self = PalMetadata::Pairs(registers);
        Ok(())
    }

    pub fn finish(&mut self, line: &mut Operands<impl Receiver>) -> Result<()> {
        match std::mem::take(self) {
            PalMetadata::None => Ok(()),
            PalMetadata::Pairs(registers) => put_pal_pairs(line, registers.into_iter().collect(), Manner::default()),
            PalMetadata::Document(bytes) => {
                line.spell(|out| {
                    Document::from_msgpack(&bytes).into_iter().for_each(|it| pal::print(out, it.0, Manner::default()))
                })?;
                line.out.accept(Statement::Note("AMDGPU", NT_AMDGPU_METADATA, &bytes), line.head)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_found_wherever_the_stretches_meet() {
        for at in [0, STRETCH - 4, STRETCH - 1, STRETCH, 2 * STRETCH - 2] {
            let source = [&vec![b' '; at][..], b"word", &[b' '; 100]].concat();
            assert_eq!((find_near_end(&source, b"word"), find_near_end(&source, b"ward")), (Some(at), None));
        }
    }
}
