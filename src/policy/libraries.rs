//! What libraries do on purpose, and their users can neither see nor repair.

use clsan_diagnostic::problem::host::HostProblem;
use clsan_diagnostic::{Diagnostic, Finding, Kind, Problem, Site, Stack};
use clsan_os::library;

use crate::symbolize::{Modules, frame_filter, stacks};

pub fn is_intended(diagnostic: &Diagnostic, modules: &mut Modules) -> bool {
    let Site::Host(stack) = &diagnostic.site else { return false };
    let is_through_runtime = frame_filter::is_through_sycl(stack) || frame_filter::is_through_openmp(stack);
    if let Problem::Host(HostProblem::Api(error)) = &diagnostic.problem {
        return match error.missing_kernel() {
            // PyOpenCL takes any attribute that a program lacks for a kernel, even its own private ones.
            Some(name) => name.starts_with('_') && stack.0.iter().any(|frame| frame_filter::is_pyopencl(&frame.module)),
            // Such a runtime probes the device with queries that it expects may fail, and knows what drivers tolerate.
            None => is_through_runtime && (error.is_failed_query() || error.is_tolerated()),
        };
    }
    match diagnostic.kind {
        // Intel's compiler links its own `memcpy` into the program. Copying an uninitialised value is no use of it.
        Kind::Uninitialized => {
            let innermost =
                stacks::resolve(stack, modules).into_iter().next().and_then(|frame| frame.location.function);
            innermost
                .is_some_and(|name| name.contains("intel") && ["memcpy", "memmove"].iter().any(|it| name.contains(it)))
        }
        Kind::Leak if is_through_runtime => !is_users_allocation(stack, modules),
        // OpenCV keeps its context, its programs and a pool of buffers until exit, and dpctl its programs and kernels.
        Kind::Leak => caller(stack).is_some_and(|module| is_opencv(module) || is_dpctl(module)),
        _ => false,
    }
}

/// `__builtin_bit_cast` compiles to the same code as a cast of a pointer, and only its source line tells them apart.
pub fn is_bit_cast(finding: &Finding) -> bool {
    let line = finding.location.as_ref().and_then(|place| place.source.as_deref());
    finding.kind == Kind::TypeMismatch && line.is_some_and(|line| line.contains("bit_cast"))
}

/// The module that made the OpenCL call.
fn caller(stack: &Stack) -> Option<&str> {
    let native = stack.0.iter().filter(|frame| frame.as_script().is_none());
    native.map(|frame| &*frame.module).find(|module| !frame_filter::is_opencl(module))
}

/// OpenCV's core library, or its Python module, into which the wheels link that library.
fn is_opencv(module: &str) -> bool {
    library::name_starts_with(module, "libopencv_core libopencv_world")
        || library::is_dll(module, "opencv_core opencv_world")
        || library::name_starts_with(module, "cv2.")
            && (module.ends_with(".so") || library::is_python_extension(module))
}

fn is_dpctl(module: &str) -> bool {
    library::name_starts_with(module, "libdpctlsyclinterface.") || library::is_dll(module, "dpctlsyclinterface")
}

/// All that a SYCL or OpenMP program can leak is what an allocation function gave it.
fn is_users_allocation(stack: &Stack, modules: &mut Modules) -> bool {
    let frames = stacks::resolve(stack, modules);
    // OpenMP's runtime makes its own heap as it loads the device code, which the first allocation may cause.
    if frames
        .iter()
        .filter_map(|frame| frame.location.function.as_deref())
        .any(|name| name.contains("DeviceTy::loadBinary"))
    {
        return false;
    }
    let mut calls = frames.windows(2).skip_while(|pair| !pair[0].is_opencl());
    let by_user = calls.find(|pair| !pair[1].is_runtime()).filter(|pair| pair[1].is_users());
    let called = by_user.and_then(|pair| pair[0].location.function.as_deref());
    called.and_then(|name| name.split(['(', '<']).next()).is_some_and(|name| name.contains("alloc"))
}

#[test]
#[cfg(driver)]
fn only_what_a_library_itself_created_is_its_own() {
    use clsan_diagnostic::problem::host::{AllocationKind, Leaked, ObjectError};
    let is_hidden = |modules: &[&str]| {
        let frames = modules.iter().map(|&module| clsan_diagnostic::Frame { module: module.into(), offset: 0 });
        let leaked = Leaked::Block(AllocationKind::CoarseSvm);
        let leak = ObjectError::Leak { leaked, bytes: Default::default(), piles_up: false };
        let site = Site::Host(Stack(frames.collect()));
        is_intended(&Diagnostic::at(site, Problem::Host(leak.into())), &mut Modules::default())
    };
    assert!(is_hidden(&[library::OPENCL_LOADER, "/lib/libopencv_core", "/home/a/app"]));
    assert!(is_hidden(&[library::OPENCL_LOADER, "/venv/cv2/cv2.abi3.so"]));
    assert!(is_hidden(&["OpenCL.dll", r"C:\venv\cv2\cv2.pyd"]) && is_hidden(&["OpenCL.dll", "opencv_world4100d.dll"]));
    assert!(!is_hidden(&["OpenCL.dll", r"C:\a\cv2.exe"]) && !is_hidden(&["OpenCL.dll", r"C:\a\opencv_core_test.exe"]));
    assert!(!is_hidden(&[library::OPENCL_LOADER, "/home/a/cv2_port/app"]));
    assert!(is_hidden(&["OpenCL.dll", "DPCTLSyclInterface.dll"]) && is_hidden(&["/a/libDPCTLSyclInterface.so.0"]));
    // The program's own call, from a callback that OpenCV runs.
    assert!(!is_hidden(&[library::OPENCL_LOADER, "/home/a/app", "/lib/libopencv_core"]));
}
