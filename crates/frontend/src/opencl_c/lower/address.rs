//! `getelementptr`, and the sub-object bounds of arrays inside structs and of [rows](crate::lowering::rows).

use clsan_diagnostic::{Layout, Shape};
use clsan_ir::{Container, EntityRef, Op, SubObject, SubObjectId, SubObjectKind, Value};

use super::{Lowering, Result, Symbol};
use crate::lowering::rows::Subscript;
use crate::opencl_c::llvm::{Cursor, Gep, Operand, StructType, Ty, Typed};

impl<'a> Lowering<'a, '_, '_> {
    /// Lowers the instruction. The constant expression needs only [`Self::address`].
    pub fn get_element_pointer(&mut self, address: &Gep<'a>) -> Result<Value> {
        self.note_subscript(address)?;
        let pointer = self.address(address)?;
        // This is clang's name for the result of pointer arithmetic, as opposed to a subscript.
        let is_arithmetic = self.result_name.starts_with("add.ptr") && address.pointee == Ty::Int(8);
        let steps_back = matches!(&address.indices[..], [bytes] if bytes.signed().is_some_and(i64::is_negative));
        let may_leave_field = is_arithmetic && steps_back;
        Ok(if may_leave_field { self.b.value(Op::ContainerOf, &[pointer], self.b.ty(pointer)) } else { pointer })
    }

    pub fn address(&mut self, Gep { pointee, base, indices }: &Gep<'a>) -> Result<Value> {
        let is_field = matches!((pointee, &indices[..]), (Ty::Struct(_), [first, _]) if first.signed() == Some(0));
        let mut pointer = if is_field { self.access_address(base, pointee)? } else { self.scalar(base)? };
        if let Some(sub_object) = self.folded_sub_object(base, pointee) {
            pointer = self.b.sub_object(sub_object, pointer);
        }
        if matches!(pointee, Ty::Struct(record) if record.contains_array) {
            pointer = self.b.container_of(pointer, pointee.size());
        }
        let mut ty = pointee;
        for (position, index) in indices.iter().enumerate() {
            if let (Ty::Struct(record), 1..) = (ty, position) {
                let field = index.signed().ok_or_else(|| internal!("a variable index into a struct"))? as u64;
                let (offset, part) = ty.part(field)?;
                pointer = self.b.ptr_add_imm(pointer, offset);
                if let Some(sub_object) = self.sub_object(record, field as usize) {
                    pointer = self.b.sub_object(sub_object, pointer);
                }
                ty = part;
                continue;
            }
            if position > 0 {
                ty = ty.part(0)?.1;
            }
            let index = self.scalar(index)?;
            pointer = self.b.element_ptr(pointer, index, ty.size());
        }
        Ok(pointer)
    }

    fn sub_object(&mut self, record: &StructType, field: usize) -> Option<SubObjectId> {
        let ty @ Ty::Array(length, element) = &record.fields[field].1 else { return None };
        // A last array of length 0 or 1 is a flexible array member. Byte arrays after it are clang's padding.
        let is_padding = |(_, ty): &(u64, Ty)| matches!(ty, Ty::Array(_, byte) if **byte == Ty::Int(8));
        let is_flexible = *length == 0 || *length == 1 && record.fields[field + 1..].iter().all(is_padding);
        if is_flexible || !(record.name.starts_with("struct.") || record.name.starts_with("class.")) {
            return None;
        }
        let key = (record.name.clone(), field);
        if let Some(&id) = self.cx.sub_objects.get(&key) {
            return Some(id);
        }
        let cx = &mut *self.cx;
        let (name, loc) = cx.debug.field(&mut cx.module.locs, record, field, self.result_name)?;
        let container = Some(Container { offset: record.fields[field].0, size: record.size });
        let kind = SubObjectKind::Field(record.name.split('.').nth(1).unwrap_or_default().to_owned());
        let bounds = SubObject::unnamed(kind, ty.size(), element.size());
        let id = self.cx.module.add_sub_object(SubObject { name, container, loc, ..bounds });
        self.cx.sub_objects.insert(key, id);
        Some(id)
    }

