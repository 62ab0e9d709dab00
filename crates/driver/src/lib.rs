//! The library that checked programs load. `exports` lists its symbols, and each API has a module that validates calls
//! and passes them to `clsan_runtime`.

#![allow(non_snake_case, non_upper_case_globals, reason = "the API's names are kept")]

#[macro_use]
mod abi;
mod exports;
mod level_zero;
mod limits;
mod opencl;
mod openmp;
mod sycl;
