//! Group and sub-group instructions: collectives, shuffles, asynchronous copies and block accesses.

use clsan_ir::memory_model::{FENCE_GLOBAL, FENCE_LOCAL, SCOPE_SUB_GROUP, SEQ_CST};
use clsan_ir::{
    Binary, Collective, Compare, ExecutionScope, MemFlags, Op as IrOp, Precondition, ReduceOp, SyncOp, Type, Value,
    Values,
};
use smallvec::smallvec;
use spirv::{GroupOperation, Op};

use super::{Expression, Lowered, Lowering, Result, Sign};
use crate::builtins::group::{emit_collective, in_clusters};
use crate::builtins::memory::strided_copy;
use crate::builtins::work_item::{max_sub_group_size, sub_group_local_id, sub_group_size};
use crate::builtins::{Argument, Call, Scalar, SourceType, expand_call};
use crate::spirv::read::{Id, Instruction, Kind};

fn reduce_op(op: Op) -> Option<ReduceOp> {
    Some(match op {
        Op::GroupIAdd | Op::GroupNonUniformIAdd => ReduceOp::Add,
        Op::GroupFAdd | Op::GroupNonUniformFAdd => ReduceOp::FAdd,
        Op::GroupIMulKHR | Op::GroupNonUniformIMul => ReduceOp::Mul,
        Op::GroupFMulKHR | Op::GroupNonUniformFMul => ReduceOp::FMul,
        Op::GroupSMin | Op::GroupNonUniformSMin => ReduceOp::SMin,
        Op::GroupUMin | Op::GroupNonUniformUMin => ReduceOp::UMin,
        Op::GroupFMin | Op::GroupNonUniformFMin => ReduceOp::FMin,
        Op::GroupSMax | Op::GroupNonUniformSMax => ReduceOp::SMax,
        Op::GroupUMax | Op::GroupNonUniformUMax => ReduceOp::UMax,
        Op::GroupFMax | Op::GroupNonUniformFMax => ReduceOp::FMax,
        Op::GroupBitwiseAndKHR | Op::GroupLogicalAndKHR => ReduceOp::And,
        Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformLogicalAnd => ReduceOp::And,
        Op::GroupBitwiseOrKHR | Op::GroupLogicalOrKHR => ReduceOp::Or,
        Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr => ReduceOp::Or,
        Op::GroupBitwiseXorKHR | Op::GroupLogicalXorKHR => ReduceOp::Xor,
        Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => ReduceOp::Xor,
        _ => return None,
    })
}

/// Whether the instruction involves only the active work-items.
fn is_non_uniform(op: Op) -> bool {
    (Op::GroupNonUniformElect as u32..=Op::GroupNonUniformLogicalXor as u32).contains(&(op as u32))
}

/// The OpenCL C function that takes the same operands after the scope, and how many of the first to leave out.
fn vote(e: &Expression) -> Option<(&'static str, usize)> {
    let name = match e.op {
        Op::GroupNonUniformElect => "sub_group_elect",
        Op::GroupNonUniformAll => "sub_group_non_uniform_all",
        Op::GroupNonUniformAny => "sub_group_non_uniform_any",
        Op::GroupNonUniformAllEqual => "sub_group_non_uniform_all_equal",
        Op::GroupNonUniformBroadcastFirst => "sub_group_broadcast_first",
        Op::GroupNonUniformBallot => "sub_group_ballot",
        Op::GroupNonUniformInverseBallot => "sub_group_inverse_ballot",
        Op::GroupNonUniformBallotBitExtract => "sub_group_ballot_bit_extract",
        Op::GroupNonUniformBallotFindLSB => "sub_group_ballot_find_lsb",
        Op::GroupNonUniformBallotFindMSB => "sub_group_ballot_find_msb",
        Op::GroupNonUniformRotateKHR if e.args.len() > 3 => "sub_group_clustered_rotate",
        Op::GroupNonUniformRotateKHR => "sub_group_rotate",
        Op::GroupNonUniformBallotBitCount => {
            let counts =
                ["sub_group_ballot_bit_count", "sub_group_ballot_inclusive_scan", "sub_group_ballot_exclusive_scan"];
            return Some((counts.get(*e.args.get(1)? as usize)?, 2));
        }
        _ => return None,
    };
    Some((name, 1))
}

/// The OpenCL C function that moves values between work-items, and whether the instruction starts with a scope.
fn shuffle(op: Op, is_sycl: bool) -> Option<(&'static str, bool)> {
    Some(match op {
        Op::GroupBroadcast => ("broadcast", true),
        // DPC++ passes one id for each part of a sub-group, in calls that an optimiser may merge.
        Op::GroupNonUniformBroadcast if !is_sycl => ("non_uniform_broadcast", true),
        Op::GroupNonUniformBroadcast | Op::GroupNonUniformShuffle => ("shuffle", true),
        Op::GroupNonUniformShuffleXor => ("shuffle_xor", true),
        Op::GroupNonUniformShuffleUp => ("shuffle_up", true),
        Op::GroupNonUniformShuffleDown => ("shuffle_down", true),
        Op::SubgroupShuffleINTEL => ("shuffle", false),
        Op::SubgroupShuffleXorINTEL => ("shuffle_xor", false),
        Op::SubgroupShuffleUpINTEL => ("shuffle_up", false),
        Op::SubgroupShuffleDownINTEL => ("shuffle_down", false),
        _ => return None,
    })
}

