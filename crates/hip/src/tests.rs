//! The runtime, called as a program would. `.ci/hip` has the checks with real programs and HIP's own headers.

use std::ffi::CStr;
use std::sync::{Mutex, MutexGuard};

use crate::border::{Address, Handle, Pointer, Triple, lock};
use crate::copies::*;
use crate::device::*;
use crate::graphs::*;
use crate::kernels::*;
use crate::lacking::*;
use crate::launches::*;
use crate::memory::*;
use crate::modules::*;
use crate::properties::*;
use crate::status::*;
use crate::streams::*;
use crate::transfers::{ANY_DIRECTION, TO_DEVICE, TO_HOST};

const OK: Code = Code::SUCCESS;

/// There is one device, and a fault stops it for all.
fn fresh_device() -> MutexGuard<'static, ()> {
    static DEVICE: Mutex<()> = Mutex::new(());
    let guard = lock(&DEVICE);
    assert_eq!(hipDeviceReset(), OK);
    guard
}

#[track_caller]
fn result<T: Default>(call: impl FnOnce(Pointer<T>) -> Code) -> T {
    let mut value = T::default();
    assert_eq!(call(Pointer::to(&raw mut value)), OK);
    value
}

fn text(text: &CStr) -> Pointer<std::ffi::c_char> {
    Pointer::to(text.as_ptr())
}

fn upload<T>(values: &[T]) -> Address {
    let size = size_of_val(values) as u64;
    let address = result(|out| hipMalloc(out, size));
    assert_eq!(hipMemcpy(address, values.as_ptr() as Address, size, TO_DEVICE), OK);
    address
}

fn download<T: Copy + Default, const COUNT: usize>(address: Address) -> [T; COUNT] {
    let mut values = [T::default(); COUNT];
    assert_eq!(hipMemcpy(values.as_mut_ptr() as Address, address, size_of_val(&values) as u64, TO_HOST), OK);
    values
}

fn saxpy_object() -> Vec<u8> {
    gfxasm::assemble(std::fs::read("../../examples/saxpy.s").unwrap()).unwrap()
}

fn load_saxpy() -> (Handle, Handle) {
    let object = saxpy_object();
    let module = result(|out| hipModuleLoadData(out, Pointer::to(object.as_ptr())));
    (module, result(|out| hipModuleGetFunction(out, module, text(c"saxpy"))))
}

/// `ys += 2 * xs`.
fn saxpy(function: Address, xs: Address, ys: Address, count: u32, stream: Handle) -> Code {
    let factor = 2f32;
    let each =
        [Pointer::to(&xs).cast(), Pointer::to(&ys).cast(), Pointer::to(&factor).cast(), Pointer::to(&count).cast()];
    hipLaunchKernel(function, Triple(1, 1, 1), Triple(64, 1, 1), Pointer::to(each.as_ptr()), 0, stream)
}

#[test]
fn a_kernel_reaches_every_kind_of_memory_until_its_module_is_unloaded() {
    let _device = fresh_device();
    let ((module, function), xs, mut own) = (load_saxpy(), upload(&[1f32, 2.0]), [0f32; 2]);
    let registered = own.as_mut_ptr() as Address;
    assert_eq!(hipHostRegister(registered, 8, 0), OK);
    assert_eq!(hipHostRegister(registered + 4, 4, 0), Code::HOST_MEMORY_ALREADY_REGISTERED);
    let (pinned, managed) = (result(|out| hipHostMalloc(out, 8, 0)), result(|out| hipMallocManaged(out, 8, 1)));
    for ys in [upload(&[0f32; 2]), pinned, managed, registered] {
        assert_eq!((saxpy(function, xs, ys, 2, 0), download(ys)), (OK, [2f32, 4.0]));
    }
    assert_eq!((hipHostUnregister(registered), own), (OK, [2.0, 4.0]));
    assert_eq!((hipModuleUnload(module), saxpy(function, xs, xs, 2, 0)), (OK, Code::INVALID_DEVICE_FUNCTION));
}

