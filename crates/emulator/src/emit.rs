//! Turns one instruction into steps: finds its operands, and hands out temporaries.

use gfxasm_isa::schema::{Constant, Slot, flag};
use gfxasm_isa::{Element, Instruction, NumberFormat, Operand, OperandRole, Operation, RegisterFile, Value, code};
use gfxasm_target::Processor;

use crate::code::{Outcome, Step, Stop};
use crate::fault::Cause;
use crate::group::Group;
use crate::map::{Input, Target};
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::mode::Mode;
use crate::simd::{Level, Simd, Work};
use crate::wave::{DISCARDED, EXEC, Row, SCALAR_TEMPORARIES, SCC, Scalar, Sgpr, VCC, Wave};

/// How true the emulation of an instruction is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fidelity {
    /// It gives the bits that the manual describes.
    Exact,
    /// It is within the manual's bound, or stands in for what only hardware has, and is the same on every host.
    Approximate,
    /// Running it is a fault.
    Unsupported,
}

/// Ends the sentence "the emulator does not support".
#[derive(Clone, Copy, Debug)]
pub struct Unsupported(pub &'static str);

pub const THIS_INSTRUCTION: Unsupported = Unsupported("this instruction");
pub const THIS_OPERAND: Unsupported = Unsupported("an operand of this kind here");

pub type Translated<T = ()> = Result<T, Unsupported>;

/// What a region's instructions have become so far.
#[derive(Default)]
pub struct Emitted {
    pub steps: Vec<Step>,
    /// The places that [`Stop::Jump`] can name.
    pub labels: Vec<(u64, Mode)>,
    /// One more than the highest row that a step touches.
    pub rows: u16,
}

pub struct Emitter<'a> {
    pub instruction: Instruction,
    /// Where the instruction is in memory.
    pub address: u64,
    pub processor: Processor,
    pub lanes: usize,
    /// In force for this instruction. Changing it changes it for the next.
    pub mode: Mode,
    /// The lanes that write their results: EXEC, or fewer under DPP.
    pub mask: Sgpr,
    pub fidelity: Fidelity,
    /// False if the next instruction does not run after this one.
    pub goes_on: bool,
    /// Whether the operands of a dual instruction's second half are meant.
    pub of_partner: bool,
    /// Operands that are in temporaries instead of their registers.
    pub moved: Vec<(&'static Slot, Row)>,
    next_row: Row,
    next_scalar: Sgpr,
    level: Level,
    out: &'a mut Emitted,
}

struct Inlined<F>(F);

impl<F: Fn(&mut Wave, &mut Group<'_>) -> Outcome + Send + Sync + 'static> Work for Inlined<F> {
    #[inline(always)]
    fn run<S: Simd>(&self, wave: &mut Wave, group: &mut Group<'_>) -> Outcome {
        (self.0)(wave, group)
    }
}

impl<'a> Emitter<'a> {
    pub fn new(instruction: Instruction, address: u64, mode: Mode, level: Level, out: &'a mut Emitted) -> Emitter<'a> {
        Emitter {
            instruction,
            address,
            processor: instruction.isa().processor(),
            lanes: instruction.isa().wave().lanes() as usize,
            mode,
            mask: EXEC,
            fidelity: Fidelity::Exact,
            goes_on: true,
            of_partner: false,
            moved: Vec::new(),
            next_row: Row::TEMPORARIES,
            next_scalar: SCALAR_TEMPORARIES,
            level,
            out,
        }
    }

    pub fn push(&mut self, step: Step) {
        self.out.steps.push(step);
    }

    /// Adds a step that only changes the wave.
    pub fn run(&mut self, step: impl Fn(&mut Wave) + Send + Sync + 'static) {
        self.step(move |wave, _| {
            step(wave);
            Ok(())
        });
    }

    /// Adds a step that may use memory, jump or fail.
    pub fn step(&mut self, step: impl Fn(&mut Wave, &mut Group<'_>) -> Outcome + Send + Sync + 'static) {
        self.push(Box::new(step));
    }

    /// The same with the host's vector instructions. The closure and what it calls must be `#[inline(always)]`.
    pub fn fast(&mut self, step: impl Fn(&mut Wave, &mut Group<'_>) -> Outcome + Send + Sync + 'static) {
        self.work(Inlined(step));
    }

    /// The same for a step that needs what [`Simd`] has.
    pub fn work(&mut self, work: impl Work) {
        self.push(self.level.step(work));
    }

    pub fn fail(&mut self, cause: Cause) {
        self.goes_on = false;
        self.step(move |wave, _| Err(wave.fail(cause.clone())));
    }

    /// What a step returns to go to this address.
    pub fn jump_to(&mut self, address: u64) -> Stop {
        self.out.labels.push((address, self.mode));
        Stop::Jump(self.out.labels.len() as u32 - 1)
    }

    pub fn approximate(&mut self) {
        self.fidelity = Fidelity::Approximate;
    }

    pub fn next_address(&self) -> u64 {
        self.address + self.instruction.size() as u64
    }

    pub fn operation(&self) -> Operation {
        let form = self.instruction.form();
        form.partner_operation().filter(|_| self.of_partner).unwrap_or(form.operation())
    }

    pub fn temporary(&mut self, count: u16) -> Row {
        let first = self.next_row;
        self.next_row = first + count;
        assert!(self.next_row <= Row::VGPRS, "{} needs too many temporaries", self.instruction.name());
        first
    }

    /// The temporaries that `part` takes are free again after it.
    pub fn apart(&mut self, part: impl FnOnce(&mut Self) -> Translated) -> Translated {
        let first = self.next_row;
        part(self)?;
        self.next_row = first;
        Ok(())
    }

    /// Two scalar registers.
    pub fn scalar_temporary(&mut self) -> Sgpr {
        self.next_scalar += 2;
        self.next_scalar - 2
    }

    pub fn m0(&self) -> Sgpr {
        self.instruction.isa().m0() as Sgpr
    }

    /// A field of the encoding, by its name in the description. Zero if the format lacks it.
    pub fn field(&self, name: &str) -> u32 {
        use gfxasm_isa::Spelled;
        let fields = self.instruction.form().layout().1;
        let found = fields.iter().find(|field| field.0.bytes() == name.as_bytes());
        found.map_or(0, |found| self.instruction.bits().get(found.1))
    }

    /// A modifier's bits. Zero if the form lacks it.
    pub fn modifier(&self, name: &str) -> u32 {
        self.instruction.modifier(name).unwrap_or(0)
    }

    pub fn has_modifier(&self, name: &str) -> bool {
        self.instruction.modifier(name).is_some()
    }

    /// The first operand that passes the test, in the half of a dual instruction that is meant.
    pub fn find(&self, test: impl Fn(&Operand) -> bool) -> Option<Operand> {
        let is_meant = |operand: &Operand| operand.slot.has(flag::OF_PARTNER) == self.of_partner;
        self.instruction.operands().find(|operand| is_meant(operand) && test(operand))
    }

    pub fn operand(&self, role: OperandRole) -> Option<Operand> {
        self.find(|operand| operand.slot.role == role)
    }

    pub fn required(&self, role: OperandRole) -> Translated<Operand> {
        self.operand(role).ok_or(THIS_OPERAND)
    }

    /// The type of an operand's values: plain bits where the description gives none.
    pub fn element(&self, operand: &Operand) -> Element {
        let plain = Element { format: NumberFormat::Bits, bits: 32 * self.words(operand), count: 1 };
        self.instruction.form().element_of(operand.slot).unwrap_or(plain)
    }

    /// How many registers an operand takes, or would take if it were no constant.
    pub fn words(&self, operand: &Operand) -> u16 {
        self.instruction.count_of(operand.slot).max(1).into()
    }

    /// The first row of an operand that names VGPRs or accumulators.
    pub fn row(&mut self, operand: &Operand) -> Translated<Row> {
        if let Some(&(_, row)) = self.moved.iter().find(|(slot, _)| std::ptr::eq(*slot, operand.slot)) {
            return Ok(row);
        }
        let mut accesses = self.instruction.accesses(self.mode.bank);
        let named = accesses.find(|access| access.slot.is_some_and(|slot| std::ptr::eq(slot, operand.slot)));
        let registers = named.filter(|access| !access.is_scalar()).ok_or(THIS_OPERAND)?.registers;
        let row = Row::of(registers.file, registers.first);
        self.out.rows = self.out.rows.max((row + registers.count).0);
        Ok(row)
    }

    /// Where a vector result goes, under the mask.
    pub fn target(&mut self, operand: &Operand) -> Translated<Target> {
        Ok(Target { row: self.row(operand)?, flag: DISCARDED, mask: self.mask })
    }

    /// A source as it is in the registers, before DPP and modifiers.
    pub fn input(&mut self, operand: &Operand) -> Translated<Input> {
        match operand.value {
            Value::Registers(registers) if registers.file != RegisterFile::Scalar => self.row(operand).map(Input::Rows),
            _ => self.scalar(operand).map(Input::Uniform),
        }
    }

    pub fn scalar(&mut self, operand: &Operand) -> Translated<Scalar> {
        let is_wide = self.words(operand) > 1;
        Ok(match operand.value {
            Value::Registers(registers) if registers.file == RegisterFile::Scalar => {
                Scalar::register(registers.first as Sgpr)
            }
            Value::Registers(_) => return Err(THIS_OPERAND),
            Value::Constant(bits) => Scalar::constant(self.extended(operand, bits as u64)),
            Value::Special(special) => match special {
                _ if special & !1 == code::M0_OR_NULL => Scalar::constant(0),
                code::SCC => Scalar::register(SCC),
                code::VCCZ => self.is_empty(VCC),
                code::EXECZ => self.is_empty(EXEC),
                code::SHARED_BASE => Scalar::constant(SHARED_APERTURE),
                code::SHARED_LIMIT => Scalar::constant(SHARED_APERTURE | u64::from(u32::MAX)),
                code::PRIVATE_BASE | code::FLAT_SCRATCH_BASE_LO => Scalar::constant(PRIVATE_APERTURE),
                code::PRIVATE_LIMIT => Scalar::constant(PRIVATE_APERTURE | u64::from(u32::MAX)),
                code::FLAT_SCRATCH_BASE_HI => Scalar::constant(PRIVATE_APERTURE >> if is_wide { 0 } else { 32 }),
                _ => return Err(THIS_OPERAND),
            },
        })
    }

    /// A 32-bit literal in a 64-bit operand is the upper half of a float, and is extended by the sign of an integer.
    fn extended(&self, operand: &Operand, bits: u64) -> u64 {
        let is_literal = operand.slot.kind == gfxasm_isa::schema::Kind::Literal
            || self.instruction.code_of(operand.slot) == code::LITERAL;
        let is_short = is_literal && self.instruction.literal().is_some_and(|literal| literal.size == 4);
        match operand.slot.constant {
            Constant::Double if is_short => bits << 32,
            Constant::Int64 if is_short && self.element(operand).format == NumberFormat::Signed => bits as i32 as u64,
            _ => bits,
        }
    }

    fn is_empty(&mut self, mask: Sgpr) -> Scalar {
        let register = self.scalar_temporary();
        self.run(move |wave| wave.set_pair(register, (wave.mask(mask) == 0).into()));
        Scalar::register(register)
    }

    /// The registers that hold a scalar source. A constant is put into temporaries.
    pub fn scalar_registers(&mut self, operand: &Operand) -> Translated<Sgpr> {
        let scalar = self.scalar(operand)?;
        if scalar.constant == 0 {
            return Ok(scalar.register);
        }
        let register = self.scalar_temporary();
        self.run(move |wave| wave.set_pair(register, scalar.constant));
        Ok(register)
    }

    /// Where a scalar result goes.
    pub fn scalar_target(&self, operand: &Operand) -> Translated<Sgpr> {
        match operand.value {
            Value::Registers(registers) if registers.file == RegisterFile::Scalar => Ok(registers.first as Sgpr),
            Value::Special(special) if special & !1 == code::M0_OR_NULL => Ok(DISCARDED),
            _ => Err(THIS_OPERAND),
        }
    }
}
