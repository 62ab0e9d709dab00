//! Runs a group: every work-item goes on to its next sync point, and there they meet.

mod backlog;

use std::ops::Range;

use backlog::Backlog;
use clsan_ir::abi::FINISHED;
use clsan_ir::{Collective, ExecutionScope, SyncOp};
use clsan_passes::SyncPoint;
use smallvec::SmallVec;

use super::rut::Rut;
use super::{GivenUp, Machine, Monitor, Worker, collectives};
use crate::checks::ReportingMonitor;

impl<'a> Machine<'a> {
    pub fn sync_point(&self, stop: u32) -> &'a SyncPoint {
        &self.run.code.executable.sync_points[stop as usize - 1]
    }

    /// An argument that a waiting work-item gave to its sync point.
    pub fn sync_argument(&mut self, point: &SyncPoint, item: usize, position: usize) -> u64 {
        point.args[position].1.unwrap_or_else(|| self.receive(item, position))
    }

    /// Whether two work-items gave different values for an argument of their sync point.
    pub fn differ_in(&mut self, point: &SyncPoint, position: usize, one: usize, other: usize) -> bool {
        point.args[position].1.is_none() && self.receive(one, position) != self.receive(other, position)
    }

    /// The first of the work-items at a barrier whose flags are not those of the very first.
    pub fn other_flags(&mut self, point: &SyncPoint, items: Range<usize>) -> Option<usize> {
        point.args[0].1.is_none().then(|| items.clone().find(|&item| self.differ_in(point, 0, items.start, item)))?
    }

    /// The stop that all these work-items share.
    pub fn common_stop(&self, items: Range<usize>) -> Option<u32> {
        let sync_point_ids = &self.sync_point_ids[items];
        (sync_point_ids.iter().fold(0, |differences, stop| differences | stop ^ sync_point_ids[0]) == 0)
            .then_some(sync_point_ids[0])
    }

    pub fn sub_groups(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let items = self.items();
        let size = self.run.info.sub_groups().size();
        (0..items).step_by(size).map(move |start| start..items.min(start + size))
    }

    /// Who must come to a stop.
    pub fn level(&self, stop: u32) -> ExecutionScope {
        match (stop != FINISHED).then(|| self.sync_point(stop).sync) {
            Some(SyncOp::Barrier(level) | SyncOp::Collective(level, _)) => level,
            _ => ExecutionScope::WorkGroup,
        }
    }
}

