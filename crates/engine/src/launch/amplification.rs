//! Leaves out the race checks whose result an earlier launch, or an earlier group, has already given.
//! [`clsan_passes::invariance`] tells where that is so.

use clsan_passes::PreparedKernel;
use clsan_passes::invariance::{Inputs, access_inputs};
use clsan_passes::prove::{LaunchFacts, ObjectFacts, Proof, Sharing};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use crate::speculate::Precision;

/// A bitonic sort of 2^32 keys has 528 steps.
const MAX_PASSED: usize = 1024;

/// All that decides the accesses which a launch checks in its access-invariant objects.
#[derive(PartialEq, Eq, Hash)]
pub struct AccessPattern {
    facts: LaunchFacts,
    /// An argument that decides no access may still decide what the prover leaves to be checked.
    checked_sites: FixedBitSet,
}

#[derive(Default)]
pub struct Amplifier {
    /// By object. The analysis runs when a launch first has something that the prover leaves open.
    inputs: Option<Vec<Inputs>>,
    passed: FxHashSet<AccessPattern>,
}

/// The race checks that one launch can do without. Both sets are of objects.
#[derive(Default)]
pub struct Amplified {
    /// An earlier launch has made the same accesses without a race.
    pub race_free: FixedBitSet,
    /// Local memory that every group accesses alike, so that one stands for all.
    pub alike_in_groups: FixedBitSet,
    /// To pass to [`Amplifier::record`] if the launch has no race.
    pub pattern: Option<AccessPattern>,
}

impl Amplifier {
    /// `kernel` must be the same on every call.
    pub fn amplify(
        &mut self,
        kernel: &PreparedKernel,
        facts: &LaunchFacts,
        proof: &Proof,
        precision: Precision,
    ) -> Amplified {
        // The data decide whether stores have one value, and what an atomic acquires.
        if facts.strict.is_none() || precision.compares_stores || !proof.may_conflict.contains(&true) {
            return Amplified::default();
        }
        let objects = &facts.objects;
        let is_by_value = |object: usize| object < kernel.parameters && !objects[object].value.is_empty();
        let inputs = self.inputs.get_or_insert_with(|| access_inputs(kernel, &is_by_value));
        let inputs_of = |object: usize| match objects[object].shared {
            Some(Sharing::Global { first, .. }) => {
                let aliases = (0..objects.len()).filter(|&other| objects[other].lies_in(first));
                aliases.fold(Inputs::default(), |all, alias| all | inputs[alias])
            }
            _ => inputs[object],
        };
        let is_local = |object: usize| objects[object].shared == Some(Sharing::Local);
        let unproved = (0..objects.len())
            .filter(|&object| proof.may_conflict[object] && (is_local(object) || !precision.exact_in_global));
        let invariant: FixedBitSet = unproved.filter(|&object| !inputs_of(object).has_data()).collect();
        if invariant.is_clear() {
            return Amplified::default();
        }

        let deciding = invariant.ones().fold(Inputs::default(), |all, object| all | inputs_of(object));
        let if_deciding = |(index, object): (usize, &ObjectFacts)| match deciding.has_parameter(index) {
            true => object.clone(),
            false => ObjectFacts { value: Vec::new(), ..object.clone() },
        };
        let pattern = AccessPattern {
            facts: LaunchFacts { objects: objects.iter().enumerate().map(if_deciding).collect(), ..*facts },
            checked_sites: (0..proof.sites.len()).filter(|&site| !proof.sites[site].race_free).collect(),
        };
        if self.passed.contains(&pattern) {
            return Amplified { race_free: invariant, ..Amplified::default() };
        }
        let are_groups_even = (0..3).all(|axis| facts.global[axis].is_multiple_of(facts.local[axis]));
        let is_alike = |&object: &usize| are_groups_even && is_local(object) && !inputs[object].has_group_id();
        let alike_in_groups = invariant.ones().filter(is_alike).collect();
        Amplified { race_free: FixedBitSet::new(), alike_in_groups, pattern: Some(pattern) }
    }

    pub fn record(&mut self, pattern: AccessPattern) {
        if self.passed.len() == MAX_PASSED {
            self.passed.clear();
        }
        self.passed.insert(pattern);
    }
}
