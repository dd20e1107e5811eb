//! The instructions and registers of one processor in one mode.

use gfxasm_isa_schema::{
    Bits, CODE_LIMIT, Listed, NAME_COUNT, Name, Named, Special, TableRun, Variant, class, names_row,
};
use gfxasm_target::{Processor, Wave};

use crate::form::{Form, Mnemonic};
use crate::operand::code;
use crate::tables::{
    ALL_SPECIAL_INITIALS, NAMED, SPECIAL_NAMES, SPECIALS, Spelled, Table, VARIANTS, WORDS, halfword, halfwords, word,
};

/// The instructions of one processor in one mode.
#[derive(Clone, Copy, Debug)]
pub struct Isa {
    pub(crate) variant: &'static Variant,
    /// One processor, repeated to fill eight bytes: copying a lone byte and its padding slows every copy of an instruction.
    processor: [Processor; 8],
}

impl PartialEq for Isa {
    fn eq(&self, other: &Isa) -> bool {
        self.processor == other.processor && std::ptr::eq(self.variant, other.variant)
    }
}

impl Eq for Isa {}

impl Isa {
    /// The processor's default wave size, and 16-bit operands spelled as whole registers.
    pub fn new(processor: Processor) -> Isa {
        let variant = VARIANTS.iter().find(|variant| variant.set.bytes() == processor.instruction_set().as_bytes());
        let variant = variant.expect("every processor names a set of the description");
        Isa { variant, processor: [processor; 8] }.with_wave(processor.default_wave())
    }

    fn in_mode(self, wave64: bool, halves: bool) -> Isa {
        let wanted = |other: &&Variant| (other.set, other.wave64, other.halves) == (self.variant.set, wave64, halves);
        Isa { variant: VARIANTS.iter().find(wanted).unwrap_or(self.variant), ..self }
    }

    /// Has no effect on a processor with one wave size.
    pub fn with_wave(self, wave: Wave) -> Isa {
        self.in_mode(wave == Wave::Wave64, self.variant.halves)
    }

    /// Spells 16-bit operands as `v1.l` and `v1.h` (LLVM's `real-true16`) on processors that have halves.
    pub fn with_halves(self, halves: bool) -> Isa {
        self.in_mode(self.variant.wave64, halves)
    }

    pub fn processor(&self) -> Processor {
        self.processor[0]
    }

    pub fn wave(&self) -> Wave {
        if self.variant.wave64 { Wave::Wave64 } else { Wave::Wave32 }
    }

    pub fn halves(&self) -> bool {
        self.variant.halves
    }

    /// The forms that a mnemonic can mean here, in the order to try them.
    #[inline]
    pub fn forms(&self, mnemonic: Mnemonic) -> impl ExactSizeIterator<Item = Form> + Clone + use<> {
        let list = word(self.variant.candidates + u32::from(mnemonic.0));
        halfwords(list >> 8, (list >> 8) + (list & 0xff)).map(Form::numbered)
    }

    #[inline]
    pub fn names(&self, table: Table) -> &'static [Named] {
        self.numbered_names(table as u8)
    }

    /// From gfx10: each data format of a buffer with each of its number formats, in the order of their codes.
    pub fn unified_formats(&self) -> impl Iterator<Item = (&'static Named, &'static Named)> + use<> {
        let numbers = self.names(Table::NumberFormats);
        let pairs = move |data: &'static Named| {
            numbers.iter().filter(|number| data.value >> number.value & 1 != 0).map(move |number| (data, number))
        };
        self.names(Table::UnifiedFormats).iter().flat_map(pairs)
    }

    /// The table that a slot names.
    #[inline]
    pub fn numbered_names(&self, table: u8) -> &'static [Named] {
        let at = self.variant.tables + 2 * u32::from(table);
        TableRun(word(at), word(at + 1)).of(&NAMED)
    }

    /// The scalar registers that have names of their own.
    #[inline]
    pub fn specials(&self) -> &'static [Special] {
        self.variant.specials.of(&SPECIALS)
    }

    /// False if none of those names starts with this byte.
    #[inline]
    pub fn may_start_special(&self, initial: u8) -> bool {
        initial >= b'a' && self.variant.special_initials >> (initial % 32) & 1 != 0
    }

    /// Whether any processor has a register of this name.
    pub fn is_special_somewhere(name: &[u8]) -> bool {
        let starts_one = |initial: &u8| *initial >= b'a' && ALL_SPECIAL_INITIALS >> (initial % 32) & 1 != 0;
        name.first().is_some_and(starts_one) && SPECIAL_NAMES.iter().any(|special| special.is(name))
    }

    /// The codes of the SGPRs.
    #[inline]
    pub fn sgprs(&self) -> std::ops::Range<u16> {
        0..self.variant.sgpr_count.into()
    }

    /// The codes of the trap handler's registers.
    pub fn ttmps(&self) -> std::ops::Range<u16> {
        self.variant.first_ttmp.into()..(self.variant.first_ttmp + self.variant.ttmp_count).into()
    }

    /// The code of M0, which gfx11 swapped with that of `null`.
    #[inline]
    pub fn m0(&self) -> u16 {
        code::M0_OR_NULL + u16::from(self.class_of(code::M0_OR_NULL) != class::M0)
    }

    /// The class of an operand's code, or zero if the code stands for nothing.
    #[inline(always)]
    pub fn class_of(&self, code: u16) -> u16 {
        match code {
            0..256 => halfword(self.variant.classes + u32::from(code)),
            256..512 => class::VECTOR,
            _ => class::ACCUMULATOR,
        }
    }

    /// The name of `count` aligned registers, or of an inline integer. It is empty for anything else.
    #[inline(always)]
    pub fn register_name(&self, code: u16, count: u8) -> Name {
        self.register_names().at(if code < CODE_LIMIT { (names_row(count) + code).into() } else { 0 })
    }

    #[inline(always)]
    pub fn register_names(&self) -> RegisterNames {
        let names = WORDS.as_chunks().0[self.variant.register_names as usize..].first_chunk();
        RegisterNames(names.expect("the table has this size"))
    }
}

/// One processor's names of registers.
#[derive(Clone, Copy)]
pub struct RegisterNames(&'static [[u8; 4]; NAME_COUNT]);

impl RegisterNames {
    #[inline(always)]
    fn at(self, place: u32) -> Name {
        Name(u32::from_le_bytes(self.0[place as usize]))
    }

    /// The name of an operand, without its signs and bank. It is empty unless that is all there is to print.
    /// In the pool, `, ` follows it.
    #[inline(always)]
    pub fn of(self, operand: Listed, bits: &Bits) -> Name {
        self.at(u32::from(operand.first_name) + operand.place.read(bits))
    }
}
