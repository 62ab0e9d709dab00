//! Puts findings into words: what happened, to which memory, in which work-items, and what usually repairs it.

mod access;
mod causes;
mod control;
mod copies;
mod facts;
mod formats;
mod objects;
mod race;
mod sub_objects;
mod values;

use clsan_diagnostic::{Diagnostic, Extent, Kind, Site};
use clsan_ir::{KernelInfo, SourceLocId};
pub use facts::{AccessFault, BadAccess, Facts, Finding, Race, RacingAccess, UninitSource, UninitUse};

use crate::api::Launch;
use crate::error::LaunchError;

use crate::api::WorkItem;
use crate::exec::{BoundObject, Machine, RunContext};

/// The most calls that a finding shows on the way to its line.
const MAX_CALLERS: usize = 3;

/// A launch, as far as it has come.
pub struct DiagnosticContext<'a> {
    run: RunContext<'a>,
    /// By object.
    targets: &'a [BoundObject],
}

impl<'a> DiagnosticContext<'a> {
    pub fn of(machine: &'a Machine) -> Self {
        Self { run: machine.run, targets: &machine.objects.bound }
    }

    /// An unknown place becomes the kernel's own.
    fn site(&self, loc: SourceLocId) -> Site {
        let location = self.run.prepared.locs.location(loc);
        Site::Source(if location.line == 0 { self.run.info.location.clone() } else { location })
    }

    fn begin(&self, kind: Kind, loc: SourceLocId, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(kind, self.site(loc), message)
    }

    fn headline(&self, finding: &Finding) -> Diagnostic {
        let loc = finding.loc;
        match finding.facts {
            Facts::Access(ref access) => self.bad_access(finding, access),
            Facts::Race(ref race) => self.race(loc, race),
            Facts::Uninit(ref source, how) => self.uninit(loc, source, how),
            Facts::UndefinedResult { site, used_at, how } => self.undefined_result(loc, site, used_at, how),
            Facts::BadOperands { op, ty, operands } => self.bad_operands(loc, op, ty, operands),
            Facts::BadBroadcast { level, ref bad, size } => self.bad_broadcast(loc, level, bad, size),
            Facts::Image { object, fault } => {
                let image = self.run.launch.arguments[object].image().expect("only images have such faults");
                self.image_fault(loc, object, image, fault)
            }
            Facts::FormatMismatch(ref mismatch) => self.format_mismatch(loc, mismatch),
            Facts::Divergence { expected, ref sync_point_ids, other } => {
                self.divergence(loc, expected, sync_point_ids, other)
            }
            Facts::DifferingBarrierFlags => self.differing_flags(loc),
            Facts::AccessDuringCopy { mode, object, copy, fills } => {
                self.touched_in_flight(loc, mode, object, copy, fills)
            }
            Facts::CopyNeverAwaited { object } => self.never_awaited(loc, object),
            Facts::DifferingCopyArgument(position) => self.differing_copies(
                loc,
                ["destination", "source", "number of elements", "stride", "stride", "event"][position],
            ),
            Facts::DifferingEventLists => self.differing_copies(loc, "list of events"),
            Facts::UnknownEvent => self.unknown_event(loc),
            Facts::Spin { reads_shared_memory } => self.spin(loc, reads_shared_memory),
            Facts::Livelock => self.rut(loc),
            Facts::EndlessBadAccesses(count) => self.endless_bad_accesses(loc, count),
            Facts::Halt { halt, site, groups_done } => self.halt(halt, site, groups_done),
            Facts::Trap(ref why) => self.trap(loc, why),
            Facts::Unsupported(ref what) => self.unsupported(loc, what),
            Facts::BadAccessTooLarge(limit) => {
                self.unsupported(loc, &format!("a bad access of more than {} MiB", limit >> 20))
            }
            Facts::ImageNotAnArgument => self.unsupported(loc, "an image that is not a kernel argument"),
        }
    }

    pub fn diagnostic(&self, finding: &Finding) -> Diagnostic {
        let &Finding { kind, loc, first, last, count, .. } = finding;
        let mut diagnostic = self.headline(finding);
        let also = if kind == Kind::DataRace { "this races too" } else { "also used here" };
        for &other in &finding.other_locs {
            diagnostic = diagnostic.related(also, self.site(other));
        }
        for caller in self.run.prepared.locs.callers(loc).take(MAX_CALLERS) {
            diagnostic = diagnostic.related("called from here", self.site(caller));
        }
        if count > 1 {
            let text = format!("{count} work-items did this, from {} to {}", self.id(first), self.id(last));
            diagnostic.notes.insert(0, clsan_diagnostic::Note { text, site: None, tail: String::new() });
        }
        if finding.endless {
            diagnostic = diagnostic.note("the launch was stopped here, since there was no end to these accesses");
        }
        let accesses = match &finding.facts {
            Facts::Access(access) if kind == Kind::OutOfBounds && access.fault == AccessFault::Outside => {
                let size = vec![self.targets[access.object].size];
                Some(Extent { size, low: vec![access.reach.start], high: vec![access.reach.end.saturating_sub(1)] })
            }
            _ => finding.pixels.clone(),
        };
        let mut work_items = finding.work_items.clone();
        if let Some(Extent { size, low, high }) = work_items.as_mut().filter(|_| self.run.info.is_sycl) {
            size.reverse();
            [low, high].into_iter().for_each(|corner| corner.reverse());
        }
        self.alone(Diagnostic { count, work_items, accesses, stops_launch: finding.stops_launch, ..diagnostic }, first)
    }

    /// Adds the work-item and the launch.
    fn alone(&self, mut diagnostic: Diagnostic, item: WorkItem) -> Diagnostic {
        let name = &self.run.info.name;
        let launch = self.run.launch;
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
        let local = if item.local == crate::races::ASYNC_COPY_ITEM { 0 } else { item.local };
        self.run.launch.range.global_id(WorkItem { local, ..item })
    }

    /// In the source's order. SYCL's last dimension is OpenCL's first.
    fn axes(&self, values: [u64; 3]) -> Vec<u64> {
        let mut axes = values[..self.run.launch.range.dimensions as usize].to_vec();
        if self.run.info.is_sycl {
            axes.reverse();
        }
        axes
    }

    fn id(&self, item: WorkItem) -> String {
        tuple(&self.axes(self.global_id(item)))
    }

    fn group_id(&self, group: u64) -> String {
        tuple(&self.axes(self.run.launch.range.group(group).0))
    }

    fn who(&self, item: WorkItem) -> String {
        if item.local == crate::races::ASYNC_COPY_ITEM {
            return format!("an asynchronous copy of group {}", self.group_id(item.group));
        }
        format!("work-item {}", self.id(item))
    }
}

/// The finding for a launch that could not run.
pub fn cannot_run(info: &KernelInfo, launch: &Launch, error: &LaunchError) -> Diagnostic {
    let KernelInfo { name, location, .. } = info;
    let site = Site::Source(location.clone());
    let message = format!("clsan cannot run kernel `{name}`: {error}");
    let diagnostic = match error {
        LaunchError::Internal(error) => error.diagnostic(&format!("running kernel `{name}`"), site),
        LaunchError::Resource(_) => Diagnostic::new(Kind::InternalError, site, message)
            .help("free some memory, or raise the limits that the process runs under"),
        LaunchError::Unsupported(_) => Diagnostic::new(Kind::Unsupported, site, message),
    };
    let enqueued = Some(launch.enqueued.clone());
    Diagnostic { kernel: Some(name.clone()), launch: enqueued, stops_launch: true, ..diagnostic }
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
