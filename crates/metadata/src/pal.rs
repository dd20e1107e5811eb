//! PAL metadata: a MessagePack document, or in its older form a list of registers and values.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::LazyLock;

use crate::document::{Document, DocumentNode, DocumentValue, Error, NodeKind, shown};
use crate::notes::Manner;
use crate::yaml::{self, YamlStyle};

pub const START: &str = ".amdgpu_pal_metadata";
pub const END: &str = ".end_amdgpu_pal_metadata";
/// The directive of the older form.
pub const PAIRS: &str = ".amd_amdgpu_pal_metadata";

const PIPELINES: &str = "amdpal.pipelines";
const REGISTERS: &str = ".registers";

static REGISTER_NAMES: LazyLock<BTreeMap<u64, String>> = LazyLock::new(|| {
    let mut names = BTreeMap::new();
    for row in include_str!("pal-registers.txt").lines().filter(|row| !row.starts_with('#')) {
        let [first, count, name] = row.split_whitespace().collect::<Vec<_>>()[..] else { panic!("bad row: {row}") };
        let (first, count) = (u64::from_str_radix(first, 16).expect(row), count.parse().expect(row));
        names.extend(
            (0..count).map(|index| (first + index, if count == 1 { name.into() } else { format!("{name}{index}") })),
        );
    }
    names
});

pub(crate) fn pipeline<'d>(document: &'d Document<'_>) -> Option<DocumentValue<'d>> {
    document.root().get(PIPELINES)?.elements().next()
}

pub(crate) fn register_map<'d>(document: &'d Document<'_>) -> Option<DocumentValue<'d>> {
    pipeline(document)?.get(REGISTERS).filter(|map| map.is_map())
}

fn register_keys(document: &Document<'_>) -> Vec<usize> {
    register_map(document).into_iter().flat_map(DocumentValue::entries).map(|(key, _)| key.index).collect()
}

/// The registers of a document that have numbers for values.
pub fn registers_of(document: &Document<'_>) -> BTreeMap<u32, u32> {
    let entries = register_map(document).into_iter().flat_map(DocumentValue::entries);
    entries.filter_map(|(key, value)| Some((key.unsigned()?.try_into().ok()?, value.unsigned()? as u32))).collect()
}

/// Reads the YAML of an `.amdgpu_pal_metadata` block. As in LLVM, the first pipeline gets a map of registers.
pub fn read(text: &[u8], manner: Manner) -> Result<Document<'_>, Error> {
    let mut document = Document::from_yaml(text)?;
    if !manner.is_as_written {
        add_register_map(&mut document)?;
    }
    for index in register_keys(&document) {
        let key = document.value(index);
        let Some(name) = key.text() else { continue };
        let digits = name.split(|byte| !byte.is_ascii_alphanumeric()).next().unwrap_or_default();
        let message = || format!("expected a register's number, not `{}`", shown(name));
        let bits = yaml::unsigned(digits).ok_or_else(|| Error::new(key.at(), message()))?;
        document.nodes[index] = DocumentNode { kind: NodeKind::Unsigned, bits, ..document.nodes[index] };
    }
    document.check_size_as_yaml().map(|()| document)
}

fn add_register_map(document: &mut Document<'_>) -> Result<(), Error> {
    let mut index = 0;
    for (kind, key) in [(NodeKind::Map, Some(PIPELINES)), (NodeKind::List, None), (NodeKind::Map, Some(REGISTERS))] {
        expect_kind(document, index, kind)?;
        let parent = document.value(index);
        if let Some(child) = key.map_or_else(|| parent.elements().next(), |key| parent.get(key)) {
            index = child.index;
            continue;
        }
        let (mut children, count, at) = (parent.nodes()[1..].to_vec(), parent.node().len, parent.at());
        children.extend(key.map(|key| document.new_text(at, key.as_bytes())));
        children.push(DocumentNode::new(NodeKind::List, at, 0));
        let last = index + children.len();
        document.set_children(index, children, count + 1 + u32::from(key.is_some()));
        index = last;
    }
    expect_kind(document, index, NodeKind::Map)
}

/// Like LLVM, this takes an empty list for an empty map, and the reverse.
fn expect_kind(document: &mut Document<'_>, index: usize, kind: NodeKind) -> Result<(), Error> {
    let node = &mut document.nodes[index];
    if node.kind != kind && (node.is_scalar() || node.len != 0) {
        return Err(Error::new(
            node.at as usize,
            if kind == NodeKind::Map { "expected keys and values" } else { "expected a list" },
        ));
    }
    node.kind = kind;
    Ok(())
}

/// Appends the block, with the registers' names. Returns false if the text cannot give the document back.
pub(crate) fn write_block(out: &mut Vec<u8>, mut document: Document<'_>, manner: Manner, is_source: bool) -> bool {
    let mut is_exact = true;
    for index in register_keys(&document) {
        let node = document.nodes[index];
        is_exact &= node.kind != NodeKind::Text;
        if let Some(name) = document.value(index).unsigned().and_then(|number| REGISTER_NAMES.get(&number)) {
            let named = document.new_text(node.at as usize, format!("{:#x} ({name})", node.bits).as_bytes());
            document.nodes[index] = DocumentNode { marker: node.marker, ..named };
        }
    }
    manner.start_block(out, START);
    is_exact &= document.write_yaml(out, YamlStyle { is_source, is_hexadecimal: true });
    let _ = writeln!(out, "\t{END}");
    is_exact
}

/// Appends the block as llvm-mc prints it.
pub fn print(out: &mut Vec<u8>, document: Document<'_>, manner: Manner) {
    write_block(out, document, manner, manner.is_as_written);
}

/// The pairs of the older form, which are also how Mesa's `.AMDGPU.config` is laid out.
pub fn pairs(data: &[u8]) -> impl Iterator<Item = (u32, u32)> + Clone {
    data.as_chunks::<8>().0.iter().map(|pair| u64::from_le_bytes(*pair)).map(|pair| (pair as u32, (pair >> 32) as u32))
}

pub fn pairs_to_bytes(pairs: impl IntoIterator<Item = (u32, u32)>) -> Vec<u8> {
    pairs.into_iter().flat_map(|(register, value)| [register, value]).flat_map(u32::to_le_bytes).collect()
}

/// Appends the directive of the older form.
pub fn print_pairs(out: &mut Vec<u8>, pairs: impl IntoIterator<Item = (u32, u32)>, manner: Manner) {
    let pairs: Vec<String> = pairs.into_iter().map(|(register, value)| format!("{register:#x},{value:#x}")).collect();
    manner.start_block(out, &format!("{PAIRS} {}", pairs.join(",")));
}
