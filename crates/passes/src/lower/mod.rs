//! The last steps for the CPU. Afterwards only arithmetic, unchecked accesses, calls and hooks are left.
//!
//! A work-item's frame holds its private variables, their shadow, the exchange area, which passes the arguments and
//! results of runtime calls and sync points, the [kept values](crate::values), and the [`held`] ones. Its
//! interleaved memory holds the interleaved private arrays, and the values that are spilled across sync points.

mod held;
mod math;
mod reconverge;
mod regions;
mod symbols;

use clsan_ir::abi::Hook;
use clsan_ir::{Builder, ExecutionScope, Function, Inst, MemFlags, Op, SourceLocId, SyncOp, Type, Value};

use crate::canonicalise::simplify;
use crate::code::debug_verify;
use crate::emit::{abort_if_zero, hook_args, rewrite_insts};
use crate::instrument::iterations;
use crate::values::{SLOT_BYTES, SLOT_POISONED};
use crate::vectorise::{self, Lanes, Widening};
use crate::{Code, MAX_ALIGN, ObjectKind, PreparedKernel, SiteKind, Sites};

/// A barrier, collective, asynchronous copy, yield or step: a point where work-items wait for one another.
#[derive(Clone, Debug)]
pub struct SyncPoint {
    pub sync: SyncOp,
    pub loc: SourceLocId,
    /// The type of each argument, and its value if that is constant. The others are in the exchange area.
    pub args: Vec<(Type, Option<u64>)>,
    pub results: usize,
    /// Its last argument tells in which iteration of its loops a work-item is.
    pub counts_iterations: bool,
    /// For a shuffle, the word of the exchange area in which a work-item that is elsewhere has its value.
    pub held: Option<usize>,
}

pub struct Executable {
    /// Region `n` runs one work-item from sync point `n`, or from the start for 0. It returns the id of the next sync
    /// point, or [`clsan_ir::abi::FINISHED`].
    pub regions: Vec<Function>,
    pub helpers: Vec<Function>,
    pub sites: Sites,
    /// The first has the id 1.
    pub sync_points: Vec<SyncPoint>,
    /// The offset of the exchange area, an array of `u64`.
    pub exchange: u64,
    /// The offset of the slots of [`Op::Keep`].
    pub kept: u64,
    pub frame_bytes: u64,
    /// The size of one work-item's interleaved memory.
    pub interleaved_bytes: u64,
    pub lanes: Lanes,
    /// `None` for scalar code.
    pub plan: Option<vectorise::VectorPlan>,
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

    /// Whether the engine never looks at the frames of speculative code, and work-items leave nothing there.
    pub fn has_hidden_frames(&self) -> bool {
        let shows_frame = |inst: &Inst| {
            let (Op::CallHook(hook) | Op::CallHookIf(hook)) = inst.op else { return false };
            matches!(hook, Hook::RuntimeCall | Hook::Locate | Hook::PointerEscaped)
        };
        self.sync_points.is_empty()
            && !self.regions.iter().chain(&self.helpers).flat_map(Function::insts).any(shows_frame)
    }

    /// Whether only an interrupt can abort the code, so that its writes never have to be undone.
    pub fn is_infallible(&self) -> bool {
        let spins = self.sites.iter().any(|site| matches!(site.kind, SiteKind::Loop { has_state: true, .. }));
        let cannot_abort = |function: &Function| {
            let count = |wanted: Op| function.insts().filter(|inst| inst.op == wanted).count();
            // Each poll has one test of its result.
            count(Op::DeoptUnless) + count(Op::DeoptIfUninit) == count(Op::CallHookIf(Hook::Poll))
        };
        !spins
            && self.sync_points.is_empty()
            && self.lanes.widening != Widening::Checked
            && self.regions.iter().chain(&self.helpers).all(cannot_abort)
    }
}

