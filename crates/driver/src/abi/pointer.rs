//! Pointers from the program. Only the C ABI creates these types, so the API's contract applies to them. They are still
//! checked for pointing to enough memory.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;

use clsan_os::heap;
use clsan_os::modules::{self, is_in_executable};
use clsan_os::stack::is_on_this_stack;
use clsan_runtime::checks::host_pointer;
use clsan_runtime::handles;
use clsan_runtime::memory::is_accessible;

use super::error::{Cause, Error, Result};

/// Returns how many bytes of `count` items are valid. A shortfall is reported, and the call continues.
fn check<T>(name: &str, pointer: *const T, count: usize) -> Result<usize> {
    let size = check_mapped(name, pointer, count)?;
    // The C compiler has checked the size of a single scalar, but one on the heap may have been freed.
    let address = pointer as usize;
    let is_never_freed = || is_on_this_stack(address) || is_in_executable(&(address..address + size));
    let is_scalar = size <= size_of::<T>().min(size_of::<usize>());
    Ok(if size == 0 || is_scalar && is_never_freed() {
        size
    } else {
        host_pointer::check_parameter(name, pointer as usize, size)
    })
}

/// Returns the size of `count` items, or fails if those bytes are not mapped.
fn check_mapped<T>(name: &str, pointer: *const T, count: usize) -> Result<usize> {
    if pointer.is_null() && count > 0 {
        return Err(Error::new(Cause::NullPointer, format!("`{name}` is null")));
    }
    let size = size_of::<T>().saturating_mul(count);
    if !is_accessible(pointer as usize, size) {
        let reason = format!("`{name}` is {pointer:p}, where there are no {size} bytes of memory");
        return Err(Error::new(Cause::InvalidPointer, reason));
    }
    Ok(size)
}

/// Refuses a constant, or a handle that lacks its `&`, as the place for a result.
fn check_writable(name: &str, address: usize) -> Result {
    if is_on_this_stack(address) || heap::is_mapped_heap(&(address..address + 1)) {
        return Ok(());
    }
    let what = match modules::segment(address) {
        Some(segment) if !segment.writable => "points to memory that cannot be written",
        None if handles::record_at(address).is_some() => "is a handle, and not the address of a variable",
        _ => return Ok(()),
    };
    Err(Error::new(Cause::InvalidPointer, format!("`{name}` {what}")))
}

/// Copies the first `present` bytes of `count` items, and zeroes the rest.
unsafe fn copy_padded<T>(from: *const T, present: usize, to: *mut T, count: usize) {
    // SAFETY: as the caller promises.
    unsafe {
        to.write_bytes(0, count);
        to.cast::<u8>().copy_from(from.cast(), present);
    }
}

/// A pointer to plain data that the call reads.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub const NULL: Self = Self(std::ptr::null());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> usize {
        self.0 as usize
    }

    /// For a `void *`. Any bytes must be a valid `U`.
    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }

    /// The item that is `count` further on.
    pub fn add(self, count: usize) -> Self {
        Self(self.0.wrapping_add(count))
    }

    pub fn get(self, name: &str) -> Result<T> {
        let present = check(name, self.0, 1)?;
        let mut value = MaybeUninit::uninit();
        // SAFETY: that many bytes are there, and any bytes are a valid `T`.
        unsafe {
            copy_padded(self.0, present, value.as_mut_ptr(), 1);
            Ok(value.assume_init())
        }
    }

    /// The value, if its memory is mapped. Nothing is reported.
    pub fn peek(self) -> Option<T> {
        // SAFETY: the bytes are there, and any bytes are a valid `T`.
        (!self.is_null() && is_accessible(self.address(), size_of::<T>())).then(|| unsafe { self.0.read_unaligned() })
    }

    pub fn optional(self, name: &str) -> Result<Option<T>> {
        (!self.is_null()).then(|| self.get(name)).transpose()
    }

    pub fn list(self, name: &str, count: usize) -> Result<Vec<T>> {
        let present = check(name, self.0, count)?;
        let mut items = Vec::with_capacity(count);
        if count > 0 {
            // SAFETY: that many bytes are there, and any bytes are a valid `T`.
            unsafe {
                copy_padded(self.0, present, items.as_mut_ptr(), count);
                items.set_len(count);
            }
        }
        Ok(items)
    }
}

impl In<c_char> {
    pub fn bytes(self, name: &str) -> Result<Vec<u8>> {
        check_mapped(name, self.0, 1)?;
        if let Some(size) = host_pointer::check_string(name, self.address()) {
            // SAFETY: that many bytes are there.
            return Ok(unsafe { std::slice::from_raw_parts(self.0.cast(), size) }.to_vec());
        }
        // SAFETY: there is memory there, and the API says that it is a C string.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_bytes().to_vec())
    }

    pub fn text(self, name: &str) -> Result<String> {
        Ok(clsan_os::code_page::decode(&self.bytes(name)?))
    }
}

/// A pointer through which the call returns a result. Null means that the result is not wanted.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub const NULL: Self = Self(std::ptr::null_mut());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// For an output parameter that holds pointers to the real outputs.
    pub fn as_input<U>(self) -> In<U> {
        In(self.0.cast())
    }

    /// The `U` that starts `offset` bytes further on. The API must give the memory there that type.
    pub fn field<U>(self, offset: usize) -> Out<U> {
        Out(self.0.wrapping_byte_add(offset).cast())
    }

    /// Fails as [`Self::set`] would, and also for null: for a result that the program must take.
    pub fn required(self, name: &str) -> Result<Self> {
        check(name, self.0, 1).and_then(|_| check_writable(name, self.0.addr())).map(|()| self)
    }

    /// Fails as [`Self::set`] would, before there is anything to undo.
    pub fn check(self, name: &str) -> Result {
        if self.is_null() { Ok(()) } else { check(name, self.0, 1).map(drop) }
    }

    /// Like [`Self::set`], and null is an error.
    pub fn put(self, name: &str, value: T) -> Result {
        check_mapped(name, self.0, 1).and_then(|_| self.set(name, value))
    }

    pub fn set(self, name: &str, value: T) -> Result {
        self.set_all(name, &[value])
    }

    pub fn set_all(self, name: &str, values: &[T]) -> Result {
        if !self.is_null() {
            let present = check(name, self.0, values.len())?;
            check_writable(name, self.0.addr())?;
            // SAFETY: that many bytes are there, and the API says that they may be written.
            unsafe { self.0.cast::<u8>().copy_from(values.as_ptr().cast(), present) };
        }
        Ok(())
    }
}

/// The `user_data` of a callback.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct UserData(*mut c_void);

// SAFETY: the pointer is only handed back, and OpenCL says that callbacks may run on any thread.
unsafe impl Send for UserData {}

impl UserData {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }
}
