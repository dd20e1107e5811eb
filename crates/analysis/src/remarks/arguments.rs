//! Which of a kernel's arguments a load reads, and through which pointer among them an access goes.
//!
//! Addresses are followed through the scalar registers, by their low words: through copies and sums, and not through
//! VGPRs, whose lanes may hold different ones. A register says something only if it is the same on every path.

use std::cell::LazyCell;
use std::ops::Range;

use gfxasm_codeobj::Printable;
use gfxasm_flow::{Analysis, Decoded, Exit, Function, Lattice, Scalar, Scalars};
use gfxasm_isa::{Access, Isa, MemoryEffect, OperandRole, Operation, Registers, Unit, Value};
use gfxasm_metadata::{Argument, Kernel};

use super::launch::{Content, LaunchInput};
use crate::limits::{REMARK_ARGUMENTS, REMARK_NAME_LENGTH, REMARK_SEARCH};

/// What an SGPR holds the low word of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Address {
    /// That of this byte of the arguments.
    InArguments(u64),
    /// The pointer that is this argument, plus anything.
    Through(usize),
}

/// By register. Nothing is known of the others.
#[derive(Clone, Debug, Default)]
struct Addresses(Vec<(u16, Address)>);

impl Lattice for Addresses {
    fn join(&mut self, other: &Addresses) -> bool {
        let before = self.0.len();
        self.0.retain(|held| other.0.contains(held));
        self.0.len() != before
    }

    fn records(&self) -> usize {
        self.0.len()
    }
}

impl Addresses {
    fn of(&self, access: &Access) -> Option<Address> {
        let is_operand = access.is_scalar() && access.slot.is_some();
        self.0.iter().find(|held| is_operand && held.0 == access.registers.first).map(|held| held.1)
    }
}

pub(super) struct Arguments<'a> {
    isa: Isa,
    all: &'a [Argument],
    /// Their indexes, by offset.
    ordered: Vec<usize>,
}

impl<'a> Arguments<'a> {
    pub fn new(kernel: Option<&'a Kernel>, isa: Isa) -> Arguments<'a> {
        let all = kernel.map_or(&[][..], |kernel| &kernel.arguments);
        let mut ordered: Vec<usize> = (0..all.len()).collect();
        ordered.sort_by_key(|&index| all[index].offset);
        Arguments { isa, all, ordered }
    }

    fn name(&self, index: usize) -> String {
        let Argument { name, kind, .. } = &self.all[index];
        match name
            .as_deref()
            .filter(|name| !name.is_empty())
            .or(kind.to_lowercase().starts_with("hidden").then_some(&**kind))
        {
            Some(name) => Printable(name.as_bytes()).to_string().chars().take(REMARK_NAME_LENGTH).collect(),
            None => format!("arg{index}"),
        }
    }

    /// The arguments that have some of these bytes.
    fn within(&self, bytes: Range<u64>) -> impl Iterator<Item = usize> {
        let first = self.ordered.partition_point(|&index| self.all[index].offset <= bytes.start).saturating_sub(1);
        let near = self.ordered[first..].iter().copied().take(REMARK_ARGUMENTS);
        let end_of = |index: usize| self.all[index].offset.saturating_add(self.all[index].size);
        near.take_while(move |&index| self.all[index].offset < bytes.end)
            .filter(move |&index| end_of(index) > bytes.start)
    }

    /// `s[2:3] = buf` for each argument that `registers` get from `bytes`.
    fn placed(&self, registers: Registers, bytes: Range<u64>) -> Vec<String> {
        let place = |index: usize| {
            let Argument { offset, size, .. } = self.all[index];
            let (start, end) = (offset.max(bytes.start), offset.saturating_add(size).min(bytes.end));
            let (first, last) = ((start - bytes.start) / 4, (end - bytes.start).div_ceil(4));
            let part = Registers { first: registers.first + first as u16, count: (last - first) as u16, ..registers };
            let shift =
                Some(8 * ((start - bytes.start) % 4)).filter(|&bits| bits > 0).map(|bits| format!(" >> {bits}"));
            let piece = (end - start < size).then(|| format!(" (bytes {} to {})", start - offset, end - offset - 1));
            let (shift, piece) = (shift.unwrap_or_default(), piece.unwrap_or_default());
            format!("{}{shift} = {}{piece}", self.isa.name_of(Value::Registers(part)), self.name(index))
        };
        let named: Vec<String> = self.within(bytes.clone()).map(place).collect();
        let whole = self.isa.name_of(Value::Registers(registers));
        if named.is_empty() {
            vec![format!("{whole} = bytes {} to {} of the arguments", bytes.start, bytes.end - 1)]
        } else {
            named
        }
    }

    /// The lines for one of the registers at entry.
    pub fn describe(&self, &LaunchInput { registers, content }: &LaunchInput) -> Vec<String> {
        let name = self.isa.name_of(Value::Registers(registers));
        match content {
            Content::ArgumentAddress => vec![format!("{name} = the address of the arguments")],
            Content::Other(what) => vec![format!("{name} = {what}")],
            Content::Arguments(start) => {
                let lines = self.placed(registers, start..start + 4 * u64::from(registers.count));
                lines.into_iter().map(|line| line + ", if the firmware preloads it").collect()
            }
        }
    }

    /// The pointers that `registers` get from the arguments at `start`.
    fn pointers(&self, registers: Registers, start: u64) -> impl Iterator<Item = (u16, Address)> {
        let is_pointer = move |&index: &usize| {
            let Argument { offset, size, address_space, kind, .. } = &self.all[index];
            let is_buffer = address_space.is_some() || kind.to_lowercase().ends_with("buffer");
            is_buffer && *size == 8 && *offset >= start && (offset - start).is_multiple_of(4)
        };
        let pointers = self.within(start..start + 4 * u64::from(registers.count)).filter(is_pointer);
        pointers.map(move |it| (registers.first + ((self.all[it].offset - start) / 4) as u16, Address::Through(it)))
    }

    /// Each node that is known to read arguments or to go through one, with a remark.
    pub fn accesses(&self, function: &Function, decoded: &Decoded, launch: &[LaunchInput]) -> Vec<(usize, String)> {
        let at_root = |block: usize| {
            let is_preloaded = decoded.entries.last() == Some(&block);
            let held = |&LaunchInput { registers, content }: &LaunchInput| match content {
                Content::ArgumentAddress => vec![(registers.first, Address::InArguments(0))],
                Content::Arguments(start) if is_preloaded => self.pointers(registers, start).collect(),
                _ => Vec::new(),
            };
            (block, Addresses(launch.iter().filter(|_| decoded.entries.contains(&block)).flat_map(held).collect()))
        };
        let scalars = LazyCell::new(|| Scalars::of(function, decoded));
        let constant = |address, register| match scalars.before(address, register) {
            Scalar::Constant(bits) => Some(bits),
            _ => None,
        };
        let mut follower = AddressFollower { arguments: self, function: decoded, constant: &constant, remarks: None };
        let solution = decoded.solve(&mut follower, decoded.roots.iter().copied().map(at_root));
        follower.remarks = Some(Vec::new());
        for mut arrival in solution.arrivals.into_iter().flatten().filter(|_| solution.given_up_at.is_none()) {
            follower.cross(arrival.point.block, &mut arrival.state);
        }
        follower.remarks.unwrap_or_default()
    }
}

struct AddressFollower<'a> {
    arguments: &'a Arguments<'a>,
    function: &'a Decoded,
    /// The value of an SGPR before the instruction at an address.
    constant: &'a dyn Fn(u64, u16) -> Option<u32>,
    /// Some in the last pass.
    remarks: Option<Vec<(usize, String)>>,
}

