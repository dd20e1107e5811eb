//! The `.cfi_*` directives, and the call frame sections that they make.

use gfxasm_syntax::Result;
use gfxasm_syntax::expr::{Binary, ExprValue, SymbolId};
use gimli::constants::*;

use super::{ADDRESS_SIZE, CODE_UNIT};
use crate::emit::module::{Module, SectionPoint, push_leb128, push_uleb128};
use crate::environment::{Env, SourceSpan};
use crate::scan::Excerpt;
use crate::statement::FrameStep;

/// The stack grows upwards, in slots of this size.
const DATA_UNIT: i64 = 4;
/// The encoding of a signed distance of 32 bits from the pointer itself.
const RELATIVE_32: u8 = FrameStep::PC_RELATIVE | 0x0b;

/// What frames must agree in to share a common entry.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct FrameKind {
    /// With its encoding.
    personality: Option<(SymbolId, u8)>,
    data_encoding: Option<u8>,
    is_signal_handler: bool,
    is_simple: bool,
    return_column: Option<i64>,
}

enum FrameCode {
    Bytes(Vec<u8>),
    Label(SymbolId),
}

struct CallFrame {
    common: FrameKind,
    /// The language's own data for the function.
    data: Option<SymbolId>,
    start: SectionPoint,
    end: SectionPoint,
    steps: Vec<(SectionPoint, FrameCode)>,
    cfa_offset: i64,
    location: SourceSpan,
}

#[derive(Default)]
pub struct CallFrames {
    closed: Vec<CallFrame>,
    open: Option<CallFrame>,
    /// Whether `.eh_frame` and `.debug_frame` are wanted, if the source says.
    sections: Option<[bool; 2]>,
}

/// The expression for where a register is saved in other registers or in their lanes. `operands` follow the register.
fn saved_place(name: &str, register: i64, operands: &[i64]) -> Vec<u8> {
    // LLVM's operations for heterogeneous debugging, each after the byte for its own.
    const OFFSET: [u8; 2] = [0xe9, 0x05];
    const ENTRY_VALUE: [u8; 2] = [0xe9, 0x07];
    const SELECT: [u8; 2] = [0xe9, 0x0c];
    let with = |operation: &[u8], numbers: &[i64]| {
        let mut bytes = operation.to_vec();
        numbers.iter().for_each(|&number| push_uleb128(&mut bytes, number as u64));
        bytes
    };
    let place = |number: i64| {
        if (0..32).contains(&number) { vec![DW_OP_reg0.0 + number as u8] } else { with(&[DW_OP_regx.0], &[number]) }
    };
    let piece = |bits: i64| {
        if bits % 8 == 0 { with(&[DW_OP_piece.0], &[bits / 8]) } else { with(&[DW_OP_bit_piece.0], &[bits, 0]) }
    };
    // Chooses between two places, lane by lane, by the mask that the function was entered with.
    let select = |lane_bits: i64, mask: i64, lanes: i64| {
        [with(&ENTRY_VALUE, &[mask]), vec![DW_OP_deref_size.0, (lanes / 8) as u8], with(&SELECT, &[lane_bits, lanes])]
            .concat()
    };
    match (name, operands) {
        ("llvm_register_pair", &[low, low_bits, high, high_bits]) => {
            [place(low), piece(low_bits), place(high), piece(high_bits)].concat()
        }
        ("llvm_vector_offset", &[bits, mask, lanes, offset]) => {
            [place(register), vec![DW_OP_swap.0], with(&OFFSET, &[offset]), select(bits, mask, lanes)].concat()
        }
        ("llvm_vector_register_mask", &[other, bits, mask, lanes]) => {
            [place(register), place(other), select(bits, mask, lanes)].concat()
        }
        (_, &[vector, lane, bits]) if bits % 8 == 0 => {
            [place(vector), with(&OFFSET, &[lane.wrapping_mul(bits / 8)])].concat()
        }
        _ => {
            let lane = |&[vector, lane, bits]: &[i64; 3]| {
                [place(vector), with(&[DW_OP_bit_piece.0], &[bits, lane.wrapping_mul(bits)])]
            };
            operands.as_chunks().0.iter().flat_map(lane).flatten().collect()
        }
    }
}

