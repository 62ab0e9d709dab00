//! Catches the host using memory before it has waited for the command that uses it too.
//!
//! Whole pages are guarded, which shows the guilty line. So do hardware watchpoints on the ends of an array. For the
//! rest of a transfer's memory only writes can be seen, by comparing it with a copy when the command runs.

mod shared;
mod snapshot;
mod transfer;

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use clsan_diagnostic::{Diagnostic, Kind};
use clsan_os::guard::GuardedAccess;
use clsan_os::watchpoint::{
    Trigger, Watchpoint, {self},
};
pub use shared::{KernelWatch, watch_mapping, watch_storage};
pub use snapshot::Snapshot;
pub use transfer::TransferWatch;

use crate::memory::Access;
use crate::order::Task;
use crate::{StackId, findings};

const HELP: &str =
    "wait for the command first, with clFinish, clWaitForEvents or a blocking call; clFlush does not wait";

/// What the host did to memory.
struct HostUse {
    address: usize,
    /// The bytes that are known to be used.
    size: usize,
    /// `None` when a watchpoint cannot tell.
    access: Option<Access>,
    stack: StackId,
}

impl HostUse {
    fn of(touch: GuardedAccess) -> Self {
        Self { address: touch.address, size: touch.size, access: Some(Access::of(&touch)), stack: touch.stack }
    }

    fn verb(&self) -> &'static str {
        self.access.map_or("uses", Access::verb)
    }

    /// `access` is the command's.
    fn diagnostic(&self, task: &Task, access: Access) -> Diagnostic {
        Diagnostic::new(Kind::MissingSync, self.stack.site(), message(self.verb(), task, access))
            .related("enqueued here, and not waited for since", task.call.site())
            .help(HELP)
    }
}

fn message(verb: &str, task: &Task, access: Access) -> String {
    format!("the host {verb} memory that {} {}, before waiting for it", task.describe(), access.verb())
}

/// Watches one byte of this thread's for what clashes with a command's `access`, until `on_use` returns true.
fn watch_byte(
    address: usize,
    access: Access,
    is_spare: bool,
    on_use: impl Fn(HostUse) -> bool + Send + Sync + 'static,
) -> Option<Watchpoint> {
    let (trigger, access) = match access {
        Access::Write => (Trigger::Use, None),
        Access::Read => (Trigger::Write, Some(Access::Write)),
    };
    let on_touch = move |stack| on_use(HostUse { address, size: 1, access, stack });
    let watched = watchpoint::watch(address, trigger, is_spare, on_touch);
    /// A bit for each error.
    static TOLD: AtomicU8 = AtomicU8::new(0);
    // What a spare watch would find, another watch or a comparison does too.
    if let Err(error) = watched
        && !is_spare
        && TOLD.fetch_or(1 << error as u8, Relaxed) & 1 << error as u8 == 0
    {
        findings::notice(&format!("early reads of some small arrays that commands fill were not checked: {error}"));
    }
    watched.ok()
}
