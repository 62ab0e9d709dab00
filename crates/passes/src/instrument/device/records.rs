//! Lowers [`Op::Record`]. A failed check only sets a bit in a register, which keeps atomics off the hot path. When the
//! work-item ends, it adds each set bit to that check's record in global memory.

use clsan_ir::graph::Cfg;
use clsan_ir::memory_model::{RELAXED, SCOPE_DEVICE};
use clsan_ir::{
    Atomic, AtomicOp, Binary, BlockId, Builder, Compare, DeviceCheck, EntityRef, Function, Inst, Op, Query,
    SourceLocId, Terminator, Type, Unary, Value,
};

use super::{DeviceMemory, HAS_DROPPED, ITERATIONS, Lowering, MemoryKind, update};
use crate::emit::{for_range, if_then, redirect_returns, rewrite_insts};
use crate::prove::Proof;

/// A record holds the number of work-items that failed its check, the complement of the least linear id of their
/// groups, and the greatest.
pub const RECORD_WORDS: usize = 3;
const CHECKS_PER_REGISTER: usize = 32;
/// A dropped read gives zero, so a loop that searches for another value would never end. A work-item that has had an
/// access dropped returns after this many more iterations.
const MAX_ITERATIONS_AFTER_DROP: u64 = 1 << 22;

pub fn emit_atomic(b: &mut Builder, op: AtomicOp, address: Value, operands: &[Value]) -> Value {
    let args = [&[address, b.i32(RELAXED), b.i32(SCOPE_DEVICE)], operands].concat();
    b.value(Op::Atomic(Atomic { op, is_opencl1: true }), &args, Type::I32)
}

impl Lowering<'_> {
    /// Returns what each record stands for.
    pub fn lower_records(&self, body: &mut Function, registers: &mut Vec<Type>) -> Vec<(DeviceCheck, SourceLocId)> {
        let register_of = |check: usize| (registers.len() + check / CHECKS_PER_REGISTER) as u32;
        let mut checks = Vec::new();
        rewrite_insts(body, |b, inst, _| match (&inst.op, &inst.args[..]) {
            (Op::Record(_), &[failed]) if b.bits(failed) == Some(0) => {}
            (&Op::Record(check), &[failed]) => {
                let bit = b.resize(failed, Type::I32, false);
                let bit = b.binary_imm(Binary::Shl, bit, (checks.len() % CHECKS_PER_REGISTER) as u64);
                update(b, register_of(checks.len()), Binary::Or, bit);
                if matches!(check, DeviceCheck::Dropped | DeviceCheck::Image) {
                    update(b, HAS_DROPPED, Binary::Or, failed);
                }
                checks.push((check, inst.loc));
            }
            _ => b.push(inst),
        });
        let epilogue = body.add_block();
        redirect_returns(body, &Terminator::Jump(epilogue.into()));
        let b = &mut Builder::new(body, epilogue);
        for first in (0..checks.len()).step_by(CHECKS_PER_REGISTER) {
            let failed = b.value(Op::UseVar(register_of(first)), &[], Type::I32);
            self.write_records(b, first, failed);
        }
        b.end(Terminator::default());
        registers.extend(vec![Type::I32; checks.len().div_ceil(CHECKS_PER_REGISTER)]);
        checks
    }

    /// `failed` has a bit for each check from number `first` on.
    fn write_records(&self, b: &mut Builder, first: usize, failed: Value) {
        let [zero, one, width] = [0, 1, CHECKS_PER_REGISTER as u64].map(|number| b.i32(number));
        let unused_bits = b.unary(Unary::Clz, failed);
        let end = b.sub(width, unused_bits);
        for_range(b, zero, end, 1, |b, position| {
            let bits = b.binary(Binary::LShr, failed, position);
            let has_failed = b.resize(bits, Type::I1, false);
            if_then(b, has_failed, |b| {
                let group = linear_group_id(b);
                let fields = [(AtomicOp::Add, one), (AtomicOp::UMax, b.not(group)), (AtomicOp::UMax, group)];
                let record = b.binary_imm(Binary::Mul, position, 4 * RECORD_WORDS as u64);
                for (word, (op, operand)) in (first * RECORD_WORDS..).zip(fields) {
                    let offset = b.binary_imm(Binary::Add, record, 4 * word as u64);
                    let address = self.address(b, DeviceMemory { kind: MemoryKind::Records, object: 0 }, offset);
                    emit_atomic(b, op, address, &[operand]);
                }
            });
        });
    }
}

fn linear_group_id(b: &mut Builder) -> Value {
    let id = [1, 0].into_iter().fold(b.query(Query::GroupId, 2), |outer, axis| {
        let [count, id] = [Query::GroupCount, Query::GroupId].map(|query| b.query(query, axis));
        let skipped = b.mul(outer, count);
        b.add(skipped, id)
    });
    b.resize(id, Type::I32, false)
}

/// Applies [`MAX_ITERATIONS_AFTER_DROP`] to the loops whose exit may depend on a dropped read. In a kernel with
/// barriers, a work-item may return early only if they are checked for divergence.
pub fn limit_loops(body: &mut Function, proof: &Proof, checks_divergence: bool) {
    if !checks_divergence && body.insts().any(|inst| matches!(inst.op, Op::Sync(_))) {
        return;
    }
    let cfg = Cfg::new(body);
    for &latch in &cfg.order {
        for (position, edge) in body.block(latch).end.edges().to_vec().into_iter().enumerate() {
            if cfg.is_back_edge(latch, edge.target) && may_depend_on_drops(body, proof, latch, edge.target) {
                let [block, exit] = [(); 2].map(|()| body.add_block());
                body.block_mut(latch).end.edges_mut()[position] = block.into();
                let b = &mut Builder::new(body, block);
                let has_dropped = b.value(Op::UseVar(HAS_DROPPED), &[], Type::I1);
                let step = b.resize(has_dropped, Type::I32, false);
                let iterations = update(b, ITERATIONS, Binary::Add, step);
                let goes_on = b.compare_imm(Compare::ULe, iterations, MAX_ITERATIONS_AFTER_DROP);
                b.end(Terminator::Branch(goes_on, Box::new([edge, exit.into()])));
            }
        }
    }
}

/// Whether the loop has a checked access, and its header does not test a counter.
fn may_depend_on_drops(body: &Function, proof: &Proof, latch: BlockId, header: BlockId) -> bool {
    let block = body.block(header);
    let tests_counter = |inst: &Inst| {
        matches!(inst.op, Op::Compare(_))
            && block.end.operands() == &inst.results[..]
            && inst.args.iter().any(|arg| block.params.contains(arg))
    };
    let mut insts = body.blocks[header.index()..=latch.index()].iter().flat_map(|block| &block.insts);
    !block.insts.iter().any(tests_counter)
        && insts.any(|inst| matches!(inst.op, Op::CheckAccess(site) if !proof.site(site).in_bounds))
}
