//! A call to a builtin, with the source types that the IR's own types leave out.

use clsan_ir::{Builder, ImageKind, Type, Value};

use super::Lanes;

/// The type of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Signed(Type),
    Unsigned(Type),
    /// A `half` is `Float(Type::I16)`.
    Float(Type),
}

impl Scalar {
    pub const HALF: Self = Self::Float(Type::I16);
    pub const INT: Self = Self::Signed(Type::I32);

    pub fn ty(self) -> Type {
        let (Self::Signed(ty) | Self::Unsigned(ty) | Self::Float(ty)) = self;
        ty
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Signed(_))
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    /// As OpenCL C spells it.
    pub fn name(self) -> &'static str {
        let names = match self {
            Self::Signed(_) => ["char", "short", "int", "long"],
            Self::Unsigned(_) => ["uchar", "ushort", "uint", "ulong"],
            Self::Float(_) => ["", "half", "float", "double"],
        };
        names[self.ty().bytes().ilog2() as usize]
    }

    pub(super) fn from_name(name: &str) -> Option<Self> {
        let integers = [Type::I8, Type::I16, Type::I32, Type::I64].map(|ty| [Self::Signed(ty), Self::Unsigned(ty)]);
        let floats = [Type::I16, Type::F32, Type::F64].map(Self::Float);
        integers.into_iter().flatten().chain(floats).find(|scalar| scalar.name() == name)
    }

    /// How a lane is read by a function on floats, which may also take an `int`.
    pub(super) fn float_or_signed(ty: Type) -> Self {
        if ty.is_float() || ty == Type::I16 { Self::Float(ty) } else { Self::Signed(ty) }
    }

    /// The size and alignment of a vector of these. Three lanes take the room of four.
    pub(super) fn vector_bytes(self, width: usize) -> u32 {
        self.ty().bytes() as u32 * width.next_power_of_two() as u32
    }

    fn is_valid(self) -> bool {
        match self {
            Self::Signed(ty) | Self::Unsigned(ty) => ty.is_int() && ty != Type::I1,
            Self::Float(ty) => ty.is_float() || ty == Type::I16,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceType {
    /// A scalar or a vector, by its number of lanes. An enumeration is an `int`.
    Number(Scalar, usize),
    /// With what it points to, if that is a number or an atomic one.
    Pointer(Option<(Scalar, usize)>),
    Image(ImageKind),
    Sampler,
    Event,
}

#[derive(Clone, Copy, Debug)]
pub struct Argument<'a> {
    pub ty: SourceType,
    pub lanes: &'a [Value],
}

/// What a pointer argument points to.
#[derive(Clone, Copy)]
pub(super) struct Pointee {
    pub pointer: Value,
    pub scalar: Scalar,
    pub width: usize,
}

impl Argument<'_> {
    /// Whether the lanes are what the type says. Expansions rely on it.
    pub(super) fn is_consistent(&self, b: &Builder) -> bool {
        match (self.ty, self.lanes) {
            (SourceType::Number(scalar, width @ 1..), lanes) => {
                scalar.is_valid() && lanes.len() == width && lanes.iter().all(|&lane| b.ty(lane) == scalar.ty())
            }
            (SourceType::Pointer(target), &[pointer]) => {
                b.ty(pointer).is_pointer() && target.is_none_or(|(scalar, width)| scalar.is_valid() && width <= 16)
            }
            (SourceType::Image(_) | SourceType::Sampler | SourceType::Event, [_]) => true,
            _ => false,
        }
    }

    pub(super) fn scalar(&self) -> Option<Scalar> {
        match self.ty {
            SourceType::Number(scalar, _) => Some(scalar),
            _ => None,
        }
    }

    pub(super) fn float(&self) -> Option<Scalar> {
        self.scalar().filter(|scalar| scalar.is_float())
    }

    pub(super) fn integer(&self) -> Option<Scalar> {
        self.scalar().filter(|scalar| !scalar.is_float())
    }

    /// A scalar integer, converted to `ty`.
    pub(super) fn integer_as(&self, b: &mut Builder, ty: Type) -> Option<Value> {
        let &[lane] = self.lanes else { return None };
        Some(b.resize(lane, ty, self.integer()?.is_signed()))
    }

    pub(super) fn pointer(&self) -> Option<Value> {
        matches!(self.ty, SourceType::Pointer(_)).then(|| self.lanes[0])
    }

    pub(super) fn target(&self) -> Option<Pointee> {
        let SourceType::Pointer(Some((scalar, width))) = self.ty else { return None };
        Some(Pointee { pointer: self.lanes[0], scalar, width })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// As OpenCL C spells it, such as `convert_int4_sat`.
    pub name: &'a str,
    pub args: &'a [Argument<'a>],
    /// The types of the result's lanes.
    pub result: &'a [Type],
}

/// The type that all the arguments' lanes have.
pub(super) fn shared_scalar(args: &[Argument]) -> Option<Scalar> {
    let scalar = args.first()?.scalar()?;
    args.iter().all(|arg| arg.scalar() == Some(scalar)).then_some(scalar)
}

/// For each lane, that lane of every argument. A scalar among vectors is broadcast.
pub(super) fn zip_lanes(args: &[Argument]) -> Option<Vec<Lanes>> {
    let width = args.iter().map(|arg| arg.lanes.len()).max()?;
    let fits = args.iter().all(|arg| arg.lanes.len() == 1 || arg.lanes.len() == width);
    fits.then(|| (0..width).map(|lane| args.iter().map(|arg| arg.lanes[lane % arg.lanes.len()]).collect()).collect())
}

/// Computes each lane of the result from that lane of the arguments.
pub(super) fn lanewise(args: &[Argument], mut lane: impl FnMut(&[Value]) -> Option<Value>) -> Option<Lanes> {
    zip_lanes(args)?.iter().map(|row| lane(row)).collect()
}

/// The width that a name such as `vload4` or `convert_int` ends with.
pub(super) fn width_suffix(digits: &str) -> Option<usize> {
    match digits {
        "" => Some(1),
        "2" | "3" | "4" | "8" | "16" => digits.parse().ok(),
        _ => None,
    }
}
