//! Prints a region so that consecutive work-items run in the lanes of vectors, as [`clsan_passes::vectorise`] planned.
//!
//! Masks, block parameters and values that cross blocks go through stack slots, which LLVM's `mem2reg` removes.

mod atomics;
mod consecutive;
mod control;
mod each_lane;
mod gathers;
mod memory;
mod runs;
mod values;

use std::cell::{Cell, RefCell};
use std::mem::offset_of;
use std::ops::Deref;

use clsan_ir::abi::{Context, Hook};
use clsan_ir::{Cast, EntityRef, Inst, Op, Query, Type, Value};
use clsan_passes::vectorise::{RegionPlan, Uniformity, VectorPlan, Widening};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::printer::Printer;

/// Dividing a linear local id by a local size is exact as a product with a reciprocal of this many bits.
const RECIPROCAL_BITS: u32 = 32;
/// LLVM's time grows faster than a function's blocks.
const MAX_SIZE_WITH_FAST_PATHS: usize = 3000;

struct VectorPrinter<'a> {
    printer: Printer<'a>,
    plan: &'a VectorPlan,
    region: &'a RegionPlan,
    lanes: usize,
    /// Whether an access may have a second form for its common case.
    has_fast_paths: bool,
    /// The node being printed, and the name of its mask.
    position: Cell<usize>,
    mask: RefCell<String>,
    /// The values that are printed once for the whole group.
    hoisted: FixedBitSet,
    /// By value: whether another block uses it, and whether one does so after a divergent loop exit.
    escapes: Vec<(bool, bool)>,
    /// The names of the values that this node has already loaded, by value and by whether as a vector.
    loaded: RefCell<FxHashMap<(Value, bool), String>>,
    stack_slots: RefCell<FxHashMap<String, String>>,
}

impl<'a> Deref for VectorPrinter<'a> {
    type Target = Printer<'a>;

    fn deref(&self) -> &Self::Target {
        &self.printer
    }
}

pub fn region<'a>(printer: Printer<'a>, plan: &'a VectorPlan, number: usize, name: &str) -> String {
    printer.start_region(name);
    let head = printer.text.take();
    let hoisted = printer.hoist();
    let region = &plan.regions[number];
    let lanes = printer.executable.lanes.width;
    let (position, mask, loaded, stack_slots) = Default::default();
    let escapes = values::find_escapes(printer.function, region);
    let has_fast_paths = printer.function.size() <= MAX_SIZE_WITH_FAST_PATHS;
    let this = VectorPrinter {
        printer,
        plan,
        region,
        lanes,
        has_fast_paths,
        position,
        mask,
        hoisted,
        escapes,
        loaded,
        stack_slots,
    };
    this.start_vector();
    (0..region.order.nodes.len()).for_each(|position| this.node(position));
    put!(this, "%next_item = add i64 %item, {lanes}");
    put!(this, "%has_more = icmp ult i64 %next_item, %end");
    put!(this, "br i1 %has_more, label %vector, label %done");
    this.start_block("%done");
    put!(this, "ret void");
    let mut slots: Vec<_> =
        this.stack_slots.take().into_iter().map(|(name, ty)| format!("  {name} = alloca {ty}\n")).collect();
    slots.sort_unstable();
    head + &slots.concat() + &this.printer.finish("void")
}

