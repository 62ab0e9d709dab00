//! Pointer provenance, as in SoftBound: gives each pointer the bounds of the object that it was derived from, and
//! inserts an [`Op::CheckAccess`] before each access.
//!
//! The provenance travels beside the pointer as four more values, through blocks and calls. Unlike in SoftBound it is
//! not stored in memory: a pointer that is loaded, or is made from an untraceable integer, is looked up by its address,
//! and loses any sub-object bounds.

mod checks;
mod container_of;
mod spaces;

pub use checks::check_parameter_access;
use checks::compare_exchange_seeds;
use clsan_ir::abi::{Hook, Object, sub_object_tag};
use clsan_ir::{
    Binary, BlockId, Builder, Cast, Compare, Constant, EntityRef, Inst, Module, Op, RuntimeCall, Terminator, Type,
    Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::bounds::{emit_within_sub_object, known_object};
use crate::canonicalise::{KnownAddresses, simplify};
use crate::emit::object_field;
use crate::{PreparedKernel, Sites};

/// The object, its base address, and the start and [`sub_object_tag`] of the sub-object.
type Provenance = [Value; 4];
const PROVENANCE_TYPES: [Type; 4] = [Type::RAW_PTR, Type::I64, Type::I64, Type::I64];

pub fn insert_checks(module: &Module, kernel: &mut PreparedKernel) {
    let mut code = kernel.code.clone();
    let object_spaces = spaces::of_objects(module, kernel);
    code.rewrite(|function, sites, is_body| {
        let known = KnownAddresses::new(module, function);
        let seeds = compare_exchange_seeds(function);
        let (provenances, integers) = Default::default();
        let b = Builder::new(function, BlockId::ENTRY);
        Tracer { module, kernel, sites, b, known, seeds, provenances, integers }.run(is_body);
        simplify(function);
        // ESIMD addresses memory by integers, whose space is only inferred.
        if !kernel.is_esimd {
            spaces::check(function, sites, &object_spaces);
        }
    });
    kernel.code = code;
}

struct Tracer<'a> {
    module: &'a Module,
    kernel: &'a PreparedKernel,
    sites: &'a mut Sites,
    b: Builder<'a>,
    known: KnownAddresses,
    seeds: FxHashSet<Value>,
    provenances: FxHashMap<Value, Provenance>,
    /// The integers that are derived from one pointer, or with `None` from several.
    integers: FxHashMap<Value, Option<Provenance>>,
}

