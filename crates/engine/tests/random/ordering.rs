//! Chains of atomics, fences and barriers from one access to another, against the memory model.

use clsan_diagnostic::Kind;
use clsan_engine::image::{Format, Image, ImageKind};
use clsan_engine::{Argument, Region, RegionKind};
use fastrand::Rng;

use crate::harness::{BASELINE, agrees, buffer, cases, optimised, pick, range, region, run, speculative};
use crate::memory_model::{
    AtomicKind, Barrier, Case, GLOBAL, GROUPS, IMAGE, ITEMS, LOCAL, Operation, Order, Races, Scope, Slot,
};

const PHASES: usize = 3;

/// Makes the parts of a chain. Most are right, and some are anything that the language allows.
struct Chain<'a> {
    rng: &'a mut Rng,
    /// That of the data.
    memory: u8,
    operations: Vec<(Slot, Operation)>,
}

impl Chain<'_> {
    fn mostly<T: Copy>(&mut self, right: T, any: &[T]) -> T {
        if self.rng.u8(..7) == 0 { pick(self.rng, any) } else { right }
    }

    fn scope(&mut self, needed: Scope) -> Scope {
        let right = if self.rng.bool() && needed != Scope::WorkItem { needed } else { Scope::Device };
        self.mostly(right, &[Scope::SubGroup, Scope::WorkGroup])
    }

    fn flags(&mut self) -> u8 {
        let right = pick(self.rng, &[self.memory, LOCAL | GLOBAL]);
        self.mostly(right, &[LOCAL, GLOBAL])
    }

    /// `wanted` is `Release` or `Acquire`. The atomic has it, or a fence beside it does.
    fn side(&mut self, slot: Slot, (memory, flag): (u8, usize), wanted: Order, needed: Scope) {
        let has_fence = self.rng.bool();
        let right = pick(self.rng, &[wanted, wanted, Order::SeqCst]);
        let order = if has_fence { Order::Relaxed } else { self.mostly(right, &[Order::Relaxed]) };
        let is_release = wanted == Order::Release;
        let other_order = pick(self.rng, &[Order::Relaxed, Order::SeqCst]);
        let exchange = AtomicKind::Exchange { succeeds: is_release || self.rng.bool(), other_order };
        let simple = if is_release { AtomicKind::Store } else { AtomicKind::Load };
        let kind = pick(self.rng, &[simple, simple, AtomicKind::Update, exchange]);
        let atomic = Operation::Atomic { memory, flag, kind, order, scope: self.scope(needed) };
        let order = pick(self.rng, &[wanted, Order::AcqRel, Order::SeqCst]);
        let order = self.mostly(order, &[Order::Relaxed, Order::Acquire, Order::Release]);
        let fence = has_fence.then(|| Operation::Fence { flags: self.flags(), order, scope: self.scope(needed) });
        let operations = if is_release { [fence, Some(atomic)] } else { [Some(atomic), fence] };
        self.operations.extend(operations.into_iter().flatten().map(|operation| (slot, operation)));
    }

    /// `meddler` runs between the two, and may write the flag too.
    fn hand_over(&mut self, flag: usize, from: Slot, meddler: Slot, to: Slot) {
        let needed = from.scope_holding(to);
        let other = LOCAL + GLOBAL - self.memory;
        let memory = if needed == Scope::Device { GLOBAL } else { pick(self.rng, &[self.memory, self.memory, other]) };
        self.side(from, (memory, flag), Order::Release, needed);
        if self.rng.u8(..3) == 0 {
            let scope = Scope::Device;
            let atomic = |kind, order| (meddler, Operation::Atomic { memory, flag, kind, order, scope });
            let order = pick(self.rng, &[Order::Relaxed, Order::Acquire]);
            self.operations.push(atomic(AtomicKind::Load, order));
            let order = pick(self.rng, &[Order::Relaxed, Order::Release]);
            self.operations.push(atomic(pick(self.rng, &[AtomicKind::Store, AtomicKind::Update]), order));
        }
        self.side(to, (memory, flag), Order::Acquire, needed);
    }
}

