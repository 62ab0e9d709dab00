//! The variables that make a SYCL or OpenMP runtime use the driver, whichever back end the program was set up for.

use std::process::Command;

use clsan_ipc::{FALLBACK_VARIABLE, PLUGIN_VARIABLE, SELECTOR_VARIABLE};

const VARIABLES: [(&str, &str); 11] = [
    // DPC++ ships with a list that hides every device but Intel's.
    ("SYCL_DEVICE_ALLOWLIST", "BackendName:opencl|BackendName:level_zero"),
    // A rounded range would be launched through a wrapper, whose ids are not the ones that the kernel sees.
    ("SYCL_DISABLE_PARALLEL_FOR_RANGE_ROUNDING", "1"),
    // clsan's binaries have no place in the user's cache.
    ("SYCL_CACHE_PERSISTENT", "0"),
    // A block that is cut from a pool can be overrun, or used after its free, without leaving the pool.
    ("UR_L0_DISABLE_USM_ALLOCATOR", "1"),
    ("LIBOMPTARGET_LEVEL_ZERO_MEMORY_POOL", "0"),
    ("LIBOMPTARGET_LEVEL_ZERO_REDUCTION_POOL", "0"),
    ("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "0"),
    // A copy through a staging buffer does not show the driver the program's own array.
    ("LIBOMPTARGET_LEVEL_ZERO_STAGING_BUFFER_SIZE", "0"),
    // A command that waits in a batch is not yet known to the driver, which would miss an early use of its memory.
    ("UR_L0_USE_IMMEDIATE_COMMANDLISTS", "1"),
    // Otherwise OpenMP's runtime leaves its own copies to one struct unordered.
    ("LIBOMPTARGET_LEVEL_ZERO_COMMAND_MODE", "sync"),
    // AdaptiveCpp always needs its host back end.
    ("ACPP_VISIBILITY_MASK", "omp;ocl"),
];

/// These choose other back ends, the host, or a device that is now gone.
const REMOVED: [&str; 5] =
    ["SYCL_DEVICE_FILTER", "SYCL_BE", "UR_ADAPTERS_FORCE_LOAD", "OMP_TARGET_OFFLOAD", "OMP_DEFAULT_DEVICE"];

/// clsan's devices, by back end and type.
const DEVICES: [(&str, &str); 3] = [("level_zero", "gpu"), ("opencl", "gpu"), ("opencl", "cpu")];
/// It makes DPC++ load its Level Zero adapter. The OpenCL loader in Intel's wheels has no search path for the libraries
/// that it needs, and loads only once that adapter has brought them in.
const NO_DEVICE: (&str, &str) = ("level_zero", "cpu");

pub fn configure(command: &mut Command) {
    command.envs(VARIABLES);
    REMOVED.iter().for_each(|name| _ = command.env_remove(name));
    let plugin = std::env::var(PLUGIN_VARIABLE).unwrap_or_default().to_lowercase();
    if !["opencl", "level_zero", "level0"].contains(&plugin.as_str()) {
        command.env_remove(PLUGIN_VARIABLE);
    }
    let devices = select(&std::env::var(SELECTOR_VARIABLE).unwrap_or_default());
    // Level Zero needs a loader, which the system may lack. If it has one, the driver hides the OpenCL device.
    if devices == DEVICES[..1] {
        command.envs([SELECTOR_VARIABLE, FALLBACK_VARIABLE].map(|name| (name, selector_of(&DEVICES[..2]))));
    } else if devices.contains(&DEVICES[0]) {
        command.env(SELECTOR_VARIABLE, selector_of(&devices));
    } else {
        command.env(SELECTOR_VARIABLE, selector_of(&[&devices[..], &[NO_DEVICE]].concat()));
    }
}

fn selector_of(devices: &[(&str, &str)]) -> String {
    devices.iter().map(|(back_end, device)| format!("{back_end}:{device}")).collect::<Vec<_>>().join(";")
}

/// The devices of clsan's that a selector stands for: all of them, if it names none.
fn select(selector: &str) -> Vec<(&'static str, &'static str)> {
    let selector = selector.to_lowercase();
    let terms = selector.split(';').map(str::trim).filter_map(|term| term.split_once(':'));
    let (discarding, accepting): (Vec<_>, Vec<_>) = terms.partition(|(back_end, _)| back_end.starts_with('!'));
    // A number counts the user's own devices, so it selects the whole back end and discards nothing.
    let matches = |(back_end, types): &(&str, &str), device: &(&str, &str), by_number: bool| {
        let is_number = |name: &str| name.starts_with(|first: char| first.is_ascii_digit());
        let mut types = types.split(',').map(|name| name.split('.').next().unwrap_or(name).trim());
        ["*", device.0].contains(&back_end.trim_start_matches('!'))
            && types.any(|name| name == "*" || name == device.1 || by_number && is_number(name))
    };
    let mut devices = DEVICES.to_vec();
    devices.retain(|device| accepting.is_empty() || accepting.iter().any(|term| matches(term, device, true)));
    devices.retain(|device| !discarding.iter().any(|term| matches(term, device, false)));
    if devices.is_empty() { DEVICES.to_vec() } else { devices }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_selector_keeps_its_back_ends_and_types() {
        let [level_zero, gpu, cpu] = DEVICES;
        for (selector, devices) in [
            ("level_zero:gpu", &[level_zero][..]),
            ("Level_Zero:1.*", &[level_zero]),
            ("opencl:*", &[gpu, cpu]),
            ("opencl:2", &[gpu, cpu]),
            ("opencl:cpu", &[cpu]),
            ("*:gpu", &[level_zero, gpu]),
            ("cuda:*; opencl:fpga,cpu", &[cpu]),
            ("!level_zero:*", &[gpu, cpu]),
            ("*:*;!opencl:gpu;!level_zero:0", &[level_zero, cpu]),
        ] {
            assert_eq!(select(selector), devices, "{selector}");
        }
    }

    #[test]
    fn a_selector_for_other_hardware_gets_every_device() {
        for selector in ["", "cuda:0", "hip:*;native_cpu:cpu", "opencl:fpga", "!*:*", "level_zero"] {
            assert_eq!(select(selector), DEVICES, "{selector}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        /// A process under clsan may start clsan again, with the selector that it was given.
        #[test]
        fn a_selection_selects_itself(selector in prop::collection::vec(
            prop::sample::select(vec!["!", "*", ":", ";", ",", ".", "0", "gpu", "cpu", "opencl", "level_zero", "é"]), 0..12,
        )) {
            let devices = select(&selector.concat());
            prop_assert!(!devices.is_empty());
            prop_assert_eq!(select(&selector_of(&devices)), devices);
        }
    }
}
