//! Image functions, which speculative code has inline.

use clsan_engine::image::{Addressing, Format, Image, ImageKind, Sampler, channel_type};
use clsan_engine::{Argument, Region, RegionKind};
use fastrand::Rng;

use crate::harness::{
    BASELINE, agrees, assert_mostly_speculative, buffer, cases, pick, range, region, run, speculative,
};

const ITEMS: usize = 32;

fn image(kind: ImageKind, format: Format, size: [usize; 3], rng: &mut Rng) -> Argument {
    let row = size[0] * format.pixel_size().unwrap() + 16;
    // No float is a NaN, whose bits would be free to differ.
    let bytes: Vec<u8> = (0..row * size[1] * size[2])
        .map(|_| rng.u8(..) & if format.channel_type >= channel_type::HALF_FLOAT { 0xbf } else { 0xff })
        .collect();
    let region = Region { kind: RegionKind::Image, ..region(&bytes, bytes.len()) };
    Argument::Image(Image { region, kind, format, size, pitch: [row, row * size[1]] })
}

#[test]
fn inline_reads_and_writes_give_the_same_bits() {
    let make = |rng: &mut Rng| {
        let format = pick(rng, Format::supported());
        let is_float = rng.u8(..4) > 0;
        let (suffix, color) = match format.type_name().unwrap() {
            name if name.starts_with("CL_SIGNED") => ("i", "int4"),
            name if name.starts_with("CL_UNSIGNED") => ("ui", "uint4"),
            _ => ("f", "float4"),
        };
        let modes = [
            Addressing::None,
            Addressing::ClampToEdge,
            Addressing::Clamp,
            Addressing::Repeat,
            Addressing::MirroredRepeat,
        ];
        let mode = rng.usize(..if is_float { 5 } else { 3 });
        let sampler = Sampler {
            normalized: is_float && (mode > 2 || rng.bool()),
            addressing: modes[mode],
            linear: is_float && suffix == "f" && rng.bool(),
        };
        let (kind, name, size, lanes) = pick(
            rng,
            &[
                (ImageKind::Image1d, "image1d_t", [4, 1, 1], "x"),
                (ImageKind::Image2d, "image2d_t", [4, 4, 1], "xy"),
                (ImageKind::Image2dArray, "image2d_array_t", [4, 4, 4], "xyzw"),
                (ImageKind::Image3d, "image3d_t", [4, 4, 4], "xyzw"),
            ],
        );
        let text = format!(
            "(read_only {name} in, write_only image2d_t out, sampler_t sampler, global float4 *at, global {color} *colors) {{
            int id = get_global_id(0);
            {color} color = colors[id] = read_image{suffix}(in, sampler, {}(at[id]).{lanes});
            write_image{suffix}(out, (int2)(id % 8, id / 8), color * 3 - color.yzwx);
            }}",
            if is_float { "" } else { "convert_int4" },
        );
        ((kind, format, size, sampler, rng.u64(..)), text)
    };
    let mut was_speculative = Vec::new();
    for ((kind, format, size, sampler, seed), text, kernel) in cases(40, make) {
        let arguments = || {
            let rng = &mut Rng::with_seed(seed);
            let (low, high) = if sampler.addressing == Addressing::None { (0, 32) } else { (-40, 72) };
            let scale = if sampler.normalized { 32.0 } else { 8.0 };
            let at: Vec<u8> = (0..4 * ITEMS).flat_map(|_| (rng.i32(low..high) as f32 / scale).to_le_bytes()).collect();
            let input = image(kind, format, size, rng);
            let output = image(ImageKind::Image2d, format, [8, 4, 1], rng);
            [input, output, Argument::Sampler(sampler), buffer(&at, at.len()), buffer(&[0; 16 * ITEMS], 0)]
        };
        let range = range([ITEMS as u64, 1], [16, 1]);
        let text = format!("{format} {sampler:?}\n{text}");
        let baseline = run(&kernel, range, &arguments(), BASELINE).0;
        was_speculative.push(agrees(&baseline, &text, &kernel, range, &arguments(), speculative(true, 8)));
    }
    assert_mostly_speculative(&was_speculative);
}
