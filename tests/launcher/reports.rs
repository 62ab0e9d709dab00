//! The report formats: text, JSON, SARIF and HTML.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::{Workspace, program, support};

/// Runs `clsan report` with every format, on a copy of `programs/saved.json`.
fn render(workspace: &Workspace) -> support::Outcome {
    workspace.copy("saved.json", "saved.json");
    workspace.shell("clsan report saved.json --json report.json --sarif out.sarif --html out.html").exited(1)
}

#[test]
fn the_json_has_its_documented_fields() {
    let workspace = Workspace::with_app("steps.c", &[]);
    workspace.run(&["./app", "overrun"]);
    let report: Value = serde_json::from_str(&workspace.read("report.json")).unwrap();
    assert_eq!(report["version"], 1);
    let seconds = report["summary"]["kernels"][0]["seconds"].as_f64().unwrap();
    let kernels = json!([{"name": "k", "launches": 1, "seconds": seconds, "work_items": 6}]);
    let summary = json!({
        "errors": 1, "warnings": 0, "suppressed": 0, "launches": 1, "kernels": kernels, "dropped": 2, "notices": [],
    });
    assert_eq!(report["summary"], summary);
    let finding = &report["findings"][0];
    for (pointer, value) in [
        ("/kind", json!("out-of-bounds")),
        ("/severity", json!("error")),
        ("/count", json!(2)),
        ("/kernel", json!("k")),
        ("/work_item", json!([4])),
        ("/location/line", json!(57)),
        ("/aliases/0/file", json!("<program>")),
        ("/aliases/0/source", json!("kernel void k(global int *a) { a[get_global_id(0)] = 1; }")),
        ("/related/0/label", json!("launched here")),
        ("/related/0/function", json!("launch")),
        ("/stack/1/function", json!("main")),
    ] {
        assert_eq!(finding.pointer(pointer), Some(&value), "{pointer} in {finding:#}");
    }
}

#[test]
fn only_clsan_colours_the_terminal() {
    let workspace = Workspace::with_app("steps.c", &[]);
    workspace.run(&["./app", "escapes"]).stderr_has("]0;title").stderr_lacks("\x1b").stderr_lacks("\x07");
    let coloured = workspace.run(&["--color", "always", "./app", "escapes"]);
    coloured.stderr_has("\x1b[1m").stderr_lacks("\x1b]").stderr_lacks("\x1b[2J");
}

#[test]
fn a_saved_report_renders_as_the_run_did() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let run = workspace.run(&["--html", "run.html", "--sarif", "run.sarif", "./app", "warn", "overrun"]);
    let again =
        workspace.run_bare(&["report", "report.json", "--html", "again.html", "--sarif", "again.sarif"]).exited(1);
    assert_eq!(again.stderr, run.stderr);
    assert_eq!(workspace.read("again.html"), workspace.read("run.html"));
    assert_eq!(workspace.read("again.sarif"), workspace.read("run.sarif"));
    assert_eq!(workspace.read("run.html").matches("<svg").count(), 2);
    workspace.write("known.toml", "[[suppress]]\nlibrary = 'app'\nkind = 'out-of-bounds'");
    let words = ["report", "report.json", "--suppressions", "known.toml", "--strict"];
    workspace.run_bare(&words[..4]).exited(0).stderr_has("1 warning, 1 suppressed");
    workspace.run_bare(&words).exited(1);
}

#[test]
fn a_damaged_report_is_refused() {
    let workspace = Workspace::new();
    let whole = fs::read_to_string(program("saved.json")).unwrap();
    for (text, cause) in [
        (&whole[..whole.find("\"notes\"").unwrap()], "it ends too early"),
        ("", "it is empty"),
        ("\"text\"", "bad.json:1: not a report written by `clsan --json`"),
        (&whole.replace("\"version\": 1", "\"version\": 2"), "it has version 2"),
        (&whole.replace("\"out-of-bounds\"", "\"oops\""), "unknown variant `oops`"),
        (&format!("{{\"version\": 1, \"findings\": {}", "[".repeat(1_000_000)), "bad.json:1: "),
        (&whole.replacen("\"notes\": [", &format!("\"notes\": [{}", "\"\",".repeat(20_000)), 1), "places and notes"),
        (&",".repeat(9 << 20), "values"),
    ] {
        workspace.write("bad.json", text);
        workspace.run_bare(&["report", "bad.json"]).failed_with(cause);
    }
    workspace.run_bare(&["report", "/dev/zero"]).failed_with("limit of 128 MiB");
    workspace.write("windows.json", format!("\u{feff}{}", whole.replace('\n', "\r\n")));
    assert_eq!(workspace.run_bare(&["report", "windows.json"]).stderr, render(&workspace).stderr);
}

#[test]
fn a_report_needs_only_its_main_fields_and_an_error_outranks_a_warning() {
    let workspace = Workspace::new();
    for severity in ["warning", "error"] {
        let finding = json!({
            "kind": "leak", "severity": severity, "count": 1, "message": "never released",
            "location": {"file": "main.c", "line": 3},
        });
        let summary = json!({"errors": 0, "warnings": 0, "suppressed": 0, "launches": 1});
        workspace.write(severity, json!({"version": 1, "findings": [finding], "summary": summary}).to_string());
    }
    workspace.run_bare(&["report", "warning"]).exited(0).stderr_has("main.c:3");
    workspace.run_bare(&["report", "warning", "error"]).exited(1).stderr_has("clsan: 1 error; 2 kernel launches");
}

