//! The functions of optional features that the device lacks. Each fails as the specification prescribes.

use clsan_diagnostic::Kind;
use clsan_runtime::objects::{Context, Memory, Program, Queue};
use opencl_sys::*;

use crate::opencl::abi::{DeviceId, Id, Out, create, produce, status};
use crate::opencl::error::Error;

/// A parameter that does not matter to the answer.
type Unused = usize;

fn unsupported(feature: &str) -> Error {
    error!(CL_INVALID_OPERATION, "clsan's device has no {feature}").kind(Kind::Unsupported)
}

pub extern "C" fn clCreateSubDevices(
    device: DeviceId,
    _: Unused,
    _: cl_uint,
    _: Unused,
    count: Out<cl_uint>,
) -> cl_int {
    status("clCreateSubDevices", |_| {
        device.get()?;
        count.set("num_devices_ret", 0)?;
        Err(error!(CL_INVALID_VALUE, "the device cannot be partitioned").quiet())
    })
}

pub extern "C" fn clCreateProgramWithBuiltInKernels(
    context: Id<Context>,
    _: cl_uint,
    _: Unused,
    _: Unused,
    code: Out<cl_int>,
) -> Id<Program> {
    create("clCreateProgramWithBuiltInKernels", code, |_| {
        context.get().and(Err(error!(CL_INVALID_VALUE, "the device has no built-in kernels")))
    })
}

pub extern "C" fn clSetProgramReleaseCallback(program: Id<Program>) -> cl_int {
    status("clSetProgramReleaseCallback", |_| {
        program.get().and(Err(unsupported("destructors for program-scope variables").quiet()))
    })
}

pub extern "C" fn clCreatePipe(
    context: Id<Context>,
    _: u64,
    _: cl_uint,
    _: cl_uint,
    _: Unused,
    code: Out<cl_int>,
) -> Id<Memory> {
    create("clCreatePipe", code, |_| context.get().and(Err(unsupported("pipes"))))
}

pub extern "C" fn clGetPipeInfo(pipe: Id<Memory>) -> cl_int {
    status("clGetPipeInfo", |_| pipe.get().and(Err(error!(CL_INVALID_MEM_OBJECT, "the object is no pipe").quiet())))
}

pub extern "C" fn clSetDefaultDeviceCommandQueue(context: Id<Context>) -> cl_int {
    status("clSetDefaultDeviceCommandQueue", |_| context.get().and(Err(unsupported("queues of its own"))))
}

pub extern "C" fn clEnqueueNativeKernel(queue: Id<Queue>) -> cl_int {
    status("clEnqueueNativeKernel", |_| queue.get().and(Err(unsupported("native kernels"))))
}

fn shared_object(code: Out<cl_int>) -> usize {
    produce("clCreateFrom…", code, |_| {
        Err(unsupported("sharing with OpenGL or EGL").recode(code!(CL_INVALID_CONTEXT)))
    })
}

/// These three serve all functions that wrap a graphics object, by their number of parameters.
pub extern "C" fn shared_object_3(_: Unused, _: Unused, code: Out<cl_int>) -> usize {
    shared_object(code)
}

pub extern "C" fn shared_object_4(_: Unused, _: Unused, _: Unused, code: Out<cl_int>) -> usize {
    shared_object(code)
}

pub extern "C" fn shared_object_6(_: Unused, _: Unused, _: Unused, _: Unused, _: Unused, code: Out<cl_int>) -> usize {
    shared_object(code)
}

/// Fills the remaining dispatch slots, those of extensions that the device does not offer.
pub extern "C" fn any_call() -> cl_int {
    status("an extension's function", |_| Err(unsupported("such extension").quiet()))
}
