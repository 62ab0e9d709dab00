//! Pixels to colours and back. A colour is the bits of four lanes: floats, or integers for an integer format.

use clsan_ir::TexelType;
use half::f16;

use super::format::{Encoding, Format, PADDING, Packing, order};

/// The most bytes in a pixel.
pub(super) const MAX_PIXEL: usize = 16;

/// One channel of a pixel that is read as a little-endian number.
pub(super) struct Channel {
    pub lane: usize,
    pub shift: u32,
    pub bits: u32,
    pub encoding: Encoding,
    srgb: bool,
}

impl Format {
    /// Fills `pixel`, which has the format's size, rounding and saturating as `write_image` does.
    pub fn encode(self, color: [u32; 4], pixel: &mut [u8]) {
        let whole = self
            .layout()
            .fold(0, |whole, channel| whole | u128::from(channel.encode(color[channel.lane])) << channel.shift);
        pixel.iter_mut().zip(whole.to_le_bytes()).for_each(|(byte, encoded)| *byte = encoded);
    }

    pub(super) fn decode(self, pixel: [u8; MAX_PIXEL]) -> [u32; 4] {
        let whole = u128::from_le_bytes(pixel);
        let mut color = [0, 0, 0, self.one()];
        for channel in self.layout() {
            color[channel.lane] = channel.decode((whole >> channel.shift) as u32 & channel.mask());
        }
        match self.order {
            order::INTENSITY => [color[0]; 4],
            order::LUMINANCE => [color[0], color[0], color[0], color[3]],
            _ => color,
        }
    }

    /// What lies outside the image for `CLK_ADDRESS_CLAMP`.
    pub(super) fn border(self) -> [u32; 4] {
        let opaque = matches!(self.order, order::R | order::RG | order::RGB | order::sRGB | order::LUMINANCE);
        [0, 0, 0, if opaque { self.one() } else { 0 }]
    }

    pub(super) fn one(self) -> u32 {
        if self.texel() == TexelType::Float { 1f32.to_bits() } else { 1 }
    }

    pub(super) fn layout(self) -> impl Iterator<Item = Channel> {
        let storage = self.storage();
        let lanes = self.channels().unwrap_or_default().iter().enumerate();
        lanes.filter(|&(_, &lane)| lane != PADDING).filter_map(move |(index, &lane)| {
            let (encoding, packing) = storage?;
            let (shift, bits) = match packing {
                Packing::Even(bits) => (index as u32 * bits, bits),
                Packing::Packed(_, fields) => *fields.get(index)?,
            };
            Some(Channel { lane, shift, bits, encoding, srgb: self.is_srgb() && lane < 3 })
        })
    }
}

impl Channel {
    pub fn mask(&self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    pub fn largest_signed(&self) -> i32 {
        (self.mask() >> 1) as i32
    }

    fn encode(&self, lane: u32) -> u32 {
        let number = f32::from_bits(lane);
        let saturate = |signed: i32| signed.clamp(!self.largest_signed(), self.largest_signed()) as u32 & self.mask();
        match self.encoding {
            Encoding::SignedNormal => saturate((number * self.largest_signed() as f32).round_ties_even() as i32),
            Encoding::UnsignedNormal => {
                let number = if self.srgb { linear_to_srgb(number) } else { number };
                ((number * self.mask() as f32).round_ties_even() as u32).min(self.mask())
            }
            Encoding::Signed => saturate(lane as i32),
            Encoding::Unsigned => lane.min(self.mask()),
            Encoding::Float if self.bits == 16 => f16::from_f32(number).to_bits().into(),
            Encoding::Float => lane,
        }
    }

    fn decode(&self, stored: u32) -> u32 {
        let spare = 32 - self.bits;
        let signed = (stored << spare) as i32 >> spare;
        match self.encoding {
            Encoding::SignedNormal => (signed as f32 / self.largest_signed() as f32).max(-1.0).to_bits(),
            Encoding::UnsignedNormal => {
                let number = stored as f32 / self.mask() as f32;
                (if self.srgb { srgb_to_linear(number) } else { number }).to_bits()
            }
            Encoding::Signed => signed as u32,
            Encoding::Float if self.bits == 16 => f16::from_bits(stored as u16).to_f32().to_bits(),
            Encoding::Unsigned | Encoding::Float => stored,
        }
    }
}

fn srgb_to_linear(encoded: f32) -> f32 {
    let encoded = f64::from(encoded);
    (if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }) as f32
}

fn linear_to_srgb(linear: f32) -> f32 {
    let linear = f64::from(linear);
    (if linear < 0.0031308 { linear * 12.92 } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }) as f32
}
