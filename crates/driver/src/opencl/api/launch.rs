//! Kernel launches.

use std::sync::Arc;

use clsan_engine::{ImageAccess, NdRange, ParameterKind};
use clsan_runtime::checks::{arguments, portability};
use clsan_runtime::commands::Enqueue;
use clsan_runtime::objects::{Argument, Event, Kernel, Queue, QueueOrder};
use clsan_runtime::openmp;
use clsan_runtime::order::Task;
use clsan_runtime::settings;
use opencl_sys::*;

use super::context;
use crate::limits;
use crate::opencl::abi::{Id, In, Out};
use crate::opencl::error::Result;

fn launch(
    enqueue: &Enqueue,
    kernel: &Kernel,
    dimensions: u32,
    offset: [u64; 3],
    global: [u64; 3],
    local: Option<[u64; 3]>,
) -> Result<Arc<Task>> {
    context::check_same(&enqueue.queue.context, &kernel.program.context, "kernel")?;
    let arguments = kernel.complete_arguments().map_err(|reason| error!(CL_INVALID_KERNEL_ARGS, "{reason}"))?;
    if global.contains(&0) {
        return Ok(enqueue.mark(QueueOrder::default()));
    }
    let local = local.or(kernel.info().required_group_size).unwrap_or_else(|| limits::choose_group_size(global));
    let range = NdRange { dimensions, offset, global, local };
    check_global(&range)?;
    check_groups(kernel, &range)?;
    check_parameters(kernel)?;
    check_resources(kernel, &arguments)?;
    openmp::prepare_launch(kernel.info());
    arguments::check_threads(enqueue.call, kernel);
    let indirect = kernel.indirect.lock().clone();
    Ok(enqueue.launch(kernel, arguments, indirect, range))
}

/// Reads `100` or `16 x 8`.
fn format_sizes(sizes: &[u64]) -> String {
    sizes.iter().map(u64::to_string).collect::<Vec<_>>().join(" x ")
}

fn check_global(range: &NdRange) -> Result {
    let used = ..range.dimensions as usize;
    let items = range.global.iter().try_fold(1u64, |items, &size| items.checked_mul(size));
    if items.is_none_or(|items| items > i64::MAX as u64) {
        let error =
            error!(CL_INVALID_GLOBAL_WORK_SIZE, "a global size of {} is too large", format_sizes(&range.global[used]));
        return Err(error.help("the sizes must be an array of `size_t`, and not negative"));
    }
    let fits = range.offset.iter().zip(range.global).all(|(offset, size)| offset.checked_add(size).is_some());
    ensure!(
        fits,
        CL_INVALID_GLOBAL_OFFSET,
        "offset {} plus the global size does not fit a `size_t`",
        format_sizes(&range.offset[used])
    );
    Ok(())
}

fn check_groups(kernel: &Kernel, range: &NdRange) -> Result {
    let used = ..range.dimensions as usize;
    let local = || format_sizes(&range.local[used]);
    let global = || format_sizes(&range.global[used]);
    let max = settings().limits.max_work_group_size;
    ensure!(!range.local.contains(&0), CL_INVALID_WORK_GROUP_SIZE, "local size {} is empty", local());
    if let Some(required) = kernel.info().required_group_size {
        ensure!(
            range.local == required,
            CL_INVALID_WORK_GROUP_SIZE,
            "local size {} is not the {} that `reqd_work_group_size` sets for kernel `{}`",
            local(),
            format_sizes(&required),
            kernel.name
        );
    }
    let items = range.local.iter().fold(1u64, |items, &size| items.saturating_mul(size));
    ensure!(
        items <= max,
        CL_INVALID_WORK_GROUP_SIZE,
        "local size {} makes groups of {items} work-items, but the device allows {max}",
        local()
    );
    let max_sizes = limits::fixed().work_item_sizes;
    ensure!(
        (0..3).all(|axis| range.local[axis] <= max_sizes[axis]),
        CL_INVALID_WORK_ITEM_SIZE,
        "local size {} does not fit the device's {}",
        local(),
        format_sizes(&max_sizes[used])
    );
    if kernel.info().uniform_groups && (0..3).any(|axis| !range.global[axis].is_multiple_of(range.local[axis])) {
        let rounded: [u64; 3] = std::array::from_fn(|axis| range.global[axis].next_multiple_of(range.local[axis]));
        let error =
            error!(CL_INVALID_WORK_GROUP_SIZE, "local size {} does not divide global size {}", local(), global());
        return Err(error.help(format!(
            "round the global size up to {} and return early from the extra work-items, or pass no local size",
            format_sizes(&rounded[used])
        )));
    }
    Ok(())
}

