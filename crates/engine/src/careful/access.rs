//! Judges an access against the object that its pointer came from.

use std::sync::OnceLock;

use clsan_ir::SiteId;
use clsan_ir::abi::member_tag;
use clsan_ir::{MemberId, MemberRole};
use clsan_passes::{AccessSite, Mode};
use clsan_report::{Group, Kind};

use super::cause::{BadAccess, Cause, Fault};
use super::findings::Subject;
use super::{Careful, Harm};
use crate::exec::{Backing, Machine, Pixel};
use crate::explain::{NULL_PAGE, Scene};
use crate::memory::Pages;
use crate::races::{Class, Memory};

/// The largest access that can be dropped. A larger bad one stops the launch.
const LARGEST_DROPPED: usize = 64 << 20;
/// A work-item with this many bad accesses is taken to be searching memory for something that zeros never are.
const MOST_DROPS: u64 = 1 << 22;

#[derive(Clone, Copy)]
pub struct Pointer {
    pub address: u64,
    pub object: usize,
    /// The object's address.
    pub base: u64,
}

/// An access, as far as it matters to the checks.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub site: u32,
    /// The work-item's linear local id, or the copier's.
    pub maker: u32,
    pub mode: Mode,
    pub class: Class,
    pub bytes: u64,
    /// It may store unwritten bits.
    pub poisons: bool,
}

impl Touch {
    #[inline]
    fn at(site: u32, how: &AccessSite, machine: &Machine, bytes: u64) -> Self {
        Self { site, maker: machine.context.item as u32, mode: how.mode, class: Class::of(how), bytes, poisons: false }
    }

    pub fn plain(site: u32, maker: u32, mode: Mode, bytes: u64) -> Self {
        let class = if mode.writes() { Class::WRITE } else { Class::READ };
        Self { site, maker, mode, class, bytes, poisons: false }
    }
}

/// Where dropped accesses go: zeros to read, then data and shadow to write.
fn void() -> Option<u64> {
    static VOID: OnceLock<Option<Pages>> = OnceLock::new();
    Some(VOID.get_or_init(|| Pages::new(3 * LARGEST_DROPPED)).as_ref()?.start() as u64)
}

fn divert(mode: Mode, bytes: u64) -> Option<(u64, u64)> {
    let zeros = void().filter(|_| bytes <= LARGEST_DROPPED as u64)?;
    let [data, shadow] = [1, 2].map(|part| zeros + part * LARGEST_DROPPED as u64);
    if mode == Mode::Update {
        // SAFETY: an atomic is at most a word, both addresses start parts of the void, and launches take turns.
        [data, shadow].into_iter().for_each(|address| unsafe { (address as *mut u64).write(0) });
    }
    Some(if mode == Mode::Read { (zeros, zeros) } else { (data, shadow) })
}

