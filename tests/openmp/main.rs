//! Builds the programs beside this file for OpenMP offload and runs them. `docs/testing.md` says how to write one.

#[path = "../support/mod.rs"]
mod support;

use libtest_mimic::Arguments;
use support::dpcpp::Suite;

fn main() {
    let suite = Suite {
        directory: "openmp",
        flags: &["-fiopenmp", "-fopenmp-targets=spir64"],
        header: "openmp_case.h",
        selector: "LIBOMPTARGET_PLUGIN",
        back_ends: ["level_zero", "opencl"],
    };
    let trials = suite.sources().iter().flat_map(|source| suite.trials(source)).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}