fn check_parameters(kernel: &Kernel) -> Result {
    let limits = limits::fixed();
    let [mut bytes, mut samplers, mut read, mut written, mut both] = [0; 5];
    for parameter in &kernel.info().parameters {
        bytes += if let ParameterKind::Value { size } = parameter.kind { size } else { size_of::<usize>() as u64 };
        match parameter.kind {
            ParameterKind::Sampler => samplers += 1,
            ParameterKind::Image { access: ImageAccess::ReadOnly, .. } => read += 1,
            ParameterKind::Image { access: ImageAccess::WriteOnly, .. } => written += 1,
            ParameterKind::Image { access: ImageAccess::ReadWrite, .. } => both += 1,
            _ => {}
        }
    }
    for (needed, max, what) in [
        (bytes, limits.parameter_bytes, "bytes of parameters"),
        (samplers, limits.samplers, "samplers"),
        (read, limits.read_images, "`read_only` images"),
        (written, limits.write_images, "`write_only` images"),
        (both, limits.read_write_images, "`read_write` images"),
    ] {
        ensure!(
            needed <= max,
            CL_OUT_OF_RESOURCES,
            "kernel `{}` has {needed} {what}, but the device allows {max}",
            kernel.name
        );
    }
    Ok(())
}

fn check_resources(kernel: &Kernel, arguments: &[Argument]) -> Result {
    let limits = settings().limits;
    let name = &kernel.name;
    let local = kernel.local_bytes(arguments);
    ensure!(
        local <= limits.local_memory,
        CL_OUT_OF_RESOURCES,
        "kernel `{name}` needs {local} bytes of local memory, but the device has {}",
        limits.local_memory
    );
    if let Some(size) = portability::constant_sizes(kernel, arguments).find(|&size| size > limits.constant_memory) {
        let max = limits.constant_memory;
        let error = error!(
            CL_OUT_OF_RESOURCES,
            "a `constant` argument of kernel `{name}` has {size} bytes, but the device allows {max}"
        );
        return Err(error
            .help("declare it `global const`; if the real device allows this much, raise clsan's --constant-memory"));
    }
    Ok(())
}

commands! {
    #[command(CL_COMMAND_NDRANGE_KERNEL)]
    fn clEnqueueNDRangeKernel(
        enqueue, kernel: Id<Kernel>, dimensions: cl_uint, offset: In<u64>, global: In<u64>, local: In<u64>,
    ) {
        let kernel = kernel.get()?;
        ensure!(
            (1..=3).contains(&dimensions),
            CL_INVALID_WORK_DIMENSION,
            "`work_dim` is {dimensions}, but must be 1, 2 or 3"
        );
        let read = |name, sizes: In<u64>, unused| {
            let sizes = (!sizes.is_null()).then(|| sizes.list(name, dimensions as usize)).transpose()?;
            Ok(sizes.map(|sizes| std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(unused))))
        };
        let offset = read("global_work_offset", offset, 0)?.unwrap_or([0; 3]);
        let global = read("global_work_size", global, 1)?.unwrap_or([0; 3]);
        launch(enqueue, &kernel, dimensions, offset, global, read("local_work_size", local, 1)?)
    }

    #[command(CL_COMMAND_TASK)]
    fn clEnqueueTask(enqueue, kernel: Id<Kernel>) {
        launch(enqueue, &*kernel.get()?, 1, [0; 3], [1; 3], Some([1; 3]))
    }
}
