//! OpenCL C to clsan's IR.

#![forbid(unsafe_code)]

pub mod builtins;