#[test]
fn a_registered_binary_is_read_only_when_its_kernel_is_launched() {
    let _device = fresh_device();
    let (object, xs) = (saxpy_object(), upload(&[1f32]));
    for (binary, expected) in [(object.as_ptr() as Address, OK), (8, Code::INVALID_IMAGE)] {
        let handle = __hipRegisterFatBinary(Pointer::to(&Wrapper { magic: FAT_MAGIC, version: 1, binary, bundle: 0 }));
        __hipRegisterFunction(handle, 0x77, Pointer::NULL, text(c"saxpy"));
        assert_eq!(saxpy(0x77, xs, xs, 1, 0), expected);
        __hipUnregisterFatBinary(handle);
        assert_eq!((saxpy(0x77, xs, xs, 1, 0), download(xs)), (Code::INVALID_DEVICE_FUNCTION, [3f32]));
    }
}

#[test]
fn code_that_is_damaged_or_for_another_processor_is_refused() {
    let _device = fresh_device();
    load_saxpy();
    let load = |bytes: &[u8]| hipModuleLoadData(Pointer::to(Box::leak(Box::new(0))), Pointer::to(bytes.as_ptr()));
    assert_eq!(
        load(&gfxasm::assemble(".amdgcn_target \"amdgcn-amd-amdhsa--gfx1100\"").unwrap()),
        Code::NO_BINARY_FOR_GPU
    );
    let mut object = saxpy_object();
    object[40..48].copy_from_slice(&(1u64 << 50).to_le_bytes());
    assert_eq!([load(&object), load(b"neither ELF nor a bundle")], [Code::INVALID_IMAGE; 2]);
}

#[test]
fn a_fault_fails_all_later_work_until_a_reset() {
    let _device = fresh_device();
    let (function, xs) = (load_saxpy().1, upload(&[1f32; 3]));
    assert_eq!(saxpy(function, xs, xs, 4, 0), OK);
    let later = [hipDeviceSynchronize(), hipGetLastError(), hipGetLastError(), hipMemset(xs, 0, 4)];
    assert_eq!(later, [Code::ILLEGAL_ADDRESS; 4]);
    assert_eq!((hipDeviceReset(), hipDeviceSynchronize(), hipFree(xs)), (OK, OK, Code::INVALID_VALUE));
}

#[test]
fn copies_and_fills_keep_to_their_boxes_and_their_allocations() {
    let _device = fresh_device();
    let (from, to) = (upload(&[1u8, 2, 3, 4, 5, 6]), upload(&[0u8; 8]));
    assert_eq!([hipMemcpy2D(to + 1, 4, from, 3, 2, 2, ANY_DIRECTION), hipMemset2D(to + 3, 4, 0x109, 1, 2)], [OK; 2]);
    let too_far = [hipMemcpy2D(to + 3, 4, from, 3, 2, 2, 3), hipMemsetD32(to + 4, 0, 2), hipMemcpy(to, from + 6, 1, 3)];
    assert_eq!(too_far, [Code::INVALID_VALUE; 3]);
    assert_eq!(hipMemcpy2D(to, 1, from, 3, 2, 2, 3), Code::INVALID_PITCH_VALUE);
    assert_eq!(download::<u8, _>(to), [0, 1, 2, 9, 0, 4, 5, 9]);
    assert_eq!(
        (hipFree(from), hipMemcpy(to, from, 1, 3), hipFree(from)),
        (OK, Code::INVALID_VALUE, Code::INVALID_VALUE)
    );

    let large = result(|out| hipMalloc(out, 200_000));
    assert_eq!([hipMemsetD16(large, 0x0201, 50_000), hipMemcpyDtoD(large + 100_000, large + 1, 99_999)], [OK; 2]);
    assert_eq!(download::<u8, _>(large + 199_996), [2, 1, 2, 0]);
}

#[test]
fn a_captured_graph_runs_only_when_it_is_launched() {
    let _device = fresh_device();
    let (function, xs, ys) = (load_saxpy().1, upload(&[1f32]), upload(&[0f32]));
    let [first, second] = [(); 2].map(|()| result(|out| hipStreamCreate(out)));
    let event = result(|out| hipEventCreate(out));
    assert_eq!(
        [hipStreamBeginCapture(first, 0), saxpy(function, xs, ys, 1, first), hipEventRecord(event, first)],
        [OK; 3]
    );
    assert_eq!([hipStreamWaitEvent(second, event, 0), hipMemcpyDtoDAsync(xs, ys, 4, second)], [OK; 2]);
    assert_eq!(hipStreamSynchronize(second), Code::STREAM_CAPTURE_UNSUPPORTED);
    let graph = result(|out| hipStreamEndCapture(first, out));
    let executable = result(|out| hipGraphInstantiateWithFlags(out, graph, 0));
    assert_eq!((hipGraphDestroy(graph), download(ys)), (OK, [0f32]));
    assert_eq!([hipGraphLaunch(executable, second), hipGraphLaunch(executable, 0)], [OK; 2]);
    assert_eq!(download::<f32, _>(ys), [6.0]);
}

