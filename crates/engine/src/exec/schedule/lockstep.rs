//! Runs a group whose code has steps, which [`clsan_passes::lockstep`] describes.
//!
//! The sub-groups take turns. In its turn, one passes the step of the lowest rank again and again, until it has passed
//! another sync point or must wait for the rest of the group. As on a GPU, work-items that have left a wait loop stay
//! behind it until the rest of their sub-group has, so a lock that they contend for is a deadlock.

use std::ops::Range;

use clsan_ir::abi::FINISHED;
use clsan_ir::{ExecutionScope, SyncOp};

use super::wait_queues::WaitQueues;
use crate::exec::hangs::BarrierLivelockDetector;
use crate::exec::{Event, HookResult, Monitor, Worker};

/// How a sub-group's turn has ended, from the least progress to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    /// It could not move at all.
    Blocked,
    /// A wait loop has repeated itself.
    Waits,
    /// It has passed steps, or a wait loop's state has changed.
    Moved,
    /// It has passed this barrier or collective.
    Passed(u32),
}

/// By work-item: the yield that it passed last, and the state of its loop there if that has one.
type WaitStates = [Option<(u32, u64)>];

impl<M: Monitor> Worker<'_, M> {
    /// Call once all work-items have run to their first sync point.
    pub(super) fn run_in_lockstep(&mut self, waits: &mut WaitQueues) -> HookResult {
        let all = 0..self.machine.items();
        let mut livelock = BarrierLivelockDetector::default();
        let states = &mut vec![None; all.len()];
        loop {
            let mut round = Turn::Blocked;
            for sub_group in self.machine.sub_groups() {
                round = round.max(self.take_turn(waits, states, sub_group)?);
            }
            // A loop that repeats itself while something else moves may yet end. If nothing does, its polls report it.
            if round >= Turn::Moved {
                self.machine.spin = Default::default();
            }
            if let Turn::Passed(id) = round {
                self.check_livelock(&mut livelock, id)?;
            }
            if round != Turn::Blocked {
                continue;
            }
            match self.machine.common_sync_point(all.clone()) {
                Some(FINISHED) => return Ok(()),
                Some(id) => {
                    self.check_livelock(&mut livelock, id)?;
                    self.pass(waits, id, all.clone())?;
                }
                None => self.recover_from_divergence(waits)?,
            }
        }
    }

    fn take_turn(&mut self, waits: &mut WaitQueues, states: &mut WaitStates, items: Range<usize>) -> HookResult<Turn> {
        let mut turn = Turn::Blocked;
        while let Some(id) = self.machine.lowest_ranked(items.clone()) {
            let ids = &self.machine.sync_point_ids[items.clone()];
            let lanes = ids.iter().rev().fold(0, |lanes, &at| lanes << 1 | u64::from(at == id));
            match self.machine.sync_point(id).sync {
                SyncOp::Step => {
                    self.event(Event::Step { first: items.start, lanes });
                    self.run_lanes(id, items.start, lanes)?;
                    turn = Turn::Moved;
                }
                SyncOp::Yield => return self.pass_yield(states, id, items.start, lanes),
                _ => return self.pass_active(waits, id, items).map(|()| Turn::Passed(id)),
            }
        }
        match self.machine.common_sync_point(items.clone()) {
            Some(id) if self.machine.scope_of(id) == ExecutionScope::SubGroup => {
                self.pass(waits, id, items).map(|()| Turn::Passed(id))
            }
            _ => Ok(turn),
        }
    }

    fn pass_yield(&mut self, states: &mut WaitStates, id: u32, first: usize, lanes: u64) -> HookResult<Turn> {
        let machine = &self.machine;
        let mut has_changed = false;
        for item in (0..u64::BITS as usize).filter(|lane| lanes >> lane & 1 != 0).map(|lane| first + lane) {
            let [repeats, state] = [0, 1].map(|position| machine.sync_argument(machine.sync_point(id), item, position));
            let state = (repeats != 0).then_some((id, state));
            has_changed |= std::mem::replace(&mut states[item], state) != state || state.is_none();
        }
        self.run_lanes(id, first, lanes)?;
        Ok(if has_changed { Turn::Moved } else { Turn::Waits })
    }

    /// Resumes the work-items that have a bit in `lanes`, where bit 0 stands for `first`.
    fn run_lanes(&mut self, id: u32, first: usize, mut lanes: u64) -> HookResult {
        while lanes != 0 {
            let start = lanes.trailing_zeros();
            let end = start + (lanes >> start).trailing_ones();
            self.run_region(id, first + start as usize..first + end as usize)?;
            lanes &= u64::MAX.checked_shl(end).unwrap_or(0);
        }
        Ok(())
    }
}
