//! The C functions that read and write files and sockets, for the driver to export.
//!
//! Each trips the guards on its buffer first. That finds the commonest mistakes while system calls are not being
//! intercepted, such as saving a region after it was unmapped. They may unwind, since a thread can be cancelled
//! inside them.
//!
//! # Safety
//! Each function asks of its caller what the C function of the same name does.
#![allow(clippy::missing_safety_doc)]

use std::ffi::c_int;

use crate::guard;
use crate::next::Next;
use crate::stack::StackId;

macro_rules! hooks {
    ($($symbol:literal: fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $before:block)*) => {
        #[allow(non_upper_case_globals)]
        mod next {
            use super::*;
            $(pub static $name: Next = Next::new($symbol);)*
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
                unsafe { next::$name.get::<Function>()($($argument),*) }
            }
        )*
    };
}

hooks! {
    c"read": fn read(file: c_int, data: usize, size: usize) -> isize { trip(data, size, true) }
    c"write": fn write(file: c_int, data: usize, size: usize) -> isize { trip(data, size, false) }
    c"pread64": fn pread(file: c_int, data: usize, size: usize, at: i64) -> isize { trip(data, size, true) }
    c"pwrite64": fn pwrite(file: c_int, data: usize, size: usize, at: i64) -> isize { trip(data, size, false) }
    c"fread": fn fread(data: usize, size: usize, count: usize, stream: usize) -> usize {
        trip(data, size.saturating_mul(count), true)
    }
    c"fwrite": fn fwrite(data: usize, size: usize, count: usize, stream: usize) -> usize {
        trip(data, size.saturating_mul(count), false)
    }
    c"send": fn send(socket: c_int, data: usize, size: usize, flags: c_int) -> isize { trip(data, size, false) }
    c"recv": fn recv(socket: c_int, data: usize, size: usize, flags: c_int) -> isize { trip(data, size, true) }
    c"sendto": fn sendto(socket: c_int, data: usize, size: usize, flags: c_int, to: usize, length: u32) -> isize {
        trip(data, size, false)
    }
    c"recvfrom": fn recvfrom(socket: c_int, data: usize, size: usize, flags: c_int, from: usize, length: usize) -> isize {
        trip(data, size, true)
    }
    c"readv": fn readv(file: c_int, parts: usize, count: c_int) -> isize {
        // SAFETY: the caller passes `count` parts.
        unsafe { trip_parts(parts, count, true) }
    }
    c"writev": fn writev(file: c_int, parts: usize, count: c_int) -> isize {
        // SAFETY: the caller passes `count` parts.
        unsafe { trip_parts(parts, count, false) }
    }
}

unsafe fn trip_parts(parts: usize, count: c_int, write: bool) {
    for index in 0..count.clamp(0, libc::UIO_MAXIOV) as usize {
        // SAFETY: the caller passes `count` parts.
        let part = unsafe { (parts as *const libc::iovec).add(index).read() };
        trip(part.iov_base as usize, part.iov_len, write);
    }
}

fn trip(start: usize, size: usize, write: bool) {
    guard::trip(start, size, write, StackId::capture);
}
