//! Runs a work-group on one thread.
//!
//! The kernel is split into regions at its sync points: barriers, collectives, asynchronous copies and their waits. A
//! region is a loop over work-items that runs each to its next sync point. Once all that must reach a sync point wait
//! there, its operation is carried out and they resume. If none can resume, the group has diverged.

mod lockstep;
mod named_barriers;
mod wait_queues;

use std::ops::Range;

use clsan_diagnostic::problem::kernel::KernelProblem;
use clsan_ir::abi::FINISHED;
use clsan_ir::memory_model::{MemoryScope, scope_of};
use clsan_ir::{Collective, ExecutionScope, SyncOp};
use clsan_passes::SyncPoint;
pub use named_barriers::{NamedBarriers, Phase};
use smallvec::SmallVec;
use wait_queues::WaitQueues;

use super::hangs::BarrierLivelockDetector;
use super::{Event, HookResult, Machine, Monitor, Violation, Worker};

impl<'a> Machine<'a> {
    pub fn sync_point(&self, id: u32) -> &'a SyncPoint {
        &self.run.code.executable.sync_points[id as usize - 1]
    }

    /// An argument that a waiting work-item gave to its sync point.
    pub fn sync_argument(&self, point: &SyncPoint, item: usize, position: usize) -> u64 {
        point.args[position].1.unwrap_or_else(|| self.read_slot(item, position))
    }

    /// Whether two work-items gave different values for an argument of their sync point.
    pub fn differ_in(&self, point: &SyncPoint, position: usize, one: usize, other: usize) -> bool {
        point.args[position].1.is_none() && self.read_slot(one, position) != self.read_slot(other, position)
    }

    /// The first of these work-items that gave another value for an argument than the first did.
    #[inline]
    fn first_to_differ(&self, point: &SyncPoint, position: usize, mut items: Range<usize>) -> Option<usize> {
        let first = point.args[position].1.is_none().then(|| self.read_slot(items.start, position))?;
        items.find(|&item| self.read_slot(item, position) != first)
    }

    /// The sync point at which all these work-items wait, if there is one.
    pub fn common_sync_point(&self, items: Range<usize>) -> Option<u32> {
        let ids = &self.sync_point_ids[items];
        (ids.iter().fold(0, |differences, id| differences | id ^ ids[0]) == 0).then_some(ids[0])
    }

    pub fn sub_groups(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let items = self.items();
        let size = self.run.info.sub_groups().size();
        (0..items).step_by(size).map(move |start| start..items.min(start + size))
    }

    /// The work-items that must all reach a sync point.
    pub fn scope_of(&self, id: u32) -> ExecutionScope {
        match (id != FINISHED).then(|| self.sync_point(id).sync) {
            Some(SyncOp::Barrier(scope) | SyncOp::Collective(scope, _)) => scope,
            // Each work-item of an ESIMD kernel is a sub-group.
            Some(SyncOp::Signal | SyncOp::AwaitSignals) => ExecutionScope::SubGroup,
            Some(SyncOp::Step | SyncOp::Yield) => ExecutionScope::Active,
            _ => ExecutionScope::WorkGroup,
        }
    }

    /// Of the sync points at which these wait, and which involve only active work-items, the one of the lowest rank.
    fn lowest_ranked(&self, items: Range<usize>) -> Option<u32> {
        let ids = self.sync_point_ids[items].chunk_by(u32::eq).map(|run| run[0]);
        let candidates = ids.filter(|&id| self.scope_of(id) == ExecutionScope::Active);
        candidates.min_by_key(|&id| self.sync_point(id).args.last().map(|rank| rank.1))
    }
}

