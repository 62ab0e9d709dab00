//! Puts findings into words: what happened, to which memory, in which work-items, and what usually repairs it.

mod access;
mod causes;
mod control;
mod copies;
mod formats;
mod objects;
mod race;
mod sub_objects;
mod values;

pub use access::NULL_PAGE;
use clsan_diagnostic::{Diagnostic, Extent, Kind, Site};
use clsan_ir::{SourceLoc, SourceLocId};

use crate::Region;
use crate::checks::cause::{Cause, Fault};
use crate::checks::findings::Finding;
use crate::exec::{Machine, RunContext, Target};
use crate::launch::WorkItem;

/// The most calls that a finding shows on the way to its line.
const MAX_CALLERS: usize = 3;

/// A launch, as far as it has come.
pub struct DiagnosticContext<'a> {
    attempt: RunContext<'a>,
    /// By object.
    targets: &'a [Target],
}

impl<'a> DiagnosticContext<'a> {
    pub fn of(machine: &'a Machine) -> Self {
        Self { attempt: machine.attempt, targets: &machine.objects.targets }
    }

    pub fn region(&self, object: usize) -> Option<&'a Region> {
        self.targets[object].region()
    }

    pub fn loc(&self, loc: SourceLocId) -> &'a SourceLoc {
        self.attempt.prepared.locs.get(loc)
    }

    /// The numbers of a place's file and line.
    pub fn line(&self, loc: SourceLocId) -> (u32, u32) {
        let loc = self.loc(loc);
        (loc.file, loc.line)
    }

    /// An unknown place becomes the kernel's own.
    fn site(&self, loc: SourceLocId) -> Site {
        let location = self.attempt.prepared.locs.location(loc);
        Site::Source(if location.line == 0 { self.attempt.kernel.info().location.clone() } else { location })
    }

    fn begin(&self, kind: Kind, loc: SourceLocId, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(kind, self.site(loc), message)
    }

    pub fn diagnostic(&self, finding: &Finding) -> Diagnostic {
        let &Finding { kind, loc, first, last, count, .. } = finding;
        let (mut diagnostic, also) = match &finding.cause {
            Cause::Access(access) => (self.bad_access(finding, access), ""),
            Cause::Race(race) => (self.race(loc, race), "this races too"),
            Cause::Uninit(source, how) => (self.uninit(loc, source, *how), "also used here"),
            Cause::Worded(diagnostic) => ((**diagnostic).clone(), ""),
        };
        for &other in &finding.other_places {
            diagnostic = diagnostic.related(also, self.site(other));
        }
        for caller in self.attempt.prepared.locs.callers(loc).take(MAX_CALLERS) {
            diagnostic = diagnostic.related("called from here", self.site(caller));
        }
        if count > 1 {
            let text = format!("{count} work-items did this, from {} to {}", self.id(first), self.id(last));
            diagnostic.notes.insert(0, clsan_diagnostic::Note { text, site: None, tail: String::new() });
        }
        if finding.endless {
            diagnostic = diagnostic.note("the launch was stopped here, since there was no end to these accesses");
        }
        let accesses = match &finding.cause {
            Cause::Access(access) if kind == Kind::OutOfBounds && access.fault == Fault::Outside => {
                let size = vec![self.targets[access.object].size];
                Some(Extent { size, low: vec![access.reach.start], high: vec![access.reach.end.saturating_sub(1)] })
            }
            _ => finding.pixels.clone(),
        };
        let mut work_items = finding.work_items.clone();
        if let Some(Extent { size, low, high }) = work_items.as_mut().filter(|_| self.attempt.kernel.info().is_sycl) {
            size.reverse();
            [low, high].into_iter().for_each(|corner| corner.reverse());
        }
        self.alone(Diagnostic { count, work_items, accesses, stops_launch: finding.stops_launch, ..diagnostic }, first)
    }

    /// Adds the work-item and the launch.
    pub fn alone(&self, mut diagnostic: Diagnostic, item: WorkItem) -> Diagnostic {
        let name = &self.attempt.kernel.info().name;
        let launch = self.attempt.launch;
        let who = format!("in {} of kernel `{name}`", self.who(item));
        diagnostic.label = Some(diagnostic.label.map_or(who.clone(), |label| format!("{label}, {who}")));
        diagnostic.kernel = Some(name.clone());
        diagnostic.launch = Some(launch.enqueued.clone());
        diagnostic.work_item = Some(self.axes(self.global_id(item)));
        let [global, local] = [launch.range.global, launch.range.local].map(|size| join(&self.axes(size), " x "));
        let mut sizes = format!(" with global size {global} and local size {local}");
        if launch.range.offset != [0; 3] {
            sizes += &format!(", from offset {}", tuple(&self.axes(launch.range.offset)));
        }
        diagnostic.note_at("launched", Site::Host(launch.enqueued.clone()), sizes)
    }

    /// A copy is put down to its group's first work-item.
    fn global_id(&self, item: WorkItem) -> [u64; 3] {
        let local = if item.local == crate::races::Order::COPIER { 0 } else { item.local };
        self.attempt.launch.range.global_id(WorkItem { local, ..item })
    }

    /// In the source's order. SYCL's last dimension is OpenCL's first.
    fn axes(&self, values: [u64; 3]) -> Vec<u64> {
        let mut axes = values[..self.attempt.launch.range.dimensions as usize].to_vec();
        if self.attempt.kernel.info().is_sycl {
            axes.reverse();
        }
        axes
    }

    fn id(&self, item: WorkItem) -> String {
        tuple(&self.axes(self.global_id(item)))
    }

    fn group_id(&self, group: u64) -> String {
        tuple(&self.axes(self.attempt.launch.range.group(group).0))
    }

    fn who(&self, item: WorkItem) -> String {
        if item.local == crate::races::Order::COPIER {
            return format!("an asynchronous copy of group {}", self.group_id(item.group));
        }
        format!("work-item {}", self.id(item))
    }
}

fn join(numbers: &[u64], separator: &str) -> String {
    numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(separator)
}

fn tuple(numbers: &[u64]) -> String {
    if numbers.len() == 1 { join(numbers, "") } else { format!("({})", join(numbers, ", ")) }
}

/// `1 byte`, `2 bytes`.
fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
