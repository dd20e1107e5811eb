//! What `parse` hands to `emit`, and what the sinks hear of: one statement, with its operands read and checked as far
//! as that is possible without the program. Directives that mean the same give the same statement.

use gfxasm_codeobj::RelocationKind;
use gfxasm_descriptor::kernel_code::{KernelCode, Member};
use gfxasm_descriptor::{DescriptorNote, Directives, Field, FieldRole};
use gfxasm_isa::Isa;
use gfxasm_link::layout::statements::LayoutStatement;
use gfxasm_syntax::expr::{ExprValue, SymbolId, Symbols};
use gfxasm_syntax::{Error, Parsed, Result};
use gfxasm_target::Settings;

use crate::environment::SourceSpan;
use crate::scan::Excerpt;

/// A word that no processor can decode.
pub const NO_INSTRUCTION: u32 = 0xffff_ffff;

/// The stage after the parser.
pub trait Receiver {
    /// `at` is what an error is to point at.
    fn accept(&mut self, statement: Statement<'_>, at: Excerpt<'_>) -> Result<()>;
    /// [`Statement::Instruction`], which has a way of its own for speed. It takes the fixup and the warning.
    fn instruction(&mut self, parsed: &mut Parsed, isa: &Isa, at: Excerpt<'_>);
    /// What the names in expressions stand for.
    fn symbols(&mut self) -> &mut dyn Symbols;
    /// The symbol of this name, which the line uses or `defines`.
    fn symbol(&mut self, name: &[u8], defines: bool) -> SymbolId;

    /// Takes many statements at once, or gives `false` if it needs to see each.
    fn encoded_lines(&mut self, _lines: EncodedLines<'_>) -> bool {
        false
    }

    /// Tells that the line whose first word is `at` has given all its statements.
    fn end_line(&mut self, _at: Excerpt<'_>) {}

    /// In a section of code, leaves [`NO_INSTRUCTION`] for whatever a statement with an error should have made.
    fn wrong_statement(&mut self) {}

    fn is_defined(&mut self, _name: &[u8]) -> bool {
        false
    }

    /// A fatal error unless so many more bytes keep to the limits.
    fn check_room(&self, _more: u64, _at: Excerpt<'_>) -> Result<()> {
        Ok(())
    }
}

/// Whether an instruction names a register beyond those counted. Both are as in [`Parsed::next_free`].
#[inline(always)]
pub fn goes_beyond(next_free: &[u16; 3], counted: &[u16; 3]) -> bool {
    next_free.iter().zip(counted).any(|(used, seen)| used > seen)
}

/// The higher of two such counts, for each file of registers.
#[inline(always)]
pub fn higher_counts(one: [u16; 3], other: [u16; 3]) -> [u16; 3] {
    std::array::from_fn(|file| one[file].max(other[file]))
}

/// Instructions and data that another thread has read.
pub struct EncodedLines<'a> {
    pub text: &'a [u8],
    pub count: u64,
    pub bytes: &'a [u8],
    /// The registers that were taken to be counted already, as in [`Parsed::next_free`].
    pub counted: [u16; 3],
    /// The lines that name a higher register than those, and than the lines before them.
    pub rising: &'a [EncodedLine],
}

pub struct EncodedLine {
    /// Of its first word in the text.
    pub start: u32,
    pub name_length: u16,
    /// Of its bytes.
    pub offset: u32,
    /// See [`Parsed::next_free`].
    pub next_free: [u16; 3],
}

/// A [`SourceSpan`] is that of a value which may turn out wrong later.
pub enum Statement<'a> {
    Instruction(&'a Parsed, Isa),
    /// The next instruction was read as wave64. This is its error if no descriptor bears that out.
    WaveGuess(&'a Error),

    Label(SymbolId),
    NumericLabel(u64),
    Assignment(SymbolId, &'a ExprValue, Option<SourceSpan>, AssignmentForm),
    /// With the directive's usual name.
    Attribute(SymbolId, SymbolAttribute, &'a [u8]),
    /// GNU's name of the type, and its `STT_*`.
    Type(SymbolId, &'a str, u8),
    Size(SymbolId, &'a ExprValue),
    /// Size, exponent of the alignment, and whether it is `.lcomm`.
    Common(SymbolId, i64, i64, bool),
    /// Size and alignment.
    Lds(SymbolId, i64, i64),
    Hint(LinkerHint<'a>),

    /// With its size in bytes.
    Value(ExprValue, u8, Option<SourceSpan>),
    Bytes(&'a [u8]),
    /// With whether it is signed.
    Leb128(&'a ExprValue, bool, Option<SourceSpan>),
    /// So many copies of a byte.
    Space(&'a ExprValue, i64),
    Fill(&'a ExprValue, Filler),
    /// `.org`: an offset to pad up to, and the byte to pad with.
    Origin(&'a ExprValue, u8),
    Align(Alignment),
    /// `.prefalign`: aligns the code up to a label to the next power of two above its size, and at most as far as this.
    PreferredAlign(Alignment, SymbolId),
    /// Offset, type as written and as a number, and target.
    Relocation(&'a ExprValue, &'a [u8], RelocationKind, Option<&'a ExprValue>),
    Identification(&'a [u8]),
    VersionNote(&'a [u8]),

    Section(&'a SectionChoice<'a>),
    Subsection(u32),
    PopSection,
    PreviousSection,

    File(u64, &'a DebugFile),
    Line(LocRow),
    LineLabel(SymbolId),
    /// With the directive's name.
    Frame(FrameStep<'a>, &'a [u8]),

    /// The target from here on.
    Target(&'a Settings),
    Kernel(&'a KernelBlock<'a>),
    /// `.amdgpu_hsa_kernel`.
    KernelSymbol(SymbolId),
    KernelCode(&'a KernelCodeBlock<'a>),
    /// An `.amdgpu_info` block about a function.
    FunctionInfo(SymbolId, &'a [(InfoKind, InfoValue)]),
    /// A record of `.note`: its owner, type and contents.
    Note(&'a str, u32, &'a [u8]),
    /// A directive of the target or its metadata as llvm-mc prints it. Only text has any use for it.
    Spelling(&'a [u8]),
    /// One of gfxasm's own directives about the file's layout.
    FileLayout(&'a LayoutStatement<'a>),
    UnpaddedBranches,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AssignmentForm {
    Equals,
    Set,
    /// `.equiv`, after which the symbol cannot be set again.
    Once,
}

#[derive(Clone, Copy)]
pub enum SymbolAttribute {
    /// `STB_*`.
    Binding(u8),
    /// `STV_*`.
    Visibility(u8),
    Listed,
}

#[derive(Clone, Copy)]
pub enum LinkerHint<'a> {
    /// Alias and target.
    WeakReference(SymbolId, SymbolId),
    /// A symbol, its versioned name, and whether that takes its place.
    Version(SymbolId, &'a [u8], bool),
    /// `.addrsig_sym`, or without a symbol `.addrsig`.
    Significant(Option<SymbolId>),
    /// Caller and callee, and how often.
    Calls([SymbolId; 2], u64),
}

/// What to repeat over a stretch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Filler {
    pub value: u64,
    /// In bytes, up to 8.
    pub size: u8,
}

impl Filler {
    pub const ZERO: Filler = Filler { value: 0, size: 1 };
    /// The instruction that does nothing, which is the same on every processor.
    pub const NOP: Filler = Filler { value: 0xbf80_0000, size: 4 };

    pub const NEGATIVE_COUNT: &str = "with a negative count or size, this has no effect";

    pub fn new(value: i64, size: u8) -> Filler {
        Filler { value: value as u64 & u64::MAX >> (64 - 8 * size), size }
    }

    /// The bytes that so many copies take. An error is the message.
    pub fn length(self, count: i64) -> std::result::Result<u64, String> {
        let count = u64::try_from(count).map_err(|_| format!("the count is negative: {count}"))?;
        Ok(count.saturating_mul(self.size.into()))
    }

    /// Appends `length` bytes: zeros for what is left over, and then whole copies.
    pub fn write(self, length: usize, out: &mut Vec<u8>) {
        let start = out.len() + length % usize::from(self.size);
        out.resize(out.len() + length, 0);
        if self.value != 0 {
            let bytes = &self.value.to_le_bytes()[..self.size.into()];
            out[start..].iter_mut().zip(bytes.iter().cycle()).for_each(|(place, byte)| *place = *byte);
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Alignment {
    /// A power of two.
    pub bytes: u64,
    pub pattern: Filler,
    /// Whether the pattern gives way to [`Filler::NOP`] in code.
    pub with_nops: bool,
    /// If more padding than this is needed, there is none.
    pub most: u64,
}

impl Alignment {
    pub fn padding(self, offset: u64) -> u64 {
        Some(offset.wrapping_neg() & (self.bytes - 1)).filter(|&padding| padding <= self.most).unwrap_or(0)
    }
}

/// The operands of `.section` or `.pushsection`.
#[derive(Default)]
pub struct SectionChoice<'a> {
    pub name: &'a [u8],
    pub subsection: u32,
    pub pushes: bool,
    /// `SHF_*` and `SHT_*`.
    pub flags: u64,
    pub kind: Option<u32>,
    pub entry_size: u64,
    pub linked_to: Option<(SymbolId, Excerpt<'a>)>,
    pub group: Option<SymbolId>,
    pub comdat: bool,
    pub joins_last_group: bool,
    pub unique: Option<u32>,
}

#[derive(Clone, Default)]
pub struct DebugFile {
    pub directory: Vec<u8>,
    pub name: Vec<u8>,
    pub checksum: Option<u128>,
    pub source: Option<Vec<u8>>,
}

/// A row of the line table.
#[derive(Clone, Copy, Default)]
pub struct LocRow {
    pub file: u32,
    pub line: u32,
    pub column: u16,
    /// `is_stmt 0`.
    pub is_inside_statement: bool,
    /// Which of [`LocRow::MARKS`] it has.
    pub marks: [bool; 3],
    pub isa: u8,
    pub discriminator: u32,
}

impl LocRow {
    /// The flags that hold for one row alone, with their opcodes.
    pub const MARKS: [(&str, u8); 3] = [("basic_block", 7), ("prologue_end", 10), ("epilogue_begin", 11)];
}

/// A `.cfi_*` directive.
#[derive(Clone, Copy)]
pub enum FrameStep<'a> {
    /// Which of [`FrameStep::SECTIONS`] are wanted.
    Sections([bool; 2]),
    Start {
        is_simple: bool,
    },
    End,
    SignalFrame,
    ReturnColumn(i64),
    Escape(&'a [u8]),
    Label(SymbolId),
    /// With the encoding of the pointer.
    Personality(SymbolId, u8),
    LanguageData(SymbolId, u8),
    /// An instruction of the frame's program: its opcode in the general form, and its operands.
    Rule(u8, &'a [i64]),
}

impl FrameStep<'_> {
    pub const SECTIONS: [&'static str; 2] = [".eh_frame", ".debug_frame"];
    /// DWARF's number of the program counter.
    pub const PROGRAM_COUNTER: i64 = 16;
    pub const PC_RELATIVE: u8 = 0x10;

    /// The size of a pointer in this encoding, if that is supported.
    pub fn pointer_size(encoding: u8) -> Option<u8> {
        let size = match encoding & 0x0f {
            0 | 4 | 8 | 12 => 8,
            2 | 10 => 2,
            3 | 11 => 4,
            _ => return None,
        };
        matches!(encoding & 0x70, 0 | Self::PC_RELATIVE).then_some(size)
    }
}

/// An `.amdhsa_kernel` block.
pub struct KernelBlock<'a> {
    pub symbol: SymbolId,
    /// In the order of the source.
    pub lines: Vec<FieldLine<'a>>,
    pub directives: Directives,
    /// What `; gfxasm:` comments say, and their text.
    pub notes: Vec<DescriptorNote>,
    pub note_lines: Vec<&'a [u8]>,
    /// What a note gives for the code: a label or an offset.
    pub entry: Option<ExprValue>,
}

pub struct FieldLine<'a> {
    pub field: Field,
    pub value: ExprValue,
    pub at: Excerpt<'a>,
}

impl<'a> KernelBlock<'a> {
    pub const END: &'static str = ".end_amdhsa_kernel";

    pub fn line(&self, field: Field) -> Option<&FieldLine<'a>> {
        self.lines.iter().find(|line| line.field == field)
    }

    /// Whether llvm-mc stores the field at the end of the block rather than at its line.
    pub fn is_derived(field: Field) -> bool {
        matches!(field.role(), FieldRole::Granules | FieldRole::Reserve)
            || matches!(field, Field::UserSgprCount | Field::WideUserSgprCount | Field::NamedBarrierCount)
    }
}

/// An `.amd_kernel_code_t` block.
pub struct KernelCodeBlock<'a> {
    /// The header before the block, and with the values that are known.
    pub defaults: KernelCode,
    pub code: KernelCode,
    pub lines: Vec<MemberLine>,
    pub notes: Vec<DescriptorNote>,
    pub note_lines: Vec<&'a [u8]>,
}

#[derive(Clone)]
pub struct MemberLine {
    pub member: &'static Member,
    pub value: ExprValue,
    pub location: SourceSpan,
}

impl KernelCodeBlock<'_> {
    pub const END: &'static str = ".end_amd_kernel_code_t";
}

/// A line of an `.amdgpu_info` block, with the number of its record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InfoKind {
    Flags = 2,
    Sgprs,
    Vgprs,
    Agprs,
    PrivateSize,
    Use,
    Call,
    IndirectCall,
    TypeId,
}

impl InfoKind {
    pub const END: &str = ".end_amdgpu_info";
    pub const ALL: [InfoKind; 9] = {
        use InfoKind::*;
        [Flags, Sgprs, Vgprs, Agprs, PrivateSize, Use, Call, IndirectCall, TypeId]
    };

    /// The directive, after `.amdgpu_`.
    pub fn name(self) -> &'static str {
        ["flags", "num_sgpr", "num_vgpr", "num_agpr", "private_segment_size", "use", "call", "indirect_call", "typeid"]
            [self as usize - InfoKind::Flags as usize]
    }

    pub fn is_count(self) -> bool {
        self as u8 <= InfoKind::PrivateSize as u8
    }
}

#[derive(Clone, PartialEq, Eq)]
pub enum InfoValue {
    Number(u32),
    Symbol(SymbolId),
    Text(Vec<u8>),
}

pub fn isa_of(settings: &Settings) -> Isa {
    Isa::new(settings.processor()).with_wave(settings.wave()).with_halves(settings.real_true16())
}

/// Whether `size` bytes hold the value, with or without a sign. An error is the message.
#[inline]
pub fn check_fit(value: i64, size: u8) -> std::result::Result<(), String> {
    let fits = size >= 8 || (-1 << (8 * size - 1)..1 << (8 * size)).contains(&value);
    if fits { Ok(()) } else { Err(format!("the value {value} does not fit in {} bits", 8 * size)) }
}