impl Tracer<'_> {
    fn run(mut self, is_body: bool) {
        for block in self.b.function.block_ids().skip(usize::from(is_body)) {
            for param in self.pointers(&self.b.function.block(block).params) {
                self.provenances.insert(param, PROVENANCE_TYPES.map(|ty| self.b.function.add_param(block, ty)));
            }
        }
        let returned = self.b.function.results.iter().filter(|ty| ty.is_pointer()).count();
        self.b.function.results.extend(PROVENANCE_TYPES.repeat(returned));
        // Blocks are in reverse postorder, so definitions come before their uses.
        for block in self.b.function.block_ids() {
            let insts = self.b.take(block);
            if is_body && block == BlockId::ENTRY {
                self.trace_parameters();
            }
            insts.into_iter().for_each(|inst| self.inst(inst));
            let mut end = std::mem::take(&mut self.b.function.block_mut(block).end);
            if let Terminator::Return(values) = &mut end {
                values.extend(self.provenances_of(values));
            }
            end.edges_mut().iter_mut().for_each(|edge| edge.args.extend(self.provenances_of(&edge.args)));
            self.b.function.block_mut(block).end = end;
        }
    }

    fn trace_parameters(&mut self) {
        for (index, param) in (0..).zip(self.b.function.params().to_vec()) {
            let object = self.b.function.add_constant(Type::RAW_PTR, Constant::Object(index));
            let base = object_field(&mut self.b, object, std::mem::offset_of!(Object, base));
            let provenance = self.whole(object, base);
            self.provenances.insert(param, provenance);
        }
    }

    fn pointers(&self, values: &[Value]) -> Vec<Value> {
        values.iter().copied().filter(|&value| self.b.ty(value).is_pointer()).collect()
    }

    fn provenances_of(&mut self, values: &[Value]) -> Vec<Value> {
        self.pointers(values).into_iter().flat_map(|pointer| self.provenance(pointer)).collect()
    }

    fn whole(&mut self, object: Value, base: Value) -> Provenance {
        [object, base, self.b.i64(0), self.b.i64(sub_object_tag::NONE)]
    }

    fn provenance(&mut self, pointer: Value) -> Provenance {
        if let Some(&provenance) = self.provenances.get(&pointer) {
            return provenance;
        }
        let (index, base) = match self.b.function.constant(pointer) {
            Some(Constant::Address(variable)) => {
                (self.kernel.object_of(variable), self.b.function.add_constant(Type::I64, Constant::Address(variable)))
            }
            _ => (self.kernel.nowhere(), self.b.i64(0)),
        };
        let object = self.b.function.add_constant(Type::RAW_PTR, Constant::Object(index));
        self.whole(object, base)
    }

    fn inst(&mut self, mut inst: Inst) {
        self.b.loc = inst.loc;
        self.check_accesses(&mut inst);
        match inst.op {
            Op::Call(_) => {
                inst.args.extend(self.provenances_of(&inst.args));
                for result in self.pointers(&inst.results) {
                    let provenance = PROVENANCE_TYPES.map(|ty| self.b.function.add_value(ty));
                    inst.results.extend(provenance);
                    self.provenances.insert(result, provenance);
                }
                return self.b.push(inst);
            }
            // The engine makes these accesses itself.
            Op::Sync(clsan_ir::SyncOp::AsyncCopy { .. } | clsan_ir::SyncOp::WaitEvents) => {
                for pointer in self.pointers(&inst.args) {
                    inst.args.extend_from_slice(&self.provenance(pointer)[..2]);
                }
            }
            Op::RuntimeCall(RuntimeCall::SpaceOf) => inst.args.push(self.provenance(inst.args[0])[0]),
            _ => self.trace_integer(&inst),
        }
        let results = self.pointers(&inst.results);
        let kept = if matches!(inst.op, Op::SubObject(_) | Op::ContainerOf) { 1 } else { inst.args.len() };
        let op = if inst.op == Op::ContainerOf { Op::Cast(Cast::Bitcast) } else { inst.op.clone() };
        self.b.push(Inst { op, args: inst.args[..kept].into(), results: inst.results.clone(), loc: inst.loc });
        for result in results {
            let provenance = self.derive(&inst).unwrap_or_else(|| self.locate(result));
            self.provenances.insert(result, provenance);
        }
    }

    fn trace_integer(&mut self, inst: &Inst) {
        let traced = |position: usize| self.integers.get(&inst.args[position]).copied();
        let provenance = match inst.op {
            Op::Cast(Cast::Bitcast) if self.b.ty(inst.args[0]).is_pointer() => {
                // Arithmetic on integers is not held to sub-object bounds.
                let [object, base, ..] = self.provenance(inst.args[0]);
                Some(self.whole(object, base))
            }
            Op::Binary(op) => match (traced(0), traced(1), op) {
                (None, None, _) => return,
                (Some(provenance), None, Binary::Add | Binary::Sub | Binary::Or)
                | (None, Some(provenance), Binary::Add) => provenance,
                // Rounding down keeps the object; taking the low bits does not.
                (Some(provenance), None, Binary::And)
                    if self.b.bits(inst.args[1]).is_some_and(|mask| mask >> 63 == 1) =>
                {
                    provenance
                }
                _ => None,
            },
            _ => return,
        };
        self.integers.insert(inst.results[0], provenance);
    }

    fn derive(&mut self, inst: &Inst) -> Option<Provenance> {
        match inst.op {
            Op::Cast(_) if !self.b.ty(inst.args[0]).is_pointer() => *self.integers.get(&inst.args[0])?,
            Op::Cast(_) | Op::PtrAdd => Some(self.provenance(inst.args[0])),
            // The first field of an object's descriptor is its address.
            Op::UncheckedLoad => known_object(self.b.function, inst.args[0]).map(|_| {
                let base = object_field(&mut self.b, inst.args[0], std::mem::offset_of!(Object, base));
                self.whole(inst.args[0], base)
            }),
            Op::ContainerOf => {
                Some(self.provenance_as_struct(inst.args[0], inst.args.get(1).and_then(|&size| self.b.bits(size))))
            }
            Op::Select => {
                let a = self.provenance(inst.args[1]);
                let b = self.provenance(inst.args[2]);
                Some([0, 1, 2, 3].map(|part| self.b.select(inst.args[0], a[part], b[part])))
            }
            Op::SubObject(sub_object) => {
                let [object, base, outer_start, outer_tag] = self.provenance(inst.args[0]);
                let size = self.module.sub_object(sub_object).size;
                let start = self.b.to_word(inst.args[0]);
                let tag = self.b.i64(sub_object_tag::new(sub_object.index(), size));
                if let Some(&outside) = inst.args.get(1) {
                    let start = self.b.binary_imm(Binary::Sub, start, size);
                    let [start, tag] =
                        [(start, outer_start), (tag, outer_tag)].map(|(new, old)| self.b.select(outside, new, old));
                    return Some([object, base, start, tag]);
                }
                // A pointer that has already left an outer sub-object keeps its bounds, so that the overrun is still
                // reported.
                let one = self.b.i64(1);
                let inside = emit_within_sub_object(&mut self.b, start, one, outer_start, outer_tag);
                Some([object, base, self.b.select(inside, start, outer_start), self.b.select(inside, tag, outer_tag)])
            }
            _ => None,
        }
    }

    fn locate(&mut self, pointer: Value) -> Provenance {
        let address = self.b.to_word(pointer);
        let found = self.b.emit(Op::CallHook(Hook::Locate), &[address], &[Type::I64; 2]);
        let object = self.b.bitcast(found[0], Type::RAW_PTR);
        self.whole(object, found[1])
    }

    /// Tells the engine when an out-of-bounds pointer escapes to memory, since its address will not identify its
    /// object.
    fn note_escape(&mut self, pointer: Value) {
        let [object, base, ..] = self.provenance(pointer);
        let address = self.b.to_word(pointer);
        let offset = self.b.sub(address, base);
        let size = object_field(&mut self.b, object, std::mem::offset_of!(Object, readable));
        let outside = self.b.compare(Compare::ULe, size, offset);
        let object = self.b.to_word(object);
        self.b.effect(Op::CallHookIf(Hook::PointerEscaped), &[outside, address, object, base]);
    }
}