impl AddressFollower<'_> {
    /// The bytes that a scalar load adds to its base.
    fn load_offset(&self, index: usize) -> Option<u64> {
        let node = &self.function.nodes[index];
        let unit = if node.isa().processor().is_at_least(8, 0) { 1 } else { 4 };
        let stated = node.immediate().or_else(|| node.modifier("offset")).unwrap_or(0);
        let held = match node.operands().find(|it| it.slot.role == OperandRole::Offset).map(|it| it.value) {
            // The value is worked out from the start of the block.
            Some(Value::Registers(_)) if index - self.function.block_of(index).nodes.start > REMARK_SEARCH => {
                return None;
            }
            Some(Value::Registers(registers)) => (self.constant)(node.address, registers.first)?,
            _ => 0,
        };
        Some(unit * u64::from(stated) + u64::from(held))
    }

    /// What the registers that a node writes hold afterwards.
    fn results(&mut self, index: usize, held: &Addresses) -> Vec<(u16, Address)> {
        let (node, arguments) = (&self.function.nodes[index], self.arguments);
        let result = self.function.writes(index).next().map(|access| access.registers);
        let is_base =
            |it: &&Access| it.slot.is_some_and(|it| matches!(it.role, OperandRole::Base | OperandRole::Resource));
        if let Some(base) = self.function.reads(index).find(is_base) {
            let is_plain_load = (node.unit(), node.operation()) == (Unit::Smem, Operation::Load);
            let mut loaded = Vec::new();
            let remark = match (held.of(base), result) {
                (Some(Address::Through(argument)), _) => format!("through {}", arguments.name(argument)),
                (Some(Address::InArguments(base)), Some(result)) if is_plain_load => match self.load_offset(index) {
                    Some(offset) => {
                        let size = node.form().element().map_or(4, |element| u64::from(element.bits / 8));
                        loaded.extend(arguments.pointers(result, base + offset));
                        arguments.placed(result, base + offset..base + offset + size).join(", ")
                    }
                    None => "from the arguments".into(),
                },
                (Some(Address::InArguments(_)), _) if node.memory() == MemoryEffect::Load => {
                    "from the arguments".into()
                }
                _ => return loaded,
            };
            self.remarks.iter_mut().for_each(|remarks| remarks.push((index, remark.clone())));
            return loaded;
        }
        let mut sources = self.function.reads(index).filter_map(|access| held.of(access));
        let (Some(result), Some(source), None) = (result, sources.next(), sources.next()) else { return Vec::new() };
        let constant =
            node.operands().find_map(|it| if let Value::Constant(bits) = it.value { Some(bits) } else { None });
        let address = match (node.operation(), source) {
            (Operation::SMov, _) | (Operation::SAddCo | Operation::SAdd, Address::Through(_)) => Some(source),
            (Operation::SAddCo | Operation::SAdd, Address::InArguments(base)) => {
                constant.and_then(|bits| base.checked_add_signed((bits as i32).into())).map(Address::InArguments)
            }
            _ => None,
        };
        Vec::from_iter(address.map(|address| (result.first, address)))
    }
}

impl Analysis for AddressFollower<'_> {
    type State = Addresses;

    fn cross(&mut self, block: usize, held: &mut Addresses) {
        let function = self.function;
        for index in function.blocks[block].nodes.clone() {
            if held.0.is_empty() {
                return;
            }
            let results = self.results(index, held);
            for written in function.writes(index).filter(|access| access.is_scalar()) {
                held.0.retain(|held| !written.numbers().contains(&held.0.into()));
            }
            held.0.extend(results);
            if matches!(function.nodes[index].operation(), Operation::SMovreld | Operation::SMovrelsd2) {
                held.0.clear();
            }
        }
        if function.blocks[block].exit == Exit::Call {
            held.0.clear();
        }
    }
}
