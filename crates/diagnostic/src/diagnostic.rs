//! A finding as a check emits it: facts without text, and host places that are still raw addresses.

use serde::{Deserialize, Serialize};

use crate::problem::kernel::MemoryObject;
use crate::problem::layout::LayoutCause;
use crate::{Kind, Location, Note, Problem, Related, Site, Stack};

/// The smallest box that holds what went wrong, against a whole that starts at 0. Each has one number per dimension.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    pub size: Vec<u64>,
    pub low: Vec<i64>,
    /// Included in the box.
    pub high: Vec<i64>,
}

impl Extent {
    /// Grows the box to hold a point, or makes it around the first.
    pub fn include(extent: &mut Option<Self>, size: &[u64], point: &[i64]) {
        let Self { low, high, .. } =
            extent.get_or_insert_with(|| Self { size: size.into(), low: point.into(), high: point.into() });
        for ((low, high), &at) in low.iter_mut().zip(high).zip(point) {
            (*low, *high) = (at.min(*low), at.max(*high));
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub problem: Problem,
    pub kind: Kind,
    pub message: String,
    pub site: Site,
    /// Shown under the guilty line.
    pub label: Option<String>,
    pub related: Vec<Related>,
    pub notes: Vec<Note>,
    pub help: Option<String>,
    pub count: u64,
    pub kernel: Option<String>,
    /// The global id of the example work-item, one number per dimension.
    pub work_item: Option<Vec<u64>>,
    /// The work-items that failed, against the global size.
    pub work_items: Option<Extent>,
    /// The bad accesses: bytes against an object in one dimension, or else pixels against an image.
    pub accesses: Option<Extent>,
    /// Where the kernel was launched.
    pub launch: Option<Stack>,
    /// The index of the kernel argument whose memory this is about.
    pub argument: Option<u32>,
    /// The one of `notes` that describes that memory.
    pub memory: Option<Note>,
    /// The findings of which this may be a symptom: the nearest first, then its own causes.
    pub follows_from: Vec<Diagnostic>,
    /// The finding that already tells of this one, as in "also used here".
    pub repeat_of: Option<Box<Diagnostic>>,
    /// The launch ended here, with work-items that had not finished.
    pub stops_launch: bool,
    /// The process died during the launch, so the count is too low.
    pub is_unfinished: bool,
    /// For a failure of clsan's: the system's description of the limits that the process runs under.
    pub memory_limits: Option<String>,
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
    worded: Option<String>,
    /// Where the memory was created, and for `access-mode` all its facts.
    memory: Option<(Stack, Option<MemoryObject>)>,
    stops_launch: bool,
    linked: Vec<MergeKey>,
}

impl Diagnostic {
    pub fn new(kind: Kind, site: Site, message: impl Into<String>) -> Self {
        Self {
            problem: Problem::Worded(kind),
            is_unfinished: false,
            memory_limits: None,
            library_place: None,
            layout_cause: None,
            kind,
            message: message.into(),
            site,
            label: None,
            related: Vec::new(),
            notes: Vec::new(),
            help: None,
            count: 1,
            kernel: None,
            work_item: None,
            work_items: None,
            accesses: None,
            launch: None,
            argument: None,
            memory: None,
            follows_from: Vec::new(),
            repeat_of: None,
            stops_launch: false,
        }
    }

    pub fn at(site: Site, problem: Problem) -> Self {
        let mut diagnostic = Self { problem: problem.clone(), ..Self::new(problem.kind(), site, "") };
        let crate::wording::Text { message, label, related, notes, help, memory_note } =
            crate::wording::text(&diagnostic, &crate::wording::OPENCL);
        diagnostic = Self {
            memory: memory_note.map(|index| notes[index].clone()),
            message,
            label,
            related,
            notes,
            help,
            ..diagnostic
        };
        diagnostic
    }

    pub fn merge_key(&self) -> MergeKey {
        let object = if let Problem::Kernel(_, problem, _) = &self.problem { problem.object() } else { None };
        // Wrong flags are repaired buffer by buffer, and one helper may create them all, so there the size counts too.
        let memory =
            object.and_then(|it| Some((it.created.clone()?, (self.kind == Kind::AccessMode).then(|| it.clone()))));
        MergeKey {
            problem: self.problem.clone(),
            kind: self.kind,
            site: self.site.clone(),
            launch: self.launch.clone(),
            kernel: self.kernel.clone(),
            worded: matches!(self.problem, Problem::Worded(_)).then(|| self.message.clone()),
            memory,
            stops_launch: self.stops_launch,
            linked: self.follows_from.iter().chain(self.repeat_of.as_deref()).map(Self::merge_key).collect(),
        }
    }

    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = Some(label.into());
        self
    }

    pub fn related(mut self, label: impl Into<String>, site: Site) -> Self {
        self.related.push(Related { label: crate::RelatedLabel::Other(label.into()), site });
        self
    }

    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(Note { text: text.into(), site: None, tail: String::new() });
        self
    }

    /// Adds a note that reads `{text} at main.c:14{tail}`.
    pub fn note_at(mut self, text: impl Into<String>, site: Site, tail: impl Into<String>) -> Self {
        self.notes.push(Note { text: text.into(), site: Some(site), tail: tail.into() });
        self
    }

    /// Marks this as a possible symptom of `cause`, and so of whatever `cause` follows from or repeats.
    pub fn add_cause(&mut self, mut cause: Self) {
        let first = cause.repeat_of.take().map(|first| *first);
        let earlier = std::mem::take(&mut cause.follows_from);
        for cause in [cause].into_iter().chain(first).chain(earlier) {
            let is_same = |known: &Self| known.site == cause.site && known.problem == cause.problem;
            if !self.follows_from.iter().any(is_same) {
                self.follows_from.push(cause);
            }
        }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}
