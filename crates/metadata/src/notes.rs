//! A note back to the directive that gives it.

use std::io::Write;

use gfxasm_codeobj::consts::{
    NT_AMD_HSA_CODE_OBJECT_VERSION, NT_AMD_HSA_ISA_NAME, NT_AMD_HSA_ISA_VERSION, NT_AMD_HSA_METADATA,
    NT_AMD_PAL_METADATA, NT_AMDGPU_METADATA,
};
use gfxasm_codeobj::{ElfNote, push_note};
use gfxasm_target::{Os, Settings};

use crate::document::{Document, Error};
use crate::schema::SchemaVerdict;
use crate::yaml::YamlStyle;
use crate::{hsa, limits, pal, v2};

/// More zeros than this after a document are not padding.
const MOST_PADDING: usize = 4096;

/// How a block becomes a note. A comment after its directive says so: `; gfxasm: as-written padding=3`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Manner {
    /// Nothing is sorted, added or checked, and the note goes where the block stands.
    pub is_as_written: bool,
    /// Zeros after the document.
    pub padding: usize,
}

impl Manner {
    /// Reads what follows the comment's mark.
    pub fn parse(note: &[u8]) -> Result<Manner, String> {
        String::from_utf8_lossy(note).split_whitespace().try_fold(Manner::default(), |manner, word| {
            match word.strip_prefix("padding=").map(str::parse) {
                None if word == "as-written" => Ok(Manner { is_as_written: true, ..manner }),
                Some(Ok(padding @ ..=MOST_PADDING)) => Ok(Manner { padding, ..manner }),
                _ => Err(format!("expected `as-written` or `padding=N` in the note, not `{}`", word.escape_debug())),
            }
        })
    }

    /// Appends the line of a directive.
    pub fn start_block(self, out: &mut Vec<u8>, directive: &str) {
        let _ = match self {
            Manner { is_as_written: false, .. } => writeln!(out, "\t{directive}"),
            Manner { padding: 0, .. } => writeln!(out, "\t{directive} ; gfxasm: as-written"),
            Manner { padding, .. } => writeln!(out, "\t{directive} ; gfxasm: as-written padding={padding}"),
        };
    }

    /// The note's contents.
    pub fn encode(self, document: &Document<'_>) -> Result<Vec<u8>, Error> {
        let mut bytes = document.to_msgpack(self.is_as_written)?;
        bytes.resize(bytes.len() + self.padding, 0);
        Ok(bytes)
    }
}

type KeepsKernel<'a> = &'a dyn Fn(&[u8]) -> bool;

#[derive(Clone, Copy, Default)]
pub struct NoteOptions<'a> {
    /// Whether no note follows. LLVM puts PAL metadata after all others, wherever its directive stands.
    pub is_last: bool,
    /// Chooses, by a kernel's symbol (without `.kd`), the kernels that HSA metadata keeps.
    pub keeps: Option<KeepsKernel<'a>>,
}

/// Appends the directive that adds this very note to `.note`. Returns false, having added nothing, if there is none.
pub fn write_note(out: &mut Vec<u8>, note: &ElfNote<'_>, settings: &Settings, options: NoteOptions<'_>) -> bool {
    let start = out.len();
    let written = has_usual_frame(note)
        && write_directive(out, note, settings, options).is_some()
        && out.len() - start <= limits::SIZE;
    if !written {
        out.truncate(start);
    }
    written
}

fn has_usual_frame(note: &ElfNote<'_>) -> bool {
    let mut empty = Vec::new();
    push_note(&mut empty, note.name, note.kind, &[]);
    let Some((head, body)) = note.record.split_at_checked(empty.len()) else { return false };
    head[..4] == empty[..4]
        && head[8..] == empty[8..]
        && body.len() == note.data.len().next_multiple_of(4)
        && body[note.data.len()..].iter().all(|&byte| byte == 0)
}

