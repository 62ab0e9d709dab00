//! x86-64.

use std::arch::asm;

use gimli::{Register, X86_64};

use super::Registers;

/// The width of a user-space address, unless a program asks the system for more.
pub const ADDRESS_BITS: u32 = 47;
pub(crate) const MAX_PAGE_SIZE: usize = 4 << 10;
/// The name of LLVM's back end.
pub const LLVM_TARGET: &str = "X86";

// DWARF's register numbers.
pub const STACK_POINTER: Register = X86_64::RSP;
pub const FRAME_POINTER: Register = X86_64::RBP;
pub const DWARF_VENDOR: gimli::Vendor = gimli::Vendor::Default;

/// Whether a call puts its return address on the stack, and not in a link register.
pub(crate) const CALLS_PUSH: bool = true;

/// How far below the canonical frame address (CFA) the return address usually lies, given how far below it the frame
/// pointer is saved. For either, 0 means that it is still in its register.
#[inline(always)]
pub(crate) fn usual_return_address_slot(_frame_pointer_slot: usize) -> usize {
    8
}

/// The address in a saved return address.
#[inline(always)]
pub(crate) fn code_address(saved: usize) -> usize {
    saved
}

#[inline(always)]
pub(crate) fn current_registers() -> Registers {
    let (pc, sp, fp);
    // SAFETY: only copies registers. The outputs are named so that none of them can be `rbp` itself.
    unsafe {
        asm!(
            "lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp",
            out("rax") pc, out("rcx") sp, out("rdx") fp,
            options(nomem, preserves_flags),
        );
    }
    Registers { pc, sp, fp, link: 0 }
}

/// The MXCSR register.
pub(super) type FloatMode = u32;
/// All exceptions are masked.
pub(super) const STANDARD_FLOAT_MODE: FloatMode = 0x1f80;

pub(super) fn swap_float_mode(mode: FloatMode) -> FloatMode {
    let mut before = 0;
    // SAFETY: both point at words. The new mode is the standard one, or the one that the thread had.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut before, in(reg) &raw const mode) };
    before
}

/// How many work-items fit in one of this processor's vectors.
pub fn vector_lanes() -> usize {
    match (is_x86_feature_detected!("avx512bw"), is_x86_feature_detected!("avx2")) {
        (true, _) => 16,
        (_, true) => 8,
        _ => 1,
    }
}

/// Whether one instruction can load or store only some lanes of such a vector.
pub const HAS_MASKED_ACCESSES: bool = true;

/// Whether a mask is free on any access, gathers and scatters included.
pub fn has_mask_registers() -> bool {
    is_x86_feature_detected!("avx512bw")
}

/// What to append to LLVM's list of this processor's features.
pub fn missing_llvm_features() -> &'static str {
    ""
}

/// Must come between writing code and running it.
pub fn synchronise_code(_code: &[u8]) {}

pub fn has_fused_multiply_add() -> bool {
    is_x86_feature_detected!("fma")
}

#[inline]
pub fn prefetch_for_write(address: u64) {
    // SAFETY: a prefetch is only a hint, and never faults.
    unsafe { asm!("prefetchw [{}]", in(reg) address, options(nostack, preserves_flags, readonly)) };
}