    /// The type of the variable that a constant address lies in, and the offset.
    fn position_in_global(&self, address: &Typed) -> Option<(&Layout, u64)> {
        let (symbol, offset) = address.symbol_and_offset()?;
        let &Symbol::Variable(variable) = self.cx.symbols.get(symbol)? else { return None };
        Some((self.cx.module.variables[variable.index()].layout.as_deref()?, u64::try_from(offset).ok()?))
    }

    /// LLVM folds a constant `getelementptr` from a global struct to its field into a plain address. The array type
    /// that is then indexed identifies the field.
    fn folded_sub_object(&mut self, base: &Typed, pointee: &Ty) -> Option<SubObjectId> {
        let Ty::Array(2.., element) = pointee else { return None };
        let (layout, offset) = self.position_in_global(base)?;
        let (record, name, container) = array_field(layout, offset, pointee.size())?;
        let bounds = SubObject::unnamed(SubObjectKind::Field(record), pointee.size(), element.size());
        Some(self.cx.module.add_sub_object(SubObject { name, container: Some(container), ..bounds }))
    }

    fn note_subscript(&mut self, Gep { pointee, base, indices }: &Gep<'a>) -> Result<()> {
        // `arrayidx` is clang's name for the result of a subscript.
        let is_subscript = self.result_name.starts_with("arrayidx");
        let &Ty::Array(length, ref part) = pointee else { return Ok(()) };
        let Some(index) = indices.last().filter(|_| is_subscript) else { return Ok(()) };
        let gives_array = indices.len() != 2 || matches!(**part, Ty::Array(..));
        if gives_array {
            self.subscripts.arrays.insert(self.result_name);
            self.subscripts.rows.extend((index.signed() != Some(0)).then_some(self.result_name));
        }
        if indices.len() != 2 {
            return Ok(());
        }
        let name = if let Operand::Local(name) = base.operand { Some(name) } else { None };
        let is_inner = match name {
            Some(name) if gives_array => self.subscripts.arrays.contains(name),
            Some(name) => self.subscripts.rows.contains(name),
            None => self.folded_inner_array(base, pointee).is_some_and(|offset| gives_array || offset > 0),
        };
        let may_leave = length > 0 && index.signed().is_none_or(|index| index as u64 >= length);
        let kind = if gives_array { SubObjectKind::Plane } else { SubObjectKind::Row };
        let bounds = SubObject::unnamed(kind, pointee.size(), part.size());
        let bounds = (is_inner && may_leave).then(|| self.cx.module.add_sub_object(bounds));
        let subscript = Subscript { name: self.result_name, base: name, bounds, size: part.size(), gives_array };
        if self.subscripts.is_bounded(&subscript) {
            let operands = [self.scalar(base)?, self.scalar(index)?];
            self.subscripts.add(&mut self.b, subscript, operands);
        }
        Ok(())
    }

    /// LLVM folds a constant `getelementptr` to an inner array of a global table into a plain address. Gives its offset.
    fn folded_inner_array(&self, base: &Typed, array: &Ty) -> Option<u64> {
        let (layout, offset) = self.position_in_global(base)?;
        let parts = std::iter::successors(Some(layout), |layout| match &layout.shape {
            Shape::Array { element, .. } => Some(&**element),
            _ => None,
        });
        parts
            .skip(1)
            .any(|part| matches!(part.shape, Shape::Array { .. }) && part.size == array.size())
            .then_some(offset)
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

/// The names of the struct and of its array field that has this offset and size, and where the field lies.
fn array_field(layout: &Layout, offset: u64, size: u64) -> Option<(String, String, Container)> {
    match &layout.shape {
        Shape::Array { element, .. } => array_field(element, offset.checked_rem(element.size)?, size),
        Shape::Record { fields, is_union: false, .. } => {
            let field = fields.iter().rfind(|field| field.offset <= offset)?;
            let is_array = matches!(field.layout.shape, Shape::Array { .. });
            if is_array && field.offset == offset && field.layout.size == size {
                return Some((layout.name.clone(), field.name.clone(), Container { offset, size: layout.size }));
            }
            array_field(&field.layout, offset - field.offset, size)
        }
        _ => None,
    }
}
