//! The device and its properties.

use clsan_engine::spirv::MINOR_VERSIONS;
use clsan_runtime::{memory, openmp, order, settings, sycl, vendor};

use super::driver::UUID;
use crate::level_zero::abi::{DeviceId, DriverId, In, Out, Properties, enumerate, name};
use crate::level_zero::error::Result;
use crate::level_zero::sys::*;
use crate::limits;

/// Programs written for Level Zero take no other vendor's device. Its device id, 0, is that of no real one.
const INTEL: u32 = 0x8086;
/// The PCI id of a Data Center GPU Max. On a GPU that it does not know to be discrete, OpenMP's runtime maps data to
/// shared memory and copies it without a command.
const DISCRETE_GPU: u32 = 0x0bd5;
const GPU: u32 = 1;

/// The one group's queues run kernels and copies.
pub const QUEUES: u32 = 4;
pub const MAX_PATTERN_SIZE: usize = 1 << 16;

fn narrow(limit: impl TryInto<u32>) -> u32 {
    limit.try_into().unwrap_or(u32::MAX)
}

fn bits_if(extension: &str, bits: u32) -> u32 {
    if vendor::extensions().has(extension) { bits } else { 0 }
}

fn properties(structure_type: u32) -> DeviceProperties {
    const NANOSECONDS_PER_SECOND: u64 = 1_000_000_000;
    let limits = settings().limits;
    DeviceProperties {
        device_type: GPU,
        vendor_id: INTEL,
        device_id: 0,
        flags: 0,
        subdevice_id: 0,
        clock_rate: 1000,
        max_allocation: memory::reported_max_allocation(),
        hardware_contexts: 1 << 16,
        max_priority: 0,
        threads_per_unit: 8,
        simd_width: 8,
        units_per_subslice: narrow(limits.compute_units),
        subslices_per_slice: 1,
        slices: 1,
        timer_resolution: if structure_type == DEVICE_PROPERTIES_1_2 { NANOSECONDS_PER_SECOND } else { 1 },
        // Programs make a mask of these by shifting, which 64 would overflow.
        timestamp_bits: 63,
        kernel_timestamp_bits: 63,
        uuid: UUID,
        name: name(&limits::device_name()),
    }
}

fn compute_properties() -> ComputeProperties {
    let limits = settings().limits;
    let sub_group_sizes = limits::sub_group_sizes();
    ComputeProperties {
        max_group_items: narrow(limits.max_work_group_size),
        max_group_size: limits::fixed().work_item_sizes.map(narrow),
        max_group_count: [u32::MAX; 3],
        max_local_memory: narrow(limits.local_memory),
        sub_group_size_count: narrow(sub_group_sizes.len()),
        sub_group_sizes: std::array::from_fn(|index| sub_group_sizes.get(index).copied().map_or(0, narrow)),
    }
}

fn module_properties() -> DeviceModuleProperties {
    /// Denormals, infinities, three roundings and a fused multiply-add.
    const IEEE: u32 = 0b11_1111;
    const ROUNDED_DIVIDE_SQRT: u32 = 1 << 6;
    const DP4A: u32 = 1 << 3;
    let [half, double] = ["cl_khr_fp16", "cl_khr_fp64"];
    DeviceModuleProperties {
        spirv_version: version(1, *MINOR_VERSIONS.end()),
        flags: bits_if(half, 1) | bits_if(double, 1 << 1) | bits_if("cl_khr_int64_base_atomics", 1 << 2) | DP4A,
        float_flags: [bits_if(half, IEEE), IEEE | ROUNDED_DIVIDE_SQRT, bits_if(double, IEEE)],
        max_arguments_size: narrow(limits::fixed().parameter_bytes),
        printf_buffer_size: 16 << 20,
        native_uuid: UUID,
    }
}

fn float_atomics() -> FloatAtomicProperties {
    /// Loads and stores, addition, and minimum and maximum, in global and in local memory.
    const ALL: u32 = 0b111 | 0b111 << 16;
    let single = bits_if("cl_ext_float_atomics", ALL);
    FloatAtomicProperties { flags: [0, single, bits_if("cl_khr_fp64", single)] }
}

fn image_properties() -> DeviceImageProperties {
    let fixed = limits::fixed();
    DeviceImageProperties {
        max_size: [fixed.image_2d[0], fixed.image_2d[1], fixed.image_3d[2]].map(narrow),
        max_buffer_size: fixed.image_buffer as u64,
        max_layers: narrow(fixed.image_layers),
        max_samplers: narrow(fixed.samplers),
        max_read_images: narrow(fixed.read_images),
        max_write_images: narrow(fixed.write_images),
    }
}

/// Checks a list of devices, which may be empty.
pub fn check_list(count: u32, devices: In<DeviceId>) -> Result {
    devices.list("phDevices", count as usize)?.into_iter().try_for_each(DeviceId::check)
}

