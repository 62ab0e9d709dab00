//! Kernels round to nearest and keep denormals, whatever the host program has told its processor, as `-ffast-math` does.

/// Puts the thread's own mode back when it is dropped.
pub struct StandardFloats(u32);

/// x86-64's control word with all exceptions masked.
const STANDARD: u32 = 0x1f80;

impl StandardFloats {
    pub fn enter() -> Self {
        Self(swap_mode(STANDARD))
    }
}

impl Drop for StandardFloats {
    fn drop(&mut self) {
        swap_mode(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
fn swap_mode(mode: u32) -> u32 {
    let mut before = 0u32;
    // SAFETY: both point at words. The new mode is the standard one, or the one that the thread had.
    unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut before, in(reg) &raw const mode) };
    before
}

#[cfg(not(target_arch = "x86_64"))]
fn swap_mode(mode: u32) -> u32 {
    mode
}
