//! What a work-group or sub-group computes or copies together.

use clsan_ir::memory_model::{FENCE_GLOBAL, FENCE_LOCAL, SCOPE_SUB_GROUP, SCOPE_WORK_GROUP};
use clsan_ir::{
    Access, Binary, Collective, Combine, Compare, Level, Op as IrOp, Space, Sync, Type, Unary, Value, Values,
};
use spirv::{BuiltIn, GroupOperation, Op};

use super::function::{Expression, Lowered, Lowering};
use crate::builtins::{Argument, Call, Scalar, SourceType, expand_call};
use crate::spirv::Result;
use crate::spirv::read::{Id, Instruction, Kind};

fn combine(op: Op) -> Option<Combine> {
    Some(match op {
        Op::GroupIAdd | Op::GroupNonUniformIAdd => Combine::Add,
        Op::GroupFAdd | Op::GroupNonUniformFAdd => Combine::FAdd,
        Op::GroupIMulKHR | Op::GroupNonUniformIMul => Combine::Mul,
        Op::GroupFMulKHR | Op::GroupNonUniformFMul => Combine::FMul,
        Op::GroupSMin | Op::GroupNonUniformSMin => Combine::SMin,
        Op::GroupUMin | Op::GroupNonUniformUMin => Combine::UMin,
        Op::GroupFMin | Op::GroupNonUniformFMin => Combine::FMin,
        Op::GroupSMax | Op::GroupNonUniformSMax => Combine::SMax,
        Op::GroupUMax | Op::GroupNonUniformUMax => Combine::UMax,
        Op::GroupFMax | Op::GroupNonUniformFMax => Combine::FMax,
        Op::GroupBitwiseAndKHR | Op::GroupLogicalAndKHR => Combine::And,
        Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformLogicalAnd => Combine::And,
        Op::GroupBitwiseOrKHR | Op::GroupLogicalOrKHR => Combine::Or,
        Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr => Combine::Or,
        Op::GroupBitwiseXorKHR | Op::GroupLogicalXorKHR => Combine::Xor,
        Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => Combine::Xor,
        _ => return None,
    })
}

/// Whether the instruction involves other work-items, yet lets some of the sub-group stay away.
fn is_non_uniform(op: Op) -> bool {
    let within = |first: Op, last: Op| (first as u32..=last as u32).contains(&(op as u32));
    within(Op::GroupNonUniformElect, Op::GroupNonUniformBallot)
        || within(Op::GroupNonUniformShuffle, Op::GroupNonUniformLogicalXor)
}

