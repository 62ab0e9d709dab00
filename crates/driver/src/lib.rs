//! The OpenCL driver that checked programs load. It validates each call, converts it, and hands it to the runtime.

#![allow(non_snake_case, non_upper_case_globals, reason = "the API's names are kept")]

mod exports;
mod opencl;
