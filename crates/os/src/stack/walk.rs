//! Walks a thread's stack without frame pointers, at a few nanoseconds a frame.

use std::ops::Range;

use super::rules::{
    Anchor, {self},
};
use crate::cpu::{Registers, SIGNAL_RETURN};

unsafe extern "C" {
    static __libc_stack_end: usize;
}

/// One function's part of the stack.
#[derive(Clone, Copy, Debug)]
pub struct StackFrame {
    /// An address inside the instruction at which the function is stopped.
    pub pc: usize,
    pub stack_pointer: usize,
    pub frame_pointer: usize,
    /// The canonical frame address: the caller's stack pointer at the call.
    pub end: usize,
}

/// The frames from some registers outwards. The outermost is left out.
pub struct Walk {
    registers: Registers,
    readable: Range<usize>,
}

/// An address above every frame of the stack that `sp` is in.
#[inline]
fn top(sp: usize) -> usize {
    // SAFETY: neither has preconditions. glibc keeps a thread's descriptor at the top of its stack, except for the
    // first thread, whose stack lies above all other memory.
    let (descriptor, first_stack) = unsafe { (libc::pthread_self() as usize, __libc_stack_end) };
    if sp < descriptor { descriptor } else { first_stack }
}

/// A coroutine's stack lies anywhere, so a stack pointer further than this below `top` is not on that stack.
const DEEPEST: usize = 256 << 20;

/// The used part of the calling thread's stack. Empty in a coroutine.
#[inline]
pub fn this_stack() -> Range<usize> {
    let sp = Registers::current().sp;
    sp..if top(sp).wrapping_sub(sp) < DEEPEST { top(sp) } else { sp }
}

#[inline]
pub fn is_on_this_stack(address: usize) -> bool {
    this_stack().contains(&address)
}

/// Whether a mapped address is on the first thread's stack or the calling thread's.
pub fn is_on_a_known_stack(address: usize) -> bool {
    /// The kernel leaves at least this much room for the first stack to grow in.
    const RESERVED: usize = 128 << 20;
    top(usize::MAX).abs_diff(address) < RESERVED / 2 || is_on_this_stack(address)
}

impl Walk {
    #[inline(always)]
    pub fn from_here() -> Self {
        Self::from(Registers::current())
    }

    #[inline]
    pub(crate) fn from(registers: Registers) -> Self {
        Self { registers, readable: registers.sp..top(registers.sp) }
    }

    /// Where the walk has got to.
    pub(crate) fn pc(&self) -> usize {
        self.registers.pc
    }

    /// Leaves a frame that has pushed nothing yet, as after a call through a bad pointer.
    pub(crate) fn leave_empty_frame(&mut self) {
        if let Some(return_address) = self.read(self.registers.sp) {
            self.registers.pc = return_address.wrapping_sub(1);
            self.registers.sp += 8;
        }
    }

    /// Goes on to the code that a signal stopped, if the walk has ended at the return from a handler.
    pub(crate) fn leave_signal_frame(&mut self) -> bool {
        let code = self.registers.pc.wrapping_add(1);
        let sp = self.registers.sp;
        let is_readable = |start: usize, size| crate::pages::is_mapped(&(start..start.saturating_add(size)));
        // SAFETY: both ranges are mapped, and the kernel keeps the stopped code's context where a handler returns.
        unsafe {
            let is_return = is_readable(code, SIGNAL_RETURN.len()) && SIGNAL_RETURN == *(code as *const [u8; 9]);
            let is_there = is_return && is_readable(sp, size_of::<libc::ucontext_t>());
            is_there.then(|| *self = Self::from(Registers::interrupted(&*(sp as *const libc::ucontext_t)))).is_some()
        }
    }

    #[inline]
    fn read(&self, address: usize) -> Option<usize> {
        // SAFETY: the address is between this thread's stack pointer and the top of its stack.
        self.readable.contains(&address).then(|| unsafe { (address as *const usize).read_unaligned() })
    }
}

impl Iterator for Walk {
    type Item = StackFrame;

    #[inline(always)]
    fn next(&mut self) -> Option<StackFrame> {
        let Registers { pc, sp, fp } = self.registers;
        let rule = rules::at(pc);
        let end = match rule.anchor {
            Anchor::None => return None,
            Anchor::AboveStackPointer => sp + rule.distance,
            Anchor::AboveFramePointer => fp.wrapping_add(rule.distance),
            Anchor::StoredBelowFramePointer => self.read(fp.wrapping_sub(rule.distance))?,
        };
        if end <= sp {
            return None;
        }
        let callers_fp = match rule.saved_frame_pointer {
            _ if rule.anchor == Anchor::StoredBelowFramePointer => self.read(fp)?,
            0 => fp,
            // In an epilogue the slot is already below the stack pointer, and the register is restored.
            distance => self.read(end.wrapping_sub(distance)).unwrap_or(fp),
        };
        self.registers = Registers { pc: self.read(end - 8)?.checked_sub(1)?, sp: end, fp: callers_fp };
        Some(StackFrame { pc, stack_pointer: sp, frame_pointer: fp, end })
    }
}
