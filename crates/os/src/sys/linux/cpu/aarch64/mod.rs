//! Linux on AArch64. The names are documented in `x86_64.rs`.

mod instruction;
pub mod redirect;
mod step;

use instruction::{Direction, Instruction};
pub use step::{STEP_TRAP, begin_step, end_step};

use crate::arch::Registers;

/// `mov x8, SYS_rt_sigreturn; svc 0`.
pub const SIGNAL_RETURN: [u8; 8] = [0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4];
/// A signal frame starts with the `siginfo_t`.
pub const SIGNAL_CONTEXT_OFFSET: usize = size_of::<libc::siginfo_t>();
pub const WATCHPOINTS_TRAP_AFTER_ACCESS: bool = false;
pub const MEMCPY_STUB_BYTES: usize = 0;
pub const OWN_PLATFORMS: &[&str] = &["aarch64"];
/// x86 programs run under emulators.
pub const FOREIGN_PLATFORMS: &[(&str, u16)] = &[
    ("v8l", libc::EM_ARM),
    ("v7l", libc::EM_ARM),
    ("x86_64", libc::EM_X86_64),
    ("haswell", libc::EM_X86_64),
    ("i686", libc::EM_386),
];
pub const OLD_BLOCKING_CALLS: &[(libc::c_long, usize)] = &[];

pub fn interrupted_registers(context: &libc::ucontext_t) -> Registers {
    let libc::mcontext_t { pc, sp, regs, .. } = &context.uc_mcontext;
    Registers {
        pc: step::original_address(*pc as usize),
        sp: *sp as usize,
        fp: regs[29] as usize,
        link: regs[30] as usize,
    }
}

pub fn faulted_on_write(context: &libc::ucontext_t, address: usize) -> bool {
    const WRITE_NOT_READ: u64 = 1 << 6;
    let pc = context.uc_mcontext.pc as usize;
    if address == pc {
        return false;
    }
    // SAFETY: the fault was not in fetching the instruction.
    let direction = unsafe { Instruction::at(pc) }.direction();
    match exception_syndrome(context) {
        // The processor counts an atomic update as a read if the page cannot be read.
        Some(syndrome) => syndrome & WRITE_NOT_READ != 0 || direction == Some(Direction::Update),
        // Emulators omit the record. A write violates every guard, so it is the safe guess.
        None => direction != Some(Direction::Load),
    }
}

/// Reads the ESR register from the list of records that follows the general registers.
fn exception_syndrome(context: &libc::ucontext_t) -> Option<u64> {
    const ESR_MAGIC: u32 = 0x4553_5201;
    // SAFETY: the structure consists of 64-bit words, and the kernel has filled it in.
    let words: &[u64; size_of::<libc::mcontext_t>() / 8] = unsafe { &*(&raw const context.uc_mcontext).cast() };
    // The list takes the last 4096 bytes. Each record starts with a 32-bit magic number and its size in bytes.
    let mut records = &words[words.len() - 512..];
    while let [header @ (1..), syndrome, ..] = *records {
        if header as u32 == ESR_MAGIC {
            return Some(syndrome);
        }
        records = records.get(((header >> 32) as usize / 8).max(1)..).unwrap_or_default();
    }
    None
}

pub fn first_arguments(context: &libc::ucontext_t) -> [usize; 2] {
    [0, 1].map(|index| context.uc_mcontext.regs[index] as usize)
}

/// # Safety
/// The arguments must be valid for the call.
pub unsafe fn system_call(number: libc::c_long, arguments: &[usize; 6]) -> isize {
    let result;
    // SAFETY: as the caller promises. The kernel changes only `x0`.
    unsafe {
        std::arch::asm!(
            "svc 0",
            in("x8") number, inout("x0") arguments[0] => result, in("x1") arguments[1], in("x2") arguments[2],
            in("x3") arguments[3], in("x4") arguments[4], in("x5") arguments[5],
        );
    }
    result
}

/// Changes the rights of pages that hold code, and returns whether it could. It is not intercepted.
///
/// # Safety
/// Nothing may need a right that the pages lose.
unsafe fn protect_code(pages: &std::ops::Range<usize>, rights: i32) -> bool {
    // SAFETY: as the caller promises.
    unsafe { system_call(libc::SYS_mprotect, &[pages.start, pages.len(), rights as usize, 0, 0, 0]) == 0 }
}

/// # Safety
/// The addresses must be readable.
unsafe fn synchronise(code: std::ops::Range<usize>) {
    // SAFETY: as the caller promises.
    crate::arch::synchronise_code(unsafe { std::slice::from_raw_parts(code.start as *const u8, code.len()) });
}

/// Instructions are not decoded for their size here: only OpenMP's checks need it, and no compiler for Arm offloads to
/// SPIR-V.
pub const SAMPLE_LOAD: &[u8] = &[];

pub fn read_size(_code: &[u8], _offset: usize) -> Option<usize> {
    None
}
