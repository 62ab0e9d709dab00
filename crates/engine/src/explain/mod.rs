//! Turns a check's [`Finding`], which refers to the launch's objects and sites by number, into a [`Diagnostic`] that
//! stands alone. `clsan_diagnostic::wording` makes its text.

mod access;
mod casts;
mod facts;
mod lanes;
mod lockstep;
mod objects;
mod race;
mod values;
mod variables;

pub use casts::casts;
use clsan_diagnostic::problem::internal::Activity;
use clsan_diagnostic::problem::kernel::{
    Binding, Execution, KernelProblem, LaunchProblem, LaunchRange, Scope, SyncKind, WorkItemId,
};
use clsan_diagnostic::{Detail, Diagnostic, Extent, Kind, Location, Problem, Site};
use clsan_ir::abi::FINISHED;
use clsan_ir::{ExecutionScope, KernelInfo, SourceLocId, SyncOp};
use clsan_passes::SyncPoint;
pub use facts::{
    AccessFault, BadAccess, Facts, Finding, Race, RaceAdvice, RacingAccess, RacingPair, Reliance, Separation,
    UninitSource, UninitUse,
};
pub use values::bad_operands;
pub use variables::{Kept, values_at};

use crate::api::{Launch, NdRange, WorkItem};
use crate::error::LaunchError;
use crate::exec::{BadBroadcast, BoundObject, Halt, Machine, RunContext};
use crate::races::ASYNC_COPY_ITEM;

/// The most calls that a finding shows on the way to its line.
const MAX_CALLERS: usize = 3;

/// A launch, as far as it has come.
pub struct DiagnosticContext<'a> {
    run: RunContext<'a>,
    objects: &'a [BoundObject],
}

impl<'a> DiagnosticContext<'a> {
    pub fn of(machine: &'a Machine) -> Self {
        Self { run: machine.run, objects: &machine.objects.bound }
    }

    pub fn diagnostic(&self, finding: &Finding) -> Diagnostic {
        let problem = self.problem(finding);
        let argument = problem.object().and_then(|object| match object.binding {
            Binding::Parameter(index) => Some(index as u32),
            _ => None,
        });
        let loc = if let Facts::Halt { site: Some(site), .. } = finding.facts {
            self.run.code.loc(site)
        } else {
            finding.loc
        };
        let kind = if matches!(problem, KernelProblem::Stale(..)) { Kind::Mapping } else { finding.kind };
        let problem = Problem::Kernel(kind, problem.into(), Detail(self.execution(finding).into()));
        let diagnostic = of_launch(self.run.info, self.run.launch, self.place(loc), problem);
        Diagnostic { count: finding.count, stops_launch: finding.stops_launch, argument, ..diagnostic }
    }

    fn problem(&self, finding: &Finding) -> KernelProblem {
        match finding.facts {
            Facts::Complete(ref problem) => (**problem).clone(),
            Facts::Access(ref access) => self.bad_access(finding.kind, access),
            Facts::Race(ref race) => self.race(race),
            Facts::Reliance(reliance) => self.reliance(reliance),
            Facts::StalePixel { object, write, written_as, is_own } => KernelProblem::StalePixel {
                name: self.name(object),
                written_as: written_as.map(|other| self.name(other)),
                is_own: Detail(is_own),
                write: Detail(self.place(self.run.code.loc(write))),
                object: self.object(object),
            },
            Facts::Uninit(ref source, how) => self.uninit(finding.loc, source, how),
            Facts::UndefinedResult { site, numbers, used_at, how } => KernelProblem::Arithmetic {
                fault: self.undefined_result(site, numbers, how),
                used_at: Detail(self.place_on_other_line(used_at, finding.loc)),
            },
            Facts::Image { object, fault } => KernelProblem::Image {
                name: self.source_name(object).map_or_else(|| format!("argument {object}"), str::to_owned),
                fault: fault.facts(self.run.launch.arguments[object].image().expect("only images have such faults")),
                sampler: Detail(fault.sampler_flags()),
                object: self.object(object),
            },
            Facts::Divergence { expected, ref sync_point_ids, other } => {
                self.divergence(expected, sync_point_ids, other)
            }
            Facts::AccessDuringCopy { mode, object, copy, fills } => KernelProblem::AccessDuringCopy {
                operation: access::operation(mode, false),
                name: self.name(object),
                fills,
                copy: Detail(self.place(self.run.code.loc(copy))),
                object: self.object(object),
            },
            Facts::CopyNeverAwaited { object } => {
                KernelProblem::CopyNeverAwaited { name: self.name(object), object: self.object(object) }
            }
            Facts::Halt { halt, groups_done, .. } => {
                let timeout = if let Halt::TimedOut(limit) = halt { Some(limit) } else { None };
                KernelProblem::Halted { kernel: self.run.info.name.clone(), timeout, groups_done: Detail(groups_done) }
            }
        }
    }

    fn divergence(&self, expected: u32, sync_point_ids: &[u32], other: u32) -> KernelProblem {
        let point = |id: u32| &self.run.code.executable.sync_points[id as usize - 1];
        let count = |wanted: u32| sync_point_ids.iter().filter(|&&id| id == wanted).count();
        let (sync, scope) = kind_and_scope(point(expected));
        let others = Detail((count(other), (other != FINISHED).then(|| self.place(point(other).loc))));
        KernelProblem::Divergence { sync, scope, arrived: count(expected), size: sync_point_ids.len(), others }
    }

