//! Decoded instructions.

use std::fmt;

use gfxasm_disasm::Raw;
use gfxasm_flow::{Banks, Decoded, Node};
use gfxasm_isa::{Access, Isa, Value};
use gfxasm_syntax::{Printer, Text};
use gfxasm_target::{Processor, Settings, TargetId};

use crate::{Error, Graph, Operand, Registers, Result, Target, Wave};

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
    banks: Banks,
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
        Instructions { decoder: *self, code, address, offset: 0, banks: Banks::default() }.next()
    }

    /// All the instructions in `code`, which starts at `address`. On gfx1250 each has the VGPR banks of the path that
    /// leads to it.
    ///
    /// ```
    /// let source = "s_branch 2f\n1: v_mov_b32 v0, v1\ns_endpgm\n2: s_set_vgpr_msb 1\ns_branch 1b";
    /// let target = "gfx1250".parse()?;
    /// let code = gfxasm::Assembler::new().target(target).output(gfxasm::Output::Raw).assemble(source)?.bytes;
    /// let copy = gfxasm::Decoder::new(target).instructions(code, 0).nth(1).unwrap();
    /// assert_eq!((copy.operands()[1].to_string(), copy.reads()[0].first), ("v257".into(), 257));
    /// # Ok::<(), gfxasm::Error>(())
    /// ```
    pub fn instructions<B: AsRef<[u8]>>(&self, code: B, address: u64) -> Instructions<B> {
        Instructions { decoder: *self, banks: Banks::of_code(self.0, address, code.as_ref()), code, address, offset: 0 }
    }

    /// The graph of `code`, as one function that starts at `address`. It is an error if that is too large to analyse.
    pub fn graph(&self, code: &[u8], address: u64) -> Result<Graph> {
        let decoded = Decoded::of_code(self.0, address, code, false).map_err(Error::input)?;
        let context = gfxasm_analysis::Context::bare(&decoded);
        Ok(Graph::of(b"", decoded, context))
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
        let instruction = Instruction { isa, address, vgpr_msb: self.banks.at(address), decoded };
        self.offset += instruction.size();
        Some(instruction)
    }
}

impl Instruction {
    pub(crate) fn at(isa: Isa, node: &Node) -> Instruction {
        Instruction { isa, address: node.address, vgpr_msb: node.bank, decoded: Ok(node.instruction) }
    }

    fn accesses(&self) -> impl Iterator<Item = Access> {
        self.known().into_iter().flat_map(|known| known.accesses(self.vgpr_msb))
    }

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
            // Only the accesses know the bank of a VGPR.
            let is_own = |access: &Access| access.slot.is_some_and(|slot| std::ptr::eq(slot, operand.slot));
            let banked = if self.vgpr_msb == 0 { None } else { self.accesses().find(is_own) };
            let value = match (operand.value, banked) {
                (Value::Registers(_), Some(access)) => Value::Registers(access.registers),
                (value, _) => value,
            };
            Operand::of(value, operand.read, operand.written, self.isa.processor())
        };
        operands.map(operand).collect()
    }

    /// The registers that it reads, with those that its text does not name, such as EXEC.
    pub fn reads(&self) -> Vec<Registers> {
        self.registers(|access| access.read)
    }

    /// The registers that it writes, with those that its text does not name.
    ///
    /// ```
    /// let mut assembler = gfxasm::Assembler::new();
    /// assembler.target("gfx900".parse()?).output(gfxasm::Output::Raw);
    /// let add = "buffer_atomic_add v1, off, s[0:3], 0";
    /// let code = assembler.assemble(format!("{add}\n{add} glc"))?;
    /// let atomics = gfxasm::Decoder::new("gfx900".parse()?).instructions(code.bytes, 0);
    /// // Only the second returns the old value.
    /// assert!(atomics.map(|atomic| atomic.writes().len()).eq([0, 1]));
    /// # Ok::<(), gfxasm::Error>(())
    /// ```
    pub fn writes(&self) -> Vec<Registers> {
        self.registers(|access| access.written)
    }

    fn registers(&self, is_wanted: fn(&Access) -> bool) -> Vec<Registers> {
        let mut found = Vec::new();
        for access in self.accesses().filter(is_wanted) {
            let registers = Registers::of(access.registers, self.isa.processor());
            if !found.contains(&registers) {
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
