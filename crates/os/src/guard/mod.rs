//! Catches the host touching memory that it must leave alone, by taking away its rights to the pages.
//!
//! When a guard fires the access is reported, the pages are opened, and the program carries on. Guards may overlap.
//! They must only be put on pages that are otherwise readable and writable.

mod step;
mod table;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub(crate) use step::on_trap;
pub(crate) use table::any_exist;
use table::{Handler, MAX_PIECES};

use crate::cpu::{
    Registers, {self},
};
use crate::stack::StackId;
use crate::{pages, syscall};

/// How long a handler waits for the table. Its own thread may be the one that holds it.
const FAULT_TIMEOUT: Duration = Duration::from_secs(2);
const SYSTEM_CALL_TIMEOUT: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    Writes,
    Everything,
}

/// Why pages are guarded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The host has no right to them, as after an unmapping.
    Rule,
    /// They lie behind a block. These guards give way when mappings run short, since a pattern backs them up.
    Redzone,
    /// A command that has not been waited for uses all of them.
    Command,
    /// Such a command may use some of them, and the host is free to use the rest.
    PartialCommand,
}

impl Reason {
    fn is_for_command(self) -> bool {
        matches!(self, Self::Command | Self::PartialCommand)
    }
}

/// An access that a guard caught.
#[derive(Clone, Copy, Debug)]
pub struct GuardedAccess {
    pub address: usize,
    /// The bytes that are known to be touched: all of a system call's, but only the first of an instruction's.
    pub size: usize,
    pub write: bool,
    pub stack: StackId,
}

pub struct PageGuard(u64);

/// Guards the whole pages inside a range, if it has any, until the first touch. `on_touch` runs in a signal handler
/// on the thread that touched them.
pub fn protect(
    range: Range<usize>,
    forbid: Protection,
    reason: Reason,
    on_touch: impl Fn(GuardedAccess) + Send + Sync + 'static,
) -> Option<PageGuard> {
    add(range, forbid, reason, move |touch| {
        on_touch(touch);
        0..usize::MAX
    })
}

/// The same for [`Reason::PartialCommand`]. `on_touch` gives the addresses to open, and the rest stay guarded. If it
/// gives none, the touched page is opened for that one instruction, for the first few such touches.
pub fn protect_parts(
    range: Range<usize>,
    forbid: Protection,
    on_touch: impl Fn(GuardedAccess) -> Range<usize> + Send + Sync + 'static,
) -> Option<PageGuard> {
    add(range, forbid, Reason::PartialCommand, on_touch)
}

fn add(
    range: Range<usize>,
    forbid: Protection,
    reason: Reason,
    on_touch: impl Fn(GuardedAccess) -> Range<usize> + Send + Sync + 'static,
) -> Option<PageGuard> {
    let pages = pages::inner(&range);
    if pages.is_empty() || !crate::signal::handle(libc::SIGSEGV) {
        return None;
    }
    if reason.is_for_command() {
        syscall::prepare_thread();
    }
    let handler: Handler = Arc::new(on_touch);
    let limit = if reason == Reason::Redzone { *MAX_PIECES / 4 } else { *MAX_PIECES };
    let mut table = table::lock();
    if !table.has_room(&pages, limit) {
        drop(table);
        if reason != Reason::Redzone {
            tell_of_limit();
        }
        return None;
    }
    // A call that starts from here on finds that guards exist, and waits for the table.
    table::expect_guard();
    let in_use = (reason == Reason::PartialCommand).then(|| syscall::in_use(&pages)).flatten();
    let hole = in_use.map_or(pages.end..pages.end, |addresses| pages::outer(&addresses));
    Some(PageGuard(table.add([pages.start..hole.start, hole.end..pages.end], forbid, reason, handler)))
}

#[cold]
fn tell_of_limit() {
    static TOLD: AtomicBool = AtomicBool::new(false);
    if !TOLD.swap(true, Relaxed) {
        crate::notice::send(&format!(
            "the host's use of some memory was not checked: more than {} ranges needed page protection at once, \
             which is all that `vm.max_map_count` allows",
            *MAX_PIECES
        ));
    }
}

