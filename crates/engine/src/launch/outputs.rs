//! Spares new output buffers their shadow.
//!
//! Filling, clearing and compacting a shadow costs several times what a simple kernel does. But if one launch has
//! written every byte of a new buffer, so will each with the same [access pattern](super::amplification).

use std::sync::Arc;

use clsan_diagnostic::Group;
use fixedbitset::FixedBitSet;

use super::LaunchContext;
use super::amplification::AccessPattern;
use super::prover::Prover;
use crate::memory::Allocation;

/// The whole allocations with uninitialised bytes that a launch only writes.
#[derive(Default)]
pub struct Outputs {
    /// The objects of those that it will write whole.
    pub written_whole: FixedBitSet,
    known: Vec<Arc<Allocation>>,
    /// Those of which that is not known, and of which nothing is written yet.
    unknown: Vec<(Arc<Allocation>, AccessPattern)>,
}

impl Outputs {
    pub fn find(context: LaunchContext, prover: &Prover) -> Self {
        let mut outputs = Self::default();
        if !context.launch.options.checks.has(Group::Uninit) || !context.overrides.proofs {
            return outputs;
        }
        for (index, object) in context.bindings.objects.iter().enumerate() {
            let Some(region) = object.region().filter(|_| object.usage.writes && !object.usage.reads) else { continue };
            let allocation = &region.allocation;
            if region.size < allocation.size() || allocation.is_all_written() {
                continue;
            }
            let Some(pattern) = prover.pattern_of_writes(index) else { continue };
            if prover.amplifier.has_passed(&pattern) {
                outputs.written_whole.grow_and_insert(index);
                outputs.known.push(allocation.clone());
            } else if allocation.is_all_uninit() {
                outputs.unknown.push((allocation.clone(), pattern));
            }
        }
        outputs
    }

    /// Call when all groups have completed in speculative code.
    pub fn finish(self, prover: &mut Prover) {
        self.known.iter().for_each(|allocation| allocation.mark_written(0..allocation.size()));
        let written = self.unknown.into_iter().filter(|(allocation, _)| allocation.is_all_written());
        prover.amplifier.record(written.map(|(_, pattern)| pattern));
    }
}
