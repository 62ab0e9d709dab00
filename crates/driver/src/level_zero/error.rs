//! Level Zero's error codes.

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::host::ObjectKind;

pub use crate::abi::error::{Cause, Code, Error, Result};

macro_rules! api_code {
    ($code:ident) => {
        $crate::abi::error::Code {
            number: $crate::level_zero::sys::result::$code,
            name: concat!("ZE_RESULT_ERROR_", stringify!($code)),
        }
    };
}

/// Takes the code's name without `ZE_RESULT_ERROR_`.
macro_rules! code {
    ($code:ident) => {
        $crate::abi::error::Cause::Code(api_code!($code))
    };
}

pub fn code_of(cause: Cause) -> Code {
    match cause {
        Cause::Code(code) => code,
        Cause::NullPointer => api_code!(INVALID_NULL_POINTER),
        Cause::NullHandle(_) => api_code!(INVALID_NULL_HANDLE),
        Cause::InvalidHandle(ObjectKind::Event | ObjectKind::Fence) => api_code!(INVALID_SYNCHRONIZATION_OBJECT),
        Cause::InvalidPointer | Cause::InvalidHandle(_) => api_code!(INVALID_ARGUMENT),
        Cause::Internal => api_code!(UNKNOWN),
    }
}

pub fn unsupported(feature: &str) -> Error {
    error!(UNSUPPORTED_FEATURE, "clsan's Level Zero driver has no {feature}").kind(Kind::Unsupported)
}
