//! Finds the accesses whose order among work-items can matter.

use clsan_ir::{AtomicOp, BlockId, EntityRef, ExecutionScope, Function, Op, SiteId, Space, SyncOp, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::SiteSet;
use crate::PreparedKernel;
use crate::analysis::waits::polled_pointers;
use crate::bounds::{AccessCheck, known_object};
use crate::prove::Proof;

/// The accesses that were not proved free of races. The proof must be one that has looked for races.
pub fn conflicting_sites(proof: &Proof) -> SiteSet {
    let sites = proof.sites.iter().enumerate();
    sites.filter(|(_, proved)| !proved.race_free).map(|(index, _)| SiteId::new(index)).collect()
}

/// The reads on which a loop may wait. If they conflict, code without steps may never get as far as the conflict.
pub fn polled_reads(kernel: &PreparedKernel) -> SiteSet {
    let sites_in = |function| {
        let checks = AccessCheck::by_result(function);
        polled_pointers(function).into_iter().filter_map(move |pointer| Some(checks.get(&pointer)?.site))
    };
    kernel.code.functions().flat_map(sites_in).collect()
}

struct AtomicUse {
    site: SiteId,
    op: AtomicOp,
    object: Option<u32>,
    is_result_used: bool,
}

impl AtomicUse {
    /// Whether its result may tell if other work-items have done `other` yet. Two that draw from one counter cannot.
    fn observes(&self, other: &Self) -> bool {
        let may_alias = self.object.zip(other.object).is_none_or(|(own, other)| own == other);
        let is_alike = self.op == other.op && other.is_result_used;
        self.is_result_used && other.op != AtomicOp::Load && may_alias && !is_alike
    }
}

/// The atomics that follow one another with no barrier between, where the result of one may show their order. They do
/// not race, so no check can tell whether a kernel relies on that order.
pub fn observed_atomics(kernel: &PreparedKernel) -> SiteSet {
    let body = &kernel.code.body;
    let mut found = SiteSet::default();
    if !kernel.usage.uses_atomic_results {
        return found;
    }
    let used: FxHashSet<Value> = body.blocks.iter().flat_map(|block| block.uses()).collect();
    let checks = AccessCheck::by_result(body);
    let mut atomics = FxHashMap::default();
    for block in body.block_ids() {
        for (position, inst) in body.block(block).insts.iter().enumerate() {
            let Op::Atomic(atomic) = inst.op else { continue };
            let AccessCheck { site, object, .. } = checks[&inst.args[0]];
            // A compare-exchange gives the same sum in any order, and its retries are slow in lockstep.
            if atomic.op != AtomicOp::CompareExchange && kernel.code.sites.access(site).space != Space::Private {
                let is_result_used = inst.results.iter().any(|result| used.contains(result));
                let object = known_object(body, object);
                atomics.insert((block, position), AtomicUse { site, op: atomic.op, object, is_result_used });
            }
        }
    }
    for (&(block, position), first) in &atomics {
        for second in until_barrier(body, block, position + 1).iter().filter_map(|at| atomics.get(at)) {
            if first.observes(second) || second.observes(first) {
                found.extend([first.site, second.site]);
            }
        }
    }
    found
}

/// The positions of the instructions that can run from one on, before a barrier.
fn until_barrier(body: &Function, block: BlockId, position: usize) -> Vec<(BlockId, usize)> {
    let is_barrier =
        |op: &Op| matches!(op, Op::Sync(SyncOp::Barrier(ExecutionScope::WorkGroup | ExecutionScope::SubGroup)));
    let mut reached = Vec::new();
    let mut pending = vec![(block, position)];
    let mut seen = FxHashSet::default();
    while let Some((block, first)) = pending.pop() {
        let insts = &body.block(block).insts;
        let barrier = (first..insts.len()).find(|&position| is_barrier(&insts[position].op));
        reached.extend((first..barrier.unwrap_or(insts.len())).map(|position| (block, position)));
        let next = body.block(block).end.edges().iter().filter(|edge| barrier.is_none() && seen.insert(edge.target));
        pending.extend(next.map(|edge| (edge.target, 0)));
    }
    reached
}
