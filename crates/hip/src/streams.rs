//! Streams and events. Work is done as it is submitted, so each stream is always idle, unless it records a graph.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::border::{Address, Handle, In, Out, lock, new_handle, require, require_or};
use crate::running::Launch;
use crate::status::{Code, Status, health};
use crate::transfers::{Fill, Transfer};
use crate::{graphs, properties};

/// The handles up to this one name the default streams: null, the legacy one, and each thread's own.
const PER_THREAD: Handle = 2;
const NON_BLOCKING: u32 = 1;
/// The least and the greatest priority.
const PRIORITIES: (i32, i32) = (1, -1);
/// An event's flags.
const WITHOUT_TIMING: u32 = 2;
const BETWEEN_PROCESSES: u32 = 4;
const RELEASE_SCOPES: u32 = 0xe000_0000;

pub type HostFunction = extern "C" fn(Address);
type Callback = extern "C" fn(Handle, Code, Address);

/// A piece of work for a stream or a graph.
#[derive(Clone)]
pub enum Operation {
    Launch(Launch),
    Copy(Transfer),
    Fill(Fill),
    Call(HostFunction, Address),
    Record(Handle),
    /// In order, each with the node of the graph that it came from.
    Sequence(Arc<Vec<(Handle, Operation)>>),
    Nothing,
}

impl Operation {
    pub fn perform(&self) -> Status {
        health()?;
        match self {
            Operation::Launch(launch) => return launch.perform(),
            Operation::Copy(transfer) => return transfer.perform(),
            Operation::Fill(fill) => return fill.perform(),
            Operation::Sequence(all) => return all.iter().try_for_each(|(_, operation)| operation.perform()),
            Operation::Call(function, data) => function(*data),
            Operation::Record(event) => lock(&QUEUES).event(*event)?.time = Some(Instant::now()),
            Operation::Nothing => {}
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Default)]
struct Stream {
    flags: u32,
    priority: i32,
}

#[derive(Clone, Copy)]
struct Event {
    flags: u32,
    time: Option<Instant>,
    /// The graph in whose capture it was last recorded.
    graph: Option<Handle>,
}

struct Capture {
    graph: Handle,
    /// Other streams join by waiting for an event.
    is_origin: bool,
}

struct Queues {
    streams: BTreeMap<Handle, Stream>,
    events: BTreeMap<Handle, Event>,
    captures: BTreeMap<Handle, Capture>,
}

static QUEUES: Mutex<Queues> = Mutex::new(Queues::EMPTY);

impl Queues {
    const EMPTY: Queues = Queues { streams: BTreeMap::new(), events: BTreeMap::new(), captures: BTreeMap::new() };

    fn stream(&self, stream: Handle) -> Result<Stream, Code> {
        let default = (stream <= PER_THREAD).then(Stream::default);
        default.or_else(|| self.streams.get(&stream).copied()).ok_or(Code::CONTEXT_IS_DESTROYED)
    }

