use std::sync::Arc;

use clsan_diagnostic::problem::kernel::{ImageFault, ImageShape};
use clsan_diagnostic::{Detail, Kind, Stack};

use super::channel_type::*;
use super::*;
use crate::{Allocation, RegionKind};

const GREY: Format = Format { order: order::R, channel_type: FLOAT };

fn image(kind: ImageKind, format: Format, size: [usize; 3]) -> Image {
    let row = size[0] * format.pixel_size().unwrap();
    let region = Region {
        allocation: Arc::new(Allocation::new(1).unwrap()),
        offset: 0,
        size: 1,
        kind: RegionKind::Image,
        readable: true,
        writable: true,
        created: Stack::default(),
        clause: None,
        released: None,
    };
    Image { region, kind, format, size, pitch: [row, row * size[1]] }
}

fn sampler(normalized: bool, addressing: Addressing, linear: bool) -> Option<Sampler> {
    Some(Sampler { normalized, addressing, linear })
}

/// Reads a grey image whose pixels count up from 10. Gives the value and the pixels that were fetched.
fn read(image: &Image, sampler: Option<Sampler>, at: Coordinates) -> Result<(f32, Vec<usize>), Kind> {
    if let Some(fault) = image.read_mismatch(sampler, at, TexelType::Float) {
        return Err(fault.kind());
    }
    let mut fetched = Vec::new();
    let color = image.read(sampler, at, TexelType::Float, &mut |offset, pixel| {
        fetched.push(offset / 4);
        pixel.copy_from_slice(&(10.0 + (offset / 4) as f32).to_le_bytes());
    });
    color.map(|color| (f32::from_bits(color[0]), fetched)).map_err(|fault| fault.kind())
}

fn read_line(sampler: Option<Sampler>, x: f32) -> Result<f32, Kind> {
    read(&image(ImageKind::Image1d, GREY, [4, 1, 1]), sampler, Coordinates::Float([x, 0.0, 0.0])).map(|read| read.0)
}

fn encoded(order: u32, channel_type: u32, color: [u32; 4]) -> Vec<u8> {
    let format = Format { order, channel_type };
    let mut pixel = vec![0; format.pixel_size().unwrap()];
    format.encode(color, &mut pixel);
    pixel
}

#[test]
fn only_the_specified_combinations_have_a_size() {
    let size = |order, channel_type| Format { order, channel_type }.pixel_size();
    assert_eq!(size(order::RGBA, FLOAT), Some(16));
    assert_eq!(size(order::RGB, UNORM_SHORT_565), Some(2));
    assert_eq!(size(order::RGB, UNORM_INT8), None);
    assert_eq!(size(order::RGBA, UNORM_SHORT_565), None);
    assert_eq!(size(order::BGRA, FLOAT), None);
    assert_eq!(size(order::LUMINANCE, UNSIGNED_INT8), None);
    assert_eq!(size(0, FLOAT), None);
}

#[test]
fn colours_are_ordered_rounded_and_saturated() {
    let floats = |color: [f32; 4]| color.map(f32::to_bits);
    assert_eq!(encoded(order::BGRA, UNORM_INT8, floats([2.0, 0.5, -1.0, f32::NAN])), [0, 128, 255, 0]);
    assert_eq!(encoded(order::RA, SNORM_INT8, floats([-1.0, 0.0, 0.0, 9.0])), [0x81, 127]);
    assert_eq!(encoded(order::RG, SIGNED_INT8, [-300i32 as u32, 300, 0, 0]), [0x80, 127]);
    assert_eq!(encoded(order::A, UNSIGNED_INT16, [1, 2, 3, 70000]), [255, 255]);
    assert_eq!(encoded(order::RGB, UNORM_SHORT_565, floats([1.0, 0.0, 1.0, 1.0])), 0xF81Fu16.to_le_bytes());
    assert_eq!(encoded(order::sRGBA, UNORM_INT8, floats([0.5; 4])), [188, 188, 188, 128]);
    assert_eq!(encoded(order::R, HALF_FLOAT, floats([1.5; 4])), 0x3E00u16.to_le_bytes());
}

#[test]
fn every_format_gives_back_the_pixel_it_read() {
    for &format in Format::supported() {
        let size = format.pixel_size().unwrap();
        for seed in 0..64 {
            // Without the top bits of a byte there is no NaN, no second -1 and nothing in unused bits.
            let pixel = std::array::from_fn(|index| if index < size { (seed + index as u8 * 7) & 0x3F } else { 0 });
            assert_eq!(encoded(format.order, format.channel_type, format.decode(pixel)), pixel[..size], "{format}");
        }
    }
}

