//! Runs the arithmetic builtins under all checks, at every type, and compares them with references written in Rust.

mod accuracy;
mod conversions;
mod declared;
mod floats;
mod integers;
mod number;
#[path = "../support/mod.rs"]
mod support;
mod table;
