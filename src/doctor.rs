//! `clsan doctor`: what is installed, what is missing, and the command that fixes it.

use std::ffi::OsStr;
use std::process::{Command, Stdio};

use crate::error::FAILURE_STATUS;
use crate::launch::driver::Driver;

/// What was found, or what is wrong and how to fix it.
type Verdict = Result<String, String>;

/// Returns the exit status.
pub fn examine() -> u8 {
    let verdicts = [("clang", clang()), ("LLVM", llvm()), ("loader", loader()), ("driver", driver())];
    let mut text = format!("clsan {}\n", env!("CARGO_PKG_VERSION"));
    let mut row = |state: &str, part: &str, detail: &str| text += &format!("{state:8} {part:7} {detail}\n");
    for (part, verdict) in &verdicts {
        match verdict {
            Ok(found) => row("ok", part, found),
            Err(problem) => row("MISSING", part, problem),
        }
    }
    if let Ok(clang) = clsan_toolchain::find_clang() {
        match clsan_toolchain::find_libclang(&clang) {
            Ok(library) => row("ok", "lint", &library.to_string_lossy()),
            Err(problem) => row("optional", "lint", &problem.to_string()),
        }
    }
    for device in crate::launch::vendor::list() {
        row("optional", "device", &device);
    }
    let ready = verdicts.iter().all(|(_, verdict)| verdict.is_ok());
    text += if ready { "Ready: run `clsan ./your-program`.\n" } else { "clsan cannot check programs yet.\n" };
    crate::output::print_stdout(text);
    if ready { 0 } else { FAILURE_STATUS }
}

fn clang() -> Verdict {
    let clang = clsan_toolchain::find_clang().map_err(|missing| missing.to_string())?;
    // An empty file is enough to need the SPIR target and the OpenCL headers.
    let mut trial = Command::new(&clang.path);
    trial.args(["-x", "cl", "--target=spir64", "-fsyntax-only", "-"]).stdin(Stdio::null());
    let problem = match trial.output() {
        Ok(output) if output.status.success() => return Ok(format!("{}, {}", clang.major, clang.path.display())),
        Ok(output) => String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("it failed").to_owned(),
        Err(error) => error.to_string(),
    };
    let install = clsan_toolchain::install_command();
    Err(format!("{} cannot compile OpenCL C: {problem}; run `{install}`", clang.path.display()))
}

fn llvm() -> Verdict {
    let llvm = clsan_toolchain::find_llvm().map_err(|missing| missing.to_string())?;
    load(&llvm.path, "LLVMOrcCreateLLJIT")
        .map_err(|why| format!("{why}; run `{}`", clsan_toolchain::install_command()))?;
    Ok(format!("{}, {}", llvm.major, llvm.path.display()))
}

fn loader() -> Verdict {
    const NAME: &str = "libOpenCL.so.1";
    load(NAME, "clGetPlatformIDs").map_err(|why| format!("{why}; run `sudo apt install ocl-icd-opencl-dev`"))?;
    Ok(NAME.into())
}

fn driver() -> Verdict {
    let library = Driver::install().map_err(|error| error.to_string())?.library();
    load(&library, "clGetExtensionFunctionAddress")?;
    Ok(library.display().to_string())
}

fn load(path: impl AsRef<OsStr>, function: &str) -> Result<(), String> {
    // SAFETY: these are the libraries that a checked program would load, and nothing in them is called.
    let library = unsafe { libloading::Library::new(path) }.map_err(|error| error.to_string())?;
    // SAFETY: the symbol is only looked up.
    let found = unsafe { library.get::<*const ()>(function.as_bytes()) }.map(drop).map_err(|error| error.to_string());
    // LLVM does not survive being unloaded.
    std::mem::forget(library);
    found
}
