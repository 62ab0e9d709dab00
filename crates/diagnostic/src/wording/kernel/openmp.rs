//! Problems in an OpenMP `target` region: the advice that its clauses give, and its words for OpenCL's.

use super::Text;
use crate::RelatedLabel;
use crate::problem::kernel::{
    KernelProblem, MemoryKind, MemoryObject, ObjectName, Offsets, RaceDetails, UninitOrigin, UninitRead, Violation,
};
use crate::problem::openmp::{MapClause, MapOrigin, MapType};
use crate::wording::bytes;
use crate::{Layout, Shape};

/// OpenCL's terms, and OpenMP's for them.
const TERMS: [(&str, &str); 6] = [
    ("work-item", "thread"),
    ("group", "team"),
    ("kernel", "region"),
    ("launches", "regions"),
    ("the launch ", "the region "),
    ("local memory", "team memory"),
];

pub fn stale(name: &ObjectName, object: &MemoryObject, read: &UninitRead) -> Text {
    let item = object.clause.as_deref().map(MapClause::item_or_dots);
    let item = item.or(if let ObjectName::Source(name) = name { Some(name) } else { None }).unwrap_or("…");
    Text::new(format!("the device uses its old copy of {name}, which the host has changed"))
        .label(format!("the host has a newer value for {}", read.part))
        .with(read.place.as_ref(), |text, place| text.related("read here", place))
        .note("while data stays on the device, a region's own `map(to:)` or `map(tofrom:)` copies nothing")
        .help(format!("put `#pragma omp target update to({item})` before the region"))
}

/// Replaces the parts of a problem's text that would not help the author of a region.
pub fn advise(text: Text, problem: &KernelProblem) -> Text {
    match (problem, problem.object().and_then(|object| Some((object, object.clause.as_deref()?)))) {
        (KernelProblem::Access { violation: Violation::Overrun(_, _, offsets), size, .. }, Some((object, clause))) => {
            short_section(text, object, clause, offsets, *size)
        }
        (KernelProblem::Access { operation, size, violation: Violation::NullArgument(name, _), .. }, _) => {
            let (pointer, item) = pointer_and_item(name);
            Text::new(format!("{operation} of {} through {pointer}, whose data is not mapped", bytes(*size)))
                .label("a pointer to memory that is not on the device is null there")
                .help(format!(
                    "add `map(tofrom: {item}[0:count])`, or `is_device_ptr({item})` if it is a device address"
                ))
        }
        (KernelProblem::Access { violation: Violation::HostPointer(_), object, .. }, _) => {
            let (_, item) = pointer_and_item(&object.name);
            text.help(format!(
                "mapping a struct copies its pointers, but not what they point to; add `map(tofrom: {item}[0:count])`"
            ))
        }
        (KernelProblem::Uninit(UninitOrigin::Memory(..), _), Some((_, clause))) => match clause.map_type {
            MapType::To | MapType::ToFrom => text,
            _ => text.help(missing_copy(clause)),
        },
        (KernelProblem::Race { operations, details, .. }, _) if !operations.iter().any(|it| it.is_atomic()) => {
            text.help(race_repair(details))
        }
        _ => text,
    }
}

/// How a sentence and how a clause would name a pointer.
fn pointer_and_item(name: &ObjectName) -> (String, &str) {
    match name {
        ObjectName::Source(item) => (name.to_string(), item),
        _ => ("a pointer".into(), "pointer"),
    }
}

fn short_section(text: Text, object: &MemoryObject, clause: &MapClause, offsets: &Offsets, access_size: u64) -> Text {
    // An array that is mapped whole has the same bounds on the host.
    let is_array = |layout: &Layout| matches!(layout.shape, Shape::Array { .. }) && layout.size == clause.size;
    if clause.origin == MapOrigin::Implicit || clause.origin == MapOrigin::DeclareTarget {
        return text;
    }
    if clause.item.is_some() && clause.item.as_deref() == clause.variable() || object.layout().is_some_and(is_array) {
        return text;
    }
    let stride = object.element().map_or(access_size, |element| element.size).max(1) as i64;
    let index = |offset: i64| offset.saturating_add_unsigned(clause.skipped).div_euclid(stride);
    let [first, last] = [0, clause.size as i64 - 1].map(index);
    let [lowest, highest] = [offsets.span.start, offsets.span.end.saturating_sub(1)].map(index);
    let repair = match (lowest < first, highest == last + 1) {
        (true, _) if lowest < 0 => format!("the index goes down to {lowest}; treat the first iterations apart"),
        (true, _) => format!("the index goes down to {lowest}; start the section there, or keep the index inside it"),
        (false, true) => "the section is one element too short, or the index one too high; \
            a section is `[start:length]`, not `[first:last]`"
            .into(),
        (false, false) => {
            format!("the index goes up to {highest}; make the section longer, or keep the index inside it")
        }
    };
    text.label(format!("element {} of a section from {first} to {last}", index(offsets.first))).help(repair)
}

