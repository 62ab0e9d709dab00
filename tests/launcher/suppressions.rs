use crate::Workspace;

/// A leak-free program with one warning in `warn` and one overrun in kernel `k`.
const BOTH: [&str; 3] = ["./app", "warn", "overrun"];

fn left(workspace: &Workspace, entry: &str) -> Vec<String> {
    workspace.write("known.toml", format!("[[suppress]]\n{entry}\n"));
    let outcome = workspace.run(&[&["--suppressions", "known.toml"][..], &BOTH].concat());
    let report = workspace.report(&outcome);
    assert_eq!(report.summary.suppressed + report.findings.len(), 2, "{}", outcome.stderr);
    assert_eq!(outcome.stderr.contains("unused suppressions: known.toml:1\n"), report.summary.suppressed == 0);
    report.findings.iter().map(|finding| finding.kind.to_string()).collect()
}

#[test]
fn each_key_hides_what_it_names_and_no_more() {
    let workspace = Workspace::with("steps.c", &[]);
    for (entry, expected) in [
        ("kind = 'api-error'", &["out-of-bounds"][..]),
        ("kind = 'out-*'\nreason = 'known'", &["api-error"]),
        ("kernel = 'k'", &["api-error"]),
        ("kernel = 'k'\nkind = 'data-race'", &["api-error", "out-of-bounds"]),
        ("file = 'programs/*.c'", &["out-of-bounds"]),
        ("file = 'eps.c'", &["api-error", "out-of-bounds"]),
        ("file = 'launcher/programs/'", &["out-of-bounds"]),
        ("message = '*past the end*'\nReason\u{a0}= 'pasted'", &["api-error"]),
        ("function = 'launch'", &["api-error"]),
        ("library = 'app'", &[]),
        ("library = '/opt/app'", &[]),
        ("library = 'libother.so'", &["api-error", "out-of-bounds"]),
        ("source = 'clCreateBuffer(*'", &["out-of-bounds"]),
        ("source = 'clCreateBuffer (context,CL_MEM_READ_WRITE,\u{a0}0, *'", &["out-of-bounds"]),
    ] {
        assert_eq!(left(&workspace, entry), expected, "{entry}");
    }
}

#[test]
fn generated_entries_silence_the_run_however_the_file_is_saved() {
    for flags in [&[][..], &["-g0"]] {
        let workspace = Workspace::with("steps.c", flags);
        workspace.run(&[&["--generate-suppressions", "known.toml"][..], &BOTH].concat()).ended(1);
        let text = workspace.read("known.toml");
        workspace
            .write("windows.toml", format!("\u{feff}{}", text.replace('\n', " \r\n\t").replace(" = \"", "  =\" ")));
        for file in ["known.toml", "windows.toml"] {
            workspace
                .run(&[&["--strict", "--suppressions", file][..], &BOTH].concat())
                .ended(0)
                .said("no findings, 2 suppressed");
        }
        workspace.run(&["--suppressions", "known.toml", "./app", "escapes"]).ended(1).said("unused");
    }
}

#[test]
fn an_entry_for_a_finding_without_a_place_hides_only_that_one() {
    let workspace = Workspace::new();
    workspace.run(&["--generate-suppressions", "known.toml", "sh", "-c", "kill -SEGV $$"]).ended(1);
    workspace.run(&["--suppressions", "known.toml", "sh", "-c", "kill -SEGV $$"]).ended(139).said("1 suppressed");
    workspace.run(&["--suppressions", "known.toml", "sh", "-c", "kill -ABRT $$"]).ended(1);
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
        workspace.run(&["--suppressions", "known.toml", "true"]).ended(125).said(cause);
    }
    workspace.run(&["--suppressions", "absent", "true"]).ended(125).said("cannot read absent");
    workspace.run(&["--suppressions", "/dev/zero", "true"]).ended(125).said("limit of 4 MiB");
    workspace.write("known.toml", "# kept");
    workspace.run(&["--suppressions", "known.toml", "--generate-suppressions", "./known.toml", "true"]).ended(125);
    assert_eq!(workspace.read("known.toml"), "# kept");
}
