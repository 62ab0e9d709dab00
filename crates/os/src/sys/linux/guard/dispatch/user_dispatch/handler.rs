//! The SIGSYS handler, which makes an intercepted system call on the program's behalf.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::sys::linux::cpu::{self, StoppedCall};
use crate::sys::linux::guard::dispatch::buffers::peek;
use crate::sys::linux::guard::dispatch::call;
use crate::sys::linux::signal::mask::{KernelAction, SIGSYS_BIT, swap_kernel_action, unblock_sigsys_in_handler};

const SYS_USER_DISPATCH: c_int = 2;
const SA_RESTORER: usize = 0x0400_0000;
const MIN_SIGNAL_STACK: usize = 32 << 10;

/// What the program wants done with a SIGSYS that is not ours.
static PROGRAM_ACTION: [AtomicUsize; 4] = [const { AtomicUsize::new(0) }; 4];

fn set_program_action(action: KernelAction) {
    PROGRAM_ACTION.iter().zip(action).for_each(|(word, value)| word.store(value, Relaxed));
}

/// Installs the handler. It bypasses the C library, whose return from a handler would itself be intercepted.
pub fn install() {
    static IS_PREPARED: AtomicBool = AtomicBool::new(false);
    if !IS_PREPARED.swap(true, Relaxed) {
        (1..=u64::BITS as c_int).for_each(unblock_sigsys_in_handler);
    }
    let flags = (libc::SA_SIGINFO | libc::SA_NODEFER | libc::SA_ONSTACK) as usize | SA_RESTORER;
    let ours: KernelAction = [handler as *const () as usize, flags, cpu::signal_return(), 0];
    // SAFETY: the handler has the signature that SA_SIGINFO calls for.
    let before = unsafe { swap_kernel_action(libc::SIGSYS, Some(&ours)) };
    if before[0] != ours[0] {
        set_program_action(before);
    }
}

/// It may unwind, since a thread can be cancelled inside a call.
unsafe extern "C-unwind" fn handler(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes valid pointers.
    let (code, state) = unsafe { ((*info).si_code, &mut *context.cast::<libc::ucontext_t>()) };
    if code != SYS_USER_DISPATCH {
        // SAFETY: these are the kernel's arguments.
        return unsafe { chain_to_program(signal, info, context) };
    }
    // SAFETY: these are the kernel's arguments, and this code comes with the address after the call.
    let mut call = unsafe { StoppedCall::new(state, (*info).si_addr() as usize) };
    // SAFETY: the program made this very call.
    if let Some(result) = unsafe { emulate(&mut call) } {
        call.set_result(result);
    }
}

unsafe fn chain_to_program(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    type Handler = unsafe extern "C-unwind" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    // SAFETY: the program installed this handler, or else the signal gets its default action and is sent again.
    unsafe {
        match PROGRAM_ACTION[0].load(Relaxed) {
            libc::SIG_IGN => {}
            libc::SIG_DFL => {
                swap_kernel_action(signal, Some(&[0; 4]));
                let thread = cpu::system_call(libc::SYS_gettid, &[0; 6]) as usize;
                cpu::system_call(libc::SYS_tkill, &[thread, signal as usize, 0, 0, 0, 0]);
            }
            handler => std::mem::transmute::<usize, Handler>(handler)(signal, info, context),
        }
    }
}