#[test]
fn missing_channels_read_as_specified() {
    let read = |order| Format { order, channel_type: UNORM_INT8 }.decode([51; 16]).map(f32::from_bits);
    assert_eq!(read(order::R), [0.2, 0.0, 0.0, 1.0]);
    assert_eq!(read(order::A), [0.0, 0.0, 0.0, 0.2]);
    assert_eq!(read(order::LUMINANCE), [0.2, 0.2, 0.2, 1.0]);
    assert_eq!(read(order::INTENSITY), [0.2; 4]);
    assert_eq!(Format { order: order::R, channel_type: SIGNED_INT8 }.border(), [0, 0, 0, 1]);
    assert_eq!(Format { order: order::RA, channel_type: FLOAT }.stored_lanes(), 0b1001);
}

#[test]
fn samplers_survive_their_bits() {
    assert_eq!(Sampler::from_bits(0x27), sampler(true, Addressing::Repeat, true).unwrap());
    for bits in [0x10, 0x12, 0x15, 0x27, 0x29] {
        assert_eq!(Sampler::from_bits(bits).to_bits(), bits);
    }
}

#[test]
fn addressing_modes_define_what_lies_outside() {
    use Addressing::*;
    assert_eq!(read_line(sampler(false, ClampToEdge, false), 1e30), Ok(13.0));
    assert_eq!(read_line(sampler(false, Clamp, false), -0.25), Ok(0.0));
    assert_eq!(read_line(sampler(false, Clamp, true), 0.0), Ok(5.0));
    assert_eq!(read_line(sampler(true, Repeat, false), -0.125), Ok(13.0));
    assert_eq!(read_line(sampler(true, Repeat, true), 2.0), Ok(11.5));
    assert_eq!(read_line(sampler(true, MirroredRepeat, false), 1.375), Ok(12.0));
    assert_eq!(read_line(sampler(true, MirroredRepeat, false), 1.0), Ok(13.0));
    assert_eq!(read_line(sampler(false, None, true), 0.25), Ok(10.0));
}

#[test]
fn undefined_reads_are_faults() {
    use Addressing::*;
    assert_eq!(read_line(sampler(false, None, false), 4.0), Err(Kind::ImageBounds));
    assert_eq!(read_line(sampler(true, None, true), -0.5), Err(Kind::ImageBounds));
    assert_eq!(read_line(sampler(false, ClampToEdge, false), f32::NAN), Err(Kind::ImageBounds));
    assert_eq!(read_line(sampler(false, Repeat, false), 1.0), Err(Kind::ImageMismatch));
    let line = image(ImageKind::Image1d, GREY, [4, 1, 1]);
    assert_eq!(read(&line, Option::None, Coordinates::Int([-1, 0, 0])), Err(Kind::ImageBounds));
    assert_eq!(read(&line, sampler(false, Clamp, true), Coordinates::Int([1, 0, 0])), Err(Kind::ImageMismatch));
}

#[test]
fn blending_fetches_only_pixels_that_count() {
    let square = image(ImageKind::Image2d, GREY, [4, 4, 1]);
    let linear = sampler(false, Addressing::ClampToEdge, true);
    assert_eq!(read(&square, linear, Coordinates::Float([1.5, 2.5, 0.0])), Ok((19.0, vec![9])));
    assert_eq!(read(&square, linear, Coordinates::Float([2.0, 1.0, 0.0])), Ok((13.5, vec![1, 2, 5, 6])));
}

#[test]
fn reads_clamp_the_layer_and_writes_do_not() {
    let rows = image(ImageKind::Image1dArray, GREY, [4, 3, 1]);
    assert_eq!(read(&rows, None, Coordinates::Int([1, 7, 0])), Ok((19.0, vec![9])));
    assert_eq!((rows.info(ImageQuery::ArraySize), rows.info(ImageQuery::Height)), (3, 0));
    let fault = rows.write([1, 3, 0], TexelType::Float, [0; 4], &mut |_, _| panic!("stored")).unwrap_err();
    let ImageFault::Outside { is_write: true, at, shape, axis: Detail(1), .. } = fault.facts(&rows) else { panic!() };
    assert_eq!(at, ["1", "3"]);
    assert_eq!(shape, ImageShape { size: vec![4, 3], layer_axis: Some(1) });
}

#[test]
fn a_wrong_function_is_told_both_repairs() {
    let photo = image(ImageKind::Image2d, Format { order: order::RGBA, channel_type: UNSIGNED_INT8 }, [2, 2, 1]);
    let fault = photo.read_mismatch(None, Coordinates::Int([0; 3]), TexelType::Float).unwrap();
    let ImageFault::ChannelType { function, stored, details } = fault.facts(&photo) else { panic!() };
    assert_eq!([&function, &details.fitting_function], ["read_imagef", "read_imageui"]);
    assert_eq!([stored.as_deref(), details.fitting_type.as_deref()], [Some("CL_UNSIGNED_INT8"), Some("CL_UNORM_INT8")]);
}
