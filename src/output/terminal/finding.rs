//! One finding, with its source lines.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use clsan_diagnostic::{Finding, Location, Severity};

use super::{place, printable, span};

/// Far more than a check makes. A saved report may hold anything, and each snippet takes kilobytes to render.
const MAX_QUOTED: usize = 64;

pub fn render(finding: &Finding, renderer: &Renderer) -> String {
    let level = if finding.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(printable(&finding.message)).id(finding.kind.to_string()));
    // A label without a source line becomes a note.
    let mut notes = Vec::new();

    let label = finding.label.as_deref();
    match finding.location.as_ref().map(|at| (at, quote(at, AnnotationKind::Primary, label))) {
        Some((_, Some(quoted))) => group = group.element(quoted),
        unquoted => {
            group = group.elements(unquoted.map(|(at, _)| Origin::path(printable(&place(at)))));
            notes.extend(finding.label.clone());
        }
    }
    for related in finding.related.iter().filter(|related| !related.minor).take(MAX_QUOTED) {
        match quote(&related.location, AnnotationKind::Context, Some(&related.label)) {
            Some(quoted) => group = group.element(quoted),
            None => notes.push(format!("{}: {}", related.label, place(&related.location))),
        }
    }
    let notes = notes.iter().chain(&finding.notes).map(|note| Level::NOTE.no_name().message(printable(note)));
    let help = finding.help.as_ref().map(|help| Group::with_title(Level::HELP.secondary_title(printable(help))));
    renderer.render(&[group.elements(notes)].into_iter().chain(help).collect::<Vec<_>>())
}

fn quote(location: &Location, kind: AnnotationKind, label: Option<&str>) -> Option<Element<'static>> {
    let [before, inside, after] = span::split_at_highlight(location)?.map(printable);
    let annotation = kind.span(before.len()..before.len() + inside.len()).label(label.map(printable));
    let snippet = Snippet::source(before + &inside + &after).line_start(location.line as usize);
    Some(snippet.path(printable(&location.file)).annotation(annotation).into())
}
