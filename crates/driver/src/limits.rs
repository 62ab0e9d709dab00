//! The device's name, and its limits that no option sets. With `--device` they are the real device's, and with
//! `--imitate` the profile's.

use std::sync::LazyLock;

use clsan_engine::SUB_GROUP_SIZES;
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

/// What the real or the imitated device answers to a query, or nothing.
macro_rules! stated {
    ($query:ident) => {
        stated($query, stringify!($query))
    };
}

fn stated(query: cl_uint, name: &str) -> Vec<u64> {
    let real = vendor::device().and_then(|real| Some(real.description.numbers(query)?.to_vec()));
    real.or_else(|| Some(settings().profile.as_ref()?.device.numbers(name)?.to_vec())).unwrap_or_default()
}

pub fn fixed() -> &'static FixedLimits {
    static LIMITS: LazyLock<FixedLimits> = LazyLock::new(|| {
        let group_size = settings().limits.max_work_group_size;
        let count = |stated: &[u64], own| stated.first().copied().unwrap_or(own);
        // A launch on a real device may fall back on the CPU, whose images have clsan's own limits.
        let size = |stated: &[u64], own: u64| {
            count(stated, own).min(if vendor::device().is_some() { own } else { i32::MAX as u64 }) as usize
        };
        let item_sizes = stated!(CL_DEVICE_MAX_WORK_ITEM_SIZES);
        // A larger `--max-work-group-size` than the profile's would be of no use otherwise.
        let stated_group_size = count(&stated!(CL_DEVICE_MAX_WORK_GROUP_SIZE), group_size);
        let is_raised = |size: u64| settings().profile.is_some() && size >= stated_group_size;
        let item_size = |axis| item_sizes.get(axis).copied().filter(|&size| !is_raised(size)).unwrap_or(group_size);
        let profile = settings().profile.as_ref();
        let read_write_images =
            profile.and_then(|profile| profile.device.number("CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS"));
        FixedLimits {
            work_item_sizes: [0, 1, 2].map(|axis: usize| item_size(axis).min(group_size)),
            parameter_bytes: count(&stated!(CL_DEVICE_MAX_PARAMETER_SIZE), 4096),
            constant_arguments: count(&stated!(CL_DEVICE_MAX_CONSTANT_ARGS), 16),
            samplers: count(&stated!(CL_DEVICE_MAX_SAMPLERS), 32),
            read_images: count(&stated!(CL_DEVICE_MAX_READ_IMAGE_ARGS), 128),
            write_images: count(&stated!(CL_DEVICE_MAX_WRITE_IMAGE_ARGS), 64),
            read_write_images: read_write_images.filter(|&count| count > 0).unwrap_or(64),
            image_2d: [stated!(CL_DEVICE_IMAGE2D_MAX_WIDTH), stated!(CL_DEVICE_IMAGE2D_MAX_HEIGHT)]
                .map(|stated| size(&stated, 16384)),
            image_3d: [
                stated!(CL_DEVICE_IMAGE3D_MAX_WIDTH),
                stated!(CL_DEVICE_IMAGE3D_MAX_HEIGHT),
                stated!(CL_DEVICE_IMAGE3D_MAX_DEPTH),
            ]
            .map(|stated| size(&stated, 2048)),
            image_layers: size(&stated!(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE), 2048),
            image_buffer: size(&stated!(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE), 1 << 27),
        }
    });
    &LIMITS
}

/// The sizes that a kernel's sub-groups may have.
pub fn sub_group_sizes() -> Vec<usize> {
    let Some(profile) = &settings().profile else { return SUB_GROUP_SIZES.into() };
    let stated = profile.device.numbers("CL_DEVICE_SUB_GROUP_SIZES_INTEL").unwrap_or_default();
    let usual = vendor::target().sub_groups().size();
    let mut sizes: Vec<_> = SUB_GROUP_SIZES.into_iter().filter(|&size| stated.contains(&(size as u64))).collect();
    sizes.extend((!sizes.contains(&usual)).then_some(usual));
    sizes
}

pub fn preferred_group_multiple() -> usize {
    let profile = settings().profile.as_ref();
    let stated = profile.and_then(|profile| profile.device.number("CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE"));
    let multiple = stated.unwrap_or(vendor::target().sub_groups().size() as u64);
    multiple.clamp(1, settings().limits.max_work_group_size) as usize
}

pub fn device_name() -> String {
    if let Some(profile) = &settings().profile {
        return profile.name().into();
    }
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
