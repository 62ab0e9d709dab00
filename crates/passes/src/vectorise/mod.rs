//! Plans how neighbouring work-items run side by side, in the lanes of the processor's vectors.
//!
//! Blocks run in one fixed [`order`], each for the lanes that have reached it, under a mask. Branches that all
//! lanes take alike stay real branches where they can, as in Moll and Hack's partial linearisation ([`flow`]). Values
//! that are the same in all lanes, or step evenly from one to the next, stay scalars ([`shapes`]).

mod cost;
mod flow;
pub mod interleaved;
mod order;
mod shapes;

use clsan_ir::{BlockId, EntityRef, Function, Op, Value};
pub use flow::{Flow, Route};
pub use order::{Node, Order};
use rustc_hash::FxHashMap;
pub use shapes::Uniformity;

/// Code that already works on vectors this long fills the registers by itself.
const MAX_VECTOR: usize = 7;

/// How the work-items of a launch fill the lanes, in the order of their linear local ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    /// A power of two. With 1, code is scalar.
    pub width: usize,
    /// The lanes of a vector differ only in their first id.
    pub in_one_row: bool,
    /// Every lane has a work-item.
    pub full: bool,
    /// An index that steps evenly may be taken to do so after it is widened, too.
    pub widening: Widening,
    /// They are used even where scalar code looks faster.
    pub is_forced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Widening {
    Proved,
    /// The launch is given up if it is not so.
    Checked,
    Unknown,
}

impl Lanes {
    pub const SCALAR: Self =
        Self { width: 1, in_one_row: true, full: true, widening: Widening::Unknown, is_forced: false };
}

/// The plan for one region.
pub struct Wide {
    pub order: Order,
    pub flow: Flow,
    /// By value, where it is defined. `None` only while the plan is being made.
    shapes: Vec<Option<Uniformity>>,
    /// By value: the position of its block.
    homes: Vec<usize>,
    /// The shapes of the parameters that wait at a loop's end, by its header and their position.
    next_round: FxHashMap<(BlockId, usize), Uniformity>,
}

impl Wide {
    pub fn shape(&self, value: Value) -> Uniformity {
        self.shapes[value.index()].unwrap_or(Uniformity::UNIFORM)
    }

    pub fn home(&self, value: Value) -> usize {
        self.homes[value.index()]
    }

    /// Whether lanes may have left a loop in different rounds between a value's definition and a use of it.
    pub fn is_left_behind(&self, value: Value, used_at: usize) -> bool {
        self.order.loops_left(self.home(value), used_at).any(|header| self.flow.is_ragged[header])
    }

    pub fn shape_at(&self, value: Value, position: usize) -> Uniformity {
        if self.is_left_behind(value, position) { Uniformity::Varying } else { self.shape(value) }
    }

    pub fn next_round_shape(&self, header: BlockId, param: usize) -> Uniformity {
        self.next_round.get(&(header, param)).copied().unwrap_or(Uniformity::UNIFORM)
    }
}

/// The plans of a kernel's regions.
pub struct Plan {
    pub regions: Vec<Wide>,
    /// The shape of what each slot keeps across sync points.
    pub slots: FxHashMap<u32, Uniformity>,
}

/// `None` when the kernel is better left scalar, or has a loop with two entries.
pub fn plan(regions: &[Function], lanes: Lanes, frame_bytes: u64) -> Option<Plan> {
    let suits = |inst: &clsan_ir::Inst| match inst.op {
        Op::Call(_) => false,
        Op::Load(_) => inst.results.len() <= MAX_VECTOR,
        _ => true,
    };
    (lanes.width > 1 && regions.iter().flat_map(Function::insts).all(suits)).then_some(())?;
    let plan = analyse(regions, lanes, frame_bytes)?;
    (lanes.is_forced || cost::lanes_pay(regions, &plan, lanes.width)).then_some(plan)
}

/// Whether all work-items of a group are sure to come to the same sync points in a kernel's body.
pub fn meets_in_step(body: &Function) -> bool {
    let lanes = Lanes { in_one_row: false, ..Lanes::SCALAR };
    let mut meetings = body
        .block_ids()
        .filter(|&block| body.block(block).insts.iter().any(|inst| matches!(inst.op, Op::Sync(_))))
        .peekable();
    meetings.peek().is_none()
        || analyse(std::slice::from_ref(body), lanes, 0).is_some_and(|plan| {
            let Wide { order, flow, .. } = &plan.regions[0];
            meetings.all(|block| flow.waiting[order.position(block)].is_empty())
        })
}

fn analyse(regions: &[Function], lanes: Lanes, frame_bytes: u64) -> Option<Plan> {
    let mut plan =
        Plan { regions: regions.iter().map(Wide::start).collect::<Option<_>>()?, slots: FxHashMap::default() };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (function, wide) in regions.iter().zip(&mut plan.regions) {
            changed |= shapes::Sweep { function, lanes, frame_bytes, slots: &mut plan.slots, changed: false }.run(wide);
            changed |= wide.route(function);
        }
    }
    Some(plan)
}

impl Wide {
    fn start(function: &Function) -> Option<Self> {
        let order = Order::new(function)?;
        let count = function.value_count();
        let mut homes = vec![0; count];
        for block in function.block_ids() {
            function.block(block).definitions().for_each(|value| homes[value.index()] = order.position(block));
        }
        let is_given = |value| function.constant(value).is_some() || function.params().contains(&value);
        let shapes = (0..count).map(|index| is_given(Value::new(index)).then_some(Uniformity::UNIFORM)).collect();
        Some(Self { flow: Flow::new(order.nodes.len()), order, shapes, homes, next_round: FxHashMap::default() })
    }
}
