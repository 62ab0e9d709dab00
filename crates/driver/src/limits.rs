//! The device's name, and its limits that no option sets. With `--device` they are the real device's.

use std::sync::LazyLock;

use clsan_engine::image::ImageKind;
use clsan_runtime::{commands, settings, vendor};
use opencl_sys::*;

pub struct FixedLimits {
    pub work_item_sizes: [u64; 3],
    pub parameter_bytes: u64,
    pub constant_arguments: u64,
    pub samplers: u64,
    pub read_images: u64,
    pub write_images: u64,
    pub read_write_images: u64,
    pub image_2d: [usize; 2],
    pub image_3d: [usize; 3],
    pub image_layers: usize,
    pub image_buffer: usize,
}

pub fn fixed() -> &'static FixedLimits {
    static LIMITS: LazyLock<FixedLimits> = LazyLock::new(|| {
        let nth = |query, index: usize, own: u64| {
            let real = vendor::device().and_then(|real| real.description.numbers(query)?.get(index).copied());
            real.unwrap_or(own)
        };
        let count = |query, own| nth(query, 0, own);
        // A launch may fall back on the CPU, whose images have these limits.
        let size = |query, own| nth(query, 0, own).min(own) as usize;
        let group_size = settings().limits.max_work_group_size;
        FixedLimits {
            work_item_sizes: [0, 1, 2].map(|axis| nth(CL_DEVICE_MAX_WORK_ITEM_SIZES, axis, group_size).min(group_size)),
            parameter_bytes: count(CL_DEVICE_MAX_PARAMETER_SIZE, 4096),
            constant_arguments: count(CL_DEVICE_MAX_CONSTANT_ARGS, 16),
            samplers: count(CL_DEVICE_MAX_SAMPLERS, 32),
            read_images: count(CL_DEVICE_MAX_READ_IMAGE_ARGS, 128),
            write_images: count(CL_DEVICE_MAX_WRITE_IMAGE_ARGS, 64),
            read_write_images: 64,
            image_2d: [CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT].map(|query| size(query, 16384)),
            image_3d: [CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT, CL_DEVICE_IMAGE3D_MAX_DEPTH]
                .map(|query| size(query, 2048)),
            image_layers: size(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, 2048),
            image_buffer: size(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, 1 << 27),
        }
    });
    &LIMITS
}

pub fn device_name() -> String {
    vendor::device().map_or("clsan checking device".into(), |real| format!("clsan on {}", real.description.name))
}

/// The pixels along each coordinate of an image, or the limit that one of them breaks.
pub fn image_size(kind: ImageKind, [width, height, depth, layers]: [usize; 4]) -> Result<[usize; 3], String> {
    let &FixedLimits { image_2d, image_3d, image_layers, image_buffer, .. } = fixed();
    let axes: &[_] = match kind {
        ImageKind::Image1d => &[("width", width, image_2d[0])],
        ImageKind::Image1dBuffer => &[("width", width, image_buffer)],
        ImageKind::Image1dArray => &[("width", width, image_2d[0]), ("array size", layers, image_layers)],
        ImageKind::Image2d => &[("width", width, image_2d[0]), ("height", height, image_2d[1])],
        ImageKind::Image2dArray => {
            &[("width", width, image_2d[0]), ("height", height, image_2d[1]), ("array size", layers, image_layers)]
        }
        ImageKind::Image3d => {
            &[("width", width, image_3d[0]), ("height", height, image_3d[1]), ("depth", depth, image_3d[2])]
        }
    };
    match axes.iter().find(|(_, size, max)| !(1..=*max).contains(size)) {
        Some((name, size, max)) => {
            Err(format!("the {name} is {size}, but for an `image{}_t` must be from 1 to {max}", kind.name()))
        }
        None => Ok(std::array::from_fn(|axis| axes.get(axis).map_or(1, |axis| axis.1))),
    }
}

/// A work-group size that divides the global size, and that the device allows.
pub fn choose_group_size(global: [u64; 3]) -> [u64; 3] {
    let max_sizes = fixed().work_item_sizes;
    let local = commands::choose_group_size(global);
    std::array::from_fn(|axis| {
        (1..=local[axis].min(max_sizes[axis])).rfind(|&size| local[axis].is_multiple_of(size)).unwrap_or(1)
    })
}

/// For an allocation that is larger than the device allows.
pub fn advice_on_size(size: usize) -> String {
    match size as isize {
        negative @ ..0 => format!("as a signed number the size is {negative}"),
        _ => "if the real device allows this much, raise clsan's --max-allocation and --global-memory".into(),
    }
}
