//! The text for pointers that are dangling or have too few bytes behind them.

use super::bytes;
use crate::problem::host::{AllocationKind, CallStack, MemoryClass, MemoryInfo, Shortfall};
use crate::wording::Text;

const LEFT_ALONE: &str = "the bytes past the end were left alone";

pub(super) fn dangling(subject: &str, freed: &CallStack, memory: &MemoryInfo) -> Text {
    let (noun, verb) = match (memory.class.allocation(), memory.family()) {
        (None, _) => ("host memory", "freed"),
        (_, Some(family)) => (family, "freed"),
        (Some(AllocationKind::Staging), _) => ("a mapped region", "unmapped"),
        _ => ("device memory", "released"),
    };
    let text = Text::new(format!("{subject} {noun} that was {verb}"));
    match memory.class {
        MemoryClass::Device(_) => text.related(format!("{verb} here"), freed).note_host_address(memory),
        _ if freed.0.0.is_empty() => text.note_host_memory("the memory was", memory),
        _ => text.related("freed here", freed).note_host_memory("the memory was", memory),
    }
}

/// Adds where the pointer points, and where that object comes from.
fn locate(text: Text, memory: &MemoryInfo) -> Text {
    text.with(memory.origin.as_ref(), |text, origin| text.related(format!("{} here", memory.verb()), origin))
        .note_host_memory(&format!("the pointer is {}", memory.position()), memory)
}

pub(super) fn unterminated(name: &str, available: usize, memory: &MemoryInfo) -> Text {
    locate(Text::new(format!("`{name}` must end with a zero byte, but has none in its {}", bytes(available))), memory)
        .help("allocate one byte more and set it to 0; a program's source may have a length instead")
}

pub(super) fn short_parameter(name: &str, needed: usize, available: usize, memory: &MemoryInfo) -> Text {
    let message = format!("the call needs {} at `{name}`, but that pointer has only {available}", bytes(needed));
    let help = match name {
        "origin" | "region" => "give all three coordinates, even for fewer dimensions",
        "arg_value" | "param_value" | "pattern" => "pass a variable of the type whose size is given",
        _ => "make the array as long as the count that is given for it",
    };
    locate(Text::new(message), memory)
        .label(format!("{} too many", bytes(needed - available)))
        .note(LEFT_ALONE)
        .help(help)
}

pub(super) fn short(call: &str, shortfall: &Shortfall, memory: &MemoryInfo) -> Text {
    let &Shortfall { needed, available, skipped, size: [row, rows, slices], pitch, .. } = shortfall;
    let has = if memory.is_exact() || available == 0 { "only" } else { "at most" };
    let noun = memory.family().unwrap_or("host memory");
    let mut text =
        Text::new(format!("`{call}` needs {} of {noun}, but its pointer has {has} {available}", bytes(needed)))
            .label(format!("{} too many", bytes(needed - available)));
    if let Some((pixel_size, format)) = &shortfall.pixel {
        let sizes = [row / pixel_size, rows, slices].map(|size| size.to_string());
        let sizes = sizes[..if slices > 1 { 3 } else { 2 }].join(" x ");
        text = text.note(format!("that is {sizes} pixels of {} each, in format {format}", bytes(*pixel_size)));
    }
    if row * rows * slices != needed - skipped {
        let slices =
            if slices > 1 { format!(", in {slices} slices that are {} apart", pitch[1]) } else { String::new() };
        text = text.note(format!("the pitches count: {rows} rows of {} are {} apart{slices}", bytes(row), pitch[0]));
    }
    if skipped > 0 {
        text = text.note(format!("the origin counts: it skips the first {}", bytes(skipped)));
    }
    text =
        text.note(LEFT_ALONE).with(likely_cause(shortfall).filter(|_| memory.is_exact() && skipped == 0), Text::help);
    match memory.class {
        MemoryClass::Device(_) => text.note_host_address(memory),
        MemoryClass::Stack(Some(_)) if memory.bounds.len() == size_of::<usize>() => {
            locate(text, memory).help("if the variable is a pointer, pass its value and not its address")
        }
        _ if memory.is_exact() => locate(text, memory),
        MemoryClass::Mapped | MemoryClass::ThreadLocal if available == 0 => {
            text.note(format!("there is no memory at {:#x}", memory.bytes.start))
        }
        _ => text.note(format!("the pointer is into {}, which ends there", memory.noun())),
    }
}

/// The common mistake that the sizes fit, if any.
fn likely_cause(&Shortfall { needed, available, size, ref pixel, .. }: &Shortfall) -> Option<String> {
    let payload: usize = size.iter().product();
    let ratio = needed.checked_div(available).filter(|ratio| ratio * available == needed);
    let is_three_quarters = available * 4 == needed * 3;
    Some(match (pixel, ratio) {
        _ if available >= payload => {
            "the array would do without the gaps; check the pitches, which are in bytes".into()
        }
        (Some(_), _) if is_three_quarters => "the array fits three channels a pixel, but the format has four".into(),
        (Some((pixel_size, _)), _) if available.is_multiple_of(payload / pixel_size) && available > 0 => {
            let each = bytes(available / (payload / pixel_size));
            format!("the array has {each} for each pixel, but the format takes {pixel_size}")
        }
        (Some(_), _) => "allocate the array with the image's own width, height and pixel size".into(),
        (None, Some(ratio @ (2 | 4 | 8 | 16))) => format!(
            "the call needs exactly {ratio} times as much: was the array sized in elements where bytes were meant, \
             or for a smaller type?"
        ),
        (None, _) if is_three_quarters => {
            "a `cl_float3` or `cl_int3` takes the room of four elements, not three".into()
        }
        _ => return None,
    })
}
