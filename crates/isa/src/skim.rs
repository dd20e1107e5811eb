//! Walking over code without decoding what has been seen.
//!
//! Decoding goes through five tables before it knows where the next instruction starts. A pass over a whole file meets
//! only a few hundred kinds of instruction, so it can keep for each what it has made of the first.

use gfxasm_isa_schema::{GROUP_SHIFT, LiteralSources};

use crate::form::Form;
use crate::instruction::Instruction;
use crate::isa::Isa;
use crate::operand::code;

const GROUPS: usize = 1 << (32 - GROUP_SHIFT);
/// The index of no kind.
const NONE: u16 = u16::MAX;
/// How many kinds an opcode can have besides its usual one.
const OTHERS: usize = 3;
/// A guard that no instruction meets.
const NO_GUARD: (u64, u64) = (0, 1);

/// The opcodes whose first words start alike.
#[derive(Clone, Copy, Default)]
struct Group {
    first_opcode: u32,
    opcode_mask: u16,
    opcode_shift: u8,
    /// That of all its usual kinds. It is here so that the way to the next instruction is short.
    size: u8,
}

impl Group {
    #[inline(always)]
    fn opcode_of(&self, head: u128) -> usize {
        let within = (head as u32).wrapping_shr(self.opcode_shift.into()) & u32::from(self.opcode_mask);
        self.first_opcode as usize + within as usize
    }
}

#[derive(Clone, Copy)]
struct Opcode {
    usual: u16,
    others: [u16; OTHERS],
}

const UNSEEN: Opcode = Opcode { usual: NONE, others: [NONE; OTHERS] };

/// Instructions of one form and size, with the same filler. Each pair is a mask and the bits under it.
struct Kind<T> {
    fixed: (u128, u128),
    /// What the opcode's other forms have in common.
    guard: (u64, u64),
    /// The sources that are not fixed, and what they would be if they called for a literal of either size.
    sources: LiteralSources,
    literal: (u64, u64),
    size: u8,
    value: T,
}

impl<T> Kind<T> {
    /// The top bit of the first source that calls for a literal, and perhaps of later ones.
    #[inline(always)]
    fn literals(&self, first_words: u64) -> u64 {
        // Only a field of zeros borrows into a top bit that was clear.
        let differences = (first_words ^ self.literal.1) & self.literal.0;
        differences.wrapping_sub(self.sources.lowest) & !differences & self.sources.highest
    }

    #[inline(always)]
    fn holds(&self, head: u128) -> bool {
        head & self.fixed.0 == self.fixed.1
            && self.literals(head as u64) == 0
            && head as u64 & self.guard.0 != self.guard.1
    }
}

/// Keeps a value for each kind of instruction: for those that differ only in their operands, and not in their size.
pub struct Skimmer<T> {
    isa: Isa,
    groups: Box<[Group; GROUPS]>,
    /// The first stands for all opcodes of the groups that have not occurred.
    opcodes: Vec<Opcode>,
    kinds: Vec<Kind<T>>,
}

impl<T> Skimmer<T> {
    pub fn new(isa: Isa) -> Skimmer<T> {
        Skimmer { isa, groups: Box::new([Group::default(); GROUPS]), opcodes: vec![UNSEEN], kinds: Vec::new() }
    }

    #[inline]
    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// The size and the value of the instruction whose first four words are `head`, if its kind has been learnt.
    #[inline(always)]
    pub fn skim(&mut self, head: u128) -> Option<(usize, &mut T)> {
        let group = &self.groups[(head as u32 >> GROUP_SHIFT) as usize];
        let (opcode, kinds) = (self.opcodes.get(group.opcode_of(head))?, &mut self.kinds[..]);
        if kinds.get(usize::from(opcode.usual)).is_some_and(|usual| usual.holds(head)) {
            return Some((group.size.into(), &mut kinds[usize::from(opcode.usual)].value));
        }
        std::hint::cold_path();
        let mut others = opcode.others.iter().map(|&other| usize::from(other)).take_while(|&other| other < kinds.len());
        let found = others.find(|&other| kinds[other].holds(head))?;
        let kind = &mut kinds[found];
        Some((kind.size.into(), &mut kind.value))
    }

    /// Learns the kind of an instruction of this set, unless it is known or its opcode has too many.
    pub fn learn(&mut self, instruction: &Instruction, value: T) {
        let (head, size) = (instruction.bits().head(), instruction.size());
        if size > size_of::<u128>() || self.kinds.len() >= NONE.into() || self.skim(head).is_some() {
            return;
        }
        let group = &mut self.groups[(head as u32 >> GROUP_SHIFT) as usize];
        if group.first_opcode == 0 {
            (_, group.opcode_shift, group.opcode_mask) = self.isa.group_of(head as u32);
            group.first_opcode = self.opcodes.len() as u32;
            self.opcodes.resize(self.opcodes.len() + usize::from(group.opcode_mask) + 1, UNSEEN);
        }
        let (opcode, shape) = (&mut self.opcodes[group.opcode_of(head)], instruction.form().shape());
        if opcode.usual != NONE && !opcode.others.contains(&NONE) {
            return;
        }
        let first_bytes = |count: usize| u128::MAX >> (128 - 8 * count);
        let mut fixed = shape.identifying | !shape.used & first_bytes(4 * usize::from(shape.word_count));
        let (guard, rivals) = self.isa.rivals_of(head as u32);
        let is_guarded = head as u64 & guard.0 == guard.1;
        if is_guarded {
            fixed |= rivals
                .take_while(|&rival| rival != instruction.form())
                .fold(guard.0.into(), |all: u128, rival| all | rival.shape().identifying);
        }
        // A source that calls for a literal is fixed, and no other may call for one.
        let (mut sources, mut left) = (shape.literal_sources, shape.literal_sources);
        while left.lowest != 0 {
            let (lowest, highest) = (1u64 << left.lowest.trailing_zeros(), 1u64 << left.highest.trailing_zeros());
            let field = (highest - lowest) | highest;
            left = LiteralSources { lowest: left.lowest ^ lowest, highest: left.highest ^ highest };
            if [code::LITERAL64, code::LITERAL].contains(&(((head as u64 & field) / lowest) as u16)) {
                sources = LiteralSources { lowest: sources.lowest ^ lowest, highest: sources.highest ^ highest };
                fixed |= u128::from(field);
            }
        }
        // Of an opcode's forms that are as long as its last, any may be the commonest.
        let is_peer = |last: Form| last != instruction.form() && last.shape().word_count == shape.word_count;
        let is_usual = (!is_guarded || self.isa.rivals_of(head as u32).1.last().is_some_and(is_peer))
            && sources == shape.literal_sources
            && [0, size].contains(&group.size.into());
        let place = match is_usual && opcode.usual == NONE {
            true => Some(&mut opcode.usual),
            false => opcode.others.iter_mut().find(|other| **other == NONE),
        };
        // A prefix is told from a longer instruction by what comes after it.
        let Some(place) = place.filter(|_| fixed & !first_bytes(size) == 0) else { return };
        *place = self.kinds.len() as u16;
        group.size = if is_usual { size as u8 } else { group.size };
        // The two codes for a literal differ only in their lowest bit.
        let fields = (sources.highest << 1).wrapping_sub(sources.lowest) & !sources.lowest;
        self.kinds.push(Kind {
            fixed: (fixed, head & fixed),
            guard: if is_guarded { NO_GUARD } else { guard },
            sources,
            literal: (fields, sources.lowest.wrapping_mul(code::LITERAL.into())),
            size: size as u8,
            value,
        });
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.kinds.iter().map(|kind| &kind.value)
    }
}
