//! The forms of a report: text, JSON, SARIF and HTML.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::{Workspace, program, support};

/// Runs `clsan report` with every form, on a copy of `programs/saved.json`.
fn render(workspace: &Workspace) -> support::Outcome {
    workspace.write("saved.json", fs::read(program("saved.json")).unwrap());
    workspace
        .command(&["report", "saved.json", "--json", "report.json", "--sarif", "out.sarif", "--html", "out.html"])
        .ended(1)
}

#[test]
fn the_json_has_its_documented_fields() {
    let workspace = Workspace::with("steps.c", &[]);
    workspace.run(&["./app", "overrun"]);
    let report: Value = serde_json::from_slice(&std::fs::read(workspace.0.join("report.json")).unwrap()).unwrap();
    assert_eq!(report["version"], 1);
    assert_eq!(
        report["summary"],
        json!({"errors": 1, "warnings": 0, "suppressed": 0, "launches": 1, "dropped": 2, "notices": []})
    );
    let finding = &report["findings"][0];
    for (pointer, value) in [
        ("/kind", json!("out-of-bounds")),
        ("/severity", json!("error")),
        ("/count", json!(2)),
        ("/kernel", json!("k")),
        ("/work_item", json!([4])),
        ("/location/line", json!(1)),
        ("/location/source", json!("kernel void k(global int *a) { a[get_global_id(0)] = 1; }")),
        ("/related/0/label", json!("launched here")),
        ("/related/0/function", json!("launch")),
        ("/stack/1/function", json!("main")),
    ] {
        assert_eq!(finding.pointer(pointer), Some(&value), "{pointer} in {finding:#}");
    }
}

#[test]
fn only_clsan_colours_the_terminal() {
    let workspace = Workspace::with("steps.c", &[]);
    assert!(!workspace.run(&["./app", "escapes"]).said("]0;title").stderr.contains(['\x1b', '\x07']));
    let coloured = workspace.run(&["--color", "always", "./app", "escapes"]).said("\x1b[1m");
    assert!(!coloured.stderr.contains("\x1b]") && !coloured.stderr.contains("\x1b[2J"));
}

#[test]
fn a_saved_report_renders_as_the_run_did() {
    let workspace = Workspace::with("steps.c", &[]);
    let run = workspace.run(&["--html", "run.html", "--sarif", "run.sarif", "./app", "warn", "overrun"]);
    let again =
        workspace.command(&["report", "report.json", "--html", "again.html", "--sarif", "again.sarif"]).ended(1);
    assert_eq!(again.stderr, run.stderr);
    assert_eq!(
        (workspace.read("again.html"), workspace.read("again.sarif")),
        (workspace.read("run.html"), workspace.read("run.sarif"))
    );
    assert_eq!(workspace.read("run.html").matches("<svg").count(), 2);
    workspace.write("known.toml", "[[suppress]]\nlibrary = 'app'\nkind = 'out-of-bounds'");
    workspace
        .command(&["report", "report.json", "--suppressions", "known.toml"])
        .ended(0)
        .said("1 warning, 1 suppressed");
    workspace.command(&["report", "report.json", "--suppressions", "known.toml", "--strict"]).ended(1);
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
        workspace.command(&["report", "bad.json"]).ended(125).said(cause);
    }
    workspace.command(&["report", "/dev/zero"]).ended(125).said("limit of 128 MiB");
    workspace.write("windows.json", format!("\u{feff}{}", whole.replace('\n', "\r\n")));
    assert_eq!(workspace.command(&["report", "windows.json"]).stderr, render(&workspace).stderr);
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
    workspace.command(&["report", "warning"]).ended(0).said("main.c:3");
    workspace.command(&["report", "warning", "error"]).ended(1).said("clsan: 1 error; 2 kernel launches");
}

#[test]
fn sarif_gives_a_file_to_findings_that_have_no_line() {
    let workspace = Workspace::with("steps.c", &["-g0"]);
    workspace.run(&["--sarif", "out.sarif", "sh", "-c", "./app warn overrun; kill -SEGV $$"]).ended(1);
    let log: Value = serde_json::from_str(&workspace.read("out.sarif")).unwrap();
    let results = log["runs"][0]["results"].as_array().unwrap().iter();
    let files: Vec<_> =
        results.map(|result| &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]).collect();
    assert_eq!(files, ["app", "app", "."]);
    assert_every_location_has_a_line(&log);
}

/// GitHub's code scanning asks for this.
fn assert_every_location_has_a_line(log: &Value) {
    for result in log["runs"][0]["results"].as_array().unwrap() {
        let frames = result["stacks"][0]["frames"].as_array().into_iter().flatten().map(|frame| &frame["location"]);
        for at in ["locations", "relatedLocations"].iter().flat_map(|key| result[key].as_array().unwrap()).chain(frames)
        {
            let physical = &at["physicalLocation"];
            assert!(
                physical["artifactLocation"]["uri"].is_string() && physical["region"]["startLine"].is_u64(),
                "{at}"
            );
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
    find()
        .or_else(|| {
            support::run(Command::new(env!("CARGO")).args(["info", "serde-sarif@0.8.0"]).current_dir("/")).ended(0);
            find()
        })
        .unwrap()
}

#[test]
fn sarif_fits_its_schema_and_points_at_the_source() {
    let workspace = Workspace::new();
    render(&workspace);
    workspace.run(&["--sarif", "empty.sarif", "true"]);
    let text = workspace.read("out.sarif");
    workspace.write("wrong.sarif", text.replace("\"startLine\": 6", "\"startLine\": 0"));
    for (file, status) in [("out.sarif", 0), ("empty.sarif", 0), ("wrong.sarif", 1)] {
        let mut validator = Command::new("/usr/bin/python3");
        support::run(validator.args(["-m", "jsonschema", "-i"]).arg(workspace.0.join(file)).arg(sarif_schema()))
            .ended(status);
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
        assert_eq!(
            run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
            result["ruleId"]
        );
    }
}

#[test]
fn a_browser_shows_the_page_and_runs_nothing_from_it() {
    let workspace = Workspace::new();
    render(&workspace);
    workspace.write("inspect.html", fs::read(program("inspect.html")).unwrap());
    let mut browser = Command::new("chromium");
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    browser.args(["--disable-component-update", "--disable-sync", "--allow-file-access-from-files", "--dump-dom"]);
    // SAFETY: takes no arguments. Chromium does not start as root with its sandbox.
    browser.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
    browser
        .arg(format!("--user-data-dir={}", workspace.0.join("profile").display()))
        .arg(workspace.0.join("inspect.html"));
    let page = support::run(&mut browser).ended(0).stdout;
    let seen = page.split_once("<output>").and_then(|(_, rest)| rest.split_once("</output>")).unwrap().0;
    let expected = json!({
        "title": "clsan: 3 errors and 1 warning", "findings": 4, "foreignElements": 0, "markupStaysText": true,
        "marked": "values[i]", "overrunIsPastTheEnd": true, "pixelsAreBelowTheImage": true, "layoutRowsAlign": true,
        "linkLeadsTo": "finding-3", "stackOpens": true, "fitsAPhone": true,
    });
    assert_eq!(serde_json::from_str::<Value>(seen).unwrap(), expected);
}
