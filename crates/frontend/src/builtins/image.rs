//! The image functions, which the executor carries out.

use clsan_ir::{Builder, ImageKind, ImageQuery, Op, RuntimeCall, TexelType, Type, Value};

use super::float::{FloatOps, to_half};
use super::{Argument, Call, Lanes, Scalar, SourceType};

pub fn expand(b: &mut Builder, call: &Call) -> Option<Lanes> {
    let (image, rest) = call.args.split_first()?;
    let SourceType::Image(kind) = image.ty else { return None };
    let image = b.to_word(image.lanes[0]);
    if let Some(suffix) = call.name.strip_prefix("read_image") {
        let (sampler, at) = match rest {
            [at] => (b.i64(RuntimeCall::NO_SAMPLER), at),
            [sampler, at] if sampler.ty == SourceType::Sampler => (b.to_word(sampler.lanes[0]), at),
            _ => return None,
        };
        let [x, y, z] = coordinates(b, kind, at)?;
        let (texel, lane) = texel(suffix)?;
        let color = b.emit(Op::RuntimeCall(RuntimeCall::ReadImage(texel)), &[image, sampler, x, y, z], &[lane; 4]);
        // A depth image gives one lane.
        let lanes = color.into_iter().take(call.result.len());
        return Some(lanes.map(|lane| if texel == TexelType::Half { to_half(b, lane) } else { lane }).collect());
    }
    if let (Some(suffix), [at, color]) = (call.name.strip_prefix("write_image"), rest) {
        let [x, y, z] = at.integer().and(coordinates(b, kind, at))?;
        let (texel, lane) = texel(suffix)?;
        color.scalar().filter(|&scalar| scalar.ty() == lane || (scalar, texel) == (Scalar::HALF, TexelType::Half))?;
        let mut args = vec![image, x, y, z];
        args.extend(color.lanes.iter().map(|&lane| b.widen(lane)));
        args.resize(8, b.int(lane, 0));
        b.effect(Op::RuntimeCall(RuntimeCall::WriteImage(texel)), &args);
        return Some(Vec::new());
    }
    if !rest.is_empty() || !call.result.iter().all(|ty| ty.is_int()) {
        return None;
    }
    let queries: &[ImageQuery] = match call.name.strip_prefix("get_image_")? {
        "dim" if kind == ImageKind::Image3d => &[ImageQuery::Width, ImageQuery::Height, ImageQuery::Depth],
        "dim" => &[ImageQuery::Width, ImageQuery::Height],
        "channel_data_type" => &[ImageQuery::ChannelType],
        name => &[ImageQuery::from_name(name)?],
    };
    let answer = |(index, &ty): (usize, &Type)| match queries.get(index) {
        Some(&query) => {
            let word = b.value(Op::RuntimeCall(RuntimeCall::ImageInfo(query)), &[image], Type::I64);
            b.word_as(word, ty)
        }
        None => b.int(ty, 0),
    };
    Some(call.result.iter().enumerate().map(answer).collect())
}

/// The family, and the type of a colour's lanes on the way to or from the executor.
fn texel(suffix: &str) -> Option<(TexelType, Type)> {
    match suffix {
        "f" => Some((TexelType::Float, Type::F32)),
        "h" => Some((TexelType::Half, Type::F32)),
        "i" => Some((TexelType::Signed, Type::I32)),
        "ui" => Some((TexelType::Unsigned, Type::I32)),
        _ => None,
    }
}

/// Drops the lanes that the image has no use for, as a kernel need not have written them.
fn coordinates(b: &mut Builder, kind: ImageKind, at: &Argument) -> Option<[Value; 3]> {
    let count = match kind {
        ImageKind::Image1d | ImageKind::Image1dBuffer => 1,
        ImageKind::Image1dArray | ImageKind::Image2d => 2,
        ImageKind::Image2dArray | ImageKind::Image3d => 3,
    };
    let ty = at.scalar().map(Scalar::ty).filter(|ty| ty.bits() == 32)?;
    let mut position = [b.int(ty, 0); 3];
    position[..count].copy_from_slice(at.lanes.get(..count)?);
    Some(position)
}
