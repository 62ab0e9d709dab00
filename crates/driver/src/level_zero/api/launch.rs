//! Kernel launches.

use clsan_diagnostic::problem::host::ObjectKind;
use clsan_runtime::checks::arguments::check_threads;
use clsan_runtime::memory::Span;
use clsan_runtime::objects::{Argument, block};
use clsan_runtime::{openmp, settings};

use super::{arguments, kernel, memory};
use crate::level_zero::abi::{Api, Id, In};
use crate::level_zero::error::Result;
use crate::level_zero::objects::{CommandList, Event, Kernel};
use crate::level_zero::submission::{Launch, Work};
use crate::level_zero::sys::Extent;

/// Captures a kernel's settings, which the program may change as soon as it has appended the launch.
fn capture(api: &Api, list: &CommandList, kernel: Id<Kernel>) -> Result<Launch> {
    let kernel = kernel::get(kernel)?;
    list.context.check_same(&kernel.module.context.inner, ObjectKind::Kernel)?;
    let arguments = arguments::snapshot(&kernel)?;
    check_threads(api.call(), &kernel.inner);
    let needed = kernel.inner.local_bytes(&arguments);
    let max = settings().limits.local_memory;
    ensure!(
        needed <= max,
        OUT_OF_DEVICE_MEMORY,
        "kernel `{}` needs {needed} bytes of local memory, but the device has {max}",
        kernel.inner.name
    );
    let block_of =
        |argument: &Argument| if let Argument::Address(address) = argument { block::find(*address) } else { None };
    let _blocks = arguments.iter().filter_map(block_of).collect();
    let group_size = kernel.group_size.lock().unwrap_or([1; 3]);
    let offset = *kernel.offset.lock();
    let indirect = kernel.inner.indirect.lock().clone();
    Ok(Launch { kernel, arguments, indirect, group_size, offset, _blocks })
}

fn launch(api: &Api, list: &CommandList, kernel: Id<Kernel>, Extent(groups): Extent) -> Result<Work> {
    let launch = capture(api, list, kernel)?;
    openmp::prepare_launch(launch.kernel.inner.info());
    let name = &launch.kernel.inner.name;
    ensure!(launch.global_size(groups).is_some(), INVALID_ARGUMENT, "group count {groups:?} is too large");
    if groups.contains(&0) {
        let error = error!(INVALID_ARGUMENT, "group count {groups:?} is empty, so kernel `{name}` does not run");
        error.help("give 1 for a dimension that is not used").tolerate(api.call());
    } else if launch.kernel.group_size.lock().is_none() && groups != [1; 3] {
        let error =
            error!(INVALID_GROUP_SIZE_DIMENSION, "kernel `{name}` has no group size, so the driver chooses one");
        error.help("call zeKernelSetGroupSize before appending the launch").tolerate(api.call());
    }
    Ok(Work::Launch(launch, groups))
}

fn indirect(
    api: &Api,
    list: &CommandList,
    kernels: Vec<Id<Kernel>>,
    groups: usize,
    count: Option<usize>,
) -> Result<Work> {
    let launch = |(index, kernel): (usize, Id<Kernel>)| {
        let span = Span::linear(0..size_of::<Extent>()).moved(index * size_of::<Extent>());
        Ok((capture(api, list, kernel)?, memory::end(api, "pLaunchArgumentsBuffer", groups, span, None)?))
    };
    Ok(Work::IndirectLaunches {
        launches: kernels.into_iter().enumerate().map(launch).collect::<Result<_>>()?,
        count: count.map(|count| memory::bytes(api, "pCountBuffer", count, size_of::<u32>())).transpose()?,
    })
}

appends! {
    fn zeCommandListAppendLaunchKernel(api, list, kernel: Id<Kernel>, groups: In<Extent>) {
        launch(api, list, kernel, groups.get("pLaunchFuncArgs")?)
    }

    fn zeCommandListAppendLaunchKernelWithParameters(api, list, kernel: Id<Kernel>, groups: In<Extent>, _: usize) {
        launch(api, list, kernel, groups.get("pGroupCounts")?)
    }

    fn zeCommandListAppendLaunchKernelWithArguments(
        api, list, kernel: Id<Kernel>, groups: Extent, group_size: Extent, values: In<In<u8>>, _: usize,
    ) {
        let object = kernel::get(kernel)?;
        kernel::set_group_size(&object, group_size.0)?;
        arguments::set_all(api, &object, values)?;
        launch(api, list, kernel, groups)
    }

    fn zeCommandListAppendLaunchKernelIndirect(api, list, kernel: Id<Kernel>, groups: usize) {
        indirect(api, list, vec![kernel], groups, None)
    }

    fn zeCommandListAppendLaunchMultipleKernelsIndirect(
        api, list, kernel_count: u32, kernels: In<Id<Kernel>>, launch_count: usize, groups: usize,
    ) {
        indirect(api, list, kernels.list("phKernels", kernel_count as usize)?, groups, Some(launch_count))
    }
}
