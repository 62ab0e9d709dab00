//! Linux on x86-64.

use iced_x86::{Decoder, DecoderOptions, InstructionInfoFactory, OpAccess};

use crate::arch::Registers;

/// The code that a signal handler returns to: `mov rax, SYS_rt_sigreturn; syscall`.
pub const SIGNAL_RETURN: [u8; 9] = [0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05];
/// How far above the stack pointer the `ucontext_t` lies when that code runs.
pub const SIGNAL_CONTEXT_OFFSET: usize = 0;
/// Otherwise the thread stops before the access, and gets past it only while the watchpoint is off.
pub const WATCHPOINTS_TRAP_AFTER_ACCESS: bool = true;
/// How far after the start of glibc's `memcpy` the function that does its work may start. On a processor without fast
/// `rep movsb` (ERMS), `memcpy` is a stub that jumps about 150 bytes on. That function is over 1 KiB long, so no
/// unrelated one starts this near.
pub const MEMCPY_STUB_BYTES: usize = 512;
/// What the dynamic loader may substitute for `${PLATFORM}` in a process that can load the driver.
pub const OWN_PLATFORMS: &[&str] = &["x86_64", "haswell", "xeon_phi"];
/// The same for the other processes that this system may run, each with its ELF machine.
pub const FOREIGN_PLATFORMS: &[(&str, u16)] = &[("i686", libc::EM_386), ("i586", libc::EM_386)];
/// The blocking calls that newer processors lack, each with its number of arguments.
pub const OLD_BLOCKING_CALLS: &[(libc::c_long, usize)] =
    &[(libc::SYS_pause, 0), (libc::SYS_poll, 3), (libc::SYS_epoll_wait, 4), (libc::SYS_select, 5)];

pub fn interrupted_registers(context: &libc::ucontext_t) -> Registers {
    let register = |index: i32| context.uc_mcontext.gregs[index as usize] as usize;
    Registers { pc: register(libc::REG_RIP), sp: register(libc::REG_RSP), fp: register(libc::REG_RBP), link: 0 }
}

/// Whether the access that caused a page fault at an address was a write.
pub fn faulted_on_write(context: &libc::ucontext_t, _address: usize) -> bool {
    context.uc_mcontext.gregs[libc::REG_ERR as usize] & 2 != 0
}

const TRAP_FLAG: i64 = 1 << 8;
/// The code of the SIGTRAP that ends a step.
pub const STEP_TRAP: i32 = libc::TRAP_TRACE;

/// Makes the interrupted code raise SIGTRAP after its next instruction, and returns whether it could.
pub fn begin_step(context: &mut libc::ucontext_t) -> bool {
    context.uc_mcontext.gregs[libc::REG_EFL as usize] |= TRAP_FLAG;
    true
}

/// Lets the code run on if a SIGTRAP with this code ends a step, and returns whether it may. Here any does, since the
/// kernel merges the step's signal with a watchpoint's.
pub fn end_step(context: &mut libc::ucontext_t, _code: i32) -> bool {
    context.uc_mcontext.gregs[libc::REG_EFL as usize] &= !TRAP_FLAG;
    true
}

/// The registers in which a function got its first two arguments, whatever they hold by now.
pub fn first_arguments(context: &libc::ucontext_t) -> [usize; 2] {
    [libc::REG_RDI, libc::REG_RSI].map(|index| context.uc_mcontext.gregs[index as usize] as usize)
}

// The exempt region: the only code whose system calls are never intercepted. The kernel tests the address after a call.
std::arch::global_asm!(
    ".pushsection .text.clsan_exempt,\"ax\",@progbits",
    ".globl clsan_exempt_start, clsan_system_call, clsan_signal_return, clsan_clone, clsan_in_place, clsan_exempt_end",
    ".hidden clsan_exempt_start, clsan_system_call, clsan_signal_return, clsan_clone, clsan_in_place, clsan_exempt_end",
    "clsan_exempt_start:",
    "clsan_system_call:",
    ".cfi_startproc",
    "mov rax, rdi",
    "mov rdi, [rsi]",
    "mov rdx, [rsi + 16]",
    "mov r10, [rsi + 24]",
    "mov r8, [rsi + 32]",
    "mov r9, [rsi + 40]",
    "mov rsi, [rsi + 8]",
    "syscall",
    "ret",
    ".cfi_endproc",
    // Parent and child each find their return address below the red zone of their own stack.
    "clsan_clone:",
    "lea rsp, [rsp - 136]",
    "mov [rsp], rcx",
    "lea rsi, [rsi - 136]",
    "syscall",
    "lea rsi, [rsi + 136]",
    "ret 128",
    // Returns to the address in `rcx`, which a system call may clobber anyway.
    "clsan_in_place:",
    ".cfi_startproc",
    ".cfi_def_cfa rsp, 0",
    ".cfi_register rip, rcx",
    "lea rsp, [rsp - 136]",
    ".cfi_def_cfa_offset 136",
    "mov [rsp], rcx",
    ".cfi_offset rip, -136",
    "syscall",
    "ret 128",
    ".cfi_endproc",
    // Unwinders recognise a signal frame by exactly these bytes, if no unwind table covers them or the byte before.
    "nop",
    "clsan_signal_return:",
    ".byte 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05",
    "ud2",
    "clsan_exempt_end:",
    ".popsection",
);

unsafe extern "C-unwind" {
    fn clsan_exempt_start();
    fn clsan_system_call(number: libc::c_long, arguments: &[usize; 6]) -> isize;
    fn clsan_signal_return();
    fn clsan_clone();
    fn clsan_in_place();
    fn clsan_exempt_end();
}

