//! Findings for tests, with one text in every field.

use clsan_diagnostic::{Finding, Kind, Location, RelatedLabel, RelatedPlace, Report, Severity, Summary, VariableValue};

/// Text that could steer a terminal, a parser or a browser.
pub const TEXT: &str = "[\\x00-\\x7f\u{9b}\u{202e}\u{301}é漢]{0,200}";

pub fn finding(text: &str, line: u32, column: u32) -> Finding {
    let some = || Some(text.to_owned());
    let location = Location { file: text.into(), line, column, function: some(), source: some(), text: None };
    Finding {
        kind: Kind::Leak,
        severity: Severity::Warning,
        count: 1,
        message: text.into(),
        location: Some(location.clone()),
        aliases: Vec::new(),
        label: some(),
        related: vec![RelatedPlace {
            label: RelatedLabel::Other(text.into()),
            location: location.clone(),
            minor: false,
        }],
        notes: vec![text.into()],
        values: vec![VariableValue {
            name: text.into(),
            value: text.into(),
            function: some(),
            work_item: None,
            earlier: false,
            minor: true,
        }],
        help: some(),
        kernel: some(),
        work_item: None,
        work_items: None,
        work_items_failed: None,
        accesses: None,
        stack: vec![location],
        libraries: Vec::new(),
        folded: Vec::new(),
    }
}

pub fn report(finding: Finding) -> Report {
    let summary = Summary { notices: finding.notes.clone(), ..Summary::default() };
    Report::new(vec![finding], summary)
}
