//! Turns command lists, events and fences into the runtime's commands and their order.
//!
//! The runtime wants to know a command's dependencies when it is enqueued, but Level Zero lets a command wait for an
//! event whose signal is submitted later. So each queue is a [`Stream`] that passes commands on in order, and stalls at
//! one whose events no command has signalled yet. A [`Signal`] holds the command that set it, which a wait then depends
//! on. As on a device, a wait for a signal that was never reset depends on the old command, and the ordinary checks
//! find what goes wrong.

mod command;
mod deadlock;
mod signal;
mod stream;
mod wait;

pub use command::{Command, Launch, Work};
pub use deadlock::check_drained;
pub use signal::{Signal, timestamps};
pub use stream::{Entry, Stream, signal_from_host};
pub use wait::{wait_for_signal, wait_for_stream};
