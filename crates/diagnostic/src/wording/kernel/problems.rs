//! One arm for each [`KernelProblem`]. Those with many cases have a module of their own.

use super::{Context, Text, printf, values};
use crate::Detail;
use crate::problem::kernel::{CopyArgument, KernelProblem, Scope, SyncKind};

const SAME_ROUND: &str = "each round is the same as the last";
const CHANGE_CONDITION: &str = "see that the loop changes what its condition tests";
const INCOMPLETE: &str = "the launch was stopped here, so its results are incomplete";

impl Context<'_> {
    pub(super) fn problem(self, problem: &KernelProblem) -> Text {
        use KernelProblem::*;
        let wait = self.dialect.wait_for_copy;
        let group = |scope: &Scope| if *scope == Scope::SubGroup { "sub-group" } else { "group" };
        let unsupported = |what: &str| Text::new(format!("clsan cannot run {what}")).note(INCOMPLETE);
        match problem {
            Access { operation, size, violation, object } => self.access(*operation, *size, violation, object),
            Race { name, operations, same_group, details } => self.race(name, *operations, *same_group, details),
            Uninit(origin, used) => values::uninit(origin, used),
            Arithmetic { fault, used_at } => {
                values::arithmetic(fault).with(used_at.as_ref(), |text, place| text.related("used here", place))
            }
            Image { name, fault, sampler, .. } => self.image(name, fault, sampler.as_ref()),
            Printf { conversion, fault } => printf::text(conversion, fault),

            AccessDuringCopy { operation, name, fills, copy, .. } => {
                let doing = if *fills { "filling" } else { "reading" };
                Text::new(format!("{operation} of {name} while an asynchronous copy is still {doing} it"))
                    .related("the copy starts here", &copy.0)
                    .help(format!("call {wait} on the copy's event first"))
            }
            CopyNeverAwaited { name, .. } => {
                Text::new(format!("the kernel ends without waiting for its asynchronous copy into {name}"))
                    .help(format!("call {wait} on the copy's event before the kernel returns"))
            }
            DifferingCopyArgument(argument) => {
                let argument = match argument {
                    CopyArgument::Destination => "destination",
                    CopyArgument::Source => "source",
                    CopyArgument::Count => "number of elements",
                    CopyArgument::Stride => "stride",
                    CopyArgument::Event => "event",
                    CopyArgument::EventList => "list of events",
                };
                Text::new(format!("the work-items of a group pass a different {argument} here"))
                    .label("differs from that of the group's first work-item")
                    .help("the group makes one copy together, so compute the arguments from `get_group_id`, not from the work-item's own id")
            }
            UnknownEvent => Text::new("a wait for an event that no copy has returned")
                .label("the event was never set, or holds something else")
                .help("wait only for what `async_work_group_copy` returned, on the paths where it was called; the count is that of the events"),

            Divergence { sync, scope, arrived, size, others: Detail((others, elsewhere)) } => {
                let group = group(scope);
                let what = match sync {
                    SyncKind::Barrier => "barrier",
                    SyncKind::Collective => "collective function",
                    SyncKind::AsyncCopy => "asynchronous copy",
                    SyncKind::Wait => "wait",
                };
                let text = Text::new(format!("only {arrived} of the {size} work-items of a {group} reach this {what}"))
                    .label("not reached");
                match elsewhere {
                    None => text.note(format!("{others} returned from the kernel without it")).help(format!(
                        "all work-items of a {group} must reach it equally often; instead of returning or leaving a \
                         loop early, let them skip the work and keep the {what} outside the `if`"
                    )),
                    Some(place) => text.related(format!("{others} wait here instead"), place).help(format!(
                        "all work-items of a {group} must reach the same {what}; move it out of the branch or loop \
                         that they take differently"
                    )),
                }
            }
            DifferingBarrierFlags => Text::new("the work-items pass different flags to this barrier")
                .label("differs from those of the first work-item")
                .help("pass the same flags in all work-items; name every memory that any of them needs"),
            BroadcastOutOfRange { scope, source, size } => {
                let group = group(scope);
                Text::new(format!("broadcast from work-item {source} of a {group} that has {size}"))
                    .label("the result is undefined")
                    .help(format!("take the id from the {group}'s own size; the last one may be smaller than the others"))
            }
            DifferingBroadcastSource { scope, sources: Detail([source, first]) } => {
                let alternative = if *scope == Scope::SubGroup { "use a shuffle" } else { "go through local memory" };
                Text::new(format!("the work-items of a {} pass different ids to this broadcast", group(scope)))
                    .label(format!("{source} where the first passed {first}"))
                    .help(format!("pass one id in all work-items; for a source of its own in each, {alternative}"))
            }

            Spin { reads_shared_memory: false } => {
                Text::new("this loop never ends").label(SAME_ROUND).help(CHANGE_CONDITION)
            }
            Spin { reads_shared_memory: true } => Text::new("this loop waits for memory that nothing will change")
                .label(SAME_ROUND)
                .note("while one work-item spins, a device need not run any other, in its own sub-group or in a later group")
                .help("wait for work-items of the same group with a barrier, and for other groups by ending the launch"),
            Livelock { waits_for_memory: Detail(waits) } => Text::new("the loop in which the group meets here never ends")
                .label(SAME_ROUND)
                .with(waits.then_some("while one group waits, a device need not start any other"), Text::note)
                .help(if *waits { "wait for other groups by ending the launch" } else { CHANGE_CONDITION }),
            EndlessBadAccesses { dropped } => Text::new("this loop keeps accessing memory outside its object")
                .label(format!("{} accesses were dropped", dropped.0))
                .note(INCOMPLETE)
                .help("end the loop at the object's size; a read outside it gives 0, which a search may never accept"),
            Halted { kernel, timeout, groups_done: Detail(done) } => {
                let text = match timeout.map(|limit| limit.as_secs_f64()) {
                    None => Text::new(format!("kernel `{kernel}` was interrupted"))
                        .help("if it should have ended by now, see whether this code can run for ever"),
                    Some(seconds) => Text::new(format!("kernel `{kernel}` was still running after {seconds} s"))
                        .help("see whether this code can run for ever, or raise --kernel-timeout"),
                };
                let groups = self.execution.range.groups;
text.label("it was here").note(format!("about {done} of its {groups} groups had finished"))
            }
            Trap(trap) => Text::new(format!("the kernel reached {trap}")).note("the launch was stopped here"),
            Unsupported(construct) => unsupported(construct),
            BadAccessTooLarge { limit } => unsupported(&format!("a bad access of more than {} MiB", limit >> 20)),
            ImageNotAnArgument => unsupported("an image that is not a kernel argument"),
        }
    }
}
