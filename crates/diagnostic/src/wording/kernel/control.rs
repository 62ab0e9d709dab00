//! Work-items that do not stay together, and kernels that do not end.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use super::Text;
use crate::Location;
use crate::problem::kernel::{CopyArgument, Execution, Scope, SyncKind};

const SAME_ROUND: &str = "each round is the same as the last";
const CHANGE_CONDITION: &str = "see that the loop changes what its condition tests";

impl Display for Scope {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(if *self == Self::SubGroup { "sub-group" } else { "group" })
    }
}

pub fn divergence(
    sync: SyncKind,
    scope: Scope,
    arrived: usize,
    size: usize,
    others: &(usize, Option<Location>),
) -> Text {
    let what = match sync {
        SyncKind::Barrier => "barrier",
        SyncKind::Collective => "collective function",
        SyncKind::AsyncCopy => "asynchronous copy",
        SyncKind::Wait => "wait",
    };
    let text = Text::new(format!("only {arrived} of the {size} work-items of a {scope} reach this {what}"));
    let text = text.label("not reached");
    match others {
        (count, None) => text.note(format!("{count} returned from the kernel without it")).help(format!(
            "all work-items of a {scope} must reach it equally often; instead of returning or leaving a loop early, \
             let them skip the work and keep the {what} outside the `if`"
        )),
        (count, Some(place)) => text.related(format!("{count} wait here instead"), place).help(format!(
            "all work-items of a {scope} must reach the same {what}; move it out of the branch or loop that they take \
             differently"
        )),
    }
}

pub fn differing_copy_argument(argument: CopyArgument) -> Text {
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

pub fn differing_broadcast_source(scope: Scope, [source, first]: [u64; 2]) -> Text {
    let alternative = if scope == Scope::SubGroup { "use a shuffle" } else { "go through local memory" };
    Text::new(format!("the work-items of a {scope} pass different ids to this broadcast"))
        .label(format!("{source} where the first passed {first}"))
        .help(format!("pass one id in all work-items; for a source of its own in each, {alternative}"))
}

pub fn spin(reads_shared_memory: bool) -> Text {
    if !reads_shared_memory {
        return Text::new("this loop never ends").label(SAME_ROUND).help(CHANGE_CONDITION);
    }
    Text::new("this loop waits for memory that nothing will change")
        .label(SAME_ROUND)
        .note("while one work-item spins, a device need not run any other, in its own sub-group or in a later group")
        .help("wait for work-items of the same group with a barrier, and for other groups by ending the launch")
}

pub fn livelock(waits_for_memory: bool) -> Text {
    let text = Text::new("the loop in which the group meets here never ends").label(SAME_ROUND);
    if !waits_for_memory {
        return text.help(CHANGE_CONDITION);
    }
    text.note("while one group waits, a device need not start any other")
        .help("wait for other groups by ending the launch")
}

pub fn halted(Execution { kernel, range, .. }: &Execution, timeout: Option<Duration>, groups_done: u64) -> Text {
    let text = match timeout {
        None => Text::new(format!("kernel `{kernel}` was interrupted"))
            .help("if it should have ended by now, see whether this code can run for ever"),
        Some(limit) => Text::new(format!("kernel `{kernel}` was still running after {} s", limit.as_secs_f64()))
            .help("see whether this code can run for ever, or raise --kernel-timeout"),
    };
    text.label("it was here").note(format!("about {groups_done} of its {} groups had finished", range.groups))
}
