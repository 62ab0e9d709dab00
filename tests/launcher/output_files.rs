//! clsan overwrites only what it wrote itself, and only once it has something to put there.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::{Workspace, support};

const OPTIONS: [&str; 6] = ["--json", "--sarif", "--html", "--log", "--generate-suppressions", "--capture"];

fn every_output() -> Vec<&'static str> {
    OPTIONS.iter().flat_map(|option| [option, &option[2..]]).collect()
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
            workspace.run_bare(&[option, "mine", "true"]).failed_with("would be overwritten");
        }
        assert_eq!(workspace.read("mine"), text);
    }
}

#[test]
fn each_output_replaces_its_own_kind_of_file_and_survives_a_failed_start() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let run = |words: &[&str]| workspace.run_bare(&[&every_output()[..], words].concat());
    let contents = || OPTIONS.map(|option| fs::read(workspace.0.join(&option[2..])).unwrap());
    workspace.write("json", "");
    fs::set_permissions(workspace.0.join("json"), fs::Permissions::from_mode(0o640)).unwrap();
    run(&["--color=always", "./app", "overrun"]).exited(1);
    let first = contents();
    run(&["./ap"]).exited(127);
    assert!(contents() == first);
    for (option, other) in OPTIONS.iter().zip(OPTIONS.iter().cycle().skip(1)) {
        workspace.run_bare(&[option, &other[2..], "true"]).failed_with("would be overwritten");
    }
    for _ in 0..2 {
        run(&["./app", "fill"]).exited(0);
    }
    let kept: Vec<_> = contents().iter().zip(&first).map(|(now, before)| now == before).collect();
    assert_eq!(kept, [false, false, false, false, true, true]);
    let log = workspace.read("log");
    assert!(log.contains("capture is from an earlier run") && !log.contains("error["));
    assert_eq!(fs::metadata(workspace.0.join("json")).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(&workspace.0).unwrap().count(), OPTIONS.len() + 1);
}

#[test]
fn a_file_that_the_program_writes_meanwhile_is_kept() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let outcome = workspace.run(&["--capture", "bug", "sh", "-c", "echo mine | tee bug > report.json; ./app overrun"]);
    outcome.failed_with("would be overwritten").stderr_has("could not be captured");
    assert_eq!([workspace.read("report.json"), workspace.read("bug")], ["mine\n"; 2]);
}

#[test]
fn streams_and_links_are_written_through() {
    let workspace = Workspace::new();
    symlink("real.json", workspace.0.join("link.json")).unwrap();
    let script = "echo before > out; clsan --json /dev/stdout --sarif /dev/null echo during >> out &&
        clsan --json link.json --html >(cat > piped) true && wait $!";
    workspace.shell(script).exited(0);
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
            run(key, name, &[]).failed_with("outside that file's directory");
        }
        run(key, &format!("sub/{key}"), &[]).exited(0);
    }
    run("json", "../outside", &["--json", "-"]).exited(0);
    run("log", "/dev/null", &[]).exited(0);
    assert!(!absolute.exists() && project.join("sub/json").exists());
    run("json", "../outside", &["--config", "../clsan.toml"]).exited(0);
    assert!(absolute.exists());
}

#[test]
fn a_merge_does_not_replace_a_runs_findings_unread() {
    let workspace = Workspace::with_app("steps.c", &[]);
    workspace.run_bare(&["--json", "a.json", "./app", "overrun"]);
    workspace.run_bare(&["--json", "b.json", "true"]);
    workspace.run_bare(&["report", "--json", "a.json", "b.json"]).failed_with("overwritten unread");
    for _ in 0..2 {
        workspace.run_bare(&["report", "--json", "all.json", "a.json", "b.json"]).exited(1);
    }
    workspace.run_bare(&["report", "--json", "all.json", "b.json"]).exited(0);
    workspace.run_bare(&["report", "--json", "a.json", "a.json", "b.json"]).exited(1);
}

#[test]
fn generating_suppressions_keeps_what_people_wrote() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let generate =
        |steps: &[&str]| workspace.run_bare(&[&["--generate-suppressions", "known", "./app"], steps].concat());
    generate(&["warn"]);
    let edited =
        format!("\u{feff}# ours\n{}reason = 'déjà vu'\n\n[[suppress]]\nkernel = 'x*'", workspace.read("known"))
            .replace('\n', "\r\n");
    for bytes in [edited.clone().into_bytes(), edited.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        workspace.write("known", &bytes);
        for _ in 0..2 {
            generate(&["warn", "overrun"]).exited(1);
        }
        let now = fs::read(workspace.0.join("known")).unwrap();
        assert!(now.starts_with(&bytes));
        assert_eq!(clsan_os::files::input::text(&now).matches("[[suppress]]").count(), 3);
        workspace.run_bare(&["--strict", "--suppressions", "known", "./app", "warn", "overrun"]).exited(0);
    }
    workspace.write("known", "[[suppress]]\nkernal = 'k'");
    generate(&["warn"]).failed_with("known:2: `kernal` is not a key");
}

#[test]
fn a_limit_on_file_size_is_named() {
    Workspace::new().shell("ulimit -f 100; clsan true").failed_with("ulimit -f");
}
