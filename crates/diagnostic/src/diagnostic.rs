//! A finding as a check emits it: facts without text, and host places that are still raw addresses.

use serde::{Deserialize, Serialize};

use crate::problem::kernel::MemoryObject;
use crate::problem::layout::LayoutCause;
use crate::{Kind, Location, Problem, Severity, Site, Stack};

/// A C API that the driver implements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Interface {
    #[default]
    OpenCl,
    LevelZero,
}

impl Interface {
    /// The API that has the function of this name.
    pub fn of_call(name: &str) -> Self {
        if name.starts_with("ze") { Self::LevelZero } else { Self::OpenCl }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub problem: Problem,
    /// The problem's kind, unless a check knows better, as when lack of a thread was why a kernel could not run.
    pub kind: Kind,
    pub site: Site,
    pub count: u64,
    pub kernel: Option<String>,
    /// Where the kernel was launched.
    pub launch: Option<Stack>,
    /// The index of the kernel argument that this is about.
    pub argument: Option<u32>,
    /// The findings of which this may be a symptom: the nearest first, then its own causes.
    pub follows_from: Vec<Diagnostic>,
    /// The finding that already reports this one, as in "also used here".
    pub repeat_of: Option<Box<Diagnostic>>,
    /// The launch ended here, with work-items that had not finished.
    pub stops_launch: bool,
    /// For a failure of clsan's: the system's description of the limits that the process runs under.
    pub memory_limits: Option<String>,
    /// The API through which the program, or its runtime, reached the driver.
    pub interface: Interface,

    // The launcher adds the rest before wording.
    /// The process died during the launch, so the count may be too low.
    pub is_unfinished: bool,
    /// The faulting line, when it is in a SYCL library and `site` is the user's `submit` instead.
    pub library_place: Option<Location>,
    pub layout_cause: Option<LayoutCause>,
}

/// Diagnostics with equal keys may be merged before `policy`: no suppression can tell them apart, and they fold alike.
#[derive(PartialEq, Eq, Hash)]
pub struct MergeKey {
    problem: Problem,
    kind: Kind,
    site: Site,
    launch: Option<Stack>,
    kernel: Option<String>,
    /// Where a kernel's memory was created, and for `access-mode` all its facts. The report lists each such memory.
    memory: Option<(Stack, Option<MemoryObject>)>,
    stops_launch: bool,
    linked: Vec<MergeKey>,
}

impl Diagnostic {
    pub fn at(site: Site, problem: Problem) -> Self {
        Self {
            kind: problem.kind(),
            problem,
            site,
            count: 1,
            kernel: None,
            launch: None,
            argument: None,
            follows_from: Vec::new(),
            repeat_of: None,
            stops_launch: false,
            memory_limits: None,
            interface: Interface::default(),
            is_unfinished: false,
            library_place: None,
            layout_cause: None,
        }
    }

    /// That of its kind, unless the facts show that it cannot change a result.
    pub fn severity(&self) -> Severity {
        match &self.problem {
            Problem::Kernel(_, problem, _) if problem.is_warning() => Severity::Warning,
            _ => self.kind.severity(),
        }
    }

    /// Removes the finding that this one repeats, the one that reports that in turn, and so on.
    pub fn take_originals(&mut self) -> Vec<Self> {
        let Some(mut first) = self.repeat_of.take() else { return Vec::new() };
        let further = first.take_originals();
        [*first].into_iter().chain(further).collect()
    }

    pub fn merge_key(&self) -> MergeKey {
        let object = if let Problem::Kernel(_, problem, _) = &self.problem { problem.object() } else { None };
        // Wrong flags are repaired buffer by buffer, and one helper may create them all, so there the size counts too.
        let facts = object.filter(|_| self.kind == Kind::AccessMode).cloned();
        MergeKey {
            problem: self.problem.clone(),
            kind: self.kind,
            site: self.site.clone(),
            launch: self.launch.clone(),
            kernel: self.kernel.clone(),
            memory: object.and_then(|object| Some((object.created.clone()?, facts))),
            stops_launch: self.stops_launch,
            linked: self.follows_from.iter().chain(self.repeat_of.as_deref()).map(Self::merge_key).collect(),
        }
    }

    /// Marks this as a possible symptom of `cause`, and so of whatever `cause` follows from or repeats.
    pub fn add_cause(&mut self, mut cause: Self) {
        let originals = cause.take_originals();
        let earlier = std::mem::take(&mut cause.follows_from);
        for cause in [cause].into_iter().chain(originals).chain(earlier) {
            if !self.follows_from.iter().any(|known| known.site == cause.site && known.problem == cause.problem) {
                self.follows_from.push(cause);
            }
        }
    }
}
