//! Detects the host using memory before it has waited for a command that uses it too.
//!
//! Page guards cover whole pages, and hardware watchpoints the two ends of an array; both give the faulting line. The
//! rest of a transfer's memory is compared with a snapshot when the command runs, which misses reads.

mod shared;
mod transfer;

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use clsan_diagnostic::problem::host::{Access, MemoryError};
use clsan_os::guard::GuardedAccess;
use clsan_os::watchpoint::{self, Trigger, Watchpoint};
pub use shared::{KernelWatch, watch_mapping, watch_storage};
pub use transfer::TransferWatch;

use crate::memory::host_access::access_of;
use crate::order::Task;
use crate::{StackId, findings};

/// An access by the host.
struct HostUse {
    address: usize,
    /// The bytes that are known to be used.
    size: usize,
    /// `None` when a watchpoint cannot tell.
    access: Option<Access>,
    stack: StackId,
}

impl HostUse {
    fn of(fault: GuardedAccess) -> Self {
        Self { address: fault.address, size: fault.size, access: Some(access_of(&fault)), stack: fault.stack }
    }

    /// `access` is the command's.
    fn error(&self, task: &Task, access: Access) -> MemoryError {
        MemoryError::EarlyUse { host: self.access, command: task.info(), access }
    }
}

/// Watches one byte for accesses by this thread that conflict with a command's `access`, until `on_use` returns true.
/// An optional watchpoint yields its debug register to one that is not.
fn watch_byte(
    address: usize,
    access: Access,
    is_optional: bool,
    on_use: impl Fn(HostUse) -> bool + Send + Sync + 'static,
) -> Option<Watchpoint> {
    let (trigger, access) = match access {
        Access::Write => (Trigger::Use, None),
        Access::Read => (Trigger::Write, Some(Access::Write)),
    };
    let on_fault = move |stack| on_use(HostUse { address, size: 1, access, stack });
    let watched = watchpoint::watch(address, trigger, is_optional, on_fault);
    /// One bit for each error that a notice has named.
    static NOTIFIED: AtomicU8 = AtomicU8::new(0);
    // Another watchpoint or the snapshot covers what an optional one would find.
    if let Err(error) = watched
        && !is_optional
        && NOTIFIED.fetch_or(1 << error as u8, Relaxed) & 1 << error as u8 == 0
    {
        findings::notice(&format!("early reads of some small arrays that commands fill were not checked: {error}"));
    }
    watched.ok()
}
