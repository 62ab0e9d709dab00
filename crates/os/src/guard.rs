//! Catches the host touching memory that it must leave alone, by taking away its rights to the pages.
//!
//! A guard fires once: the access is reported, the guard goes, and the program carries on. Guards may overlap.
//! They must only be put on pages that are otherwise readable and writable.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use crate::pages;
use crate::stack::StackId;

/// Each guarded range may split a mapping in three, and the kernel allows a process about 65000.
const MOST_RANGES: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Forbid {
    Writes,
    Everything,
}

/// An access that a guard caught.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub address: usize,
    pub write: bool,
    pub stack: StackId,
}

type Handler = Arc<dyn Fn(Touch) + Send + Sync>;
/// The guards of one range. The strictest sorts last.
type Members = BTreeMap<(Forbid, u64), Handler>;

struct Guards {
    ranges: BTreeMap<(usize, usize), Members>,
    /// Bounds the search for ranges that overlap an address.
    longest: usize,
    lifted: Vec<Range<usize>>,
    /// Counts changes, and gives guards their numbers.
    changes: u64,
    /// The last fault that no guard explained, and `changes` then.
    unexplained: (usize, u64),
}

static GUARDS: Mutex<Guards> =
    Mutex::new(Guards { ranges: BTreeMap::new(), longest: 0, lifted: Vec::new(), changes: 0, unexplained: (0, 0) });

static ANY_EXIST: AtomicBool = AtomicBool::new(false);

#[inline]
pub(crate) fn any_exist() -> bool {
    ANY_EXIST.load(Relaxed)
}

/// A guard may lie on a stack frame that has gone. Growing the stack first keeps that fault out of the lock.
fn lock() -> MutexGuard<'static, Guards> {
    #[inline(never)]
    fn grow_stack() {
        std::hint::black_box(&mut std::mem::MaybeUninit::<[u8; 3 * pages::PAGE]>::uninit());
    }
    if any_exist() {
        grow_stack();
    }
    GUARDS.lock()
}

fn strictest(members: &Members) -> Option<Forbid> {
    members.last_key_value().map(|((forbid, _), _)| *forbid)
}

impl Guards {
    fn overlapping(&self, pages: &Range<usize>) -> impl Iterator<Item = (Range<usize>, Option<Forbid>)> {
        let candidates = self.ranges.range((pages.start.saturating_sub(self.longest), 0)..(pages.end, 0));
        candidates.filter(|((_, end), _)| *end > pages.start).map(|(&(start, end), set)| (start..end, strictest(set)))
    }

    /// Gives pages the rights that the guards and lifts now call for.
    fn apply(&mut self, pages: &Range<usize>) {
        self.changes += 1;
        let guarded: Vec<_> = self.overlapping(pages).collect();
        let edges = guarded.iter().map(|(range, _)| range).chain(&self.lifted).flat_map(|r| [r.start, r.end]);
        let mut edges: Vec<_> = edges.filter(|edge| pages.contains(edge)).chain([pages.start, pages.end]).collect();
        edges.sort_unstable();
        edges.dedup();
        for piece in edges.windows(2) {
            let forbid = guarded.iter().filter(|(range, _)| range.contains(&piece[0])).filter_map(|g| g.1).max();
            let rights = match forbid.filter(|_| !self.lifted.iter().any(|range| range.contains(&piece[0]))) {
                None => libc::PROT_READ | libc::PROT_WRITE,
                Some(Forbid::Writes) => libc::PROT_READ,
                Some(Forbid::Everything) => libc::PROT_NONE,
            };
            // SAFETY: the pages are ordinary data, and a fault on them is handled. Failure only loses a check.
            unsafe { libc::mprotect(piece[0] as *mut _, piece[1] - piece[0], rights) };
        }
    }

    /// Applies the rights of the guarded pages in a range, leaving alone any others, whose rights are unknown.
    fn apply_guarded(&mut self, pages: &Range<usize>) {
        let guarded: Vec<_> = self.overlapping(pages).map(|(range, _)| range).collect();
        let mut done = pages.start;
        for range in guarded {
            let part = range.start.max(done)..range.end.min(pages.end);
            if !part.is_empty() {
                self.apply(&part);
                done = part.end;
            }
        }
    }

    fn edit<T>(&mut self, pages: &Range<usize>, change: impl FnOnce(&mut Members) -> T) -> T {
        let members = self.ranges.entry((pages.start, pages.end)).or_default();
        let before = strictest(members);
        let result = change(members);
        let after = strictest(members);
        if after.is_none() {
            self.ranges.remove(&(pages.start, pages.end));
        }
        self.longest = if self.ranges.is_empty() { 0 } else { self.longest.max(pages.len()) };
        ANY_EXIST.store(!self.ranges.is_empty(), Relaxed);
        if before != after {
            self.apply(pages);
        }
        result
    }
}

