//! Graphs, captured or built. An executable one is its nodes in an order that respects their dependencies.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;
use std::sync::{Arc, Mutex};

use crate::border::{Address, Dim3, Handle, In, Out, lock, new_handle, require, require_or};
use crate::launches::{Arguments, Shape};
use crate::status::{Code, Status};
use crate::streams::{self, HostFunction, Operation};
use crate::{code, copies};

/// `hipKernelNodeParams`.
#[repr(C)]
pub struct KernelNode {
    threads: Dim3,
    extra: In<In<u8>>,
    function: Address,
    groups: Dim3,
    each: In<In<u8>>,
    lds: u32,
}

/// `hipMemsetParams`.
#[repr(C)]
pub struct FillNode {
    to: Address,
    element: u32,
    height: u64,
    pitch: u64,
    value: u32,
    width: u64,
}

/// `hipHostNodeParams`.
#[repr(C)]
pub struct HostNode(Option<HostFunction>, Address);

struct Node {
    operation: Operation,
    after: Vec<Handle>,
}

/// Handles grow, so the nodes are in the order in which they were added.
type Graph = BTreeMap<Handle, Node>;
type Order = Arc<Vec<(Handle, Operation)>>;

static GRAPHS: Mutex<BTreeMap<Handle, Graph>> = Mutex::new(BTreeMap::new());
static EXECUTABLES: Mutex<BTreeMap<Handle, Order>> = Mutex::new(BTreeMap::new());

fn with<K, T>(
    all: &Mutex<BTreeMap<Handle, K>>,
    handle: Handle,
    work: impl FnOnce(&mut K) -> Result<T, Code>,
) -> Result<T, Code> {
    work(lock(all).get_mut(&handle).ok_or(Code::INVALID_VALUE)?)
}

pub fn create() -> Handle {
    let handle = new_handle();
    lock(&GRAPHS).insert(handle, Graph::new());
    handle
}

/// Adds a captured operation after the last. The order of the calls respects every dependency between streams.
pub fn append(graph: Handle, operation: Operation) -> Status {
    with(&GRAPHS, graph, |graph| {
        graph.insert(new_handle(), Node { operation, after: Vec::from_iter(graph.keys().next_back().copied()) });
        Ok(())
    })
}

fn add(out: Out<Handle>, graph: Handle, after: Vec<Handle>, operation: Operation) -> Status {
    with(&GRAPHS, graph, |graph| {
        require(after.iter().all(|node| graph.contains_key(node)))?;
        let handle = new_handle();
        out.set(handle).map(|()| _ = graph.insert(handle, Node { operation, after }))
    })
}

/// It is an error if the dependencies form a cycle.
fn order_of(graph: Handle) -> Result<Order, Code> {
    with(&GRAPHS, graph, |graph| {
        let mut waits = BTreeMap::from_iter(graph.iter().map(|(&handle, node)| (handle, node.after.len())));
        let mut followers = BTreeMap::<Handle, Vec<Handle>>::new();
        for (&handle, node) in &*graph {
            node.after.iter().for_each(|&earlier| followers.entry(earlier).or_default().push(handle));
        }
        let mut ready = BTreeSet::from_iter(waits.iter().filter(|(_, count)| **count == 0).map(|(&handle, _)| handle));
        let mut order = Vec::new();
        while let Some(handle) = ready.pop_first() {
            order.push((handle, graph[&handle].operation.clone()));
            for follower in followers.remove(&handle).unwrap_or_default() {
                if *waits.entry(follower).and_modify(|count| *count -= 1).or_default() == 0 {
                    ready.insert(follower);
                }
            }
        }
        require(order.len() == graph.len()).map(|()| Arc::new(order))
    })
}

fn instantiate(out: Out<Handle>, graph: Handle) -> Status {
    let (handle, order) = (new_handle(), order_of(graph)?);
    out.set(handle).map(|()| _ = lock(&EXECUTABLES).insert(handle, order))
}

/// A node keeps its kind.
fn replace(old: Option<&mut Operation>, new: Operation) -> Status {
    old.filter(|old| discriminant(*old) == discriminant(&new)).map(|old| *old = new).ok_or(Code::INVALID_VALUE)
}

fn kernel(parameters: In<KernelNode>) -> Result<Operation, Code> {
    let KernelNode { threads, extra, function, groups, each, lds } = parameters.get()?;
    let function = code::loaded().function_of_either(function)?;
    Shape::of_groups(groups, threads, lds.into()).launch(function, Arguments { each, extra }).map(Operation::Launch)
}

fn fill(parameters: In<FillNode>) -> Result<Operation, Code> {
    let FillNode { to, element, height, pitch, value, width } = parameters.get()?;
    let pitch = if height == 1 { u64::MAX } else { pitch };
    match element {
        1 => copies::fill_rows(to, pitch, value as u8, width, height),
        2 => copies::fill_rows(to, pitch, value as u16, width, height),
        4 => copies::fill_rows(to, pitch, value, width, height),
        _ => Err(Code::INVALID_VALUE),
    }
}

fn call(parameters: In<HostNode>) -> Result<Operation, Code> {
    let HostNode(function, data) = parameters.get()?;
    Ok(Operation::Call(function.ok_or(Code::INVALID_VALUE)?, data))
}

