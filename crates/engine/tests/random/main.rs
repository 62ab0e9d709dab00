//! Seeded random kernels. Careful code must agree with a slow model, and fast code with careful code, however it is
//! tuned. `CLSAN_TEST_ROUNDS=N` runs N times as many.

mod aggregates;
mod control_flow;
mod faults;
mod harness;
mod images;
mod math;
mod model;
mod sharing;
mod wide;
