//! A finding as the checked process makes it: host places are still raw addresses.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Kind;

/// A place in source text. Lines and columns count from 1; 0 means unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    #[serde(default)]
    pub column: u32,
    pub function: Option<String>,
    /// The whole line, where its text can be had.
    pub source: Option<String>,
}

/// A host code address, in a form that outlives the process.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// The path of the executable or library.
    pub module: Arc<str>,
    /// An address inside the call instruction, less the module's load bias.
    pub offset: u64,
}

impl Frame {
    /// A frame of an interpreted program. No path holds a NUL, so it cannot be taken for a module.
    pub fn script(file: &str, function: &str, line: u32) -> Self {
        Self { module: format!("{file}\0{function}").into(), offset: line.into() }
    }

    /// The place of a frame made by [`Self::script`].
    pub fn as_script(&self) -> Option<Location> {
        let (file, function) = self.module.split_once('\0')?;
        let line = self.offset.try_into().ok()?;
        Some(Location {
            file: file.into(),
            line,
            function: (!function.is_empty()).then(|| function.into()),
            ..Location::default()
        })
    }
}

/// A host call stack, innermost frame first. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stack(pub Arc<[Frame]>);

/// Where something happened.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Site {
    Source(Location),
    /// The launcher turns this into the first line that the user wrote.
    Host(Stack),
}

/// The other end of a finding, shown with its source line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Related {
    pub label: String,
    pub site: Site,
}

/// One line of facts. With a site it reads `{text} at main.c:14{tail}`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Note {
    pub text: String,
    pub site: Option<Site>,
    pub tail: String,
}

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
}

impl Diagnostic {
    pub fn new(kind: Kind, site: Site, message: impl Into<String>) -> Self {
        Self {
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

    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = Some(label.into());
        self
    }

    pub fn related(mut self, label: impl Into<String>, site: Site) -> Self {
        self.related.push(Related { label: label.into(), site });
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
            let is_same = |known: &Self| (&known.site, &known.message) == (&cause.site, &cause.message);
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
