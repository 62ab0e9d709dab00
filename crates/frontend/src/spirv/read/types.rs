//! Types: their layout in memory, and the lanes that their values are flattened into.

use std::ops::Range;
use std::rc::Rc;

use clsan_ir::{ImageAccess, ImageKind, Space, Type};
use spirv::{Decoration, Dim, Op, StorageClass};

use super::{Id, Instruction, SpirvModule};
use crate::LowerError;
use crate::error::Result;
use crate::lowering::{MAX_DEPTH, MAX_TYPE_BYTES};

/// The most parts, at all depths, of a value that is not in memory.
const MAX_PARTS: u64 = 8192;

pub enum Kind {
    Void,
    Bool,
    /// Carried, zero-extended, in the next wider integer of the IR.
    Int(u32),
    /// A `half` is `Type::I16`.
    Float(Type),
    /// With the id of its pointee type, unless it is untyped.
    Pointer(Space, Option<Id>),
    Vector(Rc<Ty>, u64),
    Array(Rc<Ty>, u64),
    /// Its own id, and the offset and type of each field.
    Struct(Id, Vec<(u64, Rc<Ty>)>),
    Image(Image),
    /// Two lanes: the image and the sampler.
    SampledImage(Image),
    Sampler,
    Event,
    /// Nothing can be done with a value of it. The text names it.
    Unsupported(Rc<str>),
}

#[derive(Clone, Copy)]
pub struct Image {
    pub kind: ImageKind,
    pub depth: bool,
    pub access: ImageAccess,
}

pub struct Ty {
    pub kind: Kind,
    pub size: u64,
    pub align: u64,
    /// Whether it is an array, or a struct with one among its fields at any depth.
    pub contains_array: bool,
    depth: usize,
    /// The number of parts at all depths, and the number of lanes. Both saturate.
    parts: u64,
    lanes: u64,
}

impl Ty {
    pub(super) fn read(input: &SpirvModule, inst: Instruction) -> Result<Self> {
        let unknown = |error: LowerError| Self::unsupported(error.to_string()).into();
        let inner = |index| inst.word(index).map(|id| input.ty(id).unwrap_or_else(unknown));
        Ok(match inst.op {
            Op::TypeVoid => Self { lanes: 0, ..Self::plain(Kind::Void, 1) },
            Op::TypeBool => Self::plain(Kind::Bool, 1),
            Op::TypeInt => match inst.word(1)? {
                bits @ 1..=64 => Self::plain(Kind::Int(bits), bits.next_power_of_two().div_ceil(8).into()),
                bits => Self::unsupported(format!("an integer of {bits} bits")),
            },
            Op::TypeFloat => match inst.rest(1) {
                [16] => Self::plain(Kind::Float(Type::I16), 2),
                [32] => Self::plain(Kind::Float(Type::F32), 4),
                [64] => Self::plain(Kind::Float(Type::F64), 8),
                _ => Self::unsupported("a floating-point type other than half, float and double".into()),
            },
            Op::TypePointer | Op::TypeForwardPointer | Op::TypeUntypedPointerKHR => match space(inst.word(1)?) {
                Some(space) => Self::plain(Kind::Pointer(space, inst.word(2).ok()), 8),
                None => Self::unsupported(format!("a pointer into the SPIR-V storage class {}", inst.word(1)?)),
            },
            Op::TypeVector => Self::vector(inner(1)?, inst.word(2)?.into()),
            Op::TypeArray => match input.number(inst.word(2)?) {
                Some(length) => Self::array(inner(1)?, length),
                None => Self::unsupported("an array whose length is a constant expression".into()),
            },
            Op::TypeRuntimeArray => Self::array(inner(1)?, 0),
            Op::TypeStruct => {
                let fields = (1..inst.operands.len()).map(inner).collect::<Result<_>>()?;
                let id = inst.word(0)?;
                Self::record(id, fields, input.decoration(id, Decoration::CPacked).is_some())
            }
            Op::TypeImage => match image(inst)? {
                Some(image) => Self::plain(Kind::Image(image), 8),
                None => Self::unsupported("a cube, rectangle or multisampled image".into()),
            },
            Op::TypeSampledImage => match inner(1)?.kind {
                Kind::Image(image) => Self { lanes: 2, align: 8, ..Self::plain(Kind::SampledImage(image), 16) },
                _ => Self::unsupported("a cube, rectangle or multisampled image".into()),
            },
            // ESIMD's name for the buffer of an accessor.
            Op::TypeBufferSurfaceINTEL => Self::plain(Kind::Pointer(Space::Global, None), 8),
            Op::TypeSampler => Self::plain(Kind::Sampler, 8),
            Op::TypeEvent => Self::plain(Kind::Event, 8),
            op => Self::unsupported(format!("the SPIR-V type Op{op:?}")),
        })
    }

