//! The image functions, which become runtime calls.

use clsan_ir::{Builder, ImageKind, ImageQuery, RuntimeCall, TexelType, Type, Value};

use super::{Call, Lanes, Scalar, SourceType};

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
        let position = at.scalar().and(coordinates(b, kind, at.lanes))?;
        return Some(read(b, texel_type(suffix)?, image, sampler, position, call.result.len()));
    }
    if let (Some(suffix), [at, color]) = (call.name.strip_prefix("write_image"), rest) {
        let position = at.integer().and(coordinates(b, kind, at.lanes))?;
        let texel = texel_type(suffix)?;
        color
            .scalar()
            .filter(|&it| it.ty() == channel_type(texel) || (it, texel) == (Scalar::HALF, TexelType::Half))?;
        write(b, texel, image, position, color.lanes);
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
        Some(&query) => info(b, image, query, ty),
        None => b.int(ty, 0),
    };
    Some(call.result.iter().enumerate().map(answer).collect())
}

fn texel_type(suffix: &str) -> Option<TexelType> {
    match suffix {
        "f" => Some(TexelType::Float),
        "h" => Some(TexelType::Half),
        "i" => Some(TexelType::Signed),
        "ui" => Some(TexelType::Unsigned),
        _ => None,
    }
}

/// The type in which a runtime call takes or gives a channel.
fn channel_type(texel: TexelType) -> Type {
    if matches!(texel, TexelType::Float | TexelType::Half) { Type::F32 } else { Type::I32 }
}

/// What each coordinate ranges over.
pub fn extents(kind: ImageKind) -> &'static [ImageQuery] {
    use ImageQuery::{ArraySize, Depth, Height, Width};
    match kind {
        ImageKind::Image1d | ImageKind::Image1dBuffer => &[Width],
        ImageKind::Image1dArray => &[Width, ArraySize],
        ImageKind::Image2d => &[Width, Height],
        ImageKind::Image2dArray => &[Width, Height, ArraySize],
        ImageKind::Image3d => &[Width, Height, Depth],
    }
}

/// Replaces the lanes that the image does not use with 0, since a kernel may leave them uninitialised.
pub fn coordinates(b: &mut Builder, kind: ImageKind, lanes: &[Value]) -> Option<[Value; 3]> {
    let used = lanes.get(..extents(kind).len()).filter(|used| b.ty(used[0]).bits() == 32)?;
    let mut position = [b.int(b.ty(used[0]), 0); 3];
    position[..used.len()].copy_from_slice(used);
    Some(position)
}

/// Gives the first `count` channels. A depth image has one.
pub fn read(b: &mut Builder, texel: TexelType, image: Value, sampler: Value, at: [Value; 3], count: usize) -> Lanes {
    let [x, y, z] = at;
    let color = b.runtime_call(RuntimeCall::ReadImage(texel), &[image, sampler, x, y, z], &[channel_type(texel); 4]);
    let ty = if texel == TexelType::Half { Type::I16 } else { channel_type(texel) };
    color.into_iter().take(count).map(|lane| b.round_to(lane, ty)).collect()
}

pub fn write(b: &mut Builder, texel: TexelType, image: Value, [x, y, z]: [Value; 3], color: &[Value]) {
    let mut args = vec![image, x, y, z];
    args.extend(color.iter().map(|&lane| b.widen(lane)));
    args.resize(8, b.int(channel_type(texel), 0));
    b.runtime_call(RuntimeCall::WriteImage(texel), &args, &[]);
}

pub fn info(b: &mut Builder, image: Value, query: ImageQuery, ty: Type) -> Value {
    let word = b.runtime_call(RuntimeCall::ImageInfo(query), &[image], &[Type::I64])[0];
    b.word_as(word, ty)
}
