//! Data races, and the repair that fits each.

use super::{Context, Text, id, who_with_lane};
use crate::Shape;
use crate::problem::kernel::{ObjectName, Operation, RaceDetails};
use crate::wording::Dialect;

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
        Text::new(format!("{both} of {name} by {between}, with nothing to order them"))
            .label(format!("{later} of {part}"))
            .related(format!("{earlier} of {part}, in {other}"), &race.earlier_place)
            .with(race.barrier.as_ref(), |text, place| text.related("this barrier does not fence that memory", place))
            .with(groups, Text::note)
            .with(race.alias.as_ref(), |text, alias| text.note(format!("{alias} is the same memory as {name}")))
            .with(
                race.same_value.then_some("both write the same value, which is reported only with --strict"),
                Text::note,
            )
            .help(repair(race, operations.map(Operation::is_atomic), self.dialect))
    }
}

fn repair(race: &RaceDetails, are_atomic: [bool; 2], dialect: &Dialect) -> String {
    const MIXED: &str = "an atomic protects only against other atomics; make both atomic";
    let object = &race.object;
    let is_scalar_variable =
        object.is_variable() && object.layout().is_some_and(|layout| !matches!(layout.shape, Shape::Array { .. }));
    match are_atomic {
        [true, true] => format!("the scope of these atomics covers only one group; use {}", dialect.device_scope),
        _ if race.barrier.is_some() => {
            format!("a barrier orders only the memory that it names; {}", dialect.widen_barrier[race.fenced_memory])
        }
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

fn repair_within_group(race: &RaceDetails, dialect: &Dialect) -> String {
    let barrier = dialect.barrier[race.fenced_memory];
    let between = format!("put {barrier} between the two, where all work-items of the group reach it");
    if race.same_sub_group && race.is_volatile {
        format!(
            "this assumes that neighbouring work-items run in lockstep, which `volatile` does not make them; \
             put {} between the steps",
            dialect.barrier_between_steps[race.fenced_memory]
        )
    } else if !race.same_sub_group && race.has_sub_group_barrier {
        format!("the two are in different sub-groups, which {} does not order; {between}", dialect.sub_group_barrier)
    } else if race.has_fence && !race.has_group_barrier {
        format!("a fence does not wait for other work-items; {between}")
    } else if race.same_line {
        format!(
            "put {barrier} between the steps, outside any `if`; where one step reads what it also writes, \
             read into a variable and call another barrier before writing"
        )
    } else {
        between
    }
}

fn repair_between_groups(race: &RaceDetails, dialect: &Dialect) -> String {
    const SPLIT: &str = "split the kernel into two launches";
    match race.global_atomic_is_opencl1 {
        Some(true) => format!(
            "an atomic flag or counter orders other memory only after a fence; call {} between the write and the \
             atomic, or {SPLIT}",
            dialect.global_fence
        ),
        Some(false) => format!(
            "an atomic flag or counter orders other memory only if the writer releases and the reader acquires, \
             both at device scope; otherwise {SPLIT}"
        ),
        None if race.is_volatile => {
            format!("`volatile` neither makes an access atomic nor orders it; use atomics, or {SPLIT}")
        }
        None if race.has_group_barrier => format!("a barrier cannot order two groups; {SPLIT} there"),
        None => format!("write the results to a second buffer, or {SPLIT}"),
    }
}
