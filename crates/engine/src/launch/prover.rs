//! Describes a launch to the prover, and reuses the proof while the description stays the same.

use clsan_diagnostic::Group;
use clsan_passes::prove::{LaunchFacts, ObjectFacts, Proof, Sharing, prove};

use super::LaunchContext;
use crate::api::{Argument, Launch, NdRange};
use crate::exec::{Backing, Bindings, BoundObject};

#[derive(Default)]
pub struct Prover(Option<(LaunchFacts, Proof)>);

impl Prover {
    /// `kernel` must be the same on every call.
    pub fn prove(&mut self, kernel: &clsan_passes::PreparedKernel, context: LaunchContext) -> Proof {
        if !context.overrides.proofs {
            return Proof::nothing(kernel);
        }
        let facts = launch_facts(context.bindings, context.launch);
        self.0.take_if(|(known, _)| *known != facts);
        let (_, proof) = self.0.get_or_insert_with(|| {
            let proof = prove(kernel, &facts);
            (facts, proof)
        });
        proof.clone()
    }
}

fn launch_facts(bindings: &Bindings, launch: &Launch) -> LaunchFacts {
    let extent = |(index, object): (usize, &BoundObject)| {
        let (readable, writable) = object.accessible_bytes();
        let shared = match &object.backing {
            Backing::Local(_) => Some(Sharing::Local),
            Backing::Device(region) => {
                let first = bindings.objects.iter().position(|other| other.lies_in(&region.allocation));
                Some(Sharing::Global { first: first.unwrap_or(index), offset: region.offset as u64 })
            }
            _ => None,
        };
        let extent = ObjectFacts { readable, writable, shared, ..ObjectFacts::default() };
        match (launch.arguments.get(index), object.region()) {
            (Some(Argument::Value(bytes)), _) => ObjectFacts { value: bytes.clone(), ..extent },
            (Some(Argument::Pointer { offset, .. }), _) => ObjectFacts { start: *offset as u64, ..extent },
            (Some(Argument::Address(address)), Some(region)) => {
                ObjectFacts { start: address.wrapping_sub(region.start()), ..extent }
            }
            (Some(Argument::Image(image)), _) => ObjectFacts { geometry: image.geometry(), ..extent },
            _ => extent,
        }
    };
    let NdRange { dimensions, offset, global, local } = launch.range;
    let options = launch.options;
    let objects = bindings.objects.iter().enumerate().map(extent).collect();
    LaunchFacts {
        dimensions,
        offset,
        global,
        local,
        objects,
        strict: options.checks.has(Group::Races).then_some(options.strict),
    }
}
