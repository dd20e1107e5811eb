//! Scalar integer operations. Each is a function of two 64-bit values and SCC, whatever the width of its operands.

use gfxasm_isa::Operation::*;
use gfxasm_isa::{NumberFormat, Operand, OperandRole, Trait};

use crate::emit::{Emitter, THIS_INSTRUCTION, Translated};
use crate::wave::{DISCARDED, EXEC, SCC, Scalar, Sgpr, Wave, ZERO};

/// A source that reads as zero above its width.
#[derive(Clone, Copy)]
struct Source {
    registers: [Sgpr; 2],
    constant: u64,
}

impl Source {
    fn new(scalar: Scalar, is_wide: bool) -> Source {
        match is_wide {
            true => Source { registers: [scalar.register, scalar.high().register], constant: scalar.constant },
            false => Source { registers: [scalar.register, ZERO], constant: (scalar.constant as u32).into() },
        }
    }

    #[inline(always)]
    fn read_narrow(self, wave: &Wave) -> u64 {
        u64::from(wave.scalar(self.registers[0])) | self.constant
    }

    #[inline(always)]
    fn read(self, wave: &Wave) -> u64 {
        u64::from(wave.scalar(self.registers[0])) | u64::from(wave.scalar(self.registers[1])) << 32 | self.constant
    }
}

#[derive(Clone, Copy)]
struct Places {
    sources: [Source; 2],
    result: [Sgpr; 2],
    scc: Sgpr,
    /// The bits of the result.
    mask: u64,
}

fn pair(first: Sgpr, is_wide: bool) -> [Sgpr; 2] {
    [first, if is_wide { first + 1 } else { DISCARDED }]
}

#[inline(always)]
fn write(wave: &mut Wave, [low, high]: [Sgpr; 2], value: u64) {
    wave.set_scalar(low, value as u32);
    wave.set_scalar(high, (value >> 32) as u32);
}

impl Places {
    /// The sources are the operands, the immediate, and then the old value of the destination.
    fn of(emit: &mut Emitter<'_>, is_signed: bool) -> Translated<Places> {
        let source = |emit: &mut Emitter<'_>, operand: Option<Operand>| {
            operand.map(|it| Ok(Source::new(emit.scalar(&it)?, emit.words(&it) > 1))).transpose()
        };
        let [a, b, result] = [OperandRole::A, OperandRole::B, OperandRole::Result].map(|role| emit.operand(role));
        let immediate = emit.instruction.immediate().map(|bits| if is_signed { bits as i16 as u32 } else { bits });
        let immediate = immediate.map(|bits| Source::new(Scalar::constant(bits.into()), false));
        let all = [source(emit, a)?, source(emit, b)?, immediate, source(emit, result)?];
        let (mut sources, zero) = (all.into_iter().flatten(), Source::new(Scalar::constant(0), false));
        let is_wide = result.is_some_and(|result| emit.words(&result) > 1);
        Ok(Places {
            sources: [(); 2].map(|()| sources.next().unwrap_or(zero)),
            result: pair(result.map_or(Ok(DISCARDED), |result| emit.scalar_target(&result))?, is_wide),
            scc: if emit.instruction.has(Trait::WritesScc) { SCC } else { DISCARDED },
            mask: if is_wide { u64::MAX } else { u32::MAX.into() },
        })
    }

    /// For a function that also gives SCC.
    fn with_scc(
        self,
        emit: &mut Emitter<'_>,
        function: impl Fn(u64, u64, bool) -> (u64, bool) + Send + Sync + 'static,
    ) {
        if self.result[1] == DISCARDED && self.sources.iter().all(|source| source.registers[1] == ZERO) {
            return emit.run(move |wave| {
                let (a, b) = (self.sources[0].read_narrow(wave), self.sources[1].read_narrow(wave));
                let (value, scc) = function(a, b, wave.scalar(SCC) != 0);
                wave.set_scalar(self.result[0], value as u32);
                wave.set_scalar(self.scc, scc.into());
            });
        }
        emit.run(move |wave| {
            let (value, scc) = function(self.sources[0].read(wave), self.sources[1].read(wave), wave.scalar(SCC) != 0);
            write(wave, self.result, value);
            wave.set_scalar(self.scc, scc.into());
        });
    }

    /// SCC, if the instruction writes it, says whether the result is not zero.
    fn plain(self, emit: &mut Emitter<'_>, function: impl Fn(u64, u64) -> u64 + Send + Sync + 'static) {
        self.with_scc(emit, move |a, b, _| {
            let value = function(a, b);
            (value, value & self.mask != 0)
        });
    }

    fn test(self, emit: &mut Emitter<'_>, function: impl Fn(u64, u64) -> bool + Send + Sync + 'static) {
        self.with_scc(emit, move |a, b, _| (0, function(a, b)));
    }

    /// EXEC becomes a function of the source and of EXEC. The destination gets the old EXEC if it `saves`, or the new.
    fn on_exec(self, emit: &mut Emitter<'_>, saves: bool, function: impl Fn(u64, u64) -> u64 + Send + Sync + 'static) {
        let is_wide = self.mask == u64::MAX;
        let (source, target) = (Source::new(Scalar::register(EXEC), is_wide), pair(EXEC, is_wide));
        emit.run(move |wave| {
            let old = source.read(wave);
            let new = function(self.sources[0].read(wave), old) & self.mask;
            write(wave, self.result, if saves { old } else { new });
            write(wave, target, new);
            wave.set_scalar(SCC, (new != 0).into());
        });
    }
}

