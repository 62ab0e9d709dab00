//! The profiles that come with clsan, and the traits that other devices of their vendors share with them.

use crate::answers::Answers;
use crate::clinfo::{self, GPU, Listed};
use crate::traits::{Assembly, Traits, is_sub_group_size};

const VENDORS: [(&str, &str); 6] = [
    ("nvidia", include_str!("../vendors/nvidia.json")),
    ("amd", include_str!("../vendors/amd.json")),
    ("intel", include_str!("../vendors/intel.json")),
    ("apple", include_str!("../vendors/apple.json")),
    ("adreno", include_str!("../vendors/adreno.json")),
    ("mali", include_str!("../vendors/mali.json")),
];

pub fn vendor_names() -> impl Iterator<Item = &'static str> {
    VENDORS.iter().map(|(name, _)| *name)
}

pub fn is_vendor(name: &str) -> bool {
    find(name).is_some()
}

/// The vendor's own spelling of its name, and its file.
pub fn find(name: &str) -> Option<(&'static str, &'static str)> {
    VENDORS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
}

/// The traits that follow from a device's answers.
pub fn traits_of(platform: &Answers, device: &Answers) -> Traits {
    let stated = |query| device.number(query).filter(is_sub_group_size);
    let width = stated("CL_DEVICE_WARP_SIZE_NV").or_else(|| stated("CL_DEVICE_WAVEFRONT_WIDTH_AMD"));
    // A compiler that chooses among several sizes prefers a multiple of the largest.
    let multiple = stated("CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE")
        .filter(|_| device.get("CL_DEVICE_SUB_GROUP_SIZES_INTEL").is_none());
    let own = Traits { sub_group_size: width.or(multiple), ..Traits::default() };
    let Some(vendor) = vendor_of(device) else { return own };
    let shared = Traits::from_json(vendor.traits).unwrap_or_default();
    // Another driver for the same hardware, such as Mesa's, has another compiler.
    let driver = platform.text("CL_PLATFORM_VENDOR");
    if driver.is_some() && driver != vendor.platform.text("CL_PLATFORM_VENDOR") {
        return own.or(Traits {
            sub_group_size: shared.sub_group_size,
            lockstep: shared.lockstep,
            ..Traits::default()
        });
    }
    own.or(shared)
}

fn vendor_of(device: &Answers) -> Option<Listed> {
    // PoCL gives a CPU the id of its maker.
    if device.number("CL_DEVICE_TYPE").is_some_and(|bits| bits & GPU == 0) {
        return None;
    }
    // Apple and Arm give each model an id of its own.
    let is_alike = |vendor: &Listed| {
        let same = |query| device.get(query).is_some() && device.get(query) == vendor.device.get(query);
        same("CL_DEVICE_VENDOR_ID") || same("CL_DEVICE_VENDOR")
    };
    VENDORS.iter().filter_map(|(_, text)| clinfo::read(text, "").ok()).find(is_alike)
}

/// AMD's compiler names the processor, which a device such as `gfx1030:xnack-` has in its name, and its family.
pub fn add_processor_macros(traits: &mut Traits, device: &Answers) {
    let (Some(Assembly::Amdgcn), Some(macros)) = (traits.assembly, &mut traits.macros) else { return };
    let name = device.text("CL_DEVICE_NAME").unwrap_or_default();
    let model = name.strip_prefix("gfx").and_then(|rest| rest.split(':').next()).unwrap_or_default();
    if model.len() > 2 && model.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        let family = &model[..model.len() - 2];
        macros.extend([format!("__gfx{model}__"), format!("__GFX{family}__")].map(|name| (name, "1".into())));
    }
    for name in ["__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__"] {
        macros.extend(traits.sub_group_size.map(|size| (name.into(), size.to_string())));
    }
}
