//! The vendor's device that `--device` or `--compare` chose, if any.

use std::collections::HashSet;
use std::fmt::Display;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use clsan_diagnostic::Group;
use clsan_diagnostic::problem::host::ObjectError;
use clsan_engine::{Allocation, BuildError, Compiled, Extensions, Launch, LinkedKernel, Outcome, Target};
use clsan_ipc::settings::DEVICE_LIBRARY_VARIABLE;
pub use clsan_vendor::Device;
use parking_lot::Mutex;

use crate::{StackId, findings, settings};

/// The checks that cannot run on a real device, each with its group.
const CPU_ONLY_CHECKS: [(Group, &str); 3] = [
    (Group::Races, "races in global memory"),
    (Group::Uninit, "uninitialized values"),
    (Group::Arithmetic, "undefined arithmetic"),
];

/// The device whose limits and extensions clsan's has. An imitated device comes before a compared one.
pub fn device() -> Option<&'static Device> {
    settings().profile.is_none().then(chosen).flatten()
}

pub(crate) fn chosen() -> Option<&'static Device> {
    static DEVICE: OnceLock<Option<Device>> = OnceLock::new();
    let open = |wanted: &String| {
        let _own = clsan_os::process::OwnWork::begin();
        let libraries: Vec<_> = std::env::var_os(DEVICE_LIBRARY_VARIABLE).into_iter().map(Into::into).collect();
        let unusable = |why: &dyn Display| {
            let effect =
                if settings().compare.is_some() { "nothing was compared" } else { "all kernels ran on the CPU" };
            findings::notice(&format!("{effect}, since the device `{wanted}` cannot be used: {why}"));
            None
        };
        let Some(found) = clsan_vendor::find(&libraries, wanted) else { return unusable(&"it was not found") };
        Device::open(found).map_or_else(|error| unusable(&error), Some)
    };
    DEVICE.get_or_init(|| settings().device.as_ref().or(settings().compare.as_ref()).and_then(open)).as_ref()
}

/// What programs are built for: the real device, the imitated one, or clsan's own.
pub fn target() -> &'static Target {
    static TARGET: LazyLock<Target> = LazyLock::new(|| match device() {
        Some(real) => {
            Target::with(Extensions::only(|name| real.description.extensions.iter().any(|listed| listed == name)))
        }
        None => Target::of(settings().profile.as_ref()),
    });
    &TARGET
}

/// The extensions and features of OpenCL C that kernels may use.
pub fn extensions() -> &'static Extensions {
    &target().extensions
}

/// Compiles with the macros of the device's extensions. A program that needs one that the device lacks is compiled
/// with all of clsan's, since its kernels can still be checked.
pub fn compile(source: &[u8], options: &str, headers: &[(String, Vec<u8>)]) -> Result<Compiled, Box<BuildError>> {
    clsan_engine::compile(source, options, headers, target()).or_else(|error| {
        let Some(device) = device() else { return Err(error) };
        let compiled = clsan_engine::compile(source, options, headers, &Target::OWN)?;
        let name = &device.description.name;
        findings::notice(&format!("a program needs an extension that {name} lacks, and builds only under clsan"));
        Ok(compiled)
    })
}

/// Runs a launch on the chosen device or else on the CPU, with a notice of what that leaves unchecked.
pub fn run(kernel: &LinkedKernel, launch: &Launch) -> Outcome {
    static NOTIFIED: LazyLock<Mutex<HashSet<String>>> = LazyLock::new(Mutex::default);
    let Some(device) = device().filter(|_| settings().device.is_some()) else { return kernel.run(launch) };
    let outcome = kernel.run_on(device, launch);
    let notice = match &outcome.refusal {
        Some(why) => format!("kernel `{}` ran on the CPU, not on the device: {why}", kernel.info().name),
        None => {
            let unchecked =
                CPU_ONLY_CHECKS.iter().filter(|(group, _)| settings().checks.has(*group)).map(|found| found.1);
            let unchecked: Vec<_> = unchecked.chain(["hangs"]).collect();
            format!("kernels ran on {}; not checked there: {}", device.description.name, unchecked.join(", "))
        }
    };
    if NOTIFIED.lock().insert(notice.clone()) {
        findings::notice(&notice);
    }
    outcome
}

/// Brings bytes that a kernel may have written on the device back to the host.
pub fn fetch(allocation: &Allocation, range: Range<usize>) {
    if let Err(why) = allocation.sync_to_host(range) {
        findings::report(StackId::default(), ObjectError::DeviceLost(why.to_string()));
    }
}
