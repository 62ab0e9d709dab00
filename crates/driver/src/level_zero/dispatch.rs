//! The tables through which the loader calls the driver, in the order of `ze_ddi.h`.

use clsan_runtime::{Call, StackId, sycl};

use super::abi::{Out, status};
use super::api::*;
use super::error::unsupported;
use super::sys::result::{INVALID_NULL_POINTER, SUCCESS, UNSUPPORTED_VERSION};
use super::sys::version;

/// DPC++ contains a part of a newer loader, which crashes when a loader older than this finds a driver.
const OLDEST_FOR_SYCL: u32 = version(1, 10);

/// A table has only the slots of the version that the loader asks for. Each function comes with its first version.
fn fill(wanted: u32, table: Out<usize>, functions: &[(u32, usize)]) -> i32 {
    let is_for_sycl = || sycl::is_caller(Call { name: "zeInit", stack: StackId::capture() });
    if wanted >> 16 != 1 || wanted < OLDEST_FOR_SYCL && is_for_sycl() {
        return UNSUPPORTED_VERSION;
    }
    let known = functions.iter().filter(|(first, _)| *first <= wanted).map(|&(_, address)| address);
    let mut slots = known.enumerate();
    let result =
        slots.try_for_each(|(index, address)| table.field(index * size_of::<usize>()).put("pDdiTable", address));
    result.map_or(INVALID_NULL_POINTER, |()| SUCCESS)
}

/// Exports the function that fills each table. A function that has no module is not supported, and says so.
macro_rules! tables {
    ($($getter:ident { $($minor:literal: $($($path:ident)::+),*;)* })*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $getter(wanted: u32, table: Out<usize>) -> i32 {
            fill(wanted, table, &[$($((version(1, $minor), tables!(@address $($path)::+)),)*)*])
        }
    )*};
    (@address $module:ident::$function:ident) => { $module::$function as *const () as usize };
    (@address $function:ident) => {{
        extern "C" fn $function() -> i32 {
            refuse(stringify!($function))
        }
        $function as *const () as usize
    }};
}

fn refuse(name: &'static str) -> i32 {
    status(name, |_| Err::<(), _>(unsupported(&format!("`{name}`"))))
}

