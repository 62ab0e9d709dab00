//! The recipes in `docs/ci.md`, run as they are written there.

use crate::{Workspace, program, support};

/// The page's one block of code in a language.
fn recipe(language: &str) -> &'static str {
    let (_, rest) = include_str!("../../docs/ci.md").split_once(&format!("```{language}\n")).unwrap();
    rest.split("```").next().unwrap()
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
    let ctest = workspace.shell("cmake -B build && cmake --build build && cd build && ctest --output-on-failure");
    let ctest = ctest.exited(8).stdout_has("1 tests failed out of 2");
    ctest.stdout_has("- bad (Failed)").stdout_has("error[out-of-bounds]");
    workspace.shell("clsan report build/clsan-*.json").exited(1).stderr_has("1 error; 2 kernel launches checked");
}

#[test]
fn pytest_fails_the_faulty_test_alone() {
    let workspace = Workspace::new();
    workspace.write("conftest.py", recipe("python"));
    workspace.copy("fill_tests.py", "test_fill.py");
    let outcome = workspace.shell("clsan --log clsan.log python3 -B -m pytest -p no:cacheprovider -rE").exited(1);
    let errors: Vec<_> = outcome.stdout.lines().filter(|line| line.starts_with("ERROR")).collect();
    assert!(errors.len() == 1 && errors[0].contains("test_too_many"), "{}", outcome.stdout);
    outcome.stdout_has("error[out-of-bounds]");
    workspace.shell("clsan --log clsan.log python3 -B -m pytest -p no:cacheprovider -k 'not too_many'").exited(0);
}

#[test]
fn the_ranks_of_open_mpi_make_one_report_either_way() {
    let workspace = Workspace::with_app("steps.c", &[]);
    // By default Open MPI refuses to run as root, or with more ranks than cores.
    let allow = "export OMPI_ALLOW_RUN_AS_ROOT{,_CONFIRM}=1 OMPI_MCA_rmaps_base_oversubscribe=1";
    let mpi = |command: &str| workspace.shell(&format!("{allow}; {command}"));
    let together = mpi("clsan --json report.json mpirun -n 2 ./app overrun warn").exited(1);
    let first = together.found(&[("out-of-bounds", 4), ("api-error", 2)]).report();

    // A rank that fails makes mpirun end the others.
    mpi("mpirun -n 2 clsan --error-exitcode 0 --json 'out-%p.json' ./app overrun warn").exited(0);
    let merged = workspace.shell("ls out-*.json | wc -l; clsan report --json report.json out-*.json").exited(1);
    let [first, second] = [first, merged.report()].map(|mut report| {
        report.summary.kernels.iter_mut().for_each(|kernel| kernel.seconds = 0.0);
        report
    });
    assert_eq!((merged.stdout.as_str(), second), ("2\n", first));
}

#[test]
fn completions_complete_and_the_manual_page_formats() {
    let workspace = Workspace::new();
    let complete = "source <(clsan completions bash); COMP_WORDS=(clsan --hal); COMP_CWORD=1; _clsan clsan --hal clsan; echo $COMPREPLY";
    assert_eq!(workspace.shell(complete).stdout, "--halt-on-error\n");
    let kind = "source <(clsan completions bash); COMP_WORDS=(clsan explain dat); COMP_CWORD=2; _clsan clsan dat explain; echo $COMPREPLY";
    assert_eq!(workspace.shell(kind).stdout, "data-race\n");
    let page = workspace.shell("clsan man | groff -man -ww -Tascii -P-cbou -rLL=200n").exited(0);
    assert_eq!(page.stderr, "");
    page.stdout_has("--sarif").stdout_has("clsan lint").stdout_has("data-race").stdout_has("EXIT STATUS");
}

#[test]
fn a_long_launch_shows_progress_on_a_terminal_alone() {
    let workspace = Workspace::with_app("steps.c", &[]);
    // The kernel never ends, so the run is stopped once the line has come.
    let watched = "script -qfc 'echo $$ >pid; TERM=xterm exec clsan ./app spin' screen >/dev/null &
        for _ in $(seq 1200); do grep -qs 'kernel `k`, [0-9]* s' screen && break; sleep 0.1; done; kill $(cat pid); wait; cat screen";
    let screen = workspace.shell(watched).stdout;
    assert!(screen.contains("[clsan: launch 1, kernel `k`, ") && screen.contains("\x1b8\x1b[K"), "{screen:?}");
    workspace.run(&["--kernel-timeout", "2", "./app", "spin"]).stderr_has("error[hang]").stderr_lacks("\x1b");
}
