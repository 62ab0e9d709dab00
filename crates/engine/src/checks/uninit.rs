//! Reports the uses of uninitialised values, with their origins.
//!
//! As in MemorySanitizer, generated code propagates a shadow and an origin with each value, and calls a hook when a
//! poisoned value decides something or is stored. This check keeps the origins for private and local memory. Global
//! memory keeps none: a value loaded from there has that memory as its origin.

use clsan_diagnostic::{Kind, Shape};
use clsan_ir::abi::origin::{COMPUTED, Origin};
use clsan_ir::{Precondition, VariableId};
use clsan_passes::{Decision, SiteKind};
use rustc_hash::FxHashMap;

use super::arithmetic;
use super::reporter::{FindingId, Occurrence, Reporter, Subject, WORD, words};
use crate::exec::{Addresses, Machine, ObjectName, UninitStore};
use crate::explain::{Facts, UninitSource, UninitUse};
use crate::memory::POISONED;

#[derive(Default)]
pub struct UninitCheck {
    /// By word of private and local memory: the origin of the uninitialised bits that were stored there.
    origins: FxHashMap<u64, u64>,
    /// The latest use: its site, its origin, its work-item and that one's earlier mistake. A loop often repeats it.
    last_use: Option<(u32, u64, u32, Option<FindingId>)>,
}

/// The address that an uninitialised value was loaded from, if it came from memory.
fn loaded_from(machine: &Machine, origin: u64) -> Option<u64> {
    let Origin::Memory { position, .. } = Origin::unpack(origin) else { return None };
    Some(machine.objects.origin_address(position))
}

fn is_stale(machine: &Machine, origin: u64) -> bool {
    loaded_from(machine, origin).is_some_and(|address| machine.run.launch.loads_stale_value(address))
}

impl UninitCheck {
    pub fn start_group(&mut self) {
        self.origins.clear();
        self.last_use = None;
    }

    pub fn forget_origins(&mut self, address: u64, bytes: u64) {
        let words = words(address..address + bytes);
        if self.origins.len() as u64 > bytes / WORD {
            words.for_each(|word| _ = self.origins.remove(&word));
        } else if !self.origins.is_empty() {
            self.origins.retain(|word, _| !words.contains(word));
        }
    }

    /// Follows a value that was loaded from private or local memory back to its first origin.
    fn resolve(&self, machine: &Machine, origin: u64) -> u64 {
        let earlier = loaded_from(machine, origin).and_then(|address| self.origins.get(&(address / WORD)));
        earlier.map_or(origin, |earlier| earlier | origin & COMPUTED)
    }

    /// Whether the poison comes from an undefined result, and not from memory that was never written.
    pub fn is_undefined_result(&self, machine: &Machine, origin: u64) -> bool {
        matches!(Origin::unpack(self.resolve(machine, origin)), Origin::Arithmetic { .. })
    }

    pub fn used(&mut self, machine: &Machine, reporter: &mut Reporter, site: u32, origin: u64) {
        let SiteKind::Decision(decision) = machine.run.code.site(site).kind else { return };
        let origin = self.resolve(machine, origin);
        let item = machine.item().local;
        let this_use = (site, origin, item, reporter.symptoms.cause_in(item));
        if self.last_use.replace(this_use) == Some(this_use) {
            return;
        }
        let id = report(machine, reporter, site, origin, UninitUse::Decides(decision));
        if !matches!(decision, Decision::Branch | Decision::Output) {
            reporter.symptoms.set_cause_of_address(item, machine.run.code.loc(site), id);
        }
    }

    pub fn stored(&mut self, machine: &Machine, reporter: &mut Reporter, store: UninitStore, to: Addresses) {
        let UninitStore { site, object, origin, whole, .. } = store;
        let address = to.data;
        let origin = self.resolve(machine, origin);
        let was_dropped = to.shadow != address.wrapping_add(machine.descriptor(object).shadow_offset);
        let bytes = machine.run.code.access_site(site).bytes.unwrap_or(1);
        let has_shadow = machine.run.code.variant.uninit;
        if has_shadow && was_dropped {
            return;
        }
        if machine.object(object).region().is_none() {
            if has_shadow {
                return self.origins.extend(words(address..address + bytes).map(|word| (word, origin)));
            }
            // Without a shadow, private and local memory cannot keep a value poisoned, so storing it there is a use.
            // Correct kernels often do so with a shuffle from beyond the edge, which is therefore let go.
            if matches!(Origin::unpack(origin), Origin::Arithmetic { site, .. } if is_shuffle(machine, site)) {
                return;
            }
        }
        let shadow = || machine.shadow(object, address, bytes as usize);
        // Changing some bits of a word in place leaves the others as they were.
        let is_update = loaded_from(machine, origin) == Some(address);
        let is_used = is_stale(machine, origin)
            || matches!(Origin::unpack(origin), Origin::Arithmetic { .. })
            || whole && (!is_update || shadow().iter().all(|bits| bits == POISONED));
        if is_used && !self.stays_poisoned(machine, reporter, UninitStore { origin, ..store }) && has_shadow {
            shadow().fill(0);
        }
    }