    fn event(&mut self, event: Handle) -> Result<&mut Event, Code> {
        self.events.get_mut(&event).ok_or(Code::INVALID_HANDLE)
    }
}

/// What a stream's capture is kept under. Each thread has its own for the default streams.
fn key_of(stream: Handle) -> Handle {
    // SAFETY: it only reads the thread's ID.
    if stream <= PER_THREAD { (unsafe { libc::pthread_self() }) as Handle } else { stream }
}

pub fn check(stream: Handle) -> Status {
    lock(&QUEUES).stream(stream).map(drop)
}

/// The graph that the stream records, if any.
pub fn capture_of(stream: Handle) -> Result<Option<Handle>, Code> {
    let queues = lock(&QUEUES);
    queues.stream(stream).map(|_| queues.captures.get(&key_of(stream)).map(|capture| capture.graph))
}

pub fn submit(stream: Handle, operation: Operation) -> Status {
    match capture_of(stream)? {
        Some(graph) => graphs::append(graph, operation),
        None => operation.perform(),
    }
}

pub fn record(event: Handle, stream: Handle) -> Status {
    let graph = capture_of(stream)?;
    lock(&QUEUES).event(event)?.graph = graph;
    if graph.is_some() { Ok(()) } else { Operation::Record(event).perform() }
}

pub fn destroy_all() {
    *lock(&QUEUES) = Queues::EMPTY;
}

fn create_stream(out: Out<Handle>, flags: u32, priority: i32) -> Status {
    require(flags <= NON_BLOCKING)?;
    let (handle, priority) = (new_handle(), priority.clamp(PRIORITIES.1, PRIORITIES.0));
    out.set(handle).map(|()| _ = lock(&QUEUES).streams.insert(handle, Stream { flags, priority }))
}

fn create_event(out: Out<Handle>, flags: u32) -> Status {
    require(flags & !(RELEASE_SCOPES | 7) == 0 && (flags & RELEASE_SCOPES).count_ones() <= 1)?;
    require(flags & (BETWEEN_PROCESSES | WITHOUT_TIMING) != BETWEEN_PROCESSES)?;
    let handle = new_handle();
    out.set(handle).map(|()| _ = lock(&QUEUES).events.insert(handle, Event { flags, time: None, graph: None }))
}

fn wait_for(stream: Handle) -> Status {
    require_or(capture_of(stream)?.is_none(), Code::STREAM_CAPTURE_UNSUPPORTED).and(health())
}

fn begin_capture(stream: Handle, mode: u32) -> Status {
    require(mode <= 2).and(require_or(capture_of(stream)?.is_none(), Code::ILLEGAL_STATE))?;
    let graph = graphs::create();
    lock(&QUEUES).captures.insert(key_of(stream), Capture { graph, is_origin: true });
    Ok(())
}

api!(
    fn hipStreamCreate(out: Out<Handle>) -> Status {
        create_stream(out, 0, 0)
    }

    fn hipStreamCreateWithFlags(out: Out<Handle>, flags: u32) -> Status {
        create_stream(out, flags, 0)
    }

    fn hipStreamCreateWithPriority(out: Out<Handle>, flags: u32, priority: i32) -> Status {
        create_stream(out, flags, priority)
    }

    fn hipExtStreamCreateWithCUMask(out: Out<Handle>, words: u32, mask: In<u32>) -> Status {
        require(words != 0 && !mask.is_null()).and_then(|()| create_stream(out, 0, 0))
    }

    fn hipExtStreamGetCUMask(stream: Handle, words: u32, mask: Out<u32>) -> Status {
        let count = properties::multiprocessors();
        check(stream).and(require(words >= count.div_ceil(32)))?;
        let word = |index: u32| ((1u64 << count.saturating_sub(32 * index).min(32)) - 1) as u32;
        (0..count.div_ceil(32)).try_for_each(|index| mask.set_nth(index as usize, word(index)))
    }

    fn hipStreamDestroy(stream: Handle) -> Status {
        require_or(stream > PER_THREAD, Code::INVALID_HANDLE)?;
        let mut queues = lock(&QUEUES);
        queues.captures.remove(&stream);
        queues.streams.remove(&stream).map(drop).ok_or(Code::CONTEXT_IS_DESTROYED)
    }

    fn hipDeviceGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>) -> Status {
        least.offer(PRIORITIES.0);
        greatest.offer(PRIORITIES.1);
        Ok(())
    }

    fn hipStreamGetFlags(stream: Handle, flags: Out<u32>) -> Status {
        flags.set(lock(&QUEUES).stream(stream)?.flags)
    }

    fn hipStreamGetPriority(stream: Handle, priority: Out<i32>) -> Status {
        priority.set(lock(&QUEUES).stream(stream)?.priority)
    }

    fn hipStreamGetDevice(stream: Handle, ordinal: Out<i32>) -> Status {
        check(stream).and_then(|()| ordinal.set(0))
    }

    fn hipStreamGetId(stream: Handle, id: Out<u64>) -> Status {
        check(stream).and_then(|()| id.set(stream))
    }

    fn hipStreamQuery(stream: Handle) -> Status {
        wait_for(stream)
    }

    fn hipStreamSynchronize(stream: Handle) -> Status {
        wait_for(stream)
    }

    fn hipStreamWaitEvent(stream: Handle, event: Handle, flags: u32) -> Status {
        check(stream).and(require(flags <= 1))?;
        let mut queues = lock(&QUEUES);
        let graph = queues.event(event)?.graph;
        if let Some(graph) = graph.filter(|&graph| queues.captures.values().any(|capture| capture.graph == graph)) {
            queues.captures.entry(key_of(stream)).or_insert(Capture { graph, is_origin: false });
        }
        Ok(())
    }

