//! Names what a user's profile has and clsan cannot honour.

use std::sync::Once;

use clsan_engine::FEATURES;
use clsan_ipc::Limits;
use clsan_ipc::settings::variable;
use clsan_profile::Profile;
use clsan_runtime::{findings, settings};
use opencl_sys::*;

/// Answers that clsan gives as 0 whatever the profile says, and what each stands for.
const ABSENT: [(&str, u64, &str); 7] = [
    ("CL_DEVICE_MAX_PIPE_ARGS", u64::MAX, "pipes"),
    ("CL_DEVICE_MAX_ON_DEVICE_QUEUES", u64::MAX, "device-side queues"),
    ("CL_DEVICE_PARTITION_MAX_SUB_DEVICES", !1, "sub-devices"),
    ("CL_DEVICE_SVM_CAPABILITIES", CL_DEVICE_SVM_FINE_GRAIN_SYSTEM, "system SVM"),
    ("CL_DEVICE_SVM_CAPABILITIES", CL_DEVICE_SVM_ATOMICS, "SVM atomics"),
    ("CL_DEVICE_EXECUTION_CAPABILITIES", CL_EXEC_NATIVE_KERNEL, "native kernels"),
    ("CL_DEVICE_ADDRESS_BITS", 32, "32-bit addresses"),
];

/// Says it once in a process. `is_offered` tells whether clsan lists an extension. The profiles that come with clsan
/// hold only what it honours, apart from a memory that may be larger than the machine's.
pub fn name_shortfalls(is_offered: impl Fn(&str) -> bool) {
    static NAMED: Once = Once::new();
    let Some(profile) = settings().profile.as_deref().filter(|profile| profile.vendor.is_none()) else { return };
    NAMED.call_once(|| {
        let name = profile.name();
        let features = profile.device.names("CL_DEVICE_OPENCL_C_FEATURES").unwrap_or_default();
        let mut lacking: Vec<&str> = profile.extensions().into_iter().filter(|name| !is_offered(name)).collect();
        lacking.extend(features.into_iter().filter(|name| !FEATURES.contains(name)));
        let has = |query, bits| profile.device.number(query).is_some_and(|answer: u64| answer & bits != 0);
        lacking.extend(ABSENT.iter().filter(|&&(query, bits, _)| has(query, bits)).map(|absent| absent.2));
        let has_kernels = profile.device.text("CL_DEVICE_BUILT_IN_KERNELS").is_some_and(|names| !names.is_empty());
        lacking.extend(has_kernels.then_some("built-in kernels"));
        if !lacking.is_empty() {
            findings::notice(&format!("`{name}` was imitated without {}, which clsan lacks", lacking.join(", ")));
        }
        let changed = changed_limits(profile);
        if !changed.is_empty() {
            findings::notice(&format!("`{name}` was imitated with other limits than its own: {}", changed.join(", ")));
        }
    });
}

/// Leaves out those that an option has set.
fn changed_limits(profile: &Profile) -> Vec<String> {
    let mut limits = settings().limits;
    let mut changed = Vec::new();
    for (option, stated, in_force) in Limits::stated_by(profile, &mut limits) {
        if stated != *in_force && std::env::var_os(variable(option)).is_none() {
            changed.push(format!("--{option} is {in_force}, not {stated}"));
        }
    }
    changed
}
