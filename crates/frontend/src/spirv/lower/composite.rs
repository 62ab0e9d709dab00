//! Instructions that only move the lanes of vectors and the fields of structs.

use clsan_ir::{Type, Values};
use smallvec::smallvec;
use spirv::Op;

use super::{Expression, Lowered, Lowering, Result};
use crate::lowering::vector;
use crate::spirv::read::Id;

impl<'a> Lowering<'a, '_, '_> {
    pub fn composite(&mut self, e: &Expression<'a, '_>) -> Lowered {
        Ok(Some(match e.op {
            Op::Undef => e.ty.lanes()?.into_iter().map(|ty| self.b.undef(ty)).collect(),
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR | Op::ArithmeticFenceEXT => self.operand(e.arg(0)?)?.lanes,
            Op::CompositeConstruct => self.concatenate(e.args)?,
            Op::CompositeConstructReplicateEXT
            | Op::ConstantCompositeReplicateEXT
            | Op::SpecConstantCompositeReplicateEXT => {
                self.operand(e.arg(0)?)?.lanes.iter().copied().cycle().take(e.ty.lanes()?.len()).collect()
            }
            Op::CompositeExtract => {
                let whole = self.operand(e.arg(0)?)?;
                whole.lanes[whole.ty.part_lanes(e.rest(1))?].into()
            }
            Op::CompositeInsert => {
                let part = self.operand(e.arg(0)?)?;
                let whole = self.operand(e.arg(1)?)?;
                let range = whole.ty.part_lanes(e.rest(2))?;
                [&whole.lanes[..range.start], &part.lanes, &whole.lanes[range.end..]].concat().into()
            }
            Op::VectorShuffle => {
                let lanes = self.concatenate(&[e.arg(0)?, e.arg(1)?])?;
                let undef = self.b.undef(e.ty.scalar()?);
                e.rest(2).iter().map(|&index| lanes.get(index as usize).copied().unwrap_or(undef)).collect()
            }
            Op::VectorExtractDynamic => {
                let lanes = self.operand(e.arg(0)?)?.lanes;
                let index = self.integer(e.arg(1)?, Type::I64)?;
                smallvec![vector::extract(&mut self.b, &lanes, index, e.ty.scalar()?)]
            }
            Op::VectorInsertDynamic => {
                let mut lanes = self.operand(e.arg(0)?)?.lanes;
                let value = self.scalar(e.arg(1)?)?;
                let index = self.integer(e.arg(2)?, Type::I64)?;
                vector::insert(&mut self.b, &mut lanes, index, value);
                lanes
            }
            Op::Select => {
                let types = e.ty.lanes()?;
                let conditions = self.operand(e.arg(0)?)?.lanes;
                let yes = self.operand(e.arg(1)?)?.lanes;
                let no = self.operand(e.arg(2)?)?.lanes;
                let pairs = self.coerce(&yes, &types)?.into_iter().zip(self.coerce(&no, &types)?);
                conditions.iter().cycle().zip(pairs).map(|(&holds, (yes, no))| self.b.select(holds, yes, no)).collect()
            }
            _ => return Ok(None),
        }))
    }

    pub fn concatenate(&mut self, parts: &[Id]) -> Result<Values> {
        parts.iter().try_fold(Values::new(), |mut lanes, &part| {
            lanes.extend(self.operand(part)?.lanes);
            Ok(lanes)
        })
    }
}
