//! Catches the host reading its copy of mapped data where that lacks the device's values.
//!
//! Page guards cover the whole pages of such data, and hardware watchpoints its first and last bad byte. A write by the
//! host ends the watch, since the host is then filling its copy anew.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use clsan_diagnostic::problem::openmp::{BadCopy, OpenMpError};
use clsan_diagnostic::{Detail, Diagnostic, Problem};
use clsan_os::guard::{self, GuardedAccess, Protection};
use clsan_os::watchpoint::{self, Trigger, WatchError, Watchpoint};
use clsan_os::{instruction, pages};
use parking_lot::Mutex;

use super::Clause;
use super::mapping::Mapping;
use crate::memory::borrowed::BorrowedHostMemory;
use crate::{StackId, findings};

/// How many ended mappings stay watched. Each keeps two bytes for every byte of its data.
const MAX_ENDED: usize = 8;
const MAX_WATCHPOINTS: usize = 4;
const EVERYTHING: Range<usize> = 0..usize::MAX;

/// Both from the oldest to the newest. A watchpoint comes with the host address of its mapping.
static ENDED: Mutex<VecDeque<Arc<Mapping>>> = Mutex::new(VecDeque::new());
static WATCHPOINTS: Mutex<VecDeque<(usize, Watchpoint)>> = Mutex::new(VecDeque::new());

thread_local! {
    static IS_IN_RUNTIME: Cell<bool> = const { Cell::new(false) };
}

/// The accesses of a thread that is carrying out a construct are not the program's.
pub fn set_in_runtime(is_inside: bool) {
    IS_IN_RUNTIME.set(is_inside);
}

/// One watch of a mapping, shared by its guard and its watchpoints.
struct Watcher {
    mapping: Weak<Mapping>,
    /// Keeps freed memory from being reused while it is guarded.
    host: Arc<BorrowedHostMemory>,
    is_over: AtomicBool,
}

impl Watcher {
    fn is_over(&self) -> bool {
        !self.host.is_alive() || self.is_over.load(Relaxed)
    }

    fn offsets(&self, addresses: Range<usize>) -> Range<usize> {
        let Range { start, end } = self.host.range;
        addresses.start.clamp(start, end) - start..addresses.end.clamp(start, end) - start
    }

    /// Reports a read if it is a bad one.
    fn check_read(&self, addresses: Range<usize>, stack: StackId) {
        /// The C library and vector instructions mostly copy what they read, which is no use of it.
        const WIDEST_SCALAR: usize = 8;
        let Some(mapping) = self.mapping.upgrade() else { return };
        let Some(mirror) = mapping.mirror.as_ref().and_then(Mutex::try_lock) else { return };
        let Some((cause, offset)) = mirror.judge_read(self.offsets(addresses.clone())) else { return };
        let region = mirror.writer.map(findings::detail);
        drop(mirror);
        let may_be_copy = || {
            let caller = stack.resolve().0.first().map(|frame| frame.module.clone());
            addresses.len() > WIDEST_SCALAR
                || caller.is_some_and(|module| clsan_os::library::is_system_runtime(&module))
        };
        if self.is_over.swap(true, Relaxed) || cause == BadCopy::Undefined && may_be_copy() {
            return;
        }
        let mut clause = (*mapping.clause).clone();
        clause.item = clause.item.or_else(|| self.host.object.name_at(mapping.host.start));
        let mapped = findings::detail(mapping.created);
        let error = OpenMpError::BadRead { cause, clause, offset: Detail(offset as u64), mapped, region };
        findings::send(Diagnostic::at(stack.site(), Problem::OpenMp(error)));
    }

    fn has_bad_bytes(&self, addresses: Range<usize>) -> bool {
        let Some(mapping) = self.mapping.upgrade() else { return false };
        let mirror = mapping.mirror.as_ref().and_then(Mutex::try_lock);
        mirror.is_none_or(|mirror| mirror.has_bad_bytes(self.offsets(addresses)))
    }

    /// Returns the addresses that need no guard any more.
    fn on_fault(&self, GuardedAccess { address, size, write, stack }: GuardedAccess) -> Range<usize> {
        if self.is_over() {
            return EVERYTHING;
        }
        let addresses = address..address + instruction::read_size(stack).unwrap_or(1).max(size);
        match write {
            _ if IS_IN_RUNTIME.get() => {}
            true => _ = self.is_over.fetch_or(self.has_bad_bytes(addresses), Relaxed),
            false => self.check_read(addresses, stack),
        }
        let page = pages::outer(&(address..address + 1));
        match self.is_over() {
            true => EVERYTHING,
            false if self.has_bad_bytes(page.clone()) => 0..0,
            false => page,
        }
    }

