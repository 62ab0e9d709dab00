//! The optional parts of OpenCL C that kernels may use.

use clsan_profile::Profile;

pub const EXTENSIONS: &[&str] = &[
    "cl_ext_float_atomics",
    "cl_khr_3d_image_writes",
    "cl_khr_byte_addressable_store",
    "cl_khr_depth_images",
    "cl_khr_extended_bit_ops",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_integer_dot_product",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroups",
];

pub const FEATURES: &[&str] = &[
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_ext_fp32_global_atomic_add",
    "__opencl_c_ext_fp32_global_atomic_min_max",
    "__opencl_c_ext_fp32_local_atomic_add",
    "__opencl_c_ext_fp32_local_atomic_min_max",
    "__opencl_c_ext_fp64_global_atomic_add",
    "__opencl_c_ext_fp64_global_atomic_min_max",
    "__opencl_c_ext_fp64_local_atomic_add",
    "__opencl_c_ext_fp64_local_atomic_min_max",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
];

/// Macros that some version of clang's own header defines for every SPIR target, although clsan lacks what they name.
const ASSUMED_BY_CLANG: &str = "cl_intel_bfloat16_conversions cl_intel_subgroup_buffer_prefetch
    cl_intel_subgroup_local_block_io cl_intel_subgroups_char cl_intel_subgroups_long cl_khr_kernel_clock
    __opencl_c_ext_fp16_global_atomic_add __opencl_c_ext_fp16_global_atomic_load_store
    __opencl_c_ext_fp16_global_atomic_min_max __opencl_c_ext_fp16_local_atomic_add
    __opencl_c_ext_fp16_local_atomic_load_store __opencl_c_ext_fp16_local_atomic_min_max
    __opencl_c_ext_image_raw10_raw12 __opencl_c_kernel_clock_scope_device __opencl_c_kernel_clock_scope_sub_group
    __opencl_c_kernel_clock_scope_work_group";

/// Makes clang declare the functions of the extensions in OpenCL C 1.x too. Programs go by what the device lists, and
/// often leave out `-cl-std`.
const EVERY_VERSION: &[&str] = &[
    "__opencl_subgroup_builtins",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
];

/// The extensions that only an imitated device has.
const OF_VENDORS: &[&str] = &[
    "cl_amd_fp64",
    "cl_amd_media_ops",
    "cl_amd_media_ops2",
    "cl_amd_popcnt",
    "cl_amd_printf",
    "cl_amd_vec3",
    "cl_arm_integer_dot_product_accumulate_int16",
    "cl_arm_integer_dot_product_accumulate_int8",
    "cl_arm_integer_dot_product_accumulate_saturate_int8",
    "cl_arm_integer_dot_product_int8",
    "cl_intel_required_subgroup_size",
    "cl_intel_subgroup_local_block_io",
    "cl_intel_subgroups",
    "cl_intel_subgroups_char",
    "cl_intel_subgroups_long",
    "cl_intel_subgroups_short",
    "cl_nv_pragma_unroll",
];

/// What a device offers only together with an extension: a substring of its name, and that extension.
const DEPENDENCIES: &[(&str, &str)] = &[
    ("3d_image_writes", "cl_khr_3d_image_writes"),
    ("fp64", "cl_khr_fp64"),
    ("__opencl_c_ext_fp", "cl_ext_float_atomics"),
    ("integer_dot_product", "cl_khr_integer_dot_product"),
    ("__opencl_c_subgroups", "cl_khr_subgroups"),
    ("__opencl_subgroup_builtins", "cl_khr_subgroups"),
];

/// Which of the [`EXTENSIONS`] and [`FEATURES`] a device offers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extensions {
    absent: Vec<&'static str>,
    of_vendor: Vec<&'static str>,
}

impl Extensions {
    pub const ALL: Self = Self { absent: Vec::new(), of_vendor: Vec::new() };

