//! Catches the host running past the end of a mapped region or of a block of SVM or USM.
//!
//! The page behind the memory is guarded, which shows the guilty line. The bytes before that page get a pattern.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clsan_os::guard::{self, Forbid, Guard};
use clsan_os::pages::PAGE;
use clsan_report::{Draft, Kind};

use super::sampling::FirstCalls;
use crate::memory::registry::{Identity, Record};
use crate::memory::{Access, Purpose};
use crate::{StackId, findings};

const PATTERN: u8 = 0xcb;

pub struct Fence {
    /// Declared first, so that it goes before its page.
    _guard: Option<Guard>,
    record: Arc<Record>,
    is_reported: Arc<AtomicBool>,
}

fn kind(purpose: Purpose) -> Kind {
    if purpose.is_block() { Kind::HostOverflow } else { Kind::Mapping }
}

fn draft(identity: &Identity, access: Access, address: usize, stack: StackId) -> Draft {
    let message = format!("the host {} past the end of {}", access.verb(), identity.purpose.a_noun());
    let draft = Draft::new(kind(identity.purpose), stack.site(), message)
        .related("its size was given here", identity.created.site())
        .help("check the index, and that the size was given in bytes and not in elements");
    identity.note_address(draft, address)
}

/// The unused rest of an allocation's last page.
fn slack(record: &Record) -> Range<usize> {
    record.addresses().end..record.addresses().end.next_multiple_of(PAGE)
}

impl Fence {
    /// For an allocation that is new, and that nothing guards yet.
    pub fn new(record: &Arc<Record>) -> Option<Self> {
        static CALLS: FirstCalls = FirstCalls::new();
        if !findings::is_enabled(kind(record.purpose)) || !CALLS.admit(record.created.stack) {
            return None;
        }
        let (slack, identity) = (slack(record), record.identity());
        // SAFETY: an allocation owns its last page, and nothing else uses these bytes of it.
        unsafe { (slack.start as *mut u8).write_bytes(PATTERN, slack.len()) };
        let is_reported = Arc::new(AtomicBool::new(false));
        let claim = is_reported.clone();
        let _guard = guard::protect(slack.end..slack.end + PAGE, Forbid::Everything, move |touch| {
            if !claim.swap(true, Relaxed) {
                findings::report(draft(&identity, Access::of(&touch), touch.address, touch.stack));
            }
        });
        Some(Self { _guard, record: record.clone(), is_reported })
    }

    /// For the call that gives the memory back.
    pub fn check(self, call: StackId) {
        let slack = slack(&self.record);
        let lift = guard::lift(slack.clone());
        // SAFETY: as in `new`.
        let bytes = unsafe { std::slice::from_raw_parts(slack.start as *const u8, slack.len()) };
        let changed = bytes.iter().position(|&byte| byte != PATTERN);
        drop(lift);
        if let Some(offset) = changed.filter(|_| !self.is_reported.load(Relaxed)) {
            let draft = draft(&self.record.identity(), Access::Write, slack.start + offset, call);
            findings::report(draft.label("the write came before this call"));
        }
    }
}
