//! How findings leave a checked process.
//!
//! The launcher makes a file of counters and mailboxes, which each process maps as the driver is loaded. Messages
//! travel through it as JSON. Sending needs no descriptor, path or privilege, so nothing that the program does later
//! can cut it off. A message that has been posted survives the death of its sender.

#![forbid(unsafe_code)]

#[cfg(driver)]
mod client;
#[cfg(driver)]
mod counters;
#[cfg(driver)]
mod debugger;
#[cfg(driver)]
mod kernel_counter;
#[cfg(driver)]
mod mailbox;
mod message;
pub mod pattern;
#[cfg(driver)]
mod plain;
#[cfg(driver)]
mod receiver;
#[cfg(driver)]
mod sender;
pub mod settings;
#[cfg(driver)]
mod shared;

#[cfg(driver)]
pub use client::*;
#[cfg(driver)]
pub use counters::{Activity, Counters};
#[cfg(driver)]
pub use debugger::{should_stop_for, wait_for_debugger};
#[cfg(driver)]
pub use kernel_counter::KernelCounter;
pub use message::{
    Answer, Base, BuiltTexts, Crash, KernelLayouts, Message, ParameterLayout, Passed, TypedPart, Variable,
};
#[cfg(driver)]
pub use receiver::{Handler, Receiver};
pub use settings::{Limits, Settings};
#[cfg(driver)]
pub use shared::DIRECTORY_VARIABLE;

/// How a capture file starts. As in PNG, the first byte is not text, and the line end detects a text-mode transfer.
pub const CAPTURE_SIGNATURE: &[u8] = b"\x89clsan capture\r\n";

/// DPC++'s variable that chooses back ends and devices.
pub const SELECTOR_VARIABLE: &str = "ONEAPI_DEVICE_SELECTOR";
/// Holds the selector to which the launcher added OpenCL, only in case Level Zero cannot be loaded.
pub const FALLBACK_VARIABLE: &str = "CLSAN_FALLBACK_SELECTOR";
/// The user's choice among the plugins of OpenMP's runtime.
pub const PLUGIN_VARIABLE: &str = "LIBOMPTARGET_PLUGIN";
