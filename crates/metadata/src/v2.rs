//! The notes of code object v2. Its metadata is stored as YAML, in the form into which LLVM brings it.

use std::io::Write;

use gfxasm_target::TargetId;

use crate::document::{Document, DocumentValue, Error, NodeKind};
use crate::schema::ValueShape::{Closed, Flag, List, OneOf, Text, UpTo};
use crate::schema::{KeyRule, Presence, SchemaVerdict, ValueShape, optional, required};
use crate::yaml::{ScalarPlace, pad_key, write_text};

pub const START: &str = ".amd_amdgpu_hsa_metadata";
pub const END: &str = ".end_amd_amdgpu_hsa_metadata";
pub(crate) const KERNELS: &str = "Kernels";

const HALF: ValueShape = UpTo(u16::MAX as u64);
const WORD: ValueShape = UpTo(u32::MAX as u64);
const WORDS: ValueShape = List(&WORD);
const ACCESS: ValueShape = OneOf(&["Default", "ReadOnly", "WriteOnly", "ReadWrite"]);

const VALUE_KIND: ValueShape = OneOf(&[
    "ByValue",
    "GlobalBuffer",
    "DynamicSharedPointer",
    "Sampler",
    "Image",
    "Pipe",
    "Queue",
    "HiddenGlobalOffsetX",
    "HiddenGlobalOffsetY",
    "HiddenGlobalOffsetZ",
    "HiddenNone",
    "HiddenPrintfBuffer",
    "HiddenHostcallBuffer",
    "HiddenDefaultQueue",
    "HiddenCompletionAction",
    "HiddenMultiGridSyncArg",
]);

/// Read, but no longer written.
const VALUE_TYPE: &str = "ValueType";

const fn register(key: &'static str) -> KeyRule {
    KeyRule { key, shape: HALF, presence: Presence::Optional(u16::MAX as u64) }
}

const ARGUMENT: &[KeyRule] = &[
    optional("Name", Text),
    optional("TypeName", Text),
    required("Size", WORD),
    required("Align", WORD),
    required("ValueKind", VALUE_KIND),
    optional(VALUE_TYPE, OneOf(&["Struct", "I8", "U8", "I16", "U16", "F16", "I32", "U32", "F32", "I64", "U64", "F64"])),
    optional("PointeeAlign", WORD),
    optional("AddrSpaceQual", OneOf(&["Private", "Global", "Constant", "Local", "Generic", "Region"])),
    optional("AccQual", ACCESS),
    optional("ActualAccQual", ACCESS),
    optional("IsConst", Flag),
    optional("IsRestrict", Flag),
    optional("IsVolatile", Flag),
    optional("IsPipe", Flag),
];

const ATTRIBUTES: &[KeyRule] = &[
    optional("ReqdWorkGroupSize", WORDS),
    optional("WorkGroupSizeHint", WORDS),
    optional("VecTypeHint", Text),
    optional("RuntimeHandle", Text),
];

const CODE_PROPERTIES: &[KeyRule] = &[
    required("KernargSegmentSize", UpTo(u64::MAX)),
    required("GroupSegmentFixedSize", WORD),
    required("PrivateSegmentFixedSize", WORD),
    required("KernargSegmentAlign", WORD),
    required("WavefrontSize", WORD),
    optional("NumSGPRs", HALF),
    optional("NumVGPRs", HALF),
    optional("MaxFlatWorkGroupSize", WORD),
    optional("IsDynamicCallStack", Flag),
    optional("IsXNACKEnabled", Flag),
    optional("NumSpilledSGPRs", HALF),
    optional("NumSpilledVGPRs", HALF),
];

const DEBUG_PROPERTIES: &[KeyRule] = &[
    optional("DebuggerABIVersion", WORDS),
    optional("ReservedNumVGPRs", HALF),
    register("ReservedFirstVGPR"),
    register("PrivateSegmentBufferSGPR"),
    register("WavefrontPrivateSegmentOffsetSGPR"),
];

const KERNEL: &[KeyRule] = &[
    required("Name", Text),
    required("SymbolName", Text),
    optional("Language", Text),
    optional("LanguageVersion", WORDS),
    optional("Attrs", Closed(ATTRIBUTES)),
    optional("Args", List(&Closed(ARGUMENT))),
    optional("CodeProps", Closed(CODE_PROPERTIES)),
    optional("DebugProps", Closed(DEBUG_PROPERTIES)),
];

const ROOT: &[KeyRule] =
    &[required("Version", WORDS), optional("Printf", List(&Text)), optional(KERNELS, List(&Closed(KERNEL)))];

pub(crate) fn read(text: &[u8]) -> Result<Document<'_>, Vec<Error>> {
    let mut document = Document::from_yaml(text).map_err(|error| vec![error])?;
    document.to_msgpack(false).map_err(|repeated_key| vec![repeated_key])?;
    SchemaVerdict::of(&document, Closed(ROOT), true).apply(&mut document)?;
    Ok(document)
}

/// The note's text for the YAML of a block: checked, in a fixed order, and without what has its default.
pub fn normalize(text: &[u8]) -> Result<Vec<u8>, Vec<Error>> {
    read(text).map(|document| text_of(&document))
}

