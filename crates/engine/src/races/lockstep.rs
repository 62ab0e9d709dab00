//! The order that lockstep gives to the accesses of one sub-group.
//!
//! One step precedes another if a work-item has passed both, or through a chain of such steps. An access is ordered
//! before those of the steps that its own precedes. So two accesses stay unordered if they are in one step, or on two
//! sides of a divergent branch.
//!
//! The work-items that last passed the same step share a vector clock, which changes only where they part or meet.

use super::Epoch;

const LANES: usize = u64::BITS as usize;

/// The last step of some work-items. Masks have a bit for each work-item of the sub-group.
struct Step {
    /// Those that passed it.
    lanes: u64,
    /// Those of them that have passed no later one.
    remaining: u64,
    start: Epoch,
    /// The epoch in which the group's next step started.
    end: Epoch,
    /// For each work-item that did not pass it: its accesses before this epoch precede the step.
    clock: [Epoch; LANES],
}

impl Step {
    /// The epoch before which a work-item's accesses precede this step.
    fn bound(&self, lane: usize) -> Epoch {
        if self.lanes >> lane & 1 != 0 { self.start } else { self.clock[lane] }
    }
}

#[derive(Default)]
pub struct Lockstep {
    /// By sub-group, with the latest step last. It stays empty for code without steps.
    steps: Vec<Vec<Step>>,
    /// The sub-group that has passed the latest.
    running: usize,
}

impl Lockstep {
    pub fn start_group(&mut self) {
        self.steps.iter_mut().for_each(Vec::clear);
    }

    /// Some work-items of a sub-group pass a step, with which the epoch `now` starts.
    pub fn step(&mut self, sub_group: usize, lanes: u64, now: Epoch) {
        if self.steps.len() <= sub_group {
            self.steps.resize_with(sub_group + 1, Vec::new);
        }
        if let Some(latest) = self.steps[std::mem::replace(&mut self.running, sub_group)].last_mut() {
            latest.end = now;
        }
        let steps = &mut self.steps[sub_group];
        if let Some(latest) = steps.last_mut().filter(|latest| latest.lanes == lanes) {
            latest.start = now;
            return;
        }
        let mut clock = [0; LANES];
        for earlier in steps.iter_mut().filter(|earlier| earlier.remaining & lanes != 0) {
            for (lane, known) in clock.iter_mut().enumerate() {
                *known = if earlier.lanes >> lane & 1 != 0 { earlier.end } else { earlier.clock[lane] }.max(*known);
            }
            earlier.remaining &= !lanes;
        }
        steps.retain(|earlier| earlier.remaining != 0);
        steps.push(Step { lanes, remaining: lanes, start: now, end: now, clock });
    }

    fn last_step(&self, sub_group: usize, lane: usize) -> Option<&Step> {
        self.steps.get(sub_group)?.iter().rfind(|step| step.remaining >> lane & 1 != 0)
    }

    /// Whether an access by `earlier_lane` in an epoch precedes what `lane` of the same sub-group does now.
    #[inline]
    pub fn is_before(&self, sub_group: usize, earlier_lane: usize, epoch: Epoch, lane: usize) -> bool {
        self.last_step(sub_group, lane).is_some_and(|step| epoch < step.bound(earlier_lane))
    }

    /// All of the sub-group's accesses before this epoch precede what `lane` does now.
    pub fn ordered_until(&self, sub_group: usize, lane: usize) -> Epoch {
        let Some(own) = self.last_step(sub_group, lane) else { return 0 };
        let bounds = self.steps[sub_group].iter().flat_map(|step| {
            let lanes = (0..LANES).filter(|lane| step.remaining >> lane & 1 != 0);
            lanes.map(|lane| own.bound(lane)).filter(|&bound| bound <= step.start)
        });
        bounds.min().unwrap_or(0)
    }
}
