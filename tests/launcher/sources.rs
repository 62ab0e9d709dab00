//! Where the places in a program's text lead, `--save-sources` and `--use-sources`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use clsan_diagnostic::Location;
use tempfile::TempDir;

use crate::support::Outcome;
use crate::{Workspace, support};

/// The kernel as its author wrote it, and as a build step leaves it.
const WRITTEN: &str = "/* Numbers the elements. */\n\nkernel void fill(global int *values) {\n    int i = get_global_id(0);\n    \
                       values[i + 1] = i; // one too far\n}\n";
const STRIPPED: &str =
    "#define N 4\nkernel void fill(global int *values) {\nint i = get_global_id(0);\nvalues[i + 1] = i;\n}\n";

/// Its program gets its text from a pipe, and so opens no file that holds it.
///
/// It lies outside the checkout, where the search would find the other tests' kernels.
fn piped() -> (TempDir, Workspace) {
    let directory = tempfile::tempdir().unwrap();
    let workspace = Workspace(directory.path().canonicalize().unwrap());
    workspace.copy("piped.c", "piped.c");
    support::compile(&workspace.0.join("piped.c"), &[], &workspace.0.join("app"));
    (directory, workspace)
}

fn run(workspace: &Workspace, text: &str, arguments: &str) -> Outcome {
    workspace.shell(&format!("printf %s '{text}' | clsan --json report.json {arguments}"))
}

fn location(outcome: &Outcome) -> Location {
    outcome.report().findings[0].location.clone().unwrap()
}

/// The first finding's place, whose quoted line must be the file's.
#[track_caller]
fn place(workspace: &Workspace, outcome: &Outcome) -> String {
    let at = location(outcome);
    assert_eq!(workspace.read(&at.file).lines().nth(at.line as usize - 1), at.source.as_deref(), "{}", outcome.stderr);
    format!("{}:{}:{}", at.file, at.line, at.column)
}

#[track_caller]
fn assert_is_in_cache(workspace: &Workspace, outcome: &Outcome) {
    let place = place(workspace, outcome);
    assert!(place.starts_with(support::cache().join("clsan/sources/").to_str().unwrap()), "{place}");
}