tables! {
    zeGetCommandListExpProcAddrTable {
        9: zeCommandListCreateCloneExp, list::zeCommandListImmediateAppendCommandListsExp,
            zeCommandListGetNextCommandIdExp, zeCommandListUpdateMutableCommandsExp,
            zeCommandListUpdateMutableCommandSignalEventExp, zeCommandListUpdateMutableCommandWaitEventsExp;
        10: zeCommandListGetNextCommandIdWithKernelsExp, zeCommandListUpdateMutableCommandKernelsExp;
        17: zeCommandListIsMutableExp;
    }
    zeGetCommandListProcAddrTable {
        0: list::zeCommandListCreate, list::zeCommandListCreateImmediate, list::zeCommandListDestroy,
            list::zeCommandListClose, list::zeCommandListReset, event::zeCommandListAppendWriteGlobalTimestamp,
            list::zeCommandListAppendBarrier, list::zeCommandListAppendMemoryRangesBarrier,
            copy::zeCommandListAppendMemoryCopy, copy::zeCommandListAppendMemoryFill,
            copy::zeCommandListAppendMemoryCopyRegion, copy::zeCommandListAppendMemoryCopyFromContext,
            image::zeCommandListAppendImageCopy, image::zeCommandListAppendImageCopyRegion,
            image::zeCommandListAppendImageCopyToMemory, image::zeCommandListAppendImageCopyFromMemory,
            copy::zeCommandListAppendMemoryPrefetch, copy::zeCommandListAppendMemAdvise,
            event::zeCommandListAppendSignalEvent, event::zeCommandListAppendWaitOnEvents,
            event::zeCommandListAppendEventReset, event::zeCommandListAppendQueryKernelTimestamps,
            launch::zeCommandListAppendLaunchKernel, zeCommandListAppendLaunchCooperativeKernel,
            launch::zeCommandListAppendLaunchKernelIndirect, launch::zeCommandListAppendLaunchMultipleKernelsIndirect;
        3: image::zeCommandListAppendImageCopyToMemoryExt, image::zeCommandListAppendImageCopyFromMemoryExt;
        6: list::zeCommandListHostSynchronize;
        9: list::zeCommandListGetDeviceHandle, list::zeCommandListGetContextHandle, list::zeCommandListGetOrdinal,
            list::zeCommandListImmediateGetIndex, list::zeCommandListIsImmediate;
        12: zeCommandListAppendSignalExternalSemaphoreExt, zeCommandListAppendWaitExternalSemaphoreExt;
        14: launch::zeCommandListAppendLaunchKernelWithParameters,
            launch::zeCommandListAppendLaunchKernelWithArguments;
        16: zeCommandListAppendMemoryCopyWithParameters, zeCommandListAppendMemoryFillWithParameters,
            zeCommandListImmediateAppendCommandListsWithParameters;
        17: zeCommandListGetFlags, zeCommandListImmediateGetFlags, zeCommandListImmediateGetMode,
            zeCommandListImmediateGetPriority, zeCommandListBeginGraphCaptureExt,
            zeCommandListBeginCaptureIntoGraphExt, zeCommandListIsGraphCaptureEnabledExt,
            zeCommandListEndGraphCaptureExt, zeCommandListGetGraphExt, zeCommandListAppendGraphExt,
            zeCommandListAppendHostFunction;
        18: zeCommandListAppendSignalEventWithParameters, zeCommandListAppendWaitOnEventsWithParameters;
    }
    zeGetCommandQueueProcAddrTable {
        0: queue::zeCommandQueueCreate, queue::zeCommandQueueDestroy, queue::zeCommandQueueExecuteCommandLists,
            queue::zeCommandQueueSynchronize;
        9: queue::zeCommandQueueGetOrdinal, queue::zeCommandQueueGetIndex;
        17: zeCommandQueueGetFlags, zeCommandQueueGetMode, zeCommandQueueGetPriority;
        18: zeCommandQueueSetPriorityExt;
    }
    zeGetContextProcAddrTable {
        0: context::zeContextCreate, context::zeContextDestroy, context::zeContextGetStatus,
            context::zeContextSystemBarrier, context::zeContextMakeMemoryResident, context::zeContextEvictMemory,
            context::zeContextMakeImageResident, context::zeContextEvictImage;
        1: context::zeContextCreateEx;
    }
    zeGetDeviceExpProcAddrTable {
        4: zeDeviceGetFabricVertexExp;
    }
    zeGetDeviceProcAddrTable {
        0: device::zeDeviceGet, device::zeDeviceGetSubDevices, device::zeDeviceGetProperties,
            device::zeDeviceGetComputeProperties, device::zeDeviceGetModuleProperties,
            device::zeDeviceGetCommandQueueGroupProperties, device::zeDeviceGetMemoryProperties,
            device::zeDeviceGetMemoryAccessProperties, device::zeDeviceGetCacheProperties,
            device::zeDeviceGetImageProperties, device::zeDeviceGetExternalMemoryProperties,
            device::zeDeviceGetP2PProperties, device::zeDeviceCanAccessPeer, device::zeDeviceGetStatus;
        1: device::zeDeviceGetGlobalTimestamps;
        2: zeDeviceReserveCacheExt, zeDeviceSetCacheAdviceExt;
        3: zeDevicePciGetPropertiesExt;
        7: device::zeDeviceGetRootDevice;
        12: zeDeviceImportExternalSemaphoreExt, zeDeviceReleaseExternalSemaphoreExt;
        13: zeDeviceGetVectorWidthPropertiesExt;
        14: queue::zeDeviceSynchronize;
        15: zeDeviceGetAggregatedCopyOffloadIncrementValue;
        16: zeDeviceGetRuntimeRequirements, zeDeviceGetRuntimeRequirementsKey, zeDeviceValidateRuntimeRequirements;
        17: zeDeviceGetCounterBasedEventMaxValue;
        18: zeDeviceGetCompilerInfo;
    }
    zeGetDriverExpProcAddrTable {
        7: zeDriverRTASFormatCompatibilityCheckExp;
    }
    zeGetDriverProcAddrTable {
        0: driver::zeDriverGet, driver::zeDriverGetApiVersion, driver::zeDriverGetProperties,
            driver::zeDriverGetIpcProperties, driver::zeDriverGetExtensionProperties;
        1: driver::zeDriverGetExtensionFunctionAddress;
        6: driver::zeDriverGetLastErrorDescription;
        13: zeDriverRTASFormatCompatibilityCheckExt;
        14: context::zeDriverGetDefaultContext;
    }
    zeGetEventExpProcAddrTable {
        2: zeEventQueryTimestampsExp;
    }
    zeGetEventPoolProcAddrTable {
        0: event::zeEventPoolCreate, event::zeEventPoolDestroy, zeEventPoolGetIpcHandle, zeEventPoolOpenIpcHandle,
            zeEventPoolCloseIpcHandle;
        6: zeEventPoolPutIpcHandle;
        9: event::zeEventPoolGetContextHandle, event::zeEventPoolGetFlags;
    }
    zeGetEventProcAddrTable {
        0: event::zeEventCreate, event::zeEventDestroy, event::zeEventHostSignal, event::zeEventHostSynchronize,
            event::zeEventQueryStatus, event::zeEventHostReset, event::zeEventQueryKernelTimestamp;
        6: zeEventQueryKernelTimestampsExt;
        9: event::zeEventGetEventPool, event::zeEventGetSignalScope, event::zeEventGetWaitScope;
        15: zeEventCounterBasedCreate, zeEventCounterBasedGetIpcHandle, zeEventCounterBasedOpenIpcHandle,
            zeEventCounterBasedCloseIpcHandle, zeEventCounterBasedGetDeviceAddress;
        17: zeEventGetCounterBasedFlags;
    }
    zeGetExecutableGraphProcAddrTable {
        17: zeExecutableGraphGetSourceGraphExt, zeExecutableGraphDestroyExt;
    }
    zeGetFabricEdgeExpProcAddrTable {
        4: zeFabricEdgeGetExp, zeFabricEdgeGetVerticesExp, zeFabricEdgeGetPropertiesExp;
    }
    zeGetFabricVertexExpProcAddrTable {
        4: zeFabricVertexGetExp, zeFabricVertexGetSubVerticesExp, zeFabricVertexGetPropertiesExp,
            zeFabricVertexGetDeviceExp;
    }
    zeGetFenceProcAddrTable {
        0: fence::zeFenceCreate, fence::zeFenceDestroy, fence::zeFenceHostSynchronize, fence::zeFenceQueryStatus,
            fence::zeFenceReset;
    }
    zeGetGlobalProcAddrTable {
        0: driver::zeInit;
        10: driver::zeInitDrivers;
    }
    zeGetGraphProcAddrTable {
        17: zeGraphCreateExt, zeGraphGetPrimaryCommandListExt, zeGraphSetDestructionCallbackExt, zeGraphInstantiateExt,
            zeGraphIsEmptyExt, zeGraphDumpContentsExt, zeGraphDestroyExt;
        18: zeGraphPauseCaptureExt, zeGraphResumeCaptureExt, zeGraphGetIdExt;
    }
    zeGetImageExpProcAddrTable {
        2: zeImageGetMemoryPropertiesExp, zeImageViewCreateExp;
        9: zeImageGetDeviceOffsetExp;
    }
    zeGetImageProcAddrTable {
        0: image::zeImageGetProperties, image::zeImageCreate, image::zeImageDestroy;
        3: zeImageGetAllocPropertiesExt;
        5: zeImageViewCreateExt;
    }
    zeGetKernelExpProcAddrTable {
        1: kernel::zeKernelSetGlobalOffsetExp;
        2: zeKernelSchedulingHintExp;
        11: zeKernelGetBinaryExp;
        14: zeKernelGetAllocationPropertiesExp;
    }
    zeGetKernelProcAddrTable {
        0: kernel::zeKernelCreate, kernel::zeKernelDestroy, kernel::zeKernelSetCacheConfig,
            kernel::zeKernelSetGroupSize, kernel::zeKernelSuggestGroupSize, zeKernelSuggestMaxCooperativeGroupCount,
            arguments::zeKernelSetArgumentValue, kernel::zeKernelSetIndirectAccess, kernel::zeKernelGetIndirectAccess,
            kernel::zeKernelGetSourceAttributes, kernel::zeKernelGetProperties, kernel::zeKernelGetName;
        18: zeKernelGetModuleHandle;
    }
    zeGetMemExpProcAddrTable {
        6: zeMemGetIpcHandleFromFileDescriptorExp, zeMemGetFileDescriptorFromIpcHandleExp;
        7: zeMemSetAtomicAccessAttributeExp, zeMemGetAtomicAccessAttributeExp;
    }
    zeGetMemProcAddrTable {
        0: memory::zeMemAllocShared, memory::zeMemAllocDevice, memory::zeMemAllocHost, memory::zeMemFree,
            memory::zeMemGetAllocProperties, memory::zeMemGetAddressRange, zeMemGetIpcHandle, zeMemOpenIpcHandle,
            zeMemCloseIpcHandle;
        3: memory::zeMemFreeExt;
        6: zeMemPutIpcHandle;
        9: zeMemGetPitchFor2dImage;
        15: zeMemGetIpcHandleWithProperties;
    }
    zeGetModuleBuildLogProcAddrTable {
        0: module::zeModuleBuildLogDestroy, module::zeModuleBuildLogGetString;
    }
    zeGetModuleProcAddrTable {
        0: module::zeModuleCreate, module::zeModuleDestroy, module::zeModuleDynamicLink,
            module::zeModuleGetNativeBinary, module::zeModuleGetGlobalPointer, module::zeModuleGetKernelNames,
            module::zeModuleGetProperties, zeModuleGetFunctionPointer;
        3: zeModuleInspectLinkageExt;
        18: zeModuleGetDeviceHandle;
    }
    zeGetPhysicalMemProcAddrTable {
        0: zePhysicalMemCreate, zePhysicalMemDestroy;
        15: zePhysicalMemGetProperties;
    }
    zeGetRTASBuilderExpProcAddrTable {
        7: zeRTASBuilderCreateExp, zeRTASBuilderGetBuildPropertiesExp, zeRTASBuilderBuildExp, zeRTASBuilderDestroyExp;
    }
    zeGetRTASBuilderProcAddrTable {
        13: zeRTASBuilderCreateExt, zeRTASBuilderGetBuildPropertiesExt, zeRTASBuilderBuildExt,
            zeRTASBuilderCommandListAppendCopyExt, zeRTASBuilderDestroyExt;
    }
    zeGetRTASParallelOperationExpProcAddrTable {
        7: zeRTASParallelOperationCreateExp, zeRTASParallelOperationGetPropertiesExp, zeRTASParallelOperationJoinExp,
            zeRTASParallelOperationDestroyExp;
    }
    zeGetRTASParallelOperationProcAddrTable {
        13: zeRTASParallelOperationCreateExt, zeRTASParallelOperationGetPropertiesExt, zeRTASParallelOperationJoinExt,
            zeRTASParallelOperationDestroyExt;
    }
    zeGetSamplerProcAddrTable {
        0: sampler::zeSamplerCreate, sampler::zeSamplerDestroy;
    }
    zeGetVirtualMemProcAddrTable {
        0: zeVirtualMemReserve, zeVirtualMemFree, memory::zeVirtualMemQueryPageSize, zeVirtualMemMap,
            zeVirtualMemUnmap, zeVirtualMemSetAccessAttribute, zeVirtualMemGetAccessAttribute;
    }
    zerGetGlobalProcAddrTable {
        14: driver::zerGetLastErrorDescription, device::zerTranslateDeviceHandleToIdentifier,
            device::zerTranslateIdentifierToDeviceHandle, context::zerGetDefaultContext;
    }
}

