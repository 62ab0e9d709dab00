//! The text of each [`KernelProblem`]: what happened, to which memory, in which work-items, and what usually repairs it.

mod access;
mod esimd;
mod floats;
mod image;
mod lockstep;
mod memory;
mod openmp;
mod overrun;
mod printf;
mod race;
mod race_repairs;
mod values;
mod variables;
mod writers;

use super::dialect::ESIMD;
use super::{Dialect, Note, Text, counted};
use crate::problem::kernel::*;
use crate::{Detail, Kind};

const SAME_ROUND: &str = "each round is the same as the last";
const CHANGE_CONDITION: &str = "see that the loop changes what its condition tests";
const INCOMPLETE: &str = "the launch was stopped here, so its results are incomplete";

/// What every sentence about a kernel may draw on.
#[derive(Clone, Copy)]
struct Context<'a> {
    execution: &'a Execution,
    dialect: &'a Dialect,
}

pub(super) fn text(problem: &KernelProblem, execution: &Execution, dialect: &Dialect) -> Text {
    let context = Context { execution, dialect: if execution.is_esimd { &ESIMD } else { dialect } };
    let Execution { kernel, launch, range, first, last, count, .. } = execution;
    let mut text = context.add_writers(context.problem(problem), problem);
    text = text.with(range.is_target_region.then_some(problem), openmp::advise);
    text = text.with(problem.object(), |text, object| context.describe(text, object));
    text = text.with(execution.is_esimd.then(|| esimd::advice(problem, execution)).flatten(), Text::help);
    let also = match problem {
        KernelProblem::Race { .. } => "this races too",
        KernelProblem::ReliesOnLockstep { .. } => "this relies on it too",
        _ => "also used here",
    };
    text = execution.other_places.iter().fold(text, |text, place| text.related(also, place));
    text = execution.callers.iter().fold(text, Text::caller);
    if *count > 1 {
        let name = |item| if range.is_target_region { who(range, item) } else { id(range, item.global) };
        let [first, last] = [first, last].map(name);
        let note = format!("{count} work-items did this, from {first} to {last}");
        text.notes.insert(0, Note { text: note, ..Note::default() });
        text.memory_note = text.memory_note.map(|index| index + 1);
    }
    text = variables::add_values(text, execution);
    if execution.is_endless {
        text = text.note("the launch was stopped here, since there was no end to these accesses");
    }
    let lead = text.label.take().map(|label| label + ", ").unwrap_or_default();
    let [global, local] = [range.global, range.local].map(|size| join(&range.in_source_order(&size), " x "));
    let offset =
        if range.offset == [0; 3] { String::new() } else { format!(", from offset {}", id(range, range.offset)) };
    let sizes = format!(" with global size {global} and local size {local}{offset}");
    let who = who_with_lane(range, first, execution.lanes.filter(|lanes| lanes.count > 0).map(|lanes| lanes.first));
    text = text.label(format!("{lead}in {who} of kernel `{kernel}`"));
    if range.is_target_region {
        let sizes =
            format!(" with {} of {}", counted(range.groups, "team"), counted(range.items / range.groups, "thread"));
        return openmp::translate(text.note_at("launched", launch, &sizes));
    }
    text.note_at("launched", launch, &sizes)
}