impl VectorPrinter<'_> {
    /// Finds the ids and the mask of the next vector of work-items.
    fn start_vector(&self) {
        for side in ["width", "height"] {
            put!(self, "%{side}_less = udiv i64 {}, %{side}", 1u64 << RECIPROCAL_BITS);
            put!(self, "%{side}_reciprocal = add i64 %{side}_less, 1");
        }
        put!(self, "br label %vector");
        self.start_block("%vector");
        put!(self, "%item = phi i64 [%first, %entry], [%next_item, %b{}]", self.region.order.nodes.len() - 1);
        self.find_frame();
        let lanes = self.executable.lanes;
        let items = self.strided("%item", Type::I64, 1);
        if lanes.in_one_row {
            self.split_id("%item", |scalar| scalar.to_owned());
        } else {
            self.with_vector_types(|| self.split_id(&items, |scalar| self.splat(scalar, Type::I64)));
        }
        let words = self.vector(Type::I64);
        let end = self.splat("%end", Type::I64);
        match lanes.full {
            true => put!(self, "%all = icmp eq {words} zeroinitializer, zeroinitializer"),
            false => put!(self, "%all = icmp ult {words} {items}, {end}"),
        }
        for position in self.region.flow.reconverges.ones() {
            self.clear_waiting(position);
        }
        put!(self, "br label %b0");
    }

    fn split_id(&self, item: &str, spread: impl Fn(&str) -> String) {
        let ty = self.widened("i64");
        let bits = self.number(Type::I64, RECIPROCAL_BITS.into());
        for (whole, side, quotient, rest) in [(item, "%width", "%rows", "%id0"), ("%rows", "%height", "%id2", "%id1")] {
            let scaled = compute!(self, "mul {ty} {whole}, {}", spread(&format!("{side}_reciprocal")));
            put!(self, "{quotient} = lshr {ty} {scaled}, {bits}");
            let taken = compute!(self, "mul {ty} {quotient}, {}", spread(side));
            put!(self, "{rest} = sub {ty} {whole}, {taken}");
        }
    }

    fn inst(&self, inst: &Inst) {
        let args = &inst.args[..];
        let result = inst.results.first().copied();
        if result.is_some_and(|result| self.hoisted[result.index()]) {
            return;
        }
        let varies = result.is_some_and(|result| self.region.uniformity(result) == Uniformity::Varying);
        let is_uniform = !varies && args.iter().all(|&arg| self.uniformity(arg) == Uniformity::UNIFORM);
        match inst.op {
            Op::DeoptUnless if !is_uniform => {
                let failed = self.masked(&self.negated(&self.lanes_of(args[0])));
                self.abort_unless(self.test(&failed, "eq"));
            }
            Op::DeoptIfUninit if !is_uniform => {
                self.abort_if_uninit(self.test(&self.masked(&self.lanes_of(args[0])), "ne"))
            }
            Op::Cover(flag) if !is_uniform => self.cover(flag, self.test(&self.masked(&self.lanes_of(args[0])), "ne")),
            Op::Spill(slot) if self.plan.slots.get(&slot) == Some(&Uniformity::Varying) => self.as_vector(inst),
            Op::CallHook(Hook::Locate) if is_uniform => self.as_scalar(inst),
            Op::CallHookIf(hook @ (Hook::Poll | Hook::FlushStores | Hook::Track | Hook::TrackStore)) if !varies => {
                self.call_hook_once(hook, inst)
            }
            Op::AppendStore => {
                let entries = self.where_active(Type::I64, &self.lanes_of(args[1]), "zeroinitializer");
                let words = [entries].into_iter().chain(args.get(2).map(|&value| self.lanes_of(value)));
                let words: Vec<_> = words.map(|lanes| format!("{} {lanes}", self.vector(Type::I64))).collect();
                self.append_store(self.first_of(args[0]), &words, self.lanes, inst.results[0]);
            }
            Op::Load(_) | Op::UncheckedLoad if varies => self.load(args[0], &inst.results),
            Op::Store(_) if self.is_flag_store(inst, &self.hoisted) => self.flag_store(inst),
            Op::Store(_) if !is_uniform => self.store(args[0], &args[1..]),
            Op::MemMove(_) | Op::MemSet(_) if !is_uniform => self.for_each_lane(inst),
            Op::LibCall(_) if varies => self.for_each_lane(inst),
            Op::Atomic(atomic) => self.atomic(inst, atomic.op),
            Op::CallHook(_) | Op::CallHookIf(_) => self.for_each_lane(inst),
            Op::Query(query, axis) if varies => self.id(query, axis, inst.results[0]),
            Op::InterleavedElement(size) if varies => self.interleaved_element(inst, size),
            Op::Cast(cast @ (Cast::SExt | Cast::ZExt)) if !varies && !is_uniform => self.extend_index(cast, inst),
            _ if varies => self.as_vector(inst),
            _ => self.as_scalar(inst),
        }
        inst.results.iter().for_each(|&result| self.store_if_escaping(result));
    }

    fn as_scalar(&self, inst: &Inst) {
        self.with_names(inst.args.iter().map(|&arg| (arg, self.first_of(arg))).collect(), || self.printer.inst(inst));
    }

    fn as_vector(&self, inst: &Inst) {
        let names = inst.args.iter().map(|&arg| (arg, self.lanes_of(arg))).collect();
        self.with_names(names, || self.with_vector_types(|| self.printer.inst(inst)));
    }

    /// A local or global id, where a vector spans several rows of the group.
    fn id(&self, query: Query, axis: u8, result: Value) {
        let mut start = "0".to_owned();
        if query == Query::GlobalId {
            start = self.fresh();
            self.load_context(&start, "i64", offset_of!(Context, group_start) + 8 * usize::from(axis));
        }
        let start = self.splat(&start, Type::I64);
        put!(self, "%v{} = add {} {start}, %id{axis}", result.0, self.vector(Type::I64));
    }

    fn interleaved_element(&self, inst: &Inst, size: u8) {
        let row = self.fresh();
        let offsets = self.lanes_of(inst.args[0]);
        self.with_names(vec![(inst.args[0], offsets), (inst.results[0], row.clone())], || {
            self.with_vector_types(|| self.printer.inst(inst))
        });
        let to = inst.results[0].0;
        let strides = self.strides(Type::I64, size.into());
        put!(
            self,
            "%v{to} = getelementptr i8, {} {row}, {} {strides}",
            self.vector(Type::RAW_PTR),
            self.vector(Type::I64)
        );
    }

    /// Extends a strided index. An inactive lane may hold anything, so this starts from an active one.
    fn extend_index(&self, cast: Cast, inst: &Inst) {
        let from = inst.args[0];
        let to = inst.results[0].0;
        let Uniformity::Strided(step) = self.uniformity(from) else { return };
        let base = self.first_of(from);
        let bits = self.mask_bits(&self.mask.borrow());
        let by_lane = |lane: String| {
            let skipped = compute!(self, "mul i64 {lane}, {step}");
            let narrow = compute!(self, "trunc i64 {skipped} to i32");
            let index = compute!(self, "add i32 {base}, {narrow}");
            let extended = compute!(self, "{} i32 {index} to i64", cast.name());
            format!("sub i64 {extended}, {skipped}")
        };
        let by_first = by_lane(self.first_lane(&bits));
        put!(self, "%v{to} = {by_first}");
        if self.executable.lanes.widening == Widening::Checked {
            self.declare("i64 @llvm.ctlz.i64(i64, i1)");
            let above = compute!(self, "call i64 @llvm.ctlz.i64(i64 {bits}, i1 false)");
            let by_last = compute!(self, "{}", by_lane(compute!(self, "sub i64 63, {above}")));
            self.abort_unless(compute!(self, "icmp eq i64 %v{to}, {by_last}"));
        }
    }
}