    /// Checks the store of a wholly uninitialised value to global memory. A plain copy stays poisoned. Anything else
    /// is reported, and counts as initialised from now on.
    pub fn stays_poisoned(&self, machine: &Machine, reporter: &mut Reporter, store: UninitStore) -> bool {
        let origin = self.resolve(machine, store.origin);
        let is_copy = Origin::unpack(origin) == Origin::SpareLane
            || loaded_from(machine, origin).is_some_and(|address| !machine.is_private_or_local(address))
            // An optimiser splits the copy of a struct into copies of its members.
            || machine.run.info.is_optimised && may_be_in_struct(machine, origin);
        if is_copy && origin & COMPUTED == 0 && !is_stale(machine, origin) {
            return true;
        }
        let id = report(machine, reporter, store.site, origin, UninitUse::StoredIn(store.object));
        reporter.entry(id).finding.stored_lane.get_or_insert(store.lane);
        false
    }

    pub fn copied(
        &mut self,
        machine: &Machine,
        reporter: &mut Reporter,
        site: u32,
        target: u64,
        source: u64,
        bytes: u64,
    ) {
        let keeps_origins = machine.is_private_or_local(target);
        let has_origins = keeps_origins || machine.is_private_or_local(source) && !self.origins.is_empty();
        let Some((object, _)) = machine.object_holding(target).filter(|_| has_origins) else { return };
        let shadow = machine.shadow(object, target, bytes as usize);
        if shadow.is_zero() {
            return;
        }
        // The first poisoned byte of each word stands for the word.
        let mut poisoned: Vec<u64> =
            (0..).zip(shadow.iter()).filter(|&(_, bits)| bits != 0).map(|(at, _)| at).collect();
        poisoned.dedup_by_key(|at| *at / WORD);
        let source_object = machine.object_holding(source);
        let origin_at = |at: u64| {
            let position = source_object.map_or(0, |(object, _)| machine.objects.origin_position(object, source + at));
            (target + at, self.resolve(machine, Origin::Memory { position, site: None }.pack()))
        };
        let origins: Vec<_> = poisoned.into_iter().map(origin_at).collect();
        if keeps_origins {
            return self.origins.extend(origins.into_iter().map(|(address, origin)| (address / WORD, origin)));
        }
        // A struct may go to global memory with uninitialised members, but not with an undefined result.
        for (address, origin) in origins.into_iter().filter(|&(_, origin)| self.is_undefined_result(machine, origin)) {
            report(machine, reporter, site, origin, UninitUse::StoredIn(object));
            let end = (address + 1).next_multiple_of(WORD).min(target + bytes);
            machine.shadow(object, address, (end - address) as usize).fill(0);
        }
    }
}

fn is_shuffle(machine: &Machine, site: u32) -> bool {
    let code = machine.run.code;
    code.sync_at(site).is_some()
        || matches!(code.site(site).kind, SiteKind::Precondition(Precondition::ShuffleSource, _))
}

/// False only if the value's memory is known to hold nothing but numbers.
fn may_be_in_struct(machine: &Machine, origin: u64) -> bool {
    let name = match (Origin::unpack(origin), loaded_from(machine, origin)) {
        (Origin::Variable { variable, .. }, _) => Some(ObjectName::Variable(VariableId(variable))),
        (_, Some(address)) => machine.object_holding(address).map(|(object, _)| machine.object(object).name),
        _ => return false,
    };
    if name == machine.run.info.shared_local_memory.map(ObjectName::Variable) && name.is_some() {
        return false;
    }
    let mut layout = name.and_then(|name| machine.run.layout(name));
    while let Some(Shape::Array { element, .. }) = layout.map(|layout| &layout.shape) {
        layout = Some(element);
    }
    layout.is_none_or(|layout| matches!(layout.shape, Shape::Record { .. } | Shape::Opaque))
}

/// All uses of one object's or variable's uninitialised bytes make one finding.
fn report(machine: &Machine, reporter: &mut Reporter, site: u32, origin: u64, how: UninitUse) -> FindingId {
    let occurrence = reporter.occurrence(machine, Kind::Uninitialized, site).varying_by(how);
    let loc = occurrence.loc;
    let memory = loaded_from(machine, origin).and_then(|address| Some((address, machine.object_holding(address)?)));
    let mut add = |subject, source: &dyn Fn() -> UninitSource| {
        reporter.add(machine, Occurrence { subject, ..occurrence }, || Facts::Uninit(source(), how))
    };
    let id = match (Origin::unpack(origin), memory) {
        (Origin::Arithmetic { site, item }, _) => {
            return arithmetic::report_result(machine, reporter, (site, item), loc, how);
        }
        (Origin::Variable { variable, offset }, _) => {
            let subject = Subject { variable: Some(variable), ..Subject::default() };
            add(subject, &|| UninitSource::Variable { variable, offset: offset.into() })
        }
        (Origin::Memory { site: read_at, .. }, Some((address, (object, base)))) => {
            let subject = Subject { object: Some(object), ..Subject::default() };
            let id = add(subject, &|| memory_source(machine, object, address - base, read_at));
            reporter.entry(id).uninit_words.insert(machine.portable_address(address));
            id
        }
        (Origin::Memory { .. }, None) => add(Subject::default(), &|| UninitSource::SpareLane),
        (Origin::SpareLane, _) => add(occurrence.subject, &|| UninitSource::SpareLane),
    };
    reporter.also_at(&machine.run, id, loc);
    id
}

fn memory_source(machine: &Machine, object: usize, offset: u64, read_at: Option<u32>) -> UninitSource {
    let run = machine.object(object).region().map_or(offset..offset + 1, |region| {
        let run = region.allocation.uninit_run(region.offset + offset as usize, region.extent());
        (run.start - region.offset) as u64..(run.end - region.offset) as u64
    });
    UninitSource::Memory { object, offset, run, read_at }
}
