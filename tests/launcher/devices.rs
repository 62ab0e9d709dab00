//! `--device`, with PoCL as the vendor. The file tests under `device/` cover the checks.

use crate::{Workspace, with_rounds};

#[test]
fn the_hosts_commands_and_the_device_see_each_others_writes() {
    let outcome = with_rounds().run(&["--device", "portable", "./app", "add", "128", "128"]).exited(0);
    assert_eq!(outcome.stdout, "3 102\n");
    outcome.stderr_has("not checked there: races in global memory, uninitialized values");
}

#[test]
fn a_kernel_that_cannot_be_offloaded_runs_on_the_cpu_with_a_note() {
    let outcome = with_rounds().run(&["--device", "Portable", "./app", "add_aloud", "128", "128"]).exited(0);
    assert_eq!(outcome.stdout, "here\n3 102\n");
    outcome.stderr_has("kernel `add_aloud` ran on the CPU, not on the device: it calls `printf`");
}

#[test]
fn a_large_launch_gets_the_finding_that_the_cpu_gives() {
    let workspace = with_rounds();
    let words = ["./app", "add", "1048576", "1000000"];
    let [on_cpu, on_device] = [&[][..], &["--device", "Portable"]].map(|options| {
        let outcome = workspace.run(&[options, &words].concat()).exited(1);
        assert_eq!(outcome.stdout, "3 102\n");
        outcome.report().findings
    });
    assert_eq!(on_device, on_cpu);
    assert_eq!(on_cpu[0].count, 3 * 48576);
}

#[test]
fn the_devices_own_limits_are_reported_unless_an_option_sets_them() {
    let outcome = Workspace::new().run(&["--device", "Portable", "--local-memory", "2K", "clinfo", "--raw"]).exited(0);
    let value = |name: &str| outcome.stdout.lines().find_map(|line| Some(line.split_once(name)?.1.trim())).unwrap();
    assert!(value("CL_DEVICE_NAME").starts_with("clsan on "));
    assert_eq!([value("CL_DEVICE_MAX_WORK_GROUP_SIZE"), value("CL_DEVICE_LOCAL_MEM_SIZE")], ["4096", "2048"]);
}

#[test]
fn the_devices_are_listed_by_the_doctor_and_when_none_matches() {
    let workspace = Workspace::new();
    workspace.run_bare(&["doctor"]).stdout_has("Portable Computing Language");
    let outcome = workspace.run_bare(&["--device", "Abacus", "true"]);
    outcome.failed_with("no OpenCL device has `Abacus`").stderr_has("Portable");
}

#[test]
fn what_the_device_cannot_do_keeps_its_result_on_the_cpu() {
    let workspace = Workspace::with_app("beyond_device.c", &[]);
    let outcome = workspace.run(&["--device", "Portable", "./app"]).exited(1);
    assert_eq!(outcome.stdout, "4 1024\n");
    let outcome = outcome.found(&[("misaligned", 4)]);
    outcome.stderr_has("it has a misaligned atomic").stderr_has("needs an extension that");
}
