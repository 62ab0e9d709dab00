//! The path of one memory access through the checks: bounds, then the log and the shadow, then copies and races.

use clsan_diagnostic::Group;
use clsan_passes::bounds::fits;
use clsan_passes::{AccessSite, Discarded, Mode};

use super::access_log::AccessLog;
use super::bounds::{BoundsCheck, classify_access, stays_in_allocation};
use super::data_race::RaceCheck;
use super::read_sample::ReadSample;
use super::reporter::{FindingId, Reporter};
use super::staging::Staging;
use super::{async_copy, scratch_pages};
use crate::exec::{Aborted, AccessRequest, Addresses, Backing, HookResult, Machine, Pointer, RunContext};
use crate::explain::AccessFault;
use crate::races::{AccessKind, MemorySpace};

#[derive(Clone, Copy)]
pub struct MemoryAccess {
    pub site: u32,
    /// A linear local id, or [`crate::races::ASYNC_COPY_ITEM`].
    pub work_item: u32,
    pub mode: Mode,
    pub kind: AccessKind,
    pub pointer: Pointer,
    pub bytes: u64,
    /// It may store uninitialised bits.
    pub poisons: bool,
    /// The lanes of a read whose values are never used.
    pub discarded: Discarded,
    pub is_pixel: bool,
    /// The invalid read that its address was computed from. Such an access draws no finding of its own.
    pub tainted_by: Option<FindingId>,
}

impl MemoryAccess {
    /// A non-atomic access by the running work-item.
    #[inline]
    pub fn new(machine: &Machine, mode: Mode, AccessRequest { site, pointer, bytes, poisons }: AccessRequest) -> Self {
        let work_item = machine.item().local;
        let kind = if mode.writes() { AccessKind::WRITE } else { AccessKind::READ };
        let discarded = Discarded::default();
        Self { site, work_item, mode, kind, pointer, bytes, poisons, discarded, is_pixel: false, tainted_by: None }
    }

    pub fn read(machine: &Machine, site: u32, pointer: Pointer, bytes: u64) -> Self {
        Self::new(machine, Mode::Read, AccessRequest { site, pointer, bytes, poisons: false })
    }

    /// The access that generated code is about to make.
    #[inline(always)]
    fn by_code(machine: &Machine, reporter: &mut Reporter, request: AccessRequest) -> Self {
        let AccessRequest { site, pointer, .. } = request;
        let code = machine.run.code;
        let tainted_by = reporter.symptoms.take_address_taint(machine, site, pointer.address);
        let &AccessSite { mode, discarded, .. } = code.access_site(site);
        // A read stores nothing, so its check has that operand to spare.
        let discarded = if discarded.is_conditional && request.poisons { Discarded::ALL } else { discarded };
        Self { kind: code.access_kind(site), discarded, tainted_by, ..Self::new(machine, mode, request) }
    }

    #[inline]
    pub fn addresses(&self) -> std::ops::Range<u64> {
        self.pointer.address..self.pointer.address + self.bytes
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// Without `shadow_matters`, its shadow is zero and stays so.
    CarriedOut { shadow_matters: bool },
    /// It uses the scratch pages instead.
    Dropped,
    /// It cannot even be dropped.
    StopsLaunch,
}

impl Verdict {
    pub fn is_carried_out(self) -> bool {
        matches!(self, Self::CarriedOut { .. })
    }
}

/// The checks that see every access.
pub struct AccessChecks {
    pub bounds: BoundsCheck,
    pub log: AccessLog,
    pub staging: Staging,
    /// `None` when races are not checked, and then neither are copies in flight.
    pub races: Option<RaceCheck>,
    pub sample: Option<Box<ReadSample>>,
}

impl AccessChecks {
    pub fn new(run: &RunContext, can_undo: bool) -> Self {
        Self {
            bounds: BoundsCheck::default(),
            log: AccessLog::new(run, can_undo),
            staging: Staging::default(),
            races: run.launch.options.checks.has(Group::Races).then(|| RaceCheck::new(run)),
            sample: None,
        }
    }

    /// Takes over what another thread of the run has gathered.
    pub fn merge(&mut self, other: Self) {
        self.log.merge(other.log);
        self.races.iter_mut().zip(other.races).for_each(|(own, other)| own.merge(&other));
    }

