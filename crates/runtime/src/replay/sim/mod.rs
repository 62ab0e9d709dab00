//! Oclgrind's `.sim` files: a program, a kernel, the sizes, and a header with values for each argument.

mod argument;
mod header;
mod number;
mod words;

use std::path::Path;

use argument::Dump;
use clsan_diagnostic::{Diagnostic, Frame, Kind, Site, Stack};
use clsan_engine::{
    AddressMap, Argument, LinkedKernel, Located, Program, {self as engine},
};
use clsan_ipc::{Activity, Settings};
use clsan_os::files::input;
use header::Header;
pub use words::Mistake;
use words::Words;

use crate::replay::{ReplayError, launch};

const MAX_SOURCE: u64 = 64 << 20;

/// A `.sim` file has no way to put a pointer in memory.
struct Nowhere;

impl AddressMap for Nowhere {
    fn locate(&self, _address: u64) -> Located {
        Located::Nothing
    }
}

/// Whether the first bytes of a file are text. A comment may be in any encoding.
pub fn may_start_with(start: &[u8]) -> bool {
    let text = input::text(start);
    let is_binary = |word: &str| word.chars().all(|character| character == char::REPLACEMENT_CHARACTER);
    !text.contains('\0') && !Words::new(&text).next().is_some_and(is_binary)
}

pub fn replay(path: &Path, bytes: &[u8]) -> Result<(), Mistake> {
    run(path, &mut Words::new(&input::text(bytes)))
}

fn run(path: &Path, words: &mut Words) -> Result<(), Mistake> {
    let place = |line| Stack([Frame::script(&path.to_string_lossy(), "", line)].into());
    let name = words.expect("the program's file")?;
    let program = build(name, path).map_err(|reason| words.blame(reason))?;
    let name = words.expect("the kernel's name")?;
    let kernel = launch::find_kernel(&program, name).map_err(|reason| words.blame(reason))?;
    let global = words.sizes("global")?;
    let line = words.line;
    let local = words.sizes("local")?;
    let dimensions = dimensions(kernel, global, local);
    let range = engine::NdRange { dimensions, offset: [0; 3], global, local };

    let mut arguments = Vec::new();
    let mut dumps = Vec::new();
    let mut used = 0;
    for parameter in &kernel.info().parameters {
        let about = |mistake: Mistake| Mistake {
            reason: format!("argument `{}`: {}", parameter.name, mistake.reason),
            ..mistake
        };
        let header = Header::read(words).map_err(about)?;
        let argument = argument::bind(&header, parameter, words, place(header.line), &mut used).map_err(about)?;
        if let (true, Argument::Pointer { region, .. }) = (header.dump, &argument) {
            let element = header.element(parameter).map_err(about)?;
            dumps.push(Dump { name: &parameter.name, region: region.clone(), element, hex: header.hex });
        }
        arguments.push(argument);
    }
    if let Some(extra) = words.next() {
        return Err(words.blame(format!("`{extra}` follows the last of the kernel's {} arguments", arguments.len())));
    }

    launch::run(kernel, range, &arguments, &Nowhere, place(line), Settings::from_env())
        .map_err(|reason| Mistake { line, reason: reason.to_string() })?;
    // A closed pipe leaves nobody to tell.
    let _ = dumps.iter().try_for_each(Dump::print);
    Ok(())
}

/// Oclgrind always launches three. Findings read better without the unused ones, where the program cannot tell.
fn dimensions(kernel: &LinkedKernel, global: [u64; 3], local: [u64; 3]) -> u32 {
    if String::from_utf8_lossy(&kernel.program_binary()).contains("get_work_dim") {
        return 3;
    }
    (1..3).rfind(|&axis| global[axis] > 1 || local[axis] > 1).map_or(1, |axis| axis as u32 + 1)
}

/// Oclgrind looks in the working directory. Beside the `.sim` file is the other place where people expect it.
fn build(name: &str, sim: &Path) -> Result<Program, ReplayError> {
    let beside = sim.with_file_name(name);
    let path = if Path::new(name).exists() || !beside.exists() { Path::new(name) } else { &beside };
    let source = input::read(path, MAX_SOURCE).map_err(|reason| {
        ReplayError::Invalid(format!("cannot read {name}: {reason}; a .sim file starts with the name of its program"))
    })?;
    if source.starts_with(b"BC\xc0\xde") {
        return Err(ReplayError::Unsupported(format!(
            "{name} is LLVM bitcode, which clsan does not read; name its OpenCL C source"
        )));
    }
    let quoted = path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
    let source = format!("#line 1 \"{quoted}\"\n{}", input::text(&source));
    let directory = path.parent().filter(|directory| !directory.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let options = format!("-I \"{}\" {}", directory.display(), Settings::from_env().build_options);
    let compile = || Program::link(&[engine::compile(source.as_bytes(), &options, &[])?.unit]);
    clsan_ipc::busy(Activity::Building, "", compile).map_err(|error| {
        if let Some(location) = error.location.clone() {
            clsan_ipc::report(Diagnostic::new(Kind::BuildError, Site::Source(location), &error.message));
        }
        ReplayError::of_build(&error, format!("{name} does not build: {}", error.message))
    })
}