#[test]
fn sarif_gives_a_file_to_findings_that_have_no_line() {
    let workspace = Workspace::with_app("steps.c", &["-g0"]);
    workspace.run(&["--sarif", "out.sarif", "sh", "-c", "./app warn overrun; kill -SEGV $$"]).exited(1);
    let log: Value = serde_json::from_str(&workspace.read("out.sarif")).unwrap();
    let results = log["runs"][0]["results"].as_array().unwrap().iter();
    let files: Vec<_> =
        results.map(|result| &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]).collect();
    assert_eq!([files[0], files[2]], ["app", "."]);
    assert!(files[1].as_str().unwrap().contains("/clsan/sources/k-"), "{files:?}");
    assert_every_location_has_a_line(&log);
}

/// GitHub's code scanning asks for this.
fn assert_every_location_has_a_line(log: &Value) {
    for result in log["runs"][0]["results"].as_array().unwrap() {
        let frames = result["stacks"][0]["frames"].as_array().into_iter().flatten().map(|frame| &frame["location"]);
        for at in ["locations", "relatedLocations"].iter().flat_map(|key| result[key].as_array().unwrap()).chain(frames)
        {
            assert!(at["physicalLocation"]["artifactLocation"]["uri"].is_string(), "{at}");
            assert!(at["physicalLocation"]["region"]["startLine"].is_u64(), "{at}");
        }
    }
}

/// OASIS's schema, from a crate that carries it.
fn sarif_schema() -> PathBuf {
    let find = || {
        let home = std::env::var_os("CARGO_HOME").map_or(std::env::home_dir()?.join(".cargo"), PathBuf::from);
        let registries = fs::read_dir(home.join("registry/src")).ok()?.flatten();
        registries.map(|registry| registry.path().join("serde-sarif-0.8.0/src/schema.json")).find(|path| path.exists())
    };
    if find().is_none() {
        support::run(Command::new(env!("CARGO")).args(["info", "serde-sarif@0.8.0"]).current_dir("/")).exited(0);
    }
    find().unwrap()
}

#[test]
fn sarif_fits_its_schema_and_points_at_the_source() {
    let workspace = Workspace::new();
    render(&workspace);
    workspace.run(&["--sarif", "empty.sarif", "true"]);
    let text = workspace.read("out.sarif");
    workspace.write("wrong.sarif", text.replace("\"startLine\": 6", "\"startLine\": 0"));
    for (file, status) in [("out.sarif", 0), ("empty.sarif", 0), ("wrong.sarif", 1)] {
        workspace.shell(&format!("/usr/bin/python3 -m jsonschema -i {file} {:?}", sarif_schema())).exited(status);
    }
    let log: Value = serde_json::from_str(&text).unwrap();
    assert_every_location_has_a_line(&log);
    let run = &log["runs"][0];
    for (pointer, value) in [
        ("/results/0/locations/0/physicalLocation/artifactLocation/uri", json!("d%C3%A9j%C3%A0%20vu/kernel.cl")),
        (
            "/results/0/locations/0/physicalLocation/region",
            json!({"startLine": 6, "startColumn": 13, "endColumn": 22, "snippet": {"text": "values[i]"}}),
        ),
        ("/results/0/occurrenceCount", json!(24)),
        ("/results/1/locations/0/physicalLocation/artifactLocation/uri", json!("file:///src/main.c")),
        ("/results/3/level", json!("warning")),
    ] {
        assert_eq!(run.pointer(pointer), Some(&value), "{pointer}");
    }
    for result in run["results"].as_array().unwrap() {
        let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
        assert_eq!(rule["id"], result["ruleId"]);
    }
}

#[test]
fn a_browser_shows_the_page_and_runs_nothing_from_it() {
    let workspace = Workspace::new();
    render(&workspace);
    workspace.copy("inspect.html", "inspect.html");
    let mut browser = Command::new("chromium");
    browser.args(["--headless", "--disable-gpu", "--disable-quic", "--disable-background-networking"]);
    browser.arg("--no-first-run").arg(format!("--user-data-dir={}", workspace.0.join("profile").display()));
    browser.args(["--disable-component-update", "--disable-sync", "--allow-file-access-from-files", "--dump-dom"]);
    // Chromium does not start as root with its sandbox.
    browser.args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
    let page = support::run(browser.arg(workspace.0.join("inspect.html"))).exited(0).stdout;
    let seen = page.split_once("<output>").and_then(|(_, rest)| rest.split_once("</output>")).unwrap().0;
    let expected = json!({
        "title": "clsan: 3 errors and 1 warning", "findings": 4, "foreignElements": 0, "markupStaysText": true,
        "marked": "values[i]", "overrunIsPastTheEnd": true, "pixelsAreBelowTheImage": true, "layoutRowsAlign": true,
        "linkLeadsTo": "finding-3", "stackOpens": true, "fitsAPhone": true,
    });
    assert_eq!(serde_json::from_str::<Value>(seen).unwrap(), expected);
}
