//! The recipes in `docs/ci.md`, run as they are written there.

use std::path::Path;
use std::process::Command;

use crate::{Workspace, program, support};

/// The page's one block of code in a language.
fn recipe(language: &str) -> &'static str {
    let (_, rest) = include_str!("../../docs/ci.md").split_once(&format!("```{language}\n")).unwrap();
    rest.split("```").next().unwrap()
}

/// A shell in which `clsan` is the command under test.
fn shell(workspace: &Workspace, script: &str) -> support::Outcome {
    let commands = Path::new(env!("CARGO_BIN_EXE_clsan")).parent().unwrap();
    let mut shell = Command::new("bash");
    shell.current_dir(&workspace.0).args(["-c", script]).env("XDG_CACHE_HOME", support::cache());
    shell.env("PATH", format!("{}:/usr/bin:/bin", commands.display()));
    // Open MPI refuses root, and more ranks than cores.
    shell.envs(
        ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"]
            .map(|name| (name, "1")),
    );
    support::run(&mut shell)
}

#[test]
fn ctest_fails_the_faulty_test_alone() {
    let workspace = Workspace::new();
    let source = program("steps.c");
    let headers = support::tests_directory().join("support");
    let project = format!(
        "cmake_minimum_required(VERSION 3.16)\nproject(app C)\nenable_testing()\nadd_executable(app {source:?})\n\
         target_include_directories(app PRIVATE {headers:?})\ntarget_link_libraries(app OpenCL pthread)\n{}\
         add_checked_test(good app fill)\nadd_checked_test(bad app overrun)\n",
        recipe("cmake")
    );
    workspace.write("CMakeLists.txt", project);
    let outcome =
        shell(&workspace, "cmake -B build && cmake --build build && cd build && ctest --output-on-failure").ended(8);
    assert!(
        ["1 tests failed out of 2", "- bad (Failed)", "error[out-of-bounds]"]
            .iter()
            .all(|text| outcome.stdout.contains(text)),
        "{}",
        outcome.stdout
    );
    shell(&workspace, "clsan report build/clsan-*.json").ended(1).said("1 error; 2 kernel launches checked");
}

#[test]
fn pytest_fails_the_faulty_test_alone() {
    let workspace = Workspace::new();
    workspace.write("conftest.py", recipe("python"));
    workspace.write("test_fill.py", std::fs::read(program("fill_tests.py")).unwrap());
    let outcome = shell(&workspace, "clsan --log clsan.log python3 -B -m pytest -p no:cacheprovider -rE").ended(1);
    let errors: Vec<_> = outcome.stdout.lines().filter(|line| line.starts_with("ERROR")).collect();
    assert!(
        errors.len() == 1 && errors[0].contains("test_too_many") && outcome.stdout.contains("error[out-of-bounds]"),
        "{}",
        outcome.stdout
    );
    shell(&workspace, "clsan --log clsan.log python3 -B -m pytest -p no:cacheprovider -k 'not too_many'").ended(0);
}

#[test]
fn the_ranks_of_open_mpi_make_one_report_either_way() {
    let workspace = Workspace::with("steps.c", &[]);
    let together = shell(&workspace, "clsan --json report.json mpirun -n 2 ./app overrun warn").ended(1);
    let expected = [("out-of-bounds".into(), 4), ("api-error".into(), 2)];
    assert_eq!(workspace.kinds(&together), expected);
    let first = workspace.report(&together);

    // A rank that fails makes mpirun end the others.
    shell(&workspace, "mpirun -n 2 clsan --error-exitcode 0 --json 'out-%p.json' ./app overrun warn").ended(0);
    let merged = shell(&workspace, "ls out-*.json | wc -l; clsan report --json report.json out-*.json").ended(1);
    assert_eq!((merged.stdout.as_str(), workspace.report(&merged)), ("2\n", first));
}

#[test]
fn completions_complete_and_the_manual_page_formats() {
    let workspace = Workspace::new();
    let complete = "source <(clsan completions bash); COMP_WORDS=(clsan --hal); COMP_CWORD=1; _clsan clsan --hal clsan; echo $COMPREPLY";
    assert_eq!(shell(&workspace, complete).stdout, "--halt-on-error\n");
    let kind = "source <(clsan completions bash); COMP_WORDS=(clsan explain dat); COMP_CWORD=2; _clsan clsan dat explain; echo $COMPREPLY";
    assert_eq!(shell(&workspace, kind).stdout, "data-race\n");
    let page = shell(&workspace, "clsan man | groff -man -ww -Tascii -P-cbou -rLL=200n").ended(0);
    assert_eq!(page.stderr, "");
    assert!(
        ["--sarif", "clsan lint", "data-race", "EXIT STATUS"].iter().all(|text| page.stdout.contains(text)),
        "{}",
        page.stdout
    );
}

#[test]
fn a_long_launch_shows_progress_on_a_terminal_alone() {
    let workspace = Workspace::with("steps.c", &[]);
    // The kernel never ends, so the run is stopped once the line has come.
    let watched = "script -qfc 'echo $$ >pid; TERM=xterm exec clsan ./app spin' screen >/dev/null &
        for _ in $(seq 1200); do grep -qs 'kernel `k`, [0-9]* s' screen && break; sleep 0.1; done; kill $(cat pid); wait; cat screen";
    let screen = shell(&workspace, watched).stdout;
    assert!(screen.contains("[clsan: launch 1, kernel `k`, ") && screen.contains("\x1b8\x1b[K"), "{screen:?}");
    assert!(!workspace.run(&["--kernel-timeout", "2", "./app", "spin"]).said("error[hang]").stderr.contains('\x1b'));
}
