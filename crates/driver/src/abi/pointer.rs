//! Pointers from the program. Only the C ABI makes these types, and then the API's contract vouches for them.
//! They are still checked for pointing at memory at all.

use std::ffi::{CStr, c_char, c_void};

use clsan_runtime::memory::is_accessible;

use crate::error::Result;

fn check<T>(name: &str, pointer: *const T, count: usize) -> Result {
    ensure!(!pointer.is_null() || count == 0, CL_INVALID_VALUE, "`{name}` is null");
    let size = size_of::<T>().saturating_mul(count);
    ensure!(
        is_accessible(pointer as usize, size),
        CL_INVALID_VALUE,
        "`{name}` is {pointer:p}, where there are no {size} bytes of memory"
    );
    Ok(())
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

    pub fn get(self, name: &str) -> Result<T> {
        check(name, self.0, 1)?;
        // SAFETY: there is memory there, and any bytes are a valid `T`.
        Ok(unsafe { self.0.read_unaligned() })
    }

    pub fn optional(self, name: &str) -> Result<Option<T>> {
        (!self.is_null()).then(|| self.get(name)).transpose()
    }

    pub fn list(self, name: &str, count: usize) -> Result<Vec<T>> {
        check(name, self.0, count)?;
        // SAFETY: there is memory for `count` of them, and any bytes are a valid `T`.
        Ok((0..count).map(|index| unsafe { self.0.add(index).read_unaligned() }).collect())
    }
}

impl<T: Copy + Default + PartialEq + std::fmt::LowerHex> In<T> {
    /// A list of names and values with its closing zero, or nothing for null.
    pub fn properties(self) -> Result<Vec<T>> {
        let mut list = Vec::new();
        while !self.is_null() {
            let item = In(self.0.wrapping_add(list.len())).get("properties")?;
            let is_name = list.len() % 2 == 0;
            ensure!(
                !is_name || !list.iter().step_by(2).any(|name| *name == item),
                CL_INVALID_PROPERTY,
                "property {item:#x} is given twice"
            );
            list.push(item);
            if is_name && item == T::default() {
                break;
            }
            ensure!(list.len() < 64, CL_INVALID_PROPERTY, "`properties` does not end with 0");
        }
        Ok(list)
    }
}

impl In<c_char> {
    pub fn bytes(self, name: &str) -> Result<Vec<u8>> {
        check(name, self.0, 1)?;
        // SAFETY: there is memory there, and the API says that it is a C string.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_bytes().to_vec())
    }

    pub fn text(self, name: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(name)?).into_owned())
    }
}

/// A pointer to room for a result. Null means that the result is not wanted.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub const NULL: Self = Self(std::ptr::null_mut());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// For room that holds pointers to the real room.
    pub fn as_input<U>(self) -> In<U> {
        In(self.0.cast())
    }

    /// Fails as [`Self::set`] would, before there is anything to undo.
    pub fn check(self, name: &str) -> Result {
        if self.is_null() { Ok(()) } else { check(name, self.0, 1) }
    }

    pub fn set(self, name: &str, value: T) -> Result {
        self.set_all(name, &[value])
    }

    pub fn set_all(self, name: &str, values: &[T]) -> Result {
        if !self.is_null() {
            check(name, self.0, values.len())?;
            // SAFETY: there is memory for them, which the API says may be written.
            unsafe { self.0.cast::<u8>().copy_from(values.as_ptr().cast(), size_of_val(values)) };
        }
        Ok(())
    }
}

/// What the program wants passed to its callback.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct UserData(*mut c_void);

// SAFETY: the pointer is only handed back, and OpenCL says that callbacks may run on any thread.
unsafe impl Send for UserData {}

impl UserData {
    /// The rule for every optional callback.
    pub fn check_has(self, has_callback: bool) -> Result {
        ensure!(has_callback || self.0.is_null(), CL_INVALID_VALUE, "`user_data` is given without a callback");
        Ok(())
    }
}
