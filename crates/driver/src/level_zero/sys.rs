//! The numbers and structures of `ze_api.h`. A structure that starts with `stype` and `pNext` is given without them.

#![allow(dead_code, reason = "every field of a C structure is needed for its layout")]

use std::ffi::c_char;

use crate::abi::In;

pub const fn version(major: u32, minor: u32) -> u32 {
    major << 16 | minor
}

pub mod result {
    pub const SUCCESS: i32 = 0;
    pub const NOT_READY: i32 = 1;
    pub const DEVICE_LOST: i32 = 0x7000_0001;
    pub const OUT_OF_HOST_MEMORY: i32 = 0x7000_0002;
    pub const OUT_OF_DEVICE_MEMORY: i32 = 0x7000_0003;
    pub const MODULE_BUILD_FAILURE: i32 = 0x7000_0004;
    pub const MODULE_LINK_FAILURE: i32 = 0x7000_0005;
    pub const UNINITIALIZED: i32 = 0x7800_0001;
    pub const UNSUPPORTED_VERSION: i32 = 0x7800_0002;
    pub const UNSUPPORTED_FEATURE: i32 = 0x7800_0003;
    pub const INVALID_ARGUMENT: i32 = 0x7800_0004;
    pub const INVALID_NULL_HANDLE: i32 = 0x7800_0005;
    pub const INVALID_NULL_POINTER: i32 = 0x7800_0007;
    pub const INVALID_SIZE: i32 = 0x7800_0008;
    pub const UNSUPPORTED_SIZE: i32 = 0x7800_0009;
    pub const UNSUPPORTED_ALIGNMENT: i32 = 0x7800_000a;
    pub const INVALID_SYNCHRONIZATION_OBJECT: i32 = 0x7800_000b;
    pub const INVALID_ENUMERATION: i32 = 0x7800_000c;
    pub const UNSUPPORTED_IMAGE_FORMAT: i32 = 0x7800_000e;
    pub const INVALID_NATIVE_BINARY: i32 = 0x7800_000f;
    pub const INVALID_GLOBAL_NAME: i32 = 0x7800_0010;
    pub const INVALID_KERNEL_NAME: i32 = 0x7800_0011;
    pub const INVALID_GROUP_SIZE_DIMENSION: i32 = 0x7800_0013;
    pub const INVALID_GLOBAL_WIDTH_DIMENSION: i32 = 0x7800_0014;
    pub const INVALID_KERNEL_ARGUMENT_INDEX: i32 = 0x7800_0015;
    pub const INVALID_KERNEL_ARGUMENT_SIZE: i32 = 0x7800_0016;
    pub const INVALID_MODULE_UNLINKED: i32 = 0x7800_0018;
    pub const INVALID_COMMAND_LIST_TYPE: i32 = 0x7800_0019;
    pub const OVERLAPPING_REGIONS: i32 = 0x7800_001a;
    pub const UNKNOWN: i32 = 0x7fff_fffe;
}

/// The fields that follow `stype` and `pNext`.
pub trait Structure: Copy {
    /// The values of `stype` that it may have.
    const TYPES: &[u32];
    /// The name of the first, without `ZE_STRUCTURE_TYPE_`.
    const NAME: &str;
}