impl<'a> Lowering<'a, '_, '_> {
    pub fn group(&mut self, e: &Expression<'a, '_>) -> Lowered {
        let start = self.b.function.block(self.b.block).insts.len();
        let lanes = self.group_function(e)?;
        // SYCL's group functions are synchronisation points, unlike OpenCL's, and its libraries rely on that.
        let added = &self.b.function.block(self.b.block).insts[start..];
        let scope = added.iter().find_map(|inst| match inst.op {
            IrOp::Sync(SyncOp::Collective(scope, _)) if self.cx.is_sycl => Some(scope),
            _ => None,
        });
        if let Some(scope @ (ExecutionScope::WorkGroup | ExecutionScope::SubGroup)) = scope {
            let args = [FENCE_LOCAL | FENCE_GLOBAL, scope.memory_scope()].map(|number| self.b.i32(number));
            self.b.effect(IrOp::Sync(SyncOp::Barrier(scope)), &args);
        }
        // DPC++ emits this fence for a barrier among the active work-items, and the passes turn it into one.
        let is_algorithm = reduce_op(e.op).is_some()
            || matches!(e.op, Op::GroupNonUniformBroadcast | Op::GroupNonUniformAll | Op::GroupNonUniformAny);
        if scope == Some(ExecutionScope::Active) && is_algorithm {
            let args = [FENCE_LOCAL | FENCE_GLOBAL, SEQ_CST, SCOPE_SUB_GROUP].map(|number| self.b.i32(number));
            self.b.effect(IrOp::Fence, &args);
        }
        Ok(lanes)
    }

    fn group_function(&mut self, e: &Expression<'a, '_>) -> Lowered {
        if let Some(reduce_op) = reduce_op(e.op) {
            let collective = match GroupOperation::from_u32(e.arg(1)?) {
                Some(GroupOperation::Reduce | GroupOperation::ClusteredReduce) => Collective::Reduce(reduce_op),
                Some(GroupOperation::InclusiveScan) => Collective::InclusiveScan(reduce_op),
                Some(GroupOperation::ExclusiveScan) => Collective::ExclusiveScan(reduce_op),
                _ => return Err(unsupported!("a reduction over partitions of a sub-group")),
            };
            let scope = if is_non_uniform(e.op) { ExecutionScope::Active } else { self.execution_scope(e.arg(0)?)? };
            let cluster = e.arg(3).map_or(Ok(self.b.i64(0)), |size| self.integer(size, Type::I64))?;
            let value = self.operand(e.arg(2)?)?;
            if matches!(value.ty.element().kind, Kind::Float(_)) != reduce_op.name().starts_with('f') {
                return Err(e.bad_operands());
            }
            let lanes = value.lanes.into_iter().map(|lane| self.collective(scope, collective, lane, cluster));
            let lanes: Vec<Value> = lanes.collect();
            return Ok(Some(if e.args.len() > 3 { in_clusters(&mut self.b, cluster, lanes) } else { lanes }.into()));
        }
        if let Some((name, has_scope)) = shuffle(e.op, self.cx.is_sycl) {
            let scope = if has_scope { self.execution_scope(e.arg(0)?)? } else { ExecutionScope::SubGroup };
            // Intel's functions are the ones that need the whole sub-group.
            let is_uniform = scope == ExecutionScope::SubGroup && !is_non_uniform(e.op);
            let family = if is_uniform { "intel_sub_group" } else { scope.name() };
            let lanes = self.shuffle(e, &format!("{family}_{name}"), e.rest(has_scope.into()))?;
            let is_shift = matches!(e.op, Op::SubgroupShuffleUpINTEL | Op::SubgroupShuffleDownINTEL);
            return if is_shift && self.cx.is_sycl { self.within_sub_group(e, lanes) } else { Ok(lanes) }.map(Some);
        }
        if let Some((name, skipped)) = vote(e) {
            return self.builtin(name, Sign::Unsigned, e.rest(skipped), e.ty).map(Some);
        }
        let value = match e.op {
            Op::GroupAll | Op::GroupAny => {
                let reduce_op = if e.op == Op::GroupAll { ReduceOp::And } else { ReduceOp::Or };
                let scope = self.execution_scope(e.arg(0)?)?;
                let vote = self.scalar(e.arg(1)?)?;
                let unused = self.b.i64(0);
                self.collective(scope, Collective::Reduce(reduce_op), vote, unused)
            }
            Op::GroupAsyncCopy => self.async_copy(e)?,
            Op::SubgroupBlockReadINTEL => {
                let (ty, count) = e.ty.lane_shape()?;
                let addresses = self.block_addresses(e.arg(0)?, ty, count)?.into_iter();
                let flags = MemFlags::aligned(ty.bytes() as u32);
                return Ok(Some(addresses.flat_map(|at| self.b.load(flags, at, ty, 1)).collect()));
            }
            _ => return Ok(None),
        };
        Ok(Some(smallvec![value]))
    }

