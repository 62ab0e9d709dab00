//! Builds the programs beside this file with DPC++ and runs them. `docs/testing.md` says how to write one.

#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use libtest_mimic::Arguments;
use support::dpcpp::Suite;

fn main() {
    let suite = Suite {
        directory: "sycl",
        flags: &["-fsycl"],
        header: "sycl_case.hpp",
        selector: "ONEAPI_DEVICE_SELECTOR",
        back_ends: ["opencl:*", "level_zero:gpu;opencl:cpu"],
    };
    let mut sources = suite.sources();
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    sources.extend(["esimd-blur", "host-capture"].map(|name| examples.join(name).join("sycl.cpp")));
    let trials = sources.iter().flat_map(|source| suite.trials(source)).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}
