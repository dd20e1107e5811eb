//! What holds for any bytes. The fuzz target `metadata` runs these too.

use gfxasm_codeobj::consts::{NT_AMD_HSA_METADATA, NT_AMDGPU_METADATA};
use gfxasm_codeobj::{notes_in, push_note};
use gfxasm_descriptor::note_text;
use gfxasm_metadata::{Document, Manner, NoteOptions, hsa, pal, v2, write_note};
use gfxasm_target::{Os, Settings, Triple};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Hsa,
    Pal,
    V2,
}

pub const DIALECTS: [Dialect; 3] = [Dialect::Hsa, Dialect::Pal, Dialect::V2];
pub const ALL: NoteOptions = NoteOptions { is_last: true, keeps: None };

/// The block for a note's contents, unless they can only be kept as bytes.
pub fn source_of(data: &[u8], dialect: Dialect, options: NoteOptions) -> Option<String> {
    let os = if dialect == Dialect::Pal { Os::Pal } else { Os::Hsa };
    let mut settings = Settings::new(Triple::of(os), "gfx900".parse().ok());
    let (mut record, mut out) = (Vec::new(), Vec::new());
    if dialect == Dialect::V2 {
        settings.code_object_version = 2;
        push_note(&mut record, b"AMD", NT_AMD_HSA_METADATA, data);
    } else {
        push_note(&mut record, b"AMDGPU", NT_AMDGPU_METADATA, data);
    }
    write_note(&mut out, &notes_in(&record).next()?, &settings, options).then(|| String::from_utf8(out).unwrap())
}

/// The note's contents for a block's text, or the offsets of its errors.
fn encode(yaml: &[u8], dialect: Dialect, manner: Manner, is_lenient: bool) -> Result<Vec<u8>, Vec<usize>> {
    let encode = |document| manner.encode(&document).map_err(|error| vec![error]);
    let bytes = match dialect {
        Dialect::Hsa => hsa::read(yaml, manner, is_lenient).and_then(encode),
        Dialect::Pal => pal::read(yaml, manner).map_err(|error| vec![error]).and_then(encode),
        Dialect::V2 if manner.is_as_written => Ok(yaml.to_vec()),
        Dialect::V2 => v2::normalize(yaml),
    };
    bytes.map_err(|errors| {
        assert!(errors.iter().all(|error| !error.message.contains(char::is_control)), "{errors:?}");
        errors.iter().map(|error| error.at).collect()
    })
}

/// The note's contents for a block with its two directives.
pub fn assemble(source: &str, dialect: Dialect) -> Vec<u8> {
    let (first, rest) = source.split_once('\n').unwrap();
    let note = first.find(';').map(|at| note_text(&first.as_bytes()[at..]).unwrap());
    let manner = note.map_or_else(Manner::default, |note| Manner::parse(note).unwrap());
    let yaml = &rest[..=rest.trim_end().rfind('\n').unwrap()];
    encode(yaml.as_bytes(), dialect, manner, false).expect(source)
}

/// If a note gets a block, that gives the same bytes, and nothing in it can end it early or drive a terminal. Says
/// whether it got one.
pub fn note_comes_round(data: &[u8], dialect: Dialect, options: NoteOptions) -> bool {
    let Some(source) = source_of(data, dialect, options) else { return false };
    assert_eq!(assemble(&source, dialect), data, "{source}");
    let end = [hsa::END, pal::END, v2::END][dialect as usize];
    assert_eq!(source.lines().filter(|line| line.trim_start().starts_with(end)).count(), 1, "{source}");
    assert!(!source.contains(|character: char| character.is_control() && !"\t\n".contains(character)), "{source:?}");
    let filtered = source_of(data, dialect, NoteOptions { keeps: Some(&|name| name.len() % 2 == 0), ..options });
    filtered.inspect(|source| drop(assemble(source, dialect)));
    true
}

/// Any text is refused at a place within it, or gives a note that comes round. Says whether it was taken.
pub fn text_is_refused_or_comes_round(yaml: &[u8], dialect: Dialect, manner: Manner) -> bool {
    match encode(yaml, dialect, manner, true) {
        Err(places) => {
            assert!(!places.is_empty() && places.iter().all(|&at| at <= yaml.len()));
            false
        }
        Ok(data) => {
            if dialect != Dialect::V2 {
                let (document, rest) = Document::from_msgpack(&data).unwrap();
                assert_eq!(rest.len(), manner.padding);
                hsa::print(&mut Vec::new(), &document, manner);
                pal::print(&mut Vec::new(), document, manner);
            }
            note_comes_round(&data, dialect, ALL);
            true
        }
    }
}
