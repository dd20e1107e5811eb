//! MessagePack, keeping every choice of encoding that differs from LLVM's.

use crate::document::{Document, DocumentNode, DocumentValue, Error, NodeKind};

const NIL: u8 = 0xc0;
const FALSE: u8 = 0xc2;
const TRUE: u8 = 0xc3;
const BIN8: u8 = 0xc4;
const BIN32: u8 = 0xc6;
const F32: u8 = 0xca;
const F64: u8 = 0xcb;
const U8: u8 = 0xcc;
const U64: u8 = 0xcf;
const I8: u8 = 0xd0;
const I64: u8 = 0xd3;
const STR8: u8 = 0xd9;
const STR32: u8 = 0xdb;
const LIST16: u8 = 0xdc;
const LIST32: u8 = 0xdd;
const MAP16: u8 = 0xde;
const MAP32: u8 = 0xdf;

/// The specification's names of the first bytes from `BIN8` on. Extension types are not supported.
const NAMES: [&str; 28] = [
    "bin8", "bin16", "bin32", "", "", "", "float32", "float64", "uint8", "uint16", "uint32", "uint64", "int8", "int16",
    "int32", "int64", "", "", "", "", "", "str8", "str16", "str32", "array16", "array32", "map16", "map32",
];

pub(crate) fn marker_name(marker: u8) -> &'static str {
    marker.checked_sub(BIN8).and_then(|index| NAMES.get(usize::from(index))).unwrap_or(&"")
}

pub(crate) fn marker_named(name: &[u8]) -> Option<u8> {
    NAMES.iter().position(|known| !known.is_empty() && known.as_bytes() == name).map(|index| BIN8 + index as u8)
}

pub(crate) fn is_binary(marker: u8) -> bool {
    (BIN8..=BIN32).contains(&marker)
}

pub(crate) fn is_for_text(marker: u8) -> bool {
    is_binary(marker) || (STR8..=STR32).contains(&marker)
}

/// How many bytes of number or length follow a first byte.
#[inline]
fn width(marker: u8) -> usize {
    match marker {
        BIN8..=BIN32 => 1 << (marker - BIN8),
        F32..=F64 => 4 << (marker - F32),
        U8..=I64 => 1 << ((marker - U8) % 4),
        STR8..=STR32 => 1 << (marker - STR8),
        LIST16..=MAP32 => 2 << (marker % 2),
        _ => 0,
    }
}

/// The number that follows a node's first byte, or is part of it.
#[inline]
fn number(node: &DocumentNode) -> u64 {
    match node.kind {
        NodeKind::Text | NodeKind::List => node.len.into(),
        NodeKind::Map => u64::from(node.len / 2),
        _ => node.bits,
    }
}

/// The first byte that LLVM gives a node.
#[inline]
fn usual_marker(node: &DocumentNode) -> u8 {
    let number = number(node);
    let steps = |limits: &[u64], number: u64| limits.iter().filter(|&&limit| number > limit).count() as u8;
    match node.kind {
        NodeKind::Text if number < 32 => 0xa0 | number as u8,
        NodeKind::Text => STR8 + steps(&[0xff, 0xffff], number),
        NodeKind::Unsigned if number < 128 => number as u8,
        NodeKind::Unsigned => U8 + steps(&[0xff, 0xffff, 0xffff_ffff], number),
        NodeKind::Negative if !number < 32 => number as u8,
        NodeKind::Negative => I8 + steps(&[0x7f, 0x7fff, 0x7fff_ffff], !number),
        NodeKind::Nil => NIL,
        NodeKind::Boolean => FALSE + number as u8,
        NodeKind::Float
            if (f64::from(f32::MIN_POSITIVE)..=f64::from(f32::MAX)).contains(&f64::from_bits(number).abs()) =>
        {
            F32
        }
        NodeKind::Float => F64,
        NodeKind::List if number < 16 => 0x90 | number as u8,
        NodeKind::List => LIST16 + steps(&[0xffff], number),
        NodeKind::Map if number < 16 => 0x80 | number as u8,
        NodeKind::Map => MAP16 + steps(&[0xffff], number),
    }
}

/// Whether the node's own first byte suits it, which an edit may have changed.
fn marker_fits(node: &DocumentNode) -> bool {
    let fits =
        |number: u64, spare_bits: u32| number.checked_shr(8 * width(node.marker) as u32 - spare_bits).unwrap_or(0) == 0;
    match (node.kind, node.marker) {
        (NodeKind::Unsigned, U8..=U64) | (NodeKind::List, LIST16..=LIST32) | (NodeKind::Map, MAP16..=MAP32) => {
            fits(number(node), 0)
        }
        (NodeKind::Text, marker) if is_for_text(marker) => fits(number(node), 0),
        (NodeKind::Unsigned, I8..=I64) => fits(node.bits, 1),
        (NodeKind::Negative, I8..=I64) => fits(!node.bits, 1),
        (NodeKind::Float, F32..=F64) => true,
        _ => false,
    }
}