pub extern "C" fn zerTranslateDeviceHandleToIdentifier(device: DeviceId) -> u32 {
    if device == DeviceId::ours() { 0 } else { u32::MAX }
}

pub extern "C" fn zerTranslateIdentifierToDeviceHandle(identifier: u32) -> DeviceId {
    if identifier == 0 { DeviceId::ours() } else { DeviceId::NULL }
}

entry_points! {
    fn zeDeviceGet(api, driver: DriverId, count: Out<u32>, devices: Out<DeviceId>) {
        driver.check()?;
        let is_offered = openmp::offers_level_zero(api.call()) && !sycl::hides_level_zero(api.call());
        enumerate(count, devices, is_offered.then(DeviceId::ours).as_slice())
    }

    fn zeDeviceGetSubDevices(_, device: DeviceId, count: Out<u32>, devices: Out<DeviceId>) {
        device.check()?;
        enumerate(count, devices, &[])
    }

    fn zeDeviceGetRootDevice(_, device: DeviceId, root: Out<DeviceId>) {
        device.check()?;
        root.put("phRootDevice", DeviceId::NULL)
    }

    fn zeDeviceGetStatus(_, device: DeviceId) {
        device.check()
    }

    fn zeDeviceGetProperties(api, device: DeviceId, answer: Properties<DeviceProperties>) {
        device.check()?;
        clsan_runtime::onemkl::note_gpu_query();
        let mut properties = properties(answer.structure_type()?);
        if openmp::is_caller(api.call()) {
            properties.device_id = DISCRETE_GPU;
        }
        answer.set(api, properties)?.set(IpVersion { version: 0 })
    }

    fn zeDeviceGetComputeProperties(api, device: DeviceId, answer: Properties<ComputeProperties>) {
        device.check()?;
        answer.set(api, compute_properties()).map(drop)
    }

    fn zeDeviceGetModuleProperties(api, device: DeviceId, answer: Properties<DeviceModuleProperties>) {
        device.check()?;
        answer.set(api, module_properties())?.set(float_atomics())
    }

    fn zeDeviceGetCommandQueueGroupProperties(
        api, device: DeviceId, count: Out<u32>, answer: Properties<QueueGroupProperties>,
    ) {
        const COMPUTE_AND_COPY: u32 = 0b11;
        device.check()?;
        let group = QueueGroupProperties { flags: COMPUTE_AND_COPY, max_pattern_size: MAX_PATTERN_SIZE, queues: QUEUES };
        answer.set_only(api, count, group)
    }

    fn zeDeviceGetMemoryProperties(api, device: DeviceId, count: Out<u32>, answer: Properties<MemoryProperties>) {
        device.check()?;
        let size = memory::reported_size();
        answer.set_only(api, count, MemoryProperties { flags: 0, clock_rate: 1000, bus_width: 64, size, name: name("DDR") })
    }

    fn zeDeviceGetMemoryAccessProperties(api, device: DeviceId, answer: Properties<MemoryAccessProperties>) {
        /// Host and kernel may use one block at once, as long as they keep to different bytes.
        const ACCESS_ATOMIC_AND_CONCURRENT: u32 = 0b111;
        device.check()?;
        answer.set(api, MemoryAccessProperties { allocated: [ACCESS_ATOMIC_AND_CONCURRENT; 4], system: 0 }).map(drop)
    }

    fn zeDeviceGetCacheProperties(api, device: DeviceId, count: Out<u32>, answer: Properties<CacheProperties>) {
        device.check()?;
        answer.set_only(api, count, CacheProperties { flags: 0, size: 1 << 20 })
    }

    fn zeDeviceGetImageProperties(api, device: DeviceId, answer: Properties<DeviceImageProperties>) {
        device.check()?;
        answer.set(api, image_properties()).map(drop)
    }

    fn zeDeviceGetExternalMemoryProperties(api, device: DeviceId, answer: Properties<ExternalMemoryProperties>) {
        device.check()?;
        answer.set(api, ExternalMemoryProperties { types: [0; 4] }).map(drop)
    }

    fn zeDeviceGetP2PProperties(api, device: DeviceId, peer: DeviceId, answer: Properties<PeerProperties>) {
        const ACCESS_AND_ATOMICS: u32 = 0b11;
        device.check().and(peer.check())?;
        answer.set(api, PeerProperties { flags: ACCESS_AND_ATOMICS }).map(drop)
    }

    fn zeDeviceCanAccessPeer(_, device: DeviceId, peer: DeviceId, answer: Out<u8>) {
        device.check().and(peer.check())?;
        answer.put("value", 1)
    }

    fn zeDeviceGetGlobalTimestamps(_, device: DeviceId, on_host: Out<u64>, on_device: Out<u64>) {
        device.check()?;
        let now = order::now();
        on_host.put("hostTimestamp", now)?;
        on_device.put("deviceTimestamp", now)
    }
}
