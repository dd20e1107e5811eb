//! The one device: choosing it, its context, its limits, and the runtime's own version.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::border::{Address, Handle, In, Out, Text, require, require_or};
use crate::status::{Code, Status, health, set_fault};
use crate::{code, memory, process, streams};

const CONTEXT: Handle = 0x200;
const BUS_ID: &str = "0000:01:00.0";

static FLAGS: AtomicU32 = AtomicU32::new(0);
/// The stack, the buffer of `printf` and the heap. They are only kept: a kernel always has the most that it can have.
static LIMITS: [AtomicU64; 3] = [AtomicU64::new(1 << 10), AtomicU64::new(1 << 20), AtomicU64::new(8 << 20)];

thread_local!(static CURRENT: Cell<Handle> = const { Cell::new(CONTEXT) });

pub fn check(ordinal: i32) -> Status {
    require_or(ordinal == 0, Code::INVALID_DEVICE)
}

/// As `HIP_VERSION` counts: the last release of the major version whose interface was read.
fn version() -> i32 {
    match process::hip_major() {
        5 => 50_700_000,
        6 => 60_400_000,
        _ => 70_100_000,
    }
}

fn reset() -> Status {
    code::loaded().unload_all();
    streams::destroy_all();
    memory::heap_mut().release_all();
    set_fault(Code::SUCCESS);
    Ok(())
}

fn limit(which: usize) -> Result<&'static AtomicU64, Code> {
    LIMITS.get(which).ok_or(Code::UNSUPPORTED_LIMIT)
}

fn make_current(context: Handle) -> Status {
    require_or(matches!(context, 0 | CONTEXT), Code::INVALID_CONTEXT).map(|()| CURRENT.set(context))
}

fn find_function(name: Text, out: Out<Address>, has_new_layouts: bool, is_missing: Out<u32>) -> Status {
    let name = name.bytes()?;
    let is_renamed = has_new_layouts && matches!(name, b"hipGetDeviceProperties" | b"hipChooseDevice");
    let found = process::own_function(&[name, if is_renamed { b"R0600" } else { b"" }].concat());
    is_missing.offer(found.is_none().into());
    out.set(found.unwrap_or(0)).and(require(found.is_some()))
}

