//! Reductions, scans and shuffles over the work-items that wait at one sync point.

use std::ops::Range;

use clsan_ir::abi::origin::{COMPUTED, Origin};
use clsan_ir::{Collective, ReduceOp, SyncOp, Type};
use clsan_passes::SyncPoint;
use half::f16;
use smallvec::SmallVec;

use super::{Event, HookResult, Machine, Monitor, Violation, Worker};

/// A value, its shadow bits, and their origin.
type Shadowed = [u64; 3];

impl<M: Monitor> Worker<'_, M> {
    /// Carries out the collective at a sync point for `items`, which are some or all of this group or sub-group.
    pub(super) fn run_collective(
        &mut self,
        id: u32,
        group: Range<usize>,
        items: impl Iterator<Item = usize> + Clone,
    ) -> HookResult {
        let point = self.machine.sync_point(id);
        let SyncOp::Collective(scope, collective) = point.sync else { return Ok(()) };
        let is_checked = self.machine.run.code.variant.arithmetic;
        if collective == Collective::Broadcast
            && is_checked
            && let Some(bad) = check_broadcast(&self.machine, point, items.clone())
        {
            self.monitor.violation(&self.machine, Violation::BadBroadcast { id, scope, bad })?;
        }
        let unserved = compute(&self.machine, point, collective, group.start, items);
        // Kernels shuffle from beyond the edge and then discard the value, so only its use is a mistake.
        let site = self.machine.run.code.site_of_sync_point(id);
        for (item, own, source) in unserved {
            // In lockstep the source's register is read, whether it is active or not.
            let held = point.held.filter(|_| self.machine.run.launch.options.lockstep && source < group.len() as u64);
            let value = held.map_or(own, |slot| self.machine.read_slot(group.start + source as usize, slot));
            if !is_checked {
                self.machine.write_results(item, &[value]);
                continue;
            }
            let origin = Origin::Arithmetic { site, item: item as u16 }.pack() | COMPUTED;
            self.machine.write_results(item, &[value, point.args[0].0.mask(), origin]);
            self.event(Event::Operands { site, item: item as u32, numbers: [source, group.len() as u64, 0, value] });
        }
        Ok(())
    }
}

/// The index of a shuffle counts from the work-item `start`. Returns each work-item whose source is not among `items`,
/// with its own value, which it keeps, and that source.
fn compute(
    machine: &Machine,
    point: &SyncPoint,
    collective: Collective,
    start: usize,
    items: impl Iterator<Item = usize> + Clone,
) -> SmallVec<[(usize, u64, u64); 32]> {
    let mut unserved = SmallVec::new();
    let ty = point.args[0].0;
    let is_tracked = point.results > 1;
    let lanes = items.clone().map(|item| {
        let argument = |position| machine.sync_argument(point, item, position);
        if is_tracked { [argument(0), argument(2), argument(3)] } else { [argument(0), 0, 0] }
    });
    let lanes: SmallVec<[Shadowed; 32]> = lanes.collect();
    let join = |op, [a, a_bits, a_origin]: Shadowed, [b, b_bits, b_origin]: Shadowed| {
        let origin = if a_bits != 0 { a_origin } else { b_origin };
        [combine(op, ty, a, b), if a_bits | b_bits != 0 { ty.mask() } else { 0 }, origin | COMPUTED]
    };
    let total = match collective {
        Collective::Reduce(op) => lanes.iter().copied().reduce(|a, b| join(op, a, b)),
        _ => None,
    };
    let mut before: Option<Shadowed> = None;
    for (item, &lane) in items.clone().zip(&lanes) {
        let mut extend = |op| before.replace(before.map_or(lane, |before| join(op, before, lane)));
        let result = match collective {
            Collective::Reduce(_) => total,
            Collective::InclusiveScan(op) => (extend(op), before).1,
            Collective::ExclusiveScan(op) => extend(op).or(Some([identity(op, ty), 0, 0])),
            Collective::Shuffle | Collective::Broadcast => {
                let index = machine.sync_argument(point, item, 1) as usize;
                // Only when some work-items are missing can the index differ from the position.
                let is_direct = items.clone().nth(index) == Some(start.wrapping_add(index));
                let position = is_direct.then_some(index).or_else(|| items.clone().position(|at| at - start == index));
                unserved.extend(position.is_none().then_some((item, lane[0], index as u64)));
                position.map(|position| lanes[position])
            }
        };
        machine.write_results(item, &result.unwrap_or(lane)[..point.results]);
    }
    unserved
}

/// A work-item whose source for a broadcast differs from the first work-item's.
#[derive(Clone, Copy)]
pub struct BadBroadcast {
    pub item: usize,
    pub source: u64,
    pub first_source: u64,
}

fn check_broadcast(
    machine: &Machine,
    point: &SyncPoint,
    mut items: impl Iterator<Item = usize>,
) -> Option<BadBroadcast> {
    let first_source = machine.sync_argument(point, items.next()?, 1);
    items.find_map(|item| {
        let source = machine.sync_argument(point, item, 1);
        (source != first_source).then_some(BadBroadcast { item, source, first_source })
    })
}

/// Reads a float, or a half in an `i16`.
pub fn to_float(ty: Type, bits: u64) -> f64 {
    match ty.bits() {
        16 => f16::from_bits(bits as u16).into(),
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

fn from_float(ty: Type, value: f64) -> u64 {
    match ty.bits() {
        16 => f16::from_f64(value).to_bits().into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

fn combine(op: ReduceOp, ty: Type, a: u64, b: u64) -> u64 {
    let float = |op: fn(f64, f64) -> f64| from_float(ty, op(to_float(ty, a), to_float(ty, b)));
    let a = a & ty.mask();
    let b = b & ty.mask();
    ty.mask()
        & match op {
            ReduceOp::Add => a.wrapping_add(b),
            ReduceOp::Mul => a.wrapping_mul(b),
            ReduceOp::SMin => ty.signed(a).min(ty.signed(b)) as u64,
            ReduceOp::SMax => ty.signed(a).max(ty.signed(b)) as u64,
            ReduceOp::UMin => a.min(b),
            ReduceOp::UMax => a.max(b),
            ReduceOp::And => a & b,
            ReduceOp::Or => a | b,
            ReduceOp::Xor => a ^ b,
            ReduceOp::FAdd => float(|a, b| a + b),
            ReduceOp::FMul => float(|a, b| a * b),
            ReduceOp::FMin => float(f64::min),
            ReduceOp::FMax => float(f64::max),
        }
}

fn identity(op: ReduceOp, ty: Type) -> u64 {
    match op {
        ReduceOp::Add | ReduceOp::UMax | ReduceOp::Or | ReduceOp::Xor | ReduceOp::FAdd => 0,
        ReduceOp::Mul => 1,
        ReduceOp::SMin => ty.mask() >> 1,
        ReduceOp::SMax => ty.mask() ^ ty.mask() >> 1,
        ReduceOp::UMin | ReduceOp::And => ty.mask(),
        ReduceOp::FMul => from_float(ty, 1.0),
        ReduceOp::FMin => from_float(ty, f64::INFINITY),
        ReduceOp::FMax => from_float(ty, f64::NEG_INFINITY),
    }
}
