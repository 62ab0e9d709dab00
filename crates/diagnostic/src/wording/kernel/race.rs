//! Data races, and the repair that fits each.

use super::race_repairs::{self, MIXED};
use super::{Context, Text, id, who_with_lane};
use crate::problem::kernel::{
    InvalidAtomic, MemoryScope, ObjectName, Operation, OrderFlaw, RaceDetails, Rounds, SyncOperation,
};
use crate::wording::{Dialect, counted};
use crate::{Location, Shape};

const SPLIT: &str = "split the kernel into two launches";
const MEMORIES: [&str; 3] = ["local memory", "global memory", "images"];

impl Context<'_> {
    pub fn race(self, name: &ObjectName, operations: [Operation; 2], same_group: bool, race: &RaceDetails) -> Text {
        let range = &self.execution.range;
        let [earlier, later] = operations;
        let part = &race.part;
        let both = if later == earlier { format!("{later}s") } else { format!("{later} and {earlier}") };
        let between = if same_group { "two work-items of a group" } else { "two groups" };
        let [a, b] = race.items.each_ref().map(|item| id(range, item.group));
        let groups = match same_group {
            true => race.between_groups.then(|| "the same race happens between groups".into()),
            false => Some(format!("the two are in groups {a} and {b}, which may run in any order or at once")),
        };
        let other = who_with_lane(range, &race.items[0], race.earlier_lane);
        let [earlier_round, later_round] = match race.rounds {
            Some(Rounds::Next { access: 0, .. }) => [" in the next round", ""],
            Some(Rounds::Next { .. }) => ["", " in the next round"],
            Some(Rounds::Later { .. }) => ["", " in a later round"],
            _ => ["", ""],
        };
        let text = Text::new(format!("{both} of {name} by {between}, with nothing to order them"))
            .label(format!("{later} of {part}{later_round}"))
            .related(format!("{earlier} of {part}{earlier_round}, in {other}"), &race.places[0])
            .with(race.barrier.as_ref(), |text, place| text.related("this barrier does not fence that memory", place));
        let causes = race.causes.iter();
        let are_atomic = operations.map(Operation::is_atomic);
        let text = causes
            .fold(text, |text, (flaw, place)| text.related(flaw_label(*flaw, race), place))
            .with(race.rounds.as_ref(), |text, rounds| note_rounds(text, rounds, operations, race))
            .with(groups, Text::note)
            .with(self.beyond_lockstep(race).filter(|_| same_group), Text::note)
            .with(other_races(name, race), Text::note)
            .with(race.alias.as_ref(), |text, alias| text.note(format!("{alias} is the same memory as {name}")))
            .with(
                race.same_value.then_some("both write the same value, which is reported only with --strict"),
                Text::note,
            );
        if race.repairs.is_empty() {
            text.help(repair(race, are_atomic, self.dialect))
        } else {
            race_repairs::advise(text, name, race, are_atomic.contains(&true), self.dialect)
        }
    }
}

/// For a race with a read whose value is never used.
pub fn harmless(text: Text, race: &RaceDetails) -> Text {
    let mut text = text.note("the value that is read is never used, so this race cannot change a result");
    if race.is_unused_lane {
        return text.help("read only the components that are used, and not the whole vector");
    }
    text.help.iter_mut().for_each(|help| *help += "; or read the value only where it is used");
    text
}

fn note_rounds(text: Text, rounds: &Rounds<Location>, operations: [Operation; 2], race: &RaceDetails) -> Text {
    let the = |access: usize| match operations[access] {
        operation if operations[0] == operations[1] => format!("one {operation}"),
        operation => format!("the {operation}"),
    };
    match rounds {
        Rounds::Next { of, access } => text.note_at(
            format!("{} is in the next round of the loop", the(*access)),
            of,
            ", which one work-item may start while another is still in the last",
        ),
        Rounds::Later { of } => text.note_at(format!("{} is in a later round of the loop", the(1)), of, ""),
        // Rounds play no part in a lost update.
        Rounds::Any { .. } if race.between_writes && race.same_line => text,
        Rounds::Any { of } => text.note_at("the two may be in different rounds of the loop", of, ""),
    }
}

fn other_races(name: &ObjectName, race: &RaceDetails) -> Option<String> {
    let count = race.other_races.len() as u64;
    let mut names = vec![name.to_string()];
    for other in race.other_races.iter().map(ObjectName::to_string) {
        if !names.contains(&other) {
            names.push(other);
        }
    }
    let also = if names.len() > 1 { format!(", also on {}", names[1..].join(", ")) } else { String::new() };
    (count > 0).then(|| format!("the same repair removes {}{also}", counted(count, "more race")))
}

