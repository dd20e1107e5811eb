//! One operand or modifier of a form.

use crate::{Bit, Bits, Field, HINTS, Name};

keywords! {
    /// How a slot is written. Operands come before [`Kind::Flag`], and modifiers from it on.
    Kind {
        /// Registers or a constant.
        Register = "register",
        /// The literal of an instruction that always has one.
        Literal = "literal",
        /// A fixed word such as `off`.
        Word = "word",
        /// `::` and the second mnemonic of a dual instruction.
        Partner = "partner",
        Number = "number",
        Branch = "branch",
        /// A name from a table.
        Name = "name",
        Attribute = "attribute",
        HardwareRegister = "hwreg",
        Message = "message",
        Counters = "counters",
        Delay = "delay",
        IndexMode = "index_mode",
        Version = "version",
        /// A typed buffer's format, where old sources put it.
        OldFormat = "old_format",
        /// A word whose presence is a bit. Without a field it must be there.
        Flag = "flag",
        /// `name:number`
        Value = "value",
        /// `name:NAME`
        Choice = "choice",
        /// `name:[0,1]`
        List = "list",
        OutputScale = "omod",
        DppControl = "dpp_control",
        Dpp8 = "dpp8",
        Swizzle = "swizzle",
        BufferFormat = "buffer_format",
        Dim = "dim",
        TemporalHint = "th",
    }
}

keywords! {
    /// How a constant in an operand is read.
    Constant {
        Bits32 = "32",
        Int16 = "i16",
        Half = "f16",
        Brain = "bf16",
        Int64 = "i64",
        Double = "f64",
        PackedInt16 = "pi16",
        PackedHalf = "pf16",
        PackedBrain = "pbf16",
    }
}

keywords! {
    /// What an operand is for.
    OperandRole {
        /// A modifier, or an operand that is neither a register nor a constant.
        None = "none",
        Result = "result",
        /// The first, second and third source of an ALU operation.
        A = "a",
        B = "b",
        C = "c",
        /// One bit for each lane: a carry, a choice, or the result of a comparison.
        LaneMask = "lane_mask",
        /// The number of a lane.
        LaneSelect = "lane_select",
        /// Each lane's address, offset or coordinates.
        Address = "address",
        /// The address in LDS of a transfer between memory and LDS.
        LdsAddress = "lds_address",
        /// A scalar address that offsets are added to.
        Base = "base",
        /// A scalar offset.
        Offset = "offset",
        /// The descriptor of a buffer, an image or a tensor.
        Resource = "resource",
        Sampler = "sampler",
        /// What is stored, exported or given to an atomic. Some atomics return the old value here.
        Data = "data",
        SecondData = "second_data",
        FactorA = "factor_a",
        FactorB = "factor_b",
        Addend = "addend",
        SparseIndex = "sparse_index",
        /// The scales of a factor.
        Scale = "scale",
    }
}

