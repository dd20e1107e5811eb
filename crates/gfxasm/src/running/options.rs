//! How a kernel is run, and what watches it.

use std::fmt;
use std::sync::Arc;

use crate::{Input, limits};

/// The options of [`Input::run`].
#[derive(Clone)]
#[non_exhaustive]
pub struct RunOptions {
    /// It is a fault if all waves together run more instructions. The default takes minutes to reach.
    pub max_steps: u64,
    /// Round in matrix instructions as hardware does, where that is known. They are then many times slower.
    pub exact_matrices: bool,
    /// Another build to run on a copy of the arguments, for [`Run::differences`](crate::Run::differences). Unless its
    /// loader chooses a kernel, that of the same name is run, or its only one.
    pub against: Option<Input>,
    /// With this or the next, two floats agree if they differ by at most `absolute_tolerance + relative_tolerance *
    /// |other's|`, or are both NaN. Without, they must have the same bits.
    pub relative_tolerance: f64,
    /// See above.
    pub absolute_tolerance: f64,
    /// Make [`Run::findings`](crate::Run::findings): missing waits, races, and values that were never written.
    pub sanitize: bool,
    /// Make [`Run::profile`](crate::Run::profile).
    pub profile: bool,
    /// Make [`Run::approximations`](crate::Run::approximations).
    pub approximations: bool,
    /// Show each instruction of the watched wave with the values that it wrote: see [`RunOptions::on_trace`].
    pub trace: bool,
    /// What to show of the watched wave at some lines or labels, each as `--print` takes it: `42=v[4:7]:f16,s2`.
    pub prints: Vec<String>,
    /// The work-group of the watched wave.
    pub watched_group: [u32; 3],
    /// Its number in the work-group.
    pub watched_wave: u32,
    pub(crate) allowed: Vec<&'static gfxasm_analysis::Rule>,
    pub(crate) on_trace: Option<TraceListener>,
    pub(crate) on_print: Option<PrintListener>,
    pub(crate) on_progress: Option<ProgressListener>,
}

type TraceListener = Arc<dyn Fn(&str) -> bool + Send + Sync>;
type PrintListener = Arc<dyn Fn(&[u8], bool) + Send + Sync>;
type ProgressListener = Arc<dyn Fn(u64, u64) -> bool + Send + Sync>;

impl Default for RunOptions {
    fn default() -> RunOptions {
        RunOptions {
            max_steps: limits::STEPS,
            exact_matrices: false,
            against: None,
            relative_tolerance: 0.0,
            absolute_tolerance: 0.0,
            sanitize: false,
            allowed: Vec::new(),
            profile: false,
            approximations: false,
            trace: false,
            prints: Vec::new(),
            watched_group: [0; 3],
            watched_wave: 0,
            on_trace: None,
            on_print: None,
            on_progress: None,
        }
    }
}

impl RunOptions {
    /// Leaves a rule of the sanitizer out. It is an error if there is none of this name.
    pub fn allow(&mut self, rule: &str) -> crate::Result<&mut RunOptions> {
        self.allowed.extend(crate::jobs::check::rules_named(rule)?);
        Ok(self)
    }

    /// Gives `listener` the lines of `trace` and `prints` as they come, on any of the run's threads. Once it returns
    /// false it gets no more, and the run goes on.
    pub fn on_trace(&mut self, listener: impl Fn(&str) -> bool + Send + Sync + 'static) -> &mut RunOptions {
        self.on_trace = Some(Arc::new(listener));
        self
    }

    /// Gives `listener` the text of each `printf` and failed `assert` in a HIP kernel, and whether it is meant for standard
    /// error, on any of the run's threads. Without this the text is dropped.
    pub fn on_print(&mut self, listener: impl Fn(&[u8], bool) + Send + Sync + 'static) -> &mut RunOptions {
        self.on_print = Some(Arc::new(listener));
        self
    }

    /// Tells `listener` how many work-groups are done and how many there are, every few milliseconds and on any of the
    /// run's threads. If it returns false, the run ends with an error that says where the kernel was.
    pub fn on_progress(&mut self, listener: impl Fn(u64, u64) -> bool + Send + Sync + 'static) -> &mut RunOptions {
        self.on_progress = Some(Arc::new(listener));
        self
    }

    /// For a run that nothing watches.
    pub(crate) fn plain(&self) -> RunOptions {
        let RunOptions { max_steps, exact_matrices, .. } = *self;
        RunOptions { max_steps, exact_matrices, on_progress: self.on_progress.clone(), ..RunOptions::default() }
    }
}

impl fmt::Debug for RunOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RunOptions").field("max_steps", &self.max_steps).finish_non_exhaustive()
    }
}