fn repair(race: &RaceDetails, are_atomic: [bool; 2], dialect: &Dialect) -> String {
    let object = &race.object;
    let is_scalar_variable =
        object.is_variable() && object.layout().is_some_and(|layout| !matches!(layout.shape, Shape::Array { .. }));
    match are_atomic {
        [true, true] => {
            let needed = if race.between_groups { MemoryScope::Device } else { MemoryScope::WorkGroup };
            let covered = extent(race.narrowest_scope.unwrap_or(MemoryScope::WorkGroup));
            format!("the scope of these atomics covers only one {covered}; use {}", dialect.scopes[needed as usize])
        }
        _ if race.barrier.is_some() && !race.between_groups => {
            format!("{}; {}", race_repairs::NAMED_MEMORY, dialect.widen_barrier[race.fenced_memory])
        }
        _ if !race.causes.is_empty() => repair_order(race, dialect),
        [true, _] | [_, true] if race.between_groups => format!("{MIXED}, or move one to another launch"),
        [true, _] | [_, true] => format!("{MIXED}, or put {} between them", dialect.barrier[race.fenced_memory]),
        _ if race.with_read && race.between_writes && (race.same_line || race.between_groups) => format!(
            "updates get lost when several work-items read, change and write one place; use {}",
            dialect.atomic_update
        ),
        _ if !race.with_read && race.same_line && is_scalar_variable => {
            format!("work-items share {}; make it a private variable, or let only one of them write", object.name)
        }
        _ if !race.with_read && race.same_line => {
            "give each work-item a place of its own, or let only one of them write".into()
        }
        _ if race.between_groups => repair_between_groups(race, dialect),
        _ => repair_within_group(race, dialect),
    }
}

fn extent(scope: MemoryScope) -> &'static str {
    ["work-item", "sub-group", "group", "device"][scope as usize]
}

fn noun(operation: SyncOperation) -> &'static str {
    match operation {
        SyncOperation::Atomic => "atomic",
        SyncOperation::Fence => "fence",
        SyncOperation::Barrier => "barrier",
    }
}

fn flaw_label(flaw: OrderFlaw, race: &RaceDetails) -> String {
    match flaw {
        OrderFlaw::DoesNotRelease => "this atomic writes without releasing".into(),
        OrderFlaw::NoFenceBefore => "no fence comes between the write and this atomic".into(),
        OrderFlaw::DoesNotAcquire => "this atomic reads without acquiring".into(),
        OrderFlaw::FailsWithoutAcquiring => "this exchange failed, and its order on failure does not acquire".into(),
        OrderFlaw::NarrowScope { operation, scope, .. } => {
            format!("the scope of this {} covers only one {}", noun(operation), extent(scope))
        }
        OrderFlaw::MissingFlag { operation, memory } => {
            format!("the flags of this {} do not name {}", noun(operation), MEMORIES[memory])
        }
        OrderFlaw::OtherMemory => format!("this atomic orders only {}", MEMORIES[usize::from(race.fenced_memory == 0)]),
        OrderFlaw::EndsReleaseSequence => "this store came between the release and the acquire".into(),
    }
}

/// One clause for each flaw.
fn repair_order(race: &RaceDetails, dialect: &Dialect) -> String {
    let Dialect { release, acquire, acquire_release, .. } = dialect;
    let place_of = |wanted| race.causes.iter().find(|(flaw, _)| *flaw == wanted).map(|(_, place)| place);
    let writer = place_of(OrderFlaw::DoesNotRelease);
    let is_one_atomic = writer.is_some() && writer == place_of(OrderFlaw::DoesNotAcquire);
    let mut clauses: Vec<String> = Vec::new();
    for &(flaw, _) in &race.causes {
        let clause = match flaw {
            OrderFlaw::DoesNotRelease | OrderFlaw::DoesNotAcquire if is_one_atomic => {
                format!("give the atomic {acquire_release}")
            }
            OrderFlaw::DoesNotRelease => format!("give the atomic write {release}"),
            OrderFlaw::NoFenceBefore => fence_before_atomic(dialect),
            OrderFlaw::DoesNotAcquire => format!("give the atomic read {acquire}"),
            OrderFlaw::FailsWithoutAcquiring => format!("give the exchange {acquire} as its order on failure"),
            OrderFlaw::NarrowScope { operation, needed, .. } => {
                format!("give the {} {}", noun(operation), dialect.scopes[needed as usize])
            }
            OrderFlaw::MissingFlag { operation, memory } => {
                let widen = if operation == SyncOperation::Fence { dialect.widen_fence } else { dialect.widen_barrier };
                format!("for the {}, {}", noun(operation), widen[memory])
            }
            OrderFlaw::OtherMemory => format!(
                "keep the atomic in {} too, or give both the write and the read `memory_order_seq_cst`",
                MEMORIES[usize::from(race.fenced_memory != 0)]
            ),
            OrderFlaw::EndsReleaseSequence => {
                "another work-item's store ends a release sequence; use an exchange or another read-modify-write there, \
                 or let that work-item acquire before it and release with it"
                    .into()
            }
        };
        if !clauses.contains(&clause) {
            clauses.push(clause);
        }
    }
    clauses.join("; ")
}

