//! The C functions that read and write files, for the driver to export.
//!
//! The kernel does not fault on a guarded page: it fails the call, and the mistake would go unreported. So each of
//! these trips the guards on its buffer first. They may unwind, since a thread can be cancelled inside them.
//!
//! # Safety
//! Each function asks of its caller what the C function of the same name does.
#![allow(clippy::missing_safety_doc)]

use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::guard;

/// The definition of a function that the program would have used without clsan.
struct Next(&'static CStr, AtomicUsize);

impl Next {
    fn address(&self) -> usize {
        if self.1.load(Relaxed) == 0 {
            // SAFETY: the name is a C string.
            self.1.store(unsafe { libc::dlsym(libc::RTLD_NEXT, self.0.as_ptr()) } as usize, Relaxed);
        }
        self.1.load(Relaxed)
    }
}

macro_rules! hooks {
    ($($symbol:literal: fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $before:block)*) => {
        #[allow(non_upper_case_globals)]
        mod next {
            use super::*;
            $(pub static $name: Next = Next($symbol, AtomicUsize::new(0));)*
        }

        /// Looks the functions up now, which a signal handler that calls one could not do.
        pub fn prepare() {
            $(next::$name.address();)*
        }

        $(
            #[inline(always)]
            pub unsafe fn $name($($argument: $type),*) -> $result {
                if guard::any_exist() $before
                type Function = unsafe extern "C-unwind" fn($($type),*) -> $result;
                // SAFETY: the C library defines the name, with this signature.
                unsafe { std::mem::transmute::<usize, Function>(next::$name.address())($($argument),*) }
            }
        )*
    };
}

hooks! {
    c"read": fn read(file: c_int, data: usize, size: usize) -> isize { guard::trip(data, size, true) }
    c"write": fn write(file: c_int, data: usize, size: usize) -> isize { guard::trip(data, size, false) }
    c"pread64": fn pread(file: c_int, data: usize, size: usize, at: i64) -> isize { guard::trip(data, size, true) }
    c"pwrite64": fn pwrite(file: c_int, data: usize, size: usize, at: i64) -> isize { guard::trip(data, size, false) }
    c"fread": fn fread(data: usize, size: usize, count: usize, stream: usize) -> usize {
        guard::trip(data, size.saturating_mul(count), true)
    }
    c"fwrite": fn fwrite(data: usize, size: usize, count: usize, stream: usize) -> usize {
        guard::trip(data, size.saturating_mul(count), false)
    }
    c"writev": fn writev(file: c_int, parts: usize, count: c_int) -> isize {
        for index in 0..count.clamp(0, libc::UIO_MAXIOV) as usize {
            // SAFETY: the caller passes `count` parts.
            let part = unsafe { (parts as *const libc::iovec).add(index).read() };
            guard::trip(part.iov_base as usize, part.iov_len, false);
        }
    }
}
