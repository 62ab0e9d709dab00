//! Finds commands that touch the same bytes with nothing to order them.

use std::ops::Range;
use std::sync::Arc;

use clsan_diagnostic::{Diagnostic, Kind};
use clsan_os::intervals::IntervalMap;
use smallvec::SmallVec;

use super::{Access, Footprint};
use crate::order::{Clock, Step, Task, scheduler};

/// With more chains than these in a history, asking whether a command follows them all is no short cut.
const FEW_CHAINS: usize = 8;
const MIN_PRUNED: usize = 16;

struct Entry {
    task: Arc<Task>,
    footprint: Footprint,
}

/// By the hull of their bytes, and their chain.
type Entries = IntervalMap<usize, SmallVec<[Entry; 1]>>;

/// The accesses to one block of memory that a command may yet lack an order with.
#[derive(Default)]
pub struct History {
    /// By [`class`], so that an access is compared only with those that it could clash with.
    classes: [Entries; 4],
    /// The last step of each chain that has an entry, or of just too many of them.
    latest: SmallVec<[Step; 2]>,
    /// Entries added since those that the host has waited for were last dropped, and the number left then.
    added: usize,
    kept: usize,
}

pub struct Conflict {
    /// In the order of enqueueing.
    ends: [(Arc<Task>, Access); 2],
    /// The end that had run before.
    earlier: Arc<Task>,
    pub bytes: Range<usize>,
    /// False when one end is a launch that kept no record of its bytes.
    pub is_certain: bool,
}

const CLASSES: [(Access, bool); 4] =
    [(Access::Write, false), (Access::Write, true), (Access::Read, false), (Access::Read, true)];

fn class(footprint: &Footprint) -> usize {
    2 * usize::from(footprint.access == Access::Read) + usize::from(footprint.is_atomic)
}

impl History {
    pub const fn new() -> Self {
        Self { classes: [const { IntervalMap::new() }; 4], latest: SmallVec::new_const(), added: 0, kept: 0 }
    }

    /// The entries that `clock` lacks and that clash with a footprint, each with the first bytes on which it does.
    fn clashes(&self, clock: &Clock, footprint: &Footprint) -> impl Iterator<Item = (&Entry, Range<usize>)> {
        let follows_all = self.latest.len() <= FEW_CHAINS && self.latest.iter().all(|&step| clock.includes(step));
        let classes = self.classes.iter().zip(CLASSES).filter(move |(_, (access, is_atomic))| {
            !follows_all && access.clashes(footprint.access) && !(*is_atomic && footprint.is_atomic)
        });
        let near = classes.flat_map(|(entries, _)| entries.overlapping(footprint.bytes.hull()));
        // A chain's entries are in its order.
        let unordered =
            near.flat_map(|(.., entries)| entries.iter().rev().take_while(|e| !clock.includes(e.task.step)));
        unordered.filter_map(|entry| Some((entry, entry.footprint.clash(footprint)?)))
    }

    /// Whether [`Self::add`] would find a conflict.
    pub fn has_conflict(&self, task: &Task, footprint: &Footprint) -> bool {
        self.clashes(&task.clock(), footprint).next().is_some()
    }

    /// Records an access by a running task. `conflicts` gets one for each place that enqueued an unordered command.
    pub fn add(&mut self, task: &Arc<Task>, footprint: Footprint, conflicts: &mut Vec<Conflict>) {
        let mut repeated = Vec::new();
        for (earlier, bytes) in self.clashes(&task.clock(), &footprint) {
            let is_certain = earlier.footprint.bytes.is_exact() && footprint.bytes.is_exact();
            let mut ends = [(earlier.task.clone(), earlier.footprint.access), (task.clone(), footprint.access)];
            ends.sort_by_key(|(task, _)| task.serial);
            let conflict = Conflict { ends, earlier: earlier.task.clone(), bytes, is_certain };
            // The latest command is shown, and the first of its parts, which is a write if it has one.
            let rank = |conflict: &Conflict| (conflict.is_certain, conflict.earlier.serial);
            match conflicts.iter_mut().find(|found| found.earlier.call.stack == earlier.task.call.stack) {
                Some(found) if rank(found) < rank(&conflict) => *found = conflict,
                Some(_) => {}
                None => conflicts.push(conflict),
            }
            if is_certain && earlier.task.call.stack == task.call.stack && footprint.stands_for(&earlier.footprint) {
                repeated.push((class(&earlier.footprint), earlier.footprint.bytes.hull(), earlier.task.step));
            }
        }
        // A loop of commands that all race would otherwise compare each with all before it.
        for (class, hull, step) in repeated {
            let mut entries = self.classes[class].remove(&hull, step.chain).unwrap_or_default();
            entries.retain(|entry| entry.task.step != step);
            if !entries.is_empty() {
                self.classes[class].insert(&hull, step.chain, entries);
            }
        }

        self.note_latest(task.step);
        let entries = self.classes[class(&footprint)].get_or_default(&footprint.bytes.hull(), task.step.chain);
        let before = entries.len();
        while entries.last().is_some_and(|last| footprint.stands_for(&last.footprint)) {
            entries.pop();
        }
        entries.push(Entry { task: task.clone(), footprint });
        self.added += usize::from(entries.len() > before);
        if self.added > self.kept.max(MIN_PRUNED) {
            self.prune();
        }
    }

    fn note_latest(&mut self, step: Step) {
        match self.latest.iter().position(|latest| latest.chain == step.chain) {
            Some(index) => self.latest[index].position = self.latest[index].position.max(step.position),
            None if self.latest.len() <= FEW_CHAINS => self.latest.push(step),
            None => {}
        }
    }

    fn prune(&mut self) {
        let settled = scheduler::settled();
        let mut steps = Vec::new();
        for class in &mut self.classes {
            class.retain(|entries| {
                entries.retain(|entry| !settled.includes(entry.task.step));
                steps.extend(entries.iter().map(|entry| entry.task.step));
                !entries.is_empty()
            });
        }
        self.added = 0;
        self.kept = steps.len();
        self.latest.clear();
        steps.into_iter().for_each(|step| self.note_latest(step));
    }
}

impl Conflict {
    /// The order in which to report them.
    pub fn latest_first(mut conflicts: Vec<Self>) -> impl Iterator<Item = Self> {
        conflicts.sort_by_key(|conflict| std::cmp::Reverse((conflict.is_certain, conflict.earlier.serial)));
        conflicts.into_iter()
    }

    /// Whether the command that had run before came from this call.
    pub fn is_with(&self, call: crate::Call) -> bool {
        self.earlier.call.stack == call.stack
    }

    /// What the user is told of a conflict that is not certain.
    pub fn doubt(&self) -> String {
        let [first, second] = self.ends.each_ref().map(|(task, _)| task.describe());
        format!(
            "whether {first} and {second} touch the same bytes was not checked once: nothing orders them, but the \
             kernel had run before the other was enqueued"
        )
    }

    /// `memory` names what was touched, such as `a buffer`.
    pub fn diagnostic(&self, memory: &str) -> Diagnostic {
        let [(first, first_access), (second, second_access)] = &self.ends;
        let message = format!(
            "{} {} {memory} that {} {}, and nothing orders the two",
            second.describe(),
            second_access.verb(),
            first.describe(),
            first_access.verb()
        );
        Diagnostic::new(Kind::MissingSync, second.call.site(), message)
            .label("may run before, during or after the other command")
            .related(format!("{} was enqueued here", first.describe()), first.call.site())
            .note("commands on different queues, or on an out-of-order queue, are ordered only by events, barriers and waits")
            .help("take an event from the first command and put it in the wait list of the second")
    }
}