pub fn lower(mut code: Code, kernel: &PreparedKernel, lanes: Lanes) -> Executable {
    code.rewrite_body(|body, _| iterations::count(body, &kernel.divergent_sync_points));
    crate::lockstep::inline_helpers(&mut code);
    code.rewrite_body(|body, _| reconverge::rank_points(body));
    let exchange = 2 * kernel.private_bytes;
    let insts = code.functions().flat_map(Function::insts);
    let exchanged = insts.filter(|inst| matches!(inst.op, Op::RuntimeCall(_) | Op::Sync(_)));
    let words = exchanged.map(|inst| inst.args.len().max(inst.results.len())).max().unwrap_or(0);
    code.rewrite(|function, sites, _| lower_runtime_calls(function, sites, exchange));
    let kept = exchange + 8 * words as u64;
    let has_keeps = code.functions().flat_map(Function::insts).any(|inst| matches!(inst.op, Op::Keep(_)));
    let kept_bytes = if has_keeps { u64::from(kernel.variables.slots) * SLOT_BYTES } else { 0 };
    if has_keeps {
        code.rewrite(|function, _, _| lower_keeps(function, kept));
    }
    if kernel.is_debugged {
        code.rewrite(|function, _, _| lower_mirrors(function, kernel));
    }
    code.rewrite_body(|body, _| symbols::load_arguments(body));
    code.rewrite(|function, _, _| math::expand(function));
    code.rewrite(|function, _, _| simplify(function));
    let has_interleaved = code.body.insts().any(|inst| matches!(inst.op, Op::InterleavedElement(_)));
    // The held values come last, and are addressed as further words of the exchange area.
    let mut words = ((kept + kept_bytes - exchange) / 8) as usize;
    let held = held::hold_shuffled_values(&mut code.body, exchange, &mut words);
    let split = regions::split(code.body, kernel, exchange, &held, if has_interleaved { exchange } else { 0 });
    let mut regions = split.regions;
    let mut helpers = code.helpers;
    for function in regions.iter_mut().chain(&mut helpers) {
        debug_verify(function);
        symbols::bind(function, kernel);
        debug_verify(function);
    }
    let align = if kernel.private_bytes == 0 { 8 } else { kernel.private_bytes.next_power_of_two().min(MAX_ALIGN) };
    let frame_bytes = (exchange + 8 * words as u64).next_multiple_of(align.max(kernel.private_align));
    // Lanes of one vector cannot wait for one another in different iterations of a loop.
    let is_partial =
        |sync| matches!(sync, SyncOp::Collective(ExecutionScope::Active, _) | SyncOp::Barrier(ExecutionScope::Active));
    let splits_sub_groups = split.points.iter().any(|point| is_partial(point.sync));
    let plan = if splits_sub_groups { None } else { vectorise::plan(&regions, lanes, frame_bytes) };
    let sites = code.sites;
    let sync_points = split.points;
    let interleaved_bytes = split.interleaved_bytes.next_multiple_of(8);
    let lanes = if plan.is_some() { lanes } else { Lanes::SCALAR };
    Executable { regions, helpers, sites, sync_points, exchange, kept, frame_bytes, interleaved_bytes, lanes, plan }
}

/// Turns each [`Op::RuntimeCall`] into a hook, whose arguments and results go through the exchange area.
fn lower_runtime_calls(function: &mut Function, sites: &mut Sites, exchange: u64) {
    rewrite_insts(function, |b, inst, aliases| {
        let Op::RuntimeCall(runtime_call) = inst.op else { return b.push(inst) };
        let slots = || (exchange..).step_by(8);
        slots().zip(&inst.args).for_each(|(slot, &arg)| store_word(b, slot, arg));
        let args = inst.args.iter().map(|&arg| b.ty(arg)).collect();
        let site = sites.add(inst.loc, SiteKind::RuntimeCall { runtime_call, args, results: inst.results.len() });
        let args = hook_args(b, site, &[]);
        let goes_on = b.value(Op::CallHook(Hook::RuntimeCall), &args, Type::I64);
        abort_if_zero(b, goes_on);
        slots().zip(&inst.results).for_each(|(slot, &result)| aliases.set(result, load_word(b, slot, b.ty(result))));
    });
}

fn lower_keeps(function: &mut Function, kept: u64) {
    rewrite_insts(function, |b, inst, _| {
        let Op::Keep(slot) = inst.op else { return b.push(inst) };
        for (offset, &value) in [0, SLOT_POISONED].into_iter().zip(&inst.args) {
            let address = frame_address(b, kept + u64::from(slot) * SLOT_BYTES + offset);
            let value = if b.ty(value) == Type::I1 { b.resize(value, Type::I8, false) } else { value };
            b.store(MemFlags::UNCHECKED, address, &[value]);
        }
    });
}

fn lower_mirrors(function: &mut Function, kernel: &PreparedKernel) {
    rewrite_insts(function, |b, inst, _| {
        let Op::Mirror(variable, offset) = inst.op else { return b.push(inst) };
        if let ObjectKind::Private { offset: start, .. } = kernel.objects[kernel.object_of(variable) as usize] {
            let address = frame_address(b, start + u64::from(offset));
            crate::mirrors::store(b, address, &inst.args);
        }
    });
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
