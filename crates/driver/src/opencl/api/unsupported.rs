//! The functions of optional features that the device lacks. Each fails as the specification prescribes.

use std::sync::Arc;

use clsan_diagnostic::Kind;
use clsan_runtime::objects::{Context, Memory, Program, Queue};
use opencl_sys::*;

use crate::opencl::abi::{DeviceId, Id, Out, produce, status};
use crate::opencl::error::Error;

/// A parameter that does not matter to the answer.
type Unused = usize;

fn unsupported(feature: &str) -> Error {
    error!(CL_INVALID_OPERATION, "clsan's device has no {feature}").kind(Kind::Unsupported)
}

fn shared_object(code: Out<cl_int>) -> usize {
    produce("clCreateFrom…", code, |_| {
        Err::<usize, _>(unsupported("sharing with OpenGL or EGL").recode(code!(CL_INVALID_CONTEXT)))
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

entry_points! {
    fn clCreateSubDevices(_, device: DeviceId, _: Unused, _: cl_uint, _: Unused, count: Out<cl_uint>) {
        device.get()?;
        count.set("num_devices_ret", 0)?;
        Err(error!(CL_INVALID_VALUE, "the device cannot be partitioned").quiet())
    }

    fn clCreateProgramWithBuiltInKernels(_, context: Id<Context>, _: cl_uint, _: Unused, _: Unused) -> Arc<Program> {
        context.get().and(Err(error!(CL_INVALID_VALUE, "the device has no built-in kernels")))
    }

    fn clSetProgramReleaseCallback(_, program: Id<Program>) {
        program.get().and(Err(unsupported("destructors for program-scope variables").quiet()))
    }

    fn clCreatePipe(_, context: Id<Context>, _: u64, _: cl_uint, _: cl_uint, _: Unused) -> Arc<Memory> {
        context.get().and(Err(unsupported("pipes")))
    }

    fn clGetPipeInfo(_, pipe: Id<Memory>) {
        pipe.get().and(Err(error!(CL_INVALID_MEM_OBJECT, "the object is no pipe").quiet()))
    }

    fn clSetDefaultDeviceCommandQueue(_, context: Id<Context>) {
        context.get().and(Err(unsupported("queues of its own")))
    }

    fn clEnqueueNativeKernel(_, queue: Id<Queue>) {
        queue.get().and(Err(unsupported("native kernels")))
    }
}
