//! The report as one page that needs no other file and runs no script.

mod coverage;
mod diagram;

use clsan_diagnostic::{Finding, Location, Report, VariableValue};

use super::{checked_text, explain, found_text, kernel_table, place, printable, split_at_highlight};

pub fn page(report: &Report) -> String {
    let summary = &report.summary;
    let found_text = found_text(summary);
    let style = include_str!("report.css");
    let tone = match (summary.errors, summary.warnings) {
        (0, 0) => "clean",
        (0, _) => "warning",
        _ => "error",
    };
    let notices = list("notices", summary.notices.iter().map(|notice| prose(notice)));
    let numbered = || report.findings.iter().zip(1..);
    let index = if report.findings.len() > 1 { index(numbered()) } else { String::new() };
    let findings: String = numbered().map(|(finding, number)| article(finding, number)).collect();
    let kernels = kernels(report);
    let coverage = coverage::article(&report.coverage);
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>clsan: {found_text}</title>
<style>{style}</style>
<header class="{tone}"><h1>clsan: <span>{found_text}</span></h1><p>{}</p>{notices}</header>
<main>{index}{findings}{kernels}{coverage}</main>
</html>
"#,
        checked_text(summary)
    )
}

fn index<'a>(findings: impl Iterator<Item = (&'a Finding, usize)>) -> String {
    let row = |(finding, number): (&Finding, usize)| {
        let Finding { kind, severity, count, .. } = finding;
        let at = finding.location.as_ref().map(|at| escaped(&place(at))).unwrap_or_default();
        let link = format!(r##"<a class="kind" href="#finding-{number}">{kind}</a>"##);
        format!(r#"<tr class="{severity}"><td>{link}<td>{}<td><code>{at}</code><td>{count}"#, prose(&finding.message))
    };
    let rows: String = findings.map(row).collect();
    format!("<nav><table><tr><th>Kind<th>Finding<th>Place<th>Count{rows}</table></nav>")
}

fn kernels(report: &Report) -> String {
    let cells = |row: &[String; 6]| row.iter().map(|cell| format!("<td>{}", escaped(cell))).collect::<String>();
    let rows: String = kernel_table::rows(report).iter().map(|row| format!("<tr>{}", cells(row))).collect();
    let headings = kernel_table::HEADINGS.join("<th>");
    if rows.is_empty() { rows } else { format!("<nav><table><tr><th>{headings}{rows}</table></nav>") }
}

fn article(finding: &Finding, number: usize) -> String {
    let Finding { kind, severity, count, .. } = finding;
    let times = if *count > 1 { format!(" <small>{count} times</small>") } else { String::new() };
    let mut html = format!(r#"<article id="finding-{number}" class="{severity}">"#);
    html += &format!(r#"<h2><span class="kind">{severity}: {kind}</span> {}{times}</h2>"#, prose(&finding.message));
    html.extend(finding.location.iter().map(|at| quote(at, finding.label.as_deref(), "faulting")));
    let related = |minor| {
        let chosen = finding.related.iter().filter(move |related| related.minor == minor);
        chosen.map(|related| quote(&related.location, Some(&related.label), "other")).collect::<String>()
    };
    html += &related(false);
    html += &diagram::diagrams(finding);
    html += &list("notes", finding.notes.iter().map(|note| prose_with_block(note)));
    let help = finding.help.as_deref().map(prose_with_block);
    html.extend(help.map(|help| format!(r#"<div class="help"><b>Help:</b> {help}</div>"#)));

    html += &details("All values", values(finding));
    html += &details("Other places", related(true));
    html += &details("Host stack", finding.stack.iter().map(|frame| quote(frame, None, "other")).collect());
    html += &details(&format!("About {kind}"), format!("<p>{}</p>", prose(&explain::description(*kind))));
    html + "</article>\n"
}

fn values(finding: &Finding) -> String {
    let row = |value: &VariableValue| {
        let id = value.work_item.as_ref().or(finding.work_item.as_ref()).into_iter().flatten();
        let id: Vec<_> = id.map(u64::to_string).collect();
        let [value, function] = [&value.to_string(), value.function.as_deref().unwrap_or_default()].map(escaped);
        format!("<tr><td><code>{value}</code><td><code>{function}</code><td>{}", id.join(", "))
    };
    let rows: String = finding.values.iter().map(row).collect();
    if rows.is_empty() { rows } else { format!("<table><tr><th>Value<th>Function<th>Work-item{rows}</table>") }
}

fn details(title: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("<details><summary>{title}</summary>{body}</details>") }
}

fn list(class: &str, items: impl Iterator<Item = String>) -> String {
    let items: String = items.map(|item| format!("<li>{item}")).collect();
    if items.is_empty() { items } else { format!(r#"<ul class="{class}">{items}</ul>"#) }
}

fn quote(at: &Location, label: Option<&str>, class: &str) -> String {
    let function =
        at.function.as_ref().filter(|_| at.line > 0).map(|name| format!(" in <code>{}</code>", escaped(name)));
    let line = split_at_highlight(at).map(|[before, highlighted, after]| {
        let [before, highlighted, after] = [before.trim_start(), highlighted, after].map(escaped);
        format!("<pre><i>{}</i>{before}<mark>{highlighted}</mark>{after}</pre>", at.line)
    });
    let label = label.map(|label| format!(r#"<p class="label">{}</p>"#, prose(label)));
    let [function, line, label] = [function, line, label].map(Option::unwrap_or_default);
    let place = escaped(&place(at));
    format!(r#"<figure class="{class}"><figcaption><code>{place}</code>{function}</figcaption>{line}{label}</figure>"#)
}

/// The lines after the first are a table, a stack or code, and keep their columns. `>` marks a row.
fn prose_with_block(text: &str) -> String {
    let Some((first, rest)) = text.split_once('\n') else { return prose(text) };
    let row =
        |line: &str| if line.starts_with('>') { format!("<mark>{}</mark>", escaped(line)) } else { escaped(line) };
    format!("{}<pre>{}</pre>", prose(first), rest.lines().map(row).collect::<Vec<_>>().join("\n"))
}

/// Text with names between backticks.
fn prose(text: &str) -> String {
    if text.matches('`').count() % 2 == 1 {
        return escaped(text);
    }
    let part = |(index, part)| if index % 2 == 1 { format!("<code>{}</code>", escaped(part)) } else { escaped(part) };
    text.split('`').enumerate().map(part).collect()
}

/// For use between tags. No text of the user's goes into an attribute.
fn escaped(text: &str) -> String {
    html_escape::encode_text(&printable(text)).into_owned()
}
