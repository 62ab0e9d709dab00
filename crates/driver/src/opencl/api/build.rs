//! Building, compiling and linking programs. Each is synchronous, and runs its callback before it returns.

use std::ffi::c_char;
use std::sync::atomic::Ordering::Relaxed;

use clsan_engine::{BinaryKind, BuildStage};
use clsan_runtime::objects::{BuildStatus, Context, Program, Request};
use opencl_sys::*;

use super::context;
use super::device::{self, nullness};
use crate::opencl::abi::{Api, DeviceId, Id, In, Info, Out, Reply, UserData, produce, unknown_query};
use crate::opencl::error::{Error, Result};

type Notify = Option<extern "C" fn(Id<Program>, UserData)>;

const LINK_OPTIONS: [&str; 9] = [
    "-create-library",
    "-enable-link-options",
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-no-signed-zeroes",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-no-subgroup-ifp",
];

fn read_options(options: In<c_char>) -> Result<String> {
    if options.is_null() { Ok(String::new()) } else { options.text("options") }
}

/// Reads compiler options. As on other drivers, null options keep the kernels' argument information.
fn compiler_options(program: &Program, options: In<c_char>) -> Result<String> {
    let text = read_options(options)?;
    let is_wanted = options.is_null() || text.split_whitespace().any(|option| option == "-cl-kernel-arg-info");
    program.hides_argument_info.store(program.source.is_some() && !is_wanted, Relaxed);
    Ok(text)
}

/// The runtime reports a failed build, so the error returned for it makes no finding.
fn run(api: &Api, program: &Program, request: Request, options: String, notify: Notify, data: UserData) -> Result {
    let kernels = program.kernel_objects();
    ensure!(
        kernels == 0,
        CL_INVALID_OPERATION,
        "the program cannot be built again while it has kernel objects ({kernels} left)"
    );
    ensure!(program.begin_build(), CL_INVALID_OPERATION, "another build of the program is under way");
    let (bad_options, failure) = match request {
        Request::Build => (code!(CL_INVALID_BUILD_OPTIONS), code!(CL_BUILD_PROGRAM_FAILURE)),
        Request::Compile { .. } => (code!(CL_INVALID_COMPILER_OPTIONS), code!(CL_COMPILE_PROGRAM_FAILURE)),
        Request::Link { .. } => (code!(CL_INVALID_LINKER_OPTIONS), code!(CL_LINK_PROGRAM_FAILURE)),
    };
    let call = api.call();
    let result = api.untracked(|| program.run(call, request, options));
    if let Some(notify) = notify {
        notify(Id::of(program), data);
    }
    let code = |stage| match stage {
        BuildStage::Options => bad_options,
        BuildStage::Resource => code!(CL_OUT_OF_HOST_MEMORY),
        _ => failure,
    };
    result.map_err(|stage| Error::new(code(stage), String::new()).quiet())
}

/// Whether the options ask for a library.
fn check_link_options(options: &str) -> Result<bool> {
    // Programs pass their compiler options here too, and drivers accept the harmless ones.
    let is_known = |option: &&str| {
        LINK_OPTIONS.contains(option)
            || ["-cl-", "-g", "-w", "-W", "-D", "-I", "-O"].iter().any(|start| option.starts_with(start))
    };
    let mut words = options.split_whitespace();
    while let Some(option) = words.next() {
        ensure!(is_known(&option), CL_INVALID_LINKER_OPTIONS, "`{option}` is not a linker option");
        if matches!(option, "-D" | "-I") {
            words.next();
        }
    }
    let has = |wanted| options.split_whitespace().any(|option| option == wanted);
    ensure!(
        has("-create-library") || !has("-enable-link-options"),
        CL_INVALID_LINKER_OPTIONS,
        "-enable-link-options needs -create-library"
    );
    Ok(has("-create-library"))
}

