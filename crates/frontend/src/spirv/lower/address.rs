//! Access chains, and the sub-object bounds of arrays inside structs and of [rows](crate::lowering::rows).

use clsan_ir::{Binary, Compare, Container, Op as IrOp, SubObject, SubObjectId, SubObjectKind, Value};
use smallvec::smallvec;
use spirv::Op;

use super::operand::NOT_AN_INTEGER;
use super::{Expression, Lowered, Lowering, Result};
use crate::lowering::rows::Subscript;
use crate::spirv::read::{Id, Kind, Ty};

impl<'a> Lowering<'a, '_, '_> {
    pub fn address(&mut self, e: &Expression<'a, '_>) -> Lowered {
        let value = match e.op {
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                let base = self.operand(e.arg(0)?)?;
                let has_element_index = matches!(e.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
                let pointee = self.pointee(&base.ty)?;
                let address = self.access_chain(e.arg(0)?, &pointee, has_element_index, e.rest(1))?;
                if has_element_index {
                    self.note_subscript(e.id, e.arg(0)?, &pointee, e.rest(1))?;
                }
                address
            }
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => {
                self.access_chain(e.arg(1)?, &*self.input.ty(e.arg(0)?)?, false, e.rest(2))?
            }
            Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => {
                self.access_chain(e.arg(1)?, &*self.input.ty(e.arg(0)?)?, true, e.rest(2))?
            }
            Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => {
                let [first, second] = [self.pointer(e.arg(0)?)?, self.pointer(e.arg(1)?)?].map(|it| self.b.to_word(it));
                if e.op == Op::PtrDiff {
                    let bytes = self.b.sub(first, second);
                    let ty = self.operand(e.arg(0)?)?.ty;
                    let size = self.pointee(&ty).map_or(1, |ty| ty.size.max(1));
                    let count = self.b.binary_imm(Binary::SDiv, bytes, size);
                    self.b.resize(count, e.ty.scalar()?, true)
                } else {
                    self.b.compare(if e.op == Op::PtrEqual { Compare::Eq } else { Compare::Ne }, first, second)
                }
            }
            Op::SizeOf => {
                let ty = self.operand(e.arg(0)?)?.ty;
                self.b.int(e.ty.scalar()?, self.pointee(&ty)?.size)
            }
            _ => return Ok(None),
        };
        Ok(Some(smallvec![value]))
    }

    /// With `has_element_index`, the first index counts whole objects of type `ty`.
    fn access_chain(&mut self, base: Id, mut ty: &Ty, has_element_index: bool, indices: &[Id]) -> Result<Value> {
        let starts_in_place =
            !has_element_index || indices.first().is_some_and(|&first| self.input.number(first) == Some(0));
        let is_field =
            starts_in_place && indices.len() > usize::from(has_element_index) && matches!(ty.kind, Kind::Struct(..));
        let pointer = if is_field { self.access_address(base, ty)? } else { self.pointer(base)? };
        let mut pointer = self.cast_to_struct(ty, pointer);
        for (position, &index) in indices.iter().enumerate() {
            let steps_in = position > 0 || !has_element_index;
            if let (Kind::Struct(..), true) = (&ty.kind, steps_in) {
                let field = self.input.number(index).ok_or_else(|| invalid!("a variable index into a struct"))?;
                let (offset, part) = ty.part(field)?;
                pointer = self.b.ptr_add_imm(pointer, offset);
                if let Some(sub_object) = self.sub_object(ty, field) {
                    pointer = self.b.sub_object(sub_object, pointer);
                }
                ty = part;
                continue;
            }
            ty = if steps_in { ty.part(0)?.1 } else { ty.supported()? };
            let index = self.operand(index)?;
            let (Kind::Int(_), &[index]) = (&index.ty.kind, &self.sign_extended(&index)[..]) else {
                return Err(invalid!("{NOT_AN_INTEGER}"));
            };
            pointer = self.b.element_ptr(pointer, index, ty.size);
            let steps_back = self.b.bits(index).is_some_and(|bits| self.b.ty(index).signed(bits) < 0);
            if self.unoptimised && !steps_in && steps_back && matches!(ty.kind, Kind::Int(8)) {
                pointer = self.b.value(IrOp::ContainerOf, &[pointer], self.b.ty(pointer));
            }
        }
        Ok(pointer)
    }

