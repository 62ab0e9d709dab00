//! The answers to `clGetDeviceInfo`.

use clsan_engine::{Extensions, FEATURES};
use clsan_runtime::objects::DeviceType;
use clsan_runtime::{memory, openmp, settings, sycl, vendor};
use opencl_sys::*;

use super::{imitation, platform, spirv, usm};
use crate::limits;
use crate::opencl::abi::{DeviceId, Info, Out, PlatformId, Reply, unknown_query};
use crate::opencl::error::Result;

pub const QUEUE_PROPERTIES: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

/// An id of no real vendor, so that programs take their generic paths.
const VENDOR_ID: cl_uint = 0xC15A;
const INTEL_VENDOR_ID: cl_uint = 0x8086;
const IEEE: u64 =
    CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;

const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_uint = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_uint = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_uint = 0x4233;
/// Addition, minimum and maximum, in global and in local memory.
const FLOAT_ATOMICS: u64 = 0b110 | 0b110 << 16;

/// Takes an extension or a feature of OpenCL C.
pub fn has(name: &str) -> bool {
    // A vendor's own back ends for SYCL and OpenMP offer what its OpenCL lacks, but for doubles.
    let is_kept = settings().profile.is_some() && imitation::whole_profile().is_none() && !name.contains("fp64");
    if is_kept { Extensions::ALL.has(name) } else { vendor::extensions().has(name) }
}

pub fn queue_properties() -> u64 {
    // The query has two names.
    let shared = imitation::shared_bits("CL_DEVICE_QUEUE_ON_HOST_PROPERTIES", QUEUE_PROPERTIES);
    imitation::shared_bits("CL_DEVICE_QUEUE_PROPERTIES", shared)
}

fn bits_if(name: &str, bits: u64) -> u64 {
    if has(name) { bits } else { 0 }
}

/// What both the CPU and the real device, if there is one, offer for a type.
fn float_config(query: cl_uint) -> u64 {
    IEEE & vendor::device().and_then(|real| real.description.numbers(query)?.first().copied()).unwrap_or(IEEE)
}

/// DPC++ asks which GPU it is before it sends an ESIMD kernel, and OpenMP's plugin refuses a device that cannot say.
pub fn has_intel_attributes() -> bool {
    sycl::is_in_use() || openmp::is_in_use()
}

query!(clGetDeviceInfo(device: DeviceId) = device_info);

fn device_info(device: DeviceId, name: cl_uint) -> Result<Info> {
    let device = device.get()?;
    clsan_ipc::note_inquiry();
    if device == DeviceType::Gpu {
        clsan_runtime::onemkl::note_gpu_query();
    }
    let own =
        || identity(device, name).or_else(|| limit(name)).or_else(|| language(name)).or_else(|| unsupported(name));
    // DPC++ sends ESIMD kernels only to Intel's driver.
    if name == CL_DEVICE_VENDOR_ID && sycl::has_esimd_kernels() {
        return Ok(Info::uint(INTEL_VENDOR_ID));
    }
    imitation::device_answer(name)
        .or_else(own)
        .filter(|_| !imitation::is_too_new(name))
        .ok_or_else(|| unknown_query(name))
}

fn device_type(device: DeviceType) -> u64 {
    let plain = if device == DeviceType::Gpu { CL_DEVICE_TYPE_GPU } else { CL_DEVICE_TYPE_CPU };
    if sycl::needs_impure_type() { plain | CL_DEVICE_TYPE_DEFAULT } else { plain }
}

