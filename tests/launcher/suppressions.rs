//! Suppression files.

use crate::Workspace;

/// A leak-free program with one warning in `warn` and one overrun in kernel `k`.
const BOTH: [&str; 3] = ["./app", "warn", "overrun"];

/// The kinds of the findings that one entry leaves in the report.
fn unsuppressed(workspace: &Workspace, entry: &str) -> Vec<String> {
    workspace.write("known.toml", format!("[[suppress]]\n{entry}\n"));
    let outcome = workspace.run(&[&["--suppressions", "known.toml"][..], &BOTH].concat());
    let report = outcome.report();
    assert_eq!(report.summary.suppressed + report.findings.len(), 2, "{}", outcome.stderr);
    assert_eq!(outcome.stderr.contains("unused suppressions: known.toml:1\n"), report.summary.suppressed == 0);
    outcome.kinds()
}

#[test]
fn each_key_hides_what_it_names_and_no_more() {
    let workspace = Workspace::with_app("steps.c", &[]);
    for (entry, expected) in [
        ("kind = 'api-error'", &["out-of-bounds"][..]),
        ("kind = 'out-*'\nreason = 'known'", &["api-error"]),
        ("kernel = 'k'", &["api-error"]),
        ("kernel = 'k'\nkind = 'data-race'", &["api-error", "out-of-bounds"]),
        ("file = 'programs/*.c'", &[]),
        ("file = '<program>'", &["api-error"]),
        ("file = 'eps.c'", &["api-error", "out-of-bounds"]),
        ("file = 'launcher/programs/'", &[]),
        ("message = '*past the end*'\nReason\u{a0}= 'pasted'", &["api-error"]),
        ("function = 'launch'", &["api-error"]),
        ("library = 'app'", &[]),
        ("library = '/opt/app'", &[]),
        ("library = 'libother.so'", &["api-error", "out-of-bounds"]),
        ("source = 'clCreateBuffer(*'", &["out-of-bounds"]),
        ("source = 'clCreateBuffer (context,CL_MEM_READ_WRITE,\u{a0}0, *'", &["out-of-bounds"]),
    ] {
        assert_eq!(unsuppressed(&workspace, entry), expected, "{entry}");
    }
}

#[test]
fn generated_entries_silence_the_run_however_the_file_is_saved() {
    for flags in [&[][..], &["-g0"]] {
        let workspace = Workspace::with_app("steps.c", flags);
        workspace.run(&[&["--generate-suppressions", "known.toml"][..], &BOTH].concat()).exited(1);
        let text = workspace.read("known.toml");
        let windows = text.replace('\n', " \r\n\t").replace(" = \"", "  =\" ");
        workspace.write("windows.toml", format!("\u{feff}{windows}"));
        for file in ["known.toml", "windows.toml"] {
            let outcome = workspace.run(&[&["--strict", "--suppressions", file][..], &BOTH].concat());
            outcome.exited(0).stderr_has("no findings, 2 suppressed");
        }
        workspace.run(&["--suppressions", "known.toml", "./app", "escapes"]).exited(1).stderr_has("unused");
    }
}

#[test]
fn an_entry_for_a_finding_without_a_place_hides_only_that_one() {
    let workspace = Workspace::new();
    workspace.run(&["--generate-suppressions", "known.toml", "sh", "-c", "kill -SEGV $$"]).exited(1);
    let suppressed = |script| workspace.run(&["--suppressions", "known.toml", "sh", "-c", script]);
    suppressed("kill -SEGV $$").exited(139).stderr_has("1 suppressed");
    suppressed("kill -ABRT $$").exited(1);
}

#[test]
fn a_wrong_file_gets_its_line_and_the_cause() {
    let workspace = Workspace::new();
    for (text, cause) in [
        ("[[suppress]]\r\nkind = 'race'", "known.toml:2: `race` is not a kind of finding; did you mean `data-race`?"),
        ("[[suppress]]\n\nkernal = 'k'", "known.toml:3: `kernal` is not a key of an entry; did you mean `kernel`?"),
        ("[[suppress]]\nkernel = 7", "known.toml:2: `kernel` takes some text"),
        ("# all\n[[suppress]]\nreason = 'tired'", "known.toml:2: this entry has no condition"),
        ("[suppress]\nkind = 'leak'", "known.toml:1: each entry starts with the line `[[suppress]]`"),
        ("[[suppress]]\nkind = leak", "known.toml:2: string values must be quoted"),
        (&format!("a = {}", "[".repeat(100_000)), "known.toml:1: "),
    ] {
        workspace.write("known.toml", text);
        workspace.run(&["--suppressions", "known.toml", "true"]).failed_with(cause);
    }
    workspace.run(&["--suppressions", "absent", "true"]).failed_with("cannot read absent");
    workspace.run(&["--suppressions", "/dev/zero", "true"]).failed_with("limit of 4 MiB");
    workspace.write("known.toml", "# kept");
    workspace.run(&["--suppressions", "known.toml", "--generate-suppressions", "./known.toml", "true"]).exited(125);
    assert_eq!(workspace.read("known.toml"), "# kept");
}