impl<M: Monitor> Worker<'_, M> {
    pub fn run_group(&mut self, number: u64) -> HookResult {
        self.machine.start_group(number);
        self.monitor.start_group(&mut self.machine);
        let waits = &mut WaitQueues::new(&self.machine);
        self.resume(waits, FINISHED, 0..self.machine.items())?;
        if self.machine.run.code.has_steps { self.run_in_lockstep(waits) } else { self.run_to_end(waits) }?;
        let unawaited = std::mem::take(&mut self.machine.copies_in_flight);
        unawaited.iter().try_for_each(|copy| self.monitor.violation(&self.machine, Violation::CopyNeverAwaited(copy)))
    }

    #[inline]
    fn run_to_end(&mut self, waits: &mut WaitQueues) -> HookResult {
        let all = 0..self.machine.items();
        let mut livelock = BarrierLivelockDetector::default();
        while !self.machine.run.code.executable.sync_points.is_empty() {
            let passed = match self.machine.common_sync_point(all.clone()) {
                _ if !waits.is_empty() => {
                    let passed = self.advance_sub_groups(waits)?;
                    self.retry_waits(waits, passed.is_some())?;
                    passed
                }
                Some(FINISHED) => break,
                Some(id) if self.machine.scope_of(id) == ExecutionScope::WorkGroup => {
                    self.check_livelock(&mut livelock, id)?;
                    self.pass(waits, id, all.clone())?;
                    None
                }
                _ => {
                    let passed = self.advance_sub_groups(waits)?;
                    if passed.is_none() && !self.give_up_phase()? {
                        self.recover_from_divergence(waits)?;
                    }
                    passed
                }
            };
            if let Some(id) = passed {
                self.check_livelock(&mut livelock, id)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn check_livelock(&mut self, detector: &mut BarrierLivelockDetector, id: u32) -> HookResult {
        if detector.is_stuck(&self.machine) { Err(self.abort(Violation::Livelock { id })) } else { Ok(()) }
    }

    /// Advances each sub-group that waits at a sync point of its own. Returns the first such sync point.
    fn advance_sub_groups(&mut self, waits: &mut WaitQueues) -> HookResult<Option<u32>> {
        let mut first = None;
        for (number, items) in self.machine.sub_groups().enumerate() {
            if waits.is_blocked(number) || self.machine.blocking_phase(items.start).is_some() {
                continue;
            }
            let common = self.machine.common_sync_point(items.clone());
            if let Some(id) = common.filter(|&id| self.machine.scope_of(id) == ExecutionScope::SubGroup) {
                self.pass(waits, id, items)?;
                first = first.or(Some(id));
            } else if let Some(id) = self.machine.lowest_ranked(items.clone()) {
                self.pass_active(waits, id, items)?;
                first = first.or(Some(id));
            }
        }
        Ok(first)
    }

    /// Passes a collective or a barrier that involves only the work-items of a sub-group that wait there.
    fn pass_active(&mut self, waits: &mut WaitQueues, id: u32, sub_group: Range<usize>) -> HookResult {
        let machine = &self.machine;
        let point = machine.sync_point(id);
        let start = sub_group.start;
        let active: SmallVec<[usize; 32]> =
            sub_group.clone().filter(|&item| machine.sync_point_ids[item] == id).collect();
        if let SyncOp::Collective(_, collective) = point.sync {
            let has_clusters = !matches!(collective, Collective::Shuffle | Collective::Broadcast);
            let size = if has_clusters { machine.sync_argument(point, active[0], 1) } else { 0 };
            let cluster_of = |item: &usize| (item - start).checked_div(size as usize);
            for cluster in active.chunk_by(|a, b| cluster_of(a) == cluster_of(b)) {
                self.run_collective(id, sub_group.clone(), cluster.iter().copied())?;
            }
        } else {
            self.event(Event::PartialBarrier(&active));
        }
        active.chunk_by(|a, b| a + 1 == *b).try_for_each(|run| self.resume(waits, id, run[0]..run[0] + run.len()))
    }

    /// Lets each run of adjacent work-items that wait at one sync point pass it, as if it were the whole group.
    fn recover_from_divergence(&mut self, waits: &mut WaitQueues) -> HookResult {
        self.monitor.violation(&self.machine, Violation::Divergence)?;
        let mut start = 0;
        for run in self.machine.sync_point_ids.clone().chunk_by(u32::eq) {
            let items = start..start + run.len();
            start = items.end;
            if run[0] != FINISHED {
                self.pass(waits, run[0], items)?;
            }
        }
        Ok(())
    }

    /// Carries out the operation of a sync point for the work-items that wait there, and resumes them.
    fn pass(&mut self, waits: &mut WaitQueues, id: u32, items: Range<usize>) -> HookResult {
        let Self { machine, monitor, .. } = self;
        let point = machine.sync_point(id);
        if point.counts_iterations
            && let Some(item) = machine.first_to_differ(point, point.args.len() - 1, items.clone())
        {
            monitor.violation(machine, Violation::DifferingIterations { id, item })?;
        }
        match point.sync {
            SyncOp::Collective(..) => self.run_collective(id, items.clone(), items.clone())?,
            SyncOp::Barrier(_) => {
                let mut flags = machine.sync_argument(point, items.start, 0);
                let mut scope = scope_of(machine.sync_argument(point, items.start, 1));
                let problems = [|| KernelProblem::DifferingBarrierFlags, || KernelProblem::DifferingBarrierScopes];
                for (position, problem) in problems.into_iter().enumerate() {
                    if let Some(item) = machine.first_to_differ(point, position, items.clone()) {
                        monitor.violation(machine, Violation::DifferingSync { id, item, problem: problem().into() })?;
                        // A race across this barrier would only be a symptom.
                        flags = u64::MAX;
                        scope = MemoryScope::Device;
                    }
                }
                monitor.barrier(machine, id, items.clone(), flags, scope);
            }
            SyncOp::AsyncCopy { element_size } => self.start_copy(id, element_size.into(), items.clone())?,
            SyncOp::WaitEvents => self.wait_for_copies(id, items.clone())?,
            SyncOp::Signal => items.clone().for_each(|item| self.signal(id, item)),
            SyncOp::AwaitSignals => items.clone().for_each(|item| self.end_wait(id, item)),
            SyncOp::Yield | SyncOp::Step => {}
        }
        self.resume(waits, id, items)
    }
}
