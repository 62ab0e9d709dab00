//! The report as SARIF 2.1.0, which code hosts and editors show on the lines.

use std::collections::BTreeSet;

use clsan_report::{Finding, Kind, Location, Report};
use serde_json::{Value, json};

use crate::collect::is_synthetic;
use crate::explain;
use crate::render::{marked_parts, place};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// Relative paths start from the working folder.
const BASE: &str = "WORKDIR";

pub fn log(report: &Report) -> Value {
    let kinds: BTreeSet<_> = report.findings.iter().map(|finding| finding.kind).collect();
    let results = report.findings.iter().map(|finding| result(finding, kinds.range(..finding.kind).count()));
    let notices = report.summary.notices.iter().map(|text| json!({"level": "note", "message": message(text)}));
    let folder = std::env::current_dir().unwrap_or_default().to_string_lossy().trim_end_matches('/').to_owned();
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "clsan",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": kinds.iter().copied().map(rule).collect::<Vec<_>>(),
            }},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notices.collect::<Vec<_>>()}],
            "originalUriBaseIds": {BASE: {"uri": format!("file://{}/", encoded(&folder))}},
            "columnKind": "unicodeCodePoints",
            "results": results.collect::<Vec<_>>(),
            "properties": {"launches": report.summary.launches, "suppressed": report.summary.suppressed},
        }],
    })
}

fn rule(kind: Kind) -> Value {
    json!({
        "id": kind,
        "shortDescription": message(&explain::meaning(kind)),
        "fullDescription": message(&explain::prose(kind)),
        "help": message(explain::section(kind)),
        "defaultConfiguration": {"level": kind.severity()},
    })
}

fn result(finding: &Finding, rule_index: usize) -> Value {
    // Viewers drop a result that has no file, so a kernel built from a string is shown where it was launched.
    let shown = finding.location.iter().chain(&finding.stack).find(|at| is_in_file(at)).or(finding.location.as_ref());
    let elsewhere = finding.location.as_ref().filter(|at| !is_in_file(at));
    let elsewhere = elsewhere.map(|at| format!("at {} {}", place(at), at.source.as_deref().unwrap_or_default().trim()));
    let help = finding.help.as_ref().map(|help| format!("help: {help}"));
    let lines =
        [&finding.message].into_iter().chain(&elsewhere).chain(&finding.label).chain(&finding.notes).chain(&help);
    let related = finding.related.iter().enumerate().map(|(id, related)| {
        let mut value = location(&related.location);
        (value["id"], value["message"]) = (id.into(), message(&related.label));
        value
    });
    let frames: Vec<_> = finding.stack.iter().map(|frame| json!({"location": location(frame)})).collect();
    json!({
        "ruleId": finding.kind,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": message(&lines.map(String::as_str).collect::<Vec<_>>().join("\n")),
        "locations": shown.map(location).into_iter().collect::<Vec<_>>(),
        "relatedLocations": related.collect::<Vec<_>>(),
        "stacks": if frames.is_empty() { json!([]) } else { json!([{"frames": frames}]) },
        "occurrenceCount": finding.count.clamp(1, i32::MAX as u64),
        "properties": {"count": finding.count, "kernel": finding.kernel, "workItem": finding.work_item},
    })
}

fn is_in_file(at: &Location) -> bool {
    at.line > 0 && !is_synthetic(&at.file)
}

fn location(at: &Location) -> Value {
    if !is_in_file(at) {
        return json!({"logicalLocations": [{"name": place(at)}]});
    }
    let artifact = match at.file.starts_with('/') {
        true => json!({"uri": format!("file://{}", encoded(&at.file))}),
        false => json!({"uri": encoded(&at.file), "uriBaseId": BASE}),
    };
    let mut region = json!({"startLine": at.line});
    if let Some([before, marked, _]) = marked_parts(at) {
        let start = before.chars().count() + 1;
        (region["startColumn"], region["endColumn"]) = (start.into(), (start + marked.chars().count()).into());
        region["snippet"] = json!({"text": marked});
    }
    let functions: Vec<_> = at.function.iter().map(|name| json!({"name": name, "kind": "function"})).collect();
    json!({"physicalLocation": {"artifactLocation": artifact, "region": region}, "logicalLocations": functions})
}

/// In a message `{0}` is a placeholder and `[a](b)` a link, and source text may hold either.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}

fn encoded(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    path.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
}