/// The loader needs these too. With their slots empty, it answers that tools and system management are not supported.
macro_rules! empty_tables {
    ($($getter:ident),*) => { tables! { $($getter {})* } };
}

empty_tables! {
    zesGetDeviceExpProcAddrTable, zesGetDeviceProcAddrTable, zesGetDiagnosticsProcAddrTable,
    zesGetDriverExpProcAddrTable, zesGetDriverProcAddrTable, zesGetEngineProcAddrTable, zesGetFabricPortProcAddrTable,
    zesGetFanProcAddrTable, zesGetFirmwareExpProcAddrTable, zesGetFirmwareProcAddrTable, zesGetFrequencyProcAddrTable,
    zesGetGlobalProcAddrTable, zesGetLedProcAddrTable, zesGetMemoryProcAddrTable, zesGetOverclockProcAddrTable,
    zesGetPerformanceFactorProcAddrTable, zesGetPowerProcAddrTable, zesGetPsuProcAddrTable, zesGetRasExpProcAddrTable,
    zesGetRasProcAddrTable, zesGetSchedulerProcAddrTable, zesGetStandbyProcAddrTable, zesGetTemperatureProcAddrTable,
    zesGetVFManagementExpProcAddrTable, zetGetCommandListExpProcAddrTable, zetGetCommandListProcAddrTable,
    zetGetContextProcAddrTable, zetGetDebugProcAddrTable, zetGetDeviceExpProcAddrTable, zetGetDeviceProcAddrTable,
    zetGetKernelProcAddrTable, zetGetMetricDecoderExpProcAddrTable, zetGetMetricExpProcAddrTable,
    zetGetMetricGroupExpProcAddrTable, zetGetMetricGroupProcAddrTable, zetGetMetricProcAddrTable,
    zetGetMetricProgrammableExpProcAddrTable, zetGetMetricQueryPoolProcAddrTable, zetGetMetricQueryProcAddrTable,
    zetGetMetricStreamerProcAddrTable, zetGetMetricTracerExpProcAddrTable, zetGetModuleProcAddrTable,
    zetGetTracerExpProcAddrTable
}
