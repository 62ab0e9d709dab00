//! OpenMP offload.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clsan_os::{library, modules};

/// Whether an OpenMP offload runtime is loaded.
pub fn is_in_use() -> bool {
    static SEEN: AtomicBool = AtomicBool::new(false);
    if !SEEN.load(Relaxed) && modules::paths().iter().any(|path| library::is_openmp_runtime(path)) {
        SEEN.store(true, Relaxed);
    }
    SEEN.load(Relaxed)
}
