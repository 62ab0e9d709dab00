//! Static checks of SYCL, C, C++ and OpenCL C source, on libclang's AST.
//!
//! `user_code` finds the user's declarations and SYCL kernels, each module in `rules` checks for one kind of finding,
//! and `layouts` describes structs for the launcher to compare. A new rule is a module and a table entry in `rules`.

// libclang's constants keep their C names.
#![allow(non_upper_case_globals)]

mod clang;
mod command_line;
mod error;
mod headers;
mod layouts;
mod linter;
mod rules;
mod user_code;

pub use command_line::SourceFile;
pub use error::LintError;
pub use linter::{LintOutput, Linter};
