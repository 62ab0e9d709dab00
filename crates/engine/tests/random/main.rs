//! Seeded random kernels. Baseline code must agree with a slow model, and the other tiers with baseline code, under any
//! overrides. `CLSAN_TEST_ROUNDS=N` runs N times as many.

mod accesses;
mod aggregates;
mod amplification;
mod batches;
mod control_flow;
mod deferral;
mod edges;
mod faults;
mod harness;
mod images;
mod lockstep;
mod lockstep_model;
mod math;
mod memory_model;
mod model;
mod ordering;
mod overflow;
mod repairs;
mod same_values;
mod sharing;
#[path = "../support/mod.rs"]
mod support;
mod turns;
mod wide;
