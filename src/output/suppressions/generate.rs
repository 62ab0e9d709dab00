//! Generates the entries that hide a report's findings, and no others.

use std::collections::HashSet;
use std::path::Path;

use clsan_diagnostic::{Finding, Kind, Location, Report};
use clsan_ipc::pattern::literal;

use clsan_os::path::{below, split_package};

use crate::output::printable;
use crate::policy::suppress::source_line;
use crate::symbolize::sources::{is_in_file, is_saved_source, project_directory, working_directory};

pub fn generate(report: &Report) -> String {
    let mut seen = HashSet::new();
    let entry = |finding: &Finding| {
        let conditions = conditions(finding);
        let comment = printable(&finding.message).replace('\n', " ");
        seen.insert(conditions.clone()).then(|| format!("# {comment}\n[[suppress]]\n{conditions}"))
    };
    // Folded findings get entries too, since they are shown once their parent is suppressed.
    let findings = report.findings.iter().flat_map(|finding| [finding].into_iter().chain(&finding.folded));
    findings.filter(|finding| finding.kind != Kind::InternalError).filter_map(entry).collect::<Vec<_>>().join("\n")
}

/// A line is identified by its text, which survives edits elsewhere in the file.
fn conditions(finding: &Finding) -> String {
    // The name of a saved source changes with any of its text, but one that only a `#line` gave it does not.
    let is_saved = |at: &Location| is_saved_source(&at.file);
    let as_compiled = finding.aliases.iter().find(|alias| !Path::new(&alias.file).exists());
    let at = finding.location.as_ref().map(|at| as_compiled.filter(|_| is_saved(at)).unwrap_or(at));
    let source = at.and_then(source_line);
    let file = at.filter(|at| is_in_file(at) && !is_saved(at)).map(|at| within_project(&at.file));
    let file = file.as_deref();
    let library = at.filter(|at| at.line == 0).and_then(|at| Some(at.file.rsplit_once("+0x")?.0));
    // A line in a helper is reached from many kernels, of which the finding names only the first.
    let kernel = finding.kernel.as_deref().filter(|_| file.is_none() && source.is_none());
    let function = at.and_then(|at| at.function.as_deref()).filter(|_| source.is_none());
    let mut keys =
        vec![("kernel", kernel), ("file", file), ("library", library), ("function", function), ("source", source)];
    if keys.iter().all(|(_, text)| text.is_none()) {
        keys.push(("message", Some(&finding.message)));
    }
    let pattern = |key, text: &str| match key {
        // Escapes for these would be refused as a path's backslashes.
        "file" | "library" if text.contains(char::is_control) => {
            text.replace(|c: char| c.is_control() || c == '\\', "*")
        }
        _ => literal(text),
    };
    let lines =
        keys.iter().filter_map(|&(key, text)| Some(format!("{key} = {}\n", toml::Value::from(pattern(key, text?)))));
    format!("kind = \"{}\"\n", finding.kind) + &lines.collect::<String>()
}

/// Drops the directories that would differ in another checkout or installation.
fn within_project(file: &str) -> String {
    if let Some((_, inside)) = split_package(file) {
        return inside.replace('\\', "/");
    }
    let project = project_directory(&working_directory(), file);
    project.and_then(|project| below(&project.to_string_lossy(), file)).unwrap_or_else(|| file.into())
}
