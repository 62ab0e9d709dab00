//! Catches the host using memory before it has waited for the command that uses it too.
//!
//! Whole pages are guarded, which shows the guilty line. So do hardware watchpoints on the ends of an array. For the
//! rest of a transfer's memory only writes can be seen, by comparing it with a copy when the command runs.

mod shared;
mod transfer;

use clsan_os::guard::Touch;
use clsan_os::watchpoint::{self, Trigger, Watchpoint};
use clsan_report::{Draft, Kind};
pub use shared::{KernelWatch, watch_mapping, watch_storage};
pub use transfer::{Snapshot, watch_transfer};

use crate::StackId;
use crate::memory::Access;
use crate::order::Task;

const HELP: &str =
    "wait for the command first, with clFinish, clWaitForEvents or a blocking call; clFlush does not wait";

/// What the host did to one byte.
struct HostUse {
    address: usize,
    /// `None` when a watchpoint cannot tell.
    access: Option<Access>,
    stack: StackId,
}

impl HostUse {
    fn of(touch: Touch) -> Self {
        Self { address: touch.address, access: Some(Access::of(&touch)), stack: touch.stack }
    }

    fn verb(&self) -> &'static str {
        self.access.map_or("uses", Access::verb)
    }

    /// `access` is the command's.
    fn draft(&self, task: &Task, access: Access) -> Draft {
        Draft::new(Kind::MissingSync, self.stack.site(), message(self.verb(), task, access))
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
    watchpoint::watch(address, trigger, is_spare, move |stack| on_use(HostUse { address, access, stack }))
}