pub struct Guard {
    pages: Range<usize>,
    key: (Forbid, u64),
}

/// Guards the whole pages inside a range, if it has any. `on_touch` runs in a signal handler on the guilty thread.
pub fn protect(range: Range<usize>, forbid: Forbid, on_touch: impl Fn(Touch) + Send + Sync + 'static) -> Option<Guard> {
    let pages = pages::inner(&range);
    if pages.is_empty() || !crate::signal::handle(libc::SIGSEGV) {
        return None;
    }
    let handler = Arc::new(on_touch);
    let mut guards = lock();
    if guards.ranges.len() >= MOST_RANGES {
        return None;
    }
    guards.changes += 1;
    let key = (forbid, guards.changes);
    guards.edit(&pages, |members| members.insert(key, handler));
    Some(Guard { pages, key })
}

impl Drop for Guard {
    fn drop(&mut self) {
        // The handler may own things with guards of their own, so it is dropped after the lock.
        let _handler = lock().edit(&self.pages, |members| members.remove(&self.key));
    }
}

/// While it lives, clsan itself may use a range that is guarded.
pub struct Lift(Range<usize>);

pub fn lift(range: Range<usize>) -> Lift {
    let pages = pages::outer(&range);
    let mut guards = lock();
    guards.lifted.push(pages.clone());
    guards.apply_guarded(&pages);
    Lift(pages)
}

impl Drop for Lift {
    fn drop(&mut self) {
        let mut guards = lock();
        if let Some(index) = guards.lifted.iter().rposition(|range| *range == self.0) {
            guards.lifted.swap_remove(index);
        }
        guards.apply_guarded(&self.0);
    }
}

/// Deals with a fault on a page without rights, and says whether the access should be tried again.
pub(crate) fn on_fault(address: usize, write: bool, stack: impl FnOnce() -> StackId) -> bool {
    // This thread may be the one that holds the lock.
    let Some(mut guards) = GUARDS.try_lock_for(Duration::from_secs(2)) else { return false };
    let weakest_broken = if write { Forbid::Writes } else { Forbid::Everything };
    let ranges: Vec<_> = guards.overlapping(&(address..address + 1)).map(|(range, _)| range).collect();
    let fired: Vec<_> =
        ranges.iter().flat_map(|pages| guards.edit(pages, |members| members.split_off(&(weakest_broken, 0)))).collect();
    if fired.is_empty() {
        // Another thread may have removed the guard since the fault.
        let now = (address, guards.changes);
        return guards.changes != 0 && std::mem::replace(&mut guards.unexplained, now) != now;
    }
    drop(guards);
    let touch = Touch { address, write, stack: stack() };
    fired.iter().for_each(|(_, handler)| handler(touch));
    true
}

/// Fires the guards that an access would, for one that the operating system is about to make.
#[cold]
pub(crate) fn trip(start: usize, size: usize, write: bool) {
    let (range, mut done) = (start..start.saturating_add(size), start);
    while done < range.end {
        // A signal handler may have interrupted the holder of the lock.
        let Some(guards) = GUARDS.try_lock_for(Duration::from_millis(20)) else { return };
        let rest = done..range.end;
        let broken = guards.overlapping(&rest).find(|(_, forbid)| write || *forbid == Some(Forbid::Everything));
        let Some(address) = broken.map(|(pages, _)| pages.start.max(done)) else { return };
        let is_lifted = guards.lifted.iter().any(|lifted| lifted.contains(&address));
        drop(guards);
        if !is_lifted {
            on_fault(address, write, StackId::capture);
        }
        done = (address + 1).next_multiple_of(pages::PAGE);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pages::PAGE;

    type Log = Arc<Mutex<Vec<(usize, bool)>>>;

    fn logged(range: Range<usize>, forbid: Forbid, log: &Log) -> Option<Guard> {
        let log = log.clone();
        protect(range, forbid, move |touch| log.lock().push((touch.address, touch.write)))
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
        let (start, log) = (pages::reserve(3 * PAGE).unwrap() as usize, Log::default());
        let _guard = logged(start + 8..start + 3 * PAGE, Forbid::Writes, &log);
        write(start + 8);
        read(start + PAGE);
        write(start + PAGE + 1);
        write(start + 2 * PAGE);
        assert_eq!(*log.lock(), [(start + PAGE + 1, true)]);
    }

    #[test]
    fn outlasts_a_lift_and_an_overlapping_guard() {
        let (start, log) = (pages::reserve(3 * PAGE).unwrap() as usize, Log::default());
        let first = logged(start..start + 2 * PAGE, Forbid::Everything, &log);
        let _second = logged(start + PAGE..start + 3 * PAGE, Forbid::Everything, &log);
        let lifted = lift(start..start + 3 * PAGE);
        write(start + PAGE);
        drop((lifted, first));
        read(start);
        read(start + PAGE);
        assert_eq!(*log.lock(), [(start + PAGE, false)]);
    }
}
