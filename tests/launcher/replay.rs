//! Captures and `.sim` files.

use std::fs;

use clsan_diagnostic::{Finding, Report};

use crate::{Workspace, program, support};

/// The parts of each kernel finding that must be the same in a run and in its replay.
fn kernel_findings(report: Report) -> Vec<String> {
    let describe = |Finding { message, location, work_items, work_item, .. }| {
        format!("{message} {:?} {work_items:?} {work_item:?}", location.map(|at| (at.line, at.source)))
    };
    report.findings.into_iter().filter(|finding| finding.work_item.is_some()).map(describe).collect()
}

/// Captures a program, and replays it where neither the program nor its kernel's file is.
fn assert_same_in_replay(workspace: &Workspace, directory: &std::path::Path) {
    let [capture, json] = ["bug.capture", "report.json"].map(|name| workspace.0.join(name));
    let mut clsan = support::clsan(directory);
    let run = support::run(clsan.arg("--capture").arg(&capture).arg("--json").arg(json).arg(workspace.0.join("app")));
    let original = kernel_findings(run.exited(1).stderr_has("was captured").report());
    fs::remove_file(workspace.0.join("app")).unwrap();
    let replay = workspace.run_bare(&["replay", "bug.capture", "--json", "report.json"]).exited(1);
    assert!(!original.is_empty());
    assert_eq!(kernel_findings(replay.report()), original, "{}", directory.display());
}

#[test]
fn a_capture_gives_the_same_findings_without_its_program() {
    let workspace = Workspace::new();
    for case in [
        "negative-index",
        "image-coordinates",
        "uninitialized-buffer",
        "missing-barrier",
        "host-pointer-in-struct",
        "write-to-read-only",
    ] {
        let directory = support::tests_directory().join("cases").join(case);
        support::compile(&directory.join("main.c"), &[], &workspace.0.join("app"));
        assert_same_in_replay(&workspace, &directory);
    }
}

#[test]
fn a_capture_holds_linked_memory_and_program_variables_as_they_were() {
    let workspace = Workspace::with_app("linked.c", &[]);
    assert_same_in_replay(&workspace, &program(""));
}

#[test]
fn a_capture_carries_the_options_that_its_finding_needs() {
    let workspace = Workspace::with_app("named.c", &[]);
    workspace.copy("named.cl", "all.cl");
    for (option, kernel, kind) in [
        ("--kernel-timeout=200ms", "stuck", "error[hang]"),
        ("--local-memory=128K", "roomy", "error[out-of-bounds]"),
        ("--strict=1", "same", "error[data-race]"),
    ] {
        workspace.run(&[option, "--capture", "bug", "./app", "all.cl", kernel]).exited(1).stderr_has(kind);
        workspace.run_bare(&["replay", "bug"]).exited(1).stderr_has(kind).stderr_has(option);
    }
    workspace.run_bare(&["replay", "--strict=0", "bug"]).exited(0);
}

#[test]
fn a_suppressed_launch_is_not_the_one_captured() {
    let workspace = Workspace::with_app("named.c", &[]);
    workspace.copy("named.cl", "all.cl");
    workspace.write("known", "[[suppress]]\nkernel = 'same'\n");
    let options = ["--strict", "--local-memory=128K", "--suppressions=known", "--capture=my bug"];
    let outcome = workspace.run(&[&options[..], &["./app", "all.cl", "same", "roomy"]].concat()).exited(1);
    outcome.stderr_has("a launch of `roomy` was captured; `clsan replay '");
    workspace.run_bare(&["replay", "my bug"]).exited(1).stderr_has("error[out-of-bounds]");
}

#[test]
fn a_clean_run_leaves_no_capture_and_a_damaged_one_is_refused() {
    let workspace = Workspace::with_app("steps.c", &[]);
    workspace.run(&["--capture", "bug", "./app", "fill", "overrun"]).exited(1);
    let whole = fs::read(workspace.0.join("bug")).unwrap();
    workspace.run(&["--capture", "none", "./app", "fill"]).exited(0);
    assert!(!workspace.0.join("none").exists());

    let changed = |at: usize| [&whole[..at], &[whole[at] ^ 2], &whole[at + 1..]].concat();
    let mut damaged = vec![(changed(16), "it has version 3"), (changed(0), "neither a capture nor a .sim file")];
    damaged.extend([20, 27, 60, whole.len() / 2, whole.len() - 1].map(|at| (changed(at), "damaged")));
    damaged.extend([7, 22, whole.len() - 1].map(|length| (whole[..length].to_vec(), "cut short")));
    for (bytes, cause) in damaged {
        workspace.write("bug", bytes);
        workspace.run_bare(&["replay", "bug"]).failed_with(cause);
    }
    fs::File::options().write(true).open(workspace.0.join("bug")).unwrap().set_len(1 << 40).unwrap();
    workspace.run_bare(&["replay", "bug"]).failed_with("limit of 1024 MiB");
    workspace.write("bug", [0xff; 5000]);
    for junk in ["bug", "/dev/zero"] {
        workspace.run_bare(&["replay", junk]).failed_with("neither a capture nor a .sim file");
    }
}

