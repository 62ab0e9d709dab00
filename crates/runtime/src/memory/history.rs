//! Finds commands that touch the same bytes with nothing to order them.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use clsan_report::{Draft, Kind};

use super::{Access, Footprint};
use crate::order::{Task, scheduler};

/// Older accesses are forgotten, which can hide a race but never invents one.
const REMEMBERED: usize = 128;

struct Entry {
    task: Arc<Task>,
    footprint: Footprint,
}

/// Recent accesses to one block of memory.
#[derive(Default)]
pub struct History(VecDeque<Entry>);

pub struct Conflict {
    /// In the order of enqueueing.
    ends: [(Arc<Task>, Access); 2],
    pub bytes: Range<usize>,
    /// False when one end is a launch that kept no record of its bytes.
    pub is_certain: bool,
}

impl History {
    pub const fn new() -> Self {
        Self(VecDeque::new())
    }

    /// Whether [`Self::add`] would find a conflict.
    pub fn has_conflict(&self, task: &Task, footprint: &Footprint) -> bool {
        self.0.iter().any(|earlier| !earlier.task.precedes(task) && earlier.footprint.clash(footprint).is_some())
    }

    /// Records an access by a running task.
    pub fn add(&mut self, task: &Arc<Task>, footprint: Footprint) -> Option<Conflict> {
        let (mut conflict, horizon) = (None::<Conflict>, scheduler::horizon());
        self.0.retain(|earlier| {
            if earlier.task.serial <= horizon {
                return false;
            }
            if earlier.task.precedes(task) {
                return !footprint.stands_for(&earlier.footprint);
            }
            let is_certain = earlier.footprint.bytes.is_exact() && footprint.bytes.is_exact();
            // The latest command is shown, and the first of its parts, which is a write if it has one.
            let is_better = conflict.as_ref().is_none_or(|found| {
                is_certain && !(found.is_certain && found.ends.iter().any(|(end, _)| Arc::ptr_eq(end, &earlier.task)))
            });
            if is_better && let Some(bytes) = earlier.footprint.clash(&footprint) {
                let mut ends = [(earlier.task.clone(), earlier.footprint.access), (task.clone(), footprint.access)];
                ends.sort_by_key(|(task, _)| task.serial);
                conflict = Some(Conflict { ends, bytes, is_certain });
            }
            true
        });
        if self.0.len() == REMEMBERED {
            self.0.pop_front();
        }
        self.0.push_back(Entry { task: task.clone(), footprint });
        conflict
    }
}

impl Conflict {
    /// What the user is told of a conflict that is not certain.
    pub fn doubt(&self) -> String {
        let [first, second] = self.ends.each_ref().map(|(task, _)| task.describe());
        format!(
            "whether {first} and {second} touch the same bytes was not checked once: nothing orders them, but the \
             kernel had run before the other was enqueued"
        )
    }

    /// `memory` names what was touched, such as `a buffer`.
    pub fn draft(&self, memory: &str) -> Draft {
        let [(first, first_access), (second, second_access)] = &self.ends;
        let message = format!(
            "{} {} {memory} that {} {}, and nothing orders the two",
            second.describe(),
            second_access.verb(),
            first.describe(),
            first_access.verb()
        );
        Draft::new(Kind::MissingSync, second.call.site(), message)
            .label("may run before, during or after the other command")
            .related(format!("{} was enqueued here", first.describe()), first.call.site())
            .note("commands on different queues, or on an out-of-order queue, are ordered only by events, barriers and waits")
            .help("take an event from the first command and put it in the wait list of the second")
    }
}
