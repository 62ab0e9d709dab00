//! Command scheduling, and the happens-before order that the program has established.
//!
//! The two are independent. Commands run lazily, one at a time, oldest first. Happens-before follows only from queues,
//! events and waits, so the checks do not depend on timing.

pub mod callbacks;
mod clock;
pub mod scheduler;
pub mod stale_waits;
mod task;

pub(crate) use clock::{TimelinePoint, VectorClock};
pub use task::{LastUses, Status, Task, Timestamps, now};
