//! From a header and its values to a kernel's argument, and from a buffer to its dump.

use std::io::{
    Write, {self},
};

use clsan_diagnostic::Stack;
use clsan_engine::image::Sampler;
use clsan_engine::{Argument, Parameter, ParameterKind, Region, RegionKind, Space};
use clsan_ipc::Settings;

use super::header::Header;
use super::number::Element;
use super::words::{Mistake, Words};
use crate::replay::memory;

/// `used` adds up the global memory taken so far.
pub fn bind(
    header: &Header,
    parameter: &Parameter,
    words: &mut Words,
    created: Stack,
    used: &mut u64,
) -> Result<Argument, Mistake> {
    let is_pointer = matches!(parameter.kind, ParameterKind::Pointer(_));
    let is_local = parameter.kind == ParameterKind::Pointer(Space::Local);
    if let Some(word) = header.buffer_word.filter(|_| !is_pointer || is_local) {
        return Err(header.blame(format!("`{word}` is only for buffers")));
    }
    let Some(size) = header.size else { return Ok(Argument::Address(0)) };
    match parameter.kind {
        // As in Oclgrind, a `fill` or a `range` leaves local memory unwritten.
        ParameterKind::Pointer(Space::Local) => Ok(Argument::Local(size)),
        ParameterKind::Pointer(_) => {
            let region = buffer(header, size, created, used)?;
            if let Some(bytes) = header.values(parameter, words)? {
                memory::write(&region.allocation, 0, &bytes);
            }
            Ok(Argument::Pointer { region, offset: 0 })
        }
        ParameterKind::Value { size: wanted } => value(header, parameter, words, wanted as usize).map(Argument::Value),
        ParameterKind::Sampler => {
            let bytes = value(header, parameter, words, size_of::<u32>())?;
            Ok(Argument::Sampler(Sampler::from_bits(super::number::bits(&bytes))))
        }
        _ => Err(header.blame("a .sim file cannot describe an image; use --capture")),
    }
}

fn value(header: &Header, parameter: &Parameter, words: &mut Words, wanted: usize) -> Result<Vec<u8>, Mistake> {
    let size = header.size.unwrap_or(0);
    let name = &parameter.type_name;
    let is_three_lanes = name.strip_suffix('3').and_then(Element::named).is_some_and(|lane| size == 3 * lane.size);
    if size != wanted && !is_three_lanes {
        return Err(header.blame(format!("its type `{name}` has {wanted} bytes, not {size}")));
    }
    let mut bytes = header.values(parameter, words)?.unwrap_or_default();
    bytes.resize(wanted, 0);
    Ok(bytes)
}

fn buffer(header: &Header, size: usize, created: Stack, used: &mut u64) -> Result<Region, Mistake> {
    let limit = Settings::from_env().limits.max_allocation;
    if size as u64 > limit {
        return Err(header.blame(format!("a buffer may have {limit} bytes; --max-allocation raises that")));
    }
    Ok(Region {
        allocation: memory::allocate(size, used).map_err(|reason| header.blame(reason))?,
        offset: 0,
        size,
        kind: RegionKind::Buffer,
        readable: !header.write_only,
        writable: !header.read_only,
        created,
        released: None,
    })
}

/// A buffer to print after the launch.
pub struct Dump<'a> {
    pub name: &'a str,
    pub region: Region,
    pub element: Element,
    pub hex: bool,
}

impl Dump<'_> {
    pub fn print(&self) -> io::Result<()> {
        let Self { name, region, element, hex } = self;
        let mut out = io::BufWriter::new(io::stdout().lock());
        writeln!(out, "\nArgument '{name}': {} bytes", region.size)?;
        for (index, bytes) in memory::read(&region.allocation, 0..region.size).chunks(element.size).enumerate() {
            writeln!(out, "  {name}[{index}] = {}", element.show(bytes, *hex))?;
        }
        writeln!(out)?;
        out.flush()
    }
}