pub extern "C" fn clLinkProgram(
    context: Id<Context>,
    count: cl_uint,
    devices: In<DeviceId>,
    options: In<c_char>,
    input_count: cl_uint,
    inputs: In<Id<Program>>,
    notify: Notify,
    data: UserData,
    code: Out<cl_int>,
) -> Id<Program> {
    // A failed link still returns a program, so that its log can be read.
    let mut linked = Id::at(0);
    produce("clLinkProgram", code, |api| {
        let context = context.get()?;
        let devices = device::list(count, devices, &context.devices, "context")?;
        data.check_has(notify.is_some())?;
        ensure!(input_count > 0, CL_INVALID_VALUE, "there are no programs to link");
        let mut units = Vec::new();
        for (index, input) in inputs.list("input_programs", input_count as usize)?.into_iter().enumerate() {
            let input = input.get()?;
            context::check_same(&context, &input.context, "program")?;
            match input.build.lock().binary.clone() {
                Some((BinaryKind::Object | BinaryKind::Library, more)) => units.extend(more),
                _ => return Err(error!(CL_INVALID_OPERATION, "program {index} is not a compiled object or a library")),
            }
        }
        let options = read_options(options)?;
        let library = check_link_options(&options)?;
        let devices = if devices.is_empty() { context.devices.clone() } else { devices };
        let program = Program::new(api.call(), context, devices, None, None);
        linked = Id::of(&*program);
        run(api, &program, Request::Link { units, library }, options, notify, data)?;
        Ok(program)
    });
    linked
}

query!(clGetProgramBuildInfo(program: Id<Program>, device: DeviceId) = program_build_info);

fn program_build_info(program: Id<Program>, device: DeviceId, name: cl_uint) -> Result<Info> {
    let program = program.get()?;
    device.among(&program.context.devices, "program")?;
    let build = program.build.lock().clone();
    Ok(match name {
        CL_PROGRAM_BUILD_STATUS => Info::of(match build.status {
            BuildStatus::None => CL_BUILD_NONE,
            BuildStatus::InProgress => CL_BUILD_IN_PROGRESS,
            BuildStatus::Failed => CL_BUILD_ERROR,
            BuildStatus::Succeeded => CL_BUILD_SUCCESS,
        }),
        CL_PROGRAM_BUILD_OPTIONS => Info::text(build.options),
        CL_PROGRAM_BUILD_LOG => Info::text(build.log),
        CL_PROGRAM_BINARY_TYPE => Info::uint(match build.binary {
            None => CL_PROGRAM_BINARY_TYPE_NONE,
            Some((BinaryKind::Object, _)) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Some((BinaryKind::Library, _)) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Some((BinaryKind::Executable, _)) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            Info::size(build.executable.map_or(0, |executable| executable.global_bytes() as usize))
        }
        _ => return Err(unknown_query(name)),
    })
}

entry_points! {
    fn clBuildProgram(
        api, program: Id<Program>, count: cl_uint, devices: In<DeviceId>, options: In<c_char>, notify: Notify,
        data: UserData,
    ) {
        let program = program.get()?;
        device::list(count, devices, &program.devices, "program")?;
        data.check_has(notify.is_some())?;
        let has_input = program.can_be_compiled() || program.build.lock().binary.is_some();
        ensure!(has_input, CL_INVALID_OPERATION, "the program has neither source nor a binary");
        run(api, &program, Request::Build, compiler_options(&program, options)?, notify, data)
    }

    fn clCompileProgram(
        api, program: Id<Program>, count: cl_uint, devices: In<DeviceId>, options: In<c_char>, header_count: cl_uint,
        headers: In<Id<Program>>, names: In<In<c_char>>, notify: Notify, data: UserData,
    ) {
        let program = program.get()?;
        device::list(count, devices, &program.devices, "program")?;
        data.check_has(notify.is_some())?;
        for (list, is_null) in [("input_headers", headers.is_null()), ("header_include_names", names.is_null())] {
            ensure!(
                is_null == (header_count == 0),
                CL_INVALID_VALUE,
                "`{list}` is {}, and there are {header_count} headers",
                nullness(is_null)
            );
        }
        ensure!(program.can_be_compiled(), CL_INVALID_OPERATION, "the program has no source");
        let names = names.list("header_include_names", header_count as usize)?;
        let headers = headers.list("input_headers", names.len())?.into_iter().zip(names).map(|(header, name)| {
            let source = header.get()?.source.clone();
            let name = name.text("header_include_names[i]")?;
            let source =
                source.ok_or_else(|| error!(CL_INVALID_OPERATION, "the program for header `{name}` has no source"))?;
            Ok((name, source))
        });
        let request = Request::Compile { headers: headers.collect::<Result<_>>()? };
        run(api, &program, request, compiler_options(&program, options)?, notify, data)
    }
}