impl Worker<'_> {
    pub fn run_group(&mut self, number: u64) -> Result<(), GivenUp> {
        self.machine.start_group(number);
        match &mut self.monitor {
            Monitor::Reporting(careful) => careful.start_group(&mut self.machine),
            Monitor::Speculative(fast) => fast.start_group(),
        }
        let all = 0..self.machine.items();
        let mut rut = Rut::default();
        let backlog = &mut Backlog::new(&self.machine);
        self.resume(backlog, FINISHED, all.clone())?;
        while !self.machine.run.code.executable.sync_points.is_empty() {
            let met_at = match self.machine.common_stop(all.clone()) {
                _ if !backlog.is_empty() => {
                    let met_at = self.advance_sub_groups(backlog)?;
                    self.retry_waits(backlog, met_at.is_some())?;
                    met_at
                }
                Some(FINISHED) => break,
                Some(stop) if self.machine.level(stop) == ExecutionScope::WorkGroup => {
                    self.stop_if_stuck(&mut rut, stop)?;
                    self.meet(stop, all.clone())?;
                    self.resume(backlog, stop, all.clone())?;
                    continue;
                }
                _ => self
                    .advance_sub_groups(backlog)?
                    .map_or_else(|| self.recover(backlog).map(|()| None), |stop| Ok(Some(stop)))?,
            };
            if let Some(stop) = met_at {
                self.stop_if_stuck(&mut rut, stop)?;
            }
        }
        match &mut self.monitor {
            Monitor::Reporting(careful) => careful.end_group(&mut self.machine),
            Monitor::Speculative(fast) => fast.end_group()?,
        }
        Ok(())
    }

    #[inline]
    fn stop_if_stuck(&mut self, rut: &mut Rut, stop: u32) -> Result<(), GivenUp> {
        if rut.is_stuck(&mut self.machine) {
            self.carefully(|careful, machine| careful.in_a_rut(machine, stop));
            return Err(GivenUp);
        }
        Ok(())
    }

    /// Runs work-items from the kernel's start, or from a sync point, to their next stop.
    fn run_region(&mut self, stop: u32, items: Range<usize>) -> Result<(), GivenUp> {
        let region = self.machine.run.code.machine_code.regions[stop as usize];
        // SAFETY: a worker starts with its context, whose addresses are those of the machine's memory, laid out for
        // this code. The code checks each access against them, and hooks are the only other users of the pointer.
        unsafe { region(std::ptr::from_mut(self).cast(), items.start as u64, items.end as u64) };
        if let Some(panic) = self.panic.take() {
            std::panic::resume_unwind(Box::new(panic.0));
        }
        self.carefully(ReportingMonitor::compare_overwrites);
        if self.machine.context.aborted == 0 { Ok(()) } else { Err(GivenUp) }
    }

    /// Lets each sub-group go on that has met by itself. Gives the stop of the first that has.
    fn advance_sub_groups(&mut self, backlog: &mut Backlog) -> Result<Option<u32>, GivenUp> {
        let mut first = None;
        for (number, items) in self.machine.sub_groups().enumerate() {
            if backlog.holds_up(number) {
                continue;
            }
            let stop = self.machine.common_stop(items.clone());
            if let Some(stop) = stop.filter(|&stop| self.machine.level(stop) == ExecutionScope::SubGroup) {
                self.meet(stop, items.clone())?;
                self.resume(backlog, stop, items)?;
                first = first.or(Some(stop));
            } else {
                first = first.or(self.advance_active(backlog, items)?);
            }
        }
        Ok(first)
    }

    /// Of the points that a part of a sub-group may pass alone, serves the one of the lowest rank, if there is any.
    fn advance_active(&mut self, backlog: &mut Backlog, sub_group: Range<usize>) -> Result<Option<u32>, GivenUp> {
        let machine = &mut self.machine;
        let sync_point_ids = machine.sync_point_ids[sub_group.clone()]
            .iter()
            .filter(|&&stop| machine.level(stop) == ExecutionScope::Active);
        let Some(&stop) = sync_point_ids.min_by_key(|&&stop| machine.sync_point(stop).args.last().map(|rank| rank.1))
        else {
            return Ok(None);
        };
        let point = machine.sync_point(stop);
        let start = sub_group.start;
        let active: SmallVec<[usize; 32]> = sub_group.filter(|&item| machine.sync_point_ids[item] == stop).collect();
        if let SyncOp::Collective(_, collective) = point.sync {
            let size = if collective == Collective::Shuffle { 0 } else { machine.sync_argument(point, active[0], 1) };
            let cluster = |item: &usize| (item - start).checked_div(size as usize);
            for sub_objects in active.chunk_by(|a, b| cluster(a) == cluster(b)) {
                collectives::compute(machine, point, collective, start, sub_objects.iter().copied());
            }
        } else {
            self.carefully(|careful, _| careful.partial_barrier(&active));
        }
        active
            .chunk_by(|a, b| a + 1 == *b)
            .try_for_each(|run| self.resume(backlog, stop, run[0]..run[0] + run.len()))?;
        Ok(Some(stop))
    }

    /// Reports that the work-items cannot meet, and lets neighbours that wait at one place go on together.
    fn recover(&mut self, backlog: &mut Backlog) -> Result<(), GivenUp> {
        let Monitor::Reporting(careful) = &mut self.monitor else { return Err(GivenUp) };
        careful.diverged(&self.machine);
        crate::debugger::pause_here_if_asked();
        let mut start = 0;
        for run in self.machine.sync_point_ids.clone().chunk_by(u32::eq) {
            let items = start..start + run.len();
            start = items.end;
            if run[0] != FINISHED {
                self.meet(run[0], items.clone())?;
                self.resume(backlog, run[0], items)?;
            }
        }
        Ok(())
    }

    fn meet(&mut self, stop: u32, items: Range<usize>) -> Result<(), GivenUp> {
        let point = self.machine.sync_point(stop);
        let machine = &mut self.machine;
        match (point.sync, &mut self.monitor) {
            (SyncOp::Collective(level, collective), monitor) => {
                if collective == Collective::Broadcast
                    && machine.run.code.variant.arithmetic
                    && let Some(bad) = collectives::bad_source(machine, point, items.clone())
                {
                    let Monitor::Reporting(careful) = monitor else { return Err(GivenUp) };
                    careful.bad_broadcast(machine, stop, level, &bad, items.len());
                }
                collectives::compute(machine, point, collective, items.start, items)
            }
            (SyncOp::Barrier(level), Monitor::Reporting(careful)) => careful.barrier(machine, stop, level, items),
            (SyncOp::Barrier(level), Monitor::Speculative(fast)) => {
                machine.other_flags(point, items.clone()).is_none().then_some(()).ok_or(GivenUp)?;
                fast.barrier(level, machine.sync_argument(point, items.start, 0))
            }
            (SyncOp::AsyncCopy { element_size }, Monitor::Reporting(careful)) => {
                careful.start_copy(machine, stop, element_size.into(), items)?;
            }
            (SyncOp::Yield, _) => {}
            (SyncOp::WaitEvents, Monitor::Reporting(careful)) => careful.wait_for_copies(machine, stop, items),
            (SyncOp::AsyncCopy { element_size }, Monitor::Speculative(fast)) => {
                fast.start_copy(machine, point, element_size.into(), items).ok_or(GivenUp)?;
            }
            (SyncOp::WaitEvents, Monitor::Speculative(fast)) => {
                fast.wait_for_copies(machine, point, items).ok_or(GivenUp)?
            }
        }
        Ok(())
    }
}