/// `dumps.txt` is what `oclgrind-kernel dumps.sim` prints.
#[test]
fn a_sim_file_dumps_what_oclgrind_does_however_it_is_saved() {
    let workspace = Workspace::new();
    let [sim, source, expected] =
        ["dumps.sim", "dumps.cl", "dumps.txt"].map(|name| fs::read_to_string(program(name)).unwrap());
    let windows =
        |text: &str| format!("\u{feff}{}", text.replace('\n', " \r\n").replace('<', "< ").replace("size=", "size = "));
    for (sim, source) in [(windows(&sim), windows(&source)), (sim, source)] {
        workspace.write("tests/dumps.sim", sim);
        workspace.write("tests/dumps.cl", source);
        assert_eq!(workspace.run_bare(&["replay", "--data-races", "tests/dumps.sim"]).exited(0).stdout, expected);
    }
}

#[test]
fn a_sim_file_is_checked_and_a_wrong_one_gets_its_line() {
    let workspace = Workspace::new();
    workspace.write("k.cl", "kernel void k(global int *a, int n) {\n    a[get_global_id(0)] = n;\n}\n");
    let replay = |text: &str| {
        workspace.write("a.sim", text.replace('|', "\n"));
        workspace.run_bare(&["replay", "a.sim"])
    };
    let overrun = replay("k.cl|k|5 1 1|1 1 1|<size=16 noinit>|<size=4> 1");
    overrun.exited(1).stderr_has("--> k.cl:2:").stderr_has("16 bytes created at a.sim:5");
    replay("k.cl|k|4 1 1|1 1 1|<size=16 ro fill=0>|<size=4> 1").exited(1).stderr_has("error[access-mode]");
    for (text, cause) in [
        ("", "a.sim:1: the file ends before the program's file"),
        ("# note|none.cl|k", "a.sim:2: cannot read none.cl"),
        ("k.cl|j", "a.sim:2: there is no kernel `j`; the program has `k`"),
        ("k.cl|k|4 1 1|1 1|<null>", "a.sim:5: `<` is not a local size"),
        ("k.cl|k|4 1 1|3 1 1|<null><size=4> 1", "a.sim:3: the local size [3, 1, 1] does not divide"),
        (
            "k.cl|k|4 1 1|1 1 1|<size=16> 1 2|<size=4> 1",
            "a.sim:5: argument `a`: the size takes 4 values, and only 2 follow",
        ),
        ("k.cl|k|4 1 1|1 1 1|<size=16 range=0:1:9>", "a.sim:5: argument `a`: the range does not have the 4 values"),
        ("k.cl|k|4 1 1|1 1 1|<size=15 fill=0>", "not a multiple of the 4 bytes"),
        ("k.cl|k|4 1 1|1 1 1|<size=99999999999 fill=0>", "--max-allocation"),
        ("k.cl|k|4 1 1|1 1 1|<null>|<size=8> 1 2", "a.sim:6: argument `n`: its type `int` has 4 bytes, not 8"),
        ("k.cl|k|4 1 1|1 1 1|<null>|<size=4>|x", "a.sim:7: argument `n`: `x` is not a value"),
        ("k.cl|k|4 1 1|1 1 1|<null>|<size=4> 1|<null>", "a.sim:7: `<` follows the last"),
        ("k.cl|k|4 1 1|1 1 1|<size=16 int float fill=0>", "a.sim:5: argument `a`: only one element type"),
        (&format!("k.cl|k|4 1 1|1 1 1|<{}>", "ro ".repeat(1000)), "a.sim:5: argument `a`: the header has too many"),
    ] {
        replay(text).failed_with(cause);
    }
}

#[test]
fn a_sim_file_may_have_images_and_empty_arguments() {
    let workspace = Workspace::new();
    workspace.write(
        "k.cl",
        "kernel void k(read_only image2d_t from, write_only image2d_t to, global int *spare, local int *none, int n) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imagef(to, at, 2 * read_imagef(from, at));
            if (n) spare[0] = n;
        }",
    );
    let replay = |size: &str, from: &str, to: &str, n: u32| {
        workspace.write("a.sim", format!("k.cl k {size} 1 1 1\n{from}\n{to}\n<size=0 dump>\n<size=0>\n<size=4> {n}"));
        workspace.run(&["replay", "a.sim"])
    };
    let plain = replay("2 1 1", "<size=32 range=1:1:8>", "<size=32 noinit dump>", 0).exited(0);
    plain.stdout_has("to[7] = 16\n").stdout_has("'spare': 0 bytes");
    let bytes = "<size=4 uchar format=R:UNORM_INT8 pixels=2x2> 0 0 0 51";
    let floats = "<size=16 format=CL_R:CL_FLOAT pixels=2x2 noinit dump>";
    replay("2 2 1", bytes, floats, 0).exited(0).stdout_has("to[3] = 0.4\n");
    replay("3 1 1", bytes, floats, 0).exited(1).stderr_has("error[image-bounds]");
    replay("1 1 1", "<size=16 fill=0>", "<null>", 1).exited(1).found(&[("out-of-bounds", 1)]);
    for (from, cause) in [
        ("<size=16 fill=0 pixels=4>", "as in `8x4`"),
        ("<size=16 fill=0 pixels=2x2>", "2 x 2 x 1 pixels of 16 bytes are not 16 bytes"),
        ("<size=16 fill=0 format=RGB:FLOAT>", "`RGB:FLOAT` is no format that the device has"),
        ("<size=16 fill=0 double>", "name a `format`"),
    ] {
        replay("1 1 1", from, floats, 0).failed_with(cause);
    }
}