impl Context<'_> {
    fn problem(self, problem: &KernelProblem) -> Text {
        use KernelProblem::*;
        let wait = self.dialect.wait_for_copy;
        let group = |scope: &Scope| if *scope == Scope::SubGroup { "sub-group" } else { "group" };
        let unsupported = |what: &str| Text::new(format!("clsan cannot run {what}")).note(INCOMPLETE);
        match problem {
            Access { operation, size, violation, object } => self.access(*operation, *size, violation, object),
            Race { name, operations, same_group, is_used, details } => {
                let text = self.race(name, *operations, *same_group, details);
                if *is_used { text } else { race::harmless(text, details) }
            }
            ReliesOnLockstep { name, operations, details } => self.reliance(name, *operations, details),
            StalePixel { name, written_as, is_own, write, .. } => {
                race::stale_pixel(name, written_as.as_ref(), is_own.0, write)
            }
            Stale(name, object, read) => openmp::stale(name, object, read),
            Uninit(origin, used) => values::uninit(origin, used, self.execution.is_esimd),
            Arithmetic { fault, used_at } => {
                values::arithmetic(fault).with(used_at.as_ref(), |text, place| text.related("used here", place))
            }
            Image { name, fault, sampler, .. } => self.image(name, fault, sampler.as_ref()),
            Printf { conversion, fault } => printf::text(conversion, fault),
            BrokenBlockRule(rule, Detail(bytes)) => esimd::broken_rule(*rule, *bytes),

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
                let what = sync_noun(*sync);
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
            DifferingIterations { sync, scope } => {
                let what = sync_noun(*sync);
                Text::new(format!("the work-items of a {} reach this {what} in different rounds of a loop", group(scope)))
                    .label("reached in another round than by the first work-item")
                    .note("some devices only count the work-items that arrive, and others hang or mix up the rounds")
                    .help(format!(
                        "in each round, all of them or none must reach it; keep the {what} outside the `if`, and let \
                         the idle ones skip only the work"
                    ))
            }
            ZeroStride => Text::new("an asynchronous copy has a stride of 0")
                .help("the stride counts elements from one to the next, and is 1 for neighbours"),
            DifferingBarrierScopes => Text::new("the work-items of a group pass different scopes to this barrier")
                .label("differs from the scope of the first work-item")
                .help("pass the widest of the scopes in all of them"),
            DifferingBarrierFlags => Text::new("the work-items pass different flags to this barrier")
                .label("differs from those of the first work-item")
                .help("pass the same flags in all work-items; name every memory that any of them needs"),
            UnsignalledBarrier { id, producers, consumers } => esimd::unsignalled_barrier(*id, *producers, *consumers),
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
                .with(self.wait_in_lockstep(), Text::note)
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

pub(super) fn launch_text(problem: &LaunchProblem, dialect: &Dialect) -> Text {
    let cannot_run = |kernel, reason| Text::new(format!("clsan cannot run kernel `{kernel}`: {reason}"));
    match problem {
        LaunchProblem::Unsupported { kernel, reason } => cannot_run(kernel, reason),
        LaunchProblem::OutOfResources { kernel, reason } => {
            cannot_run(kernel, reason).help("free some memory, or raise the limits that the process runs under")
        }
        LaunchProblem::InvalidAtomic(fault) => race::invalid_atomic(*fault, dialect),
        LaunchProblem::ImageReadAndWritten { kernel, read, written } => {
            Text::new(format!("kernel `{kernel}` reads one image through `{read}` and writes it through `{written}`"))
                .note("a device may take a `read_only` image to be constant, and serve any pixel from a cache")
                .help("write to a second image, or take one `read_write` argument")
        }
        LaunchProblem::OnDevice { kind, group } => {
            let what = match kind {
                Kind::ImageBounds => "an access outside an image",
                Kind::DivisionByZero => "an integer division by zero",
                Kind::BarrierDivergence => "a barrier that only part of a group reached",
                Kind::Assertion => "a trap",
                _ => "an access that its memory does not allow",
            };
            Text::new(format!("{what} on the device"))
                .note(format!("it first happened in the group with linear id {}", group.0))
                .note("that did not happen on the CPU, so it depends on rounding, on the order of work-items or on unwritten memory")
                .help("run once without --device, where races and unwritten values are checked in full")
        }
    }
}

fn sync_noun(sync: SyncKind) -> &'static str {
    match sync {
        SyncKind::Barrier => "barrier",
        SyncKind::Collective => "collective function",
        SyncKind::AsyncCopy => "asynchronous copy",
        SyncKind::Wait => "wait",
    }
}

fn who(range: &LaunchRange, item: &WorkItemId) -> String {
    match item.local {
        Some(local) if range.is_target_region => format!("thread {local} of team {}", id(range, item.group)),
        Some(_) => format!("work-item {}", id(range, item.global)),
        None => format!("an asynchronous copy of group {}", id(range, item.group)),
    }
}

fn who_with_lane(range: &LaunchRange, item: &WorkItemId, lane: Option<u32>) -> String {
    lane.map(|lane| format!("lane {lane} of ")).unwrap_or_default() + &who(range, item)
}

fn id(range: &LaunchRange, id: [u64; 3]) -> String {
    tuple(&range.in_source_order(&id))
}

fn join(numbers: &[u64], separator: &str) -> String {
    numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(separator)
}

fn tuple(numbers: &[u64]) -> String {
    if numbers.len() == 1 { join(numbers, "") } else { format!("({})", join(numbers, ", ")) }
}
