//! Guards a page again after a rightful access, when the host shares it with a command.
//!
//! The page is opened, the thread runs one instruction with the trap flag set, and the trap closes the page.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{SYSTEM_CALL_TIMEOUT, table};
use crate::pages::PAGE;
use crate::{cpu, process, signal, syscall};

/// One instruction may touch two pages of each of two arrays.
const MAX_OPEN: usize = 4;

thread_local! {
    /// The number of a guard and the start of a page, for each that the thread's next trap is to close.
    static OPEN: Cell<[Option<(u64, usize)>; MAX_OPEN]> = const { Cell::new([None; MAX_OPEN]) };
}

static WAS_USED: AtomicBool = AtomicBool::new(false);

/// Has a page of a guard closed once the stopped instruction has run, if the thread can take the trap.
pub(super) fn close_after(number: u64, page: usize, stopped: &mut libc::ucontext_t) {
    // SAFETY: the set is a valid one.
    let is_blocked = unsafe { libc::sigismember(&stopped.uc_sigmask, libc::SIGTRAP) } != 0;
    if is_blocked || process::is_traced() || !signal::handle(libc::SIGTRAP) {
        return;
    }
    let mut open = OPEN.get();
    if let Some(free) = open.iter_mut().find(|place| place.is_none()) {
        *free = Some((number, page));
        OPEN.set(open);
        WAS_USED.store(true, Relaxed);
        cpu::set_trap_flag(stopped, true);
    }
}

/// Deals with any SIGTRAP, since a watchpoint's may stand for the step's too. Says whether it was only the step's.
pub(crate) fn on_trap(code: i32, stopped: &mut libc::ucontext_t) -> bool {
    if !WAS_USED.load(Relaxed) {
        return false;
    }
    cpu::set_trap_flag(stopped, false);
    for (number, page) in OPEN.take().into_iter().flatten() {
        let Some(mut table) = table::try_lock_for(SYSTEM_CALL_TIMEOUT) else { break };
        table::expect_guard();
        if syscall::in_use(&(page..page + PAGE)).is_none() {
            table.restore(number, page..page + PAGE);
        }
    }
    code == libc::TRAP_TRACE
}