impl Careful<'_> {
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
    ) -> Option<(u64, u64)> {
        let how = self.attempt.code.executable.sites.access(SiteId(site));
        let touch = Touch { poisons, ..Touch::at(site, how, machine, bytes) };
        let member = self.left_member.take();
        if bytes == 0 {
            return divert(how.mode, 0);
        }
        let fault = self.judge(machine, touch, pointer, (how.align.into(), how.lead.into()), member);
        let Some(fault) = fault else {
            let shadow_matters = self.observe(machine, touch, pointer, false);
            let shadow = pointer.address + machine.objects.get(pointer.object).shadow_offset;
            return Some((
                pointer.address,
                if shadow_matters { shadow } else { divert(how.mode, bytes).map_or(shadow, |to| to.1) },
            ));
        };
        let (nowhere, shadow) = self.drop_access(machine, touch, pointer, fault).then(|| divert(how.mode, bytes))??;
        // Reading a write-only buffer harms nothing, and GPUs give its data.
        let is_harmless = fault == Fault::Forbidden && how.mode == Mode::Read && !touch.class.is_atomic();
        Some((if is_harmless { pointer.address } else { nowhere }, shadow))
    }

    /// Sees an access that was proved good.
    #[inline]
    pub fn watch(&mut self, machine: &mut Machine, site: u32, address: u64, object: usize, bytes: u64, poisons: bool) {
        let how = self.attempt.code.executable.sites.access(SiteId(site));
        let pointer = Pointer { address, object, base: machine.objects.get(object).base };
        self.observe(machine, Touch { poisons, ..Touch::at(site, how, machine, bytes) }, pointer, false);
    }

    /// `alignment` is what the access needs, and how far it lies past the address that needs it.
    #[inline(always)]
    pub(super) fn judge(
        &self,
        machine: &Machine,
        touch: Touch,
        Pointer { address, object, base }: Pointer,
        (align, lead): (u64, u64),
        member: Option<(u64, u64)>,
    ) -> Option<Fault> {
        let (target, rights, offset) =
            (machine.target(object), machine.objects.get(object), address.wrapping_sub(base));
        let is_inside = offset < target.size && touch.bytes <= target.size - offset;
        let is_allowed =
            (rights.readable != 0 || !touch.mode.reads()) && (rights.writable != 0 || !touch.mode.writes());
        let is_aligned = offset.wrapping_sub(lead) & (align - 1) == 0;
        if is_inside && is_allowed && is_aligned && member.is_none() {
            return None;
        }
        let member =
            member.and_then(|(start, tag)| Some((MemberId::new(member_tag::split(tag)?.0), start.wrapping_sub(base))));
        let is_checked = self.attempt.launch.options.checks.has(Group::Memory);
        // Otherwise the bounds of the whole object tell more.
        let is_to_blame = |member, start| match self.attempt.kernel.linked.module.member(member).role {
            MemberRole::Field(_) => start < target.size,
            MemberRole::Row | MemberRole::Range(_) => is_inside,
            MemberRole::Expired => true,
        };
        Some(match member {
            _ if target.region().is_some_and(|region| region.released.is_some()) => Fault::Freed,
            Some((member, start)) if is_checked && is_to_blame(member, start) => Fault::Member(member, start as i64),
            _ if !is_inside => Fault::Outside,
            // What harms nothing is carried out when nobody asked about it. A misaligned atomic may trap.
            _ if !is_checked && (is_aligned || !touch.class.is_atomic()) => return None,
            _ if !is_allowed => Fault::Forbidden,
            _ => Fault::Misaligned(align),
        })
    }

    /// Reports a bad access, and says whether the launch can go on.
    #[cold]
    pub(super) fn drop_access(&mut self, machine: &mut Machine, touch: Touch, pointer: Pointer, fault: Fault) -> bool {
        let (item, Pointer { address, object, base }) = (machine.item(), pointer);
        let (target, offset) = (machine.target(object), address.wrapping_sub(base) as i64);
        let kind = match (fault, &target.backing) {
            (_, Backing::Host(..)) => Kind::HostPointer,
            (_, Backing::Nowhere(_)) if base < NULL_PAGE => Kind::NullDereference,
            (Fault::Freed | Fault::Member(MemberId::EXPIRED, _), _) => Kind::UseAfterFree,
            (Fault::Outside | Fault::Member(..), _) => Kind::OutOfBounds,
            (Fault::Forbidden, _) => Kind::AccessMode,
            (Fault::Misaligned(_), _) => Kind::Misaligned,
        };
        self.drops = (item, if self.drops.0 == item { self.drops.1 + 1 } else { 1 });
        let can_go_on = self.drops.1 < MOST_DROPS && touch.bytes <= LARGEST_DROPPED as u64;
        let is_symptom = match self.harm_of(machine) {
            Harm::None => false,
            Harm::Zeroed => kind == Kind::NullDereference && target.name == crate::exec::Name::Unnamed,
            Harm::Lost => true,
        };
        let place = self.attempt.code.place(touch.site);
        let subject = Subject { line: Scene::of(machine).line(place), object: Some(object), variable: None };
        let (Touch { mode, bytes, .. }, is_atomic) = (touch, touch.class.is_atomic());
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
        if !is_symptom && let Some(finding) = self.findings.add((kind, subject), place, item, || Cause::Access(example))
        {
            finding.endless |= !can_go_on;
            if let Cause::Access(first) = &mut finding.cause {
                first.reach = first.reach.start.min(reach.start)..first.reach.end.max(reach.end);
                first.last_offset = offset;
            }
        }
        if mode.reads() {
            self.inflict(machine, Harm::Zeroed);
        }
        // Code that runs over its rows may mean to fill the next ones.
        let was_meant = match fault {
            Fault::Member(member, _) => self.attempt.kernel.linked.module.member(member).role == MemberRole::Row,
            fault => fault != Fault::Freed,
        };
        if mode.writes() && was_meant {
            self.count_as_written(machine, pointer, bytes);
        }
        can_go_on
    }

    /// Keeps a dropped write from leaving unwritten bytes behind.
    fn count_as_written(&mut self, machine: &mut Machine, Pointer { address, object, base }: Pointer, bytes: u64) {
        let (target, offset) = (machine.target(object), address.wrapping_sub(base));
        if offset >= target.size || !self.attempt.code.variant.unwritten {
            return;
        }
        let size = bytes.min(target.size - offset) as usize;
        let shadow_matters = target.region().is_none_or(|region| {
            let start = region.offset + offset as usize;
            self.trails.note_change(object, region, start..start + size);
            region.allocation.open(start..start + size, false)
        });
        if shadow_matters {
            machine.shadow(object, address, size).fill(0);
        }
    }

    /// Lets the other checks see a good access. Gives false when its shadow is clear and stays so.
    #[inline(always)]
    pub(super) fn observe(&mut self, machine: &mut Machine, touch: Touch, pointer: Pointer, is_pixel: bool) -> bool {
        self.compare_overwrites(machine);
        let (target, Pointer { address, object, .. }) = (machine.target(pointer.object), pointer);
        let (mut shadow_matters, may_race) = (true, target.may_race());
        let memory = match &target.backing {
            Backing::Device(region) => {
                let start = (address - region.allocation.as_ptr() as u64) as usize;
                let range = start..start + touch.bytes as usize;
                self.trails.note(object, region, range.clone(), touch.mode, touch.class.is_device_atomic());
                shadow_matters = self.attempt.code.variant.unwritten
                    && region.allocation.open(range, touch.poisons && touch.mode.writes());
                if is_pixel { Memory::Image } else { Memory::Global }
            }
            Backing::Local(_) => Memory::Local,
            _ => return true,
        };
        if self.races.is_some() && self.harm_of(machine) == Harm::None {
            self.check_copies_in_flight(machine, touch, pointer);
            if may_race {
                self.check_races(machine, touch, pointer, memory);
            }
        }
        shadow_matters
    }

    /// Gives false when the access is dropped.
    pub fn touch_pixel(&mut self, machine: &mut Machine, site: u32, mode: Mode, pixel: Pixel, poisons: bool) -> bool {
        let pointer =
            Pointer { address: pixel.address, object: pixel.object, base: machine.objects.get(pixel.object).base };
        let touch = Touch { poisons, ..Touch::plain(site, machine.context.item as u32, mode, pixel.size as u64) };
        let fault = self.judge(machine, touch, pointer, (1, 0), None);
        match fault {
            Some(fault) => self.drop_access(machine, touch, pointer, fault),
            None => self.observe(machine, touch, pointer, true),
        };
        fault.is_none()
    }
}
