//! Address arithmetic, and the points where a pointer enters an array inside a struct.

use clsan_ir::{Binary, Compare, Container, Op as IrOp, SubObject, SubObjectId, SubObjectKind, Type, Value};
use spirv::Op;

use super::expression::{Expression, Lowered};
use super::function::Lowering;
use super::operand::NOT_AN_INTEGER;
use crate::LowerError;
use crate::spirv::Result;
use crate::spirv::read::{Id, Kind, Ty};

impl<'a> Lowering<'a, '_, '_> {
    pub fn address(&mut self, e: &Expression<'a, '_>) -> Lowered {
        let value = match e.op {
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                let base = self.operand(e.arg(0)?)?;
                let steps_whole = matches!(e.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
                let pointee = self.pointee(&base.ty)?;
                let address = self.chain(e.arg(0)?, &pointee, steps_whole, e.rest(1))?;
                if steps_whole {
                    self.note_subscript(e.id, e.arg(0)?, &pointee, e.rest(1))?;
                }
                address
            }
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => {
                self.chain(e.arg(1)?, &*self.document.ty(e.arg(0)?)?, false, e.rest(2))?
            }
            Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => {
                self.chain(e.arg(1)?, &*self.document.ty(e.arg(0)?)?, true, e.rest(2))?
            }
            Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => {
                let first = self.pointer(e.arg(0)?)?;
                let second = self.pointer(e.arg(1)?)?;
                let first = self.b.to_word(first);
                let second = self.b.to_word(second);
                if e.op == Op::PtrDiff {
                    let bytes = self.b.sub(first, second);
                    let ty = self.operand(e.arg(0)?)?.ty;
                    let count =
                        self.b.binary_imm(Binary::SDiv, bytes, self.pointee(&ty).map_or(1, |ty| ty.size.max(1)));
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
        Ok(Some([value][..].into()))
    }

    /// With `steps_whole`, the first index counts whole objects of type `ty`.
    fn chain(&mut self, base: Id, mut ty: &Ty, steps_whole: bool, indices: &[Id]) -> Result<Value> {
        let starts_in_place =
            !steps_whole || indices.first().is_some_and(|&first| self.document.number(first) == Some(0));
        let is_field =
            starts_in_place && indices.len() > usize::from(steps_whole) && matches!(ty.kind, Kind::Struct(..));
        let pointer = if is_field { self.accessed(base, ty)? } else { self.pointer(base)? };
        let mut pointer = self.as_pointer_to(ty, pointer);
        for (position, &index) in indices.iter().enumerate() {
            let steps_in = position > 0 || !steps_whole;
            if let (Kind::Struct(..), true) = (&ty.kind, steps_in) {
                let field = self
                    .document
                    .number(index)
                    .ok_or_else(|| LowerError::Invalid("a variable index into a struct".into()))?;
                let (offset, part) = ty.part(field)?;
                pointer = self.b.ptr_add_imm(pointer, offset);
                if let Some(member) = self.member(ty, field) {
                    pointer = self.b.value(IrOp::SubObject(member), &[pointer], self.b.ty(pointer));
                }
                ty = part;
                continue;
            }
            ty = if steps_in { ty.part(0)?.1 } else { ty.supported()? };
            let index = self.operand(index)?;
            let (Kind::Int(_), &[index]) = (&index.ty.kind, &self.sign_extended(&index)[..]) else {
                return Err(LowerError::Invalid(NOT_AN_INTEGER.into()));
            };
            let index = self.b.resize(index, Type::I64, true);
            let bytes = self.b.binary_imm(Binary::Mul, index, ty.size);
            pointer = self.b.ptr_add(pointer, bytes);
            let steps_back = self.b.bits(bytes).is_some_and(|bytes| bytes.cast_signed() < 0);
            if self.unoptimised && !steps_in && steps_back && matches!(ty.kind, Kind::Int(8)) {
                pointer = self.b.value(IrOp::ContainerOf, &[pointer], self.b.ty(pointer));
            }
        }
        Ok(pointer)
    }

    /// Marks a pointer that is used for a struct, since it may have come back from an array inside that struct.
    pub fn as_pointer_to(&mut self, ty: &Ty, pointer: Value) -> Value {
        let may_be_owner = self.unoptimised && matches!(ty.kind, Kind::Struct(..)) && ty.holds_array;
        if may_be_owner { self.b.container_of(pointer, ty.size) } else { pointer }
    }

    /// An optimiser reaches one field through the address of another, so its code is held to whole objects only.
    fn member(&mut self, record: &Ty, field: u64) -> Option<SubObjectId> {
        let Kind::Struct(id, fields) = &record.kind else { return None };
        if self.unoptimised && self.depth == 0 && !self.scope.members.contains_key(&(*id, field)) {
            let member = self.describe_member(*id, record.size, fields, field as usize);
            let member = member.map(|member| self.scope.module.add_sub_object(member));
            self.scope.members.insert((*id, field), member);
        }
        self.scope.members.get(&(*id, field)).copied().flatten().filter(|_| self.unoptimised && self.depth == 0)
    }

    fn describe_member(
        &mut self,
        id: Id,
        size: u64,
        fields: &[(u64, std::rc::Rc<Ty>)],
        field: usize,
    ) -> Option<SubObject> {
        let (offset, ty) = &fields[field];
        let Kind::Array(element, length) = &ty.kind else { return None };
        // A last array of no or one element stands for one of any length. Arrays of bytes after it are padding.
        let is_padding = |ty: &Ty| matches!(&ty.kind, Kind::Array(byte, _) if matches!(byte.kind, Kind::Int(8)));
        if *length == 0 || *length == 1 && fields[field + 1..].iter().all(|(_, ty)| is_padding(ty)) {
            return None;
        }
        let name = self.document.name(id)?;
        let path = name.strip_prefix("struct.").or(name.strip_prefix("class."))?.split('.').next()?;
        let scope = &mut *self.scope;
        let declared = scope.debug.member(path.rsplit("::").next()?, size, *offset, ty.size);
        Some(SubObject {
            name: declared.map_or_else(|| format!("field {field}"), |member| member.text(0)),
            kind: SubObjectKind::Field(path.replace("_V1::", "")),
            size: ty.size,
            element_size: element.size,
            container: Some(Container { offset: *offset, size }),
            loc: declared.map(|member| scope.debug.declaration(&mut scope.module.locs, member)).unwrap_or_default(),
        })
    }
}