pub(crate) fn text_of(document: &Document<'_>) -> Vec<u8> {
    let mut out = b"---\n".to_vec();
    write_map(&mut out, Some(document.root()), ROOT, 0);
    out.extend_from_slice(b"...\n");
    out
}

fn is_written(rule: &KeyRule, value: Option<DocumentValue<'_>>) -> bool {
    let Presence::Optional(default) = rule.presence else { return true };
    let has = |rules: &[KeyRule]| rules.iter().any(|rule| is_written(rule, value.and_then(|map| map.get(rule.key))));
    match (rule.key, rule.shape, value) {
        (VALUE_TYPE, ..) => false,
        ("DebugProps", Closed(rules), _) => has(&rules[..1]),
        (_, Closed(rules), _) => has(rules),
        (_, _, None) => false,
        (_, _, Some(value)) if matches!(value.kind(), NodeKind::Text | NodeKind::List) => value.node().len != 0,
        (_, _, Some(value)) => value.node().bits != default,
    }
}

/// Writes from the cursor, which is at column `indent`.
fn write_map(out: &mut Vec<u8>, map: Option<DocumentValue<'_>>, rules: &[KeyRule], indent: usize) {
    let entries = rules.iter().map(|rule| (rule, map.and_then(|map| map.get(rule.key))));
    for (index, (rule, value)) in entries.filter(|&(rule, value)| is_written(rule, value)).enumerate() {
        let _ = write!(out, "{:1$}{2}:", "", if index == 0 { 0 } else { indent }, rule.key);
        match (rule.shape, value) {
            (Closed(rules), _) => {
                let _ = write!(out, "\n{:1$}", "", indent + 2);
                write_map(out, value, rules, indent + 2);
            }
            (List(element @ (Closed(_) | Text)), Some(list)) => {
                out.push(b'\n');
                for value in list.elements() {
                    let _ = write!(out, "{:1$}- ", "", indent + 2);
                    match element {
                        Closed(rules) => write_map(out, Some(value), rules, indent + 4),
                        _ => write_line(out, Some(value)),
                    }
                }
            }
            _ => {
                pad_key(out, rule.key.len());
                write_line(out, value);
            }
        }
    }
}

fn write_line(out: &mut Vec<u8>, value: Option<DocumentValue<'_>>) {
    let _ = match value.map(|value| (value, value.kind())) {
        Some((text, NodeKind::Text)) => {
            write_text(out, text.spelling(), ScalarPlace::Value, false);
            writeln!(out)
        }
        Some((list, NodeKind::List)) => {
            let numbers: Vec<String> = list.elements().map(|number| number.node().bits.to_string()).collect();
            writeln!(out, "[ {} ]", numbers.join(", "))
        }
        Some((flag, NodeKind::Boolean)) => writeln!(out, "{}", flag.node().bits != 0),
        number => writeln!(out, "{}", number.map_or(0, |(number, _)| number.node().bits)),
    };
}

/// The contents of the note of `.hsa_code_object_isa`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IsaNote<'a> {
    pub version: [u32; 3],
    pub vendor: &'a [u8],
    pub architecture: &'a [u8],
}

impl<'a> IsaNote<'a> {
    pub fn read(data: &'a [u8]) -> Option<IsaNote<'a>> {
        let (head, names) = data.split_first_chunk::<16>()?;
        let (vendor, architecture) = names.split_at_checked(usize::from(u16::from_le_bytes([head[0], head[1]])))?;
        let version = [1, 2, 3].map(|index| u32::from_le_bytes(head.as_chunks().0[index]));
        // The HSA finalizer leaves the last zero out of the note's size, and AMD's OpenCL driver adds more.
        let [vendor, architecture] = [vendor, architecture].map(|name| name.split(|&byte| byte == 0).next());
        Some(IsaNote { version, vendor: vendor?, architecture: architecture? })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let sizes = [self.vendor, self.architecture].map(|name| (name.len() as u16).wrapping_add(1).to_le_bytes());
        [
            sizes.as_flattened(),
            self.version.map(u32::to_le_bytes).as_flattened(),
            self.vendor,
            b"\0",
            self.architecture,
            b"\0",
        ]
        .concat()
    }

    pub fn write_directive(&self, out: &mut Vec<u8>) {
        let ([major, minor, stepping], vendor, architecture) =
            (self.version, self.vendor.escape_ascii(), self.architecture.escape_ascii());
        let _ = writeln!(out, "\t.hsa_code_object_isa {major},{minor},{stepping},\"{vendor}\",\"{architecture}\"");
    }
}

/// The version that `.hsa_code_object_isa` stores for a stated one: with xnack, gfx900 is 9.0.1, and so on to gfx906.
pub fn stored_version(stated: [u32; 3], id: TargetId) -> [u32; 3] {
    match stated {
        [9, 0, stepping @ (0 | 2 | 4 | 6)] if id.xnack.is_on_or_any() => [9, 0, stepping + 1],
        _ => stated,
    }
}
