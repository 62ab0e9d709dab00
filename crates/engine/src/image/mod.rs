//! Images and samplers as kernels see them.
//!
//! Nothing here touches memory: reads and writes pass each pixel's offset to a callback, so that the caller
//! can check the access. A [`Fault`] comes only where the specification leaves the result undefined. An access whose
//! function or sampler does not suit the image is still carried out, with the channels' bits as they are.

mod block;
mod fault;
mod format;
mod inline;
mod pixel;
mod sampler;
#[cfg(test)]
mod tests;

pub use clsan_ir::ImageKind;
use clsan_ir::{ImageQuery, TexelType};
pub use fault::Fault;
use fault::FaultKind;
pub use format::{Format, channel_type, order};
pub(crate) use inline::{Known, specialise};
use pixel::MAX_PIXEL;
pub use sampler::{Addressing, Sampler};
use sampler::{Taps, single};

use crate::Region;

#[derive(Clone)]
pub struct Image {
    pub region: Region,
    pub kind: ImageKind,
    pub format: Format,
    /// Pixels along each coordinate, 1 where there is none. An array's layers are its last coordinate.
    pub size: [usize; 3],
    /// Bytes from one value of the second coordinate to the next, and likewise for the third.
    pub pitch: [usize; 2],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coordinates {
    Int([i32; 3]),
    Float([f32; 3]),
}

impl Image {
    /// Gives the bits of a colour. `fetch` fills in the pixel at a byte offset in the region, and is called only for
    /// pixels that count towards the result.
    pub fn read(
        &self,
        sampler: Option<Sampler>,
        at: Coordinates,
        texel: TexelType,
        fetch: &mut impl FnMut(usize, &mut [u8]),
    ) -> Result<[u32; 4], Fault> {
        if let (Some(size), Coordinates::Int(at)) = (texel.raw_bytes(), at) {
            return Ok([self.read_raw(at, size, fetch), 0, 0, 0]);
        }
        let fault = |kind| Fault { kind, writing: false, texel, sampler, at };
        let mut sampler = sampler.unwrap_or(Sampler::PLAIN);
        sampler.linear &= matches!(at, Coordinates::Float(_)) && self.format.texel() == TexelType::Float;
        if sampler.wraps() && !sampler.normalized {
            sampler.addressing = Addressing::ClampToEdge;
        }
        let [xs, ys, zs] = self.taps(sampler, at).map_err(fault)?;
        let pixel_size = self.pixel_size();
        let mut color_at = |position: [Option<usize>; 3]| {
            let [Some(x), Some(y), Some(z)] = position else { return self.format.border() };
            let mut pixel = [0; MAX_PIXEL];
            fetch(self.offset([x, y, z], pixel_size), &mut pixel[..pixel_size]);
            self.format.decode(pixel)
        };
        if !sampler.linear {
            return Ok(color_at([xs[0].index, ys[0].index, zs[0].index]));
        }
        let mut blend = [0.0; 4];
        for corner in 0..8 {
            let taps = [xs[corner & 1], ys[corner >> 1 & 1], zs[corner >> 2]];
            let weight: f64 = taps.iter().map(|tap| f64::from(tap.weight)).product();
            if weight > 0.0 {
                for (sum, lane) in blend.iter_mut().zip(color_at(taps.map(|tap| tap.index))) {
                    *sum += weight * f64::from(f32::from_bits(lane));
                }
            }
        }
        Ok(blend.map(|sum| (sum as f32).to_bits()))
    }

    /// `store` gets the pixel and its byte offset in the region.
    pub fn write(
        &self,
        at: [i32; 3],
        texel: TexelType,
        color: [u32; 4],
        store: &mut impl FnMut(usize, &[u8]),
    ) -> Result<(), Fault> {
        if let Some(size) = texel.raw_bytes() {
            return self.write_raw(at, texel, &color[0].to_le_bytes()[..size], store);
        }
        let fault = |kind| Fault { kind, writing: true, texel, sampler: None, at: Coordinates::Int(at) };
        let mut position = [0; 3];
        for axis in 0..self.axes() {
            let inside = usize::try_from(at[axis]).ok().filter(|&index| index < self.size[axis]);
            position[axis] = inside.ok_or(fault(FaultKind::Outside { axis }))?;
        }
        let pixel = &mut [0; MAX_PIXEL][..self.pixel_size()];
        self.format.encode(color, pixel);
        store(self.offset(position, pixel.len()), pixel);
        Ok(())
    }

    /// The fault of a read whose function or sampler does not suit the image.
    pub fn read_mismatch(&self, sampler: Option<Sampler>, at: Coordinates, texel: TexelType) -> Option<Fault> {
        let kind = self.mismatch(sampler.unwrap_or(Sampler::PLAIN), at, texel)?;
        Some(Fault { kind, writing: false, texel, sampler, at })
    }

