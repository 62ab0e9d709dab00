//! Asynchronous copies in fast code. Each function gives `None` for a doubt.

use std::ops::Range;

use clsan_passes::SyncPoint;
use smallvec::SmallVec;

use super::{Lanes, SpeculativeMonitor};
use crate::checks::Pointer;
use crate::exec::{AsyncCopy, Elements, Machine};

fn fits(pointer: Pointer, bytes: u64, room: u64) -> Option<()> {
    (pointer.address.wrapping_sub(pointer.base).checked_add(bytes)? <= room).then_some(())
}

impl SpeculativeMonitor<'_> {
    pub fn start_copy(
        &mut self,
        machine: &mut Machine,
        point: &SyncPoint,
        size: u64,
        items: Range<usize>,
    ) -> Option<()> {
        items.clone().all(|item| machine.differing_argument(point, items.start, item).is_none()).then_some(())?;
        let mut copy @ AsyncCopy { target, source, .. } = machine.async_copy(point, items.start, size);
        let rooms =
            [machine.objects.get(target.first.object).writable, machine.objects.get(source.first.object).readable];
        for (end, room) in [target, source].into_iter().zip(rooms).filter(|_| target.count > 0) {
            fits(end.first, end.step.checked_mul(end.count - 1)?.checked_add(size)?, room)?;
        }
        let is_packed = target.step == size && source.step == size;
        let (runs, bytes) = if is_packed { (target.count.min(1), target.count * size) } else { (target.count, size) };
        (0..runs).try_for_each(|run| self.copy_run(machine, [target, source], run, bytes))?;
        self.events += u64::from(copy.event == 0);
        copy.event = if copy.event == 0 { self.events } else { copy.event };
        items.for_each(|item| machine.answer(item, &[copy.event]));
        self.in_flight.extend(self.team.plan.races.then_some(copy));
        Some(())
    }

    fn copy_run(&mut self, machine: &mut Machine, ends: [Elements; 2], run: u64, bytes: u64) -> Option<()> {
        let [to, from] = ends.map(|end| end.get(run));
        let size = bytes as usize;
        for (end, writes) in [(from, false), (to, true)] {
            self.watch_copy(
                machine,
                end.object,
                writes,
                Lanes { addresses: &[end.address], mask: 1, bytes, poisons: true },
            )?;
        }
        machine.data(to.object, to.address, size).copy_from(machine.data(from.object, from.address, size));
        if machine.run.code.variant.uninit {
            let shadow = machine.shadow(from.object, from.address, size);
            if !self.has_shadow(to.object) {
                return shadow.is_zero().then_some(());
            }
            machine.shadow(to.object, to.address, size).copy_from(shadow);
        }
        Some(())
    }

    pub fn wait_for_copies(&mut self, machine: &mut Machine, point: &SyncPoint, items: Range<usize>) -> Option<()> {
        let mut agreed = SmallVec::<[u64; 4]>::new();
        for item in items.clone() {
            let (list, bytes) = machine.event_list(point, item);
            fits(list, bytes, machine.objects.get(list.object).readable).filter(|()| bytes > 0)?;
            machine.are_real_events(list, bytes, self.events).then_some(())?;
            if item == items.start {
                agreed.extend(machine.events_at(list, bytes));
            }
            machine.events_at(list, bytes).eq(agreed.iter().copied()).then_some(())?;
        }
        self.in_flight.retain(|copy| !agreed.contains(&copy.event));
        Some(())
    }
}
