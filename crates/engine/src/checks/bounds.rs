//! Checks an access against the object that its pointer came from: bounds, lifetime, access mode and alignment.

use clsan_diagnostic::problem::kernel::{KernelProblem, Offsets};
use clsan_diagnostic::{Detail, Group, Kind};
use clsan_ir::abi::sub_object_tag;
use clsan_ir::{EntityRef, SubObjectId, SubObjectKind};
use clsan_passes::bounds::{fits, is_aligned};

use super::access::{MemoryAccess, Verdict};
use super::reporter::{FindingId, Occurrence, Reporter};
use super::scratch_pages;
use crate::api::WorkItem;
use crate::exec::{Backing, BoundObject, Machine, Pointer};
use crate::explain::{AccessFault, BadAccess, Facts};

/// A pointer below this address is null, perhaps with a field's offset added.
const NULL_LIMIT: u64 = 4096;
/// Invalid reads return 0, so a loop that searches for a non-zero value would never end. The launch is stopped when
/// one work-item has had this many accesses dropped.
const MAX_DROPS: u64 = 1 << 22;

/// The address `align_offset` bytes before the access must have the alignment `align`. `sub_object` is as in
/// [`BoundsCheck::sub_object_overrun`].
#[inline(always)]
pub fn classify_access(
    machine: &Machine,
    access: MemoryAccess,
    align: u64,
    align_offset: u64,
    sub_object: Option<(u64, u64)>,
) -> Option<AccessFault> {
    let MemoryAccess { pointer, mode, .. } = access;
    let object = machine.object(pointer.object);
    let descriptor = machine.descriptor(pointer.object);
    let is_inside = fits(access.pointer.offset(), access.bytes, object.size);
    let is_allowed = (descriptor.readable != 0 || !mode.reads()) && (descriptor.writable != 0 || !mode.writes());
    // Unlike other objects, the section of an array or struct that OpenMP maps may start at any address.
    let skew = object.region().and_then(|region| region.clause.as_ref()).map_or(0, |clause| clause.skipped);
    let is_aligned = is_aligned(access.pointer.offset().wrapping_add(skew), align_offset, align);
    if is_inside && is_allowed && is_aligned && sub_object.is_none() {
        return None;
    }
    let sub_object = sub_object.and_then(|(start, tag)| {
        Some((SubObjectId::new(sub_object_tag::split(tag)?.0), start.wrapping_sub(pointer.base)))
    });
    let is_checked = machine.run.launch.options.checks.has(Group::Memory);
    // Whether to report the overrun against the sub-object. If not, the bounds of the whole object tell more.
    let is_to_blame = |id, start| match machine.run.module.sub_object(id).kind {
        SubObjectKind::Field(_) => start < object.size,
        SubObjectKind::Row | SubObjectKind::Plane | SubObjectKind::Range(_) | SubObjectKind::WrongSpace => is_inside,
        SubObjectKind::Expired | SubObjectKind::OutOfScope => true,
    };
    Some(match sub_object {
        _ if object.region().is_some_and(|region| region.released.is_some()) => AccessFault::Freed,
        Some((SubObjectId::WRONG_SPACE, _)) if is_checked && is_inside => {
            AccessFault::WrongSpace(machine.run.code.access_site(access.site).space)
        }
        Some((id, start)) if is_checked && is_to_blame(id, start) => AccessFault::SubObject(id, start as i64),
        _ if !is_inside => AccessFault::Outside,
        _ if !is_allowed => AccessFault::Forbidden,
        _ if !is_aligned => AccessFault::Misaligned(align),
        _ => return None,
    })
}

pub fn stays_in_allocation(object: &BoundObject, access: MemoryAccess) -> bool {
    let (before, size) = object.allocation_around();
    // All work-items share the bytes of an argument.
    let changes_argument = matches!(object.backing, Backing::Value(_)) && access.mode.writes();
    !changes_argument && fits(access.pointer.offset().wrapping_add(before), access.bytes, size)
}

#[derive(Default)]
pub struct BoundsCheck {
    /// The start and the tag of the sub-object that the next access overruns.
    pub sub_object_overrun: Option<(u64, u64)>,
    /// The last work-item that had an access dropped, and how many in a row it had.
    drops: (WorkItem, u64),
}

impl BoundsCheck {
    pub fn report(machine: &Machine, reporter: &mut Reporter, access: MemoryAccess, fault: AccessFault) -> FindingId {
        let MemoryAccess { site, mode, bytes, pointer: Pointer { address, object, base }, .. } = access;
        let offset = access.pointer.offset() as i64;
        let kind = match (fault, &machine.object(object).backing) {
            (_, Backing::Host(..)) => Kind::HostPointer,
            (_, Backing::Nowhere(_)) if base < NULL_LIMIT => Kind::NullDereference,
            (AccessFault::Freed | AccessFault::SubObject(SubObjectId::EXPIRED | SubObjectId::OUT_OF_SCOPE, _), _) => {
                Kind::UseAfterFree
            }
            (AccessFault::Outside | AccessFault::SubObject(..), _) => Kind::OutOfBounds,
            (AccessFault::WrongSpace(_), _) => Kind::AddressSpace,
            (AccessFault::Forbidden, _) => Kind::AccessMode,
            (AccessFault::Misaligned(_), _) => Kind::Misaligned,
        };
        let is_before_start = offset < if let AccessFault::SubObject(_, start) = fault { start } else { 0 };
        let occurrence = reporter.occurrence(machine, kind, site).about(object);
        let occurrence = Occurrence {
            // A branch on a wrong value seldom explains a wrong address.
            follows_from: reporter.symptoms.cause_of_address(occurrence.item.local, occurrence.loc),
            ..occurrence.varying_by((site, mode.writes(), std::mem::discriminant(&fault), is_before_start))
        };
        let is_atomic = access.kind.is_atomic();
        let end = offset.saturating_add_unsigned(bytes);
        let offsets = Offsets { first: offset, last: offset, span: offset..end };
        let example = BadAccess { fault, object, mode, is_atomic, address, bytes, offsets };
        let id = reporter.add(machine, occurrence, || Facts::Access(example));
        if let Facts::Access(BadAccess { offsets, .. }) = &mut reporter.summary_of(id).facts {
            offsets.span = offsets.span.start.min(offset)..offsets.span.end.max(end);
            offsets.last = offset;
        }
        id
    }

    /// Counts an access that leaves its allocation, and that `finding` explains.
    pub fn drop_access(
        &mut self,
        machine: &Machine,
        reporter: &mut Reporter,
        access: MemoryAccess,
        finding: FindingId,
    ) -> Verdict {
        let item = machine.item();
        reporter.dropped += 1;
        self.drops = (item, if self.drops.0 == item { self.drops.1 + 1 } else { 1 });
        if access.mode.reads() {
            reporter.symptoms.invalid_read(access.site, finding);
        }
        let (kind, problem) = if self.drops.1 >= MAX_DROPS {
            (Kind::Hang, KernelProblem::EndlessBadAccesses { dropped: Detail(MAX_DROPS) })
        } else if scratch_pages::addresses(access.mode, access.bytes).is_none() {
            (Kind::Unsupported, KernelProblem::BadAccessTooLarge { limit: scratch_pages::MAX_BYTES })
        } else {
            return Verdict::Dropped;
        };
        reporter.summary_of(finding).endless = true;
        let occurrence = Occurrence { follows_from: Some(finding), ..reporter.occurrence(machine, kind, access.site) };
        reporter.stop_launch(machine, occurrence, problem);
        Verdict::StopsLaunch
    }
}
