//! Bounds checks on a device. As on the CPU, an invalid access is carried out if it stays inside its allocation.
//! Otherwise it is dropped, and a read gives zero.
//!
//! OpenCL C 1.2 has no generic pointers, so an access whose object is known only at run time becomes a chain of tests,
//! with one copy of the access for each object that it may go to.

use std::mem::offset_of;

use clsan_ir::abi::Object;
use clsan_ir::memory_model::FENCE_LOCAL;
use clsan_ir::{
    Binary, BlockId, Builder, Compare, Constant, DeviceCheck, Function, Inst, MemFlags, Op, RuntimeCall, Space, SyncOp,
    Type, Value,
};
use rustc_hash::FxHashMap;

use super::{Descriptor, DeviceMemory, EPOCH, Lowering, MemoryKind, update};
use crate::AccessSite;
use crate::bounds::{AccessCheck, emit_conditions, emit_fits, known_object};
use crate::emit::{Aliases, if_else, if_then, rewrite_insts};

/// The outcome of one [`Op::CheckAccess`].
pub struct Checked<'a> {
    pub site: &'a AccessSite,
    /// The memories that the access may go to, each with the condition under which it is carried out there.
    pub targets: Vec<(DeviceMemory, Value)>,
    pub offset: Value,
    pub bytes: Value,
    is_dropped: Value,
    is_misaligned: Value,
}

impl<'a> Lowering<'a> {
    /// Also lowers the other instructions that name objects or fail a check.
    pub fn lower_accesses(&self, body: &mut Function) {
        let mut checked = FxHashMap::default();
        let steps = body.insts().filter(|inst| inst.op == Op::PtrAdd);
        let steps: FxHashMap<Value, (Value, u64)> =
            steps.filter_map(|step| Some((step.results[0], (step.args[0], body.bits(step.args[1])?)))).collect();
        rewrite_insts(body, |b, inst, aliases| match inst.op {
            Op::CheckAccess(_) => {
                checked.extend(AccessCheck::of(&inst).map(|check| (inst.results[0], self.check(b, check))))
            }
            Op::Load(_) | Op::Store(_) | Op::MemMove(_) | Op::MemSet(_) | Op::Atomic(_) => {
                aliases.set_all(&inst.results, &self.access(b, &inst, &checked));
            }
            Op::UncheckedLoad => {
                let (root, offset) = steps.get(&inst.args[0]).copied().unwrap_or((inst.args[0], 0));
                self.unchecked_load(b, inst, root, offset, aliases);
            }
            // Only inlined image functions have these.
            Op::DeoptUnless => {
                let failed = b.not(inst.args[0]);
                b.effect(Op::Record(DeviceCheck::Image), &[failed]);
            }
            Op::RuntimeCall(RuntimeCall::Trap(_)) => record(b, DeviceCheck::Trap),
            Op::Sync(SyncOp::Barrier(_)) => {
                let fences_local = b.binary_imm(Binary::And, inst.args[0], FENCE_LOCAL);
                update(b, EPOCH, Binary::Add, fences_local);
                b.push(inst);
            }
            Op::SubObject(_) => aliases.set(inst.results[0], inst.args[0]),
            Op::LifetimeStart | Op::Mirror(..) | Op::CallHookIf(_) => {}
            _ => b.push(inst),
        });
        self.bind_symbols(body);
    }

    /// Reads a field of an object, or part of an argument that is passed by value, at `offset` from `root`.
    fn unchecked_load(&self, b: &mut Builder, mut inst: Inst, root: Value, offset: u64, aliases: &mut Aliases) {
        let result = inst.results[0];
        if let Some(object) = known_object(b.function, root) {
            let in_geometry = (offset as usize).checked_sub(offset_of!(Object, geometry));
            let field = in_geometry.map_or(offset as usize, |skipped| offset_of!(Descriptor, geometry) + skipped);
            return aliases.set(result, b.word_as(self.field(object as usize, field), b.ty(result)));
        }
        let is_root = |memory: &&DeviceMemory| b.function.params().get(memory.object) == Some(&root);
        if let Some(&memory) = self.memories.iter().filter(is_root).find(|it| matches!(it.kind, MemoryKind::Value(_))) {
            inst.args[0] = self.constant_address(b, memory, offset);
        }
        b.push(inst);
    }