impl CallFrame {
    /// The bytes of the directive `.cfi_NAME`.
    fn encode(&mut self, name: &str, mut opcode: u8, mut operands: Vec<i64>) -> Vec<u8> {
        match (name, &mut operands[..]) {
            ("def_cfa" | "llvm_def_aspace_cfa", [_, offset, ..]) | ("def_cfa_offset", [offset]) => {
                self.cfa_offset = *offset
            }
            ("adjust_cfa_offset", [offset]) => {
                self.cfa_offset = self.cfa_offset.wrapping_add(*offset);
                *offset = self.cfa_offset;
            }
            (_, [register, rest @ ..]) if opcode == DW_CFA_expression.0 => {
                let (mut bytes, place) = (vec![opcode], saved_place(name, *register, rest));
                [*register as u64, place.len() as u64].into_iter().for_each(|it| push_uleb128(&mut bytes, it));
                return [bytes, place].concat();
            }
            ("restore", [register @ 0..64]) => return vec![0xc0 | *register as u8],
            ("offset" | "rel_offset" | "val_offset", [register, offset]) => {
                *offset = offset.wrapping_sub(if name == "rel_offset" { self.cfa_offset } else { 0 }) / DATA_UNIT;
                if *offset < 0 {
                    let mut bytes = vec![if name == "val_offset" { 0x15 } else { 0x11 }];
                    push_uleb128(&mut bytes, *register as u64);
                    push_leb128(&mut bytes, *offset, true, 0);
                    return bytes;
                }
                if name != "val_offset" && (0..64).contains(register) {
                    opcode = 0x80 | operands.remove(0) as u8;
                }
            }
            _ => {}
        }
        let mut bytes = vec![opcode];
        operands.into_iter().for_each(|operand| push_uleb128(&mut bytes, operand as u64));
        bytes
    }
}

impl CallFrames {
    pub fn add(&mut self, module: &mut Module<'_>, step: FrameStep<'_>, directive: &[u8], at: Excerpt) -> Result<()> {
        let (env, here) = (module.env, module.sections.position());
        env.keep(1);
        let frame = match (step, &mut self.open) {
            (FrameStep::Sections(wanted), _) => {
                self.sections = Some(wanted);
                return Ok(());
            }
            (FrameStep::Start { .. }, Some(_)) => {
                return Err(at.error("the frame before this one has no `.cfi_endproc`"));
            }
            (FrameStep::Start { is_simple }, open) => {
                let (common, location) = (FrameKind { is_simple, ..FrameKind::default() }, env.location(at));
                env.keep(3);
                open.insert(CallFrame {
                    common,
                    data: None,
                    start: here,
                    end: here,
                    steps: Vec::new(),
                    cfa_offset: 0,
                    location,
                })
            }
            (_, open) => open.as_mut().ok_or_else(|| at.error("this needs a `.cfi_startproc` before it"))?,
        };
        frame.end = here;
        if module.sections.section_of(here) != module.sections.section_of(frame.start) {
            self.open.take_if(|_| matches!(step, FrameStep::End));
            return Err(at.error("the frame was started in another section"));
        }
        if let FrameStep::Personality(id, _) | FrameStep::LanguageData(id, _) = step {
            module.symbols[id].held = true;
        }
        match step {
            FrameStep::Sections(_) | FrameStep::Start { .. } => {}
            FrameStep::End => self.closed.extend(self.open.take()),
            FrameStep::SignalFrame => frame.common.is_signal_handler = true,
            FrameStep::ReturnColumn(column) => frame.common.return_column = Some(column),
            FrameStep::Personality(id, encoding) => frame.common.personality = Some((id, encoding)),
            FrameStep::LanguageData(id, encoding) => {
                (frame.data, frame.common.data_encoding) = (Some(id), Some(encoding))
            }
            FrameStep::Label(id) => frame.steps.push((here, FrameCode::Label(id))),
            FrameStep::Escape(bytes) => {
                env.keep_text(bytes.len());
                frame.steps.push((here, FrameCode::Bytes(bytes.into())));
            }
            FrameStep::Rule(opcode, operands) => {
                let name = str::from_utf8(&directive[".cfi_".len()..]).unwrap_or_default();
                let bytes = frame.encode(name, opcode, operands.into());
                env.keep(operands.len() as u64 / 16);
                frame.steps.push((here, FrameCode::Bytes(bytes)));
            }
        }
        Ok(())
    }

    pub fn check_closed(&self, env: Env<'_>) {
        self.open.iter().for_each(|frame| env.error(frame.location, "this frame has no `.cfi_endproc`"));
    }