    /// Returns whether the watchpoint has served its purpose.
    fn on_watchpoint(&self, address: usize, stack: StackId) -> bool {
        match instruction::read_size(stack) {
            _ if self.is_over() => {}
            // Only the instruction's size is known, and most accesses are aligned.
            Some(size) => self.check_read(address / size * size..address / size * size + size, stack),
            None => self.is_over.store(true, Relaxed),
        }
        self.is_over()
    }
}

fn stop(mapping: &Mapping) {
    let _guard = mapping.guard.lock().take();
    WATCHPOINTS.lock().retain(|(owner, _)| *owner != mapping.host.start);
}

/// Watches the bytes of a mapping that are bad now, in place of those that were. Returns whether there are any.
pub fn watch(mapping: &Arc<Mapping>) -> bool {
    let Some(mirror) = &mapping.mirror else { return false };
    stop(mapping);
    let mirror = mirror.lock();
    let Some(ends) = mirror.bad_hull().filter(|_| instruction::prepare()) else { return false };
    let watcher = Watcher { mapping: Arc::downgrade(mapping), host: mirror.host().clone(), is_over: false.into() };
    let watcher = Arc::new(watcher);
    drop(mirror);

    let [first, last] = ends.map(|offset| mapping.host.start + offset);
    let around = pages::outer(&(first..last + 1));
    let guarded = pages::inner(&(around.start.max(mapping.host.start)..around.end.min(mapping.host.end)));
    let on_fault = watcher.clone();
    let guard = guard::protect_parts(guarded.clone(), Protection::Everything, move |access| on_fault.on_fault(access));
    *mapping.guard.lock() = guard;

    let mut watchpoints = WATCHPOINTS.lock();
    // Most reads of an array start at its front, so only that is worth another mapping's watchpoint.
    let has_room = watchpoints.len() + 2 <= MAX_WATCHPOINTS;
    let watches_last = has_room && last - first >= size_of::<u64>();
    for address in watches_last.then_some(last).into_iter().chain([first]).filter(|it| !guarded.contains(it)) {
        if watchpoints.len() == MAX_WATCHPOINTS {
            watchpoints.pop_front();
        }
        let watcher = watcher.clone();
        match watchpoint::watch(address, Trigger::UseOrAnyWrite, true, move |at| watcher.on_watchpoint(address, at)) {
            Ok(watchpoint) if address == first => watchpoints.push_back((mapping.host.start, watchpoint)),
            Ok(watchpoint) => watchpoints.push_front((mapping.host.start, watchpoint)),
            Err(error) if guarded.is_empty() => report_unwatched(error),
            Err(_) => {}
        }
    }
    true
}

fn report_unwatched(error: WatchError) {
    static WAS_SENT: AtomicBool = AtomicBool::new(false);
    if !WAS_SENT.swap(true, Relaxed) {
        findings::notice(&format!("the host's reads of some small mapped arrays were not checked: {error}"));
    }
}

/// Goes on watching a mapping that has ended, if it has left the host with bad bytes. `copied_back` has the host
/// addresses that its last construct copied to, and is `None` if it ended without one.
pub fn end(mapping: Arc<Mapping>, copied_back: Option<&[Range<usize>]>) {
    stop(&mapping);
    let Some(copied_back) = copied_back else { return };
    mapping.with_mirror(|mirror| mirror.end(copied_back));
    if watch(&mapping) {
        let mut ended = ENDED.lock();
        ended.push_back(mapping);
        if ended.len() > MAX_ENDED {
            ended.pop_front().iter().for_each(|oldest| stop(oldest));
        }
    }
}

/// Stops watching what ended mappings have left where a clause is about to map data again.
pub fn forget_ended(clause: &Clause) {
    ENDED.lock().retain(|mapping| {
        let overlaps = mapping.host.start < clause.addresses.end && clause.addresses.start < mapping.host.end;
        let is_alive = mapping.mirror.as_ref().is_some_and(|mirror| mirror.lock().host().is_alive());
        let stays = is_alive && !overlaps;
        if !stays {
            stop(mapping);
        }
        stays
    });
}
