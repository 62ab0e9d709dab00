//! AdaptiveCpp, whose kernels have no debug information, and whose runtime makes most calls on a thread of its own.

use std::sync::LazyLock;

use clsan_diagnostic::{Frame, Stack};
use clsan_os::{library, modules};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::{Call, findings};

/// Whether the runtime allocates a block for a `sycl::buffer`. It does so on its own thread, while `malloc_device` and
/// its like run on the user's.
pub fn allocates_buffer(call: Call) -> bool {
    let is_runtime = |module: &str| {
        library::is_adaptivecpp(module)
            || library::is_opencl(module)
            || library::is_system_runtime(module)
            || library::name_starts_with(module, "libstdc++ libc++ msvcp")
    };
    call.caller().is_some_and(|module| library::is_adaptivecpp(&module))
        && call.stack.resolve().0.iter().all(|frame| is_runtime(&frame.module))
}

/// The stack that reports give for the launch of a kernel. For one of AdaptiveCpp's, that starts with the line that
/// defines it, if the host's debug information has it.
pub fn launch_stack(symbol: &str, call: Call) -> Stack {
    static SOURCES: LazyLock<Mutex<FxHashMap<String, Option<Frame>>>> = LazyLock::new(Mutex::default);
    let stack = call.stack.resolve();
    if !symbol.contains("_sscp_kernel") {
        return stack;
    }
    let find = || {
        let source = clsan_ipc::kernel_source(symbol, modules::paths());
        if source.is_none() {
            findings::notice("findings in AdaptiveCpp's kernels have no line unless the program is built with -g");
        }
        source.map(|at| Frame::script(&at.file, "", at.line))
    };
    let source = SOURCES.lock().entry(symbol.into()).or_insert_with(find).clone();
    Stack(source.into_iter().chain(stack.0.iter().cloned()).collect())
}
