//! Reports kernels that do not reach their end as they should: divergence, hangs, traps and unsupported operations.

use std::ops::Range;

use clsan_diagnostic::problem::kernel::KernelProblem;
use clsan_diagnostic::{Detail, Kind};
use clsan_ir::abi::FINISHED;
use clsan_ir::{ExecutionScope, SourceLocId};
use clsan_passes::SiteKind;

use super::reporter::{Occurrence, Reporter, Subject};
use crate::exec::{HookResult, Machine, SpinDetector};
use crate::explain::Facts;

#[derive(Default)]
pub struct HangCheck {
    pub spin: SpinDetector,
}

impl HangCheck {
    pub fn poll(&mut self, machine: &Machine, reporter: &mut Reporter, site: u32, state: u64) -> HookResult {
        if let SiteKind::Loop { has_state: true, reads_shared_memory } = machine.run.code.site(site).kind
            && self.spin.is_stuck(machine, site, state)
        {
            let occurrence = reporter.occurrence(machine, Kind::Hang, site);
            return Err(reporter.stop_launch(machine, occurrence, KernelProblem::Spin { reads_shared_memory }));
        }
        Ok(())
    }
}

pub fn check_watchdog(machine: &Machine, reporter: &mut Reporter, site: Option<u32>, groups_done: u64) -> HookResult {
    let Some(halt) = machine.run.watchdog.halt() else { return Ok(()) };
    let occurrence = Occurrence::new(Kind::Hang, Subject::default(), SourceLocId::default(), machine.item());
    Err(reporter.stop_launch(machine, occurrence, Facts::Halt { halt, site, groups_done }))
}

pub fn report_livelock(machine: &Machine, reporter: &mut Reporter, id: u32) -> HookResult {
    let occurrence = reporter.occurrence_at_sync_point(machine, Kind::Hang, id, 0);
    Err(reporter.stop_launch(
        machine,
        occurrence,
        KernelProblem::Livelock { waits_for_memory: Detail(machine.run.prepared.usage.waits) },
    ))
}

pub fn report_trap(machine: &Machine, reporter: &mut Reporter, site: u32, why: &str) -> HookResult {
    let occurrence = reporter.occurrence(machine, Kind::Assertion, site);
    Err(reporter.stop_launch(machine, occurrence, KernelProblem::Trap(why.into())))
}

pub fn report_unsupported(machine: &Machine, reporter: &mut Reporter, site: u32, problem: KernelProblem) -> HookResult {
    // It is never folded into a cause: whatever led here, the rest of the launch is not checked.
    let occurrence = Occurrence { follows_from: None, ..reporter.occurrence(machine, Kind::Unsupported, site) };
    Err(reporter.stop_launch(machine, occurrence, problem))
}

/// Returns the fence flags that the barrier is taken to have.
pub fn check_barrier_flags(machine: &Machine, reporter: &mut Reporter, id: u32, items: Range<usize>) -> u64 {
    let point = machine.sync_point(id);
    let Some(item) = machine.first_with_other_flags(point, items.clone()) else {
        return machine.sync_argument(point, items.start, 0);
    };
    let occurrence = reporter.occurrence_at_sync_point(machine, Kind::BarrierDivergence, id, item);
    reporter.add(machine, occurrence, || KernelProblem::DifferingBarrierFlags.into());
    // A race across this barrier would only be a symptom.
    u64::MAX
}

/// Blames the work-items that are absent from the first sync point at which a sub-group, or else the group, waits.
pub fn report_divergence(machine: &Machine, reporter: &mut Reporter) {
    let ids = &machine.sync_point_ids;
    let is_split =
        |items: &Range<usize>| ids[items.clone()].iter().any(|&id| machine.scope_of(id) == ExecutionScope::SubGroup);
    let (scope, items) = match machine.sub_groups().find(is_split) {
        Some(items) => (ExecutionScope::SubGroup, items),
        None => (ExecutionScope::WorkGroup, 0..machine.items()),
    };
    let waiting = &ids[items.clone()];
    let Some(&expected) = waiting.iter().find(|&&id| id != FINISHED && machine.scope_of(id) == scope) else { return };
    let mut finding = None;
    for absent in items.filter(|&item| ids[item] != expected) {
        let occurrence = reporter.occurrence_at_sync_point(machine, Kind::BarrierDivergence, expected, absent);
        let facts = || Facts::Divergence { expected, sync_point_ids: waiting.into(), other: ids[absent] };
        finding = Some(reporter.add(machine, occurrence, facts));
    }
    finding.into_iter().for_each(|finding| reporter.symptoms.set_cause_in_group(machine, finding));
}
