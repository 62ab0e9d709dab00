//! Asynchronous copies in speculative code.

use std::ops::Range;

use clsan_passes::bounds::fits;
use smallvec::SmallVec;

use super::SpeculativeMonitor;
use crate::exec::{AsyncCopy, Elements, HookResult, LaneAccess, Machine, Pointer, abort_if};

fn check_bounds(pointer: Pointer, bytes: u64, size: u64) -> HookResult {
    abort_if(!fits(pointer.address.wrapping_sub(pointer.base), bytes, size))
}

fn check_elements(elements: Elements, size: u64) -> HookResult {
    let Some(last) = elements.count.checked_sub(1) else { return Ok(()) };
    check_bounds(elements.first, elements.step.saturating_mul(last).saturating_add(elements.size), size)
}

pub fn start(
    monitor: &mut SpeculativeMonitor,
    machine: &Machine,
    id: u32,
    size: u64,
    items: Range<usize>,
) -> HookResult {
    let point = machine.sync_point(id);
    abort_if(items.clone().any(|item| machine.differing_argument(point, items.start, item).is_some()))?;
    let mut copy @ AsyncCopy { target, source, .. } = machine.async_copy(point, items.start, size);
    check_elements(target, machine.descriptor(target.first.object).writable)?;
    check_elements(source, machine.descriptor(source.first.object).readable)?;
    let is_contiguous = target.step == size && source.step == size;
    let (runs, bytes) = if is_contiguous { (target.count.min(1), target.count * size) } else { (target.count, size) };
    (0..runs).try_for_each(|run| copy_bytes(monitor, machine, target.get(run), source.get(run), bytes))?;
    if copy.event == 0 {
        monitor.events += 1;
        copy.event = monitor.events;
    }
    items.for_each(|item| machine.write_results(item, &[copy.event]));
    monitor.in_flight.extend(monitor.plan.races.then_some(copy));
    Ok(())
}

fn copy_bytes(
    monitor: &mut SpeculativeMonitor,
    machine: &Machine,
    to: Pointer,
    from: Pointer,
    bytes: u64,
) -> HookResult {
    monitor.track_copy(machine, from.object, false, LaneAccess::scalar(&from.address, bytes, true))?;
    monitor.track_copy(machine, to.object, true, LaneAccess::scalar(&to.address, bytes, true))?;
    let size = bytes as usize;
    machine.data(to.object, to.address, size).copy_from(machine.data(from.object, from.address, size));
    if machine.run.code.variant.uninit {
        let shadow = machine.shadow(from.object, from.address, size);
        if !monitor.has_shadow(to.object) {
            return abort_if(!shadow.is_zero());
        }
        machine.shadow(to.object, to.address, size).copy_from(shadow);
    }
    Ok(())
}

pub fn wait(monitor: &mut SpeculativeMonitor, machine: &Machine, id: u32, items: Range<usize>) -> HookResult {
    let point = machine.sync_point(id);
    let mut first_list = SmallVec::<[u64; 4]>::new();
    for item in items.clone() {
        let (list, bytes) = machine.event_list(point, item);
        check_bounds(list, bytes, machine.descriptor(list.object).readable)?;
        abort_if(bytes == 0 || !machine.are_valid_events(list, bytes, monitor.events))?;
        if item == items.start {
            first_list.extend(machine.events_at(list, bytes));
        }
        abort_if(machine.events_at(list, bytes).ne(first_list.iter().copied()))?;
    }
    monitor.in_flight.retain(|copy| !first_list.contains(&copy.event));
    Ok(())
}
