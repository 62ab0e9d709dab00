//! Puts a guard before an access, and enters it in the table of sites.

use clsan_ir::abi::{Object, sub_object_tag};
use clsan_ir::memory_model::SCOPE_DEVICE;
use clsan_ir::{Atomic, AtomicOp, Builder, Cast, Constant, Function, Inst, MemFlags, Op, Type, Value};
use rustc_hash::FxHashSet;

use super::Tracer;
use crate::instrument::object_field;
use crate::{AccessSite, Mode, SiteKind, Sites};

impl Tracer<'_> {
    pub(super) fn guard_accesses(&mut self, inst: &mut Inst) {
        let lane_bytes = |b: &mut Builder, lanes: &[Value]| b.i64(lanes.len() as u64 * b.ty(lanes[0]).bytes());
        match &mut inst.op {
            Op::Load(access) => {
                let bytes = lane_bytes(&mut self.b, &inst.results);
                let is_seed = inst.results.iter().any(|result| self.seeds.contains(result));
                let atomic = is_seed.then_some((SCOPE_DEVICE as u8, Atomic { op: AtomicOp::Load, is_opencl1: false }));
                inst.args[0] = self.guard(inst.args[0], bytes, Mode::Read, *access, atomic);
                access.align = 0;
            }
            Op::Store(access) => {
                self.pointers(&inst.args[1..]).into_iter().for_each(|pointer| self.remember_if_stray(pointer));
                let bytes = lane_bytes(&mut self.b, &inst.args[1..]);
                inst.args[0] = self.guard(inst.args[0], bytes, Mode::Write, *access, None);
                access.align = 0;
            }
            Op::MemMove(access) => {
                // Later passes expect nothing between an access and its guards, and finding an origin may add code.
                let [target, source] = [0, 1].map(|at| self.origin_of_block(inst.args[at], inst.args[2]));
                inst.args[1] = self.guard_in(source, inst.args[1], inst.args[2], Mode::Read, *access, None);
                inst.args[0] = self.guard_in(target, inst.args[0], inst.args[2], Mode::Write, *access, None);
            }
            Op::MemSet(access) => {
                let origin = self.origin_of_block(inst.args[0], inst.args[2]);
                inst.args[0] = self.guard_in(origin, inst.args[0], inst.args[2], Mode::Write, *access, None);
            }
            Op::Atomic(atomic) => {
                let size = inst.results.first().or(inst.args.last()).map_or(1, |&value| self.b.ty(value).bytes());
                let mode = match atomic.op {
                    AtomicOp::Load => Mode::Read,
                    AtomicOp::Store => Mode::Write,
                    _ => Mode::Update,
                };
                let scope = self.b.bits(inst.args[2]).unwrap_or(SCOPE_DEVICE) as u8;
                let bytes = self.b.i64(size);
                inst.args[0] =
                    self.guard(inst.args[0], bytes, mode, MemFlags::aligned(size as u32), Some((scope, *atomic)));
            }
            _ => {}
        }
    }

    /// A copy or a fill of a constant size may be that of a whole struct, through a pointer to one of its members.
    fn origin_of_block(&mut self, pointer: Value, bytes: Value) -> [Value; 4] {
        match self.b.bits(bytes) {
            Some(size) => self.origin_as_struct(pointer, Some(size)),
            None => self.origin(pointer),
        }
    }

    /// Gives the pointer that the access should use. `atomic` holds the scope and the operation.
    fn guard(
        &mut self,
        pointer: Value,
        bytes: Value,
        mode: Mode,
        access: MemFlags,
        atomic: Option<(u8, Atomic)>,
    ) -> Value {
        let origin = self.origin(pointer);
        self.guard_in(origin, pointer, bytes, mode, access, atomic)
    }

    fn guard_in(
        &mut self,
        [object, base, start, tag]: [Value; 4],
        pointer: Value,
        bytes: Value,
        mode: Mode,
        access: MemFlags,
        atomic: Option<(u8, Atomic)>,
    ) -> Value {
        let ty = self.b.ty(pointer);
        let site = AccessSite {
            mode,
            atomic_scope: atomic.map(|(scope, _)| scope),
            is_opencl1: atomic.is_some_and(|(_, atomic)| atomic.is_opencl1),
            is_exchange: atomic.is_some_and(|(_, atomic)| atomic.op == AtomicOp::CompareExchange),
            space: if let Type::Ptr(space) = ty { space } else { clsan_ir::Space::Generic },
            align: access.align.max(1),
            align_offset: access.align_offset,
            volatile: access.volatile,
            bytes: self.b.bits(bytes),
            proved: self
                .known
                .get(pointer)
                .zip(self.b.bits(bytes))
                .is_some_and(|(known, bytes)| known.admits(access, bytes)),
        };
        let site = self.sites.add(self.b.loc, SiteKind::Access(site));
        let poisoned = self.b.bool(false);
        self.b.emit(Op::CheckAccess(site), &[pointer, object, base, start, tag, bytes, poisoned], &[ty, Type::RAW_PTR])
            [0]
    }
}

/// Guards an access at an offset into a parameter's object, for code that is added after [`add_guards`].
pub fn guard_parameter(
    b: &mut Builder,
    sites: &mut Sites,
    parameter: u32,
    offset: Value,
    mode: Mode,
    bytes: u64,
) -> Value {
    let site = AccessSite {
        mode,
        atomic_scope: None,
        volatile: false,
        is_opencl1: false,
        is_exchange: false,
        space: clsan_ir::Space::Global,
        align: 1,
        align_offset: 0,
        bytes: Some(bytes),
        proved: false,
    };
    let ty = Type::Ptr(site.space);
    let site = sites.add(b.loc, SiteKind::Access(site));
    let object = b.function.add_constant(Type::RAW_PTR, Constant::Object(parameter));
    let base = object_field(b, object, std::mem::offset_of!(Object, base));
    let start = b.value(Op::UncheckedLoad, &[object], ty);
    let args =
        [b.ptr_add(start, offset), object, base, b.i64(0), b.i64(sub_object_tag::NONE), b.i64(bytes), b.bool(false)];
    b.emit(Op::CheckAccess(site), &args, &[ty, Type::RAW_PTR])[0]
}

/// The values that a compare-exchange expects. The usual loop takes its first guess with a plain read, and since
/// the exchange checks the guess, that read counts as atomic.
pub fn compare_exchange_seeds(function: &Function) -> FxHashSet<Value> {
    let is_exchange = |inst: &&Inst| matches!(inst.op, Op::Atomic(atomic) if atomic.op == AtomicOp::CompareExchange);
    let mut pending: Vec<Value> = function.insts().filter(is_exchange).map(|inst| inst.args[3]).collect();
    let mut seeds = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if seeds.insert(value) {
            let casts = function.insts().filter(|inst| inst.op == Op::Cast(Cast::Bitcast) && inst.results[0] == value);
            pending.extend(casts.map(|inst| inst.args[0]));
            for edge in function.blocks.iter().flat_map(|block| block.end.edges()) {
                let params = &function.block(edge.target).params;
                pending.extend(params.iter().position(|&param| param == value).map(|position| edge.args[position]));
            }
        }
    }
    seeds
}