impl PageGuard {
    /// False once it has fired.
    pub fn is_armed(&self) -> bool {
        table::lock().member(self.0).is_some()
    }
}

impl Drop for PageGuard {
    fn drop(&mut self) {
        // The handler may own things with guards of their own, so it is dropped after the lock.
        let _member = table::lock().remove(self.0);
    }
}

/// While it lives, clsan itself may use a range that is guarded.
pub struct UnprotectScope(Range<usize>);

pub fn unprotect(range: Range<usize>) -> UnprotectScope {
    let pages = pages::outer(&range);
    table::lock().unprotect(&pages);
    UnprotectScope(pages)
}

impl Drop for UnprotectScope {
    fn drop(&mut self) {
        table::lock().end_lift(&self.0);
    }
}

/// Whether clsan is using the page of an address on the program's behalf.
pub fn is_unprotected(address: usize) -> bool {
    table::try_lock_for(SYSTEM_CALL_TIMEOUT).is_some_and(|table| table.is_unprotected(address))
}

/// Lifts the guards on a range that a correct program may run into. It allocates only if there are any.
pub(crate) fn lift_partial(range: Range<usize>, lifts: &mut Vec<UnprotectScope>) {
    let Some(mut table) = table::try_lock_for(SYSTEM_CALL_TIMEOUT) else { return };
    let partial = table.broken_by(range, true).filter(|(.., reason)| *reason == Reason::PartialCommand);
    let mut pieces: Vec<_> = partial.map(|(piece, ..)| piece).collect();
    pieces.dedup();
    for piece in pieces {
        table.unprotect(&piece);
        lifts.push(UnprotectScope(piece));
    }
}

/// Deals with a fault on a page without rights, and says whether the access should be tried again.
pub(crate) fn on_fault(address: usize, stopped: &mut libc::ucontext_t) -> bool {
    let registers = Registers::interrupted(stopped);
    if fire(address..address + 1, cpu::faulted_on_write(stopped), || StackId::of_access(registers), Some(stopped)) {
        return true;
    }
    // Another thread may have removed the guard since the fault.
    let Some(mut table) = table::try_lock_for(SYSTEM_CALL_TIMEOUT) else { return false };
    let now = (address, table.changes);
    table.changes != 0 && std::mem::replace(&mut table.unexplained, now) != now
}

/// Fires the guards that an access breaks at its first byte, and says whether there were any.
fn fire(
    bytes: Range<usize>,
    write: bool,
    stack: impl FnOnce() -> StackId,
    mut stopped: Option<&mut libc::ucontext_t>,
) -> bool {
    let address = bytes.start;
    let Some(mut table) = table::try_lock_for(FAULT_TIMEOUT) else { return false };
    let broken: Vec<_> = table.broken_by(address..address + 1, write).collect();
    let page = pages::outer(&(address..address + 1));
    let mut fired = Vec::new();
    for (_, number, reason) in broken {
        if reason == Reason::PartialCommand {
            fired.extend(table.member(number).map(|member| (number, member.handler.clone())));
            table.cut(number, address, &page);
        } else {
            fired.extend(table.remove(number).map(|member| (number, member.handler)));
        }
    }
    drop(table);
    if fired.is_empty() {
        return false;
    }
    let touch = GuardedAccess { address, size: bytes.len(), write, stack: stack() };
    for (number, handler) in fired {
        let open = handler(touch);
        let mut table = table::lock();
        if open.end == usize::MAX && open.start == 0 {
            let member = table.remove(number);
            drop((table, member));
        } else if open.is_empty() {
            let may_step = table.take_step(number);
            drop(table);
            if let Some(stopped) = stopped.as_deref_mut().filter(|_| may_step) {
                step::close_after(number, page.start, stopped);
            }
        } else {
            let hole = pages::outer(&(open.start.min(page.start)..open.end.min(isize::MAX as usize).max(page.end)));
            table.cut(number, page.start - 1, &hole);
            table.cut(number, page.end, &hole);
        }
    }
    true
}

