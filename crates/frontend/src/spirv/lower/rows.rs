//! Finds the subscripts to which [`crate::lowering::rows`] applies.

use clsan_ir::{SubObject, SubObjectKind, Value};

use super::{Lowering, Result};
use crate::spirv::read::{Id, Kind, Ty};

impl Lowering<'_, '_, '_> {
    /// `result` is an access chain from `base`, whose first index counts whole objects of type `pointee`. An optimiser
    /// merges and moves subscripts, so optimised code gets no row bounds.
    pub fn note_subscript(&mut self, result: Id, base: Id, pointee: &Ty, indices: &[Id]) -> Result<()> {
        let Kind::Array(element, length) = &pointee.kind else { return Ok(()) };
        let Some(&last) = indices.last().filter(|_| self.unoptimised) else { return Ok(()) };
        let constant = self.input.number(last);
        let gives_row = indices.len() == 1 || indices.len() == 2 && matches!(element.kind, Kind::Array(..));
        let may_leave = *length > 0 && constant.is_none_or(|index| index >= *length);
        if gives_row {
            self.subscripts.rows.extend((constant != Some(0)).then_some(result));
        } else if indices.len() == 2 && may_leave && self.subscripts.rows.contains(&base) {
            let id = self.cx.module.add_sub_object(SubObject::unnamed(SubObjectKind::Row, pointee.size, element.size));
            let operands = [self.pointer(base)?, self.scalar(last)?];
            self.subscripts.add_element(&mut self.b, result, id, operands, element.size);
        }
        Ok(())
    }

    /// The value of a pointer that is about to be used for an access of this type.
    pub fn access_address(&mut self, pointer: Id, ty: &Ty) -> Result<Value> {
        self.subscripts.element(pointer, ty.size).map_or_else(|| self.pointer(pointer), Ok)
    }
}
