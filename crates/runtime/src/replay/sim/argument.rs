//! Turns a header and its values into a kernel argument, and dumps buffers after the launch.

use std::io::{self, Write};

use clsan_diagnostic::Stack;
use clsan_engine::image::Sampler;
use clsan_engine::{Argument, Parameter, ParameterKind, Region, RegionKind, Space};
use clsan_ipc::Settings;

use super::header::Header;
use super::image;
use super::lexer::{Lexer, LineError};
use super::number::ElementType;
use crate::replay::launch;

/// `used` is the running total of global memory.
pub fn bind(
    header: &Header,
    parameter: &Parameter,
    lexer: &mut Lexer,
    created: Stack,
    used: &mut u64,
) -> Result<Argument, LineError> {
    let is_pointer = matches!(parameter.kind, ParameterKind::Pointer(_));
    let is_local = parameter.kind == ParameterKind::Pointer(Space::Local);
    let is_image = matches!(parameter.kind, ParameterKind::Image { .. });
    if let Some(word) = header.buffer_keyword.filter(|_| !is_image && (!is_pointer || is_local)) {
        return Err(header.error(format!("`{word}` is only for buffers and images")));
    }
    if !is_image && header.format.or(header.pixels).is_some() {
        return Err(header.error("`format` and `pixels` are only for images"));
    }
    let size = header.size.unwrap_or(0);
    let mut memory = |size| {
        let region = buffer(header, size, created.clone(), used)?;
        header.values(parameter, lexer)?.inspect(|bytes| launch::write(&region.allocation, 0, bytes));
        Ok(region)
    };
    match parameter.kind {
        // As in Oclgrind, a `fill` or a `range` leaves local memory uninitialised.
        ParameterKind::Pointer(Space::Local) => Ok(Argument::Local(size)),
        ParameterKind::Pointer(_) if header.size.is_none() => Ok(Argument::Address(0)),
        ParameterKind::Pointer(_) => Ok(Argument::Pointer { region: memory(size)?, offset: 0 }),
        ParameterKind::Image { kind, depth, .. } => {
            // No image is null or empty, so such a header gives one unwritten pixel.
            let region = memory(if size == 0 { image::DEFAULT_PIXEL_BYTES } else { size })?;
            let region = Region { kind: RegionKind::Image, ..region };
            image::over(region, header, header.element(parameter)?, kind, depth).map(Argument::Image)
        }
        ParameterKind::Value { size: wanted } => value(header, parameter, lexer, wanted as usize).map(Argument::Value),
        ParameterKind::Sampler => {
            let bytes = value(header, parameter, lexer, size_of::<u32>())?;
            Ok(Argument::Sampler(Sampler::from_bits(super::number::bits(&bytes))))
        }
    }
}

fn value(header: &Header, parameter: &Parameter, lexer: &mut Lexer, wanted: usize) -> Result<Vec<u8>, LineError> {
    let size = header.size.unwrap_or(0);
    let name = &parameter.type_name;
    let is_three_lanes = name.strip_suffix('3').and_then(ElementType::named).is_some_and(|lane| size == 3 * lane.size);
    if size != wanted && !is_three_lanes {
        return Err(header.error(format!("its type `{name}` has {wanted} bytes, not {size}")));
    }
    let mut bytes = header.values(parameter, lexer)?.unwrap_or_default();
    bytes.resize(wanted, 0);
    Ok(bytes)
}

fn buffer(header: &Header, size: usize, created: Stack, used: &mut u64) -> Result<Region, LineError> {
    let limit = Settings::from_env().limits.max_allocation;
    if size as u64 > limit {
        return Err(header.error(format!("a buffer may have {limit} bytes; --max-allocation raises that")));
    }
    Ok(Region {
        allocation: launch::allocate(size, used).map_err(|reason| header.error(reason))?,
        offset: 0,
        size,
        kind: RegionKind::Buffer,
        readable: !header.write_only,
        writable: !header.read_only,
        created,
        clause: None,
        released: None,
    })
}

/// Prints a buffer as Oclgrind does.
pub fn dump(name: &str, region: &Region, element: ElementType, hex: bool) -> io::Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    writeln!(out, "\nArgument '{name}': {} bytes", region.size)?;
    for (index, bytes) in region.bytes().to_vec().chunks(element.size).enumerate() {
        writeln!(out, "  {name}[{index}] = {}", element.show(bytes, hex))?;
    }
    writeln!(out)?;
    out.flush()
}
