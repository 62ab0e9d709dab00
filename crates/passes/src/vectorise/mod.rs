//! Whole-function vectorisation (Karrenberg and Hack, 2011): plans how consecutive work-items run in the lanes of the
//! processor's vectors. The LLVM back end prints the plan.
//!
//! Blocks run in one fixed order, each under the mask of the lanes that have reached it. Uniform branches stay branches
//! where they can, as in Moll and Hack's partial control-flow linearisation (2018). Values that are uniform, or have a
//! constant stride across lanes, stay scalar. Kernels with helper calls or irreducible loops are not vectorised.

mod cost;
pub mod interleaved;
mod linearise;
mod order;
pub mod packs;
mod uniformity;

use clsan_ir::{BlockId, EntityRef, Function, Op, Value};
pub use linearise::{Linearisation, Route};
pub use order::{BlockOrder, Node};
use rustc_hash::{FxHashMap, FxHashSet};
pub use uniformity::Uniformity;

use crate::analysis::propagate;

/// How the work-items of a launch fill the lanes, in the order of their linear local ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    /// A power of two. With 1, code is scalar.
    pub width: usize,
    /// The lanes of a vector differ only in their first id.
    pub in_one_row: bool,
    /// Every lane has a work-item.
    pub full: bool,
    /// Whether a strided 32-bit index is still strided after it is extended to 64 bits.
    pub widening: Widening,
    /// Vectorise even where the cost model prefers scalar code.
    pub is_forced: bool,
    /// Whether the processor can load and store only some lanes. Otherwise each lane takes a branch.
    pub has_masked_accesses: bool,
    /// Whether a mask is free on any access, gathers and scatters included.
    pub has_mask_registers: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Widening {
    Proved,
    /// The code deoptimises if the index wraps.
    Checked,
    Unknown,
}

impl Lanes {
    pub const SCALAR: Self = Self {
        width: 1,
        in_one_row: true,
        full: true,
        widening: Widening::Unknown,
        is_forced: false,
        has_masked_accesses: true,
        has_mask_registers: false,
    };
}

/// The plan for one region.
pub struct RegionPlan {
    pub order: BlockOrder,
    pub flow: Linearisation,
    /// By value, where it is defined. `None` only while the plan is being made.
    uniformities: Vec<Option<Uniformity>>,
    /// By value: the position of its block.
    definitions: Vec<usize>,
    /// The uniformity of the loop-carried values at a loop's end, by header and parameter position.
    carried: FxHashMap<(BlockId, usize), Uniformity>,
    /// The values that depend on what each lane has loaded.
    from_memory: FxHashSet<Value>,
}

impl RegionPlan {
    pub fn uniformity(&self, value: Value) -> Uniformity {
        self.uniformities[value.index()].unwrap_or(Uniformity::UNIFORM)
    }

    pub fn defined_at(&self, value: Value) -> usize {
        self.definitions[value.index()]
    }

    /// Whether lanes may have left a loop in different iterations between a value's definition and a use of it.
    pub fn is_temporally_divergent(&self, value: Value, used_at: usize) -> bool {
        self.order.loops_left(self.defined_at(value), used_at).any(|header| self.flow.divergent_loops[header])
    }

    pub fn uniformity_at(&self, value: Value, position: usize) -> Uniformity {
        if self.is_temporally_divergent(value, position) { Uniformity::Varying } else { self.uniformity(value) }
    }

    /// Whether a varying address comes from the ids alone. Bit operations, clamps and remainders mostly leave those of
    /// neighbouring work-items adjacent, so a test for that pays.
    pub fn may_be_consecutive(&self, pointer: Value, position: usize) -> bool {
        self.uniformity_at(pointer, position) == Uniformity::Varying && !self.from_memory.contains(&pointer)
    }

    pub fn carried_uniformity(&self, header: BlockId, param: usize) -> Uniformity {
        self.carried.get(&(header, param)).copied().unwrap_or(Uniformity::UNIFORM)
    }
}

/// The plans of a kernel's regions.
pub struct VectorPlan {
    pub regions: Vec<RegionPlan>,
    /// The uniformity of the value in each spill slot.
    pub slots: FxHashMap<u32, Uniformity>,
}

/// `None` when the kernel is better left scalar, or has an irreducible loop.
pub fn plan(regions: &[Function], lanes: Lanes, frame_bytes: u64) -> Option<VectorPlan> {
    let has_calls = regions.iter().flat_map(Function::insts).any(|inst| matches!(inst.op, Op::Call(_)));
    (lanes.width > 1 && !has_calls).then_some(())?;
    let mut plan = analyse(regions, lanes, frame_bytes)?;
    for (function, region) in regions.iter().zip(&mut plan.regions) {
        region.from_memory = propagate(function, std::iter::empty(), |inst, loaded| match inst.op {
            Op::Load(_) | Op::Atomic(_) => inst.results.iter().any(|&it| region.uniformity(it) == Uniformity::Varying),
            _ => inst.args.iter().any(|arg| loaded.contains(arg)),
        });
    }
    (lanes.is_forced || cost::is_profitable(regions, &plan, lanes)).then_some(plan)
}

/// Whether all work-items of a group provably reach the same sync points of a kernel's body.
pub fn barriers_are_uniform(body: &Function) -> bool {
    let lanes = Lanes { in_one_row: false, ..Lanes::SCALAR };
    let has_sync = |&block: &BlockId| body.block(block).insts.iter().any(|inst| matches!(inst.op, Op::Sync(_)));
    let mut sync_blocks = body.block_ids().filter(has_sync).peekable();
    sync_blocks.peek().is_none()
        || analyse(std::slice::from_ref(body), lanes, 0).is_some_and(|plan| {
            let RegionPlan { order, flow, .. } = &plan.regions[0];
            sync_blocks.all(|block| flow.waiting[order.position(block)].is_empty())
        })
}

fn analyse(regions: &[Function], lanes: Lanes, frame_bytes: u64) -> Option<VectorPlan> {
    let plans = regions.iter().map(RegionPlan::start).collect::<Option<_>>()?;
    let mut plan = VectorPlan { regions: plans, slots: FxHashMap::default() };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (function, region) in regions.iter().zip(&mut plan.regions) {
            let slots = &mut plan.slots;
            changed |= uniformity::Propagation { function, lanes, frame_bytes, slots, changed: false }.run(region);
            changed |= region.route(function);
        }
    }
    Some(plan)
}

impl RegionPlan {
    fn start(function: &Function) -> Option<Self> {
        let order = BlockOrder::new(function)?;
        let count = function.value_count();
        let mut definitions = vec![0; count];
        for block in function.block_ids() {
            function.block(block).definitions().for_each(|value| definitions[value.index()] = order.position(block));
        }
        let is_given = |value| function.constant(value).is_some() || function.params().contains(&value);
        let uniformities = (0..count).map(|index| is_given(Value::new(index)).then_some(Uniformity::UNIFORM)).collect();
        let flow = Linearisation::new(order.nodes.len());
        Some(Self {
            flow,
            order,
            uniformities,
            definitions,
            carried: FxHashMap::default(),
            from_memory: FxHashSet::default(),
        })
    }
}
