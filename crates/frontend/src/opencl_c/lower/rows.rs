//! Finds the subscripts to which [`crate::lowering::rows`] applies.

use clsan_diagnostic::Shape;
use clsan_ir::{SubObject, SubObjectKind, Value};

use super::{Lowering, Result};
use crate::opencl_c::llvm::{Cursor, Gep, Operand, Ty, Typed};

impl<'a> Lowering<'a, '_, '_> {
    pub fn note_subscript(&mut self, Gep { pointee, base, indices }: &Gep<'a>) -> Result<()> {
        // `arrayidx` is clang's name for the result of a subscript.
        let is_subscript = self.result_name.starts_with("arrayidx");
        let Ty::Array(_, part) = pointee else { return Ok(()) };
        let Some(index) = indices.last().filter(|_| is_subscript) else { return Ok(()) };
        if indices.len() == 2 && !matches!(**part, Ty::Array(..)) {
            return self.note_element(base, pointee, index);
        }
        self.subscripts.rows.extend((index.signed() != Some(0)).then_some(self.result_name));
        Ok(())
    }

    fn note_element(&mut self, base: &Typed<'a>, row: &Ty, index: &Typed<'a>) -> Result<()> {
        let Ty::Array(length @ 1.., element) = row else { return Ok(()) };
        let is_row = match base.operand {
            Operand::Local(name) => self.subscripts.rows.contains(name),
            _ => self.is_folded_row(base, row),
        };
        if !is_row || index.signed().is_some_and(|index| (index as u64) < *length) {
            return Ok(());
        }
        let id = self.cx.module.add_sub_object(SubObject::unnamed(SubObjectKind::Row, row.size(), element.size()));
        let operands = [self.scalar(base)?, self.scalar(index)?];
        self.subscripts.add_element(&mut self.b, self.result_name, id, operands, element.size());
        Ok(())
    }

    /// LLVM folds a constant `getelementptr` to a row of a global table into a plain address.
    fn is_folded_row(&self, base: &Typed, row: &Ty) -> bool {
        let Some((layout, 1..)) = self.position_in_global(base) else { return false };
        let parts = std::iter::successors(Some(layout), |layout| match &layout.shape {
            Shape::Array { element, .. } => Some(&**element),
            _ => None,
        });
        parts.skip(1).any(|part| matches!(part.shape, Shape::Array { .. }) && part.size == row.size())
    }

    /// The value of a pointer that is about to be used for an access of this type.
    pub fn access_address(&mut self, pointer: &Typed<'a>, ty: &Ty) -> Result<Value> {
        let Operand::Local(name) = pointer.operand else { return self.scalar(pointer) };
        self.subscripts.element(name, ty.size()).map_or_else(|| self.scalar(pointer), Ok)
    }

    pub fn next_access_address(&mut self, cursor: &mut Cursor<'a>, ty: &Ty) -> Result<Value> {
        cursor.eat(",");
        self.access_address(&self.cx.input.typed(cursor)?, ty)
    }
}