    /// Emits a `container_of` for a pointer to a struct, since it may have been derived from an array inside it.
    pub fn cast_to_struct(&mut self, ty: &Ty, pointer: Value) -> Value {
        let may_be_container = self.unoptimised && matches!(ty.kind, Kind::Struct(..)) && ty.contains_array;
        if may_be_container { self.b.container_of(pointer, ty.size) } else { pointer }
    }

    /// An optimiser reaches one field through the address of another, so optimised code gets no sub-object bounds.
    fn sub_object(&mut self, record: &Ty, field: u64) -> Option<SubObjectId> {
        let Kind::Struct(id, _) = record.kind else { return None };
        let is_in_constant = self.depth > 0;
        if !self.unoptimised || is_in_constant {
            return None;
        }
        if !self.cx.sub_objects.contains_key(&(id, field)) {
            let found = self.describe_sub_object(record, field as usize).map(|it| self.cx.module.add_sub_object(it));
            self.cx.sub_objects.insert((id, field), found);
        }
        self.cx.sub_objects[&(id, field)]
    }

    fn describe_sub_object(&mut self, record: &Ty, field: usize) -> Option<SubObject> {
        let &Ty { kind: Kind::Struct(id, ref fields), size, .. } = record else { return None };
        let (offset, ty) = &fields[field];
        let Kind::Array(element, length) = &ty.kind else { return None };
        // A last array of length 0 or 1 is a flexible array member. Byte arrays after it are clang's padding.
        let is_padding = |ty: &Ty| matches!(&ty.kind, Kind::Array(byte, _) if matches!(byte.kind, Kind::Int(8)));
        if *length == 0 || *length == 1 && fields[field + 1..].iter().all(|(_, ty)| is_padding(ty)) {
            return None;
        }
        let name = self.input.name(id)?;
        let path = name.strip_prefix("struct.").or(name.strip_prefix("class."))?.split('.').next()?;
        let cx = &mut *self.cx;
        let declared = cx.debug.member(path.rsplit("::").next()?, size, *offset, ty.size);
        Some(SubObject {
            name: declared.map_or_else(|| format!("field {field}"), |member| member.text(0)),
            kind: SubObjectKind::Field(path.replace("_V1::", "")),
            size: ty.size,
            element_size: element.size,
            container: Some(Container { offset: *offset, size }),
            loc: declared.map(|member| cx.debug.declaration(&mut cx.module.locs, member)).unwrap_or_default(),
        })
    }

    /// `result` is an access chain from `base`, whose first index counts whole objects of type `pointee`. An optimiser
    /// merges and moves subscripts, so optimised code gets no row bounds.
    fn note_subscript(&mut self, result: Id, base: Id, pointee: &Ty, indices: &[Id]) -> Result<()> {
        let Kind::Array(element, length) = &pointee.kind else { return Ok(()) };
        let Some(&last) = indices.last().filter(|_| self.unoptimised) else { return Ok(()) };
        let constant = self.input.number(last);
        let gives_array = indices.len() == 1 || indices.len() == 2 && matches!(element.kind, Kind::Array(..));
        if gives_array {
            self.subscripts.arrays.insert(result);
            self.subscripts.rows.extend((constant != Some(0)).then_some(result));
        }
        if indices.len() != 2 {
            return Ok(());
        }
        let (kind, inner) = match gives_array {
            true => (SubObjectKind::Plane, &self.subscripts.arrays),
            false => (SubObjectKind::Row, &self.subscripts.rows),
        };
        let may_leave = *length > 0 && constant.is_none_or(|index| index >= *length);
        let bounds = SubObject::unnamed(kind, pointee.size, element.size);
        let bounds = (may_leave && inner.contains(&base)).then(|| self.cx.module.add_sub_object(bounds));
        let subscript = Subscript { name: result, base: Some(base), bounds, size: element.size, gives_array };
        if self.subscripts.is_bounded(&subscript) {
            let operands = [self.pointer(base)?, self.scalar(last)?];
            self.subscripts.add(&mut self.b, subscript, operands);
        }
        Ok(())
    }

    /// The value of a pointer that is about to be used for an access of this type.
    pub fn access_address(&mut self, pointer: Id, ty: &Ty) -> Result<Value> {
        self.subscripts.element(pointer, ty.size).map_or_else(|| self.pointer(pointer), Ok)
    }
}
