//! The help for a race whose repairs have places in the source.

use crate::Location;
use crate::problem::kernel::{ObjectName, RaceDetails, RaceRepair, Rounds};
use crate::wording::{Dialect, Note, Text};

pub const MIXED: &str = "an atomic protects only against other atomics; make both atomic";
pub const NAMED_MEMORY: &str = "a barrier orders only the memory that it names";
pub const WITHIN_STEP: &str =
    "; where one step reads what it also writes, read into a variable and call another barrier before writing";

/// What the author of a race within a group seems to have relied on, as the start of a sentence.
pub fn misconception(race: &RaceDetails, dialect: &Dialect) -> String {
    if race.same_sub_group && race.is_volatile && !race.in_lockstep {
        "this assumes that neighbouring work-items run in lockstep, which `volatile` does not make them; ".into()
    } else if !race.same_sub_group && race.has_sub_group_barrier {
        format!("the two are in different sub-groups, which {} does not order; ", dialect.sub_group_barrier)
    } else if race.has_fence && !race.has_group_barrier {
        "a fence does not wait for other work-items; ".into()
    } else {
        String::new()
    }
}

/// `is_mixed` says that one of the accesses is atomic.
pub fn advise(mut text: Text, name: &ObjectName, race: &RaceDetails, is_mixed: bool, dialect: &Dialect) -> Text {
    let why = match race.repairs[0] {
        _ if race.between_groups => "a barrier cannot order two groups; ".into(),
        RaceRepair::WidenBarrier { .. } => format!("{NAMED_MEMORY}; "),
        _ if is_mixed => format!("{MIXED}, or "),
        _ => misconception(race, dialect),
    };
    let shown: Vec<&Location> = race.places.iter().chain(&race.barrier).collect();
    let is_shown = |place: &Location| shown.iter().any(|it| (&it.file, it.line) == (&place.file, place.line));
    let mut parts = Vec::new();
    for repair in &race.repairs {
        let (start, place, tail) = clause(repair, name, dialect);
        let link = if parts.is_empty() { &why } else { ", and " };
        parts.push(Note { text: format!("{link}{start}"), site: place.cloned().map(Into::into), tail });
        text = match repair {
            RaceRepair::AddBarrier { before, .. } if !is_shown(before) => {
                text.related("a barrier is missing before this", before)
            }
            RaceRepair::WidenBarrier { barrier, .. } if !is_shown(barrier) => {
                text.related("this barrier does not fence that memory", barrier)
            }
            _ => text,
        };
    }
    let is_one_step = race.same_line && matches!(race.rounds, Some(Rounds::Any { .. })) && !race.between_groups;
    Text { help_parts: parts, ..text.help(if is_one_step { WITHIN_STEP } else { "" }) }
}

/// The words before and after a place.
fn clause<'a>(
    repair: &'a RaceRepair<Location>,
    name: &ObjectName,
    dialect: &Dialect,
) -> (String, Option<&'a Location>, String) {
    match repair {
        RaceRepair::AddBarrier { before, flags } => {
            let one = dialect.barrier.get(flags.trailing_zeros() as usize).filter(|_| flags.is_power_of_two());
            let barrier = one.unwrap_or(&dialect.barrier_for_all_memory);
            (format!("put {barrier} before the statement"), Some(before), String::new())
        }
        RaceRepair::WidenBarrier { barrier, memory } => {
            ("for the barrier".into(), Some(barrier), format!(", {}", dialect.widen_barrier[*memory]))
        }
        RaceRepair::SecondBuffer { .. } => {
            (format!("only read {name}, and write the results to a second buffer"), None, String::new())
        }
        RaceRepair::Split { before } => {
            ("split the kernel into two launches before the statement".into(), Some(before), String::new())
        }
        RaceRepair::LaunchEachRound { of } => (
            "make each round of the loop".into(),
            Some(of),
            " a launch of its own, which reads one buffer and writes another".into(),
        ),
    }
}
