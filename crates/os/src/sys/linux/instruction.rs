//! Decodes the instruction that a page guard or a watchpoint has stopped.

use super::{cpu, modules, unwind};
use crate::stack_depot::{self, StackId};

/// Returns whether [`read_size`] works on this processor. It must be called before that is used in a signal handler.
pub fn prepare() -> bool {
    // The decoder makes its tables when it is first used.
    cpu::read_size(cpu::SAMPLE_LOAD, 0).is_some()
}

/// How many bytes the innermost instruction of an access's stack reads, if it is known to do nothing else to memory.
pub fn read_size(stack: StackId) -> Option<usize> {
    // Python's frames come first, and lie in no module. The address may be anywhere inside the instruction.
    let (pc, segment) = stack_depot::addresses(stack).find_map(|pc| Some((pc, modules::segment(pc)?)))?;
    let start = unwind::function_start(pc).filter(|start| segment.range.contains(start))?;
    // SAFETY: the code of a loaded module is readable, and a thread is running this part of it.
    let code = unsafe { std::slice::from_raw_parts(start as *const u8, segment.range.end - start) };
    cpu::read_size(code, pc - start)
}
