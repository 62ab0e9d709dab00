//! Oclgrind's `.sim` files: a program, a kernel, the sizes, and a header with values for each argument.

mod argument;
mod header;
mod image;
mod lexer;
mod number;

use std::path::Path;

use clsan_diagnostic::{Frame, Stack};
use clsan_engine::image::Image;
use clsan_engine::{self as engine, AddressMap, Argument, LinkedKernel, Located, Parameter, Program};
use clsan_ipc::{Activity, Settings};
use clsan_os::files::input;
use header::Header;
use lexer::Lexer;
pub use lexer::LineError;

use crate::replay::{ReplayError, launch};
use crate::sources::{self, Purpose};

const MAX_SOURCE_BYTES: u64 = 64 << 20;

/// A `.sim` file has no way to put a pointer in memory.
struct NoAddresses;

impl AddressMap for NoAddresses {
    fn locate(&self, _address: u64) -> Located {
        Located::Nothing
    }
}

/// Whether the first bytes of a file are text. A comment may be in any encoding.
pub fn may_start_with(start: &[u8]) -> bool {
    let text = input::text(start);
    let is_binary = |word: &str| word.chars().all(|character| character == char::REPLACEMENT_CHARACTER);
    !text.contains('\0') && !Lexer::new(&text).next().is_some_and(is_binary)
}

pub fn replay(path: &Path, bytes: &[u8]) -> Result<(), LineError> {
    let text = input::text(bytes);
    let lexer = &mut Lexer::new(&text);
    let stack_at = |line| Stack([Frame::script(&path.to_string_lossy(), "", line)].into());
    let name = lexer.expect("the program's file")?;
    let program = build(name, path).map_err(|reason| lexer.error(reason))?;
    let name = lexer.expect("the kernel's name")?;
    let kernel = launch::find_kernel(&program, name).map_err(|reason| lexer.error(reason))?;
    let global = lexer.sizes("global")?;
    let line = lexer.line;
    let local = lexer.sizes("local")?;
    let dimensions = dimensions(kernel, global, local);
    let range = engine::NdRange { dimensions, offset: [0; 3], global, local };

    let mut arguments = Vec::new();
    let mut dumps = Vec::new();
    let mut used = 0;
    for parameter @ Parameter { name, .. } in &kernel.info().parameters {
        let about = |LineError { line, reason }| LineError { line, reason: format!("argument `{name}`: {reason}") };
        let header = Header::read(lexer).map_err(about)?;
        let argument = argument::bind(&header, parameter, lexer, stack_at(header.line), &mut used).map_err(about)?;
        if let (true, Argument::Pointer { region, .. } | Argument::Image(Image { region, .. })) =
            (header.dump, &argument)
        {
            let element = header.element(parameter).map_err(about)?;
            dumps.push((name, region.clone(), element, header.hex));
        }
        arguments.push(argument);
    }
    if let Some(extra) = lexer.next() {
        return Err(lexer.error(format!("`{extra}` follows the last of the kernel's {} arguments", arguments.len())));
    }

    launch::run(kernel, range, &arguments, &NoAddresses, stack_at(line), Settings::from_env())
        .map_err(|reason| LineError { line, reason: reason.to_string() })?;
    // If stdout is closed, nobody wants the dumps.
    let _ = dumps.into_iter().try_for_each(|(name, region, element, hex)| argument::dump(name, &region, element, hex));
    Ok(())
}

/// Oclgrind always launches three dimensions. Findings read better without the unused ones, so they are dropped unless
/// the program calls `get_work_dim`.
fn dimensions(kernel: &LinkedKernel, global: [u64; 3], local: [u64; 3]) -> u32 {
    if String::from_utf8_lossy(&kernel.program_binary()).contains("get_work_dim") {
        return 3;
    }
    (1..3).rfind(|&axis| global[axis] > 1 || local[axis] > 1).map_or(1, |axis| axis as u32 + 1)
}

/// Looks for the source in the working directory, as Oclgrind does, and then beside the `.sim` file.
fn build(name: &str, sim: &Path) -> Result<Program, ReplayError> {
    let beside = sim.with_file_name(name);
    let path = if Path::new(name).exists() || !beside.exists() { Path::new(name) } else { &beside };
    let source = input::read(path, MAX_SOURCE_BYTES).map_err(|reason| ReplayError::ReadSource(name.into(), reason))?;
    if source.starts_with(b"BC\xc0\xde") {
        return Err(ReplayError::Bitcode(name.into()));
    }
    let quoted = path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
    let source = format!("#line 1 \"{quoted}\"\n{}", input::text(&source));
    let directory = path.parent().filter(|directory| !directory.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let options = format!("-I \"{}\" {}", directory.display(), Settings::from_env().build_options);
    let target = engine::Target::of(Settings::from_env().profile.as_ref());
    let compile = || {
        let units = [sources::compile(source.as_bytes(), &options, &[], Purpose::Replay(&target))?.unit];
        sources::announce(&units, Vec::new());
        crate::coverage::link(&units, &target)
    };
    clsan_ipc::busy(Activity::Building, "", compile).map_err(|error| {
        launch::report_build_error(&error);
        ReplayError::Build(name.into(), error)
    })
}
