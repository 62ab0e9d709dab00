//! OpenCL's error codes.

use clsan_diagnostic::problem::host::ObjectKind;

pub use crate::abi::error::{Cause, Code, Error, Result};

macro_rules! api_code {
    ($code:ident) => {
        $crate::abi::error::Code { number: opencl_sys::$code, name: stringify!($code) }
    };
}

macro_rules! code {
    ($code:ident) => {
        $crate::abi::error::Cause::Code(api_code!($code))
    };
}

pub fn code_of(cause: Cause) -> Code {
    match cause {
        Cause::Code(code) => code,
        Cause::NullPointer | Cause::InvalidPointer => api_code!(CL_INVALID_VALUE),
        Cause::Internal => api_code!(CL_OUT_OF_RESOURCES),
        Cause::NullHandle(kind) | Cause::InvalidHandle(kind) => match kind {
            ObjectKind::Context => api_code!(CL_INVALID_CONTEXT),
            ObjectKind::Queue => api_code!(CL_INVALID_COMMAND_QUEUE),
            ObjectKind::Memory => api_code!(CL_INVALID_MEM_OBJECT),
            ObjectKind::Sampler => api_code!(CL_INVALID_SAMPLER),
            ObjectKind::Program => api_code!(CL_INVALID_PROGRAM),
            ObjectKind::Kernel => api_code!(CL_INVALID_KERNEL),
            ObjectKind::Event => api_code!(CL_INVALID_EVENT),
            _ => api_code!(CL_INVALID_VALUE),
        },
    }
}
