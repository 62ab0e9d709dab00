//! One allocation while it is in use, and what must happen around each command that touches it.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Once, OnceLock};

use clsan_diagnostic::{Diagnostic, Group, Kind};
use clsan_engine::Allocation;
use clsan_os::guard::{
    GuardedAccess, Protection, Reason, UnprotectScope, {self},
};
use clsan_os::pages;
use parking_lot::Mutex;

use super::budget::Share;
use super::history::{Conflict, History};
use super::loan::Loan;
use super::registry::{
    Entry, Purpose, Record, Usm, {self},
};
use super::{Access, Bytes, Footprint, Mapping, Mappings, Rights, Span};
use crate::checks::host_overrun::Redzone;
use crate::order::{Task, Uses};
use crate::{Call, StackId, findings, settings};

pub struct Storage {
    pub record: Arc<Record>,
    /// The memory of `CL_MEM_USE_HOST_PTR`. It holds the truth between commands, and the allocation is a cache of
    /// it, because programs often use such memory without mapping it. It is given back on release.
    mirror: Option<Mutex<Option<Arc<Loan>>>>,
    share: Share,
    registered: Once,
    pub uses: Uses,
    history: Mutex<History>,
    /// Set once a launch on it should have kept a record of its bytes, and had not.
    surprised: AtomicBool,
    /// Set once its unwritten bytes hold the pattern that shows the host's writes.
    is_exposed: AtomicBool,
    /// Those whose map command has run and whose unmap command has not.
    pub mappings: Mutex<Mappings>,
}

impl Storage {
    pub fn new(
        created: Call,
        purpose: Purpose,
        size: usize,
        rights: Rights,
        mirror: Option<Arc<Loan>>,
    ) -> Option<Arc<Self>> {
        let is_on_host = matches!(purpose, Purpose::Staging | Purpose::Unified(Usm::Host, _));
        let share = if is_on_host { Share::default() } else { Share::take(size)? };
        let (allocation, redzone_guard) = registry::allocate(size, purpose.has_redzone())?;
        if mirror.is_some() {
            allocation.mark_written(0..size);
        }
        if (mirror.is_some() && size >= pages::PAGE || purpose.is_fine()) && findings::is_enabled(Kind::MissingSync) {
            clsan_os::syscall::note_shared_memory();
        }
        let record = Record {
            guard: Mutex::new(None),
            redzone: Redzone::new(redzone_guard),
            allocation,
            purpose,
            rights,
            created,
            released: OnceLock::new(),
        };
        let (uses, history, surprised, is_exposed, mappings) = Default::default();
        let record = Arc::new(record);
        let mirror = mirror.map(|mirror| Mutex::new(Some(mirror)));
        let storage = Arc::new(Self {
            record,
            mirror,
            share,
            registered: Once::new(),
            uses,
            history,
            surprised,
            is_exposed,
            mappings,
        });
        if purpose.is_host_visible() {
            storage.register();
        }
        Some(storage)
    }

    /// Must come before the program or a kernel gets its address. Until then it needs no quarantine either.
    pub fn register(self: &Arc<Self>) {
        self.registered
            .call_once(|| registry::add(Entry { record: self.record.clone(), storage: Arc::downgrade(self) }));
    }

    pub fn allocation(&self) -> &Allocation {
        &self.record.allocation
    }

    pub fn addresses(&self, range: Range<usize>) -> Range<usize> {
        self.record.start() + range.start..self.record.start().saturating_add(range.end)
    }

    pub fn mirror(&self) -> Option<Arc<Loan>> {
        self.mirror.as_ref()?.lock().clone()
    }

    /// Notes that the program is done with the memory, though a kernel argument may still name it.
    pub fn release(&self, stack: StackId) {
        self.record.released.get_or_init(|| stack);
        self.share.give_back();
        let _mirror = self.mirror.as_ref().and_then(|mirror| mirror.lock().take());
    }

    /// Notes a command as it is enqueued.
    pub fn note_use(&self, task: &Arc<Task>) -> Option<Arc<Loan>> {
        self.uses.add(task);
        self.mirror().inspect(|mirror| mirror.note_use(task))
    }

    /// Prepares bytes that the host is free to write without a command.
    pub fn expose(&self, range: Range<usize>) {
        if settings().checks.has(Group::Uninit) {
            self.allocation().expose_to_host(range);
            self.is_exposed.store(true, Relaxed);
        }
    }

    /// The same for all of a block that nothing has touched yet.
    pub fn expose_new(&self) {
        if settings().checks.has(Group::Uninit) {
            self.allocation().expose_new_to_host();
            self.is_exposed.store(true, Relaxed);
        }
    }

    /// Reports the host's next access of a forbidden sort, in place of whatever was watched for before.
    pub fn keep_host_out(
        &self,
        kind: Kind,
        forbid: Protection,
        diagnostic: impl Fn(GuardedAccess) -> Diagnostic + Send + Sync + 'static,
    ) {
        let pages = pages::outer(&self.record.addresses());
        let report = move |touch| findings::report(diagnostic(touch));
        let guard = findings::is_enabled(kind).then(|| guard::protect(pages, forbid, Reason::Rule, report)).flatten();
        let _earlier = std::mem::replace(&mut *self.record.guard.lock(), guard);
    }

