//! Host call stacks. They are captured as addresses and interned, and resolved to modules and offsets only for a
//! finding.

mod returns;
pub(crate) mod rules;
mod walk;

use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;

use clsan_diagnostic::{Frame, Site, Stack};
use parking_lot::Mutex;
pub use returns::{ReturnWatch, note_returns};
use rustc_hash::FxHashMap;
pub use walk::{StackFrame, Walk, is_on_this_stack, this_stack};

use super::pages;
use crate::arch::{Registers, current_registers};
pub use crate::stack_depot::StackId;
use crate::stack_depot::{self as depot, Quota};
use crate::sys::host::modules;
pub use crate::sys::host::unwind::is_on_a_known_stack;
use crate::{notice, python};

/// Enough to get through a SYCL runtime and its headers.
const DEPTH: usize = 64;
/// Enough to get through an unoptimised `std::vector`.
const ALLOCATION_DEPTH: usize = 14;

impl StackId {
    /// The stack of an OpenCL call, with the Python lines behind it. No lock may be held.
    #[inline(never)]
    pub fn capture() -> Self {
        Self::of_access(current_registers())
    }

    /// The same for code that was stopped as it touched memory.
    #[inline(always)]
    pub(crate) fn of_access(registers: Registers) -> Self {
        let mut addresses = [registers.pc; DEPTH];
        let script = python::frames(&mut addresses[..DEPTH / 2], modules::symbol);
        // Assembly code without unwind information ends the walk at once, and is then the only frame.
        let native = fill(&mut addresses[script..], Walk::from(registers)).max(1);
        depot::store(&addresses[..script + native], Quota::Whole).unwrap_or_else(report_full_depot)
    }

    /// A shorter stack that is safe to take inside the allocator.
    #[inline(always)]
    pub(crate) fn of_allocation() -> Self {
        let mut addresses = [0; ALLOCATION_DEPTH];
        let depth = fill(&mut addresses, Walk::from_here());
        depot::store(&addresses[..depth], Quota::Half).unwrap_or_default()
    }

    /// The stack of the code that crashed. It has no Python frames, since the interpreter may be corrupt.
    pub(crate) fn of_crash(registers: Registers) -> Self {
        let mut walk = Walk::from(registers);
        if !pages::is_mapped(&(registers.pc..registers.pc.saturating_add(1))) {
            walk.leave_empty_frame();
        }
        let mut addresses = [walk.pc(); DEPTH];
        let mut depth = fill(&mut addresses, &mut walk).max(1);
        // The crash may be in the program's own signal handler, and its cause in the code that was interrupted.
        while depth < DEPTH && walk.leave_signal_frame() {
            depth += fill(&mut addresses[depth..], &mut walk);
        }
        depot::store(&addresses[..depth], Quota::Whole).unwrap_or_default()
    }

    /// A stack that AddressSanitizer has captured.
    pub(crate) fn of_addresses(addresses: &[usize]) -> Self {
        depot::store(addresses, Quota::Half).unwrap_or_default()
    }

    pub fn is_known(self) -> bool {
        depot::addresses(self).next().is_some()
    }

    /// Whether an interpreter or a just-in-time compiler ran the caller: a frame is Python's, or lies in no module.
    pub fn is_from_script(self) -> bool {
        let stack = self.resolve();
        stack.0.len() < depot::addresses(self).count() || stack.0.iter().any(|frame| frame.as_script().is_some())
    }

    pub fn resolve(self) -> Stack {
        static STACKS: LazyLock<Mutex<FxHashMap<StackId, Stack>>> = LazyLock::new(Mutex::default);
        if let Some(stack) = STACKS.lock().get(&self) {
            return stack.clone();
        }
        let stack = Stack(depot::addresses(self).filter_map(frame).collect());
        STACKS.lock().insert(self, stack.clone());
        stack
    }

    /// Whether a caller is a function that its library exports under a name which holds `text`.
    pub fn passes_through_export(self, text: &str) -> bool {
        depot::addresses(self).filter_map(modules::export_at).any(|name| name.contains(text))
    }

    pub fn site(self) -> Site {
        Site::Host(self.resolve())
    }
}

#[cold]
fn report_full_depot() -> StackId {
    static WAS_SENT: AtomicBool = AtomicBool::new(false);
    let text = "there was no room for more host stacks, so findings from later calls have no place and may be merged";
    notice::send_once(&WAS_SENT, format_args!("{text}"));
    StackId::default()
}

fn frame(address: usize) -> Option<Frame> {
    static FRAMES: LazyLock<Mutex<FxHashMap<usize, Option<Frame>>>> = LazyLock::new(Mutex::default);
    if let Some(frame) = FRAMES.lock().get(&address) {
        return frame.clone();
    }
    let frame = python::frame(address).or_else(|| modules::frame_at(address));
    FRAMES.lock().insert(address, frame.clone());
    frame
}

#[inline(always)]
fn fill(addresses: &mut [usize], mut walk: impl Iterator<Item = StackFrame>) -> usize {
    let mut depth = 0;
    while depth < addresses.len()
        && let Some(frame) = walk.next()
    {
        addresses[depth] = frame.pc;
        depth += 1;
    }
    depth
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[inline(never)]
    fn nested(depth: usize) -> StackId {
        black_box(if depth == 0 { StackId::capture() } else { nested(black_box(depth - 1)) })
    }

    #[test]
    fn each_call_adds_a_frame() {
        let depth = |calls| nested(calls).resolve().0.len();
        assert_eq!(depth(7), depth(2) + 5);
    }

    #[test]
    fn equal_stacks_share_a_number() {
        let stacks: Vec<_> = black_box([3, 3, 4].as_slice()).iter().map(|&calls| nested(calls)).collect();
        assert_eq!(stacks[0], stacks[1]);
        assert_ne!(stacks[0], stacks[2]);
    }

    #[test]
    fn a_local_lies_in_one_frame() {
        let local = black_box([0u8; 100]);
        let address = black_box(&local).as_ptr() as usize;
        assert!(is_on_this_stack(address));
        assert_eq!(Walk::from_here().filter(|f| (f.stack_pointer..f.end).contains(&address)).count(), 1);
    }
}
