//! Judges an access against the object that its pointer came from.

use clsan_diagnostic::Group;
use clsan_ir::abi::sub_object_tag;
use clsan_ir::{EntityRef, SiteId, SubObjectId, SubObjectKind};
use clsan_passes::{AccessSite, Mode};

use super::ReportingMonitor;
use super::findings::FindingId;
use super::scratch::{
    Addresses, {self},
};
use crate::exec::{Backing, Machine, Pixel};
use crate::explain::AccessFault;
use crate::races::{AccessKind, MemorySpace};

#[derive(Clone, Copy)]
pub struct Pointer {
    pub address: u64,
    pub object: usize,
    /// The object's address.
    pub base: u64,
}

/// An access, as far as it matters to the checks.
#[derive(Clone, Copy)]
pub(super) struct MemoryAccess {
    pub site: u32,
    /// The work-item's linear local id, or the copier's.
    pub maker: u32,
    pub mode: Mode,
    pub class: AccessKind,
    pub bytes: u64,
    /// It may store unwritten bits.
    pub poisons: bool,
    pub is_pixel: bool,
    /// The invalid read that its address was computed from. Such an access draws no finding of its own.
    pub tainted_by: Option<FindingId>,
}

impl MemoryAccess {
    #[inline]
    fn at(site: u32, how: &AccessSite, machine: &Machine, bytes: u64) -> Self {
        Self { class: AccessKind::of(how), ..Self::plain(site, machine.context.item as u32, how.mode, bytes) }
    }

    #[inline]
    pub fn plain(site: u32, maker: u32, mode: Mode, bytes: u64) -> Self {
        let class = if mode.writes() { AccessKind::WRITE } else { AccessKind::READ };
        Self { site, maker, mode, class, bytes, poisons: false, is_pixel: false, tainted_by: None }
    }
}

/// What becomes of an access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    /// Without `shadow_matters`, the shadow is clear and stays so.
    CarriedOut {
        shadow_matters: bool,
    },
    Dropped,
    StopsLaunch,
}

#[inline(always)]
pub(super) fn fits(offset: u64, bytes: u64, size: u64) -> bool {
    offset < size && bytes <= size - offset
}

