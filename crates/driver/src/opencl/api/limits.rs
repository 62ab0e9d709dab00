//! The device's limits that no option sets. With `--device` they are the real device's.

use std::sync::LazyLock;

use clsan_runtime::{settings, vendor};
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