fn missing_copy(clause: &MapClause) -> String {
    let wanted = clause.with_type(if clause.map_type == MapType::From { MapType::ToFrom } else { MapType::To });
    let cause = format!("the map type `{}` does not copy the host's values to the device", clause.map_type);
    match clause.origin {
        MapOrigin::DataConstruct => format!(
            "{cause}, nor does a later clause while the data stays there; use {wanted} here, or `target update to({})`",
            clause.item_or_dots()
        ),
        _ => format!("{cause}; use {wanted}, or write each element before reading it"),
    }
}

fn race_repair(race: &RaceDetails) -> String {
    const MAX_SCALAR_BYTES: u64 = 16;
    let object = &race.object;
    let name = if let ObjectName::Source(name) = &object.name { name } else { "variable" };
    let is_scalar = match object.layout() {
        Some(layout) => layout.size == object.size && !matches!(layout.shape, Shape::Array { .. }),
        None => object.size <= MAX_SCALAR_BYTES,
    };
    let is_update = race.with_read && race.between_writes && race.same_line;
    match (is_scalar, is_update) {
        (true, _) if race.with_read => format!(
            "all threads share it; if it collects a result, add a clause such as `reduction(+: {name})` or use \
             `#pragma omp atomic`, and if it is a temporary, add `private({name})`"
        ),
        (true, _) => format!("all threads share it; add `private({name})` or `lastprivate({name})`, or let one write"),
        (false, true) => format!(
            "updates get lost when several threads change one element; use `#pragma omp atomic`, or a clause such as \
             `reduction(+: {name}[0:count])`"
        ),
        (false, false) if !race.with_read => {
            format!("let each iteration write a place of its own, or add `private({name})` if it is a temporary")
        }
        (false, false) if object.kind == MemoryKind::Local => {
            "put `#pragma omp barrier` between the two, or remove the `nowait` of the earlier loop".into()
        }
        (false, false) => "the iterations of a parallel loop must not depend on each other; write the results to a \
            second array, or split the region in two"
            .into(),
    }
}

/// Rewrites OpenCL's terms as OpenMP's.
pub fn translate(mut text: Text) -> Text {
    let labels = text.related.iter_mut().filter_map(|related| match &mut related.label {
        RelatedLabel::Other(label) => Some(label),
        RelatedLabel::Caller => None,
    });
    let notes = text.notes.iter_mut().flat_map(|note| [&mut note.text, &mut note.tail]);
    for sentence in
        [&mut text.message].into_iter().chain(&mut text.label).chain(&mut text.help).chain(labels).chain(notes)
    {
        *sentence = translated(sentence);
    }
    text
}

/// Code in backquotes and the names of options stay as they are.
fn translated(sentence: &str) -> String {
    let mut result = String::new();
    let mut rest = sentence;
    let mut is_quoted = false;
    while let Some(next) = rest.chars().next() {
        let is_in_word = result.ends_with(|last: char| last.is_alphanumeric() || last == '-');
        match TERMS.iter().find(|(term, _)| rest.starts_with(term) && !is_quoted && !is_in_word) {
            Some((term, ours)) => {
                result += ours;
                rest = &rest[term.len()..];
            }
            None => {
                is_quoted ^= next == '`';
                result.push(next);
                rest = &rest[next.len_utf8()..];
            }
        }
    }
    result
}

#[test]
fn only_prose_is_translated() {
    assert_eq!(
        translated("2 work-items of a group or sub-group use `group` in kernel `k`; raise --kernel-timeout"),
        "2 threads of a team or sub-group use `group` in region `k`; raise --kernel-timeout"
    );
}
