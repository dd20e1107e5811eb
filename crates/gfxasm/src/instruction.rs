//! Decoded instructions.

use std::fmt;

use gfxasm_disasm::Raw;
use gfxasm_isa::{Flow, Isa, Trait, Value};
use gfxasm_syntax::{Printer, Text};
use gfxasm_target::{Processor, Settings, TargetId};

use crate::{Error, Operand, OperandValue, Registers, Result, Target, Wave};

/// Reads the instructions of one processor.
///
/// ```
/// use gfxasm::{Decoder, RegisterFile};
///
/// let decoder = Decoder::new("gfx942".parse()?);
/// let instruction = decoder.decode(&[0x01, 0x04, 0x00, 0x02], 0).unwrap();
/// assert_eq!(instruction.to_string(), "v_add_f32_e32 v0, s1, v2");
/// assert_eq!(instruction.size(), 4);
/// let written = instruction.writes()[0];
/// assert_eq!((written.file, written.first, written.count), (RegisterFile::Vector, 0, 1));
/// # Ok::<(), gfxasm::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Decoder(Isa);

/// The instructions in a run of bytes. Every byte belongs to one of them.
#[derive(Clone, Debug)]
pub struct Instructions<B> {
    decoder: Decoder,
    code: B,
    address: u64,
    offset: usize,
    vgpr_msb: u8,
}

/// One instruction, or bytes that are none. It displays as source that assembles to the same bytes.
#[derive(Clone, Debug)]
pub struct Instruction {
    isa: Isa,
    address: u64,
    /// The register banks that gfx1250's `s_set_vgpr_msb` has chosen.
    vgpr_msb: u8,
    decoded: std::result::Result<gfxasm_isa::Instruction, Vec<u8>>,
}

impl Decoder {
    /// For the processor's usual wave size.
    pub fn new(target: Target) -> Decoder {
        Decoder::of(target.0.processor, target.0.processor.default_wave())
    }

    pub(crate) fn of(processor: Processor, wave: gfxasm_target::Wave) -> Decoder {
        Decoder(Isa::new(processor).with_wave(wave).with_halves(true))
    }

    /// For another wave size. It is an error if the processor lacks it.
    pub fn with_wave(self, wave: Wave) -> Result<Decoder> {
        Ok(Decoder(self.0.with_wave(wave.on(Some(self.0.processor()))?)))
    }

    /// The instruction at the start of `code`, which lies at `address`. None only for no bytes.
    pub fn decode(&self, code: &[u8], address: u64) -> Option<Instruction> {
        self.instructions(code, address).next()
    }

    /// All the instructions in `code`, which starts at `address`.
    pub fn instructions<B: AsRef<[u8]>>(&self, code: B, address: u64) -> Instructions<B> {
        Instructions { decoder: *self, code, address, offset: 0, vgpr_msb: 0 }
    }

    /// Source for bare instruction bytes, with labels for branch targets, as `gfxasm dis --raw` writes it.
    pub fn disassemble(&self, code: &[u8]) -> Result<String> {
        let mut settings = Settings::hsa(TargetId::new(self.0.processor()));
        if self.0.wave() != settings.wave() {
            settings.set_wave(self.0.wave());
        }
        let (raw, mut source) = (Raw { bytes: code, address: 0, code_size: code.len() }, Vec::new());
        gfxasm_disasm::disassemble_raw(raw, &settings, &Default::default(), &mut source).map_err(Error::input)?;
        Ok(crate::into_text(source))
    }
}

impl<B: AsRef<[u8]>> Iterator for Instructions<B> {
    type Item = Instruction;

    fn next(&mut self) -> Option<Instruction> {
        let rest = self.code.as_ref().get(self.offset..).filter(|rest| !rest.is_empty())?;
        let isa = self.decoder.0;
        let decoded = isa.decode(rest).map_err(|unknown| rest[..unknown.len].to_vec());
        let address = self.address.wrapping_add(self.offset as u64);
        let instruction = Instruction { isa, address, vgpr_msb: self.vgpr_msb, decoded };
        self.offset += instruction.size();
        match &instruction.decoded {
            Ok(known) if known.has(Trait::SetVgprMsb) => self.vgpr_msb = known.immediate().unwrap_or(0) as u8,
            Ok(known) if self.vgpr_msb == 0 || known.flow() == Flow::Next => {}
            // Compilers leave every block with the first banks chosen.
            _ => self.vgpr_msb = 0,
        }
        Some(instruction)
    }
}

impl Instruction {
    fn known(&self) -> Option<&gfxasm_isa::Instruction> {
        self.decoded.as_ref().ok()
    }

    /// Where it lies.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.decoded.as_ref().map_or_else(Vec::len, gfxasm_isa::Instruction::size)
    }

    /// Its encoding.
    pub fn bytes(&self) -> Vec<u8> {
        match &self.decoded {
            Ok(known) => known.words().iter().flat_map(|word| word.to_le_bytes()).collect(),
            Err(bytes) => bytes.clone(),
        }
    }

    /// With its `_e32` or like suffix. None for bytes that are no instruction.
    pub fn mnemonic(&self) -> Option<&'static str> {
        Some(self.known()?.name())
    }

    /// Where a direct branch or call goes.
    pub fn branch_target(&self) -> Option<u64> {
        Some(self.address.wrapping_add_signed(self.known()?.branch_distance()?))
    }

    /// The registers and constants that its text names, in that order. Modifiers are not among them.
    pub fn operands(&self) -> Vec<Operand> {
        let operands = self.known().into_iter().flat_map(|known| known.operands());
        let operand = |operand: gfxasm_isa::Operand| {
            let mut value = operand.value;
            if let (Value::Registers(registers), Some(place)) = (&mut value, operand.slot.bank.checked_sub(1))
                && registers.file == gfxasm_isa::RegisterFile::Vector
            {
                registers.first += u16::from(self.vgpr_msb >> (2 * place) & 3) << 8;
            }
            Operand::of(value, operand.read, operand.written, self.isa.processor())
        };
        operands.map(operand).collect()
    }

    /// The registers that it reads, with those that its text does not name, such as EXEC.
    pub fn reads(&self) -> Vec<Registers> {
        self.registers(|operand| operand.is_read)
    }

    /// The registers that it writes, with those that its text does not name.
    pub fn writes(&self) -> Vec<Registers> {
        self.registers(|operand| operand.is_written)
    }

    fn registers(&self, is_wanted: fn(&Operand) -> bool) -> Vec<Registers> {
        let implicit = self.known().into_iter().flat_map(|known| known.implicit());
        let implicit = implicit.map(|used| Operand::of(used.value, used.read, used.written, self.isa.processor()));
        let mut found = Vec::new();
        for operand in self.operands().into_iter().chain(implicit).filter(is_wanted) {
            if let OperandValue::Registers(registers) = operand.value
                && !found.contains(&registers)
            {
                found.push(registers);
            }
        }
        found
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer::new(self.isa);
        printer.vgpr_msb = self.vgpr_msb;
        let mut text = Text::new();
        if self.known().is_some_and(|known| printer.exact(known, None, &mut text)) {
            return formatter.pad(&String::from_utf8_lossy(text.as_bytes()));
        }
        let bytes = self.bytes();
        let (directive, values): (_, Vec<_>) = match bytes.as_chunks() {
            (words, []) => (".long", words.iter().map(|word| format!("{:#010x}", u32::from_le_bytes(*word))).collect()),
            _ => (".byte", bytes.iter().map(|byte| format!("{byte:#04x}")).collect()),
        };
        formatter.pad(&format!("{directive} {}", values.join(", ")))
    }
}
