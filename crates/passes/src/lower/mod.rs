//! The last steps before a back end: afterwards only arithmetic, raw accesses, calls and hooks are left.
//!
//! A work-item's frame holds its private variables, their written-state, and the exchange area through which it
//! talks to the executor. Its column memory holds the arrays that are laid out by lanes, and the values that it keeps
//! across barriers.

mod math;
mod reconverge;
mod regions;
mod runtime_calls;
mod symbols;

use clsan_ir::abi::Hook;
use clsan_ir::{Builder, ExecutionScope, Function, MemFlags, Op, SourceLocId, SyncOp, Type, Value};

use crate::canonicalise::simplify;
use crate::kernel::{Code, MAX_ALIGN, debug_verify};
use crate::vectorise::{
    Lanes, Widening, {self},
};
use crate::{PreparedKernel, SiteKind, Sites};

/// Where work-items wait for one another.
#[derive(Clone, Debug)]
pub struct SyncPoint {
    pub sync: SyncOp,
    pub loc: SourceLocId,
    /// The type of each argument, and its value if that is constant. The others are in the exchange area.
    pub args: Vec<(Type, Option<u64>)>,
    pub results: usize,
}

pub struct Executable {
    /// Each runs one work-item, from the start or from the sync point of its number, and returns its next stop.
    pub regions: Vec<Function>,
    pub helpers: Vec<Function>,
    pub sites: Sites,
    /// Stop 1 is the first of these.
    pub sync_points: Vec<SyncPoint>,
    /// The offset of the exchange area, an array of `u64`.
    pub exchange: u64,
    pub frame_bytes: u64,
    /// The column memory of one work-item.
    pub interleaved_bytes: u64,
    pub lanes: Lanes,
    /// `None` for scalar code.
    pub plan: Option<vectorise::Plan>,
}

impl Executable {
    /// How many frames a group needs. Without sync points, work-items run to their end in turn and share them.
    pub fn frames(&self, items: usize) -> usize {
        if self.sync_points.is_empty() { self.lanes.width } else { items.next_multiple_of(self.lanes.width) }
    }

    /// What to mask a linear local id with to get the number of its frame.
    pub fn frame_mask(&self) -> u64 {
        if self.sync_points.is_empty() { self.lanes.width as u64 - 1 } else { u64::MAX }
    }

    /// Whether nothing but a request from outside can stop the code, so that it never has to be undone.
    pub fn is_infallible(&self) -> bool {
        let spins = self.sites.iter().any(|site| matches!(site.kind, SiteKind::Loop { has_state: true, .. }));
        let is_sure = |function: &Function| {
            let count = |wanted: Op| function.insts().filter(|inst| inst.op == wanted).count();
            // Each poll comes with one test of its answer.
            count(Op::DeoptUnless) == count(Op::CallHookIf(Hook::Poll))
        };
        !spins
            && self.sync_points.is_empty()
            && self.lanes.widening != Widening::Checked
            && self.regions.iter().chain(&self.helpers).all(is_sure)
    }
}

pub fn finish(mut code: Code, kernel: &PreparedKernel, lanes: Lanes) -> Executable {
    crate::waits::add_states(&mut code.body, &code.sites);
    reconverge::rank_points(&mut code.body);
    debug_verify(&code.body);
    let exchange = 2 * kernel.private_bytes;
    let exchanged = code
        .functions()
        .flat_map(|function| function.insts())
        .filter(|inst| matches!(inst.op, Op::RuntimeCall(_) | Op::Sync(_)));
    let words = exchanged.map(|inst| inst.args.len().max(inst.results.len())).max().unwrap_or(0);
    runtime_calls::lower(&mut code, exchange);
    symbols::load_arguments(&mut code.body);
    code.rewrite(|function, _, _| {
        math::expand(function);
        simplify(function);
    });
    let has_interleaved = code.body.insts().any(|inst| matches!(inst.op, Op::InterleavedElement(_)));
    let split = regions::split(code.body, exchange, if has_interleaved { exchange } else { 0 });
    let mut regions = split.regions;
    let mut helpers = code.helpers;
    for function in regions.iter_mut().chain(&mut helpers) {
        debug_verify(function);
        symbols::bind(function, kernel);
        debug_verify(function);
    }
    let align = if kernel.private_bytes == 0 { 8 } else { kernel.private_bytes.next_power_of_two().min(MAX_ALIGN) };
    let frame_bytes = (exchange + 8 * words as u64).next_multiple_of(align.max(kernel.private_align));
    // Lanes cannot wait for one another in different rounds of a loop.
    let is_partial =
        |sync| matches!(sync, SyncOp::Collective(ExecutionScope::Active, _) | SyncOp::Barrier(ExecutionScope::Active));
    let splits_sub_groups = split.points.iter().any(|point| is_partial(point.sync));
    let plan = if splits_sub_groups { None } else { vectorise::plan(&regions, lanes, frame_bytes) };
    let sites = code.sites;
    let sync_points = split.points;
    let interleaved_bytes = split.interleaved_bytes.next_multiple_of(8);
    let lanes = if plan.is_some() { lanes } else { Lanes::SCALAR };
    Executable { regions, helpers, sites, sync_points, exchange, frame_bytes, interleaved_bytes, lanes, plan }
}

fn frame_address(b: &mut Builder, offset: u64) -> Value {
    let frame = b.value(Op::Frame, &[], Type::RAW_PTR);
    b.ptr_add_imm(frame, offset)
}

fn store_word(b: &mut Builder, offset: u64, value: Value) {
    let address = frame_address(b, offset);
    let word = b.to_word(value);
    b.store(MemFlags::UNCHECKED, address, &[word]);
}

fn load_word(b: &mut Builder, offset: u64, ty: Type) -> Value {
    let address = frame_address(b, offset);
    let word = b.load(MemFlags::UNCHECKED, address, Type::I64, 1)[0];
    b.word_as(word, ty)
}
