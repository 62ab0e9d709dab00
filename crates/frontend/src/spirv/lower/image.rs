//! The image instructions, which become runtime calls.

use clsan_ir::{Binary, ImageKind, ImageQuery, RuntimeCall, TexelType, Type, Value, Values};
use smallvec::smallvec;
use spirv::{ImageOperands, Op};

use super::{Expression, Lowered, Lowering, Result};
use crate::builtins::image;
use crate::spirv::read::{Id, Instruction, Kind, Ty};

/// SPIR-V counts channel orders and types from 0, and OpenCL from these.
const FIRST_ORDER: u64 = 0x10B0;
const FIRST_CHANNEL_TYPE: u64 = 0x10D0;

fn texel_type(ty: &Ty, image_operands: &[u32]) -> Result<TexelType> {
    let flags = ImageOperands::from_bits_retain(image_operands.first().copied().unwrap_or(0));
    Ok(match ty.element().kind {
        Kind::Float(Type::F32) => TexelType::Float,
        Kind::Float(Type::I16) => TexelType::Half,
        Kind::Int(32) if flags.contains(ImageOperands::SIGN_EXTEND) => TexelType::Signed,
        Kind::Int(32) if flags.contains(ImageOperands::ZERO_EXTEND) => TexelType::Unsigned,
        Kind::Int(32) => TexelType::Integer,
        _ => return Err(unsupported!("a pixel whose channels are not `half`, `float` or 32-bit integers")),
    })
}

impl<'a> Lowering<'a, '_, '_> {
    pub fn image(&mut self, e: &Expression<'a, '_>) -> Lowered {
        Ok(Some(match e.op {
            Op::SampledImage => self.concatenate(&[e.arg(0)?, e.arg(1)?])?,
            Op::Image => smallvec![self.image_operand(e.arg(0)?)?.1],
            Op::ImageRead | Op::ImageFetch | Op::ImageSampleExplicitLod => {
                let (kind, image, sampler) = self.image_operand(e.arg(0)?)?;
                let position = self.coordinates(kind, e.arg(1)?)?;
                image::read(&mut self.b, texel_type(e.ty, e.rest(2))?, image, sampler, position, e.ty.lane_shape()?.1)
                    .into()
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let (kind, image, _) = self.image_operand(e.arg(0)?)?;
                let (ty, count) = e.ty.lane_shape()?;
                let sizes = image::extents(kind).iter().map(|&query| image::info(&mut self.b, image, query, ty));
                let mut sizes: Values = sizes.collect();
                sizes.resize(count, self.b.int(ty, 0));
                sizes
            }
            Op::ImageQueryFormat | Op::ImageQueryOrder => {
                let (query, first) = match e.op {
                    Op::ImageQueryOrder => (ImageQuery::ChannelOrder, FIRST_ORDER),
                    _ => (ImageQuery::ChannelType, FIRST_CHANNEL_TYPE),
                };
                let image = self.image_operand(e.arg(0)?)?.1;
                let code = image::info(&mut self.b, image, query, Type::I32);
                smallvec![self.b.binary_imm(Binary::Sub, code, first)]
            }
            _ => return Ok(None),
        }))
    }

    pub fn write_image(&mut self, inst: Instruction) -> Result<()> {
        let (kind, image, _) = self.image_operand(inst.word(0)?)?;
        let color = self.operand(inst.word(2)?)?;
        let position = self.coordinates(kind, inst.word(1)?)?;
        let texel = texel_type(&color.ty, inst.rest(3))?;
        // Only a read may have floating-point coordinates.
        self.coerce(&position, &[Type::I32; 3])?;
        image::write(&mut self.b, texel, image, position, &color.lanes);
        Ok(())
    }

    /// The image's kind, its handle and its sampler.
    fn image_operand(&mut self, id: Id) -> Result<(ImageKind, Value, Value)> {
        let operand = self.operand(id)?;
        match operand.ty.kind {
            Kind::Image(image) => Ok((image.kind, operand.lanes[0], self.b.i64(RuntimeCall::NO_SAMPLER))),
            Kind::SampledImage(image) => Ok((image.kind, operand.lanes[0], operand.lanes[1])),
            _ => Err(invalid!("another type where SPIR-V needs an image")),
        }
    }

    fn coordinates(&mut self, kind: ImageKind, id: Id) -> Result<[Value; 3]> {
        let at = self.operand(id)?;
        at.ty.scalar()?;
        image::coordinates(&mut self.b, kind, &at.lanes).ok_or_else(|| unsupported!("image coordinates of this type"))
    }
}
