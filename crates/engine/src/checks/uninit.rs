//! Follows unwritten values through private and local memory, and reports their uses.

use clsan_diagnostic::{Kind, Shape};
use clsan_ir::abi::origin::{COMPUTED, Origin};
use clsan_ir::{SiteId, SourceLocId};
use clsan_passes::{Decision, SiteKind};

use super::ReportingMonitor;
use super::findings::{FindingId, Occurrence, Subject};
use crate::exec::{Backing, Machine};
use crate::explain::{Facts, UninitSource, UninitUse};

use crate::memory::POISONED;

const WORD: u64 = 4;

fn words(address: u64, bytes: u64) -> std::ops::Range<u64> {
    super::words::words(address..address + bytes)
}

impl ReportingMonitor<'_> {
    pub fn forget_origins(&mut self, address: u64, bytes: u64) {
        if self.origins.len() as u64 > bytes / WORD {
            words(address, bytes).for_each(|word| _ = self.origins.remove(&word));
        } else if !self.origins.is_empty() {
            self.origins.retain(|word, _| !words(address, bytes).contains(word));
        }
    }

    /// Goes back from private or local memory to where its unwritten bits came from.
    fn trace(&self, origin: u64) -> u64 {
        let Origin::Memory { address, .. } = Origin::unpack(origin) else { return origin };
        self.origins.get(&(address / WORD)).map_or(origin, |earlier| earlier | origin & COMPUTED)
    }

    pub fn decided_by_uninit(&mut self, machine: &Machine, site: u32, origin: u64) {
        let SiteKind::Decision(decision) = self.run.code.site(site).kind else { return };
        let origin = self.trace(origin);
        let id = self.report_uninit(machine, site, origin, UninitUse::Decides(decision));
        if !matches!(decision, Decision::Branch | Decision::Output) {
            self.symptoms.derail_address(machine.item().local, self.run.code.loc(site), id);
        }
    }

    /// `whole` tells that every lane has unwritten bits.
    pub fn stored_uninit(&mut self, machine: &mut Machine, site: u32, to: (usize, u64, u64), origin: u64, whole: bool) {
        let (object, address, shadow) = to;
        let origin = self.trace(origin);
        let was_dropped = shadow != address.wrapping_add(machine.objects.get(object).shadow_offset);
        let bytes = self.run.code.executable.sites.access(SiteId(site)).bytes.unwrap_or(1);
        let is_tracked = self.run.code.variant.uninit;
        if is_tracked && was_dropped {
            return;
        }
        // Without shadows, private and local memory cannot keep a value undefined, so storing it there is a use.
        if machine.target(object).region().is_none() && is_tracked {
            return self.origins.extend(words(address, bytes).map(|word| (word, origin)));
        }
        let is_used = match Origin::unpack(origin) {
            Origin::Arithmetic { .. } => true,
            // Changing some bits of a word in place leaves the others as they were.
            Origin::Memory { address: from, .. } if from == address => {
                whole && machine.shadow(object, address, bytes as usize).iter().all(|bits| bits == POISONED)
            }
            _ => whole,
        };
        if is_used && !self.stays_uninit(machine, site, object, origin) && is_tracked {
            machine.shadow(object, address, bytes as usize).fill(0);
        }
    }

    /// Whether the undefined bits are the result of a conversion or a division, and not unwritten memory.
    pub fn is_arithmetic(&self, origin: u64) -> bool {
        matches!(Origin::unpack(self.trace(origin)), Origin::Arithmetic { .. })
    }

    /// Judges storing a wholly unwritten value in global memory. One that is reported counts as written from now on.
    pub fn stays_uninit(&mut self, machine: &Machine, site: u32, object: usize, origin: u64) -> bool {
        let origin = self.trace(origin);
        let is_copy = match Origin::unpack(origin) {
            Origin::Memory { address, .. } => !machine.is_private_or_local(address),
            Origin::SpareLane => true,
            Origin::Variable { .. } | Origin::Arithmetic { .. } => false,
        };
        let is_copy = is_copy || self.run.info.is_optimised && may_be_of_a_struct(machine, origin);
        if is_copy && origin & COMPUTED == 0 {
            return true;
        }
        self.report_uninit(machine, site, origin, UninitUse::StoredIn(object));
        false
    }

    pub fn copied(&mut self, machine: &mut Machine, site: u32, target: u64, source: u64, bytes: u64) {
        let is_private_or_local = machine.is_private_or_local(target);
        let has_origins = is_private_or_local || machine.is_private_or_local(source) && !self.origins.is_empty();
        let Some((object, _)) = machine.object_holding(target).filter(|_| has_origins) else { return };
        let shadow = machine.shadow(object, target, bytes as usize).to_vec();
        let gaps = (0..).step_by(WORD as usize).zip(shadow.chunks(WORD as usize));
        let gaps = gaps.filter_map(|(at, word): (u64, _)| Some(at + word.iter().position(|&bits| bits != 0)? as u64));
        let traced = |at| (target + at, self.trace(Origin::Memory { address: source + at, site: None }.pack()));
        let origins: Vec<_> = gaps.map(traced).collect();
        if is_private_or_local {
            return self.origins.extend(origins.into_iter().map(|(address, origin)| (address / WORD, origin)));
        }
        // A struct may go to global memory with unwritten members, but not with the result of a bad operation.
        for (address, origin) in origins {
            if self.is_arithmetic(origin) {
                self.report_uninit(machine, site, origin, UninitUse::StoredIn(object));
                let end = (address + 1).next_multiple_of(WORD).min(target + bytes);
                machine.shadow(object, address, (end - address) as usize).fill(0);
            }
        }
    }

    fn report_arithmetic(&mut self, machine: &Machine, site: u32, used_at: SourceLocId, how: UninitUse) -> FindingId {
        let is_by_zero = matches!(self.run.code.site(site).kind, SiteKind::Quotient { by_zero: true, .. });
        let kind = if is_by_zero { Kind::DivisionByZero } else { Kind::UndefinedArithmetic };
        let mut occurrence = self.occurrence(machine, kind, site).worded_by((site, how));
        // One bad result may be used again after it has decided an address.
        let is_own = |cause| self.findings.get(cause).finding.loc == occurrence.loc;
        if occurrence.follows_from.is_some_and(is_own) {
            occurrence.follows_from = None;
        }
        self.report_as(machine, occurrence, || Facts::UndefinedResult { site, used_at, how })
    }

    /// The uses of one object's unwritten bytes have one cause.
    fn report_uninit(&mut self, machine: &Machine, site: u32, origin: u64, how: UninitUse) -> FindingId {
        let scene = self.run;
        let occurrence = self.occurrence(machine, Kind::Uninitialized, site).worded_by(how);
        let loc = occurrence.loc;
        let mut subject = Subject::default();
        let mut origin = Origin::unpack(origin);
        let mut base = 0;
        match origin {
            Origin::Arithmetic { site } => return self.report_arithmetic(machine, site, loc, how),
            Origin::Variable { variable, .. } => subject.variable = Some(variable),
            Origin::Memory { address, .. } => match machine.object_holding(address) {
                Some(found) => (subject.object, base) = (Some(found.0), found.1),
                None => origin = Origin::SpareLane,
            },
            Origin::SpareLane => subject.line = scene.line(loc),
        }
        let source = || match (origin, subject.object) {
            (Origin::Variable { variable, offset }, _) => UninitSource::Variable { variable, offset: offset.into() },
            (Origin::Memory { address, site: read_at }, Some(object)) => {
                let offset = address - base;
                let run = match &machine.target(object).backing {
                    Backing::Device(region) => {
                        let run = region.allocation.uninit_run(region.offset + offset as usize, region.extent());
                        (run.start - region.offset) as u64..(run.end - region.offset) as u64
                    }
                    _ => offset..offset + 1,
                };
                UninitSource::Memory { object, offset, run, read_at }
            }
            _ => UninitSource::SpareLane,
        };
        let cause = || Facts::Uninit(source(), how);
        let id = self.findings.add(Occurrence { subject, ..occurrence }, cause);
        self.findings.summary_of(id).also_at(loc, &scene);
        if let Origin::Memory { address, .. } = origin {
            self.findings.get(id).words.insert(address);
        }
        id
    }
}

/// Whether an unwritten value may be part of a struct, as it may unless its memory is known to hold only numbers.
fn may_be_of_a_struct(machine: &Machine, origin: u64) -> bool {
    let mut layout = match Origin::unpack(origin) {
        Origin::Memory { address, .. } => {
            machine.object_holding(address).and_then(|(object, _)| machine.run.layout(machine.target(object).name))
        }
        Origin::Variable { variable, .. } => {
            machine.run.layout(crate::exec::ObjectName::Variable(clsan_ir::VariableId(variable)))
        }
        _ => return false,
    };
    while let Some(Shape::Array { element, .. }) = layout.map(|layout| &layout.shape) {
        layout = Some(element);
    }
    layout.is_none_or(|layout| matches!(layout.shape, Shape::Record { .. } | Shape::Opaque))
}
