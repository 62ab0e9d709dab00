//! Instructions that only move the lanes of vectors and the fields of structs.

use clsan_ir::{Inst, MemFlags, Op, Value};

use super::{Lanes, Lowering, Result};
use crate::lowering::vector;
use crate::opencl_c::llvm::{Cursor, Ty};

impl<'a> Lowering<'a, '_, '_> {
    pub fn composite(&mut self, opcode: &str, cursor: &mut Cursor<'a>) -> Result<Lanes> {
        let (ty, mut lanes) = self.next(cursor)?;
        match opcode {
            "extractelement" => {
                let index = self.next_scalar(cursor)?;
                if let Some((access, pointer)) = self.lane_address(&lanes, index) {
                    return Ok(self.b.load(access, pointer, ty.element().scalar()?, 1).to_vec());
                }
                Ok(vec![vector::extract(&mut self.b, &lanes, index, ty.element().scalar()?)])
            }
            "insertelement" => {
                let value = self.next_scalar(cursor)?;
                let index = self.next_scalar(cursor)?;
                if let Some((access, pointer)) = self.lane_address(&lanes, index) {
                    self.b.store(access, pointer, &[value]);
                    self.skip_next_store = true;
                } else {
                    vector::insert(&mut self.b, &mut lanes, index, value);
                }
                Ok(lanes)
            }
            "shufflevector" => {
                lanes.extend(self.next(cursor)?.1);
                let undef = self.b.undef(ty.element().scalar()?);
                let mask = self.next(cursor)?.1;
                let pick = |index| self.b.bits(index).and_then(|index| lanes.get(index as usize).copied());
                Ok(mask.into_iter().map(|index| pick(index).unwrap_or(undef)).collect())
            }
            "extractvalue" => Ok(lanes[field_lanes(&ty, cursor)?].to_vec()),
            _ => {
                let (_, field) = self.next(cursor)?;
                lanes.splice(field_lanes(&ty, cursor)?, field);
                Ok(lanes)
            }
        }
    }

    /// Makes `vector[index]` an access to one element. clang loads the whole vector, and to change a lane stores the
    /// whole again: then work-items that use different lanes would race, and an index past the end would go unseen.
    ///
    /// Removes the load that gave `lanes`, and gives the flags and the address for an access to one of them. `None`
    /// if the vector did not come straight from memory, or the index is constant.
    fn lane_address(&mut self, lanes: &[Value], index: Value) -> Option<(MemFlags, Value)> {
        // These are clang's names for the results of a subscript.
        let is_subscript = ["vecext", "vecins"].iter().any(|name| self.result_name.starts_with(name));
        let size = self.b.ty(*lanes.first()?).bytes();
        (is_subscript && self.b.bits(index).is_none()).then_some(())?;
        let insts = &mut self.b.function.block_mut(self.b.block).insts;
        let is_unrelated = |inst: &Inst| {
            (inst.op.is_pure() || matches!(inst.op, Op::Load(_) | Op::Binary(_)))
                && !inst.args.iter().chain(&inst.results).any(|value| lanes.contains(value))
        };
        let position = insts.iter().rposition(|inst| !is_unrelated(inst))?;
        let Op::Load(MemFlags { volatile, align, .. }) = insts[position].op else { return None };
        let load = insts[position].results.starts_with(lanes).then(|| insts.remove(position))?;
        let flags = MemFlags { volatile, ..MemFlags::aligned(align.min(size as u32)) };
        Some((flags, self.b.element_ptr(load.args[0], index, size)))
    }
}

/// The lanes that the indices of an `extractvalue` or `insertvalue` select.
fn field_lanes(mut ty: &Ty, cursor: &mut Cursor) -> Result<std::ops::Range<usize>> {
    let mut start = 0;
    while cursor.eat(",") && !cursor.at("!") {
        let index: u64 = cursor.number()?;
        if ty.part_count().is_none_or(|count| index >= count) {
            return Err(internal!("a field that its struct does not have"));
        }
        for earlier in 0..index {
            start += ty.part(earlier)?.1.lanes()?.len();
        }
        ty = ty.part(index)?.1;
    }
    Ok(start..start + ty.lanes()?.len())
}
