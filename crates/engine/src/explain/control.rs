//! Kernels that do not get to their end: divergence, hangs, traps, and what clsan cannot run.

use clsan_diagnostic::{Diagnostic, Kind};
use clsan_ir::abi::FINISHED;
use clsan_ir::{ExecutionScope, SourceLocId, SyncOp};

use super::DiagnosticContext;
use crate::exec::{BadBroadcast, Halt};

fn team(level: ExecutionScope) -> &'static str {
    if level == ExecutionScope::SubGroup { "sub-group" } else { "group" }
}

impl DiagnosticContext<'_> {
    /// `sync_point_ids` are those of the work-items that should all be at `stop`, and `other` is that of the example.
    pub fn divergence(&self, loc: SourceLocId, stop: u32, sync_point_ids: &[u32], other: u32) -> Diagnostic {
        let point = |stop: u32| &self.run.code.executable.sync_points[stop as usize - 1];
        let (what, level) = match point(stop).sync {
            SyncOp::Barrier(level) => ("barrier", level),
            SyncOp::Collective(level, _) => ("collective function", level),
            SyncOp::AsyncCopy { .. } => ("asynchronous copy", ExecutionScope::WorkGroup),
            SyncOp::WaitEvents | SyncOp::Yield => ("wait", ExecutionScope::WorkGroup),
        };
        let team = team(level);
        let count = |wanted: u32| sync_point_ids.iter().filter(|&&stop| stop == wanted).count();
        let message =
            format!("only {} of the {} work-items of a {team} reach this {what}", count(stop), sync_point_ids.len());
        let diagnostic = self.begin(Kind::BarrierDivergence, loc, message).label("not reached");
        if other == FINISHED {
            return diagnostic.note(format!("{} returned from the kernel without it", count(FINISHED))).help(format!(
                "all work-items of a {team} must reach it equally often; instead of returning or leaving a loop early, \
                 let them skip the work and keep the {what} outside the `if`"
            ));
        }
        diagnostic
            .related(format!("{} wait here instead", count(other)), self.site(point(other).loc))
            .help(format!("all work-items of a {team} must reach the same {what}; move it out of the branch or loop that they take differently"))
    }

    pub fn differing_flags(&self, loc: SourceLocId) -> Diagnostic {
        self.begin(Kind::BarrierDivergence, loc, "the work-items pass different flags to this barrier")
            .label("differs from those of the first work-item")
            .help("pass the same flags in all work-items; name every memory that any of them needs")
    }

    pub fn bad_broadcast(
        &self,
        loc: SourceLocId,
        level: ExecutionScope,
        bad: &BadBroadcast,
        size: usize,
    ) -> Diagnostic {
        let team = team(level);
        let &BadBroadcast { source, first_source, .. } = bad;
        let begin = |message| self.begin(Kind::UndefinedArithmetic, loc, message);
        if source == first_source {
            return begin(format!("broadcast from work-item {source} of a {team} that has {size}"))
                .label("the result is undefined")
                .help(format!("take the id from the {team}'s own size; the last one may be smaller than the others"));
        }
        let way_out = if level == ExecutionScope::SubGroup { "use a shuffle" } else { "go through local memory" };
        begin(format!("the work-items of a {team} pass different ids to this broadcast"))
            .label(format!("{source} where the first passed {first_source}"))
            .help(format!("pass one id in all work-items; for a source of its own in each, {way_out}"))
    }

    pub fn spin(&self, loc: SourceLocId, reads_shared_memory: bool) -> Diagnostic {
        if !reads_shared_memory {
            return self
                .begin(Kind::Hang, loc, "this loop never ends")
                .label("each round is the same as the last")
                .help("see that the loop changes what its condition tests");
        }
        self.begin(Kind::Hang, loc, "this loop waits for memory that nothing will change")
            .label("each round is the same as the last")
            .note(
                "while one work-item spins, a device need not run any other, in its own sub-group or in a later group",
            )
            .help("wait for work-items of the same group with a barrier, and for other groups by ending the launch")
    }

    pub fn endless_bad_accesses(&self, loc: SourceLocId, count: u64) -> Diagnostic {
        self.begin(Kind::Hang, loc, "this loop keeps accessing memory outside its object")
            .label(format!("{count} accesses were dropped"))
            .note("the launch was stopped here, so its results are incomplete")
            .help("end the loop at the object's size; a read outside it gives 0, which a search may never accept")
    }

    pub fn rut(&self, loc: SourceLocId) -> Diagnostic {
        let diagnostic = self.begin(Kind::Hang, loc, "the loop in which the group meets here never ends");
        let diagnostic = diagnostic.label("each round is the same as the last");
        if !self.run.prepared.usage.waits {
            return diagnostic.help("see that the loop changes what its condition tests");
        }
        diagnostic
            .note("while one group waits, a device need not start any other")
            .help("wait for other groups by ending the launch")
    }

    /// `site` is the loop that was running, if any.
    pub fn halt(&self, halt: Halt, site: Option<u32>, groups_done: u64) -> Diagnostic {
        let name = &self.run.info.name;
        let groups = self.run.launch.range.groups();
        let loc = site.map(|site| self.run.code.loc(site)).unwrap_or_default();
        let (message, help) = match halt {
            Halt::Interrupted => (
                format!("kernel `{name}` was interrupted"),
                "if it should have ended by now, see whether this code can run for ever",
            ),
            Halt::TimedOut(limit) => (
                format!("kernel `{name}` was still running after {} s", limit.as_secs_f64()),
                "see whether this code can run for ever, or raise --kernel-timeout",
            ),
        };
        let progress = format!("about {groups_done} of its {groups} groups had finished");
        self.begin(Kind::Hang, loc, message).label("it was here").note(progress).help(help)
    }

    pub fn trap(&self, loc: SourceLocId, why: &str) -> Diagnostic {
        self.begin(Kind::Assertion, loc, format!("the kernel reached {why}")).note("the launch was stopped here")
    }

    pub fn unsupported(&self, loc: SourceLocId, what: &str) -> Diagnostic {
        self.begin(Kind::Unsupported, loc, format!("clsan cannot run {what}"))
            .note("the launch was stopped here, so its results are incomplete")
    }
}