/// The code whose system calls are never intercepted.
pub fn exempt_region() -> std::ops::Range<usize> {
    clsan_exempt_start as *const () as usize..clsan_exempt_end as *const () as usize
}

/// Code in the exempt region for a signal handler to return to.
pub fn signal_return() -> usize {
    clsan_signal_return as *const () as usize
}

/// Makes a system call that is not intercepted. An error is a negative result, and `errno` is left alone.
///
/// # Safety
/// The arguments must be valid for the call.
#[inline]
pub unsafe fn system_call(number: libc::c_long, arguments: &[usize; 6]) -> isize {
    // SAFETY: as the caller promises.
    unsafe { clsan_system_call(number, arguments) }
}

/// The registers of a thread that was stopped as it made a system call. It resumes after the call.
pub struct StoppedCall<'a>(pub &'a mut libc::ucontext_t);

impl<'a> StoppedCall<'a> {
    /// The call that raised a SIGSYS whose handler was given `state`. The call returns to `resume`.
    ///
    /// A watchpoint's signal may arrive with the call's, and the kernel then prepares its handler first. `state` is that
    /// of the handler's first instruction, whose third argument is the state that it interrupted.
    ///
    /// # Safety
    /// Both must be what the kernel passed.
    pub unsafe fn new(mut state: &'a mut libc::ucontext_t, resume: usize) -> Self {
        while state.uc_mcontext.gregs[libc::REG_RIP as usize] as usize != resume {
            // SAFETY: the kernel has put a context there, which lives until that handler returns.
            state = unsafe { &mut *(state.uc_mcontext.gregs[libc::REG_RDX as usize] as *mut libc::ucontext_t) };
        }
        Self(state)
    }

    /// The red zone, and a return address below it.
    const CLONE_FRAME: usize = 128 + 8;

    fn register(&mut self, index: i32) -> &mut i64 {
        &mut self.0.uc_mcontext.gregs[index as usize]
    }

    pub fn number(&self) -> libc::c_long {
        self.0.uc_mcontext.gregs[libc::REG_RAX as usize]
    }

    pub fn arguments(&self) -> [usize; 6] {
        let registers = [libc::REG_RDI, libc::REG_RSI, libc::REG_RDX, libc::REG_R10, libc::REG_R8, libc::REG_R9];
        registers.map(|index| self.0.uc_mcontext.gregs[index as usize] as usize)
    }

    /// For a stack walk from the instruction that made the call.
    pub fn registers(&self) -> Registers {
        let after = interrupted_registers(self.0);
        Registers { pc: after.pc - 1, ..after }
    }

    pub fn set_result(&mut self, result: isize) {
        *self.register(libc::REG_RAX) = result as i64;
    }

    /// Makes the thread issue its `rt_sigreturn` in the exempt region, on the stack that it was stopped with.
    pub fn redirect_signal_return(&mut self) {
        *self.register(libc::REG_RIP) = signal_return() as i64;
    }

    /// Makes the thread issue the call in the exempt region, once the handler has returned.
    pub fn redirect(&mut self) {
        *self.register(libc::REG_RCX) = *self.register(libc::REG_RIP);
        *self.register(libc::REG_RIP) = clsan_in_place as *const () as i64;
    }

    /// Makes the thread issue its `clone` in the exempt region.
    ///
    /// # Safety
    /// The call's second argument must be the top of a stack for the child.
    pub unsafe fn redirect_clone(&mut self) {
        let back = *self.register(libc::REG_RIP);
        // A system call may clobber `rcx` anyway.
        *self.register(libc::REG_RCX) = back;
        let child_stack = *self.register(libc::REG_RSI) as usize;
        // SAFETY: the word lies below the red zone of a stack that nothing uses yet.
        unsafe { ((child_stack - Self::CLONE_FRAME) as *mut i64).write_unaligned(back) };
        *self.register(libc::REG_RIP) = clsan_clone as *const () as i64;
    }
}

/// `mov eax, [rax]`.
pub const SAMPLE_LOAD: &[u8] = &[0x8b, 0x00];

/// The size of the only memory operand of the instruction that covers the byte `offset` of a function's `code`, if it
/// only reads that. An instruction's start can be found only by decoding all those before it.
pub fn read_size(code: &[u8], offset: usize) -> Option<usize> {
    let mut instructions = Decoder::with_ip(64, code, 0, DecoderOptions::NONE).into_iter();
    let instruction = instructions.find(|instruction| instruction.next_ip() > offset as u64)?;
    // A watchpoint stops a repeated string instruction at its start, as if the one before had made the access.
    if instructions.next().is_some_and(|next| next.is_string_instruction()) {
        return None;
    }
    match InstructionInfoFactory::new().info(&instruction).used_memory() {
        [operand] if operand.access() == OpAccess::Read => Some(operand.memory_size().size()).filter(|&size| size > 0),
        _ => None,
    }
}

#[test]
fn only_a_plain_read_has_a_size() {
    // mov [rax], ecx; addsd xmm0, [rax]; add [rax], ecx; movzx ecx, byte [rax]; mov ecx, [rax]; rep stosb
    let code = [0x89, 0x08, 0xf2, 0x0f, 0x58, 0x00, 0x01, 0x08, 0x0f, 0xb6, 0x08, 0x8b, 0x08, 0xf3, 0xaa];
    let sizes = [0, 2, 5, 6, 10, 11, 13, 15].map(|offset| read_size(&code, offset));
    assert_eq!(sizes, [None, Some(8), Some(8), None, Some(1), None, None, None]);
}
