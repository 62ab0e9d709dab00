//! A group runs on one thread, so atomics on its own memory need no lock.

use clsan_ir::{Access, AtomicOp, Binary, BlockId, Builder, Compare, Function, Inst, Op, Space, Type};

pub fn lower(function: &mut Function) {
    let b = &mut Builder::new(function, BlockId::ENTRY);
    for block in b.function.block_ids() {
        for inst in b.take(block) {
            match inst.op {
                Op::Atomic(atomic) if matches!(b.ty(inst.args[0]), Type::Ptr(Space::Local | Space::Private)) => {
                    b.place = inst.place;
                    expand(b, atomic.op, &inst);
                }
                _ => b.push(inst),
            }
        }
    }
}

fn expand(b: &mut Builder, op: AtomicOp, inst: &Inst) {
    if op != AtomicOp::Store {
        b.push(Inst { op: Op::Load(Access::RAW), args: inst.args[..1].into(), ..inst.clone() });
    }
    let new = match (op, &inst.results[..], &inst.args[3..]) {
        (AtomicOp::CompareExchange, &[old], &[expected, new]) => {
            let same = b.compare(Compare::Eq, old, expected);
            b.select(same, new, old)
        }
        (_, old, &[operand]) => Binary::from_name(op.name()).map_or(operand, |op| b.binary(op, old[0], operand)),
        _ => return,
    };
    b.store(Access::RAW, inst.args[0], &[new]);
}
