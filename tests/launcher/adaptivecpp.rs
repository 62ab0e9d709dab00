//! An imitation of AdaptiveCpp, which cannot be installed from any package registry.

use crate::support::Outcome;
use crate::{Workspace, program, support};

/// Builds the imitation's runtime and its program with clang, as AdaptiveCpp does, and runs that.
fn run(flags: &[&str], arguments: &[&str]) -> Outcome {
    let workspace = Workspace::new();
    let clang = clsan_toolchain::find_clang().unwrap().path;
    let runtime = workspace.0.join("librt-backend-ocl.so");
    support::compile_with(&clang, &program("adaptivecpp/runtime.cpp"), &["-shared", "-fPIC", "-lstdc++"], &runtime);
    let flags = [flags, &[runtime.to_str().unwrap(), "-std=c++17", "-lstdc++"]].concat();
    support::compile_with(&clang, &program("adaptivecpp/main.cpp"), &flags, &workspace.0.join("app"));
    workspace.run(&[&["./app"], arguments].concat())
}

#[test]
fn findings_name_the_kernel_its_line_and_its_memory() {
    for level in ["-O0", "-O2"] {
        let outcome = run(&[level], &[]);
        let findings = outcome.report().findings;
        let line_of = |index: usize| findings[index].location.clone().and_then(|at| at.source).unwrap_or_default();
        let kernels: Vec<_> = findings.iter().map(|finding| finding.kernel.as_deref().unwrap()).collect();
        assert_eq!(kernels, ["main::{lambda}", "main::{lambda}", "Stage"], "{}", outcome.stderr);
        for (index, text) in ["// of a buffer", "// of USM", "struct Stage"].into_iter().enumerate() {
            assert!(line_of(index).contains(text), "{}", outcome.stderr);
        }
        assert!(findings[0].notes.iter().any(|note| note.ends_with("is a buffer of 60 bytes")), "{}", outcome.stderr);
        outcome.stderr_has("a USM block of 56 bytes created at ").stderr_has("past the end of local memory");
    }
}

#[test]
fn without_debug_information_the_summary_asks_for_it() {
    run(&["-g0"], &[]).exited(1).stderr_has("no line unless the program is built with -g").stderr_lacks("_sscp_");
}

#[test]
fn a_correct_program_draws_nothing() {
    run(&[], &["fixed"]).exited(0).found(&[]).stderr_has("3 kernel launches checked");
}