pub fn invalid_atomic(fault: InvalidAtomic, dialect: &Dialect) -> Text {
    let Dialect { release, acquire, scopes, .. } = dialect;
    let (message, help) = match fault {
        InvalidAtomic::LoadReleases => ("an atomic load has an order that releases", format!("use {acquire}")),
        InvalidAtomic::StoreAcquires => ("an atomic store has an order that acquires", format!("use {release}")),
        InvalidAtomic::FailureReleases => (
            "a compare-exchange has an order on failure that releases",
            format!("one that fails only reads; use {acquire} or a relaxed order"),
        ),
        InvalidAtomic::NotAnOrder => {
            ("the order of an atomic is not a `memory_order`", "the order comes first, and then the scope".into())
        }
        InvalidAtomic::WorkItemScope => (
            "an atomic has the scope of one work-item",
            format!("that scope is only for image fences; use {}", scopes[MemoryScope::WorkGroup as usize]),
        ),
    };
    Text::new(message).note("that is undefined, and a compiler may choose any order or drop the operation").help(help)
}

pub fn stale_pixel(name: &ObjectName, written_as: Option<&ObjectName>, is_own: bool, write: &Location) -> Text {
    let writer = if is_own { "the same work-item" } else { "another work-item of the group" };
    let text = match written_as {
        Some(other) => Text::new(format!("read of a pixel of {name} that was written through {other}"))
            .note(format!("{name} and {other} are the same image, and no fence updates a `read_only` one"))
            .help("write to a second image, or take one `read_write` argument and put an image fence between the two"),
        None => {
            Text::new(format!("read of a pixel of {name} that was written with no image fence since")).help(if is_own {
                "call `atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item)` \
                 between the two"
            } else {
                "add CLK_IMAGE_MEM_FENCE to the flags of the barrier between the two"
            })
        }
    };
    text.label("may get the old value from a cache").related(format!("written here, by {writer}"), write)
}

fn repair_within_group(race: &RaceDetails, dialect: &Dialect) -> String {
    let barrier = dialect.barrier[race.fenced_memory];
    let why = race_repairs::misconception(race, dialect);
    if race.same_sub_group && race.is_volatile {
        format!("{why}put {} between the steps", dialect.barrier_between_steps[race.fenced_memory])
    } else if race.same_line && why.is_empty() {
        format!("put {barrier} between the steps, outside any `if`{}", race_repairs::WITHIN_STEP)
    } else {
        format!("{why}put {barrier} between the two, where all work-items of the group reach it")
    }
}

fn fence_before_atomic(dialect: &Dialect) -> String {
    format!(
        "an atomic flag or counter orders other memory only after a fence; call {} between the write and the atomic, \
         or {SPLIT}",
        dialect.global_fence
    )
}

fn repair_between_groups(race: &RaceDetails, dialect: &Dialect) -> String {
    match race.global_atomic_is_opencl1 {
        Some(true) => fence_before_atomic(dialect),
        Some(false) => format!(
            "an atomic flag or counter orders other memory only if the writer releases and the reader acquires, \
             both at device scope; otherwise {SPLIT}"
        ),
        None if race.is_volatile => {
            format!("`volatile` neither makes an access atomic nor orders it; use atomics, or {SPLIT}")
        }
        None if !race.with_read => format!(
            "two groups compute the same index; give each work-item a place of its own, or if one write is meant to \
             replace the other, {SPLIT}"
        ),
        None if race.has_group_barrier => format!(
            "a barrier cannot order two groups; {SPLIT}, write the results to a second buffer, or make both accesses \
             atomic if either order gives the right result"
        ),
        None => format!("write the results to a second buffer, or {SPLIT}"),
    }
}