fn random_case(rng: &mut Rng) -> Case {
    let has_image = rng.u8(..6) == 0;
    let memory = if has_image { GLOBAL } else { pick(rng, &[LOCAL, GLOBAL, GLOBAL]) };
    let groups = if memory == LOCAL || has_image { 1 } else { GROUPS };
    let hops = if has_image { 0 } else { rng.usize(1..4) };
    let slot = |_| Slot { group: rng.usize(..groups), phase: rng.usize(..PHASES), item: pick(rng, &[0, 0, 1, 4, 5]) };
    let mut slots: Vec<Slot> = (0..(2 * hops + 1).max(2)).map(slot).collect();
    slots.sort();
    let [first, last] = [slots[0], slots[slots.len() - 1]];
    let mut chain = Chain { rng, memory, operations: Vec::new() };
    let writes = pick(chain.rng, &[[true, false], [true, false], [false, true], [true, true]]);
    let mut accesses = writes.map(|writes| Operation::Access { memory, writes });
    if has_image {
        accesses = [Operation::WritePixel, Operation::ReadPixel { is_alias: chain.mostly(false, &[true]) }];
    }
    chain.operations.push((first, accesses[0]));
    if has_image && chain.rng.bool() {
        chain.operations.push((first, Operation::Fence { flags: IMAGE, order: Order::AcqRel, scope: Scope::WorkItem }));
    }
    for hop in 0..hops {
        let [from, meddler, to] = [0, 1, 2].map(|step| slots[2 * hop + step]);
        let has_barrier = from.group == to.group && from.phase != to.phase;
        if !has_barrier || chain.rng.u8(..3) == 0 {
            let flag = chain.mostly(hop, &[0]);
            chain.hand_over(flag, from, meddler, to);
        }
    }
    chain.operations.push((last, accesses[1]));
    let barrier = |_| {
        let waiting = pick(chain.rng, &[Scope::WorkGroup, Scope::WorkGroup, Scope::SubGroup]);
        let scope = pick(chain.rng, &[waiting, waiting, waiting, Scope::SubGroup, Scope::Device]);
        let flags = if has_image && chain.rng.bool() { IMAGE } else { chain.flags() };
        Barrier { waiting, flags: pick(chain.rng, &[flags, flags, flags, 0]), scope }
    };
    let barriers = (1..PHASES).map(barrier).collect();
    chain.operations.sort_by_key(|&(slot, _)| slot);
    Case { operations: chain.operations, barriers }
}

fn arguments() -> [Argument; 5] {
    let is_wanted = |format: &&Format| format.type_name() == Some("CL_SIGNED_INT32") && format.pixel_size() == Some(4);
    let format = *Format::supported().iter().find(is_wanted).unwrap();
    let region = Region { kind: RegionKind::Image, ..region(&[0; 4], 4) };
    let image = || {
        Argument::Image(Image { region: region.clone(), kind: ImageKind::Image1d, format, size: [1; 3], pitch: [4; 2] })
    };
    [buffer(&[0; 4], 4), buffer(&[0; 16], 16), image(), image(), buffer(&[0; 4 * GROUPS * ITEMS], 0)]
}

#[test]
fn races_match_the_memory_model_in_every_tier() {
    let make = |rng: &mut Rng| {
        let case = random_case(rng);
        (case.races(), case.source())
    };
    let range = range([(GROUPS * ITEMS) as u64, 1], [ITEMS as u64, 1]);
    let mut counts = [0; 4];
    let mut without_deopt = 0;
    for (number, (expected, text, kernel)) in cases(160, make).enumerate() {
        let baseline = run(&kernel, range, &arguments(), BASELINE).0;
        let has_race = |name| baseline.findings.iter().any(|it| it.0 == Kind::DataRace && it.1.contains(name));
        let found = Races { data: has_race("_data`"), flags: has_race("_flags`"), image: has_race("`image") };
        assert_eq!(found, expected, "{:?}\n{text}", baseline.findings);
        let verdicts = [found == Races::default(), found.data, found.flags, found.image];
        counts.iter_mut().zip(verdicts).for_each(|(count, holds)| *count += usize::from(holds));
        // Optimising takes several times as long as all the rest.
        if let Some(&overrides) = [speculative(true, 8), optimised(true), speculative(true, 1)].get(number % 4) {
            without_deopt += usize::from(agrees(&baseline, &text, &kernel, range, &arguments(), overrides));
        }
    }
    assert!(counts.iter().all(|&count| count >= 5) && without_deopt >= 5, "{counts:?} {without_deopt}");
}
