//! Reports a bad access. It is carried out if it stays inside its allocation, and dropped if it leaves it.

use clsan_diagnostic::Kind;
use clsan_ir::SubObjectId;

use super::access::{Fate, MemoryAccess, Pointer, fits};
use super::findings::{FindingId, Occurrence};
use super::{ReportingMonitor, scratch};
use crate::exec::{Backing, BoundObject, Machine};
use crate::explain::{AccessFault, BadAccess, Facts};

/// A pointer below this address is null, perhaps with a field's offset added.
const NULL_PAGE: u64 = 4096;

/// A dropped read gives zero, so a loop that searches for another value would never end. The launch is stopped when
/// one work-item has had this many accesses dropped.
const MAX_DROPS: u64 = 1 << 22;

fn stays_in_allocation(target: &BoundObject, touch: MemoryAccess, pointer: Pointer) -> bool {
    let (lead, span) = target.allocation_around();
    // All work-items share the bytes of an argument.
    let changes_argument = matches!(target.backing, Backing::Value(_)) && touch.mode.writes();
    !changes_argument && fits(pointer.address.wrapping_sub(pointer.base).wrapping_add(lead), touch.bytes, span)
}

impl ReportingMonitor<'_> {
    #[cold]
    pub(super) fn admit_bad_access(
        &mut self,
        machine: &mut Machine,
        touch: MemoryAccess,
        pointer: Pointer,
        fault: AccessFault,
    ) -> Fate {
        let finding = touch.tainted_by.unwrap_or_else(|| self.report_access(machine, touch, pointer, fault));
        self.findings.faulty_locs.insert(self.run.code.loc(touch.site));
        let target = machine.target(pointer.object);
        if !stays_in_allocation(target, touch, pointer) {
            return self.drop_access(machine, touch, pointer, finding);
        }
        if !fits(pointer.address.wrapping_sub(pointer.base), touch.bytes, target.size) {
            // Beside a sub-buffer, a race or an unwritten byte would only tell of the overrun again.
            target.region().into_iter().for_each(|region| self.run.launch.addresses.open_whole(region));
            let shadow_matters = self.prepare_memory(machine, touch, pointer) && touch.mode.writes();
            return Fate::CarriedOut { shadow_matters };
        }
        let shadow_matters = self.prepare_memory(machine, touch, pointer);
        let mut cause = self.symptoms.cause_in(touch.maker);
        // What a neighbouring member holds, or who else uses it, is beside the point.
        if matches!(fault, AccessFault::SubObject(..)) {
            cause = Some(finding);
            if touch.mode.reads() && shadow_matters {
                self.findings.explain_uninit(finding, pointer.address..pointer.address + touch.bytes);
            }
        }
        self.check_conflicts(machine, touch, pointer, cause);
        Fate::CarriedOut { shadow_matters }
    }

    fn report_access(
        &mut self,
        machine: &Machine,
        touch: MemoryAccess,
        pointer: Pointer,
        fault: AccessFault,
    ) -> FindingId {
        let Pointer { address, object, base } = pointer;
        let MemoryAccess { mode, bytes, .. } = touch;
        let offset = address.wrapping_sub(base) as i64;
        let kind = match (fault, &machine.target(object).backing) {
            (_, Backing::Host(..)) => Kind::HostPointer,
            (_, Backing::Nowhere(_)) if base < NULL_PAGE => Kind::NullDereference,
            (AccessFault::Freed | AccessFault::SubObject(SubObjectId::EXPIRED, _), _) => Kind::UseAfterFree,
            (AccessFault::Outside | AccessFault::SubObject(..), _) => Kind::OutOfBounds,
            (AccessFault::Forbidden, _) => Kind::AccessMode,
            (AccessFault::Misaligned(_), _) => Kind::Misaligned,
        };
        let is_before_start = match fault {
            AccessFault::SubObject(_, start) => offset < start,
            _ => offset < 0,
        };
        let occurrence = self.occurrence(machine, kind, touch.site).about(object);
        let occurrence = Occurrence {
            // A branch on a wrong value seldom explains a wrong address.
            follows_from: self.symptoms.cause_of_address(occurrence.item.local, occurrence.loc),
            ..occurrence.worded_by((touch.site, mode.writes(), std::mem::discriminant(&fault), is_before_start))
        };
        let is_atomic = touch.class.is_atomic();
        let reach = offset..offset.saturating_add_unsigned(bytes);
        let example = BadAccess {
            fault,
            object,
            mode,
            is_atomic,
            address,
            offset,
            bytes,
            reach: reach.clone(),
            last_offset: offset,
        };
        let id = self.findings.add(occurrence, || Facts::Access(example));
        if let Facts::Access(first) = &mut self.findings.summary_of(id).finding.facts {
            first.reach = first.reach.start.min(reach.start)..first.reach.end.max(reach.end);
            first.last_offset = offset;
        }
        id
    }

    fn drop_access(
        &mut self,
        machine: &mut Machine,
        touch: MemoryAccess,
        pointer: Pointer,
        finding: FindingId,
    ) -> Fate {
        let item = machine.item();
        self.dropped += 1;
        self.drops_in_item = (item, if self.drops_in_item.0 == item { self.drops_in_item.1 + 1 } else { 1 });
        if touch.mode.reads() {
            self.symptoms.invalid_read(touch.site, finding);
        }
        if touch.mode.writes() && machine.target(pointer.object).region().is_none_or(|region| region.released.is_none())
        {
            self.count_as_written(machine, pointer, touch.bytes);
        }
        let is_endless = self.drops_in_item.1 >= MAX_DROPS;
        if !is_endless && scratch::addresses(touch.mode, touch.bytes).is_some() {
            return Fate::Dropped;
        }
        self.findings.summary_of(finding).finding.endless = true;
        let kind = if is_endless { Kind::Hang } else { Kind::Unsupported };
        let occurrence = Occurrence { follows_from: Some(finding), ..self.occurrence(machine, kind, touch.site) };
        let reason = self.report_as(machine, occurrence, || match is_endless {
            true => Facts::EndlessBadAccesses(MAX_DROPS),
            false => Facts::BadAccessTooLarge(scratch::MAX_BYTES),
        });
        self.stop_for(reason);
        Fate::StopsLaunch
    }

    /// Keeps a dropped write that starts inside its object from leaving unwritten bytes there.
    fn count_as_written(&mut self, machine: &mut Machine, Pointer { address, object, base }: Pointer, bytes: u64) {
        let target = machine.target(object);
        let offset = address.wrapping_sub(base);
        if offset >= target.size || !self.run.code.variant.uninit {
            return;
        }
        let size = bytes.min(target.size - offset) as usize;
        let shadow_matters = target.region().is_none_or(|region| {
            let start = region.offset + offset as usize;
            self.trails.note_change(object, region, start..start + size);
            region.allocation.prepare_shadow(start..start + size, false)
        });
        if shadow_matters {
            machine.shadow(object, address, size).fill(0);
        }
    }

    /// A misaligned atomic may trap, so it works on an aligned copy. Gives the copy's address.
    #[cold]
    pub(super) fn stage_atomic(&mut self, machine: &mut Machine, pointer: Pointer, bytes: u64) -> u64 {
        let mut word = [0; 8];
        machine.data(pointer.object, pointer.address, bytes as usize).read(&mut word[..bytes as usize]);
        self.staged_atomic = Some((pointer, bytes as usize));
        self.staged_word.set(u64::from_ne_bytes(word));
        self.staged_word.as_ptr() as u64
    }

    /// Completes an atomic that did not go to its own address, and gives the taint of its result.
    pub fn diverted_atomic(&mut self, machine: &mut Machine, site: u32) -> u64 {
        let Some((pointer, bytes)) = self.staged_atomic.take() else { return u64::from(site) + 1 };
        machine.data(pointer.object, pointer.address, bytes).write(&self.staged_word.get().to_ne_bytes()[..bytes]);
        0
    }
}