fn identity(device: DeviceType, name: cl_uint) -> Option<Info> {
    Some(match name {
        CL_DEVICE_TYPE => Info::ulong(device_type(device)),
        CL_DEVICE_NAME => Info::text(limits::device_name()),
        CL_DEVICE_VENDOR => Info::text(platform::NAME),
        CL_DEVICE_ID_INTEL | CL_DEVICE_IP_VERSION_INTEL if has_intel_attributes() => Info::uint(0),
        CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL if has_intel_attributes() => {
            Info::uint(settings().limits.compute_units as cl_uint)
        }
        CL_DEVICE_NUM_SLICES_INTEL..=CL_DEVICE_NUM_THREADS_PER_EU_INTEL if has_intel_attributes() => Info::uint(1),
        CL_DEVICE_FEATURE_CAPABILITIES_INTEL if has_intel_attributes() => Info::ulong(0),
        CL_DEVICE_VENDOR_ID => Info::uint(VENDOR_ID),
        CL_DEVICE_PLATFORM => Info::of(PlatformId::ours()),
        CL_DEVICE_PROFILE => Info::text(platform::PROFILE),
        CL_DEVICE_VERSION => Info::text(platform::VERSION),
        CL_DEVICE_NUMERIC_VERSION => Info::uint(make_version(3, 0, 0)),
        CL_DRIVER_VERSION => Info::text(env!("CARGO_PKG_VERSION")),
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => Info::text("v0000-01-01-00"),
        CL_DEVICE_EXTENSIONS => platform::extension_names(&platform::device_extensions()),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => platform::extension_versions(&platform::device_extensions()),
        CL_DEVICE_REFERENCE_COUNT => Info::uint(1),
        CL_DEVICE_AVAILABLE
        | CL_DEVICE_COMPILER_AVAILABLE
        | CL_DEVICE_LINKER_AVAILABLE
        | CL_DEVICE_ENDIAN_LITTLE
        | CL_DEVICE_IMAGE_SUPPORT
        | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => Info::flag(true),
        CL_DEVICE_HOST_UNIFIED_MEMORY | CL_DEVICE_ERROR_CORRECTION_SUPPORT => Info::flag(false),
        CL_DEVICE_ADDRESS_BITS => Info::uint(64),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => Info::uint(1000),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => Info::size(1),
        CL_DEVICE_EXECUTION_CAPABILITIES => Info::ulong(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => Info::ulong(queue_properties()),
        CL_DEVICE_SVM_CAPABILITIES => Info::ulong(imitation::svm_capabilities()),
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL..=CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => {
            Info::ulong(usm::CAPABILITIES)
        }
        CL_DEVICE_LOCAL_MEM_TYPE => Info::uint(CL_LOCAL),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => Info::uint(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => Info::uint(128),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => Info::ulong(1 << 20),
        _ => return None,
    })
}

fn limit(name: cl_uint) -> Option<Info> {
    let limits = settings().limits;
    let fixed = limits::fixed();
    let group_size = limits.max_work_group_size as usize;
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => Info::uint(limits.compute_units as cl_uint),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => Info::uint(3),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Info::list(&fixed.work_item_sizes),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => Info::size(group_size),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Info::size(limits::preferred_group_multiple()),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => {
            Info::uint(limits::sub_group_sizes().iter().map(|&size| group_size.div_ceil(size)).max()? as cl_uint)
        }
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => Info::list(&limits::sub_group_sizes()),
        CL_DEVICE_GLOBAL_MEM_SIZE => Info::ulong(memory::reported_size()),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => Info::ulong(memory::reported_max_allocation()),
        CL_DEVICE_LOCAL_MEM_SIZE => Info::ulong(limits.local_memory),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => Info::ulong(limits.constant_memory),
        CL_DEVICE_MAX_CONSTANT_ARGS => Info::uint(fixed.constant_arguments as cl_uint),
        CL_DEVICE_MAX_PARAMETER_SIZE => Info::ulong(fixed.parameter_bytes),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => Info::uint(limits.sub_buffer_alignment as cl_uint * 8),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => Info::uint(128),
        CL_DEVICE_PRINTF_BUFFER_SIZE => Info::size(16 << 20),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => Info::uint(fixed.read_images as cl_uint),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS => Info::uint(fixed.write_images as cl_uint),
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            Info::uint(bits_if("__opencl_c_read_write_images", fixed.read_write_images) as cl_uint)
        }
        CL_DEVICE_MAX_SAMPLERS => Info::uint(fixed.samplers as cl_uint),
        CL_DEVICE_IMAGE2D_MAX_WIDTH => Info::size(fixed.image_2d[0]),
        CL_DEVICE_IMAGE2D_MAX_HEIGHT => Info::size(fixed.image_2d[1]),
        CL_DEVICE_IMAGE3D_MAX_WIDTH => Info::size(fixed.image_3d[0]),
        CL_DEVICE_IMAGE3D_MAX_HEIGHT => Info::size(fixed.image_3d[1]),
        CL_DEVICE_IMAGE3D_MAX_DEPTH => Info::size(fixed.image_3d[2]),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => Info::size(fixed.image_layers),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => Info::size(fixed.image_buffer),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => Info::uint(1),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            Info::size(bits_if("__opencl_c_program_scope_global_variables", 64 << 20) as usize)
        }
        _ => return None,
    })
}

