//! Holds `table[y][x]` to its row, by the same rules as in OpenCL C: see [`crate::lower`]'s `rows`.

use clsan_ir::{Binary, Op as IrOp, SubObject, SubObjectKind, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::function::Lowering;
use crate::spirv::Result;
use crate::spirv::read::{Id, Kind, Ty};

/// The results of a function's subscripts.
#[derive(Default)]
pub struct Rows {
    rows: FxHashSet<Id>,
    /// An element's address, bound to its row, and its size.
    elements: FxHashMap<Id, (Value, u64)>,
}

impl Lowering<'_, '_, '_> {
    /// `result` is an access chain from `base`, whose first index counts whole objects of type `pointee`. An optimiser
    /// merges and moves subscripts, so its code is not held to rows.
    pub fn note_subscript(&mut self, result: Id, base: Id, pointee: &Ty, indices: &[Id]) -> Result<()> {
        let (Kind::Array(element, length), Some(&last), true) = (&pointee.kind, indices.last(), self.unoptimised)
        else {
            return Ok(());
        };
        let constant = self.document.number(last);
        let gives_row = indices.len() == 1 || indices.len() == 2 && matches!(element.kind, Kind::Array(..));
        if gives_row {
            self.rows.rows.extend((constant != Some(0)).then_some(result));
            return Ok(());
        }
        let may_leave = *length > 0 && constant.is_none_or(|index| index >= *length);
        if indices.len() == 2 && may_leave && self.rows.rows.contains(&base) {
            let member =
                self.scope.module.add_sub_object(SubObject::unnamed(SubObjectKind::Row, pointee.size, element.size));
            let start = self.pointer(base)?;
            let start = self.b.value(IrOp::SubObject(member), &[start], self.b.ty(start));
            let index = self.scalar(last)?;
            let index = self.b.resize(index, Type::I64, true);
            let bytes = self.b.binary_imm(Binary::Mul, index, element.size);
            let address = self.b.ptr_add(start, bytes);
            self.rows.elements.insert(result, (address, element.size));
        }
        Ok(())
    }

    /// The value of a pointer that is about to be used for an access of this type.
    pub fn accessed(&mut self, pointer: Id, ty: &Ty) -> Result<Value> {
        match self.rows.elements.get(&pointer) {
            Some(&(address, size)) if size == ty.size => Ok(address),
            _ => self.pointer(pointer),
        }
    }
}