api!(
    fn hipInit(flags: u32) -> Status {
        require(flags == 0)
    }

    fn hipDriverGetVersion(out: Out<i32>) -> Status {
        out.set(version())
    }

    fn hipRuntimeGetVersion(out: Out<i32>) -> Status {
        out.set(version())
    }

    fn hipGetProcAddress(name: Text, out: Out<Address>, version: i32, _flags: u64, is_missing: Out<u32>) -> Status {
        find_function(name, out, version >= 600, is_missing)
    }

    fn hipGetDriverEntryPoint(name: Text, out: Out<Address>, _flags: u64, is_missing: Out<u32>) -> Status {
        find_function(name, out, true, is_missing)
    }

    fn hipGetDeviceCount(count: Out<i32>) -> Status {
        count.set(1)
    }

    fn hipGetDevice(ordinal: Out<i32>) -> Status {
        ordinal.set(0)
    }

    fn hipSetDevice(ordinal: i32) -> Status {
        check(ordinal)
    }

    fn hipSetValidDevices(ordinals: In<i32>, count: i32) -> Status {
        require(matches!(count, 0 | 1))?;
        ordinals.list(count as usize)?.into_iter().try_for_each(check)
    }

    fn hipDeviceGet(out: Out<i32>, ordinal: i32) -> Status {
        check(ordinal).and_then(|()| out.set(ordinal))
    }

    fn hipChooseDevice(ordinal: Out<i32>, wanted: In<u8>) -> Status {
        wanted.given().and_then(|_| ordinal.set(0))
    }

    fn hipChooseDeviceR0000(ordinal: Out<i32>, wanted: In<u8>) -> Status {
        wanted.given().and_then(|_| ordinal.set(0))
    }

    fn hipChooseDeviceR0600(ordinal: Out<i32>, wanted: In<u8>) -> Status {
        wanted.given().and_then(|_| ordinal.set(0))
    }

    fn hipDeviceGetPCIBusId(out: Text, room: i32, ordinal: i32) -> Status {
        check(ordinal).and_then(|()| out.set_text(BUS_ID, room)).and(require(room > BUS_ID.len() as i32))
    }

    fn hipDeviceGetByPCIBusId(ordinal: Out<i32>, id: Text) -> Status {
        require(id.bytes()? == BUS_ID.as_bytes()).and_then(|()| ordinal.set(0))
    }

    fn hipDeviceSynchronize() -> Status {
        health()
    }

    fn hipDeviceReset() -> Status {
        reset()
    }

    fn hipGetDeviceFlags(flags: Out<u32>) -> Status {
        flags.set(FLAGS.load(Relaxed))
    }

    fn hipSetDeviceFlags(flags: u32) -> Status {
        const SCHEDULE: u32 = 7;
        require(flags < 0x20 && (flags & SCHEDULE).count_ones() <= 1).map(|()| FLAGS.store(flags & SCHEDULE, Relaxed))
    }

    fn hipDeviceGetLimit(value: Out<u64>, which: u32) -> Status {
        value.set(limit(which as usize)?.load(Relaxed))
    }

    fn hipDeviceSetLimit(which: u32, value: u64) -> Status {
        limit(which as usize).map(|limit| limit.store(value, Relaxed))
    }

    fn hipDeviceGetCacheConfig(preference: Out<u32>) -> Status {
        preference.set(0)
    }

    fn hipDeviceSetCacheConfig(preference: u32) -> Status {
        require(preference <= 3)
    }

    fn hipDeviceGetSharedMemConfig(banks: Out<u32>) -> Status {
        const FOUR_BYTES: u32 = 1;
        banks.set(FOUR_BYTES)
    }

    fn hipDeviceSetSharedMemConfig(banks: u32) -> Status {
        require(banks <= 2)
    }

    fn hipDeviceCanAccessPeer(can: Out<i32>, ordinal: i32, peer: i32) -> Status {
        check(ordinal).and(check(peer)).and_then(|()| can.set(0))
    }

    fn hipDeviceEnablePeerAccess(_peer: i32, _flags: u32) -> Status {
        Err(Code::INVALID_DEVICE)
    }

    fn hipDeviceDisablePeerAccess(peer: i32) -> Status {
        check(peer).and(Err(Code::PEER_ACCESS_NOT_ENABLED))
    }

    fn hipCtxCreate(out: Out<Handle>, _flags: u32, ordinal: i32) -> Status {
        check(ordinal).and_then(|()| out.set(CONTEXT)).and_then(|()| make_current(CONTEXT))
    }

    fn hipCtxDestroy(context: Handle) -> Status {
        require(context == CONTEXT)
    }

    fn hipCtxGetCurrent(out: Out<Handle>) -> Status {
        out.set(CURRENT.get())
    }

    fn hipCtxSetCurrent(context: Handle) -> Status {
        make_current(context)
    }

    fn hipCtxPushCurrent(context: Handle) -> Status {
        require_or(context != 0, Code::INVALID_CONTEXT).and_then(|()| make_current(context))
    }

    fn hipCtxPopCurrent(out: Out<Handle>) -> Status {
        out.offer(CONTEXT);
        Ok(())
    }

    fn hipCtxGetDevice(ordinal: Out<i32>) -> Status {
        ordinal.set(0)
    }

    fn hipCtxSynchronize() -> Status {
        health()
    }

    fn hipDevicePrimaryCtxRetain(out: Out<Handle>, ordinal: i32) -> Status {
        check(ordinal).and_then(|()| out.set(CONTEXT))
    }

    fn hipDevicePrimaryCtxRelease(ordinal: i32) -> Status {
        check(ordinal)
    }

    fn hipDevicePrimaryCtxReset(ordinal: i32) -> Status {
        check(ordinal)
    }

    fn hipDevicePrimaryCtxGetState(ordinal: i32, flags: Out<u32>, is_active: Out<i32>) -> Status {
        check(ordinal)?;
        flags.offer(0);
        is_active.offer(1);
        Ok(())
    }
);