    /// Returns whether there are any.
    pub fn emit(&mut self, module: &mut Module<'_>, version: u8) -> bool {
        let mut frames = std::mem::take(&mut self.closed);
        let name = |frame: &CallFrame| frame.common.personality.map(|(id, _)| module.symbols[id].name);
        frames.sort_by_key(|frame| {
            let FrameKind { data_encoding, is_signal_handler, is_simple, return_column, .. } = frame.common;
            (name(frame), data_encoding.unwrap_or(0), is_signal_handler, is_simple, return_column.unwrap_or(i64::MAX))
        });
        let [for_exceptions, for_debuggers] = self.sections.unwrap_or([true, false]);
        for (name, wanted, unwinds) in [(".eh_frame", for_exceptions, true), (".debug_frame", for_debuggers, false)] {
            if wanted && !frames.is_empty() {
                module.enter(name);
                for group in frames.chunk_by(|one, other| !unwinds || one.common == other.common) {
                    let common = module.label_here();
                    module.with_length(|module| emit_common_entry(module, group[0].common, version, unwinds));
                    for frame in group {
                        let is_last = frames.last().is_some_and(|last| std::ptr::eq(last, frame));
                        module.with_length(|module| {
                            emit_frame(module, frame, common, unwinds);
                            module.put_zeros_to(if unwinds && !is_last { 4 } else { ADDRESS_SIZE.into() });
                        });
                    }
                }
            }
        }
        !frames.is_empty()
    }
}

fn emit_pointer(module: &mut Module<'_>, id: SymbolId, encoding: u8) {
    let mut value = ExprValue::symbol(id);
    if encoding & FrameStep::PC_RELATIVE != 0 {
        value = value.binary(Binary::Subtract, ExprValue::symbol(module.label_here()));
    }
    module.put_value(value, FrameStep::pointer_size(encoding).unwrap_or(ADDRESS_SIZE), None);
}

fn emit_common_entry(module: &mut Module<'_>, common: FrameKind, dwarf_version: u8, unwinds: bool) {
    let version = match dwarf_version {
        3 if !unwinds => 3,
        4.. if !unwinds => 4,
        _ => 1,
    };
    module.emit_integer(if unwinds { 0 } else { u64::MAX }, 4);
    let mut bytes = vec![version];
    let letters = [true, common.personality.is_some(), common.data_encoding.is_some(), true, common.is_signal_handler];
    bytes.extend(b"zPLRS".iter().zip(letters).filter(|letter| unwinds && letter.1).map(|letter| letter.0));
    bytes.extend(if version >= 4 { &[0, ADDRESS_SIZE, 0][..] } else { &[0] });
    bytes.extend([CODE_UNIT as u8, DATA_UNIT as u8]);
    match common.return_column.unwrap_or(FrameStep::PROGRAM_COUNTER) {
        column if version == 1 => bytes.push(column as u8),
        column => push_uleb128(&mut bytes, column as u64),
    }
    module.put_bytes(&bytes);
    if unwinds {
        let personality_size =
            common.personality.and_then(|it| FrameStep::pointer_size(it.1)).map_or(0, |size| size + 1);
        module.put_bytes(&[personality_size + u8::from(common.data_encoding.is_some()) + 1]);
        if let Some((id, encoding)) = common.personality {
            module.put_bytes(&[encoding]);
            emit_pointer(module, id, encoding);
        }
        module.put_bytes(common.data_encoding.as_slice());
        module.put_bytes(&[RELATIVE_32]);
    }
    module.put_zeros_to(if unwinds { 4 } else { ADDRESS_SIZE.into() });
}

fn emit_frame(module: &mut Module<'_>, frame: &CallFrame, common: SymbolId, unwinds: bool) {
    let (start, mut offset) = (module.label_at(frame.start), module.sections.offset_of(frame.start));
    let size = module.sections.offset_of(frame.end).saturating_sub(offset);
    if unwinds {
        let here = ExprValue::symbol(module.label_here());
        module.put_value(here.binary(Binary::Subtract, ExprValue::symbol(common)), 4, None);
        emit_pointer(module, start, RELATIVE_32);
        module.emit_integer(size, 4);
        module.put_bytes(&[frame.common.data_encoding.and_then(FrameStep::pointer_size).unwrap_or(0)]);
        if let Some((id, encoding)) = frame.data.zip(frame.common.data_encoding) {
            emit_pointer(module, id, encoding);
        }
    } else {
        module.put_value(ExprValue::symbol(common), 4, None);
        emit_pointer(module, start, 0);
        module.emit_integer(size, ADDRESS_SIZE);
    }
    for (position, step) in &frame.steps {
        let before = std::mem::replace(&mut offset, module.sections.offset_of(*position));
        match offset.saturating_sub(before) / CODE_UNIT {
            0 => {}
            units @ ..0x40 => module.emit_integer(0x40 | units, 1),
            units @ ..0x100 => module.emit_integer(units << 8 | 2, 2),
            units @ ..0x1_0000 => module.emit_integer(units << 8 | 3, 3),
            units => module.emit_integer(units << 8 | 4, 5),
        }
        match step {
            FrameCode::Bytes(bytes) => module.put_bytes(bytes),
            FrameCode::Label(id) => module.place_named_label(*id),
        }
    }
}
