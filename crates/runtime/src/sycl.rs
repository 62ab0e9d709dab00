//! Whether the process is a SYCL program, whose runtime needs more of a device than OpenCL programs do.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clsan_os::modules;

/// Whether a SYCL runtime is loaded.
pub fn is_in_use() -> bool {
    static SEEN: AtomicBool = AtomicBool::new(false);
    if !SEEN.load(Relaxed) && modules::paths().iter().any(|path| clsan_report::is_sycl_runtime(path)) {
        SEEN.store(true, Relaxed);
    }
    SEEN.load(Relaxed)
}

/// Whether the executable holds ESIMD kernels. DPC++ marks their images with a property of this name.
pub fn has_esimd_kernels() -> bool {
    static FOUND: LazyLock<bool> = LazyLock::new(|| modules::executable_holds(b"isEsimdImage\0"));
    is_in_use() && *FOUND
}
