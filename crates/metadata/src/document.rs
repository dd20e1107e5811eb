//! A tree of metadata. Its nodes lie in one vector, each before its children, and its strings stay in the input.

use std::cmp::Ordering;

use crate::limits;

/// In the order in which LLVM sorts keys of different kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum NodeKind {
    Negative,
    Unsigned,
    Nil,
    Boolean,
    Float,
    Text,
    List,
    Map,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct DocumentNode {
    pub kind: NodeKind,
    /// MessagePack's first byte where it is not the one that LLVM would choose, or else 0.
    pub marker: u8,
    /// The offset in the input.
    pub at: u32,
    /// A scalar's text. Offsets past the input are in `Document::decoded`. For a list, see [`DocumentValue::twin`].
    pub start: u32,
    /// The length of that text, or the number of children (two for each entry of a map).
    pub len: u32,
    /// A scalar's value, or the number of nodes below a list or map.
    pub bits: u64,
}

impl DocumentNode {
    pub fn new(kind: NodeKind, at: usize, bits: u64) -> DocumentNode {
        DocumentNode { kind, marker: 0, at: at as u32, start: 0, len: 0, bits }
    }

    pub fn is_scalar(&self) -> bool {
        self.kind < NodeKind::List
    }

    /// The number of nodes from this one to its next sibling.
    pub fn extent(&self) -> usize {
        1 + if self.is_scalar() { 0 } else { self.bits as usize }
    }
}

/// What is wrong with metadata, and at which byte of it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub at: usize,
    pub message: String,
}

impl Error {
    #[cold]
    pub(crate) fn new(at: usize, message: impl Into<String>) -> Error {
        Error { at, message: message.into() }
    }
}

#[derive(Clone, Debug)]
pub struct Document<'a> {
    pub(crate) input: &'a [u8],
    /// Strings that differ from their spelling in the input.
    pub(crate) decoded: Vec<u8>,
    pub(crate) nodes: Vec<DocumentNode>,
}

impl<'a> Document<'a> {
    pub(crate) fn over(input: &'a [u8], expected_nodes: usize) -> Result<Document<'a>, Error> {
        if input.len() > limits::SIZE {
            return Err(Error::new(0, format!("the metadata is larger than the limit of {} bytes", limits::SIZE)));
        }
        Ok(Document { input, decoded: Vec::new(), nodes: Vec::with_capacity(expected_nodes.min(limits::VALUES)) })
    }

    pub fn root(&self) -> DocumentValue<'_> {
        self.value(0)
    }

