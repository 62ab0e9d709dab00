//! The text form of the IR, for file tests and for people.
//!
//! ```text
//! variable $tile local size 64 align 4 @2     ; `@2` is a source line
//! sub_object weights in Filter size 16 element 4
//! kernel sum(out: global*, count: value[4]) uniform
//!
//! function sum(v0:global*, v1:private*) {
//!   v2:i64 = global_id[0] @3
//!   v3:i32, v4:i32 = load[8] $tile:local*
//!   v5:i1 = ult v2, 10:i64
//!   branch v5, b1(v3), b2
//! b1(v6:i32):
//!   store[4, volatile] v0, v6
//!   jump b2
//! b2:
//!   return
//! }
//! ```
//!
//! An opcode's immediates go in brackets. Besides numbers and addresses, the constants are `undef`,
//! `uninit[$variable, offset]` and `object[index]`. A name that is empty or already taken gets `#index` after it.
//! Of a source location only the line is kept. Type layouts and what only the host API reports are left out.

mod labels;
mod lexer;
mod op;
mod parse;
mod print;

pub use parse::{ParseError, parse};
pub use print::{print, print_function};
