//! The image instructions, which the executor carries out.

use clsan_ir::{Binary, ImageKind, ImageQuery, Op as IrOp, RuntimeCall, TexelType, Type, Value, Values};
use spirv::{ImageOperands, Op};

use super::expression::{Expression, Lowered};
use super::function::Lowering;
use crate::LowerError;
use crate::builtins::{half_to_float, to_half};
use crate::spirv::Result;
use crate::spirv::read::{Id, Instruction, Kind, Ty};

/// SPIR-V counts channel orders and types from 0, and OpenCL from these.
const FIRST_ORDER: u64 = 0x10B0;
const FIRST_CHANNEL_TYPE: u64 = 0x10D0;

/// What each coordinate ranges over.
fn extents(kind: ImageKind) -> &'static [ImageQuery] {
    use ImageQuery::{ArraySize, Depth, Height, Width};
    match kind {
        ImageKind::Image1d | ImageKind::Image1dBuffer => &[Width],
        ImageKind::Image1dArray => &[Width, ArraySize],
        ImageKind::Image2d => &[Width, Height],
        ImageKind::Image2dArray => &[Width, Height, ArraySize],
        ImageKind::Image3d => &[Width, Height, Depth],
    }
}

/// The family for a colour of type `ty`, and the type of its lanes on the way to or from the executor.
fn texel(ty: &Ty, image_operands: &[u32]) -> Result<(TexelType, Type)> {
    let flags = ImageOperands::from_bits_retain(image_operands.first().copied().unwrap_or(0));
    Ok(match ty.element().kind {
        Kind::Float(Type::F32) => (TexelType::Float, Type::F32),
        Kind::Float(Type::I16) => (TexelType::Half, Type::F32),
        Kind::Int(32) if flags.contains(ImageOperands::SIGN_EXTEND) => (TexelType::Signed, Type::I32),
        Kind::Int(32) if flags.contains(ImageOperands::ZERO_EXTEND) => (TexelType::Unsigned, Type::I32),
        Kind::Int(32) => (TexelType::Integer, Type::I32),
        _ => {
            return Err(LowerError::Unsupported(
                "a pixel whose channels are not `half`, `float` or 32-bit integers".into(),
            ));
        }
    })
}

impl<'a> Lowering<'a, '_, '_> {
    pub fn image(&mut self, e: &Expression<'a, '_>) -> Lowered {
        Ok(Some(match e.op {
            Op::SampledImage => self.concatenate(&[e.arg(0)?, e.arg(1)?])?,
            Op::Image => [self.image_operand(e.arg(0)?)?.1][..].into(),
            Op::ImageRead | Op::ImageFetch | Op::ImageSampleExplicitLod => {
                let (kind, image, sampler) = self.image_operand(e.arg(0)?)?;
                let [x, y, z] = self.coordinates(kind, e.arg(1)?)?;
                let (texel, lane) = texel(e.ty, e.rest(2))?;
                let color = self.b.emit(
                    IrOp::RuntimeCall(RuntimeCall::ReadImage(texel)),
                    &[image, sampler, x, y, z],
                    &[lane; 4],
                );
                let lanes = color.into_iter().take(e.ty.run()?.1);
                lanes.map(|lane| if texel == TexelType::Half { to_half(&mut self.b, lane) } else { lane }).collect()
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let (kind, image, _) = self.image_operand(e.arg(0)?)?;
                let (ty, count) = e.ty.run()?;
                let mut sizes: Values = extents(kind).iter().map(|&query| self.image_info(image, query, ty)).collect();
                sizes.resize(count, self.b.int(ty, 0));
                sizes
            }
            Op::ImageQueryFormat | Op::ImageQueryOrder => {
                let (query, first) = match e.op {
                    Op::ImageQueryOrder => (ImageQuery::ChannelOrder, FIRST_ORDER),
                    _ => (ImageQuery::ChannelType, FIRST_CHANNEL_TYPE),
                };
                let image = self.image_operand(e.arg(0)?)?.1;
                let code = self.image_info(image, query, Type::I32);
                [self.b.binary_imm(Binary::Sub, code, first)][..].into()
            }
            _ => return Ok(None),
        }))
    }

    pub fn write_image(&mut self, inst: Instruction) -> Result<()> {
        let (kind, image, _) = self.image_operand(inst.word(0)?)?;
        let color = self.operand(inst.word(2)?)?;
        let position = self.coordinates(kind, inst.word(1)?)?;
        let (texel, lane) = texel(&color.ty, inst.rest(3))?;
        let mut args = vec![image];
        args.extend(self.coerce(&position, &[Type::I32; 3])?);
        args.extend(
            color.lanes.iter().map(|&x| if texel == TexelType::Half { half_to_float(&mut self.b, x) } else { x }),
        );
        args.resize(8, self.b.int(lane, 0));
        self.b.effect(IrOp::RuntimeCall(RuntimeCall::WriteImage(texel)), &args);
        Ok(())
    }

    /// The image's kind, its handle and its sampler.
    fn image_operand(&mut self, id: Id) -> Result<(ImageKind, Value, Value)> {
        let operand = self.operand(id)?;
        match operand.ty.kind {
            Kind::Image(image) => Ok((image.kind, operand.lanes[0], self.b.i64(RuntimeCall::NO_SAMPLER))),
            Kind::SampledImage(image) => Ok((image.kind, operand.lanes[0], operand.lanes[1])),
            _ => Err(LowerError::Invalid("another type where SPIR-V needs an image".into())),
        }
    }

    fn image_info(&mut self, image: Value, query: ImageQuery, ty: Type) -> Value {
        let word = self.b.value(IrOp::RuntimeCall(RuntimeCall::ImageInfo(query)), &[image], Type::I64);
        self.b.word_as(word, ty)
    }

    /// Drops the lanes that the image has no use for, as a kernel need not have written them.
    fn coordinates(&mut self, kind: ImageKind, id: Id) -> Result<[Value; 3]> {
        let at = self.operand(id)?;
        let count = extents(kind).len();
        let ty = at.ty.scalar()?;
        let used = at
            .lanes
            .get(..count)
            .filter(|_| ty.bits() == 32)
            .ok_or_else(|| LowerError::Unsupported("image coordinates of this type".into()))?;
        let mut position = [self.b.int(ty, 0); 3];
        position[..count].copy_from_slice(used);
        Ok(position)
    }
}
