//! Reads the LLVM IR text that clang prints, versions 15 on.
//!
//! Text, because it is the same for every version of libLLVM, and the C API cannot read all debug information.
//! A [`Document`] only indexes the lines; each is parsed when something needs it.

mod cursor;
mod debug;
mod document;
mod metadata;
mod operand;
mod types;

pub use cursor::Cursor;
pub use debug::DebugInfo;
pub use document::{Definition, Document, Global, Signature};
pub use metadata::Node;
pub use operand::{Address, Operand, Typed};
pub use types::{Record, Ty};

use crate::LowerError;

pub type Result<T> = std::result::Result<T, LowerError>;

/// Types, constants and metadata nested deeper than this are refused.
const MAX_DEPTH: usize = 200;
