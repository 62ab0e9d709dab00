//! The C library functions that the driver interposes.

use super::{guard, open, process, signal};

#[doc(hidden)]
pub mod hooks {
    pub use crate::sys::linux::guard::hooks as guard;
    pub use crate::sys::linux::heap::hooks as heap;
    pub use crate::sys::linux::open;
    pub use crate::sys::linux::process::hooks as process;
    pub use crate::sys::linux::signal::hooks as signal;
}

/// Resolves the real functions now, since a signal handler that calls a hook could not.
pub fn prepare() {
    guard::hooks::prepare();
    open::prepare();
    signal::hooks::prepare();
    process::hooks::prepare();
}

/// Makes the calling crate a preloaded library. It exports the hooks, keeps its own allocations out of them, and calls
/// a function when it is loaded. The second function gives the address of an API function by its name.
#[macro_export]
macro_rules! interpose {
    // Exports each hook of a module under its own name, or under the name before `=`.
    (@export $abi:literal $module:ident: $(fn $name:ident $(= $hook:ident)?($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern $abi fn $name($($argument: $type),*) $(-> $result)? {
            // SAFETY: the hook has the preconditions of the C function of this name.
            unsafe { $crate::interpose!(@hook $module $($hook)? $name)($($argument),*) }
        }
    )*};
    (@hook $module:ident $hook:ident $($name:ident)?) => { $crate::interpose::hooks::$module::$hook };
    ($on_load:path, $api:path) => { const _: () = {
        use std::ffi::{c_char, c_int, c_uint, c_void};

        #[global_allocator]
        static ALLOCATOR: $crate::heap::Untracked = $crate::heap::Untracked;

        $crate::on_load!($on_load);
        // The ICD loader finds the API by itself.
        let _: fn(&str) -> Option<usize> = $api;

        /// ThreadSanitizer sees the driver's copies and allocations but not its locks, and would report them all as
        /// races. It would also report what the handlers of page guards do.
        #[unsafe(no_mangle)]
        extern "C" fn __tsan_default_suppressions() -> *const c_char {
            c"race:libclsan_driver.so\nrace:libLLVM\nsignal:libclsan_driver.so\n".as_ptr()
        }

        $crate::interpose! { @export "C" heap:
            fn malloc(size: usize) -> *mut c_void;
            fn calloc(count: usize, size: usize) -> *mut c_void;
            fn realloc(block: *mut c_void, size: usize) -> *mut c_void;
            fn free(block: *mut c_void);
            fn memalign(alignment: usize, size: usize) -> *mut c_void;
            fn aligned_alloc(alignment: usize, size: usize) -> *mut c_void;
            fn posix_memalign(result: *mut *mut c_void, alignment: usize, size: usize) -> c_int;
            fn valloc(size: usize) -> *mut c_void;
            fn pvalloc(size: usize) -> *mut c_void;
            fn malloc_usable_size(block: *mut c_void) -> usize;
        }

        $crate::interpose! { @export "C" signal:
            fn sigaction(number: c_int, new: *const c_void, old: *mut c_void) -> c_int;
            fn signal(number: c_int, handler: usize) -> usize;
            fn __sysv_signal(number: c_int, handler: usize) -> usize;
            fn sigprocmask(how: c_int, set: *const c_void, old: *mut c_void) -> c_int;
            fn pthread_sigmask(how: c_int, set: *const c_void, old: *mut c_void) -> c_int;
        }

        $crate::interpose! { @export "C" process:
            fn pthread_create(thread: usize, attributes: usize, routine: $crate::process::hooks::Routine, argument: *mut c_void) -> c_int;
            fn __cxa_atexit(function: usize, argument: usize, module: usize) -> c_int;
            fn _exit(status: c_int) -> !;
            fn _Exit = _exit(status: c_int) -> !;
            fn quick_exit(status: c_int) -> !;
            fn execve(path: usize, words: usize, variables: usize) -> c_int;
            fn execv(path: usize, words: usize) -> c_int;
            fn execvp(path: usize, words: usize) -> c_int;
        }

        $crate::interpose! { @export "C-unwind" open:
            fn open(path: *const c_char, flags: c_int, mode: c_uint) -> c_int;
            fn open64(path: *const c_char, flags: c_int, mode: c_uint) -> c_int;
            fn __open_2(path: *const c_char, flags: c_int) -> c_int;
            fn __open64_2(path: *const c_char, flags: c_int) -> c_int;
            fn openat(directory: c_int, path: *const c_char, flags: c_int, mode: c_uint) -> c_int;
            fn openat64(directory: c_int, path: *const c_char, flags: c_int, mode: c_uint) -> c_int;
            fn fopen(path: *const c_char, mode: *const c_char) -> usize;
            fn fopen64(path: *const c_char, mode: *const c_char) -> usize;
        }

        $crate::interpose! { @export "C-unwind" guard:
            fn read(file: c_int, data: usize, size: usize) -> isize;
            fn write(file: c_int, data: usize, size: usize) -> isize;
            fn pread(file: c_int, data: usize, size: usize, at: i64) -> isize;
            fn pread64 = pread(file: c_int, data: usize, size: usize, at: i64) -> isize;
            fn pwrite(file: c_int, data: usize, size: usize, at: i64) -> isize;
            fn pwrite64 = pwrite(file: c_int, data: usize, size: usize, at: i64) -> isize;
            fn readv(file: c_int, parts: usize, count: c_int) -> isize;
            fn writev(file: c_int, parts: usize, count: c_int) -> isize;
            fn fread(data: usize, size: usize, count: usize, stream: usize) -> usize;
            fn fwrite(data: usize, size: usize, count: usize, stream: usize) -> usize;
            fn send(socket: c_int, data: usize, size: usize, flags: c_int) -> isize;
            fn recv(socket: c_int, data: usize, size: usize, flags: c_int) -> isize;
            fn sendto(socket: c_int, data: usize, size: usize, flags: c_int, to: usize, length: u32) -> isize;
            fn recvfrom(socket: c_int, data: usize, size: usize, flags: c_int, from: usize, length: usize) -> isize;
        }
    }; };
}

/// Calls a function when the calling crate's binary is loaded, before `main`.
#[macro_export]
macro_rules! on_load {
    ($function:path) => {
        #[used]
        #[unsafe(link_section = ".init_array")]
        static ON_LOAD: extern "C" fn() = {
            extern "C" fn call() {
                $function();
            }
            call
        };
    };
}
