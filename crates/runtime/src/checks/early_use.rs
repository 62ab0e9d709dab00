//! Catches the host using memory before it has waited for the command that uses it too.
//!
//! Whole pages are guarded, which shows the guilty line. So does a hardware watchpoint on the first byte that a
//! transfer is to fill. For the rest of a transfer's memory only writes can be seen, by comparing it with a copy when
//! the command runs.

use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

use clsan_os::guard::{self, Forbid, Touch};
use clsan_os::{pages, watchpoint};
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
    forbid: Forbid,
    judge: impl Fn(&Touch, &Task) -> Option<Draft> + Send + Sync + 'static,
) -> Option<guard::Guard> {
    let task = submission.task().clone();
    guard::protect(addresses, forbid, move |touch| {
        if !scheduler::is_observed(&task) {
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

pub fn watch_transfer(submission: &mut Submission, loan: &Arc<Loan>, access: Access) -> Option<Snapshot> {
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
            // A stack that grows back over a frame that has gone is another mistake.
            if !scheduler::is_observed(&task) && loan.check_alive() && loan.claim_report() {
                let subject =
                    format!("the address is byte {} of the transfer's memory, in", touch.address - loan.range.start);
                findings::report(loan.extent.note(draft(&touch, &task, access), &subject));
                scheduler::run_early(&task);
            }
        });
        submission.hold(guard);
    }
    if access == Access::Write && !range.is_empty() {
        watch_first_byte(submission, loan);
    }
    Some(Snapshot { parts, taken })
}

fn watch_first_byte(submission: &mut Submission, loan: &Arc<Loan>) {
    /// A watchpoint costs far more than a small transfer, and a missing wait shows in a loop's first rounds.
    const PER_CALL_SITE: u32 = 16;
    static WATCHED: LazyLock<Mutex<FxHashMap<StackId, u32>>> = LazyLock::new(Mutex::default);
    let (task, loan) = (submission.task().clone(), loan.clone());
    let count =
        *WATCHED.lock().entry(task.call.stack).and_modify(|count| *count = count.saturating_add(1)).or_insert(0);
    // Unless `free` is seen, the byte may come to belong to something else.
    if count >= PER_CALL_SITE || matches!(loan.extent.owner, Owner::Unknown) {
        return;
    }
    submission.hold(watchpoint::watch(loan.range.start, move |stack| {
        if !scheduler::is_observed(&task) && loan.check_alive() && loan.claim_report() {
            let draft = early("uses", stack, &task, Access::Write);
            findings::report(loan.extent.note(draft, "the address is byte 0 of the transfer's memory, in"));
            scheduler::run_early(&task);
        }
    }));
}

impl Snapshot {
    pub fn check(&self, task: &Task, loan: &Loan, access: Access) {
        if scheduler::is_exiting() || self.taken.may_have_hit(&loan.range) {
            return;
        }
        let changed = self.parts.iter().find_map(|(offset, before)| {
            let mut now = before.clone();
            loan.read(*offset, &mut now);
            (now != *before).then(|| offset + now.iter().zip(before).take_while(|(a, b)| a == b).count())
        });
        if let Some(offset) = changed.filter(|_| loan.claim_report()) {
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
        let guard = watch(submission, storage.guardable(range), access.forbids(), judge);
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
    let guard = watch(submission, addresses, Forbid::Everything, judge);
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
        let (footprint, identity, loan) = (this.clone(), storage.record.identity(), mirror.clone());
        let judge = move |touch: &Touch, task: &Task| {
            if loan.as_ref().is_some_and(|loan| matches!(loan.extent.owner, Owner::Stack { .. }) && !loan.check_alive())
            {
                return None;
            }
            let offset = touch.address - base;
            let clashes = |part: &&Footprint| {
                part.access.clashes(Access::of(touch))
                    && part.bytes.is_exact()
                    && part.bytes.meet(&(offset..offset + 1)).is_some()
            };
            let access = footprint.0.get()?.iter().find(clashes)?.access;
            Some(identity.note_address(draft(touch, task, access), identity.start + offset))
        };
        let guard = watch(submission, addresses, access.forbids(), judge)?;
        submission.hold((guard, storage.record.clone(), mirror));
        Some(this)
    }

    pub fn settle(&self, footprint: Vec<Footprint>) {
        self.0.get_or_init(|| footprint);
    }
}