/// The low `bits` as a signed number.
#[inline(always)]
fn signed(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

/// The place that a search found, or -1 if that is beyond the value.
fn found(place: u32, bits: u32) -> u64 {
    if place < bits { place.into() } else { u64::MAX }
}

/// For each group of four bits, whether any is set, in the lowest of them.
fn any_in_quads(value: u64) -> u64 {
    (value | value >> 1 | value >> 2 | value >> 3) & 0x1111_1111_1111_1111
}

pub fn translate(emit: &mut Emitter<'_>) -> Translated {
    let first = emit.operand(OperandRole::A).map(|a| emit.element(&a));
    let element = first.or(emit.instruction.form().element()).ok_or(THIS_INSTRUCTION)?;
    let (bits, is_signed) = (u32::from(element.bits), element.format == NumberFormat::Signed);
    let it = Places::of(emit, is_signed)?;
    let amount = move |value: u64| value as u32 & (bits - 1);
    // Flipping the sign makes signed numbers compare as unsigned ones do.
    let flip = u64::from(is_signed) << (bits - 1);
    let overflows = |value: i64| (value as u64, i32::try_from(value).is_err());
    let carries = |value: u64| (value, value >> 32 != 0);
    match emit.operation() {
        SMov | SMovk => it.plain(emit, |a, _| a),
        SCselect | SCmov | SCmovk => it.with_scc(emit, |a, b, scc| (if scc { a } else { b }, scc)),
        SAdd => it.plain(emit, u64::wrapping_add),
        SSub => it.plain(emit, u64::wrapping_sub),
        SAddCo | SAddkCo if is_signed => it.with_scc(emit, move |a, b, _| overflows(signed(a, 32) + signed(b, 32))),
        SSubCo if is_signed => it.with_scc(emit, move |a, b, _| overflows(signed(a, 32) - signed(b, 32))),
        SAddCo => it.with_scc(emit, move |a, b, _| carries(a + b)),
        SSubCo => it.with_scc(emit, move |a, b, _| carries(a.wrapping_sub(b))),
        SAddCoCi => it.with_scc(emit, move |a, b, scc| carries(a + b + u64::from(scc))),
        SSubCoCi => it.with_scc(emit, move |a, b, scc| carries(a.wrapping_sub(b + u64::from(scc)))),
        operation @ (SLshl1Add | SLshl2Add | SLshl3Add | SLshl4Add) => {
            let shift = 1 + [SLshl1Add, SLshl2Add, SLshl3Add].iter().take_while(|it| **it != operation).count();
            it.with_scc(emit, move |a, b, _| carries((a << shift) + b));
        }
        SMul | SMulk => it.plain(emit, u64::wrapping_mul),
        SMulHi if is_signed => it.plain(emit, |a, b| ((signed(a, 32) * signed(b, 32)) >> 32) as u64),
        SMulHi => it.plain(emit, |a, b| (a * b) >> 32),
        SAbs => it.plain(emit, |a, _| (a as i32).unsigned_abs().into()),
        SAbsdiff => it.plain(emit, |a, b| (a.wrapping_sub(b) as i32).unsigned_abs().into()),
        SMin => it.with_scc(emit, move |a, b, _| if a ^ flip < b ^ flip { (a, true) } else { (b, false) }),
        SMax => it.with_scc(emit, move |a, b, _| if a ^ flip >= b ^ flip { (a, true) } else { (b, false) }),

        SNot => it.plain(emit, |a, _| !a),
        SAnd => it.plain(emit, |a, b| a & b),
        SOr => it.plain(emit, |a, b| a | b),
        SXor => it.plain(emit, |a, b| a ^ b),
        SNand => it.plain(emit, |a, b| !(a & b)),
        SNor => it.plain(emit, |a, b| !(a | b)),
        SXnor => it.plain(emit, |a, b| !(a ^ b)),
        SAndNot1 => it.plain(emit, |a, b| a & !b),
        SOrNot1 => it.plain(emit, |a, b| a | !b),
        SAndSaveexec => it.on_exec(emit, true, |a, exec| a & exec),
        SOrSaveexec => it.on_exec(emit, true, |a, exec| a | exec),
        SXorSaveexec => it.on_exec(emit, true, |a, exec| a ^ exec),
        SNandSaveexec => it.on_exec(emit, true, |a, exec| !(a & exec)),
        SNorSaveexec => it.on_exec(emit, true, |a, exec| !(a | exec)),
        SXnorSaveexec => it.on_exec(emit, true, |a, exec| !(a ^ exec)),
        SOrNot0Saveexec => it.on_exec(emit, true, |a, exec| !a | exec),
        SOrNot1Saveexec => it.on_exec(emit, true, |a, exec| a | !exec),
        kind @ (SAndNot0Saveexec | SAndNot0Wrexec) => it.on_exec(emit, kind != SAndNot0Wrexec, |a, exec| !a & exec),
        kind @ (SAndNot1Saveexec | SAndNot1Wrexec) => it.on_exec(emit, kind != SAndNot1Wrexec, |a, exec| a & !exec),

        SLshl => it.plain(emit, move |a, b| a << amount(b)),
        SLshr => it.plain(emit, move |a, b| a >> amount(b)),
        SAshr => it.plain(emit, move |a, b| (signed(a, bits) >> amount(b)) as u64),
        SBfe => it.plain(emit, move |a, b| match (b as u32 >> 16 & 0x7f).min(bits) {
            0 => 0,
            width if is_signed => signed((signed(a, bits) >> amount(b)) as u64, width) as u64,
            width => a >> amount(b) & u64::MAX >> (64 - width),
        }),
        SBfm => {
            let last = u64::from(it.mask.ilog2());
            it.plain(emit, move |a, b| ((1 << (a & last)) - 1) << (b & last));
        }
        SBitset0 => it.plain(emit, move |a, old| old & !(1 << (a & u64::from(it.mask.ilog2())))),
        SBitset1 => it.plain(emit, move |a, old| old | 1 << (a & u64::from(it.mask.ilog2()))),
        SSext => it.plain(emit, move |a, _| signed(a, bits) as u64),
        SBrev => it.plain(emit, move |a, _| a.reverse_bits() >> (64 - bits)),
        SBcnt0 => it.plain(emit, move |a, _| (bits - a.count_ones()).into()),
        SBcnt1 => it.plain(emit, |a, _| a.count_ones().into()),
        SFf0 => it.plain(emit, move |a, _| found(a.trailing_ones(), bits)),
        SCtz => it.plain(emit, move |a, _| found(a.trailing_zeros(), bits)),
        SClz => it.plain(emit, move |a, _| found(a.leading_zeros() - (64 - bits), bits)),
        SCls => it.plain(emit, move |a, _| {
            let value = signed(a, bits);
            found((value ^ value >> 63).leading_zeros() - (64 - bits), bits)
        }),
        SWqm => it.plain(emit, |a, _| any_in_quads(a) * 15),
        SQuadmask => it.plain(emit, |a, _| (0..16).map(|quad| (any_in_quads(a) >> (4 * quad) & 1) << quad).sum()),
        SBitreplicate => it.plain(emit, |a, _| (0..32).map(|bit| ((a >> bit & 1) * 3) << (2 * bit)).sum()),
        SPackLl => it.plain(emit, |a, b| a & 0xffff | b << 16),
        SPackLh => it.plain(emit, |a, b| a & 0xffff | b & 0xffff_0000),
        SPackHl => it.plain(emit, |a, b| a >> 16 | b << 16),
        SPackHh => it.plain(emit, |a, b| a >> 16 | b & 0xffff_0000),

        SCmpEq | SCmpkEq => it.test(emit, |a, b| a == b),
        SCmpLg | SCmpkLg => it.test(emit, |a, b| a != b),
        SCmpLt | SCmpkLt => it.test(emit, move |a, b| a ^ flip < b ^ flip),
        SCmpLe | SCmpkLe => it.test(emit, move |a, b| a ^ flip <= b ^ flip),
        SCmpGt | SCmpkGt => it.test(emit, move |a, b| a ^ flip > b ^ flip),
        SCmpGe | SCmpkGe => it.test(emit, move |a, b| a ^ flip >= b ^ flip),
        SBitcmp0 => it.test(emit, move |a, b| a >> amount(b) & 1 == 0),
        SBitcmp1 => it.test(emit, move |a, b| a >> amount(b) & 1 != 0),
        _ => return Err(THIS_INSTRUCTION),
    }
    Ok(())
}
