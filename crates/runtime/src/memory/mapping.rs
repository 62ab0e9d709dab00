//! A region that the host has mapped.
//!
//! As on a discrete GPU, the host gets a copy. Its pages carry the rights that the mapping gives, and none afterwards.

use std::ops::Range;
use std::sync::Arc;

use clsan_os::guard::{self, Forbid, Guard, Touch};
use clsan_os::pages;
use clsan_report::{Draft, Kind};
use parking_lot::Mutex;

use super::host::Owner;
use super::loan::Loan;
use super::{Access, Bytes, Footprint, Purpose, Span, Storage};
use crate::checks::host_overrun::Fence;
use crate::order::Task;
use crate::{Call, StackId, findings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapAccess {
    Read,
    Write,
    /// Writing, with the old contents given up.
    Replace,
}

pub struct Mapping {
    /// Catches writes through a mapping that is only for reading.
    read_only: Mutex<Option<(Guard, Option<Arc<Loan>>)>>,
    /// Catches the host running past the end of the copy.
    fence: Mutex<Option<Fence>>,
    pub call: Call,
    /// Counted from the start of the storage.
    pub span: Span,
    pub access: MapAccess,
    /// What the program was given.
    pub address: usize,
    /// `None` when the host has the memory anyway.
    pub staging: Option<Arc<Storage>>,
}

impl Mapping {
    pub fn new(call: Call, span: Span, access: MapAccess, address: usize, staging: Option<Arc<Storage>>) -> Self {
        // A program may well copy the gap behind the last row, as it does those behind the others.
        let has_gaps = span.pitch[0] != span.size[0] || !span.is_contiguous();
        let fence = staging.as_ref().filter(|_| !has_gaps).and_then(|staging| Fence::new(&staging.record));
        Self { read_only: Mutex::default(), fence: Mutex::new(fence), call, span, access, address, staging }
    }

    pub fn is_writable(&self) -> bool {
        self.access != MapAccess::Read
    }

    /// What the host may do to the bytes.
    pub fn host_access(&self) -> Access {
        if self.is_writable() { Access::Write } else { Access::Read }
    }

    /// Whether the device must not make this access while the mapping lasts.
    pub fn excludes(&self, footprint: &Footprint) -> bool {
        footprint.clash(&Footprint::plain(Bytes::Span(self.span), self.host_access())).is_some()
    }

    fn purpose(&self) -> &'static str {
        if self.is_writable() { "writing" } else { "reading" }
    }

    pub fn intrusion(&self, task: &Task, access: Access) -> Draft {
        let message = format!("{} {} memory that is mapped for {}", task.describe(), access.verb(), self.purpose());
        let hull = self.span.hull();
        Draft::new(Kind::Mapping, task.call.site(), message)
            .related("mapped here", self.call.site())
            .note(format!(
                "bytes {} to {} are mapped, and belong to the host until they are unmapped",
                hull.start,
                hull.end - 1
            ))
            .help("unmap the region before this command; across queues, also make the command wait for the unmapping")
    }

    pub fn overlap(&self, call: Call) -> Draft {
        let message =
            format!("`{}` maps for writing a region that is already mapped for {}", call.name, self.purpose());
        Draft::new(Kind::Mapping, call.site(), message)
            .related("first mapped here", self.call.site())
            .note("each mapping may be a separate copy, so writes through one can be lost")
            .help("unmap the first region, or keep using its pointer")
    }

    /// The addresses of the mapping that page guards may cover.
    pub fn guardable(&self, storage: &Storage) -> Option<Range<usize>> {
        let addresses = self.address..self.address + self.span.hull().len();
        match (&self.staging, storage.mirror()) {
            (Some(_), _) => Some(pages::outer(&addresses)),
            _ if !self.span.is_contiguous() => None,
            (_, Some(mirror)) => {
                mirror.extent.may_be_guarded().then(|| addresses.start..addresses.end.min(mirror.range.end))
            }
            _ => {
                (storage.record.purpose == Purpose::Shared { fine: false }).then(|| storage.guardable(self.span.hull()))
            }
        }
    }

    pub fn forbid_writes(&self, storage: &Storage) {
        let Some(addresses) = self.guardable(storage).filter(|_| findings::is_enabled(Kind::Mapping)) else { return };
        let (mapped, start) = (self.call, self.address);
        let report = move |touch: Touch| {
            let draft = Draft::new(
                Kind::Mapping,
                touch.stack.site(),
                "the host writes to memory that is mapped only for reading",
            )
            .label(format!("byte {} of the mapped region", touch.address - start))
            .related("mapped here with CL_MAP_READ", mapped.site())
            .note("a device with memory of its own never sees the write")
            .help("map with CL_MAP_READ | CL_MAP_WRITE");
            findings::report(draft);
        };
        // A guard must go before its memory does.
        let mirror = storage.mirror();
        if mirror.as_ref().is_none_or(|mirror| !matches!(mirror.extent.owner, Owner::Stack { .. })) {
            *self.read_only.lock() = guard::protect(addresses, Forbid::Writes, report).map(|guard| (guard, mirror));
        }
    }

    pub fn allow_writes(&self) {
        let _guard = self.read_only.lock().take();
    }

    /// Takes the host's rights away. `how` completes "after it was".
    pub fn evict_host(&self, ended: StackId, how: &'static str) {
        let Some(staging) = &self.staging else { return };
        if staging.record.released.set(ended).is_err() {
            return;
        }
        let fence = self.fence.lock().take();
        fence.into_iter().for_each(|fence| fence.check(ended));
        let identity = staging.record.identity();
        staging.keep_host_out(Kind::Mapping, Forbid::Everything, move |touch| {
            let message = format!("the host {} a mapped region after it was {how}", Access::of(&touch).verb());
            let draft = Draft::new(Kind::Mapping, touch.stack.site(), message)
                .related(format!("{how} here"), ended.site())
                .help("finish with the pointer first, or map the region again and use the new pointer");
            identity.note_address(draft, touch.address)
        });
    }

    /// Ends a mapping whose object was released.
    pub fn abandon(self: Arc<Self>, storage: &Storage, released: StackId) {
        storage.mappings.lock().retain(|other| !Arc::ptr_eq(other, &self));
        self.allow_writes();
        self.evict_host(released, "released with its memory object");
    }
}
