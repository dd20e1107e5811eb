//! The tables that the instruction description is compiled into.
//!
//! The compiler writes these types out through `Debug`, and the decoder reads them as statics. They refer to each
//! other by index, never by pointer, so that nothing is relocated at start-up.

macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($(#[$item_doc:meta])* $item:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name {
            #[default]
            $($(#[$item_doc])* $item,)*
        }

        impl $name {
            /// The value that the description writes as `word`.
            pub fn named(word: &str) -> Option<$name> {
                match word {
                    $($word => Some($name::$item),)*
                    _ => None,
                }
            }

            pub fn word(self) -> &'static str {
                match self {
                    $($name::$item => $word,)*
                }
            }
        }
    };
}

mod bits;
mod element;
mod slot;

pub use bits::{Bit, Bits, Field, HINTS, LiteralSources, NO_HINTS, gather, scatter};
pub use element::{Element, NumberFormat};
pub use slot::{CodeBits, Constant, Kind, Listed, OperandRole, Slot, class, flag};

/// A string in the pool: its offset times 256, plus its length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Name(pub u32);

impl Name {
    #[inline(always)]
    pub fn len(self) -> usize {
        (self.0 & 0xff) as usize
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }
}

/// The pool ends in this much padding, so that any name can be copied at this fixed size.
pub const NAME_LIMIT: usize = 48;

/// A run of entries in some table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TableRun(pub u32, pub u32);

impl TableRun {
    #[inline(always)]
    pub fn of<T>(self, table: &[T]) -> &[T] {
        &table[self.0 as usize..self.1 as usize]
    }
}

/// The operands and bit masks of a form (one encoding of one instruction). Forms that differ only in opcode share one.
// In this order, what every instruction needs comes first and lies close together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Shape {
    /// Operands first, then modifiers.
    pub slots: TableRun,
    pub operand_count: u8,
    /// The length without a literal.
    pub word_count: u8,
    /// The words of a literal that is always there.
    pub literal_words: u8,
    pub takes_literal64: bool,
    /// How many scalar values a vector instruction can read, or zero for any number.
    pub bus_limit: u8,
    /// Whether some modifier is printed even at its default.
    pub always_modified: bool,
    pub layout: u16,
    /// The sources that may call for a literal.
    pub literal_sources: LiteralSources,
    /// The bits that tell the form from all others.
    pub identifying: u128,
    /// The unused bits that must have their default, or LLVM's disassembler refuses the instruction.
    pub insisted: u128,
    /// The bits that modifiers hold.
    pub modifier_bits: u128,
    /// The bits of `neg`, `abs` and `sext`.
    pub sign_bits: u128,
    /// The bits that identify the form or belong to a slot. The rest is filler.
    pub used: u128,
    pub rules: TableRun,
    /// The mnemonic after `::`.
    pub partner: Name,
}

/// A format's fields, by which filler is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FormatLayout {
    pub name: Name,
    pub fields: TableRun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NamedField(pub Name, pub Field);

/// A value that follows from some fields: they are put side by side, first field lowest, to index a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Lookup {
    pub fields: [Field; 5],
    pub first_value: u32,
}

/// What must hold for an instruction to be legal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FormRule {
    pub name: Name,
    pub message: Name,
    pub test: RuleTest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RuleTest {
    /// The lookup gives something other than zero.
    Holds(u16),
    /// Two operands, by position, are the same registers or share none.
    SameOrApart(u8, u8),
    /// Two operands share no register.
    Apart(u8, u8),
    /// Two vector operands differ in the low bits that `mask` selects, or, if that is allowed, are the same.
    Banks { first: u8, second: u8, mask: u8, same_allowed: bool },
}

/// An entry in a table of names. Where it stands for a range of values, `low` is the argument that gives `value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Named {
    pub name: Name,
    pub value: u32,
    pub low: u8,
    pub high: u8,
}

/// A scalar register that has a name of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Special {
    pub name: Name,
    /// The name's first eight bytes, and a mask of those that it has.
    pub head: (u64, u64),
    pub code: u8,
    /// The first and the count of the scalar registers that its value is computed from.
    pub shows: (u8, u8),
    /// Bit `n` is set if it can stand for `n` registers.
    pub counts: u64,
}

/// The numbers of registers that an operand can have.
pub const COUNTS: [u8; 14] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 16, 32];

/// What the number of the first of `count` scalar registers must be a multiple of.
#[inline(always)]
pub fn scalar_alignment(count: u8) -> u8 {
    if count > 2 { 4 } else { count.max(1) }
}

/// Operand codes are below this.
pub const CODE_LIMIT: u16 = 768;

/// A variant's table of register names has a row of empty names, a row for each of [`COUNTS`], and then [`OFF`].
pub const NAME_COUNT: usize = OFF.0 as usize + 1;

/// The place and the text of the word for an operand that is not there.
pub const OFF: (u16, &str) = ((COUNTS.len() as u16 + 1) * CODE_LIMIT, "off");

/// Where the names of `count` registers start in that table.
#[inline(always)]
pub fn names_row(count: u8) -> u16 {
    static ROWS: [u16; 256] = {
        let (mut rows, mut row) = ([0; 256], 0);
        while row < COUNTS.len() {
            rows[COUNTS[row] as usize] = (row as u16 + 1) * CODE_LIMIT;
            row += 1;
        }
        rows
    };
    ROWS[usize::from(count)]
}

/// One instruction set in one mode. Its numbers are places in the compiled tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    pub set: Name,
    /// The place of its set in the description.
    pub set_number: u8,
    pub wave64: bool,
    pub halves: bool,
    /// Whether there are VGPRs past the 256 that an operand can start at.
    pub vector_banks: bool,
    /// A decoding group for each value of the first word's top bits.
    pub groups: u32,
    /// The length of an unknown instruction, for each value of those bits.
    pub lengths: u32,
    /// The extra words that each source code calls for.
    pub extensions: u32,
    /// A list of forms for each mnemonic.
    pub candidates: u32,
    /// A run of names for each table.
    pub tables: u32,
    pub specials: TableRun,
    /// A bit for the first letter of each special register, by the letter's low five bits.
    pub special_initials: u32,
    /// The class of each scalar code.
    pub classes: u32,
    /// The table of [`NAME_COUNT`] names.
    pub register_names: u32,
    pub sgpr_count: u8,
    pub first_ttmp: u8,
    pub ttmp_count: u8,
}

/// Decoding starts from the bits of the first word from here up.
pub const GROUP_SHIFT: u32 = 23;

/// The slots in the hash table of mnemonics.
pub const MNEMONIC_SLOTS: usize = 1 << 15;

/// Where the search for a mnemonic starts.
#[inline(always)]
pub fn mnemonic_slot(name: &[u8]) -> usize {
    const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
    let word = |bytes: Option<&[u8; 8]>| bytes.map_or(0, |bytes| u64::from_le_bytes(*bytes));
    let hash = if name.len() < 8 {
        name.iter().fold(0, |hash, &byte| hash << 8 | u64::from(byte))
    } else {
        let middle = word(name[..name.len() / 2 + 4].last_chunk());
        (word(name.first_chunk()) ^ middle.rotate_left(29)).wrapping_mul(MIX).rotate_left(32) ^ word(name.last_chunk())
    };
    (hash.wrapping_mul(MIX) >> (64 - MNEMONIC_SLOTS.ilog2())) as usize
}
