//! Instructions that only move the lanes of vectors and the fields of structs.

use clsan_ir::Compare;

use super::function::{Lanes, Lowering};
use crate::LowerError;
use crate::llvm::{Cursor, Result, Ty};

impl<'a> Lowering<'a, '_, '_> {
    pub fn rearrange(&mut self, opcode: &str, cursor: &mut Cursor<'a>) -> Result<Lanes> {
        let (ty, mut lanes) = self.next(cursor)?;
        match opcode {
            "extractelement" => {
                let index = self.next_scalar(cursor)?;
                if let Some((access, pointer)) = self.place_of_lane(&lanes, index) {
                    return Ok(self.b.load(access, pointer, ty.element().scalar()?, 1).to_vec());
                }
                let mut chosen = self.b.undef(ty.element().scalar()?);
                for (position, &lane) in (0..).zip(&lanes) {
                    let here = self.b.compare_imm(Compare::Eq, index, position);
                    chosen = self.b.select(here, lane, chosen);
                }
                Ok(vec![chosen])
            }
            "insertelement" => {
                let value = self.next_scalar(cursor)?;
                let index = self.next_scalar(cursor)?;
                if let Some((access, pointer)) = self.place_of_lane(&lanes, index) {
                    self.b.store(access, pointer, &[value]);
                    self.next_store_is_done = true;
                    return Ok(lanes);
                }
                for (position, lane) in (0..).zip(&mut lanes) {
                    let here = self.b.compare_imm(Compare::Eq, index, position);
                    *lane = self.b.select(here, value, *lane);
                }
                Ok(lanes)
            }
            "shufflevector" => {
                lanes.extend(self.next(cursor)?.1);
                let spare = self.b.undef(ty.element().scalar()?);
                let mask = self.next(cursor)?.1;
                let pick = |index| self.b.bits(index).and_then(|index| lanes.get(index as usize).copied());
                Ok(mask.into_iter().map(|index| pick(index).unwrap_or(spare)).collect())
            }
            "extractvalue" => Ok(lanes[field_lanes(&ty, cursor)?].to_vec()),
            _ => {
                let (_, field) = self.next(cursor)?;
                lanes.splice(field_lanes(&ty, cursor)?, field);
                Ok(lanes)
            }
        }
    }
}

/// The lanes that the indices of an `extractvalue` or `insertvalue` select.
fn field_lanes(mut ty: &Ty, cursor: &mut Cursor) -> Result<std::ops::Range<usize>> {
    let mut start = 0;
    while cursor.eat(",") && !cursor.at("!") {
        let index: u64 = cursor.number()?;
        if ty.part_count().is_none_or(|count| index >= count) {
            return Err(LowerError::Internal("a field that its struct does not have".into()));
        }
        for earlier in 0..index {
            start += ty.part(earlier)?.1.lanes()?.len();
        }
        ty = ty.part(index)?.1;
    }
    Ok(start..start + ty.lanes()?.len())
}