macro_rules! bit_names {
    ($type:ty: $($(#[$doc:meta])* $item:ident = $bit:literal $word:literal,)*) => {
        $($(#[$doc])* pub const $item: $type = 1 << $bit;)*

        /// The bit that the description writes as `word`.
        pub fn named(word: &str) -> Option<$type> {
            match word {
                $($word => Some($item),)*
                _ => None,
            }
        }
    };
}

/// What an operand can be.
pub mod class {
    bit_names! { u16:
        /// SGPRs, trap registers, VCC and the like.
        SCALAR = 0 "scalar",
        M0 = 1 "m0",
        EXEC = 2 "exec",
        EXEC_HI = 3 "exec_hi",
        NULL = 4 "null",
        /// The bounds of an address space.
        APERTURE = 5 "aperture",
        /// One bit of state such as `src_scc`.
        STATUS = 6 "status",
        LDS_DIRECT = 7 "lds_direct",
        INLINE_INTEGER = 8 "inline_integer",
        INLINE_FLOAT = 9 "inline_float",
        LITERAL = 10 "literal",
        LITERAL64 = 11 "literal64",
        VECTOR = 12 "vector",
        ACCUMULATOR = 13 "accumulator",
    }
}

/// Options of a slot.
pub mod flag {
    bit_names! { u32:
        READ = 0 "read",
        WRITTEN = 1 "written",
        /// A scalar value that is read here takes the constant bus.
        BUS = 2 "bus",
        /// `neg` and `abs` of a constant are worked out, there being no bits for them.
        FOLD = 3 "fold",
        /// May be left out. A number is then zero, and is printed only if it is not.
        OPTIONAL = 4 "optional",
        /// Only v0 to v127 fit, since the top bit chooses the half.
        LOW = 5 "low",
        /// Starts a bracketed list of addresses.
        FIRST = 6 "first",
        /// Continues that list, if it has any registers.
        NEXT = 7 "next",
        /// Brackets here mean such a list, which this form does not take.
        UNLISTED = 8 "unlisted",
        SIGNED = 9 "signed",
        /// Takes both signed and unsigned values.
        EITHER_SIGN = 10 "either_sign",
        HEX = 11 "hex",
        /// Decimal where it could be an inline integer, hexadecimal elsewhere.
        SMALL_DECIMAL = 12 "small_decimal",
        /// Printed even at its default.
        ALWAYS = 13 "always",
        REQUIRED = 14 "required",
        /// Adjacent modifiers with this flag come in any order in LLVM's syntax too.
        UNORDERED = 15 "unordered",
        /// No comma comes before this operand.
        SPACED = 16 "spaced",
        /// Any value sets the bit.
        ANY_VALUE = 17 "any_value",
        /// Not in LLVM's syntax, and never printed.
        EXTENSION = 18 "extension",
        /// Decimal up to ten, hexadecimal above.
        TRUTH_TABLE = 20 "truth_table",
        /// LLVM prints a second blank before this operand.
        INDENTED = 21 "indented",
        /// A buffer's format is one number, as from gfx10 on, and no pair of a data format and a number format.
        UNIFIED = 22 "unified",
        /// The swizzle also has the modes FFT and ROTATE.
        ROTATES = 23 "rotates",
        /// The form fixes the bit of this temporal hint that makes an atomic return.
        RETURN_IS_FIXED = 24 "return_is_fixed",
        /// Set by the compiler: the operand belongs to the second half of a dual instruction.
        OF_PARTNER = 25 "of_partner",
        /// Set by the compiler: the field alone gives the code, and no other bit but a sign bears on the text.
        PLAIN = 19 "plain",
        /// Set by the compiler: the operand is plain and always there, and any one VGPR is legal in it.
        ANY_VGPR = 26 "any_vgpr",
    }
}

/// A register slot's field, as it is read: this word, rotated right by `turn` and masked, is the code less its base.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CodeBits {
    pub word: u8,
    pub turn: u8,
    pub mask: u16,
}

impl CodeBits {
    pub fn new(field: Field, shift: u8) -> CodeBits {
        let (word, turn) = (field.word() as u8, field.at.wrapping_sub(shift) % 32);
        CodeBits { word, turn, mask: (field.max() << shift) as u16 }
    }

    #[inline(always)]
    pub fn word(self) -> usize {
        usize::from(self.word) & HINTS
    }

    #[inline(always)]
    pub fn read(self, bits: &Bits) -> u32 {
        bits.0[self.word()].rotate_right(self.turn.into()) & u32::from(self.mask)
    }
}

/// An item in a shape's list of slots. For an operand that is one name, it leads from the bits to that name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Listed {
    pub slot: u16,
    /// What `place` reads is added to this to give a place among the names of registers. Both are zero for a slot
    /// that needs more work, and that place has the empty name.
    pub first_name: u16,
    pub place: CodeBits,
}

impl Listed {
    pub fn to_bytes(self) -> [u8; 8] {
        let ([a, b], [c, d]) = (self.slot.to_le_bytes(), self.first_name.to_le_bytes());
        let [e, f] = self.place.mask.to_le_bytes();
        [a, b, c, d, e, f, self.place.word, self.place.turn]
    }

    #[inline(always)]
    pub fn from_bytes(bytes: &[u8; 8]) -> Listed {
        let half = |index: usize| u16::from_le_bytes(bytes.as_chunks().0[index]);
        Listed { slot: half(0), first_name: half(1), place: CodeBits { mask: half(2), word: bytes[6], turn: bytes[7] } }
    }
}

/// An operand or modifier: how it is written, and where its bits are.
///
/// A register's code is 0 to 255 for scalars and constants, 256 and up for VGPRs, and 512 and up for accumulators.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(align(64))]
pub struct Slot {
    pub kind: Kind,
    pub role: OperandRole,
    pub field: Field,
    pub flags: u32,
    /// A modifier's name, a fixed word, or for a register the name of its field.
    pub name: Name,
    /// A register's code, or a modifier's value, is the field shifted left by `shift`, plus `base`.
    pub base: u16,
    pub shift: u8,
    /// Follows from the field and the shift.
    pub place: CodeBits,
    pub count: u8,
    /// If not zero, the lookup that gives the count.
    pub count_lookup: u16,
    /// If not zero, the lookup that gives other counts that are taken, as a set of bits.
    pub other_counts: u16,
    /// The classes that are legal here.
    pub accepts: u16,
    /// What the first vector register's number must be a multiple of.
    pub align: u8,
    pub constant: Constant,
    /// One more than the place of this operand's two bits in `s_set_vgpr_msb`, or zero.
    pub bank: u8,
    /// A modifier's value when the text leaves it out.
    pub default: u8,
    /// The table of names that applies.
    pub table: u8,
    pub neg: Bit,
    pub abs: Bit,
    pub sext: Bit,
    /// Chooses the high half of a VGPR.
    pub half: Bit,
    /// Turns a VGPR into an accumulator.
    pub acc: Bit,
    /// Turns a VGPR into the scalar with that code.
    pub scalar: Bit,
    /// Clear when the operand is `off`.
    pub enable: Bit,
    /// If it exists, the operand is written only when it is set: an atomic returns the old value on request.
    pub written_if: Bit,
    /// The code's lowest bit is the opposite of this one.
    pub opposite: Bit,
    /// The bits of a list, or of a value that is scattered, lowest first. A list has `count` items.
    pub bits: [Bit; 8],
}

impl Slot {
    #[inline(always)]
    pub fn has(&self, flags: u32) -> bool {
        self.flags & flags != 0
    }

    /// Whether it takes only several accumulators. LLVM's disassembler prints a constant there without its usual remark.
    pub fn is_accumulator_matrix(&self) -> bool {
        self.accepts == class::ACCUMULATOR && self.count > 1
    }

    pub fn is_modifier(&self) -> bool {
        self.kind >= Kind::Flag
    }
}