    fn plain(kind: Kind, size: u64) -> Self {
        Self { kind, size, align: size, contains_array: false, depth: 0, parts: 1, lanes: 1 }
    }

    fn unsupported(what: String) -> Self {
        Self::plain(Kind::Unsupported(what.into()), 1)
    }

    fn vector(element: Rc<Self>, count: u64) -> Self {
        if !matches!(element.kind, Kind::Bool | Kind::Int(_) | Kind::Float(_) | Kind::Pointer(..)) || count == 0 {
            return Self::unsupported("a vector of something other than numbers".into());
        }
        let size = element.size * count.next_power_of_two();
        Self { depth: 1, parts: count, lanes: count, ..Self::plain(Kind::Vector(element, count), size) }
    }

    fn array(element: Rc<Self>, length: u64) -> Self {
        let [size, parts, lanes] = [element.size, element.parts, element.lanes].map(|one| one.saturating_mul(length));
        let align = element.align;
        let depth = element.depth + 1;
        let parts = parts.saturating_add(1);
        Self { kind: Kind::Array(element.clone(), length), size, align, contains_array: true, depth, parts, lanes }
            .checked(&[element])
    }

    fn record(id: Id, types: Vec<Rc<Self>>, packed: bool) -> Self {
        let mut record = Self { size: 0, lanes: 0, ..Self::plain(Kind::Void, 1) };
        let mut fields = Vec::new();
        for ty in &types {
            let align = if packed { 1 } else { ty.align };
            let offset = record.size.next_multiple_of(align);
            fields.push((offset, ty.clone()));
            record.size = offset + ty.size;
            record.align = record.align.max(align);
            record.contains_array |= ty.contains_array;
            record.depth = record.depth.max(ty.depth + 1);
            record.parts = record.parts.saturating_add(ty.parts);
            record.lanes = record.lanes.saturating_add(ty.lanes);
        }
        Self { kind: Kind::Struct(id, fields), size: record.size.next_multiple_of(record.align), ..record }
            .checked(&types)
    }

    fn checked(self, parts: &[Rc<Self>]) -> Self {
        match parts.iter().find_map(|part| part.supported().err()) {
            Some(what) => Self::unsupported(what.to_string()),
            None if self.size > MAX_TYPE_BYTES => {
                Self::unsupported(format!("a type of more than {MAX_TYPE_BYTES} bytes"))
            }
            None if self.depth > MAX_DEPTH => Self::unsupported(format!("a type nested more than {MAX_DEPTH} deep")),
            None => self,
        }
    }

    pub fn supported(&self) -> Result<&Self> {
        match &self.kind {
            Kind::Unsupported(what) => Err(LowerError::Unsupported(what.to_string())),
            _ => Ok(self),
        }
    }

    /// The type of a vector's lanes, or else itself.
    pub fn element(&self) -> &Self {
        match &self.kind {
            Kind::Vector(element, _) => element,
            _ => self,
        }
    }

    /// The type of the lanes of a scalar or vector.
    pub fn scalar(&self) -> Result<Type> {
        let element = self.element().supported()?;
        match element.kind {
            Kind::Bool => Some(Type::I1),
            Kind::Int(_) => Type::int(8 * element.size as u32),
            Kind::Float(ty) => Some(ty),
            Kind::Pointer(space, _) => Some(Type::Ptr(space)),
            Kind::Image(_) | Kind::Sampler | Kind::Event => Some(Type::I64),
            _ => None,
        }
        .ok_or_else(|| invalid!("a composite where SPIR-V needs a scalar or a vector"))
    }

    /// The width of an integer type such as `i3` or `i24`, which is narrower than its lanes.
    pub fn odd_width(&self) -> Option<u32> {
        let element = self.element();
        match element.kind {
            Kind::Int(bits) if u64::from(bits) != 8 * element.size => Some(bits),
            _ => None,
        }
    }

    pub fn part_count(&self) -> u64 {
        match &self.kind {
            Kind::Vector(_, count) | Kind::Array(_, count) => *count,
            Kind::Struct(_, fields) => fields.len() as u64,
            _ => 0,
        }
    }

    /// The offset and type of a field or element. An array's index may lie outside it.
    pub fn part(&self, index: u64) -> Result<(u64, &Rc<Self>)> {
        match &self.supported()?.kind {
            Kind::Vector(element, _) | Kind::Array(element, _) => Some((index.wrapping_mul(element.size), element)),
            Kind::Struct(_, fields) => fields.get(index as usize).map(|(offset, ty)| (*offset, ty)),
            _ => None,
        }
        .ok_or_else(|| invalid!("part {index} of a type that has no such part"))
    }

