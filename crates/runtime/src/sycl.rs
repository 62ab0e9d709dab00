//! Whether the process is a SYCL program, whose runtime needs more of a device than OpenCL programs do.

use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clsan_os::modules;

use crate::Call;

/// Whether a SYCL runtime is loaded.
pub fn is_in_use() -> bool {
    static SEEN: AtomicBool = AtomicBool::new(false);
    if !SEEN.load(Relaxed) && modules::paths().iter().any(|path| clsan_os::library::is_sycl_runtime(path)) {
        SEEN.store(true, Relaxed);
    }
    SEEN.load(Relaxed)
}

/// Whether a SYCL runtime made a call, and not OpenCL code beside it.
pub fn is_caller(call: Call) -> bool {
    /// The libraries through which DPC++ calls OpenCL.
    const ADAPTERS: [&str; 2] = ["/libur_adapter_opencl", "/libpi_opencl"];
    let is_runtime =
        |path: &str| clsan_os::library::is_sycl_runtime(path) || ADAPTERS.iter().any(|name| path.contains(name));
    // Python's frames come first. A host task's own calls have the runtime further out.
    let stack = call.stack.resolve();
    let own = modules::frame_at(is_caller as *const () as usize).map(|frame| frame.module);
    let mut outside = stack.0.iter().skip_while(|frame| Some(&frame.module) != own.as_ref());
    outside.find(|frame| Some(&frame.module) != own.as_ref()).is_some_and(|caller| is_runtime(&caller.module))
}

/// Whether the executable holds ESIMD kernels. DPC++ marks their images with a property of this name.
pub fn has_esimd_kernels() -> bool {
    static FOUND: LazyLock<bool> = LazyLock::new(|| modules::executable_holds(b"isEsimdImage\0"));
    is_in_use() && *FOUND
}
