//! Follows unwritten values through private and local memory, and reports their uses.

use clsan_ir::SiteId;
use clsan_ir::abi::origin::{COMPUTED, Origin};
use clsan_passes::{Decision, SiteKind};
use clsan_report::Kind;

use super::cause::{Cause, Source, Use};
use super::findings::Subject;
use super::{Careful, Harm};
use crate::exec::{Backing, Machine};
use crate::explain::Scene;
use crate::memory::NEVER_WRITTEN;

const WORD: u64 = 4;

fn words(address: u64, bytes: u64) -> std::ops::Range<u64> {
    address / WORD..(address + bytes).div_ceil(WORD)
}

impl Careful<'_> {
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

    pub fn decided_by_unwritten(&mut self, machine: &Machine, site: u32, origin: u64) {
        let SiteKind::Decision(decision) = self.attempt.code.site(site).kind else { return };
        let origin = self.trace(origin);
        self.report_unwritten(machine, site, origin, Use::Decides(decision));
        if decision != Decision::Branch && !matches!(Origin::unpack(origin), Origin::Conversion { .. }) {
            self.inflict(machine, Harm::Lost);
        }
    }

    /// `whole` tells that every lane has unwritten bits.
    pub fn stored_unwritten(
        &mut self,
        machine: &mut Machine,
        site: u32,
        to: (usize, u64, u64),
        origin: u64,
        whole: bool,
    ) {
        let ((object, address, shadow), origin) = (to, self.trace(origin));
        let was_dropped = shadow != address.wrapping_add(machine.objects.get(object).shadow_offset);
        let bytes = self.attempt.code.executable.sites.access(SiteId(site)).bytes.unwrap_or(1);
        let is_tracked = self.attempt.code.variant.unwritten;
        if is_tracked && was_dropped {
            return;
        }
        if machine.target(object).region().is_none() {
            return self.origins.extend(words(address, bytes).map(|word| (word, origin)));
        }
        let is_used = match Origin::unpack(origin) {
            Origin::Conversion { .. } => true,
            // Changing some bits of a word in place leaves the others as they were.
            Origin::Memory { address: from, .. } if from == address => {
                whole && machine.shadow(object, address, bytes as usize).iter().all(|&bits| bits == NEVER_WRITTEN)
            }
            _ => whole,
        };
        if is_used && !self.stays_unwritten(machine, site, object, origin) && is_tracked {
            machine.shadow(object, address, bytes as usize).fill(0);
        }
    }

    /// Judges storing a wholly unwritten value in global memory. One that is reported counts as written from now on.
    pub fn stays_unwritten(&mut self, machine: &Machine, site: u32, object: usize, origin: u64) -> bool {
        let origin = self.trace(origin);
        let is_copy = match Origin::unpack(origin) {
            Origin::Memory { address, .. } => !machine.is_on_chip(address),
            Origin::SpareLane => true,
            Origin::Variable { .. } | Origin::Conversion { .. } => false,
        };
        let is_copy = is_copy
            || self.attempt.kernel.info().is_optimised && Scene::of(machine).may_be_of_a_struct(machine, origin);
        if is_copy && origin & COMPUTED == 0 {
            return true;
        }
        self.report_unwritten(machine, site, origin, Use::StoredIn(object));
        false
    }

    pub fn copied(&mut self, machine: &mut Machine, target: u64, source: u64, bytes: u64) {
        let Some((object, _)) = machine.object_holding(target).filter(|_| machine.is_on_chip(target)) else { return };
        let shadow = machine.shadow(object, target, bytes as usize);
        let gaps = (0..).step_by(WORD as usize).zip(shadow.chunks(WORD as usize));
        let gaps = gaps.filter_map(|(at, word): (u64, _)| Some(at + word.iter().position(|&bits| bits != 0)? as u64));
        let traced =
            |at| ((target + at) / WORD, self.trace(Origin::Memory { address: source + at, site: None }.pack()));
        let origins: Vec<_> = gaps.map(traced).collect();
        self.origins.extend(origins);
    }

    /// The uses of one object's unwritten bytes have one cause.
    fn report_unwritten(&mut self, machine: &Machine, site: u32, origin: u64, how: Use) {
        if self.harm_of(machine) != Harm::None {
            return;
        }
        let (scene, place, mut subject) = (Scene::of(machine), self.attempt.code.place(site), Subject::default());
        let (mut origin, mut base) = (Origin::unpack(origin), 0);
        match origin {
            Origin::Conversion { site: conversion } => {
                let word = |scene: &Scene, at| scene.conversion(at, conversion, place, how);
                return self.report(machine, Kind::UndefinedArithmetic, conversion, word);
            }
            Origin::Variable { variable, .. } => subject.variable = Some(variable),
            Origin::Memory { address, .. } => match machine.object_holding(address) {
                Some(found) => (subject.object, base) = (Some(found.0), found.1),
                None => origin = Origin::SpareLane,
            },
            Origin::SpareLane => subject.line = scene.line(place),
        }
        let source = || match (origin, subject.object) {
            (Origin::Variable { variable, offset }, _) => Source::Variable { variable, offset: offset.into() },
            (Origin::Memory { address, site: read_at }, Some(object)) => {
                let offset = address - base;
                let run = match &machine.target(object).backing {
                    Backing::Device(region) => {
                        let run = region.allocation.unwritten_run(region.offset + offset as usize, region.extent());
                        (run.start - region.offset) as u64..(run.end - region.offset) as u64
                    }
                    _ => offset..offset + 1,
                };
                Source::Memory { object, offset, run, read_at }
            }
            _ => Source::SpareLane,
        };
        let cause = || Cause::Unwritten(source(), how);
        if let Some(finding) = self.findings.add((Kind::Uninitialized, subject), place, machine.item(), cause) {
            finding.also_at(place, &scene);
        }
    }
}