    /// The lanes that a path of indices selects.
    pub fn part_lanes(&self, path: &[u32]) -> Result<Range<usize>> {
        let mut ty = self;
        let mut start = 0;
        for &index in path {
            if u64::from(index) >= ty.part_count() {
                return Err(invalid!("part {index} of a value that has no such part"));
            }
            start += (0..index.into()).map(|earlier| Ok(ty.part(earlier)?.1.lanes)).sum::<Result<u64>>()? as usize;
            ty = ty.part(index.into())?.1;
        }
        Ok(start..start + ty.lanes as usize)
    }

    /// The scalars and vectors that a value is made of, with their offsets.
    pub fn leaves(&self) -> Result<Vec<(u64, &Self)>> {
        if self.supported()?.parts > MAX_PARTS {
            return Err(limit!("a single value of more than {MAX_PARTS} parts"));
        }
        let mut leaves = Vec::new();
        let mut pending = vec![(0, self)];
        while let Some((start, ty)) = pending.pop() {
            match ty.kind {
                Kind::Array(..) | Kind::Struct(..) => {
                    for index in (0..ty.part_count()).rev() {
                        let (offset, part) = ty.part(index)?;
                        pending.push((start + offset, part));
                    }
                }
                Kind::Void => {}
                _ => leaves.push((start, ty)),
            }
        }
        Ok(leaves)
    }

    /// The lane type and lane count of one of [`Self::leaves`].
    pub fn lane_shape(&self) -> Result<(Type, usize)> {
        let ty = if matches!(self.kind, Kind::SampledImage(_)) { Type::I64 } else { self.scalar()? };
        Ok((ty, self.lanes as usize))
    }

    /// The offset and type of each lane.
    pub fn scalars(&self) -> Result<Vec<(u64, Type)>> {
        let mut scalars = Vec::new();
        for (offset, leaf) in self.leaves()? {
            let (lane, count) = leaf.lane_shape()?;
            scalars.extend((0..count as u64).map(|index| (offset + index * lane.bytes(), lane)));
        }
        Ok(scalars)
    }

    /// Scalars that cover every byte of a small type. Padding counts, since it may be a union's other member.
    pub fn covering_scalars(&self) -> Option<Vec<(u64, Type)>> {
        const MAX_BYTES: u64 = 512;
        const MAX_SCALARS: usize = 96;
        let mut fields = (self.size <= MAX_BYTES).then(|| self.scalars().ok())??.into_iter().peekable();
        let mut scalars = Vec::new();
        let mut offset = 0;
        while offset < self.size {
            let field = fields.next_if(|&(start, _)| start == offset).filter(|&(_, ty)| ty != Type::I1);
            scalars.push(field.unwrap_or((offset, Type::I8)));
            offset += scalars[scalars.len() - 1].1.bytes();
        }
        (scalars.len() <= MAX_SCALARS).then_some(scalars)
    }

    pub fn lanes(&self) -> Result<Vec<Type>> {
        Ok(self.scalars()?.into_iter().map(|(_, ty)| ty).collect())
    }
}

fn space(storage_class: u32) -> Option<Space> {
    use StorageClass::*;
    match StorageClass::from_u32(storage_class)? {
        Function | Private | Input => Some(Space::Private),
        CrossWorkgroup | DeviceOnlyALTERA | HostOnlyALTERA => Some(Space::Global),
        UniformConstant => Some(Space::Constant),
        Workgroup => Some(Space::Local),
        Generic | CodeSectionINTEL => Some(Space::Generic),
        _ => None,
    }
}

fn image(inst: Instruction) -> Result<Option<Image>> {
    let arrayed = inst.word(4)? != 0;
    let multisampled = inst.word(5)? != 0;
    let kind = match (Dim::from_u32(inst.word(2)?), arrayed) {
        _ if multisampled => return Ok(None),
        (Some(Dim::Dim1D), false) => ImageKind::Image1d,
        (Some(Dim::Dim1D), true) => ImageKind::Image1dArray,
        (Some(Dim::Dim2D), false) => ImageKind::Image2d,
        (Some(Dim::Dim2D), true) => ImageKind::Image2dArray,
        (Some(Dim::Dim3D), false) => ImageKind::Image3d,
        (Some(Dim::DimBuffer), false) => ImageKind::Image1dBuffer,
        _ => return Ok(None),
    };
    let access = match inst.rest(8) {
        [1, ..] => ImageAccess::WriteOnly,
        [2, ..] => ImageAccess::ReadWrite,
        _ => ImageAccess::ReadOnly,
    };
    Ok(Some(Image { kind, depth: inst.word(3)? == 1, access }))
}
