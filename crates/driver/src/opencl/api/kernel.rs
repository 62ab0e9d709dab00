//! Creating and querying kernel objects.

use std::ffi::c_char;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clsan_diagnostic::problem::host::Subject;
use clsan_diagnostic::wording::host::list_kernels;
use clsan_engine::{ImageAccess, Parameter, ParameterKind, Space};
use clsan_runtime::objects::{Kernel, Program};
use clsan_runtime::settings;
use opencl_sys::*;

use super::program;
use crate::limits;
use crate::opencl::abi::{DeviceId, Id, In, Info, Out, Reply, unknown_query};
use crate::opencl::error::Result;

query!(clGetKernelInfo(kernel: Id<Kernel>) = kernel_info);

fn kernel_info(kernel: Id<Kernel>, name: cl_uint) -> Result<Info> {
    let kernel = kernel.get()?;
    Ok(match name {
        CL_KERNEL_FUNCTION_NAME => Info::text(&kernel.info().symbol),
        CL_KERNEL_NUM_ARGS => Info::uint(kernel.info().parameters.len() as cl_uint),
        CL_KERNEL_REFERENCE_COUNT => Info::uint(kernel.handle.references()),
        CL_KERNEL_CONTEXT => Info::of(Id::of(&*kernel.program.context)),
        CL_KERNEL_PROGRAM => Info::of(Id::of(&*kernel.program)),
        CL_KERNEL_ATTRIBUTES => Info::text(&kernel.info().attributes),
        _ => return Err(unknown_query(name)),
    })
}

pub fn parameter(kernel: &Kernel, index: cl_uint) -> Result<&Parameter> {
    let name = &kernel.name;
    let parameters = &kernel.info().parameters;
    parameters.get(index as usize).ok_or_else(|| {
        error!(
            CL_INVALID_ARG_INDEX,
            "there is no argument {index}: kernel `{name}` takes {}, counted from 0",
            parameters.len()
        )
    })
}

fn type_qualifiers(parameter: &Parameter) -> u64 {
    let ParameterKind::Pointer(space) = parameter.kind else { return CL_KERNEL_ARG_TYPE_NONE.into() };
    let bit = |is_set, bit: u32| if is_set { u64::from(bit) } else { 0 };
    bit(parameter.is_const || space == Space::Constant, CL_KERNEL_ARG_TYPE_CONST)
        | bit(parameter.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT)
        | bit(parameter.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE)
}

query!(clGetKernelArgInfo(kernel: Id<Kernel>, index: cl_uint) = kernel_arg_info);

