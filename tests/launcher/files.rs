//! clsan overwrites only what it wrote itself, and only once it has something to put there.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::{Workspace, support};

const OPTIONS: [&str; 6] = ["--json", "--sarif", "--html", "--log", "--generate-suppressions", "--capture"];

fn every_output() -> Vec<&'static str> {
    OPTIONS.iter().flat_map(|option| [option, &option[2..]]).collect()
}

fn shell(workspace: &Workspace, script: &str) -> support::Outcome {
    let mut command = Command::new("bash");
    command.args(["-c", script, env!("CARGO_BIN_EXE_clsan")]).current_dir(&workspace.0);
    support::run(command.env("XDG_CACHE_HOME", support::cache()))
}

#[test]
fn no_output_replaces_another_programs_file() {
    let workspace = Workspace::new();
    for text in [
        "int x;\n",
        "#include <a.h>\n#define N 4\n",
        "[]",
        "{\"version\": 1, \"findings\": []}",
        "{\"runs\": [{\"tool\": {\"driver\": {\"name\": \"other\"}}}]}",
        "<!DOCTYPE html>\n<title>mine</title>",
        "error[E0308]: mismatched types\n",
        "clsan: app\n\tclsan ./app\n",
        "[package]\nname = 'mine'\n",
    ] {
        workspace.write("mine", text);
        for option in OPTIONS {
            workspace.command(&[option, "mine", "true"]).ended(125).said("would be overwritten");
        }
        assert_eq!(workspace.read("mine"), text);
    }
}

#[test]
fn each_output_replaces_its_own_form_and_outlasts_a_failed_start() {
    let workspace = Workspace::with("steps.c", &[]);
    let run = |words: &[&str]| workspace.command(&[&every_output()[..], words].concat());
    let contents = || OPTIONS.map(|option| fs::read(workspace.0.join(&option[2..])).unwrap());
    workspace.write("json", "");
    fs::set_permissions(workspace.0.join("json"), fs::Permissions::from_mode(0o640)).unwrap();
    run(&["--color=always", "./app", "overrun"]).ended(1);
    let first = contents();
    run(&["./ap"]).ended(127);
    assert!(contents() == first);
    for (option, other) in OPTIONS.iter().zip(OPTIONS.iter().cycle().skip(1)) {
        workspace.command(&[option, &other[2..], "true"]).ended(125).said("would be overwritten");
    }
    for _ in 0..2 {
        run(&["./app", "fill"]).ended(0);
    }
    let kept: Vec<_> = contents().iter().zip(&first).map(|(now, before)| now == before).collect();
    assert_eq!(kept, [false, false, false, false, true, true]);
    assert!(
        workspace.read("log").contains("capture is from an earlier run") && !workspace.read("log").contains("error[")
    );
    assert_eq!(fs::metadata(workspace.0.join("json")).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(&workspace.0).unwrap().count(), OPTIONS.len() + 1);
}

#[test]
fn a_file_that_the_program_writes_meanwhile_is_kept() {
    let workspace = Workspace::with("steps.c", &[]);
    let outcome = workspace.run(&["--capture", "bug", "sh", "-c", "echo mine | tee bug > report.json; ./app overrun"]);
    outcome.ended(125).said("would be overwritten").said("could not be captured");
    assert_eq!([workspace.read("report.json"), workspace.read("bug")], ["mine\n"; 2]);
}

#[test]
fn streams_and_links_are_written_through() {
    let workspace = Workspace::new();
    symlink("real.json", workspace.0.join("link.json")).unwrap();
    let script = "echo before > out; \"$0\" --json /dev/stdout --sarif /dev/null echo during >> out &&
        \"$0\" --json link.json --html >(cat > piped) true && wait $!";
    shell(&workspace, script).ended(0);
    assert!(workspace.read("out").starts_with("before\nduring\n{") && workspace.read("piped").contains("<title>"));
    assert!(workspace.0.join("link.json").is_symlink() && workspace.read("real.json").contains("findings"));
}

#[test]
fn a_found_configuration_writes_only_under_its_directory() {
    let workspace = Workspace::new();
    workspace.write("100%p/sub/k.cl", "");
    let project = workspace.0.join("100%p");
    symlink("..", project.join("up")).unwrap();
    symlink("../outside", project.join("dangling")).unwrap();
    let run = |key: &str, name: &str, flags: &[&str]| {
        workspace.write("100%p/clsan.toml", format!("{key} = '{name}'"));
        support::run(support::clsan(&project.join("sub")).env("UP", "..").args(flags).arg("true"))
    };
    let absolute = workspace.0.join("outside");
    for key in OPTIONS.map(|option| &option[2..]) {
        for name in
            ["../outside", "sub/../../outside", "up/outside", "dangling", "%q{UP}/outside", absolute.to_str().unwrap()]
        {
            run(key, name, &[]).ended(125).said("outside that file's directory");
        }
        run(key, &format!("sub/{key}"), &[]).ended(0);
    }
    run("json", "../outside", &["--json", "-"]).ended(0);
    run("log", "/dev/null", &[]).ended(0);
    assert!(!absolute.exists() && project.join("sub/json").exists());
    run("json", "../outside", &["--config", "../clsan.toml"]).ended(0);
    assert!(absolute.exists());
}

#[test]
fn a_merge_does_not_replace_a_runs_findings_unread() {
    let workspace = Workspace::with("steps.c", &[]);
    workspace.command(&["--json", "a.json", "./app", "overrun"]);
    workspace.command(&["--json", "b.json", "true"]);
    workspace.command(&["report", "--json", "a.json", "b.json"]).ended(125).said("overwritten unread");
    for _ in 0..2 {
        workspace.command(&["report", "--json", "all.json", "a.json", "b.json"]).ended(1);
    }
    workspace.command(&["report", "--json", "all.json", "b.json"]).ended(0);
    workspace.command(&["report", "--json", "a.json", "a.json", "b.json"]).ended(1);
}

#[test]
fn generating_suppressions_keeps_what_people_wrote() {
    let workspace = Workspace::with("steps.c", &[]);
    let generate =
        |steps: &[&str]| workspace.command(&[&["--generate-suppressions", "known", "./app"], steps].concat());
    generate(&["warn"]);
    let edited =
        format!("\u{feff}# ours\n{}reason = 'déjà vu'\n\n[[suppress]]\nkernel = 'x*'", workspace.read("known"))
            .replace('\n', "\r\n");
    for bytes in [edited.clone().into_bytes(), edited.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        workspace.write("known", &bytes);
        for _ in 0..2 {
            generate(&["warn", "overrun"]).ended(1);
        }
        let now = fs::read(workspace.0.join("known")).unwrap();
        assert!(now.starts_with(&bytes));
        assert_eq!(clsan_os::files::input::text(&now).matches("[[suppress]]").count(), 3);
        workspace.command(&["--strict", "--suppressions", "known", "./app", "warn", "overrun"]).ended(0);
    }
    workspace.write("known", "[[suppress]]\nkernal = 'k'");
    generate(&["warn"]).ended(125).said("known:2: `kernal` is not a key");
}

#[test]
fn a_limit_on_file_size_is_named() {
    let workspace = Workspace::new();
    shell(&workspace, "ulimit -f 100; \"$0\" true").ended(125).said("ulimit -f");
}
