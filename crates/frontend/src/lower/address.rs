//! Address arithmetic, and the points where a pointer enters an array inside a struct.

use clsan_diagnostic::{Layout, Shape};
use clsan_ir::{Binary, Container, EntityRef, Op, SourceLocId, SubObject, SubObjectId, SubObjectKind, Type, Value};

use super::Symbol;
use super::function::Lowering;
use crate::LowerError;
use crate::llvm::{Address, Record, Result, Ty, Typed};

impl<'a> Lowering<'a, '_, '_> {
    /// Lowers an instruction, as opposed to a constant.
    pub fn get_element_pointer(&mut self, address: &Address<'a>) -> Result<Value> {
        self.note_subscript(address)?;
        let pointer = self.address(address)?;
        // This is clang's name for the result of pointer arithmetic, as opposed to a subscript.
        let is_arithmetic = self.result_name.starts_with("add.ptr") && address.pointee == Ty::Int(8);
        let steps_back = matches!(&address.indices[..], [bytes] if bytes.signed().is_some_and(i64::is_negative));
        Ok(if is_arithmetic && steps_back {
            self.b.value(Op::ContainerOf, &[pointer], self.b.ty(pointer))
        } else {
            pointer
        })
    }

    pub fn address(&mut self, Address { pointee, base, indices }: &Address<'a>) -> Result<Value> {
        let is_field = matches!((pointee, &indices[..]), (Ty::Record(_), [first, _]) if first.signed() == Some(0));
        let mut pointer = if is_field { self.accessed(base, pointee)? } else { self.scalar(base)? };
        if let Some(member) = self.folded_member(base, pointee) {
            pointer = self.b.value(Op::SubObject(member), &[pointer], self.b.ty(pointer));
        }
        if matches!(pointee, Ty::Record(record) if record.holds_array) {
            pointer = self.b.container_of(pointer, pointee.size());
        }
        let mut ty = pointee;
        for (position, index) in indices.iter().enumerate() {
            if let (Ty::Record(record), 1..) = (ty, position) {
                let field =
                    index.signed().ok_or_else(|| LowerError::Internal("a variable index into a struct".into()))? as u64;
                let (offset, part) = ty.part(field)?;
                pointer = self.b.ptr_add_imm(pointer, offset);
                if let Some(member) = self.member(record, field as usize) {
                    pointer = self.b.value(Op::SubObject(member), &[pointer], self.b.ty(pointer));
                }
                ty = part;
                continue;
            }
            if position > 0 {
                ty = ty.part(0)?.1;
            }
            let index = self.scalar(index)?;
            pointer = self.element_at(pointer, index, ty.size());
        }
        Ok(pointer)
    }

    pub fn element_at(&mut self, start: Value, index: Value, element_size: u64) -> Value {
        let index = self.b.resize(index, Type::I64, true);
        let bytes = self.b.binary_imm(Binary::Mul, index, element_size);
        self.b.ptr_add(start, bytes)
    }

    fn member(&mut self, record: &Record, field: usize) -> Option<SubObjectId> {
        let ty @ Ty::Array(length, element) = &record.fields[field].1 else { return None };
        // A last array of no or one element stands for one of any length. Arrays of bytes after it are padding.
        let is_padding = |(_, ty): &(u64, Ty)| matches!(ty, Ty::Array(_, byte) if **byte == Ty::Int(8));
        let is_open = *length == 0 || *length == 1 && record.fields[field + 1..].iter().all(is_padding);
        if is_open || !(record.name.starts_with("struct.") || record.name.starts_with("class.")) {
            return None;
        }
        let key = (record.name.clone(), field);
        if let Some(&id) = self.scope.members.get(&key) {
            return Some(id);
        }
        let scope = &mut *self.scope;
        let (name, loc) = scope.debug.field(&mut scope.module.locs, record, field, self.result_name)?;
        let container = Some(Container { offset: record.fields[field].0, size: record.size });
        let record = record.name.split('.').nth(1).unwrap_or_default().to_owned();
        let id = self.scope.module.add_sub_object(SubObject {
            name,
            kind: SubObjectKind::Field(record),
            size: ty.size(),
            element_size: element.size(),
            container,
            loc,
        });
        self.scope.members.insert(key, id);
        Some(id)
    }

    /// The type of the variable that a constant address lies in, and the offset.
    pub fn place_in_global(&self, address: &Typed) -> Option<(&Layout, u64)> {
        let (symbol, offset) = address.symbolic()?;
        let &Symbol::Variable(variable) = self.scope.symbols.get(symbol)? else { return None };
        Some((self.scope.module.variables[variable.index()].layout.as_deref()?, u64::try_from(offset).ok()?))
    }

    /// LLVM folds the step from a global struct to its field into a plain address. The array type that is then
    /// indexed gives the field away.
    fn folded_member(&mut self, base: &Typed, pointee: &Ty) -> Option<SubObjectId> {
        let Ty::Array(2.., element) = pointee else { return None };
        let (layout, offset) = self.place_in_global(base)?;
        let (record, name, container) = array_field(layout, offset, pointee.size())?;
        Some(self.scope.module.add_sub_object(SubObject {
            name,
            kind: SubObjectKind::Field(record),
            size: pointee.size(),
            element_size: element.size(),
            container: Some(container),
            loc: SourceLocId::default(),
        }))
    }
}

/// The names of the struct and of its array field that has this offset and size, and where the field lies.
fn array_field(layout: &Layout, offset: u64, size: u64) -> Option<(String, String, Container)> {
    match &layout.shape {
        Shape::Array { element, .. } => array_field(element, offset.checked_rem(element.size)?, size),
        Shape::Record { fields, is_union: false, .. } => {
            let field = fields.iter().rfind(|field| field.offset <= offset)?;
            if field.offset == offset && field.layout.size == size && matches!(field.layout.shape, Shape::Array { .. })
            {
                return Some((layout.name.clone(), field.name.clone(), Container { offset, size: layout.size }));
            }
            array_field(&field.layout, offset - field.offset, size)
        }
        _ => None,
    }
}
