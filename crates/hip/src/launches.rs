//! HIP's many ways to launch a kernel, and what it refuses.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use gfxasm::unstable::device::{LoadedKernel, limits};

use crate::border::{Address, Dim3, Handle, In, Out, Triple, require, require_or};
use crate::code::{self, Function};
use crate::kernels::{Occupancy, most_threads};
use crate::running::Launch;
use crate::status::{Code, Status};
use crate::streams::{self, Operation};
use crate::{lacking, process};

type List = In<In<u8>>;

/// A pointer to each argument, or a list that leads to all of them in one piece.
#[derive(Clone, Copy)]
pub struct Arguments {
    pub each: List,
    pub extra: List,
}

impl Arguments {
    fn each(each: List) -> Arguments {
        Arguments { each, extra: List::NULL }
    }

    /// The start of the kernarg segment.
    fn bytes(self, kernel: &LoadedKernel) -> Result<Vec<u8>, Code> {
        let is_hidden = |kind: &str| kind.starts_with("hidden_") || kind.starts_with("Hidden");
        let explicit = || kernel.arguments.iter().flatten().filter(|argument| !is_hidden(&argument.kind));
        let end = explicit().map(|argument| argument.offset.saturating_add(argument.size)).max().unwrap_or(0);
        require_or(end <= limits::ARGUMENT_BYTES, Code::INVALID_IMAGE)?;
        if !self.extra.is_null() {
            // The list is: 1, the arguments, 2, a pointer to their size, 3.
            let is_marked = |marker: usize| self.extra.nth(2 * marker - 2).map(In::address) == Ok(marker as u64);
            require(self.each.is_null() && (1..=3).all(is_marked))?;
            // HIP goes by the metadata alone, so programs get away with a wrong size. Some kernels list no arguments.
            let stated = self.extra.nth(3)?.cast::<u64>().get().unwrap_or(0).min(kernel.allocated.kernarg_bytes);
            return self.extra.nth(1)?.list(if end == 0 { stated.min(limits::ARGUMENT_BYTES) } else { end } as usize);
        }
        let mut bytes = vec![0; end as usize];
        for (index, argument) in explicit().enumerate() {
            let (value, place) =
                (self.each.nth(index)?, &mut bytes[argument.offset as usize..][..argument.size as usize]);
            place.iter_mut().enumerate().try_for_each(|(at, byte)| value.nth(at).map(|value| *byte = value))?;
        }
        Ok(bytes)
    }
}

#[derive(Clone, Copy)]
pub struct Shape {
    /// In work items.
    pub grid: [u64; 3],
    pub threads: [u32; 3],
    pub lds: u64,
    pub is_cooperative: bool,
    /// What impossible sizes return, which differs between the functions.
    refusal: Code,
}

impl Shape {
    pub fn of_groups(groups: Dim3, threads: Dim3, lds: u64) -> Shape {
        let (groups, threads) = (groups.array(), threads.array());
        let grid = std::array::from_fn(|axis| u64::from(groups[axis]) * u64::from(threads[axis]));
        Shape { grid, threads, lds, is_cooperative: false, refusal: Code::INVALID_CONFIGURATION }
    }

    fn for_module(self) -> Shape {
        Shape { refusal: Code::INVALID_VALUE, ..self }
    }

    fn cooperative_if(self, is_cooperative: bool) -> Shape {
        Shape { is_cooperative, ..self }
    }

    pub fn groups(&self) -> u64 {
        (0..3).fold(1, |all, axis| self.grid[axis].div_ceil(self.threads[axis].into()).saturating_mul(all))
    }

    /// Why HIP would not launch this, and what it would return.
    fn objection(&self, kernel: &LoadedKernel) -> Option<(Code, String)> {
        let threads = self.threads.iter().fold(1, |all: u64, &size| all.saturating_mul(size.into()));
        let (most, lds) = (most_threads(kernel), kernel.figures.lds_bytes.saturating_add(self.lds));
        let resident = || Occupancy::of(kernel, self.lds).groups_in_all(threads);
        Some(if threads == 0 || self.grid.contains(&0) {
            // Libraries launch empty grids for empty inputs, and ignore the result.
            (self.refusal, String::new())
        } else if self.grid.iter().any(|&size| size > limits::GRID_ITEMS) {
            (self.refusal, format!("a grid may have at most {} threads in each dimension", limits::GRID_ITEMS))
        } else if threads > most {
            let code = if threads > limits::GROUP_ITEMS { self.refusal } else { Code::LAUNCH_FAILURE };
            (code, format!("a work-group has {threads} threads, and this kernel allows at most {most}"))
        } else if lds > kernel.processor.lds_bytes().into() {
            let (processor, most) = (kernel.processor, kernel.processor.lds_bytes());
            (Code::INVALID_VALUE, format!("a work-group needs {lds} bytes of LDS, and {processor} has {most}"))
        } else if self.is_cooperative && self.groups() > resident() {
            let why = format!("{} work-groups are to cooperate, and the device holds {}", self.groups(), resident());
            (Code::COOPERATIVE_LAUNCH_TOO_LARGE, why)
        } else {
            return None;
        })
    }

