//! Backward compatibility: the files and options of every release still work. A release's files are never edited.

#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use support::Outcome;

struct Release {
    directory: PathBuf,
    scratch: PathBuf,
}

fn releases() -> Vec<Release> {
    let test = std::thread::current().name().unwrap().to_owned();
    let directories =
        fs::read_dir(support::tests_directory().join("released")).unwrap().map(|entry| entry.unwrap().path());
    let release = |directory: PathBuf| {
        let scratch = support::scratch(&format!("released/{}/{test}", directory.file_name().unwrap().display()));
        Release { directory, scratch }
    };
    let releases: Vec<_> = directories.filter(|directory| directory.is_dir()).map(release).collect();
    assert!(!releases.is_empty());
    releases
}

impl Release {
    fn app(&self) -> String {
        let app = self.scratch.join("app");
        support::compile(&self.directory.join("app.c"), &[], &app);
        app.to_str().unwrap().into()
    }

    fn run(&self, words: &[&str]) -> Outcome {
        support::run(support::clsan(&self.directory).args(words))
    }

    fn report_of(&self, words: &[&str]) -> Value {
        let outcome = self.run(&[&["--json", "-"], words].concat());
        serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("no report:\n{}", outcome.stderr))
    }

    fn stored_report(&self) -> Value {
        serde_json::from_slice(&fs::read(self.directory.join("report.json")).unwrap()).unwrap()
    }
}

/// The values of `fields`, which are JSON pointers, in each finding.
fn findings(report: &Value, fields: &[&str]) -> Vec<Vec<String>> {
    let row = |finding: &Value| fields.iter().map(|field| finding.pointer(field).unwrap().to_string()).collect();
    let mut rows: Vec<_> = report["findings"].as_array().unwrap().iter().map(row).collect();
    rows.sort();
    rows
}

const MAIN_FIELDS: [&str; 5] = ["/kind", "/severity", "/count", "/location/line", "/location/source"];

/// The path of every field, without positions in arrays.
fn field_names(value: &Value, path: &str) -> BTreeSet<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| field_names(item, path)).collect(),
        Value::Object(fields) => {
            let named = fields.iter().map(|(name, field)| (format!("{path}.{name}"), field));
            named.flat_map(|(path, field)| field_names(field, &path).into_iter().chain([path])).collect()
        }
        _ => BTreeSet::new(),
    }
}

#[test]
fn a_stored_report_opens_whole() {
    for release in releases() {
        let fields = [&MAIN_FIELDS[..], &["/message", "/label", "/notes", "/help", "/kernel", "/work_item"]].concat();
        let opened = release.report_of(&["report", "report.json"]);
        assert_eq!(findings(&opened, &fields), findings(&release.stored_report(), &fields));
    }
}

#[test]
fn a_stored_binary_gives_the_same_findings_with_every_json_field() {
    for release in releases() {
        let stored = release.stored_report();
        let report = release.report_of(&[&release.app(), "load", "program.bin"]);
        assert_eq!(findings(&report, &MAIN_FIELDS), findings(&stored, &MAIN_FIELDS));
        let gone = &field_names(&stored, "") - &field_names(&report, "");
        assert!(gone.is_empty(), "{gone:?}");
    }
}

#[test]
fn a_stored_capture_replays() {
    for release in releases() {
        assert_eq!(findings(&release.report_of(&["replay", "bug.capture"]), &["/kind"]), [["\"out-of-bounds\""]]);
    }
}

#[test]
fn stored_suppressions_and_settings_hide_their_findings() {
    for release in releases() {
        let app = release.app();
        assert_eq!(release.run(&[&app]).status, 1);
        for option in ["--suppressions=known.toml", "--suppressions=by-message.toml", "--config=settings.toml"] {
            let outcome = release.run(&[option, &app]);
            assert_eq!(outcome.status, 0, "{option}: {}", outcome.stderr);
        }
    }
}

#[test]
fn every_option_is_still_known() {
    for release in releases() {
        let is_known = |option: &str| !release.run(&[option]).stderr.contains("unexpected argument");
        assert!(!is_known("--no-such-option"));
        for option in fs::read_to_string(release.directory.join("options.txt")).unwrap().lines() {
            assert!(is_known(option), "{option}");
        }
    }
}
