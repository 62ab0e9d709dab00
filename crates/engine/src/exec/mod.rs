//! Runs work-groups in any tier: their memory, the schedule of their work-items, and the hooks that code calls.
//!
//! This module reports nothing. It tells a [`Monitor`] what happens, and the monitor decides whether to go on.

mod bindings;
mod collectives;
mod context;
mod copies;
mod footprint;
mod hangs;
mod hooks;
mod interrupt;
mod machine;
mod monitor;
mod objects;
pub mod pool;
mod runtime_calls;
mod schedule;
mod worker;

pub use bindings::{Backing, Bindings, BoundObject, ObjectName};
pub use collectives::{BadBroadcast, to_float};
pub use context::RunContext;
pub use copies::{AsyncCopy, Elements};
pub use footprint::Footprint;
pub use hooks::hook_table;
pub use interrupt::{Halt, InterruptFlag, LAUNCH_LOCK, Watchdog, interrupt};
pub use machine::{Machine, Pointer};
pub use monitor::{
    Aborted, AccessRequest, Addresses, Event, HookResult, LaneAccess, Monitor, PrintfCall, TaintQuery, UninitStore,
    Violation, abort_if,
};
pub use objects::LocatedObjects;
pub use schedule::Phase;
pub use worker::Worker;