    pub(crate) fn value(&self, index: usize) -> DocumentValue<'_> {
        DocumentValue { document: self, index }
    }

    #[inline]
    pub(crate) fn text(&self, node: &DocumentNode) -> &[u8] {
        let (start, len) = (node.start as usize, node.len as usize);
        match start.checked_sub(self.input.len()) {
            None => &self.input[start..start + len],
            Some(start) => &self.decoded[start..start + len],
        }
    }

    /// A string node for text that is not in the input.
    pub(crate) fn new_text(&mut self, at: usize, text: &[u8]) -> DocumentNode {
        let start = (self.input.len() + self.decoded.len()) as u32;
        self.decoded.extend_from_slice(text);
        DocumentNode { start, len: text.len() as u32, ..DocumentNode::new(NodeKind::Text, at, 0) }
    }

    #[inline]
    pub(crate) fn push(&mut self, node: DocumentNode) -> Result<usize, Error> {
        if self.nodes.len() == self.nodes.capacity() {
            self.grow(node.at as usize)?;
        }
        self.nodes.push(node);
        Ok(self.nodes.len() - 1)
    }

    #[cold]
    fn grow(&mut self, at: usize) -> Result<(), Error> {
        let room = limits::VALUES.checked_sub(self.nodes.len()).filter(|&room| room != 0);
        self.nodes.reserve_exact(room.ok_or_else(|| too_many_values(at))?.min(self.nodes.len() + 16));
        Ok(())
    }

    /// Starts a list or map, at `depth` below the root.
    pub(crate) fn open(&mut self, node: DocumentNode, depth: usize) -> Result<usize, Error> {
        if depth >= limits::NESTING {
            let message = format!("the metadata is nested deeper than the limit of {}", limits::NESTING);
            return Err(Error::new(node.at as usize, message));
        }
        self.push(node)
    }

    /// Ends the list or map at `index`, whose children are all the nodes after it.
    pub(crate) fn close(&mut self, index: usize, children: u32) {
        let below = (self.nodes.len() - index - 1) as u64;
        self.nodes[index] = DocumentNode { len: children, bits: below, ..self.nodes[index] };
    }

    /// Replaces the children of the list or map at `index`.
    pub(crate) fn set_children(&mut self, index: usize, nodes: Vec<DocumentNode>, count: u32) {
        let (old, new) = (self.nodes[index].bits, nodes.len() as u64);
        for (position, node) in self.nodes[..=index].iter_mut().enumerate() {
            if position + node.extent() > index {
                node.bits = node.bits + new - old;
            }
        }
        self.nodes[index].len = count;
        self.nodes.splice(index + 1..index + 1 + old as usize, nodes);
    }

    /// Gives equal lists one [`DocumentValue::twin`], in MessagePack that has not been edited and will not be. Kernels
    /// that come from one template have the same arguments, which are most of the metadata.
    pub(crate) fn find_twins(&mut self) {
        let (mut firsts, mut index) = (foldhash::HashMap::default(), 0);
        while let Some(&node) = self.nodes.get(index) {
            if let Some((twin, after)) = self.value(index).twin().zip(self.nodes.get(index + node.extent())) {
                self.nodes[index].start =
                    *firsts.entry(&self.input[node.at as usize..after.at as usize]).or_insert(twin);
            }
            index += self.value(index).distance_to_new();
        }
    }

    /// Every value, but for those in the second and later of twins.
    pub(crate) fn distinct_values(&self) -> impl Iterator<Item = DocumentValue<'_>> {
        let next =
            |value: &DocumentValue| Some(value.index + value.distance_to_new()).filter(|&it| it < self.nodes.len());
        std::iter::successors(Some(self.root()), move |value| next(value).map(|index| self.value(index)))
    }

    /// Keeps only some elements of the list under a key of the root.
    pub(crate) fn retain(&mut self, key: &str, keeps: impl Fn(DocumentValue<'_>) -> bool) {
        let Some(list) = self.root().get(key).filter(|list| list.kind() == NodeKind::List) else { return };
        let kept: Vec<&[DocumentNode]> =
            list.elements().filter(|&element| keeps(element)).map(DocumentValue::nodes).collect();
        self.set_children(list.index, kept.concat(), kept.len() as u32);
    }
}

/// The start of some text from the input, for a message.
pub(crate) fn shown(text: &[u8]) -> String {
    const LONGEST: usize = 200;
    format!("{}{}", text[..text.len().min(LONGEST)].escape_ascii(), if text.len() > LONGEST { "..." } else { "" })
}

#[cold]
pub(crate) fn too_many_values(at: usize) -> Error {
    Error::new(at, format!("the metadata has more than the limit of {} values", limits::VALUES))
}

/// A place in a [`Document`].
#[derive(Clone, Copy, Debug)]
pub struct DocumentValue<'d> {
    document: &'d Document<'d>,
    pub(crate) index: usize,
}