impl<'a> Document<'a> {
    /// Reads one value, and gives the bytes after it too.
    pub fn from_msgpack(input: &'a [u8]) -> Result<(Document<'a>, &'a [u8]), Error> {
        let mut document = Document::over(input, input.len() / 7)?;
        let end = document.read_value(0, 0)?;
        Ok((document, &input[end..]))
    }

    fn read_value(&mut self, at: usize, depth: usize) -> Result<usize, Error> {
        let (node, mut next) = read_head(self.input, at).ok_or_else(|| damaged(at))?;
        if node.is_scalar() {
            return self.push(node).map(|_| next);
        }
        let index = self.open(node, depth)?;
        for _ in 0..node.len {
            // Most children are scalars, and a call for each would double the time.
            next = match read_head(self.input, next) {
                Some((child, after)) if child.is_scalar() => self.push(child).map(|_| after)?,
                _ => self.read_value(next, depth + 1)?,
            };
        }
        self.close(index, node.len);
        Ok(next)
    }

    /// The bytes. Maps are sorted as LLVM sorts them unless `keeps_order`.
    pub(crate) fn to_msgpack(&self, keeps_order: bool) -> Result<Vec<u8>, Error> {
        let mut out = Vec::with_capacity(self.nodes.len() * 10);
        write_value(&mut out, self.root(), keeps_order)?;
        Ok(out)
    }
}

#[cold]
fn damaged(at: usize) -> Error {
    Error::new(at, format!("the metadata is not MessagePack at byte {at}"))
}

/// A scalar or the start of a list or map, and the offset after it.
#[inline(always)]
fn read_head(input: &[u8], at: usize) -> Option<(DocumentNode, usize)> {
    let marker = *input.get(at)?;
    let short = |kind, bits| Some((DocumentNode::new(kind, at, bits), at + 1));
    let counted = |kind, len: u32, start: usize| {
        let end = if kind == NodeKind::Text { start + len as usize } else { start };
        (end <= input.len())
            .then_some((DocumentNode { start: start as u32, len, ..DocumentNode::new(kind, at, 0) }, end))
    };
    match marker {
        0xa0..=0xbf => return counted(NodeKind::Text, u32::from(marker & 31), at + 1),
        0..=0x7f => return short(NodeKind::Unsigned, marker.into()),
        0x80..=0x8f => return counted(NodeKind::Map, u32::from(marker & 15) * 2, at + 1),
        0x90..=0x9f => return counted(NodeKind::List, u32::from(marker & 15), at + 1),
        0xe0.. => return short(NodeKind::Negative, marker as i8 as u64),
        NIL => return short(NodeKind::Nil, 0),
        FALSE | TRUE => return short(NodeKind::Boolean, u64::from(marker - FALSE)),
        _ => {}
    }
    let next = at + 1 + width(marker);
    let number = input.get(at + 1..next)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
    let scalar = |kind, bits| (DocumentNode::new(kind, at, bits), next);
    let (mut node, next) = match marker {
        U8..=U64 => scalar(NodeKind::Unsigned, number),
        I8..=I64 => {
            let unused = 64 - 8 * width(marker);
            let value = ((number << unused) as i64) >> unused;
            scalar(if value < 0 { NodeKind::Negative } else { NodeKind::Unsigned }, value as u64)
        }
        F32 => scalar(NodeKind::Float, f64::from(f32::from_bits(number as u32)).to_bits()),
        F64 => scalar(NodeKind::Float, number),
        LIST16 | LIST32 => counted(NodeKind::List, number as u32, next)?,
        MAP16 | MAP32 => counted(NodeKind::Map, (number as u32).checked_mul(2)?, next)?,
        _ if is_for_text(marker) => counted(NodeKind::Text, number as u32, next)?,
        _ => return None,
    };
    if marker != usual_marker(&node) {
        node.marker = marker;
    }
    Some((node, next))
}

#[inline(always)]
fn write_head(out: &mut Vec<u8>, value: DocumentValue<'_>) {
    let node = value.node();
    let marker = if node.marker != 0 && marker_fits(node) { node.marker } else { usual_marker(node) };
    out.push(marker);
    if let width @ 1.. = width(marker) {
        let number = if marker == F32 { (f64::from_bits(node.bits) as f32).to_bits().into() } else { number(node) };
        out.extend_from_slice(&number.to_be_bytes()[8 - width..]);
    }
    if let Some(text) = value.text() {
        out.extend_from_slice(text);
    }
}

fn write_value(out: &mut Vec<u8>, value: DocumentValue<'_>, keeps_order: bool) -> Result<(), Error> {
    write_head(out, value);
    if value.is_map() && !keeps_order && !value.is_sorted() {
        let mut children = value.sorted_keys()?.into_iter().flat_map(|key| [key, key.next_sibling()]);
        return children.try_for_each(|child| write_value(out, child, keeps_order));
    }
    for child in value.children() {
        if child.node().is_scalar() { write_head(out, child) } else { write_value(out, child, keeps_order)? }
    }
    Ok(())
}
