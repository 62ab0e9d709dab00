//! Reports what the executor meets by itself: divergence, hangs, traps, and misused group functions.

use std::ops::Range;

use clsan_diagnostic::problem::kernel::KernelProblem;
use clsan_diagnostic::{Detail, Kind};
use clsan_ir::abi::FINISHED;
use clsan_ir::{ExecutionScope, SourceLocId, named_barrier};

use super::images;
use super::reporter::{Occurrence, Reporter, Subject};
use crate::debugger;
use crate::exec::{HookResult, Machine, Phase, Violation};
use crate::explain::{Facts, bad_broadcast, differing_iterations};

pub fn report(machine: &Machine, reporter: &mut Reporter, violation: Violation) -> HookResult {
    match violation {
        Violation::Divergence => {
            report_divergence(machine, reporter);
            debugger::pause_here_if_asked();
        }
        Violation::DifferingIterations { id, item } => {
            let occurrence = reporter.occurrence_at_sync_point(machine, Kind::BarrierDivergence, id, item);
            let finding = reporter.add(machine, occurrence, || differing_iterations(machine.sync_point(id)).into());
            reporter.symptoms.set_cause_in_group(machine, finding);
        }
        Violation::ZeroStride { site } => {
            let occurrence = reporter.occurrence_in(machine, 0, Kind::AsyncCopy, site);
            reporter.add(machine, occurrence, || KernelProblem::ZeroStride.into());
        }
        Violation::DifferingSync { id, item, problem } => {
            let occurrence = reporter.occurrence_at_sync_point(machine, Kind::BarrierDivergence, id, item);
            reporter.add(machine, occurrence, || Facts::Complete(problem));
        }
        Violation::UnsignalledBarrier { item, phase: Phase { barrier, producers, consumers, .. } } => {
            let id = (barrier != named_barrier::SPLIT).then_some(barrier);
            let point = machine.sync_point_ids[item];
            let occurrence = reporter.occurrence_at_sync_point(machine, Kind::BarrierDivergence, point, item);
            let problem = KernelProblem::UnsignalledBarrier { id, producers, consumers };
            let finding = reporter.add(machine, occurrence.varying_by((id, producers, consumers)), || problem.into());
            reporter.symptoms.set_cause_in_group(machine, finding);
        }
        Violation::BrokenBlockRule { site, rule, bytes } => {
            let occurrence = reporter.occurrence(machine, Kind::Misaligned, site).varying_by(rule);
            reporter.add(machine, occurrence, || KernelProblem::BrokenBlockRule(rule, Detail(bytes)).into());
        }
        Violation::BadBroadcast { id, scope, bad } => {
            let occurrence = reporter.occurrence_at_sync_point(machine, Kind::UndefinedArithmetic, id, bad.item);
            reporter.add(machine, occurrence, || bad_broadcast(scope, bad).into());
        }
        Violation::DifferingCopyArgument { site, item, argument } => {
            let occurrence = reporter.occurrence_in(machine, item as u32, Kind::AsyncCopy, site).varying_by(argument);
            let id = reporter.add(machine, occurrence, || KernelProblem::DifferingCopyArgument(argument).into());
            reporter.symptoms.set_cause(item as u32, id);
            // The copy is made with the first work-item's arguments.
            reporter.symptoms.set_cause_of_address(0, occurrence.loc, id);
        }
        Violation::UnknownEvent { site } => {
            let occurrence = reporter.occurrence(machine, Kind::AsyncCopy, site);
            reporter.add(machine, occurrence, || KernelProblem::UnknownEvent.into());
        }
        Violation::CopyNeverAwaited(copy) => {
            let object = copy.target.first.object;
            let mut occurrence = reporter.occurrence_in(machine, 0, Kind::AsyncCopy, copy.site).about(object);
            // An access during the copy has shown the same mistake.
            let early_access = reporter.find_on_other_line(Kind::AsyncCopy, object, occurrence.subject.line);
            occurrence.follows_from = early_access.or(occurrence.follows_from);
            reporter.add(machine, occurrence, || Facts::CopyNeverAwaited { object });
        }
        Violation::Image { site, object, image, fault } => {
            images::report_fault(machine, reporter, site, object, image, fault)
        }
        Violation::Spin { site, reads_shared_memory } => {
            let occurrence = reporter.occurrence(machine, Kind::Hang, site);
            return Err(reporter.stop_launch(machine, occurrence, KernelProblem::Spin { reads_shared_memory }));
        }
        Violation::Livelock { id } => {
            let occurrence = reporter.occurrence_at_sync_point(machine, Kind::Hang, id, 0);
            let waits_for_memory = Detail(machine.run.prepared.usage.may_spin);
            return Err(reporter.stop_launch(machine, occurrence, KernelProblem::Livelock { waits_for_memory }));
        }
        Violation::Trap { site, why } => {
            let occurrence = reporter.occurrence(machine, Kind::Assertion, site);
            return Err(reporter.stop_launch(machine, occurrence, KernelProblem::Trap(why.into())));
        }
        Violation::Unsupported { site, problem } => {
            // It is never folded into a cause: whatever led here, the rest of the launch is not checked.
            let occurrence = Occurrence { follows_from: None, ..reporter.occurrence(machine, Kind::Unsupported, site) };
            return Err(reporter.stop_launch(machine, occurrence, *problem));
        }
    }
    Ok(())
}

pub fn check_watchdog(machine: &Machine, reporter: &mut Reporter, site: Option<u32>, groups_done: u64) -> HookResult {
    let Some(halt) = machine.run.watchdog.halt() else { return Ok(()) };
    let occurrence = Occurrence::new(Kind::Hang, Subject::default(), SourceLocId::default(), machine.item());
    Err(reporter.stop_launch(machine, occurrence, Facts::Halt { halt, site, groups_done }))
}

/// Blames the work-items that are absent from the first sync point at which a sub-group, or else the group, waits.
fn report_divergence(machine: &Machine, reporter: &mut Reporter) {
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
