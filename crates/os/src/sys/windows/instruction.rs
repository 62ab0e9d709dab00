//! Decodes the instruction that a page guard or a watchpoint has stopped. Only OpenMP's checks need that, and its
//! runtime is not interposed on Windows.

use crate::stack_depot::StackId;

/// Returns whether [`read_size`] works, which it does not here.
pub fn prepare() -> bool {
    false
}

pub fn read_size(_: StackId) -> Option<usize> {
    None
}
