//! LLVM's types, laid out as on spir64.

use std::rc::Rc;

use clsan_ir::{Space, Type};

use super::{Cursor, LlvmModule};
use crate::error::Result;
use crate::lowering::MAX_TYPE_BYTES;

/// The most scalars that one value may hold.
const MAX_LANES: usize = 4096;

#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    Void,
    Int(u32),
    Half,
    Float,
    Double,
    Pointer(Space),
    /// An image, sampler or event.
    Handle,
    Vector(u64, Rc<Ty>),
    Array(u64, Rc<Ty>),
    Struct(Rc<StructType>),
}

#[derive(Debug, PartialEq)]
pub struct StructType {
    /// Such as `struct.Cell`, or empty.
    pub name: String,
    pub fields: Vec<(u64, Ty)>,
    pub size: u64,
    pub align: u64,
    /// Whether there is an array among its fields, at any depth.
    pub contains_array: bool,
}

impl Ty {
    /// `long long`. It is lowered as an aggregate of two `i64`s.
    pub const I128: Self = Self::Int(128);
    pub const I64: Self = Self::Int(64);

    pub fn size(&self) -> u64 {
        match self {
            Self::Void => 0,
            Self::Int(bits) => u64::from(bits.div_ceil(8)).next_power_of_two(),
            Self::Half => 2,
            Self::Float => 4,
            Self::Double | Self::Pointer(_) | Self::Handle => 8,
            Self::Vector(lanes, element) => lanes.next_power_of_two().saturating_mul(element.size()),
            Self::Array(length, element) => length.saturating_mul(element.size()),
            Self::Struct(record) => record.size,
        }
    }

    pub fn align(&self) -> u64 {
        match self {
            Self::Array(_, element) => element.align(),
            Self::Struct(record) => record.align,
            // As in LLVM's data layout. clang adds explicit padding where it wants more.
            Self::Int(128) => Self::I64.size(),
            _ => self.size().max(1),
        }
    }

    pub fn contains_array(&self) -> bool {
        matches!(self, Self::Array(..)) || matches!(self, Self::Struct(record) if record.contains_array)
    }

    /// The type of a vector's lanes, or else this type.
    pub fn element(&self) -> &Self {
        if let Self::Vector(_, element) = self { element } else { self }
    }

    /// The offset and type of an aggregate's part.
    pub fn part(&self, index: u64) -> Result<(u64, &Self)> {
        match self {
            Self::Vector(_, element) | Self::Array(_, element) => {
                Some((index.wrapping_mul(element.size()), &**element))
            }
            Self::Struct(record) => record.fields.get(index as usize).map(|(offset, ty)| (*offset, ty)),
            Self::Int(128) if index < 2 => Some((index * 8, const { &Self::I64 })),
            _ => None,
        }
        .ok_or_else(|| internal!("an index into a type that has no such part"))
    }

    pub fn part_count(&self) -> Option<u64> {
        match self {
            Self::Vector(count, _) | Self::Array(count, _) => Some(*count),
            Self::Struct(record) => Some(record.fields.len() as u64),
            Self::Int(128) => Some(2),
            _ => None,
        }
    }

    pub fn scalar(&self) -> Result<Type> {
        match self {
            Self::Int(bits) => Type::int(*bits).ok_or_else(|| unsupported!("{bits}-bit integers")),
            Self::Half => Ok(Type::I16),
            Self::Float => Ok(Type::F32),
            Self::Double => Ok(Type::F64),
            Self::Pointer(space) => Ok(Type::Ptr(*space)),
            Self::Handle => Ok(Type::I64),
            _ => Err(unsupported!("an aggregate where a scalar is needed")),
        }
    }

    /// The scalars that a value of this type is flattened into, with their offsets in memory.
    pub fn scalars(&self) -> Result<Vec<(u64, Type)>> {
        let Some(count) = self.part_count() else {
            return if *self == Self::Void { Ok(Vec::new()) } else { Ok(vec![(0, self.scalar()?)]) };
        };
        let mut scalars = Vec::new();
        for index in 0..count {
            let (start, part) = self.part(index)?;
            scalars.extend(part.scalars()?.into_iter().map(|(offset, ty)| (start + offset, ty)));
            if scalars.len().max(index as usize) > MAX_LANES {
                return Err(limit!("a single value of more than {MAX_LANES} scalars"));
            }
        }
        Ok(scalars)
    }