    pub fn launch(self, function: Arc<Function>, arguments: Arguments) -> Result<Launch, Code> {
        let bytes = arguments.bytes(&function.kernel)?;
        self.with_bytes(function, bytes)
    }

    pub fn with_bytes(mut self, function: Arc<Function>, arguments: Vec<u8>) -> Result<Launch, Code> {
        if let Some((code, why)) = self.objection(&function.kernel) {
            if !why.is_empty() {
                process::warn(format_args!("{} is not launched: {why}", function.shown()));
            }
            return Err(code);
        }
        self.threads = std::array::from_fn(|axis| self.grid[axis].min(self.threads[axis].into()) as u32);
        Ok(Launch { function, arguments, shape: self })
    }

    /// `stub` is the host's function that stands for the kernel.
    fn submit_stub(self, stub: Address, each: List, stream: Handle) -> Status {
        let function = code::loaded().function_of_either(stub)?;
        streams::submit(stream, Operation::Launch(self.launch(function, Arguments::each(each))?))
    }

    fn submit(self, function: Handle, arguments: Arguments, stream: Handle) -> Status {
        let function = code::loaded().function(function)?;
        streams::submit(stream, Operation::Launch(self.launch(function, arguments)?))
    }
}

/// Records each of the events that is given, before and after the launch.
fn timed(events: [Handle; 2], stream: Handle, launch: impl FnOnce() -> Status) -> Status {
    let record = |event| if event == 0 { Ok(()) } else { streams::record(event, stream) };
    record(events[0]).and_then(|()| launch()).and_then(|()| record(events[1]))
}

/// What stands between `<<<` and `>>>`, and the arguments that `hipSetupArgument` has added.
struct Configuration(Dim3, Dim3, u64, Handle, Vec<u8>);

