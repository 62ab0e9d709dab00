//! Creating and querying programs.

use std::ffi::c_char;
use std::sync::Arc;

use clsan_engine::spirv::Spirv;
use clsan_engine::{self as engine, decode_binary, encode_binary};
use clsan_runtime::findings;
use clsan_runtime::objects::{Context, Program};
use opencl_sys::*;

use super::{context, device};
use crate::opencl::abi::{DeviceId, Id, In, Info, Out, Reply, unknown_query};
use crate::opencl::error::{Result, code_of};

pub fn executable(program: &Program) -> Result<Arc<engine::Program>> {
    let executable = program.build.lock().executable.clone();
    executable.ok_or_else(|| error!(CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built successfully"))
}

fn binary(program: &Program) -> Vec<u8> {
    let binary = program.build.lock().binary.clone();
    binary.map(|(kind, units)| encode_binary(kind, &units)).unwrap_or_default()
}

/// `param_value` holds one pointer for each device, and the binary is written where each points.
fn send_binaries(program: &Program, reply: Reply) -> Result {
    reply.check_capacity(program.devices.len() * size_of::<usize>())?;
    if reply.1.is_null() {
        return Ok(());
    }
    let binary = binary(program);
    let targets = reply.1.as_input::<Out<u8>>().list("param_value", program.devices.len())?;
    targets.into_iter().try_for_each(|target| target.set_all("param_value[i]", &binary))
}

pub fn kernel_names(executable: &engine::Program) -> Vec<&str> {
    executable.kernels().iter().map(|kernel| kernel.info().symbol.as_str()).collect()
}

entry_points! {
    fn clCreateProgramWithSource(
        api, context: Id<Context>, count: cl_uint, strings: In<In<c_char>>, lengths: In<usize>,
    ) -> Arc<Program> {
        let context = context.get()?;
        ensure!(count > 0, CL_INVALID_VALUE, "`count` is 0");
        let strings = strings.list("strings", count as usize)?;
        let lengths =
            if lengths.is_null() { vec![0; strings.len()] } else { lengths.list("lengths", strings.len())? };
        let mut source = Vec::new();
        for (string, length) in strings.into_iter().zip(lengths) {
            let bytes =
                if length == 0 { string.bytes("strings[i]")? } else { string.cast().list("strings[i]", length)? };
            // Lengths often include the terminating NUL, or are those of a whole array.
            source.extend(bytes.into_iter().take_while(|&byte| byte != 0));
        }
        let devices = context.devices.clone();
        Ok(Program::new(api.call(), context, devices, Some(source), None))
    }

    fn clCreateProgramWithBinary(
        api, context: Id<Context>, count: cl_uint, devices: In<DeviceId>, lengths: In<usize>, binaries: In<In<u8>>,
        statuses: Out<cl_int>,
    ) -> Arc<Program> {
        let context = context.get()?;
        let devices = device::list(count, devices, &context.devices, "context")?;
        ensure!(!devices.is_empty(), CL_INVALID_VALUE, "no device is given");
        let lengths = lengths.list("lengths", devices.len())?;
        let binaries = binaries.list("binaries", devices.len())?;
        let decode = |(binary, length): (In<u8>, usize)| {
            ensure!(length > 0, CL_INVALID_VALUE, "a binary has length 0");
            decode_binary(&binary.list("binaries[i]", length)?).map_err(|reason| {
                // A program with a cache of binaries expects this, and goes back to its source.
                findings::notice(&format!("a program binary was refused, as clsan runs only its own: {reason}"));
                error!(CL_INVALID_BINARY, "{reason}").quiet()
            })
        };
        let decoded: Vec<_> = binaries.into_iter().zip(lengths).map(decode).collect();
        let codes: Vec<_> = decoded
            .iter()
            .map(|binary| binary.as_ref().map_or_else(|error| code_of(error.cause()).number, |_| CL_SUCCESS))
            .collect();
        statuses.set_all("binary_status", &codes)?;
        let binary = decoded.into_iter().collect::<Result<Vec<_>>>()?.into_iter().next();
        Ok(Program::new(api.call(), context, devices, None, binary))
    }

    fn clRetainProgram(_, program: Id<Program>) {
        program.retain()
    }

    fn clReleaseProgram(_, program: Id<Program>) {
        program.release().map(drop)
    }

    fn clGetProgramInfo(_, program: Id<Program>, name: cl_uint, capacity: usize, value: Out<u8>, size: Out<usize>) {
        let program = program.get()?;
        let reply = Reply(capacity, value, size);
        let info = match name {
            CL_PROGRAM_REFERENCE_COUNT => Info::uint(program.handle.references()),
            CL_PROGRAM_CONTEXT => Info::of(Id::of(&*program.context)),
            CL_PROGRAM_NUM_DEVICES => Info::uint(program.devices.len() as cl_uint),
            CL_PROGRAM_DEVICES => context::device_ids(&program.devices),
            CL_PROGRAM_SOURCE => Info::text(program.source.as_deref().unwrap_or_default()),
            CL_PROGRAM_IL => Info::list(&program.spirv.lock().as_ref().map(Spirv::to_bytes).unwrap_or_default()),
            CL_PROGRAM_BINARY_SIZES => Info::list(&vec![binary(&program).len(); program.devices.len()]),
            CL_PROGRAM_BINARIES => return send_binaries(&program, reply),
            CL_PROGRAM_NUM_KERNELS => Info::size(executable(&program)?.kernels().len()),
            CL_PROGRAM_KERNEL_NAMES => Info::text(kernel_names(&*executable(&program)?).join(";")),
            CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => Info::flag(false),
            _ => return Err(unknown_query(name)),
        };
        reply.send(info)
    }
}
