//! Recognises the calls of the runtime's plugins, and lets only one of them find a device.
//!
//! The runtime loads a plugin for each back end that `ONEAPI_DEVICE_SELECTOR` names, and then ignores
//! `LIBOMPTARGET_PLUGIN`. It asks Level Zero first.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clsan_os::{library, modules};

use crate::{Call, StackId, findings};

static HAS_LEVEL_ZERO: AtomicBool = AtomicBool::new(false);
static HAS_DEVICE: AtomicBool = AtomicBool::new(false);

/// Whether the runtime has found one of clsan's devices.
pub fn has_device() -> bool {
    HAS_DEVICE.load(Relaxed)
}

/// Whether an OpenMP offload runtime is loaded.
pub fn is_in_use() -> bool {
    static SEEN: AtomicBool = AtomicBool::new(false);
    if !SEEN.load(Relaxed) && modules::paths().iter().any(|path| library::is_openmp_runtime(path)) {
        SEEN.store(true, Relaxed);
    }
    SEEN.load(Relaxed)
}

pub fn is_caller(call: Call) -> bool {
    call.caller().is_some_and(|module| library::is_openmp_runtime(&module))
}

/// Whether the runtime made a call for a construct, and not for a routine such as `omp_target_alloc`.
pub fn is_in_construct(stack: StackId) -> bool {
    let stack = stack.resolve();
    // The driver's hook then lies between the program and the runtime.
    stack.0.windows(2).any(|pair| library::is_openmp_runtime(&pair[0].module) && library::is_opencl(&pair[1].module))
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default().to_lowercase()
}

/// Whether a call for Level Zero's devices is to find one.
pub fn offers_level_zero(call: Call) -> bool {
    if !is_caller(call) {
        return true;
    }
    let declines =
        variable(clsan_ipc::PLUGIN_VARIABLE) == "opencl" && variable(clsan_ipc::SELECTOR_VARIABLE).contains("opencl");
    HAS_LEVEL_ZERO.store(!declines, Relaxed);
    HAS_DEVICE.store(true, Relaxed);
    !declines
}

/// Whether a call for OpenCL's devices is to find none. Level Zero has only a GPU.
pub fn hides_opencl(call: Call, wants_gpu: bool) -> bool {
    if !is_caller(call) {
        return false;
    }
    HAS_DEVICE.store(true, Relaxed);
    let has_level_zero = HAS_LEVEL_ZERO.load(Relaxed);
    let plugin = variable(clsan_ipc::PLUGIN_VARIABLE);
    let wants_level_zero =
        plugin.starts_with("level") || plugin.is_empty() && !variable(clsan_ipc::FALLBACK_VARIABLE).is_empty();
    if wants_level_zero && !has_level_zero {
        findings::notice(
            "OpenMP ran on its OpenCL plugin, since the one for Level Zero found no loader or was not selected",
        );
    }
    has_level_zero && wants_gpu
}