/// The one saved file that has this extension.
fn saved(workspace: &Workspace, extension: &str) -> String {
    let names =
        fs::read_dir(workspace.0.join("saved")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let [name] = &names.filter(|name| name.ends_with(extension)).collect::<Vec<_>>()[..] else {
        panic!("not one file")
    };
    format!("saved/{name}")
}

fn edit(workspace: &Workspace, file: &str, old: &str, new: &str) {
    assert!(workspace.read(file).contains(old));
    workspace.write(file, workspace.read(file).replace(old, new));
}

#[test]
fn stripped_text_leads_to_its_file_in_every_report() {
    let (_directory, workspace) = piped();
    workspace.write("kernels/fill.cl", format!("\u{feff}{}", WRITTEN.replace('\n', "\r\n")));
    workspace.write("fixed.cl", WRITTEN.replace(" + 1", ""));
    let outcome = run(&workspace, STRIPPED, "--sarif r.sarif --html r.html ./app").exited(1);
    assert_eq!(place(&workspace, &outcome), "kernels/fill.cl:5:19");
    let sarif: serde_json::Value = serde_json::from_str(&workspace.read("r.sarif")).unwrap();
    let physical = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(
        (&physical["artifactLocation"]["uri"], &physical["region"]["startLine"]),
        (&"kernels/fill.cl".into(), &5.into())
    );
    assert!(workspace.read("r.html").contains("kernels/fill.cl:5"));

    workspace.write("kernels/fill.cl", WRITTEN.replace("= i;", "= j;"));
    let outcome = run(&workspace, &STRIPPED.replace("= i;", "= j;"), "./app").found(&[("build-error", 1)]);
    assert_eq!(place(&workspace, &outcome), "kernels/fill.cl:5:21");
}

#[test]
fn text_that_fits_no_file_or_two_is_kept_in_a_private_copy() {
    let (_directory, workspace) = piped();
    workspace.write("similar.cl", WRITTEN.replace("(0)", "(1)"));
    let outcome = run(&workspace, STRIPPED, "./app");
    assert_is_in_cache(&workspace, &outcome);
    assert_eq!(support::cache().join("clsan/sources").metadata().unwrap().permissions().mode() & 0o077, 0);

    let outcome = run(&workspace, &format!("#line 20 \"gone/paint.cl\"\n{STRIPPED}"), "./app");
    assert_is_in_cache(&workspace, &outcome);
    assert!(location(&outcome).file.contains("/paint-") && location(&outcome).line == 23);

    workspace.write("one/fill.cl", WRITTEN);
    workspace.write("two/fill.cl", WRITTEN);
    assert_is_in_cache(&workspace, &run(&workspace, STRIPPED, "./app"));
}

#[test]
fn the_file_that_was_opened_decides_between_copies() {
    let workspace = Workspace::with_app("named.c", &[]);
    for copy in ["fill.cl", "one/fill.cl", "two/fill.txt"] {
        workspace.write(copy, WRITTEN);
    }
    assert_eq!(place(&workspace, &workspace.run(&["./app", "two/fill.txt", "fill"])), "two/fill.txt:5:19");
    let elsewhere = workspace.run(&["sh", "-c", "cd one && ../app fill.cl fill"]);
    assert_eq!(place(&workspace, &elsewhere), "one/fill.cl:5:19");
}

#[test]
fn a_suppression_may_name_the_line_as_it_was_compiled() {
    let (_directory, workspace) = piped();
    workspace.write("fill.cl", WRITTEN);
    for (entry, status) in [
        ("source = 'values[i + 1] = i;'", 0),
        ("file = '<program>'", 0),
        ("file = 'fill.cl'\nsource = 'values[i + 1] = i; // one too far'", 0),
        ("file = 'other.cl'\nsource = 'values[i + 1] = i;'", 1),
    ] {
        workspace.write("known.toml", format!("[[suppress]]\n{entry}"));
        run(&workspace, STRIPPED, "./app").exited(1);
        workspace.run_bare(&["report", "--suppressions", "known.toml", "report.json"]).exited(status);
    }
    // This line was never known as a line of `<program>`.
    workspace.write("known.toml", "[[suppress]]\nfile = '<program>'");
    run(&workspace, WRITTEN, "--suppressions known.toml ./app").exited(1);
}

#[test]
fn a_generated_entry_outlives_the_name_of_a_copy() {
    let (_directory, workspace) = piped();
    run(&workspace, STRIPPED, "--generate-suppressions known.toml ./app").exited(1);
    run(&workspace, &STRIPPED.replace("N 4", "N 5"), "--suppressions known.toml ./app").exited(0);
}

#[test]
fn an_edit_replaces_the_program_and_survives_saving_again() {
    let (_directory, workspace) = piped();
    let text = format!("#line 1 \"gone/paint.cl\"\n{STRIPPED}");
    let outcome = run(&workspace, &text, "--save-sources saved ./app").stderr_has("1 source is saved in saved");
    let file = saved(&workspace, ".cl");
    assert_eq!(place(&workspace, &outcome), format!("{file}:5:15"));
    assert_eq!(
        (workspace.read(&file), workspace.read(&saved(&workspace, ".options"))),
        (text.clone(), "-DLAST=3\n".into())
    );
    run(&workspace, &text, "--use-sources saved ./app").exited(1).stderr_has("no program was replaced");

    edit(&workspace, &file, "values[i + 1]", "\n  values[i + 2]");
    let outcome = run(&workspace, &text, "--save-sources saved --use-sources saved ./app").exited(1);
    assert_eq!(place(&workspace, &outcome), format!("{file}:6:17"));

    edit(&workspace, &file, "i + 2", "LAST - i");
    let utf16 =
        "\u{feff}".encode_utf16().chain(workspace.read(&file).replace('\n', "\r\n").encode_utf16()).collect::<Vec<_>>();
    workspace.write(&file, utf16.into_iter().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    run(&workspace, &text, "--use-sources saved ./app").exited(0).stderr_has(&format!("own source: {file}\n"));

    workspace.write("saved/mine.cl", "");
    let other = run(&workspace, STRIPPED, "--use-sources saved ./app").exited(1);
    other.stderr_has(&format!("edited, but matching no program of this run: {file}\n")).stderr_has("saved/mine.cl");
}

#[test]
fn an_edit_replaces_a_cached_binary_and_does_not_stay_in_one() {
    let (_directory, workspace) = piped();
    run(&workspace, STRIPPED, "./app binary").exited(1);
    run(&workspace, "", "--save-sources saved ./app binary").exited(1);
    edit(&workspace, &saved(&workspace, ".cl"), "i + 1", "LAST - i");
    run(&workspace, "", "--use-sources saved ./app binary").exited(0);

    run(&workspace, STRIPPED, "--use-sources saved ./app second").exited(0);
    run(&workspace, "", "./app second").found(&[("out-of-bounds", 1)]);
}

#[test]
fn an_embedded_header_is_saved_and_replaced() {
    let (_directory, workspace) = piped();
    let run = |options: &str| {
        let header = "void put(global int *values, int i) { values[i + 1] = i; }";
        let text = "#include \"extra.h\"\nkernel void fill(global int *values) { put(values, get_global_id(0)); }";
        workspace.shell(&format!("echo '{text}' | HEADER='{header}' clsan --json report.json {options} ./app"))
    };
    assert_is_in_cache(&workspace, &run(""));
    let outcome = run("--save-sources saved");
    assert_eq!(place(&workspace, &outcome), format!("{}:1:53", saved(&workspace, ".h")));
    edit(&workspace, &saved(&workspace, ".h"), "i + 1", "i");
    run("--use-sources saved").exited(0);
}

#[test]
fn a_capture_replays_with_an_edit() {
    let (_directory, workspace) = piped();
    run(&workspace, STRIPPED, "--capture bug ./app").exited(1);
    workspace.run(&["replay", "--save-sources", "saved", "bug"]).exited(1);
    let file = saved(&workspace, ".cl");
    edit(&workspace, &file, "i + 1", "LAST - j");
    workspace.run(&["replay", "--use-sources", "saved", "bug"]).failed_with(&format!("--> {file}:4:15"));
    edit(&workspace, &file, "- j", "- i");
    workspace.run(&["replay", "--use-sources", "saved", "bug"]).exited(0).stderr_has("1 kernel launch checked");
}

#[test]
fn a_directory_that_cannot_serve_is_refused() {
    let workspace = Workspace::new();
    workspace.write("file", "mine");
    workspace.run(&["--save-sources", "file", "true"]).failed_with("--save-sources takes a directory");
    workspace.run(&["--use-sources", "missing", "true"]).failed_with("cannot read missing");
    workspace.run(&["--save-sources", "unused", "true"]).exited(0).stderr_has("no source was saved");
    assert!(!workspace.0.join("unused").exists());
    workspace.write("two/a-0123456789ab.cl", "a");
    workspace.write("two/b-0123456789ab.cl", "b");
    workspace.run(&["--use-sources", "two", "true"]).failed_with("are edits of the same program");
}
