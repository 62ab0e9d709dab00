//! Catches the host using memory before it has waited for the command that uses it too.
//!
//! Whole pages are guarded, which shows the guilty line. So do hardware watchpoints on the ends of a transfer's
//! memory. For the rest of it only writes can be seen, by comparing it with a copy when the command runs.

use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

use clsan_os::guard::{self, Forbid, Touch};
use clsan_os::pages;
use clsan_os::watchpoint::{self, Trigger};
use clsan_report::{Draft, Kind};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::memory::host::Owner;
use crate::memory::loan::Loan;
use crate::memory::{Access, Footprint, HostWrites, Mapping, Storage};
use crate::order::Task;
use crate::order::scheduler::{self, Submission};
use crate::{StackId, findings};

const HELP: &str =
    "wait for the command first, with clFinish, clWaitForEvents or a blocking call; clFlush does not wait";

fn early(verb: &str, stack: StackId, task: &Task, access: Access) -> Draft {
    let message = format!("the host {verb} memory that {} {}, before waiting for it", task.describe(), access.verb());
    Draft::new(Kind::MissingSync, stack.site(), message)
        .related("enqueued here, and not waited for since", task.call.site())
        .help(HELP)
}

fn draft(touch: &Touch, task: &Task, access: Access) -> Draft {
    early(Access::of(touch).verb(), touch.stack, task, access)
}

/// Guards addresses until the command is observed. `judge` is asked about a touch once the command has run, so
/// that the program goes on with the data that it expected.
fn watch(
    submission: &mut Submission,
    addresses: Range<usize>,
    loan: Option<Arc<Loan>>,
    forbid: Forbid,
    judge: impl Fn(&Touch, &Task) -> Option<Draft> + Send + Sync + 'static,
) -> Option<guard::Guard> {
    let task = submission.task().clone();
    guard::protect(addresses, forbid, move |touch| {
        if !loan.as_ref().is_some_and(|loan| loan.was_popped()) && !scheduler::is_observed(&task) {
            scheduler::run_early(&task);
            judge(&touch, &task).into_iter().for_each(findings::report);
        }
    })
}

/// The bytes of a transfer that no guard covers, as they were when it was enqueued.
pub struct Snapshot {
    /// Each part's offset in the loan, and its bytes.
    parts: [(usize, Vec<u8>); 2],
    taken: HostWrites,
}

pub fn watch_transfer(submission: &mut Submission, loan: &Arc<Loan>, access: Access) -> Arc<Snapshot> {
    let (range, guarded) = (&loan.range, pages::inner(&loan.range));
    let taken = HostWrites::now();
    let head = range.start..if guarded.is_empty() { range.end } else { guarded.start };
    let tail = if guarded.is_empty() { range.end } else { guarded.end }..range.end;
    let parts = [head, tail].map(|part| {
        let mut bytes = vec![0; part.len()];
        loan.read(part.start - range.start, &mut bytes);
        (part.start - range.start, bytes)
    });

    if loan.extent.may_be_guarded() && !guarded.is_empty() {
        let (task, loan) = (submission.task().clone(), loan.clone());
        let guard = guard::protect(guarded, access.forbids(), move |touch| {
            if !loan.was_popped() && !scheduler::is_observed(&task) && loan.claim_report() {
                let subject =
                    format!("the address is byte {} of the transfer's memory, in", touch.address - loan.range.start);
                findings::report(loan.extent.note(draft(&touch, &task, access), &subject));
                scheduler::run_early(&task);
            }
        });
        submission.hold(guard);
    }
    let snapshot = Arc::new(Snapshot { parts, taken });
    // Unless `free` is seen, the bytes may come to belong to something else.
    if !range.is_empty() && !matches!(loan.extent.owner, Owner::Unknown) && is_among_first(submission.task().call.stack)
    {
        watch_ends(submission, loan, access, &snapshot);
    }
    snapshot
}

/// A watchpoint costs far more than a small transfer, and a missing wait shows in a loop's first rounds.
fn is_among_first(call: StackId) -> bool {
    const PER_CALL_SITE: u32 = 16;
    static COUNTS: LazyLock<Mutex<FxHashMap<StackId, u32>>> = LazyLock::new(Mutex::default);
    *COUNTS.lock().entry(call).and_modify(|count| *count = count.saturating_add(1)).or_insert(0) < PER_CALL_SITE
}

fn watch_ends(submission: &mut Submission, loan: &Arc<Loan>, access: Access, snapshot: &Arc<Snapshot>) {
    let (trigger, verb, offsets) = match access {
        Access::Write => (Trigger::Use, "uses", &[0, loan.range.len() - 1][..loan.range.len().min(2)]),
        Access::Read => (Trigger::Write, "writes", &[0][..]),
    };
    for &offset in offsets {
        let (task, loan, snapshot) = (submission.task().clone(), loan.clone(), snapshot.clone());
        // An early read has no other witness, and mostly starts at the start.
        let is_spare = access == Access::Read || offset > 0;
        submission.hold(watchpoint::watch(loan.range.start + offset, trigger, is_spare, move |stack| {
            if loan.was_popped() || scheduler::is_observed(&task) {
                return true;
            }
            // Storing what is there already does a source no harm.
            if access == Access::Read && snapshot.first_change(&loan).is_none() {
                return false;
            }
            if loan.claim_report() {
                let subject = format!("the address is byte {offset} of the transfer's memory, in");
                findings::report(loan.extent.note(early(verb, stack, &task, access), &subject));
                scheduler::run_early(&task);
            }
            true
        }));
    }
}