    pub fn lanes(&self) -> Result<Vec<Type>> {
        Ok(self.scalars()?.into_iter().map(|(_, ty)| ty).collect())
    }
}

/// Reads the width in a type such as `i32`.
fn int_width(word: &str) -> Option<u32> {
    word.strip_prefix('i')?.parse().ok()
}

fn starts_type(word: &str) -> bool {
    matches!(word, "" | "void" | "half" | "float" | "double" | "ptr" | "target" | "bfloat" | "fp128" | "metadata")
        || int_width(word).is_some()
}

impl<'a> LlvmModule<'a> {
    /// Skips flags and attributes, then reads a type.
    pub fn ty(&self, cursor: &mut Cursor<'a>) -> Result<Ty> {
        while !starts_type(cursor.peek()) {
            cursor.word();
            cursor.skip_parentheses()?;
        }
        let ty = cursor.nested(|cursor| self.bare_type(cursor))?;
        if ty.size() > MAX_TYPE_BYTES {
            return Err(limit!("a type of more than {MAX_TYPE_BYTES} bytes"));
        }
        Ok(ty)
    }

    fn bare_type(&self, cursor: &mut Cursor<'a>) -> Result<Ty> {
        if cursor.at("%") {
            return self.named_type(cursor);
        }
        if cursor.at("{") || cursor.at("<{") {
            return self.record(cursor, "");
        }
        for (open, close) in [("<", ">"), ("[", "]")] {
            if cursor.eat(open) {
                let count: u64 = cursor.number()?;
                cursor.expect("x")?;
                let ty = Rc::new(self.ty(cursor)?);
                cursor.expect(close)?;
                return Ok(if open == "<" { Ty::Vector(count.min(MAX_TYPE_BYTES), ty) } else { Ty::Array(count, ty) });
            }
        }
        Ok(match cursor.word() {
            "void" => Ty::Void,
            "half" => Ty::Half,
            "float" => Ty::Float,
            "double" => Ty::Double,
            "ptr" => Ty::Pointer(address_space(cursor)?),
            "target" => cursor.skip_parentheses().map(|()| Ty::Handle)?,
            word => Ty::Int(int_width(word).ok_or_else(|| unsupported!("the type `{word}`"))?),
        })
    }

    fn named_type(&self, cursor: &mut Cursor<'a>) -> Result<Ty> {
        let name = cursor.name("%")?;
        if let Some(ty) = self.parsed_types.borrow().get(name) {
            return Ok(ty.clone());
        }
        let mut body = cursor.with_text(self.types.get(name).ok_or_else(|| internal!("the undefined type `{name}`"))?);
        let ty = if body.eat("opaque") { Ty::Void } else { self.record(&mut body, name)? };
        self.parsed_types.borrow_mut().insert(name, ty.clone());
        Ok(ty)
    }

    fn record(&self, cursor: &mut Cursor<'a>, name: &str) -> Result<Ty> {
        let packed = cursor.eat("<");
        cursor.expect("{")?;
        let mut record =
            StructType { name: name.to_owned(), fields: Vec::new(), size: 0, align: 1, contains_array: false };
        for ty in cursor.list(if packed { "}>" } else { "}" }, |cursor| self.ty(cursor))? {
            let align = if packed { 1 } else { ty.align() };
            let offset = record.size.next_multiple_of(align);
            record.size = offset + ty.size();
            record.align = record.align.max(align);
            record.contains_array |= ty.contains_array();
            record.fields.push((offset, ty));
        }
        record.size = record.size.next_multiple_of(record.align);
        Ok(Ty::Struct(Rc::new(record)))
    }
}

/// Reads `addrspace(N)` if it comes next.
pub fn address_space(cursor: &mut Cursor) -> Result<Space> {
    if !cursor.eat("addrspace(") {
        return Ok(Space::Private);
    }
    let number = cursor.number()?;
    cursor.expect(")")?;
    Space::from_number(number).ok_or_else(|| unsupported!("address space {number}"))
}