    fn execution(&self, finding: &Finding) -> Execution {
        let range @ NdRange { offset, global, local, .. } = self.run.launch.range;
        let KernelInfo { is_sycl, is_target_region, .. } = *self.run.info;
        // OpenMP's runtime launches three dimensions, however few a region has.
        let used = global.iter().rposition(|&size| size > 1).map_or(1, |last| last + 1);
        let dimensions = if is_target_region { used } else { range.dimensions as usize };
        let range = LaunchRange {
            dimensions,
            offset,
            global,
            local,
            items: range.items(),
            groups: range.groups(),
            is_sycl,
            is_target_region,
        };
        Execution {
            kernel: self.run.info.name.clone(),
            launch: self.run.launch.enqueued.clone(),
            first: self.work_item_id(finding.first),
            last: self.work_item_id(finding.last),
            count: finding.count,
            work_items: finding.work_items.as_ref().map(|Extent { size, low, high }| Extent {
                size: range.in_source_order(size),
                low: range.in_source_order(low),
                high: range.in_source_order(high),
            }),
            accesses: match &finding.facts {
                Facts::Access(BadAccess { fault: AccessFault::Outside, object, offsets, .. })
                    if finding.kind == Kind::OutOfBounds =>
                {
                    let size = vec![self.objects[*object].size];
                    Some(Extent { size, low: vec![offsets.span.start], high: vec![offsets.span.end.saturating_sub(1)] })
                }
                _ => finding.pixels.clone(),
            },
            other_places: self.other_locs(finding).into_iter().map(|loc| self.place(loc)).collect(),
            callers: self.run.prepared.locs.callers(finding.loc).take(MAX_CALLERS).map(|loc| self.place(loc)).collect(),
            is_esimd: self.run.info.is_esimd(),
            lockstep_width: self.run.code.has_steps.then(|| self.run.info.sub_groups().size()),
            lanes: self.wrong_lanes(finding),
            is_endless: finding.endless,
            values: finding.values.clone(),
            other_values: finding.other_values.clone().map(|(item, values)| (self.work_item_id(item), values)),
            range,
        }
    }

    fn work_item_id(&self, item: WorkItem) -> WorkItemId {
        let range = self.run.launch.range;
        let local = Some(item.local).filter(|&local| local != ASYNC_COPY_ITEM);
        let global = range.global_id(WorkItem { local: local.unwrap_or(0), ..item });
        WorkItemId { global, group: range.group(item.group).0, local }
    }

    fn known_place(&self, loc: SourceLocId) -> Option<Location> {
        Some(self.run.prepared.locs.location(loc)).filter(|location| location.line != 0)
    }

    /// An unknown place becomes the kernel's own.
    fn place(&self, loc: SourceLocId) -> Location {
        self.known_place(loc).unwrap_or_else(|| self.run.info.location.clone())
    }

    fn place_on_other_line(&self, loc: SourceLocId, faulting: SourceLocId) -> Option<Location> {
        (self.run.line(loc) != self.run.line(faulting)).then(|| self.place(loc))
    }
}

/// The source of a broadcast is not the same in all work-items.
pub fn bad_broadcast(level: ExecutionScope, bad: BadBroadcast) -> KernelProblem {
    KernelProblem::DifferingBroadcastSource { scope: scope(level), sources: Detail([bad.source, bad.first_source]) }
}

fn kind_and_scope(point: &SyncPoint) -> (SyncKind, Scope) {
    match point.sync {
        SyncOp::Barrier(level) => (SyncKind::Barrier, scope(level)),
        SyncOp::Collective(level, _) => (SyncKind::Collective, scope(level)),
        SyncOp::AsyncCopy { .. } => (SyncKind::AsyncCopy, Scope::Group),
        SyncOp::WaitEvents | SyncOp::Yield | SyncOp::Step | SyncOp::Signal | SyncOp::AwaitSignals => {
            (SyncKind::Wait, Scope::Group)
        }
    }
}

pub fn differing_iterations(point: &SyncPoint) -> KernelProblem {
    let (sync, scope) = kind_and_scope(point);
    KernelProblem::DifferingIterations { sync, scope }
}

fn scope(scope: ExecutionScope) -> Scope {
    if scope == ExecutionScope::WorkGroup { Scope::Group } else { Scope::SubGroup }
}

/// The diagnostic for a launch that could not run.
pub fn cannot_run(info: &KernelInfo, launch: &Launch, error: &LaunchError) -> Diagnostic {
    let kernel = info.name.clone();
    let problem = match error.clone() {
        LaunchError::Internal(error) => error.during(Activity::Kernel(kernel)),
        LaunchError::Resource(reason) => Problem::Launch(LaunchProblem::OutOfResources { kernel, reason }),
        LaunchError::Unsupported(reason) => Problem::Launch(LaunchProblem::Unsupported { kernel, reason }),
    };
    Diagnostic { stops_launch: true, ..of_launch(info, launch, info.location.clone(), problem) }
}

pub fn of_launch(info: &KernelInfo, launch: &Launch, place: Location, problem: Problem) -> Diagnostic {
    let diagnostic = Diagnostic::at(Site::Source(place), problem);
    Diagnostic { kernel: Some(info.name.clone()), launch: Some(launch.enqueued.clone()), ..diagnostic }
}
