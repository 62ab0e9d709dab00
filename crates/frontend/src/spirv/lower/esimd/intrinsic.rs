//! A call to an intrinsic, whose operands are checked as they are taken.

use clsan_ir::{Builder, Type, Value, Values};

use super::INTRINSIC_PREFIX;
use crate::LowerError;
use crate::error::Result;
use crate::spirv::lower::Operand;
use crate::spirv::read::{Id, Ty};

/// No intrinsic has a greater width, stride or count. It keeps their products small.
const MAX_LITERAL: u64 = 1 << 13;

pub struct Intrinsic<'c> {
    /// Without the types that it ends with.
    pub name: &'c str,
    /// Those of its result and of its operands.
    pub id: Id,
    pub ids: &'c [Id],
    pub args: Vec<Operand>,
    pub result: &'c Ty,
}

/// Whether a part of a name is a type, such as `i32`, `v16f32` or `p1`.
fn is_type(part: &str) -> bool {
    part == "isVoid" || matches!(part.as_bytes(), [b'v' | b'i' | b'f' | b'p', b'0'..=b'9', ..])
}

impl<'c> Intrinsic<'c> {
    pub fn new(name: &'c str, id: Id, ids: &'c [Id], args: Vec<Operand>, result: &'c Ty) -> Self {
        let mut dots = name.match_indices('.').map(|(at, _)| at);
        let end = dots.find(|&at| name[at + 1..].split('.').next().is_some_and(is_type));
        Self { name: &name[..end.unwrap_or(name.len())], id, ids, args, result }
    }

    pub fn bad_operands(&self) -> LowerError {
        unsupported!("the ESIMD intrinsic `{INTRINSIC_PREFIX}{}` with these operands", self.name)
    }

    pub fn require(&self, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(self.bad_operands()) }
    }

    /// A scalar or a vector, which so has at least one lane.
    pub fn arg(&self, index: usize) -> Result<&Operand> {
        self.args.get(index).filter(|arg| arg.ty.scalar().is_ok()).ok_or_else(|| self.bad_operands())
    }

    pub fn lanes(&self, index: usize) -> Result<&[Value]> {
        Ok(&self.arg(index)?.lanes)
    }

    /// So many lanes. A scalar is repeated.
    pub fn broadcast(&self, index: usize, count: usize) -> Result<Values> {
        let lanes = self.lanes(index)?;
        self.require(lanes.len() == count || lanes.len() == 1)?;
        Ok(lanes.iter().copied().cycle().take(count).collect())
    }

    pub fn mask(&self, index: usize, count: usize) -> Result<Values> {
        self.require(self.arg(index)?.ty.scalar()? == Type::I1)?;
        self.broadcast(index, count)
    }

    pub fn integers(&self, index: usize) -> Result<&[Value]> {
        self.require(self.arg(index)?.ty.scalar()?.is_int())?;
        self.lanes(index)
    }

    pub fn pointer(&self, index: usize) -> Result<Value> {
        self.require(self.arg(index)?.ty.scalar()?.is_pointer())?;
        Ok(self.lanes(index)?[0])
    }

    /// The first lane, zero-extended or truncated to `ty`.
    pub fn integer(&self, b: &mut Builder, index: usize, ty: Type) -> Result<Value> {
        Ok(b.resize(self.integers(index)?[0], ty, false))
    }

    /// The first lane, sign-extended to an `i64`.
    pub fn signed(&self, b: &mut Builder, index: usize) -> Result<Value> {
        Ok(b.resize(self.integers(index)?[0], Type::I64, true))
    }

    pub fn bits(&self, b: &Builder, index: usize) -> Result<u64> {
        b.bits(self.integers(index)?[0]).ok_or_else(|| self.bad_operands())
    }

    /// A small constant.
    pub fn literal(&self, b: &Builder, index: usize) -> Result<usize> {
        let bits = self.bits(b, index)?;
        self.require(bits <= MAX_LITERAL).map(|()| bits as usize)
    }

    /// The type and the number of the result's lanes.
    pub fn shape(&self) -> Result<(Type, usize)> {
        self.result.lanes()?;
        self.result.lane_shape()
    }
}
