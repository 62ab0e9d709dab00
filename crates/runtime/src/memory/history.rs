//! Finds commands that touch the same bytes with nothing to order them.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use clsan_report::{Draft, Kind};

use super::{Access, Span};
use crate::order::Task;

/// Older accesses are forgotten, which can hide a race but never invents one.
const REMEMBERED: usize = 128;

struct Entry {
    task: Arc<Task>,
    span: Span,
    access: Access,
}

/// Recent accesses to one block of memory.
#[derive(Default)]
pub struct History(VecDeque<Entry>);

pub struct Conflict {
    /// In the order of enqueueing.
    ends: [(Arc<Task>, Access); 2],
    pub bytes: Range<usize>,
}

impl History {
    pub const fn new() -> Self {
        Self(VecDeque::new())
    }

    /// Records an access by a running task.
    pub fn add(&mut self, task: &Arc<Task>, span: Span, access: Access) -> Option<Conflict> {
        let mut conflict = None;
        self.0.retain(|earlier| {
            if earlier.span.hull().end <= span.start || span.hull().end <= earlier.span.start {
                return true;
            }
            if earlier.task.precedes(task) {
                // Whatever would race with the earlier access will race with this one too.
                return !(span.covers(&earlier.span) && (access == Access::Write || earlier.access == Access::Read));
            }
            if (earlier.access, access) != (Access::Read, Access::Read)
                && let Some(bytes) = earlier.span.shared_with(&span)
            {
                let mut ends = [(earlier.task.clone(), earlier.access), (task.clone(), access)];
                ends.sort_by_key(|(task, _)| task.serial);
                conflict = Some(Conflict { ends, bytes });
            }
            true
        });
        if self.0.len() == REMEMBERED {
            self.0.pop_front();
        }
        self.0.push_back(Entry { task: task.clone(), span, access });
        conflict
    }
}

impl Conflict {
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
