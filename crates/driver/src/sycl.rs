//! The functions of DPC++'s runtime in which a mistake can end before the driver is called.

use clsan_os::library;
use clsan_runtime::checks::{free, host_accessor};
use clsan_runtime::{Call, StackId};

const UR_RESULT_SUCCESS: i32 = 0;

/// The libraries that define the real functions.
fn is_owner(path: &str) -> bool {
    library::is_sycl_runtime(path) || library::name_starts_with(path, "libur_loader.")
}

hooks! {
    // On Level Zero, the runtime refuses a pointer that it did not allocate, and that ends the program.
    fn urUSMFree(real, context: usize, address: usize) -> i32 {
        let status = real();
        let is_reported = status != UR_RESULT_SUCCESS
            && free::check_refused(Call { name: "zeMemFree", stack: StackId::capture() }, address);
        if is_reported { UR_RESULT_SUCCESS } else { status }
    }

    // `detail::addHostAccessorAndWait`.
    fn _ZN4sycl3_V16detail22addHostAccessorAndWaitEPNS1_16AccessorImplHostE(real, accessor: usize) {
        host_accessor::wait(real);
        host_accessor::add(accessor);
    }

    // `queue::wait` and `queue::wait_and_throw`.
    fn _ZN4sycl3_V15queue10wait_proxyERKNS0_6detail13code_locationE(real, queue: usize, location: usize) {
        host_accessor::wait(real);
    }

    fn _ZN4sycl3_V15queue20wait_and_throw_proxyERKNS0_6detail13code_locationE(real, queue: usize, location: usize) {
        host_accessor::wait(real);
    }

    // The same for an event, and for a vector of them.
    fn _ZN4sycl3_V15event4waitEv(real, event: usize) {
        host_accessor::wait(real);
    }

    fn _ZN4sycl3_V15event14wait_and_throwEv(real, event: usize) {
        host_accessor::wait(real);
    }

    fn _ZN4sycl3_V15event4waitERKSt6vectorIS1_SaIS1_EE(real, events: usize) {
        host_accessor::wait(real);
    }

    fn _ZN4sycl3_V15event14wait_and_throwERKSt6vectorIS1_SaIS1_EE(real, events: usize) {
        host_accessor::wait(real);
    }
}
