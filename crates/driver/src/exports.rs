//! All that the library exports. It is preloaded, so a `cl` function here would bypass the ICD loader.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;

use clsan_os::heap::{Untracked, hooks as heap_hooks};
use clsan_os::process::hooks as process_hooks;
use clsan_os::signal::hooks as signal_hooks;
use clsan_os::syscall::hooks as io;
use opencl_sys::{cl_int, cl_uint};

use crate::opencl::abi::{In, Out, PlatformId};
use crate::opencl::api::platform;

#[global_allocator]
static ALLOCATOR: Untracked = Untracked;

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        clsan_runtime::lifecycle::on_load();
    }
    on_load
};

#[unsafe(no_mangle)]
extern "C" fn clIcdGetPlatformIDsKHR(room: cl_uint, platforms: Out<PlatformId>, count: Out<cl_uint>) -> cl_int {
    platform::clGetPlatformIDs(room, platforms, count)
}

#[unsafe(no_mangle)]
extern "C" fn clGetExtensionFunctionAddress(name: In<c_char>) -> *const c_void {
    platform::clGetExtensionFunctionAddress(name)
}

/// ThreadSanitizer sees the driver's copies and allocations but not its locks, and would call them all races.
/// It would also object to what the handlers of page guards do.
#[unsafe(no_mangle)]
extern "C" fn __tsan_default_suppressions() -> *const c_char {
    c"race:libclsan_driver.so\nrace:libLLVM\nsignal:libclsan_driver.so\n".as_ptr()
}

/// What `clsan replay` calls.
#[unsafe(no_mangle)]
unsafe extern "C" fn clsanReplay(path: *const c_char) {
    // SAFETY: the launcher passes a live string.
    let path = OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes());
    let _own = clsan_os::process::OwnWork::begin();
    clsan_runtime::lifecycle::start_replay();
    clsan_runtime::replay::replay(path.as_ref());
    clsan_os::signal::raise_postponed();
}

/// Exports the hooks of a module under their own names, or under the name before `=`.
macro_rules! export {
    ($abi:literal $module:ident: $(fn $name:ident $(= $hook:ident)?($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern $abi fn $name($($argument: $type),*) $(-> $result)? {
            // SAFETY: the hook asks what the C function of this name asks.
            unsafe { export!(@hook $module $($hook)? $name)($($argument),*) }
        }
    )*};
    (@hook $module:ident $hook:ident $($name:ident)?) => { $module::$hook };
}

export! { "C" heap_hooks:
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

export! { "C" signal_hooks:
    fn sigaction(number: c_int, new: *const c_void, old: *mut c_void) -> c_int;
    fn signal(number: c_int, handler: usize) -> usize;
    fn __sysv_signal(number: c_int, handler: usize) -> usize;
    fn sigprocmask(how: c_int, set: *const c_void, old: *mut c_void) -> c_int;
    fn pthread_sigmask(how: c_int, set: *const c_void, old: *mut c_void) -> c_int;
}

export! { "C" process_hooks:
    fn pthread_create(thread: usize, attributes: usize, routine: process_hooks::Routine, argument: *mut c_void) -> c_int;
    fn __cxa_atexit(function: usize, argument: usize, module: usize) -> c_int;
    fn _exit(status: c_int) -> !;
    fn _Exit = _exit(status: c_int) -> !;
    fn quick_exit(status: c_int) -> !;
    fn execve(path: usize, words: usize, variables: usize) -> c_int;
    fn execv(path: usize, words: usize) -> c_int;
    fn execvp(path: usize, words: usize) -> c_int;
}

export! { "C-unwind" io:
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