    fn hipStreamAddCallback(stream: Handle, callback: Option<Callback>, data: Address, flags: u32) -> Status {
        let callback = callback.filter(|_| flags == 0).ok_or(Code::INVALID_VALUE)?;
        require_or(capture_of(stream)?.is_none(), Code::STREAM_CAPTURE_UNSUPPORTED)?;
        callback(stream, health().err().unwrap_or(Code::SUCCESS), data);
        Ok(())
    }

    fn hipLaunchHostFunc(stream: Handle, function: Option<HostFunction>, data: Address) -> Status {
        submit(stream, Operation::Call(function.ok_or(Code::INVALID_VALUE)?, data))
    }

    fn hipEventCreate(out: Out<Handle>) -> Status {
        create_event(out, 0)
    }

    fn hipEventCreateWithFlags(out: Out<Handle>, flags: u32) -> Status {
        create_event(out, flags)
    }

    fn hipEventDestroy(event: Handle) -> Status {
        let unknown = if event == 0 { Code::INVALID_HANDLE } else { Code::CONTEXT_IS_DESTROYED };
        lock(&QUEUES).events.remove(&event).map(drop).ok_or(unknown)
    }

    fn hipEventRecord(event: Handle, stream: Handle) -> Status {
        record(event, stream)
    }

    fn hipEventRecordWithFlags(event: Handle, stream: Handle, flags: u32) -> Status {
        match flags {
            0 => record(event, stream),
            1 => submit(stream, Operation::Record(event)),
            _ => Err(Code::INVALID_VALUE),
        }
    }

    fn hipEventQuery(event: Handle) -> Status {
        lock(&QUEUES).event(event).and(health())
    }

    fn hipEventSynchronize(event: Handle) -> Status {
        lock(&QUEUES).event(event).and(health())
    }

    fn hipEventElapsedTime(milliseconds: Out<f32>, start: Handle, stop: Handle) -> Status {
        let time_of = |event| {
            let Event { flags, time, .. } = *lock(&QUEUES).event(event)?;
            time.filter(|_| flags & WITHOUT_TIMING == 0).ok_or(Code::INVALID_HANDLE)
        };
        milliseconds.make(|| {
            let (start, stop) = (time_of(start)?, time_of(stop)?);
            Ok(1000.0 * (stop.duration_since(start).as_secs_f32() - start.duration_since(stop).as_secs_f32()))
        })
    }

    fn hipStreamBeginCapture(stream: Handle, mode: u32) -> Status {
        require_or(stream >= PER_THREAD, Code::STREAM_CAPTURE_UNSUPPORTED).and_then(|()| begin_capture(stream, mode))
    }

    fn hipStreamBeginCapture_spt(stream: Handle, mode: u32) -> Status {
        begin_capture(stream, mode)
    }

    fn hipStreamEndCapture(stream: Handle, out: Out<Handle>) -> Status {
        let graph = capture_of(stream)?.ok_or(Code::ILLEGAL_STATE)?;
        let mut queues = lock(&QUEUES);
        let is_origin = queues.captures.get(&key_of(stream)).is_some_and(|capture| capture.is_origin);
        require_or(is_origin, Code::STREAM_CAPTURE_UNMATCHED)?;
        out.set(graph).map(|()| queues.captures.retain(|_, capture| capture.graph != graph))
    }

    fn hipStreamIsCapturing(stream: Handle, is_capturing: Out<u32>) -> Status {
        is_capturing.set(capture_of(stream)?.is_some().into())
    }

    fn hipStreamGetCaptureInfo(stream: Handle, is_capturing: Out<u32>, id: Out<u64>) -> Status {
        let graph = capture_of(stream)?;
        id.offer(graph.unwrap_or(0));
        is_capturing.set(graph.is_some().into())
    }

    /// No mode forbids anything here.
    fn hipThreadExchangeStreamCaptureMode(mode: Out<u32>) -> Status {
        thread_local!(static MODE: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
        require(mode.get()? <= 2)?;
        mode.set(MODE.replace(mode.get()?))
    }
);

export!(
    fn hipGetStreamDeviceId(stream: Handle) -> i32 {
        check(stream).map_or(-1, |()| 0)
    }
);
