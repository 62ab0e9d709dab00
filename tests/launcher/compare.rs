//! `--compare`, with PoCL as the vendor.

use crate::support::Outcome;
use crate::{Workspace, with_rounds};

const WRONG: [&str; 4] = ["--compare", "Portable", "--build-options", "-DWRONG"];

fn with_compared() -> Workspace {
    let workspace = Workspace::with_app("compared.c", &[]);
    workspace.copy("compared.cl", "compared.cl");
    workspace
}

fn run_wrong(workspace: &Workspace, options: &[&str]) -> Outcome {
    workspace.run(&[&WRONG, options, &["./app"]].concat())
}

#[test]
fn rounding_padding_and_the_order_of_atomics_are_no_difference() {
    let outcome = with_compared().run(&["--compare", "Portable", "./app"]).exited(0).found(&[]);
    let skipped: Vec<_> = outcome.stderr.lines().filter(|line| line.contains("not compared")).collect();
    assert_eq!(skipped.len(), 2, "{}", outcome.stderr);
    outcome
        .stderr_has("`slots` of kernel `compact` was not compared: it depends on the order of atomics")
        .stderr_has("`sum` of kernel `compact` was not compared")
        .stderr_has("results were compared with");
}

#[test]
fn filtering_may_break_a_tie_either_way() {
    let workspace = Workspace::new();
    workspace.copy("filtered_ties.py", "main.py");
    let outcome = workspace.run(&["--compare", "Portable", "/usr/bin/python3", "main.py"]).exited(0).found(&[]);
    outcome.stderr_has("1 kernel launch checked").stderr_lacks("not compared: it");
}

#[test]
fn a_difference_is_found_in_each_sort_of_memory_and_does_not_cascade() {
    let outcome = run_wrong(&with_compared(), &[]).exited(1).found(&[("device-difference", 1); 7]);
    assert_eq!(outcome.stdout, "15\n");
    outcome
        .stderr_has("in launch 2 of this kernel, 4 of 2048 elements differ")
        .stderr_has("the worst, `values[53]`, is 106 under clsan and 159 on the device")
        .stderr_has("`high[2]` is 184 under clsan and 185 on the device")
        .stderr_has("`all[3].position.y` is 3.0 under clsan and 4.0 on the device")
        .stderr_has("the blue channel of pixel (1, 2) is")
        .stderr_has("kernel `follow` gives another result in memory behind a pointer")
        .stderr_has("`residue[9]` is 0.0 under clsan")
        .stderr_has("`count[0]` is 22 under clsan and 23 on the device");
}

#[test]
fn the_tolerance_can_be_set() {
    let workspace = with_compared();
    run_wrong(&workspace, &["--kernels", "rounding", "--compare-tolerance", "0.1"]).exited(0).found(&[]);
    let exact = ["--compare", "Portable", "--kernels", "rounding", "--compare-tolerance", "0", "./app"];
    workspace.run(&exact).exited(1).stderr_has("another result in `residue`");
    workspace.run_bare(&["--compare-tolerance=-1", "true"]).failed_with("such as 1e-4");
}

#[test]
fn a_capture_shows_the_difference_again() {
    let workspace = with_compared();
    let fact = "the worst, `values[53]`, is 106 under clsan and 159 on the device";
    run_wrong(&workspace, &["--kernels", "count_up", "--capture", "bug.capture"])
        .exited(1)
        .stderr_has(fact)
        .stderr_has("`clsan replay --compare Portable ");
    workspace.run_bare(&["replay", "bug.capture"]).exited(0);
    workspace.run_bare(&["replay", "--compare", "Portable", "bug.capture"]).exited(1).stderr_has(fact);
}

#[test]
fn a_launch_that_is_faulty_or_prints_is_kept_from_the_device() {
    let workspace = with_rounds();
    let outcome = workspace.run(&["--compare", "Portable", "--checks", "races", "./app", "add", "256", "128"]);
    outcome.exited(0).stderr_has("kernel `add` was not compared: it has a finding of kind `out-of-bounds`");
    let outcome = workspace.run(&["--compare", "Portable", "./app", "add_aloud", "128", "128"]).exited(0);
    assert_eq!(outcome.stdout, "here\n3 102\n");
    outcome.stderr_has("kernel `add_aloud` was not compared: it prints");
}

#[test]
fn the_device_must_exist_and_cannot_also_run_the_checks() {
    let workspace = Workspace::new();
    workspace.run_bare(&["--compare", "Abacus", "true"]).failed_with("no OpenCL device has `Abacus`");
    workspace.run_bare(&["--compare", "Portable", "--device", "Portable", "true"]).failed_with("cannot be combined");
}

#[test]
fn linked_units_are_built_with_their_own_headers_and_options() {
    let workspace = Workspace::with_app("compared_units.c", &[]);
    workspace.write("kernel.cl", "kernel void unused(void) {}");
    let outcome = workspace.run(&["--compare", "Portable", "./app"]);
    outcome.exited(1).stderr_has("`out[0]` is 42 under clsan and 43 on the device");
}
