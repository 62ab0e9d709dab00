//! The names and the advice that differ between APIs. Supporting another API takes one more [`Dialect`].

/// Each field is a name or a phrase that wording functions put into their sentences.
pub struct Dialect {
    /// The driver's entry points that the user knows by another name.
    calls: &'static [(&'static str, &'static str)],

    // On the host.
    pub(super) api: &'static str,
    /// Follows "wait for the command first, ".
    pub(super) how_to_wait: &'static str,
    /// Precedes " for its event or its queue".
    pub(super) wait_for_transfer: &'static str,
    /// Says which commands have no order.
    pub(super) unordered_commands: &'static str,
    pub(super) order_commands: &'static str,
    pub(super) usm_copy: &'static str,
    pub(super) usm_shared_alloc: &'static str,
    pub(super) usm_free: &'static str,
    pub(super) usm_free_does_not_wait: &'static str,
    /// Follows "keep the pixels as they are in a buffer".
    pub(super) read_packed_pixels: &'static str,
    /// Follows "put the data in ".
    pub(super) device_memory: &'static str,
    /// How to let a kernel reach a block that is not its argument.
    pub(super) declare_indirect: &'static str,
    /// Whether a launch is given a number of groups, and not of work-items.
    pub(super) counts_groups: bool,

    // In kernels. The arrays are for local, global and image memory.
    pub(super) barrier: [&'static str; 3],
    pub(super) barrier_for_all_memory: &'static str,
    pub(super) barrier_between_steps: [&'static str; 3],
    pub(super) widen_barrier: [&'static str; 3],
    pub(super) sub_group_barrier: &'static str,
    pub(super) global_fence: &'static str,
    pub(super) atomic_update: &'static str,
    /// By [`crate::problem::kernel::MemoryScope`].
    pub(super) scopes: [&'static str; 4],
    pub(super) release: &'static str,
    pub(super) acquire: &'static str,
    pub(super) acquire_release: &'static str,
    pub(super) widen_fence: [&'static str; 3],
    pub(super) wait_for_copy: &'static str,
    pub(super) vector_load: &'static str,
    pub(super) vector_store: &'static str,
    pub(super) address_none: &'static str,
    pub(super) address_clamp_to_edge: &'static str,
    pub(super) filter_nearest: &'static str,
    pub(super) filter_linear: &'static str,
    /// The expression for the size of the image of this name along an axis.
    pub(super) image_size: fn(&str, usize) -> String,
}

impl Dialect {
    /// What the user called, when the driver's function of this name ran.
    pub(super) fn call<'a>(&self, name: &'a str) -> &'a str {
        self.calls.iter().find(|(entry_point, _)| *entry_point == name).map_or(name, |(_, known_as)| known_as)
    }
}

pub const OPENCL: Dialect = Dialect {
    calls: &[],

    api: "OpenCL",
    how_to_wait: "with clFinish, clWaitForEvents or a blocking call; clFlush does not wait",
    wait_for_transfer: "make the transfer blocking, or wait",
    unordered_commands: "commands on different queues, or on an out-of-order queue, are ordered only by events, \
         barriers and waits",
    order_commands: "take an event from the first command and put it in the wait list of the second",
    usm_copy: "clEnqueueMemcpyINTEL",
    usm_shared_alloc: "clSharedMemAllocINTEL",
    usm_free: "clMemBlockingFreeINTEL",
    usm_free_does_not_wait: "clMemFreeINTEL does not wait for commands: use clMemBlockingFreeINTEL",
    read_packed_pixels: ", and read them with `vload3`",
    device_memory: "a buffer or a shared allocation, and pass that as an argument",
    declare_indirect: "list it with clSetKernelExecInfo, as CL_KERNEL_EXEC_INFO_SVM_PTRS or, for USM, as \
         CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL",
    counts_groups: false,

    barrier: ["`barrier(CLK_LOCAL_MEM_FENCE)`", "`barrier(CLK_GLOBAL_MEM_FENCE)`", "`barrier(CLK_IMAGE_MEM_FENCE)`"],
    barrier_for_all_memory: "`barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)`",
    barrier_between_steps: [
        "`barrier(CLK_LOCAL_MEM_FENCE)` or `sub_group_barrier`",
        "`barrier(CLK_GLOBAL_MEM_FENCE)` or `sub_group_barrier`",
        "`barrier(CLK_IMAGE_MEM_FENCE)` or `sub_group_barrier`",
    ],
    widen_barrier: [
        "add CLK_LOCAL_MEM_FENCE to its flags",
        "add CLK_GLOBAL_MEM_FENCE to its flags",
        "add CLK_IMAGE_MEM_FENCE to its flags",
    ],
    sub_group_barrier: "`sub_group_barrier`",
    global_fence: "`mem_fence(CLK_GLOBAL_MEM_FENCE)`",
    atomic_update: "an atomic, such as `atomic_add` or `atomic_max`",
    scopes: [
        "`memory_scope_work_item`",
        "`memory_scope_sub_group`",
        "`memory_scope_work_group`",
        "`memory_scope_device`",
    ],
    release: "`memory_order_release`",
    acquire: "`memory_order_acquire`",
    acquire_release: "`memory_order_acq_rel`",
    widen_fence: [
        "add CLK_LOCAL_MEM_FENCE to its flags",
        "add CLK_GLOBAL_MEM_FENCE to its flags",
        "add CLK_IMAGE_MEM_FENCE to its flags",
    ],
    wait_for_copy: "`wait_group_events`",
    vector_load: "`vloadn`",
    vector_store: "`vstoren`",
    address_none: "CLK_ADDRESS_NONE",
    address_clamp_to_edge: "CLK_ADDRESS_CLAMP_TO_EDGE",
    filter_nearest: "CLK_FILTER_NEAREST",
    filter_linear: "CLK_FILTER_LINEAR",
    image_size: |image, axis| format!("get_image_{}({image})", ["width", "height", "depth"][axis]),
};

/// Its kernels are written in OpenCL C.
pub const LEVEL_ZERO: Dialect = Dialect {
    api: "Level Zero",
    how_to_wait: "with zeEventHostSynchronize, zeFenceHostSynchronize or zeCommandQueueSynchronize",
    wait_for_transfer: "wait",
    unordered_commands: "commands start in order but may overlap, even in one list, unless a barrier or an event \
         orders them",
    order_commands: "in one list, put zeCommandListAppendBarrier between the two; otherwise have the first signal an \
         event, and the second wait for it",
    usm_copy: "zeCommandListAppendMemoryCopy",
    usm_shared_alloc: "zeMemAllocShared",
    usm_free: "zeMemFree",
    usm_free_does_not_wait: "zeMemFree does not wait for commands: wait for their event, fence or queue first",
    device_memory: "memory from zeMemAllocHost, zeMemAllocShared or zeMemAllocDevice",
    address_none: "ZE_SAMPLER_ADDRESS_MODE_NONE",
    address_clamp_to_edge: "ZE_SAMPLER_ADDRESS_MODE_CLAMP",
    filter_nearest: "ZE_SAMPLER_FILTER_MODE_NEAREST",
    filter_linear: "ZE_SAMPLER_FILTER_MODE_LINEAR",
    declare_indirect: "call zeKernelSetIndirectAccess with the flag for its kind of memory, or \
         zeContextMakeMemoryResident",
    counts_groups: true,
    ..OPENCL
};

pub const SYCL: Dialect = Dialect {
    calls: &[
        ("clEnqueueNDRangeKernel", "parallel_for"),
        ("clEnqueueMemcpyINTEL", "memcpy"),
        ("clEnqueueMemFillINTEL", "fill"),
        ("clEnqueueReadGlobalVariableINTEL", "copy"),
        ("clEnqueueWriteGlobalVariableINTEL", "copy"),
        ("clEnqueueReadBufferRect", "sycl::buffer"),
        ("clEnqueueWriteBufferRect", "sycl::buffer"),
        ("clEnqueueReadBuffer", "sycl::buffer"),
        ("clEnqueueWriteBuffer", "sycl::buffer"),
        ("clCreateBuffer", "sycl::buffer"),
        ("clEnqueueReadImage", "sycl::image"),
        ("clEnqueueWriteImage", "sycl::image"),
        ("clMemBlockingFreeINTEL", "sycl::free"),
        ("clHostMemAllocINTEL", "sycl::malloc_host"),
        ("clDeviceMemAllocINTEL", "sycl::malloc_device"),
        ("clSharedMemAllocINTEL", "sycl::malloc_shared"),
        ("zeCommandListAppendLaunchKernel", "parallel_for"),
        ("zeCommandListAppendLaunchKernelWithArguments", "parallel_for"),
        ("zeCommandListAppendMemoryCopy", "memcpy"),
        ("zeCommandListAppendMemoryCopyRegion", "memcpy"),
        ("zeCommandListAppendMemoryFill", "fill"),
        ("zeCommandListAppendImageCopyFromMemory", "sycl::image"),
        ("zeCommandListAppendImageCopyToMemory", "sycl::image"),
        ("zeMemFree", "sycl::free"),
        ("zeMemFreeExt", "sycl::free"),
        ("zeMemAllocHost", "sycl::malloc_host"),
        ("zeMemAllocDevice", "sycl::malloc_device"),
        ("zeMemAllocShared", "sycl::malloc_shared"),
    ],

    api: "SYCL",
    how_to_wait: "with `wait()` on its event or its queue",
    wait_for_transfer: "wait",
    unordered_commands: OPENCL.unordered_commands,
    order_commands: "pass the first command's event to `depends_on` of the second, or use an in-order queue",
    usm_copy: "`queue::memcpy`",
    usm_shared_alloc: "`sycl::malloc_shared`",
    usm_free: "`sycl::free`",
    usm_free_does_not_wait: "`sycl::free` need not wait for commands: call `wait()` on the event or the queue first",
    read_packed_pixels: "",
    device_memory: "a `sycl::buffer`, or in memory from `sycl::malloc_shared`",
    declare_indirect: OPENCL.declare_indirect,
    counts_groups: false,

    barrier: ["`sycl::group_barrier`", "`sycl::group_barrier`", OPENCL.barrier[2]],
    barrier_for_all_memory: "`sycl::group_barrier`",
    barrier_between_steps: [
        "`sycl::group_barrier`",
        "`sycl::group_barrier` or a sub-group's barrier",
        "`barrier(CLK_IMAGE_MEM_FENCE)` or a sub-group's barrier",
    ],
    widen_barrier: [
        "use `sycl::group_barrier`, which names all memory",
        "use `sycl::group_barrier`, which names all memory",
        OPENCL.widen_barrier[2],
    ],
    sub_group_barrier: "a sub-group's barrier",
    global_fence: "`sycl::atomic_fence`",
    atomic_update: "`sycl::atomic_ref` or a `sycl::reduction`",
    scopes: [
        "`memory_scope::work_item`",
        "`memory_scope::sub_group`",
        "`memory_scope::work_group`",
        "`memory_scope::device`",
    ],
    release: "`memory_order::release`",
    acquire: "`memory_order::acquire`",
    acquire_release: "`memory_order::acq_rel`",
    widen_fence: ["use `sycl::atomic_fence`, which names all memory"; 3],
    wait_for_copy: "`wait_for`",
    vector_load: "`vec::load`",
    vector_store: "`vec::store`",
    address_none: "`addressing_mode::none`",
    address_clamp_to_edge: "`addressing_mode::clamp_to_edge`",
    filter_nearest: "`filtering_mode::nearest`",
    filter_linear: "`filtering_mode::linear`",
    image_size: |image, axis| format!("{image}.get_range()[{axis}]"),
};

/// For the findings of ESIMD kernels. The host is plain SYCL.
pub(super) const ESIMD: Dialect = Dialect {
    barrier: ["`esimd::barrier()`"; 3],
    barrier_for_all_memory: "`esimd::barrier()`",
    barrier_between_steps: ["`esimd::barrier()`"; 3],
    widen_barrier: ["use `esimd::barrier()`, which names all memory"; 3],
    global_fence: "`esimd::fence` with `fence_scope::gpu`",
    atomic_update: "`atomic_update` or `slm_atomic_update`",
    vector_load: "`copy_from`",
    vector_store: "`copy_to`",
    ..SYCL
};

pub const OPENMP: Dialect = Dialect {
    calls: &[
        ("clEnqueueNDRangeKernel", "target"),
        ("clEnqueueMemcpyINTEL", "omp_target_memcpy"),
        ("clMemFreeINTEL", "omp_target_free"),
        ("clMemBlockingFreeINTEL", "omp_target_free"),
        ("zeCommandListAppendLaunchKernel", "target"),
        ("zeCommandListAppendMemoryCopy", "omp_target_memcpy"),
        ("zeMemFree", "omp_target_free"),
    ],

    api: "OpenMP",
    how_to_wait: "with `#pragma omp taskwait`",
    wait_for_transfer: "wait",
    order_commands: "give the two constructs `depend` clauses, or put `#pragma omp taskwait` between them",
    usm_copy: "`omp_target_memcpy`",
    usm_shared_alloc: "`omp_target_alloc_shared`",
    usm_free: "`omp_target_free`",
    usm_free_does_not_wait: "put `#pragma omp taskwait` before freeing it",
    device_memory: "a `map` clause, or in memory from `omp_target_alloc_shared`",

    barrier: ["`#pragma omp barrier`"; 3],
    barrier_for_all_memory: "`#pragma omp barrier`",
    barrier_between_steps: ["`#pragma omp barrier`"; 3],
    global_fence: "`#pragma omp flush`",
    atomic_update: "`#pragma omp atomic` or a `reduction` clause",
    ..OPENCL
};