/// Returns the call's result, or `None` when the thread is to make the call itself, in the exempt region.
unsafe fn emulate(call: &mut StoppedCall) -> Option<isize> {
    let number = call.number();
    let mut arguments = call.arguments();
    // SAFETY: each arm makes the program's call, with at most SIGSYS taken out of a copy of its signal mask. The
    // kernel kills a thread that makes a call while it blocks that signal.
    unsafe {
        Some(match number {
            libc::SYS_rt_sigreturn => {
                call.redirect_signal_return();
                return None;
            }
            libc::SYS_clone if arguments[1] != 0 => {
                call.redirect_clone();
                return None;
            }
            // Callers fall back on `clone`, as they must under older kernels.
            libc::SYS_clone3 => -libc::ENOSYS as isize,
            // A child that shared this stack would overwrite the handler's frame.
            libc::SYS_vfork => {
                cpu::system_call(libc::SYS_clone, &[(libc::CLONE_VFORK | libc::SIGCHLD) as usize, 0, 0, 0, 0, 0])
            }
            libc::SYS_clone => {
                arguments[0] &= !(libc::CLONE_VM as usize);
                cpu::system_call(number, &arguments)
            }
            libc::SYS_rt_sigaction => set_action(arguments),
            libc::SYS_rt_sigprocmask => set_mask(call, arguments),
            libc::SYS_rt_sigsuspend => with_mask(call, arguments, 0),
            libc::SYS_ppoll => with_mask(call, arguments, 3),
            libc::SYS_epoll_pwait | libc::SYS_epoll_pwait2 => with_mask(call, arguments, 4),
            libc::SYS_pselect6 => {
                let Some([mask, size]) = non_null(arguments[5]).and_then(peek::<[usize; 2]>) else {
                    return Some(around_guards(call, &arguments));
                };
                let mask = mask_without_sigsys(mask);
                let pair = [mask.as_ref().map_or(0, |mask| std::ptr::from_ref(mask) as usize), size];
                arguments[5] = pair.as_ptr() as usize;
                around_guards(call, &arguments)
            }
            // A signal stack cannot be replaced while it is in use. On a small one, a handler that interrupts the call
            // would have no room.
            _ if number == libc::SYS_sigaltstack || (1..MIN_SIGNAL_STACK).contains(&call.0.uc_stack.ss_size) => {
                call.redirect();
                return None;
            }
            _ => around_guards(call, &arguments),
        })
    }
}

fn non_null(address: usize) -> Option<usize> {
    (address != 0).then_some(address)
}

/// # Safety
/// The address must be null or that of a signal mask.
unsafe fn mask_without_sigsys(address: usize) -> Option<u64> {
    // SAFETY: as the caller promises.
    non_null(address).map(|address| unsafe { (address as *const u64).read_unaligned() } & !SIGSYS_BIT)
}

/// For a call whose argument `index` is a mask that holds while it waits.
unsafe fn with_mask(call: &StoppedCall, mut arguments: [usize; 6], index: usize) -> isize {
    // SAFETY: the caller passes the program's arguments, and the copy outlives the call.
    unsafe {
        let mask = mask_without_sigsys(arguments[index]);
        arguments[index] = mask.as_ref().map_or(0, |mask| std::ptr::from_ref(mask) as usize);
        around_guards(call, &arguments)
    }
}

/// The return from the handler restores the mask in its context, so that has to change too.
unsafe fn set_mask(call: &mut StoppedCall, mut arguments: [usize; 6]) -> isize {
    // SAFETY: the caller passes the program's arguments, and the context's mask has room for the kernel's.
    unsafe {
        let mask = mask_without_sigsys(arguments[1]);
        arguments[1] = mask.as_ref().map_or(0, |mask| std::ptr::from_ref(mask) as usize);
        let result = cpu::system_call(libc::SYS_rt_sigprocmask, &arguments);
        let kept = &raw mut call.0.uc_sigmask as usize;
        cpu::system_call(libc::SYS_rt_sigprocmask, &[libc::SIG_BLOCK as usize, 0, kept, size_of::<u64>(), 0, 0]);
        result
    }
}

unsafe fn set_action(mut arguments: [usize; 6]) -> isize {
    // SAFETY: the program passes null or room for an action in each, and the copy outlives the call.
    unsafe {
        let mut new = (arguments[1] as *const KernelAction).as_ref().copied();
        if arguments[0] as c_int == libc::SIGSYS {
            if let Some(old) = (arguments[2] as *mut KernelAction).as_mut() {
                *old = PROGRAM_ACTION.each_ref().map(|word| word.load(Relaxed));
            }
            new.into_iter().for_each(set_program_action);
            return 0;
        }
        if let Some(action) = &mut new {
            action[3] &= !SIGSYS_BIT as usize;
            arguments[1] = action.as_ptr() as usize;
        }
        cpu::system_call(libc::SYS_rt_sigaction, &arguments)
    }
}

/// # Safety
/// The arguments must be valid for the call.
unsafe fn around_guards(call: &StoppedCall, arguments: &[usize; 6]) -> isize {
    // SAFETY: as the caller promises.
    unsafe { call::make(call.number(), arguments, call.registers()) }
}
