//! Problems that `clsan lint` finds in source. A `fix` is the faulting line as it should be written.

use serde::{Deserialize, Serialize};

use super::Detail;
use crate::{Kind, Location};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LintProblem {
    /// A lambda captures `names` by reference. It is the kernel itself, or the kernel holds a copy of it.
    ReferenceCapture {
        names: Vec<String>,
        is_kernel: bool,
        /// Where the first name is used, if that is another line.
        first_use: Detail<Option<Location>>,
        launch: Detail<Location>,
        fix: Detail<Option<String>>,
    },
    /// An object that is copied to the device has a reference member.
    ReferenceMember { class: String, field: String, launch: Detail<Location>, fix: Detail<Option<String>> },
    /// `(int2)(x, y)` in C++. `is_class` tells `sycl::vec` from the compiler's own vector types.
    CommaVector { vector: String, last_operand: Option<String>, is_class: Detail<bool>, fix: Detail<Option<String>> },
    /// A kernel reaches a function, an object or an operator that works only on the host.
    HostCall {
        name: String,
        facility: HostFacility,
        /// The name and location of each call that leads there, starting in the kernel.
        calls: Detail<Vec<(String, Location)>>,
        launch: Detail<Location>,
        /// The line before and after the name, unless a macro wrote the name.
        context: Detail<Option<(String, String)>>,
    },
    /// clang did not start, or crashed.
    NotParsed { file: String, command: Detail<String> },
    /// The file has compile errors, so parts of it are missing from the AST.
    CompileErrors { file: String, first: String, count: Detail<usize>, lacks_sycl_headers: Detail<bool> },
}

/// Something that a device lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum HostFacility {
    Random,
    Heap,
    InputOutput,
    Clock,
    Process,
    Threads,
    Exceptions,
}

impl LintProblem {
    pub fn kind(&self) -> Kind {
        match self {
            Self::ReferenceCapture { .. } | Self::ReferenceMember { .. } => Kind::CaptureByReference,
            Self::CommaVector { .. } => Kind::CommaVector,
            Self::HostCall { .. } => Kind::HostCall,
            Self::NotParsed { .. } | Self::CompileErrors { .. } => Kind::Unsupported,
        }
    }
}
