//! The answers to `clGet…Info` queries.

use clsan_runtime::handles::Object;
use opencl_sys::{CL_NAME_VERSION_MAX_NAME_SIZE, cl_uint, cl_version};

use super::{DeviceId, Id, Out, PlatformId};
use crate::opencl::error::{Error, Result};

/// Defines a query function from its leading parameters. `answer` maps those and `param_name` to an [`Info`].
macro_rules! query {
    ($function:ident($($parameter:ident: $type:ty),*) = $answer:ident) => {
        entry_points! {
            fn $function(_, $($parameter: $type,)* name: cl_uint, capacity: usize, value: Out<u8>, size: Out<usize>) {
                Reply(capacity, value, size).send($answer($($parameter,)* name)?)
            }
        }
    };
}

/// The bytes of an answer.
#[derive(Default)]
pub struct Info(Vec<u8>);

/// A type without padding, whose bytes can be returned as they are.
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

/// The parameters that end every query: `param_value_size`, `param_value` and `param_value_size_ret`.
pub struct Reply(pub usize, pub Out<u8>, pub Out<usize>);

impl Reply {
    pub fn send(self, info: Info) -> Result {
        self.check_capacity(info.0.len())?;
        self.1.set_all("param_value", &info.0)
    }

    /// Returns the answer's size to the program, and checks that the answer fits if it is wanted.
    pub fn check_capacity(&self, needed: usize) -> Result {
        let Self(capacity, value, size) = *self;
        ensure!(
            value.is_null() || capacity >= needed,
            CL_INVALID_VALUE,
            "the answer takes {needed} bytes, but `param_value_size` is {capacity}"
        );
        size.set("param_value_size_ret", needed)
    }
}

/// Makes no finding, because programs probe for extensions in this way.
pub fn unknown_query(name: cl_uint) -> Error {
    error!(CL_INVALID_VALUE, "there is no query {name:#x}").quiet()
}
