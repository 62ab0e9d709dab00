//! Holds `table[y][x]` to its row.
//!
//! Kernels often walk a whole table from `&table[y][x]`, or as `table[0][i]`. So only an access that names the element
//! itself is held to the row, and not one in a first row that the source spells out.

use clsan_diagnostic::Shape;
use clsan_ir::{Op, SubObject, SubObjectKind, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::function::Lowering;
use crate::llvm::{Address, Cursor, Operand, Result, Ty, Typed};

/// The results of a function's subscripts, by their names.
#[derive(Default)]
pub struct Rows<'a> {
    rows: FxHashSet<&'a str>,
    /// An element's address, bound to its row, and its size.
    elements: FxHashMap<&'a str, (Value, u64)>,
}

impl<'a> Lowering<'a, '_, '_> {
    pub fn note_subscript(&mut self, Address { pointee, base, indices }: &Address<'a>) -> Result<()> {
        // This is clang's name for the result of a subscript.
        if !self.result_name.starts_with("arrayidx") {
            return Ok(());
        }
        match (pointee, &indices[..]) {
            (Ty::Array(_, part), [_, index]) if !matches!(**part, Ty::Array(..)) => {
                self.note_element(base, pointee, index)
            }
            (Ty::Array(..), [.., index]) if index.signed() != Some(0) => {
                self.rows.rows.insert(self.result_name);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn note_element(&mut self, base: &Typed<'a>, row: &Ty, index: &Typed<'a>) -> Result<()> {
        let Ty::Array(length @ 1.., element) = row else { return Ok(()) };
        let is_row = match base.operand {
            Operand::Local(name) => self.rows.rows.contains(name),
            _ => self.is_folded_row(base, row),
        };
        if !is_row || index.signed().is_some_and(|index| (index as u64) < *length) {
            return Ok(());
        }
        let member =
            self.scope.module.add_sub_object(SubObject::unnamed(SubObjectKind::Row, row.size(), element.size()));
        let start = self.scalar(base)?;
        let index = self.scalar(index)?;
        let start = self.b.value(Op::SubObject(member), &[start], self.b.ty(start));
        let address = self.element_at(start, index, element.size());
        self.rows.elements.insert(self.result_name, (address, element.size()));
        Ok(())
    }

    /// LLVM folds the step to a constant row of a global table into a plain address.
    fn is_folded_row(&self, base: &Typed, row: &Ty) -> bool {
        let Some((layout, 1..)) = self.place_in_global(base) else { return false };
        let parts = std::iter::successors(Some(layout), |layout| match &layout.shape {
            Shape::Array { element, .. } => Some(&**element),
            _ => None,
        });
        parts.skip(1).any(|part| matches!(part.shape, Shape::Array { .. }) && part.size == row.size())
    }

    /// The value of a pointer that is about to be used for an access of this type.
    pub fn accessed(&mut self, pointer: &Typed<'a>, ty: &Ty) -> Result<Value> {
        let element = if let Operand::Local(name) = pointer.operand { self.rows.elements.get(name) } else { None };
        match element {
            Some(&(address, size)) if size == ty.size() => Ok(address),
            _ => self.scalar(pointer),
        }
    }

    pub fn next_accessed(&mut self, cursor: &mut Cursor<'a>, ty: &Ty) -> Result<Value> {
        cursor.eat(",");
        self.accessed(&self.scope.document.typed(cursor)?, ty)
    }
}
