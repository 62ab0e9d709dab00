//! The host checks, one to a module. Each reports facts through `findings`.
//!
//! A check of a whole launch or a whole run is called from [`before_launch`] or [`at_exit`]. The others are called by
//! the command or the API function whose arguments they check.

pub mod arguments;
pub(crate) mod conflicts;
pub mod crash;
pub(crate) mod early_use;
pub mod flush;
pub mod free;
pub mod host_accessor;
mod host_backing;
pub mod host_pointer;
pub mod image_format;
pub(crate) mod leak;
pub(crate) mod other_context;
pub mod portability;
pub mod types;

use crate::Call;
use crate::objects::{Argument, Kernel};

/// Runs as a kernel launch is enqueued.
pub(crate) fn before_launch(call: Call, kernel: &Kernel, arguments: &[Argument], range: &clsan_engine::NdRange) {
    arguments::check_released(call, kernel, arguments);
    arguments::send_launch_layouts(call, kernel, arguments, range);
    host_backing::check(call, kernel, arguments);
    portability::check_launch(call, kernel, arguments, range);
}

/// Runs after the last command. `expects_cleanup` is whether the process should have released its objects.
pub(crate) fn at_exit(expects_cleanup: bool) {
    crate::memory::redzone::check_at_exit();
    if expects_cleanup {
        leak::report();
    }
}