macro_rules! structures {
    ($($name:ident: $constant:ident = $($number:literal)|+ { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub struct $name {
            $(pub $field: $type),*
        }

        impl Structure for $name {
            const TYPES: &[u32] = &[$($number),+];
            const NAME: &str = stringify!($constant);
        }
    )*};
}

pub type Name = [u8; 256];
pub type Uuid = [u8; 16];

/// With this `stype`, the device's timer is described by its frequency and not by its period.
pub const DEVICE_PROPERTIES_1_2: u32 = 0x2_0006;

structures! {
    DriverProperties: DRIVER_PROPERTIES = 0x1 { uuid: Uuid, version: u32 }
    IpcProperties: DRIVER_IPC_PROPERTIES = 0x2 { flags: u32 }
    DeviceProperties: DEVICE_PROPERTIES = 0x3 | 0x2_0006 {
        device_type: u32, vendor_id: u32, device_id: u32, flags: u32, subdevice_id: u32, clock_rate: u32,
        max_allocation: u64, hardware_contexts: u32, max_priority: u32, threads_per_unit: u32, simd_width: u32,
        units_per_subslice: u32, subslices_per_slice: u32, slices: u32, timer_resolution: u64, timestamp_bits: u32,
        kernel_timestamp_bits: u32, uuid: Uuid, name: Name,
    }
    ComputeProperties: DEVICE_COMPUTE_PROPERTIES = 0x4 {
        max_group_items: u32, max_group_size: [u32; 3], max_group_count: [u32; 3], max_local_memory: u32,
        sub_group_size_count: u32, sub_group_sizes: [u32; 8],
    }
    DeviceModuleProperties: DEVICE_MODULE_PROPERTIES = 0x5 {
        spirv_version: u32, flags: u32, float_flags: [u32; 3], max_arguments_size: u32, printf_buffer_size: u32,
        native_uuid: Uuid,
    }
    QueueGroupProperties: COMMAND_QUEUE_GROUP_PROPERTIES = 0x6 { flags: u32, max_pattern_size: usize, queues: u32 }
    MemoryProperties: DEVICE_MEMORY_PROPERTIES = 0x7 {
        flags: u32, clock_rate: u32, bus_width: u32, size: u64, name: Name,
    }
    MemoryAccessProperties: DEVICE_MEMORY_ACCESS_PROPERTIES = 0x8 { allocated: [u32; 4], system: u32 }
    CacheProperties: DEVICE_CACHE_PROPERTIES = 0x9 { flags: u32, size: usize }
    DeviceImageProperties: DEVICE_IMAGE_PROPERTIES = 0xa {
        max_size: [u32; 3], max_buffer_size: u64, max_layers: u32, max_samplers: u32, max_read_images: u32,
        max_write_images: u32,
    }
    PeerProperties: DEVICE_P2P_PROPERTIES = 0xb { flags: u32 }
    ExternalMemoryProperties: DEVICE_EXTERNAL_MEMORY_PROPERTIES = 0xc { types: [u32; 4] }
    ContextDesc: CONTEXT_DESC = 0xd { flags: u32 }
    QueueDesc: COMMAND_QUEUE_DESC = 0xe { ordinal: u32, index: u32, flags: u32, mode: u32, priority: u32 }
    ListDesc: COMMAND_LIST_DESC = 0xf { ordinal: u32, flags: u32 }
    EventPoolDesc: EVENT_POOL_DESC = 0x10 { flags: u32, count: u32 }
    EventDesc: EVENT_DESC = 0x11 { index: u32, signal_scope: u32, wait_scope: u32 }
    FenceDesc: FENCE_DESC = 0x12 { flags: u32 }
    ImageDesc: IMAGE_DESC = 0x13 {
        flags: u32, image_type: u32, format: ImageFormat, width: u64, height: u32, depth: u32, layers: u32,
        mip_levels: u32,
    }
    ImageProperties: IMAGE_PROPERTIES = 0x14 { filters: u32 }
    DeviceAllocDesc: DEVICE_MEM_ALLOC_DESC = 0x15 { flags: u32, ordinal: u32 }
    HostAllocDesc: HOST_MEM_ALLOC_DESC = 0x16 { flags: u32 }
    AllocationProperties: MEMORY_ALLOCATION_PROPERTIES = 0x17 { memory_type: u32, id: u64, page_size: u64 }
    ExternalMemoryDesc: EXTERNAL_MEMORY_EXPORT_DESC = 0x18 | 0x19 | 0x22 { flags: u32 }
    ModuleDesc: MODULE_DESC = 0x1b {
        format: u32, size: usize, input: In<u8>, options: In<c_char>, constants: In<ModuleConstants>,
    }
    ModuleProperties: MODULE_PROPERTIES = 0x1c { flags: u32 }
    KernelDesc: KERNEL_DESC = 0x1d { flags: u32, name: In<c_char> }
    KernelProperties: KERNEL_PROPERTIES = 0x1e {
        arguments: u32, required_group_size: [u32; 3], required_sub_groups: u32, required_sub_group_size: u32,
        max_sub_group_size: u32, max_sub_groups: u32, local_bytes: u32, private_bytes: u32, spill_bytes: u32,
        uuids: [Uuid; 2],
    }
    SamplerDesc: SAMPLER_DESC = 0x1f { address_mode: u32, filter_mode: u32, is_normalized: u8 }
    PreferredGroupSize: KERNEL_PREFERRED_GROUP_SIZE_PROPERTIES = 0x21 { multiple: u32 }
    FloatAtomicProperties: FLOAT_ATOMIC_EXT_PROPERTIES = 0x1_0003 { flags: [u32; 3] }
    SrgbDesc: SRGB_EXT_DESC = 0x1_0006 { is_srgb: u8 }
    FreePolicies: DRIVER_MEMORY_FREE_EXT_PROPERTIES = 0x1_0009 { policies: u32 }
    FreeDesc: MEMORY_FREE_EXT_DESC = 0x1_000a { policy: u32 }
    IpVersion: DEVICE_IP_VERSION_EXT = 0x1_000f { version: u32 }
    MaxGroupSize: KERNEL_MAX_GROUP_SIZE_EXT_PROPERTIES = 0x1_0013 { items: u32 }
    RelaxedLimitsDesc: RELAXED_ALLOCATION_LIMITS_EXP_DESC = 0x2_0001 { flags: u32 }
    ProgramDesc: MODULE_PROGRAM_EXP_DESC = 0x2_0002 {
        count: u32, sizes: In<usize>, inputs: In<In<u8>>, options: In<In<c_char>>,
        constants: In<In<ModuleConstants>>,
    }
    CounterBasedDesc: COUNTER_BASED_EVENT_POOL_EXP_DESC = 0x2_0014 { flags: u32 }
    DriverTypeDesc: INIT_DRIVER_TYPE_DESC = 0x2_0021 { flags: u32 }
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ExtensionProperties {
    pub name: Name,
    pub version: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ImageFormat {
    pub layout: u32,
    pub channel_type: u32,
    pub swizzle: [u32; 4],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ModuleConstants {
    pub count: u32,
    pub ids: In<u32>,
    pub values: In<In<u8>>,
}

/// `ze_copy_region_t` and `ze_image_region_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Region {
    pub origin: [u32; 3],
    pub size: [u32; 3],
}

/// `ze_group_count_t` and `ze_group_size_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Extent(pub [u32; 3]);

/// `ze_kernel_timestamp_result_t`: a start and an end on the global clock, and the same on the context's.
pub type KernelTimestamps = [u64; 4];