/// The OpenCL C function that moves values between work-items, and whether the instruction starts with a scope.
fn shuffle(op: Op) -> Option<(&'static str, bool)> {
    Some(match op {
        Op::GroupBroadcast | Op::GroupNonUniformBroadcast | Op::GroupNonUniformShuffle => ("shuffle", true),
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
        if is_non_uniform(e.op) {
            let nothing = self.b.int(Type::I32, 0);
            self.meet(Level::SubGroup, Collective::RollCall, nothing);
        }
        let start = self.b.function.block(self.b.block).insts.len();
        let lanes = self.group_function(e)?;
        // SYCL's group functions are synchronisation points, unlike OpenCL's, and its libraries rely on that.
        let added = &self.b.function.block(self.b.block).insts[start..];
        let level = added
            .iter()
            .find_map(|inst| if let IrOp::Sync(Sync::Collective(level, _)) = inst.op { Some(level) } else { None });
        if let Some(level) = level.filter(|_| self.scope.is_sycl) {
            let scope = if level == Level::SubGroup { SCOPE_SUB_GROUP } else { SCOPE_WORK_GROUP };
            let args = [FENCE_LOCAL | FENCE_GLOBAL, scope].map(|number| self.b.int(Type::I32, number));
            self.b.effect(IrOp::Sync(Sync::Barrier(level)), &args);
        }
        Ok(lanes)
    }

    fn group_function(&mut self, e: &Expression<'a, '_>) -> Lowered {
        if let Some(combine) = combine(e.op) {
            let collective = match GroupOperation::from_u32(e.arg(1)?) {
                Some(GroupOperation::Reduce) => Collective::Reduce(combine),
                Some(GroupOperation::InclusiveScan) => Collective::InclusiveScan(combine),
                Some(GroupOperation::ExclusiveScan) => Collective::ExclusiveScan(combine),
                _ => return Err("a reduction over clusters of a sub-group".into()),
            };
            let (level, value) = (self.level(e.arg(0)?)?, self.operand(e.arg(2)?)?);
            if matches!(value.ty.element().kind, Kind::Float(_)) != combine.name().starts_with('f') {
                return Err(e.misused());
            }
            return Ok(Some(value.lanes.into_iter().map(|lane| self.meet(level, collective, lane)).collect()));
        }
        if let Some((name, has_scope)) = shuffle(e.op) {
            let level = if has_scope { self.level(e.arg(0)?)? } else { Level::SubGroup };
            // Intel's functions are the ones that need the whole sub-group.
            let family = if level == Level::SubGroup { "intel_sub_group" } else { level.name() };
            return self.shuffle(e, &format!("{family}_{name}"), e.rest(has_scope.into())).map(Some);
        }
        let value = match e.op {
            Op::GroupAll | Op::GroupNonUniformAll | Op::GroupAny | Op::GroupNonUniformAny => {
                let combine =
                    if matches!(e.op, Op::GroupAll | Op::GroupNonUniformAll) { Combine::And } else { Combine::Or };
                let (level, vote) = (self.level(e.arg(0)?)?, self.scalar(e.arg(1)?)?);
                self.meet(level, Collective::Reduce(combine), vote)
            }
            Op::GroupNonUniformElect => {
                let own = self.ask("get_sub_group_local_id");
                self.b.compare_with(Compare::Eq, own, 0)
            }
            Op::GroupNonUniformBallot => {
                let (vote, own) = (self.integer(e.arg(1)?, Type::I64)?, self.ask("get_sub_group_local_id"));
                let bit = self.b.binary(Binary::Shl, vote, own);
                let (ballot, zero) = (self.meet(Level::SubGroup, Collective::Reduce(Combine::Or), bit), self.b.i64(0));
                return Ok(Some(self.b.regroup(&[ballot, zero], Type::I32).into()));
            }
            Op::GroupNonUniformInverseBallot
            | Op::GroupNonUniformBallotBitExtract
            | Op::GroupNonUniformBallotBitCount
            | Op::GroupNonUniformBallotFindLSB
            | Op::GroupNonUniformBallotFindMSB => self.read_ballot(e)?,
            Op::GroupAsyncCopy => self.async_copy(e)?,
            Op::SubgroupBlockReadINTEL => {
                let (ty, count) = e.ty.run()?;
                let addresses = self.block_addresses(e.arg(0)?, ty, count)?.into_iter();
                return Ok(Some(
                    addresses.flat_map(|at| self.b.load(Access::aligned(ty.bytes() as u32), at, ty, 1)).collect(),
                ));
            }
            _ => return Ok(None),
        };
        Ok(Some([value][..].into()))
    }

    fn meet(&mut self, level: Level, collective: Collective, value: Value) -> Value {
        let (ty, unused) = (self.b.ty(value), self.b.i64(0));
        let wide = if ty == Type::I1 { self.b.resize(value, Type::I32, false) } else { value };
        let result = self.b.value(IrOp::Sync(Sync::Collective(level, collective)), &[wide, unused], self.b.ty(wide));
        if ty == Type::I1 { self.b.resize(result, ty, false) } else { result }
    }

    /// `args` holds one or two values, then where to take them from. Any type travels as integers.
    fn shuffle(&mut self, e: &Expression, name: &str, args: &[Id]) -> Result<Values> {
        let ((ty, count), (&source, values)) = (e.ty.run()?, args.split_last().ok_or_else(|| e.misused())?);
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

    fn read_ballot(&mut self, e: &Expression) -> Result<Value> {
        let counts = e.op == Op::GroupNonUniformBallotBitCount;
        let ballot = self.operand(e.arg(1 + usize::from(counts))?)?.lanes;
        let ballot = self.coerce(&ballot, &[Type::I32; 4])?[0];
        let (ballot, size) = (self.b.to_word(ballot), self.ask("get_sub_group_size"));
        let mask = match GroupOperation::from_u32(e.arg(1)?).filter(|_| counts) {
            Some(GroupOperation::InclusiveScan) => self.sub_group_mask(BuiltIn::SubgroupLeMask),
            Some(GroupOperation::ExclusiveScan) => self.sub_group_mask(BuiltIn::SubgroupLtMask),
            _ => None,
        };
        let mask = mask.unwrap_or_else(|| self.low_bits(size));
        let ballot = self.b.and(ballot, mask);
        let answer = match e.op {
            Op::GroupNonUniformBallotBitCount => self.b.unary(Unary::Popcount, ballot),
            Op::GroupNonUniformBallotFindLSB => self.b.unary(Unary::Ctz, ballot),
            Op::GroupNonUniformBallotFindMSB => {
                let leading = self.b.unary(Unary::Clz, ballot);
                self.b.with(Binary::Xor, leading, 63)
            }
            _ => {
                let index = e.arg(2).map(|index| self.integer(index, Type::I64));
                let index = index.unwrap_or_else(|_| Ok(self.ask("get_sub_group_local_id")))?;
                let bit = self.b.binary(Binary::LShr, ballot, index);
                let bit = self.b.with(Binary::And, bit, 1);
                self.b.compare_with(Compare::Ne, bit, 0)
            }
        };
        Ok(self.b.resize(answer, e.ty.scalar()?, false))
    }

    fn async_copy(&mut self, e: &Expression) -> Result<Value> {
        if self.level(e.arg(0)?)? != Level::WorkGroup {
            return Err("an asynchronous copy by a sub-group".into());
        }
        let element = self.operand(e.arg(1)?).and_then(|target| self.pointee(&target.ty))?;
        let (target, source) = (self.pointer(e.arg(1)?)?, self.pointer(e.arg(2)?)?);
        let (count, stride) = (self.integer(e.arg(3)?, Type::I64)?, self.integer(e.arg(4)?, Type::I64)?);
        let (event, one) = (self.scalar(e.arg(5)?)?, self.b.i64(1));
        // The stride belongs to the side in global memory.
        let strides = if self.b.ty(target) == Type::Ptr(Space::Local) { [one, stride] } else { [stride, one] };
        let args = [target, source, count, strides[0], strides[1], self.b.to_word(event)];
        let element_size = u32::try_from(element.size).ok().filter(|&size| size > 0).ok_or_else(|| e.misused())?;
        Ok(self.b.value(IrOp::Sync(Sync::AsyncCopy { element_size }), &args, Type::I64))
    }

    pub fn wait_for_copies(&mut self, inst: Instruction) -> Result<()> {
        let args = [self.integer(inst.word(1)?, Type::I32)?, self.pointer(inst.word(2)?)?];
        self.b.effect(IrOp::Sync(Sync::WaitEvents), &args);
        Ok(())
    }

    /// A block's elements are dealt to the sub-group's work-items in turn.
    fn block_addresses(&mut self, pointer: Id, ty: Type, count: usize) -> Result<Values> {
        let (pointer, own, size) =
            (self.pointer(pointer)?, self.ask("get_sub_group_local_id"), self.ask("get_max_sub_group_size"));
        let addresses = (0..count as u64).map(|round| {
            let start = self.b.with(Binary::Mul, size, round);
            let index = self.b.add(start, own);
            let bytes = self.b.with(Binary::Mul, index, ty.bytes());
            self.b.offset(pointer, bytes)
        });
        Ok(addresses.collect())
    }

    pub fn block_write(&mut self, inst: Instruction) -> Result<()> {
        let value = self.operand(inst.word(1)?)?;
        let (ty, count) = value.ty.run()?;
        for (address, lane) in self.block_addresses(inst.word(0)?, ty, count)?.into_iter().zip(value.lanes) {
            self.b.store(Access::aligned(ty.bytes() as u32), address, &[lane]);
        }
        Ok(())
    }
}
