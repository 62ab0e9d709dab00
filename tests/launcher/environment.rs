//! The environment that the program gets, and unusual environments for clsan.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
#[cfg(target_arch = "x86_64")]
use std::process::Command;
use std::process::Stdio;

use crate::{Workspace, support};

const ONLY_CLSAN: &str = "1 clsan 1024 65536\n";

#[test]
fn clsan_is_the_only_platform_whatever_was_chosen_before() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let mut command = workspace.clsan(&["sh", "-c", "./app describe; echo ${OCL_ICD_FILENAMES-unset}"]);
    command.env("OCL_ICD_VENDORS", "other.icd").env("OCL_ICD_FILENAMES", "libother.so");
    assert_eq!(support::run(&mut command).stdout, format!("{ONLY_CLSAN}unset\n"));
}

#[test]
fn the_users_preloads_stay() {
    let maps = Workspace::new().run_with("LD_PRELOAD", "libm.so.6 libOpenCL.so.1", &["cat", "/proc/self/maps"]);
    maps.stdout_has("libclsan_driver").stdout_has("libm.so").stdout_has("libOpenCL");
}

#[test]
fn an_address_sanitizer_build_runs() {
    let workspace = Workspace::with_app("steps.c", &["-fsanitize=address"]);
    workspace
        .run(&["./app", "overrun"])
        .stderr_lacks("ASan runtime")
        .stderr_lacks("LeakSanitizer")
        .found(&[("out-of-bounds", 2)]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn static_and_32_bit_children_run_quietly() {
    for linking in ["-static", "-pie"] {
        let workspace = Workspace::new();
        workspace.copy("exit32.s", "exit32.s");
        workspace.shell(&format!("gcc -m32 -nostdlib {linking} exit32.s")).exited(0);
        if Command::new(workspace.0.join("a.out")).status().is_err() {
            return eprintln!("skipped: this system does not run 32-bit programs linked with {linking}");
        }
        let outcome = workspace.run(&["./a.out"]).exited(32);
        assert_eq!(outcome.stderr.lines().count(), 1, "{}", outcome.stderr);
    }
}

#[test]
fn unusable_directories_are_skipped() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let spaced = workspace.0.join("déjà vu ".repeat(15));
    fs::create_dir(&spaced).unwrap();
    fs::copy(workspace.0.join("app"), spaced.join("my app")).unwrap();
    for home in [spaced.clone(), workspace.0.join("app")] {
        let mut command = workspace.clsan(&[spaced.join("my app").to_str().unwrap(), "describe", "warn"]);
        command.env_remove("XDG_CACHE_HOME").env("HOME", home).env("TMPDIR", &spaced);
        assert_eq!(support::run(&mut command).exited(0).stderr_has("steps.c:14").stdout, ONLY_CLSAN);
    }
}

#[test]
fn kernels_build_when_tmpdir_cannot_be_written() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let mut command = workspace.clsan(&["./app", "fill"]);
    command.env("TMPDIR", workspace.0.join("absent")).env("CLSAN_CACHE", "off");
    support::run(&mut command).exited(0).stderr_has("1 kernel launch");
}

#[test]
fn an_empty_or_damaged_cache_is_filled_once_for_many_runs() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let cache = tempfile::tempdir().unwrap();
    for _ in 0..2 {
        let start = |_| {
            let mut command = support::clsan(&workspace.0);
            command.args(["./app", "describe"]).env("XDG_CACHE_HOME", cache.path()).env_remove("CLSAN_DRIVER");
            command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
        };
        let runs: Vec<_> = (0..8).map(start).collect();
        for run in runs {
            assert_eq!(String::from_utf8(run.wait_with_output().unwrap().stdout).unwrap(), ONLY_CLSAN);
        }
        let builds: Vec<_> = fs::read_dir(cache.path().join("clsan/drivers")).unwrap().flatten().collect();
        assert_eq!(builds.len(), 1);
        fs::write(builds[0].path().join("libclsan_driver.so"), "damaged").unwrap();
    }
}

/// Writes a shell script that stands in for clang, which it has as `$real`, and returns its path.
fn wrap_clang(workspace: &Workspace, script: &str) -> PathBuf {
    let clang = clsan_toolchain::find_clang().unwrap();
    let name = format!("clang-{}", clang.major);
    workspace.write(&name, format!("#!/bin/sh\nreal={}\n{script}", clang.path.display()));
    let path = workspace.0.join(name);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

#[test]
fn a_killed_clang_is_an_internal_error_and_is_not_cached() {
    let workspace = Workspace::with_app("steps.c", &[]);
    let wrapper = wrap_clang(&workspace, "[ -e die ] || exec $real \"$@\"\n$real \"$@\" | head -n 20\nkill -KILL $$\n");
    let run = || {
        let mut command = workspace.clsan(&["env", "--ignore-signal=CHLD", "./app", "fill"]);
        support::run(command.env("CLSAN_CLANG", &wrapper).env("CLSAN_CACHE", "cache"))
    };
    workspace.write("die", "");
    run().stderr_has("error[internal-error]").stderr_has("clang died of SIGKILL");
    fs::remove_file(workspace.0.join("die")).unwrap();
    run().exited(0).stderr_has("no findings; 1 kernel launch");
}

#[test]
fn a_source_with_headers_is_cached_until_what_it_would_read_changes() {
    let workspace = Workspace::with_app("rounds.c", &[]);
    let wrapper =
        wrap_clang(&workspace, "case \"$*\" in *rewrite-includes*) ;; *) : > compiled ;; esac\nexec $real \"$@\"\n");
    let choice = "#if __has_include(\"own.h\")\n#include \"own.h\"\n#else\n#include \"usual.h\"\n#endif\n";
    workspace.write("rounds.cl", format!("{choice}kernel void add(global int *v) {{ v[get_global_id(0)] += STEP; }}"));
    let compiles_and_prints = |sums: &str| {
        let mut command = workspace.clsan(&["./app", "add", "64", "64"]);
        command.env("CLSAN_CLANG", &wrapper).env("CLSAN_CACHE", "cache");
        support::run(&mut command).exited(0).stdout_has(sums);
        fs::remove_file(workspace.0.join("compiled")).is_ok()
    };
    workspace.write("usual.h", "#define STEP 1\n");
    assert!(compiles_and_prints("3 102"));
    assert!(!compiles_and_prints("3 102"));
    workspace.write("usual.h", "#define STEP 2\n");
    assert!(compiles_and_prints("6 104"));
    workspace.write("own.h", "#define STEP 3\n");
    assert!(compiles_and_prints("9 106"));
}
