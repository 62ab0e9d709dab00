//! Catches the host running past the end of a mapped region or of a block of SVM or USM.
//!
//! The page behind the memory is guarded, which shows the faulting line. The bytes before that page get a pattern, and
//! so does the page itself when guards have run short.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use clsan_diagnostic::{Diagnostic, Kind};
use clsan_os::guard::{
    GuardedAccess, PageGuard, Protection, Reason, {self},
};
use clsan_os::pages::PAGE;
use parking_lot::Mutex;

use crate::memory::registry::{
    Identity, Record, {self},
};
use crate::memory::{Access, Purpose};
use crate::{StackId, findings};

/// No repeated byte equals it.
static PATTERN: [u8; 2 * PAGE] = {
    let mut pattern = [0xcb; 2 * PAGE];
    let mut index = 1;
    while index < pattern.len() {
        pattern[index] = 0xbc;
        index += 2;
    }
    pattern
};

/// The bytes behind an allocation.
pub struct Redzone {
    /// On the page behind the last. It stays when the allocation is used again, which spares two system calls.
    guard: Mutex<Option<PageGuard>>,
    /// The first address that the host must not use, or 0 if it is not checked or has been reported.
    start: AtomicUsize,
}

impl Redzone {
    pub fn new(guard: Option<PageGuard>) -> Self {
        Self { guard: Mutex::new(guard), start: AtomicUsize::new(0) }
    }

    pub fn take_guard(&mut self) -> Option<PageGuard> {
        self.guard.get_mut().take().filter(PageGuard::is_armed)
    }
}

fn kind(purpose: Purpose) -> Kind {
    if purpose.is_block() { Kind::HostOverflow } else { Kind::Mapping }
}

fn diagnostic(identity: &Identity, access: Access, address: usize, stack: StackId) -> Diagnostic {
    let message = format!("the host {} past the end of {}", access.verb(), identity.purpose.a_noun());
    let diagnostic = Diagnostic::new(kind(identity.purpose), stack.site(), message)
        .related("its size was given here", identity.created.site())
        .help("check the index, and that the size was given in bytes and not in elements");
    identity.note_address(diagnostic, address)
}

fn page_behind(record: &Record) -> Range<usize> {
    let start = record.addresses().end.next_multiple_of(PAGE);
    start..start + PAGE
}

/// The bytes from `start` on that hold the pattern.
fn patterned(record: &Record, start: usize) -> Range<usize> {
    let behind = page_behind(record);
    start..if record.redzone.guard.lock().is_some() { behind.start } else { behind.end }
}

fn on_touch(touch: GuardedAccess) {
    let Some(entry) = registry::find(touch.address / PAGE * PAGE - 1) else { return };
    if entry.record.redzone.start.swap(0, Relaxed) != 0 {
        findings::report(diagnostic(&entry.record.identity(), Access::of(&touch), touch.address, touch.stack));
    }
}

/// For an allocation that is new, and whose own pages nothing guards yet.
pub fn arm(record: &Record) {
    arm_beyond(record, 0);
}

/// The same if the host may also use `allowed` bytes behind it.
pub fn arm_beyond(record: &Record, allowed: usize) {
    let start = record.addresses().end.saturating_add(allowed);
    let behind = page_behind(record);
    let mut guard = record.redzone.guard.lock();
    if !findings::is_enabled(kind(record.purpose)) || start > behind.start {
        *guard = None;
    } else if guard.is_none() {
        *guard = guard::protect(behind.clone(), Protection::Everything, Reason::Redzone, on_touch);
    }
    drop(guard);
    if findings::is_enabled(kind(record.purpose)) && start < behind.end {
        let size = patterned(record, start).len();
        // SAFETY: an allocation owns its last page and the one behind, and nothing else uses these bytes of them.
        unsafe { (start as *mut u8).copy_from_nonoverlapping(PATTERN.as_ptr(), size) };
        record.redzone.start.store(start, Relaxed);
    }
}

/// The first address whose pattern the host has overwritten. Ends the check.
fn first_overwritten(record: &Record) -> Option<usize> {
    let start = Some(record.redzone.start.swap(0, Relaxed)).filter(|&start| start != 0)?;
    let patterned = patterned(record, start);
    let _lift = guard::unprotect(patterned.clone());
    // SAFETY: as in `arm_beyond`.
    let bytes = unsafe { std::slice::from_raw_parts(start as *const u8, patterned.len()) };
    (*bytes != PATTERN[..bytes.len()]).then(|| start + bytes.iter().zip(&PATTERN).take_while(|(a, b)| a == b).count())
}

/// For the call that gives the memory back.
pub fn check(record: &Record, call: StackId) {
    if let Some(address) = first_overwritten(record) {
        findings::report(
            diagnostic(&record.identity(), Access::Write, address, call).label("the write came before this call"),
        );
    }
}

/// Checks the memory that the program never gave back.
pub fn check_at_exit() {
    for record in registry::held_by_host() {
        let Some(address) = first_overwritten(&record) else { continue };
        let diagnostic = diagnostic(&record.identity(), Access::Write, address, record.created.stack);
        findings::report(
            Diagnostic { related: Vec::new(), ..diagnostic }.label("the write was found as the program ended"),
        );
    }
}