#[test]
fn a_built_graph_runs_in_the_order_of_its_dependencies() {
    let _device = fresh_device();
    let (graph, bytes) = (result(|out| hipGraphCreate(out, 0)), upload(&[1u8, 2, 3]));
    let add = |to| result(|out| hipGraphAddMemcpyNode1D(out, graph, Pointer::NULL, 0, to, to - 1, 1, 3));
    let (later, earlier) = (add(bytes + 2), add(bytes + 1));
    assert_eq!(hipGraphAddDependencies(graph, Pointer::to(&earlier), Pointer::to(&later), 1), OK);
    assert_eq!(hipGraphLaunch(result(|out| hipGraphInstantiateWithFlags(out, graph, 0)), 0), OK);
    assert_eq!(download::<u8, _>(bytes), [1; 3]);
    assert_eq!(hipGraphAddDependencies(graph, Pointer::to(&later), Pointer::to(&earlier), 1), OK);
    assert_eq!(hipGraphInstantiateWithFlags(Pointer::to(Box::leak(Box::new(0))), graph, 0), Code::INVALID_VALUE);
}

#[test]
fn threads_may_allocate_and_launch_at_once() {
    let _device = fresh_device();
    let function = load_saxpy().1;
    let work = |value: f32| {
        let xs = upload(&[value]);
        assert_eq!((saxpy(function, xs, xs, 1, 0), download(xs), hipFree(xs)), (OK, [3.0 * value], OK));
    };
    std::thread::scope(|scope| (0..4u8).for_each(|n| _ = scope.spawn(move || (0..50).for_each(|_| work(n.into())))));
}

#[test]
fn the_device_is_its_processor_in_both_layouts() {
    let _device = fresh_device();
    let function = load_saxpy().1;
    // The sizes, and the offsets of `warpSize` and `gcnArchName`, are those of HIP's headers.
    let layouts = [
        (hipGetDeviceProperties as extern "C" fn(_, _) -> _, 792, 276, 396),
        (hipGetDevicePropertiesR0600, 1472, 308, 1160),
    ];
    for (get, size, lanes, target) in layouts {
        let mut bytes = [0xee; 2000];
        assert_eq!(get(Pointer::to(bytes.as_mut_ptr()), 0), OK);
        assert_eq!((bytes[size - 1], bytes[size], bytes[lanes]), (0, 0xee, 64));
        assert_eq!(CStr::from_bytes_until_nul(&bytes[target..]), Ok(c"gfx942:sramecc+:xnack-"));
    }
    let groups = |lds| result(|out| hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(out, function, 256, lds));
    assert_eq!([groups(0), groups(20_000)], [8, 3]);
}

#[test]
fn what_is_lacking_is_an_error_that_stays_until_it_is_read() {
    let _device = fresh_device();
    assert_eq!((hipMallocArray(), hipInit(0)), (Code::NOT_SUPPORTED, OK));
    assert_eq!(
        [hipPeekAtLastError(), hipGetLastError(), hipGetLastError()],
        [Code::NOT_SUPPORTED, Code::NOT_SUPPORTED, OK]
    );
}

#[test]
fn halves_convert_to_the_nearest_even() {
    for half in (0..0x7c00).chain(0x8000..0xfc00) {
        let (value, next) = (__gnu_h2f_ieee(half), __gnu_h2f_ieee(half + 1).clamp(-65536.0, 65536.0));
        assert_eq!([__gnu_f2h_ieee(value), __gnu_f2h_ieee(value.midpoint(next))], [half, half + half % 2]);
    }
    assert_eq!([__gnu_h2f_ieee(0x3e00), __gnu_h2f_ieee(1)], [1.5, 2f32.powi(-24)]);
    assert_eq!([f32::MAX, f32::NAN].map(|value| __gnu_f2h_ieee(value)), [0x7c00, 0x7e00]);
}
