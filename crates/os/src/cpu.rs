//! Everything that depends on the instruction set.

#[cfg(not(target_arch = "x86_64"))]
compile_error!("clsan's stack walker and fault handler know only x86-64");

pub const STACK_POINTER: gimli::Register = gimli::X86_64::RSP;
pub const FRAME_POINTER: gimli::Register = gimli::X86_64::RBP;
pub const RETURN_ADDRESS: gimli::Register = gimli::X86_64::RA;
/// The code that a signal handler returns to: `mov rax, SYS_rt_sigreturn; syscall`.
pub const SIGNAL_RETURN: [u8; 9] = [0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05];

/// The registers that a stack walk needs.
#[derive(Clone, Copy, Debug)]
pub struct Registers {
    /// An address inside the instruction at which the frame is stopped.
    pub pc: usize,
    pub sp: usize,
    pub fp: usize,
}

impl Registers {
    #[inline(always)]
    pub fn current() -> Self {
        let (pc, sp, fp);
        // SAFETY: only copies registers. The outputs are named so that none of them can be `rbp` itself.
        unsafe {
            std::arch::asm!(
                "lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp",
                out("rax") pc, out("rcx") sp, out("rdx") fp,
                options(nomem, preserves_flags),
            );
        }
        Self { pc, sp, fp }
    }

    pub fn interrupted(context: &libc::ucontext_t) -> Self {
        let register = |index: i32| context.uc_mcontext.gregs[index as usize] as usize;
        Self { pc: register(libc::REG_RIP), sp: register(libc::REG_RSP), fp: register(libc::REG_RBP) }
    }
}

/// Whether the access behind a page fault was a write.
pub fn faulted_on_write(context: &libc::ucontext_t) -> bool {
    context.uc_mcontext.gregs[libc::REG_ERR as usize] & 2 != 0
}

/// The registers in which a function got its first two arguments, whatever they hold by now.
pub fn first_arguments(context: &libc::ucontext_t) -> [usize; 2] {
    [libc::REG_RDI, libc::REG_RSI].map(|index| context.uc_mcontext.gregs[index as usize] as usize)
}
