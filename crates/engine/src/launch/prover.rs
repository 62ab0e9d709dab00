//! Describes a launch to the prover, and reuses the proof while the description stays the same.

use clsan_diagnostic::Group;
use clsan_passes::prove::{LaunchFacts, ObjectFacts, Proof, Sharing, prove};

use super::LaunchContext;
use super::amplification::{AccessPattern, Amplifier};
use crate::api::{Argument, Launch, NdRange};
use crate::exec::{Backing, Bindings, BoundObject};
use crate::speculate::{Amplified, Precision};

#[derive(Default)]
pub struct Prover {
    last: Option<(LaunchFacts, Proof)>,
    pub amplifier: Amplifier,
}

impl Prover {
    /// `kernel` must be the same on every call.
    pub fn prove(&mut self, kernel: &clsan_passes::PreparedKernel, context: LaunchContext) -> Proof {
        if !context.overrides.proofs {
            return Proof::nothing(kernel);
        }
        let facts = launch_facts(context.bindings, context.launch);
        self.last.take_if(|(known, _)| *known != facts);
        let (_, proof) = self.last.get_or_insert_with(|| {
            let proof = prove(kernel, &facts);
            (facts, proof)
        });
        proof.clone()
    }

    /// Call after [`Self::prove`], for the same launch.
    pub fn amplify(
        &mut self,
        kernel: &clsan_passes::PreparedKernel,
        context: LaunchContext,
        precision: Precision,
    ) -> (Amplified, Vec<AccessPattern>) {
        let tests_loads = !precision.follows_uninit && context.launch.options.checks.has(Group::Uninit);
        let last = self.last.as_ref().filter(|_| context.overrides.proofs);
        last.map(|(facts, proof)| self.amplifier.amplify(kernel, facts, proof, precision, tests_loads))
            .unwrap_or_default()
    }

    /// Call after [`Self::amplify`], for the same launch.
    pub fn pattern_of_writes(&self, object: usize) -> Option<AccessPattern> {
        self.amplifier.pattern_of_writes(&self.last.as_ref()?.0, object)
    }
}

fn launch_facts(bindings: &Bindings, launch: &Launch) -> LaunchFacts {
    let object_facts = |(index, object): (usize, &BoundObject)| {
        let (readable, writable) = object.accessible_bytes();
        let shared = match &object.backing {
            Backing::Local(_) => Some(Sharing::Local),
            Backing::Device(region) => {
                let first = bindings.objects.iter().position(|other| other.lies_in(&region.allocation));
                Some(Sharing::Global { first: first.unwrap_or(index), offset: region.offset as u64 })
            }
            _ => None,
        };
        let facts = ObjectFacts { readable, writable, shared, ..ObjectFacts::default() };
        match (launch.arguments.get(index), object.region()) {
            (Some(Argument::Value(bytes)), _) => ObjectFacts { value: bytes.clone(), ..facts },
            (Some(Argument::Pointer { offset, .. }), _) => ObjectFacts { start: *offset as u64, ..facts },
            (Some(Argument::Address(address)), Some(region)) => {
                ObjectFacts { start: address.wrapping_sub(region.start()), ..facts }
            }
            (Some(Argument::Image(image)), _) => ObjectFacts { geometry: image.geometry(), ..facts },
            _ => facts,
        }
    };
    let NdRange { dimensions, offset, global, local } = launch.range;
    let objects = bindings.objects.iter().enumerate().map(object_facts).collect();
    let strict = launch.options.checks.has(Group::Races).then_some(launch.options.strict);
    LaunchFacts { dimensions, offset, global, local, objects, strict }
}
