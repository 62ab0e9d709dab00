//! Turns a profile's answers into the bytes that queries return.

use clsan_profile::{Answers, Profile};
use clsan_runtime::settings;
use opencl_sys::*;

use super::whole_profile;
use crate::opencl::abi::Info;

const CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV: cl_uint = 0x4007;
const CL_DEVICE_PCI_DOMAIN_ID_NV: cl_uint = 0x400A;
const CL_DEVICE_MAX_REAL_TIME_COMPUTE_QUEUES_AMD: cl_uint = 0x404D;
const CL_DEVICE_MAX_REAL_TIME_COMPUTE_UNITS_AMD: cl_uint = 0x404E;

#[derive(Clone, Copy)]
enum Form {
    Text,
    Uint,
    /// A `cl_ulong` or a `size_t`.
    Wide,
    /// A `cl_uint` that clinfo prints by one of these names, which count from 0.
    Named(&'static [&'static str]),
    Uuid,
    /// `cl_device_pci_bus_info_khr`
    BusInfo,
    /// `cl_device_topology_amd`
    Topology,
}
use Form::*;

type Query = (cl_uint, &'static str, Form);

macro_rules! queries {
    ($($form:expr => $($query:ident)+,)*) => { &[$($(($query, stringify!($query), $form),)+)*] };
}

const PLATFORM: &[Query] = queries! {
    Text => CL_PLATFORM_NAME CL_PLATFORM_VENDOR CL_PLATFORM_VERSION CL_PLATFORM_PROFILE,
};

/// What the runtimes of SYCL and OpenMP see too.
const MAKER: &[Query] = queries! {
    Text => CL_DEVICE_VENDOR,
    Uint => CL_DEVICE_VENDOR_ID CL_DEVICE_MAX_CLOCK_FREQUENCY,
};

/// The answers that only describe the device, so that clsan can give any.
const DESCRIPTIONS: &[Query] = queries! {
    Text => CL_DEVICE_VERSION CL_DRIVER_VERSION CL_DEVICE_OPENCL_C_VERSION CL_DEVICE_PROFILE
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED CL_DEVICE_BOARD_NAME_AMD,
    Uint => CL_DEVICE_HOST_UNIFIED_MEMORY CL_DEVICE_ERROR_CORRECTION_SUPPORT CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE CL_DEVICE_IMAGE_PITCH_ALIGNMENT CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT CL_DEVICE_IMAGE_SUPPORT CL_DEVICE_MAX_NUM_SUB_GROUPS
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT
        CL_DEVICE_NATIVE_VECTOR_WIDTH_INT CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF
        CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE,
    Wide => CL_DEVICE_GLOBAL_MEM_CACHE_SIZE CL_DEVICE_PROFILING_TIMER_RESOLUTION CL_DEVICE_PRINTF_BUFFER_SIZE,
    Named(&["CL_NONE", "CL_LOCAL", "CL_GLOBAL"]) => CL_DEVICE_LOCAL_MEM_TYPE,
    Named(&["CL_NONE", "CL_READ_ONLY_CACHE", "CL_READ_WRITE_CACHE"]) => CL_DEVICE_GLOBAL_MEM_CACHE_TYPE,
    Uuid => CL_DEVICE_UUID_KHR CL_DRIVER_UUID_KHR,
    BusInfo => CL_DEVICE_PCI_BUS_INFO_KHR,

    Uint => CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV CL_DEVICE_REGISTERS_PER_BLOCK_NV
        CL_DEVICE_WARP_SIZE_NV CL_DEVICE_GPU_OVERLAP_NV CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV CL_DEVICE_INTEGRATED_MEMORY_NV
        CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV CL_DEVICE_PCI_BUS_ID_NV CL_DEVICE_PCI_SLOT_ID_NV
        CL_DEVICE_PCI_DOMAIN_ID_NV,

    Uint => CL_DEVICE_PCIE_ID_AMD CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD CL_DEVICE_SIMD_WIDTH_AMD
        CL_DEVICE_SIMD_INSTRUCTION_WIDTH_AMD CL_DEVICE_WAVEFRONT_WIDTH_AMD CL_DEVICE_GLOBAL_MEM_CHANNELS_AMD
        CL_DEVICE_GLOBAL_MEM_CHANNEL_BANKS_AMD CL_DEVICE_GLOBAL_MEM_CHANNEL_BANK_WIDTH_AMD
        CL_DEVICE_LOCAL_MEM_SIZE_PER_COMPUTE_UNIT_AMD CL_DEVICE_LOCAL_MEM_BANKS_AMD CL_DEVICE_THREAD_TRACE_SUPPORTED_AMD
        CL_DEVICE_GFXIP_MAJOR_AMD CL_DEVICE_GFXIP_MINOR_AMD CL_DEVICE_AVAILABLE_ASYNC_QUEUES_AMD
        CL_DEVICE_MAX_REAL_TIME_COMPUTE_QUEUES_AMD CL_DEVICE_MAX_REAL_TIME_COMPUTE_UNITS_AMD,
    Wide => CL_DEVICE_PROFILING_TIMER_OFFSET_AMD CL_DEVICE_PREFERRED_CONSTANT_BUFFER_SIZE_AMD,
    Topology => CL_DEVICE_TOPOLOGY_AMD,

    Uint => CL_DEVICE_IP_VERSION_INTEL CL_DEVICE_ID_INTEL CL_DEVICE_NUM_SLICES_INTEL
        CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL CL_DEVICE_NUM_THREADS_PER_EU_INTEL,

    Wide => CL_DEVICE_COMPUTE_UNITS_BITFIELD_ARM CL_DEVICE_PAGE_SIZE_QCOM CL_DEVICE_EXT_MEM_PADDING_IN_BYTES_QCOM,
};

pub fn platform_answer(name: cl_uint) -> Option<Info> {
    let answers = &whole_profile()?.platform;
    if name == CL_PLATFORM_NUMERIC_VERSION {
        let (major, minor) = Profile::version_in(answers.text("CL_PLATFORM_VERSION")?)?;
        return Some(Info::uint(make_version(major, minor, 0)));
    }
    answer(PLATFORM, answers, name)
}

pub fn device_answer(name: cl_uint) -> Option<Info> {
    let maker = answer(MAKER, &settings().profile.as_ref()?.device, name);
    maker.or_else(|| answer(DESCRIPTIONS, &whole_profile()?.device, name)).or_else(|| derived(whole_profile()?, name))
}

/// Whether a query came with a later version of OpenCL than the device's, and with no extension of its.
pub fn is_too_new(name: cl_uint) -> bool {
    let Some(profile) = whole_profile() else { return false };
    let since = match name {
        CL_DEVICE_UUID_KHR..=CL_DEVICE_NODE_MASK_KHR => return false,
        CL_DEVICE_IL_VERSION if profile.has_extension("cl_khr_il_program") => return false,
        CL_DEVICE_NUMERIC_VERSION..=CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION
            if profile.has_extension("cl_khr_extended_versioning") =>
        {
            return false;
        }
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS..=CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => (2, 0),
        CL_DEVICE_IL_VERSION..=CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => (2, 1),
        CL_DEVICE_NUMERIC_VERSION..=CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => (3, 0),
        _ => return false,
    };
    profile.version() < since
}

/// The answers that follow from others, or from the limits in force.
fn derived(profile: &Profile, name: cl_uint) -> Option<Info> {
    let limits = settings().limits;
    let is_amd = profile.has_extension("cl_amd_device_attribute_query");
    let has_uuid = profile.has_extension("cl_khr_device_uuid");
    let bus = || bus_address(profile.device.text("CL_DEVICE_PCI_BUS_INFO_KHR")?);
    Some(match name {
        CL_DEVICE_NUMERIC_VERSION => Info::uint(make_version(profile.version().0, profile.version().1, 0)),
        CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD | CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_AMD if is_amd => {
            Info::ulong(limits.max_work_group_size)
        }
        // In KiB: all that is free, and the largest free block.
        CL_DEVICE_GLOBAL_FREE_MEMORY_AMD if is_amd => Info::list(&[
            clsan_runtime::memory::reported_size() >> 10,
            clsan_runtime::memory::reported_max_allocation() >> 10,
        ]),
        // clsan has none of the matrix instructions that these bits stand for.
        CL_DEVICE_FEATURE_CAPABILITIES_INTEL if profile.has_extension("cl_intel_device_attribute_query") => {
            Info::ulong(0)
        }
        CL_DEVICE_UUID_KHR | CL_DRIVER_UUID_KHR if has_uuid => Info::list(b"clsan\0\0\0\0\0\0\0\0\0\0\0"),
        CL_DEVICE_LUID_VALID_KHR | CL_DEVICE_NODE_MASK_KHR if has_uuid => Info::uint(0),
        CL_DEVICE_LUID_KHR if has_uuid => Info::ulong(0),
        // clinfo prints these three as one address.
        CL_DEVICE_PCI_DOMAIN_ID_NV | CL_DEVICE_PCI_BUS_ID_NV | CL_DEVICE_PCI_SLOT_ID_NV
            if profile.has_extension("cl_nv_device_attribute_query") =>
        {
            let [domain, bus, device, function] = bus().unwrap_or_default();
            Info::uint(match name {
                CL_DEVICE_PCI_DOMAIN_ID_NV => domain,
                CL_DEVICE_PCI_BUS_ID_NV => bus,
                _ => device << 3 | function,
            })
        }
        _ => return None,
    })
}

fn answer(queries: &[Query], answers: &Answers, name: cl_uint) -> Option<Info> {
    let &(_, query, form) = queries.iter().find(|known| known.0 == name)?;
    Some(match form {
        Text => Info::text(answers.text(query)?),
        Uint => Info::uint(answers.number(query)?.try_into().ok()?),
        Wide => Info::ulong(answers.number(query)?),
        Named(names) => Info::uint(names.iter().position(|&name| Some(name) == answers.text(query))? as cl_uint),
        Uuid => Info::list(&u128::from_str_radix(&answers.text(query)?.replace('-', ""), 16).ok()?.to_be_bytes()),
        BusInfo => Info::list(&answers.text(query).and_then(bus_address)?),
        Topology => {
            const PCIE: u8 = 1;
            answers.get(query)?;
            let [_, bus, device, function] = answers.text(query).and_then(bus_address).unwrap_or_default();
            let mut bytes = [0; 24];
            bytes[0] = PCIE;
            bytes[21..].copy_from_slice(&[bus, device, function].map(|number| number as u8));
            Info::list(&bytes)
        }
    })
}

/// The domain, bus, device and function in a text such as `PCI-E, 0000:03:00.0`.
fn bus_address(text: &str) -> Option<[cl_uint; 4]> {
    let parts = text.rsplit(' ').next()?.rsplit([':', '.']).map(|part| u16::from_str_radix(part, 16).ok());
    let mut address = [0; 4];
    for (place, part) in address.iter_mut().rev().zip(parts) {
        *place = part?.into();
    }
    Some(address)
}