    /// Replaces the parameters and the addresses of variables with their descriptors' values, and objects with indices.
    fn bind_symbols(&self, body: &mut Function) {
        let params = std::mem::take(&mut body.block_mut(BlockId::ENTRY).params);
        let mut aliases = Aliases::new(body);
        let b = &mut Builder::new(body, BlockId::ENTRY);
        let used: Vec<Value> = b.function.blocks.iter().flat_map(|block| block.uses()).collect();
        for symbol in used {
            let word = match (b.function.constant(symbol), params.iter().position(|&param| param == symbol)) {
                _ if aliases.get(symbol) != symbol => continue,
                (Some(Constant::Object(index)), _) => b.i64(index.into()),
                (Some(Constant::Address(variable)), _) => {
                    self.field(self.kernel.object_of(variable) as usize, offset_of!(Descriptor, base))
                }
                (_, Some(object)) => self.field(object, offset_of!(Descriptor, argument)),
                _ => continue,
            };
            aliases.set(symbol, b.word_as(word, b.ty(symbol)));
        }
        aliases.apply(body);
    }

    /// The memories that an access may go to, each with the condition that it holds the pointer's object.
    fn candidates(&self, b: &mut Builder, object: Value, site: &AccessSite) -> Vec<(DeviceMemory, Value)> {
        let known = known_object(b.function, object);
        let space = if site.space == Space::Constant { Space::Global } else { site.space };
        let candidates = self.memories.iter().filter(|memory| match (memory.kind, known) {
            (MemoryKind::Value(_), _) if site.mode.writes() => false,
            (kind, _) if !kind.holds_data() => false,
            (_, Some(known)) => memory.object == known as usize,
            (kind, None) => space == kind.space() || space == Space::Generic,
        });
        let mut is_chosen =
            |index| if known.is_some() { b.bool(true) } else { b.compare_imm(Compare::Eq, object, index) };
        candidates.map(|&memory| (memory, is_chosen(memory.object as u64))).collect()
    }