fn language(name: cl_uint) -> Option<Info> {
    let orders = CL_DEVICE_ATOMIC_ORDER_RELAXED
        | bits_if("__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL)
        | bits_if("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST);
    let scopes = CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
        | bits_if("__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE)
        | bits_if("__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES);
    Some(match name {
        // OpenCL 3.0 specifies the last version that is fully backwards compatible.
        CL_DEVICE_OPENCL_C_VERSION => Info::text("OpenCL C 1.2 clsan"),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => Info::versions(
            [(1, 0), (1, 1), (1, 2), (3, 0)].map(|(major, minor)| ("OpenCL C", make_version(major, minor, 0))),
        ),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR => Info::ulong(
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR,
        ),
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR
        | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR => Info::list(&[CL_FALSE; 6]),
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT if !has("cl_khr_fp64") => Info::ulong(0),
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT | CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => {
            Info::ulong(bits_if("cl_ext_float_atomics", FLOAT_ATOMICS))
        }
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => Info::ulong(0),
        CL_DEVICE_OPENCL_C_FEATURES => {
            Info::versions(FEATURES.iter().filter(|name| has(name)).map(|&name| (name, make_version(3, 0, 0))))
        }
        CL_DEVICE_IL_VERSION if !imitation::takes_spirv() => Info::text(""),
        CL_DEVICE_ILS_WITH_VERSION if !imitation::takes_spirv() => Info::default(),
        CL_DEVICE_IL_VERSION => spirv::version_names(),
        CL_DEVICE_ILS_WITH_VERSION => spirv::versions(),
        CL_DEVICE_SINGLE_FP_CONFIG if vendor::device().is_some() => Info::ulong(float_config(name)),
        CL_DEVICE_SINGLE_FP_CONFIG => Info::ulong(imitation::shared_bits(
            "CL_DEVICE_SINGLE_FP_CONFIG",
            IEEE | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
        )),
        CL_DEVICE_DOUBLE_FP_CONFIG => Info::ulong(bits_if("cl_khr_fp64", float_config(name))),
        CL_DEVICE_HALF_FP_CONFIG => {
            Info::ulong(bits_if("cl_khr_fp16", imitation::shared_bits("CL_DEVICE_HALF_FP_CONFIG", float_config(name))))
        }
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => Info::flag(has("cl_khr_subgroups")),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => Info::uint(1),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
            Info::flag(has("cl_khr_fp64"))
        }
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => Info::flag(has("cl_khr_fp16")),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => Info::ulong(orders | scopes),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
            let own = orders | scopes | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM;
            Info::ulong(imitation::shared_bits("CL_DEVICE_ATOMIC_FENCE_CAPABILITIES", own))
        }
        // Zero means the type's own alignment.
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => Info::uint(0),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => Info::flag(true),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => Info::flag(has("__opencl_c_generic_address_space")),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            Info::flag(has("__opencl_c_work_group_collective_functions"))
        }
        _ => return None,
    })
}

/// The optional parts of OpenCL that the device lacks.
fn unsupported(name: cl_uint) -> Option<Info> {
    Some(match name {
        CL_DEVICE_BUILT_IN_KERNELS => Info::text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION | CL_DEVICE_PARTITION_TYPE => Info::default(),
        CL_DEVICE_PARENT_DEVICE => Info::of(DeviceId::NULL),
        CL_DEVICE_PARTITION_PROPERTIES => Info::size(0),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => Info::ulong(0),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_PIPE_SUPPORT
        | CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE => Info::uint(0),
        _ => return None,
    })
}
