//! Emits IR for [`Format::encode`] and [`Format::decode`].

use clsan_ir::{Binary, Builder, Cast, Type, Unary, Value};

use super::with_float;
use crate::image::format::Encoding;
use crate::image::{Format, order};

/// sRGB and half channels do need one.
pub fn needs_no_libcall(format: Format) -> bool {
    !format.is_srgb() && format.layout().all(|channel| channel.encoding != Encoding::Float || channel.bits == 32)
}

/// The type and the number of the integers that a pixel is loaded as.
pub fn words(format: Format) -> (Type, usize) {
    let bytes = format.pixel_size().unwrap_or(1);
    (Type::int(8 * bytes.min(4) as u32).unwrap_or(Type::I32), bytes.div_ceil(4))
}

/// Gives the bits of the four lanes.
pub fn decode(b: &mut Builder, format: Format, words: &[Value]) -> [Value; 4] {
    let mut color = [0, 0, 0, format.one()].map(|bits| b.int(Type::I32, bits.into()));
    for channel in format.layout() {
        let word = b.resize(words[channel.shift as usize / 32], Type::I32, false);
        let at_top = b.binary_imm(Binary::Shl, word, (32 - channel.bits - channel.shift % 32).into());
        let is_signed = matches!(channel.encoding, Encoding::Signed | Encoding::SignedNormal);
        let stored =
            b.binary_imm(if is_signed { Binary::AShr } else { Binary::LShr }, at_top, (32 - channel.bits).into());
        let lane = match channel.encoding {
            Encoding::SignedNormal | Encoding::UnsignedNormal => {
                let number = b.cast(Cast::SignedToFloat, stored, Type::F32);
                let largest = if is_signed { channel.largest_signed() as u32 } else { channel.mask() };
                let number = with_float(b, Binary::FDiv, number, largest);
                if is_signed { with_float(b, Binary::FMax, number, -1) } else { number }
            }
            _ => stored,
        };
        color[channel.lane] = b.bitcast(lane, Type::I32);
    }
    match format.order {
        order::INTENSITY => [color[0]; 4],
        order::LUMINANCE => [color[0], color[0], color[0], color[3]],
        _ => color,
    }
}

pub fn encode(b: &mut Builder, format: Format, color: &[Value]) -> Vec<Value> {
    let (ty, count) = words(format);
    let mut words = vec![b.int(Type::I32, 0); count];
    for channel in format.layout() {
        let bits = b.bitcast(color[channel.lane], Type::I32);
        let largest = channel.largest_signed();
        let mut scaled = |largest: u32, cast| {
            let number = b.bitcast(bits, Type::F32);
            let number = with_float(b, Binary::FMul, number, largest);
            let number = b.unary(Unary::Rint, number);
            b.cast(cast, number, Type::I32)
        };
        let number = match channel.encoding {
            Encoding::SignedNormal => scaled(largest as u32, Cast::FloatToSignedSat),
            Encoding::UnsignedNormal => scaled(channel.mask(), Cast::FloatToUnsignedSat),
            _ => bits,
        };
        let stored = match channel.encoding {
            Encoding::Signed | Encoding::SignedNormal => {
                let number = b.binary_imm(Binary::SMax, number, !largest as u64);
                let number = b.binary_imm(Binary::SMin, number, largest as u64);
                b.binary_imm(Binary::And, number, channel.mask().into())
            }
            _ => b.binary_imm(Binary::UMin, number, channel.mask().into()),
        };
        let word = &mut words[channel.shift as usize / 32];
        let stored = b.binary_imm(Binary::Shl, stored, (channel.shift % 32).into());
        *word = b.or(*word, stored);
    }
    words.into_iter().map(|word| b.resize(word, ty, false)).collect()
}