    fn check(&self, b: &mut Builder, check: AccessCheck) -> Checked<'a> {
        let site = self.kernel.code.sites.access(check.site);
        let proved = self.target.proof.site(check.site);
        let mut targets = self.candidates(b, check.object, site);
        let address = b.to_word(check.pointer);
        let offset = b.sub(address, check.base);
        let is_nonempty = b.compare_imm(Compare::Ne, check.bytes, 0);
        let mut outcome = vec![is_nonempty, b.bool(false)];
        if !site.is_statically_valid && !proved.in_bounds {
            let field = |b: &mut Builder, field| {
                let values = targets.iter().map(|&(memory, chosen)| (chosen, self.field(memory.object, field)));
                values.fold(b.i64(0), |rest, (chosen, value)| b.select(chosen, value, rest))
            };
            let [is_inside, is_aligned, is_in_sub_object] = emit_conditions(b, check, site, field);
            let is_valid = [is_aligned, is_in_sub_object].into_iter().fold(is_inside, |all, holds| b.and(all, holds));
            let is_invalid = b.not(is_valid);
            let has_failed = b.and(is_invalid, is_nonempty);
            let on_failure = |b: &mut Builder| {
                let start = field(b, offset_of!(Descriptor, allocation_offset));
                let start = b.add(start, offset);
                let size = field(b, offset_of!(Descriptor, allocation_size));
                let is_in_allocation = emit_fits(b, start, check.bytes, size);
                record_invalid_access(b, site, is_in_allocation, is_aligned)
            };
            outcome = if_else(b, has_failed, on_failure, |_| outcome.clone());
        }
        targets.iter_mut().for_each(|(_, chosen)| *chosen = b.and(outcome[0], *chosen));
        let is_dropped = b.not(outcome[0]);
        let checked = Checked { site, targets, offset, bytes: check.bytes, is_dropped, is_misaligned: outcome[1] };
        if !proved.race_free {
            self.check_races(b, &checked);
        }
        checked
    }

    /// Emits `access` for each target, with the address there. Returns its results, or `zeros` if it is dropped.
    fn for_each_target(
        &self,
        b: &mut Builder,
        checked: &Checked,
        zeros: Vec<Value>,
        access: impl Fn(&mut Builder, Value) -> Vec<Value>,
    ) -> Vec<Value> {
        checked.targets.iter().fold(zeros, |results, &(memory, is_target)| {
            let access = |b: &mut Builder| {
                let address = self.address(b, memory, checked.offset);
                access(b, address)
            };
            if_else(b, is_target, access, |_| results)
        })
    }

    fn access(&self, b: &mut Builder, inst: &Inst, checked: &FxHashMap<Value, Checked>) -> Vec<Value> {
        let target = &checked[&inst.args[0]];
        let types: Vec<Type> = inst.results.iter().map(|&result| b.ty(result)).collect();
        let zeros = types.iter().map(|&ty| b.int(ty, 0)).collect();
        let &AccessSite { align, align_offset, volatile, atomic_scope, .. } = target.site;
        let flags = MemFlags { align, align_offset, volatile: volatile || atomic_scope.is_some() };
        self.for_each_target(b, target, zeros, |b, address| {
            let args = [&[address], &inst.args[1..]].concat();
            let emit = |b: &mut Builder, op: Op, args: &[Value]| b.emit(op, args, &types).to_vec();
            let if_aligned = match inst.op {
                Op::Load(_) => Op::Load(flags),
                Op::Store(_) => Op::Store(flags),
                Op::Atomic(_) if !target.site.mode.writes() => inst.op.clone(),
                Op::MemMove(_) => return self.copy(b, inst, address, &checked[&inst.args[1]]),
                _ => return emit(b, inst.op.clone(), &args),
            };
            let if_misaligned = |b: &mut Builder| match inst.op {
                Op::Store(_) => emit(b, Op::Store(MemFlags::aligned(1)), &args),
                _ => emit(b, Op::Load(MemFlags::aligned(1)), &[address]),
            };
            if_else(b, target.is_misaligned, if_misaligned, |b| emit(b, if_aligned, &args))
        })
    }

    /// A copy from a dropped source fills its target with zeros.
    fn copy(&self, b: &mut Builder, inst: &Inst, to: Value, source: &Checked) -> Vec<Value> {
        let zero = b.int(Type::I8, 0);
        if_then(b, source.is_dropped, |b| b.effect(Op::MemSet(MemFlags::UNCHECKED), &[to, zero, inst.args[2]]));
        self.for_each_target(b, source, Vec::new(), |b, from| {
            b.emit(inst.op.clone(), &[to, from, inst.args[2]], &[]).to_vec()
        })
    }
}

fn record(b: &mut Builder, check: DeviceCheck) {
    let always = b.bool(true);
    b.effect(Op::Record(check), &[always]);
}

/// Returns whether the access is carried out all the same, and whether it is misaligned.
fn record_invalid_access(b: &mut Builder, site: &AccessSite, is_in_allocation: Value, is_aligned: Value) -> Vec<Value> {
    record(b, DeviceCheck::Access);
    let is_misaligned = b.not(is_aligned);
    let mut is_carried_out = is_in_allocation;
    // No device has a misaligned read-modify-write, so the engine will run the whole launch on the CPU.
    if site.atomic_scope.is_some() && site.mode.writes() {
        let needs_cpu = b.and(is_in_allocation, is_misaligned);
        b.effect(Op::Record(DeviceCheck::MisalignedAtomic), &[needs_cpu]);
        is_carried_out = b.and(is_in_allocation, is_aligned);
    }
    let is_dropped = b.not(is_carried_out);
    b.effect(Op::Record(DeviceCheck::Dropped), &[is_dropped]);
    vec![is_carried_out, is_misaligned]
}
