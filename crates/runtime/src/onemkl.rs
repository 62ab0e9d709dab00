//! oneMKL, which has kernels only for Intel's GPUs, and computes on the host when its queue is a CPU's.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clsan_os::library::name_starts_with;
use clsan_os::modules;

use crate::{StackId, findings};

fn is_onemkl(module: &str) -> bool {
    name_starts_with(module, "libmkl mkl_")
}

/// Whether oneMKL's code made an access. The code that it generates at run time lies in no module.
pub fn is_on(stack: StackId) -> bool {
    let stack = stack.resolve();
    let mut native = stack.0.iter().filter(|frame| frame.as_script().is_none()).peekable();
    match native.peek() {
        Some(_) => native.any(|frame| is_onemkl(&frame.module)),
        None => modules::paths().iter().any(|path| is_onemkl(path)),
    }
}

/// Tells the user how to choose the CPU device, if it is oneMKL that asks for a GPU's properties.
pub fn note_gpu_query() {
    static WAS_SENT: AtomicBool = AtomicBool::new(false);
    if !WAS_SENT.load(Relaxed) && is_on(StackId::capture()) && !WAS_SENT.swap(true, Relaxed) {
        findings::notice(
            "oneMKL has no kernels for clsan's GPU, and throws \"unknown GPU architecture\"; it works on clsan's CPU \
             device: set `ONEAPI_DEVICE_SELECTOR=opencl:cpu`, or give dpnp `device=\"cpu\"`",
        );
    }
}