fn write_directive(out: &mut Vec<u8>, note: &ElfNote<'_>, settings: &Settings, options: NoteOptions<'_>) -> Option<()> {
    let (os, is_v2, data) = (settings.os(), settings.abi().is_v2(), note.data);
    match (note.name, note.kind) {
        (b"AMDGPU", NT_AMDGPU_METADATA) if os == Os::Hsa && !is_v2 => write_hsa(out, data, settings, options),
        (b"AMDGPU", NT_AMDGPU_METADATA) if os != Os::Hsa => write_pal(out, data, options),
        (b"AMD", NT_AMD_PAL_METADATA) if os == Os::Pal && !data.is_empty() && data.len().is_multiple_of(8) => {
            let is_usual = options.is_last && pal::pairs(data).is_sorted_by(|left, right| left.0 < right.0);
            pal::print_pairs(out, pal::pairs(data), Manner { is_as_written: !is_usual, padding: 0 });
            Some(())
        }
        (b"AMD", NT_AMD_HSA_ISA_NAME) if (is_v2 || os != Os::Hsa) && data == settings.target_string().as_bytes() => {
            writeln!(out, "\t.amd_amdgpu_isa \"{}\"", data.escape_ascii()).ok()
        }
        (b"AMD", NT_AMD_HSA_CODE_OBJECT_VERSION) if is_v2 && data.len() == 8 => pal::pairs(data)
            .try_for_each(|(major, minor)| writeln!(out, "\t.hsa_code_object_version {major},{minor}"))
            .ok(),
        (b"AMD", NT_AMD_HSA_ISA_VERSION) if is_v2 => {
            let isa = v2::IsaNote::read(data)?;
            let is_plain = [isa.vendor, isa.architecture].concat().iter().all(u8::is_ascii_alphanumeric);
            (is_plain && isa.to_bytes() == data && v2::stored_version(isa.version, settings.id) == isa.version)
                .then(|| isa.write_directive(out))
        }
        (b"AMD", NT_AMD_HSA_METADATA) if is_v2 => write_v2(out, data, options),
        _ => None,
    }
}

/// The document, and how it must be assembled so far as its layout decides that.
fn read_msgpack(data: &[u8], will_be_edited: bool) -> Option<(Document<'_>, Manner)> {
    let (mut document, rest) = Document::from_msgpack(data).ok()?;
    if !document.root().is_map() || rest.len() > MOST_PADDING || rest.iter().any(|&byte| byte != 0) {
        return None;
    }
    document.check_size_as_yaml().ok()?;
    if !will_be_edited {
        document.find_twins();
    }
    let is_as_written =
        !rest.is_empty() || !document.distinct_values().all(|value| !value.is_map() || value.is_sorted());
    Some((document, Manner { is_as_written, padding: rest.len() }))
}

fn write_hsa(out: &mut Vec<u8>, data: &[u8], settings: &Settings, options: NoteOptions<'_>) -> Option<()> {
    let (mut document, mut manner) = read_msgpack(data, options.keeps.is_some())?;
    if let Some(keeps) = options.keeps {
        document.retain(hsa::KERNELS, |kernel| {
            let symbol = kernel.get(".symbol").and_then(|symbol| symbol.text()).unwrap_or_default();
            keeps(symbol.strip_suffix(b".kd").unwrap_or(symbol))
        });
    }
    let verdict = SchemaVerdict::of(&document, hsa::SCHEMA, false);
    manner.is_as_written |= !verdict.errors.is_empty() || !verdict.retyped.is_empty();
    manner.is_as_written |= hsa::target_conflict(&document, settings.id).is_some();
    out.reserve(data.len() * 2);
    manner.start_block(out, hsa::START);
    document.write_yaml(out, YamlStyle { is_source: true, is_hexadecimal: false }).then_some(())?;
    writeln!(out, "\t{}", hsa::END).ok()
}

fn write_pal(out: &mut Vec<u8>, data: &[u8], options: NoteOptions<'_>) -> Option<()> {
    let (document, mut manner) = read_msgpack(data, true)?;
    manner.is_as_written |= !options.is_last || pal::register_map(&document).is_none();
    pal::write_block(out, document, manner, true).then_some(())
}

fn write_v2(out: &mut Vec<u8>, data: &[u8], options: NoteOptions<'_>) -> Option<()> {
    let normal = v2::read(data).ok().map(|mut document| {
        if let Some(keeps) = options.keeps {
            document.retain(v2::KERNELS, |kernel| {
                keeps(kernel.get("Name").and_then(|name| name.text()).unwrap_or_default())
            });
        }
        v2::text_of(&document)
    });
    let normal = normal.filter(|normal| normal == data || options.keeps.is_some());
    let text = normal.as_deref().unwrap_or(data);
    let is_printable = |text: &str| text.chars().all(|character| character == '\n' || !character.is_control());
    str::from_utf8(text).ok().filter(|text| text.ends_with('\n') && is_printable(text) && !text.contains(v2::END))?;
    Manner { is_as_written: normal.is_none(), padding: 0 }.start_block(out, v2::START);
    out.extend_from_slice(text);
    writeln!(out, "\t{}", v2::END).ok()
}
