//! Reads the LLVM IR text that clang prints, versions 15 on.
//!
//! Text, because it is the same for every version of libLLVM, and the C API cannot read all debug information.
//! A [`LlvmModule`] only indexes the lines; each is parsed when something needs it.

mod cursor;
mod debug;
mod metadata;
mod module;
mod operand;
mod types;

pub use cursor::Cursor;
pub use debug::DebugInfo;
pub use metadata::Node;
pub use module::{Definition, Global, LlvmModule, Signature};
pub use operand::{Gep, Operand, Typed};
pub use types::{StructType, Ty};
