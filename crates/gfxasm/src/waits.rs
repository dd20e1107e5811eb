//! What a function's waits wait for.

/// The waits of a function. [`Graph::waits`](crate::Graph::waits) makes one.
///
/// ```
/// let load = "buffer_load_dword v0, s[0:3], 0 offen lds";
/// let source = format!("{load}\n{load}\ns_waitcnt vmcnt(1)\ns_waitcnt vmcnt(1)\ns_endpgm");
/// let code = gfxasm::Assembler::new().target("gfx942".parse()?).assemble(source)?.bytes;
/// let waits = gfxasm::CodeObject::new(code)?.graphs("*")?[0].waits();
/// assert_eq!(waits.at(2).unwrap().counters[0].retired, [0]);
/// assert!(waits.at(3).unwrap().is_idle);
/// # Ok::<(), gfxasm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Waits {
    /// Each wait for counters that a path reaches, in order.
    pub waits: Vec<Wait>,
    /// False for a function so intricate that the search reached its limit. Waits and operations may then be missing.
    pub is_complete: bool,
}

/// An instruction that waits for counters.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wait {
    /// Its index in the function.
    pub instruction: usize,
    /// Each that it names.
    pub counters: Vec<Awaited>,
    /// Whether it waits for nothing, on any path.
    pub is_idle: bool,
}

/// What a wait does about one counter.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Awaited {
    /// Such as `vmcnt`.
    pub counter: &'static str,
    /// How many operations may stay in flight.
    pub count: u8,
    /// The instructions that on some path are complete after this wait, and after no earlier one. A call stands for
    /// what its callee has left in flight.
    pub retired: Vec<usize>,
    /// Whether it also waits for what the function's caller left in flight.
    pub is_for_caller: bool,
    /// Whether it may stall for operations that keep no order, such as scalar loads, without making sure of them.
    pub is_uncertain: bool,
}

impl Waits {
    pub(crate) fn of(found: gfxasm_analysis::Waits) -> Waits {
        let awaited = |gfxasm_analysis::Awaited { counter, count, retired, is_for_caller, is_uncertain }| Awaited {
            counter,
            count,
            retired: retired.into_vec(),
            is_for_caller,
            is_uncertain,
        };
        let wait = |wait: gfxasm_analysis::Wait| Wait {
            instruction: wait.node,
            is_idle: wait.is_idle(),
            counters: wait.counters.into_iter().map(awaited).collect(),
        };
        Waits { waits: found.waits.into_iter().map(wait).collect(), is_complete: found.is_complete }
    }

    /// The wait that an instruction is, if it is one.
    pub fn at(&self, instruction: usize) -> Option<&Wait> {
        Some(&self.waits[self.waits.binary_search_by_key(&instruction, |wait| wait.instruction).ok()?])
    }
}