    /// The addresses of a range, and the unused rest of the last page if the range reaches the end.
    pub fn guardable(&self, range: Range<usize>) -> Range<usize> {
        let end = if range.end >= self.allocation().size() {
            self.allocation().size().next_multiple_of(pages::PAGE)
        } else {
            range.end
        };
        self.record.start() + range.start..self.record.start() + end
    }

    pub fn let_host_in(&self) {
        let _guard = self.record.guard.lock().take();
    }

    /// Brings a range up to date with what the host did to it, for a command to use.
    pub fn open(self: &Arc<Self>, range: Range<usize>) -> Opened {
        let start = self.record.start();
        let visible = self.record.purpose.is_host_visible();
        let unprotect = visible.then(|| guard::unprotect(start + range.start..start + range.end));
        if self.record.purpose.is_block() && !self.record.purpose.is_fine() {
            super::svm::restore_guard(self);
        }
        if self.is_exposed.load(Relaxed) {
            self.allocation().absorb_host_writes(range.clone());
        }
        let mirror = self.mirror().filter(|mirror| mirror.check_alive());
        if let Some(mirror) = &mirror {
            // SAFETY: the range is inside the allocation, and commands take turns.
            mirror.read(range.start, unsafe { self.bytes(range.clone()) });
            self.allocation().mark_written(range);
        }
        Opened { storage: self.clone(), mirror, _lift: unprotect }
    }

    /// # Safety
    /// The range must be inside the allocation, and nothing else may use it while the result lives.
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn bytes(&self, range: Range<usize>) -> &mut [u8] {
        assert!(range.start <= range.end && range.end <= self.allocation().size());
        // SAFETY: as the caller promises.
        unsafe { std::slice::from_raw_parts_mut(self.allocation().as_ptr().add(range.start), range.len()) }
    }

    /// Whether it matters which bytes of a footprint a running command really touches.
    pub fn is_contested(&self, task: &Task, footprint: &Footprint) -> bool {
        self.surprised.load(Relaxed)
            || self.mappings.lock().excluding(footprint).next().is_some()
            || self.history.lock().has_conflict(task, footprint)
    }

    /// Checks an access by a running command against the host's mappings and against other commands.
    pub fn check(&self, task: &Arc<Task>, span: Span, access: Access) {
        self.check_all(task, &[Footprint::plain(Bytes::Span(span), access)]);
    }

    /// The same for all that one command did.
    pub fn check_all(&self, task: &Arc<Task>, parts: &[Footprint]) {
        let mut intruded: Vec<(Arc<Mapping>, Access)> = Vec::new();
        for part in parts {
            for mapping in self.mappings.lock().excluding(part) {
                if intruded.iter().all(|(other, _)| other.call.stack != mapping.call.stack) {
                    intruded.push((mapping.clone(), part.access));
                }
            }
        }
        for (mapping, access) in &intruded {
            findings::report(self.record.identity().note(mapping.intrusion(task, *access), "it is"));
        }
        // Missing order with a map command is that same mistake.
        let is_new = |conflict: &Conflict| intruded.iter().all(|(mapping, _)| !conflict.is_with(mapping.call));
        self.add_to_history(task, parts, is_new);
    }

    pub fn check_order(&self, task: &Arc<Task>, span: Span, access: Access) {
        self.add_to_history(task, &[Footprint::plain(Bytes::Span(span), access)], |_| true);
    }

    fn add_to_history(&self, task: &Arc<Task>, parts: &[Footprint], is_new: impl Fn(&Conflict) -> bool) {
        if !findings::is_enabled(Kind::MissingSync) {
            return;
        }
        let mut conflicts = Vec::new();
        for part in parts.iter().filter(|part| !part.bytes.hull().is_empty()) {
            self.history.lock().add(task, part.clone(), &mut conflicts);
        }
        for conflict in Conflict::latest_first(conflicts).filter(is_new) {
            if conflict.is_certain {
                let subject = format!("both touch bytes {} to {} of", conflict.bytes.start, conflict.bytes.end - 1);
                findings::report(
                    self.record.identity().note(conflict.diagnostic(self.record.purpose.a_noun()), &subject),
                );
            } else if !self.surprised.swap(true, Relaxed) {
                findings::notice(&conflict.doubt());
            }
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        match self.registered.is_completed() {
            true => registry::quarantine(&self.record),
            false => registry::recycle(&mut self.record),
        }
    }
}

/// Storage that a command is using.
pub struct Opened {
    pub storage: Arc<Storage>,
    mirror: Option<Arc<Loan>>,
    _lift: Option<UnprotectScope>,
}

impl Opened {
    /// Passes on to the host what the command wrote.
    pub fn publish(&self, runs: &[Range<usize>]) {
        if let Some(mirror) = &self.mirror {
            // SAFETY: the range is the allocation, and commands take turns.
            mirror.update(runs, unsafe { self.storage.bytes(0..self.storage.allocation().size()) });
        }
    }

    pub fn publish_range(&self, range: Range<usize>) {
        self.publish(std::slice::from_ref(&range));
    }
}