/// For each kind of node: the function that adds one, and those that change it in a graph and in an executable graph.
macro_rules! nodes {
    (@add $add:ident ($($parameter:ident: $type:ty),*) $plan:expr) => {api!(
        fn $add(out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, $($parameter: $type),*) -> Status {
            add(out, graph, after.list(count)?, $plan)
        }
    );};
    (@set $set:ident $set_executable:ident ($($parameter:ident: $type:ty),*) $plan:expr) => {api!(
        fn $set(node: Handle, $($parameter: $type),*) -> Status {
            let (new, mut graphs) = ($plan, lock(&GRAPHS));
            replace(graphs.values_mut().find_map(|graph| Some(&mut graph.get_mut(&node)?.operation)), new)
        }

        fn $set_executable(executable: Handle, node: Handle, $($parameter: $type),*) -> Status {
            let new = $plan;
            with(&EXECUTABLES, executable, |order| {
                replace(Arc::make_mut(order).iter_mut().find(|(handle, _)| *handle == node).map(|(_, old)| old), new)
            })
        }
    );};
    ($($add:ident $parameters:tt $(/ $set:ident / $set_executable:ident)? => $plan:expr;)*) => {$(
        nodes!(@add $add $parameters $plan);
        $(nodes!(@set $set $set_executable $parameters $plan);)?
    )*};
}

nodes! {
    hipGraphAddKernelNode(parameters: In<KernelNode>)
        / hipGraphKernelNodeSetParams / hipGraphExecKernelNodeSetParams => kernel(parameters)?;
    hipGraphAddMemcpyNode(parameters: In<copies::Copy3D>)
        / hipGraphMemcpyNodeSetParams / hipGraphExecMemcpyNodeSetParams => copies::slices(parameters)?;
    hipGraphAddMemcpyNode1D(to: Address, from: Address, size: u64, kind: u32)
        / hipGraphMemcpyNodeSetParams1D / hipGraphExecMemcpyNodeSetParams1D => copies::line(to, from, size, kind)?;
    hipGraphAddMemsetNode(parameters: In<FillNode>)
        / hipGraphMemsetNodeSetParams / hipGraphExecMemsetNodeSetParams => fill(parameters)?;
    hipGraphAddHostNode(parameters: In<HostNode>)
        / hipGraphHostNodeSetParams / hipGraphExecHostNodeSetParams => call(parameters)?;
    hipGraphAddEventRecordNode(event: Handle)
        / hipGraphEventRecordNodeSetEvent / hipGraphExecEventRecordNodeSetEvent => Operation::Record(event);
    hipGraphAddEventWaitNode(_event: Handle) => Operation::Nothing;
    hipGraphAddChildGraphNode(child: Handle) => Operation::Sequence(order_of(child)?);
    hipGraphAddEmptyNode() => Operation::Nothing;
}

api!(
    fn hipGraphCreate(out: Out<Handle>, flags: u32) -> Status {
        out.make(|| require(flags == 0).map(|()| create()))
    }

    fn hipGraphDestroy(graph: Handle) -> Status {
        lock(&GRAPHS).remove(&graph).map(drop).ok_or(Code::INVALID_VALUE)
    }

    fn hipGraphAddDependencies(graph: Handle, from: In<Handle>, to: In<Handle>, count: usize) -> Status {
        with(&GRAPHS, graph, |graph| {
            from.list(count)?.into_iter().zip(to.list(count)?).try_for_each(|(from, to)| {
                require(from != to && graph.contains_key(&from))?;
                let after = &mut graph.get_mut(&to).ok_or(Code::INVALID_VALUE)?.after;
                require(!after.contains(&from)).map(|()| after.push(from))
            })
        })
    }

    fn hipGraphGetNodes(graph: Handle, nodes: Out<Handle>, count: Out<usize>) -> Status {
        with(&GRAPHS, graph, |graph| {
            if nodes.is_null() {
                return count.set(graph.len());
            }
            let (room, padded) = (count.get()?, graph.keys().copied().chain(std::iter::repeat(0)));
            (0..room).zip(padded).try_for_each(|(index, node)| nodes.set_nth(index, node))?;
            count.set(room.min(graph.len()))
        })
    }

    fn hipGraphInstantiate(out: Out<Handle>, graph: Handle, _failed: Address, _log: Address, _room: usize) -> Status {
        instantiate(out, graph)
    }

    fn hipGraphInstantiateWithFlags(out: Out<Handle>, graph: Handle, _flags: u64) -> Status {
        instantiate(out, graph)
    }

    fn hipGraphExecDestroy(executable: Handle) -> Status {
        lock(&EXECUTABLES).remove(&executable).map(drop).ok_or(Code::INVALID_VALUE)
    }

    fn hipGraphExecUpdate(executable: Handle, graph: Handle, failed: Out<Handle>, result: Out<u32>) -> Status {
        const TOPOLOGY_CHANGED: u32 = 2;
        let new = order_of(graph)?;
        failed.offer(0);
        with(&EXECUTABLES, executable, |old| {
            let kinds = |order: &Order| Vec::from_iter(order.iter().map(|(_, operation)| discriminant(operation)));
            let fits = kinds(old) == kinds(&new);
            result.set(if fits { 0 } else { TOPOLOGY_CHANGED })?;
            require_or(fits, Code::GRAPH_EXEC_UPDATE_FAILURE)?;
            Arc::make_mut(old).iter_mut().zip(&*new).for_each(|(old, new)| old.1 = new.1.clone());
            Ok(())
        })
    }

    fn hipGraphUpload(executable: Handle, stream: Handle) -> Status {
        with(&EXECUTABLES, executable, |_| Ok(())).and(streams::check(stream))
    }

    fn hipGraphLaunch(executable: Handle, stream: Handle) -> Status {
        streams::submit(stream, Operation::Sequence(with(&EXECUTABLES, executable, |order| Ok(order.clone()))?))
    }
);