impl ReportingMonitor<'_> {
    pub fn leave_member(&mut self, start: u64, tag: u64) {
        self.left_member = Some((start, tag));
    }

    /// Gives the addresses that the access and its shadow should use, or `None` to stop the launch.
    pub fn access(
        &mut self,
        machine: &mut Machine,
        site: u32,
        pointer: Pointer,
        bytes: u64,
        poisons: bool,
    ) -> Option<Addresses> {
        let how = self.run.code.executable.sites.access(SiteId(site));
        let tainted_by = self.take_address_taint(machine, site, pointer.address);
        let touch = MemoryAccess { poisons, tainted_by, ..MemoryAccess::at(site, how, machine, bytes) };
        let sub_object = self.left_member.take();
        let own = Addresses {
            data: pointer.address,
            shadow: pointer.address.wrapping_add(machine.objects.get(pointer.object).shadow_offset),
        };
        if bytes == 0 {
            return Some(scratch::addresses(how.mode, 0).unwrap_or(own));
        }
        let fault = self.judge(machine, touch, pointer, (how.align.into(), how.align_offset.into()), sub_object);
        let addresses = match self.admit(machine, touch, pointer, fault) {
            Fate::CarriedOut { shadow_matters: true } => own,
            Fate::CarriedOut { .. } => {
                Addresses { data: own.data, ..scratch::addresses(how.mode, bytes).unwrap_or(own) }
            }
            Fate::Dropped => return scratch::addresses(how.mode, bytes),
            Fate::StopsLaunch => return None,
        };
        if fault.is_some() && how.atomic_scope.is_some() && how.mode.writes() && !pointer.address.is_multiple_of(bytes)
        {
            return Some(Addresses { data: self.stage_atomic(machine, pointer, bytes), ..addresses });
        }
        Some(addresses)
    }

    /// Sees an access that was proved good.
    #[inline]
    pub fn watch(&mut self, machine: &mut Machine, site: u32, address: u64, object: usize, bytes: u64, poisons: bool) {
        let how = self.run.code.executable.sites.access(SiteId(site));
        let pointer = Pointer { address, object, base: machine.objects.get(object).base };
        let tainted_by = self.take_address_taint(machine, site, address);
        let touch = MemoryAccess { poisons, tainted_by, ..MemoryAccess::at(site, how, machine, bytes) };
        self.admit(machine, touch, pointer, None);
    }

    /// `alignment` is what the access needs, and how far it lies past the address that needs it.
    #[inline(always)]
    pub(super) fn judge(
        &self,
        machine: &Machine,
        touch: MemoryAccess,
        Pointer { address, object, base }: Pointer,
        (align, lead): (u64, u64),
        sub_object: Option<(u64, u64)>,
    ) -> Option<AccessFault> {
        let target = machine.target(object);
        let accessible_bytes = machine.objects.get(object);
        let offset = address.wrapping_sub(base);
        let is_inside = fits(offset, touch.bytes, target.size);
        let is_allowed = (accessible_bytes.readable != 0 || !touch.mode.reads())
            && (accessible_bytes.writable != 0 || !touch.mode.writes());
        let is_aligned = offset.wrapping_sub(lead) & (align - 1) == 0;
        if is_inside && is_allowed && is_aligned && sub_object.is_none() {
            return None;
        }
        let sub_object = sub_object
            .and_then(|(start, tag)| Some((SubObjectId::new(sub_object_tag::split(tag)?.0), start.wrapping_sub(base))));
        let is_checked = self.run.launch.options.checks.has(Group::Memory);
        // Otherwise the bounds of the whole object tell more.
        let is_to_blame = |sub_object, start| match self.run.module.sub_object(sub_object).kind {
            SubObjectKind::Field(_) => start < target.size,
            SubObjectKind::Row | SubObjectKind::Range(_) => is_inside,
            SubObjectKind::Expired => true,
        };
        Some(match sub_object {
            _ if target.region().is_some_and(|region| region.released.is_some()) => AccessFault::Freed,
            Some((sub_object, start)) if is_checked && is_to_blame(sub_object, start) => {
                AccessFault::SubObject(sub_object, start as i64)
            }
            _ if !is_inside => AccessFault::Outside,
            _ if !is_allowed => AccessFault::Forbidden,
            _ if !is_aligned => AccessFault::Misaligned(align),
            _ => return None,
        })
    }

    /// Reports the access if it has a fault, and lets the other checks see it if it is carried out.
    #[inline(always)]
    pub(super) fn admit(
        &mut self,
        machine: &mut Machine,
        touch: MemoryAccess,
        pointer: Pointer,
        fault: Option<AccessFault>,
    ) -> Fate {
        self.compare_overwrites(machine);
        if let Some(fault) = fault {
            return self.admit_bad_access(machine, touch, pointer, fault);
        }
        let shadow_matters = self.prepare_memory(machine, touch, pointer);
        self.check_conflicts(machine, touch, pointer, self.symptoms.cause_in(touch.maker));
        Fate::CarriedOut { shadow_matters }
    }

    /// Records an access to device memory and readies its shadow. Gives false when that is clear and stays so.
    #[inline(always)]
    pub(super) fn prepare_memory(&mut self, machine: &Machine, touch: MemoryAccess, pointer: Pointer) -> bool {
        let Backing::Device(region) = &machine.target(pointer.object).backing else { return true };
        let start = (pointer.address - region.allocation.as_ptr() as u64) as usize;
        let range = start..start + touch.bytes as usize;
        self.trails.note(pointer.object, region, range.clone(), touch.mode, touch.class.is_device_atomic());
        self.run.code.variant.uninit && region.allocation.prepare_shadow(range, touch.poisons && touch.mode.writes())
    }

    /// Looks for races and disturbed copies. What it finds may follow from `cause`.
    #[inline(always)]
    pub(super) fn check_conflicts(
        &mut self,
        machine: &mut Machine,
        touch: MemoryAccess,
        pointer: Pointer,
        cause: Option<FindingId>,
    ) {
        let target = machine.target(pointer.object);
        let memory = match target.backing {
            _ if self.races.is_none() || touch.tainted_by.is_some() => return,
            Backing::Device(_) if touch.is_pixel => MemorySpace::Image,
            Backing::Device(_) => MemorySpace::Global,
            Backing::Local(_) => MemorySpace::Local,
            _ => return,
        };
        let may_race = target.may_race();
        self.check_copies_in_flight(machine, touch, pointer, cause);
        if may_race {
            self.check_races(machine, touch, pointer, memory, cause);
        }
    }

    /// Gives false when the access is dropped.
    pub fn touch_pixel(&mut self, machine: &mut Machine, site: u32, mode: Mode, pixel: Pixel, poisons: bool) -> bool {
        let pointer =
            Pointer { address: pixel.address, object: pixel.object, base: machine.objects.get(pixel.object).base };
        let tainted_by = self.symptoms.cause_of_taint(self.symptoms.pixel_taint);
        let plain = MemoryAccess::plain(site, machine.context.item as u32, mode, pixel.size as u64);
        let touch = MemoryAccess { poisons, tainted_by, is_pixel: true, ..plain };
        let fault = self.judge(machine, touch, pointer, (1, 0), None);
        let is_carried_out = matches!(self.admit(machine, touch, pointer, fault), Fate::CarriedOut { .. });
        if !is_carried_out {
            self.symptoms.pixel_taint = u64::from(site) + 1;
        }
        is_carried_out
    }
}
