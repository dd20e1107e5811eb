//! What a finding says, and the lines that cure it.

use gfxasm_isa::{Operation, RegisterFile, Registers, Spelled, Value};

use super::class::S_NOP;
use super::code::Classified;
use super::counter::Counter;
use super::part::{AGPRS, HARDWARE, READS_VGPR, Span, VGPRS};
use super::row::{Cure, Gap, Mode, Row};
use super::state::Clash;
use crate::Finding;
use crate::described::{plain_form, wait_line};

pub(super) fn finding(code: &Classified, clash: &Clash) -> Finding {
    let (row, rule) = code.rows[usize::from(clash.open.row)];
    let nodes = &code.function.nodes;
    let (producer, consumer) = (&nodes[clash.open.producer as usize], &nodes[clash.consumer]);
    let shared = Some(clash.registers.within(clash.open.registers)).filter(|_| row.needs_same_registers());
    let (first, second) = (producer.name(), consumer.name());
    let mut message = match shared.and_then(registers) {
        Some(shared) => {
            let verb = |node: usize, prefers_writes: bool| {
                let writes = code.function.writes(node).any(|access| access.overlaps(shared));
                let reads = code.function.reads(node).any(|access| access.overlaps(shared));
                if writes && (prefers_writes || !reads) { "writes" } else { "reads" }
            };
            let did = verb(clash.open.producer as usize, row.producer.1.is_of_writes());
            let does = verb(clash.consumer, did == "reads");
            let name = code.function.isa.name_of(Value::Registers(shared));
            format!("{second} {does} {name} too soon after {first} {did} it")
        }
        None => format!("{second} comes too soon after {first}"),
    };
    let (needed, left) = (row.gaps[0].length(producer), clash.open.left[0]);
    message += &match (row.cure, row.gaps[0], row.mode) {
        (Cure::Padding, gap, _) => {
            let unit = match gap {
                Gap::Instructions(_, S_NOP) => "separate s_nop",
                Gap::Instructions(..) => "VALU instruction",
                _ => "wait state",
            };
            let plural = if needed == 1 { "" } else { "s" };
            format!(": it needs {needed} {unit}{plural} in between, and has {}", needed - left)
        }
        (.., Mode::Xnack) => ": with xnack, a run of memory instructions must not overwrite its own sources".into(),
        (Cure::Told(cure), ..) => format!(": {cure}"),
        (Cure::Wait, ..) => format!(": it needs a wait for {}", row.counters[0].name()),
        (Cure::VectorMove, ..) => ": it needs a VALU instruction other than a no-op in between".into(),
        _ => ": it needs a scalar ALU instruction in between".into(),
    };
    Finding::new(rule, consumer.address, message)
        .after(producer.address)
        .fixed_by(lines(code, row, clash).unwrap_or_default())
        .unproven_if(code.doubts(row))
}

pub(super) fn registers(span: Span) -> Option<Registers> {
    let (file, base) = match span.start {
        start if start >= AGPRS.start => (RegisterFile::Accumulator, AGPRS.start),
        start if start >= VGPRS.start => (RegisterFile::Vector, VGPRS.start),
        start if start < HARDWARE.start => (RegisterFile::Scalar, 0),
        _ => return None,
    };
    Some(Registers { file, first: span.start - base, count: span.len() })
}

fn lines(code: &Classified, row: &Row, clash: &Clash) -> Option<Vec<String>> {
    let name =
        |wanted| plain_form(&code.function.isa, wanted, gfxasm_isa::Counter::None).map(|form| form.name().text());
    let left = clash.open.left[0];
    let line = match (row.cure, row.gaps[0]) {
        (Cure::Padding, Gap::WaitStates(_)) => {
            let (nop, longest) = (name(Operation::SNop)?, code.longest_nop);
            let done = (0..left).step_by(longest.into());
            return Some(done.map(|done| format!("{nop} {}", (left - done).min(longest) - 1)).collect());
        }
        (Cure::Padding, Gap::Instructions(_, S_NOP)) => {
            return Some(vec![format!("{} 0", name(Operation::SNop)?); left.into()]);
        }
        (Cure::Told(_), _) => return None,
        (Cure::Padding, _) => return Some(vec![name(Operation::VNop)?.into(); left.into()]),
        (Cure::OneNop, _) => format!("{} 0", name(Operation::SNop)?),
        (Cure::ScalarMove, _) => format!("{} null, 0", name(Operation::SMov)?),
        (Cure::VectorMove, _) => {
            // The consumer's own source is surely not being loaded. Under different banks the move would change it.
            let bank = code.function.nodes[clash.consumer].bank;
            let source = READS_VGPR.spans(code.touches(clash.consumer)).next().filter(|_| bank & 3 == bank >> 6)?;
            format!("{} v{number}, v{number}", name(Operation::VMov)?, number = source.start % 256)
        }
        (Cure::Wait, _) => match row.counters[0] {
            Counter::Stores => wait_line(&code.function.isa, gfxasm_isa::Counter::Store, "0")?,
            Counter::Tensors => {
                wait_line(&code.function.isa, gfxasm_isa::Counter::Tensor, &row.allowed_count.to_string())?
            }
            Counter::Lds => format!("{} lgkmcnt(0)", name(Operation::SWaitcnt)?),
            Counter::WholeMemory => format!("{} 0", name(Operation::SWaitcnt)?),
            Counter::Idle => name(Operation::SWaitIdle)?.into(),
            Counter::WholeAlu => format!("{} 0", name(Operation::SWaitAlu)?),
            counter => {
                format!("{} depctr_{}({})", name(Operation::SWaitAlu)?, counter.name(), clash.open.safe_count(row))
            }
        },
    };
    Some(vec![line])
}
