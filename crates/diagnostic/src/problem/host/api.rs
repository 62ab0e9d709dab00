//! API calls that fail validation. The rules belong to each API, so its driver writes the reason where it tests one.

use serde::{Deserialize, Serialize};

use super::{ArgumentInfo, CallStack};
use crate::{Detail, Kind};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ApiError {
    pub kind: Kind,
    pub call: String,
    /// The name of the error code, or `None` if the call succeeds, as it does on real drivers.
    pub code: Option<String>,
    /// The rule that the call breaks.
    pub reason: String,
    pub help: Detail<Option<String>>,
    pub argument: Detail<Option<ArgumentInfo>>,
    pub subject: Detail<Option<Subject>>,
}

impl ApiError {
    pub fn is_failed_query(&self) -> bool {
        matches!(self.kind, Kind::ApiError | Kind::Unsupported) && self.call.contains("Get")
    }

    /// Whether the call breaks a rule that real drivers do not enforce.
    pub fn is_tolerated(&self) -> bool {
        self.kind == Kind::ApiError && self.code.is_none()
    }

    pub fn missing_kernel(&self) -> Option<&str> {
        if let Some(Subject::MissingKernel(name)) = &*self.subject { Some(name) } else { None }
    }
}

/// What a failed call was given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Subject {
    /// An object that cannot be used in this way.
    Object { created: CallStack, released: Option<CallStack> },
    /// A buffer that is too small.
    Buffer { created: CallStack },
    /// A memory object that has no such mapping.
    NotMapped { created: CallStack },
    /// An SVM block that was freed.
    FreedBlock { freed: CallStack },
    /// The name of a kernel that the program lacks.
    MissingKernel(String),
    /// An image format that cannot be used.
    ImageFormat(ImageFormatFault, Option<ImageFormatFix>),
}

/// `NotOffered` is a format that OpenCL allows. `allowed` lists the channel types that go with `order`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ImageFormatFault {
    UnknownOrder(u32),
    UnknownType(u32),
    NotOffered,
    ThreeChannels,
    Combination { order: String, channel_type: String, allowed: Vec<String> },
}

/// How to repair an image format, with the format to use instead.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ImageFormatFix {
    SetFields,
    Swap(String),
    Widen(String),
    Swizzle(String),
    Nearest(String),
}
