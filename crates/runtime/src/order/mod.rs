//! When commands run, and which of them the program has ordered.
//!
//! The two are kept apart. Commands run one at a time, oldest first, and only when something needs them to. What is
//! ordered before what follows from queues, events and waits alone, so the checks do not depend on timing.

pub mod callbacks;
mod clock;
pub mod scheduler;
mod task;

pub(crate) use clock::{Clock, Step};
pub(crate) use task::Uses;
pub use task::{Profile, Status, Task, now};