    /// The extensions that `is_listed` accepts, and the features that need no others.
    pub fn only(is_listed: impl Fn(&str) -> bool) -> Self {
        let lacks_dependency =
            |name: &str| DEPENDENCIES.iter().any(|&(part, needed)| name.contains(part) && !is_listed(needed));
        let is_absent = |name: &&str| lacks_dependency(name) || EXTENSIONS.contains(name) && !is_listed(name);
        let absent = EXTENSIONS.iter().chain(FEATURES).chain(EVERY_VERSION).copied().filter(is_absent).collect();
        Self { absent, of_vendor: Vec::new() }
    }

    /// Those of an imitated device that clsan can run.
    pub(crate) fn of(profile: &Profile) -> Self {
        let listed = profile.extensions();
        // Each of these brings the same functions as the extension of Khronos.
        let is_implied = |name: &str| match name {
            "cl_khr_fp64" => listed.contains(&"cl_amd_fp64"),
            "cl_khr_subgroups" => {
                listed.contains(&"cl_intel_subgroups")
                    || profile
                        .device
                        .names("CL_DEVICE_OPENCL_C_FEATURES")
                        .is_some_and(|all| all.contains(&"__opencl_c_subgroups"))
            }
            _ => false,
        };
        let mut extensions = Self::only(|name| listed.contains(&name) || is_implied(name));
        // clang needs these to agree with the extensions, and always has images and 64-bit integers.
        let is_settled = |name: &str| {
            ["__opencl_c_images", "__opencl_c_int64"].contains(&name)
                || DEPENDENCIES.iter().any(|(part, _)| name.contains(part))
        };
        extensions.absent.extend(FEATURES.iter().filter(|name| !is_settled(name) && !profile.has_feature(name)));
        extensions.of_vendor = OF_VENDORS.iter().copied().filter(|name| listed.contains(name)).collect();
        extensions
    }

    /// Whether the source enables one of the extensions whose pragma clang may warn about.
    pub(crate) fn enables_unknown_to_clang(&self, source: &[u8]) -> bool {
        let text = String::from_utf8_lossy(source);
        let mut enabled =
            text.split("OPENCL EXTENSION").skip(1).filter_map(|rest| Some(rest.split(':').next()?.trim()));
        let is_recent =
            |name: &str| ["subgroup", "float_atomics", "dot_product", "bit_ops"].iter().any(|it| name.contains(it));
        // A vendor's pragma may stand in an included file.
        !self.of_vendor.is_empty() || enabled.any(|name| EXTENSIONS.contains(&name) && is_recent(name))
    }

    /// Takes the name of an extension or of a feature.
    pub fn has(&self, name: &str) -> bool {
        (EXTENSIONS.contains(&name) || FEATURES.contains(&name)) && !self.absent.contains(&name)
            || self.of_vendor.contains(&name)
    }

    /// The value of clang's `-cl-ext`.
    pub(crate) fn for_clang(&self) -> String {
        let present = EXTENSIONS.iter().chain(FEATURES).filter(|name| self.has(name));
        present.fold("-all".to_owned(), |list, name| format!("{list},+{name}"))
    }

    /// Lines to put before a program, so that its `#ifdef`s see what works and nothing else.
    pub(crate) fn prelude(&self) -> String {
        let absent = ASSUMED_BY_CLANG.split_whitespace().chain(self.absent.iter().copied());
        let present =
            EXTENSIONS.iter().chain(EVERY_VERSION).filter(|name| !self.absent.contains(name)).chain(&self.of_vendor);
        let undefined = absent.map(|name| format!("#undef {name}\n"));
        let defined = present.map(|name| format!("#undef {name}\n#define {name} 1\n"));
        undefined.chain(defined).chain([CONSTANT_NAN.to_owned()]).collect()
    }
}

/// `NAN` must be a constant expression, which it is not in clang's header. This one has the same bits.
const CONSTANT_NAN: &str = "#undef NAN\n#define NAN (__builtin_nanf(\"0x3fffff\"))\n";
