//! Hooks for the C functions that open files. They may unwind, since a thread can be cancelled inside them.
//!
//! # Safety
//! Each function has the preconditions of the C function of the same name.
#![allow(clippy::missing_safety_doc)]

use std::ffi::{CStr, c_char, c_int, c_uint};

use nix::errno::Errno;

use crate::sys::common::opened_files;
use crate::sys::linux::real_function::RealFunction;

/// Each name leads to the next definition of that very name, since another preloaded library may define only some.
macro_rules! hooks {
    ($($($name:ident = $symbol:literal),+: fn $parameters:tt -> $result:ty = |$real:ident| $body:block)*) => {
        #[allow(non_upper_case_globals)]
        mod real {
            use super::*;
            $($(pub static $name: RealFunction = RealFunction::new($symbol);)+)*
        }

        pub(crate) fn prepare() {
            $($(real::$name.address();)+)*
        }

        $($(
            pub unsafe fn $name $parameters -> $result {
                let $real = &real::$name;
                $body
            }
        )+)*
    };
}

// `mode` is an optional argument, which Linux passes in a register like any other on both processors.
hooks! {
    open = c"open", open64 = c"open64": fn(path: *const c_char, flags: c_int, mode: c_uint) -> c_int = |real| {
        type Function = unsafe extern "C-unwind" fn(*const c_char, c_int, ...) -> c_int;
        // SAFETY: forwards the call.
        unsafe { noted(real.get::<Function>()(path, flags, mode), libc::AT_FDCWD, path, flags) }
    }
    __open_2 = c"__open_2", __open64_2 = c"__open64_2": fn(path: *const c_char, flags: c_int) -> c_int = |real| {
        type Function = unsafe extern "C-unwind" fn(*const c_char, c_int) -> c_int;
        // SAFETY: forwards the call.
        unsafe { noted(real.get::<Function>()(path, flags), libc::AT_FDCWD, path, flags) }
    }
    openat = c"openat", openat64 = c"openat64":
    fn(directory: c_int, path: *const c_char, flags: c_int, mode: c_uint) -> c_int = |real| {
        type Function = unsafe extern "C-unwind" fn(c_int, *const c_char, c_int, ...) -> c_int;
        // SAFETY: forwards the call.
        unsafe { noted(real.get::<Function>()(directory, path, flags, mode), directory, path, flags) }
    }
    fopen = c"fopen", fopen64 = c"fopen64": fn(path: *const c_char, mode: *const c_char) -> usize = |real| {
        type Function = unsafe extern "C-unwind" fn(*const c_char, *const c_char) -> usize;
        // SAFETY: forwards the call. If that succeeded, both arguments are strings.
        unsafe {
            let stream = real.get::<Function>()(path, mode);
            if stream != 0 && mode.cast::<u8>().read() == b'r' {
                note(libc::AT_FDCWD, CStr::from_ptr(path));
            }
            stream
        }
    }
}

/// Returns `file`, which is the result of opening `path`.
unsafe fn noted(file: c_int, directory: c_int, path: *const c_char, flags: c_int) -> c_int {
    if file >= 0 && flags & (libc::O_WRONLY | libc::O_CREAT | libc::O_DIRECTORY) == 0 {
        // SAFETY: the system has read the path as a string.
        note(directory, unsafe { CStr::from_ptr(path) });
    }
    file
}

fn note(directory: c_int, path: &CStr) {
    if path.to_bytes().starts_with(b"/") {
        opened_files::note(path, |_| Some(0));
    } else if directory == libc::AT_FDCWD {
        opened_files::note(path, write_working_directory);
    }
}

fn write_working_directory(buffer: &mut [u8]) -> Option<usize> {
    let error = Errno::last_raw();
    // SAFETY: the buffer has this size. Unlike the C function, the system call never allocates.
    let with_zero = unsafe { libc::syscall(libc::SYS_getcwd, buffer.as_mut_ptr(), buffer.len()) };
    Errno::set_raw(error);
    let length = usize::try_from(with_zero).ok()?;
    *buffer.get_mut(length.checked_sub(1)?)? = b'/';
    Some(length)
}
