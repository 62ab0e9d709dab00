//! AArch64. The names are documented in `x86_64.rs`.

use std::arch::asm;

use gimli::{AArch64, Register};

use super::Registers;

pub const ADDRESS_BITS: u32 = 48;
pub(crate) const MAX_PAGE_SIZE: usize = 64 << 10;
pub const LLVM_TARGET: &str = "AArch64";

pub const STACK_POINTER: Register = AArch64::SP;
pub const FRAME_POINTER: Register = AArch64::X29;
/// Lets gimli read the call frame instruction for pointer authentication.
pub const DWARF_VENDOR: gimli::Vendor = gimli::Vendor::AArch64;

pub(crate) const CALLS_PUSH: bool = false;

/// A frame record is `x29` with `x30` above it. A leaf function saves neither.
#[inline(always)]
pub(crate) fn usual_return_address_slot(frame_pointer_slot: usize) -> usize {
    frame_pointer_slot.saturating_sub(8)
}

/// Strips the pointer authentication code, whose width depends on the kernel.
#[inline(always)]
pub(crate) fn code_address(mut saved: usize) -> usize {
    // SAFETY: this is `xpaclri`, which changes only the link register, and does nothing on older processors.
    unsafe { asm!("hint #7", inout("lr") saved, options(pure, nomem, nostack, preserves_flags)) };
    saved
}

#[inline(always)]
pub(crate) fn current_registers() -> Registers {
    let (pc, sp, fp, link);
    // SAFETY: only copies registers. The outputs are named so that none of them can be `x30` itself.
    unsafe {
        asm!(
            "adr x9, .", "mov x10, sp", "mov x11, x29", "mov x12, x30",
            out("x9") pc, out("x10") sp, out("x11") fp, out("x12") link,
            options(nomem, preserves_flags),
        );
    }
    Registers { pc, sp, fp, link }
}

/// The FPCR register.
pub(super) type FloatMode = u64;
pub(super) const STANDARD_FLOAT_MODE: FloatMode = 0;

pub(super) fn swap_float_mode(mode: FloatMode) -> FloatMode {
    let before;
    // SAFETY: the new mode is the standard one, or the one that the thread had.
    unsafe { asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) before, in(reg) mode) };
    before
}

pub fn vector_lanes() -> usize {
    4
}

pub const HAS_MASKED_ACCESSES: bool = false;

pub fn has_mask_registers() -> bool {
    false
}

/// LLVM before 19 takes SVE from the processor's name, even where the firmware or the kernel has turned it off.
pub fn missing_llvm_features() -> &'static str {
    if std::arch::is_aarch64_feature_detected!("sve") { "" } else { ",-sve" }
}

/// The instruction cache does not see stores.
pub fn synchronise_code(code: &[u8]) {
    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    // SAFETY: the compiler's runtime library defines the function, and the range is readable.
    unsafe { __clear_cache(code.as_ptr_range().start, code.as_ptr_range().end) };
}

pub fn has_fused_multiply_add() -> bool {
    true
}

#[inline]
pub fn prefetch_for_write(address: u64) {
    // SAFETY: a prefetch is only a hint, and never faults.
    unsafe { asm!("prfm pstl1keep, [{}]", in(reg) address, options(nostack, preserves_flags, readonly)) };
}
