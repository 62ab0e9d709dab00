//! What a work-group or sub-group computes or copies together.

use clsan_ir::memory_model::{FENCE_GLOBAL, FENCE_LOCAL, SCOPE_SUB_GROUP, SCOPE_WORK_GROUP, SEQ_CST};
use clsan_ir::{
    Binary, Collective, ExecutionScope, MemFlags, Op as IrOp, ReduceOp, Space, SyncOp, Type, Value, Values,
};
use spirv::{GroupOperation, Op};

use super::expression::{Expression, Lowered};
use super::extended::Sign;
use super::function::Lowering;
use crate::LowerError;
use crate::builtins::{Argument, Call, Scalar, SourceType, expand_call};
use crate::spirv::Result;
use crate::spirv::read::{Id, Instruction, Kind};

fn combine(op: Op) -> Option<ReduceOp> {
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

/// Whether a part of a sub-group may run the instruction.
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
fn shuffle(op: Op) -> Option<(&'static str, bool)> {
    Some(match op {
        Op::GroupBroadcast => ("broadcast", true),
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
        let level = added
            .iter()
            .find_map(|inst| if let IrOp::Sync(SyncOp::Collective(level, _)) = inst.op { Some(level) } else { None });
        if let Some(level) = level.filter(|&level| self.scope.is_sycl && level != ExecutionScope::Active) {
            let scope = if level == ExecutionScope::SubGroup { SCOPE_SUB_GROUP } else { SCOPE_WORK_GROUP };
            let args = [FENCE_LOCAL | FENCE_GLOBAL, scope].map(|number| self.b.int(Type::I32, number));
            self.b.effect(IrOp::Sync(SyncOp::Barrier(level)), &args);
        }
        // For a part of a sub-group, this is the fence that DPC++ gives for a barrier, and the passes make it one.
        let is_algorithm = combine(e.op).is_some()
            || matches!(e.op, Op::GroupNonUniformBroadcast | Op::GroupNonUniformAll | Op::GroupNonUniformAny);
        if self.scope.is_sycl && level == Some(ExecutionScope::Active) && is_algorithm {
            let args =
                [FENCE_LOCAL | FENCE_GLOBAL, SEQ_CST, SCOPE_SUB_GROUP].map(|number| self.b.int(Type::I32, number));
            self.b.effect(IrOp::Fence, &args);
        }
        Ok(lanes)
    }

    fn group_function(&mut self, e: &Expression<'a, '_>) -> Lowered {
        if let Some(combine) = combine(e.op) {
            let collective = match GroupOperation::from_u32(e.arg(1)?) {
                Some(GroupOperation::Reduce | GroupOperation::ClusteredReduce) => Collective::Reduce(combine),
                Some(GroupOperation::InclusiveScan) => Collective::InclusiveScan(combine),
                Some(GroupOperation::ExclusiveScan) => Collective::ExclusiveScan(combine),
                _ => return Err(LowerError::Unsupported("a reduction over partitions of a sub-group".into())),
            };
            let level = if is_non_uniform(e.op) { ExecutionScope::Active } else { self.level(e.arg(0)?)? };
            let cluster = e.arg(3).map_or(Ok(self.b.i64(0)), |size| self.integer(size, Type::I64))?;
            let value = self.operand(e.arg(2)?)?;
            if matches!(value.ty.element().kind, Kind::Float(_)) != combine.name().starts_with('f') {
                return Err(e.misused());
            }
            return Ok(Some(value.lanes.into_iter().map(|lane| self.meet(level, collective, lane, cluster)).collect()));
        }
        if let Some((name, has_scope)) = shuffle(e.op) {
            let level = if has_scope { self.level(e.arg(0)?)? } else { ExecutionScope::SubGroup };
            // Intel's functions are the ones that need the whole sub-group.
            let family = if level == ExecutionScope::SubGroup && !is_non_uniform(e.op) {
                "intel_sub_group"
            } else {
                level.name()
            };
            return self.shuffle(e, &format!("{family}_{name}"), e.rest(has_scope.into())).map(Some);
        }
        if let Some((name, skipped)) = vote(e) {
            return self.builtin(name, Sign::Unsigned, e.rest(skipped), e.ty).map(Some);
        }
        let value = match e.op {
            Op::GroupAll | Op::GroupAny => {
                let combine = if e.op == Op::GroupAll { ReduceOp::And } else { ReduceOp::Or };
                let level = self.level(e.arg(0)?)?;
                let vote = self.scalar(e.arg(1)?)?;
                let unused = self.b.i64(0);
                self.meet(level, Collective::Reduce(combine), vote, unused)
            }
            Op::GroupAsyncCopy => self.async_copy(e)?,
            Op::SubgroupBlockReadINTEL => {
                let (ty, count) = e.ty.run()?;
                let addresses = self.block_addresses(e.arg(0)?, ty, count)?.into_iter();
                return Ok(Some(
                    addresses.flat_map(|at| self.b.load(MemFlags::aligned(ty.bytes() as u32), at, ty, 1)).collect(),
                ));
            }
            _ => return Ok(None),
        };
        Ok(Some([value][..].into()))
    }

    fn meet(&mut self, level: ExecutionScope, collective: Collective, value: Value, cluster: Value) -> Value {
        let ty = self.b.ty(value);
        let wide = if ty == Type::I1 { self.b.resize(value, Type::I32, false) } else { value };
        let result = self.b.value(IrOp::Sync(SyncOp::Collective(level, collective)), &[wide, cluster], self.b.ty(wide));
        if ty == Type::I1 { self.b.resize(result, ty, false) } else { result }
    }

    /// `args` holds one or two values, then where to take them from. Any type travels as integers.
    fn shuffle(&mut self, e: &Expression, name: &str, args: &[Id]) -> Result<Values> {
        let (ty, count) = e.ty.run()?;
        let (&source, values) = args.split_last().ok_or_else(|| e.misused())?;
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
        Ok(moved.ok_or_else(|| e.misused())?.into_iter().map(|lane| self.b.word_as(lane, ty)).collect())
    }

    fn async_copy(&mut self, e: &Expression) -> Result<Value> {
        if self.level(e.arg(0)?)? != ExecutionScope::WorkGroup {
            return Err(LowerError::Unsupported("an asynchronous copy by a sub-group".into()));
        }
        let element = self.operand(e.arg(1)?).and_then(|target| self.pointee(&target.ty))?;
        let target = self.pointer(e.arg(1)?)?;
        let source = self.pointer(e.arg(2)?)?;
        let count = self.integer(e.arg(3)?, Type::I64)?;
        let stride = self.integer(e.arg(4)?, Type::I64)?;
        let event = self.scalar(e.arg(5)?)?;
        let one = self.b.i64(1);
        // The stride belongs to the side in global memory.
        let strides = if self.b.ty(target) == Type::Ptr(Space::Local) { [one, stride] } else { [stride, one] };
        let args = [target, source, count, strides[0], strides[1], self.b.to_word(event)];
        let element_size = u32::try_from(element.size).ok().filter(|&size| size > 0).ok_or_else(|| e.misused())?;
        Ok(self.b.value(IrOp::Sync(SyncOp::AsyncCopy { element_size }), &args, Type::I64))
    }

    pub fn wait_for_copies(&mut self, inst: Instruction) -> Result<()> {
        let args = [self.integer(inst.word(1)?, Type::I32)?, self.pointer(inst.word(2)?)?];
        self.b.effect(IrOp::Sync(SyncOp::WaitEvents), &args);
        Ok(())
    }

    /// A block's elements are dealt to the sub-group's work-items in turn.
    fn block_addresses(&mut self, pointer: Id, ty: Type, count: usize) -> Result<Values> {
        let pointer = self.pointer(pointer)?;
        let own = self.ask("get_sub_group_local_id");
        let size = self.ask("get_max_sub_group_size");
        let addresses = (0..count as u64).map(|round| {
            let start = self.b.binary_imm(Binary::Mul, size, round);
            let index = self.b.add(start, own);
            let bytes = self.b.binary_imm(Binary::Mul, index, ty.bytes());
            self.b.ptr_add(pointer, bytes)
        });
        Ok(addresses.collect())
    }

    pub fn block_write(&mut self, inst: Instruction) -> Result<()> {
        let value = self.operand(inst.word(1)?)?;
        let (ty, count) = value.ty.run()?;
        for (address, lane) in self.block_addresses(inst.word(0)?, ty, count)?.into_iter().zip(value.lanes) {
            self.b.store(MemFlags::aligned(ty.bytes() as u32), address, &[lane]);
        }
        Ok(())
    }
}
