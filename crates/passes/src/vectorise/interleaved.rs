//! Interleaves private arrays, as a struct of arrays: one element of consecutive work-items is contiguous, so an access
//! with a uniform index is one vector load or store. This needs an array whose address does not escape.

use clsan_ir::abi::Hook;
use clsan_ir::{Binary, Builder, Constant, Function, Inst, MemFlags, Op, Type, Value};
use rustc_hash::FxHashMap;

use crate::bounds::known_object;
use crate::emit::rewrite_insts;
use crate::{ObjectKind, PreparedKernel};

/// Filling or copying an interleaved array takes an instruction for each element.
const MAX_ELEMENTS: u64 = 256;

/// By object: its element size, if it can be interleaved.
pub fn find(kernel: &PreparedKernel) -> Vec<Option<u8>> {
    let body = &kernel.code.body;
    // A bit for each size that it is accessed with, or all bits when it cannot be interleaved.
    let mut sizes = vec![0u64; kernel.objects.len()];
    let mut checked: FxHashMap<Value, usize> = FxHashMap::default();
    for inst in body.insts() {
        for (position, &arg) in inst.args.iter().enumerate() {
            if let Some(object) = known_object(body, arg).map(|object| object as usize) {
                match inst.op {
                    Op::CheckAccess(_) if position == 1 => drop(checked.insert(inst.results[0], object)),
                    _ => sizes[object] = u64::MAX,
                }
            } else if let Some(&object) = checked.get(&arg) {
                let lane = |lane: Value| body.ty(lane).bytes();
                sizes[object] |= match inst.op {
                    Op::Load(_) => lane(inst.results[0]),
                    Op::Store(_) if position == 0 => lane(inst.args[1]),
                    Op::MemMove(_) | Op::MemSet(_) if body.bits(inst.args[2]).is_some() => 0,
                    _ => u64::MAX,
                };
            }
        }
    }
    let passed_on = body.blocks.iter().flat_map(|block| block.end.uses()).filter_map(|value| known_object(body, value));
    passed_on.for_each(|object| sizes[object as usize] = u64::MAX);
    // Each access must cover whole elements. Its checked alignment ensures that, as does an offset of 0.
    for inst in body.insts() {
        if let (Op::CheckAccess(site), Some(&object)) =
            (&inst.op, inst.results.first().and_then(|result| checked.get(result)))
        {
            let site = kernel.code.sites.access(*site);
            let size = sizes[object].max(1);
            let is_at_start = matches!(body.constant(inst.args[0]), Some(Constant::Address(_)));
            let is_aligned = is_at_start || u64::from(site.align) >= size && u64::from(site.align_offset) % size == 0;
            if !is_aligned || site.bytes.is_none_or(|bytes| bytes % size != 0) {
                sizes[object] = u64::MAX;
            }
        }
    }
    let finds_by_address =
        !kernel.code.helpers.is_empty() || body.insts().any(|inst| inst.op == Op::CallHook(Hook::Locate));
    let element_size = |(object, &element): (&ObjectKind, &u64)| match *object {
        ObjectKind::Private { size, .. } if !finds_by_address && element.is_power_of_two() => {
            (size % element == 0 && size / element <= MAX_ELEMENTS).then_some(element as u8)
        }
        _ => None,
    };
    let mut interleaved: Vec<_> = kernel.objects.iter().zip(&sizes).map(element_size).collect();
    for copy in body.insts().filter(|inst| matches!(inst.op, Op::MemMove(_))) {
        let ends = [0, 1].map(|end| checked.get(&copy.args[end]).copied());
        if let [Some(a), Some(b)] = ends
            && interleaved[a].zip(interleaved[b]).is_some_and(|(a, b)| a != b)
        {
            interleaved[a] = None;
        }
    }
    interleaved
}

/// Splits each access to an interleaved array into one for each element.
pub fn split_accesses(function: &mut Function) {
    let interleaved = function.insts().filter_map(|inst| match inst.op {
        Op::InterleavedElement(size) => Some((inst.results[0], (size, inst.args[0]))),
        _ => None,
    });
    let interleaved: FxHashMap<Value, (u8, Value)> = interleaved.collect();
    rewrite_insts(function, |b, inst, _| {
        let is_access = matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::MemMove(_) | Op::MemSet(_));
        let array = inst.args.iter().take(2).find_map(|arg| interleaved.get(arg));
        let Some(&(size, _)) = array.filter(|_| is_access) else { return b.push(inst) };
        let ty = Type::int(8 * u32::from(size)).unwrap_or(Type::I8);
        let end = |position: usize| End {
            pointer: inst.args[position],
            offset: interleaved.get(&inst.args[position]).map(|it| it.1),
            ty,
        };
        let count = |b: &Builder| (b.bits(inst.args[2]).unwrap_or(0) / ty.bytes()) as usize;
        let lanes = match inst.op {
            Op::Store(_) => inst.args[1..].to_vec(),
            Op::MemSet(_) => b.bitcast_lanes(&vec![inst.args[1]; ty.bytes() as usize], ty).repeat(count(b)),
            Op::MemMove(_) => end(1).load(b, count(b)),
            _ => {
                for (index, &result) in inst.results.iter().enumerate() {
                    let source = end(0).element(b, index);
                    b.push(Inst { args: [source][..].into(), results: [result][..].into(), ..inst.clone() });
                }
                return;
            }
        };
        end(0).store(b, &lanes);
    });
}

/// The source or the target of an access.
#[derive(Clone, Copy)]
struct End {
    pointer: Value,
    /// Set if it is an interleaved array.
    offset: Option<Value>,
    ty: Type,
}

impl End {
    /// How many elements one access moves. Vector code transposes four at a time.
    fn step(self) -> usize {
        if self.offset.is_some() { 1 } else { 4 }
    }

    fn element(self, b: &mut Builder, index: usize) -> Value {
        let skipped = index as u64 * self.ty.bytes();
        let Some(offset) = self.offset else { return b.ptr_add_imm(self.pointer, skipped) };
        let offset = b.binary_imm(Binary::Add, offset, skipped);
        b.value(Op::InterleavedElement(self.ty.bytes() as u8), &[offset], Type::RAW_PTR)
    }

    fn load(self, b: &mut Builder, count: usize) -> Vec<Value> {
        let mut lanes = Vec::new();
        for index in (0..count).step_by(self.step()) {
            let source = self.element(b, index);
            lanes.extend(b.load(MemFlags::UNCHECKED, source, self.ty, self.step().min(count - index)));
        }
        lanes
    }

    fn store(self, b: &mut Builder, lanes: &[Value]) {
        for (part, lanes) in lanes.chunks(self.step()).enumerate() {
            let target = self.element(b, part * self.step());
            b.store(MemFlags::UNCHECKED, target, lanes);
        }
    }
}