thread_local! {
    // It is never dropped, because a destructor of the program may launch after the thread's own have run.
    static CONFIGURATIONS: ManuallyDrop<RefCell<Vec<Configuration>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

fn push(groups: Dim3, threads: Dim3, lds: u64, stream: Handle) -> Status {
    CONFIGURATIONS.with(|all| all.borrow_mut().push(Configuration(groups, threads, lds, stream, Vec::new())));
    Ok(())
}

fn pop() -> Result<Configuration, Code> {
    CONFIGURATIONS.with(|all| all.borrow_mut().pop()).ok_or(Code::MISSING_CONFIGURATION)
}

/// `hipLaunchParams`, and `hipFunctionLaunchParams`.
#[repr(C)]
pub struct StubLaunch(Address, Dim3, Dim3, List, u64, Handle);
#[repr(C)]
pub struct FunctionLaunch(Handle, Dim3, Dim3, u32, Handle, List);

/// `hipLaunchConfig_t`, whose size of LDS has 64 bits, and `HIP_LAUNCH_CONFIG`.
#[repr(C)]
pub struct Extended<Size>(Dim3, Dim3, Size, Handle, In<LaunchAttribute>, u32);
#[repr(C)]
pub struct LaunchAttribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

impl<Size: Into<u64>> Extended<Size> {
    fn shape_and_stream(self) -> Result<(Shape, Handle), Code> {
        const COOPERATIVE: u32 = 2;
        const CLUSTER: u32 = 4;
        let Extended(groups, threads, lds, stream, attributes, count) = self;
        let attributes = attributes.list(count as usize)?;
        if attributes.iter().any(|it| it.id == CLUSTER && it.value[..3].iter().any(|&size| size > 1)) {
            return Err(lacking::refuse("a launch with clusters"));
        }
        let is_cooperative = attributes.iter().any(|it| it.id == COOPERATIVE && it.value[0] != 0);
        Ok((Shape::of_groups(groups, threads, lds.into()).cooperative_if(is_cooperative), stream))
    }
}

fn on_only_device(list: In<StubLaunch>, devices: i32, is_cooperative: bool) -> Status {
    require(devices == 1)?;
    let StubLaunch(stub, groups, threads, each, lds, stream) = list.get()?;
    Shape::of_groups(groups, threads, lds).cooperative_if(is_cooperative).submit_stub(stub, each, stream)
}

/// Exports launches whose grid counts work items. Two have the names that C++ gives them.
macro_rules! by_work_items {
    ($($name:ident)*) => {$(api!(
        fn $name(
            function: Handle, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32, lds: u64, stream: Handle,
            each: List, extra: List, start: Handle, stop: Handle,
        ) -> Status {
            let one_group = Shape::of_groups(Triple(1, 1, 1), Triple(width, height, depth), lds);
            let shape = Shape { grid: [x, y, z].map(u64::from), ..one_group };
            timed([start, stop], stream, || shape.submit(function, Arguments { each, extra }, stream))
        }
    );)*};
}

by_work_items! {
    hipExtModuleLaunchKernel
    hipHccModuleLaunchKernel
    _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j
    _Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_
}

api!(
    fn __hipPushCallConfiguration(groups: Dim3, threads: Dim3, lds: u64, stream: Handle) -> Status {
        push(groups, threads, lds, stream)
    }

    fn __hipPopCallConfiguration(groups: Out<Dim3>, threads: Out<Dim3>, lds: Out<u64>, stream: Out<Handle>) -> Status {
        let pushed = pop()?;
        groups.set(pushed.0).and(threads.set(pushed.1)).and(lds.set(pushed.2)).and(stream.set(pushed.3))
    }

    fn hipLaunchKernel(stub: Address, groups: Dim3, threads: Dim3, each: List, lds: u64, stream: Handle) -> Status {
        Shape::of_groups(groups, threads, lds).submit_stub(stub, each, stream)
    }

    fn hipExtLaunchKernel(
        stub: Address,
        groups: Dim3,
        threads: Dim3,
        each: List,
        lds: u64,
        stream: Handle,
        start: Handle,
        stop: Handle,
    ) -> Status {
        timed([start, stop], stream, || Shape::of_groups(groups, threads, lds).submit_stub(stub, each, stream))
    }

    fn hipLaunchCooperativeKernel(
        stub: Address,
        groups: Dim3,
        threads: Dim3,
        each: List,
        lds: u32,
        stream: Handle,
    ) -> Status {
        Shape::of_groups(groups, threads, lds.into()).cooperative_if(true).submit_stub(stub, each, stream)
    }

    fn hipLaunchKernelExC(configuration: In<Extended<u64>>, stub: Address, each: List) -> Status {
        let (shape, stream) = configuration.get()?.shape_and_stream()?;
        shape.submit_stub(stub, each, stream)
    }

    fn hipLaunchCooperativeKernelMultiDevice(list: In<StubLaunch>, devices: i32, _flags: u32) -> Status {
        on_only_device(list, devices, true)
    }

    fn hipExtLaunchMultiKernelMultiDevice(list: In<StubLaunch>, devices: i32, _flags: u32) -> Status {
        on_only_device(list, devices, false)
    }

    fn hipModuleLaunchKernel(
        function: Handle,
        x: u32,
        y: u32,
        z: u32,
        width: u32,
        height: u32,
        depth: u32,
        lds: u32,
        stream: Handle,
        each: List,
        extra: List,
    ) -> Status {
        let shape = Shape::of_groups(Triple(x, y, z), Triple(width, height, depth), lds.into());
        shape.for_module().submit(function, Arguments { each, extra }, stream)
    }

    fn hipModuleLaunchCooperativeKernel(
        function: Handle,
        x: u32,
        y: u32,
        z: u32,
        width: u32,
        height: u32,
        depth: u32,
        lds: u32,
        stream: Handle,
        each: List,
    ) -> Status {
        let shape = Shape::of_groups(Triple(x, y, z), Triple(width, height, depth), lds.into());
        shape.for_module().cooperative_if(true).submit(function, Arguments::each(each), stream)
    }

    fn hipModuleLaunchCooperativeKernelMultiDevice(list: In<FunctionLaunch>, devices: u32, _flags: u32) -> Status {
        require(devices == 1)?;
        let FunctionLaunch(function, groups, threads, lds, stream, each) = list.get()?;
        Shape::of_groups(groups, threads, lds.into()).cooperative_if(true).submit(
            function,
            Arguments::each(each),
            stream,
        )
    }

    fn hipDrvLaunchKernelEx(configuration: In<Extended<u32>>, function: Handle, each: List, extra: List) -> Status {
        let (shape, stream) = configuration.get()?.shape_and_stream()?;
        shape.for_module().submit(function, Arguments { each, extra }, stream)
    }

    fn hipConfigureCall(groups: Dim3, threads: Dim3, lds: u64, stream: Handle) -> Status {
        push(groups, threads, lds, stream)
    }

    fn hipSetupArgument(value: In<u8>, size: usize, offset: usize) -> Status {
        require(offset.saturating_add(size) as u64 <= limits::ARGUMENT_BYTES)?;
        let value = value.list(size)?;
        CONFIGURATIONS.with(|all| {
            let mut all = all.borrow_mut();
            let bytes = &mut all.last_mut().ok_or(Code::MISSING_CONFIGURATION)?.4;
            bytes.resize(bytes.len().max(offset + size), 0);
            bytes[offset..][..size].copy_from_slice(&value);
            Ok(())
        })
    }

    fn hipLaunchByPtr(stub: Address) -> Status {
        let Configuration(groups, threads, lds, stream, arguments) = pop()?;
        let function = code::loaded().function_of_either(stub)?;
        streams::submit(
            stream,
            Operation::Launch(Shape::of_groups(groups, threads, lds).with_bytes(function, arguments)?),
        )
    }
);
