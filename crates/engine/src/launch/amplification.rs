//! Leaves out the checks whose result an earlier launch, or an earlier group, has already given.
//! [`clsan_passes::invariance`] tells where that is so.

use clsan_passes::invariance::{self, Accesses, Inputs};
use clsan_passes::prove::{LaunchFacts, ObjectFacts, Proof, Sharing};
use clsan_passes::{ObjectKind, PreparedKernel};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use crate::speculate::{Amplified, Precision};

/// A bitonic sort of 2^32 keys has 528 steps, and each has a pattern for up to three checks.
const MAX_PASSED: usize = 2048;

#[derive(PartialEq, Eq, Hash)]
enum Check {
    /// With the sites that are checked. An argument that decides no access may still decide what is proved.
    Races(FixedBitSet),
    Bounds,
    Uninit,
    WrittenWhole,
}

/// All that decides the outcome of one check on some access-invariant objects.
#[derive(PartialEq, Eq, Hash)]
pub struct AccessPattern {
    check: Check,
    objects: FixedBitSet,
    facts: LaunchFacts,
}

#[derive(Default)]
pub struct Amplifier {
    /// By object.
    accesses: Option<Vec<Accesses>>,
    passed: FxHashSet<AccessPattern>,
}

impl Amplifier {
    /// Also returns the patterns to [record](Self::record) if the launch passes. `kernel` must be the same on every
    /// call. `tests_loads` tells whether the launch would abort at any load of uninitialised bits.
    pub fn amplify(
        &mut self,
        kernel: &PreparedKernel,
        facts: &LaunchFacts,
        proof: &Proof,
        precision: Precision,
        tests_loads: bool,
    ) -> (Amplified, Vec<AccessPattern>) {
        let objects = &facts.objects;
        let is_by_value = |object: usize| object < kernel.parameters && !objects[object].value.is_empty();
        let accesses = &*self.accesses.get_or_insert_with(|| invariance::accesses(kernel, &is_by_value));
        let is_local = |object: usize| objects[object].shared == Some(Sharing::Local);
        let mut unseen = Vec::new();
        // Returns the invariant objects among those that need the check, and whether they have passed it.
        let mut look_up = |check: &dyn Fn() -> Check, needs_it: &dyn Fn(usize) -> bool| {
            let candidates = (0..objects.len()).filter(|&object| needs_it(object));
            let invariant: FixedBitSet =
                candidates.filter(|&object| !inputs_of(accesses, facts, object).has_data()).collect();
            if invariant.is_clear() {
                return (invariant, false);
            }
            let pattern = AccessPattern {
                check: check(),
                facts: deciding_facts(accesses, facts, &invariant),
                objects: invariant.clone(),
            };
            let has_passed = self.passed.contains(&pattern);
            unseen.extend((!has_passed).then_some(pattern));
            (invariant, has_passed)
        };
        let if_passed =
            |(objects, has_passed): (FixedBitSet, bool)| if has_passed { objects } else { FixedBitSet::new() };

        // The data decide whether stores have one value, and what an atomic acquires.
        let may_race = |object: usize| {
            facts.strict.is_some()
                && !precision.compares_stores
                && proof.may_conflict[object]
                && (is_local(object) || !precision.exact_in_global)
        };
        let checked_sites = || (0..proof.sites.len()).filter(|&site| !proof.sites[site].race_free).collect();
        let races = look_up(&|| Check::Races(checked_sites()), &may_race);
        let are_groups_even = (0..3).all(|axis| facts.global[axis].is_multiple_of(facts.local[axis]));
        let is_alike = |&object: &usize| are_groups_even && is_local(object) && !accesses[object].inputs.has_group_id();
        let alike_in_groups = races.0.ones().filter(is_alike).collect();

        let may_be_invalid = |object: usize| accesses[object].sites.iter().any(|&site| !proof.site(site).in_bounds);
        let in_bounds = if_passed(look_up(&|| Check::Bounds, &may_be_invalid));

        let may_be_uninit = |object: usize| {
            let is_unshared = is_local(object) || matches!(kernel.objects[object], ObjectKind::Private { .. });
            tests_loads && is_unshared && !accesses[object].is_copied
        };
        let initialised = if_passed(look_up(&|| Check::Uninit, &may_be_uninit));
        (
            Amplified { race_free: if_passed(races), in_bounds, initialised, alike_in_groups, ..Amplified::default() },
            unseen,
        )
    }

    /// Call after [`Self::amplify`]. The pattern that passes if a launch writes all of an object.
    pub fn pattern_of_writes(&self, facts: &LaunchFacts, object: usize) -> Option<AccessPattern> {
        let accesses = self.accesses.as_ref().filter(|accesses| !inputs_of(accesses, facts, object).has_data())?;
        let objects = FixedBitSet::from_iter([object]);
        Some(AccessPattern { check: Check::WrittenWhole, facts: deciding_facts(accesses, facts, &objects), objects })
    }

    pub fn has_passed(&self, pattern: &AccessPattern) -> bool {
        self.passed.contains(pattern)
    }

    pub fn record(&mut self, patterns: impl IntoIterator<Item = AccessPattern>) {
        if self.passed.len() >= MAX_PASSED {
            self.passed.clear();
        }
        self.passed.extend(patterns);
    }
}

/// What decides the accesses to an object, and to the others in its allocation.
fn inputs_of(accesses: &[Accesses], facts: &LaunchFacts, object: usize) -> Inputs {
    let Some(Sharing::Global { first, .. }) = facts.objects[object].shared else { return accesses[object].inputs };
    let aliases = accesses.iter().zip(&facts.objects).filter(|(_, other)| other.lies_in(first));
    aliases.fold(Inputs::default(), |all, (alias, _)| all | alias.inputs)
}

/// The facts without the values of the arguments that decide no access to these objects.
fn deciding_facts(accesses: &[Accesses], facts: &LaunchFacts, objects: &FixedBitSet) -> LaunchFacts {
    let deciding = objects.ones().fold(Inputs::default(), |all, object| all | inputs_of(accesses, facts, object));
    let if_deciding = |(index, object): (usize, &ObjectFacts)| match deciding.has_parameter(index) {
        true => object.clone(),
        false => ObjectFacts { value: Vec::new(), ..*object },
    };
    LaunchFacts { objects: facts.objects.iter().enumerate().map(if_deciding).collect(), ..*facts }
}
