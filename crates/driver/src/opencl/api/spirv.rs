//! Programs made from SPIR-V, their specialization constants, and the variables that the host can reach.

use std::ffi::c_char;
use std::sync::Arc;

use clsan_diagnostic::Kind;
use clsan_engine::spirv::{MINOR_VERSIONS, SpecializeError, Spirv};
use clsan_runtime::commands::{Enqueue, TransferEnd};
use clsan_runtime::memory::{Span, explain_out_of_memory};
use clsan_runtime::objects::{Context, Event, Program, Queue};
use clsan_runtime::order::Task;
use opencl_sys::*;

use super::enqueue::Direction;
use super::memory::host_span;
use super::{context, imitation, program};
use crate::opencl::abi::{DeviceId, Id, In, Info, Out};
use crate::opencl::error::Result;

pub fn version_names() -> Info {
    Info::text(MINOR_VERSIONS.map(|minor| format!("SPIR-V_1.{minor}")).collect::<Vec<_>>().join(" "))
}

pub fn versions() -> Info {
    Info::versions(MINOR_VERSIONS.map(|minor| ("SPIR-V", make_version(1, minor, 0))))
}

/// Copies between the host and a variable, for `cl_intel_global_variable_access`.
fn transfer(
    enqueue: &Enqueue,
    direction: Direction,
    program: Id<Program>,
    name: In<c_char>,
    offset: usize,
    size: usize,
    pointer: usize,
) -> Result<Arc<Task>> {
    let program = program.get()?;
    let name = name.text("name")?;
    context::check_same(&enqueue.queue.context, &program.context, "program")?;
    let executable = program::executable(&program)?;
    let variable = executable.host_variable(&name);
    let variable = variable.ok_or_else(|| error!(CL_INVALID_ARG_VALUE, "the program has no variable `{name}`"))?;
    ensure!(
        size > 0 && offset.checked_add(size).is_some_and(|end| end <= variable.size),
        CL_INVALID_VALUE,
        "{size} bytes at offset {offset} do not lie within the {} bytes of `{name}`",
        variable.size
    );
    let host = TransferEnd::host(enqueue.call, host_span("ptr", pointer, Span::linear(0..size))?, None);
    let start = variable.offset + offset;
    enqueue
        .copy_variable(variable.allocation.clone(), start..start + size, host, direction == Direction::FromHost)
        .ok_or_else(|| error!(CL_OUT_OF_RESOURCES, "{}", explain_out_of_memory(size)))
}

entry_points! {
    fn clCreateProgramWithIL(api, context: Id<Context>, il: In<u8>, length: usize) -> Arc<Program> {
        let context = context.get()?;
        ensure!(imitation::takes_spirv(), CL_INVALID_OPERATION, "the device takes no SPIR-V");
        ensure!(length > 0, CL_INVALID_VALUE, "the module has length 0");
        let bytes = il.list("il", length)?;
        let module = api.untracked(|| Spirv::new(&bytes)).map_err(|why| {
            error!(CL_INVALID_VALUE, "the SPIR-V module cannot be read: {why}").kind(Kind::BuildError)
        })?;
        let devices = context.devices.clone();
        let program = Program::new(api.call(), context, devices, None, None);
        *program.spirv.lock() = Some(module);
        Ok(program)
    }

    fn clGetDeviceGlobalVariablePointerINTEL(
        api, device: DeviceId, program: Id<Program>, name: In<c_char>, size: Out<usize>, pointer: Out<usize>,
    ) {
        let program = program.get()?;
        device.among(&program.devices, "program")?;
        let name = name.text("global_variable_name")?;
        program::executable(&program)?;
        // OpenMP's plugin asks for variables that only some programs have.
        let missing = || error!(CL_INVALID_ARG_VALUE, "the program has no variable `{name}`").quiet();
        let addresses = program.variable_addresses(api.call(), &name).ok_or_else(missing)?;
        size.set("global_variable_size_ret", addresses.len())?;
        pointer.set("global_variable_pointer_ret", addresses.start)
    }

    fn clSetProgramSpecializationConstant(_, program: Id<Program>, id: cl_uint, size: usize, value: In<u8>) {
        let program = program.get()?;
        let value = value.list("spec_value", size)?;
        let mut module = program.spirv.lock();
        let module =
            module.as_mut().ok_or_else(|| error!(CL_INVALID_PROGRAM, "the program was not made from SPIR-V"))?;
        module.specialize(id, &value).map_err(|error| match error {
            SpecializeError::NoSuchConstant => {
                error!(CL_INVALID_SPEC_ID, "the module has no constant with the id {id}")
            }
            SpecializeError::WrongSize { expected } => {
                error!(CL_INVALID_VALUE, "constant {id} takes {expected} bytes, but is given {size}")
            }
        })
    }
}

commands! {
    #[command(CL_COMMAND_READ_BUFFER, blocking)]
    fn clEnqueueReadGlobalVariableINTEL(
        enqueue, program: Id<Program>, name: In<c_char>, blocking: cl_bool, size: usize, offset: usize, pointer: usize,
    ) {
        transfer(enqueue, Direction::ToHost, program, name, offset, size, pointer)
    }

    #[command(CL_COMMAND_WRITE_BUFFER, blocking)]
    fn clEnqueueWriteGlobalVariableINTEL(
        enqueue, program: Id<Program>, name: In<c_char>, blocking: cl_bool, size: usize, offset: usize, pointer: usize,
    ) {
        transfer(enqueue, Direction::FromHost, program, name, offset, size, pointer)
    }
}