fn kernel_arg_info(kernel: Id<Kernel>, index: cl_uint, name: cl_uint) -> Result<Info> {
    let kernel = kernel.get()?;
    let parameter = parameter(&kernel, index)?;
    if kernel.program.hides_argument_info.load(Relaxed) {
        // No finding: language bindings probe for this, and no query tells them beforehand whether it is available.
        return Err(
            error!(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "the program was built without -cl-kernel-arg-info").quiet()
        );
    }
    Ok(match name {
        CL_KERNEL_ARG_NAME => Info::text(&parameter.name),
        CL_KERNEL_ARG_TYPE_NAME => Info::text(&parameter.type_name),
        CL_KERNEL_ARG_TYPE_QUALIFIER => Info::ulong(type_qualifiers(parameter)),
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => Info::uint(match parameter.kind {
            ParameterKind::Pointer(Space::Local) => CL_KERNEL_ARG_ADDRESS_LOCAL,
            ParameterKind::Pointer(Space::Constant) => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ParameterKind::Pointer(_) | ParameterKind::Image { .. } => CL_KERNEL_ARG_ADDRESS_GLOBAL,
            ParameterKind::Value { .. } | ParameterKind::Sampler => CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => Info::uint(match parameter.kind {
            ParameterKind::Image { access: ImageAccess::ReadOnly, .. } => CL_KERNEL_ARG_ACCESS_READ_ONLY,
            ParameterKind::Image { access: ImageAccess::WriteOnly, .. } => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            ParameterKind::Image { access: ImageAccess::ReadWrite, .. } => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            _ => CL_KERNEL_ARG_ACCESS_NONE,
        }),
        _ => return Err(unknown_query(name)),
    })
}

/// The device may be null if the context has only one.
fn check_device(kernel: &Kernel, device: DeviceId) -> Result {
    let devices = &kernel.program.context.devices;
    if device == DeviceId::NULL && devices.len() == 1 { Ok(()) } else { device.among(devices, "kernel").map(drop) }
}

fn max_group_size(kernel: &Kernel) -> usize {
    let max = settings().limits.max_work_group_size;
    kernel.info().required_group_size.map_or(max, |size| size.iter().product::<u64>().min(max)) as usize
}

query!(clGetKernelWorkGroupInfo(kernel: Id<Kernel>, device: DeviceId) = kernel_work_group_info);

fn kernel_work_group_info(kernel: Id<Kernel>, device: DeviceId, name: cl_uint) -> Result<Info> {
    let kernel = kernel.get()?;
    check_device(&kernel, device)?;
    Ok(match name {
        CL_KERNEL_WORK_GROUP_SIZE => Info::size(max_group_size(&kernel)),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => Info::list(&kernel.info().required_group_size.unwrap_or([0; 3])),
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Info::size(limits::preferred_group_multiple()),
        CL_KERNEL_LOCAL_MEM_SIZE => Info::ulong(kernel.local_bytes(kernel.arguments.lock().iter().flatten())),
        CL_KERNEL_SPILL_MEM_SIZE_INTEL => Info::ulong(0),
        CL_KERNEL_PRIVATE_MEM_SIZE => Info::ulong(kernel.code.usage().private_bytes),
        _ => return Err(unknown_query(name)),
    })
}

entry_points! {
    fn clCreateKernel(api, program: Id<Program>, name: In<c_char>) -> Arc<Kernel> {
        let program = program.get()?;
        let executable = program::executable(&program)?;
        let name = name.text("kernel_name")?;
        let code = program.build.lock().kernels.get(&name).cloned();
        let Some(code) = code else {
            let help = list_kernels("program", &program::kernel_names(&executable));
            let error = error!(CL_INVALID_KERNEL_NAME, "there is no kernel `{name}`");
            return Err(error.help(help).about(Subject::MissingKernel(name)));
        };
        Ok(Kernel::new(api.call(), program, executable, code))
    }

    fn clCreateKernelsInProgram(
        api, program: Id<Program>, capacity: cl_uint, kernels: Out<Id<Kernel>>, count: Out<cl_uint>,
    ) {
        let program = program.get()?;
        let executable = program::executable(&program)?;
        let all = executable.kernels();
        ensure!(
            kernels.is_null() || capacity as usize >= all.len(),
            CL_INVALID_VALUE,
            "the program has {} kernels, but `num_kernels` is {capacity}",
            all.len()
        );
        count.set("num_kernels_ret", all.len() as cl_uint)?;
        if kernels.is_null() {
            return Ok(());
        }
        let make = |code| Id::of(&*Kernel::new(api.call(), program.clone(), executable.clone(), code));
        kernels.set_all("kernels", &all.iter().cloned().map(make).collect::<Vec<_>>())
    }

    fn clCloneKernel(api, kernel: Id<Kernel>) -> Arc<Kernel> {
        Ok(kernel.get()?.duplicate(api.call()))
    }

    fn clRetainKernel(_, kernel: Id<Kernel>) {
        kernel.retain()
    }

    fn clReleaseKernel(_, kernel: Id<Kernel>) {
        kernel.release().map(drop)
    }

    fn clGetKernelSubGroupInfo(
        _, kernel: Id<Kernel>, device: DeviceId, name: cl_uint, input_size: usize, input: In<usize>, capacity: usize,
        value: Out<u8>, size: Out<usize>,
    ) {
        const WORD: usize = size_of::<usize>();
        let kernel = kernel.get()?;
        check_device(&kernel, device)?;
        let full = kernel.info().sub_groups().size();
        let product = |max_words| {
            let is_whole = input_size.is_multiple_of(WORD) && (1..=max_words).contains(&(input_size / WORD));
            ensure!(
                is_whole,
                CL_INVALID_VALUE,
                "`input_value_size` is {input_size}, not that of 1 to {max_words} `size_t`"
            );
            Ok(input.list("input_value", input_size / WORD)?.into_iter().fold(1, usize::saturating_mul))
        };
        Reply(capacity, value, size).send(match name {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE if kernel.info().required_sub_groups.is_some() => {
                product(3).map(|_| Info::size(full))?
            }
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => Info::size(product(3)?.min(full)),
            CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => Info::size(product(3)?.div_ceil(full)),
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
                let items = product(1)?.saturating_mul(full);
                let local = if (1..=max_group_size(&kernel)).contains(&items) { [items, 1, 1] } else { [0; 3] };
                Info::list(&local[..if value.is_null() { 3 } else { (capacity / WORD).clamp(1, 3) }])
            }
            CL_KERNEL_MAX_NUM_SUB_GROUPS => Info::size(max_group_size(&kernel).div_ceil(full)),
            CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => Info::size(kernel.info().required_sub_groups.map_or(0, |_| full)),
            CL_KERNEL_COMPILE_NUM_SUB_GROUPS => Info::size(0),
            _ => return Err(unknown_query(name)),
        })
    }
}