    /// A `bool` takes part as an `int`.
    fn collective(&mut self, scope: ExecutionScope, collective: Collective, value: Value, cluster: Value) -> Value {
        let ty = self.b.ty(value);
        let wide = if ty == Type::I1 { self.b.resize(value, Type::I32, false) } else { value };
        let result = emit_collective(&mut self.b, scope, collective, &[wide], cluster)[0];
        if ty == Type::I1 { self.b.resize(result, ty, false) } else { result }
    }

    /// `args` holds one or two values, then where to take them from. Values of any type are moved as integers.
    fn shuffle(&mut self, e: &Expression, name: &str, args: &[Id]) -> Result<Values> {
        let (ty, count) = e.ty.lane_shape()?;
        let (&source, values) = args.split_last().ok_or_else(|| e.bad_operands())?;
        let carrier = if ty == Type::I1 { Type::I8 } else { ty.as_int() };
        let mut lists = Vec::new();
        for &value in values {
            let words: Values = self.operand(value)?.lanes.into_iter().map(|lane| self.b.to_word(lane)).collect();
            lists.push((carrier, words.into_iter().map(|word| self.b.word_as(word, carrier)).collect::<Values>()));
        }
        lists.extend(self.operand(source)?.lanes.into_iter().map(|id| (self.b.ty(id), Values::from(&[id][..]))));
        let typed = |(ty, lanes): &'_ (Type, Values)| SourceType::Number(Scalar::Unsigned(*ty), lanes.len());
        let args: Vec<_> = lists.iter().map(|list| Argument { ty: typed(list), lanes: &list.1 }).collect();
        let moved = expand_call(&mut self.b, &Call { name, args: &args, result: &vec![carrier; count] });
        Ok(moved.ok_or_else(|| e.bad_operands())?.into_iter().map(|lane| self.b.word_as(lane, ty)).collect())
    }

    /// DPC++ shifts a sub-group's values with instructions that wrap round, but SYCL leaves what comes from beyond
    /// either end unspecified.
    fn within_sub_group(&mut self, e: &Expression, lanes: Values) -> Result<Values> {
        let distance = self.integer(e.arg(2)?, Type::I32)?;
        let b = &mut self.b;
        let distance = b.to_word(distance);
        let own = sub_group_local_id(b);
        let source =
            b.binary(if e.op == Op::SubgroupShuffleUpINTEL { Binary::Sub } else { Binary::Add }, own, distance);
        let size = sub_group_size(b);
        let is_outside = b.compare(Compare::ULe, size, source);
        let mark = |lane| b.undefined_if(is_outside, Precondition::ShuffleSource, [source, size], lane);
        Ok(lanes.into_iter().map(mark).collect())
    }

    fn async_copy(&mut self, e: &Expression) -> Result<Value> {
        if self.execution_scope(e.arg(0)?)? != ExecutionScope::WorkGroup {
            return Err(unsupported!("an asynchronous copy by a sub-group"));
        }
        let element = self.operand(e.arg(1)?).and_then(|target| self.pointee(&target.ty))?;
        let target = self.pointer(e.arg(1)?)?;
        let source = self.pointer(e.arg(2)?)?;
        let count = self.integer(e.arg(3)?, Type::I64)?;
        let stride = self.integer(e.arg(4)?, Type::I64)?;
        let event = self.scalar(e.arg(5)?)?;
        let args = [target, source, count, stride, self.b.to_word(event)];
        let element_size = u32::try_from(element.size).ok().filter(|&size| size > 0).ok_or_else(|| e.bad_operands())?;
        Ok(strided_copy(&mut self.b, element_size, args))
    }

    pub fn wait_for_copies(&mut self, inst: Instruction) -> Result<()> {
        let args = [self.integer(inst.word(1)?, Type::I32)?, self.pointer(inst.word(2)?)?];
        self.b.effect(IrOp::Sync(SyncOp::WaitEvents), &args);
        Ok(())
    }

    /// Work-item `i` of a sub-group of `n` accesses the elements `i`, `i + n`, `i + 2n` and so on.
    fn block_addresses(&mut self, pointer: Id, ty: Type, count: usize) -> Result<Values> {
        let pointer = self.pointer(pointer)?;
        let own = sub_group_local_id(&mut self.b);
        let size = max_sub_group_size(&mut self.b);
        let addresses = (0..count as u64).map(|round| {
            let start = self.b.binary_imm(Binary::Mul, size, round);
            let index = self.b.add(start, own);
            self.b.element_ptr(pointer, index, ty.bytes())
        });
        Ok(addresses.collect())
    }

    pub fn block_write(&mut self, inst: Instruction) -> Result<()> {
        let value = self.operand(inst.word(1)?)?;
        let (ty, count) = value.ty.lane_shape()?;
        for (address, lane) in self.block_addresses(inst.word(0)?, ty, count)?.into_iter().zip(value.lanes) {
            self.b.store(MemFlags::aligned(ty.bytes() as u32), address, &[lane]);
        }
        Ok(())
    }
}
