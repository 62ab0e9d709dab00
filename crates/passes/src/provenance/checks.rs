//! Inserts the [`Op::CheckAccess`] before an access, and adds its site.

use clsan_ir::abi::{Object, sub_object_tag};
use clsan_ir::memory_model::SCOPE_DEVICE;
use clsan_ir::{AtomicOp, Builder, Cast, Constant, Function, Inst, MemFlags, Op, Space, Type, Value};
use rustc_hash::FxHashSet;

use super::{Provenance, Tracer};
use crate::emit::object_field;
use crate::{AccessSite, Discarded, Mode, SiteKind, Sites};

impl Tracer<'_> {
    pub(super) fn check_accesses(&mut self, inst: &mut Inst) {
        let lane_bytes = |b: &mut Builder, lanes: &[Value]| b.i64(lanes.len() as u64 * b.ty(lanes[0]).bytes());
        let (bytes, site) = match &mut inst.op {
            Op::Load(flags) => {
                let is_seed = inst.results.iter().any(|result| self.seeds.contains(result));
                let site =
                    AccessSite { atomic_scope: is_seed.then_some(SCOPE_DEVICE as u8), ..site(Mode::Read, *flags) };
                flags.align = 0;
                (lane_bytes(&mut self.b, &inst.results), site)
            }
            Op::Store(flags) => {
                self.pointers(&inst.args[1..]).into_iter().for_each(|pointer| self.note_escape(pointer));
                let site = site(Mode::Write, *flags);
                flags.align = 0;
                (lane_bytes(&mut self.b, &inst.args[1..]), site)
            }
            Op::MemMove(flags) | Op::MemSet(flags) => {
                let flags = *flags;
                let pointers = if matches!(inst.op, Op::MemMove(_)) { 2 } else { 1 };
                // Finding a provenance may emit code, which must not come between a check and its access.
                let provenances: Vec<_> =
                    (0..pointers).map(|at| self.provenance_of_block(inst.args[at], inst.args[2])).collect();
                for (at, mode) in [Mode::Write, Mode::Read].into_iter().enumerate().take(pointers).rev() {
                    inst.args[at] = self.check(provenances[at], inst.args[at], inst.args[2], site(mode, flags));
                }
                return;
            }
            Op::Atomic(atomic) => {
                let size = inst.results.first().or(inst.args.last()).map_or(1, |&value| self.b.ty(value).bytes());
                let mode = match atomic.op {
                    AtomicOp::Load => Mode::Read,
                    AtomicOp::Store => Mode::Write,
                    _ => Mode::Update,
                };
                let site = AccessSite {
                    atomic_scope: Some(self.b.bits(inst.args[2]).unwrap_or(SCOPE_DEVICE) as u8),
                    is_opencl1: atomic.is_opencl1,
                    is_compare_exchange: atomic.op == AtomicOp::CompareExchange,
                    ..site(mode, MemFlags::aligned(size as u32))
                };
                (self.b.i64(size), site)
            }
            _ => return,
        };
        let provenance = self.provenance(inst.args[0]);
        inst.args[0] = self.check(provenance, inst.args[0], bytes, site);
    }

    /// A copy or a fill of a constant size may cover a whole struct, through a pointer to one of its members.
    fn provenance_of_block(&mut self, pointer: Value, bytes: Value) -> Provenance {
        match self.b.bits(bytes) {
            Some(size) => self.provenance_as_struct(pointer, Some(size)),
            None => self.provenance(pointer),
        }
    }

    fn check(&mut self, provenance: Provenance, pointer: Value, bytes: Value, mut site: AccessSite) -> Value {
        let flags = MemFlags { align: site.align, align_offset: site.align_offset, volatile: site.volatile };
        let address = self.known.get(pointer).zip(self.b.bits(bytes));
        site.is_statically_valid = address.is_some_and(|(address, bytes)| address.admits(flags, bytes));
        emit_check(&mut self.b, self.sites, provenance, pointer, bytes, site)
    }
}

/// The site of a non-atomic access. [`emit_check`] fills in its space and size.
fn site(mode: Mode, flags: MemFlags) -> AccessSite {
    AccessSite {
        mode,
        atomic_scope: None,
        volatile: flags.volatile,
        is_opencl1: false,
        is_compare_exchange: false,
        accumulates: false,
        space: Space::Generic,
        align: flags.align.max(1),
        align_offset: flags.align_offset,
        bytes: None,
        is_statically_valid: false,
        discarded: Discarded::default(),
    }
}

/// Returns the pointer that the access should use.
fn emit_check(
    b: &mut Builder,
    sites: &mut Sites,
    provenance: Provenance,
    pointer: Value,
    bytes: Value,
    site: AccessSite,
) -> Value {
    let [object, base, start, tag] = provenance;
    let ty = b.ty(pointer);
    let space = if let Type::Ptr(space) = ty { space } else { site.space };
    let site = sites.add(b.loc, SiteKind::Access(AccessSite { space, bytes: b.bits(bytes), ..site }));
    let poisoned = b.bool(false);
    b.emit(Op::CheckAccess(site), &[pointer, object, base, start, tag, bytes, poisoned], &[ty, Type::RAW_PTR])[0]
}

/// Checks an access at an offset into a parameter's object, for code that is added after this pass. The access must be
/// the next instruction, and use the pointer that this returns.
pub fn check_parameter_access(
    b: &mut Builder,
    sites: &mut Sites,
    index: u32,
    offset: Value,
    mode: Mode,
    bytes: u64,
) -> Value {
    let object = b.function.add_constant(Type::RAW_PTR, Constant::Object(index));
    let base = object_field(b, object, std::mem::offset_of!(Object, base));
    let start = b.value(Op::UncheckedLoad, &[object], Type::Ptr(Space::Global));
    let pointer = b.ptr_add(start, offset);
    let provenance = [object, base, b.i64(0), b.i64(sub_object_tag::NONE)];
    let bytes = b.i64(bytes);
    emit_check(b, sites, provenance, pointer, bytes, site(mode, MemFlags::aligned(1)))
}

/// The values that a compare-exchange expects. The usual retry loop reads its first guess with a plain load. Since the
/// exchange validates the guess, that load counts as atomic.
pub fn compare_exchange_seeds(function: &Function) -> FxHashSet<Value> {
    let is_compare_exchange =
        |inst: &&Inst| matches!(inst.op, Op::Atomic(atomic) if atomic.op == AtomicOp::CompareExchange);
    let mut pending: Vec<Value> = function.insts().filter(is_compare_exchange).map(|inst| inst.args[3]).collect();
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