    /// Checks an access by generated code, and returns the addresses that it and its shadow must use.
    #[inline]
    pub fn redirect_access(
        &mut self,
        machine: &Machine,
        reporter: &mut Reporter,
        request: AccessRequest,
    ) -> HookResult<Addresses> {
        let AccessRequest { site, pointer, bytes, .. } = request;
        let info = machine.run.code.access_site(site);
        if let Some(sample) = &mut self.sample {
            sample.record(machine, info.mode, request)?;
        }
        let access = MemoryAccess::by_code(machine, reporter, request);
        let sub_object = self.bounds.sub_object_overrun.take();
        let data = pointer.address;
        let own = Addresses { data, shadow: data.wrapping_add(machine.descriptor(pointer.object).shadow_offset) };
        let scratch = || scratch_pages::addresses(info.mode, bytes);
        if bytes == 0 {
            return Ok(scratch().unwrap_or(own));
        }
        let fault = classify_access(machine, access, info.align.into(), info.align_offset.into(), sub_object);
        let mut addresses = match self.admit(machine, reporter, access, fault) {
            Verdict::CarriedOut { shadow_matters: true } => own,
            Verdict::CarriedOut { .. } => Addresses { data, ..scratch().unwrap_or(own) },
            Verdict::Dropped => {
                let scratch = scratch().ok_or(Aborted)?;
                let data = self.admit_lanes_inside(machine, reporter, access).unwrap_or(scratch.data);
                return Ok(Addresses { data, ..scratch });
            }
            Verdict::StopsLaunch => return Err(Aborted),
        };
        if fault.is_some() && access.kind.is_atomic() && info.mode.writes() && !data.is_multiple_of(bytes) {
            addresses.data = self.staging.start(machine, access, 0..bytes);
        }
        Ok(addresses)
    }

    /// Observes an access by generated code that is known to be valid.
    #[inline]
    pub fn track(&mut self, machine: &Machine, reporter: &mut Reporter, request: AccessRequest) {
        let access = MemoryAccess::by_code(machine, reporter, request);
        self.admit(machine, reporter, access, None);
    }

    /// Checks an access that the engine makes for the kernel, which needs no alignment.
    pub fn check(&mut self, machine: &Machine, reporter: &mut Reporter, access: MemoryAccess) -> Verdict {
        self.admit(machine, reporter, access, classify_access(machine, access, 1, 0, None))
    }

    /// Reports the races that had to wait for a store to happen. Call before any other finding, so that the order
    /// of findings is the same in each tier.
    #[inline]
    pub fn flush(&mut self, machine: &Machine, reporter: &mut Reporter) {
        if let Some(races) = self.races.as_mut().filter(|races| races.has_pending_writes()) {
            races.report_pending_writes(machine, reporter);
        }
    }

    /// Reports the access if it has a fault, and lets the other checks see it if it is carried out.
    #[inline(always)]
    fn admit(
        &mut self,
        machine: &Machine,
        reporter: &mut Reporter,
        access: MemoryAccess,
        fault: Option<AccessFault>,
    ) -> Verdict {
        self.flush(machine, reporter);
        if let Some(fault) = fault {
            return self.admit_invalid(machine, reporter, access, fault);
        }
        let shadow_matters = self.prepare_memory(machine, access);
        self.check_conflicts(machine, reporter, access, reporter.symptoms.cause_in(access.work_item));
        Verdict::CarriedOut { shadow_matters }
    }

    /// An invalid access is carried out if it stays inside its allocation, and dropped if it leaves it.
    #[cold]
    fn admit_invalid(
        &mut self,
        machine: &Machine,
        reporter: &mut Reporter,
        access: MemoryAccess,
        fault: AccessFault,
    ) -> Verdict {
        let finding = access.tainted_by.unwrap_or_else(|| BoundsCheck::report(machine, reporter, access, fault));
        reporter.faulty_locs.insert(machine.run.code.loc(access.site));
        let object = machine.object(access.pointer.object);
        if !stays_in_allocation(object, access) {
            if access.mode.writes() && object.region().is_none_or(|region| region.released.is_none()) {
                self.unpoison_dropped_write(machine, access);
            }
            return self.bounds.drop_access(machine, reporter, access, finding);
        }
        if !fits(access.pointer.offset(), access.bytes, object.size) {
            // Outside a sub-buffer, a race or an uninitialised byte would only be a symptom of the overrun.
            object.region().into_iter().for_each(|region| machine.run.launch.addresses.open_whole(region));
            let shadow_matters = self.prepare_memory(machine, access) && access.mode.writes();
            return Verdict::CarriedOut { shadow_matters };
        }
        let shadow_matters = self.prepare_memory(machine, access);
        let mut cause = reporter.symptoms.cause_in(access.work_item);
        // A race or an uninitialised byte in a neighbouring sub-object is a symptom of the overrun too.
        if matches!(fault, AccessFault::SubObject(..)) {
            cause = Some(finding);
            if access.mode.reads() && shadow_matters {
                reporter.may_explain_uninit(machine, finding, access.addresses());
            }
        }
        self.check_conflicts(machine, reporter, access, cause);
        Verdict::CarriedOut { shadow_matters }
    }

