//! The answers to `clGet…Info` queries.

use clsan_runtime::handles::Object;
use opencl_sys::{CL_NAME_VERSION_MAX_NAME_SIZE, cl_uint, cl_version};

use super::{DeviceId, Id, Out, PlatformId};
use crate::opencl::error::{Error, Result};

/// The bytes of an answer.
#[derive(Default)]
pub struct Info(Vec<u8>);

/// A type without padding, which is its own answer.
pub trait Plain: Copy {}

impl Plain for u8 {}
impl Plain for i32 {}
impl Plain for u32 {}
impl Plain for u64 {}
impl Plain for usize {}
impl Plain for isize {}

impl Plain for PlatformId {}
impl Plain for DeviceId {}
impl<T: Object> Plain for Id<T> {}

impl Info {
    pub fn of<T: Plain>(value: T) -> Self {
        Self::list(&[value])
    }

    pub fn list<T: Plain>(values: &[T]) -> Self {
        // SAFETY: plain types have no padding, so all their bytes are initialised.
        Self(unsafe { std::slice::from_raw_parts(values.as_ptr().cast::<u8>(), size_of_val(values)) }.to_vec())
    }

    pub fn uint(value: cl_uint) -> Self {
        Self::of(value)
    }

    pub fn ulong(value: u64) -> Self {
        Self::of(value)
    }

    pub fn size(value: usize) -> Self {
        Self::of(value)
    }

    pub fn flag(value: bool) -> Self {
        Self::uint(value.into())
    }

    pub fn text(text: impl AsRef<[u8]>) -> Self {
        Self([text.as_ref(), &[0]].concat())
    }

    /// An array of `cl_name_version`.
    pub fn versions<'a>(items: impl IntoIterator<Item = (&'a str, cl_version)>) -> Self {
        let entry = |(name, version): (&str, cl_version)| {
            let mut bytes = [&version.to_ne_bytes(), name.as_bytes()].concat();
            bytes.resize(size_of::<cl_version>() + CL_NAME_VERSION_MAX_NAME_SIZE, 0);
            bytes
        };
        Self(items.into_iter().flat_map(entry).collect())
    }
}

/// The three parameters that end every query: the room, where it is, and where to say how much is needed.
pub struct Reply(pub usize, pub Out<u8>, pub Out<usize>);

impl Reply {
    pub fn send(self, info: Info) -> Result {
        self.check_room(info.0.len())?;
        self.1.set_all("param_value", &info.0)
    }

    /// Tells the size of the answer, and checks that it fits if it is wanted.
    pub fn check_room(&self, needed: usize) -> Result {
        let Self(room, value, size) = *self;
        ensure!(
            value.is_null() || room >= needed,
            CL_INVALID_VALUE,
            "the answer takes {needed} bytes, but `param_value_size` is {room}"
        );
        size.set("param_value_size_ret", needed)
    }
}

/// Programs ask about extensions to see whether they are there.
pub fn unknown_query(name: cl_uint) -> Error {
    error!(CL_INVALID_VALUE, "there is no query {name:#x}").quiet()
}