impl<'d> DocumentValue<'d> {
    pub(crate) fn node(self) -> &'d DocumentNode {
        &self.document.nodes[self.index]
    }

    pub(crate) fn nodes(self) -> &'d [DocumentNode] {
        &self.document.nodes[self.index..][..self.node().extent()]
    }

    pub(crate) fn kind(self) -> NodeKind {
        self.node().kind
    }

    /// The offset in the input.
    pub fn at(self) -> usize {
        self.node().at as usize
    }

    /// For a long list in MessagePack, a number that only equal lists share: where the elements of one of them start.
    #[inline]
    pub(crate) fn twin(self) -> Option<u32> {
        const FEWEST_NODES: u64 = 32;
        let node = self.node();
        (node.kind == NodeKind::List && node.bits >= FEWEST_NODES && node.start != 0).then_some(node.start)
    }

    /// How many nodes on the next value is that repeats none.
    #[inline]
    fn distance_to_new(self) -> usize {
        if self.twin().is_some_and(|twin| twin <= self.node().at) { self.node().extent() } else { 1 }
    }

    /// A scalar as YAML spelled it, whatever its type.
    pub(crate) fn spelling(self) -> &'d [u8] {
        if self.node().is_scalar() { self.document.text(self.node()) } else { &[] }
    }

    pub fn text(self) -> Option<&'d [u8]> {
        (self.kind() == NodeKind::Text).then(|| self.document.text(self.node()))
    }

    pub fn unsigned(self) -> Option<u64> {
        (self.kind() == NodeKind::Unsigned).then_some(self.node().bits)
    }

    pub fn signed(self) -> Option<i64> {
        if self.kind() == NodeKind::Negative { Some(self.node().bits as i64) } else { self.unsigned()?.try_into().ok() }
    }

    pub fn boolean(self) -> Option<bool> {
        (self.kind() == NodeKind::Boolean).then_some(self.node().bits != 0)
    }

    pub fn float(self) -> Option<f64> {
        (self.kind() == NodeKind::Float).then(|| f64::from_bits(self.node().bits))
    }

    pub fn is_list(self) -> bool {
        self.kind() == NodeKind::List
    }

    pub fn is_map(self) -> bool {
        self.kind() == NodeKind::Map
    }

    pub(crate) fn next_sibling(self) -> DocumentValue<'d> {
        DocumentValue { index: self.index + self.node().extent(), ..self }
    }

    fn children_if(self, kind: NodeKind) -> impl Iterator<Item = DocumentValue<'d>> + Clone {
        let mut next = DocumentValue { index: self.index + 1, ..self };
        (0..if self.kind() == kind { self.node().len } else { 0 }).map(move |_| {
            let child = next;
            next = child.next_sibling();
            child
        })
    }

    /// The elements of a list, or the keys and values of a map in turn.
    pub(crate) fn children(self) -> impl Iterator<Item = DocumentValue<'d>> {
        self.children_if(self.kind().max(NodeKind::List))
    }

    /// The elements of a list. Anything else has none.
    pub fn elements(self) -> impl Iterator<Item = DocumentValue<'d>> + Clone {
        self.children_if(NodeKind::List)
    }

    /// The keys and values of a map, in the order of the input. Anything else has none.
    pub fn entries(self) -> impl Iterator<Item = (DocumentValue<'d>, DocumentValue<'d>)> + Clone {
        let mut children = self.children_if(NodeKind::Map);
        std::iter::from_fn(move || children.next().zip(children.next()))
    }

    #[inline]
    pub fn get(self, key: &str) -> Option<DocumentValue<'d>> {
        self.entries().find(|(name, _)| name.text() == Some(key.as_bytes())).map(|(_, value)| value)
    }

    #[inline]
    fn key_order(self, other: DocumentValue<'_>) -> Ordering {
        let (left, right) = (self.node(), other.node());
        left.kind.cmp(&right.kind).then_with(|| match left.kind {
            // Keys mostly differ within a few bytes, which a loop sees sooner than `memcmp` is called.
            NodeKind::Text => self.document.text(left).iter().cmp(other.document.text(right)),
            NodeKind::Float => f64::from_bits(left.bits).total_cmp(&f64::from_bits(right.bits)),
            _ => left.bits.cmp(&right.bits),
        })
    }

    /// Whether a map's keys are in LLVM's order, each once.
    pub(crate) fn is_sorted(self) -> bool {
        self.entries().map(|(key, _)| key).is_sorted_by(|left, right| left.key_order(*right).is_lt())
    }

    /// A map's keys in LLVM's order. A key's value is its next sibling.
    pub(crate) fn sorted_keys(self) -> Result<Vec<DocumentValue<'d>>, Error> {
        let mut keys: Vec<DocumentValue<'d>> = self.entries().map(|(key, _)| key).collect();
        keys.sort_by(|left, right| left.key_order(*right));
        match keys.windows(2).find(|pair| pair[0].key_order(pair[1]).is_eq()) {
            Some(pair) => Err(Error::new(pair[1].at(), format!("the key `{}` is repeated", shown(pair[1].spelling())))),
            None => Ok(keys),
        }
    }
}
