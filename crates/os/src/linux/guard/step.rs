//! Guards a page again after a permitted access, when the host shares the page with a command.
//!
//! The page is unprotected, the thread single-steps one instruction, and the trap protects the page again.

use std::cell::Cell;

use super::{SYSTEM_CALL_TIMEOUT, dispatch, table};
use crate::linux::signal::{self, Client};
use crate::linux::{cpu, debugger, pages};

/// One instruction may touch two pages of each of two arrays.
const MAX_PENDING: usize = 4;

thread_local! {
    /// The pages that the thread's next trap is to protect, each as a guard's id and the page's start.
    static PENDING: Cell<[Option<(u64, usize)>; MAX_PENDING]> = const { Cell::new([None; MAX_PENDING]) };
}

/// Protects a guard's page again once the stopped instruction has run, if the thread can take the trap.
pub(super) fn protect_after(id: u64, page: usize, stopped: &mut libc::ucontext_t) {
    // SAFETY: the set is a valid one.
    let is_blocked = unsafe { libc::sigismember(&stopped.uc_sigmask, libc::SIGTRAP) } != 0;
    if !cpu::CAN_SINGLE_STEP || is_blocked || debugger::is_traced() || !signal::subscribe(Client::SingleStep, on_trap) {
        return;
    }
    let mut pending = PENDING.get();
    if let Some(free) = pending.iter_mut().find(|place| place.is_none()) {
        *free = Some((id, page));
        PENDING.set(pending);
        cpu::set_single_step(stopped, true);
    }
}

/// Acts on every SIGTRAP, since the kernel merges the step's with a watchpoint's. Claims only the step's own.
fn on_trap(info: &libc::siginfo_t, stopped: &mut libc::ucontext_t) -> bool {
    cpu::set_single_step(stopped, false);
    for (id, page) in PENDING.take().into_iter().flatten() {
        let Some(mut table) = table::try_lock_for(SYSTEM_CALL_TIMEOUT) else { break };
        table::expect_guard();
        if dispatch::in_use(&(page..page + pages::size())).is_none() {
            table.restore(id, page..page + pages::size());
        }
    }
    info.si_code == libc::TRAP_TRACE
}