/// Fires the guards that an access would, for one that the operating system makes. Says whether there were any.
#[cold]
pub(crate) fn trip(start: usize, size: usize, write: bool, stack: impl Fn() -> StackId) -> bool {
    let end = start.saturating_add(size);
    let mut done = start;
    let mut has_fired = false;
    while done < end {
        let Some(table) = table::try_lock_for(SYSTEM_CALL_TIMEOUT) else { break };
        let Some(address) = table.broken_by(done..end, write).map(|(piece, ..)| piece.start.max(done)).min() else {
            break;
        };
        let is_unprotected = table.is_unprotected(address);
        drop(table);
        has_fired |= !is_unprotected && fire(address..end, write, &stack, None);
        done = (address + 1).next_multiple_of(pages::PAGE);
    }
    has_fired
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;

    use super::*;
    use crate::pages::PAGE;

    type Log = Arc<Mutex<Vec<(usize, bool)>>>;

    fn logged(range: Range<usize>, forbid: Protection, log: &Log) -> Option<PageGuard> {
        let log = log.clone();
        protect(range, forbid, Reason::Rule, move |touch| log.lock().push((touch.address, touch.write)))
    }

    fn read(address: usize) {
        // SAFETY: the tests pass memory that they reserved.
        unsafe { (address as *const u8).read_volatile() };
    }

    fn write(address: usize) {
        // SAFETY: the tests pass memory that they reserved.
        unsafe { (address as *mut u8).write_volatile(1) };
    }

    #[test]
    fn fires_once_and_only_on_what_it_forbids() {
        let start = pages::reserve(3 * PAGE).unwrap() as usize;
        let log = Log::default();
        let _guard = logged(start + 8..start + 3 * PAGE, Protection::Writes, &log);
        write(start + 8);
        read(start + PAGE);
        write(start + PAGE + 1);
        write(start + 2 * PAGE);
        assert_eq!(*log.lock(), [(start + PAGE + 1, true)]);
    }

    #[test]
    fn outlasts_a_lift_and_an_overlapping_guard() {
        let start = pages::reserve(3 * PAGE).unwrap() as usize;
        let log = Log::default();
        let first = logged(start..start + 2 * PAGE, Protection::Everything, &log);
        let _second = logged(start + PAGE..start + 3 * PAGE, Protection::Everything, &log);
        let lifted = unprotect(start..start + 3 * PAGE);
        write(start + PAGE);
        drop((lifted, first));
        read(start);
        read(start + PAGE);
        assert_eq!(*log.lock(), [(start + PAGE, false)]);
    }

    #[test]
    fn a_shared_page_is_guarded_again_after_each_of_the_first_touches() {
        let start = pages::reserve(PAGE).unwrap() as usize;
        let log = Log::default();
        let seen = log.clone();
        let _guard = protect_parts(start..start + PAGE, Protection::Everything, move |touch| {
            seen.lock().push((touch.address, touch.write));
            0..0
        });
        (start..start + PAGE).for_each(write);
        assert_eq!(*log.lock(), (0..=table::MAX_STEPS).map(|offset| (start + offset, true)).collect::<Vec<_>>());
    }

    #[test]
    fn a_rightful_touch_opens_only_the_pages_that_the_handler_names() {
        let start = pages::reserve(5 * PAGE).unwrap() as usize;
        let log = Log::default();
        let seen = log.clone();
        let _guard = protect_parts(start..start + 5 * PAGE, Protection::Everything, move |touch| {
            seen.lock().push((touch.address, touch.write));
            touch.address..touch.address + PAGE + 1
        });
        [1, 2, 3, 4, 0].into_iter().for_each(|page| read(start + page * PAGE));
        assert_eq!(*log.lock(), [1, 3, 0].map(|page| (start + page * PAGE, false)));
    }
}
