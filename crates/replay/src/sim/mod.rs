//! Oclgrind's `.sim` files: a program, a kernel, the sizes, and a header with values for each argument.

mod header;
mod number;
mod words;

use std::path::Path;

use clsan_engine::{
    self as engine, AddressMap, Argument, Located, Parameter, ParameterKind, Program, Region, RegionKind, Space,
};
use clsan_report::channel::{self, Activity};
use clsan_report::{Draft, Frame, Kind, Settings, Site, Stack, input};

use crate::{launch, memory};
use header::Header;
use words::{Mistake, Words};

const LARGEST_SOURCE: u64 = 64 << 20;

/// A `.sim` file has no way to put a pointer in memory.
struct Nowhere;

impl AddressMap for Nowhere {
    fn locate(&self, _address: u64) -> Located {
        Located::Nothing
    }
}

pub fn replay(path: &Path, bytes: &[u8]) -> Result<(), String> {
    let text = input::text(bytes);
    if text.contains('\0') {
        return Err(format!("{} is neither a capture nor a .sim file", path.display()));
    }
    run(path, &mut Words::new(&text)).map_err(|Mistake { line, reason }| format!("{}:{line}: {reason}", path.display()))
}

fn run(path: &Path, words: &mut Words) -> Result<(), Mistake> {
    let place = |line| Stack([Frame::script(&path.to_string_lossy(), "", line)].into());
    let name = words.expect("the program's file")?;
    let program = build(name, path).map_err(|reason| words.blame(reason))?;
    let name = words.expect("the kernel's name")?;
    let kernel = launch::find_kernel(&program, name).map_err(|reason| words.blame(reason))?;
    let (global, line) = (words.sizes("global")?, words.line);
    let local = words.sizes("local")?;
    let dimensions = (1..3).rfind(|&axis| global[axis] > 1 || local[axis] > 1).map_or(1, |axis| axis as u32 + 1);
    let range = engine::Range { dimensions, offset: [0; 3], global, local };

    let (mut arguments, mut dumps, mut used) = (Vec::new(), Vec::new(), 0);
    for parameter in &kernel.info().parameters {
        let about = |mistake: Mistake| Mistake {
            reason: format!("argument `{}`: {}", parameter.name, mistake.reason),
            ..mistake
        };
        let header = Header::read(words).map_err(about)?;
        let argument = bind(&header, parameter, words, place(header.line), &mut used).map_err(about)?;
        if let (true, Argument::Pointer { region, .. }) = (header.dump, &argument) {
            dumps.push((parameter, header.element(parameter).map_err(about)?, header.hex, region.clone()));
        }
        arguments.push(argument);
    }
    if let Some(extra) = words.next() {
        return Err(words.blame(format!("`{extra}` follows the last of the kernel's {} arguments", arguments.len())));
    }

    launch::run(kernel, range, &arguments, &Nowhere, place(line)).map_err(|reason| Mistake { line, reason })?;
    for (Parameter { name, .. }, element, hex, region) in dumps {
        let bytes = memory::read(&region.allocation, 0..region.size);
        let row = |(index, bytes)| format!("  {name}[{index}] = {}\n", element.show(bytes, hex));
        let rows: String = bytes.chunks(element.size).enumerate().map(row).collect();
        launch::print(format!("\nArgument '{name}': {} bytes\n{rows}\n", region.size).as_bytes());
    }
    Ok(())
}

/// Oclgrind looks in the working folder. Beside the `.sim` file is the other place where people expect it.
fn build(name: &str, sim: &Path) -> Result<Program, String> {
    let beside = sim.with_file_name(name);
    let path = if Path::new(name).exists() || !beside.exists() { Path::new(name) } else { &beside };
    let source = input::read(path, LARGEST_SOURCE).map_err(|reason| format!("cannot read {name}: {reason}"))?;
    if source.starts_with(b"BC\xc0\xde") {
        return Err(format!("{name} is LLVM bitcode, which clsan does not read; name its OpenCL C source"));
    }
    let quoted = path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
    let source = format!("#line 1 \"{quoted}\"\n{}", input::text(&source));
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let options = format!("-I \"{}\" {}", folder.display(), Settings::from_env().build_options);
    let compile = || Program::link(&[engine::compile(source.as_bytes(), &options, &[])?.unit]);
    channel::busy(Activity::Building, "", compile).map_err(|error| {
        if let Some(location) = error.location {
            channel::report(Draft::new(Kind::BuildError, Site::Source(location), &error.message));
        }
        format!("{name} does not build: {}", error.message)
    })
}

fn bind(
    header: &Header,
    parameter: &Parameter,
    words: &mut Words,
    created: Stack,
    used: &mut u64,
) -> Result<Argument, Mistake> {
    let is_buffer = matches!(parameter.kind, ParameterKind::Pointer(space) if space != Space::Local);
    if let Some(word) = header.buffer_word.filter(|_| !is_buffer) {
        return Err(header.blame(format!("`{word}` is only for buffers")));
    }
    let Some(size) = header.size else { return Ok(Argument::Address(0)) };
    match parameter.kind {
        ParameterKind::Pointer(Space::Local) if header.has_values() => {
            Err(header.blame("local memory takes only a size"))
        }
        ParameterKind::Pointer(Space::Local) => Ok(Argument::Local(size)),
        ParameterKind::Value { size: wanted } if wanted != size as u64 => {
            Err(header.blame(format!("its type `{}` has {wanted} bytes, not {size}", parameter.type_name)))
        }
        ParameterKind::Value { .. } => Ok(Argument::Value(header.values(parameter, words)?.unwrap_or_default())),
        ParameterKind::Pointer(_) => {
            let limit = Settings::from_env().limits.max_allocation;
            if size as u64 > limit {
                return Err(header.blame(format!("a buffer may have {limit} bytes; --max-allocation raises that")));
            }
            let allocation = memory::allocate(size, used).map_err(|reason| header.blame(reason))?;
            header.values(parameter, words)?.inspect(|bytes| memory::write(&allocation, 0, bytes));
            let (readable, writable) = (!header.write_only, !header.read_only);
            let region = Region {
                allocation,
                offset: 0,
                size,
                kind: RegionKind::Buffer,
                readable,
                writable,
                created,
                released: None,
            };
            Ok(Argument::Pointer { region, offset: 0 })
        }
        _ => Err(header.blame("a .sim file cannot describe an image or a sampler; use --capture")),
    }
}