impl Snapshot {
    /// The offset of the first byte that the host has changed.
    fn first_change(&self, loan: &Loan) -> Option<usize> {
        if scheduler::is_exiting() || self.taken.may_have_hit(&loan.range) {
            return None;
        }
        self.parts.iter().find_map(|(offset, before)| {
            let mut now = before.clone();
            loan.read(*offset, &mut now);
            (now != *before).then(|| offset + now.iter().zip(before).take_while(|(a, b)| a == b).count())
        })
    }

    pub fn check(&self, task: &Task, loan: &Loan, access: Access) {
        if let Some(offset) = self.first_change(loan).filter(|_| loan.claim_report()) {
            let message =
                format!("the host writes memory that {} {}, before waiting for it", task.describe(), access.verb());
            let draft = Draft::new(Kind::MissingSync, task.call.site(), message)
                .label(format!("byte {offset} of the host memory changed after this call"))
                .help(HELP);
            findings::report(loan.extent.note(draft, "the memory is in"));
        }
    }
}

/// For a transfer to or from SVM or a mapped region.
pub fn watch_storage(submission: &mut Submission, storage: &Arc<Storage>, range: Range<usize>, access: Access) {
    // Device USM, and coarse-grained memory that is not mapped, are guarded already.
    if storage.record.purpose.is_fine() || !storage.record.purpose.is_block() {
        let identity = storage.record.identity();
        let judge =
            move |touch: &Touch, task: &Task| Some(identity.note_address(draft(touch, task, access), touch.address));
        let guard = watch(submission, storage.guardable(range), None, access.forbids(), judge);
        submission.hold((guard, storage.record.clone()));
    }
}

/// For a map command that does not block.
pub fn watch_mapping(submission: &mut Submission, storage: &Arc<Storage>, mapping: &Mapping) {
    let Some(addresses) = mapping.guardable(storage).filter(|_| findings::is_enabled(Kind::MissingSync)) else {
        return;
    };
    // Until a host pointer is mapped, it may be in rightful use under an earlier mapping.
    if mapping.staging.is_none() && (submission.is_gated() || !storage.mappings.lock().is_empty()) {
        return;
    }
    let judge = |touch: &Touch, task: &Task| {
        let message =
            format!("the host {} a region before waiting for the command that maps it", Access::of(touch).verb());
        Some(Draft { message, ..draft(touch, task, Access::Write) })
    };
    let guard = watch(submission, addresses, storage.mirror(), Forbid::Everything, judge);
    let memory = mapping.staging.as_ref().unwrap_or(storage);
    submission.hold((guard, memory.record.clone(), memory.mirror()));
}

/// Watches memory that both the host and a kernel can reach. The host may use the bytes that the kernel does not,
/// and which those are is known only once it has run.
pub struct KernelWatch(OnceLock<Vec<Footprint>>);

impl KernelWatch {
    /// `access` is the most that the kernel may do to `range`.
    pub fn start(
        submission: &mut Submission,
        storage: &Arc<Storage>,
        range: Range<usize>,
        access: Access,
    ) -> Option<Arc<Self>> {
        if submission.is_gated() || !findings::is_enabled(Kind::MissingSync) {
            return None;
        }
        let mirror = storage.mirror();
        let (base, addresses) = match &mirror {
            Some(loan) if loan.extent.may_be_guarded() => {
                (loan.range.start, loan.range.start + range.start..loan.range.end.min(loan.range.start + range.end))
            }
            None if storage.record.purpose.is_fine() => (storage.record.start(), storage.guardable(range)),
            _ => return None,
        };
        let this = Arc::new(Self(OnceLock::new()));
        let (footprint, identity) = (this.clone(), storage.record.identity());
        let judge = move |touch: &Touch, task: &Task| {
            let offset = touch.address - base;
            let clashes = |part: &&Footprint| {
                part.access.clashes(Access::of(touch))
                    && part.bytes.is_exact()
                    && part.bytes.meet(&(offset..offset + 1)).is_some()
            };
            let access = footprint.0.get()?.iter().find(clashes)?.access;
            Some(identity.note_address(draft(touch, task, access), identity.start + offset))
        };
        let guard = watch(submission, addresses, mirror.clone(), access.forbids(), judge)?;
        submission.hold((guard, storage.record.clone(), mirror));
        Some(this)
    }

    pub fn settle(&self, footprint: Vec<Footprint>) {
        self.0.get_or_init(|| footprint);
    }
}
