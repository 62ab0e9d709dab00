//! Detects SYCL runtimes, which need more from a device than OpenCL programs do.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clsan_diagnostic::Interface;
use clsan_os::{library, modules};
use parking_lot::Mutex;

use crate::{Call, findings};

static HAS_LEVEL_ZERO: AtomicBool = AtomicBool::new(false);
static HAS_OPENCL_CONTEXT: AtomicBool = AtomicBool::new(false);

/// Whether a SYCL runtime is loaded.
pub fn is_in_use() -> bool {
    static SEEN: AtomicBool = AtomicBool::new(false);
    if !SEEN.load(Relaxed) && modules::paths().iter().any(|path| library::is_sycl_runtime(path)) {
        SEEN.store(true, Relaxed);
    }
    SEEN.load(Relaxed)
}

/// Whether a SYCL runtime made a call, rather than other code in the same process.
pub fn is_caller(call: Call) -> bool {
    call.caller().is_some_and(|module| is_runtime(&module))
}

pub(crate) fn is_runtime(path: &str) -> bool {
    library::is_sycl_runtime(path) || library::is_sycl_adapter(path)
}

/// Whether a Level Zero call that allocates or copies memory is made for a `sycl::buffer`. DPC++ has functions of its own
/// for USM, but both lead to the same calls.
pub(crate) fn serves_buffer(call: Call) -> bool {
    call.interface() == Interface::LevelZero && is_caller(call) && !call.stack.passes_through_export("USM")
}

/// Notes that a SYCL runtime has found the Level Zero driver.
pub fn note_level_zero() {
    HAS_LEVEL_ZERO.store(true, Relaxed);
}

/// Whether a SYCL runtime is to find no Level Zero device. DPC++ prefers that one, but a program that calls OpenCL
/// itself takes its queue for one of OpenCL's.
pub fn hides_level_zero(call: Call) -> bool {
    let [fallback, selector] = [clsan_ipc::FALLBACK_VARIABLE, clsan_ipc::SELECTOR_VARIABLE].map(std::env::var);
    let selects_opencl = fallback != selector && selector.is_ok_and(|selector| selector.contains("opencl:gpu"));
    if !selects_opencl || !is_caller(call) {
        return false;
    }
    let executable = modules::paths().into_iter().next();
    let names = |name: &str| modules::any_holds(name.as_bytes(), |path| Some(path) == executable);
    ["clCreate", "clEnqueue", "clRelease"].into_iter().any(names) && !["zeInit", "ze_loader"].into_iter().any(names)
}

/// Whether a SYCL runtime is to find no OpenCL device. When the user selects only Level Zero, the launcher enables
/// OpenCL too, since the system may have no loader for Level Zero that the runtime can use.
pub fn hides_opencl(call: Call) -> bool {
    // A script may have set a selector of its own since.
    let [fallback, selector] = [clsan_ipc::FALLBACK_VARIABLE, clsan_ipc::SELECTOR_VARIABLE].map(std::env::var_os);
    if fallback.is_none() || fallback != selector || !is_caller(call) {
        return false;
    }
    let has_level_zero = HAS_LEVEL_ZERO.load(Relaxed);
    if !has_level_zero {
        findings::notice(
            "SYCL ran on its OpenCL back end, although ONEAPI_DEVICE_SELECTOR names Level Zero: it found no loader for \
             that of version 1.18 or later",
        );
    }
    has_level_zero
}

pub fn note_opencl_context() {
    HAS_OPENCL_CONTEXT.store(true, Relaxed);
}

/// Whether an OpenCL device's type should get a second bit. For a device that is only a CPU or a GPU, DPC++ prefers code
/// compiled ahead of time for Intel's. But it needs the exact type to list devices by type, which it asks before it
/// makes a context, and to run ESIMD kernels.
pub fn needs_impure_type() -> bool {
    is_in_use() && HAS_OPENCL_CONTEXT.load(Relaxed) && !has_esimd_kernels()
}

/// Whether the program or one of its libraries holds ESIMD kernels. DPC++ marks their images with a property of this
/// name. A library may be loaded at any time, so each call searches the modules that are new.
pub fn has_esimd_kernels() -> bool {
    /// Intel's libraries have plain kernels too, and would choose machine code for a device of Intel's. LLVM is large.
    const SKIPPED: &str = "libmkl mkl_ libdnnl dnnl libllvm libclang";
    static FOUND: AtomicBool = AtomicBool::new(false);
    static SEARCHED: Mutex<BTreeSet<Arc<str>>> = Mutex::new(BTreeSet::new());
    if !FOUND.load(Relaxed) && is_in_use() {
        // No lock is held during the search, since a library's constructor may call with the loader's own lock held.
        let mut searched = SEARCHED.lock().clone();
        let is_searched = |path: Arc<str>| {
            !is_runtime(&path)
                && !library::is_opencl(&path)
                && !library::name_starts_with(&path, SKIPPED)
                && searched.insert(path)
        };
        FOUND.fetch_or(modules::any_holds(b"isEsimdImage\0", is_searched), Relaxed);
        *SEARCHED.lock() = searched;
    }
    FOUND.load(Relaxed)
}
