//! Layouts as tables.

use crate::layout::fields;
use crate::problem::layout::{Difference, DifferenceKind};
use crate::{Field, Layout, Shape};

/// Rows kept on each side of the marked one, in a long struct.
const CONTEXT: usize = 12;

type Row = Vec<String>;

pub fn side_by_side(kernel: &Layout, host: &Layout, difference: &Difference) -> String {
    let mut rows = Vec::new();
    add_rows(&mut rows, "", kernel, host, &difference.path, &difference.kind);
    let marked = rows.iter().position(|row| row[0] == ">").unwrap_or(0);
    let elided = || vec![String::new(), "...".into()];
    if rows.len() > marked + CONTEXT + 2 {
        rows.splice(marked + CONTEXT + 1..rows.len() - 1, [elided()]);
    }
    if marked > CONTEXT {
        rows.splice(..marked - CONTEXT, [elided()]);
    }
    let header = ["", "field", "kernel", "offset", "size", "host", "offset", "size"];
    format!("the two layouts, with > at the first difference:\n{}", align(&header, rows))
}

pub fn one_side(kernel: &Layout) -> String {
    let row = |field: &Field| [vec![String::new(), field.name.clone()], cells(Some(field))].concat();
    align(&["", "field", "kernel", "offset", "size"], fields::of(kernel).iter().take(2 * CONTEXT).map(row).collect())
}

fn cells(field: Option<&Field>) -> Row {
    match field {
        Some(field) => vec![field.layout.name.clone(), field.offset.to_string(), field.layout.size.to_string()],
        None => vec!["-".into(), String::new(), String::new()],
    }
}

/// Adds a record's fields, opening the one that leads to the difference.
fn add_rows(rows: &mut Vec<Row>, indent: &str, kernel: &Layout, host: &Layout, path: &[String], kind: &DifferenceKind) {
    let marked = match kind {
        DifferenceKind::Offset { kernel, .. }
        | DifferenceKind::Type { kernel, .. }
        | DifferenceKind::Absent { kernel } => Some(&kernel.name),
        DifferenceKind::Size => None,
    };
    let mark = |name: Option<&String>| if path.is_empty() && name == marked { ">".into() } else { String::new() };
    for (ours, theirs) in pairs(kernel, host) {
        let name = match (&ours, &theirs) {
            (Some(a), Some(b)) if fields::key(&a.name) != fields::key(&b.name) => format!("{} / {}", a.name, b.name),
            _ => ours.iter().chain(&theirs).map(|field| field.name.clone()).next().unwrap_or_default(),
        };
        let mark = ours.as_ref().map(|field| mark(Some(&field.name))).unwrap_or_default();
        rows.push([vec![mark, format!("{indent}{name}")], cells(ours.as_ref()), cells(theirs.as_ref())].concat());
        if let (Some(ours), Some(theirs), [next, rest @ ..]) = (ours, theirs, path)
            && ours.name == *next
        {
            add_rows(rows, &format!("{indent}  "), element(&ours.layout), element(&theirs.layout), rest, kind);
        }
    }
    let total = |layout: &Layout| vec![layout.name.clone(), String::new(), layout.size.to_string()];
    rows.push([vec![mark(None), format!("{indent}(whole)")], total(kernel), total(host)].concat());
}

fn element(layout: &Layout) -> &Layout {
    match &layout.without_std_array().shape {
        Shape::Array { element: inner, .. } => element(inner),
        _ => layout,
    }
}

/// Fields paired by name, or else by offset, in the order of their offsets.
fn pairs(kernel: &Layout, host: &Layout) -> Vec<(Option<Field>, Option<Field>)> {
    let ours = fields::of(kernel);
    let mut theirs = fields::of(host);
    let mut pairs = Vec::new();
    for field in &ours {
        let unclaimed = |host: &&Field| host.offset == field.offset && fields::named(&ours, &host.name).is_none();
        let partner = fields::named(&theirs, &field.name).or_else(|| theirs.iter().find(unclaimed)).cloned();
        theirs.retain(|host| Some(host) != partner.as_ref());
        pairs.push((Some(field.clone()), partner));
    }
    for extra in theirs {
        let later = pairs.iter().position(|(_, host)| host.as_ref().is_some_and(|host| host.offset > extra.offset));
        pairs.insert(later.unwrap_or(pairs.len()), (None, Some(extra)));
    }
    pairs
}

fn align(header: &[&str], mut rows: Vec<Row>) -> String {
    rows.insert(0, header.iter().map(|title| title.to_string()).collect());
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let cell = |(column, text): (usize, &String)| {
        let width = width(column).unwrap_or(0);
        match header[column] {
            "offset" | "size" => format!("{text:>width$}"),
            "kernel" | "host" => format!("| {text:width$}"),
            _ => format!("{text:width$}"),
        }
    };
    let line = |row: &Row| row.iter().enumerate().map(cell).collect::<Vec<_>>().join("  ").trim_end().to_owned();
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