    pub fn write_mismatch(&self, at: [i32; 3], texel: TexelType) -> Option<Fault> {
        let fault =
            Fault { kind: FaultKind::ChannelType, writing: true, texel, sampler: None, at: Coordinates::Int(at) };
        (!self.takes(texel)).then_some(fault)
    }

    pub fn info(&self, query: ImageQuery) -> u64 {
        match query {
            ImageQuery::ChannelOrder => self.format.order.into(),
            ImageQuery::ChannelType => self.format.channel_type.into(),
            ImageQuery::PixelSize => self.format.pixel_size().unwrap_or(0) as u64,
            ImageQuery::RowPitch => self.pitch[0] as u64,
            _ => self.axis_of(query).map_or(0, |axis| self.size[axis] as u64),
        }
    }

    /// The coordinate whose size a query asks for, if the image has it.
    fn axis_of(&self, query: ImageQuery) -> Option<usize> {
        let spatial =
            [ImageQuery::Width, ImageQuery::Height, ImageQuery::Depth].iter().position(|&known| known == query);
        match query {
            ImageQuery::ArraySize => self.layer_axis(),
            _ => spatial.filter(|&axis| axis < self.axes() && self.layer_axis() != Some(axis)),
        }
    }

    /// As in [`clsan_ir::abi::Object`].
    pub(crate) fn geometry(&self) -> [u64; 5] {
        [self.size[0], self.size[1], self.size[2], self.pitch[0], self.pitch[1]].map(|number| number as u64)
    }

    /// The coordinates of the pixel that holds a byte of the region.
    pub fn pixel_at(&self, mut offset: usize) -> Vec<u64> {
        let mut position = vec![0; self.axes()];
        for (axis, &step) in [self.pixel_size(), self.pitch[0], self.pitch[1]][..self.axes()].iter().enumerate().rev() {
            position[axis] = (offset / step.max(1)) as u64;
            offset %= step.max(1);
        }
        position
    }

    /// The number of coordinates, the layer included.
    fn axes(&self) -> usize {
        match self.kind {
            ImageKind::Image1d | ImageKind::Image1dBuffer => 1,
            ImageKind::Image1dArray | ImageKind::Image2d => 2,
            ImageKind::Image2dArray | ImageKind::Image3d => 3,
        }
    }

    fn layer_axis(&self) -> Option<usize> {
        matches!(self.kind, ImageKind::Image1dArray | ImageKind::Image2dArray).then(|| self.axes() - 1)
    }

    fn pixel_size(&self) -> usize {
        self.format.pixel_size().unwrap_or(0)
    }

    fn offset(&self, [x, y, z]: [usize; 3], pixel_size: usize) -> usize {
        x * pixel_size + y * self.pitch[0] + z * self.pitch[1]
    }

    fn takes(&self, texel: TexelType) -> bool {
        match texel {
            TexelType::Half => self.format.texel() == TexelType::Float,
            TexelType::Integer => self.format.texel() != TexelType::Float,
            _ => self.format.texel() == texel || texel.raw_bytes().is_some(),
        }
    }

    fn mismatch(&self, sampler: Sampler, at: Coordinates, texel: TexelType) -> Option<FaultKind> {
        if !self.takes(texel) {
            Some(FaultKind::ChannelType)
        } else if matches!(at, Coordinates::Int(_)) && (sampler.normalized || sampler.linear || sampler.wraps()) {
            Some(FaultKind::IntegerCoordinates)
        } else if sampler.linear && matches!(texel, TexelType::Signed | TexelType::Unsigned | TexelType::Integer) {
            Some(FaultKind::LinearFilterOnIntegers)
        } else if sampler.wraps() && !sampler.normalized {
            Some(FaultKind::UnnormalizedRepeat)
        } else {
            None
        }
    }

    fn taps(&self, sampler: Sampler, at: Coordinates) -> Result<[Taps; 3], FaultKind> {
        let mut taps = [single(Some(0)); 3];
        for axis in 0..self.axes() {
            let size = self.size[axis];
            // A read clamps the layer, whatever the sampler says.
            let layer = |index: i64| Some(single(Some(index.clamp(0, size as i64 - 1) as usize)));
            let is_layer = self.layer_axis() == Some(axis);
            let picked = match at {
                Coordinates::Int(at) if is_layer => layer(at[axis].into()),
                Coordinates::Int(at) => sampler.pick(at[axis].into(), size),
                Coordinates::Float(at) if !at[axis].is_finite() => return Err(FaultKind::NotFinite { axis }),
                Coordinates::Float(at) if is_layer => layer(at[axis].round_ties_even() as i64),
                Coordinates::Float(at) => sampler.sample(at[axis], size),
            };
            taps[axis] = picked.ok_or(FaultKind::Outside { axis })?;
        }
        Ok(taps)
    }
}
