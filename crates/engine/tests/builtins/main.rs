//! Runs the arithmetic builtins under all checks, at every type, and compares them with references written in Rust.

mod conversions;
mod floats;
mod integers;
mod number;
mod table;