    /// Of a dropped ESIMD block, carries out the lanes that lie inside its object. Returns the address for the block.
    #[cold]
    fn admit_lanes_inside(&mut self, machine: &Machine, reporter: &mut Reporter, block: MemoryAccess) -> Option<u64> {
        let lanes = machine.run.prepared.locs.get(machine.run.code.loc(block.site)).lanes?;
        let lane = block.bytes.checked_div(lanes.count.into()).filter(|&lane| lane > 0)?;
        let size = machine.object(block.pointer.object).size;
        let is_inside = |&start: &u64| fits(block.pointer.offset().wrapping_add(start), lane, size);
        let starts = (0..u64::from(lanes.count)).map(|index| index * lane);
        let valid = starts.clone().find(is_inside)?..starts.rev().find(is_inside)? + lane;
        let pointer = Pointer { address: block.pointer.address + valid.start, ..block.pointer };
        let bytes = valid.end - valid.start;
        let inside = MemoryAccess { pointer, bytes, poisons: false, discarded: Discarded::default(), ..block };
        let changes_argument = !stays_in_allocation(machine.object(pointer.object), inside);
        if changes_argument || classify_access(machine, inside, 1, 0, None).is_some() {
            return None;
        }
        let verdict = self.admit(machine, reporter, inside, None);
        if block.mode.writes()
            && machine.run.code.variant.uninit
            && verdict == (Verdict::CarriedOut { shadow_matters: true })
        {
            machine.shadow(pointer.object, pointer.address, inside.bytes as usize).fill(0);
        }
        Some(self.staging.start(machine, block, valid))
    }

    /// Keeps a dropped write that starts inside its object from leaving uninitialised bytes there.
    fn unpoison_dropped_write(&mut self, machine: &Machine, access: MemoryAccess) {
        let Pointer { address, object, .. } = access.pointer;
        let bound = machine.object(object);
        if access.pointer.offset() >= bound.size || !machine.run.code.variant.uninit {
            return;
        }
        let size = access.bytes.min(bound.size - access.pointer.offset()) as usize;
        let shadow_matters = bound.region().is_none_or(|region| {
            let start = region.offset + access.pointer.offset() as usize;
            self.log.record_change(object, region, start..start + size);
            region.allocation.prepare_shadow(start..start + size, false)
        });
        if shadow_matters {
            machine.shadow(object, address, size).fill(0);
        }
    }

    /// Logs an access to device memory and prepares its shadow. Returns false when that is zero and stays so.
    #[inline(always)]
    fn prepare_memory(&mut self, machine: &Machine, access: MemoryAccess) -> bool {
        let MemoryAccess { pointer, mode, .. } = access;
        let Some(region) = machine.object(pointer.object).region() else { return true };
        let start = (pointer.address - region.allocation.as_ptr() as u64) as usize;
        let range = start..start + access.bytes as usize;
        self.log.record(pointer.object, region, range.clone(), mode, access.kind.is_device_atomic());
        machine.run.code.variant.uninit && region.allocation.prepare_shadow(range, access.poisons && mode.writes())
    }

    /// Looks for conflicts with other work-items and with copies in flight. What it finds may follow from `cause`.
    #[inline(always)]
    fn check_conflicts(
        &mut self,
        machine: &Machine,
        reporter: &mut Reporter,
        access: MemoryAccess,
        cause: Option<FindingId>,
    ) {
        let Some(races) = self.races.as_mut().filter(|_| access.tainted_by.is_none()) else { return };
        let object = machine.object(access.pointer.object);
        let memory = match object.backing {
            Backing::Device(_) if access.is_pixel => MemorySpace::Image,
            Backing::Device(_) => MemorySpace::Global,
            Backing::Local(_) => MemorySpace::Local,
            _ => return,
        };
        if !machine.copies_in_flight.is_empty() {
            async_copy::check_access(machine, reporter, access, cause);
        }
        if object.may_race() {
            races.check_access(machine, reporter, access, memory, cause);
        }
    }
}
